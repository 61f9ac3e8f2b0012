"""Folders with one file for each sample, in the layouts of the programs that write them."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ordomics import InputError, read_matrix
from tests.notes import notes_of

COUNTS = np.random.default_rng(0).poisson(50, (6, 3))
GENES = ("7157", "g1", "g2", "g3", "g4", "g5")
SAMPLES = ("ko_1", "wt_1", "wt_2")
STAR_TOP = "N_unmapped|9|9|9\nN_noFeature|1|900|2\n"

PROGRAMS = {
    "htseq": ("{}.counts", "", "{0}|{1}\n"),
    "htseq with symbols": ("{}_htseq_counts.txt.gz", "", "{0}|S{0}|{1}\n"),
    "with r's header": ("{}.htseq.txt", "x\n", "{0}|{1}\n"),
    "with a header": ("{}.tsv", "gene|count\n", "{0}|{1}\n"),
    "star, reverse": ("{}ReadsPerGene.out.tab", STAR_TOP, "{0}|99|1|{1}\n"),
    "star, unstranded": ("{}/ReadsPerGene.out.tab", STAR_TOP, "{0}|{1}|24|26\n"),
    "gdc": (
        "{0}/{0}.star_gene_counts.tsv",
        "# gene-model: v36\ngene_id|gene_name|unstranded|stranded_first|stranded_second|"
        "tpm_unstranded\nN_unmapped||9|9|9|\n",
        "{0}|S{0}|{1}|24|26|1.5\n",
    ),
    "salmon": ("{}/quant.sf", "Name|Length|EffectiveLength|TPM|NumReads\n", "{0}|9|8.5|1.5|{1}\n"),
    "kallisto": (
        "{}/abundance.tsv",
        "target_id|length|eff_length|est_counts|tpm\n",
        "{0}|9|8.5|{1}|1.5\n",
    ),
    "rsem": (
        "{}.genes.results",
        "gene_id|transcript_id(s)|length|expected_count|TPM|FPKM\n",
        "{0}|t1,t2|9|{1}.00|1.5|2.5\n",
    ),
    "featurecounts": (
        "{}.txt",
        "# Program:featureCounts\nGeneid|Chr|Start|End|Strand|Length|x.bam\n",
        "{0}|1;1|1;5|3;9|+;+|8|{1}\n",
    ),
}


def write(folder, program):
    name, top, line = PROGRAMS[program]
    for shift, sample in enumerate(SAMPLES):
        lines = [line.format(*pair) for pair in zip(GENES, COUNTS[:, shift], strict=True)]
        text = (top + "".join(lines[shift:] + lines[:shift])).replace("|", "\t").encode()
        text += b"__no_feature\t7\n" * (program == "htseq")
        (path := folder / name.format(sample)).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        path.with_name(f"{sample}.bam").write_bytes(bytes(2000))
        path.with_name(f"{sample}.summary").write_text("Status\tx.bam\nAssigned\t9\n")
    (folder / "samples.tsv").write_text("sample\treplicate\nko_1\t1\nwt_1\t1\nwt_2\t2\n")
    return folder


@pytest.mark.parametrize("program", PROGRAMS)
def test_files_are_joined_by_id(tmp_path, program):
    matrix = read_matrix(write(tmp_path, program))
    assert (matrix.rows, matrix.columns, len(matrix.other_sources)) == (GENES, SAMPLES, 3)
    assert_array_equal(matrix.values, COUNTS)


def test_options_choose_the_measure_and_the_samples(tmp_path):
    matrix = read_matrix(write(tmp_path, "salmon"), columns="TPM", ignore_columns="ko*")
    assert_array_equal(matrix.values, np.full((6, 2), 1.5))


def test_transcripts_are_summed_into_genes(tmp_path):
    genes = dict(zip(GENES, "AAABBC", strict=True))
    matrix = read_matrix(write(tmp_path, "kallisto"), id_map=genes)
    assert_array_equal(matrix.values, np.add.reduceat(COUNTS, [0, 3, 5]))


def test_a_sheet_among_the_files_is_named(tmp_path):
    assert (
        "'samples.tsv'" in notes_of(read_matrix(write(tmp_path, "with a header")))["files_skipped"]
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "empty"), ("g1\t5\ng2\t6\n", "'7157'"), ("g1\t5\t6\ng2\t6\t7\n", "several columns")],
)
def test_a_faulty_file_is_named(tmp_path, content, cause):
    (write(tmp_path, "htseq") / "wt_2.counts").write_text(content)
    with pytest.raises(InputError, match=rf"wt_2\.counts.*{cause}"):
        read_matrix(tmp_path)


def test_counts_win_over_other_measures_wherever_they_lie(tmp_path):
    for path in list(write(tmp_path, "htseq").glob("*.counts")):
        path.with_suffix(".FPKM.txt").write_text(path.read_text().replace("\n", ".12345\n"))
    (tmp_path / "z").mkdir()
    (tmp_path / "wt_2.counts").rename(tmp_path / "z" / "wt_2.tsv")
    matrix = read_matrix(tmp_path)
    assert (matrix.columns, matrix.values.tolist()) == (SAMPLES, COUNTS.tolist())


def test_a_sample_whose_run_failed_is_named(tmp_path):
    (write(tmp_path, "salmon") / "wt_2" / "quant.sf").unlink()
    with pytest.raises(InputError, match="wt_2 is named like the samples"):
        read_matrix(tmp_path)


def test_a_damaged_file_is_not_passed_over(tmp_path):
    path = write(tmp_path, "htseq with symbols") / "wt_2_htseq_counts.txt.gz"
    path.with_name("liver.txt.gz").write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"liver.*cut short"):
        read_matrix(tmp_path)
