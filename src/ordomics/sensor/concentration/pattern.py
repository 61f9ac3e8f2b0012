"""How a gas's features move together along its range, and how far a sample lies from that."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
from scipy.ndimage import median_filter

from ordomics.arrays import Floats, Ints
from ordomics.learn.folds import Fold
from ordomics.learn.refusal import Check, CheckLimits, Covariance
from ordomics.results.archive import Checks, Shape
from ordomics.sensor.concentration.levels import Scatter, level_numbers

OFF_PATTERN = "The response is off the calibrated pattern."

_MAX_AXES = 20
_FAULTY = 3
"""A standard counts as at most this many times as far from the pattern as is usual at its level."""
_NEGLIGIBLE = 0.03
"""A departure of this share of the whole response is no other gas, however small the noise."""
_ALONG = 0.8
"""The cosine above which a departure counts as more, or less, of the same response."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """Each feature as a polynomial of the targets' positions, and the scatter about that."""

    exponents: Annotated[Ints, Shape("terms", "targets")]
    coefficients: Annotated[Floats, Shape("terms", "used")]
    scales: Annotated[Floats, Shape("used")]
    covariance: Covariance
    """Of the scaled residuals."""
    limit: Scatter

    def expected(self, positions: Floats) -> Floats:
        return _terms(positions, self.exponents) @ self.coefficients

    def novelty(self, X: Floats, positions: Floats) -> Floats:
        """Above 1, a sample is off the pattern. One feature alone has no pattern to leave."""
        if np.count_nonzero(self.coefficients[1:].any(axis=0)) < 2:
            return np.zeros(len(X))
        residuals, ends = self._residuals(X, positions), np.indices((2, positions.shape[1]))[0]
        whole = np.linalg.norm(np.diff(self.expected(ends), axis=0) / self.scales)
        return np.minimum(
            self.covariance.distances(residuals) / self.limit.at(positions.mean(axis=1)),
            np.linalg.norm(residuals, axis=1) / (_NEGLIGIBLE * whole + 1e-300),
        )

    def misfit(self, X: Floats, positions: Floats) -> Floats:
        """The log of the distance, in units that are alike for patterns of any spread."""
        axes, variances = self.covariance
        counts = np.append(np.ones(len(axes)), len(self.scales) - len(axes))
        log_size = np.log(self.scales).mean() + np.average(np.log(variances), weights=counts) / 2
        return np.log(self._distances(X, positions) + 1e-9) + log_size

    def followed(self, x: Floats, position: Floats) -> Floats:
        """Where one sample lies if the pattern is followed beyond the range, or else NaN."""
        inside, steps = position.clip(0, 1), np.eye(len(position))
        [departure] = self._residuals(x[None], inside[None])
        starts = inside * (1 - steps)
        # The response goes on along its chord, or along its end if some features saturate first.
        for start in (0, 0.75):
            chords = self.expected(starts + steps) - self.expected(starts + start * steps)
            chords = (chords / self.scales).T / (1 - start)
            moves = np.linalg.lstsq(chords, departure)[0]
            if np.linalg.norm(chords @ moves) > _ALONG * np.linalg.norm(departure):
                return inside + moves
        return np.full(len(position), np.nan)

    def _checks(self) -> Checks:
        return {
            "exponents": self.exponents.min() >= 0,
            "scales": self.scales.min() > 0,
            "covariance": self.covariance.axes.shape[1] == len(self.scales),
        }

    def _residuals(self, X: Floats, positions: Floats) -> Floats:
        return (X - self.expected(positions)) / self.scales

    def _distances(self, X: Floats, positions: Floats) -> Floats:
        return self.covariance.distances(self._residuals(X, positions))


def fit_pattern(X: Floats, truth: Floats, estimates: Floats, folds: list[Fold]) -> Pattern:
    """The limit comes from held-out samples at their ``estimates``, as new ones are judged."""
    distances = np.empty(len(X))
    for train, held in folds:
        part = _without_limit(X[train], truth[train], estimates[train])
        distances[held] = part._distances(X[held], estimates[held])
    strengths = estimates.mean(axis=1)
    # A few faulty standards would otherwise set a limit that lets every other gas in.
    order, typical = np.argsort(strengths, kind="stable"), np.empty(len(X))
    typical[order] = median_filter(distances[order], max(5, len(X) // 4), mode="mirror")
    distances = np.minimum(distances, _FAULTY * typical)
    usual = Scatter.fit(strengths, distances, len(X))
    [factor] = CheckLimits.fit([[Check(OFF_PATTERN, distances / usual.at(strengths))]]).highest
    # The weakest responses scatter no more than all others. They seem to where the pattern had to
    # be extrapolated to them, and a weak response to any gas would then pass.
    usual.sizes[0] = min(usual.sizes[0], usual.sizes[1:].max())
    return replace(_without_limit(X, truth, estimates), limit=usual.times(factor))


def _terms(positions: Floats, exponents: np.ndarray) -> Floats:
    return np.prod((2 * positions.clip(0, 1) - 1)[:, None] ** exponents, axis=2)


def _without_limit(X: Floats, truth: Floats, estimates: Floats) -> Pattern:
    # A polynomial through every level would swing between them, and hide their own errors.
    n_levels = level_numbers(truth).max() + 1
    n_terms = min(n_levels, max(3, n_levels - 2), len(X) // 2)
    for degree in (4, 3, 2, 1)[min(2 * truth.shape[1] - 2, 2) :]:
        # A term is a product of so many factors, of which each is 1 or a target.
        factors = np.eye(truth.shape[1] + 1, dtype=np.int64)[:, 1:]
        exponents = np.sum(list(combinations_with_replacement(factors, degree)), axis=1)
        if len(exponents) <= n_terms:
            break
    terms, varies = _terms(truth, exponents), np.ptp(X, axis=0) > 0
    coefficients = np.linalg.lstsq(terms, X, rcond=1e-3)[0].astype(float)
    coefficients[:, ~varies] = np.eye(len(exponents), 1) * X[0, ~varies]
    noise = np.hypot((X - terms @ coefficients).std(axis=0), 0.01 * X.std(axis=0))
    # A feature that never moved has no noise of its own to be measured by.
    scales = np.where(varies, noise, noise[varies].max(initial=1e-9) + 1e-6 * np.abs(X[0]))
    residuals = (X - _terms(estimates, exponents) @ coefficients) / scales
    count = max(1, min(_MAX_AXES, len(X) // 5, X.shape[1] - 1))
    covariance = Covariance.fit(residuals, count, shrinkage=1 / len(X))
    return Pattern(exponents, coefficients, scales, covariance, Scatter(np.zeros(1), np.ones(1)))
