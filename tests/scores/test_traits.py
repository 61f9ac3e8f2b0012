from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import linalg, stats

from ordomics.results.traits import read_trait_tests, write_trait_tests
from ordomics.scores.traits import associate
from ordomics.stats import rank_sum_tests, ranked, spearman_test
from tests.notes import notes_of
from tests.studies import study_of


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


def test_all_tests_are_corrected_together_and_survive_the_file(tmp_path):
    scores = np.column_stack([np.arange(12.0), np.arange(12) % 3, np.zeros(12)])
    scores[0, 1] = np.nan
    annotations = {
        "=state": ("+",) * 6 + ("NA\t1",) * 5 + ("",),
        "site": tuple("abc" * 4),
        "weight": tuple(str(-0.5 * each) for each in range(12)),
    }
    tests, _ = associate([1, 2, 3], scores, study_of(annotations))
    names = [("=state", "NA 1"), ("site", "a"), ("site", "b"), ("site", "c"), ("weight", "")]
    assert [each[:3] for each in tests] == [(n, *name) for n in (1, 2) for name in names]
    assert tests[0][3:5] == pytest.approx((1, 2 / 462), rel=1e-5)
    assert tests[4].effect == -1
    expected = stats.false_discovery_control([each.p for each in tests])
    assert [each.q for each in tests] == pytest.approx(expected, rel=1e-4)
    write_trait_tests(tmp_path / "traits.tsv", tests)
    assert read_trait_tests(tmp_path / "traits.tsv") == tests


def test_genes_that_were_chosen_by_their_groups_are_tested_within_them():
    columns = {
        "group": "a" * 8 + "b" * 8,
        "drug": "n" * 8 + "y" * 8,
        "sex": "f" * 7 + "mf" + "m" * 7,
    }
    scores = np.repeat([[0], [9]], 8, axis=0) + np.random.default_rng(0).normal(size=(16, 1))
    assert associate([1], scores, study_of(columns))[0][2].p < 0.02
    [test], notes = associate([1], scores, study_of(columns), "group")
    assert (test.trait, test.p > 0.1) == ("sex", True)
    assert notes_of(notes)["confounded_trait"].startswith("'drug'")


def p_of(scores, trait="x", **columns):
    tests, _ = associate([1], np.asarray(scores, float)[:, None], study_of(columns))
    return [each.p for each in tests if each.trait == trait]


@pytest.mark.parametrize("seed", range(3))
def test_a_trait_of_subjects_gets_the_t_test_of_their_means(seed):
    random, donors = np.random.default_rng(seed), np.repeat(np.arange(7), [3, 4, 7, 2, 5, 4, 3])
    scores = random.normal(size=28) + 2 * (donors < 3)
    means = np.bincount(donors, scores) / np.bincount(donors)
    expected = stats.ttest_ind(means[:3], means[3:]).pvalue
    assert p_of(scores, donor=donors, x=donors < 3) == pytest.approx([expected], rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_trait_within_subjects_gets_the_paired_t_test(seed):
    random, donors, x = np.random.default_rng(seed), np.arange(24) // 4, np.arange(24) % 2
    scores = random.normal(size=24) + 5 * random.normal(size=6)[donors] + x
    before, after = scores.reshape(6, 2, 2).mean(axis=1).T
    expected = stats.ttest_rel(before, after).pvalue
    assert p_of(scores, donor=donors, x=x) == pytest.approx([expected], rel=1e-5)


def slow_cluster_robust_p(y, X, clusters):
    """Bell and McCaffrey's test of the last column, from the whole hat matrix."""
    bread = np.linalg.inv(X.T @ X)
    left = np.eye(len(y)) - X @ bread @ X.T
    columns = []
    for cluster in np.unique(clusters):
        own = clusters == cluster
        root = linalg.sqrtm(np.linalg.inv(left[np.ix_(own, own)]))
        columns.append(left[:, own] @ root @ X[own] @ bread[:, -1])
    spread = np.column_stack(columns)
    roots = np.linalg.eigvalsh(spread.T @ spread)
    t = (bread @ X.T @ y)[-1] / np.linalg.norm(spread.T @ y)
    return 2 * stats.t.sf(abs(t), roots.sum() ** 2 / (roots**2).sum())


@pytest.mark.parametrize("seed", range(5))
def test_subjects_of_which_only_some_are_pairs_get_the_cluster_robust_test(seed):
    random = np.random.default_rng(seed)
    donors = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9])
    x, batch = np.array([0, 1] * 4 + [1, 1, 1, 1, 0, 0]), random.permutation(14) % 2
    scores = random.normal(size=14) + random.normal(size=10)[donors] + 3 * x + 2 * batch
    expected = slow_cluster_robust_p(scores, np.column_stack([np.ones(14), batch, x]), donors)
    assert p_of(scores, donor=donors, x=x, batch=batch) == pytest.approx([expected], rel=1e-5)


