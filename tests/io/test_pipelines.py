"""Tables as analysis pipelines and spreadsheets write them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ordomics import InputError, read_matrix
from tests.notes import notes_of


def table(header, *extra):
    rows = [header.split(), ["g", *extra, 1, 2], ["h", *extra, 3, 4]]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def assert_clean(matrix):
    assert (matrix.rows, matrix.columns) == (("g", "h"), ("a", "b"))
    assert_array_equal(matrix.values, [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    "names",
    [
        "baseMean log2FoldChange lfcSE stat pvalue padj",
        "logFC logCPM F PValue FDR",
        "logFC AveExpr t P.Value adj.P.Val B",
        "gene_name gene_chr gene_start gene_end gene_strand gene_length",
        "external_gene_name chromosome_name start_position end_position Entrez",
    ],
)
def test_statistics_and_positions_are_no_samples(read, names):
    matrix = read(table(f"gene {names} x y", *[7] * len(names.split())))
    assert matrix.columns == ("x", "y")
    assert list(matrix.gene_annotations) == names.split()


def test_samples_with_like_names_stay(read):
    matrix = read(table("gene B F t stat Pvalb heat", 1, 2, 3, 4))
    assert (len(matrix.columns), matrix.notes) == (6, ())


def test_doubtful_columns_are_kept_and_named(read):
    matrix = read(table("gene Total SD a b", 1, 2))
    assert len(matrix.columns) == 4
    assert ": 'Total', 'SD'." in notes_of(matrix)["possible_statistics"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("gene baseMean padj"), "'baseMean', 'padj'"),
        (table("Name Length EffectiveLength TPM NumReads", 9, 8), "one sample"),
        (table("target_id length eff_length est_counts tpm", 9, 8), "one sample"),
        (table("gene_id transcript_id(s) expected_count TPM", "t1,t2"), "one sample"),
        ("N_unmapped\t9\t9\t9\ng\t1\t2\t3\n", "STAR"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 5\n", "features.tsv"),
    ],
)
def test_what_is_no_matrix_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_one_measure_of_one_sample_can_be_read(read):
    assert read(table("Name TPM NumReads"), ignore_columns=["TPM"]).columns == ("NumReads",)


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b\ng,1,2\nh,3,4\nno_feature,90,90\nalignment_not_unique,9,9\n",
        "id,a,b\ntime,0,5\nreplicate,1,1\ng,1,2\nh,3,4\n",
        "Hybridization REF,a,b\ngene_id,raw_count,raw_count\ng,1,2\nh,3,4\n",
        "Row Labels,a,b,Grand Total\ng,1,2,3\nh,3,4,7\nGrand Total,4,6,10\n",
        "Unnamed: 0,gene_id,a,b\n0,g,1,2\n1,h,3,4\n",
        "X,gene,a,b\n1,g,1,2\n2,h,3,4\n",
        '"","gene_id","a","b"\n"9","g",1,2\n"4","h",3,4\n',
    ],
)
def test_added_rows_and_columns_change_nothing(read, text):
    assert_clean(read(text))


def test_entrez_ids_before_their_symbols_stay_ids(read):
    assert read(",symbol,a\n7157,TP53,1\n672,BRCA1,2\n").rows == ("7157", "672")


def test_a_transposed_table_loses_its_summaries_too(read):
    assert_clean(read("sample,g,h,__no_feature\na,1,3,90\nb,2,4,90\n", samples_in_rows=True))


def test_a_table_that_seems_transposed_gets_a_note():
    assert (
        "samples_in_rows=True" in notes_of(read_matrix(np.ones((6, 2000))))["possibly_transposed"]
    )
    assert read_matrix(np.ones((6, 2000)), samples_in_rows=True).notes == ()


def test_the_layers_of_an_anndata_are_named_as_unused():
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(np.ones((2, 3)), layers={"counts": np.zeros((2, 3))})
    data.raw = data
    assert "'counts', 'raw'" in notes_of(read_matrix(data))["layer_chosen"]


def test_a_soft_file_points_to_the_series_matrix(read):
    with pytest.raises(InputError, match=r"SOFT format.*series matrix"):
        read("^DATABASE = Geo\n!dataset_table_begin\nID_REF\tGSM1\n1_at\t2\n!dataset_table_end\n")


OLINK = (
    "run,v1,,\nNPX data,,,\nPanel,A,A,A\nAssay,g,h,QC Warning\nUniprot ID,P1,P2,\n,,,\n"
    "a,1,3,Pass\nb,2,4,Pass\n,,,\nLOD,0.5,0.6,\nMissing Data freq.,0%,50%,\n"
)


@pytest.mark.parametrize("samples_in_rows", [False, True])
def test_olink_has_one_sample_a_row(read, samples_in_rows):
    assert_clean(matrix := read(OLINK, samples_in_rows=samples_in_rows))
    assert matrix.gene_annotations["LOD"] == ("0.5", "0.6")


def test_further_headers_are_named(read):
    with pytest.raises(InputError, match="rows 'unit', 'code' hold no number"):
        read("id,a,b\nunit,pg,pg\ncode,x,y\ng,1,2\nh,3,4\n")


@pytest.mark.parametrize("header", [None, False])
def test_one_strand_of_star_is_one_sample(read, header):
    text = "N_unmapped\t9\t8\t7\ng\t3\t1\t2\nh\t7\t3\t4\n"
    with pytest.raises(InputError, match="one sample"):
        read(text, header=header)
    assert read(text, header=header, columns="stranded_second").values.tolist() == [[2], [4]]
