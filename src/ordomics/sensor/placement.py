"""Numbers the spots of a photo, or refuses to.

The lattice is found without the grid's shape, which is then a check on it: it must show all four
outer lines of the grid, and nothing that looks like a further line.
"""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ordomics.errors import InputError
from ordomics.sensor.grid import Grid
from ordomics.sensor.images import Floats, Image
from ordomics.sensor.lattice import (
    TOLERANCE,
    Lattice,
    fit_mapping,
    match,
    project,
    similar_in_size,
    steps_at,
    strongest_lattice,
)
from ordomics.sensor.spots import Discs, find_discs

_MOST_DEGREES = 43
_LEAST_SHARE_SEEN = 0.3
_MOST_STRAYS = 0.3
_CLEAR = 0.65
"""A spot is clear if it is at least this round, next to the median spot."""
_USUAL_RADIUS = 0.25


class UnsureError(InputError):
    """The spots cannot be numbered with confidence. The message is only the cause."""


class Placement(NamedTuple):
    """Arrays have a row for each spot."""

    grid: Grid
    mapping: Floats
    centres: Floats
    is_seen: NDArray[np.bool_]
    radius: float
    """In pitches."""

    @property
    def pitches(self) -> Floats:
        return _pitches(self.mapping, self.grid.nodes)


def place_grid(image: Image, grid: Grid, corners: Floats | None = None) -> Placement:
    discs = find_discs(image)
    if corners is None:
        return _find_grid(discs, grid)
    _check_corners(corners, grid, image.shape[1], image.shape[0])
    placement = _placed(_corner_mapping(corners, grid), discs, grid)
    _check_on_spots(placement, discs)
    return placement


def _find_grid(discs: Discs, grid: Grid) -> Placement:
    lattice = strongest_lattice(discs)
    if lattice is None or len(lattice.members) < min(grid.size, 4):
        raise UnsureError("no grid of round spots was found")
    radius = float(np.median(discs.radii[lattice.members]))
    least = _CLEAR * np.median(discs.roundness[lattice.members])
    peers = similar_in_size(discs, radius)
    clear = peers[discs.roundness[peers] > least]
    lattice = match(_upright(lattice), discs, clear)
    lattice = _in_best_window(lattice, grid)
    is_inside = _within(lattice.nodes, grid)
    _check_extent(lattice.nodes, grid)
    mapping = fit_mapping(lattice.nodes[is_inside], discs.centres[lattice.members[is_inside]])
    _check_strays(mapping, discs.centres[clear], grid)
    _check_angle(mapping, grid)
    return _placed(mapping, discs.take(peers), grid)


def _upright(lattice: Lattice) -> Floats:
    """The same lattice, with columns counted rightwards and rows downwards."""
    steps = steps_at(lattice.mapping, np.median(lattice.nodes, axis=0))
    steps /= np.hypot(*steps.T)[:, None]
    axes = [np.diag([x, y])[:, ::way] for x in (1, -1) for y in (1, -1) for way in (1, -1)]
    change = np.eye(3)
    change[:2, :2] = max(axes, key=lambda each: np.trace(each.T @ steps))
    return lattice.mapping @ change


def _within(nodes: NDArray, grid: Grid, margin: float = 0) -> NDArray[np.bool_]:
    return ((nodes >= -margin) & (nodes <= grid.nodes[-1] + margin)).all(axis=1)


def _in_best_window(lattice: Lattice, grid: Grid) -> Lattice:
    """Counted from the first spot of the grid-shaped window that holds most spots."""
    if len(lattice.nodes) < 2:
        raise UnsureError("no grid of round spots was found")
    columns, rows = (np.unique(axis) for axis in lattice.nodes.T)
    across, down = lattice.nodes[:, 0] - columns[:, None], lattice.nodes[:, 1] - rows[:, None]
    counts = ((across >= 0) & (across < grid.cols)).astype(float) @ (
        (down >= 0) & (down < grid.rows)
    ).T
    column, row = np.unravel_index(counts.argmax(), counts.shape)
    shift = np.eye(3)
    shift[:2, 2] = first = np.array([columns[column], rows[row]])
    return Lattice(lattice.mapping @ shift, lattice.nodes - first, lattice.members)


