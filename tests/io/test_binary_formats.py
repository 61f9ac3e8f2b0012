import datetime
import gzip
import sys
import zipfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ordomics import read_matrix
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io import limits, memory, workbook
from ordomics.io.parquet import write_stored_matrix
from tests.notes import notes_of

NAN = np.nan
SMALL = [["gene", "a", "b"], ["007", 1.234, 987], [7157, None, "-2.5"]]
SMALL_XLS = Path(__file__).parent / "files" / "small.xls"
IDS = ["007", "1E5", "NA", "nan", "10µM", 'a"b', "<img src=x>", "x,y;z", "#1", "TP53"]


def save_sheets(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def save_ods(path, rows):
    def cell(value):
        if isinstance(value, str):
            content = f"office:value-type='string'><text:p>{value}</text:p>"
        else:
            content = ">" if value is None else f"office:value-type='float' office:value='{value}'>"
        return f"<table:table-cell {content}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<table:table table:name='t'>{body}</table:table>")
    return path


def write_xlsx(frame, path):
    cells = frame.astype(object).where(frame.notna(), None)
    save_sheets(path, data=[["gene", *frame.columns], *cells.itertuples()])


def write_h5ad(frame, path, store=np.asarray):
    obs, var = pd.DataFrame(index=frame.columns), pd.DataFrame(index=frame.index)
    anndata.AnnData(store(frame.to_numpy().T), obs, var).write_h5ad(path)


WRITERS = {
    "xlsx": write_xlsx,
    "parquet index": pd.DataFrame.to_parquet,
    "parquet column": lambda frame, path: frame.reset_index(names="what").to_parquet(path),
    "own parquet": lambda frame, path: write_stored_matrix(path, read_matrix(frame)),
    "dense h5ad": write_h5ad,
    "float32 h5ad": lambda frame, path: write_h5ad(frame, path, np.float32),
    "csr h5ad": lambda frame, path: write_h5ad(frame, path, sparse.csr_matrix),
    "csc h5ad": lambda frame, path: write_h5ad(frame, path, sparse.csc_matrix),
}


