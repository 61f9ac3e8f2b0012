"""The scale of the search, on which genes are correlated, averaged and drawn."""

from typing import NamedTuple

import numpy as np

from ordomics.arrays import (
    Flags,
    Floats,
    Singles,
    Sparse,
    centred,
    dense,
    excerpt,
    finite_or_nan,
    median,
    row_blocks,
    row_keys,
    row_varies,
)
from ordomics.prepare.steps import log_offset

_ROWS_FOR_SCALE, _CELLS_FOR_SCALE = 500, 2**20
_MIN_COUNT, _MIN_TOTAL = 3, 15
"""As in edgeR's filterByExpr: fewer reads in all cannot show a profile."""


class Scale(NamedTuple):
    """A rising function that makes noise about equally large at all levels. It keeps all orders."""

    unit: float
    is_log: bool

    def centred(self, values: Floats) -> Singles:
        """Transform these rows, and subtract the mean of each."""
        singles = np.empty(values.shape, np.float32)
        for block, target in zip(row_blocks(values), row_blocks(singles), strict=True):
            cells = _within_finite_range(block) / self.unit
            cells = np.arcsinh(cells) if self.is_log else np.clip(cells, -1e9, 1e9)
            target[:] = centred(cells)
        return singles

    def has_enough_reads(self, values: Floats) -> Flags:
        """Rounding after normalising leaves the lowest counts only in the shallowest samples."""
        if not (self.is_log and self.unit >= 2 * _MIN_COUNT):
            return np.ones(len(values), bool)
        return np.concatenate(
            [
                (np.fmax.reduce(block, axis=1) >= _MIN_COUNT)
                & (np.nansum(block, axis=1) >= _MIN_TOTAL)
                for block in row_blocks(values)
            ]
        )


def _within_finite_range(block: Floats) -> Floats:
    """An infinite cell, such as the log of zero, becomes its row's lowest or highest value."""
    if not np.isinf(block).any():
        return block
    cells = finite_or_nan(block)
    lowest, highest = (f.reduce(cells, axis=1, keepdims=True) for f in (np.fmin, np.fmax))
    return np.clip(block, lowest, highest)


def _choose_scale(rows: Floats) -> Scale:
    """Counts and intensities get a log that turns linear below their median, where noise rules."""
    cells = np.sort(excerpt(rows), axis=None)
    cells = cells[cells.searchsorted(-np.inf, side="right") : cells.searchsorted(np.inf)]
    sizes = np.abs(cells[(cells > cells[0]) & (cells != 0)])
    unit = median(sizes) if sizes.size else float(np.abs(cells).max())
    is_counted = cells[0] >= 0 and (cells == np.rint(cells)).all()
    return Scale(unit, is_log=bool(is_counted or log_offset(cells) is not None))


def search_scale(values: Floats | Sparse) -> Scale:
    """The scale of the distinct rows that vary. It does not depend on their order in the file."""
    n_samples, distinct = values.shape[1], np.unique(row_keys(values), return_index=True)[1]
    step = min(len(distinct) // _ROWS_FOR_SCALE, len(distinct) * n_samples // _CELLS_FOR_SCALE)
    rows = dense(values[distinct[:: max(1, step)]])
    varies = row_varies(rows)
    return _choose_scale(rows[varies]) if varies.any() else Scale(1, is_log=False)
