"""Columns of numbers that record an experiment's design, and so can give the class away."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ordomics.arrays import Floats
from ordomics.io import headings
from ordomics.io.cells import cell_text
from ordomics.io.matrix import Matrix
from ordomics.io.names import quoted, series_of
from ordomics.notes import Note
from ordomics.options import option

_MIN_RUN = 8
"""Fewer numbers may count up by chance."""


def without_bookkeeping(matrix: Matrix, labels: Sequence[str], kept: Collection[str]) -> Matrix:
    """Make annotations of such columns of a table with one sample a row, other than ``kept``."""
    is_labelled = np.array(labels, object) != ""
    y = np.unique(np.array(labels, object)[is_labelled], return_inverse=True)[1]
    series = Counter(map(series_of, matrix.rows))
    kinds = {
        row: kind
        for row, (name, cells) in enumerate(zip(matrix.rows, matrix.values, strict=True))
        if name not in kept
        and (kind := _kind(name, series[series_of(name)] > 1, cells[is_labelled], y))
    }
    # What most columns are like is the nature of the measurements, as with ranks.
    uses = Counter(kinds.values())
    kinds = {row: kind for row, kind in kinds.items() if 2 * uses[kind] <= len(matrix.rows)}
    if not 0 < len(kinds) < len(matrix.rows):
        return matrix
    rows = [row for row in range(len(matrix.rows)) if row not in kinds]
    names = [matrix.rows[row] for row in kinds]
    described = ", ".join(f"{quoted(matrix.rows[row])} ({kind})" for row, kind in kinds.items())
    note = Note(
        "leaking_columns",
        f"Columns that could give the class away are no features: {described}. To keep one, give "
        f"{option('columns', ['*', names[0]])}.",
    )
    texts = {
        name: tuple("" if np.isnan(cell) else cell_text(cell) for cell in matrix.values[row])
        for name, row in zip(names, kinds, strict=True)
    }
    return replace(
        matrix.with_rows(rows),
        notes=(*matrix.notes, note),
        sample_annotations={**matrix.sample_annotations, **texts},
    )


def _kind(name: str, is_in_series: bool, cells: Floats, y: np.ndarray) -> str | None:
    """The heading of one of a series, such as the genes ID1 and ID2, tells nothing."""
    is_present = np.isfinite(cells)
    cells, y = cells[is_present], y[is_present]
    name = "" if is_in_series else name
    levels, level_of = np.unique(cells, return_inverse=True)
    if len(levels) < 2:
        return None
    repeats, is_whole = 2 * len(levels) <= len(cells), (levels == np.rint(levels)).all()
    if headings.names_dose(name) or (repeats and headings.names_level(name)):
        return "a dose"
    if repeats and 2 * is_present.sum() > len(is_present) and _is_code(level_of, y):
        return "a code of the label"
    if not is_whole:
        return None
    if repeats and headings.names_label(name):
        return "a code of the label"
    is_replicate = headings.names_replicate(name)
    if (is_replicate and levels[-1] <= len(cells)) or _counts_up_in_class(cells, y):
        return "a replicate number"
    is_id = headings.names_code(name) and not is_replicate
    return "an id" if is_id or _is_running(cells, levels) else None


def _is_code(level_of: np.ndarray, y: np.ndarray) -> bool:
    """Whether all samples of a class have one value."""
    of_class = np.zeros(y.max() + 1, np.int64)
    of_class[y] = level_of
    return bool((of_class[y] == level_of).all())


def _counts_up_in_class(cells: Floats, y: np.ndarray) -> bool:
    if len(cells) < _MIN_RUN or cells[0] not in (0, 1):
        return False
    own = (cells[y == label] for label in np.unique(y))
    return y.min() < y.max() and all(
        (each == cells[0] + np.arange(len(each))).all() for each in own
    )


def _is_running(cells: Floats, levels: Floats) -> bool:
    """Whether whole numbers rise down the table, or are consecutive, as only ids are."""
    if len(levels) < _MIN_RUN:
        return False
    are_distinct, are_dense = len(levels) == len(cells), (np.diff(levels) == 1).mean() >= 0.85
    rise = (np.diff(cells) >= 0).all()
    return bool(are_distinct and (rise or are_dense)) or bool(rise and are_dense)
