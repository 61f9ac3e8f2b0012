"""Finds the strongest lattice among round things, with no idea of how large it should be.

A node is (column, row). A mapping is a homography from nodes to pixels.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ordomics.sensor.images import Floats
from ordomics.sensor.spots import Discs

Whole = NDArray[np.int64]

TOLERANCE = 0.2
"""How far a spot may lie from its node, in pitches."""

_SIZE_RATIO = 1.7
_MOST_SEEDS = 150
_MOST_LATTICES = 30
_MOST_GROWTH_STEPS = 100
_MOST_SKEW = 0.42
"""The cosine between rows and columns. That of a honeycomb is 0.5."""


class Lattice(NamedTuple):
    mapping: Floats
    nodes: Whole
    members: Whole
    """The disc at each of ``nodes``."""


def project(mapping: Floats, points: NDArray) -> Floats:
    lifted = points @ mapping[:, :2].T + mapping[:, 2]
    return lifted[..., :2] / np.where(lifted[..., 2:] == 0, 1e-12, lifted[..., 2:])


def steps_at(mapping: Floats, node: NDArray) -> Floats:
    """The pixels from a node to the next column (first) and to the next row."""
    return project(mapping, node + np.eye(2) / 2) - project(mapping, node - np.eye(2) / 2)


def fit_mapping(nodes: NDArray, centres: Floats) -> Floats:
    """With perspective only where there are enough spots to show it."""
    n_lines = [(np.unique(axis, return_counts=True)[1] > 1).sum() for axis in nodes.T]
    if len(nodes) >= 8 and min(n_lines) >= 2:
        mapping = cv2.findHomography(nodes.astype(float), centres)[0]
        if mapping is not None:
            return np.asarray(mapping, float)
    design = np.column_stack([nodes, np.ones(len(nodes))])
    affine, _, rank, _ = np.linalg.lstsq(design, centres)
    if rank == 3:
        return np.vstack([affine.T, [0, 0, 1]])
    # The spots are in one line, so the cells are taken to be square.
    step, origin = np.polyfit(nodes @ [1, 1j], centres @ [1, 1j], 1)
    return np.array(
        [[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag], [0, 0, 1]]
    )


def similar_in_size(discs: Discs, radius: float) -> Whole:
    return np.flatnonzero(np.abs(np.log(discs.radii / radius)) < np.log(_SIZE_RATIO))


def match(mapping: Floats, discs: Discs, among: Whole) -> Lattice:
    """The roundest disc at each node that has one."""
    places = project(np.linalg.pinv(mapping), discs.centres[among])
    nodes = np.rint(places.clip(-1e6, 1e6)).astype(np.int64)
    near = np.flatnonzero(np.hypot(*(places - nodes).T) < TOLERANCE)
    chosen = near[np.unique(nodes[near] @ [1, 1 << 22], return_index=True)[1]]
    return Lattice(mapping, nodes[chosen], among[chosen])


def strongest_lattice(discs: Discs, least_spots: int) -> Lattice | None:
    found: list[Lattice] = []
    for seed in range(min(_MOST_SEEDS, len(discs.radii))):
        if len(found) >= _MOST_LATTICES:
            break
        if any(_is_surrounded(each, seed) for each in found):
            continue
        peers = similar_in_size(discs, discs.radii[seed])
        peers = peers[discs.roundness[peers] > discs.roundness[seed] / 2]
        for cell in _first_cells(discs, seed, peers):
            if not any(_has_cell(each, cell) for each in found):
                found.append(_grow(discs, cell, peers))
    found = [each for each in found if len(each.members) >= least_spots and _is_square(each)]
    return max(found, key=lambda each: _strength(each, discs), default=None)


def _is_square(lattice: Lattice) -> bool:
    """Whether its rows and columns cross at about a right angle."""
    across, down = steps_at(lattice.mapping, np.median(lattice.nodes, axis=0))
    return bool(abs(across @ down) < _MOST_SKEW * np.hypot(*across) * np.hypot(*down))


def _is_surrounded(lattice: Lattice, disc: int) -> bool:
    own = lattice.nodes[lattice.members == disc]
    return bool(len(own)) and (np.abs(lattice.nodes - own).max(axis=1) == 1).sum() >= 5


def _has_cell(lattice: Lattice, cell: list[int]) -> bool:
    nodes = lattice.nodes[np.isin(lattice.members, cell)]
    return len(nodes) == len(cell) and np.ptp(nodes, axis=0).sum() == len(cell) - 1


def _first_cells(discs: Discs, seed: int, peers: Whole) -> Iterator[list[int]]:
    """The seed with its nearest neighbour, and with the two nearest at about a right angle."""
    peers = peers[discs.roundness[peers] > 0.7 * discs.roundness[seed]]
    offsets = (discs.centres[peers] - discs.centres[seed]) @ [1, 1j]
    nearest = [i for i in np.argsort(abs(offsets))[:7] if abs(offsets[i]) > 1.6 * discs.radii[seed]]
    for first, second in combinations(nearest, 2):
        turn = offsets[second] / offsets[first]
        if abs(turn) < 2.5 and abs(turn.real) < _MOST_SKEW * abs(turn):
            yield [seed, peers[first], peers[second]]
            break
    if nearest:
        yield [seed, peers[nearest[0]]]


def _grow(discs: Discs, cell: list[int], peers: Whole) -> Lattice:
    """Outwards a little at a time, as a mapping holds only near the spots it was fitted to."""
    nodes, members = np.array([[0, 0], [1, 0], [0, 1]])[: len(cell)], np.array(cell)
    for step in range(_MOST_GROWTH_STEPS):
        mapping = fit_mapping(nodes, discs.centres[members])
        found = match(mapping, discs, peers)
        is_near = KDTree(nodes).query(found.nodes, p=np.inf)[0] <= (2 if step else 1)
        if is_near.sum() < 2 or (step and is_near.sum() <= len(nodes)):
            break
        nodes, members = found.nodes[is_near], found.members[is_near]
    return Lattice(mapping, nodes, members)


def _strength(lattice: Lattice, discs: Discs) -> float:
    """A sum over neighbouring spots, so that a lattice gains nothing by being finer than it is."""
    pairs = lattice.members[KDTree(lattice.nodes).query_pairs(1, p=1, output_type="ndarray")]
    # By area, as the gaps between close wells form a lattice too, but of smaller things.
    areas = discs.radii[pairs].min(axis=1) ** 2
    return float(areas @ discs.roundness[pairs].min(axis=1) ** 3)
