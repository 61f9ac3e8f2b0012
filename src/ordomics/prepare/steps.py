"""The steps between reading and analysis: choosing samples, normalising, averaging and so on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, excerpt, finite_or_nan, quantiles, row_blocks
from ordomics.io.matrix import Matrix, Source, picked_annotations
from ordomics.io.names import listed
from ordomics.notes import Note, code_of
from ordomics.options import option
from ordomics.prepare.counts import (
    are_logged_counts,
    is_single_cell,
    judge_counts,
    normalize_cells,
    normalize_library_size,
    unlogged,
    without_pseudocount,
)
from ordomics.prepare.filled import without_fillings
from ordomics.prepare.samples import average_replicates, chosen_samples, with_sheet
from ordomics.prepare.settings import Normalize, Preparation

MAX_LOG_VALUE = 30
_MIN_SKEW = 3
_STEPS_IN_READING = (
    "ids_mapped",
    "transcripts_summed",
    "probes_merged",
    "rows_merged",
    "logged_counts",
    "pseudocount",
)


class Prepared(NamedTuple):
    """A matrix that is ready for analysis."""

    matrix: Matrix
    sources: tuple[Source, ...]
    """The files that were read besides the matrix."""


def prepare(
    matrix: Matrix,
    preparation: Preparation,
    *,
    keep: Collection[str] = (),
    headings: Collection[str] = (),
    only: Mapping[str, Sequence[str]] | None = None,
    unfill: bool = False,
) -> Prepared:
    """Normalise, average, then pick the most variable rows. Each step that acts adds a note.

    Parameters
    ----------
    matrix : Matrix
        It is not changed.
    preparation : Preparation
        The steps to take.
    keep : collection of str
        Rows that stay however little they vary.
    headings : collection of str
        Columns of the samples that the analysis needs.
    only : mapping of str to list of str, optional
        Keep only the samples that have one of these values in each of these columns.
    unfill : bool
        Make filled gaps missing before rows are picked, after which they could not be recognised.

    Returns
    -------
    Prepared
        The new `matrix`, and the `sources` of any sample table that was read.
    """
    average_by, normalize = preparation.average_by, preparation.normalize
    named = [*headings, *(only or ()), *([] if average_by is None else [average_by])]
    matrix, sources = with_sheet(matrix, preparation.samples, named)
    matrix = chosen_samples(matrix, only or {})
    matrix = matrix if normalize == "none" else without_pseudocount(matrix)
    headings = [heading for heading in headings if heading not in (only or ())]
    if average_by is not None and are_raw_cells(matrix, normalize):
        matrix, average_by = average_replicates(matrix, average_by, headings, summed=True), None
        is_counts = normalize != "none"
        matrix = normalize_library_size(matrix) if is_counts else matrix
    else:
        matrix, is_counts = _normalize(matrix, normalize)
    if preparation.top_variable is not None and normalize == "none":
        is_counts = judge_counts(matrix.data).is_counts
    if average_by is not None:
        matrix = average_replicates(matrix, average_by, headings)
    if preparation.top_variable is not None:
        matrix = without_fillings(matrix) if unfill else matrix
        matrix = _keep_most_variable(matrix, preparation.top_variable, keep, is_counts=is_counts)
    return Prepared(matrix, sources)


def steps_taken(raw: Matrix, prepared: Matrix) -> tuple[str, ...]:
    """The notes that belong in a paper's methods, which advice about options does not."""
    steps = [note for note in raw.notes if code_of(note) in _STEPS_IN_READING]
    steps += prepared.notes[len(raw.notes) :]
    return tuple(note for note in steps if note.code not in ("raw_counts", "possible_counts"))


def are_raw_cells(matrix: Matrix, normalize: Normalize) -> bool:
    values = matrix.data
    return is_single_cell(values) and (normalize == "counts" or judge_counts(values).is_counts)


def _normalize(matrix: Matrix, normalize: Normalize) -> tuple[Matrix, bool]:
    """The matrix, and whether it holds counts that are still on a linear scale."""
    if normalize == "none":
        return matrix, False
    if are_logged_counts(matrix.data):
        matrix, is_linear = _normalize_counts(unlogged(matrix))
        return replace(matrix, data=np.log2(matrix.values + 1)) if is_linear else matrix, False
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
    low, median, high = quantiles(cells, [0.01, 0.5, 0.99])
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
