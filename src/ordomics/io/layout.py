"""Where the header, the ids and the values lie in delimited text, judged by its first lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.annotations import column_notes, columns_to_set_aside
from ordomics.io.cells import is_missing, is_number
from ordomics.io.limits import check_shape
from ordomics.io.names import is_id_heading, listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.records import SEPARATOR, Record
from ordomics.io.tsv import unescape


@dataclass(frozen=True)
class Layout:
    """Positions count a record's cells from 0."""

    first_line: int
    """The line of the first row of values."""
    headings: list[str]
    """One for each cell that a row must have. Empty above the cells that must be blank."""
    id_position: int | None
    value_positions: list[int]
    blank_positions: list[int]
    notes: list[str]


class _Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def find_layout(records: Sequence[Record], options: ReadOptions, origin: str) -> Layout:
    for _, text in records:
        check_shape(origin, 1, text.count(SEPARATOR))
    lines = [_Line(n, [cell.strip() for cell in text.split(SEPARATOR)]) for n, text in records]
    titles, header, body = _divide(lines, options, origin)
    notes = _title_notes(titles)
    if header is None:
        headings = _numbered_headings(body)
    elif _lacks_id_heading(header, body, origin) and options.ids is not False:
        headings = ["", *header.cells]
        notes.append("The header is one name short, as R writes it: the ids have no heading.")
    else:
        headings = header.cells
    return _assign_columns(_trimmed(headings), body, notes, options, origin)


def _divide(
    lines: list[_Line], options: ReadOptions, origin: str
) -> tuple[list[_Line], _Line | None, list[_Line]]:
    """The lines above the table, its header and its rows."""
    start = _table_start(lines, options)
    if options.header is False:
        return lines[:start], None, lines[start:]
    if options.header is None and _looks_like_values(lines[start], lines[start + 1 :]):
        if not (start and _is_commented_header(lines[start - 1], lines[start])):
            raise InputError(
                f"{origin}, line {lines[start].number}: the header should be here, but the line "
                f"looks like a row of values ({listed(lines[start].filled[:4])}). "
                "Give --header if these are the columns' names, or --no-header if there are none."
            )
        start -= 1
    if start + 1 == len(lines):
        raise InputError(
            f"{origin} has no rows of values below line {lines[start].number}. "
            "Check that the file is complete."
        )
    return lines[:start], lines[start], lines[start + 1 :]


def _table_start(lines: list[_Line], options: ReadOptions) -> int:
    """The first line that is neither a comment nor, like a title, far emptier than the rows."""
    usual = median_high(len(line.filled) for line in lines[len(lines) // 2 :])
    for index, line in enumerate(lines):
        # A header may start with "#gene", and one above a single sample may be ",name".
        is_header = line.is_comment and len(line.filled) > 1 and _heads_ids(line.cells[0])
        is_sparse = 2 * len(line.filled) <= usual and (usual > 2 or bool(line.cells[0]))
        if options.header is False and len(line.cells) >= usual and not line.is_comment:
            return index
        if is_header or not (line.is_comment or is_sparse):
            return index
    return 0


def _heads_ids(heading: str) -> bool:
    return is_id_heading(heading) and not heading.startswith("# ")


def _looks_like_values(line: _Line, below: list[_Line]) -> bool:
    margin = _margin([line, *below])
    corner, names = line.cell(margin), [cell for cell in line.cells[margin + 1 :] if cell]
    if is_id_heading(corner) or (is_number(corner) and _is_one_short(line, below)):
        return False
    n_values = sum(map(_is_value, names))
    return 2 * n_values >= len(names) > 0


def _is_commented_header(line: _Line, first_row: _Line) -> bool:
    """Whether a line such as "#strain,a,b" has a name for each cell of the row below it."""
    is_as_wide = len(_trimmed(line.cells)) == len(_trimmed(first_row.cells))
    return line.is_comment and is_as_wide and not line.cells[0].startswith("# ")


def _lacks_id_heading(header: _Line, body: list[_Line], origin: str) -> bool:
    if is_id_heading(header.cells[0]) or not _is_one_short(header, body):
        return False
    if any(line.cell(len(_trimmed(header.cells))) for line in body):
        return True
    raise InputError(
        f"{origin}, line {header.number}: the rows have one cell more than the header, and it "
        f"is empty, so {quoted(header.cells[0])} may head the ids or the first values. "
        "Head the ids with 'id'."
    )


def _is_one_short(header: _Line, body: list[_Line]) -> bool:
    return 2 * sum(len(line.cells) == len(header.cells) + 1 for line in body) > len(body)


def _numbered_headings(body: list[_Line]) -> list[str]:
    width = median_high(len(line.cells) for line in body)
    return [
        f"column{position + 1}" if any(line.cell(position) for line in body) else ""
        for position in range(width)
    ]


def _assign_columns(
    headings: list[str], body: list[_Line], notes: list[str], options: ReadOptions, origin: str
) -> Layout:
    margin = min(_margin(body), _margin([_Line(0, headings)]))
    id_position = _id_position(headings, body, margin, options, origin)
    others = range(margin if id_position is None else id_position + 1, len(headings))
    names = [unescape(headings[position]) for position in others]
    aside = columns_to_set_aside(names, options)
    kept = [position for position, name in zip(others, names, strict=True) if name not in aside]
    values = [position for position in kept if headings[position]]
    if not values:
        raise InputError(
            f"{origin} has no column of values, only {listed([h for h in headings if h])}. "
            "A matrix has ids, then a column for each sample, with tabs, commas or semicolons "
            "between them. Check the file, and --ignore-column."
        )
    blanks = [*range(margin), *(position for position in kept if not headings[position])]
    notes = [*notes, *column_notes(names, options)]
    if id_position is not None and id_position > margin:
        notes.append(f"The first column numbers the rows; ids are {quoted(headings[id_position])}.")
    return Layout(body[0].number, headings, id_position, values, blanks, notes)


def _id_position(
    headings: list[str], body: list[_Line], first: int, options: ReadOptions, origin: str
) -> int | None:
    if options.ids is False:
        return None
    heading, next_heading = [*headings[first : first + 2], "", ""][:2]
    cells = [line.cell(first) for line in body if not line.is_comment]
    if not heading and next_heading and is_id_heading(next_heading) and _count_up(cells):
        return first + 1  # R and pandas write their row numbers before the ids.
    if options.ids or is_id_heading(heading) or len(headings) < 2:
        return first
    numbers = list(filter(_is_value, cells))
    if 2 * len(numbers) > len(cells):
        raise InputError(
            f"{origin}, line {body[0].number}: the first column, {quoted(heading)}, holds "
            f"numbers ({listed(numbers[:3])}), which may be ids or measurements. "
            "Give --ids if they are ids, or --no-ids if the rows have none."
        )
    return first


def _count_up(cells: list[str]) -> bool:
    numbers = [float(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and numbers == sorted(numbers)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)


def _margin(lines: list[_Line]) -> int:
    """How many empty columns lie to the left of these lines."""
    return min(next((i for i, cell in enumerate(line.cells) if cell), 0) for line in lines)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _title_notes(titles: list[_Line]) -> list[str]:
    texts = [" ".join(line.filled) for line in titles]
    return [f"Lines above the table were skipped: {listed(texts)}."] if titles else []
