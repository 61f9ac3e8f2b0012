"""Small tables that chemists type, whose headings are known but for their case and spacing."""

import re
from collections import Counter
from collections.abc import Set
from pathlib import Path

from ordomics.errors import InputError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.side_table import read_side_file
from ordomics.io.text_table import Row, TextTable, below_header

_LINES_TO_SEARCH = 20


def read_headed_table(path: Path, required: Set[str], known: Set[str]) -> tuple[TextTable, Source]:
    """The ``known`` headings come back as spelled there, and others as they were typed."""
    file = read_side_file(path, required)
    rows = [row for row in file.rows() if any(row.cells)]
    for position, row in enumerate(rows[:_LINES_TO_SEARCH]):
        headings = [_key(cell) if _key(cell) in known else cell for cell in row.cells]
        if required <= set(headings):
            _check_distinct(headings, f"{file.origin}, {row.place}")
            rows[position] = Row(row.place, headings)
            return below_header(rows, position, file.origin), file.source
    raise InputError(
        f"{file.origin} has no header with {listed(sorted(required))}. Put one above the rows."
    )


def _key(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.strip().lower())


def _check_distinct(headings: list[str], place: str) -> None:
    for heading, count in Counter(filter(None, headings)).items():
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {quoted(heading)}. Rename one.")
