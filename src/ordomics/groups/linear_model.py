"""A weighted linear model for each gene, whose variance is moderated across genes.

The moderation is that of Smyth (2004), towards a trend on the mean. The weights of counts are those
of Law et al. (2014).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.engine.kernels.ranks import Indices
from ordomics.stats import q_values

_MAX_KNOTS = 10
_GENES_PER_KNOT = 100
# Thousands of genes can seem to share one variance, and yet hold a few that are far noisier.
_MAX_PRIOR_DF = 50
_TOLERANCE = 1e-9


class LinearFit(NamedTuple):
    """The least-squares fit of group + block to each gene."""

    means: Floats
    """By gene and group. They are centred, since only their differences are defined."""
    covariance: Floats
    """That of `means`, for a variance of 1."""
    fitted: Floats
    explained: Floats
    """The sum of squares between the groups."""
    variance: Floats
    df: Floats
    """That of `variance`. It is 0 if the gene's cells cannot compare all groups and show noise."""


class GroupTest(NamedTuple):
    """For each gene, the groups' means, and the moderated F-test that they differ."""

    means: Floats
    covariance: Floats
    df: Floats
    f: Floats
    p: Floats
    q: Floats
    prior_df: float


def fit_groups(values: Floats, weights: Floats, groups: Indices, blocks: Indices) -> LinearFit:
    """Fit all genes at once. A missing cell has a weight of 0 and any finite value.

    The blocks are eliminated first, so that each gene is left with one equation for each group.
    """
    in_group = np.eye(groups.max() + 1)[groups]
    in_block = np.eye(blocks.max() + 1)[blocks]
    n_groups = in_group.shape[1]
    block_weights = weights @ in_block
    shares = weights / np.where(block_weights > 0, block_weights, 1)[:, blocks]

    def within_blocks(cells: Floats) -> Floats:
        return cells - ((shares * cells) @ in_block)[:, blocks]

    information = np.stack([(weights * within_blocks(each)) @ in_group for each in in_group.T], 1)
    totals = (weights * within_blocks(values)) @ in_group
    # Adding a constant to all the means changes nothing, so that direction gets a value of its own.
    size = weights.sum(axis=1)[:, None, None]
    completed = information + size / n_groups
    is_testable = np.linalg.eigvalsh(completed)[:, 0] > _TOLERANCE * size[:, 0, 0]
    completed[~is_testable] = np.eye(n_groups)
    centring = np.eye(n_groups) - 1 / n_groups
    covariance = centring @ np.linalg.inv(completed)
    means = np.einsum("gij,gj->gi", covariance, totals)
    residuals = within_blocks(values - means[:, groups])
    df = (weights > 0).sum(axis=1) - (block_weights > 0).sum(axis=1) - (n_groups - 1.0)
    df = np.where(is_testable, df, 0)
    variance = (weights * residuals**2).sum(axis=1) / np.maximum(df, 1)
    explained = np.maximum((means * totals).sum(axis=1), 0)
    return LinearFit(means, covariance, values - residuals, explained, variance, df)


def discount_floor(
    fit: LinearFit, is_floor: NDArray[np.bool_], is_present: NDArray[np.bool_], *factors: Indices
) -> LinearFit:
    """A group or block that is all zeros shows no noise, and so adds no degrees of freedom."""
    is_silent = np.zeros(is_floor.shape, bool)
    for factor in factors:
        n_above = (is_present & ~is_floor) @ np.eye(factor.max() + 1)[factor]
        is_silent |= is_present & (n_above == 0)[:, factor]
    df = fit.df * (1 - is_silent.sum(axis=1) / np.maximum(is_present.sum(axis=1), 1))
    df = np.maximum(df, np.minimum(fit.df, 1))
    return fit._replace(variance=fit.variance * fit.df / np.maximum(df, 1), df=df)


class _Trend(NamedTuple):
    """The log of the variance as a broken line over the genes' level, and the scatter about it."""

    knots: Floats
    heights: Floats
    scatter: float
    n_genes: int

    def at(self, levels: Floats) -> Floats:
        return np.interp(levels, self.knots, self.heights)


def _variance_trend(fit: LinearFit, levels: Floats) -> _Trend:
    from scipy.special import digamma, polygamma

    # Replicates that are equal only show how the values were rounded.
    is_noisy = shows_noise(fit)
    halves, levels = fit.df[is_noisy] / 2, levels[is_noisy]
    logs = np.log(fit.variance[is_noisy]) - digamma(halves) + np.log(halves)
    n_knots = min(len(logs) // _GENES_PER_KNOT + 1, _MAX_KNOTS)
    knots = np.unique(np.quantile(levels, np.linspace(0, 1, n_knots)))
    basis = np.column_stack([np.interp(levels, knots, each) for each in np.eye(len(knots))])
    heights = np.linalg.lstsq(basis, logs, rcond=None)[0]
    scatter = ((logs - basis @ heights) ** 2).sum() / max(len(logs) - len(knots), 1)
    return _Trend(knots, heights, scatter - polygamma(1, halves).mean(), len(logs))


def shows_noise(fit: LinearFit) -> NDArray[np.bool_]:
    """Whether each gene's replicates differ by more than the error of the arithmetic."""
    unit_variances = np.einsum("gii->g", fit.covariance)
    return fit.variance * unit_variances > (_TOLERANCE * np.abs(fit.fitted).max(axis=1)) ** 2


def count_weights(fit: LinearFit, log_depths: Floats) -> Floats:
    """Each cell's precision, read from the variance of genes with the count that it expects."""
    expected = fit.fitted + log_depths
    return np.exp(-_variance_trend(fit, expected.mean(axis=1)).at(expected))


def moderated_test(fit: LinearFit) -> GroupTest:
    """Shrink each variance towards the trend, by as much as the genes' variances agree."""
    from scipy.special import digamma, fdtrc, polygamma

    levels = fit.fitted.mean(axis=1)
    trend = _variance_trend(fit, levels)
    # The scatter of the true log variances is trigamma(prior_df / 2). A few genes tell little.
    halves = np.geomspace(min(_MAX_PRIOR_DF, trend.n_genes / 2) / 2, 0.01, 1000)
    half = float(np.interp(trend.scatter, polygamma(1, halves), halves))
    prior = np.exp(trend.at(levels) + digamma(half) - np.log(half))
    df = fit.df + 2 * half
    variance = (fit.df * fit.variance + 2 * half * prior) / df
    n_contrasts = fit.means.shape[1] - 1
    f = fit.explained / n_contrasts / variance
    p = np.maximum(fdtrc(n_contrasts, df, f), np.finfo(float).tiny)
    covariance = fit.covariance * variance[:, None, None]
    return GroupTest(fit.means, covariance, df, f, p, q_values(p), 2 * half)
