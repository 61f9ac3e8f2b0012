"""Kohonen's batch training. It stands apart so that `cluster` need not import scikit-learn."""

from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ordomics.arrays import Floats

Units = NDArray[np.intp]

_UNDERFLOW = 746
"""exp(-x) is 0 from here on."""

MAX_UNITS = 2500  # Training holds a table of all pairs of units.
EPOCHS, RADIUS = 30, (3.0, 1.0)


def default_shape(n_samples: int) -> tuple[int, int]:
    n_units = min(5 * sqrt(n_samples), MAX_UNITS)
    rows = int(sqrt(n_units))
    return rows, round(n_units / rows)


def hexagonal_positions(n_rows: int, n_columns: int) -> Floats:
    rows, columns = np.divmod(np.arange(n_rows * n_columns), n_columns)
    return np.column_stack([columns + rows % 2 / 2, rows * sqrt(3) / 2])


def train_map(
    samples: Floats, positions: Floats, axes: Floats, epochs: int, radius: tuple[float, float]
) -> Floats:
    """The units' weights. The sheet starts flat on ``axes``, with its long side on the first.

    Each axis is as long as the samples' standard deviation along it.
    """
    centre, spread = samples.mean(axis=0), positions.std(axis=0)
    centred = samples - centre  # Far from the origin, the product below would lose its digits.
    sheet = (positions - positions.mean(axis=0)) / np.where(spread > 0, spread, 1)
    weights = sheet[:, np.argsort(-spread, kind="stable")[: len(axes)]] @ axes
    # On a hexagonal sheet the squared steps are whole, so the pulls can be looked up.
    steps = np.rint(cdist(positions, positions, "sqeuclidean")).astype(np.intp)
    exponents = -2.0 * np.arange(min(steps.max(), _UNDERFLOW / 2 * max(radius) ** 2) + 1)
    with_ones = np.column_stack((centred, np.ones(len(centred))))
    for width in np.linspace(radius[1], radius[0], epochs)[::-1]:
        closeness = with_ones @ np.vstack((weights.T, -0.5 * (weights**2).sum(axis=1)))
        pulls = np.exp(exponents / width**2)
        weights = _batch_update(centred, closeness.argmax(axis=1), steps, pulls)
    return weights + centre


def _batch_update(samples: Floats, nearest: Units, steps: Units, pulls: Floats) -> Floats:
    """Each unit moves to the mean of the samples, weighted by how near their units are to it."""
    counts = np.bincount(nearest)
    hits, steps = counts[counts > 0], steps[counts.nonzero()]
    sums = np.add.reduceat(samples[nearest.argsort(kind="stable")], hits.cumsum() - hits)
    # Steps count from the nearest occupied unit, so that a remote unit's pulls do not underflow.
    pull = pulls.take(steps - steps.min(axis=0), mode="clip").T
    return pull @ sums / (pull @ hits)[:, None]


def u_matrix(weights: Floats, positions: Floats) -> Floats:
    units, neighbours = np.nonzero(np.isclose(cdist(positions, positions), 1))
    gaps = np.linalg.norm(weights[units] - weights[neighbours], axis=1)
    n_neighbours = np.bincount(units, minlength=len(weights))
    return np.bincount(units, gaps, len(weights)) / np.maximum(n_neighbours, 1)
