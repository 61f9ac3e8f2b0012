"""What the small tables that chemists type have in common: sheets, layouts and plate maps.

Headings are recognised whatever their case and spacing, below any title.
"""

import re
from collections import Counter
from collections.abc import Sequence, Set
from pathlib import Path
from unicodedata import normalize

from ordomics.errors import InputError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.side_table import SideFile, read_side_file
from ordomics.io.text_table import Row, TextTable, below_header, find_header

_LINES_TO_SEARCH = 20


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

    def heads(row: Row) -> bool:
        return required <= {respelt(cell, known) for cell in row.cells}

    position = find_header(rows, heads, end=_LINES_TO_SEARCH)
    if not (rows and heads(header := rows[position])):
        return None
    headings = [respelt(cell, known) for cell in header.cells]
    _check_distinct(headings, f"{file.origin}, {header.place}")
    rows[position] = header._replace(cells=headings)
    return below_header(rows, position, file.origin)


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
