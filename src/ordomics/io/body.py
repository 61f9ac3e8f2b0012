"""The rows below the header of delimited text, gathered a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.annotations import SUMMARY_ROWS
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
        self.set_aside: list[str] = []
        self._origin = origin
        self._layout = layout
        self._delimiter = delimiter
        self._parser = NumberParser(decimal, delimiter)
        self._next_line = 1
        self._values = bytearray()  # It grows in place, where joining arrays would need it twice.

    def values(self) -> NDArray[np.float64]:
        shape = len(self.ids), len(self._layout.value_positions)
        return np.frombuffer(self._values).reshape(shape)

    def add(self, block: str) -> None:
        """Take the file's next lines. What lies above the first row is skipped."""
        if plain := self._parse_plain(block):
            ids, values = plain
            self.ids += ids
            self._values += values.tobytes()
            self._next_line += len(ids)
            return
        lines = split_lines(block)
        records = read_records(lines, self._next_line, self._delimiter, self._origin)
        if rows := list(self._rows(records)):
            self._values += self._parse(rows).data
        self._next_line += len(lines)

    def _parse_plain(self, block: str) -> tuple[list[str], NDArray[np.float64]] | None:
        """The short cut for a block in which every line is an ordinary row."""
        layout, decimal = self._layout, self._parser.decimal
        width = len(layout.headings)
        if self._next_line <= layout.first_line or width > _WIDEST_BY_COLUMN or '"' in block:
            return None
        if layout.id_position != 0 or layout.blank_positions or self._delimiter in (" ", decimal):
            return None
        parsed = parse_plain_rows(
            block, self._delimiter, decimal or ".", width, layout.value_positions
        )
        if parsed is None:
            return None
        ids = list(map(str.strip, parsed[0]))
        id_lines = "\n" + "\n".join(ids)
        if decimal is None and block.count(".") > id_lines.count("."):
            return None  # The file's first point: the parser has to judge it.
        is_special = "\n#" in id_lines or "\n'" in id_lines or not SUMMARY_ROWS.isdisjoint(ids)
        return None if is_special or not all(ids) else (ids, parsed[1])

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """Note each row's id, and yield its measurements."""
        layout = self._layout
        n_values = len(layout.headings) - 1
        takes_all = layout.id_position == 0 and len(layout.value_positions) == n_values
        for number, text in records:
            if number < layout.first_line:
                continue
            name, _, cells = text.partition(SEPARATOR)
            if name.startswith("#") and _is_comment(text):
                self.set_aside.append(name)
                continue
            if not takes_all or text.count(SEPARATOR) != n_values:
                name, cells = self._pick_cells(number, text.split(SEPARATOR))
            name = name.strip()
            if name in SUMMARY_ROWS:
                self.set_aside.append(name)
            else:
                self.ids.append(unescape(name))
                yield number, cells

    def _pick_cells(self, number: int, cells: list[str]) -> tuple[str, str]:
        layout = self._layout
        self._check_row(number, cells)
        position = layout.id_position
        name = f"row{len(self.ids) + 1}" if position is None else cells[position]
        return name, SEPARATOR.join([cells[position] for position in layout.value_positions])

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
                    "header names every column, starting with the ids, and that any cell "
                    "that holds the delimiter is in quotes."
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


def _is_comment(record: str) -> bool:
    """Ids may start with # too, so a comment is one cell, or starts with "# " and has no number."""
    _, *others = record.split(SEPARATOR)
    return not others or (record.startswith("# ") and not any(map(is_number, others)))
