"""The levels of a target: their range, folds of them, and the errors of estimates along it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri, stdtrit

from ordomics.arrays import Floats
from ordomics.learn.folds import Fold
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.concentrations import ACCEPTED

MIN_STANDARDS = 5
MIN_LEVELS_HELD_OUT = 5
"""With fewer levels, too few would be left to fit a curve to."""

COVERAGE = 0.95

_MAX_DECIMALS = 10
_MAX_KNOTS = 6
_SAMPLES_PER_KNOT = 12
_STIFFNESS = 0.5
_SMALLEST = 1e-9

Scores = dict[str, Any]

_MIN_R2 = 0.1


@dataclass(frozen=True)
class Range:
    """The calibrated range. Errors are weighed by position in it, from 0 at `low` to 1 at `high`.

    In a dilution series, positions follow the logarithm. Otherwise the strongest standard alone
    would decide which model is best.
    """

    low: float
    high: float
    step: float
    """The lowest level above zero, where the logarithm bends to let zero in."""
    is_geometric: Annotated[bool, Key("geometric")]

    @classmethod
    def of(cls, y: Floats) -> Self:
        levels = np.unique(y)
        step = levels[levels > 0][0] if levels[0] >= 0 else levels[1] - levels[0]
        evenness = [
            np.corrcoef(each, np.arange(len(levels)))[0, 1]
            for each in (levels, np.arcsinh(levels / step))
        ]
        is_geometric = levels[0] >= 0 and levels[-1] > 10 * step and evenness[1] > evenness[0]
        return cls(float(levels[0]), float(levels[-1]), float(step), bool(is_geometric))

    def position(self, y: Floats) -> Floats:
        low, high = self._scaled(np.array([self.low, self.high]))
        return (self._scaled(y) - low) / (high - low)

    def level(self, position: Floats) -> Floats:
        low, high = self._scaled(np.array([self.low, self.high]))
        scaled = low + position * (high - low)
        return np.sinh(scaled) * self.step if self.is_geometric else scaled

    def level_within(self, position: Floats) -> Floats:
        """The level at a position, or exactly the nearer end of the range."""
        return np.select(
            [position <= 0, position >= 1], [self.low, self.high], self.level(position)
        )

    def stretch(self, position: Floats) -> Floats:
        """How fast the level grows with the position, up to a constant factor."""
        return np.hypot(self.level(position) * self.is_geometric, self.step)

    def _checks(self) -> Checks:
        return {"high": self.high > self.low, "step": self.step > 0}

    def _scaled(self, y: Floats) -> Floats:
        return np.arcsinh(y / self.step) if self.is_geometric else y


def level_numbers(Y: Floats) -> np.ndarray:
    """Each sample's level, or its mixture if there are several targets, numbered from 0 upwards."""
    return np.unique(Y, axis=0, return_inverse=True)[1].ravel()


