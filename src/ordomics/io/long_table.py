"""Long tables, which have a row for each gene in each sample, and so would pass for matrices."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import is_sparse
from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table
from ordomics.options import option

Codes = NDArray[np.intp]

_MIN_ROWS = 4
_MIN_ROWS_FOR_NUMBERS = 8
_MIN_REPEATS = 1.5
_MIN_FILL = 0.6
_MAX_KEY_COLUMNS = 20


def refuse_long_table(table: Table, options: ReadOptions, named: Collection[str]) -> None:
    """A table is long if its ids repeat, each with the same few keys, such as times or samples.

    The annotations that the caller has ``named``, such as the labels, are no keys.
    """
    n_rows, n_columns = table.values.shape
    if n_rows < _MIN_ROWS or is_sparse(table.values):
        return
    texts = _text_keys(table, options, named)
    subjects: Sequence[str] = table.rows
    if n_rows < _MIN_REPEATS * len(set(subjects)):
        # The first column may only number the rows. The genes are then among the annotations.
        repeated = [cells for cells in texts.values() if n_rows >= 2 * len(set(cells))]
        if n_columns > _MAX_KEY_COLUMNS or not repeated or not all(map(is_number, subjects)):
            return
        subjects = max(repeated, key=lambda cells: len(set(cells)))
    keys = {name: _codes(cells) for name, cells in texts.items()}
    if n_rows >= _MIN_ROWS_FOR_NUMBERS and n_columns > 1 and not table.samples_in_rows:
        first = zip(table.columns[:_MAX_KEY_COLUMNS], table.values.T, strict=False)
        keys |= {name: _codes(cells) for name, cells in first}
    # With one column of values, the table may list only the cells that are not zero.
    found = _crossing_keys(_codes(subjects), keys, _MIN_FILL if n_columns > 1 else 0)
    if found and not set(found).issuperset(table.columns):
        remedy = f" If each row is a gene of its own, name the samples with {option('columns')}."
        raise InputError(
            f"{table.origin} is a long table: names such as {quoted(subjects[0])} come in several "
            f"rows, one for each {listed(found)}. Pivot it to a matrix with one row for each gene "
            "and one column for each sample (pivot_wider in R, pivot in pandas, or a pivot table)."
            + (remedy if len(set(table.columns).difference(found)) > 1 else "")
        )


def _text_keys(
    table: Table, options: ReadOptions, named: Collection[str]
) -> dict[str, tuple[str, ...]]:
    if (options.columns or options.ignore_columns) and len(table.columns) > 1:
        return {}
    skipped = {name.casefold() for name in named}
    keys = {n: cells for n, cells in table.row_annotations.items() if n.casefold() not in skipped}
    if not table.samples_in_rows:
        return keys
    # A subject may have a row for each time or tissue. Genes are words, and outnumber the values.
    n_values = len(table.columns)
    least = 1 if n_values == 1 else max(n_values, _MAX_KEY_COLUMNS)
    return {n: c for n, c in keys.items() if not is_number(c[0]) and len(set(c)) > least}


def _crossing_keys(subjects: Codes, keys: dict[str, Codes], min_fill: float) -> list[str]:
    """The keys that tell each subject's rows apart, and come with most subjects. Or none."""
    n_rows, n_subjects = len(subjects), subjects.max() + 1
    found, combined, n_pairs = [], np.zeros(n_rows, np.intp), n_subjects
    for name in sorted(keys, key=lambda name: keys[name].max()):
        trial = _codes(combined * n_rows + keys[name])
        n_keys, n_new = trial.max() + 1, len(np.unique(trial * n_rows + subjects))
        is_shared = _MIN_REPEATS * n_keys <= n_new >= min_fill * n_keys * n_subjects
        if is_shared and n_new > n_pairs:
            found.append(name)
            combined, n_pairs = trial, n_new
    return found if n_pairs == n_rows else []


def _codes(cells: Any) -> Codes:
    """The same number for equal cells, from 0."""
    if isinstance(cells, np.ndarray):
        return np.unique(cells, return_inverse=True)[1]
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(cell, len(numbers)) for cell in cells], np.intp)
