import gzip
import hashlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io import delimited, files, limits
from ordomics.io.read import read_matrix
from tests.notes import notes_of

NAN = np.nan
CLEAN = "gene,a,b,c\n007,1.5,-2,NA\nNA,0.25,1200,3\n1E5,4,5,6\n"


def each_line(form):
    return "".join(form(line) + "\n" for line in CLEAN.splitlines())


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "My experiment\n\n" + CLEAN,
    "padded title": "My experiment,,,\nSaved,2024,,\n,,,\n" + CLEAN,
    "comments": "# one, two, three, four\n" + CLEAN + "# the end, at last\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "commented header": "#" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "empty column": each_line(lambda line: line.replace(",", ",,", 1)),
    "left margin": each_line(lambda line: ",," + line),
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing separator in rows": each_line(lambda line: line + ",").replace("c,", "c"),
    "trailing separator in header": CLEAN.replace("c\n", "c,\n"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted and padded": each_line(lambda line: ' "' + line.replace(",", '" , "') + '" '),
    "empty corner": CLEAN.removeprefix("gene"),
    "short header": CLEAN.removeprefix("gene,"),
    "short header, trailing": each_line(lambda line: line + ",").removeprefix("gene,"),
    "row numbers": ",gene,a,b,c\n1,007,1.5,-2,NA\n2,NA,0.25,1200,3\n3,1E5,4,5,6\n",
    "spellings": CLEAN.replace("-2,NA", "\u22122.0,#N/A").replace("1200", "+1.2E+03"),
    "grouped digits": CLEAN.replace("1200", '"1,200.0"'),
    "grouped by spaces": CLEAN.replace("1200", "1\u00a0200"),
    "summary row": CLEAN + "__no_feature,9,9,9\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_matrix(read, form):
    matrix = read(FORMS[form])
    assert (matrix.rows, matrix.columns) == (("007", "NA", "1E5"), ("a", "b", "c"))
    assert_array_equal(matrix.values, [[1.5, -2, NAN], [0.25, 1200, 3], [4, 5, 6]])


FAULTS = {
    "": "is empty",
    "\n,,\n": "is empty",
    "gene,a,b\n": "no rows of values",
    "gene\ng1\ng2\n": "no column of values",
    "gene,a,b\ng1,NA,\n": "holds no measurements",
    "<!DOCTYPE html>\n<html>": "web page",
    "PK\3\4\0\0": "binary",
    "gene,a,b\n\ng1,1,2\ng2,3,low\n": r"line 4, column 3 \('b'\): 'low'.*`ignore_columns`",
    "gene,a,b\ng1,n.d.,n.d.\ng2,3,4\n": "line 2, column 2.*'n.d.'",
    "gene,a,b\ng1,1,1_0\n": "line 2, column 3.*'1_0'",
    "gene,a,b\ng1,1,0x10\n": "line 2, column 3.*'0x10'",
    "gene,a,b\ng1,1,5%\n": "line 2, column 3.*'5%'",
    'gene,a,b\ng1,1,"2\n3"\n': "line 2, column 3",
    "gene,a,b\ng1,1,2\ng2,3": "line 3.*'g2'.* 2 .* 3 ",
    "gene,a,b\ng1,1,2\ng2,3,4,5\n": "line 3, column 4.*no name",
    "gene,a,b\ng1,1,2,3\ng2,3,4,5\n": "line 2, column 4.*no name",
    "a,b,c,\ng1,1,2,3\ng2,3,4,5\n": "line 2, column 4.*no name",
    "a,b,c\ng1,1,2,\ng2,3,4,\n": "line 1.*'a'.*'id'",
    'gene,a,b\n"g1,1,2\n"g2,3,4\n': "line 2.*quotation mark",
    "g1,1,2\ng2,3,4\n": "line 1.*header=True.*header=False",
    "g1,A,coding,148\ng2,B,coding,7\n": "line 1.*header=False",
    "gene1,NA,NA\ngene2,3,4\n": "line 1.*header=False",
    "# made by, a, tool\ng1,1,2\ng2,3,4\n": "line 2.*header=False",
    "x,a,b\n9,1,2\n2,3,4\n7,5,6\n": "ids=True.*ids=False",
    "x,0,5,10\ng,1,2,3\nh,4,5,6\n": "header=True.*header=False",
    "a,b,c\n1.5,2,3\n4,5,6\n": "ids=True.*ids=False",
    "gene\ta\tb\ng1\t1,234\t5\n": "'1,234' is 1234 .* 1.234 .*`decimal='.'`",
    "gene\ta\tb\ng1\t1,234\t0.5\n": "'1,234'.*`decimal='.'`",
    "gene\ta\tb\ng1\t1.234\t987\n": "'1.234'.*`decimal='.'`",
    "gene;a;b\ng1;1.234;5\n": "'1.234'.*`decimal='.'`",
    "gene;a;b\ng1;0,5;1.234\n": "'1.234'.*`decimal='.'`",
    "gene;a;b\ng1;0,5;1.5\n": "'1.5'.*comma.*`decimal`",
    "gene;a;b\ng1;0.5;1,5\n": "'1,5'.*point.*`decimal`",
}


@pytest.mark.parametrize("content", FAULTS)
def test_faults_name_file_and_cause(read, content):
    with pytest.raises(InputError, match=r"data\.txt.*" + FAULTS[content]):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "rows", "columns", "values"),
    [
        ("gene;a;b\ng;1.234;5", {"decimal": ","}, "g", "a b", [[1234, 5]]),
        ("gene;a;b\ng;1,234;5", {"decimal": ","}, "g", "a b", [[1.234, 5]]),
        ("gene;a;b\ng;1,234;5", {"decimal": "."}, "g", "a b", [[1234, 5]]),
        ("gene;a;b\ng;1,234;0,5", {}, "g", "a b", [[1.234, 0.5]]),
        ("gene\ta\tb\ng\t1.234\t5.678", {}, "g", "a b", [[1.234, 5.678]]),
        ("gene,a,b\ng,Inf,-inf", {}, "g", "a b", [[np.inf, -np.inf]]),
        ("gene,0,10\ng,1,2", {}, "g", "0 10", [[1, 2]]),
        ("#strain,a,b\ng,1,2", {}, "g", "a b", [[1, 2]]),
        ("0,10\ng,1,2", {}, "g", "0 10", [[1, 2]]),
        ("strain,0,10\ng,1,2", {"header": True}, "g", "0 10", [[1, 2]]),
        ("g,,\nh,1,2", {"header": False}, "g h", "column2 column3", [[NAN, NAN], [1, 2]]),
        ("Clone ID,0,10\n7,1,2", {}, "7", "0 10", [[1, 2]]),
        ("Unnamed: 0,a\n7,1", {}, "7", "a", [[1]]),
        ("x,a,b\n9,.5,.5\n2,.5,.5\n7,.5,.5", {}, "9 2 7", "a b", [[0.5] * 2] * 3),
        ("x,0,5,10\ng,.5,.5,.5\nh,.5,.5,.5", {}, "g h", "0 5 10", [[0.5] * 3] * 2),
        ('"gene" "a"\n"1" "g" 5\n"2" "h" 6', {}, "g h", "a", [[5], [6]]),
        ("symbol,a\ng,TP53,5\nh,NA,6", {}, "g h", "a", [[5], [6]]),
        ("wt1,wt2,ko1,\ng,1,2,3", {}, "g", "wt1 wt2 ko1", [[1, 2, 3]]),
        ("gene,a,b\ng,1,2\n!series_matrix_table_end,,", {}, "g", "a b", [[1, 2]]),
        ("a,b\n1,2", {"ids": False}, "row1", "a b", [[1, 2]]),
        ("a,b\n1,2", {"ids": True}, "1", "b", [[2]]),
        ("1,2", {"ids": False, "header": False}, "row1", "column1 column2", [[1, 2]]),
        (",a\ng,1\nh,2", {}, "g h", "a", [[1], [2]]),
        ("gene,a,b\n#1,1,2\n#2,,", {}, "#1 #2", "a b", [[1, 2], [NAN, NAN]]),
        ("gene,a,b\nP1;P2,1,2\nA|1,3,4", {}, "P1;P2 A|1", "a b", [[1, 2], [3, 4]]),
        ("gene,start,end\ng,1,2", {}, "g", "start end", [[1, 2]]),
        ("gene,Chr,Start,End,Length,a\ng,I,1,9,9,5", {}, "g", "a", [[5]]),
        ("gene,x1,x2,m[g],a\ng,u,v,1,2", {"ignore_columns": ["x*", "m[g]"]}, "g", "a", [[2]]),
        ("sample,meta_age,g,h\ns,61,1,2", {"samples_in_rows": True}, "g h", "s", [[1], [2]]),
    ],
)
def test_layouts_and_options(read, content, options, rows, columns, values):
    matrix = read(content, **options)
    assert (matrix.rows, matrix.columns) == (tuple(rows.split()), tuple(columns.split()))
    assert_array_equal(matrix.values, values)
    assert matrix.values.flags.c_contiguous


