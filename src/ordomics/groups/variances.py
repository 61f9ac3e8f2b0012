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
    """Welch's test with moderated variances. None if a group's noise cannot be seen alone."""
    values, variances, dfs, prior_dfs = np.nan_to_num(logs), np.ones(logs.shape), [], []
    for is_own in (~np.isin(groups, noisy), *(groups == group for group in noisy)):
        fit = fit_groups(values, weights * is_own, stratum)
        if fit.shows_noise.sum() < _MIN_GENES:
            return None
        fit = discount_floor(fit, is_floor, weights * is_own > 0, groups, stratum.blocks)
        variance, df, prior_df = moderated_variance(fit._replace(fitted=fit.fitted[:, is_own]))
        variances[:, is_own] = variance[:, None]
        dfs.append(df)
        prior_dfs.append(prior_df)
    fit = fit_groups(values, weights / variances, stratum)
    return f_test(fit.covariance, fit.totals, np.min(dfs, axis=0), min(prior_dfs))
