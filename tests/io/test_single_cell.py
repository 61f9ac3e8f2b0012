import gzip

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

import ordomics
from ordomics import read_matrix
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io import files
from ordomics.io.parquet import read_stored_matrix, write_stored_matrix
from tests.notes import notes_of

COUNTS = np.array([[5, 0], [1, 7], [0, 2]])


def write_tenx(folder, features, *, name="features", prefix="", packed=False):
    folder.mkdir(exist_ok=True)
    io.mmwrite(folder / f"{prefix}matrix.mtx", sparse.coo_array(COUNTS))
    (folder / f"{prefix}{name}.tsv").write_text("\n".join(features) + "\n")
    (folder / f"{prefix}barcodes.tsv").write_text("AAAC-1\r\nTTTG-1\r\n")
    for path in list(folder.iterdir()) * packed:
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    return folder


def layered():
    var = pd.DataFrame(index=list("abc"))
    data = anndata.AnnData(sparse.csr_matrix(COUNTS.T * 1.0), pd.DataFrame(index=list("st")), var)
    data.raw = data
    data = data[:, :2].copy()
    data.layers["twice"] = data.X.toarray() * 2
    return data


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("name", "prefix"), [("genes", ""), ("features", "GSM1_")])
def test_tenx_folder(tmp_path, name, prefix, packed):
    write_tenx(tmp_path, ["E1\tA", "E2\tB", "E3\tC"], name=name, prefix=prefix, packed=packed)
    for path in (tmp_path, *tmp_path.glob("*.mtx*")):
        matrix = read_matrix(path)
        assert (matrix.rows, matrix.symbols) == (("E1", "E2", "E3"), ("A", "B", "C"))
        assert (matrix.columns, len(matrix.other_sources)) == (("AAAC-1", "TTTG-1"), 2)
        assert_array_equal(matrix.data.toarray(), COUNTS)


def test_tenx_keeps_only_genes(tmp_path):
    types = ["Gene Expression", "Antibody Capture", "Gene Expression"]
    matrix = read_matrix(write_tenx(tmp_path, [f"E{n}\tG{n}\t{t}" for n, t in enumerate(types)]))
    assert_array_equal(matrix.values, COUNTS[[0, 2]])
    assert "'Antibody Capture'" in notes_of(matrix)["features_left_out"]


def test_faulty_tenx_folders(tmp_path):
    with pytest.raises(InputError, match="lists 2 genes"):
        read_matrix(write_tenx(tmp_path, ["E1", "E2"]))
    write_tenx(tmp_path, ["E1", "E2", "E3"])
    (tmp_path / "matrix.mtx").write_text((tmp_path / "matrix.mtx").read_text()[:-6])
    with pytest.raises(InputError, match="cut short"):
        read_matrix(tmp_path)
    (tmp_path / "barcodes.tsv").unlink()
    with pytest.raises(InputError, match=r"no barcodes\.tsv"):
        read_matrix(tmp_path)
    with pytest.raises(InputError, match="several matrices"):
        read_matrix(write_tenx(tmp_path, ["E1", "E2", "E3"], prefix="b_"))


def test_layers(tmp_path):
    layered().write_h5ad(tmp_path / "a.h5ad")
    for data in (layered(), tmp_path / "a.h5ad"):
        assert_array_equal(read_matrix(data).data.toarray(), COUNTS[:2])
        assert_array_equal(read_matrix(data, layer="twice").values, 2 * COUNTS[:2])
        raw = read_matrix(data, layer="raw")
        assert (raw.rows, raw.values.tolist()) == (tuple("abc"), COUNTS.tolist())
        with pytest.raises(InputError, match=r"'counts'.*`layer`.*'twice'"):
            read_matrix(data, layer="counts")
    for data in (COUNTS, write_tenx(tmp_path / "x", "abc")):
        with pytest.raises(OptionError, match="`layer`"):
            read_matrix(data, layer="raw")


def test_h5ad_with_zstd_and_parts_of_a_newer_kind(tmp_path):
    layered().write_h5ad(tmp_path / "a.h5ad", compression=hdf5plugin.FILTERS["zstd"])
    with h5py.File(tmp_path / "a.h5ad", "r+") as file:
        file["uns"].create_group("x").attrs.update(
            {"encoding-type": "dict", "encoding-version": "9.0.0"}
        )
    assert_array_equal(read_matrix(tmp_path / "a.h5ad").values, COUNTS[:2])


def test_zeros_count_only_where_they_are_filled_in(monkeypatch):
    monkeypatch.setattr(files, "MAX_CELLS", 5)
    matrix = read_matrix(sparse.csr_array(COUNTS))
    with pytest.raises(LimitError, match="zeros filled in"):
        matrix.to_frame()
    with pytest.raises(LimitError, match=r"array.* 5 cells"):
        ordomics.cluster(sparse.csr_array(COUNTS))


@pytest.mark.parametrize("seed", range(4))
def test_sparse_gives_what_dense_does(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = random.poisson(0.5, (9, 7)) * random.choice(
        [0.1, 1, np.nan], (9, 7), p=[0.6, 0.3, 0.1]
    )
    options = {"id_map": {str(n): f"g{n // 3}" for n in range(7)}, "ignore_columns": ["2"]}
    options["samples_in_rows"] = bool(seed % 2)
    expected = read_matrix(values, **options)
    write_stored_matrix(tmp_path / "a", read_matrix(sparse.coo_array(values), **options))
    for matrix in (read_stored_matrix(tmp_path / "a"), read_matrix(tmp_path / "a")):
        assert_array_equal(matrix.data.toarray(), expected.values)
        assert (matrix.rows, matrix.columns) == (expected.rows, expected.columns)
        assert matrix.gene_annotations == expected.gene_annotations
        assert matrix.sample_annotations == expected.sample_annotations
