"""Delimited text as rows of cells, for matrices and side tables: delimiter, quotes and header.

All tables share the delimiter, the quoting and the test for R's short header. What tells the header
from a title or a row must differ: numbers do in a matrix (`ordomics.io.outline`), the matrix's
names in a sample table (`find_table`), and known headings in id maps, gene lists and sheets of
photos, whose readers then call `below_header`.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.cells import SEPARATOR, is_number
from ordomics.io.files import check_shape, split_lines
from ordomics.io.headings import names_code
from ordomics.io.names import is_id_heading, quoted
from ordomics.io.tsv import unescape

Record = tuple[int, str]
"""A line number, and that line's cells in one string: far faster than a string for each."""

HEAD_LINES = 200
"""How many lines a table's layout is judged by."""

_DELIMITERS = "\t;,| "
_CHARACTERS_TO_JUDGE_BY = 2000


class Row(NamedTuple):
    """The cells of one line of a file, or of one row of a sheet or a DataFrame."""

    number: int
    cells: list[str]
    unit: str = "line"

    @property
    def place(self) -> str:
        return f"{self.unit} {self.number}"

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


class TextTable(NamedTuple):
    """A table of text in which each row has one cell for each heading."""

    origin: str
    headings: list[str]
    rows: list[Row]


def find_delimiter(lines: Sequence[str], *, holds_numbers: bool) -> str:
    """The first of the usual delimiters that splits most lines.

    In a table of numbers, a split counts only if it sets a number apart. That tells decimal commas,
    and marks within ids, from delimiters.

    >>> find_delimiter(["g1 1,5 2,5", "g;2 0,5 3"], holds_numbers=True)
    ' '
    >>> find_delimiter(["s1,day 1", "s2,day 2"], holds_numbers=False)
    ','
    """
    starts = [
        line[:_CHARACTERS_TO_JUDGE_BY] for line in lines[:HEAD_LINES] if not line.startswith("# ")
    ]
    tests: list[Callable[[list[str]], bool]] = [_has_number, bool] if holds_numbers else [bool]
    for counts in tests:
        scores = {
            mark: sum(counts(_split_line(line, mark)[1:]) for line in starts)
            for mark in _DELIMITERS
        }
        if best := max(scores.values()):
            return next(mark for mark, score in scores.items() if 2 * score > best)
    return _DELIMITERS[0]


def _has_number(cells: list[str]) -> bool:
    return any(map(is_number, cells))


def read_rows(lines: Iterable[str], start: int, delimiter: str, origin: str) -> Iterator[Row]:
    """The lines that are not blank, cell by cell. `start` is the first one's number."""
    for number, record in read_records(lines, start, delimiter, origin):
        check_shape(origin, 1, record.count(SEPARATOR))
        yield Row(number, [cell.strip() for cell in record.split(SEPARATOR)])


def read_records(lines: Iterable[str], start: int, delimiter: str, origin: str) -> Iterator[Record]:
    """The records that hold anything but blanks. `start` is the first line's number."""
    numbered = enumerate(lines, start)
    blanks = f"{SEPARATOR} \t\xa0\x1a"  # DOS ends a file with Ctrl-Z.
    for number, line in numbered:
        if '"' in line or delimiter == " ":
            try:
                text = SEPARATOR.join(_split(line, delimiter, numbered))
            except csv.Error as error:
                raise InputError(
                    f'{origin}, line {number}: a quotation mark (") opens a cell and is not '
                    f"closed at that cell's end ({error}). Close it or remove it."
                ) from error
        else:
            text = line.rstrip("\r\n").replace(delimiter, SEPARATOR)
        if text.lstrip(blanks):
            yield number, text


def _split(line: str, delimiter: str, following: Iterable[tuple[int, str]]) -> list[str]:
    if line.count('"') % 2 == 0:
        return _split_line(line, delimiter)
    # A cell may run on. Be strict, or two stray quotes would swallow the rows between them.
    lines = chain([line], (text for _, text in following))
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip(" \r\n")], delimiter=delimiter, skipinitialspace=True))


def split_rows(text: str, origin: str, delimiter: str | None = None) -> list[Row]:
    """All the rows of a table of text, without its comments."""
    lines = ["\n" if line.startswith("# ") else line for line in split_lines(text)]
    rows = read_rows(lines, 1, delimiter or find_delimiter(lines, holds_numbers=False), origin)
    return [Row(row.number, list(map(unescape, row.cells))) for row in rows]


def is_title(row: Row, usual: int) -> bool:
    """Whether a row is far emptier than those of the table, which fill `usual` cells."""
    return 2 * len(row.filled) <= usual


def share_one_longer(headings: list[str], body: list[Row]) -> float:
    """The share of rows with one cell more than the header. R puts no heading above its ids."""
    return sum(len(row.cells) == len(headings) + 1 for row in body) / max(len(body), 1)


def find_table(rows: list[Row], names: Set[str], origin: str) -> TextTable:
    """The table whose rows hold `names`, which tell a row from the header."""
    return below_header(rows, _header_position(rows, names, origin) if rows[1:] else 0, origin)


def below_header(rows: list[Row], position: int, origin: str) -> TextTable:
    if not (body := rows[position + 1 :]):
        raise InputError(
            f"{origin} has no rows below a header. Check that it was saved or downloaded in full."
        )
    headings = rows[position].cells
    # A text table has no numbers that would expose a wrong shift, so every row must agree.
    if share_one_longer(headings, body) == 1 and any(row.cells[-1] for row in body):
        headings = ["", *headings]
    return TextTable(origin, headings, [_fitted(row, len(headings), origin) for row in body])


def _header_position(rows: list[Row], names: Set[str], origin: str) -> int:
    """The line that heads the names as ids, or else the first that is no title.

    cBioPortal describes its columns in comments above that line, and people write groups there.
    """
    named = (index for index, row in enumerate(rows) if not names.isdisjoint(row.cells))
    first_named = next(named, len(rows) - 1)
    if first_named == 0:
        raise InputError(
            f"{origin}, {rows[0].place}: the header should be here, but the line names a sample. "
            "Put a header above it, such as 'sample' and 'group', and one sample in each row."
        )
    usual = len(rows[first_named].filled)
    full = [index for index in range(first_named) if not is_title(rows[index], usual)]
    key = next((at for at, cell in enumerate(rows[first_named].cells) if cell in names), 0)
    headed = [
        i for i in full if (cell := rows[i].cell(key)) and (is_id_heading(cell) or names_code(cell))
    ]
    return min(headed, key=lambda i: rows[i].is_comment, default=(*full, first_named - 1)[0])


def _fitted(row: Row, width: int, origin: str) -> Row:
    if extra := [cell for cell in row.cells[width:] if cell]:
        raise InputError(
            f"{origin}, {row.place}: {quoted(extra[0])} stands beyond the header's {width} "
            "columns. Check that the header names every column, and that any cell that holds "
            "the delimiter is in quotes."
        )
    return row._replace(cells=(row.cells + [""] * width)[:width])
