import csv
import gzip
import io
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ordomics.errors import InputError, LimitError, OrdomicsError
from ordomics.io import delimited
from ordomics.io.read import read_matrix


def tabs(text):
    return text.replace("|", "\t")


def table(ids, values, before=(), missing="NA", quote=""):
    spelled = [[missing if np.isnan(x) else repr(x) for x in row] for row in values.tolist()]
    rows = zip(ids, spelled, strict=True)
    return "".join("|".join([quote + i + quote, *before, *row]) + "\n" for i, row in rows)


def across(names, form="{}"):
    return "".join("|" + form.format(name) for name in names) + "\n"


def gct_12(ids, names, values):
    head = f"#1.2\n{len(ids)}|{len(names)}\nNAME|Info{across(names)}"
    return head + table(ids, values, ["17"])


def gct_13(ids, names, values):
    head = f"#1.3\n{len(ids)}|{len(names)}|2|2\nid|mass|info{across(names)}"
    head += f"dose|na|na{across(names, '10')}type|na|na{across(names, 'of {}')}"
    return head + table(ids, values, ["1.5", "-666"])


def pcl(ids, names, values):
    head = f"CLONE|NAME|GWEIGHT{across(names)}EWEIGHT||{across(names, '1')}"
    return head + table(ids, values, ["a, 5; b", "1"], missing="")


def cdt(ids, names, values):
    head = f"GID|YORF|NAME|mass|GWEIGHT{across(names)}AID||||{across(names, 'ARRY1X')}"
    head += f"dose||||{across(names, '10')}EWEIGHT||||{across(names, '1')}"
    rows = table(ids, values, ["x", "17", "1.000000"], missing="").splitlines(keepends=True)
    return head + "".join(f"GENE{n}X|{row}" for n, row in enumerate(rows))


def geo(ids, names, values):
    def line(start, form):
        return start + across(names, f'"{form}"')

    head = '!Series_title|"Mice, 5, 10; 15"\n' + '!Series_summary|"Text"\n' * 9 + "\n"
    head += line("!Sample_title", "of {}") + line("!Sample_geo_accession", "{}")
    head += line("!Sample_characteristics_ch1", "dose: 10") + "!series_matrix_table_begin\n"
    rows = table(ids, values, missing="null", quote='"')
    return head + line('"ID_REF"', "{}") + rows + "!series_matrix_table_end\n"


def featurecounts(ids, names, values):
    head = '# Program:featureCounts v2.0.6; Command:"featureCounts" "--extraAttributes" "level"\n'
    head += "Geneid|Chr|Start|End|Strand|Length|level" + across(names, "/run/{}.sorted.bam")
    return head + table(ids, values, ["1;1;1", "5;20;40", "9;29;49", "+;+;+", "25", "2"])


def write_table(ids, names, values):
    return across(names, '"{}"')[1:] + table(ids, values, quote='"')


WRITERS = {
    "GCT 1.2": gct_12,
    "GCT 1.3": gct_13,
    "PCL": pcl,
    "CDT": cdt,
    "GEO series matrix": geo,
    "featureCounts": featurecounts,
    "R's write.table": write_table,
}


def through_spreadsheet(text, delimiter="\t", margin=0, quoting=csv.QUOTE_MINIMAL):
    rows = list(csv.reader(text.splitlines(), delimiter="\t"))
    width = max(map(len, rows))
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=delimiter, quoting=quoting)
    writer.writerows([""] * margin + row + [""] * (width - len(row)) for row in rows)
    return saved.getvalue()


SAVINGS = {
    "plain": lambda text: text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "old line ends": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "My data\n\n" + text,
    "unicode text": lambda text: through_spreadsheet(text).encode("utf-16"),
    "commas": lambda text: through_spreadsheet(text, ",").encode("utf-8-sig"),
    "semicolons": lambda text: through_spreadsheet(text, ";"),
    "all quoted": lambda text: through_spreadsheet(text, ",", quoting=csv.QUOTE_ALL),
    "left margin": lambda text: through_spreadsheet(text, ",", margin=2),
}


