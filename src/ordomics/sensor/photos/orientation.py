"""Whether an array lies the same way in two photos, as its spots' colours tell.

An array that is turned, mirrored or shifted would have its spots compared with the wrong ones.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.sensor.photos.grid import Grid

_BETTER_FIT = 0.8
_MIN_T_STATISTIC = 2.5
_NOISE_LEVELS = 4.0
_MAX_VOTERS = 15


def misorientation(reference: Floats, colours: Floats, grid: Grid) -> str | None:
    """Name the turn, mirror or shift that fits the colours clearly better than none does."""
    as_is = _distances(reference, colours)
    fits = []
    for name, spots in _other_orientations(grid):
        moved = np.where(spots >= 0, _distances(reference, colours[spots]), np.nan)
        is_known = np.isfinite(as_is - moved)
        if is_known.sum() >= max(3, grid.size / 3) and _is_better(moved[is_known], as_is[is_known]):
            fits.append((moved[is_known].mean(), name))
    return min(fits)[1] if fits else None


def reference_array(arrays: Sequence[Floats], grid: Grid) -> int:
    """The index of the first array that lies as most do."""
    voters = np.unique(np.linspace(0, len(arrays) - 1, _MAX_VOTERS).astype(int)).tolist()

    def n_against(index: int) -> int:
        return sum(
            misorientation(arrays[index], arrays[other], grid) is not None for other in voters
        )

    # An array with other dyes contradicts none, but must not be what the rest are checked by.
    remoteness = {
        index: np.median([_mean_distance(arrays[index], arrays[other]) for other in voters])
        for index in voters
    }
    typical = [i for i in voters if remoteness[i] <= 1.25 * min(remoteness.values())]
    return min(typical, key=n_against)


def _mean_distance(first: Floats, second: Floats) -> float:
    distances = _distances(first, second)
    return float(np.nanmean(distances)) if np.isfinite(distances).any() else np.inf


def _distances(first: Floats, second: Floats) -> Floats:
    """Square roots keep the few spots that react strongly from outweighing the rest."""
    return np.sqrt(np.maximum(np.linalg.norm(first - second, axis=1), _NOISE_LEVELS))


def _is_better(moved: Floats, as_is: Floats) -> bool:
    gains = as_is - moved
    is_sure = gains.mean() > _MIN_T_STATISTIC * gains.std() / np.sqrt(len(gains))
    return bool(is_sure and moved.mean() < _BETTER_FIT * as_is.mean())


def _other_orientations(grid: Grid) -> Iterator[tuple[str, NDArray]]:
    """Yield each one's name, and where every spot would then be read (-1 for nowhere)."""
    spots = np.arange(grid.size).reshape(grid)
    ways = [("turned half round", spots[::-1, ::-1])]
    if min(grid) > 1:
        ways += [("mirrored", spots[::-1]), ("mirrored", spots[:, ::-1])]
    if grid.rows == grid.cols:
        ways += [
            ("turned a quarter clockwise", np.rot90(spots)),
            ("turned a quarter anticlockwise", np.rot90(spots, -1)),
            ("mirrored", spots.T),
            ("mirrored", spots[::-1, ::-1].T),
        ]
    padded = np.pad(spots, 1, constant_values=-1)
    ways += [("shifted by a row", each) for each in (padded[:-2, 1:-1], padded[2:, 1:-1])]
    ways += [("shifted by a column", each) for each in (padded[1:-1, :-2], padded[1:-1, 2:])]
    return ((name, each.ravel()) for name, each in ways)
