"""Batches and other covariates as columns of numbers, and samples merged into units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats, Ints

_TOLERANCE = 1e-9
_MIN_SHARE = 0.05
"""Units with so little of a covariate's variance between them are balanced for it."""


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
    """The same for the units' means, where the samples have this ``basis``.

    Cells that were spread evenly over eight lanes must not cost eight donors all their freedom.
    """
    if not basis.size:
        return np.empty((units.max() + 1, 0))
    means = unit_means(basis, units)
    _, roots, turns = np.linalg.svd(means * np.bincount(units)[:, None] ** 0.5, full_matrices=False)
    return centred_basis(means @ turns[roots**2 > _MIN_SHARE].T)


def residuals(values: Floats, basis: Floats) -> Floats:
    """What is left of each column after its mean and its fit to a centred ``basis``."""
    return values - values.mean(axis=0) - basis @ (basis.T @ values)
