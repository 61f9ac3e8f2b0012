"""The models that turn responses into a level: curves of one signal, PLS and kernel ridge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.special import expit
from sklearn.cross_decomposition import PLSRegression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import ridge_regression

from ordomics.arrays import Floats
from ordomics.results.archive import Checks, Key, Shape
from ordomics.sensor.concentration.levels import MIN_LEVELS_HELD_OUT, Range

OF_ONE_FEATURE = ("line", "logarithm", "langmuir", "logistic")
FAMILIES = ("mean", *OF_ONE_FEATURE, "summed", "pls", "kernel")
"""From the simplest up. "summed" is a saturating curve of a weighted sum of the features."""

_MAX_LANDMARKS = 200
_GAMMAS = (0.05, 0.5)
_PENALTIES = np.array([1, 0.1, 1e-2, 1e-3, 1e-4])
_POWERS = (0.3, 0.5, 0.7, 1, 1.5, 2, 3, 6, 20)


class Candidate(NamedTuple):
    """One candidate: its family, and the settings that tell it from the family's others."""

    family: str
    view: str = ""
    settings: tuple[float, ...] = ()
    """Of two methods that differ only in these, the one that sorts first is the simpler."""

    def _checks(self) -> Checks:
        return {"family": self.family in FAMILIES}


@dataclass(frozen=True, eq=False)
class SignalCurve:
    """The classical calibration: signal = offset + gain * shape(level), solved for the level.

    The shape is c^power / (half^power + c^power). Without a ``half`` it is the level itself or,
    with a ``power`` of 0, its logarithm.
    """

    _kind = "curve"
    weights: Annotated[Floats, Shape("used")]
    """The signal is the sum of the features with these weights. Mostly it is one feature."""
    offset: float
    gain: float
    half: float | None
    power: float
    noise: float
    """The standard deviation of the signal about the curve."""
    span: Annotated[Range, Key("range")]

    def signal(self, X: Floats) -> Floats:
        return X @ self.weights

    def expected(self, y: Floats) -> Floats:
        return self.offset + self.gain * _shape(y, self.half, self.power)

    def predict(self, X: Floats) -> Floats:
        return self.solve(self.signal(X))

    def solve(self, signal: Floats) -> Floats:
        shape = (signal - self.offset) / self.gain
        if self.half is None:
            return shape if self.power else 10 ** shape.clip(max=300)
        inside = shape.clip(0, 1 - 1e-9)
        # Blanks scatter to both sides of zero, so the curve goes on along its first chord.
        chord = _shape(np.array(self.span.step), self.half, self.power) / self.span.step
        return self.half * (inside / (1 - inside)) ** (1 / self.power) + shape.clip(max=0) / chord

    @property
    def feature(self) -> int | None:
        """The feature that is the signal, unless that is a sum of several."""
        used = np.flatnonzero(self.weights)
        return int(used[0]) if len(used) == 1 else None

    def chord_gap(self, y: Floats, levels: Floats) -> Floats:
        """How far the curve lies from straight lines between its points at these ``levels``."""
        own, known = (_shape(each, self.half, self.power) for each in (y, levels))
        straight = np.interp(own, known, levels)
        return np.abs(self.span.position(straight) - self.span.position(y))

    def ceiling(self) -> float:
        """The level above which noise hides the difference from a saturated signal."""
        if self.half is None:
            return np.inf
        share = 1 - min(3 * self.noise / abs(self.gain), 0.25)
        return float(self.solve(np.array(self.offset + share * self.gain)))

    def _checks(self) -> Checks:
        has_shape = self.power in (0, 1) if self.half is None else min(self.power, self.half) > 0
        return {"gain": self.gain != 0, "power": has_shape}


@dataclass(frozen=True, eq=False)
class Regression:
    """The inverse calibration: a linear function of the scaled features, and of RBF kernels."""

    _kind = "regression"
    units: Annotated[Floats | None, Shape("used")]
    """If given, features and level are on a log scale: asinh, which takes any sign."""
    centres: Annotated[Floats, Shape("used")]
    spreads: Annotated[Floats, Shape("used")]
    intercept: float
    slopes: Annotated[Floats, Shape("used")]
    landmarks: Annotated[Floats, Shape("landmarks", "used")]
    heights: Annotated[Floats, Shape("landmarks")]
    gamma: float
    span: Annotated[Range, Key("range")]

    def cells(self, X: Floats) -> Floats:
        logs = X if self.units is None else np.arcsinh(X / self.units)
        return (logs - self.centres) / self.spreads

    def predict(self, X: Floats) -> Floats:
        cells = self.cells(X)
        kernels = np.exp(-self.gamma * _squared_distances(cells, self.landmarks))
        found = self.intercept + cells @ self.slopes + kernels @ self.heights
        return found if self.units is None else np.sinh(found.clip(-50, 50)) * self.span.step

    def _checks(self) -> Checks:
        return {
            "units": self.units is None or self.units.min() > 0,
            "spreads": self.spreads.min() > 0,
        }


