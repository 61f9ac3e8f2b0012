"""The chance that correlated Gaussian variables fall in a given order, and binomial tails in logs.

The steps of an order are taken in turn. Given the earlier ones, a step is treated as Gaussian
with the mean and variance that they leave it (the method of Mendell and Elston). A longer order
only adds steps, so orders share the work on their prefix. Each lane of the vectors is one class
of genes.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.engine.kernels.found import Found
from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import Shorts
from ordomics.engine.kernels.simd import aligned_empty, load, store

LANES = 8

# A step that is further against the odds counts as this far, which only raises its chance.
_MAX_Z = 8
_POINTS_PER_Z = 64
_CHANCE, _SHIFT, _SHRINKAGE = range(3)


class Mixture(NamedTuple):
    """A mixture of Gaussians over the columns."""

    means: NDArray[np.float32]
    """Columns x lanes."""
    covariances: NDArray[np.float32]
    """Columns x columns x lanes. They must be positive definite."""
    weights: Floats
    """Each lane's share of the genes."""


class _Trail(NamedTuple):
    """The state after each step of the last order. Step i leads to the column at position i."""

    links: NDArray[np.float32]
    """Steps x steps x lanes: the covariance of step i with step j, given the steps before j."""
    gains: NDArray[np.float32]
    """The links, each times what knowing step j takes from a unit of covariance."""
    shifts: NDArray[np.float32]
    """Steps x lanes: what knowing a step adds to the mean of another, for a unit of covariance."""
    shrinkages: NDArray[np.float32]
    chance: Floats
    """Steps x lanes: each lane's share of the chance so far."""
    log_chance: Floats
    order: Shorts


@functools.cache
def _truncation_table() -> Floats:
    """For a normal of mean z: the chance that it is positive, and its gain in mean and loss in
    variance if it is."""
    z = np.arange(-_MAX_Z * _POINTS_PER_Z, _MAX_Z * _POINTS_PER_Z + 2) / _POINTS_PER_Z
    chance = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in z])
    shift = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) / chance
    return np.column_stack([chance, shift, shift * (shift + z)])


def log_chances(mixture: Mixture, found: Found) -> Floats:
    """The log of the chance that a draw rises along each order."""
    longest = found.n_cols.max(initial=1)
    trail = _Trail(
        aligned_empty((longest, longest, LANES), np.float32),
        aligned_empty((longest, longest, LANES), np.float32),
        aligned_empty((longest, LANES), np.float32),
        aligned_empty((longest, LANES), np.float32),
        np.tile(mixture.weights, (longest, 1)),
        np.zeros(longest),
        np.full(longest + 1, -1, np.int16),
    )
    logs = np.empty(found.size)
    _fill_log_chances(mixture, _truncation_table(), found, trail, logs)
    return logs


@inlined
def _condition(mixture: Mixture, trail: _Trail, step: int) -> None:
    """Put the step's mean in ``shifts`` and its variance in ``shrinkages``, given the earlier."""
    low, high, cells = trail.order[step - 1], trail.order[step], mixture.covariances
    mean = load(mixture.means, (high, 0), LANES) - load(mixture.means, (low, 0), LANES)
    first = trail.order[0]
    before = load(cells, (high, first, 0), LANES) - load(cells, (low, first, 0), LANES)
    for other in range(1, step + 1):
        column = trail.order[other]
        after = load(cells, (high, column, 0), LANES) - load(cells, (low, column, 0), LANES)
        link, before = after - before, after
        for earlier in range(1, other):
            gain = load(trail.gains, (other, earlier, 0), LANES)
            link = link - gain * load(trail.links, (step, earlier, 0), LANES)
        if other < step:
            mean += link * load(trail.shifts, (other, 0), LANES)
            store(trail.links, (step, other, 0), link)
            store(trail.gains, (step, other, 0), link * load(trail.shrinkages, (other, 0), LANES))
        else:
            store(trail.shrinkages, (step, 0), link)
    store(trail.shifts, (step, 0), mean)


@inlined
def _interpolate(table: Floats, place: float, quantity: int) -> float:
    below = np.uint32(place)
    first = table[below, quantity]
    return first + (place - below) * (table[below + np.uint32(1), quantity] - first)


@inlined
def _truncate(table: Floats, trail: _Trail, step: int) -> None:
    """Take the step as known to rise."""
    total = 0.0
    for lane in range(LANES):
        variance = trail.shrinkages[step, lane]
        precision = 1 / math.sqrt(variance if variance > 1e-12 else 1e-12)
        z = trail.shifts[step, lane] * precision
        # A NaN counts as a sure step, and so stays within the table.
        place = (max(z, -_MAX_Z) + _MAX_Z if z < _MAX_Z else 2 * _MAX_Z) * _POINTS_PER_Z
        trail.shifts[step, lane] = _interpolate(table, place, _SHIFT) * precision
        trail.shrinkages[step, lane] = _interpolate(table, place, _SHRINKAGE) * precision**2
        chance = trail.chance[step - 1, lane] * _interpolate(table, place, _CHANCE)
        trail.chance[step, lane] = chance
        total += chance
    store(trail.chance, (step, 0), load(trail.chance, (step, 0), LANES) * (1 / total))
    trail.log_chance[step] = trail.log_chance[step - 1] + math.log(total)


@kernel
def _fill_log_chances(
    mixture: Mixture, table: Floats, found: Found, trail: _Trail, logs: Floats
) -> None:
    start = 0
    for index, n_cols in enumerate(found.n_cols):
        shared = 0
        while shared < n_cols and found.columns[start + shared] == trail.order[shared]:
            shared += 1
        for position in range(shared, n_cols):
            trail.order[position] = found.columns[start + position]
            if position:
                _condition(mixture, trail, position)
                _truncate(table, trail, position)
        trail.order[n_cols] = -1
        logs[index] = trail.log_chance[n_cols - 1]
        start += n_cols


# SciPy's binomial tails underflow at the chances that long orders have, so these work in logs.


@inlined
def log_tail(least: int, trials: int, log_chance: float) -> float:
    """log P(at least ``least`` successes). At or below the mean, where P >= 1/2, it gives 0."""
    chance = math.exp(min(log_chance, 0.0))
    if least <= 0 or least <= trials * chance:
        return 0.0
    log_first = (
        math.lgamma(trials + 1)
        - math.lgamma(least + 1)
        - math.lgamma(trials - least + 1)
        + least * log_chance
        + (trials - least) * math.log1p(-chance)
    )
    odds, term, total = chance / (1 - chance), 1.0, 1.0
    for count in range(least, trials):
        term *= (trials - count) / (count + 1) * odds
        total += term
        if term < 1e-17 * total:
            break
    return log_first + math.log(total)


@kernel
def _fill_tails(least: NDArray[np.int64], trials: int, log_chance: Floats, tails: Floats) -> None:
    for index in range(len(tails)):
        tails[index] = log_tail(least[index], trials, log_chance[index])


def log_tails(least: NDArray[np.integer], trials: int, log_chance: Floats) -> Floats:
    tails = np.empty(len(least))
    _fill_tails(least.astype(np.int64), trials, log_chance, tails)
    return tails
