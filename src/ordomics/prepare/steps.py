"""The steps between reading and mining, in their order."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from ordomics.io.matrix import Matrix, Source
from ordomics.io.samples import annotation_table, read_sample_table
from ordomics.prepare.average import average_replicates
from ordomics.prepare.counts import judge_counts
from ordomics.prepare.depth import even_out_depth
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.prepare.variable import keep_most_variable


class Prepared(NamedTuple):
    matrix: Matrix
    sources: tuple[Source, ...]
    """The files that were read besides the matrix."""


def prepare(matrix: Matrix, preparation: Preparation, *, keep: Collection[str] = ()) -> Prepared:
    """Normalise, average, then pick the most variable rows. Each step that acts adds a note.

    Args:
        matrix: It is not changed.
        preparation: The steps to take.
        keep: Rows that stay however little they vary.
    """
    sources: tuple[Source, ...] = ()
    matrix, is_counts = _normalize(matrix, preparation.normalize)
    if preparation.top_variable is not None and preparation.normalize == "none":
        is_counts = judge_counts(matrix.values).is_counts
    if preparation.average_by is not None:
        if preparation.samples is None:
            table = annotation_table(matrix, preparation.average_by, "--samples")
        else:
            table = read_sample_table(preparation.samples, matrix.columns)
        matrix = average_replicates(matrix, table, preparation.average_by)
        sources = (table.source,) if table.source else ()
    if preparation.top_variable is not None:
        matrix = keep_most_variable(matrix, preparation.top_variable, keep, is_counts=is_counts)
    return Prepared(matrix, sources)


def _normalize(matrix: Matrix, normalize: Normalize) -> tuple[Matrix, bool]:
    """The matrix, and whether it was taken for counts."""
    if normalize == "none":
        return matrix, False
    if normalize == "counts":
        return even_out_depth(matrix), True
    verdict = judge_counts(matrix.values)
    if verdict.is_counts:
        note = "The values look like raw counts (--normalize none uses them as given)."
        return even_out_depth(replace(matrix, notes=(*matrix.notes, note))), True
    if verdict.doubt:
        note = (
            f"The values are whole numbers but were not taken for raw counts, because "
            f"{verdict.doubt}. If they are counts, give --normalize counts."
        )
        return replace(matrix, notes=(*matrix.notes, note)), False
    return matrix, False
