"""The calibration of one target: a model that inner folds choose, its intervals and its limits."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ordomics.arrays import Floats
from ordomics.learn.folds import Fold
from ordomics.report.concentration import figure_text
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.concentrations import ABOVE_RANGE, BELOW_LIMIT
from ordomics.sensor.concentration.curves import N_PARAMETERS, SignalCurve, unit_columns
from ordomics.sensor.concentration.levels import (
    COVERAGE,
    MIN_LEVELS_HELD_OUT,
    Range,
    Scatter,
    half_widths,
    independent_count,
    level_means,
    level_numbers,
    rounding_error,
)
from ordomics.sensor.concentration.regressions import (
    FAMILIES,
    Candidate,
    Fit,
    fit_family,
    usable_families,
)

MIN_BLANKS = 3

_MIN_FREEDOM = 4
"""With fewer blanks, the lowest levels are pooled until their replicates have this many."""
_SIGMAS = np.array([3.3, 10])
_MARGIN = 0.25
"""An estimate counts as at most this far outside the range, since a curve's may be infinite."""
_MAX_OVERSHOOT = 0.05
_TOP, _FLAT = 0.8, 0.5
"""From this share of the top standard's position up, a response with under this share of its
usual slope has stalled."""
_NEAR_PLATEAU = 0.8
"""The share of its whole rise from which a curve is too flat for errors of the level."""
_PROFILE_KNOTS = 33
_MIN_GAIN = 0.1
_LITTLE_LEFT = 0.05
_WORTH_OF_A_CURVE = 2.5
_MIN_SHARE = 0.02
_UNITS_PER_COMPONENT = 4
_MIN_COMPONENTS, _MAX_COMPONENTS = 3, 12


class Limits(NamedTuple):
    """The limits of detection and quantification."""

    lod: float
    loq: float
    sigma_from: str
    """The blanks, the lowest standards or the residuals."""
    is_raised: bool
    """Whether the blanks read above zero, and that was added."""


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
    hook: float | None = None
    """The level at which the signal peaks, if it falls again."""
    few_levels: Annotated[Floats | None, Shape(None)] = None
    """The standards' levels, if they were too few to hold any out."""

    @property
    def family(self) -> str:
        family = self.members[0].method.family if len(self.members) == 1 else "average"
        return self.curve.form.name if self.curve and family == "curve" else family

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
        low = self.span.position(np.array(self.limits.lod)) if self.limits else -below
        return float(low), float(min(1 + above, self.span.position(np.array(self.ceiling()))))

    def reasons(self, positions: Floats, statuses: np.ndarray) -> np.ndarray:
        """For each sample, why it is not accepted, or is only a trace."""
        below = f"Below the lowest standard, {self.span.low:g}. Without blanks there is no LOD."
        trace, loq, ceiling = "", -np.inf, max(self.ceiling(), self.span.low)
        if self.limits:
            loq = self.limits.loq
            below = f"Below the limit of detection, {figure_text(self.limits.lod)}."
            trace = f"Detected, but below the limit of quantification, {figure_text(loq)}."
        above = f"Above the highest standard, {self.span.high:g}."
        if self.hook is not None:
            above = f"Over {figure_text(ceiling)} a reading may be from beyond the hook."
        elif ceiling < self.span.high:
            above = f"The signal saturates over {figure_text(ceiling)}."
        cases = statuses == BELOW_LIMIT, statuses == ABOVE_RANGE, self.span.level(positions) < loq
        return np.select(cases, [below, f"{above} Dilute the sample.", trace], "")

    def _checks(self) -> Checks:
        return {
            "members": abs(sum(each.share for each in self.members) - 1) < 1e-6,
            "few_levels": self.few_levels is None or len(self.few_levels) > 1,
        }

    def _doubt_of_shape(self, y: Floats) -> Floats:
        """A curve with a parameter for each level meets them all, whatever lies between them."""
        doubt = np.zeros(len(y))
        for _, fit, share in self.members:
            if self.few_levels is not None and isinstance(fit, SignalCurve) and fit.form.half:
                is_unchecked = len(self.few_levels) <= N_PARAMETERS[fit.form.name]
                doubt += is_unchecked * share * fit.chord_gap(y, self.few_levels)
        return doubt


