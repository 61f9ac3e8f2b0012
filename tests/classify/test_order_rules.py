import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordomics import OrderRuleClassifier
from ordomics.classify.rule_search import RuleSearch
from tests.classify.cohorts import cohort
from tests.matrices import awkward


@parametrize_with_checks([OrderRuleClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_genes", [5, 63, 64, 65, 150])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_rules_are_the_best_free_pairs_of_brute_force(n_genes, n_classes):
    random = np.random.default_rng(n_genes)
    X, y = awkward(random, 21, n_genes), random.permutation(np.arange(21) % n_classes)
    X[random.random(X.shape) < 0.1] = np.nan
    search = RuleSearch(X, y)
    signs = n_classes * np.eye(n_classes, dtype=int)[: len(search.contrasts.lift)] - 1
    weights = signs * search.contrasts.weights
    lifts = search.contrasts.lift[:, :n_genes] - weights[:, y] @ np.isnan(X)
    votes = (X[:, None] > X[:, :, None]).astype(int) - (X[:, None] < X[:, :, None])
    scores = np.tensordot(weights[:, y], votes, 1) + lifts[:, None] - lifts[:, :, None]
    n_labels, rules = len(weights), search.rules(6, 2)
    assert len(rules) == min(6 * n_labels, n_genes // 2)
    for label, pair in rules:
        own = scores[label]
        assert own[tuple(pair)] == own.max() > 0
        scores[:, pair] = scores[:, :, pair] = 0


@pytest.mark.parametrize("length", [2, 3])
def test_any_increasing_transform_of_a_sample_changes_nothing(length):
    (table, labels), new = cohort(0, (10, 10, 10), effect=1), cohort(1)[0].T.round(1).to_numpy()
    model = OrderRuleClassifier(rule_length=length).fit(table.T.to_numpy(), labels)
    for changed in (np.exp(new), rankdata(new, axis=1), new * np.arange(1, 31)[:, None] - 50):
        np.testing.assert_array_equal(model.predict_proba(changed), model.predict_proba(new))
        np.testing.assert_array_equal(model.dissent(changed), model.dissent(new))


def test_ties_and_missing_genes_abstain():
    model = OrderRuleClassifier().fit([[1, 2], [1, 3], [2, 1], [3, 1]], [*"aabb"])
    X = [[1, 2], [2, 1], [1, 1], [np.nan, 1]]
    assert model.firings(X).ravel().tolist() == [1, -1, 0, 0]
    np.testing.assert_allclose(model.predict_proba(X[2:]), 0.5)


def test_a_third_gene_is_added_where_it_separates_more():
    X = np.array([[1, 2, 3]] * 4 + [[2, 1, 3]] * 2 + [[1, 3, 2]] * 2)
    model = OrderRuleClassifier(rule_length=3).fit(X, [*"aaaabbbb"])
    assert model.rules_.tolist() == [[0, 1, 2]]
    assert model.followed_.ravel().tolist() == [1, 0]


def test_a_random_state_decides_the_folds():
    X, y = np.random.default_rng(0).normal(size=(40, 8)), np.arange(40) % 2
    X[:, 0] += 2 * y

    def temperature(seed):
        model = OrderRuleClassifier(3, random_state=np.random.RandomState(seed))
        return model.fit(X, y).inverse_temperature_

    assert temperature(1) == temperature(1) != temperature(2)