def test_notes_name_all_that_changed(read):
    content = "Title\ngene,Length,a,a\nx,9,1,2\nx,9,3,4\n2-Sep,9,5,6\n,9,7,8\nTotal,36,16,20\n"
    matrix = read(content, ignore_columns=["typo"])
    assert (matrix.rows, matrix.columns) == (("x", "x#2", "2-Sep", "unnamed"), ("a", "a#2"))
    assert matrix.original_ids == {"x#2": "x", "unnamed": ""}
    for name in ("Title", "Length", "a", "x", "2-Sep", "unnamed", "Total", "typo"):
        assert f"'{name}'" in " ".join(matrix.notes)
    assert read(CLEAN).notes == ()


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("IFN\u03b3", "utf-8"), ("10µM", "utf-16"), ("Müller", "cp1252"), ("对照", "gb18030")],
)
def test_encoding_is_detected(read, name, encoding):
    matrix = read(f"gene\t{name}\tb\ng\t1\t2\n".encode(encoding))
    assert matrix.columns == (name, "b")
    assert (encoding in " ".join(matrix.notes)) == (not encoding.startswith("utf"))


@pytest.mark.parametrize("n_rows", [1, 500])
@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("10µM 1µM,2µM,5µM,10µM 37°C ±SD für hétéro Ärger", "cp1252"),
        ("对照 样本1 处理A 對照組", "gb18030"),
    ],
)
def test_western_and_chinese_names_are_told_apart(read, names, encoding, n_rows):
    for name in names.split():
        matrix = read((f"gene\t{name}\tb\n" + "g\t1\t2\n" * n_rows).encode(encoding))
        assert (matrix.columns[0], matrix.source.encoding) == (name, encoding)


