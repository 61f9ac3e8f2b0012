import gzip
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordomics
from benchmarks.reference import matrix_path
from tests.cli.running import run
from tests.notes import notes_of, summary_of

OBO = """format-version: 1.2
data-version: releases/2020-01-01

[Term]
id: GO:1
name: root
namespace: process

[Term]
id: GO:2
name: =whole
namespace: process
is_a: GO:1 ! root

[Term]
id: GO:3
name: part
namespace: process
alt_id: GO:30
relationship: part_of GO:2 ! whole
relationship: regulates GO:4
relationship: has_part GO:4

[Term]
id: GO:4
name: other
namespace: process
is_a: GO:1 {source="x"} ! root

[Term]
id: GO:5
name: gone
is_obsolete: true

[Typedef]
id: part_of
is_a: overlaps
"""
GENES = [f"G{number}" for number in range(60)]


def row(number, term, qualifier="", evidence="IDA", synonyms=""):
    cells = ["DB", f"id{number}", f"G{number}", qualifier, term, "ref", evidence, "", "P", ""]
    return "\t".join([*cells, synonyms, "gene", "taxon:1", "20200101", "DB"]) + "\n"


@pytest.fixture
def go(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [row(n, "GO:3", synonyms=f"syn{n}|shared|G59") for n in range(9)] + [row(9, "GO:30")]
    rows += [row(n, "GO:4") for n in range(10, 60)]
    rows += [row(10, "GO:3", "NOT|enables"), row(11, "GO:3", evidence="ND")]
    rows += [row(12, "GO:5"), row(13, "GO:77")]
    Path("go.obo").write_text(OBO)
    Path("go.gaf.gz").write_bytes(gzip.compress("".join(["!gaf-version: 2.2\n", *rows]).encode()))
    return {"ontology": "go.obo", "annotations": "go.gaf.gz"}


def by_term(result):
    return {each.term: each for each in result}


def test_what_propagates_and_what_is_left_out(go):
    result = ordomics.enrich(GENES[:14], fdr=1, **go)
    found = by_term(result)
    counts = {term: (each.hits, each.term_size) for term, each in found.items()}
    assert counts == {"GO:1": (14, 60), "GO:2": (10, 10), "GO:3": (10, 10), "GO:4": (4, 50)}
    assert found["GO:3"].p == pytest.approx(stats.hypergeom.sf(9, 60, 10, 14))
    assert found["GO:3"].q == pytest.approx(found["GO:3"].p * 4 / 2)
    assert (found["GO:2"].folded_into, found["GO:3"].folded_into) == ("", "GO:2")
    for reason in ("1 marked NOT", "1 marked ND", "1 to obsolete", "1 to terms that"):
        assert reason in notes_of(result)["annotations_left_out"]
    assert result.run["releases"]["ontology"] == "2020-01-01"


def test_names_match_by_id_symbol_and_unshared_synonym_and_count_once(go):
    names = ["id0", "DB:id1", "G2", "g3", "SYN4", "G0", "syn2", "shared", "G59", "unheard"]
    result = ordomics.enrich(names, **go)
    found = by_term(result)["GO:3"]
    assert (found.genes, found.list_size) == (("id0", "DB:id1", "G2", "g3", "SYN4"), 6)
    assert "'shared', 'unheard'" in summary_of(result)


def test_the_background_and_the_size_limits_set_the_family(go):
    background = [*GENES[:5], *GENES[10:40], "unheard"]
    result = ordomics.enrich(GENES[:8], background=background, max_size=30, fdr=1, **go)
    found = by_term(result)
    assert set(found) == {"GO:2", "GO:3", "GO:4"}
    assert (found["GO:3"].list_size, found["GO:3"].background_size) == (5, 36)
    assert (found["GO:4"].hits, found["GO:4"].p) == (0, 1)
    assert found["GO:3"].q == pytest.approx(found["GO:3"].p * 3 / 2)


def test_probe_ids_stop_the_run_until_they_are_mapped(go):
    probes = [f"{number}_at" for number in range(10)]
    with pytest.raises(ordomics.InputError, match=r"0_at.*G0.*`id_map`"):
        ordomics.enrich(probes, **go)
    found = by_term(
        ordomics.enrich(probes, id_map=dict(zip(probes, GENES[:10], strict=True)), **go)
    )
    assert found["GO:3"].genes == tuple(probes)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(GENES[:6]),
        "\ufeffGene\r\n" + " \r\n".join(GENES[:6]) + "\r\n\r\n",
        ", ".join(GENES[:6]),
        "# mine\n" + "".join(f'"{gene}";0,5\n' for gene in GENES[:6]),
    ],
)
def test_a_list_as_people_save_it(go, text):
    Path("list.txt").write_text(text, encoding="utf-8", newline="")
    assert list(ordomics.enrich("list.txt", **go)) == list(ordomics.enrich(GENES[:6], **go))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("go.obo", OBO.replace("id: GO:1\n", "id: GO:9\n"), "cut short"),
        ("go.obo", "gene\ta\n", "no ontology"),
        ("go.obo", "<!DOCTYPE html><html>", "web page"),
        ("go.gaf.gz", row(1, "GO:3") + row(2, "GO:3")[:20], "line 2"),
        ("go.gaf.gz", row(1, "HP:3"), "HP:3"),
        ("go.gaf.gz", "", "no annotation"),
    ],
)
def test_a_bad_file_is_named(go, name, text, message):
    Path(name).write_text(text)
    with pytest.raises(ordomics.InputError, match=f"{name}.*{message}"):
        ordomics.enrich(GENES[:5], **go)


