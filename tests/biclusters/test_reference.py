from collections import Counter

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import ordomics
from benchmarks.reference import DEEP, MINED, matrix_path
from ordomics.demo import LEUKAEMIA
from tests import naive
from tests.matrices import positions


def case(line, is_long):
    name = "-".join(map(str, line[:3]))
    is_slow = is_long or line.matrix in ("bladder", "gasch")
    return pytest.param(line, id=name, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize("line", [case(line, line.closed > 200_000) for line in MINED])
def test_mine(line, shared_data):
    matrix = ordomics.read_matrix(matrix_path(shared_data, line.matrix))
    options = {"min_rows": line.min_rows, "min_cols": line.min_cols, "ties": line.ties}
    result = ordomics.mine(matrix, **options)
    n_stored = n_names = 0
    for part in (result.folder / "biclusters.parquet").iterdir():
        table = pq.read_table(part, columns=["n_rows", "rows"])
        assert pc.list_value_length(table["rows"]).to_pylist() == table["n_rows"].to_pylist()
        n_stored, n_names = n_stored + len(table), n_names + pc.sum(table["n_rows"]).as_py()
    assert n_stored == len(result) == line.closed
    if line.every:
        assert n_names == line.rows_summed
        assert len(ordomics.mine(matrix, kind="all", count=True, **options)) == line.every


@pytest.mark.parametrize("line", [case(line, line.rows > 3) for line in DEEP])
def test_deep(line, shared_data):
    path = matrix_path(shared_data, line.matrix)
    result = ordomics.deep(path, rows=line.rows, min_cols=line.min_cols, normalize="none")
    assert len(result) == line.groups
    assert max((n_cols for _, n_cols in result.counts), default=None) == line.longest
    if line.groups:
        [longest] = ordomics.deep(path, rows=line.rows, top=1, normalize="none")
        assert len(longest.columns) == line.longest


@pytest.fixture(scope="module")
def leukaemia():
    """The demo's real values, with their many ties. They are there in a bare clone too."""
    return ordomics.read_matrix(LEUKAEMIA).values


# The pinned numbers below come from miners in plain NumPy that share no code with ordomics:
# PrefixSpan with a test of every gap, and the longest path through each group's shared steps.
@pytest.mark.parametrize(
    ("cells", "min_rows", "min_cols", "every", "closed", "rows_summed"),
    [
        (np.s_[:, :], 700, 3, 9972, 9972, 8_515_032),
        (np.s_[:, :9], 8, 5, 19_919, 19_916, 418_091),
        (np.s_[:300, -10:], 3, 5, 5512, 5027, 19_104),
    ],
)
def test_mine_on_the_demo(leukaemia, cells, min_rows, min_cols, every, closed, rows_summed):
    options = {"min_rows": min_rows, "min_cols": min_cols, "normalize": "none", "count": True}
    assert len(ordomics.mine(leukaemia[cells], kind="all", **options)) == every
    result = ordomics.mine(leukaemia[cells], **options)
    assert len(result) == closed
    assert sum(n_rows * count for (n_rows, _), count in result.counts.items()) == rows_summed


@pytest.mark.parametrize(
    ("n_genes", "rows", "by_length"),
    [
        (400, 2, {12: 1492, 13: 524, 14: 160, 15: 43, 16: 9, 17: 7, 18: 1}),
        (70, 3, {6: 3539, 7: 943, 8: 157, 9: 17, 10: 1}),
    ],
)
def test_deep_on_the_demo(leukaemia, n_genes, rows, by_length):
    options = {"rows": rows, "normalize": "none"}
    result = ordomics.deep(leukaemia[:n_genes], min_cols=min(by_length), **options)
    assert Counter(len(each.columns) for each in result) == by_length
    [longest] = ordomics.deep(leukaemia[:n_genes], top=1, **options)
    assert len(longest.columns) == max(by_length)


def test_the_demos_biclusters_equal_brute_force(leukaemia):
    values, options = leukaemia[:200, :7], {"min_rows": 4, "min_cols": 4, "mirror": True}
    result = ordomics.mine(values, normalize="none", **options)
    assert len(result) > 100
    found = [positions(each, "columns", "rows", "mirrored") for each in result]
    assert sorted(found) == naive.mine(values, **options)
