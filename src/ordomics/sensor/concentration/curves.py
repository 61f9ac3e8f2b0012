"""The classical calibration: a curve of one signal, fitted by weighted least squares."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.special import expit, fdtri, stdtrit

from ordomics.arrays import Floats
from ordomics.results.archive import Checks, Key, Shape
from ordomics.sensor.concentration.levels import Range, level_means
from ordomics.stats import ranked

N_PARAMETERS = {"line": 2, "log-line": 2, "langmuir": 3, "4pl": 4, "5pl": 5}

_CHANCE = 0.02
"""A line is set against three richer curves, so each test is a little stricter than usual."""
_POWERS = (0.3, 0.5, 0.7, 1, 1.5, 2, 3, 6, 20)
_ASYMMETRIES = (0.1, 10)
_MIN_TO_WEIGH = 6
_MAX_LOW_NOISE = 4
"""The lowest standard is taken to scatter at most this many times as much as a blank."""


class Form(NamedTuple):
    """The shape 1 - (1 + (c / half)^power)^-asymmetry, which rises from 0 to 1.

    Without a ``half`` it is the level c itself or, with a ``power`` of 0, its logarithm.
    """

    half: float | None
    power: float = 1.0
    asymmetry: float = 1.0

    @property
    def name(self) -> str:
        if self.half is None:
            return "line" if self.power else "log-line"
        return "5pl" if self.asymmetry != 1 else "4pl" if self.power != 1 else "langmuir"

    def at(self, y: Floats) -> Floats:
        if self.half is None:
            return y if self.power else np.log10(y)
        logs = np.logaddexp(0, self.power * np.log(np.maximum(y, 1e-300) / self.half))
        return -np.expm1(-self.asymmetry * logs)

    def _checks(self) -> Checks:
        return {
            "power": self.power in (0, 1) if self.half is None else min(*self[1:], self.half) > 0
        }


@dataclass(frozen=True, eq=False)
class SignalCurve:
    """signal = offset + gain * form(level), which is solved for the level."""

    _kind = "curve"
    weights: Annotated[Floats, Shape("used")]
    """The signal is the sum of the features with these weights. Mostly it is one feature."""
    offset: float
    gain: float
    form: Form
    noise: float
    """The standard deviation of the signal about the curve, at the lowest level."""
    growth: float
    """Another part of the noise is this share of the signal's rise (Rocke and Lorenzato)."""
    span: Annotated[Range, Key("range")]

    def signal(self, X: Floats) -> Floats:
        return X @ self.weights

    def expected(self, y: Floats) -> Floats:
        return self.offset + self.gain * self.form.at(y)

    def noise_at(self, y: Floats) -> Floats:
        rise = self.expected(y) - self.expected(np.array(self.span.low))
        return np.hypot(self.noise, self.growth * rise)

    def predict(self, X: Floats) -> Floats:
        return self.solve(self.signal(X))

    def solve(self, signal: Floats) -> Floats:
        shape, (half, power, asymmetry) = (signal - self.offset) / self.gain, self.form
        if half is None:
            return shape if power else 10 ** shape.clip(max=300)
        odds = np.expm1(-np.log1p(-shape.clip(0, 1 - 1e-9)) / asymmetry)
        # Blanks scatter to both sides of zero, so the curve goes on along its first chord.
        chord = self.form.at(np.array(self.span.step)) / self.span.step
        return half * odds.clip(max=1e60) ** (1 / power) + shape.clip(max=0) / chord

    @property
    def feature(self) -> int | None:
        """The feature that is the signal, unless that is a sum of several."""
        used = np.flatnonzero(self.weights)
        return int(used[0]) if len(used) == 1 else None

    def chord_gap(self, y: Floats, levels: Floats) -> Floats:
        """How far the curve lies from straight lines between its points at these ``levels``."""
        straight = np.interp(self.form.at(y), self.form.at(levels), levels)
        return np.abs(self.span.position(straight) - self.span.position(y))

    def ceiling(self) -> float:
        """The level above which noise hides the difference from a saturated signal."""
        if self.form.half is None:
            return np.inf
        share = 1 - min(3 * float(self.noise_at(np.array(self.span.high))) / abs(self.gain), 0.25)
        return float(self.solve(np.array(self.offset + share * self.gain)))

    def _checks(self) -> Checks:
        return {"gain": self.gain != 0}


