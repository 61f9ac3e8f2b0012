"""Where the header, the ids and the rows lie in delimited text, as its first lines show."""

import re
from collections.abc import Iterable, Sequence, Set
from statistics import median_high
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.cells import holds_text, is_missing, is_number, is_running, is_value
from ordomics.io.headings import (
    NO_HEADING,
    describes_genes,
    is_id_heading,
    key_of,
    names_row_number,
)
from ordomics.io.names import listed, quoted, series_of
from ordomics.io.options import ReadOptions
from ordomics.io.table import ambiguous_ids
from ordomics.io.text_table import Row, find_header, share_one_longer, usual_width
from ordomics.notes import Note
from ordomics.options import option

# Three digits after a mark may be a group of thousands, unless a lone zero stands before it.
_FRACTION = re.compile(r"[.,](?![0-9]{3}(?![0-9]))0*[1-9]|(?<![0-9])0[.,]0*[1-9]")
_MIN_CELLS_TO_JUDGE_BY = 3
_CELLS_TO_JUDGE_BY = 1000


class Outline(NamedTuple):
    """Where a table's parts lie. Positions count a line's cells from 0."""

    origin: str
    format: str
    delimiter: str
    above: Sequence[str]
    """The lines above the header, as they were written."""
    headings: list[str]
    rows: list[Row]
    """The first of those below the header."""
    margin: int
    """How many empty columns lie to the left of the table."""
    id_position: int | None
    annotation_positions: Set[int] = frozenset()
    """The columns that hold no measurements, whatever their headings."""
    n_annotation_rows: int = 0
    """How many of the first rows hold no measurements."""
    notes: Sequence[Note] = ()

    @property
    def id_heading(self) -> str:
        return "" if self.id_position is None else Row(0, self.headings).cell(self.id_position)

    def column(self, position: int) -> list[str]:
        return [row.cell(position) for row in self.rows if not row.is_comment]

    def other_positions(self) -> list[int]:
        """The columns besides the ids and a first one that only numbers the rows."""
        first = self.margin + (self.id_position is not None)
        positions = {*range(first, len(self.headings)), *self.annotation_positions}
        return sorted(p for p in positions if p != self.id_position)

    def with_ids_at(self, position: int, reason: str) -> "Outline":
        text = f"The first column {reason}; ids are {quoted(self.headings[position])}."
        return self._replace(id_position=position, notes=[*self.notes, Note("id_column", text)])


def margin_of(lines: Iterable[Row]) -> int:
    """How many empty columns lie to the left of these lines."""
    return min(next((i for i, cell in enumerate(line.cells) if cell), 0) for line in lines)


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def title_notes(titles: Iterable[Row]) -> list[Note]:
    texts = [" ".join(line.filled) for line in titles]
    text = f"Lines above the table were skipped: {listed(texts)}."
    return [Note("lines_skipped", text)] if texts else []


def table_start(lines: list[Row], options: ReadOptions) -> int:
    """The header, or else the first row."""
    usual = usual_width(lines)
    if options.header is False:
        return next(
            (n for n, e in enumerate(lines) if e.cells[usual - 1 :] and not e.is_comment), 0
        )

    def heads(line: Row) -> bool:
        corner = line.cells[0]
        if corner == "#":  # It heads row numbers, if it starts no comment.
            below = [row.cells[0] for row in lines[lines.index(line) + 1 :][:2]]
            return len(line.filled) >= usual > 1 and all(map(is_number, below))
        is_headed = line.is_comment and is_id_heading(corner) and not corner.startswith("# ")
        return is_headed and len(line.filled) > 1

    return find_header(lines, heads)


def checked_header(lines: list[Row], start: int, origin: str) -> int:
    """Ask if the line looks like values, unless one such as "#strain,a,b" heads its cells."""
    line, above = lines[start], lines[start - 1]
    if not _looks_like_values(line, lines[start + 1 :]):
        return start
    is_as_wide = start and len(trimmed(above.cells)) == len(trimmed(line.cells))
    if is_as_wide and above.is_comment and not above.cells[0].startswith("# "):
        return start - 1
    raise InputError(
        f"{origin}, line {line.number}: the header should be here, but the line looks like a row "
        f"of values ({listed(line.filled[:4])}). Give {option('header', True)} if these are the "
        f"columns' names, or {option('header', False)} if there are none."
    )


def _looks_like_values(line: Row, below: list[Row]) -> bool:
    margin = margin_of([line, *below])
    corner, names = line.cell(margin), [cell for cell in line.cells[margin + 1 :] if cell]
    if names_row_number(corner) or is_id_heading(corner):
        return False
    if is_number(corner) and _is_one_short(line, below):
        return False
    # Times, doses and sample numbers are rising whole numbers.
    are_steps = len(set(names)) == len(names) >= _MIN_CELLS_TO_JUDGE_BY and _count_up(names)
    if are_steps and _are_fractions([cell for row in below for cell in row.filled[1:]]):
        return False
    # Words may stand beside the numbers of a row, as the symbols do in HTSeq's files.
    pairs = list(zip(line.cells, below[0].cells, strict=False))[margin + 1 :] if below else []
    has_heading = any(is_id_heading(name) or describes_genes(name) for name in names)
    is_alike = all(is_number(cell) == is_number(under) for cell, under in pairs)
    if is_alike and not has_heading and any(map(is_number, names)):
        return True
    return 2 * sum(map(is_value, names)) >= len(names) > 0