@pytest.mark.parametrize(("name", "encoding"), [("Größe", "cp1252"), ("肝", "gb18030")])
def test_a_word_that_fits_two_encodings_gets_a_note_and_a_remedy(read, name, encoding):
    content = (f"gene\t{name}\tb\n" + "g\t1\t2\n" * 500).encode(encoding)
    assert "`encoding`" in notes_of(read(content))["guessed_encoding"]
    assert read(content, encoding=encoding).columns == (name, "b")


def test_utf_8_need_not_look_like_prose(read):
    names = ("Seë Fâlä-Leçvôfî", "ÀÉÎÕÜàéîõü", "Müller")
    assert read("gene," + ",".join(names) + "\ng,1,2,3\n").columns == names


def test_annotations_are_kept(read):
    matrix = read(
        "gene,symbol,a,mean,b,Length\ngroup,,wt,,ko,\ng,TP53,1,1.5,2,900\nh,NA,3,3.5,4,70\n"
        "Total,,4,5,6,970\n",
        ignore_columns=["mean"],
    )
    assert_array_equal(matrix.values, [[1, 2], [3, 4]])
    assert matrix.sample_annotations == {"group": ("wt", "ko"), "Total": ("4", "6")}
    assert matrix.gene_annotations == {
        "symbol": ("TP53", ""),
        "mean": ("1.5", "3.5"),
        "Length": ("900", "70"),
    }


def test_annotations_of_samples_in_rows(read):
    matrix = read("sample,label,g,meta_age\ngroup,None,1,61\ns,ill,2,\n", samples_in_rows=True)
    assert (matrix.rows, matrix.columns) == (("g",), ("group", "s"))
    assert matrix.sample_annotations == {"label": ("None", "ill"), "meta_age": ("61", "")}


def test_a_named_column_outlives_many_ignored_ones(read):
    header = ",".join(["sample", "Outcome", "META_DAY", "g", *(f"x{i}" for i in range(101))])
    content = f"{header}\ns,ill,3{',1' * 102}\n"
    matrix = read(content, samples_in_rows=True, ignore_columns=["x*", "Outcome"])
    assert matrix.sample_annotations == {"Outcome": ("ill",), "META_DAY": ("3",)}


def test_many_ignored_columns_are_not_kept(read):
    header = ",".join(["gene", "symbol", "a", *(f"x{i}" for i in range(101))])
    matrix = read(f"{header}\ng,TP53{',1' * 102}\n", ignore_columns=["x*"])
    assert matrix.gene_annotations == {"symbol": ("TP53",)}


def test_encoding_option(read):
    content = "gene,опыт,b\ng,1,2\n".encode("cp1251")
    assert read(content, encoding="cp1251").columns == ("опыт", "b")
    with pytest.raises(InputError, match=r"utf-8.*`encoding`"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("options", [{"encoding": "nonsense"}, {"decimal": ";"}])
def test_invalid_options(read, options):
    with pytest.raises(OptionError, match=f"`{next(iter(options))}`"):
        read(CLEAN, **options)


def test_unreadable_files(read, tmp_path):
    with pytest.raises(InputError, match="cut short"):
        read(gzip.compress(CLEAN.encode())[:-9])
    with pytest.raises(InputError, match="is a folder"):
        read_matrix(tmp_path)
    with pytest.raises(InputError, match=r"absent\.tsv"):
        read_matrix(tmp_path / "absent.tsv")


def test_source_is_the_file_as_stored(read, tmp_path):
    source = read(FORMS["gzip"]).source
    assert source.path == str(tmp_path / "data.txt")
    assert source.sha256 == hashlib.sha256(FORMS["gzip"]).hexdigest()
    assert (source.format, source.encoding) == ("comma-separated text", "utf-8")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 2, "2 rows"),
        ("MAX_COLUMNS", 2, "2 columns"),
        ("MAX_CELLS", 8, "8 cells"),
        ("MAX_BYTES", 10, "GiB"),
        ("_installed_memory", lambda: 64, "memory"),
    ],
)
def test_limits(read, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LimitError, match=message):
        read(CLEAN)


