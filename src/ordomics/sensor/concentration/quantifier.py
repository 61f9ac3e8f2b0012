"""The calibration of one target: a model that inner folds choose, its intervals and its limits."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy import stats

from ordomics.arrays import Floats
from ordomics.learn.folds import Fold
from ordomics.results.archive import Checks, Key, Shape
from ordomics.sensor.concentration.levels import (
    COVERAGE,
    MIN_LEVELS_HELD_OUT,
    Range,
    Scatter,
    half_widths,
    independent_count,
    level_numbers,
)
from ordomics.sensor.concentration.regressions import (
    FAMILIES,
    OF_ONE_FEATURE,
    Candidate,
    Fit,
    SignalCurve,
    fit_family,
    unit_columns,
    usable_families,
)

MIN_BLANKS = 3

_SIGMAS = np.array([3.3, 10])
_MARGIN = 0.25
"""An estimate counts as at most this far outside the range, since a curve's may be infinite."""
_MAX_OVERSHOOT = 0.05
_TOP, _FLAT = 0.8, 0.5
"""From this share of the top standard's position up, a response with under this share of its
usual slope has stalled."""
_MAX_DECIMALS = 10
_MIN_GAIN = 0.1
_LITTLE_LEFT = 0.05
_WORTH_OF_A_CURVE = 2.5
_PLAIN = ("mean", *OF_ONE_FEATURE)
_MIN_SHARE = 0.02
_UNITS_PER_COMPONENT = 4
_MIN_COMPONENTS, _MAX_COMPONENTS = 3, 12


class Limits(NamedTuple):
    """The limits of detection and quantification."""

    lod: float
    loq: float
    threshold: float
    """An estimate below this is no detection. It is above `lod` if the blanks read above zero."""
    from_blanks: bool
    """Whether sigma is the blanks' own. Otherwise it is that of the residuals."""


class Member(NamedTuple):
    """A fitted model, with its share in the estimate."""

    method: Candidate
    fit: Fit
    share: float


@dataclass(frozen=True, eq=False)
class Quantifier:
    """The calibration of one target for one gas."""

    span: Annotated[Range, Key("range")]
    members: list[Member]
    """One model, or several that are averaged, the weightiest first."""
    widths: Annotated[Scatter, Key("half_widths")]
    """Half the 95% interval, as a share of the range."""
    limits: Limits | None = None
    plateau: float | None = None
    """The position above which the standards read alike, if their response stalls."""
    few_levels: Annotated[Floats | None, Shape(None)] = None
    """The standards' levels, if they were too few to hold any out."""

    @property
    def family(self) -> str:
        return self.members[0].method.family if len(self.members) == 1 else "average"

    @property
    def curve(self) -> SignalCurve | None:
        fit = self.members[0].fit
        return fit if len(self.members) == 1 and isinstance(fit, SignalCurve) else None

    def positions(self, X: Floats) -> Floats:
        found = [_positions(each.fit.predict(X), self.span) for each in self.members]
        return np.array([each.share for each in self.members]) @ np.array(found)

    def interval(self, positions: Floats) -> Floats:
        """The estimate with its lower and upper bound, in rows, all within the range."""
        inside = positions.clip(0, 1)
        below = self.widths.at(inside)
        # If the truth is higher than the estimate, the noise is that of the higher level.
        above = np.maximum(below, self.widths.at(inside + below))
        doubt = self._doubt_of_shape(self.span.level_within(inside))
        lowest, highest = inside - below - doubt, inside + above + doubt
        return self.span.level_within(np.array([inside, lowest, highest]))

    def ceiling(self) -> float:
        """The level at which the signal saturates, if it does."""
        fitted = self.curve.ceiling() if self.curve else np.inf
        if self.plateau is None:
            return fitted
        return min(fitted, float(self.span.level(np.array(self.plateau))))

    def working_range(self) -> tuple[float, float]:
        """The positions between which an estimate is accepted.

        Noise carries half of an end's standards beyond it, so a little more than the range counts.
        """
        below, above = self.widths.at(np.array([0.0, 1.0])).clip(max=_MAX_OVERSHOOT)
        low = -below
        if self.limits:
            # A few blanks may agree by luck, so the interval must clear zero too.
            low = max(self.span.position(np.array(self.limits.threshold)), self.widths.sizes[0])
        return float(low), float(min(1 + above, self.span.position(np.array(self.ceiling()))))

    def _checks(self) -> Checks:
        return {
            "members": abs(sum(each.share for each in self.members) - 1) < 1e-6,
            "few_levels": self.few_levels is None or len(self.few_levels) > 1,
        }

    def _doubt_of_shape(self, y: Floats) -> Floats:
        """A curve with a parameter for each level meets them all, whatever lies between them."""
        doubt = np.zeros(len(y))
        for _, fit, share in self.members:
            if self.few_levels is not None and isinstance(fit, SignalCurve) and fit.half:
                is_unchecked = len(self.few_levels) <= 3 + (fit.power != 1)
                doubt += is_unchecked * share * fit.chord_gap(y, self.few_levels)
        return doubt


