"""Groups that are noisier than the rest, and the test that gives them variances of their own."""

import numpy as np

from ordomics.arrays import Flags, Floats, Ints
from ordomics.groups.linear_model import (
    GroupTest,
    LinearFit,
    Stratum,
    discount_floor,
    f_test,
    fit_groups,
    moderated_variance,
)

_MAX_BIAS = 1.1
"""One pooled variance may inflate F by this much. More gives false genes at q = 0.05."""
_MAX_RATIO = 3
"""Groups of equal size bear variances that differ up to this much, by the usual rule of thumb."""
_MIN_Z = 3
_MIN_GENES = 10


def noisy_groups(logs: Floats, weights: Floats, fit: LinearFit, groups: Ints) -> list[int]:
    """The groups that need a variance of their own, judged by all genes together."""
    from scipy.special import digamma, polygamma

    in_group = np.eye(groups.max() + 1)[groups]
    halves = ((weights > 0) @ in_group - 1) / 2
    squares = (weights * (np.nan_to_num(logs) - fit.fitted) ** 2) @ in_group
    sizes = (weights > 0).any(axis=0) @ in_group
    judged = np.flatnonzero(sizes > 1)
    halves, squares, sizes = halves[:, judged], squares[:, judged], sizes[judged]
    genes = (halves > 0).all(axis=1) & (squares > 1e-6 * fit.variance[:, None]).all(axis=1)
    if len(judged) < 2 or (genes := genes & fit.shows_noise).sum() < _MIN_GENES:
        return []
    levels = (np.log(squares[genes]) - digamma(halves[genes])).mean(axis=0)
    errors = np.sqrt(polygamma(1, halves[genes]).mean(axis=0) / genes.sum())
    variances, df = np.exp(levels - levels.max()), sizes - 1
    others = (df @ variances - df * variances) / (df.sum() - df)
    # This is Box's (1954) bias of the F-test, which is 1 for groups of equal size.
    bias = (1 - sizes / sizes.sum()) @ variances / (len(sizes) - 1) * df.sum() / (df @ variances)
    is_noisy = variances / others > _MAX_BIAS * np.exp(_MIN_Z * errors)
    is_needed = bias > _MAX_BIAS or (variances / others).max() > _MAX_RATIO
    return judged[is_noisy].tolist() if is_needed else []


def unpooled_test(
    logs: Floats, weights: Floats, is_floor: Flags, groups: Ints, stratum: Stratum, noisy: list[int]
) -> GroupTest | None:
    """Welch's test with moderated variances. None if a group's noise cannot be told apart.

    A group's variance is what it adds to the residuals of the others, so it may be alone in its
    blocks.
    """
    values, is_quiet = np.nan_to_num(logs), ~np.isin(groups, noisy)
    quiet = fit_groups(values, weights * is_quiet, stratum)

    def moderated(fit: LinearFit, is_own: Flags) -> tuple[Floats, Floats, float] | None:
        if fit.shows_noise.sum() < _MIN_GENES:
            return None
        fit = discount_floor(fit, is_floor, weights * is_own > 0, groups)
        return moderated_variance(fit._replace(fitted=fit.fitted[:, is_own]))

    def added(is_own: Flags, ratio: float) -> LinearFit:
        both = fit_groups(values, weights * (is_quiet + is_own / ratio), stratum)
        squares, df = both.variance * both.df - quiet.variance * quiet.df, both.df - quiet.df
        is_noisy = both.shows_noise & (df > 0) & (squares > 1e-9 * both.variance)
        variance = ratio * squares * is_noisy / np.maximum(df, 1)
        return both._replace(variance=variance, df=df, shows_noise=is_noisy)

    if (base := moderated(quiet, is_quiet)) is None:
        return None
    variances, df = np.repeat(base[0][:, None], len(groups), axis=1), base[1]
    for is_own in (groups == group for group in noisy):
        ratio = 1.0
        # With blocks, the others' noise mixes in unless the group has about its true weight.
        for _ in range(3 if stratum.blocks.any() or stratum.covariates.size else 1):
            if (own := moderated(added(is_own, ratio), is_own)) is None:
                return None
            ratio = float(np.median(own[0] / base[0]))
            variances[:, is_own], df = own[0][:, None], np.minimum(df, own[1])
    fit = fit_groups(values, weights / variances, stratum)
    return f_test(fit.covariance, fit.totals, df, base[2])._replace(is_unpooled=True)
