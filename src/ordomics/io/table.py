"""What each format's reader returns, and its way to a Matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.doubts import refuse_one_sample, sample_notes
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.names import date_like, listed, tell_apart

_NO_NAME = "unnamed"


@dataclass(frozen=True, eq=False)
class Table:
    """Measurements as they were stored. Names may repeat or be empty."""

    origin: str
    values: NDArray[np.float64]
    rows: Sequence[str]
    columns: Sequence[str]
    samples_in_rows: bool
    notes: Sequence[str]
    row_annotations: Annotations = field(default_factory=dict)
    column_annotations: Annotations = field(default_factory=dict)
    format: str = ""
    encoding: str | None = None

    def to_matrix(self, source: Source | None = None) -> Matrix:
        if np.isnan(np.fmax.reduce(self.values, axis=None, initial=np.nan)):
            raise InputError(
                f"{self.origin} holds no measurements: it has {len(self.rows):,} rows and "
                f"{len(self.columns):,} columns of values, and no number in them. "
                "Check that it is the right table, and check --ignore-column."
            )
        values, genes, samples = self.values, self.rows, self.columns
        annotations = self.row_annotations, self.column_annotations
        if self.samples_in_rows:
            annotations = annotations[::-1]
            values, genes, samples = values.T, samples, genes
        refuse_one_sample(samples, self.origin)
        rows, renamed_rows = _unique(genes)
        columns, renamed_columns = _unique(samples)
        notes = (
            *self.notes,
            *_renaming_notes(renamed_rows, "gene ids"),
            *_renaming_notes(renamed_columns, "sample names"),
            *_date_notes(genes),
            *_title_notes(self.rows, self.values),
            *([] if self.samples_in_rows else sample_notes(samples, len(genes))),
        )
        values = np.ascontiguousarray(values)
        source = source and replace(source, format=self.format, encoding=self.encoding)
        return Matrix(
            values, rows, columns, source, notes, renamed_rows, *annotations, self.samples_in_rows
        )


def _unique(names: Sequence[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The names to use, and the original of each that differs."""
    unique = tell_apart(names if all(names) else [name or _NO_NAME for name in names])
    if unique == tuple(names):
        return unique, {}
    return unique, {new: old for new, old in zip(unique, names, strict=True) if new != old}


def _renaming_notes(renamed: dict[str, str], kind: str) -> list[str]:
    repeated = list(dict.fromkeys(filter(None, renamed.values())))
    empty = [new for new, old in renamed.items() if not old]
    notes = []
    if repeated:
        notes.append(f"Repeated {kind} were all kept, and marked #2, #3, ...: {listed(repeated)}.")
    if empty:
        notes.append(f"Empty {kind} were filled in: {listed(empty)}.")
    return notes


def _title_notes(rows: Sequence[str], values: NDArray[np.float64]) -> list[str]:
    """A spreadsheet pads a title with empty cells, and nothing then tells it from a row."""
    titles = [name for n, name in enumerate(rows) if " " in name and np.isnan(values[n]).all()]
    if not titles:
        return []
    return [
        f"Rows with no values were kept, but may be titles: {listed(titles)}. "
        "If so, delete them or start them with '# '."
    ]


def _date_notes(genes: Sequence[str]) -> list[str]:
    dates = date_like(genes)
    if not dates:
        return []
    return [f"Gene ids look like dates, as when a spreadsheet changes SEPT2: {listed(dates)}."]
