"""The levels of a target among the standards: their range, their scale, and folds of them."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from ordomics.arrays import Floats
from ordomics.learn.folds import Fold
from ordomics.results.archive import Checks, Key

MIN_LEVELS_HELD_OUT = 5
"""With fewer levels, too few would be left to fit a curve to."""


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
