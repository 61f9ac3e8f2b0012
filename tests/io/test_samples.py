import gzip
import hashlib

import pandas as pd
import pytest

from ordomics.errors import InputError
from ordomics.io.samples import read_sample_table
from tests.notes import notes_of

SAMPLES = ("007", "s2")
CLEAN = "sample,group\ns2,heat 37\n007,1.0\n"


def read(tmp_path, content, samples=SAMPLES):
    path = tmp_path / "samples.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sample_table(path, samples)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " ; ").replace("\n", ";\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "My samples\n# made in May, by me\n\n" + CLEAN + ",\n",
        "#" + CLEAN,
        CLEAN.replace("group", "GROUP").replace(" ", "\xa0"),
        ",group\ns2,heat 37\n007,1.0\n",
        '"group"\n"s2" "heat 37"\n"007" "1.0"\n',
        '"","run","group"\n"1","s2","heat 37"\n"2","007","1.0"\n',
        CLEAN.replace("s2", "S\uff12"),
        "About,Design\n" + CLEAN,
        "#Sample Identifier,Group\n#STRING,STRING\n#1,1\n" + CLEAN.replace("sample", "SAMPLE_ID"),
        "sample,group,lane\ns2,heat 37,1\n007,1.0,1\ns2,heat 37,2\n007,,2\n",
        "group,Sample,run,remark\nheat 37,x,s2\n1.0,y,007,late\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content).classes("group") == ("1.0", "heat 37")


def test_source_and_unused_rows_are_recorded(tmp_path):
    table = read(tmp_path, CLEAN, ["007"])
    assert table.source.sha256 == hashlib.sha256(CLEAN.encode()).hexdigest()
    assert "'s2'" in notes_of(table)["unused_samples"]


def test_cells_stay_text(tmp_path):
    table = read(tmp_path, "sample,a,b\nNA,None,NA\n1E5,null,\n", ["NA", "1E5"])
    assert table.classes("a") == ("None", "null")
    assert table.column("b") == ("NA", "")


def test_row_numbers_are_never_taken_for_names(tmp_path):
    assert read(tmp_path, ",sample,group\n1,2,b\n2,1,a\n", "12").classes("group") == ("a", "b")
    with pytest.raises(InputError, match="matrix: '1'"):
        read(tmp_path, ",sample,group\n1,2,b\n2,3,a\n", "12")
    with pytest.raises(InputError, match="several columns"):
        read(tmp_path, ",array,group\n1,2,b\n2,1,a\n", "12")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("sample,group\n", "no rows"),
        ("<html>\n<body>\n", "web page"),
        (b"PK\x03\x04\0\0\xff", "binary"),
        ("s2,a\n007,b\n", "line 1.*header"),
        ("sample,group\ns3,a\n007,b\n", "matrix: 's2'.*table: 's3'"),
        (CLEAN + "s2,cold\n", "line 2.*'s2'.*line 4"),
        ("sample,group\ns2,a,b\n007,b\n", "line 2.*'b'"),
        ("sample,group,donor\ns2,a,x\n007,b,x\ns2,a,y\n", "line 2.*'donor'.*line 4"),
        ("sample,kind\ns2,a\n007,b\n", "'group'.*'kind'"),
        ("sample,group,group\ns2,a,b\n007,b,c\n", "2 columns headed"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"samples.txt.*{message}"):
        read(tmp_path, content).classes("group")


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv"):
        read_sample_table(tmp_path / "absent.tsv", SAMPLES)


def test_a_dataframe_names_samples_in_a_column_or_its_index():
    frame = pd.DataFrame({"sample": ["s2", "007"], "dose": [5, 10], "batch": ["a", None]})
    for data in (frame, frame.set_index("sample")):
        table = read_sample_table(data, SAMPLES)
        assert (table.column("dose"), table.column("batch")) == (("10", "5"), ("", "a"))
    with pytest.raises(InputError, match="no rows"):
        read_sample_table(frame.iloc[:0], SAMPLES)


def test_a_dataframe_is_never_joined_by_position():
    with pytest.raises(InputError, match="matrix: '0', '1'"):
        read_sample_table(pd.DataFrame({"sample": ["a", "b"], "group": ["u", "v"]}), "01")
