"""Batches and other covariates as columns of numbers, and samples merged into units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats, Ints
from ordomics.study.columns import combined

_TOLERANCE = 1e-9
_CHANCE = 0.01
_MIN_EXPECTED = 25
"""With fewer samples for each unit and batch, an uneven spread could pass for an even one."""


class Covariate(NamedTuple):
    """Something to allow for."""

    heading: str
    values: Floats
    """Each sample's number, or that of its class. A missing one is NaN."""
    is_slope: bool = False
    is_named: bool = False
    """Whether the user named it. If not, its heading did."""

    @property
    def codes(self) -> Ints:
        """The classes, numbered from 0. A missing value is a class of its own."""
        return np.unique(self.values, return_inverse=True)[1]

    def columns(self) -> Floats:
        """A missing number gets the mean."""
        if self.is_slope:
            return np.nan_to_num(self.values - np.nanmean(self.values))[:, None]
        return np.eye((codes := self.codes).max() + 1)[codes]


def are_known(covariates: Sequence[Covariate], n_samples: int) -> Flags:
    """Whether each sample has a value for all of them."""
    return ~np.isnan(sum((each.values for each in covariates), np.zeros(n_samples)))


def basis_of(covariates: Sequence[Covariate], samples: Ints) -> Floats:
    """An orthonormal basis of how the covariates vary among these samples."""
    columns = (each.columns()[samples] for each in covariates)
    return centred_basis(np.hstack([np.empty((len(samples), 0)), *columns]))


def centred_basis(columns: Floats) -> Floats:
    if not columns.size:
        return columns[:, :0]
    sizes = np.linalg.norm(columns, axis=0)
    centred = (columns - columns.mean(axis=0)) / np.where(sizes > 0, sizes, 1)
    directions, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    return directions[:, lengths > _TOLERANCE]


def unit_means(values: Floats, units: Ints) -> Floats:
    """The mean of the rows of each unit. The units are numbered from 0 without gaps."""
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    return np.add.reduceat(values[order], sizes.cumsum() - sizes) / sizes[:, None]


def unit_basis(basis: Floats, units: Ints) -> Floats:
    """The same for the units' means, where the samples have this ``basis``."""
    if not basis.size:
        return np.empty((units.max() + 1, 0))
    means = unit_means(basis, units)
    directions, lengths, _ = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    return directions[:, lengths > _TOLERANCE]


def split_units(
    units: Ints, covariates: Sequence[Covariate], samples: Ints
) -> tuple[Ints, list[Covariate]]:
    """Part each unit's samples by their batches, and give the covariates that still matter.

    Cells that were spread over lanes at random need no allowance, and stay together.
    """
    kept = [e for e in covariates if e.is_named or not _is_spread_evenly(e.codes[samples], units)]
    return combined(units, *(each.codes[samples] for each in kept if not each.is_slope)), kept


def _is_spread_evenly(classes: Ints, units: Ints) -> bool:
    """Pearson's test, where the units are large enough for it."""
    from scipy.special import chdtrc

    classes = combined(classes)
    shape = (units.max() + 1, classes.max() + 1)
    if min(shape) < 2 or len(units) < _MIN_EXPECTED * shape[0] * shape[1]:
        return False
    counts = np.bincount(units * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(units)
    distance = ((counts - expected) ** 2 / expected).sum()
    return bool(chdtrc((shape[0] - 1) * (shape[1] - 1), distance) > _CHANCE)


def residuals(values: Floats, basis: Floats) -> Floats:
    """What is left of each column after its mean and its fit to a centred ``basis``."""
    return values - values.mean(axis=0) - basis @ (basis.T @ values)
