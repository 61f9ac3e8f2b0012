"""The spellings of numbers and of missing values."""

import math
import re

MISSING = ("", "NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "-NaN", "NULL", "None")
_MISSING_LOWER = frozenset(word.lower() for word in MISSING)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE | re.ASCII)
_OTHER_MARK = {".": ",", ",": "."}

EITHER_WAY = re.compile(r"[+\-\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""A number such as 1,234, whose mark may be a decimal one or may group thousands."""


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
