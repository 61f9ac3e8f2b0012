import gzip
from statistics import median_high

import numpy as np
import pandas as pd
import pytest

from ordomics import mine, read_matrix
from ordomics.errors import InputError
from tests.io.fuzzing import mutations
from tests.notes import notes_of

PROBES = pd.DataFrame(
    {"a": [1, 2, 3, 4, 5, 6], "b": [9, 8, 7, 6, 5, 4], "description": list("xyxzzz")},
    index=["p1", "p2", "p3", "p4", "p5", "p6"],
)
GENES = {"p1": "TP53", "p2": "nan", "p3": "TP53 /// TP53", "p4": "A///B", "p5": "---"}
PAIRS = "".join(f"{probe}\t{gene}\n" for probe, gene in GENES.items())
WIDE = "ID\tGene ID\tGene title\tGene symbol\n" + PAIRS.replace("\t", "\t1\tit's 5\" long, a\t")
GEO = f"^Annotation\n!Annotation_date = May 1, 2016\n#ID = id\n!platform_table_begin\n{WIDE}"
END = "!platform_table_end\n"


def read(tmp_path, content):
    (tmp_path / "map").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_matrix(PROBES, id_map=tmp_path / "map")


def assert_is_mapped(matrix):
    assert (matrix.rows, matrix.values.tolist()) == (("TP53", "nan"), [[3, 9], [2, 8]])


@pytest.mark.parametrize(
    "content",
    [
        PAIRS,
        "My map\nfrom\tto\n" + PAIRS,
        PAIRS.replace("\t", ";").replace(";---", ""),
        PAIRS.replace("A///B", "A\np4\tB"),
        "symbol\n" + PAIRS,
        "gene,probe\n" + "".join(f"{gene},{probe}\n" for probe, gene in GENES.items()),
        '"",PROBEID,SYMBOL\n' + "".join(f"{n},{p},{g}\n" for n, (p, g) in enumerate(GENES.items())),
        WIDE.replace("ID\t", "", 1),
        "#ID = Probe, as named by its maker\n" * 300 + WIDE,
        gzip.compress(f"{GEO}{END}^SAMPLE = GSM1\np1\t5.2\n".encode()),
    ],
)
def test_maps_as_people_have_them(tmp_path, content):
    assert_is_mapped(read(tmp_path, content))


def test_maps_from_python_and_workbooks(tmp_path):
    series = pd.Series(GENES)
    series.to_excel(tmp_path / "map.xlsx")
    for id_map in (GENES, series, series.to_frame(), series.reset_index(), tmp_path / "map.xlsx"):
        assert_is_mapped(read_matrix(read_matrix(PROBES), id_map=id_map))


def test_what_was_done_is_recorded(tmp_path):
    matrix = read(tmp_path, WIDE)
    notes = notes_of(matrix)
    assert "'ID' and 'Gene symbol'" in notes["id_map_columns"]
    assert [word for word in notes["ids_mapped"].split() if word.isdigit()] == ["3", "6", "2"]
    assert notes["unlisted_probes"].endswith(": 'p6'.")
    assert notes["probes_without_gene"].endswith(": 'p5'.")
    assert notes["ambiguous_probes"].endswith(": 'p4'.")
    assert matrix.gene_annotations == {"description": ("x", "y"), "probes": ("p1 /// p3", "p2")}
    assert matrix.other_sources[0].path == str(tmp_path / "map")


def test_each_sample_gets_its_own_upper_median():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((60, 4)) < 0.3, np.nan, rng.normal(size=(60, 4)))
    genes = pd.Series(rng.integers(0, 25, 60).astype(str), index=np.arange(60).astype(str))
    expected = (
        pd.DataFrame(values)
        .groupby(genes.to_numpy(), sort=False)
        .agg(lambda cells: median_high(cells.dropna()) if cells.count() else np.nan)
    )
    matrix = read_matrix(values, id_map=genes)
    assert matrix.rows == tuple(expected.index)
    np.testing.assert_array_equal(matrix.values, expected)
    np.testing.assert_array_equal(read_matrix(values[:, :1], id_map=genes).values, expected[[0]])


def test_the_methods_text_tells_of_the_map():
    methods = mine(PROBES, id_map=GENES, min_rows=2, min_cols=2, report=False).run["methods"]
    assert methods.startswith("The id map turned 3 of 6 rows into 2 genes. Genes with several")


def test_repeated_probes_and_numeric_ids_match():
    matrix = read_matrix(
        pd.DataFrame({"a": [1, 2, 5]}, index=[1, 1, 2]), id_map={1: 7157.0, 2: None}
    )
    assert (matrix.rows, matrix.values.tolist(), matrix.original_ids) == (("7157",), [[2]], {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no id map"),
        ("a\tb\tc\np1\tA\tB\n", "no id map.*'a', 'b', 'c'"),
        ("TP53\tp1\nMYC\tp2\n", " 0 .*'p1'.*'TP53', 'MYC'.*`id_map`"),
        ("p1\t---\n", "none of the matrix's probes"),
        (GEO, "cut short"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"map .*{message}"):
        read(tmp_path, content)


def test_shared_controls_do_not_pass_for_a_match():
    with pytest.raises(InputError, match=r" 5 .* 100 .*`id_map`"):
        read_matrix(np.ones((100, 2)), id_map=dict.fromkeys(range(95, 200), "g"))


@pytest.mark.parametrize("clean", [PAIRS, GEO + END])
def test_mangled_maps_are_read_or_refused(tmp_path, clean):
    columns = set()
    for content in mutations(clean, 300):
        try:
            columns.add(read(tmp_path, content).columns)
        except InputError:
            columns.add(None)
    assert columns == {("a", "b"), None}