def random_matrix(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 40), rng.integers(2, 6)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30, shape)
    values[2:][rng.random(shape)[2:] < 0.1] = np.nan
    ids = ["007", "NA", "1E5", *(f"{rng.choice(['', 'g', 'é '])}{i}" for i in range(3, shape[0]))]
    return ids, [f"GSM{i}" for i in range(shape[1])], values


def sample(name):
    return tabs(WRITERS[name](*random_matrix(0)))


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", WRITERS)
def test_random_matrices_read_back_exactly(read, name, saving):
    clean = read(sample(name))
    for seed in range(4):
        ids, names, values = random_matrix(seed)
        matrix = read(SAVINGS[saving](tabs(WRITERS[name](ids, names, values))))
        assert (matrix.rows, matrix.columns) == (tuple(ids), tuple(names))
        assert_array_equal(matrix.values, values)
        assert matrix.source.format == name
        if seed == 0:
            assert matrix.gene_annotations == clean.gene_annotations
            assert matrix.sample_annotations == clean.sample_annotations


@pytest.mark.parametrize(
    ("name", "of_genes", "of_samples"),
    [
        ("GCT 1.2", {"Info": "17"}, {}),
        ("GCT 1.3", {"mass": "1.5", "info": ""}, {"dose": "10", "type": "of GSM1"}),
        ("PCL", {"NAME": "a, 5; b", "GWEIGHT": "1"}, {"EWEIGHT": "1"}),
        (
            "CDT",
            {"GID": "GENE1X", "NAME": "x", "mass": "17", "GWEIGHT": "1.000000"},
            {"AID": "ARRY1X", "dose": "10", "EWEIGHT": "1"},
        ),
        ("GEO series matrix", {}, {"title": "of GSM1", "dose": "10"}),
        (
            "featureCounts",
            {"Chr": "1;1;1", "Start": "5;20;40", "End": "9;29;49", "Strand": "+;+;+"}
            | {"Length": "25", "level": "2"},
            {"file": "/run/GSM1.sorted.bam"},
        ),
    ],
)
def test_annotations(read, small_blocks, name, of_genes, of_samples):
    matrix = read(sample(name))
    for annotations, expected, length in zip(
        (matrix.gene_annotations, matrix.sample_annotations),
        (of_genes, of_samples),
        matrix.shape,
        strict=True,
    ):
        assert {heading: texts[1] for heading, texts in annotations.items()} == expected
        assert all(len(texts) == length for texts in annotations.values())


@pytest.mark.parametrize("name", ["GCT 1.2", "GCT 1.3", "GEO series matrix"])
def test_a_file_cut_at_any_line_is_refused(read, name):
    lines = sample(name).splitlines(keepends=True)
    for n_kept in range(1, len(lines)):
        with pytest.raises(InputError, match=r"data\.txt.*(cut short|ends before)"):
            read("".join(lines[:n_kept]))


GEO_START = "!Series_title|x\n!series_matrix_table_begin\nID_REF|a|b\n"
FAULTS = {
    "#1.2\n1|3\nid|d|a|b\ng|x|1|2\n": "line 2.*declares 3 columns",
    "#1.2\n1|2\nid|d|a|b\ng|x|1|2\nh|x|3|4\n": "line 2.* 1 rows.* 2",
    "#1.2\nid|d|a|b\ng|x|1|2\nh|x|3|4\n": "line 2.*numbers of rows and columns",
    "#1.3\n1|2|0|0\nid|a|b\ndose|1|2\ng|1|2\n": "declares 1 rows",
    "#1.3\n1|2|0|1\nid|a|b\ntype|x\ng|1|2\n": "line 4.*'type'.* 2 ",
    GEO_START + "!series_matrix_table_end\n": "supplementary files",
    "!Series_title|x\n!series_matrix_table_begin\n!series_matrix_table_end\n": "supplementary",
    GEO_START + "g|1|2\n!series_matrix_table_end\nh|3|4\n": "line 6.*follows",
    GEO_START + "g|1|low\n!series_matrix_table_end\n": "line 4, column 3.*'low'",
}


@pytest.mark.parametrize("content", FAULTS)
def test_faults_name_file_and_cause(read, content):
    with pytest.raises(InputError, match=r"data\.txt.*" + FAULTS[content]):
        read(tabs(content))


