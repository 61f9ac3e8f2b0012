"""The reader of TSV and CSV. It streams, so that it holds little more than the numbers."""

from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from ordomics.errors import InputError
from ordomics.io.annotations import SUMMARY_ROWS, row_notes
from ordomics.io.cells import is_number
from ordomics.io.layout import Layout, find_layout
from ordomics.io.limits import check_shape, check_size
from ordomics.io.names import quoted
from ordomics.io.numbers import CellError, NumberParser
from ordomics.io.options import ReadOptions
from ordomics.io.records import SEPARATOR, Record, find_delimiter, read_records
from ordomics.io.table import Table
from ordomics.io.text import encoding_notes, open_text, read_lines
from ordomics.io.tsv import unescape

_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**21
_BLOCK_CELLS = 2**17
_CELLS_BEFORE_MEASURING = 2**24


def read_delimited(path: Path, options: ReadOptions) -> Table:
    origin = str(path)
    with open_text(path, options.encoding) as text:
        lines = read_lines(text, path)
        first_lines = _head(lines)
        delimiter = find_delimiter(first_lines)
        records = read_records(chain(first_lines, lines), delimiter, origin)
        first_records = _head(records)
        _check_is_table(first_records, origin)
        layout = find_layout(first_records, options, origin)
        body = _Body(path, layout, NumberParser(options.decimal, delimiter), text.encoding)
        body.read(dropwhile(lambda r: r[0] < layout.first_line, chain(first_records, records)))
        notes = [*encoding_notes(text), *layout.notes, *row_notes(body.set_aside)]
    columns = [unescape(layout.headings[position]) for position in layout.value_positions]
    values = np.frombuffer(body.values).reshape(len(body.ids), len(columns))
    return Table(origin, values, body.ids, columns, options.samples_in_rows, notes)


class _Body:
    """The rows below the header, parsed a block at a time."""

    def __init__(self, path: Path, layout: Layout, parser: NumberParser, encoding: str) -> None:
        self.ids: list[str] = []
        self.set_aside: list[str] = []
        self.values = bytearray()  # It grows in place, where joining arrays would need it twice.
        self._path = path
        self._layout = layout
        self._parser = parser
        self._encoding = encoding
        self._measured = False

    def read(self, records: Iterable[Record]) -> None:
        block_rows = 1 + _BLOCK_CELLS // len(self._layout.headings)
        rows = self._rows(records)
        while block := list(islice(rows, block_rows)):
            self._check_limits()
            self._parse(block)

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """Note each row's id, and yield its measurements."""
        layout = self._layout
        n_values = len(layout.headings) - 1
        is_plain = layout.id_position == 0 and len(layout.value_positions) == n_values
        for number, text in records:
            name, _, cells = text.partition(SEPARATOR)
            if name.startswith("#") and _is_comment(name, cells):
                self.set_aside.append(name)
                continue
            if not is_plain or text.count(SEPARATOR) != n_values:
                name, cells = self._pick_cells(number, text.split(SEPARATOR))
            name = name.strip()
            if name in SUMMARY_ROWS:
                self.set_aside.append(name)
            else:
                self.ids.append(unescape(name) if "'" in name else name)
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
                f"{self._path}, line {number}: the row {quoted(cells[0])} ends after "
                f"{len(cells)} of the table's {width} columns. Check that the file is not cut "
                "short; write NA for a missing value, and start a remark with '# '."
            )
        for position in chain(self._layout.blank_positions, range(width, len(cells))):
            if cells[position].strip():
                raise InputError(
                    f"{self._path}, line {number}, column {position + 1}: "
                    f"{quoted(cells[position])} stands in a column with no name. Check that the "
                    "header names every column, starting with the ids, and that any cell "
                    "that holds the delimiter is in quotes."
                )

    def _parse(self, block: list[Record]) -> None:
        try:
            self.values += self._parser.parse(SEPARATOR.join([cells for _, cells in block])).data
        except CellError as error:
            row, column = divmod(error.index, len(self._layout.value_positions))
            position = self._layout.value_positions[column]
            raise InputError(
                f"{self._path}, line {block[row][0]}, column {position + 1} "
                f"({quoted(self._layout.headings[position])}): {error}"
            ) from None

    def _check_limits(self) -> None:
        n_columns = len(self._layout.value_positions)
        check_shape(str(self._path), len(self.ids), n_columns)
        if not self._measured and len(self.ids) * n_columns > _CELLS_BEFORE_MEASURING:
            _measure(self._path, self._encoding, self._layout)
            self._measured = True


def _measure(path: Path, encoding: str, layout: Layout) -> None:
    """Count a large file's lines, to refuse it before it has filled the memory."""
    n_rows, n_characters = 1 - layout.first_line, 0
    with open_text(path, encoding) as text:
        for line in read_lines(text, path):
            n_rows += not line.isspace()
            n_characters += len(line)
            if n_rows % 64 == 0:
                check_size(str(path), n_characters)
                check_shape(str(path), n_rows, len(layout.value_positions))


def _is_comment(first_cell: str, rest: str) -> bool:
    """A row whose id starts with # is no comment if it has a number, or is written #id."""
    if not rest:
        return True
    return first_cell.startswith("# ") and not any(map(is_number, rest.split(SEPARATOR)))


_Item = TypeVar("_Item", str, Record)


def _head(items: Iterator[_Item]) -> list[_Item]:
    """Enough lines to judge the layout by, and few of them if they are long."""
    head, n_characters = [], 0
    for item in items:
        head.append(item)
        n_characters += len(item if isinstance(item, str) else item[1])
        if len(head) >= _HEAD_LINES or (n_characters > _HEAD_CHARACTERS and len(head) >= 8):
            break
    return head


def _check_is_table(records: list[Record], origin: str) -> None:
    if not records:
        raise InputError(f"{origin} is empty. Check that it was saved or downloaded in full.")
    if records[0][1].lstrip().lower().startswith(("<!doctype", "<html", "<?xml", "<head")):
        raise InputError(
            f"{origin} is a web page or XML, not a table. "
            "Download the data file itself (the 'raw' link), or save the table as TSV or CSV."
        )