def fit_curve(signal: Floats, y: Floats, span: Range, model: str = "auto") -> SignalCurve | None:
    """The named curve, or else the simplest that no other beats by an F-test. None if it is flat.

    A curve needs a level for each parameter, and a standard to spare.
    """
    most = min(len(np.unique(y)), len(y) - 1) if span.low >= 0 else 0
    names = [
        name
        for name, count in N_PARAMETERS.items()
        if name == "line" or (count <= most and (name != "log-line" or span.low > 0))
    ]
    names = names if model == "auto" else [model]
    # All curves get the same weights, so that their errors compare.
    knee = _knee(signal, y, span)
    scatter = np.hypot(1, _rises(signal, y) / knee)
    fits = [_fit(name, signal, y, span, scatter) for name in names]
    counts = np.array([N_PARAMETERS[name] for name in names])
    losses = np.array([loss for _, loss in fits]) + 1e-24 * (signal @ signal) + 1e-300
    free, extra = np.maximum(len(y) - counts, 1), counts - counts[:, None]
    ratios = (losses[:, None] - losses) / np.maximum(extra, 1) / (losses / free)
    is_beaten = (extra > 0) & (ratios > fdtri(np.maximum(extra, 1), free, 1 - _CHANCE))
    best = min(np.flatnonzero(~is_beaten.any(axis=1)), key=lambda n: (counts[n], losses[n]))
    curve, noise = fits[best][0], float(np.sqrt(losses[best] / free[best]))
    return replace(curve, noise=noise, growth=noise / knee) if curve.gain else None


def best_feature(X: Floats, y: Floats, span: Range) -> int:
    """The one that follows some curve best."""
    forms = _starts("4pl" if span.low >= 0 else "line", span)
    return int(np.abs(unit_columns(_shapes(forms, y)).T @ unit_columns(X)).max(axis=0).argmax())


def hooked(signal: Floats, y: Floats) -> np.ndarray:
    """The standards past the signal's peak, if it surely falls again, as in a sandwich assay."""
    levels, (level_of, _, means) = np.unique(y), level_means(signal, y)
    peak = int(np.abs(means - means[0]).argmax())
    is_past, n_peak = level_of > peak, np.sum(level_of == peak)
    if peak < 2 or not is_past.any() or (n_before := np.sum(~is_past)) < 5:
        return is_past & False
    if not (curve := fit_curve(signal[~is_past], y[~is_past], Range.of(y[~is_past]))):
        return is_past & False
    # One slipped well is no hook, so even the highest replicate must have fallen.
    rise, top = means[peak] - means[0], signal[y == levels[-1]]
    fall = np.min(np.sign(rise) * (means[peak] - top))
    errors = fall / (curve.noise_at(levels[peak]) * np.sqrt(1 / n_peak + 1 / len(top)))
    # On a plateau the peak is the luckiest of several levels, so a small fall must be very sure.
    needed = stdtrit(max(n_before - N_PARAMETERS[curve.form.name], 2), 0.9995)
    return is_past & (errors > (min(needed, 4) if fall > abs(rise) / 4 else needed))


