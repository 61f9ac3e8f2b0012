"""The sample table: a row of text for each sample, joined to a matrix by name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias
from unicodedata import normalize

from ordomics.errors import InputError
from ordomics.io.cells import MISSING
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.memory import Shaped
from ordomics.io.names import listed, quoted, respell, respelling_notes, tell_apart
from ordomics.io.side_table import SideFile, frame_table, read_side_file
from ordomics.io.text_table import Row, TextTable, find_table
from ordomics.notes import Note
from ordomics.options import option

SamplesLike: TypeAlias = str | PathLike[str] | Shaped

_SAMPLE_HEADING = re.compile(r"#?sample(s|[ _.-]?(id|name))?", re.IGNORECASE)
# "None" and "NULL" name real treatments and genotypes.
_BLANKS = {*MISSING, "nan", "n/a"} - {"None", "NULL"}


@dataclass(frozen=True)
class SampleTable:
    """What a table says of each sample, in the order of `samples`."""

    origin: str
    samples: tuple[str, ...]
    headings: list[str]
    rows: list[Row]
    source: Source | None = None
    notes: tuple[Note, ...] = ()

    def column(self, heading: str) -> tuple[str, ...]:
        """Each sample's cell, as it was written. The heading's case matters only if it must."""
        position = self._position(heading)
        return tuple(row.cells[position] for row in self.rows)

    def classes(self, heading: str) -> tuple[str, ...]:
        """A column that sorts samples into classes, with an empty cell where one has none."""
        cells = tuple(map(_tidied, self.column(heading)))
        spellings: dict[str, str] = {}
        for row, cell in zip(self.rows, cells, strict=True):
            if (first := spellings.setdefault(cell.casefold(), cell)) != cell:
                raise InputError(
                    f"{self.origin}, {row.place}: {quoted(cell)} under {quoted(heading)} differs "
                    f"from {quoted(first)} only in case. Spell them alike if they mean the same, "
                    "and less alike if they do not."
                )
        return cells

    def groups(self, heading: str) -> tuple[str, ...]:
        """Classes of which each sample must have one."""
        cells = self.classes(heading)
        if "" in cells:
            blank = cells.index("")
            raise InputError(
                f"{self.origin}, {self.rows[blank].place}: the sample "
                f"{quoted(self.samples[blank])} has no value under {quoted(heading)} "
                f"({quoted(self.column(heading)[blank])} counts as missing). Fill it in, or leave "
                "the sample out of the matrix."
            )
        return cells

    def annotations(self, but: str | None = None) -> Annotations:
        """The columns with a heading, other than the samples' names and the column `but`."""
        skipped = None if but is None else self._position(but)
        columns = zip(*(row.cells for row in self.rows), strict=True)
        headed = enumerate(zip(tell_apart(self.headings), columns, strict=True))
        return {
            heading: tuple(map(_tidied, cells))
            for position, (heading, cells) in headed
            if self.headings[position] and position != skipped and not self._are_names(cells)
        }

    def _are_names(self, cells: tuple[str, ...]) -> bool:
        respelt = respell(cells, self.samples)
        return tuple(respelt.get(cell, cell) for cell in cells) == self.samples

    def _position(self, heading: str) -> int:
        headings = self.headings
        alike = [heading] if heading in headings else _in_any_case(heading, headings)
        if (uses := sum(name in alike for name in headings)) != 1:
            raise InputError(
                f"{self.origin} has {uses or 'no'} columns headed {quoted(heading)}. Its header "
                f"has {listed([name for name in headings if name])}. "
                "Name a column that it has once."
            )
        return headings.index(alike[0])


def read_sample_table(data: SamplesLike, samples: Sequence[str]) -> SampleTable:
    """Read the rows for `samples` from a TSV or CSV file, a workbook or a DataFrame."""
    if isinstance(data, str | PathLike):
        return join_file(read_side_file(Path(data).expanduser(), set(samples)), samples)
    return join_by_name(frame_table(data, "The sample table"), samples)


def annotation_table(matrix: Matrix, heading: str, table_option: str) -> SampleTable:
    """The matrix's own sample annotations, among which `heading` must be."""
    origin = matrix.source.path if matrix.source else "The matrix"
    headings = list(matrix.sample_annotations)
    if _in_any_case(heading, headings):
        return join_by_position(matrix.sample_annotations, matrix.columns, origin)
    if heading in matrix.rows and matrix.samples_in_rows:
        raise InputError(
            f"{origin}: the column {quoted(heading)} was read as measurements. "
            f"Set it aside with {option('ignore_columns')}."
        )
    raise InputError(
        f"{origin} has no sample annotation named {quoted(heading)}. It has "
        f"{', '.join(map(quoted, headings)) or 'none'}. Name one that it has, or give a table "
        f"with {option(table_option)}. If the matrix has one sample a row, give "
        f"{option('samples_in_rows', True)}."
    )


