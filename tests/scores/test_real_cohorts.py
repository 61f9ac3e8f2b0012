import pytest

from benchmarks.measure import DATA
from benchmarks.scores import discovered, on_against_classes, preserved, programmes

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (DATA / "cohorts").exists(), reason="needs the reference data"),
]


@pytest.mark.parametrize(
    ("name", "heading", "classes", "least"),
    [
        ("cohorts/all_leukaemia", "BT", ["T"], 0.85),
        ("cohorts/all_leukaemia", "mol.biol", ["ALL1/AF4"], 0.85),
        # One sample that is labelled NEG has these genes on too, which makes five of six.
        ("cohorts/all_leukaemia", "mol.biol", ["E2A/PBX1"], 0.83),
        ("cohorts/all_leukaemia", "sex", ["F", "M"], 0.85),
        ("cells/facs", "subpop", ["T cell"], 0.85),
    ],
)
def test_a_switch_is_on_in_a_known_class(name, heading, classes, least):
    jaccards = on_against_classes(name, heading)
    assert max(jaccards[each] for each in classes) >= least


def test_graded_programmes_are_no_switches():
    found = programmes(discovered("cohorts/breast_gse1992", seed=0))
    assert (found["proliferation"].on, found["stroma"].on) == ((), ())


def test_leukaemias_keep_only_the_general_programmes_of_breast_tumours():
    holds = preserved("breast_gse1992", "all_leukaemia")
    assert (holds["proliferation"], holds["interferon"]) == (True, True)
    assert not any(holds.get(name) for name in ("ER", "stroma"))


def test_mast_cell_genes_are_up_in_progenitors_alone():
    found = discovered("cells/facs", seed=0)
    members = found.genes()
    holders = members.query("gene == 'TPSAB1' or symbol == 'TPSAB1'")["bicluster"]
    mast = min(map(found.get, holders), key=lambda each: len(each.genes))
    tests = [
        each for each in found.trait_tests if (each.bicluster, each.trait) == (mast.id, "subpop")
    ]
    assert [each.level for each in tests if each.effect > 0 and each.q <= 0.05] == ["CD34+"]
