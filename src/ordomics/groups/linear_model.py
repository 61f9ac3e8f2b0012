"""A weighted linear model for each gene, whose variance is moderated across genes.

The moderation is that of Smyth (2004), towards a trend on the mean. The weights of counts are those
of Law et al. (2014). Where subjects are in several groups, but not all in all, the estimates within
and between subjects are combined by their precision, as Yates (1940) does for incomplete blocks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Flags, Floats, Ints
from ordomics.engine.kernels.ranks import Indices
from ordomics.stats import q_values

_MAX_KNOTS = 10
_GENES_PER_KNOT = 100
# Thousands of genes can seem to share one variance, and yet hold a few that are far noisier.
_MAX_PRIOR_DF = 50
_TAIL = 0.99
_TOLERANCE = 1e-9
_ALL = slice(None)


class Stratum(NamedTuple):
    """A level at which groups are compared. Its rows are the units, or else the subjects' means."""

    shares: Floats
    """By row and group, the share of the row that is in the group."""
    blocks: Ints
    covariates: Floats
    rows: Ints | None = None
    """Each unit's row, if a row is the mean of several."""


class LinearFit(NamedTuple):
    """The least-squares fit of group + block + covariates to each gene, in one stratum."""

    information: Floats
    """On the groups' means, for a variance of 1. The estimates solve it for the `totals`."""
    totals: Floats
    covariance: Floats
    """Its pseudo-inverse. The means are centred, since only their differences are defined."""
    rank: Ints
    fitted: Floats
    """By unit."""
    variance: Floats
    df: Floats
    shows_noise: Flags
    """Whether the replicates differ by more than the error of the arithmetic."""


class GroupTest(NamedTuple):
    """For each gene, the groups' means, and the moderated F-test that they differ."""

    means: Floats
    covariance: Floats
    df: Floats
    f: Floats
    p: Floats
    q: Floats
    prior_df: float
    is_unpooled: bool = False
    is_absent: Flags | None = None
    """By gene and group, whether the mean is only a detection limit."""

    def difference(self, group: Ints | int, reference: Ints | int) -> tuple[Floats, Floats]:
        """Each gene's difference between the means of two groups, and its standard error."""
        own, crossed = np.einsum("gii->gi", self.covariance), self.covariance[:, group, reference]
        errors = np.sqrt(np.maximum(own[:, group] + own[:, reference] - 2 * crossed, 1e-300))
        return self.means[:, group] - self.means[:, reference], errors