def _check_extent(nodes: NDArray, grid: Grid) -> None:
    for axis, name in enumerate(("column", "row")):
        n_lines, length = grid[1 - axis], grid[axis]
        lines = nodes[(nodes[:, 1 - axis] >= 0) & (nodes[:, 1 - axis] < length), axis]
        weakest = min((lines == line).sum() for line in (0, n_lines - 1))
        beyond = max((lines == line).sum() for line in (-2, -1, n_lines, n_lines + 1))
        # One speck in line with the spots proves nothing, either way.
        if beyond >= max(min(2, length), min(weakest / 3, length / 4)):
            raise UnsureError(f"the spots seem to go on for more than {n_lines} {name}s")
        if weakest < max(min(2, length), length / 5, 3 * beyond):
            raise UnsureError(
                f"too little shows of the first or last of {n_lines} {name}s to tell where the "
                "array ends"
            )
    if (n_seen := _within(nodes, grid).sum()) < _LEAST_SHARE_SEEN * grid.size:
        raise UnsureError(f"only {n_seen} of {grid.size} spots can be seen")


def _check_strays(mapping: Floats, centres: Floats, grid: Grid) -> None:
    """Spots between the nodes mean that the lattice is a coarser one than the array's."""
    places = project(np.linalg.inv(mapping), centres)
    places = places[_within(places, grid, margin=0.6)]
    is_stray = np.hypot(*(places - np.rint(places)).T) > 1.5 * TOLERANCE
    if is_stray.sum() > _MOST_STRAYS * (~is_stray).sum():
        raise UnsureError("many spots lie between the rows and columns")


def _check_angle(mapping: Floats, grid: Grid) -> None:
    across, down = steps_at(mapping, grid.nodes[-1] / 2) @ [1, 1j]
    degrees = np.angle(across / abs(across) - 1j * down / abs(down), deg=True)
    if abs(degrees) > _MOST_DEGREES:
        raise UnsureError(f"the array lies at {abs(degrees):.0f} degrees, so its top is in doubt")


def _pitches(mapping: Floats, nodes: NDArray) -> Floats:
    """In pixels, the shorter of the two steps at each node."""
    return np.linalg.norm(steps_at(mapping, nodes[:, None]), axis=2).min(axis=1)


def _placed(mapping: Floats, discs: Discs, grid: Grid) -> Placement:
    """Each spot at its own centre where that shows, for arrays are printed unevenly."""
    centres, pitches = project(mapping, grid.nodes), _pitches(mapping, grid.nodes)
    shares = discs.radii / np.median(pitches)
    found = match(mapping, discs, np.flatnonzero((shares > 0.06) & (shares < 0.65)))
    is_inside = _within(found.nodes, grid)
    spots, members = found.nodes[is_inside] @ [1, grid.cols], found.members[is_inside]
    radius = _USUAL_RADIUS
    if len(spots):
        radii, roundness = discs.radii[members] / pitches[spots], discs.roundness[members]
        radius = float(np.median(radii))
        is_alike = (np.abs(np.log(radii / radius)) < 0.5) & (
            roundness > _CLEAR * np.median(roundness)
        )
        spots, members = spots[is_alike], members[is_alike]
    centres[spots] = discs.centres[members]
    return Placement(grid, mapping, centres, np.isin(np.arange(grid.size), spots), min(radius, 0.5))


def _check_corners(corners: Floats, grid: Grid, width: int, height: int) -> None:
    if (corners < 0).any() or (corners > [width, height]).any():
        raise UnsureError(f"a corner lies outside the photo's {width} x {height} pixels")
    if min(grid) == 1:
        is_ordered = np.hypot(*(corners[2] - corners[0])) >= grid.size
    else:
        sides = (np.roll(corners, -1, axis=0) - corners) @ [1, 1j]
        is_ordered = ((sides.conj() * np.roll(sides, -1)).imag >= grid.size).all()
    if not is_ordered:
        raise UnsureError("the corners do not go clockwise round the array")


def _corner_mapping(corners: Floats, grid: Grid) -> Floats:
    nodes = grid.nodes[grid.corner_spots]
    if min(grid) == 1:
        return fit_mapping(nodes, corners)
    mapping = cv2.getPerspectiveTransform(nodes.astype(np.float32), corners.astype(np.float32))
    return np.asarray(mapping, float)


def _check_on_spots(given: Placement, discs: Discs) -> None:
    """Corners that were measured on one photo miss the spots of another if the array moved."""
    is_beside = False
    with suppress(UnsureError):
        gaps = KDTree(_find_grid(discs, given.grid).centres).query(given.centres)[0]
        is_beside = np.mean(gaps > TOLERANCE * given.pitches) > 0.25
    if is_beside:
        raise UnsureError("the corners that were given put the grid beside the spots")
