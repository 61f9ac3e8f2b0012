"""Cells as numbers and as text: missing values, decimal marks and a fast way for regular text."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.io.names import quoted
from ordomics.options import option

SEPARATOR = "\0"
"""Stands between a record's cells. Text files do not hold it, so it needs no quoting."""

MISSING = ("", "NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "-NaN", "NULL", "None")
_MISSING_LOWER = frozenset(word.lower() for word in MISSING)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE | re.ASCII)
_OTHER_MARK = {".": ",", ",": "."}

EITHER_WAY = re.compile(r"[+\-\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""A number such as 1,234, whose mark may be a decimal one or may group thousands."""

MIN_VARIED_WORDS = 4
"""A column of numbers may have a few words for what was not measured, but not this many."""

_MARKED_NUMBER = re.compile(r"[<>~\u2264\u2265]? ?-?[0-9]*[.,]?[0-9]+ ?[%*]?")
_CELL = re.compile(f"[^{SEPARATOR}]+")
_HUNDREDS = re.compile(f"(?<![^{SEPARATOR}]) *-?[1-9][0-9][0-9] *(?![^{SEPARATOR}])")
_MARK_NAMES = {".": "point", ",": "comma"}

_NULLS = sorted({form for word in MISSING for form in (word, word.lower(), word.upper())})
_WRAPPED = re.compile(r'(?:(?:"[^"\n]*+"|[^"\n]*+)\n)*+')


def _number_pattern(decimal: str) -> re.Pattern[str]:
    group = rf"(?P<group>[{_OTHER_MARK[decimal]} '\u2019\u00a0\u2009\u202f])"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}{group}[0-9]{{3}}((?P=group)[0-9]{{3}})*"
    return re.compile(rf"[+-]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?")


_NUMBER = {decimal: _number_pattern(decimal) for decimal in _OTHER_MARK}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING_LOWER


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return not is_missing(cell) and any(parse_cell(cell, mark) is not None for mark in ".,")


def is_value(cell: str) -> bool:
    """Whether the cell could stand in a column of measurements."""
    return is_number(cell) or is_missing(cell)


def is_running(cells: Sequence[str]) -> bool:
    """Whether the cells count the rows, from 0 or from 1."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in (0, 1))


def parse_cell(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, and None if it is no number.

    >>> parse_cell(" 1.234,5 ", ","), parse_cell("NA", "."), parse_cell("1,5", ".")
    (1234.5, nan, None)
    """
    cell = cell.strip().replace("\u2212", "-")
    if match := _NUMBER[decimal].fullmatch(cell):
        digits = cell.replace(match["group"], "") if match["group"] else cell
        return float(digits.replace(",", "."))
    if is_missing(cell):
        return math.nan
    return float(cell) if _INFINITY.fullmatch(cell) else None


def holds_text(cells: Sequence[str]) -> bool:
    """Whether a column is one of words, and not one of numbers with words such as "n.d." in it.

    >>> holds_text(["checked", "", "repeat"]), holds_text(["n.d.", "n.d.", "3"]), holds_text(["5%"])
    (True, False, False)
    """
    filled = [cell for cell in cells if not is_missing(cell)]
    words = [cell for cell in filled if not (is_number(cell) or _MARKED_NUMBER.fullmatch(cell))]
    if len(cells) == 1 and cells[0][:1].isdigit():
        return False
    is_varied = len(set(words)) >= MIN_VARIED_WORDS and 2 * len(words) > len(filled)
    return is_varied or len(words) == len(filled) > 0


