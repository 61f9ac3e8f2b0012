"""The sample table: a row of text for each sample, joined to a matrix by name."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias
from unicodedata import normalize

from ordomics.errors import InputError
from ordomics.io.classes import find_heading, tidied, tidied_annotations
from ordomics.io.headings import is_id_heading, names_code, names_sample, names_subject
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.names import listed, quoted, respell, respelling_notes, tell_apart
from ordomics.io.options import Shaped
from ordomics.io.side_table import SideFile, frame_table, read_side_file
from ordomics.io.text_table import Row, TextTable, below_header, find_header
from ordomics.notes import Note
from ordomics.options import option

SamplesLike: TypeAlias = str | PathLike[str] | Shaped

_PART_END = re.compile(r"[\W_]+|(?<=\d)(?=[^\W\d_])")


@dataclass(frozen=True)
class SampleTable:
    """What a table says of each sample, in the order of `samples`."""

    origin: str
    samples: tuple[str, ...]
    headings: list[str]
    rows: list[Row]
    source: Source | None = None
    notes: tuple[Note, ...] = ()
    key: int | None = None
    """The position of the column that holds the samples' own names."""
    conflicts: Mapping[int, str] = field(default_factory=dict)
    """By column, how the rows of some sample disagree. That sample's cell is empty."""

    def column(self, heading: str) -> tuple[str, ...]:
        """Each sample's cell, as it was written. The heading's case matters only if it must."""
        position = self._position(heading)
        if position in self.conflicts:
            raise InputError(f"{self.origin}, {self.conflicts[position]}. Make them agree.")
        return tuple(row.cells[position] for row in self.rows)

    def classes(self, heading: str) -> tuple[str, ...]:
        """A column that sorts samples into classes, with an empty cell where one has none."""
        return tidied(self.column(heading))[0]

    def has(self, heading: str) -> bool:
        return bool(_in_any_case(heading, self.headings))

    def annotations(self, but: str | None = None) -> tuple[Annotations, list[Note]]:
        """The columns with a heading, other than the samples' names and the column `but`."""
        skipped = (self.key, None if but is None else self._position(but))
        columns = zip(*(row.cells for row in self.rows), strict=True)
        headed = enumerate(zip(tell_apart(self.headings), columns, strict=True))
        return tidied_annotations(
            {
                heading: cells
                for position, (heading, cells) in headed
                if self.headings[position] and position not in skipped and cells != self.samples
            }
        )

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


def annotation_table(matrix: Matrix) -> SampleTable:
    """The matrix's own sample annotations."""
    origin = matrix.source.path if matrix.source else "The matrix"
    return join_by_position(matrix.sample_annotations, matrix.columns, origin)


def required_heading(matrix: Matrix, heading: str, table_option: str) -> str:
    """The sample annotation that an option names, as it is spelt."""
    origin = matrix.source.path if matrix.source else "The matrix"
    headings = list(matrix.sample_annotations)
    if found := find_heading(matrix.sample_annotations, heading):
        return found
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
    cells = {cell for row in rows for cell in row.cells}
    names = {*samples, *respell(cells, samples, any_case=True)} & cells
    names = names or set(_by_start(sorted(cells), samples).values())
    table = join_by_name(_find_table(rows, names, file.origin), samples)
    return replace(table, source=file.source, notes=(*file.notes, *table.notes))


def _find_table(rows: list[Row], names: Set[str], origin: str) -> TextTable:
    """The header lies above the first of the samples' ``names``, and heads them as ids."""
    named = (n for n, row in enumerate(rows) if not names.isdisjoint(row.cells))
    if not rows[1:]:
        return below_header(rows, 0, origin)
    if (end := next(named, len(rows) - 1)) == 0:
        raise InputError(
            f"{origin}, {rows[0].place}: the header should be here, but the line names a sample. "
            "Put a header above it, such as 'sample' and 'group', and one sample in each row."
        )
    key = next((at for at, cell in enumerate(rows[end].cells) if cell in names), 0)

    def heads(row: Row) -> bool:
        return bool(cell := row.cell(key)) and (is_id_heading(cell) or names_code(cell))

    return below_header(rows, min(find_header(rows, heads, end=end), end - 1), origin)


def join_by_name(table: TextTable, samples: Sequence[str]) -> SampleTable:
    columns = list(zip(*(row.cells for row in table.rows), strict=True))
    key, respelt = _sample_column(table, columns, set(samples))
    names = [respelt.get(cell, cell) for cell in columns[key]]
    if set(names).isdisjoint(samples) and (joined := _join_by_start(table, columns, samples)):
        return joined
    joined = _join(table, names, dict(zip(samples, samples, strict=True)))
    return replace(joined, key=key, notes=(*respelling_notes(respelt), *joined.notes))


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


def _in_any_case(heading: str, headings: list[str]) -> list[str]:
    wanted = normalize("NFKC", heading).casefold()
    return [name for name in headings if normalize("NFKC", name).casefold() == wanted]


