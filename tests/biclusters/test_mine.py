import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

import ordomics
from ordomics.biclusters.exact import order_search
from ordomics.biclusters.exact.anchors import all_genes
from ordomics.engine.kernels import order_table
from ordomics.engine.kernels.order_walk import CLOSED, OrderGoal
from ordomics.engine.kernels.ranks import rank_rows
from tests import naive
from tests.biclusters.searching import counted, mined
from tests.matrices import awkward, positions, step_options

KINDS = ["closed", "maximal", "all"]


@cache
def random_case(seed, kind):
    """A matrix, options, and what brute force finds."""
    random = np.random.default_rng(seed)
    values = awkward(random, random.integers(2, 25), random.integers(2, 8))
    min_cols = int(random.integers(2, 5))
    options = step_options(random) | {
        "kind": kind,
        "min_rows": int(random.integers(1, 6)),
        "min_cols": min_cols,
        "max_cols": min_cols + int(random.integers(2)) if seed % 3 == 0 else None,
    }
    return values, options, naive.mine(values, **options)


def shapes(biclusters):
    return Counter((len(rows), len(order)) for order, rows, _ in biclusters)


def listed(result):
    return sorted(positions(each, "columns", "rows", "mirrored") for each in result)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(40))
def test_equals_brute_force(seed, kind, each_search, tiny_units):
    values, options, expected = random_case(seed, kind)
    if seed % 2:
        tiny_units()
    assert sorted(mined(values, **options)) == expected
    assert counted(values, **options) == shapes(expected)


@pytest.mark.parametrize("seed", range(6))
def test_whole_subtrees_are_counted_as_brute_force_counts_them(seed, tiny_units):
    random = np.random.default_rng(seed)
    values = (random.normal(size=([20, 32, 70, 256, 600, 130][seed], 7)) + np.arange(7)).round(1)
    values[random.random(values.shape) < 0.05] = np.nan
    options = {"kind": "all", "min_rows": 1 + seed, "min_cols": 2, "min_gap": 0.2 * (seed % 2)}
    if seed > 3:
        tiny_units()
    assert counted(values, **options) == shapes(naive.mine(values, **options))


@pytest.mark.parametrize("n_rows", [2, 256, 257])
def test_rows_that_agree_follow_every_choice_of_columns(n_rows):
    values = np.tile(np.arange(18.0)[::-1], (n_rows, 1))
    counts = counted(values, kind="all", min_rows=2, min_cols=2)
    assert counts == {(n_rows, n_cols): math.comb(18, n_cols) for n_cols in range(2, 19)}


@pytest.mark.parametrize("seed", range(15))
def test_the_stored_result_equals_brute_force(seed, tiny_units):
    values, options, expected = random_case(seed, KINDS[seed % 3])
    if seed % 2:
        tiny_units()
    assert listed(ordomics.mine(values, **options)) == expected
    assert ordomics.mine(values, count=True, **options).counts == shapes(expected)


@pytest.mark.parametrize("n_rows", [32, 33, 63, 64, 65, 128, 129, 257, 512, 513])
def test_rows_around_word_and_block_sizes(n_rows, each_search):
    random = np.random.default_rng(n_rows)
    values = awkward(random, n_rows, 5)
    options = step_options(random) | {"min_rows": 3, "min_cols": 3, "kind": KINDS[n_rows % 3]}
    assert sorted(mined(values, **options)) == naive.mine(values, **options)