Fit = SignalCurve | Regression


def usable_families(y: Floats, n_features: int, span: Range) -> list[str]:
    """A curve needs a level for each parameter, and a standard to spare.

    A kernel could learn a few levels by heart.
    """
    n_levels = len(np.unique(y))
    n_parameters = min(n_levels, len(y) - 1) if span.low >= 0 else 0
    is_usable = {
        "logarithm": span.low > 0 and n_levels >= 3,
        "langmuir": n_parameters >= 3,
        "logistic": n_parameters >= 4,
        "summed": n_parameters >= 3 and n_features > 1,
        "pls": n_features > 1,
        "kernel": n_levels >= MIN_LEVELS_HELD_OUT and len(y) >= 15,
    }
    return [family for family in FAMILIES if is_usable.get(family, True)]


def fit_family(
    family: str, X: Floats, y: Floats, span: Range, n_components: int, seed: int
) -> Iterator[tuple[Candidate, Fit]]:
    """The family's candidates that these samples can be fitted with."""
    if family == "mean":
        mean = span.level(span.position(y).mean())
        yield Candidate(family), replace(_scaled(X, "as given", span), intercept=float(mean))
    elif np.ptp(y) == 0 or not np.ptp(X, axis=0).any():
        return
    elif family in OF_ONE_FEATURE:
        yield from _curves(Candidate(family), family, X, None, y, span)
    else:
        takes_logs = span.low >= 0 and family != "summed"
        for view in ["as given", "standardised", "logs"][: 2 + takes_logs]:
            base, method = _scaled(X, view, span), Candidate(family, view)
            cells, goal = base.cells(X), np.arcsinh(y / span.step) if view == "logs" else y
            if family == "pls":
                yield from _pls(method, base, cells, goal, n_components)
            elif family == "kernel":
                yield from _kernels(method, base, cells, goal, seed)
            else:
                # These are the weights of the first PLS component.
                weights = cells.T @ span.position(y) / base.spreads
                weights /= np.linalg.norm(weights) or 1
                for form in ("langmuir", "logistic")[: 1 + (len(np.unique(y)) > 3)]:
                    own = method._replace(settings=(float(form == "logistic"),))
                    yield from _curves(own, form, X, weights, y, span)


def _shape(y: Floats, half: float | None, power: float) -> Floats:
    if half is None:
        return y if power else np.log10(y)
    return expit(power * np.log(np.maximum(y, 1e-300) / half))


def _curves(
    method: Candidate, form: str, X: Floats, weights: Floats | None, y: Floats, span: Range
) -> Iterator[tuple[Candidate, SignalCurve]]:
    """Without ``weights``, the signal is the feature that a curve of this form fits best."""
    halves = np.geomspace(span.step / 2, 100 * span.high, 16)
    starts: list[tuple[float | None, float]] = [(None, float(form == "line"))]
    if form in ("langmuir", "logistic"):
        starts = [(h, p) for h in halves for p in (_POWERS if form == "logistic" else [1.0])]
    levels, level_of = np.unique(y, return_inverse=True)
    shapes = np.column_stack([_shape(levels, *start) for start in starts])[level_of]
    signals = X if weights is None else (X @ weights)[:, None]
    agreement = np.abs(unit_columns(shapes).T @ unit_columns(signals))
    start, column = np.unravel_index(agreement.argmax(), agreement.shape)
    if weights is None:
        weights = (np.arange(X.shape[1]) == column).astype(float)
    signal, (half, power), scatter = signals[:, column], starts[start], np.ones(len(y))
    # In a dilution series the noise often grows with the signal, so a weighted fit is tried too.
    for is_weighted in range(1 + (span.is_geometric and form != "logarithm")):
        if is_weighted:
            # A fit without weights may miss the low levels, so this one takes nothing from it.
            means = np.bincount(level_of, signal) / np.bincount(level_of)
            rises = np.maximum.accumulate(np.abs(means - means[0]))
            scatter = (rises + rises[rises > 0].min(initial=rises[-1] or 1))[level_of]
            shares = scatter**-2 / (scatter**-2).sum()
            moves = (shapes - shares @ shapes) / scatter[:, None]
            fits = np.abs(signal / scatter @ moves) / (np.linalg.norm(moves, axis=0) + 1e-300)
            half, power = starts[fits.argmax()]
        if half is not None:
            half, power = _bend(y, signal, scatter, (half, power), form == "logistic", span)
        shape = _shape(y, half, power)
        offset, gain = _line(shape, signal, scatter)
        misses = signal - offset - gain * shape
        noise = np.sqrt(misses @ misses / max(len(y) - 2, 1))
        if gain:
            curve = SignalCurve(weights, offset, gain, half, power, float(noise), span)
            yield method._replace(settings=(*method.settings, is_weighted)), curve


