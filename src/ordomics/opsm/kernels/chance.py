"""The chance that independent variables fall in a given order, and binomial tails in logs.

Each variable is known by its mass in the cells of a grid. The chance that the first j are in
order with the last below a grid line is then a cumulative sum over the same for j - 1. Each lane
of the vectors is one stratum of rows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.opsm.kernels.found import Found
from ordomics.opsm.kernels.jit import inlined, kernel
from ordomics.opsm.kernels.ranks import Indices, Shorts
from ordomics.opsm.kernels.simd import aligned_empty, load, splat, store

STRATA = 16

_LEAST_MASS = 1e-30  # Keeps every sum clear of zero.


class Chains(NamedTuple):
    """An order is a chain through its first column of each group. The others are no evidence."""

    masses: Floats
    """Columns x cells x strata."""
    group: Indices
    """For each column."""
    weights: Floats
    """Each stratum's share of the rows."""


class _Trail(NamedTuple):
    """The state after each prefix of the last order, which the next mostly shares."""

    sums: Floats
    """Slots x cells x strata. Slot j is the chain of j columns."""
    chance: Floats
    log_scale: Floats
    last_slot: Indices
    order: Shorts


def normal_masses(levels: Floats, spreads: Floats, lines: Floats) -> Floats:
    """Variables x cells x strata, from ``spreads`` and the inner grid ``lines`` by stratum."""
    masses = aligned_empty((len(levels), len(lines) + 1, STRATA), np.float64)
    _fill_masses(*map(np.ascontiguousarray, (levels, spreads, lines)), masses)
    return masses


@kernel
def _fill_masses(levels: Floats, spreads: Floats, lines: Floats, masses: Floats) -> None:
    for variable in range(len(levels)):
        for stratum in range(STRATA):
            below, scale = 0.0, math.sqrt(2) * spreads[variable, stratum]
            for cell in range(len(lines) + 1):
                total = 1.0
                if cell < len(lines):
                    total = math.erfc((levels[variable] - lines[cell, stratum]) / scale) / 2
                masses[variable, cell, stratum] = max(total - below, _LEAST_MASS)
                below = total


def log_chances(chains: Chains, found: Found) -> Floats:
    longest, n_cells = found.n_cols.max(initial=0), chains.masses.shape[1]
    trail = _Trail(
        aligned_empty((longest + 1, n_cells + 1, STRATA), np.float64),
        aligned_empty((longest + 1, STRATA), np.float64),
        np.zeros(longest + 1),
        np.zeros(longest + 1, np.int64),
        np.full(longest + 1, -1, np.int16),
    )
    trail.sums[0], trail.chance[0] = 1, chains.weights
    logs = np.empty(found.size)
    _fill_log_chances(chains, found, trail, logs)
    return logs


@inlined
def _extend(chains: Chains, column: int, sums: Floats, source: int) -> object:
    """Fills the next slot. Returns the chance of the longer chain, given the shorter."""
    n_cells, target = chains.masses.shape[1], source + 1
    half = splat(0.5, STRATA) / load(sums, (source, n_cells, 0), STRATA)
    total, below = splat(0.0, STRATA), load(sums, (source, 0, 0), STRATA)
    store(sums, (target, 0, 0), total)
    for cell in range(n_cells):
        above = load(sums, (source, cell + 1, 0), STRATA)
        total += load(chains.masses, (column, cell, 0), STRATA) * ((below + above) * half)
        store(sums, (target, cell + 1, 0), total)
        below = above
    return total


@inlined
def _advance(chains: Chains, trail: _Trail, position: int) -> None:
    column, slot, is_first = trail.order[position], trail.last_slot[position], True
    for earlier in trail.order[:position]:
        is_first &= chains.group[earlier] != chains.group[column]
    chance = load(trail.chance, (position, 0), STRATA)
    if is_first:
        chance *= _extend(chains, column, trail.sums, slot)
    trail.last_slot[position + 1] = slot + is_first
    store(trail.chance, (position + 1, 0), chance)
    total = 0.0
    for stratum in range(STRATA):
        total += trail.chance[position + 1, stratum]
    store(trail.chance, (position + 1, 0), chance / total)
    trail.log_scale[position + 1] = trail.log_scale[position] + math.log(total)


@kernel
def _fill_log_chances(chains: Chains, found: Found, trail: _Trail, logs: Floats) -> None:
    start = 0
    for index, n_cols in enumerate(found.n_cols):
        shared = 0
        while shared < n_cols and found.columns[start + shared] == trail.order[shared]:
            shared += 1
        for position in range(shared, n_cols):
            trail.order[position] = found.columns[start + position]
            _advance(chains, trail, position)
        trail.order[n_cols] = -1
        logs[index] = trail.log_scale[n_cols]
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
