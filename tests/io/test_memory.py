import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ordomics.errors import InputError, LimitError
from ordomics.io.read import read_matrix

VALUES = np.array([[0.1, np.nan, 3], [0, -2.7, np.inf]])
SINGLE = VALUES.astype(np.float32)

CONTAINERS = {
    "array": VALUES,
    "column-major": np.asfortranarray(VALUES),
    "float32": SINGLE,
    "column-major float32": np.asfortranarray(SINGLE),
    "float16": VALUES.astype(np.float16),
    "list": [[np.float32(0.1), None, 3], ["0", -2.7, np.inf]],
    "list of float32 rows": list(SINGLE),
    "masked": np.ma.array(np.nan_to_num(SINGLE, posinf=np.inf), mask=np.isnan(SINGLE)),
    "list of masked rows": list(
        np.ma.array(np.nan_to_num(VALUES, posinf=np.inf), mask=np.isnan(VALUES))
    ),
    "sparse": sparse.csc_array(SINGLE),
    "frame": pd.DataFrame(SINGLE),
    "mixed frame": pd.DataFrame(SINGLE).astype({1: "Float32", 2: "float64"}),
    "arrow frame": pd.DataFrame(SINGLE).astype("float32[pyarrow]"),
    "sparse frame": pd.DataFrame(SINGLE).astype(pd.SparseDtype("float32", 0)),
    "text frame": pd.DataFrame(VALUES).astype("string"),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers_give_the_same_matrix(kind):
    matrix = read_matrix(CONTAINERS[kind])
    assert (matrix.rows, matrix.columns, matrix.source) == (("0", "1"), ("0", "1", "2"), None)
    assert_array_equal(matrix.values, VALUES, strict=True)
    assert matrix.values.flags.c_contiguous
    assert not np.shares_memory(matrix.values, VALUES)


def test_missing_integers():
    masked = np.ma.array([[1, 2]], mask=[[False, True]])
    frame = pd.DataFrame({"a": [1], "b": [None]}, dtype="Int64")
    for data in (masked, frame):
        assert_array_equal(read_matrix(data).values, [[1, np.nan]])


def test_float32_goes_through_its_shortest_decimal():
    bits = np.random.default_rng(0).integers(0, 2**32, (100, 50), dtype=np.uint32)
    single = np.nan_to_num(bits.view(np.float32))
    assert_array_equal(read_matrix(single).values, single.astype(str).astype(float))


def test_frame_keeps_its_labels_and_is_not_changed():
    frame = pd.DataFrame({"meta_age": [61, 35], "site": ["x", "y"], "g": [1, 2]}, index=[7, 7])
    before = frame.copy()
    matrix = read_matrix(frame, samples_in_rows=True, ignore_columns="si*")
    assert (matrix.rows, matrix.columns) == (("g",), ("7", "7#2"))
    assert_array_equal(matrix.values, [[1, 2]])
    assert matrix.sample_annotations == {"meta_age": ("61", "35"), "site": ("x", "y")}
    matrix.values[:] = 0
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("samples_in_rows", [False, True])
def test_anndata_has_samples_in_rows(samples_in_rows):
    obs = pd.DataFrame({"dose": [1, None]}, index=list("st"))
    var = pd.DataFrame({"symbol": pd.Categorical(["G", None, "I"])}, index=list("ghi"))
    data = anndata.AnnData(sparse.csr_matrix(SINGLE), obs, var)
    matrix = read_matrix(data, samples_in_rows=samples_in_rows)
    assert (matrix.rows, matrix.columns) == (tuple("ghi"), tuple("st"))
    assert_array_equal(matrix.values, VALUES.T)
    assert matrix.sample_annotations == {"dose": ("1", "")}
    assert read_matrix(data, ignore_columns="g").gene_annotations == {"symbol": ("", "I")}


def test_frame_keeps_annotations_beside_their_rows():
    columns = {"symbol": ["A", "all", None], "length": [10, 0, 30], "s": [1.5, 2, 3]}
    matrix = read_matrix(pd.DataFrame(columns, index=["a", "Total", "c"]))
    assert matrix.gene_annotations == {"symbol": ("A", ""), "length": ("10", "30")}


def test_matrix_is_returned_as_it_is():
    matrix = read_matrix(VALUES)
    assert read_matrix(matrix) is matrix


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, 2], "two dimensions"),
        ([[1, 2], [3]], "rows of one length"),
        (None, "two dimensions"),
        (np.empty((0, 3)), "no measurements"),
        (pd.DataFrame(), "no measurements"),
        (np.array([[1j]]), "not a number"),
        (np.array([[True]]), "not a number"),
        ([["1,234"]], "column '0'.*'1,234'"),
        (pd.DataFrame({"day": pd.to_datetime(["2024-01-01"])}), "column 'day'"),
        (pd.DataFrame({"gene": ["TP53"], "a": [1]}), "column 'gene': 'TP53'.*index"),
        (anndata.AnnData(), "has no X"),
    ],
)
def test_faults(data, message):
    with pytest.raises(InputError, match=message):
        read_matrix(data)


def test_huge_sparse_matrix_is_refused_before_it_is_filled_in():
    with pytest.raises(LimitError, match="cells"):
        read_matrix(sparse.coo_array((100_000, 100_000))).to_frame()
