"""A file's cells as numbers, under one decimal mark."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ordomics.io.cells import EITHER_WAY, parse_cell
from ordomics.io.names import quoted
from ordomics.io.plain import parse_plain_cells
from ordomics.io.records import SEPARATOR

_CELL = re.compile(f"[^{SEPARATOR}]+")
_HUNDREDS = re.compile(f"(?<![^{SEPARATOR}]) *-?[1-9][0-9][0-9] *(?![^{SEPARATOR}])")
_MARK_NAMES = {".": "point", ",": "comma"}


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
        in_doubt = self.decimal is None and "." in block
        if not in_doubt and "\n" not in block and "\r" not in block:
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
                "file is read with. Use one decimal mark throughout, and check --decimal."
            )
        return no_number(cell)


def no_number(cell: str) -> str:
    return (
        f"{quoted(cell)} is not a number. Correct it, or write NA if it is missing. "
        "If the column holds no measurements, leave it out with --ignore-column."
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
        "Say which with --decimal . or --decimal ,"
    )