def test_declared_size_is_checked_before_the_rows(read):
    with pytest.raises(LimitError, match="cells"):
        read(tabs("#1.2\n900000|900000\nid|d|a\ng|x|1\n"))


def test_geo_characteristics_go_by_key_and_accession(read):
    matrix = read(
        tabs(
            '!Sample_geo_accession|"a"|"b"|"c"\n'
            '!Sample_source_name_ch1|"liver\r\nlobe"|"5" disc"|"skin"\n'
            '!Sample_characteristics_ch1|"stage: II"|"grade: 3"|"stage: I"\n'
            '!Sample_characteristics_ch1|"grade: 4"|""|"stage: 12:30"\n'
            '!Sample_characteristics_ch1|"ill"|"well"|"ill"\n'
            '!Sample_characteristics_ch2|"grade: 0"|"pool: x"|""\n'
            "!series_matrix_table_begin\nID_REF|b|a|c\n1|1|2|3\n!series_matrix_table_end\n"
        )
    )
    assert matrix.sample_annotations == {
        "source name": ('5" disc', "liver lobe", "skin"),
        "stage": ("", "II", "I; 12:30"),
        "grade": ("3", "4", ""),
        "characteristics": ("well", "ill", "ill"),
        "grade (ch2)": ("", "0", ""),
        "pool": ("x", "", ""),
    }


def test_renamed_geo_samples_keep_their_annotations(read):
    content = "!Sample_title|x|y\n!Sample_geo_accession|GSM1|GSM2\nID_REF|wt|ko\ng|1|2\n"
    assert read(tabs(content)).sample_annotations == {"title": ("x", "y")}


@pytest.mark.parametrize(
    ("content", "rows", "columns"),
    [
        ("YORF|NAME|GWEIGHT|a\nAID|x|1|5\nEWEIGHT|||1\ng|x|1|6\n", "AID g", "a"),
        ("GID|YORF|NAME|GWEIGHT|a\nGENE1X|g|x|1|5\nEWEIGHT||||1\n", "g", "a"),
        ("GID|ORF|NAME|a|b\nAID|||ARRY0X|ARRY1X\nGENE1X|g|x|1|5\n", "g", "a b"),
        ("GID|NAME|GWEIGHT|a\ng|x|1|5\n", "g", "a"),
        ("#1.2\n2|1\nid|d|a\ng|x|1\n__no_feature|x|9\n", "g", "a"),
        ("#1.3\n1|2|0|0\nid|0|10\n7|1|2\n", "7", "0 10"),
        (
            "Geneid|Chr|Start|End|Strand|Length|a/x.bam|b/x.bam\ng|1|1|9|+|9|5|6\n",
            "g",
            "a/x.bam b/x.bam",
        ),
    ],
)
def test_unusual_layouts(read, content, rows, columns):
    matrix = read(tabs(content))
    assert (matrix.rows, matrix.columns) == (tuple(rows.split()), tuple(columns.split()))


def damaged(rng, text):
    pieces = [*",;\t\"\n\r .#-e'!\0\x01", "", "NA", "1,234", "inf", "Total", "\xa0", "0x", "+"]
    pieces += ["9" * 5000, "²", "GWEIGHT", "EWEIGHT", "#1.2\n", "!series_matrix_table_end"]
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 1, 9, 9, 60, len(text)])
        text = text[:start] + rng.choice(pieces) + text[end:]
    return text


def outcome(read, content):
    try:
        matrix = read(content)
    except OrdomicsError as error:
        return str(error)
    assert matrix.values.shape == (len(set(matrix.rows)), len(set(matrix.columns)))
    assert all(len(texts) == len(matrix.rows) for texts in matrix.gene_annotations.values())
    assert all(len(texts) == len(matrix.columns) for texts in matrix.sample_annotations.values())
    return vars(matrix) | dict.fromkeys(["data", "values"], str(matrix.values.tolist()))


