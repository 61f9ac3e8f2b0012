"""Gaps that were filled in before the matrix was saved, and that are gaps again here.

Genes that an array lacks all get one value in each of its samples. They then agree perfectly
there, and would pass for a module.
"""

from dataclasses import replace

import numpy as np

from ordomics.arrays import Floats, excerpt, is_sparse, median, quantiles
from ordomics.io.matrix import Matrix
from ordomics.notes import Note

_NEIGHBOURS = 10
"""A value is compared with this many on each side. Coarser values cannot show a filling."""
_MAX_LOG_OF_ONE_READ = 10
"""In a cell of 1,000 reads, one read is about this much in log2 of counts per million."""
_CONTRAST = 4
"""A filling is this many times as common as any of those. Rounding gives no such peak."""


def without_fillings(matrix: Matrix) -> Matrix:
    """Make missing the cells that hold their sample's median or mean, or a zero among logs."""
    if is_sparse(matrix.data):
        return matrix
    values = matrix.values
    fillings = _central_fillings(values)
    is_filled = (values == fillings) | (_zero_is_filling(values) & (values == 0))
    if not is_filled.any():
        return matrix
    text = (
        f"{is_filled.sum():,} cells look like gaps that were filled in, with their sample's median "
        "or mean or with zero. They count as missing, so that they make no module."
    )
    return replace(
        matrix,
        data=np.where(is_filled, np.nan, values),
        notes=(*matrix.notes, Note("filled_gaps", text)),
    )


def _central_fillings(values: Floats) -> Floats:
    """For each sample, the value that stands in for its gaps, or NaN."""
    fillings, n_peaks = np.full(values.shape[1], np.nan), 0
    for sample, cells in enumerate(values.T):
        cells = cells[np.isfinite(cells)]
        levels, counts = np.unique(cells, return_counts=True)
        top = int(counts.argmax()) if len(cells) else 0
        if not _NEIGHBOURS <= top < len(levels) - _NEIGHBOURS:
            continue
        around = np.delete(counts[top - _NEIGHBOURS : top + _NEIGHBOURS + 1], _NEIGHBOURS)
        if counts[top] > _CONTRAST * around.max():
            n_peaks += 1
            centres = np.array([median(cells), cells.mean()])
            if ((levels[top - 1] < centres) & (centres < levels[top + 1])).any():
                fillings[sample] = levels[top]
    # The genes of a bicluster without noise share values too, but seldom the central one.
    return fillings if 2 * np.count_nonzero(~np.isnan(fillings)) > n_peaks else fillings + np.nan


def _zero_is_filling(values: Floats) -> bool:
    """Whether zero lies apart from all that was measured, as it does among logs of intensities."""
    cells = excerpt(values)
    others = cells[np.isfinite(cells) & (cells != 0)]
    # Counts, and single cells on any scale, have true zeros.
    if (others == np.rint(others)).all() or (
        2 * len(others) <= cells.size and others.min() < _MAX_LOG_OF_ONE_READ
    ):
        return False
    low, first, third = quantiles(others, [0.001, 0.25, 0.75])
    # Any low measurement, or a common lowest one, shows that the values run down to zero.
    lowest = np.min(values, where=np.isfinite(values) & (values != 0), initial=np.inf)
    return bool(low > lowest > 2 * (third - first))