def random_frame(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.integers(2, len(IDS) + 1), rng.integers(2, 6)
    values = rng.integers(-9999, 9999, (n_rows, n_columns)) / 10.0 ** rng.integers(0, 5, n_columns)
    values[1:][rng.random((n_rows - 1, n_columns)) < 0.2] = NAN
    values[rng.random(values.shape) < 0.1] = 0
    return pd.DataFrame(
        values, rng.permutation(IDS)[:n_rows].tolist(), [f"s {n}" for n in range(n_columns)]
    )


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("seed", range(8))
def test_what_is_written_is_read_back(tmp_path, form, seed):
    frame, path = random_frame(seed), tmp_path / "misnamed.csv"
    WRITERS[form](frame, path)
    if seed % 2:
        path.write_bytes(gzip.compress(path.read_bytes()))
    matrix = read_matrix(path)
    assert (matrix.rows, matrix.columns) == (tuple(frame.index), tuple(frame.columns))
    assert_array_equal(matrix.values, frame.to_numpy())
    assert any(word in matrix.source.format.lower() for word in form.split())


@pytest.mark.parametrize("form", [*WRITERS, "xls"])
def test_cut_files_are_refused(tmp_path, form):
    path = tmp_path / "cut"
    if form != "xls":
        WRITERS[form](random_frame(0), path)
    whole = (SMALL_XLS if form == "xls" else path).read_bytes()
    cuts = [whole[:length] for length in np.linspace(8, len(whole) - 8, 12, dtype=int)]
    for content in (*cuts, gzip.compress(whole)[:-20]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="cut short"):
            read_matrix(path)


def test_real_workbook(shared_data):
    matrix = read_matrix(shared_data / "formats" / "E.coli.xlsx")
    assert matrix.shape == (4226, 18)
    assert matrix.to_frame().loc["AmpR", "Ion010_RGly_1_1"] == 839.97932868599


def test_real_h5ad(shared_data):
    matrix = read_matrix(shared_data / "formats" / "t-cells.h5ad")
    assert (matrix.shape, matrix.values[3, 0], matrix.samples_in_rows) == ((4, 8), 1, True)
    assert matrix.gene_annotations["gene_symbols"][3] == "Atp6v1h"
    assert len(matrix.sample_annotations["cell_type"]) == 8


def test_each_kind_of_workbook_gives_the_same(tmp_path):
    titled = [["My data"], [], *([None, *row] for row in SMALL)]
    paths = save_sheets(tmp_path / "a", t=titled), save_ods(tmp_path / "b", SMALL), SMALL_XLS
    for path, name in zip(paths, ["(xlsx)", "OpenDocument", "(xls)"], strict=True):
        matrix = read_matrix(path)
        assert (matrix.rows, matrix.columns) == (("007", "7157"), ("a", "b"))
        assert_array_equal(matrix.values, [[1.234, 987], [NAN, -2.5]])
        assert name in matrix.source.format


def test_the_decimal_mark_is_in_doubt_only_for_text(tmp_path):
    path = save_sheets(tmp_path / "a", t=[["gene", "a", "b"], ["g", 1.234, 987]])
    assert read_matrix(path).values.tolist() == [[1.234, 987]]
    save_sheets(path, t=[["gene", "a", "b"], ["g", 1.234, "2,345"]])
    with pytest.raises(InputError, match=r"`decimal='\.'`"):
        read_matrix(path)
    assert read_matrix(path, decimal=",").values.tolist() == [[1.234, 2.345]]
    assert read_matrix(path, decimal=".").values.tolist() == [[1.234, 2345]]


def test_the_only_table_is_found_and_others_need_a_name(tmp_path):
    path = save_sheets(tmp_path / "a", about=[["Made in", 2024], ["by me"]], empty=[], data=SMALL)
    assert "'about'" in notes_of(read_matrix(path))["sheets_skipped"]
    save_sheets(path, faulty=[*SMALL, ["g", "n.d.", 1]], Good=SMALL)
    with pytest.raises(InputError, match=r"'faulty', 'Good'.*`sheet`"):
        read_matrix(path)
    assert read_matrix(path, sheet="good").source.format.endswith("sheet 'Good'")
    with pytest.raises(InputError, match=r"'bad'.*`sheet`.*'Good'"):
        read_matrix(path, sheet="bad")
    with pytest.raises(InputError, match="only empty"):
        read_matrix(save_sheets(path, empty=[]))


def test_a_sheet_is_for_workbooks_only(tmp_path):
    (tmp_path / "a").write_text("PAR1,a\ng,1\n")
    with pytest.raises(OptionError, match="is text"):
        read_matrix(tmp_path / "a", sheet="x")


def test_spoiled_ids_are_named(tmp_path):
    rows = [[datetime.date(2024, 9, 2), 1, "#N/A"], [2310009e13, 1, 2], ["#NAME?", 1, 2]]
    matrix = read_matrix(save_sheets(tmp_path / "a", t=[SMALL[0], *rows]))
    assert np.isnan(matrix.values[0, 1])
    assert all(repr(row) in " ".join(matrix.notes) for row in matrix.rows)
    assert len(matrix.rows) == 3


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", "line 5, column 4.*#DIV/0!"),
        (datetime.date(2024, 5, 1), "line 5, column 4.*'2024-05-01'"),
        (True, "line 5, column 4.*'TRUE'"),
        ("=1+1", "D5.*formula"),
    ],
)
def test_faulty_cells_are_placed(tmp_path, cell, message):
    rows = [[], *([None, *row] for row in [*SMALL, ["g", 1, cell]])]
    with pytest.raises(InputError, match=f"sheet 't'.*{message}"):
        read_matrix(save_sheets(tmp_path / "a", t=rows))


