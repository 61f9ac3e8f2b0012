import gzip
import subprocess
import sys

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
from ordomics.io import limits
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


def assert_cells(matrix):
    assert (matrix.rows, matrix.columns) == (("E1", "E2", "E3"), ("AAAC-1", "TTTG-1"))
    assert_array_equal(matrix.values, COUNTS)


@pytest.mark.parametrize(
    "features",
    [
        ['"E1"', '"E2"', '"E3"'],
        ['"x"', '"1" "E1"', '"2" "E2"', '"3" "E3"'],
        ['"","id","name"', '"1","E1","A"', '"2","E2","B"', '"3","E3","C"'],
    ],
)
def test_tenx_as_r_writes_it(tmp_path, features):
    assert_cells(read_matrix(write_tenx(tmp_path / "größe", features)))


def test_tenx_names_keep_their_spaces_and_bars(tmp_path):
    write_tenx(tmp_path, ["E1|A", "E2|B", "E3|C"])
    (tmp_path / "barcodes.tsv").write_text("Patient 1_A\nPatient 1_C\n")
    matrix = read_matrix(tmp_path)
    assert (matrix.rows[0], matrix.columns) == ("E1|A", ("Patient 1_A", "Patient 1_C"))


def test_an_odd_matrix_market_file_does_not_end_the_process(tmp_path):
    path = write_tenx(tmp_path, ["E1", "E2", "E3"]) / "matrix.mtx"
    path.write_text(text := path.read_text().rstrip() + " ")
    assert_cells(read_matrix(path))
    path.write_text(text.replace("integer", "numeric"))
    with pytest.raises(InputError, match="damaged"):
        read_matrix(path)


def test_tenx_as_geo_and_a_browser_leave_it(tmp_path):
    for sample in ("GSM1_a-", "GSM2_b-"):
        write_tenx(tmp_path, ["E1", "E2", "E3"], prefix=sample)
        (tmp_path / f"{sample}features.tsv").replace(tmp_path / "GSE1_features.tsv")
    path = (tmp_path / "GSM1_a-matrix.mtx").rename(tmp_path / "GSM1_a-matrix.mtx.gz")
    assert_cells(read_matrix(path))
    (tmp_path / "GSM1_a-barcodes.tsv").unlink()
    with pytest.raises(InputError, match=r"no barcodes\.tsv"):
        read_matrix(path)


def write_cell_ranger(path, group, names):
    values = sparse.csc_array(np.vstack([COUNTS, [9, 9]])[: len(next(iter(names.values())))])
    with h5py.File(path, "a") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"{group}/{part}"] = getattr(values, part)
        for part, texts in {"barcodes": ["AAAC-1", "TTTG-1"], **names}.items():
            file[f"{group}/{part}"] = np.array(texts, "S")
    return path


def test_cell_ranger_files(tmp_path):
    names = {"features/id": ["E1", "E2", "E3", "CD3"], "features/name": list("ABCD")}
    names["features/feature_type"] = [*["Gene Expression"] * 3, "Antibody Capture"]
    old = {"genes": ["E1", "E2", "E3"], "gene_names": list("ABC")}
    for path in (
        write_cell_ranger(tmp_path / "new.h5", "matrix", names),
        write_cell_ranger(tmp_path / "old.h5", "hg19", old),
    ):
        assert_cells(matrix := read_matrix(path))
        assert matrix.symbols == tuple("ABC")
    with pytest.raises(InputError, match="`layer` one of 'hg19', 'mm10'"):
        read_matrix(write_cell_ranger(path, "mm10", old))
    assert_cells(read_matrix(path, layer="mm10"))


def test_h5ad_keeps_only_genes(tmp_path):
    var = pd.DataFrame({"feature_types": ["GEX", "ADT", "GEX"]}, list("abc"))
    data = anndata.AnnData(sparse.csr_matrix(COUNTS.T), pd.DataFrame(index=list("st")), var)
    data.write_h5ad(tmp_path / "a.h5ad")
    for each in (data, tmp_path / "a.h5ad"):
        assert_array_equal(read_matrix(each).values, COUNTS[[0, 2]])
        assert_array_equal(read_matrix(each, columns="*").values, COUNTS)


def test_an_h5ad_file_that_a_notebook_holds_open_is_read(tmp_path):
    layered().write_h5ad(path := tmp_path / "a.h5ad")
    hold = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, path], **pipes) as notebook:
        notebook.stdout.readline()
        matrix = read_matrix(path)
        notebook.communicate(b"\n")
    assert_array_equal(matrix.values, COUNTS[:2])


def test_parts_that_are_not_read_count_towards_no_limit(tmp_path, monkeypatch):
    data = layered()
    data.obsm["large"] = np.ones((2, 2**15))
    data.write_h5ad(tmp_path / "a.h5ad")
    monkeypatch.setattr(limits, "MAX_BYTES", 2**16)
    assert_array_equal(read_matrix(tmp_path / "a.h5ad").values, COUNTS[:2])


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
    monkeypatch.setattr(limits, "MAX_CELLS", 5)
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
