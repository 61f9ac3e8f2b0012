"""Delimited text as rows of cells, for matrices and side tables: delimiter, quotes and header."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from statistics import median_high
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.cells import SEPARATOR, is_number
from ordomics.io.files import split_lines
from ordomics.io.limits import check_shape
from ordomics.io.names import quoted
from ordomics.io.tsv import unescape

Record = tuple[int, str]
"""A line number, and that line's cells in one string: far faster than a string for each."""

HEAD_LINES = 200
"""How many lines a table's layout is judged by."""

_DELIMITERS = "\t;,| "
_CHARACTERS_TO_JUDGE_BY = 2000
_AS_TABS = str.maketrans(";,|", "\t\t\t")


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
        scores = {}
        for mark in _DELIMITERS:
            scores[mark] = sum(counts(_split_line(line, mark)[1:]) for line in starts)
            if mark == "\t" and 2 * scores[mark] > len(starts):  # No other can outdo it.
                return mark
        if best := max(scores.values()):
            return next(mark for mark, score in scores.items() if 2 * score > best)
    return _DELIMITERS[0]


def _has_number(cells: list[str]) -> bool:
    return any(map(is_number, cells))


def words_of(line: str) -> list[str]:
    """A line's first cells, whatever delimiter and quotes a spreadsheet has given it."""
    cells = line[:_CHARACTERS_TO_JUDGE_BY].translate(_AS_TABS).split("\t")
    return [word for cell in cells if (word := cell.strip(' "\r\n'))]


def first_word(line: str) -> str:
    start = line[:_CHARACTERS_TO_JUDGE_BY].lstrip(_DELIMITERS + '"')[:50]
    return start.translate(_AS_TABS).partition("\t")[0].strip(' "\r\n')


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


def usual_width(rows: Sequence[Row]) -> int:
    """How many cells a row of the table fills. Titles and remarks are in the first half."""
    return median_high([len(row.filled) for row in rows[len(rows) // 2 :]] or [0])


def find_header(
    rows: Sequence[Row],
    heads: Callable[[Row], bool],
    *,
    end: int = 0,
    is_remark: Callable[[Row], bool] = lambda row: row.is_comment,
) -> int:
    """The index of the header. That is the first line below the titles and remarks, as a rule.

    If ``heads`` does not know that line's headings, it is asked about those above, the nearest
    first, and then about those below, up to ``end``.
    """
    usual = usual_width(rows)

    def is_title(row: Row) -> bool:
        # The header above a single column of values may be ",name".
        return 2 * len(row.filled) <= usual and (usual > 2 or bool(row.cells[0]))

    first = next((n for n, row in enumerate(rows) if not (is_remark(row) or is_title(row))), 0)
    tried = (n for n in chain(range(first, -1, -1), range(first + 1, end)) if n < len(rows))
    return next((n for n in tried if 2 * len(rows[n].filled) >= usual and heads(rows[n])), first)


def share_one_longer(headings: list[str], body: list[Row]) -> float:
    """The share of rows with one cell more than the header. R puts no heading above its ids."""
    return sum(len(row.cells) == len(headings) + 1 for row in body) / max(len(body), 1)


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


def _fitted(row: Row, width: int, origin: str) -> Row:
    if extra := [cell for cell in row.cells[width:] if cell]:
        raise InputError(
            f"{origin}, {row.place}: {quoted(extra[0])} stands beyond the header's {width} "
            "columns. Check that the header names every column, and that any cell that holds "
            "the delimiter is in quotes."
        )
    return row._replace(cells=(row.cells + [""] * width)[:width])
