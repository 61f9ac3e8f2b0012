"""Finds the round things in a photo, and the strongest lattice among them.

A disc is a round thing of any size, colour and contrast: a dye spot, a well or a colony. Every
edge around a disc faces its centre. Edges are held as complex numbers with their angle doubled, so
that dark on light, light on dark and a bare rim all count alike.

The lattice is grown from the discs without knowing how large it should be. A node is a (column,
row) of it, and a homography maps nodes to pixels.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ordomics.arrays import Floats
from ordomics.sensor.photos.images import Image, downscaled, levels

Plane = NDArray[Any]
Indices = NDArray[np.int64]

TOLERANCE = 0.2
"""A spot may lie this far from its node, in pitches. The pitch is the step between spots."""

_SIZE_RATIO = 1.7
_MAX_SEEDS = 150
_MAX_LATTICES = 30
_MAX_GROWTH_STEPS = 100
_MAX_SKEW = 0.42
"""The skew is the cosine between rows and columns. That of a honeycomb is 0.5."""

_WORKING_SIDE = 1200
_RING_RADIUS = 4.0
_RING_WIDTH = 0.8
_SCALE_STEP = 2 ** (1 / 3)
_MIN_ROUNDNESS = 0.25
_FAINTEST_EDGE = 0.002
"""The faintest edge that counts changes by this share of the photo's white in one pixel."""


class Discs(NamedTuple):
    """The round things in a photo, roundest first. Centres are (x, y) in pixels."""

    centres: Floats
    radii: Floats
    roundness: Floats

    def take(self, which: NDArray[Any]) -> "Discs":
        return Discs(self.centres[which], self.radii[which], self.roundness[which])


def find_discs(image: Image) -> Discs:
    """Match one ring against the photo's edges at every scale."""
    found = [np.empty((0, 4))]
    for level in _pyramid(image):
        points, roundness = _peaks(_roundness(level))
        scale = np.divide(image.shape[1::-1], level.shape[1::-1])
        radii = np.full(len(points), _RING_RADIUS * scale.mean())
        found.append(np.column_stack([(points + 0.5) * scale - 0.5, radii, roundness]))
    table = np.vstack(found)
    table = table[np.argsort(-table[:, 3], kind="stable")]
    return _without_repeats(Discs(table[:, :2], table[:, 2], table[:, 3]))


def _pyramid(image: Image) -> Iterator[Plane]:
    """Yield ever smaller copies. Each spot has the size of the ring in one of them."""
    base = levels(downscaled(image, _WORKING_SIDE))
    base /= max(float(np.percentile(base[::4, ::4], 99)), 1.0)
    side = float(max(base.shape[:2]))
    while min((level := downscaled(base, side)).shape[:2]) > 2 * _RING_RADIUS + 2:
        yield level
        if 2 * side <= max(base.shape[:2]):
            base = level
        side /= _SCALE_STEP


def _roundness(level: Plane) -> Plane:
    smooth = cv2.GaussianBlur(level, (0, 0), 0.6)
    dx, dy = (cv2.Scharr(smooth, cv2.CV_32F, x, 1 - x, scale=1 / 32) for x in (1, 0))
    mean = np.full((1, 3), 1 / 3, np.float32)
    real, imaginary = cv2.transform(dx * dx - dy * dy, mean), cv2.transform(2 * dx * dy, mean)
    energy = cv2.magnitude(real, imaginary)
    # Against its surroundings, the edge of a pale spot is as strong as that of a dark one.
    floor = _FAINTEST_EDGE**2 + 2 * float(np.percentile(energy[::2, ::2], 20))
    usual = 0.6 * energy + 0.4 * cv2.GaussianBlur(energy, (0, 0), 1.5) + floor
    cosines, sines = _ring()
    return cv2.filter2D(real / usual, -1, cosines, borderType=cv2.BORDER_CONSTANT) + cv2.filter2D(
        imaginary / usual, -1, sines, borderType=cv2.BORDER_CONSTANT
    )