@pytest.mark.parametrize("n_files", [200, pytest.param(700, marks=pytest.mark.slow)])
def test_damaged_files_raise_only_our_errors_and_need_no_short_cuts(
    n_files, read, small_blocks, monkeypatch
):
    rng = random.Random(0)
    matrix = [f"g{i}" for i in range(10)], ["s1", "s2"], np.arange(20).reshape(10, 2) / 2
    wholes = [tabs(writer(*matrix)) for writer in WRITERS.values()]
    wholes += ["gene\ta\tb\n" + "g.1\t1\t2\n" * 12, "gene\tname\ta\n" + "g\tx\t2,5\n" * 12]
    wholes += [through_spreadsheet(text, rng.choice(",;"), rng.choice([0, 1])) for text in wholes]
    files = [damaged(rng, rng.choice(wholes)) for _ in range(n_files)]
    fast = [outcome(read, content) for content in files]
    assert {type(each) for each in fast} == {str, dict}  # Some are refused, and some are read.
    monkeypatch.setattr(delimited, "parse_plain_rows", lambda *_: None)
    monkeypatch.setattr("ordomics.io.cells.parse_plain_cells", lambda *_: None)
    for content, expected in zip(files, fast, strict=True):
        assert outcome(read, content) == expected, content


@pytest.mark.parametrize(
    ("name", "shape", "gene", "column", "value", "n_missing"),
    [
        ("GSE285754_series_matrix.txt.gz", (757, 18), "1", "GSM8708195", 25.99, 0),
        ("v12_n5x10.gct", (10, 5), "200814_at", 0, 11.3819, 0),
        ("v13_p100.gct", (96, 96), -1, -1, -0.877791138299771, 1),
        ("Leukemia_first1000.gct", (1000, 48), "AFFX-MurIL2_at", "ALL_1", -161.8, 0),
        ("GSE17215.GPL3921.pcl", (12033, 6), "10998", "GSM431121", 7.50603, 0),
        ("spellman.cdt", (97, 60), "YKR091W", 0, 0.10, 404),
        ("spellman_from_cdt.pcl", (97, 60), "YKR091W", 0, 0.10, 404),
        ("featurecounts_counts.txt", (3683, 9), "gene-ACX60_RS00005", "DlpsB_1", 11588, 0),
        ("pbmc_raw.txt", (230, 80), "MS4A1", 10, 2, 0),
        ("gse14308_write_table_first1000.tsv", (1000, 12), "20090", 0, 16.4019424616429, 0),
    ],
)
def test_real_files(shared_data, name, shape, gene, column, value, n_missing):
    matrix = read_matrix(shared_data / "formats" / name)
    row = matrix.rows.index(gene) if isinstance(gene, str) else gene
    position = matrix.columns.index(column) if isinstance(column, str) else column
    assert (matrix.shape, matrix.values[row, position]) == (shape, value)
    assert np.isnan(matrix.values).sum() == n_missing


def test_real_annotations(shared_data):
    series = read_matrix(shared_data / "formats" / "GSE285754_series_matrix.txt.gz")
    assert series.sample_annotations["ev treatment"][3:5] == ("No", "Yes")
    peptides = read_matrix(shared_data / "formats" / "v13_p100.gct")
    assert (len(peptides.gene_annotations), len(peptides.sample_annotations)) == (11, 19)
    assert peptides.gene_annotations["pr_gene_symbol"][0] == "DYRK1A"
    assert peptides.sample_annotations["pert_iname"][0] == "DMSO"


def test_real_series_without_values(shared_data):
    with pytest.raises(InputError, match="supplementary"):
        read_matrix(shared_data / "formats" / "GSE52778_series_matrix.txt")


@pytest.mark.parametrize(
    "rows", ["Description|Name|a|b\nkinase|2099|1|2", "Description|a|b|Name\n17|1|2|2099"]
)
def test_a_gct_whose_ids_were_moved_is_refused(read, rows):
    with pytest.raises(InputError, match=r"line 3.*'Description'.*'Name'"):
        read(tabs(f"#1.2\n1|2\n{rows}\n"))


def test_a_gct_may_have_names_beside_its_ids(read):
    matrix = read(tabs("#1.3\n1|2|1|0\nprobe|name|a|b\np1|ESR1|1|2\n"))
    assert (matrix.rows, matrix.gene_annotations) == (("p1",), {"name": ("ESR1",)})
