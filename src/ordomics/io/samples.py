"""The sample table: a row of text for each sample, joined to a matrix by name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ordomics.errors import InputError
from ordomics.io.cells import MISSING
from ordomics.io.delimited import refuse_web_page
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.read import Shaped, reading, source_of
from ordomics.io.text import encoding_notes, open_text, read_blocks
from ordomics.io.text_table import Row, TextTable, split_table

SamplesLike: TypeAlias = str | PathLike[str] | Shaped

_SAMPLE_HEADING = re.compile(r"#?sample(s|[ _.-]?(id|name))?", re.IGNORECASE)
# "None" and "NULL" name real treatments and genotypes.
_BLANKS = frozenset(MISSING) - {"None", "NULL"}


class _Read(NamedTuple):
    table: TextTable
    source: Source | None
    notes: list[str]


@dataclass(frozen=True)
class SampleTable:
    """What a table says of each sample, in the order of `samples`."""

    origin: str
    samples: tuple[str, ...]
    headings: list[str]
    rows: list[Row]
    source: Source | None
    notes: tuple[str, ...]

    def column(self, heading: str) -> tuple[str, ...]:
        """Each sample's cell, as it was written. The heading's case matters only if it must."""
        headings = self.headings
        alike = [heading] if heading in headings else _in_any_case(heading, headings)
        if (uses := sum(name in alike for name in headings)) != 1:
            raise InputError(
                f"{self.origin} has {uses or 'no'} columns headed {quoted(heading)}. Its header "
                f"has {listed([name for name in headings if name])}. "
                "Name a column that it has once."
            )
        position = headings.index(alike[0])
        return tuple(row.cells[position] for row in self.rows)

    def groups(self, heading: str) -> tuple[str, ...]:
        """A column in which each sample must have a value. Unseen spacing splits no group."""
        cells = tuple(" ".join(cell.split()) for cell in self.column(heading))
        for sample, row, cell in zip(self.samples, self.rows, cells, strict=True):
            if cell in _BLANKS:
                raise InputError(
                    f"{self.origin}, {row.place}: the sample {quoted(sample)} has no value under "
                    f"{quoted(heading)} ({quoted(cell)} counts as missing). Fill it in, or leave "
                    "the sample out of the matrix."
                )
        return cells


def read_sample_table(
    data: SamplesLike, samples: Sequence[str], *, encoding: str | None = None
) -> SampleTable:
    """Read the rows for `samples` from a TSV or CSV file or a DataFrame.

    Raises:
        InputError: The table is faulty, or lacks one of the samples, or has one twice.
    """
    if isinstance(data, str | PathLike):
        table, source, notes = _read_file(Path(data).expanduser(), samples, encoding)
    else:
        table, source, notes = _read_frame(data)
    rows, unused = _join(table, samples)
    if unused:
        notes.append(f"Samples in the sample table but not in the matrix: {listed(unused)}.")
    return SampleTable(table.origin, tuple(samples), table.headings, rows, source, tuple(notes))


def _in_any_case(heading: str, headings: list[str]) -> list[str]:
    return [name for name in headings if name.casefold() == heading.casefold()]


def _read_file(path: Path, samples: Sequence[str], encoding: str | None) -> _Read:
    with reading(path), open_text(path, encoding) as text:
        content = "".join(read_blocks(text, path))
        refuse_web_page(content, str(path))
        notes = [f"Sample table: {note}" for note in encoding_notes(text)]
        return _Read(split_table(content, set(samples), str(path)), source_of(path), notes)


def _read_frame(frame: Any) -> _Read:
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(
            f"The sample table must be a path or a DataFrame, not a {type(frame).__name__}."
        )
    if frame.empty:
        raise InputError("The sample table has no rows or no columns. Give each sample a row.")
    # An unnamed index of whole numbers holds positions, not names.
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = [Row(f"row {n}", [str(cell).strip() for cell in row]) for n, row in enumerate(cells, 1)]
    headings = [str(heading).strip() for heading in frame.columns]
    return _Read(TextTable("The sample table", headings, rows), None, [])


def _join(table: TextTable, samples: Sequence[str]) -> tuple[list[Row], list[str]]:
    """The row of each sample, and the names in the other rows."""
    wanted = set(samples)
    names = _sample_names(table, wanted)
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


def _sample_names(table: TextTable, wanted: set[str]) -> tuple[str, ...]:
    """The column that names the most samples."""
    columns = list(zip(*(row.cells for row in table.rows), strict=True))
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
    return best
