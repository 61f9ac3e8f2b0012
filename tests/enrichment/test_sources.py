"""Annotations, gene sets and gene lists in the forms that users have them."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordomics
from tests.enrichment.test_enrich import GENES, OBO, by_term, go, row  # noqa: F401
from tests.notes import summary_of

pytestmark = pytest.mark.usefixtures("go")
PAIRS = [("A" if number < 8 else "B", gene) for number, gene in enumerate(GENES[:40])]
P = stats.hypergeom.sf(5, 40, 8, 6)


def entry(database, own_id, symbol, term, synonyms=""):
    return row(0, term, synonyms=synonyms).replace("DB\tid0\tG0", f"{database}\t{own_id}\t{symbol}")


def enrich(genes, annotations, **options):
    Path("terms.txt").write_text("".join(annotations))
    return ordomics.enrich(
        genes, ontology="go.obo", annotations="terms.txt", report=False, **options
    )


def test_rna_sequences_are_in_the_background_only_if_given():
    rows = [row(n, "GO:3" if n % 2 else "GO:4") for n in range(60)]
    sequences = [f"URS{n:010}_9606" for n in range(600)]
    rows += [entry("RNAcentral", name, name, "GO:1") for name in sequences]
    assert len(enrich(GENES[:20], rows)) == 0
    assert by_term(enrich(GENES[:20], rows, fdr=1))["GO:3"].background_size == 60
    given = enrich(GENES[:20], rows, background=GENES + sequences)
    assert by_term(given)["GO:3"].background_size == 660
    assert by_term(enrich(sequences[:5], rows[60:], fdr=1))["GO:1"].background_size == 600


@pytest.mark.parametrize("database", ["AGI_LocusCode", "TAIR", "UniProtKB"])
def test_loci_that_share_a_symbol_stay_apart(database):
    loci = [f"AT1G{n:05}" for n in range(60)]
    symbols = [f"CAT{n % 3}" if n < 6 else f"S{n}" for n in range(60)]
    rows = [
        entry(
            database,
            locus if database == "AGI_LocusCode" else f"P{n}",
            symbols[n],
            "GO:3" if n < 3 else "GO:4",
            synonyms=locus.title(),
        )
        for n, locus in enumerate(loci)
    ]
    rows.append(entry("UniProtKB", "Q1", "CAT0", "GO:3", synonyms=loci[0]))
    found = by_term(enrich(loci[:3], rows, fdr=1))
    assert (found["GO:3"].hits, found["GO:3"].background_size, found["GO:4"].hits) == (3, 60, 0)
    assert found["GO:3"].symbols == ("CAT0", "CAT1", "CAT2")
    assert "ids: 'CAT1'" in summary_of(enrich(["CAT1", "S9"], rows))


def test_products_of_one_gene_are_one_gene():
    rows = [entry("UniProtKB", f"P{n}", f"G{n}", "GO:4") for n in range(40)]
    rows += [entry("UniProtKB", f"Q{n}", f"G{n}", "GO:3", f"hCG_{n:06}") for n in range(5)]
    found = by_term(enrich(["P0", "Q1", "G2", "P2"], rows))["GO:3"]
    assert (found.hits, found.list_size, found.background_size) == (3, 3, 40)


def test_a_root_is_no_finding_but_counts_in_the_correction():
    background = GENES + [f"unstudied{n}" for n in range(100)]
    found = by_term(enrich(GENES[:10], [row(n, "GO:4") for n in range(60)], background=background))
    assert set(found) == {"GO:4"}
    assert (found["GO:4"].background_size, found["GO:4"].folded_into) == (160, "")
    rows = [row(n, "GO:4" if n < 10 else "GO:1") for n in range(60)]
    [only] = enrich(GENES[:10], rows, background=background)
    assert only.q / only.p == pytest.approx(2)


def test_replacements_are_followed_through_chains_and_loops():
    gone = "\n[Term]\nid: GO:{}\nis_obsolete: true\nreplaced_by: GO:{}\nreplaced_by: GO:{}\n"
    Path("go.obo").write_text(OBO + gone.format(6, 7, 4) + gone.format(7, 6, 30) + "consider: GO:1")
    rows = [row(n, "GO:6" if n < 8 else "GO:1") for n in range(40)]
    found = by_term(enrich(GENES[:6], rows))
    assert (found["GO:3"].p, found["GO:4"].p) == pytest.approx((P, P))


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{gene}\tGO:{id};GO:1"),
        ("", "{gene}\tGO:1\tGO:{id}"),
        ("term,gene", "GO:{id},{gene}"),
        ("", "{gene} GO:1, GO:{id}"),
        ("term\tname\tgene", "GO:{id}\tpath {term}\t{gene}"),
        ("#tax_id\tGeneID\tGO_ID\tEvidence", "9606\t{gene}\tGO:{id}\tIDA\n9606\t{gene}\tGO:3\tND"),
        ("", "{gene}\tenables\tGO:{id}\n{gene}\tNOT enables\tGO:3"),
    ],
)
def test_tables_of_annotations(header, line):
    lines = [line.format(term=t, gene=g, id=3 if t == "A" else 4) for t, g in PAIRS]
    assert by_term(enrich(GENES[:6], "\n".join([header, *lines])))["GO:3"].p == pytest.approx(P)


def read_sets(text, genes=GENES[:6], **options):
    Path("sets.txt").write_text(text)
    return ordomics.enrich(genes, gene_sets="sets.txt", report=False, **options)


@pytest.mark.parametrize(
    ("header", "line", "name"),
    [
        ("", "{term}\t{gene}", "A"),
        ("from,to", "{term},{gene}", "A"),
        ("Gene;Pathway", "{gene};{term}", "A"),
        ("term\tname\tgene", "{term}\tpath {term}\t{gene}", "path A"),
        ("", "path {term}\t{gene}\t{term}", "path A"),
        ("My sets\nterm\tgene\tweight", "{term}\t{gene}\t0.5", "A"),
        ('"term" "gene"', '"{n}" "{term}" "{gene}"', "A"),
        ("\tterm\tname\tgene", "{n}\t{term}\tpath {term}\t{gene}", "path A"),
        ("gs_cat\tgs_name\tensembl\tgene_symbol", "H\t{term}\tENSG{n}\t{gene}", "A"),
        ("", "ENSG{n}\t{gene}\t{term}", "A"),
    ],
)
def test_tables_of_gene_sets(header, line, name):
    lines = [line.format(term=t, gene=g, n=n) for n, (t, g) in enumerate(PAIRS, 1)]
    [found] = read_sets("\n".join([header, *lines]))
    assert (found.term, found.name, found.p) == ("A", name, pytest.approx(P))


@pytest.mark.parametrize(
    ("start", "between", "weight"), [("\t\t", "\t", ",1.0"), ("\t\t", "\t", ",1"), ("\t", ", ", "")]
)
def test_weights_are_dropped_and_commas_in_names_stay(start, between, weight):
    genes = ["ARG5,6", "PIP1;2", *GENES[2:40]]
    sets = {"A": genes[:8], "B": genes[8:]}
    lines = [term + start + between.join(g + weight for g in each) for term, each in sets.items()]
    [found] = read_sets("\n".join(lines), genes[:6])
    assert (found.genes, found.p) == (tuple(genes[:6]), pytest.approx(P))


def test_one_odd_name_does_not_change_a_table():
    text = "".join(f"{term}\tpath {term}\t{gene}\n" for term, gene in PAIRS)
    [found] = read_sets(text.replace("path A", "Path A", 1))
    assert (found.term, found.p) == ("A", pytest.approx(P))
    with pytest.raises(ordomics.InputError, match=r"line 9.* 3 columns"):
        read_sets(text.replace("path B", "path\tB", 1))


def test_a_table_of_other_genes_is_refused():
    with pytest.raises(ordomics.InputError, match=r"'g0'.*'x2'.*`id_map`"):
        read_sets("A\tx1\nA\tx2\n")


@pytest.mark.parametrize("gap", ["NA", "#N/A", "nan", "<NA>"])
def test_a_missing_id_is_no_gene(gap):
    Path("all.txt").write_text("\n".join([*(f"{n}.0" for n in range(100, 160)), gap]))
    sets = {"A": range(100, 108)}
    [found] = ordomics.enrich([*range(100, 106), None], gene_sets=sets, background="all.txt")
    assert (found.list_size, found.background_size) == (6, 60)


def test_the_flys_nan_is_a_gene():
    sets = {"A": ["nan", "na", "G0"], "B": GENES[1:]}
    [found] = ordomics.enrich(["nan", "na", "NA", np.nan], gene_sets=sets)
    assert found.genes == ("nan", "na")


@pytest.mark.parametrize(
    "sets", [{"A": GENES[:8], "B": set(GENES[8:40])}, pd.DataFrame(PAIRS, columns=["term", "gene"])]
)
def test_dictionaries_of_lists_and_of_sets(sets):
    result = ordomics.enrich({"none": [], "up": GENES[:6], "down": GENES[8:40]}, gene_sets=sets)
    found = [(each.bicluster, each.list_name, each.term) for each in result]
    assert found == [(2, "up", "A"), (3, "down", "B")]
    assert "down" in result.plot("down").layout.annotations[0].text


def test_biclusters_bring_their_directions_and_their_background(go):  # noqa: F811
    values = np.random.default_rng(0).normal(size=(40, 12))
    values[:25] = np.sort(values[:25])
    values[10:25] *= -1
    table = pd.DataFrame(values, GENES[:40])
    mined = ordomics.mine(table, min_rows=25, min_cols=11, kind="all", mirror=True, report=False)
    whole = ordomics.enrich(mined, report=False, **go)
    for given, ids in [(mined.get(2), {2}), ([mined.get(2), mined.get(5)], {2, 5})]:
        result = ordomics.enrich(given, **go)
        assert list(result) == [each for each in whole if each.bicluster in ids]
    assert set(ordomics.enrich(iter(mined), report=False, **go)) == set(whole)
    assert {each.background_size for each in result} == {40}
    assert "2, mirrored" in result.plot(direction="mirrored").layout.annotations[0].text
    assert "5, rising" in result.plot(mined.get(5)).layout.annotations[0].text
    assert "matrix" not in asdict(mined.get(2))
    with pytest.raises(ordomics.InputError, match="holds a Bicluster"):
        ordomics.enrich([mined.get(2), GENES], **go)
