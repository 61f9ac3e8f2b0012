"""The rows below the header of delimited text, gathered a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.annotations import END_MARKER, SUMMARY_ROWS
from ordomics.io.cells import is_number
from ordomics.io.layout import Layout
from ordomics.io.names import quoted
from ordomics.io.numbers import CellError, NumberParser
from ordomics.io.plain import parse_plain_rows
from ordomics.io.records import SEPARATOR, Record, read_records
from ordomics.io.text import split_lines
from ordomics.io.tsv import unescape

# Arrow pays for each column of each block, so that wider tables are faster cell by cell.
_WIDEST_BY_COLUMN = 1000


class Body:
    def __init__(self, origin: str, layout: Layout, delimiter: str, decimal: str | None) -> None:
        self.ids: list[str] = []
        self.annotations: list[list[str]] = [[] for _ in layout.annotation_positions]
        self.set_aside: list[tuple[str, list[str]]] = []
        """The rows that hold no measurements: a name, and a cell for each column of values."""
        self.comments: list[str] = []
        self.has_ended = False
        self.next_line = 1
        self._origin = origin
        self._layout = layout
        self._delimiter = delimiter
        self._parser = NumberParser(decimal, delimiter)
        self._values = bytearray()  # It grows in place, where joining arrays would need it twice.
        self._n_leading = _count_leading(layout)

    def values(self) -> NDArray[np.float64]:
        shape = len(self.ids), len(self._layout.value_positions)
        return np.frombuffer(self._values).reshape(shape)

    def add(self, block: str) -> None:
        """Take the file's next lines. What lies above the first row is skipped."""
        if self.next_line < self._layout.first_line:
            above = split_lines(block)[: self._layout.first_line - self.next_line]
            block = block[sum(map(len, above)) :]
            self.next_line += len(above)
        if not block or self._add_plain(block):
            return
        lines = split_lines(block)
        records = read_records(lines, self.next_line, self._delimiter, self._origin)
        if rows := list(self._rows(records)):
            self._values += self._parse(rows).data
        self.next_line += len(lines)

    def _add_plain(self, block: str) -> bool:
        """The short cut for a block in which every line is an ordinary row."""
        layout, decimal = self._layout, self._parser.decimal
        if self.has_ended or len(self.set_aside) < layout.n_annotation_rows:
            return False
        if layout.id_position is None or self._delimiter in (" ", decimal):
            return False
        if len(layout.headings) > _WIDEST_BY_COLUMN:
            return False
        rows = parse_plain_rows(
            block, self._delimiter, decimal, len(layout.headings), layout.value_positions
        )
        if rows is None or not _are_ordinary(rows.texts, layout, layout.id_position):
            return False
        self.ids += rows.texts[layout.id_position]
        for texts, position in zip(self.annotations, layout.annotation_positions, strict=True):
            texts += rows.texts[position]
        self._values += rows.values.data
        self.next_line += len(rows.values)
        return True

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """Note each row's id and annotations, and yield its measurements."""
        layout = self._layout
        for number, text in records:
            if text.startswith("#") and _is_comment(text):
                self.comments.append(text.partition(SEPARATOR)[0])
                continue
            if self._is_end(number, text):
                continue
            cells, values = self._split(number, text)
            position = layout.id_position
            name = f"row{len(self.ids) + 1}" if position is None else cells[position].strip()
            first = cells[layout.margin].strip()
            if first in SUMMARY_ROWS or len(self.set_aside) < layout.n_annotation_rows:
                self.set_aside.append((first, values.split(SEPARATOR)))
            elif name in SUMMARY_ROWS:
                self.set_aside.append((name, values.split(SEPARATOR)))
            else:
                self.ids.append(unescape(name))
                for texts, place in zip(self.annotations, layout.annotation_positions, strict=True):
                    texts.append(cells[place])
                yield number, values

    def _is_end(self, number: int, text: str) -> bool:
        if self.has_ended:
            raise InputError(
                f"{self._origin}, line {number}: a row follows {END_MARKER}, which ends the "
                "table. Keep one table in a file."
            )
        self.has_ended = text.strip(f"{SEPARATOR} ") == END_MARKER
        return self.has_ended

    def _split(self, number: int, text: str) -> tuple[list[str], str]:
        """A row's cells, at least up to the last that is no value, and its values in one string."""
        layout = self._layout
        if self._n_leading and text.count(SEPARATOR) == len(layout.headings) - 1:
            cells = text.split(SEPARATOR, self._n_leading)
            return cells, cells[-1]
        cells = text.split(SEPARATOR)
        self._check_row(number, cells)
        return cells, SEPARATOR.join([cells[position] for position in layout.value_positions])

    def _check_row(self, number: int, cells: list[str]) -> None:
        width = len(self._layout.headings)
        if len(cells) < width:
            raise InputError(
                f"{self._origin}, line {number}: the row {quoted(cells[0])} ends after "
                f"{len(cells)} of the table's {width} columns. Check that the file is not cut "
                "short; write NA for a missing value, and start a remark with '# '."
            )
        for position in chain(self._layout.blank_positions, range(width, len(cells))):
            if cells[position].strip():
                raise InputError(
                    f"{self._origin}, line {number}, column {position + 1}: "
                    f"{quoted(cells[position])} stands in a column with no name. Check that the "
                    "header names every column, starting with the ids (R leaves that name out), "
                    "and that any cell that holds the delimiter is in quotes."
                )

    def _parse(self, rows: list[Record]) -> NDArray[np.float64]:
        try:
            return self._parser.parse(SEPARATOR.join([cells for _, cells in rows]))
        except CellError as error:
            row, column = divmod(error.index, len(self._layout.value_positions))
            position = self._layout.value_positions[column]
            raise InputError(
                f"{self._origin}, line {rows[row][0]}, column {position + 1} "
                f"({quoted(self._layout.headings[position])}): {error}"
            ) from None


def _count_leading(layout: Layout) -> int:
    """How many cells precede the values, or 0 if a row has to be split cell by cell."""
    n_others = len(layout.headings) - len(layout.value_positions)
    return n_others if layout.value_positions[0] == n_others and not layout.blank_positions else 0


def _are_ordinary(texts: dict[int, list[str]], layout: Layout, id_position: int) -> bool:
    """Whether each row is a gene's, with an id that needs no further work."""
    if any(any(texts[position]) for position in layout.blank_positions):
        return False
    for position in {layout.margin, id_position}:
        names = texts[position]
        joined = SEPARATOR + SEPARATOR.join(names)
        if any(mark in joined and SEPARATOR + mark in joined for mark in "#'!"):
            return False
        if not all(names) or not SUMMARY_ROWS.isdisjoint(names):
            return False
    return True


def _is_comment(record: str) -> bool:
    """Ids may start with # too, so a comment is one cell, or starts with "# " and has no number."""
    _, *others = record.split(SEPARATOR)
    return not others or (record.startswith("# ") and not any(map(is_number, others)))