def test_gmt(go):
    lines = [["A", "first", *GENES[:10], "", ""], ["B", "http://b", *GENES[5:40]]]
    Path("sets.gmt").write_text("\r\n".join(map("\t".join, lines)), newline="")
    [found] = ordomics.enrich(GENES[:6], gene_sets="sets.gmt", background=GENES)
    assert (found.term, found.name, found.hits, found.background_size) == ("A", "first", 6, 60)


def test_a_result_folder_brings_its_background_and_is_split_by_direction(go):
    values = np.random.default_rng(0).normal(size=(41, 12))
    values[:25] = np.sort(values[:25])
    values[10:25] *= -1
    pd.DataFrame(values, [*GENES[:40], "G39"]).add_prefix("c").to_csv("table.csv")
    ordomics.mine("table.csv", min_rows=25, min_cols=11, kind="all", mirror=True, out="mined")
    Path("table.csv").unlink()
    done = run(
        "enrich",
        "mined",
        "--ontology",
        "go.obo",
        "--annotations",
        "go.gaf.gz",
        "--top",
        2,
        "-o",
        "out",
    )
    assert "best 2 of 13 biclusters were tested (--top), their" in done.stdout
    assert "mined matrix: 40 genes" in done.stdout
    table = pd.read_csv("out/enrichment.tsv", sep="\t")
    assert set(zip(table["direction"], table["name"], table["hits"], strict=True)) == {
        ("rising", "other", 15),
        ("mirrored", "part", 10),
        ("mirrored", "'=whole", 10),
    }
    distinct = pd.read_csv("out/enrichment_distinct.tsv", sep="\t")
    assert list(distinct["term"]) == list(table["term"][table["folded_into"].isna()])
    assert (len(distinct), len(table)) == (4, 6)
    result = ordomics.load_result(ordomics.load_result("out").save("copy"))
    assert "=whole" in set(result.to_frame()["name"])
    assert result.plot().layout.yaxis.ticktext == ("other",)
    unfolded = distinct["name"].str.removeprefix("'")
    assert set(result.plot_overview().layout.yaxis.ticktext) == set(unfolded)
    assert "<table" in result._repr_html_()


@pytest.mark.parametrize(
    "options",
    [{}, {"ontology": "a"}, {"gene_sets": "a", "organism": "rat"}, {"gene_sets": "a", "fdr": 5}],
)
def test_wrong_usage(options):
    with pytest.raises(ordomics.OptionError):
        ordomics.enrich(GENES, **options)


@pytest.fixture
def yeast(shared_data):
    return {
        "ontology": shared_data / "go" / "go-basic_2022-07-01.from-godb.obo.gz",
        "annotations": shared_data / "go" / "gene_association.sgd.20220103.gaf.gz",
    }


def test_goatools_agrees(shared_data, yeast):
    folder = shared_data / "go"
    study, background = folder / "study_30_rp.txt", folder / "background.txt"
    ours = ordomics.enrich(study, background=background, fdr=1, **yeast).to_frame()
    theirs = pd.read_csv(folder / "study_30_rp.goatools.tsv.gz", sep="\t", index_col="go")
    assert set(ours["term"]) == set(theirs.index)
    theirs = theirs.loc[ours["term"]]
    counts = ["hits", "list_size", "term_size", "background_size"]
    np.testing.assert_array_equal(ours[counts], theirs[["k", "n", "K", "N"]])
    np.testing.assert_allclose(ours[["p", "q"]], theirs[["p", "p_bh"]], rtol=1e-9)


@pytest.mark.slow
def test_the_2015_release_loads(shared_data):
    folder = shared_data / "go"
    result = ordomics.enrich(
        folder / "study_30_rp.txt",
        ontology=folder / "go_2015-01-01.obo.gz",
        annotations=folder / "gene_association.sgd.20150104.gz",
    )
    assert by_term(result)["GO:0022626"].hits == 30


RIBOSOMAL_TERMS = {
    "cytoplasmic translation",
    "cytosolic ribosome",
    "ribosomal subunit",
    "ribosome",
    "structural constituent of ribosome",
}


@pytest.fixture
def galactose(shared_data):
    """The paper's genes, and those of them that make the cytosolic ribosome's proteins."""
    genes = pd.read_csv(shared_data / "matrices" / "gal_classes.tsv", sep="\t")
    return list(genes["gene"]), set(genes["gene"][genes["symbol"].str.match(r"RP[LS]\d")])


