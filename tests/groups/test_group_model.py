"""The batched fits and orders of the group test, against one gene at a time."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import stats

from ordomics.groups.design import make_strata
from ordomics.groups.linear_model import Stratum, are_comparable, fit_groups, moderated_test
from ordomics.groups.orders import Estimates, estimates_of, fit_order, gather, own_orders

GROUPS = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4])
BLOCKS = np.array([0, 1, 2, 2, 0, 1, 2, 0, 1, 1, 0, 2, 1, 2])
NO_COVARIATES = np.empty((14, 0))


def regress(values, weights, labels, covariates=NO_COVARIATES):
    """The effects of the labels, the residual sum of squares, and the rank."""
    factors = [labels[:, None] == np.unique(labels), BLOCKS[:, None] == np.unique(BLOCKS)]
    design = np.hstack([*factors, covariates]) * np.sqrt(weights)[:, None]
    effects, _, rank, _ = np.linalg.lstsq(design, values * np.sqrt(weights), rcond=1e-10)
    squares = ((values * np.sqrt(weights) - design @ effects) ** 2).sum()
    return effects[: len(set(labels))], squares, rank


def random_genes(missing, covariates=NO_COVARIATES):
    random = np.random.default_rng(0)
    values = random.normal(size=(150, 14)) + 3 * random.integers(0, 3, (150, 5))[:, GROUPS]
    weights = random.uniform(0.3, 3, values.shape) * (random.random(values.shape) >= missing)
    return (
        values,
        weights,
        fit_groups(values, weights, Stratum(np.eye(5)[GROUPS], BLOCKS, covariates)),
    )


def means_of(fit):
    return np.einsum("gij,gj->gi", fit.covariance, fit.totals)


@pytest.mark.parametrize("n_covariates", [0, 1, 3])
def test_the_fit_is_weighted_least_squares(n_covariates):
    # The third repeats a block, and so must cost nothing.
    covariates = np.column_stack([np.sin(np.arange(14)), np.arange(14) < 2, BLOCKS == 1])
    covariates = covariates[:, :n_covariates]
    values, weights, fit = random_genes(0.3, covariates)
    means, is_testable = means_of(fit), are_comparable([fit]) & (fit.df > 0)
    assert 30 < is_testable.sum() < 140
    for gene, (row, weight) in enumerate(zip(values, weights, strict=True)):
        effects, squares, rank = regress(row, weight, GROUPS, covariates)
        _, null_squares, null_rank = regress(row, weight, 0 * GROUPS, covariates)
        assert (fit.df[gene], fit.rank[gene]) == ((weight > 0).sum() - rank, rank - null_rank)
        if is_testable[gene]:
            assert means[gene] == pytest.approx(effects - effects.mean())
            assert fit.variance[gene] == pytest.approx(squares / fit.df[gene])
            assert means[gene] @ fit.totals[gene] == pytest.approx(null_squares - squares)


def test_two_strata_give_the_estimates_of_a_mixed_model():
    subjects = np.repeat(np.arange(12), 2)
    groups, random = np.array([0, 1] * 5 + [2, 3] * 4 + [1, 2] * 3), np.random.default_rng(0)
    values = random.normal(size=(4000, 24)) + 2 * random.normal(size=(4000, 12))[:, subjects]
    _, strata = make_strata(groups, subjects, np.arange(24), [])
    test = moderated_test([fit_groups(values, np.ones(values.shape), each) for each in strata])
    X, inverse = np.eye(4)[groups], np.linalg.inv(np.eye(24) + 4 * (subjects[:, None] == subjects))
    known = np.linalg.solve(X.T @ inverse @ X, X.T @ inverse @ values.T).T
    assert (
        np.corrcoef((known - known.mean(1, keepdims=True)).ravel(), test.means.ravel())[0, 1]
        > 0.999
    )
    assert 0.035 < (test.p <= 0.05).mean() < 0.055


def slow_order(means, precisions, df, gaps):
    """Tie the groups that no gap parts, and then the closest neighbours, one pair at a time."""
    labels = np.arange(len(means))
    for _, one, other in sorted((gaps[a, b], a, b) for a, b in combinations(labels, 2)):
        if gaps[one, other] < 1 and len(set(labels)) > 2:
            labels[labels == labels[other]] = labels[one]
    while True:
        height = {e: np.average(means, weights=precisions * (labels == e)) for e in set(labels)}
        rising, failing = sorted(height, key=height.get), []
        for low, high in pairwise(rising):
            variance = sum(1 / precisions[labels == e].sum() for e in (low, high))
            f, n_free = (
                (height[high] - height[low]) ** 2 / variance,
                np.isin(labels, [low, high]).sum() - 1,
            )
            p = min(stats.f.sf(f, 1, df) * (2**n_free - 1), stats.f.sf(f / n_free, n_free, df))
            failing += [(f, low, high)] * bool(p > 0.05)
        if not failing or len(rising) == 2:
            return [rising.index(label) for label in labels]
        _, low, high = min(failing)
        labels[labels == high] = low


def test_orders_and_misfits_are_those_of_one_gene_at_a_time():
    random = np.random.default_rng(0)
    means = random.normal(size=(120, 5)) + 4 * random.integers(0, 4, (120, 5))
    gaps = np.triu(random.uniform(0, 1.1, (120, 5, 5)) * random.uniform(1, 12, (120, 1, 1)), 1)
    precisions, df = random.uniform(0.5, 3, (120, 5)), random.integers(5, 30, 120) + 0.0
    estimates = Estimates(means, precisions, df, gaps + gaps.swapaxes(1, 2))
    own, levels = own_orders(estimates), np.array([1, 0, 2, 0, 1])
    misfits, _, steps = fit_order(estimates, np.arange(120), levels)
    assert set(own.max(axis=1)) >= {1, 2, 3}
    for gene, (row, weights, *others) in enumerate(zip(*estimates, strict=True)):
        assert own[gene].tolist() == slow_order(row, weights, *others)
        design = np.eye(3)[levels] * weights[:, None] ** 0.5
        heights, [squares], *_ = np.linalg.lstsq(design, row * weights**0.5)
        assert misfits[gene] == pytest.approx(squares)
        assert np.sign(steps[gene]).tolist() == np.sign(np.diff(heights)).tolist()


def test_the_precisions_are_those_of_independent_means():
    values, weights, _ = random_genes(0)
    alone = Stratum(np.eye(5)[GROUPS], 0 * BLOCKS, NO_COVARIATES)
    test = moderated_test([fit_groups(values, weights, alone)])
    ratios = estimates_of(test, np.arange(150)).precisions / (weights @ alone.shares)
    assert ratios == pytest.approx(np.repeat(ratios[:, :1], 5, axis=1))


def test_the_prior_is_recovered_and_null_p_values_are_uniform():
    random = np.random.default_rng(0)
    levels = random.uniform(0, 10, (20_000, 1))
    variances = np.exp(-levels / 3) * 6 / random.chisquare(6, levels.shape)
    values = levels + 0.2 * np.sqrt(variances) * random.normal(size=(20_000, 14))
    stratum = Stratum(np.eye(5)[GROUPS], BLOCKS, NO_COVARIATES)
    test = moderated_test([fit_groups(values, np.ones(values.shape), stratum)])
    assert test.prior_df == pytest.approx(6, abs=0.4)
    assert test.q == pytest.approx(stats.false_discovery_control(test.p))
    for part in (levels[:, 0] < 3, levels[:, 0] > 7):
        assert stats.kstest(test.p[part], "uniform").pvalue > 0.01


def gathered(*kinds):
    """The sizes of the biclusters of genes with these means, each with a standard error of 1."""
    means = np.array([means for means, count in kinds for _ in range(count)], float)
    ones = np.ones((len(means), 3, 3))
    estimates = Estimates(means, ones[:, 0], np.full(len(means), 30.0), ones)
    found = gather(estimates, own_orders(estimates), np.zeros(len(means)), mirror=True)
    return {tuple(each.levels): len(each.genes) for each in found}


def test_only_a_rare_order_joins_and_only_one_that_it_fits():
    stairs, nearly, not_at_all = (0, 6, 12), (0, 2, 12), (2, 0, 12)
    assert gathered((stairs, 500), (nearly, 8)) == {(0, 1, 2): 508}
    assert gathered((stairs, 500), (nearly, 40)) == {(0, 1, 2): 500, (0, 0, 1): 40}
    assert gathered((stairs, 500), (not_at_all, 2)) == {(0, 1, 2): 500, (0, 0, 1): 2}
    assert gathered((stairs, 500), (nearly, 8), (not_at_all, 8)) == {(0, 1, 2): 500, (0, 0, 1): 16}
    assert gathered((nearly, 500), (stairs, 8)) == {(0, 0, 1): 500, (0, 1, 2): 8}
    assert gathered((nearly, 500), (stairs, 3)) == {(0, 0, 1): 503}
