import numpy as np
import pandas as pd
import pytest

from ordomics import read_matrix
from ordomics.errors import InputError, OptionError
from ordomics.io.labels import read_labels
from tests.io.fuzzing import mutations
from tests.notes import notes_of

MATRIX = read_matrix(pd.DataFrame([[1, 2, 3]], columns=["007", "b", "c"]))
TABLE = "sample,label,patient\nc,NA,p2\nb, None ,p1\n007,01,p1 \n"
BY_NAME = {"c": None, "b": "None", "007": "01"}
LABELS = ("01", "None", "")
CLS = "3 2 1\n# ALL AML\n0 1 0\n"


def read(tmp_path, content, **options):
    (tmp_path / "labels").write_bytes(content.encode())
    return read_labels(MATRIX, labels=tmp_path / "labels", **options)


def test_a_table_is_joined_by_name(tmp_path):
    labels = read(tmp_path, TABLE)
    assert (labels.values, labels.annotations) == (LABELS, {"patient": ("p1", "p1", "p2")})
    assert notes_of(labels).keys() == {"unlabelled_samples"}
    assert notes_of(labels)["unlabelled_samples"].endswith(": 'c'.")
    assert labels.source.path.endswith("labels")
    assert read(tmp_path, TABLE, label_column="patient").values == ("p1", "p1", "p2")


def test_a_lone_column_is_the_labels(tmp_path):
    labels = read(tmp_path, "id;class\nb;x\n007;y\nc;x\n")
    assert (labels.values, labels.annotations) == (("y", "x", "x"), {})
    assert "'class'" in notes_of(labels)["label_column"]


def test_a_workbook_may_hold_the_matrix_too(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        MATRIX.to_frame().to_excel(book, sheet_name="values")
        pd.DataFrame({"sample": ["b", "c", "007"], "Label": [1, None, 2]}).to_excel(book)
    assert read_labels(MATRIX, labels=tmp_path / "a.xlsx").values == ("2", "1", "")


@pytest.mark.parametrize(
    "labels",
    [
        BY_NAME,
        pd.Series(BY_NAME),
        pd.Series(BY_NAME, dtype="category"),
        pd.Series(BY_NAME).to_frame("label"),
        ["01", "None", np.nan],
        np.array(LABELS),
    ],
)
def test_labels_from_python(labels):
    assert read_labels(MATRIX, labels=labels).values == LABELS


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (pd.Series(list("xyx")), "matrix: '007', 'b', 'c'"),
        (["x", "y"], "2 labels.*3 samples"),
        ({"x", "y", "z"}, "This set"),
        (np.zeros((3, 2)), "This ndarray"),
        ([None] * 3, "no sample a label"),
        ({}, "no rows"),
    ],
)
def test_faults_from_python(labels, message):
    with pytest.raises(InputError, match=message):
        read_labels(MATRIX, labels=labels)


def test_a_sample_annotation_serves_as_labels():
    frame = pd.DataFrame({"label": ["x", "y"], "meta_site": [1, 2], "dose": [0, 1], "g": [3, 4]})
    matrix = read_matrix(frame, samples_in_rows=True)
    assert read_labels(matrix).values == ("x", "y")
    labels = read_labels(matrix, label_column="meta_site")
    assert (labels.values, labels.annotations) == (("1", "2"), {"label": ("x", "y")})
    with pytest.raises(InputError, match=r"'dose'.*`ignore_columns`"):
        read_labels(matrix, label_column="dose")
    with pytest.raises(OptionError, match="`labels`"):
        read_labels(MATRIX)


@pytest.mark.parametrize(
    "content",
    [
        CLS,
        "\ufeff3\t2\t1\t\r\n#\tALL\tAML\r\n\r\n1\t2\t1",
        "3 2 1\n#AML ALL\nALL AML\nALL\n",
        "#numeric\n#kind\nALL AML ALL\n",
    ],
)
def test_cls(tmp_path, content):
    labels = read(tmp_path, content)
    assert (labels.values, labels.source.format) == (("ALL", "AML", "ALL"), "CLS")


def test_numeric_cls_with_several_profiles(tmp_path):
    content = "#numeric\n#dose\n0 0.5 0\n#day\n1 1 2\n"
    assert read(tmp_path, content, label_column="day").values == ("1", "1", "2")
    with pytest.raises(InputError, match=r"'dose', 'day'.*`label_column`"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.replace("007", "7"), "matrix: '007'.*table: '7'"),
        ("sample,batch\n007,x\nb,x\nc,y\n", "'label'.*`label_column`"),
        (TABLE.replace("label", "kind"), "'label'.*`label_column`"),
        ("3 2 1\n# ALL AML\n1 0 0\n", "classes 'ALL', 'AML'.*labels"),
        ("3 2 1\n# ALL AML\nALL AML aml\n", "classes 'ALL', 'AML'.*labels"),
        ("3 2 1\n# ALL AML\n0 1\n", "announces 3 samples"),
        ("2 2 1\n# ALL AML\n0 1\n", "2 labels.*3 samples"),
        ("3 2 1\n0 1 0\n", "lacks its line of class names"),
        ("#numeric\n1 2 3\n", "no '#name' line"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"labels.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("clean", [CLS, "#numeric\n#dose\n0 1 0\n", TABLE])
def test_mangled_files_are_read_whole_or_refused(tmp_path, clean):
    lengths = set()
    for content in mutations(clean, 300):
        try:
            lengths.add(len(read(tmp_path, content).values))
        except InputError:
            lengths.add(None)
    assert lengths == {3, None}


def test_real_cls(shared_data):
    matrix = read_matrix(shared_data / "formats" / "Leukemia_first1000.gct")
    labels = read_labels(matrix, labels=shared_data / "formats" / "Leukemia.cls")
    assert labels.values == tuple(name[:3] for name in matrix.columns)


def test_real_annotations(shared_data):
    matrix = read_matrix(shared_data / "formats" / "t-cells.h5ad")
    labels = read_labels(matrix, label_column="leiden")
    assert len(set(labels.values)) == 2
    assert "donor" in labels.annotations


def test_real_tables(shared_data):
    paths = sorted((shared_data / "labelled").glob("*.labels.tsv"))
    assert paths
    for path in paths:
        matrix = read_matrix(str(path).replace(".labels.tsv", ".tsv.gz"))
        table = pd.read_csv(path, sep="\t", dtype=str, index_col=0).loc[list(matrix.columns)]
        labels = read_labels(matrix, labels=path)
        assert labels.values == tuple(table.pop("label"))
        assert labels.annotations == {name: tuple(cells) for name, cells in table.items()}


def test_a_user_who_names_no_annotation_or_takes_it_for_a_file_is_shown_the_way():
    table = pd.DataFrame({"g1": [1, 2], "g2": [3, 4], "meta_kind": ["x", "y"]})
    matrix = read_matrix(table, samples_in_rows=True)
    with pytest.raises(OptionError, match=r"`label_column`.*'meta_kind'"):
        read_labels(matrix)
    with pytest.raises(InputError, match=r"'meta_kind'.*`label_column`"):
        read_labels(matrix, labels="meta_kind")