def test_workbook_limits(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD9999"] = 1
    book.save(tmp_path / "a")
    with pytest.raises(LimitError, match="XFD9999"):
        read_matrix(tmp_path / "a")
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(LimitError, match="unpacked"):
        read_matrix(tmp_path / "a")


def test_pictures_and_other_sheets_count_towards_no_limit(tmp_path, monkeypatch):
    path = save_sheets(tmp_path / "a", small=SMALL, large=[[0.5] * 9] * 999)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/media/image1.png", bytes(2**17))
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 2**16)
    assert read_matrix(path, sheet="small").shape == (2, 2)
    with pytest.raises(LimitError, match="'large'"):
        read_matrix(path, sheet="large")


def test_a_locked_file_is_not_called_damaged(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    path = save_sheets(tmp_path / "a", t=SMALL)
    monkeypatch.setattr(workbook, "ZipFile", locked)
    with pytest.raises(InputError, match=r"cannot be read.*has it open"):
        read_matrix(path)


def test_foreign_files_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a", "w") as archive:
        archive.writestr("counts.tsv", "")
    with pytest.raises(InputError, match=r"no workbook.*counts\.tsv"):
        read_matrix(tmp_path / "a")
    with h5py.File(tmp_path / "b", "w") as file:
        file["matrix"] = [1]
    with pytest.raises(InputError, match=r"no h5ad.*matrix"):
        read_matrix(tmp_path / "b")


def test_parquet_ids(tmp_path):
    def rows(first, **options):
        pq.write_table(pa.table({**first, "s": [0.5, 1.5]}), tmp_path / "a")
        return read_matrix(tmp_path / "a", **options).rows

    assert rows({"entrez": [7157.0, None]}) == ("7157", "unnamed")
    assert rows({"r": [0.5, 2]}) == rows({"r": [5, 6]}, ids=False) == ("0", "1")
    assert rows({"r": [5, 6]}, ids=True) == ("5", "6")
    with pytest.raises(InputError, match="ids=True"):
        rows({"r": [5, 6]})
    pd.DataFrame({"s": [5, 6, 7]}, index=[7157, 12, 99]).to_parquet(tmp_path / "a")
    assert read_matrix(tmp_path / "a").rows == ("7157", "12", "99")


def test_own_parquet_keeps_repeated_ids_and_annotations(tmp_path):
    stored = read_matrix(pd.DataFrame({"symbol": ["A", "B"], "s": [1, 2]}, index=["g", "g"]))
    write_stored_matrix(tmp_path / "a", stored)
    matrix = read_matrix(tmp_path / "a")
    assert (matrix.rows, matrix.original_ids) == (("g", "g#2"), {"g#2": "g"})
    assert matrix.gene_annotations == {"symbol": ("A", "B")}


@pytest.mark.parametrize("form", ["parquet index", "dense h5ad", "csr h5ad"])
def test_limits_come_from_the_metadata(tmp_path, monkeypatch, form):
    WRITERS[form](random_frame(0), tmp_path / "a")
    monkeypatch.setattr(limits, "MAX_CELLS", 3)
    monkeypatch.delattr(memory.MemoryReader, "read")
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(LimitError, match="cells"):
        read_matrix(tmp_path / "a")


def test_unpacked_size_is_limited(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(gzip.compress(b"PAR1\x15" + bytes(2**20)))
    with h5py.File(tmp_path / "b", "w") as file:
        for name in ("X", "obs", "var"):
            file.create_dataset(name, (1000, 1000), "f4")
    monkeypatch.setattr(limits, "MAX_BYTES", 2**19)
    for name in "ab":
        with pytest.raises(LimitError, match="unpacked"):
            read_matrix(tmp_path / name)


def test_h5ad_with_damaged_indices_is_refused(tmp_path):
    WRITERS["csr h5ad"](random_frame(0), tmp_path / "a")
    with h5py.File(tmp_path / "a", "r+") as file:
        file["X/indices"][0] = 10**6
    with pytest.raises(InputError, match="damaged"):
        read_matrix(tmp_path / "a")


def test_h5ad_names_its_extra(tmp_path, monkeypatch):
    write_h5ad(random_frame(0), tmp_path / "a")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(InputError, match=r'pip install "\.\[h5ad\]"'):
        read_matrix(tmp_path / "a")
