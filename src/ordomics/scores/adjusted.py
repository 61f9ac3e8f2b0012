"""Tests of eigengenes against a trait that allow for subjects and covariates.

The samples of one subject and one value of the trait are averaged into a unit, and a linear model
is fitted to the units. Where a subject has several units, its residuals are taken together: that is
the cluster-robust variance of Bell and McCaffrey (2002), which for pairs is the paired t-test.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Ints
from ordomics.stats import SMALLEST_P, ranked
from ordomics.study.columns import Trait, combined
from ordomics.study.covariates import (
    Covariate,
    basis_of,
    residuals,
    split_units,
    unit_basis,
    unit_means,
)

MIN_CLASS = 2

_MAX_UNRANKED = 16
"""Ranks guard against outliers, but those of so few units cannot show a strong effect."""
_MAX_BIAS = 1.1
_TOLERANCE = 1e-9


class LevelTest(NamedTuple):
    """One class, or a number, against several eigengenes. Without a test, both arrays are None."""

    level: str
    effects: Floats | None = None
    p: Floats | None = None
    is_confounded: bool = False


def adjusted_tests(
    scores: Floats,
    trait: Trait,
    samples: Ints,
    subjects: Ints,
    covariates: Sequence[Covariate],
    *,
    subject_is_block: bool = False,
) -> Iterator[LevelTest]:
    """Test the columns of ``scores`` in these ``samples``, in which nothing is missing."""
    scores, values, subjects = scores[samples], trait.values[samples], subjects[samples]
    units, covariates = split_units(combined(subjects, values), covariates, samples)
    by_sample = basis_of(covariates, samples)
    firsts = np.unique(units, return_index=True)[1]
    basis, levels = unit_basis(by_sample, units), unit_means(scores, units)
    clusters = np.arange(len(firsts)) if subject_is_block else combined(subjects[firsts])
    varies = np.linalg.norm(residuals(levels, basis), axis=0) > 1e-4
    levels = _normal_scores(residuals(levels, basis), basis)
    leads = np.column_stack([ranked(e).leads for e in residuals(scores, by_sample).round(9).T])

    for name, x in _comparisons(trait, values):
        own = residuals(x[firsts, None], basis)
        if trait.levels and min(len(set(clusters[x[firsts] == e])) for e in (0, 1)) < MIN_CLASS:
            yield LevelTest(name)
        elif np.linalg.norm(own) <= _TOLERANCE * np.linalg.norm(x[firsts]):
            yield LevelTest(name, is_confounded=True)
        else:
            own = own if trait.levels else _normal_scores(own, basis)
            design = np.hstack([basis, own / np.linalg.norm(own)])
            t, df = _t_statistics(levels, design, clusters, 1 / np.bincount(units))
            yield _level_test(name, _effects(leads, x, is_class=bool(name)), t, df, varies)


def _comparisons(trait: Trait, values: Floats) -> list[tuple[str, Floats]]:
    if not trait.levels:
        return [("", values)] if np.ptp(values) else []
    present = np.unique(values).astype(np.int64).tolist()
    # Of two classes, the second test would be the first, turned round.
    tested = present[1:] if len(present) <= 2 else present
    return [(trait.levels[level], (values == level).astype(np.float64)) for level in tested]


def _normal_scores(columns: Floats, basis: Floats) -> Floats:
    from scipy.special import ndtri

    if len(columns) <= _MAX_UNRANKED:
        return columns
    sizes = np.maximum(np.abs(columns).max(axis=0), _TOLERANCE)
    leads = np.column_stack([ranked(each).leads for each in (columns / sizes).round(9).T])
    return residuals(ndtri(0.5 + leads / (2 * len(columns))), basis)


def _t_statistics(
    levels: Floats, design: Floats, clusters: Ints, noise: Floats
) -> tuple[Floats, float]:
    """Those of the last column of a centred, orthonormal design, and their degrees of freedom.

    ``noise`` is each unit's variance, if all of it came from its samples.
    """
    n_units = len(design)
    estimates, errors = design[:, -1] @ levels, residuals(levels, design)
    df: float = n_units - design.shape[1] - 1
    # One variance does for all, unless the trait singles out the units of fewest samples.
    is_even = design[:, -1] ** 2 @ noise <= _MAX_BIAS * noise.mean()
    if (clusters.max() + 1 == n_units and is_even) or df < 1:
        return estimates / np.sqrt(np.maximum((errors**2).sum(axis=0) / max(df, 1), 1e-30)), df
    # The units come subject by subject.
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    parts = np.split(np.column_stack([np.full(n_units, n_units**-0.5), design]), starts[1:])
    grams = np.array([part.T @ part for part in parts])
    leverages, axes = np.linalg.eigh(grams)
    left = 1 - leverages
    inflation = (left > _TOLERANCE) / np.sqrt(np.maximum(left, _TOLERANCE))
    turned = np.einsum("sij,sj->si", axes, inflation * axes[:, -1])
    weights = np.concatenate([part @ each for part, each in zip(parts, turned, strict=True)])
    shared = np.einsum("sij,sj->si", grams, turned)
    spread = np.diag(np.add.reduceat(weights**2, starts)) - shared @ shared.T
    if (total := spread.trace()) < 1e-6:  # One subject has all the say.
        return estimates, 0
    variances = (np.add.reduceat(weights[:, None] * errors, starts) ** 2).sum(axis=0) / total
    return estimates / np.sqrt(np.maximum(variances, 1e-30)), total**2 / (spread**2).sum()


def _effects(leads: Ints, x: Floats, *, is_class: bool) -> Floats:
    """The rank correlations that a plain test reports, from what the covariates leave."""
    if is_class:
        return x @ leads / (x.sum() * (len(x) - x.sum()))
    own = ranked(x).leads.astype(np.float64)
    return own @ leads / np.maximum(np.linalg.norm(own) * np.linalg.norm(leads, axis=0), 1)


def _level_test(name: str, effects: Floats, t: Floats, df: float, varies: np.ndarray) -> LevelTest:
    from scipy.special import stdtr

    if df < 1 - 1e-6:
        return LevelTest(name)
    # A difference that the subjects show one way and their samples the other is no finding.
    p = np.where(t * effects > 0, np.maximum(2 * stdtr(df, -np.abs(t)), SMALLEST_P), 1)
    return LevelTest(name, effects, np.where(varies, p, np.nan))
