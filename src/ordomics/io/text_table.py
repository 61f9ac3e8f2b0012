"""Delimited text as a header and rows of text, where no numbers show the layout."""

from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.names import quoted
from ordomics.io.records import DELIMITERS, SEPARATOR, read_records, split_line
from ordomics.io.text import split_lines
from ordomics.io.tsv import unescape

_LINES_TO_JUDGE_BY = 200
_CHARACTERS_TO_JUDGE_BY = 20_000


class Row(NamedTuple):
    place: str
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


class TextTable(NamedTuple):
    """Each row has one cell for each heading."""

    origin: str
    headings: list[str]
    rows: list[Row]


def split_rows(text: str, origin: str, delimiter: str | None = None) -> list[Row]:
    lines = ["\n" if line.startswith("# ") else line for line in split_lines(text)]
    return [
        Row(f"line {number}", [unescape(cell.strip()) for cell in record.split(SEPARATOR)])
        for number, record in read_records(lines, 1, delimiter or _find_delimiter(lines), origin)
    ]


def find_table(rows: list[Row], names: Set[str], origin: str) -> TextTable:
    """The table whose rows hold `names`, which tell a row from the header."""
    return below_header(rows, _header_position(rows, names, origin) if rows[1:] else 0, origin)


def below_header(rows: list[Row], position: int, origin: str) -> TextTable:
    if not (body := rows[position + 1 :]):
        raise InputError(
            f"{origin} has no rows below a header. Check that it was saved or downloaded in full."
        )
    headings = rows[position].cells
    if _lacks_first_heading(headings, body):
        headings = ["", *headings]
    return TextTable(origin, headings, [_fitted(row, len(headings), origin) for row in body])


def _find_delimiter(lines: Sequence[str]) -> str:
    """The first of the usual delimiters that splits most lines."""
    starts = [line[:_CHARACTERS_TO_JUDGE_BY] for line in lines[:_LINES_TO_JUDGE_BY]]
    scores = Counter(
        mark for mark in DELIMITERS for line in starts if len(split_line(line, mark)) > 1
    )
    best = max(scores.values(), default=0)
    return next((mark for mark in DELIMITERS if 2 * scores[mark] > best), DELIMITERS[0])


def _header_position(rows: list[Row], names: Set[str], origin: str) -> int:
    """The first line that is not, like a title, far emptier than the first row with a name."""
    named = (index for index, row in enumerate(rows) if not names.isdisjoint(row.cells))
    first_named = next(named, len(rows) - 1)
    if first_named == 0:
        raise InputError(
            f"{origin}, {rows[0].place}: the header should be here, but the line names a sample. "
            "Put a header above it, such as 'sample' and 'group', and one sample in each row."
        )
    usual = len(rows[first_named].filled)
    full = (index for index in range(first_named) if 2 * len(rows[index].filled) > usual)
    return next(full, first_named - 1)


def _lacks_first_heading(headings: list[str], body: list[Row]) -> bool:
    """R's write.table puts no heading above its row names."""
    is_one_short = all(len(row.cells) == len(headings) + 1 for row in body)
    return is_one_short and any(row.cells[-1] for row in body)


def _fitted(row: Row, width: int, origin: str) -> Row:
    if extra := [cell for cell in row.cells[width:] if cell]:
        raise InputError(
            f"{origin}, {row.place}: {quoted(extra[0])} stands beyond the header's {width} "
            "columns. Check that the header names every column, and that any cell that holds "
            "the delimiter is in quotes."
        )
    return Row(row.place, (row.cells + [""] * width)[:width])
