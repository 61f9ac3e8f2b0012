"""Invented photos of an invented array. They show how the tools work, and prove nothing."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ordomics.sensor.grid import Grid
from ordomics.sensor.images import Floats
from ordomics.sensor.lattice import project

GRID = Grid(6, 6)
GASES = ("styrene", "ethylenediamine", "p-xylene")
N_TRAINING, N_TEST = 8, 4
PAPER = np.array([232.0, 230.0, 224.0])

_PITCH = 32
_DYE_SEED = 2017
# The aromatics share half of their spots, as similar gases do.
_RESPONSIVE = (
    (2, 7, 9, 14, 20, 23, 28, 33),
    (0, 4, 5, 11, 12, 16, 18, 21, 26, 31),
    (2, 9, 15, 20, 25, 28, 30, 35),
)
_STRENGTHS = (30, 60, 24)


class Shot(NamedTuple):
    """How a photo is taken."""

    degrees: float = 0.0
    tilt: tuple[float, float] = (0.0, 0.0)
    """By what share the distance to the card changes across the frame, and down it."""
    light: float = 1.0
    shading: tuple[float, float] = (0.0, 0.0)
    """The same for the light."""
    noise: float = 1.5


class Exposure(NamedTuple):
    sample: str
    gas: str
    is_training: bool
    before: Floats
    after: Floats
    """The spots' true colours, like ``before``."""


def dye_colours(n_spots: int, random: np.random.Generator) -> Floats:
    colours = random.uniform(70, 200, (n_spots, 3))
    colours[np.arange(n_spots), random.integers(3, size=n_spots)] -= 30
    return colours


def exposures(random: np.random.Generator) -> Iterator[Exposure]:
    """The chemistry is the same for every seed, so a model of one set applies to another."""
    chemistry = np.random.default_rng(_DYE_SEED)
    dyes = dye_colours(GRID.size, chemistry)
    directions = chemistry.normal(size=dyes.shape)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for gas, spots, strength in zip(GASES, _RESPONSIVE, _STRENGTHS, strict=True):
        reactions = np.isin(np.arange(GRID.size), spots) * chemistry.uniform(0.7, 1.3, GRID.size)
        change = strength * reactions[:, None] * directions
        for number in range(1, N_TRAINING + N_TEST + 1):
            before = dyes + random.normal(0, 3, dyes.shape)
            doses = random.uniform(0.85, 1.15) * random.normal(1, 0.08, (GRID.size, 1))
            after = before + doses * change + random.normal(0, 1.2, dyes.shape)
            name = f"simulated_{gas}_{number:02}"
            yield Exposure(name, gas, number <= N_TRAINING, before, after.clip(5, 225))


def casual_shot(random: np.random.Generator) -> Shot:
    tilt, shading = random.uniform(-0.08, 0.08, (2, 2))
    return Shot(random.uniform(-6, 6), tuple(tilt), random.uniform(0.92, 1), tuple(shading))


def photograph(
    colours: Floats, grid: Grid, shot: Shot, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The photo, in levels of 0 to 255, and the true centre of each spot."""
    mapping, size = _camera(grid, shot)
    nodes = grid.nodes + random.normal(0, 0.02, (grid.size, 2))
    card = np.full(((grid.rows + 1) * _PITCH, (grid.cols + 1) * _PITCH, 3), PAPER, np.float32)
    offsets = np.indices((_PITCH, _PITCH))[::-1].transpose(1, 2, 0) - _PITCH // 2
    for colour, node, place in zip(colours, grid.nodes, nodes, strict=True):
        distances = np.linalg.norm(offsets - (place - node) * _PITCH, axis=2, keepdims=True)
        cover = (random.uniform(0.25, 0.3) * _PITCH - distances + 0.5).clip(0, 1)
        x, y = node * _PITCH + _PITCH // 2
        card[y : y + _PITCH, x : x + _PITCH] = PAPER + cover * (colour - PAPER)
    to_nodes = np.array([[1 / _PITCH, 0, -1], [0, 1 / _PITCH, -1], [0, 0, 1]])
    photo = cv2.warpPerspective(card, mapping @ to_nodes, size, borderMode=cv2.BORDER_REPLICATE)
    across, down = (
        share * np.linspace(-0.5, 0.5, n) for share, n in zip(shot.shading, size, strict=True)
    )
    photo = photo * (shot.light * (1 + across + down[:, None]))[..., None].astype(np.float32)
    photo = photo + shot.noise * random.standard_normal(photo.shape, np.float32)
    return photo.clip(0, 255), project(mapping, nodes)


def _camera(grid: Grid, shot: Shot) -> tuple[Floats, tuple[int, int]]:
    """The mapping from nodes to pixels, and a frame that holds the array with a margin."""
    mapping = np.eye(3)
    mapping[:2] = cv2.getRotationMatrix2D((0, 0), -shot.degrees, _PITCH)
    mapping[2, :2] = np.divide(shot.tilt, max(grid))
    mapping[:, 2] -= mapping[:, :2] @ grid.nodes[-1] / 2
    centres = project(mapping, grid.nodes)
    mapping[:2] -= np.outer(centres.min(axis=0) - 1.5 * _PITCH, mapping[2])
    width, height = (np.ptp(centres, axis=0) + 3 * _PITCH).astype(int).tolist()
    return mapping, (width, height)
