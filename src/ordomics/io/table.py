"""What each format's reader offers and returns, and the way from there to a Matrix."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol
from unicodedata import normalize

import numpy as np

from ordomics.arrays import Floats, Sparse, is_sparse, stored_values
from ordomics.errors import InputError
from ordomics.io.matrix import Annotations, Matrix, Source, picked_annotations
from ordomics.io.names import date_like, listed, quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.tsv import unescape
from ordomics.notes import Note
from ordomics.options import option

_NO_NAME = "unnamed"
# Fewer words are missing than among numbers: "None" is a treatment, and "nan" a fly's gene.
_NO_TEXT = frozenset({"NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "NULL"})


class Preview(NamedTuple):
    """The names in a table, which show its orientation before its values are parsed."""

    columns: Sequence[str]
    rows: Sequence[str]
    """The cells of the first column. Of delimited text, only the first lines are seen."""
    sample_annotations: Sequence[str] = ()
    """The headings of those that the table has without being turned."""
    first_heading: str = ""
    """The heading of the first column, unless the format settles where the ids are."""


class Reader(Protocol):
    """An open table in one of the formats."""

    def preview(self) -> Preview: ...

    def read(self, options: ReadOptions, annotation_names: Collection[str]) -> "Table":
        """Parse the values. It is called once, and `assign_columns` picks their columns."""


@dataclass(frozen=True, eq=False)
class Table:
    """Measurements as they were stored. Names may repeat or be empty."""

    origin: str
    values: Floats | Sparse
    rows: Sequence[str]
    columns: Sequence[str]
    samples_in_rows: bool
    notes: Sequence[Note]
    row_annotations: Annotations = field(default_factory=dict)
    column_annotations: Annotations = field(default_factory=dict)
    format: str = ""
    encoding: str | None = None
    has_end_marker: bool = False
    id_heading: str = ""

    @property
    def gene_annotations(self) -> Annotations:
        return self.column_annotations if self.samples_in_rows else self.row_annotations

    def with_genes(self, kept: list[int], note: Note) -> "Table":
        table = replace(self, notes=[*self.notes, note])
        own = picked_annotations(self.gene_annotations, kept)
        if self.samples_in_rows:
            names = [self.columns[position] for position in kept]
            return replace(
                table, values=self.values[:, kept], columns=names, column_annotations=own
            )
        names = [self.rows[position] for position in kept]
        return replace(table, values=self.values[kept], rows=names, row_annotations=own)

    def to_matrix(self, source: Source | None = None) -> Matrix:
        cells = stored_values(self.values)
        has_zeros = cells.size < len(self.rows) * len(self.columns)
        if not has_zeros and np.isnan(np.fmax.reduce(cells, axis=None, initial=np.nan)):
            raise InputError(
                f"{self.origin} holds no measurements: it has {len(self.rows):,} rows and "
                f"{len(self.columns):,} columns of values, and no number in them. "
                f"Check that it is the right table, and check {option('ignore_columns')}."
            )
        values, genes, samples = self.values, self.rows, self.columns
        annotations = self.row_annotations, self.column_annotations
        if self.samples_in_rows:
            annotations = annotations[::-1]
            values, genes, samples = values.T, samples, genes
        rows, renamed_rows = _unique(genes)
        columns, renamed_columns = _unique(samples)
        notes = (
            *self.notes,
            *_renaming_notes(renamed_rows, "gene ids"),
            *_renaming_notes(renamed_columns, "sample names"),
            *_date_notes(genes),
            *_title_notes(self.rows, self.values),
        )
        values = _by_rows(values)
        source = source and replace(source, format=self.format, encoding=self.encoding)
        labels = notes, renamed_rows, *annotations, self.samples_in_rows
        return Matrix(values, rows, columns, source, *labels, id_heading=self.id_heading)


def ambiguous_ids(place: str, heading: str, numbers: Sequence[str]) -> InputError:
    return InputError(
        f"{place}: the first column, {quoted(heading)}, holds numbers ({listed(numbers[:3])}), "
        f"which may be ids or measurements. Give {option('ids', True)} if they are ids, or "
        f"{option('ids', False)} if the rows have none."
    )


def annotations_from(named_cells: Iterable[tuple[str, Sequence[str]]]) -> Annotations:
    """Cells that were set aside as annotations, with repeated headings told apart."""
    pairs = list(named_cells)
    return {
        name: tuple(map(_annotation, cells))
        for name, (_, cells) in zip(tell_apart([name for name, _ in pairs]), pairs, strict=True)
    }


def _annotation(cell: str) -> str:
    # A label that was pasted, or typed on another system, is no class of its own.
    text = normalize("NFC", cell.strip().replace("\xa0", " "))
    return "" if text in _NO_TEXT else unescape(text)


def row_notes(set_aside: Sequence[str]) -> list[Note]:
    text = f"Rows set aside as no measurements: {listed(set_aside)}."
    return [Note("rows_set_aside", text)] if set_aside else []


def _by_rows(values: Any) -> Floats | Sparse:
    return values.tocsr() if is_sparse(values) else np.ascontiguousarray(values)


def _unique(names: Sequence[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The names to use, and the original of each that differs."""
    unique = tell_apart(names if all(names) else [name or _NO_NAME for name in names])
    if unique == tuple(names):
        return unique, {}
    return unique, {new: old for new, old in zip(unique, names, strict=True) if new != old}


def _renaming_notes(renamed: dict[str, str], kind: str) -> list[Note]:
    repeated = list(dict.fromkeys(filter(None, renamed.values())))
    empty = [new for new, old in renamed.items() if not old]
    notes = []
    if repeated:
        text = f"Repeated {kind} were all kept, and marked #2, #3, ...: {listed(repeated)}."
        notes.append(Note("repeated_names", text))
    if empty:
        notes.append(Note("empty_names", f"Empty {kind} were filled in: {listed(empty)}."))
    return notes


def _title_notes(rows: Sequence[str], values: Floats | Sparse) -> list[Note]:
    """A spreadsheet pads a title with empty cells, and nothing then tells it from a row."""
    if is_sparse(values):
        return []
    titles = [name for n, name in enumerate(rows) if " " in name and np.isnan(values[n]).all()]
    if not titles:
        return []
    text = (
        f"Rows with no values were kept, but may be titles: {listed(titles)}. "
        "If so, delete them or start them with '# '."
    )
    return [Note("possible_titles", text)]


def _date_notes(genes: Sequence[str]) -> list[Note]:
    dates = date_like(genes)
    if not dates:
        return []
    text = f"Gene ids look like dates, as when a spreadsheet changes SEPT2: {listed(dates)}."
    return [Note("ids_like_dates", text)]
