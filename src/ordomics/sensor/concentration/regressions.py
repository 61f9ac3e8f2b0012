"""The models that turn responses into a level: a curve of one signal, PLS and kernel ridge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm, dtrsv
from scipy.linalg.lapack import dposv, dpstrf

from ordomics.arrays import Floats
from ordomics.results.archive import Checks, Key, Shape
from ordomics.sensor.concentration.curves import SignalCurve, best_feature, fit_curve
from ordomics.sensor.concentration.levels import MIN_LEVELS_HELD_OUT, Range

FAMILIES = ("mean", "curve", "summed", "pls", "kernel")
"""From the simplest up. "summed" is a curve of a weighted sum of the features."""

_MAX_LANDMARKS = 200
_GAMMAS = (0.05, 0.5)
_PENALTIES = np.array([1, 0.1, 1e-2, 1e-3, 1e-4])
_LEAST_PIVOT = 1e-13  # Below this, what a landmark adds to the others is rounding error.


class Candidate(NamedTuple):
    """One candidate: its family, and the settings that tell it from the family's others."""

    family: str
    view: str = ""
    settings: tuple[float, ...] = ()
    """Of two methods that differ only in these, the one that sorts first is the simpler."""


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


def usable_families(y: Floats, n_features: int, model: str) -> list[str]:
    """One signal gets a curve. A kernel could learn a few levels by heart."""
    if model != "auto" or n_features < 2:
        return ["mean", "pls" if model == "pls" else "curve"]
    has_levels = len(np.unique(y)) >= MIN_LEVELS_HELD_OUT and len(y) >= 15
    return [family for family in FAMILIES if has_levels or family != "kernel"]


def fit_family(
    family: str, X: Floats, y: Floats, span: Range, n_components: int, model: str, seed: int
) -> Iterator[tuple[Candidate, Fit]]:
    """The family's candidates that these samples can be fitted with."""
    if family == "mean":
        mean = span.level(span.position(y).mean())
        yield Candidate(family), replace(_scaled(X, "as given", span), intercept=float(mean))
    elif np.ptp(y) == 0 or not np.ptp(X, axis=0).any():
        return
    elif family == "curve":
        weights = (np.arange(X.shape[1]) == best_feature(X, y, span)).astype(float)
        if curve := fit_curve(X @ weights, y, span, model):
            yield Candidate(family), replace(curve, weights=weights)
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
                if curve := fit_curve(X @ weights, y, span):
                    yield method, replace(curve, weights=weights)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    """A matrix product is ten times as fast as cdist, and a run asks for a thousand of these."""
    squares = -2 * a @ b.T
    squares += (a**2).sum(axis=1)[:, None]
    squares += (b**2).sum(axis=1)
    return squares.clip(min=0, out=squares)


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
    from sklearn.cross_decomposition import PLSRegression  # One signal need not wait for it.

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
    picks = np.random.RandomState(seed % 2**32).permutation(len(goal))[:_MAX_LANDMARKS]
    distances, n_features = _squared_distances(cells[picks], cells), cells.shape[1]
    for gamma in _GAMMAS:
        # This is Nystroem's method with a pivoted Cholesky factor, which is far quicker than a
        # matrix's root. It drops the landmarks that the others account for.
        kernels = np.exp(-gamma * distances)
        factor, pivots, rank, _ = dpstrf(kernels[:, picks], _LEAST_PIVOT)
        factor, kept = factor[:rank, :rank], pivots[:rank] - 1
        terms = np.vstack([cells.T, dtrsm(1, factor, kernels[kept].T, side=1, overwrite_b=True).T])
        terms -= (means := terms.mean(axis=1))[:, None]
        products, right = terms @ terms.T, terms @ (goal - goal.mean())
        for penalty in _PENALTIES.tolist():
            own = dposv(products + penalty * np.eye(len(terms)), right)[1]
            yield (
                method._replace(settings=(-np.log10(penalty), gamma)),
                replace(
                    base,
                    intercept=float(goal.mean() - means @ own),
                    slopes=own[:n_features],
                    landmarks=cells[picks[kept]],
                    heights=dtrsv(factor, own[n_features:]),
                    gamma=gamma,
                ),
            )
