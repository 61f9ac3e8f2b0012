"""Two reasons to answer "unknown": a sample is far from its gas, or something else fits better."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np

from ordomics.arrays import Floats
from ordomics.learn.confidence import distance_limit
from ordomics.learn.reduction import class_means
from ordomics.results.archive import Key, Shape
from ordomics.sensor.recognition.committee import Split
from ordomics.sensor.recognition.responses import ResponseScaler, Scaling

WEAKEST, STRONGEST = 0.25, 4.0
"""The strengths at which a gas is tried, relative to its mean response in training."""

_USUAL_SHARE = 0.9  # Radii from a few replicates give the distances a long tail.
_MAX_AXES = 50
_BLOCK_CELLS = 2**18


class Novelty:
    """A sample's distance from the centre of its gas, which is 1 at the limit of the usual.

    Distances are in the class's radii: a strong gas scatters far more than a weak one.
    """

    scaler_: Annotated[ResponseScaler, Key("scaling")]
    centres_: Annotated[Floats, Key("class_centres"), Shape("classes", "columns")]
    radii_: Annotated[Floats, Shape("classes")]
    limit_: float

    def __init__(self, scaling: Scaling = "as given", margin: float = 1.0) -> None:
        self.scaling, self.margin, self.limit_ = scaling, margin, 1.0

    def fit(self, X: Floats, y: np.ndarray, splits: Sequence[Split]) -> Self:
        distances = [
            Novelty(self.scaling)._measure(each.X, each.y).of(each.X_held, y[each.held])
            for each in splits
        ]
        self.limit_ = self.margin * distance_limit(np.concatenate(distances), _USUAL_SHARE)
        return self._measure(X, y)

    def of(self, X: Floats, called: np.ndarray) -> Floats:
        apart = self.scaler_.transform(X) - self.centres_[called]
        return np.linalg.norm(apart, axis=1) / self.radii_[called] / self.limit_

    def _measure(self, X: Floats, y: np.ndarray) -> Self:
        self.scaler_ = ResponseScaler(self.scaling).fit(X)
        cells, sizes = self.scaler_.transform(X), np.bincount(y)
        self.centres_ = class_means(cells, y)
        squares = np.bincount(y, ((cells - self.centres_[y]) ** 2).sum(axis=1))
        # One sample of a tight class is added to each class, whose own few may agree by luck.
        tight = np.quantile(squares / np.maximum(sizes - 1, 1), 0.1) or 1e-18
        self.radii_ = np.sqrt((squares + tight) / sizes)
        return self


class Interference:
    """How much better another gas, or a sum of two, fits a sample than the gas that was called.

    A weaker dose of one gas, or two gases at once, can land within the scatter of a third, where
    no distance gives it away. Responses are taken to scale and to add. Where they do not, others
    often fit the held-out samples too, and the limits rise until they refuse next to nothing.
    """

    scaler_: Annotated[ResponseScaler, Key("scaling")]
    centres_: Annotated[Floats, Key("class_centres"), Shape("classes", "columns")]
    units_: Annotated[Floats, Shape("columns")]
    axes_: Annotated[Floats, Shape("noise axes", "columns")]
    damping_: Annotated[Floats, Shape("noise axes")]
    limits_: Annotated[Floats, Shape(2)]

    def __init__(self, scaling: Scaling = "as given") -> None:
        self.scaling, self.limits_ = scaling, np.ones(2)

    def fit(self, X: Floats, y: np.ndarray, splits: Sequence[Split]) -> Self:
        gains = [
            Interference(self.scaling)._measure(each.X, each.y).excess(each.X_held, y[each.held])
            for each in splits
        ]
        usual = np.quantile(np.concatenate(gains), 0.95, axis=0, method="higher")
        # The margin grows with the usual gain, whose tail is the longer the fewer the features.
        self.limits_ = 1.02 * np.maximum(usual, 1) ** 1.5
        return self._measure(X, y)

    def excess(self, X: Floats, called: np.ndarray) -> Floats:
        """Samples x (another gas, a sum of two). Above 1, that alternative fits too well."""
        cells, centres = self._whitened(self.scaler_.filled(X)), self._whitened(self.centres_)
        step, gains = max(1, _BLOCK_CELLS // len(centres) ** 2), np.empty((len(X), 2))
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            singles, sums = misfits(cells[block], centres)
            is_called = called[block, None] == np.arange(len(centres))
            others = np.where(is_called, np.inf, singles).min(axis=1), sums.min(axis=1)
            gains[block] = singles[is_called][:, None] / np.column_stack(others)
        return gains / self.limits_

    def _measure(self, X: Floats, y: np.ndarray) -> Self:
        self.scaler_ = ResponseScaler().fit(X)
        cells = self.scaler_.filled(X)
        self.centres_ = class_means(cells, y)
        # Logs would not add, so readings that need them are only brought to one size.
        self.units_ = np.ones(X.shape[1]) if self.scaling == "as given" else self.scaler_.units_
        scatter = (cells - self.centres_[y]) / self.units_
        # Each class counts alike, or the strongest gas would decide what is noise.
        radii = np.sqrt(class_means((scatter**2).sum(axis=1), y))
        scatter /= np.where(radii > 0, radii, 1)[y, None]
        _, spreads, axes = np.linalg.svd(scatter, full_matrices=False)
        mean = (spreads**2).sum() / X.shape[1] or 1.0
        self.axes_ = axes[:_MAX_AXES]
        self.damping_ = 1 - np.sqrt(mean / (mean + spreads[:_MAX_AXES] ** 2))
        return self

    def _whitened(self, X: Floats) -> Floats:
        """The directions in which replicates differ count for less."""
        cells = X / self.units_
        return cells - (cells @ self.axes_.T * self.damping_) @ self.axes_


def misfits(X: Floats, centres: Floats) -> tuple[Floats, Floats]:
    """The least distance of each sample from each centre and each sum of two, at any strengths.

    This is bounded least squares in closed form, since a solver would be called for each sample
    and each pair of gases.
    """
    lengths, dots, gram = (X**2).sum(axis=1, keepdims=True), X @ centres.T, centres @ centres.T
    floor = 1e-12 * (lengths + gram.diagonal().mean()) + 1e-300
    squares = gram.diagonal() + 1e-300

    def bounded(strengths: Floats) -> Floats:
        return np.clip(strengths, WEAKEST, STRONGEST)

    alone = bounded(dots / squares)
    singles = lengths - alone * (2 * dots - alone * squares)
    i, j = np.triu_indices(len(centres), 1)
    xi, xj, ii, jj, ij = dots[:, i], dots[:, j], squares[i], squares[j], gram[i, j]
    # The best first strength is the free one, or else lies where the second is at a bound.
    free = (xi * jj - xj * ij) / np.maximum(ii * jj - ij**2, 1e-12 * ii * jj + 1e-300)
    sums = np.full(xi.shape, np.inf)
    for a in map(bounded, (free, (xi - WEAKEST * ij) / ii, (xi - STRONGEST * ij) / ii)):
        b = bounded((xj - a * ij) / jj)
        fit = a * (a * ii + 2 * b * ij - 2 * xi) + b * (b * jj - 2 * xj)
        sums = np.minimum(sums, lengths + fit)
    return np.sqrt(np.maximum(singles, floor)), np.sqrt(np.maximum(sums, floor))