def _join(table: TextTable, names: Sequence[str], name_of: Mapping[str, str]) -> SampleTable:
    """``names`` are those of the table's rows, and ``name_of`` gives each sample one of them."""
    rows: dict[str, list[Row]] = {}
    for name, row in zip(names, table.rows, strict=True):
        rows.setdefault(name, []).append(row)
    wanted = set(name_of.values())
    unused = [name for name in rows if name and name not in wanted]
    if absent := [sample for sample, name in name_of.items() if name not in rows]:
        raise InputError(
            f"{table.origin} does not name every sample of the matrix. Only in the matrix: "
            f"{listed(absent)}. Only in the table: {listed(unused) or 'none'}. Give each sample a "
            "row, with its name spelled as in the matrix. Its other cells may be empty."
        )
    conflicts: dict[int, str] = {}
    merged = [_merged(rows[name], name, table.headings, conflicts) for name in name_of.values()]
    notes = []
    if unused:
        text = f"Samples in the sample table but not in the matrix: {listed(unused)}."
        notes.append(Note("unused_samples", text))
    if conflicts:
        text = (
            f"Some samples have several rows, which differ under "
            f"{listed([table.headings[position] for position in sorted(conflicts)])}. Those "
            f"cells count as missing. For one, see {next(iter(conflicts.values()))}."
        )
        notes.append(Note("rows_disagree", text))
    samples = tuple(name_of)
    joined = SampleTable(table.origin, samples, table.headings, merged, conflicts=conflicts)
    for heading in filter(names_subject, table.headings):
        joined.column(heading)  # A sample of two patients is a slip that would cost them both.
    return replace(joined, notes=tuple(notes))


def _merged(rows: list[Row], name: str, headings: list[str], conflicts: dict[int, str]) -> Row:
    """One row for a sample that has several, as it has for each lane. Add to the ``conflicts``."""
    if len(rows) == 1:
        return rows[0]
    cells = []
    for position, written in enumerate(zip(*(row.cells for row in rows), strict=True)):
        row_of = {cell: row for cell, row in zip(tidied(written)[0], rows, strict=True) if cell}
        cells.append(next(iter(row_of)) if len(row_of) == 1 else "")
        if len(row_of) > 1 and headings[position]:
            (one, first), (other, second), *_ = row_of.items()
            conflicts.setdefault(
                position,
                f"{first.place}: {quoted(name)} has {quoted(one)} under "
                f"{quoted(headings[position])}, but {quoted(other)} in {second.place}",
            )
    return rows[0]._replace(cells=cells)


def _sample_column(
    table: TextTable, written: list[tuple[str, ...]], wanted: set[str]
) -> tuple[int, dict[str, str]]:
    """The position of the column that names the most samples, and what must be respelt in it."""
    changes = [respell(column, wanted, any_case=True) for column in written]
    headed = [position for position, name in enumerate(table.headings) if names_sample(name)]
    # A column that has the names as they are wins over one that has R's forms of them.
    if any(map(wanted.issubset, written)):
        changes = [change if at in headed else {} for at, change in enumerate(changes)]
    columns = [
        tuple(change.get(cell, cell) for cell in column)
        for column, change in zip(written, changes, strict=True)
    ]
    # Where samples are named 1, 2, 3, row numbers must not beat a column headed "sample".
    has_names = any(wanted.intersection(columns[at]) for at in headed)
    candidates = headed if has_names else [*headed, *range(len(columns))]
    best = max(candidates, key=lambda at: len(wanted.intersection(columns[at])))
    if len({columns[at] for at in candidates if wanted.issubset(columns[at])}) > 1:
        raise InputError(
            f"{table.origin} has several columns that hold every sample's name, in different "
            "rows. Head the right one, and no other, with 'sample'."
        )
    return best, changes[best]


def _by_start(names: Sequence[str], samples: Sequence[str]) -> dict[str, str]:
    """For each sample, the longest of the names that its own begins with, up to the end of a part.

    >>> _by_start(["P-1", "P-12", "P-2-01"], ["P.1.01", "P-123-01", "P-2-01A"])
    {'P.1.01': 'P-1', 'P-2-01A': 'P-2-01'}
    """
    known = {tuple(_PART_END.split(name.casefold())): name for name in names if name}
    return {
        sample: known[start]
        for sample in samples
        for parts in [tuple(_PART_END.split(sample.casefold()))]
        for start in (parts[:length] for length in range(1, len(parts)))
        if start in known
    }


def _join_by_start(
    table: TextTable, columns: list[tuple[str, ...]], samples: Sequence[str]
) -> SampleTable | None:
    """A clinical table lists patients, whose barcodes begin those of their samples."""
    # The name of a group begins its samples' too, but would give them each other's rows.
    found = {
        position: _by_start(column, samples)
        for position, column in enumerate(columns)
        if names_subject(table.headings[position]) or len(set(column)) == len(column)
    }
    key = max(found, key=lambda at: (len(found[at]), len(set(found[at].values()))), default=0)
    if not (starts := found.get(key)):
        return None
    joined = _join(table, columns[key], {name: starts.get(name, name) for name in samples})
    text = (
        f"Each sample was joined to the row whose {quoted(table.headings[key])} begins its name, "
        f"such as {quoted(samples[0])} to {quoted(starts[samples[0]])}."
    )
    # Samples that share a row are not independent, whatever their column is called.
    if len(set(starts.values())) < len(starts) and not any(map(names_subject, table.headings)):
        rows = [row._replace(cells=[*row.cells, row.cells[key]]) for row in joined.rows]
        joined = replace(joined, headings=[*table.headings, "subject"], rows=rows, key=key)
    return replace(joined, notes=(Note("joined_by_start", text), *joined.notes))