RANDOM = np.random.default_rng(0)
DONORS = np.repeat(np.arange(12), RANDOM.integers(2, 9, 12))
N = len(DONORS)
UNEVEN = (RANDOM.random(N) < np.where(DONORS < 6, 0.15, 0.85)).astype(int)
NULL_STUDIES = {
    "between": {"donor": DONORS, "x": DONORS % 3},
    "number between": {"donor": DONORS, "x": RANDOM.normal(size=12)[DONORS]},
    "of the smallest donors": {"donor": DONORS, "x": np.bincount(DONORS)[DONORS] < 4},
    "within": {"donor": DONORS, "x": RANDOM.integers(3, size=N)},
    "mostly between": {"donor": DONORS, "x": UNEVEN},
    "number within": {"donor": DONORS, "x": DONORS + RANDOM.normal(size=N)},
    "uneven batch": {"batch": DONORS < 6, "x": UNEVEN},
    "number with a batch": {"batch": DONORS // 3, "x": DONORS + RANDOM.normal(size=N)},
}


@pytest.mark.parametrize("tails", [3, 300])
@pytest.mark.parametrize("case", NULL_STUDIES)
@pytest.mark.many_cases
def test_a_trait_that_only_goes_with_donors_or_batches_is_found_at_chance(case, tails):
    columns, random = NULL_STUDIES[case], np.random.default_rng(1)
    owners = np.unique(columns.get("donor", columns.get("batch")), return_inverse=True)[1]
    scores = random.standard_t(tails, (N, 1500)) + 2 * random.standard_t(tails, (12, 1500))[owners]
    tests, _ = associate(range(1500), scores, study_of(columns))
    p = np.array([each.p for each in tests if each.trait == "x"])
    assert len(p) >= 1500
    assert 0.015 < (p <= 0.05).mean() < 0.07
    assert (p <= 0.002).mean() < 0.007


def test_a_batch_is_a_trait_too_and_what_it_decides_is_named():
    batch = np.arange(24) // 6
    scores = (batch == 0)[:, None] * 5 + np.random.default_rng(0).normal(size=(24, 1))
    tests, notes = associate([1], scores, study_of({"batch": batch, "site": batch < 2}))
    assert {each.trait for each in tests} == {"batch"}
    assert (tests[0].level, tests[0].effect) == ("0", 1)
    assert list(notes_of(notes)) == ["confounded_trait"]
    alone = study_of({"batch": batch, "site": batch < 2}, block_by="none")
    assert {each.trait for each in associate([1], scores, alone)[0]} == {"batch", "site"}


def test_cells_in_lanes_that_all_donors_share_keep_their_test():
    random, donors = np.random.default_rng(0), np.repeat(np.arange(6), 300)
    scores = random.normal(size=1800) + 0.1 * random.normal(size=6)[donors] + (donors < 3)
    [p] = p_of(scores, donor=donors, x=donors < 3, lane=random.integers(8, size=1800))
    assert p < 0.001


def test_a_batch_that_varies_within_subjects_is_allowed_for():
    donors, is_cortex = np.arange(100) // 10, np.arange(100) % 10 < np.repeat([6, 4], 50)
    scores = 9 * is_cortex + np.random.default_rng(0).normal(size=100)
    assert p_of(scores, donor=donors, x=donors < 5)[0] < 0.001
    assert p_of(scores, donor=donors, x=donors < 5, batch=is_cortex)[0] > 0.05


def test_two_subjects_that_differ_in_a_trait_cannot_test_it():
    study = study_of({"donor": "aaaabbbb", "x": "nnnnyyyy"})
    tests, notes = associate([1], np.arange(8.0)[:, None], study)
    assert (tests, list(notes_of(notes))) == ([], ["too_few_subjects"])
