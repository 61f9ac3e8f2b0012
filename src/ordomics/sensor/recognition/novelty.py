"""The reasons to refuse a call: a sample is far from its gas, or something else fits better."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from ordomics.arrays import Floats
from ordomics.learn.refusal import FAR, Check, ClassDistance
from ordomics.results.archive import Key
from ordomics.sensor.recognition.responses import ResponseScaler, Scaling

WEAKEST, STRONGEST = 0.25, 4.0
"""The strengths at which a gas is tried, relative to its mean response in training."""

_BLOCK_CELLS = 2**18
_AS_GOOD = 1.02
"""An alternative has more freedom, so it may fit a trifle better by chance."""


class GasDistance(NamedTuple):
    """The distance from a gas, with the responses scaled in one way."""

    scaler: Annotated[ResponseScaler, Key("scaling")]
    distance: ClassDistance

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray, scaling: Scaling) -> Self:
        scaler = ResponseScaler(scaling).fit(X)
        # Sensors that need logs age along directions in which replicates hardly differ.
        return cls(scaler, ClassDistance.fit(scaler.transform(X), y, whiten=scaling == "as given"))

    def of(self, X: Floats, called: np.ndarray) -> Floats:
        return self.distance.of(self.scaler.transform(X), called)

    def gains(self, X: Floats, called: np.ndarray) -> Floats:
        """For another gas, and for a sum of two: how many times closer it fits each sample."""
        whitened = self.distance.covariance.whitened
        cells, centres = whitened(self.scaler.transform(X)), whitened(self.distance.centres)
        step, gains = max(1, _BLOCK_CELLS // len(centres) ** 2), np.empty((2, len(X)))
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            singles, sums = misfits(cells[block], centres)
            is_called = called[block, None] == np.arange(len(centres))
            others = np.where(is_called, np.inf, singles).min(axis=1), sums.min(axis=1)
            gains[:, block] = singles[is_called] / np.array(others)
        return gains


class GasChecks(NamedTuple):
    """All that a call of a gas must pass."""

    response: GasDistance
    pattern: GasDistance | None
    """Where doses vary they widen each class, and a foreign gas shows only in its pattern."""
    interference: GasDistance | None
    """A weaker dose of one gas, or two gases at once, can land within the scatter of a third. That
    shows only where responses scale and add, which readings that need logs do not."""

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray, scaling: Scaling, *, has_ratios: bool) -> Self:
        response = GasDistance.fit(X, y, scaling)
        pattern = GasDistance.fit(X, y, "log ratios") if has_ratios else None
        return cls(response, pattern, response if scaling == "as given" else None)

    def of(self, X: Floats, called: np.ndarray, stretch: Floats | float = 1.0) -> list[Check]:
        """``stretch`` multiplies the distances."""
        distances = filter(None, (self.response, self.pattern))
        checks = [Check(FAR, each.of(X, called) * stretch) for each in distances]
        if self.interference is not None:
            other, mixed = self.interference.gains(X, called)
            checks.append(
                Check("Another class, at another strength, fits better.", other, _AS_GOOD)
            )
            checks.append(Check("A sum of two classes fits better.", mixed, _AS_GOOD))
        return checks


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
