"""Arrays of measurements, in which NaN stands for a missing cell."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_BLOCK_CELLS = 2**16
_EXCERPT_CELLS = 2**20
_EXCERPT_ROWS = 500


def finite_or_nan(X: Floats) -> Floats:
    return np.where(np.isfinite(X), X, np.nan)


def row_medians(cells: Floats) -> Floats:
    """Of the cells that are present; 0 where none is."""
    ascending, n_present = np.sort(cells, axis=1), (~np.isnan(cells)).sum(axis=1)
    rows = np.arange(len(cells))
    middle = (ascending[rows, (n_present - 1) // 2] + ascending[rows, n_present // 2]) / 2
    return np.nan_to_num(middle)


def column_means(cells: Floats) -> Floats:
    """Of the cells that are present; NaN where none is."""
    n_present = (~np.isnan(cells)).sum(axis=0)
    return np.nansum(cells, axis=0) / np.where(n_present, n_present, np.nan)


def row_blocks(values: Floats) -> Iterator[Floats]:
    step = max(1, _BLOCK_CELLS // values.shape[1])
    return (values[start : start + step] for start in range(0, len(values), step))


def excerpt(values: Floats) -> Floats:
    """Evenly spaced rows: enough to judge what kind of numbers these are."""
    step = min(values.size // _EXCERPT_CELLS, len(values) // _EXCERPT_ROWS)
    return values[:: max(1, step)]