@cache
def _ring() -> tuple[Plane, Plane]:
    steps = np.arange(-5, 6)
    offsets = steps + 1j * steps[:, None]
    weights = np.exp(-0.5 * ((np.abs(offsets) - _RING_RADIUS) / _RING_WIDTH) ** 2)
    ring = weights / weights.sum() * np.exp(2j * np.angle(offsets))
    return ring.real.astype(np.float32), ring.imag.astype(np.float32)


def _peaks(plane: Plane) -> tuple[Floats, Floats]:
    """Locate each peak between the pixels, at the top of a parabola through its neighbours."""
    is_peak = (plane >= cv2.dilate(plane, np.ones((5, 5), np.uint8))) & (plane > _MIN_ROUNDNESS)
    y, x = np.argwhere(is_peak[1:-1, 1:-1]).T + 1
    top = plane[y, x]
    lower = np.column_stack([plane[y, x - 1], plane[y - 1, x]])
    upper = np.column_stack([plane[y, x + 1], plane[y + 1, x]])
    shift = (upper - lower) / (2 * (2 * top[:, None] - lower - upper) + 1e-9)
    return np.column_stack([x, y]) + shift, top + (shift * (upper - lower)).sum(axis=1) / 4


def _without_repeats(discs: Discs) -> Discs:
    """A spot shows at several sizes, and its rim makes lesser peaks around it."""
    is_kept = np.ones(len(discs.radii), bool)
    tree = KDTree(discs.centres)
    for index, radius in enumerate(discs.radii):
        if is_kept[index]:
            near = np.array(tree.query_ball_point(discs.centres[index], 1.3 * radius))
            # A speck or a highlight does not hide the larger spot that it lies on.
            is_kept[near[(near > index) & (discs.radii[near] < 1.7 * radius)]] = False
    return discs.take(is_kept)


class Lattice(NamedTuple):
    """Discs that lie on the nodes of one homography."""

    homography: Floats
    nodes: Indices
    members: Indices
    """The index of the disc at each of ``nodes``."""


def project(homography: NDArray, points: NDArray) -> Floats:
    lifted = points @ homography[:, :2].T + homography[:, 2]
    return lifted[..., :2] / np.where(lifted[..., 2:] == 0, 1e-12, lifted[..., 2:])


def steps_at(homography: Floats, node: NDArray) -> Floats:
    """The pixels from a node to the next column (first) and to the next row."""
    return project(homography, node + np.eye(2) / 2) - project(homography, node - np.eye(2) / 2)


def fit_homography(nodes: NDArray, centres: Floats) -> Floats:
    """Fit nodes to centres, with perspective only where there are enough spots to show it."""
    n_lines = [(np.unique(axis, return_counts=True)[1] > 1).sum() for axis in nodes.T]
    if len(nodes) >= 8 and min(n_lines) >= 2:
        homography = cv2.findHomography(nodes.astype(float), centres)[0]
        if homography is not None:
            return np.asarray(homography, float)
    design = np.column_stack([nodes, np.ones(len(nodes))])
    affine, _, rank, _ = np.linalg.lstsq(design, centres)
    if rank == 3:
        return np.vstack([affine.T, [0, 0, 1]])
    # The spots are in one line, so the cells are taken to be square.
    step, origin = np.polyfit(nodes @ [1, 1j], centres @ [1, 1j], 1)
    return np.array(
        [[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag], [0, 0, 1]]
    )


def similar_in_size(discs: Discs, radius: float) -> Indices:
    return np.flatnonzero(np.abs(np.log(discs.radii / radius)) < np.log(_SIZE_RATIO))


def match(homography: Floats, discs: Discs, among: Indices) -> Lattice:
    """Give each node the roundest of the discs that lie near it, if any does."""
    places = project(np.linalg.pinv(homography), discs.centres[among])
    nodes = np.rint(places.clip(-1e6, 1e6)).astype(np.int64)
    near = np.flatnonzero(np.hypot(*(places - nodes).T) < TOLERANCE)
    chosen = near[np.unique(nodes[near] @ [1, 1 << 22], return_index=True)[1]]
    return Lattice(homography, nodes[chosen], among[chosen])