def test_endless_line(read, small_blocks, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 100)
    with pytest.raises(LimitError, match="100 characters"):
        read("1," * 500)


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_BYTES"])
@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_large_file_is_refused_before_it_is_parsed(read, small_blocks, monkeypatch, limit, pack):
    monkeypatch.setattr(delimited, "_CELLS_BEFORE_MEASURING", 10)
    monkeypatch.setattr(limits, limit, 500)
    with pytest.raises(LimitError):
        read(pack(b"gene,a,b\n" + b"g,1,2\n" * 50 + b"g,1,bad\n" * 500))


def test_endless_empty_lines(read, small_blocks, monkeypatch):
    monkeypatch.setattr(delimited, "_CELLS_BEFORE_MEASURING", 10)
    monkeypatch.setattr(limits, "MAX_ROWS", 500)
    with pytest.raises(LimitError):
        read(gzip.compress(b"gene,a,b\ng,1,2\n" + b"\n" * 1000))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_faults_in_later_blocks(read, small_blocks, end):
    start = f"gene;a;b{end}" + f"g.1;1;2{end}" * 60 + end + f"g;1;2{end}" * 40
    for cell in ("low", "1.234", "1,234"):
        with pytest.raises(InputError, match=f"line 103, column 3 .*'{cell}'"):
            read(f"{start}g;1;{cell}{end}")


@pytest.mark.parametrize("seed", range(20))
def test_random_matrices_read_back_exactly(read, small_blocks, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 70), rng.integers(1, 6)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, shape)
    values[1:][rng.random(shape)[1:] < 0.1] = NAN
    ids = [
        rng.choice(["g", "g", "g", "g", "#", "a\nb", 'a"', "é"]) + str(i) for i in range(shape[0])
    ]
    frame = pd.DataFrame(values, index=pd.Index(ids, name="gene")).add_prefix("s")
    separator, decimal = [("\t", "."), (",", "."), (";", ","), ("\t", ",")][seed % 4]
    end = ["\n", "\r\n"][seed % 3 % 2]
    matrix = read(frame.to_csv(sep=separator, decimal=decimal, na_rep="NA", lineterminator=end))
    assert (matrix.rows, matrix.columns) == (tuple(ids), tuple(frame.columns))
    assert_array_equal(matrix.values, values)


def test_full_size_blocks_with_quotes_and_annotations(read):
    rows = "".join(f'"g{i}"\tx{i}\t{i}.5\t{"NA" if i % 7 else i}\n' for i in range(150_000))
    matrix, numbers = read("gene\tname\ta\tb\n" + rows), np.arange(150_000)
    assert matrix.rows == tuple(f"g{i}" for i in numbers)
    assert matrix.gene_annotations["name"] == tuple(f"x{i}" for i in numbers)
    assert_array_equal(matrix.values.T, [numbers + 0.5, np.where(numbers % 7, NAN, numbers)])


def test_reading_a_file_imports_neither_pandas_nor_scipy(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text(CLEAN + "g,1,,3\n" * 50_000)
    code = (
        "import sys; from ordomics.io.read import read_matrix; read_matrix(sys.argv[1]);"
        "print({'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "set()\n"


def test_reference_matrices_agree_with_pandas(shared_data):
    paths = sorted(shared_data.glob("matrices/*x*.tsv*"))
    assert paths
    for path in paths:
        frame = pd.read_csv(path, sep="\t", index_col=0)
        matrix = read_matrix(path)
        assert matrix.columns == tuple(frame.columns)
        assert [matrix.original_ids.get(row, row) for row in matrix.rows] == list(frame.index)
        assert_array_equal(matrix.values, frame.to_numpy(float))


def test_a_padded_title_below_the_header_is_pointed_out(read):
    matrix = read("gene,a,b\nCell cycle genes,,\ng 1,1,2\ng2,,\ng3,3,4\ng4,5,6\n")
    assert notes_of(matrix).keys() == {"possible_titles"}
    assert ": 'Cell cycle genes'. " in notes_of(matrix)["possible_titles"]
