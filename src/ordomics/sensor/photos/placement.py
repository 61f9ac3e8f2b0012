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

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import Image
from ordomics.sensor.photos.lattice import (
    TOLERANCE,
    Discs,
    Lattice,
    find_discs,
    fit_homography,
    match,
    project,
    similar_in_size,
    steps_at,
    strongest_lattice,
)

_MAX_DEGREES = 43
_MIN_SHARE_SEEN = 0.3
_MAX_STRAYS = 0.3
_MIN_RELATIVE_ROUNDNESS = 0.65
"""A spot is clear if it is at least this round, next to the median spot."""
_MIN_SIZE_SPREAD = np.log(1.45)
_USUAL_RADIUS = 0.25
_DIAGONALS = np.array([[0.5, -0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])


class NumberingError(InputError):
    """The spots cannot be numbered with confidence. The message is only the cause."""


class SwappedGridError(NumberingError):
    """The spots can be numbered only with the grid's rows and columns swapped."""


class Placement(NamedTuple):
    """Where the grid lies in a photo. Each array has a row for each spot."""

    grid: Grid
    homography: Floats
    centres: Floats
    is_seen: NDArray[np.bool_]
    radius: float
    """The median radius of the spots, in pitches."""

    @property
    def pitches(self) -> Floats:
        return _pitches(self.homography, self.grid.nodes)


def place_grid(image: Image, grid: Grid, corners: Floats | None = None) -> Placement:
    """Find the grid in a photo, or lay it between the given corners."""
    discs = find_discs(image)
    if corners is None:
        try:
            return _find_grid(discs, grid)
        except NumberingError:
            if not _fits(discs, swapped := Grid(grid.cols, grid.rows)):
                raise
        raise SwappedGridError(f"{swapped} fits, with {swapped.rows} rows of {swapped.cols}")
    _check_corners(corners, grid, image.shape[1], image.shape[0])
    placement = _snap_to_discs(_corner_homography(corners, grid), discs, grid)
    _check_on_spots(placement, discs)
    return placement


def _fits(discs: Discs, grid: Grid) -> bool:
    try:
        _find_grid(discs, grid)
    except NumberingError:
        return False
    return True


def _find_grid(discs: Discs, grid: Grid) -> Placement:
    lattice = strongest_lattice(discs, max(min(grid.size, 4), min(grid.size // 4, 12)))
    if lattice is None:
        raise NumberingError("no grid of round spots was found")
    peers = discs.take(similar_in_size(discs, float(np.median(discs.radii[lattice.members]))))
    clear = _like_members(peers, lattice.homography, discs.take(lattice.members))
    middle = np.median(lattice.nodes, axis=0)
    try:
        homography = _numbering(_upright(lattice.homography, middle), clear, grid)
    except NumberingError as refusal:
        # Spots that alternate with blanks, as on a chessboard, show only their diagonals.
        finer = _upright(
            lattice.homography @ _DIAGONALS, np.linalg.solve(_DIAGONALS[:2, :2], middle)
        )
        try:
            homography = _numbering(finer, clear, grid)
        except NumberingError:
            raise refusal from None
    return _snap_to_discs(homography, peers, grid)


def _like_members(discs: Discs, homography: Floats, members: Discs) -> Discs:
    """Keep the discs that are as clear and as large as the members, allowing for perspective."""

    def log_sizes(some: Discs) -> Floats:
        places = project(np.linalg.pinv(homography), some.centres)
        return np.log(some.radii / np.maximum(_pitches(homography, places), 1e-9))

    usual = np.median(log_sizes(members))
    spread = max(_MIN_SIZE_SPREAD, np.quantile(np.abs(log_sizes(members) - usual), 0.8))
    is_round = discs.roundness > _MIN_RELATIVE_ROUNDNESS * np.median(members.roundness)
    return discs.take(is_round & (np.abs(log_sizes(discs) - usual) <= spread))


def _numbering(homography: Floats, clear: Discs, grid: Grid) -> Floats:
    """Shift the homography to count from the first spot, and check it against the grid."""
    lattice = _in_best_window(match(homography, clear, np.arange(len(clear.radii))), grid)
    _check_extent(lattice.nodes, grid)
    is_inside = _within(lattice.nodes, grid)
    homography = fit_homography(lattice.nodes[is_inside], clear.centres[lattice.members[is_inside]])
    _check_other_spots(homography, clear, grid)
    _check_angle(homography, grid)
    return homography


def _upright(homography: Floats, middle: Floats) -> Floats:
    """Renumber the lattice so that columns count rightwards and rows downwards."""
    steps = steps_at(homography, middle)
    steps /= np.hypot(*steps.T)[:, None]
    axes = [np.diag([x, y])[:, ::way] for x in (1, -1) for y in (1, -1) for way in (1, -1)]
    change = np.eye(3)
    change[:2, :2] = max(axes, key=lambda each: np.trace(each.T @ steps))
    return homography @ change


def _within(nodes: NDArray, grid: Grid, margin: float = 0) -> NDArray[np.bool_]:
    return ((nodes >= -margin) & (nodes <= grid.nodes[-1] + margin)).all(axis=1)


def _in_best_window(lattice: Lattice, grid: Grid) -> Lattice:
    """Count the nodes from the first spot of the grid-shaped window that holds most spots."""
    if len(lattice.nodes) < 2:
        raise NumberingError("no grid of round spots was found")
    columns, rows = (np.unique(axis) for axis in lattice.nodes.T)
    across, down = lattice.nodes[:, 0] - columns[:, None], lattice.nodes[:, 1] - rows[:, None]
    counts = ((across >= 0) & (across < grid.cols)).astype(float) @ (
        (down >= 0) & (down < grid.rows)
    ).T
    column, row = np.unravel_index(counts.argmax(), counts.shape)
    shift = np.eye(3)
    shift[:2, 2] = first = np.array([columns[column], rows[row]])
    return Lattice(lattice.homography @ shift, lattice.nodes - first, lattice.members)


def _check_extent(nodes: NDArray, grid: Grid) -> None:
    for axis, name in enumerate(("column", "row")):
        n_lines, length = grid[1 - axis], grid[axis]
        lines = nodes[(nodes[:, 1 - axis] >= 0) & (nodes[:, 1 - axis] < length), axis]
        weakest = min((lines == line).sum() for line in (0, n_lines - 1))
        beyond = max((lines == line).sum() for line in (-2, -1, n_lines, n_lines + 1))
        # One speck in line with the spots proves nothing, either way.
        if beyond >= max(min(2, length), min(weakest / 3, length / 4)):
            raise NumberingError(f"the spots seem to go on for more than {n_lines} {name}s")
        if weakest < max(min(2, length), length / 5, 3 * beyond):
            raise NumberingError(
                f"too little shows of the first or last of {n_lines} {name}s to tell where the "
                "array ends"
            )
    if (n_seen := _within(nodes, grid).sum()) < _MIN_SHARE_SEEN * grid.size:
        raise NumberingError(f"only {n_seen} of {grid.size} spots can be seen")


def _check_other_spots(homography: Floats, clear: Discs, grid: Grid) -> None:
    places = project(np.linalg.pinv(homography), clear.centres)
    is_inside = _within(places, grid, margin=0.6)
    is_stray = np.hypot(*(places - np.rint(places))[is_inside].T) > 1.5 * TOLERANCE
    n_spots = int((~is_stray).sum())
    if is_stray.sum() > _MAX_STRAYS * n_spots:
        raise NumberingError("many spots lie between the rows and columns")
    if strongest_lattice(clear.take(~is_inside), max(4, 2 * n_spots // 3)):
        raise NumberingError("a second array shows beside the first")


def _check_angle(homography: Floats, grid: Grid) -> None:
    across, down = steps_at(homography, grid.nodes[-1] / 2) @ [1, 1j]
    degrees = np.angle(across / abs(across) - 1j * down / abs(down), deg=True)
    if abs(degrees) > _MAX_DEGREES:
        raise NumberingError(
            f"the array lies at {abs(degrees):.0f} degrees, so its top is in doubt"
        )


def _pitches(homography: Floats, nodes: NDArray) -> Floats:
    """The pitch at each node: the shorter of its two steps, in pixels."""
    return np.linalg.norm(steps_at(homography, nodes[:, None]), axis=2).min(axis=1)


def _snap_to_discs(homography: Floats, discs: Discs, grid: Grid) -> Placement:
    """Move each spot to its own centre where that shows, since arrays are printed unevenly."""
    centres, pitches = project(homography, grid.nodes), _pitches(homography, grid.nodes)
    shares = discs.radii / np.median(pitches)
    found = match(homography, discs, np.flatnonzero((shares > 0.06) & (shares < 0.65)))
    is_inside = _within(found.nodes, grid)
    columns, rows = found.nodes[is_inside].T
    spots, members = rows * grid.cols + columns, found.members[is_inside]
    radius = _USUAL_RADIUS
    if len(spots):
        radii, roundness = discs.radii[members] / pitches[spots], discs.roundness[members]
        radius = float(np.median(radii))
        is_alike = (np.abs(np.log(radii / radius)) < 0.5) & (
            roundness > _MIN_RELATIVE_ROUNDNESS * np.median(roundness)
        )
        spots, members = spots[is_alike], members[is_alike]
    centres[spots] = discs.centres[members]
    return Placement(
        grid, homography, centres, np.isin(np.arange(grid.size), spots), min(radius, 0.5)
    )


def _check_corners(corners: Floats, grid: Grid, width: int, height: int) -> None:
    if (corners < 0).any() or (corners > [width, height]).any():
        raise NumberingError(f"a corner lies outside the photo's {width} x {height} pixels")
    if min(grid) == 1:
        is_ordered = np.hypot(*(corners[2] - corners[0])) >= grid.size
    else:
        sides = (np.roll(corners, -1, axis=0) - corners) @ [1, 1j]
        is_ordered = ((sides.conj() * np.roll(sides, -1)).imag >= grid.size).all()
    if not is_ordered:
        raise NumberingError("the corners do not go clockwise round the array")


def _corner_homography(corners: Floats, grid: Grid) -> Floats:
    nodes = grid.nodes[grid.corner_spots]
    if min(grid) == 1:
        return fit_homography(nodes, corners)
    homography = cv2.getPerspectiveTransform(nodes.astype(np.float32), corners.astype(np.float32))
    return np.asarray(homography, float)


def _check_on_spots(given: Placement, discs: Discs) -> None:
    """Corners that were measured on one photo miss the spots of another if the array moved."""
    is_beside = False
    with suppress(NumberingError):
        gaps = KDTree(_find_grid(discs, given.grid).centres).query(given.centres)[0]
        is_beside = np.mean(gaps > TOLERANCE * given.pitches) > 0.25
    if is_beside:
        raise NumberingError("the corners that were given put the grid beside the spots")
