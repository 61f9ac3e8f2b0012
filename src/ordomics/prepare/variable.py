"""Picking the genes that vary most."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import numpy as np

from ordomics.arrays import Floats, excerpt, finite_or_nan, row_blocks
from ordomics.io.alignment import picked_annotations
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed

HIGHEST_LOG = 30
_LEAST_SKEW = 3


def keep_most_variable(
    matrix: Matrix, count: int, keep: Collection[str], *, is_counts: bool
) -> Matrix:
    """The `count` rows of highest variance and those in `keep`, in the matrix's order."""
    if count >= len(matrix.rows):
        return matrix
    offset = 1.0 if is_counts else log_offset(excerpt(matrix.values))
    spreads = np.concatenate([_spreads(block, offset) for block in row_blocks(matrix.values)])
    is_kept = np.zeros(len(spreads), bool)
    is_kept[np.argsort(-spreads, kind="stable")[:count]] = True
    is_asked = np.array([row in keep for row in matrix.rows])
    note = _note(count, len(spreads), offset, list(compress(matrix.rows, is_asked & ~is_kept)))
    is_kept |= is_asked
    kept = np.flatnonzero(is_kept).tolist()
    rows = tuple(matrix.rows[position] for position in kept)
    return replace(
        matrix,
        values=matrix.values[is_kept],
        rows=rows,
        notes=(*matrix.notes, note),
        original_ids={row: matrix.original_ids[row] for row in rows if row in matrix.original_ids},
        gene_annotations=picked_annotations(matrix.gene_annotations, kept),
    )


def log_offset(values: Floats) -> float | None:
    """What to add before taking logs of raw intensities. None for any other values."""
    cells = values[np.isfinite(values)]
    if not cells.size:
        return None
    low, median, high = np.quantile(cells, [0.01, 0.5, 0.99])
    if high <= HIGHEST_LOG or high - median <= _LEAST_SKEW * (median - low):
        return None
    # Negative intensities show the background noise, which logs near zero would magnify.
    negative = cells[cells < 0]
    return max(1.0, float(np.rint(-np.median(negative)))) if negative.size else 1.0


def _spreads(block: Floats, offset: float | None) -> Floats:
    """Sums of squared deviations. A missing cell adds nothing, so few cells are no advantage."""
    cells = finite_or_nan(block)
    if offset is not None:
        cells = np.log2(np.maximum(cells, 0) + offset)
    cells.sort(axis=1)  # Rows of the same values then draw exactly.
    cells -= cells[:, :1]
    n_present = (~np.isnan(cells)).sum(axis=1)
    means = np.nansum(cells, axis=1) / np.maximum(n_present, 1)
    return np.where(n_present > 1, np.nansum((cells - means[:, None]) ** 2, axis=1), -1.0)


def _note(count: int, n_rows: int, offset: float | None, added: list[str]) -> str:
    scale = "the values" if offset is None else f"log2(max(value, 0) + {offset:g})"
    besides = f", and also {listed(added)}, as asked for" if added else ""
    return f"Of {n_rows:,} genes, the {count:,} with most variance in {scale} were kept{besides}."
