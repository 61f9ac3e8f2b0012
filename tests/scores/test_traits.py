from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from ordomics.results.traits import read_trait_tests, write_trait_tests
from ordomics.scores.traits import associate, read_traits, spelling_notes, without_groups
from ordomics.stats import rank_sum_tests, ranked, spearman_test


def rank_sum(scores, is_in):
    effects, p = rank_sum_tests(ranked(scores), is_in.astype(int), np.array([1]))
    return effects[0], p[0]


@pytest.mark.parametrize("seed", range(8))
def test_few_tied_samples_get_the_p_of_counting_every_subset(seed):
    rng = np.random.default_rng(seed)
    scores, size = rng.integers(4, size=11).astype(float), rng.integers(2, 10)
    ranks = stats.rankdata(scores) - 6
    as_far = [abs(sum(each)) >= abs(ranks[:size].sum()) for each in combinations(ranks, size)]
    effect, p = rank_sum(scores, np.arange(11) < size)
    assert p == pytest.approx(np.mean(as_far))
    assert effect == pytest.approx(np.sign(scores[:size, None] - scores[size:]).mean())


@pytest.mark.parametrize(("n", "size"), [(50, 25), (51, 25), (300, 2), (120, 100), (200, 70)])
@pytest.mark.parametrize("shift", [0, 1, 9])
def test_rank_sums_agree_with_scipy(n, size, shift):
    is_in = np.arange(n) < size
    scores = np.random.default_rng(n).normal(size=n) + shift * is_in
    method = "exact" if min(size, n - size) <= 25 else "asymptotic"
    theirs = stats.mannwhitneyu(scores[is_in], scores[~is_in], method=method)
    expected = 2 * theirs.statistic / (size * (n - size)) - 1, theirs.pvalue
    assert rank_sum(scores, is_in) == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_few_untied_scores_do_not_make_a_small_class_look_certain():
    scores, is_in = np.zeros(2000), np.arange(2000) < 30
    scores[[0, 1, 100, 101]] = 1
    assert rank_sum(scores, is_in)[1] >= stats.hypergeom.sf(1, 2000, 4, 30)


@pytest.mark.parametrize("seed", range(4))
def test_spearman_of_few_tied_samples_counts_every_order(seed):
    ours, theirs = np.random.default_rng(seed).integers(4, size=(2, 7)).astype(float)
    a, b = stats.rankdata(ours) - 4, stats.rankdata(theirs) - 4
    expected = np.mean(np.abs(np.array(list(permutations(a))) @ b) >= abs(a @ b))
    rho = stats.spearmanr(ours, theirs).statistic
    assert spearman_test(ranked(ours), ranked(theirs)) == pytest.approx((rho, expected))


@pytest.mark.parametrize(("n", "tolerance"), [(25, 0.15), (200, 1e-9)])
def test_spearman_agrees_with_scipy(n, tolerance):
    ours, noise = np.random.default_rng(0).normal(size=(2, n))
    theirs = (0.3 * ours + noise).round()
    expected = tuple(stats.spearmanr(ours, theirs))
    assert spearman_test(ranked(ours), ranked(theirs)) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    ("heading", "texts", "levels"),
    [
        ("age", ["31", "4,5", "unknown", "", "60", "7"], [()]),
        ("dose", ["0.1", "1", "10"] * 2, [()]),
        ("grade", ["3", "1", "2"] * 2, [(), ("1", "2", "3")]),
        ("Batch no.", ["3", "1", "2"] * 2, [("1", "2", "3")]),
        ("relapse", ["0", "1", ""] * 2, [("0", "1")]),
        ("relapse", ["0", "1", "1.0"] * 2, [("0", "1")]),
        ("PatientID", list("123456"), []),
        ("lactic acid", list("123456"), [()]),
        ("title", list("abcdee"), []),
        ("empty", [""] * 6, []),
    ],
)
def test_annotations_are_read_as_what_they_are(heading, texts, levels):
    assert [each.levels for each in read_traits(heading, texts)] == levels


def test_all_tests_are_corrected_together_and_survive_the_file(tmp_path):
    scores = np.column_stack([np.arange(12.0), np.arange(12) % 3, np.zeros(12)])
    scores[0, 1] = np.nan
    annotations = {
        "=state": ("+",) * 6 + ("NA\t1",) * 5 + ("",),
        "site": tuple("abc" * 4),
        "weight": tuple(str(-0.5 * each) for each in range(12)),
    }
    tests = associate([1, 2, 3], scores, annotations)
    names = [("=state", "NA\t1"), ("site", "a"), ("site", "b"), ("site", "c"), ("weight", "")]
    assert [each[:3] for each in tests] == [(n, *name) for n in (1, 2) for name in names]
    assert tests[0][3:5] == pytest.approx((1, 2 / 462), rel=1e-5)
    assert tests[4].effect == -1
    expected = stats.false_discovery_control([each.p for each in tests])
    assert [each.q for each in tests] == pytest.approx(expected, rel=1e-4)
    write_trait_tests(tmp_path / "traits.tsv", tests)
    assert read_trait_tests(tmp_path / "traits.tsv") == tests


def test_what_the_groups_decide_is_not_tested():
    annotations = {"group": tuple("aabbcc"), "drug": tuple("nnyyyy"), "day": tuple("121212")}
    kept, [note] = without_groups(annotations, "group")
    assert list(kept) == ["day"]
    assert note.endswith("'drug'.")


def test_classes_that_differ_only_in_case_are_pointed_out():
    [note] = spelling_notes({"state": ("ill", "Ill", "fit"), "sex": ("f", "m", "m")})
    assert note.endswith("'Ill', 'ill'.")