def test_the_ribosomal_bicluster_is_explained_by_the_ribosome(shared_data, yeast, galactose):
    _, ribosomal = galactose
    biclusters = ordomics.discover(matrix_path(shared_data, "gal"), report=False)
    lists = {}
    for each in biclusters:
        falling = {*each.mirrored, *each.near_mirrored}
        lists[each.id, "rising"] = {*each.rows, *each.near} - falling
        lists[each.id, "mirrored"] = falling
    likest = max(lists, key=lambda key: len(lists[key] & ribosomal) / len(lists[key] | ribosomal))
    result = ordomics.enrich(biclusters, report=False, **yeast)
    terms = [each for each in result if (each.bicluster, each.direction) == likest]
    best = next(each for each in terms if each.name in RIBOSOMAL_TERMS)
    assert terms[0].name in {*RIBOSOMAL_TERMS, "translation"}
    assert best.p < 1e-25
    assert best.hits >= 0.9 * best.list_size
    assert best.q < 1e-10
    assert best.background_size <= 205


def test_the_ribosomal_genes_of_the_paper_have_their_exact_p(yeast, galactose):
    measured, ribosomal = galactose
    found = by_term(ordomics.enrich(ribosomal, background=measured, report=False, **yeast))
    ribosome = found["GO:0022626"]
    counts = ribosome.hits, ribosome.list_size, ribosome.term_size, ribosome.background_size
    assert counts == (81, 81, 81, 205)
    assert ribosome.p == pytest.approx(1 / comb(205, 81), rel=1e-9, abs=0)


@pytest.mark.slow
def test_random_lists_give_terms_no_more_often_than_chance(shared_data, yeast):
    background = (shared_data / "go" / "background.txt").read_text().split()
    random = np.random.default_rng(0)
    lists = [random.choice(background, size, replace=False) for size in [10, 50, 200] * 100]
    frame = ordomics.enrich(lists, background=background, **yeast).to_frame()
    assert frame["bicluster"].nunique() <= 0.05 * len(lists)


def test_a_gmt_file_without_descriptions_is_refused(tmp_path):
    (path := tmp_path / "sets.gmt").write_text("A\tg1\tg2\tg3\nB\tg2\tg1\tg4\n")
    with pytest.raises(ordomics.InputError, match="second column"):
        ordomics.enrich(["g1", "g2"], gene_sets=path)


def test_force_does_not_replace_the_result_that_is_enriched(go):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), GENES)
    n_biclusters = len(ordomics.mine(table, min_rows=5, min_cols=3, out="mined", report=False))
    with pytest.raises(ordomics.InputError, match=r"mined.*`out`"):
        ordomics.enrich("mined", out="mined", force=True, report=False, **go)
    assert len(ordomics.load_result("mined").to_frame()) == n_biclusters


def test_repeated_ids_of_a_matrix_count_once_in_the_background(go):
    matrix = ordomics.read_matrix(pd.DataFrame(np.ones((90, 2)), GENES + GENES[:30]))
    found = ordomics.enrich(GENES[:6], background=matrix, **go)
    assert {each.background_size for each in found} == {60}


def test_complexes_are_no_genes(go):
    rows = [row(n, "GO:3" if n < 6 else "GO:4") for n in range(40)]
    rows.append(row(40, "GO:3").replace("\tgene\t", "\tprotein_complex\t"))
    Path("go.gaf.gz").write_text("".join(rows))
    result = ordomics.enrich(GENES[:6], **go)
    found = by_term(result)["GO:3"]
    assert (found.term_size, found.background_size) == (6, 40)
    assert "1 of protein complexes" in notes_of(result)["annotations_left_out"]


def test_a_relation_that_only_starts_like_part_of_is_skipped(go):
    Path("go.obo").write_text(OBO.replace("regulates", "part_of_progression_of"))
    assert by_term(ordomics.enrich(GENES[:6], fdr=1, **go))["GO:4"].hits == 0


def test_the_na_that_pads_a_gmt_file_is_no_gene(go):
    lines = [["A", "a", *GENES[:5], "NA", "NA"], ["B", "b", *GENES[5:]]]
    Path("sets.gmt").write_text("\n".join(map("\t".join, lines)))
    [found] = ordomics.enrich([*GENES[:4], "NA"], gene_sets="sets.gmt")
    assert (found.hits, found.term_size, found.background_size) == (4, 5, 60)


def test_the_summary_rounds_p_up(go):
    Path("list.txt").write_text("\n".join(GENES[:3]))
    done = run("enrich", "list.txt", "--ontology=go.obo", "--annotations=go.gaf.gz", "-o", "out")
    assert stats.hypergeom.sf(2, 60, 10, 3) == pytest.approx(0.003507, abs=1e-6)
    assert "p 0.0036 and q 0.0071" in done.stdout