def _are_fractions(cells: list[str]) -> bool:
    """Whether so few of the numbers are whole that a run of whole ones is no measurement."""
    numbers = list(filter(is_number, cells[:_CELLS_TO_JUDGE_BY]))
    n_whole = sum(_FRACTION.search(number) is None for number in numbers)
    return len(numbers) >= 2 * _MIN_CELLS_TO_JUDGE_BY and 5 * n_whole < len(numbers)


def lacks_id_heading(header: Row, body: list[Row], origin: str) -> bool:
    """Whether R wrote the header, which then starts above the ids but names the next column."""
    margin, width = margin_of([header, *body]), len(trimmed(header.cells))
    first, *others = header.cells[margin:width] or [""]
    has_more = any(line.cell(width) for line in body)
    if is_id_heading(first):
        below = [line.cell(margin + 1) for line in body]
        has_text = not any(map(is_number, below)) and not all(map(is_missing, below))
        return bool(first) and has_more and has_text and _is_one_short(header, body)
    if not _is_one_short(header, body):  # A spreadsheet pads the header to the rows' length.
        is_full = 2 * sum(len(trimmed(line.cells)) == width + 1 for line in body) > len(body)
        is_numbered = any(map(str.isdecimal, first))
        return is_full and is_numbered and series_of(first) in map(series_of, {*others} - {first})
    if has_more:
        return True
    raise InputError(
        f"{origin}, line {header.number}: the rows have one cell more than the header, and it "
        f"is empty, so {quoted(first)} may head the ids or the first values. "
        "Head the ids with 'id'."
    )


def _is_one_short(header: Row, body: list[Row]) -> bool:
    return share_one_longer(header.cells, body) > 0.5


def numbered_headings(body: list[Row]) -> list[str]:
    width = median_high(len(line.cells) for line in body)
    return [f"column{p + 1}" if any(line.cell(p) for line in body) else "" for p in range(width)]


def with_ids(outline: Outline, options: ReadOptions) -> Outline:
    """Find the ids of a table whose format does not say where they are."""
    if options.ids is False:
        return outline._replace(id_position=None)
    first, genes_in_rows = outline.margin, not options.samples_in_rows
    heading, cells = outline.id_heading, outline.column(first)
    is_counter = names_row_number(heading) and all(map(is_number, cells))
    if _numbers_the_rows(outline, options, is_counter=is_counter):
        return outline.with_ids_at(first + 1, "numbers the rows")
    if options.ids or is_counter or is_id_heading(heading) or len(outline.headings) < 2:
        return outline
    if genes_in_rows and (later := _later_ids(outline)):
        outline = outline._replace(annotation_positions={first})
        return outline.with_ids_at(later, "does not name the rows")
    # Entrez ids are distinct and whole. With one sample a row, so may ages or doses be.
    are_genes = genes_in_rows and len(set(cells)) == len(cells) >= _MIN_CELLS_TO_JUDGE_BY
    beside = [cell for row in outline.rows for cell in row.cells[first + 1 :]]
    if are_genes and all(map(str.isdecimal, cells)) and _are_fractions(beside):
        return outline
    if 2 * len(numbers := list(filter(is_value, cells))) > len(cells):
        raise ambiguous_ids(f"{outline.origin}, {outline.rows[0].place}", heading, numbers)
    return outline


def _numbers_the_rows(outline: Outline, options: ReadOptions, *, is_counter: bool) -> bool:
    """R and pandas write row numbers before the ids. Shuffled ones may well be ids themselves."""
    heading, second = [*outline.headings[outline.margin :], "", ""][:2]
    cells, key = outline.column(outline.margin), key_of(second)
    if not second:
        return False
    if heading in NO_HEADING and is_id_heading(second) and all(map(str.isdecimal, cells)):
        has_ids = key.startswith(("gene", "probe", "ensembl", "transcript"))
        if _count_up(cells) or (has_ids and "symbol" not in key and "name" not in key):
            return True
    if options.ids or not _are_names(outline.column(outline.margin + 1)):
        return False
    if options.samples_in_rows:
        return is_counter and is_id_heading(second)
    is_vague = heading in NO_HEADING or (heading.lower() == "id" and cells[:1] == ["0"])
    return is_counter or (is_vague and is_running(cells))


def _are_names(cells: list[str]) -> bool:
    """Whether a column has a word for each row, and mostly a different one."""
    return all(cells) and holds_text(cells) and 2 * len(set(cells)) > len(cells)


def _later_ids(outline: Outline) -> int | None:
    """The ids of a table that starts with a class or a remark, as NanoString's tables do."""
    headings, first = outline.headings, outline.margin
    cells = outline.column(first)
    names_few = 2 * len(set(cells)) <= len(cells) or 4 * cells.count("") >= len(cells)
    is_class = any(word in headings[first].lower() for word in ("class", "type", "category"))
    if not (holds_text(cells) and (names_few or is_class)):
        return None
    headed = (p for p in range(first + 1, len(headings)) if is_id_heading(headings[p]))
    return next((p for p in headed if headings[p] and _are_names(outline.column(p))), None)


def _count_up(cells: list[str]) -> bool:
    numbers = [float(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and numbers == sorted(numbers)
