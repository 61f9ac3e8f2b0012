"""The numbers in a column that people typed: with a unit, and with either decimal mark."""

import re
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.cells import EITHER_WAY, parse_cell
from ordomics.io.names import listed, quoted

_QUANTITY = re.compile(
    r"([-+\u2212]?[\d.,]+(?:[\s'\u2019]\d{3}[\d.,]*)*(?:[eE][-+]?\d+)?)"
    r"\s*((?:[^\W\d]|[%°])[\w/%\s]*)?"
)
_LARGE_WHOLE = re.compile(r"-?[1-9][0-9]{1,2}")
_OTHER_MARK = {".": ",", ",": "."}


class Numbers(NamedTuple):
    """What the cells of one column amount to."""

    values: Floats
    """NaN where a cell holds no number."""
    units: list[str]
    doubtful: int | None
    """The position of a cell such as 1,234, whose mark may be a decimal one or may not."""


def _parts(cells: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The digits and the unit of each distinct cell that has a number."""
    found = ((c, _QUANTITY.fullmatch(normalize("NFKC", c).strip())) for c in dict.fromkeys(cells))
    return {cell: (each[1], each[2] or "") for cell, each in found if each}


def _marks(digits: Iterable[str]) -> set[str]:
    """The decimal marks of the numbers that can be read in one way only."""
    clear = {text for text in digits if not (text.isdecimal() or EITHER_WAY.fullmatch(text))}
    return {
        mark
        for mark, other in _OTHER_MARK.items()
        if any(
            parse_cell(text, mark) is not None and parse_cell(text, other) is None for text in clear
        )
    }


def shown_marks(columns: Iterable[Sequence[str]]) -> set[str]:
    """The decimal marks that a table's columns of numbers show."""
    marks = set[str]()
    for cells in columns:
        parts = _parts(cells)
        if 2 * len(parts) > len(set(cells) - {""}):
            marks |= _marks(digits for digits, _ in parts.values())
    return marks


def read_numbers(
    cells: Sequence[str], table_marks: Set[str] = frozenset(), delimiter: str = "\t"
) -> Numbers:
    """Read 1.234 as a matrix does: by the decimal mark that the column shows, or else its table.

    >>> read_numbers(["1.079", "847", "few"], {","}).values.tolist()
    [1079.0, 847.0, nan]
    >>> read_numbers(["847", "1.079"]).doubtful, read_numbers(["5%", "5.5 %"]).units
    (1, ['%'])
    """
    parts = _parts(cells)
    texts = {digits for digits, _ in parts.values()}
    own = _marks(texts) if any(map(EITHER_WAY.fullmatch, texts)) else set()
    marks = own or set(table_marks)
    if not marks and delimiter != ";":
        marks = {"."} if delimiter == "," or not any(map(_LARGE_WHOLE.fullmatch, texts)) else set()
        marks -= {"."} if any("," in text for text in texts) else set()
    # Amid decimal points, 1,234 is as likely a slip of the hand as it is a thousand.
    has_fractions = any(mark in text for mark in own for text in texts)
    numbers, doubts = {}, set()
    for cell, (digits, _) in parts.items():
        mark = next(iter(marks)) if len(marks) == 1 else "."
        number = parse_cell(digits, mark)
        numbers[cell] = parse_cell(digits, _OTHER_MARK[mark]) if number is None else number
        is_clear = len(marks) == 1 and (mark in digits or not has_fractions)
        if not is_clear and EITHER_WAY.fullmatch(digits):
            doubts.add(cell)
    units = {_singular(unit): unit for _, unit in parts.values() if unit}
    return Numbers(
        np.array([numbers.get(cell) for cell in cells], np.float64),
        list(units.values()),
        next((position for position, cell in enumerate(cells) if cell in doubts), None),
    )


def _singular(unit: str) -> str:
    return re.sub(r"(?<=[a-z]{3})s$", "", unit.casefold())


def doubt_text(cell: str, name: str) -> str:
    digits = _parts([cell])[cell][0]
    whole, decimals = re.split("[.,]", digits)
    return (
        f"{quoted(cell)} under {quoted(name)} may have a decimal mark or a mark between "
        f"thousands. Write {whole}.{decimals}0 or {whole}{decimals}, and the column's other "
        "numbers alike."
    )


def quantities(
    cells: Sequence[str], places: Sequence[str], name: str, delimiter: str = "\t"
) -> list[float | None]:
    """The numbers in a column, which may all carry one unit. A cell with none gives None.

    >>> quantities(["0", "0,5 mM", "1,250 mM", "1 500", "", "S1"], ["line 2"] * 6, "amount")
    [0.0, 0.5, 1.25, 1500.0, None, None]
    """
    values, units, doubtful = read_numbers(cells, delimiter=delimiter)
    if len(units) > 1:
        raise InputError(
            f"{places[0]} and below: {quoted(name)} is given in {listed(units)}. Convert it to "
            "one unit."
        )
    if doubtful is not None:
        raise InputError(f"{places[doubtful]}: {doubt_text(cells[doubtful], name)}")
    return [None if value != value else value for value in values.tolist()]
