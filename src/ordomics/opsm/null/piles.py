"""Ties in disguise.

When low counts are scaled by their sample's depth, as in log-CPM, all its zeros get one value, all
its ones another, and so on. Equal counts in two samples then differ, always in the order of depth.
Missing cells that were filled with their sample's least or mean value do the same.
"""

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats

_LEAST_SHARE = 0.003
_LEAST_CELLS = 5
_LARGE_SHARE = 0.02


def disguised_ties(values: Floats) -> NDArray[np.bool_]:
    """The cells at a value that many genes have in their sample, and few other samples have."""
    n_rows, n_cols = values.shape
    found, ascending = np.zeros(values.shape, bool), np.sort(values.T, axis=1)
    size = max(int(_LEAST_SHARE * n_rows), _LEAST_CELLS) - 1
    piles = [np.unique(cells[size:][cells[size:] == cells[:-size]]) for cells in ascending]
    if not len(piled := np.unique(np.concatenate(piles))):
        return found
    n_holders = sum(
        cells[np.minimum(np.searchsorted(cells, piled), n_rows - 1)] == piled for cells in ascending
    )
    for column, own in enumerate(piles):
        is_own = np.asarray(n_holders)[np.searchsorted(piled, own)] <= max(1, n_cols // 4)
        found[:, column] = np.isin(values[:, column], own[is_own])
    # Scaling and filling show in most samples. A few piles are luck, or genes with equal values.
    is_common = np.median(found.mean(axis=0)) > _LARGE_SHARE
    return found & (is_common and (_is_ladder(values, found) or _is_scattered(found)))


def _is_ladder(values: Floats, found: NDArray[np.bool_]) -> bool:
    """Counts pile up at several values, where copies of one gene make a single pile."""
    columns = list(zip(values.T, found.T, strict=True))
    return bool(np.median([len(np.unique(cells[is_piled])) for cells, is_piled in columns]) > 1)


def _is_scattered(found: NDArray[np.bool_]) -> bool:
    """Each gene is filled in samples of its own, where copies of one gene pile up in the same."""
    return len(np.unique(np.packbits(found, axis=1), axis=0)) > 2 * found.shape[1]