@pytest.mark.parametrize("each_search", [order_search.AllRowsSearch], indirect=True)
@pytest.mark.parametrize("seed", range(18))
def test_few_rows_among_many(seed, each_search):
    """Bitsets of several blocks, some of them empty, and columns on both sides of a word's edge."""
    random = np.random.default_rng(seed)
    n_rows, n_empty = [300, 600, 4400][seed % 3], [0, 61][seed % 2]
    values = np.tile([0, 1, *[np.nan] * 4], (n_rows, 1))
    values[-1 - random.choice(290, 25, replace=False)] = awkward(random, 25, 6)
    options = {"min_rows": 1 + seed % 4, "min_cols": 2, "kind": KINDS[seed // 12 + seed // 15]}
    found = mined(np.pad(values, [(0, 0), (n_empty, 0)], constant_values=np.nan), **options)
    shifted = [(tuple(column - n_empty for column in order), *rest) for order, *rest in found]
    assert sorted(shifted) == naive.mine(values, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_cols", [63, 64, 65, 130])
def test_columns_around_word_sizes(n_cols, kind, each_search):
    random = np.random.default_rng(n_cols)
    values = np.full((12, n_cols), np.nan)
    # Few cells are present, to keep brute force short, and they include the edges of words.
    present = np.unique([0, 30, 61, 62, min(63, n_cols - 1), min(64, n_cols - 1), n_cols - 1])
    values[:, present] = awkward(random, 12, len(present))
    options = {"min_rows": 2, "min_cols": 3, "kind": kind, "mirror": n_cols % 2 == 1}
    expected = [
        (tuple(present[list(order)]), *rest)
        for order, *rest in naive.mine(values[:, present], **options)
    ]
    assert sorted(mined(values, **options)) == expected


@pytest.mark.parametrize("n_cols", [32, 33, 63, 64, 65, 126, 127, 200])
def test_long_orders(n_cols, each_search):
    values = np.tile(np.random.default_rng(0).permutation(n_cols).astype(float), (3, 1))
    order = np.argsort(values[0]).tolist()
    values[2, order[-2:]] = values[2, order[-2:][::-1]]
    assert set(mined(values, min_rows=2, min_cols=n_cols - 1)) == {
        (tuple(order), (0, 1), ()),
        (tuple(order[:-1]), (0, 1, 2), ()),
        ((*order[:-2], order[-1]), (0, 1, 2), ()),
    }


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mirror", [False, True])
def test_length_bands_add_up_to_the_whole(kind, mirror, each_search):
    values = awkward(np.random.default_rng(1), 30, 9)
    options = {"min_rows": 3, "kind": kind, "mirror": mirror}
    bands = [mined(values, min_cols=a, max_cols=b, **options) for a, b in [(2, 3), (4, 4), (5, 9)]]
    whole = mined(values, min_cols=2, **options)
    assert len(whole) > 100
    assert sorted(each for band in bands for each in band) == sorted(whole)


def test_threads_and_unit_sizes_change_nothing(each_search, tiny_units):
    values = np.random.default_rng(2).normal(size=(40, 9))
    options = {"min_rows": 3, "min_cols": 4, "mirror": True}
    alone = list(ordomics.mine(values, threads=1, **options))
    tiny_units(budget=5000, results=50)
    assert len(alone) > 1000
    assert list(ordomics.mine(values, threads=2, **options)) == alone


@pytest.mark.parametrize("each_search", [order_search.AllRowsSearch], indirect=True)
@pytest.mark.parametrize("n_empty", [0, 28, 60, 120, 121, 200])
@pytest.mark.parametrize("has_bitsets", [False, True])
def test_frames_within_frames(n_empty, has_bitsets, each_search, monkeypatch):
    """Enough rows and columns for frames to narrow twice, in cells of one byte and of two."""
    monkeypatch.setattr(order_table, "MAX_BITSET_BYTES", 2**31 * has_bitsets)
    monkeypatch.setattr(order_search, "BUDGET", 3000)
    random = np.random.default_rng(n_empty)
    values = np.round(random.normal(size=(1100, 6)), 1)
    values[random.random(values.shape) < 0.02] = np.nan
    options = {"min_rows": 2, "min_cols": 2 + n_empty % 3, "kind": KINDS[n_empty // 7 % 3]}
    found = mined(np.pad(values, [(0, 0), (n_empty, 0)], constant_values=np.nan), **options)
    shifted = [(tuple(column - n_empty for column in order), *rest) for order, *rest in found]
    assert sorted(shifted) == naive.mine(values, **options)


def test_a_frame_with_more_rows_than_bytes_can_count(monkeypatch):
    monkeypatch.setattr(order_table, "MAX_BITSET_BYTES", 0)
    values = np.tile([1.0, 2.0, 3.0], (40_000, 1)) + np.arange(40_000)[:, None]
    values[::1000] *= -1
    result = ordomics.mine(values, min_rows=30, min_cols=2, kind="all", count=True)
    assert result.counts == {(39_960, 2): 3, (39_960, 3): 1, (40, 2): 3, (40, 3): 1}


@pytest.mark.parametrize("offset", [0, 0.7, -12.3, 1000.1, 123456.7])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_step_that_equals_the_gap_in_decimals_is_none(offset, dtype):
    lows = np.round(offset + np.arange(50) / 10, 1)
    values = np.round(np.column_stack([lows, lows + 0.3]), 1).astype(dtype)
    assert len(ordomics.mine(values, min_rows=1, min_cols=2, min_gap=0.3)) == 0
    [found] = ordomics.mine(values, min_rows=1, min_cols=2, min_gap=0.2999)
    assert len(found.rows) == 50


@pytest.mark.parametrize(
    ("min_rows", "min_cols", "search"),
    [(2, 18, order_search.PairwiseSearch), (300, 3, order_search.AllRowsSearch)],
)
def test_the_better_search_is_chosen(min_rows, min_cols, search):
    ranks = rank_rows(np.random.default_rng(4).normal(size=(2000, 50)))
    goal = OrderGoal(CLOSED, min_rows, min_cols, 50, False, False, True)
    assert isinstance(order_search.choose_search(all_genes(ranks, mirror=False), goal)[0], search)


@pytest.mark.parametrize("each_search", [order_search.PairwiseSearch], indirect=True)
def test_a_table_past_the_limit_is_refused(monkeypatch, each_search):
    monkeypatch.setattr(order_search, "MAX_BITSET_BYTES", 1000)
    with pytest.raises(ordomics.LimitError, match="`min_cols`"):
        ordomics.mine(np.random.default_rng(5).normal(size=(9, 9)), min_rows=2, min_cols=2)


def test_too_many_columns_are_refused():
    with pytest.raises(ordomics.LimitError, match="4,097"):
        ordomics.mine(np.zeros((2, 4097)), min_rows=2, min_cols=2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_gene_keeps_the_biclusters_that_hold_it(seed, kind, tiny_units):
    random = np.random.default_rng(seed)
    values, gene = awkward(random, 20, 6), int(random.integers(20))
    options = step_options(random) | {"min_rows": 1 + seed % 4, "min_cols": 3, "kind": kind}
    tiny_units()
    expected = [each for each in naive.mine(values, **options) if gene in each[1]]
    assert sorted(mined(values, gene=gene, **options)) == expected
    if seed < 3:
        assert listed(ordomics.mine(values, gene=gene, **options)) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_nodes_of_a_tall_matrix(kind):
    values = np.round(np.random.default_rng(6).normal(size=(5000, 7)), 1)
    options = {"min_rows": 9, "min_cols": 5, "kind": kind}
    assert sorted(mined(values, **options)) == naive.mine(values, **options)
