"""What the small tables that chemists type have in common: sheets, layouts and plate maps.

Headings are recognised whatever their case and spacing, below any title, and numbers whatever their
decimal mark.
"""

import re
from collections import Counter
from collections.abc import Sequence, Set
from pathlib import Path
from unicodedata import normalize

from ordomics.errors import InputError
from ordomics.io.cells import EITHER_WAY, is_missing, parse_cell
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.side_table import SideFile, read_side_file
from ordomics.io.text_table import TextTable, below_header

_LINES_TO_SEARCH = 20
_QUANTITY = re.compile(
    r"([-+\u2212]?[\d.,]+(?:[\s'\u2019]\d{3}[\d.,]*)*(?:[eE][-+]?\d+)?)\s*((?:[^\W\d]|%)[\w/%\s]*)?"
)


def read_table(path: Path, required: Set[str], known: Set[str]) -> tuple[TextTable, Source]:
    """Read the table whose header has the ``required`` headings."""
    file = read_side_file(path, required)
    if (table := table_in(file, required, known)) is None:
        raise InputError(
            f"{file.origin} has no header with {listed(sorted(required))}. Put one above the rows."
        )
    return table, file.source


def table_in(file: SideFile, required: Set[str], known: Set[str]) -> TextTable | None:
    """Find the header. The ``known`` headings are respelt as given, and others stay as typed."""
    rows = [row for row in file.rows() if any(row.cells)]
    for position, row in enumerate(rows[:_LINES_TO_SEARCH]):
        headings = [respelt(cell, known) for cell in row.cells]
        if required <= set(headings):
            _check_distinct(headings, f"{file.origin}, {row.place}")
            rows[position] = row._replace(cells=headings)
            return below_header(rows, position, file.origin)
    return None


def respelt(heading: str, known: Set[str]) -> str:
    key = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return key if key in known else heading


def _check_distinct(headings: Sequence[str], place: str) -> None:
    for heading, count in Counter(filter(None, headings)).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {quoted(heading)}. Rename one.")


def meta_names(headings: Sequence[str], place: str) -> list[str]:
    """The names under which columns are kept beside the responses."""
    names = [f"meta_{heading.removeprefix('meta_')}" for heading in headings]
    if len(set(names)) < len(names):
        raise InputError(f"{place}: two columns differ only by 'meta_'. Rename one.")
    return names


def plain(text: str) -> str:
    """The text with ordinary spaces, and full-width digits and letters as ordinary ones."""
    return " ".join(normalize("NFKC", text).split())


def quantities(cells: Sequence[str], places: Sequence[str], name: str) -> list[float | None]:
    """The numbers in a column, which may all carry one unit. A cell with none gives None.

    >>> quantities(["0", "0,5 mM", "1,250 mM", "1 500", "", "S1"], ["line 2"] * 6, "amount")
    [0.0, 0.5, 1.25, 1500.0, None, None]
    """
    found = [None if is_missing(cell) else _QUANTITY.fullmatch(plain(cell)) for cell in cells]
    digits = [each[1] if each else "" for each in found]
    units = dict.fromkeys(each[2] for each in found if each and each[2])
    if len(units) > 1:
        raise InputError(
            f"{places[0]} and below: {quoted(name)} is given in {listed(list(units))}. Convert it "
            "to one unit."
        )
    marks = {
        mark for text in digits for mark in ".," if mark in text and not EITHER_WAY.fullmatch(text)
    }
    numbers = []
    for text, place in zip(digits, places, strict=True):
        if "," in text and EITHER_WAY.fullmatch(text) and marks != {","}:
            raise InputError(
                f"{place}: the {name} {quoted(text)} may have a decimal comma or a comma between "
                f"thousands. Write {text.replace(',', '.')} or {text.replace(',', '')}."
            )
        first, second = ",." if marks == {","} else ".,"
        number = parse_cell(text, first) if text else None
        numbers.append(parse_cell(text, second) if text and number is None else number)
    return numbers