def level_means(signal: Floats, y: Floats) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Each sample's level, numbered from 0, and each level's size and mean signal."""
    _, level_of, sizes = np.unique(y, return_inverse=True, return_counts=True)
    return level_of, sizes, np.bincount(level_of, signal) / sizes


def level_units(Y: Floats) -> np.ndarray:
    """Number the sets of samples that are held out together, in the order of their levels.

    A new sample lies between the standards, so a level is held out with all its replicates. The
    ends of the range are split up, since a calibration is never used beyond them.

    >>> level_units(np.repeat([[0.0], [1], [2], [3], [4]], 2, axis=0)).tolist()
    [0, 1, 2, 2, 3, 3, 4, 4, 5, 6]
    """
    levels = level_numbers(Y)
    is_split = np.full(len(Y), levels.max() + 1 < MIN_LEVELS_HELD_OUT)
    for y in Y.T:
        for is_end in (y == y.min(), y == y.max()):
            is_split |= is_end & (np.ptp(levels[is_end]) == 0)
    return level_numbers(np.column_stack([levels, is_split * np.arange(len(Y))]))


def deal_folds(units: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Each run of ``count`` units goes to as many folds, so that every fold spans the range."""
    units = np.unique(units, return_inverse=True)[1]
    count, random = min(count, units.max() + 1), np.random.default_rng(seed)
    runs = np.tile(np.arange(count), (units.max() // count + 1, 1))
    fold_of = random.permuted(runs, axis=1).ravel()[units]
    return [(np.flatnonzero(fold_of != n), np.flatnonzero(fold_of == n)) for n in range(count)]


@dataclass(frozen=True, eq=False)
class Scatter:
    """A size at each position in the range, which is log-linear between the knots."""

    knots: Annotated[Floats, Shape("knots")]
    sizes: Annotated[Floats, Shape("knots")]

    @classmethod
    def fit(cls, positions: Floats, sizes: Floats, n_independent: float) -> Self:
        """The mean of the sizes, by a gamma regression that bends only as far as the data ask."""
        count = int(np.clip(n_independent // _SAMPLES_PER_KNOT, 2, _MAX_KNOTS))
        knots, mean = np.linspace(0, 1, count), max(sizes.mean(), _SMALLEST)
        basis = np.column_stack([np.interp(positions, knots, each) for each in np.eye(count)])
        steps = np.diff(np.eye(count), axis=0)
        penalty = _STIFFNESS * steps.T @ steps
        shares = np.maximum(sizes / mean, 1e-3)

        def loss(logs: Floats) -> tuple[float, Floats]:
            fitted = basis @ logs
            ratios = shares * np.exp(-fitted)
            value = (ratios + fitted).sum() + logs @ penalty @ logs / 2
            return value, basis.T @ (1 - ratios) + penalty @ logs

        found = minimize(loss, np.zeros(count), jac=True, bounds=[(-9, 9)] * count)
        return cls(knots, mean * np.exp(found.x))

    def at(self, positions: Floats) -> Floats:
        return np.exp(np.interp(positions, self.knots, np.log(self.sizes)))

    def times(self, factor: float) -> "Scatter":
        return Scatter(self.knots, np.maximum(self.sizes * factor, _SMALLEST))

    def _checks(self) -> Checks:
        return {"sizes": self.sizes.min() > 0}


def half_widths(positions: Floats, errors: Floats, units: np.ndarray, span: Range) -> Scatter:
    """Half the 95% interval, from the errors of samples that were held out in ``units``.

    The errors' own quantile allows for long tails, and Student's t for having seen few of them.
    """
    n_independent = independent_count(errors, units)
    usual = Scatter.fit(positions, np.abs(errors), n_independent)
    ratios = np.abs(errors) / usual.at(positions)
    # A batch's error of gain shows as shared only once the errors are on one scale.
    n_independent = min(n_independent, independent_count(np.sign(errors) * ratios, units))
    normal = ndtri((1 + COVERAGE) / 2)
    seen = max(np.quantile(ratios, COVERAGE), normal * np.sqrt(np.mean(ratios**2)))
    student = stdtrit(max(n_independent - len(usual.knots), 2), (1 + COVERAGE) / 2)
    # An error does not shrink as the level rises. Where it seems to, the range's end cut it off.
    stretch = span.stretch(usual.knots)
    rising = Scatter(usual.knots, np.maximum.accumulate(usual.sizes * stretch) / stretch)
    return rising.times(seen * student / normal)


def independent_count(errors: Floats, units: np.ndarray) -> float:
    """How many independent errors these are worth, since those of one batch or level go together.

    This is Satterthwaite's count for a variance with parts between and within the units.
    """
    units = np.unique(units, return_inverse=True)[1]
    sizes, sums, squares = (np.bincount(units, each) for each in (None, errors, errors**2))
    n_pairs = (sizes * (sizes - 1)).sum()
    if not (n_pairs and squares.any()):
        return len(errors)
    shared = np.clip((sums**2 - squares).sum() / n_pairs / np.mean(errors**2), 0, 1)
    return float(len(errors) / (1 + n_pairs / len(errors) * shared**2))


def score_levels(
    known: Floats, bounds: Sequence[Floats], statuses: np.ndarray, gases: np.ndarray
) -> Scores:
    """``bounds`` has the estimates and their two bounds. Refused samples count too.

    The estimates must be unclipped, or half of the standards at each end would have no error.
    R2 is against each gas's own mean. Gases differ in their levels, and that is no calibration.
    """
    (estimates, low, high), gases = bounds, np.unique(gases, return_inverse=True)[1]
    errors, means = estimates - known, np.bincount(gases, known) / np.bincount(gases)
    varies = any(np.ptp(known[gases == gas]) > 0 for gas in range(len(means)))
    relative = np.abs(errors[known > 0]) / known[known > 0]
    return {
        "n": len(known),
        "r2": float(1 - errors @ errors / ((known - means[gases]) ** 2).sum()) if varies else None,
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "median_relative_error": float(np.median(relative)) if len(relative) else None,
        "coverage": float(np.mean((low <= known) & (known <= high))),
        "accepted": float(np.mean(statuses == ACCEPTED)),
    }


def r2_of_positions(known: Floats, estimates: Floats, span: Range) -> float:
    """R2 on the range's own scale, which in a dilution series is logarithmic."""
    truth = span.position(known)
    return float(1 - np.mean((span.position(estimates) - truth) ** 2) / truth.var())


def is_useless(known: Floats, estimates: Floats, span: Range, n_independent: int) -> bool:
    """Whether held-out estimates beat the mean by little, or by no more than chance might."""
    r2, free = r2_of_positions(known, estimates, span), max(n_independent - 2, 1)
    t = stdtrit(free, 0.95)
    return bool(r2 <= max(_MIN_R2, t**2 / (t**2 + free)))


def rounding_error(readings: Floats) -> float:
    """Readings may agree exactly, but they are no surer than their last digit.

    >>> round(rounding_error(np.array([0, 0.1, 0.25])), 4)
    0.0029
    """
    exact = (n for n in range(_MAX_DECIMALS) if np.array_equal(readings.round(n), readings))
    return float(10.0 ** -next(exact, np.inf) / np.sqrt(12))
