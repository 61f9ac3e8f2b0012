import numpy as np
import pyarrow as pa
import pytest

import ordomics
from ordomics.biclusters.overview import with_overview
from ordomics.biclusters.store import as_biclusters
from ordomics.scores.cohort import cohort_tests
from tests.studies import study_of


def overview(values, *lists, **labels):
    """Each list is a kind, the members' rows, and those of them that are mirrored."""
    rows, columns = (tuple(map(str, range(n))) for n in values.shape)
    lines = [
        {"id": number, "kind": kind, "log10_p": -9.0, "columns": columns, "conditions": columns}
        | {"rows": list(map(str, genes)), "mirrored": list(map(str, mirrored))}
        for number, (kind, genes, mirrored) in enumerate(lists, 1)
    ]
    matrix = ordomics.Matrix(values, rows, columns, **labels)
    return as_biclusters(with_overview(pa.Table.from_pylist(lines), matrix)[0])


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(size=(40, 30))


def test_the_parent_is_the_smallest_larger_holder_and_no_outlier(noise):
    members = [range(20), range(10), [0, 1, 2, 3, 30], [0, 1, 2, 31, 32], range(10)]
    lists = [("module", genes, []) for genes in members]
    found = overview(noise, *lists, ("outlier", range(6), []))
    assert [each.parent for each in found] == [None, 1, 2, None, 1, 2]


def test_a_name_has_each_gene_once_by_its_symbol_and_none_that_is_mirrored(noise):
    symbols = {"symbol": ("A", "A", "", *(f"S{number}" for number in range(3, 40)))}
    lists = ("module", [1, 0, 5, 2, 7, 3], [5]), ("module", [0, 1], [])
    assert [each.name for each in overview(noise, *lists, gene_annotations=symbols)] == [
        "A, 2, S7",
        "A",
    ]


def test_on_where_the_special_samples_are_low(noise):
    noise[:6, :5] -= 8
    noise[6:10, :5] += 8
    noise[10:15, 7] -= 20
    lists = ("module", range(6), []), ("block", range(10), range(6, 10))
    found = overview(noise, *lists, ("outlier", range(10, 15), []), ("module", range(20, 30), []))
    assert [list(map(int, each.on)) for each in found] == [[*range(5, 30)]] * 2 + [[7], []]
    tests = cohort_tests(found, noise[:4].T, study_of({"arm": "ab" * 15})).traits
    assert [each.bicluster for each in tests] == [1, 2, 4]


def test_orders_of_groups_get_the_columns_too():
    values = np.random.default_rng(0).normal(size=(100, 8))
    values[:20, 4:] += 10
    sheet = {"group": tuple("aaaabbbb")}
    matrix = ordomics.Matrix(
        values, tuple(map(str, range(100))), tuple("stuvwxyz"), sample_annotations=sheet
    )
    found = ordomics.discover(matrix, group_by="group")
    first = found.get(1)
    assert (first.kind, first.on, first.name) == ("module", (*"wxyz",), ", ".join(first.genes[:3]))
    fitted = np.polyfit(found.eigengenes()["B1"], found.matrix.values.T, 1, full=True)
    left = fitted[1].sum() / (8 * found.matrix.values.var(axis=1).sum())
    assert first.variance_explained == pytest.approx(1 - left, abs=1e-4)


@pytest.mark.parametrize("mirror", [False, True])
def test_an_order_of_groups_lies_under_the_finest_that_it_refines(mirror):
    patterns = [(0, 0, 1, 1), (0, 0, 1, 2), (0, 1, 2, 3), (3, 2, 0, 1), (0, 1, 0, 1)]
    values = np.random.default_rng(0).normal(0, 0.1, (400, 12))
    values[:150] += 3 * np.repeat(np.repeat(patterns, 30, axis=0), 3, axis=1)
    sheet = {"group": tuple("aaabbbcccddd")}
    names = tuple(map(str, range(400))), tuple(map(str, range(12)))
    matrix = ordomics.Matrix(values, *names, sample_annotations=sheet)
    found = ordomics.discover(matrix, group_by="group", mirror=mirror)
    pattern_of = {each.id: int(np.median([*map(int, each.genes)])) // 30 for each in found}
    parents = {pattern_of[each.id]: pattern_of.get(each.parent) for each in found}
    assert [parents[n] for n in range(5)] == [None, 0, 1, 0 if mirror else None, None]
    cut = ordomics.discover(matrix, group_by="group", mirror=mirror, top=2)
    assert cut.run["n_left_out"] == len(found) - 2