def fit_quantifier(
    X: Floats, y: Floats, span: Range, units: np.ndarray, folds: list[Fold], seed: int
) -> tuple[Quantifier, Floats]:
    """Also returns each sample's position, as estimated by a model that was chosen without it."""
    # Replicates share their errors, so they do not earn PLS more components.
    n_distinct = level_numbers(np.column_stack([units, y])).max() + 1
    n_components = np.clip(n_distinct // _UNITS_PER_COMPONENT, _MIN_COMPONENTS, _MAX_COMPONENTS)
    fits: dict[Candidate, Fit] = {}
    parts: dict[Candidate, list[Floats]] = defaultdict(list)
    for family in usable_families(y, int(np.count_nonzero(np.ptp(X, axis=0))), span):
        fits |= fit_family(family, X, y, span, n_components, seed)
        for train, held in folds:
            for method, fit in fit_family(family, X[train], y[train], span, n_components, seed):
                parts[method].append(_positions(fit.predict(X[held]), span))
    methods = sorted(method for method in fits if len(parts[method]) == len(folds))
    back, truth = np.argsort(np.concatenate([held for _, held in folds])), span.position(y)
    estimates = np.array([np.concatenate(parts[method])[back] for method in methods])
    errors, positions = estimates - truth, np.empty(len(y))
    # The winner's own errors are too small, since it won by them. So each fold gets another vote.
    for train, held in folds:
        positions[held] = _choose(methods, errors[:, train], units[train]) @ estimates[:, held]
    shares = _choose(methods, errors, units)
    members = [
        Member(methods[n], fits[methods[n]], float(shares[n]))
        for n in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    ]
    found = Quantifier(span, members, half_widths(positions, positions - truth, units, span))
    if len(levels := np.unique(y)) < MIN_LEVELS_HELD_OUT:
        found = replace(found, few_levels=levels)
    if span.low == 0 and (y == 0).any() and found.family != "mean":
        found = replace(found, limits=_limits(found.curve, X, y, span.level(shares @ estimates)))
    return found, positions


def _positions(estimates: Floats, span: Range) -> Floats:
    return span.position(estimates).clip(-_MARGIN, 1 + _MARGIN)


def find_plateau(quantifier: Quantifier, X: Floats, y: Floats, units: np.ndarray) -> float | None:
    """The least that the top standards may read, if their response has surely stalled.

    No model need follow a signal that a detector cuts off. Any stronger sample then reads as these
    standards do, which is well inside the range.
    """
    truth, estimates = quantifier.span.position(y), quantifier.positions(X)
    start = truth[truth < _TOP * truth.max() + 1e-9].max(initial=0)
    is_top = truth >= min(start, np.sort(truth)[-3:][0])
    if (count := is_top.sum()) < 3 or quantifier.family == "mean":
        return None

    def trend(values: Floats) -> tuple[float, float, float]:
        """The least and the most that the slope may be, and the scatter about it."""
        slope, offset = np.polyfit(truth[is_top], values[is_top], 1)
        misses = (values - offset - slope * truth)[is_top]
        n_independent = independent_count(misses, units[is_top])
        scatter = np.sqrt(misses @ misses / (count - 2)) + 1e-9
        error = scatter / np.sqrt(n_independent) / truth[is_top].std()
        margin = stats.t.ppf(COVERAGE, max(n_independent - 2, 1)) * error
        return slope - margin, slope + margin, scatter

    # A flexible model tells alike standards apart by their noise, so the signal is asked too.
    cells = unit_columns(X)
    signal = quantifier.curve.signal(X) if quantifier.curve else cells @ (cells.T @ truth)
    least, most, _ = trend(signal / (np.polyfit(truth, signal, 1)[0] or 1))
    _, steepest, scatter = trend(estimates)
    if steepest < _FLAT or (least <= 0 and most < _FLAT):
        return float(np.quantile(estimates[is_top], 0.1) - 2 * scatter)
    fit = quantifier.members[0].fit
    # An average saturates where its weightiest model does.
    if isinstance(fit, SignalCurve) and not quantifier.curve and fit.ceiling() < np.inf:
        return float(quantifier.span.position(np.array(fit.ceiling())))
    return None


def _choose(methods: list[Candidate], errors: Floats, units: np.ndarray) -> Floats:
    """Each method's share: all for the simplest that is not clearly worse, or else an average.

    Few standards cannot tell which of several good models of many features is best, and to pick
    one by luck costs more than to average them.
    """
    losses, units = errors**2, np.unique(units, return_inverse=True)[1]
    totals = losses.sum(axis=1) + 1e-12

    def is_near(method: int, other: Floats, n_errors: int, most: float) -> bool:
        """Whether the other gains under so many standard errors, and at ``most`` this share."""
        gains = np.bincount(units, losses[method] - other)
        return bool(
            gains.sum() <= min(n_errors * gains.std() * np.sqrt(len(gains)), most * totals[method])
        )

    def ties(method: int, other: Floats) -> bool:
        return bool(other.sum() + 1e-12 >= (1 - _MIN_GAIN) * totals[method])

    kinds = defaultdict(list)
    for n, method in enumerate(methods):
        kinds[method.family, method.view].append(n)
    finalists = []
    for own in kinds.values():
        least = losses[min(own, key=totals.__getitem__)]
        finalists.append(next(n for n in own if is_near(n, least, 1, 0.25)))
    finalists.sort(key=lambda n: (FAMILIES.index(methods[n].family), totals[n]))
    alone = np.eye(len(methods))
    has_one_feature = all(method.family != "pls" for method in methods)
    plain = [n for n in finalists if has_one_feature or methods[n].family in _PLAIN]
    best = min(plain, key=totals.__getitem__)
    curve = next(n for n in plain if is_near(n, losses[best], 2, 0.5) or ties(n, losses[best]))
    if totals[best] <= totals[finalists].min():
        return alone[curve]
    shares = np.zeros(len(methods))
    shares[finalists[1:]] = (totals[finalists].min() / totals[finalists[1:]]) ** 2
    shares[shares < _MIN_SHARE] = 0
    shares /= shares.sum()
    other = (shares @ errors) ** 2
    # Where little is left to explain, an equation is worth more than a somewhat smaller error.
    is_close = totals < _LITTLE_LEFT * totals[finalists[0]]
    if is_close[curve] and totals[curve] < _WORTH_OF_A_CURVE * other.sum():
        return alone[curve]
    for n in finalists:
        is_good = ties(n, other) or (is_close[n] and is_near(n, other, 1, 0.5))
        if is_good and methods[n].family != "kernel":
            return alone[n]
    return shares


def _limits(curve: SignalCurve | None, X: Floats, y: Floats, held_out: Floats) -> Limits:
    """ICH Q2: 3.3 and 10 times the blank's standard deviation, over the slope at the blank.

    A model of several features has no one signal, so its held-out estimates stand for it.
    """
    is_blank, levels = y == 0, np.unique(y)
    curve = curve if curve and curve.feature is not None else None
    signal, expected = (curve.signal(X), curve.expected(y)) if curve else (held_out, y)
    # Blanks that read alike were clipped or set to zero, and show no noise.
    differ = np.ptp(X[is_blank], axis=0).any() and np.ptp(signal[is_blank]) > 0
    from_blanks = bool(is_blank.sum() >= MIN_BLANKS and differ)
    if from_blanks:
        sigma = signal[is_blank].std(ddof=1)
    elif curve and not curve.span.is_geometric:
        sigma = curve.noise
    else:
        lowest = np.argsort(y, kind="stable")[is_blank.sum() :][:5]
        sigma = np.sqrt(np.mean((signal - expected)[lowest] ** 2))
    if curve is None:
        # A regression may flatten near its ends, which would make the blanks look steady.
        is_low = y <= max(levels[1], _SIGMAS[1] * sigma)
        slope = np.clip(np.polyfit(y[is_low], signal[is_low], 1)[0], 0.01, 1)
        blank = signal[is_blank].mean()
    else:
        # A logistic curve is flat or upright at zero, so its slope is that to the lowest standard.
        if curve.power == 1:
            slope = curve.gain / (curve.half or 1)
        else:
            slope = np.diff(curve.expected(levels[:2]))[0] / levels[1]
        blank = curve.solve(signal[is_blank].mean())
        sigma = max(sigma, _rounding_error(signal))
    lod, loq = (_SIGMAS * sigma / abs(slope)).tolist()
    return Limits(lod, loq, lod + max(float(blank), 0.0), from_blanks)


def _rounding_error(readings: Floats) -> float:
    """Readings may agree exactly, but they are no surer than their last digit.

    >>> round(_rounding_error(np.array([0, 0.1, 0.25])), 4)
    0.0029
    """
    exact = (n for n in range(_MAX_DECIMALS) if np.array_equal(readings.round(n), readings))
    return float(10.0 ** -next(exact, np.inf) / np.sqrt(12))