def unit_columns(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return centred / np.where(np.ptp(columns, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def centred_ranks(columns: Floats) -> Floats:
    return np.column_stack([ranked(each).leads / 2 for each in columns.T])


def _rises(signal: Floats, y: Floats) -> Floats:
    """How far each standard's level has moved the signal. No curve is needed for that."""
    level_of, _, means = level_means(signal, y)
    return np.maximum.accumulate(np.abs(means - means[0]))[level_of]


def _knee(signal: Floats, y: Floats, span: Range) -> float:
    """The rise at which the two parts of the noise are equal, by restricted maximum likelihood.

    It is infinite unless the noise surely grows. Replicates show that, or else neighbours do. In a
    dilution series of single standards, which can hardly show it, a sign of it is enough.
    """
    rises, order = _rises(signal, y), np.argsort(y, kind="stable")
    level_of, sizes, means = level_means(signal, y)
    if not rises.any() or len(y) < _MIN_TO_WEIGH:
        return np.inf
    has_replicates = (sizes - 1).sum() >= _MIN_TO_WEIGH - 2
    least = rises[rises > 0].min() / (_MAX_LOW_NOISE if has_replicates else 1)
    knees = np.append(np.inf, np.geomspace(rises.max(), least, 16))
    if has_replicates:
        squares, free = (signal - means[level_of]) ** 2, 1 - 1 / sizes[level_of]
    else:
        # Each standard is set against the line between its neighbours (Gasser's estimate).
        form = _fit(
            "4pl" if span.low >= 0 else "line", signal, y, span, np.hypot(1, rises / knees[8])
        )[0].form
        places, own = form.at(y)[order], signal[order]
        left = (places[2:] - places[1:-1]) / np.maximum(places[2:] - places[:-2], 1e-300)
        misses = left * own[:-2] + (1 - left) * own[2:] - own[1:-1]
        squares, free = misses**2 / (1 + left**2 + (1 - left) ** 2), np.full(len(misses), 0.5)
        squares, rises = squares * free, rises[order][1:-1]
    variances = 1 + (rises / knees[:, None]) ** 2
    losses = (squares / variances).sum(axis=1) + 1e-24 * (signal @ signal)
    deviances = free.sum() * np.log(losses) + np.log(variances) @ free
    is_likely = not has_replicates and span.is_geometric and knees[1] > 10 * knees[-1]
    if deviances[0] - deviances.min() < 2.7 * (not is_likely):  # That is a test at 5%.
        return np.inf
    return float(knees[deviances.argmin()])


def _starts(name: str, span: Range) -> list[Form]:
    if N_PARAMETERS[name] == 2:
        return [Form(None, float(name == "line"))]
    halves = np.geomspace(span.step / 2, 100 * span.high, 16)
    return [Form(half, p) for half in halves for p in ([1.0] if name == "langmuir" else _POWERS)]


def _shapes(forms: list[Form], y: Floats) -> Floats:
    levels, level_of = np.unique(y, return_inverse=True)
    if forms[-1].half is None:
        return forms[0].at(y)[:, None]
    halves, powers, _ = np.array(forms).T
    return expit(powers * np.log(np.maximum(levels, 1e-300)[:, None] / halves))[level_of]


def _fit(
    name: str, signal: Floats, y: Floats, span: Range, scatter: Floats
) -> tuple[SignalCurve, float]:
    """The curve and its weighted sum of squares. Offset and gain follow from the form."""
    # Replicates share a weight, so their means give the same fit, and far sooner.
    level_of, sizes, means = level_means(signal, y)
    y, first = np.unique(y, return_index=True)
    within = (((signal - means[level_of]) / scatter) ** 2).sum()
    signal, scatter = means, scatter[first] / np.sqrt(sizes)
    shares, starts = scatter**-2 / (scatter**-2).sum(), _starts(name, span)
    shapes = _shapes(starts, y)
    moves = (shapes - shares @ shapes) / scatter[:, None]
    form = starts[
        np.argmax(np.abs(signal / scatter @ moves) / (np.linalg.norm(moves, axis=0) + 1e-300))
    ]
    bounds = np.log([(span.step / 10, 1000 * abs(span.high) or 1), _POWERS[::8], _ASYMMETRIES]).T

    def bounded(logs: Floats) -> Form:
        return Form(*np.exp(logs.clip(*bounds[:, : len(logs)])).tolist())

    def line(form: Form) -> tuple[float, float, Floats]:
        """Called so often that polyfit would triple a run."""
        shape = form.at(y)
        moments = shares * (shape - shares @ shape)
        gain = moments @ (signal - shares @ signal) / (moments @ shape or np.inf)
        offset = shares @ (signal - gain * shape)
        return float(offset), float(gain), (signal - offset - gain * shape) / scatter

    if form.half is not None:
        start = np.log(np.array(form)[: N_PARAMETERS[name] - 2])
        # With full_output, a search that stops early gives its best point and no warning.
        with np.errstate(over="ignore", invalid="ignore"):  # Its unused covariance may overflow.
            found = leastsq(
                lambda logs: np.append(line(bounded(logs))[2], np.sqrt(within)),
                start + 1e-3,
                full_output=True,
                ftol=1e-6,
                maxfev=100,
                epsfcn=1e-10,
            )
        form = bounded(found[0])
    offset, gain, misses = line(form)
    return SignalCurve(np.ones(1), offset, gain, form, 0.0, 0.0, span), float(
        misses @ misses + within
    )