def _bend(
    y: Floats,
    signal: Floats,
    scatter: Floats,
    start: tuple[float, float],
    has_power: bool,
    span: Range,
) -> tuple[float, float]:
    """The half-saturating level and the power. Offset and gain follow from them by a line."""
    bounds = np.log([[span.step / 10, _POWERS[0]], [1000 * span.high, _POWERS[-1]]])

    def bounded(logs: Floats) -> tuple[float, float]:
        half, power = np.exp(np.append(logs, 0)[:2].clip(*bounds)).tolist()
        return half, power

    def misses(logs: Floats) -> Floats:
        shape = _shape(y, *bounded(logs))
        offset, gain = _line(shape, signal, scatter)
        return (signal - offset - gain * shape) / scatter

    first = np.log(start)[: 1 + has_power]
    # With full_output, a search that stops early gives its best point and no warning.
    with np.errstate(over="ignore", invalid="ignore"):  # Its covariance, unused here, may overflow.
        found = leastsq(misses, first, full_output=True, ftol=1e-5, maxfev=40, epsfcn=1e-10)
    return bounded(found[0])


def _line(x: Floats, signal: Floats, scatter: Floats) -> tuple[float, float]:
    """Weighted least squares. A curve's fit calls this so often that polyfit would triple a run."""
    shares = scatter**-2 / (scatter**-2).sum()
    x_mean, signal_mean = shares @ x, shares @ signal
    moments = shares * (x - x_mean)
    gain = moments @ (signal - signal_mean) / (moments @ (x - x_mean) or np.inf)
    return float(signal_mean - gain * x_mean), float(gain)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    """A matrix product is ten times as fast as cdist, and a run asks for a thousand of these."""
    return ((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T).clip(min=0)


def unit_columns(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return centred / np.where(np.ptp(columns, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def _scaled(X: Floats, view: str, span: Range) -> Regression:
    """A regression with no terms yet, whose cells have a total variance of 1."""
    units = None
    if view == "logs":
        typical = np.median(np.abs(X), axis=0)
        has_one_sign = (X > 0).all(axis=0) | (X < 0).all(axis=0)
        units = np.where(typical > 0, typical, 1) / np.where(has_one_sign, 100, 1)
    logs = X if units is None else np.arcsinh(X / units)
    spreads = np.where(np.ptp(logs, axis=0) > 0, logs.std(axis=0), 0)
    if view == "as given":
        spreads = np.full(len(spreads), np.linalg.norm(spreads))
    else:
        spreads = spreads * np.sqrt(len(spreads))
    spreads, n = np.where(spreads > 0, spreads, 1), X.shape[1]
    return Regression(
        units,
        logs.mean(axis=0),
        spreads,
        0.0,
        np.zeros(n),
        np.zeros((0, n)),
        np.zeros(0),
        0.0,
        span,
    )


def _pls(
    method: Candidate, base: Regression, cells: Floats, goal: Floats, n_components: int
) -> Iterator[tuple[Candidate, Regression]]:
    """The components are nested, so one fit gives the models with fewer of them too."""
    rank = np.linalg.matrix_rank(cells[:: len(cells) // 100 + 1], rtol=1e-7)
    count = int(max(1, min(n_components, rank, len(goal) // 2)))
    if np.abs(cells.T @ (goal - goal.mean())).max() < 1e-9 * goal.std():
        return
    fitted = PLSRegression(count, scale=False).fit(cells, goal / goal.std())
    slopes = np.cumsum(fitted.x_rotations_ * fitted.y_loadings_, axis=1) * goal.std()
    for n, own in enumerate(slopes.T, 1):
        yield (
            method._replace(settings=(n,)),
            replace(base, intercept=float(goal.mean()), slopes=own),
        )


def _kernels(
    method: Candidate, base: Regression, cells: Floats, goal: Floats, seed: int
) -> Iterator[tuple[Candidate, Regression]]:
    """A linear term keeps a response beyond the kernels from being read as a middling one."""
    count, n_features = min(_MAX_LANDMARKS, len(goal)), cells.shape[1]
    goals = np.tile(goal - goal.mean(), (len(_PENALTIES), 1)).T
    for gamma in _GAMMAS:
        basis = Nystroem(gamma=gamma, n_components=count, random_state=seed % 2**32)
        terms = np.hstack([cells, basis.fit_transform(cells)])
        means = terms.mean(axis=0)
        solved = ridge_regression(terms - means, goals, _PENALTIES, solver="cholesky")
        for penalty, own in zip(_PENALTIES.tolist(), solved, strict=True):
            yield (
                method._replace(settings=(-np.log10(penalty), gamma)),
                replace(
                    base,
                    intercept=float(goal.mean() - means @ own),
                    slopes=own[:n_features],
                    landmarks=basis.components_,
                    heights=basis.normalization_.T @ own[n_features:],
                    gamma=gamma,
                ),
            )
