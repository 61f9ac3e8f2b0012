"""The steps between reading and analysis: normalising, averaging and picking variable genes."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Sparse, excerpt, finite_or_nan, row_blocks
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix, Source, picked_annotations, shared_annotations
from ordomics.io.names import listed, quoted
from ordomics.io.samples import SampleTable, annotation_table, read_sample_table
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.counts import (
    is_single_cell,
    judge_counts,
    normalize_cells,
    normalize_library_size,
)
from ordomics.prepare.settings import Normalize, Preparation

_EXACT_DIGITS = 15

MAX_LOG_VALUE = 30
_MIN_SKEW = 3


class Prepared(NamedTuple):
    """A matrix that is ready for analysis."""

    matrix: Matrix
    sources: tuple[Source, ...]
    """The files that were read besides the matrix."""


def prepare(matrix: Matrix, preparation: Preparation, *, keep: Collection[str] = ()) -> Prepared:
    """Normalise, average, then pick the most variable rows. Each step that acts adds a note.

    Parameters
    ----------
    matrix : Matrix
        It is not changed.
    preparation : Preparation
        The steps to take.
    keep : collection of str
        Rows that stay however little they vary.

    Returns
    -------
    Prepared
        The new `matrix`, and the `sources` of any sample table that was read.
    """
    sources: tuple[Source, ...] = ()
    matrix, is_counts = _normalize(matrix, preparation.normalize)
    if preparation.top_variable is not None and preparation.normalize == "none":
        is_counts = judge_counts(matrix.data).is_counts
    table = None
    if preparation.samples is not None:
        table = read_sample_table(preparation.samples, matrix.columns)
        sources = (table.source,) if table.source else ()
        annotations = {**matrix.sample_annotations, **table.annotations()}
        notes = (*matrix.notes, *table.notes)
        matrix = replace(matrix, sample_annotations=annotations, notes=notes)
    if preparation.average_by is not None:
        table = table or annotation_table(matrix, preparation.average_by, "samples")
        matrix = _average_replicates(matrix, table, preparation.average_by)
    if preparation.top_variable is not None:
        matrix = _keep_most_variable(matrix, preparation.top_variable, keep, is_counts=is_counts)
    return Prepared(matrix, sources)


def _normalize(matrix: Matrix, normalize: Normalize) -> tuple[Matrix, bool]:
    """The matrix, and whether it holds counts that are still on a linear scale."""
    if normalize == "none":
        return matrix, False
    if normalize == "counts":
        return _normalize_counts(matrix)
    verdict = judge_counts(matrix.data)
    if verdict.is_counts:
        note = Note(
            "raw_counts",
            f"The values look like raw counts ({option('normalize', 'none')} uses them as given).",
        )
        return _normalize_counts(replace(matrix, notes=(*matrix.notes, note)))
    if verdict.reason:
        note = Note(
            "possible_counts",
            f"Many values are whole numbers but were not taken for raw counts, because "
            f"{verdict.reason}. If they are counts, give {option('normalize', 'counts')}.",
        )
        return replace(matrix, notes=(*matrix.notes, note)), False
    return matrix, False


def _normalize_counts(matrix: Matrix) -> tuple[Matrix, bool]:
    if is_single_cell(matrix.data):
        return normalize_cells(matrix), False
    return normalize_library_size(matrix), True


def _average_replicates(matrix: Matrix, table: SampleTable, heading: str) -> Matrix:
    """One column for each value under `heading`, in the order in which the matrix has them."""
    members: dict[str, list[int]] = {}
    for position, group in enumerate(table.groups(heading)):
        members.setdefault(group, []).append(position)
    if len(members) < 2:
        raise InputError(
            f"{table.origin}: every sample has the same value under {quoted(heading)}, so "
            f"averaging would leave one column. Give {option('average_by')} a column that tells "
            "the conditions apart."
        )
    values = np.column_stack([_group_means(matrix.data, group) for group in members.values()])
    sizes = sorted({len(group) for group in members.values()})
    each = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    note = Note(
        "samples_averaged",
        f"The {matrix.shape[1]:,} samples were averaged by {quoted(heading)} into "
        f"{len(members):,} conditions of {each} each (arithmetic means, without missing cells).",
    )
    return replace(
        matrix,
        data=values,
        columns=tuple(members),
        notes=(*matrix.notes, note),
        sample_annotations=shared_annotations(matrix.sample_annotations, members.values()),
    )


def _group_means(values: Floats | Sparse, columns: list[int]) -> Floats:
    # A row with no cell, or with both infinities, rightly comes out as NaN.
    with np.errstate(invalid="ignore"):
        return np.concatenate([_means(block) for block in row_blocks(values[:, columns])])


def _means(cells: Floats) -> Floats:
    """Short decimals are added as whole numbers, so that 0.1 and 0.2 give exactly 0.15."""
    n_present = (~np.isnan(cells)).sum(axis=1)
    magnitude = np.maximum(np.nansum(np.abs(cells), axis=1), 1)
    decimals = np.maximum(_EXACT_DIGITS - np.ceil(np.log10(magnitude)), 0).astype(np.int64)
    scale = (10**decimals).astype(np.float64)
    whole = np.rint(cells * scale[:, None])
    is_short = ((whole / scale[:, None] == cells) | np.isnan(cells)).all(axis=1) & (decimals > 0)
    exact = np.nansum(whole, axis=1) / (n_present * scale)
    return np.where(is_short, exact, _binary_means(cells, n_present))


def _binary_means(cells: Floats, n_present: Floats) -> Floats:
    """Means that do not depend on the cells' order, and are exact where the cells are equal."""
    ordered = np.sort(cells, axis=1)
    lowest = np.nan_to_num(ordered[:, 0], posinf=0, neginf=0)
    rises = np.where(np.isnan(ordered), 0, ordered - lowest[:, None])
    # The sum is a running one, because a pairwise one would depend on the number of missing cells.
    return lowest + rises.cumsum(axis=1)[:, -1] / n_present


def _keep_most_variable(
    matrix: Matrix, count: int, keep: Collection[str], *, is_counts: bool
) -> Matrix:
    """The `count` rows of highest variance and those in `keep`, in the matrix's order."""
    if count >= len(matrix.rows):
        return matrix
    offset = 1.0 if is_counts else log_offset(excerpt(matrix.data))
    spreads = np.concatenate([_spreads(block, offset) for block in row_blocks(matrix.data)])
    is_kept = np.zeros(len(spreads), bool)
    is_kept[np.argsort(-spreads, kind="stable")[:count]] = True
    is_asked = np.array([row in keep for row in matrix.rows])
    note = _variance_note(
        count, len(spreads), offset, list(compress(matrix.rows, is_asked & ~is_kept))
    )
    is_kept |= is_asked
    kept = np.flatnonzero(is_kept).tolist()
    rows = tuple(matrix.rows[position] for position in kept)
    return replace(
        matrix,
        data=matrix.data[kept],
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
    if high <= MAX_LOG_VALUE or high - median <= _MIN_SKEW * (median - low):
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


def _variance_note(count: int, n_rows: int, offset: float | None, added: list[str]) -> Note:
    scale = "the values" if offset is None else f"log2(max(value, 0) + {offset:g})"
    besides = f", and also {listed(added)}, as asked for" if added else ""
    return Note(
        "most_variable",
        f"Of {n_rows:,} genes, the {count:,} with most variance in {scale} were kept{besides}.",
    )
