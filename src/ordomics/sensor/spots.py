"""Finds round things of any size, colour and contrast: dye spots, wells, colonies.

Around a round thing, every edge faces its centre. Edges are held as complex numbers with their
angle doubled, so that dark on light and light on dark count alike, and so does a bare rim.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ordomics.sensor.images import Floats, Image, levels, shrunk

_WORKING_SIDE = 1200
_RING_RADIUS = 4.0
_RING_WIDTH = 0.8
_SCALE_STEP = 2 ** (1 / 3)
_LEAST_ROUNDNESS = 0.25
_FAINTEST_EDGE = 0.002
"""As a share of the photo's white, per pixel."""

Plane = NDArray[Any]


class Discs(NamedTuple):
    """The roundest first. Centres are (x, y) in the photo's pixels."""

    centres: Floats
    radii: Floats
    roundness: Floats

    def take(self, which: NDArray[Any]) -> "Discs":
        return Discs(self.centres[which], self.radii[which], self.roundness[which])


def find_discs(image: Image) -> Discs:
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
    """Ever smaller copies, in one of which each spot has the size of the ring."""
    base = levels(shrunk(image, _WORKING_SIDE))
    base /= max(float(np.percentile(base[::4, ::4], 99)), 1.0)
    side = float(max(base.shape[:2]))
    while min((level := shrunk(base, side)).shape[:2]) > 2 * _RING_RADIUS + 2:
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
    """Each between the pixels, at the top of a parabola through its neighbours."""
    is_peak = (plane >= cv2.dilate(plane, np.ones((5, 5), np.uint8))) & (plane > _LEAST_ROUNDNESS)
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