def strongest_lattice(discs: Discs, min_spots: int) -> Lattice | None:
    """Grow a lattice from each of the roundest discs, and keep the strongest."""
    found: list[Lattice] = []
    for seed in range(min(_MAX_SEEDS, len(discs.radii))):
        if len(found) >= _MAX_LATTICES:
            break
        if any(_is_surrounded(each, seed) for each in found):
            continue
        peers = similar_in_size(discs, discs.radii[seed])
        peers = peers[discs.roundness[peers] > discs.roundness[seed] / 2]
        for cell in _first_cells(discs, seed, peers):
            if not any(_has_cell(each, cell) for each in found):
                found.append(_grow(discs, cell, peers))
    found = [each for each in found if len(each.members) >= min_spots and _is_square(each)]
    return max(found, key=lambda each: _strength(each, discs), default=None)


def _is_square(lattice: Lattice) -> bool:
    """Whether its rows and columns cross at about a right angle."""
    across, down = steps_at(lattice.homography, np.median(lattice.nodes, axis=0))
    return bool(abs(across @ down) < _MAX_SKEW * np.hypot(*across) * np.hypot(*down))


def _is_surrounded(lattice: Lattice, disc: int) -> bool:
    own = lattice.nodes[lattice.members == disc]
    return bool(len(own)) and (np.abs(lattice.nodes - own).max(axis=1) == 1).sum() >= 5


def _has_cell(lattice: Lattice, cell: list[int]) -> bool:
    nodes = lattice.nodes[np.isin(lattice.members, cell)]
    return len(nodes) == len(cell) and np.ptp(nodes, axis=0).sum() == len(cell) - 1


def _first_cells(discs: Discs, seed: int, peers: Indices) -> Iterator[list[int]]:
    """Yield the seed with its two nearest at about a right angle, then with its nearest."""
    peers = peers[discs.roundness[peers] > 0.7 * discs.roundness[seed]]
    offsets = (discs.centres[peers] - discs.centres[seed]) @ [1, 1j]
    nearest = [i for i in np.argsort(abs(offsets))[:7] if abs(offsets[i]) > 1.6 * discs.radii[seed]]
    for first, second in combinations(nearest, 2):
        turn = offsets[second] / offsets[first]
        if abs(turn) < 2.5 and abs(turn.real) < _MAX_SKEW * abs(turn):
            yield [seed, peers[first], peers[second]]
            break
    if nearest:
        yield [seed, peers[nearest[0]]]


def _grow(discs: Discs, cell: list[int], peers: Indices) -> Lattice:
    """Grow by small steps, since a homography holds only near the spots it was fitted to."""
    nodes, members = np.array([[0, 0], [1, 0], [0, 1]])[: len(cell)], np.array(cell)
    for step in range(_MAX_GROWTH_STEPS):
        homography = fit_homography(nodes, discs.centres[members])
        found = match(homography, discs, peers)
        is_near = KDTree(nodes).query(found.nodes, p=np.inf)[0] <= (2 if step else 1)
        if is_near.sum() < 2 or (step and is_near.sum() <= len(nodes)):
            break
        nodes, members = found.nodes[is_near], found.members[is_near]
    return Lattice(homography, nodes, members)


def _strength(lattice: Lattice, discs: Discs) -> float:
    """Sum over neighbouring spots, so that a lattice gains nothing by being too fine."""
    pairs = lattice.members[KDTree(lattice.nodes).query_pairs(1, p=1, output_type="ndarray")]
    # Area counts, because the gaps between close wells form a lattice too, of smaller discs.
    areas = discs.radii[pairs].min(axis=1) ** 2
    return float(areas @ discs.roundness[pairs].min(axis=1) ** 3)