def join_file(file: SideFile, samples: Sequence[str]) -> SampleTable:
    rows = file.rows()
    names = {*samples, *respell((cell for row in rows for cell in row.cells), samples)}
    table = join_by_name(find_table(rows, names, file.origin), samples)
    return replace(table, source=file.source, notes=(*file.notes, *table.notes))


def join_by_name(table: TextTable, samples: Sequence[str]) -> SampleTable:
    names, respelt = _sample_names(table, set(samples))
    rows, unused = _join(table, names, samples)
    note = Note(
        "unused_samples", f"Samples in the sample table but not in the matrix: {listed(unused)}."
    )
    notes = (*respelling_notes(respelt), *([note] if unused else []))
    return SampleTable(table.origin, tuple(samples), table.headings, rows, notes=notes)


def join_by_position(
    columns: Mapping[str, Sequence[str]], samples: Sequence[str], origin: str
) -> SampleTable:
    for cells in columns.values():
        if len(cells) != len(samples):
            raise InputError(
                f"{origin} has {len(cells):,} labels, but the matrix has {len(samples):,} samples "
                f"({listed(samples)}). Give one for each, in the matrix's order, or a table with "
                "the columns 'sample' and 'label'."
            )
    records = zip(*columns.values(), strict=True)
    rows = [Row(number, list(cells), "sample") for number, cells in enumerate(records, 1)]
    return SampleTable(origin, tuple(samples), list(columns), rows)


def _tidied(cell: str) -> str:
    """Spacing and Unicode form split no class, and each spelling of a missing value is empty."""
    cell = normalize("NFC", " ".join(cell.split()))
    return "" if cell in _BLANKS else cell


def _in_any_case(heading: str, headings: list[str]) -> list[str]:
    wanted = normalize("NFC", heading).casefold()
    return [name for name in headings if normalize("NFC", name).casefold() == wanted]


def _join(
    table: TextTable, names: Sequence[str], samples: Sequence[str]
) -> tuple[list[Row], list[str]]:
    """The row of each sample, and the names in the other rows."""
    wanted = set(samples)
    rows = dict(zip(names, table.rows, strict=True))
    unused = [name for name in rows if name and name not in wanted]
    if absent := [sample for sample in samples if sample not in rows]:
        raise InputError(
            f"{table.origin} does not name every sample of the matrix. Only in the matrix: "
            f"{listed(absent)}. Only in the table: {listed(unused) or 'none'}. "
            "Give each sample a row, with its name spelled as in the matrix."
        )
    uses = Counter(names)
    for name, row in zip(names, table.rows, strict=True):
        if uses[name] > 1 and name in wanted:
            raise InputError(
                f"{table.origin}, {row.place}: the sample {quoted(name)} comes again in "
                f"{rows[name].place}. Give each sample one row."
            )
    return [rows[sample] for sample in samples], unused


def _sample_names(table: TextTable, wanted: set[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The column that names the most samples, spelt as in the matrix, and what was respelt."""
    written = list(zip(*(row.cells for row in table.rows), strict=True))
    changes = [respell(column, wanted) for column in written]
    # A column that has the names as they are wins over one that has R's forms of them.
    if any(map(wanted.issubset, written)):
        changes = [
            change if _SAMPLE_HEADING.fullmatch(heading) else {}
            for heading, change in zip(table.headings, changes, strict=True)
        ]
    columns = [
        tuple(change.get(cell, cell) for cell in column)
        for column, change in zip(written, changes, strict=True)
    ]
    headed = [
        column
        for heading, column in zip(table.headings, columns, strict=True)
        if _SAMPLE_HEADING.fullmatch(heading)
    ]
    # Where samples are named 1, 2, 3, row numbers must not beat a column headed "sample".
    has_names = any(wanted.intersection(column) for column in headed)
    candidates = headed if has_names else [*headed, *columns]
    best = max(candidates, key=lambda column: len(wanted.intersection(column)))
    if len({column for column in candidates if wanted.issubset(column)}) > 1:
        raise InputError(
            f"{table.origin} has several columns that hold every sample's name, in different "
            "rows. Head the right one, and no other, with 'sample'."
        )
    return best, changes[columns.index(best)]