def fit_quantifier(
    X: Floats, y: Floats, span: Range, units: np.ndarray, folds: list[Fold], model: str, seed: int
) -> tuple[Quantifier, Floats]:
    """Also returns each sample's position, as estimated by a model that was chosen without it."""
    # Replicates share their errors, so they do not earn PLS more components.
    n_distinct = level_numbers(np.column_stack([units, y])).max() + 1
    n_components = np.clip(n_distinct // _UNITS_PER_COMPONENT, _MIN_COMPONENTS, _MAX_COMPONENTS)
    fits: dict[Candidate, Fit] = {}
    parts: dict[Candidate, list[Floats]] = defaultdict(list)
    for family in usable_families(y, int(np.count_nonzero(np.ptp(X, axis=0))), model):
        fits |= fit_family(family, X, y, span, n_components, model, seed)
        for train, held in folds:
            for method, fit in fit_family(
                family, X[train], y[train], span, n_components, model, seed
            ):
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
    if found.curve and found.curve.form.half and found.curve.form.at(y).max() > _NEAR_PLATEAU:
        found = replace(found, widths=_precision_profile(found.curve, X, y, positions, units))
    if len(levels := np.unique(y)) < MIN_LEVELS_HELD_OUT:
        found = replace(found, few_levels=levels)
    if span.low == 0 and (y == 0).any() and found.family != "mean":
        found = replace(found, limits=_limits(found.curve, X, y, span.level(shares @ estimates)))
    return found, positions


def _precision_profile(
    curve: SignalCurve, X: Floats, y: Floats, held_out: Floats, units: np.ndarray
) -> Scatter:
    """Errors are measured in the signal. Those of a plateau's levels would widen the middle too."""
    span, knots = curve.span, np.linspace(0, 1, _PROFILE_KNOTS)
    is_inside = (held_out > 0) & (held_out < 1)
    read = np.where(is_inside, curve.expected(span.level_within(held_out)), curve.signal(X))
    errors = (read - curve.expected(y)) / curve.noise_at(y)
    widths = half_widths(span.position(y), errors, units, replace(span, is_geometric=False))
    levels = span.level_within(knots)
    reach = widths.at(knots) * curve.noise_at(levels) * np.array([[-1], [1]])
    ends = span.position(curve.solve(curve.expected(levels) + reach)).clip(knots - 1, knots + 1)
    return Scatter(knots, np.abs(ends - knots).mean(axis=0)).times(1)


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
        margin = stdtrit(max(n_independent - 2, 1), COVERAGE) * error
        return slope - margin, slope + margin, scatter

    # A flexible model tells alike standards apart by their noise, so the signal is asked too.
    cells = unit_columns(X)
    signal = quantifier.curve.signal(X) if quantifier.curve else cells @ (cells.T @ truth)
    least, most, _ = trend(signal / (np.polyfit(truth, signal, 1)[0] or 1))
    _, steepest, scatter = trend(estimates)
    if steepest < _FLAT or (least <= 0 and most < _FLAT):
        if not (curve := quantifier.curve):
            return float(np.quantile(estimates[is_top], 0.1) - 2 * scatter)
        # On a curve's plateau the estimates scatter wildly, though the signals do not.
        rising = np.sign(curve.gain) * signal
        lowest = np.sign(curve.gain) * (np.quantile(rising[is_top], 0.1) - 2 * trend(rising)[2])
        return float(_positions(curve.solve(lowest), quantifier.span))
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
    # The mean comes first. Where it is no worse, the calibration is useless.
    if len(finalists) == 1 or totals[finalists[0]] <= totals[finalists].min():
        return alone[finalists[0]]
    curve = finalists[1]
    if totals[curve] <= totals[finalists].min():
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
    """The levels whose signals lie 3.3 and 10 standard deviations from the blank's.

    A model of several features has no one signal, so its held-out estimates stand for it.
    """
    is_blank, step = y == 0, y[y > 0].min()
    curve = curve if curve and curve.feature is not None else None
    signal = curve.signal(X) if curve else held_out
    # Blanks that read alike were clipped or set to zero, and show no noise.
    differ = np.ptp(X[is_blank], axis=0).any() and np.ptp(signal[is_blank]) > 0
    if is_blank.sum() >= MIN_BLANKS and differ:
        sigma, source = signal[is_blank].std(ddof=1), "blanks"
    elif curve:
        sigma, source = _lowest_noise(curve, signal[~is_blank | differ], y[~is_blank | differ])
    else:
        lowest = np.argsort(y, kind="stable")[is_blank.sum() :][:5]
        sigma, source = np.sqrt(np.mean((signal - y)[lowest] ** 2)), "lowest standards"
    excess = signal[is_blank].mean()
    if curve:
        sigma = max(sigma, rounding_error(signal))
        excess = (excess - curve.offset) * np.sign(curve.gain)
    # Blanks that surely read above zero would otherwise pass for detections.
    is_raised = bool(excess > 2 * sigma / np.sqrt(is_blank.sum()))
    rises = _SIGMAS * sigma + is_raised * excess
    if curve:
        # A logistic curve may be upright at zero, so under the lowest standard a chord counts too.
        chord = step * np.minimum(rises / abs(curve.expected(step) - curve.offset), 1)
        limits = curve.solve(curve.offset + np.sign(curve.gain) * rises)
        limits = np.maximum(limits, chord * (curve.form.power != 1))
    else:
        # A regression may flatten near its ends, which would make the blanks look steady.
        is_low = y <= max(step, _SIGMAS[1] * sigma)
        slope = np.clip(np.polyfit(y[is_low], signal[is_low], 1)[0], 0.01, 1)
        limits = _SIGMAS * sigma / slope + is_raised * excess
    return Limits(float(limits[0]), float(limits[1]), source, is_raised)


def _lowest_noise(curve: SignalCurve, signal: Floats, y: Floats) -> tuple[float, str]:
    """The scatter of the lowest levels' replicates, less the part that grows with the signal."""
    level_of, sizes, means = level_means(signal, y)
    deviations = signal - means[level_of]
    last = np.searchsorted(np.cumsum(sizes - 1), _MIN_FREEDOM)
    if last == len(sizes) or not deviations[level_of <= last].any():
        return float(curve.noise_at(np.array(curve.span.step))), "residuals"
    scaled = (deviations * curve.noise / curve.noise_at(y))[level_of <= last]
    return float(np.sqrt(scaled @ scaled / (len(scaled) - last - 1))), "lowest standards"
