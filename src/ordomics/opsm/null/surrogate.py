"""Noise made from the data themselves, for effects that the fitted model cannot have.

The usual case is a sample's bias that depends on a gene's level, as after a change of gain.
"""

import numpy as np

from ordomics.arrays import Floats
from ordomics.opsm.kernels.found import Followers, Found
from ordomics.opsm.kernels.ranks import rank_rows
from ordomics.opsm.null.fit import present_mean

_NEIGHBOURS = 30
_LEAST_ROWS = 100
_SURROGATE_ROWS = 12_000
_MOST_CELLS = 2_000_000
_LEVELS_APART = 3


def needs_surrogate(values: Floats) -> bool:
    """For abundances, whose genes lie far apart in level.

    In log ratios a gene's level is part of its pattern, which a surrogate would take for noise.
    """
    if len(values) < _LEAST_ROWS:
        return False
    cells = np.where(np.isfinite(values), values, np.nan)[:: len(values) // _SURROGATE_ROWS + 1]
    cells /= np.nanmax(np.abs(cells), initial=0) or 1
    levels = present_mean(cells, 1)
    spread = np.median(present_mean(np.abs(cells - levels[:, None]), 1))
    return bool(np.abs(levels - np.median(levels)).mean() > _LEVELS_APART * spread)


class Surrogate:
    """Rows whose cells come, column by column, from different rows of about one level."""

    def __init__(self, values: Floats, *, mirror: bool) -> None:
        (n_rows, n_cols), random = values.shape, np.random.default_rng(0)
        cells = np.where(np.isfinite(values), values, np.nan)
        by_level = np.argsort(present_mean(cells, 1), kind="stable")
        self._size = min(_SURROGATE_ROWS, _MOST_CELLS // n_cols)
        firsts = np.linspace(0, n_rows - _NEIGHBOURS, self._size).astype(np.int64)
        places = firsts[:, None] + random.integers(_NEIGHBOURS, size=(self._size, n_cols))
        rows = values[by_level[places], np.arange(n_cols)]
        self._followers = Followers(rank_rows(rows, mirror=mirror), mirror=mirror)

    def log_chance(self, found: Found) -> Floats:
        """With a margin for the luck of the draw. A single follower proves nothing."""
        counts = self._followers.counted(found).n_rows
        shares = (counts + 2 * np.sqrt(counts)) / self._size
        return np.log(shares, where=counts > 1, out=np.full(found.size, -np.inf))
