import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import ordomics
from benchmarks.reference import DEEP, MINED, matrix_path


def label(line):
    return "-".join(map(str, line[:3]))


@pytest.mark.parametrize("line", MINED, ids=label)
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


@pytest.mark.parametrize("line", DEEP, ids=label)
def test_deep(line, shared_data):
    path = matrix_path(shared_data, line.matrix)
    result = ordomics.deep(path, rows=line.rows, min_cols=line.min_cols, normalize="none")
    assert len(result) == line.groups
    assert max((n_cols for _, n_cols in result.counts), default=None) == line.longest
    if line.groups:
        [longest] = ordomics.deep(path, rows=line.rows, top=1, normalize="none")
        assert len(longest.columns) == line.longest