def rough_numbers(
    rows: Sequence[Sequence[str]], decimal: str | None
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The cells' values, good enough to judge columns by, and which columns have any words."""
    has_words = np.zeros(len(rows[0]), bool)
    mark = decimal or _shown_mark(SEPARATOR.join(map(SEPARATOR.join, rows))) or "."

    def value(position: int, cell: str) -> float:
        try:
            return float(cell.replace(mark, ".") or "nan")
        except ValueError:
            number = parse_cell(cell, mark)
            has_words[position] |= number is None
            return math.nan if number is None else number

    def values(row: Sequence[str]) -> list[float]:
        try:
            return [value(0, row[0]), *map(float, row[1:])]
        except ValueError:
            return list(starmap(value, enumerate(row)))

    return np.array(list(map(values, rows))), has_words


def cell_text(cell: object) -> str:
    """Whole numbers lose the point that storage gave them, so that 7157.0 matches the id 7157."""
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")
    return str(cell).strip()


def column_texts(series: Any) -> tuple[str, ...]:
    """Missing cells become empty."""
    cells = series.to_numpy() if series.dtype.kind == "f" else series.astype(object)
    return tuple(
        "" if is_missing else cell_text(cell)
        for cell, is_missing in zip(cells, series.isna(), strict=True)
    )


class CellError(Exception):
    """A cell that cannot be read. The caller knows where it lies in the file."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


class NumberParser:
    """Parses block after block. The first cell that shows its decimal mark sets it for all."""

    def __init__(self, decimal: str | None, delimiter: str) -> None:
        self.decimal = decimal
        self._stated = decimal is not None
        self._delimiter = delimiter

    def parse(self, block: str) -> NDArray[np.float64]:
        """The values of cells that are joined by SEPARATOR."""
        if self.decimal is None and ("." in block or "," in block):
            self.decimal = _shown_mark(block) or self._customary_mark(block)
        is_ambiguous = self.decimal is None and "." in block
        if not is_ambiguous and "\n" not in block and "\r" not in block:
            values = parse_plain_cells(block.replace(SEPARATOR, "\n"), self.decimal or ".")
            if values is not None:
                return values
        return np.fromiter(self._parse_each(block.split(SEPARATOR)), np.float64)

    def _customary_mark(self, block: str) -> str | None:
        """1.234 has a decimal point, unless it stands between semicolons or beside 987."""
        if "," in block or self._delimiter == ";":
            return None
        return "." if self._delimiter == "," or not _HUNDREDS.search(block) else None

    def _parse_each(self, cells: list[str]) -> Iterator[float]:
        for index, cell in enumerate(map(str.strip, cells)):
            value = parse_cell(cell, self.decimal or ".")
            if value is None:
                raise CellError(index, self._why_no_number(cell))
            if self._is_ambiguous(cell):
                raise CellError(index, _ambiguity(cell))
            yield value

    def _is_ambiguous(self, cell: str) -> bool:
        # Amid decimal points, 1,234 is as likely a slip of the hand as it is a thousand.
        if self._stated or (self.decimal and self.decimal in cell):
            return False
        return EITHER_WAY.fullmatch(cell) is not None

    def _why_no_number(self, cell: str) -> str:
        if self.decimal and any(parse_cell(cell, mark) is not None for mark in _MARK_NAMES):
            return (
                f"{quoted(cell)} does not fit the decimal {_MARK_NAMES[self.decimal]} that the "
                f"file is read with. Use one decimal mark throughout, and check "
                f"{option('decimal')}."
            )
        return no_number(cell)


def no_number(cell: str) -> str:
    return (
        f"{quoted(cell)} is not a number. Correct it, or write NA if it is missing. "
        f"If the column holds no measurements, leave it out with {option('ignore_columns')}."
    )


def _shown_mark(block: str) -> str | None:
    """The mark of the first cell that is a number under only one of the two."""
    for match in _CELL.finditer(block):
        cell = match[0].strip()
        if ("." in cell or "," in cell) and not EITHER_WAY.fullmatch(cell):
            marks = [mark for mark in _MARK_NAMES if parse_cell(cell, mark) is not None]
            if marks:
                return marks[0]
    return None


def _ambiguity(cell: str) -> str:
    return (
        f"{quoted(cell)} is {parse_cell(cell, '.'):g} if the file has decimal points, and "
        f"{parse_cell(cell, ','):g} if it has decimal commas. "
        f"Say which with {option('decimal', '.')} or {option('decimal', ',')}"
    )


class PlainRows(NamedTuple):
    """Rows that Arrow parsed at C speed. Irregular text gives None, and goes cell by cell."""

    texts: dict[int, list[str]]
    """By position, the cells of each column that holds no values."""
    values: NDArray[np.float64]


def parse_plain_cells(lines: str, decimal: str) -> NDArray[np.float64] | None:
    """The values of text with one cell a line."""
    table = _read_with_arrow(f"{lines}\n", "\x01", decimal, {0: "float64"})
    return None if table is None else table_to_numpy(table).ravel()


def parse_plain_rows(
    text: str, delimiter: str, decimal: str | None, width: int, value_positions: Sequence[int]
) -> PlainRows | None:
    """The rows of text in which quotes, if any, do no more than wrap whole cells of text."""
    types = dict.fromkeys(range(width), "string") | dict.fromkeys(value_positions, "float64")
    table = _read_with_arrow(text, delimiter, decimal or ".", types)
    if table is None:
        return None
    joined = {p: _joined(table.column(p)) for p, kind in types.items() if kind == "string"}
    has_points = decimal is None and "." in text
    if has_points and text.count(".") > sum(cells.count(".") for cells in joined.values()):
        return None  # This may be the file's first point, which NumberParser has to judge.
    if any('"' in cells and not _WRAPPED.fullmatch(cells) for cells in joined.values()):
        return None
    texts = {position: _split_joined(cells) for position, cells in joined.items()}
    return PlainRows(texts, table_to_numpy(table.select(value_positions)))


def _joined(column: Any) -> str:
    """A column's cells, each before a line end. One string is far cheaper than one for each."""
    array = column.chunk(0)
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, np.int32, len(array) + 1)[1:]
    return np.insert(np.frombuffer(data, np.uint8, ends[-1]), ends, ord("\n")).tobytes().decode()


def _split_joined(joined: str) -> list[str]:
    return list(map(str.strip, joined[:-1].replace('"', "").split("\n")))


def _read_with_arrow(text: str, delimiter: str, decimal: str, types: dict[int, str]) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    data = text.encode()
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            # Threads gain little, and lose much where the cores are busy.
            csv.ReadOptions(
                column_names=list(map(str, types)), block_size=len(data), use_threads=False
            ),
            csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={str(position): name for position, name in types.items()},
                null_values=_NULLS,
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.combine_chunks()


def table_to_numpy(table: Any) -> NDArray[np.float64]:
    """Arrow's other conversions import pandas, which takes longer than reading most files."""
    (batch,) = table.to_batches()
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=True))
