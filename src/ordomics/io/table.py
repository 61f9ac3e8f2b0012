"""What each format's reader offers and returns, and the way from there to a Matrix."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np

from ordomics.arrays import Floats, Sparse, is_sparse, stored_values
from ordomics.errors import InputError
from ordomics.io.annotations import DECOY_HEADING
from ordomics.io.matrix import Annotations, Matrix, Source, picked_annotations
from ordomics.io.names import date_like, listed, quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.notes import Note
from ordomics.options import option

_NO_NAME = "unnamed"
_MARKED = {"+", "true"}
_MARKS = {*_MARKED, "", "false"}

# Salmon, kallisto, RSEM, StringTie and the GDC use these headings for one sample's measures.
_QUANTITY = re.compile(
    r"tpm|fpkm|numreads|est_counts|expected_count|(tpm_|fpkm_|fpkm_uq_)?unstranded"
    r"|stranded_(first|second)",
    re.IGNORECASE,
)
# These are not set aside, because "Total" is also a fraction of RNA, and "SD" a medium.
_SUMMARY = re.compile(
    r"^(total|sum|mean|average|median|sd|stdev|variance)$"
    r"|(?<![a-z])(p[ ._-]?val(ue)?|padj|fdr|basemean|lfcse)(?![a-z])",
    re.IGNORECASE,
)
_MANY_SAMPLES = 500
_SAMPLES_PER_GENE = 5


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

    def without_decoys(self) -> "Table":
        """Without the rows that a search for proteins marks as decoys or contaminants."""
        marks = {
            heading: [cell.lower() in _MARKED for cell in cells]
            for heading, cells in self.row_annotations.items()
            if DECOY_HEADING.fullmatch(heading) and set(map(str.lower, cells)) <= _MARKS
        }
        marks = {heading: is_marked for heading, is_marked in marks.items() if any(is_marked)}
        if self.samples_in_rows or not marks:
            return self
        is_decoy = np.any(list(marks.values()), axis=0)
        kept = np.flatnonzero(~is_decoy).tolist()
        decoys = listed(list(compress(self.rows, is_decoy)))
        return replace(
            self,
            values=self.values[kept],
            rows=[self.rows[position] for position in kept],
            notes=[
                *self.notes,
                Note(
                    "decoys_left_out",
                    f"Rows marked under {listed(list(marks))} were left out: {decoys}.",
                ),
            ],
            row_annotations=picked_annotations(self.row_annotations, kept),
        )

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
        _refuse_one_sample(samples, self.origin)
        rows, renamed_rows = _unique(genes)
        columns, renamed_columns = _unique(samples)
        notes = (
            *self.notes,
            *_renaming_notes(renamed_rows, "gene ids"),
            *_renaming_notes(renamed_columns, "sample names"),
            *_date_notes(genes),
            *_title_notes(self.rows, self.values),
            *([] if self.samples_in_rows else _sample_notes(samples, len(genes))),
        )
        values = _by_rows(values)
        source = source and replace(source, format=self.format, encoding=self.encoding)
        return Matrix(
            values, rows, columns, source, notes, renamed_rows, *annotations, self.samples_in_rows
        )


def ambiguous_ids(place: str, heading: str, numbers: Sequence[str]) -> InputError:
    return InputError(
        f"{place}: the first column, {quoted(heading)}, holds numbers ({listed(numbers[:3])}), "
        f"which may be ids or measurements. Give {option('ids', True)} if they are ids, or "
        f"{option('ids', False)} if the rows have none."
    )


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


def _refuse_one_sample(samples: Sequence[str], origin: str) -> None:
    quantities = [name for name in samples if _QUANTITY.fullmatch(name)]
    if len(quantities) > 1:
        raise InputError(
            f"{origin} has several measures of one sample, {listed(quantities)}, where a matrix "
            "has a column for each sample. Join one measure from each sample's file into a "
            f"table, or choose one with {option('columns')}."
        )


def _sample_notes(samples: Sequence[str], n_genes: int) -> list[Note]:
    """Signs that the columns of a table with genes in rows are no samples."""
    if len(samples) > max(_MANY_SAMPLES, _SAMPLES_PER_GENE * n_genes):
        text = (
            "There are far more samples than genes. If the table has one sample a row, give "
            f"{option('samples_in_rows', True)}."
        )
        return [Note("possibly_transposed", text)]
    if summaries := list(filter(_SUMMARY.search, samples)):
        text = (
            f"Columns were read as samples, but are named like statistics: {listed(summaries)}. "
            f"If they are, leave them out with {option('ignore_columns')}."
        )
        return [Note("possible_statistics", text)]
    return []
