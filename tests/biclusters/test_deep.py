import numpy as np
import pytest

import ordomics
from tests import naive
from tests.biclusters.searching import groups
from tests.matrices import awkward, positions, step_options


def stored_groups(values, **options):
    result = ordomics.deep(values, **options)
    return [positions(each, "group", "columns", "rows", "mirrored") for each in result]


@pytest.mark.parametrize("seed", range(80))
def test_equals_brute_force(seed, tiny_units):
    search = stored_groups if seed < 10 else groups
    random = np.random.default_rng(seed)
    values = awkward(random, random.integers(2, 11), random.integers(2, 12))
    options = step_options(random) | {"rows": int(random.integers(2, 5))}
    if seed % 2:
        tiny_units()
    everything = naive.deep(values, **options)
    min_cols, top = int(random.integers(2, 6)), int(random.choice([1, 3, 10, 1000]))
    long_enough = [each for each in everything if len(each[1]) >= min_cols]
    assert sorted(search(values, min_cols=min_cols, **options)) == sorted(long_enough)
    assert search(values, top=top, **options) == everything[:top]


@pytest.mark.parametrize("n_cols", [62, 63, 64, 65, 126, 127, 130])
@pytest.mark.parametrize("rows", [2, 3])
def test_columns_around_word_sizes(n_cols, rows):
    random = np.random.default_rng(n_cols)
    values = random.normal(size=n_cols) + random.normal(size=(5, n_cols)) / 3
    values[3] = np.round(values[3], 1)
    values[4, ::7] = np.nan
    values[1] *= -1
    options = {"rows": rows, "top": 6, "mirror": True}
    assert groups(values, **options) == naive.deep(values, **options)


@pytest.mark.parametrize(("n_rows", "rows"), [(63, 2), (64, 2), (65, 2), (130, 2), (35, 3)])
def test_rows_around_word_sizes(n_rows, rows):
    values = awkward(np.random.default_rng(n_rows), n_rows, 6)
    everything = naive.deep(values, rows=rows, min_cols=3)
    assert sorted(groups(values, rows=rows, min_cols=3)) == sorted(everything)
    assert groups(values, rows=rows, top=40) == everything[:40]


@pytest.mark.parametrize("mirror", [False, True])
def test_millions_of_drawn_groups_are_not_listed_to_find_the_top(mirror):
    values = np.tile(np.arange(5.0), (3000, 1))
    found = groups(values, rows=4, top=3, mirror=mirror)
    assert [group for group, *_ in found] == [(0, 1, 2, 3), (0, 1, 2, 4), (0, 1, 2, 5)]


@pytest.mark.parametrize("wanted", [{"top": 200}, {"min_cols": 6}])
def test_threads_and_unit_sizes_change_nothing(wanted, tiny_units):
    values = np.random.default_rng(0).normal(size=(40, 14))
    alone = list(ordomics.deep(values, rows=3, mirror=True, threads=1, **wanted))
    tiny_units(budget=3000, results=20)
    assert len(alone) >= 100
    assert list(ordomics.deep(values, rows=3, mirror=True, threads=2, **wanted)) == alone


@pytest.mark.parametrize("seed", range(20))
def test_gene_keeps_the_groups_that_hold_it(seed):
    random = np.random.default_rng(seed)
    values, gene = awkward(random, 10, 9), int(random.integers(10))
    options = {"rows": 2 + seed % 3}
    expected = [each for each in naive.deep(values, **options) if gene in each[0]]
    search = stored_groups if seed < 3 else groups
    assert sorted(search(values, gene=gene, min_cols=2, **options)) == sorted(expected)
    assert search(values, gene=gene, top=4, **options) == expected[:4]