def fit_groups(values: Floats, weights: Floats, stratum: Stratum) -> LinearFit:
    """Fit all genes at once. A missing cell has a weight of 0 and any finite value.

    Blocks and covariates are eliminated first, so that a gene has one equation for each group.
    """
    shares, blocks, covariates, rows = stratum
    if rows is not None:
        values, weights = _row_means(values, weights, rows)
    design, in_block = np.hstack([shares, covariates]), np.eye(blocks.max() + 1)[blocks]
    block_weights, n_groups = weights @ in_block, shares.shape[1]
    divisors = np.where(block_weights > 0, block_weights, 1)

    def within_blocks(cells: Floats) -> Floats:
        return cells - ((weights * cells) @ in_block / divisors)[:, blocks]

    width, n_genes = design.shape[1], len(values)
    whole = (weights @ _products(design, design)).reshape(n_genes, width, width)
    by_block = (weights @ _products(design, in_block)).reshape(n_genes, width, -1)
    whole -= by_block / divisors[:, None] @ by_block.swapaxes(1, 2)
    totals = (weights * within_blocks(values)) @ design
    # What a gene cannot estimate depends only on its gaps, which most genes share.
    gaps = np.packbits(weights > 0, axis=1)
    alike = np.unique(gaps.view(f"V{gaps.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    information, crossed = whole[:, :n_groups, :n_groups], whole[:, n_groups:, :n_groups]
    inverse, n_covariates = _inverse(whole[:, n_groups:, n_groups:], weights.mean(1), *alike[1:])
    slopes, totals = _times(inverse, totals[:, n_groups:]), totals[:, :n_groups]
    if covariates.size:
        information = information - crossed.swapaxes(1, 2) @ inverse @ crossed
        totals = totals - _times(crossed.swapaxes(1, 2), slopes)
    covariance, rank = _inverse(information, weights.sum(axis=1), *alike[1:])
    means = _times(covariance, totals)
    slopes -= _times(inverse, _times(crossed, means))
    residuals = within_blocks(values - np.hstack([means, slopes]) @ design.T)
    df = (weights > 0).sum(axis=1) - (block_weights > 0).sum(axis=1) - n_covariates - rank + 0.0
    variance = (weights * residuals**2).sum(axis=1) / np.maximum(df, 1) * (df > 0)
    is_noisy = variance > weights.mean(axis=1) * (_TOLERANCE * np.abs(values).max(axis=1)) ** 2
    fitted = values - residuals if rows is None else (values - residuals)[:, rows]
    return LinearFit(information, totals, covariance, rank, fitted, variance, df, is_noisy)


def _products(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("gij,gj->gi", matrices, vectors)


def _row_means(values: Floats, weights: Floats, rows: Ints) -> tuple[Floats, Floats]:
    """The means and their precisions. A mean that lacks a unit is missing."""
    averaging = np.eye(rows.max() + 1)[rows] / np.bincount(rows)
    is_whole = (weights == 0) @ averaging == 0
    return values @ averaging, is_whole / (1 / np.where(weights > 0, weights, 1) @ averaging**2)


def _inverse(
    matrices: Floats, sizes: Floats, firsts: Ints | slice = _ALL, kind_of: Ints | slice = _ALL
) -> tuple[Floats, Ints]:
    """The pseudo-inverses and the ranks of symmetric matrices, whose entries have these sizes.

    Those of one kind have the null space of its first. Filling that in leaves a plain inverse.
    """
    sizes = np.where(sizes > 0, sizes, 1)[:, None, None]
    roots, axes = np.linalg.eigh(matrices[firsts] / sizes[firsts])
    null = (axes * (roots <= _TOLERANCE)[:, None] @ axes.swapaxes(1, 2))[kind_of]
    inverses = np.linalg.inv(matrices + sizes * null) - null / sizes
    return inverses, (roots > _TOLERANCE).sum(axis=1)[kind_of]


def are_comparable(fits: Sequence[LinearFit]) -> Flags:
    """Whether each gene's cells can compare every group with every other."""
    rank = fits[0].rank
    if len(fits) > 1:
        spans = np.sum([fit.information @ fit.covariance for fit in fits], axis=0)
        rank = _inverse(spans, np.full(len(spans), 100.0))[1]
    return rank == fits[0].totals.shape[1] - 1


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
    is_noisy = fit.shows_noise
    # Most genes share their degrees of freedom, and these functions are slow.
    halves, own = np.unique(fit.df[is_noisy] / 2, return_inverse=True)
    logs = np.log(fit.variance[is_noisy]) - digamma(halves)[own] + np.log(halves)[own]
    levels = levels[is_noisy]
    n_knots = min(len(logs) // _GENES_PER_KNOT + 1, _MAX_KNOTS)
    knots = np.unique(np.quantile(levels, np.linspace(0, 1, n_knots)))
    basis = np.column_stack([np.interp(levels, knots, each) for each in np.eye(len(knots))])
    heights = np.linalg.lstsq(basis, logs, rcond=None)[0]
    scatter = ((logs - basis @ heights) ** 2).sum() / max(len(logs) - len(knots), 1)
    return _Trend(knots, heights, scatter - polygamma(1, halves)[own].mean(), len(logs))


def count_weights(fit: LinearFit, log_depths: Floats | float) -> Floats:
    """Each cell's precision, read from the variance of genes with the count that it expects."""
    expected = fit.fitted + log_depths
    return np.exp(-_variance_trend(fit, expected.mean(axis=1)).at(expected))


def moderated_test(fits: Sequence[LinearFit]) -> GroupTest:
    """Test the groups with each stratum's own moderated variance."""
    variances, dfs, prior_dfs = zip(*map(moderated_variance, fits), strict=True)
    totals = np.sum([e.totals / v[:, None] for e, v in zip(fits, variances, strict=True)], axis=0)
    covariance, df = fits[0].covariance * variances[0][:, None, None], dfs[0]
    if len(fits) > 1:
        parts = [fit.information / v[:, None, None] for fit, v in zip(fits, variances, strict=True)]
        whole = np.sum(parts, axis=0)
        covariance = _inverse(whole, np.einsum("gii->g", whole) / 1000)[0]
        # This is Satterthwaite's, for the contrast that rests most on each stratum.
        shares = np.minimum([np.einsum("gij,gji->g", covariance, part) for part in parts], 1)
        df = np.maximum(1 / (shares**2 / dfs).sum(axis=0), np.min(dfs, axis=0))
        # The weights of the strata are estimates too, which Meier (1953) allows for.
        doubt = 1 + 4 * (shares * (1 - shares) / dfs).sum(axis=0)
        covariance, totals = covariance * doubt[:, None, None], totals / doubt[:, None]
    return f_test(covariance, totals, df, prior_dfs[0])


def f_test(covariance: Floats, totals: Floats, df: Floats, prior_df: float) -> GroupTest:
    from scipy.special import fdtrc

    means = _times(covariance, totals)
    n_contrasts = means.shape[1] - 1
    f = np.maximum((means * totals).sum(axis=1), 0) / n_contrasts
    p = np.maximum(fdtrc(n_contrasts, df, f), np.finfo(float).tiny)
    return GroupTest(means, covariance, df, f, p, q_values(p), prior_df)


def moderated_variance(fit: LinearFit) -> tuple[Floats, Floats, float]:
    """Shrink each variance towards the trend, by as much as the genes' variances agree."""
    from scipy.special import digamma, polygamma

    levels = fit.fitted.mean(axis=1)
    trend = _variance_trend(fit, levels)
    # The scatter of the true log variances is trigamma(prior_df / 2). A few genes tell little.
    halves = np.geomspace(min(_MAX_PRIOR_DF, trend.n_genes / 2) / 2, 0.01, 1000)
    half = float(np.interp(trend.scatter, polygamma(1, halves), halves))
    half = min(half, _tail_half(fit, np.exp(trend.at(levels)), halves[::20]))
    prior = np.exp(trend.at(levels) + digamma(half) - np.log(half))
    df = fit.df + 2 * half
    return (fit.df * fit.variance + 2 * half * prior) / df, df, 2 * half


def _tail_half(fit: LinearFit, expected: Floats, halves: Floats) -> float:
    """Half the prior degrees of freedom that explain the noisiest genes.

    Some genes vary far more between donors than the scatter of all implies. Where one of those
    seems quiet by chance, too firm a prior would take its noise for a difference.
    """
    from scipy.special import digamma, fdtri

    is_noisy = fit.shows_noise
    df = np.median(fit.df[is_noisy])
    ratios = (fit.variance / expected)[is_noisy & (fit.df >= df)]
    halves = halves[halves >= min(halves[0], 1)]
    tails = fdtri(df, 2 * halves, _TAIL) * np.exp(digamma(halves)) / halves
    return float(np.interp(np.quantile(ratios, _TAIL, method="lower"), tails, halves))
