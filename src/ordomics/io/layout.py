"""Where the ids, the annotations and the values lie in delimited text."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.annotations import column_notes, columns_to_set_aside, ignored_columns
from ordomics.io.limits import check_shape
from ordomics.io.names import listed
from ordomics.io.options import ReadOptions
from ordomics.io.records import SEPARATOR, read_records
from ordomics.io.tsv import unescape

# As text, thousands of unwanted samples would take far more memory than the matrix.
_MOST_IGNORED_TO_KEEP = 100


class Line(NamedTuple):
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


class Outline(NamedTuple):
    """What a format says of its table. Positions count a record's cells from 0."""

    first_line: int
    """The line at which the rows below the header start."""
    headings: list[str]
    margin: int
    """How many empty columns lie to the left of the table."""
    id_position: int | None
    annotation_positions: Set[int] = frozenset()
    """The columns that hold no measurements, whatever their headings."""
    n_annotation_rows: int = 0
    """How many of the first rows hold no measurements."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """An outline, with the part that each column plays."""

    first_line: int
    headings: list[str]
    """One for each cell that a row must have. Empty above the cells that must be blank."""
    margin: int
    id_position: int | None
    value_positions: list[int]
    annotation_positions: list[int]
    blank_positions: list[int]
    n_annotation_rows: int
    notes: list[str]

    def names(self, positions: Iterable[int]) -> list[str]:
        return [unescape(self.headings[position]) for position in positions]


def read_lines(texts: Iterable[str], start: int, delimiter: str, origin: str) -> Iterator[Line]:
    """The lines that are not blank, cell by cell. `start` is the first one's number."""
    for number, record in read_records(texts, start, delimiter, origin):
        check_shape(origin, 1, record.count(SEPARATOR))
        yield Line(number, [cell.strip() for cell in record.split(SEPARATOR)])


def assign_columns(outline: Outline, options: ReadOptions, origin: str) -> Layout:
    headings, id_position = trimmed(outline.headings), outline.id_position
    first = outline.margin if id_position is None else id_position + 1
    others = sorted({*range(first, len(headings)), *outline.annotation_positions})
    names = {position: unescape(headings[position]) for position in others if headings[position]}
    known = [names[position] for position in outline.annotation_positions if position in names]
    aside = columns_to_set_aside(list(names.values()), options)
    values = [
        position
        for position, name in names.items()
        if name not in aside and position not in outline.annotation_positions
    ]
    if not values:
        raise InputError(
            f"{origin} has no column of values, only {listed([h for h in headings if h])}. "
            "A matrix has ids, then a column for each sample, with tabs, commas or semicolons "
            "between them; a test's statistics are no samples. Check the file, and --ignore-column."
        )
    return Layout(
        outline.first_line,
        headings,
        outline.margin,
        id_position,
        values,
        _worth_keeping({p: names[p] for p in sorted(names.keys() - values)}, options),
        [*range(outline.margin), *(position for position in others if position not in names)],
        outline.n_annotation_rows,
        [*outline.notes, *column_notes(list(names.values()), options, known)],
    )


def _worth_keeping(aside: dict[int, str], options: ReadOptions) -> list[int]:
    names = aside.values()
    kept = ignored_columns(names, options, _MOST_IGNORED_TO_KEEP)
    dropped = ignored_columns(names, options) - kept
    return [position for position, name in aside.items() if name not in dropped]


def margin_of(lines: Iterable[Line]) -> int:
    """How many empty columns lie to the left of these lines."""
    return min(next((i for i, cell in enumerate(line.cells) if cell), 0) for line in lines)


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def title_notes(titles: Iterable[Line]) -> list[str]:
    texts = [" ".join(line.filled) for line in titles]
    return [f"Lines above the table were skipped: {listed(texts)}."] if texts else []
