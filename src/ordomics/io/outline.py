"""Where the header, the ids and the rows lie in delimited text, as its first lines show."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.annotations import count_annotation_rows
from ordomics.io.cells import holds_text, is_missing, is_number, is_value
from ordomics.io.names import NO_HEADING, is_id_heading, listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table, ambiguous_ids
from ordomics.io.text_table import (
    HEAD_LINES,
    Row,
    find_delimiter,
    is_title,
    read_rows,
    share_one_longer,
)
from ordomics.notes import Note
from ordomics.options import option

_DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_GENE_IDS = re.compile("(?!.*(symbol|name))(gene|probe|ensembl|transcript)", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"#|(s\.? ?|row[ _.]?)?(no|nr|num|number)\.?|n[°º]|№", re.IGNORECASE)
_CLASS_HEADING = re.compile("class|type|category", re.IGNORECASE)
_DIGITS = re.compile("[0-9]+")
# Three digits after a mark may be a group of thousands, unless a lone zero stands before it.
_FRACTION = re.compile(r"[.,](?![0-9]{3}(?![0-9]))0*[1-9]|(?<![0-9])0[.,]0*[1-9]")
_MIN_CELLS_TO_JUDGE_BY = 3
_CELLS_TO_JUDGE_BY = 1000


class Outline(NamedTuple):
    """Where a table's parts lie. Positions count a line's cells from 0."""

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
    notes: Sequence[Note] = ()

    def other_positions(self) -> list[int]:
        """The columns besides the ids and a first one that only numbers the rows."""
        first = self.margin + (self.id_position is not None)
        positions = {*range(first, len(trimmed(self.headings))), *self.annotation_positions}
        return sorted(p for p in positions if p != self.id_position)


class Dialect:
    """A format of delimited text, as a file's first lines show it."""

    name: str
    delimiter: str
    outline: Outline
    """The outline with genes in rows and the ids where the format usually has them."""
    declares_samples = True
    """Whether each column that the outline does not set aside is a sample, whatever it holds."""

    def outline_for(self, options: ReadOptions) -> Outline:
        """Most formats declare their outline, so that no option changes it."""
        return self.outline

    def finish(self, table: Table, has_end_marker: bool) -> Table:
        """Check the rows against what the file declares, and add what else it says."""
        return table


def margin_of(lines: Iterable[Row]) -> int:
    """How many empty columns lie to the left of these lines."""
    return min(next((i for i, cell in enumerate(line.cells) if cell), 0) for line in lines)


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def title_notes(titles: Iterable[Row]) -> list[Note]:
    texts = [" ".join(line.filled) for line in titles]
    text = f"Lines above the table were skipped: {listed(texts)}."
    return [Note("lines_skipped", text)] if texts else []


def lines_from(index: int, texts: Sequence[str], delimiter: str, origin: str) -> Iterator[Row]:
    return islice(read_rows(texts[index:], index + 1, delimiter, origin), HEAD_LINES)


class PlainTable(Dialect):
    """TSV, CSV and R's write.table, which declare nothing and are judged by their first lines."""

    declares_samples = False

    def __init__(self, texts: Sequence[str], options: ReadOptions, origin: str) -> None:
        self.delimiter = find_delimiter(texts, holds_numbers=True)
        self.name = f"{_DELIMITER_NAMES[self.delimiter]}-separated text"
        lines = list(lines_from(0, texts, self.delimiter, origin))
        if not lines:
            raise InputError(f"{origin} is empty. Check that it was saved or downloaded in full.")
        _refuse_other_files(lines[0], origin)
        titles, header, body = _divide(lines, options, origin)
        notes = title_notes(titles)
        if header is None:
            headings = _numbered_headings(body)
        elif _lacks_id_heading(header, body, origin) and options.ids is not False:
            headings = ["", *header.cells]
            text = "The header is one name short, as R writes it: the ids have no heading."
            notes.append(Note("short_header", text))
            self.name = "R's write.table"
        else:
            headings = header.cells
        headings = trimmed(headings)
        margin = margin_of([Row(0, headings), *body])
        n_above = count_annotation_rows(row.cell(margin) for row in body)
        self.outline = Outline(
            body[0].number, headings, margin, margin, n_annotation_rows=n_above, notes=notes
        )
        self._body, self._origin = body, origin

    def outline_for(self, options: ReadOptions) -> Outline:
        outline, notes = self.outline, list(self.outline.notes)
        position = _id_position(outline.headings, self._body, outline.margin, options, self._origin)
        before: set[int] = set()
        if position is not None and position > outline.margin:
            ids = quoted(outline.headings[position])
            if is_number(self._body[0].cell(outline.margin)):
                text = f"The first column numbers the rows; ids are {ids}."
                notes.append(Note("id_column", text))
            else:
                text = f"The first column does not name the rows; ids are {ids}."
                notes.append(Note("id_column", text))
                before = {outline.margin}
        n_above = 0 if options.samples_in_rows else outline.n_annotation_rows
        return outline._replace(
            id_position=position,
            annotation_positions=before,
            n_annotation_rows=n_above,
            notes=notes,
        )


def _refuse_other_files(first: Row, origin: str) -> None:
    """These files would pass for matrices once the user had answered for header and ids."""
    name, *counts = first.filled or [""]
    if name == "N_unmapped" and len(counts) == 3 and len(set(counts)) == 1:
        raise InputError(
            f"{origin} is STAR's count of one sample, with a column for each strandedness. Join "
            "the column that fits your library from each sample's file into one table."
        )


def _divide(
    lines: list[Row], options: ReadOptions, origin: str
) -> tuple[list[Row], Row | None, list[Row]]:
    """The lines above the table, its header and its rows."""
    start = _table_start(lines, options)
    if options.header is False:
        return lines[:start], None, lines[start:]
    if options.header is None and _looks_like_values(lines[start], lines[start + 1 :]):
        if not (start and _is_commented_header(lines[start - 1], lines[start])):
            raise InputError(
                f"{origin}, line {lines[start].number}: the header should be here, but the line "
                f"looks like a row of values ({listed(lines[start].filled[:4])}). "
                f"Give {option('header', True)} if these are the columns' names, or "
                f"{option('header', False)} if there are none."
            )
        start -= 1
    if start + 1 == len(lines):
        raise InputError(
            f"{origin} has no rows of values below line {lines[start].number}. "
            "Check that the file is complete."
        )
    return lines[:start], lines[start], lines[start + 1 :]


def _table_start(lines: list[Row], options: ReadOptions) -> int:
    """The first line that is neither a comment nor, like a title, far emptier than the rows."""
    usual = median_high(len(line.filled) for line in lines[len(lines) // 2 :])
    for index, line in enumerate(lines):
        # A header may start with "#gene", and one above a single sample may be ",name".
        is_header = line.is_comment and len(line.filled) > 1 and _heads_ids(line.cells[0])
        below = [row.cells[0] for row in lines[index + 1 : index + 3]]
        is_header |= (
            line.cells[0] == "#" and len(line.filled) >= usual > 1 and all(map(is_number, below))
        )
        is_sparse = is_title(line, usual) and (usual > 2 or bool(line.cells[0]))
        if options.header is False and len(line.cells) >= usual and not line.is_comment:
            return index
        if is_header or not (line.is_comment or is_sparse):
            return index
    return 0


def _heads_ids(heading: str) -> bool:
    return is_id_heading(heading) and not heading.startswith("# ")


def _looks_like_values(line: Row, below: list[Row]) -> bool:
    margin = margin_of([line, *below])
    corner, names = line.cell(margin), [cell for cell in line.cells[margin + 1 :] if cell]
    if _ROW_NUMBER.fullmatch(corner):
        return False
    if is_id_heading(corner) or (is_number(corner) and _is_one_short(line, below)):
        return False
    if _are_steps(names) and _are_fractions([c for row in below for c in row.filled[1:]]):
        return False
    return 2 * sum(map(is_value, names)) >= len(names) > 0


def _are_steps(names: list[str]) -> bool:
    """Whether these are rising whole numbers, as times, doses and sample numbers are."""
    return len(set(names)) == len(names) >= _MIN_CELLS_TO_JUDGE_BY and _count_up(names)


def _are_fractions(cells: list[str]) -> bool:
    """Whether so few of the numbers are whole that a run of whole ones is no measurement."""
    numbers = list(filter(is_number, cells[:_CELLS_TO_JUDGE_BY]))
    n_whole = sum(_FRACTION.search(number) is None for number in numbers)
    return len(numbers) >= 2 * _MIN_CELLS_TO_JUDGE_BY and 5 * n_whole < len(numbers)


def _is_commented_header(line: Row, first_row: Row) -> bool:
    """Whether a line such as "#strain,a,b" has a name for each cell of the row below it."""
    is_as_wide = len(trimmed(line.cells)) == len(trimmed(first_row.cells))
    return line.is_comment and is_as_wide and not line.cells[0].startswith("# ")


def _lacks_id_heading(header: Row, body: list[Row], origin: str) -> bool:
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
        return is_full and _is_of_a_series(first, others)
    if has_more:
        return True
    raise InputError(
        f"{origin}, line {header.number}: the rows have one cell more than the header, and it "
        f"is empty, so {quoted(first)} may head the ids or the first values. "
        "Head the ids with 'id'."
    )


def _is_of_a_series(name: str, others: list[str]) -> bool:
    """Whether the name differs from another in its numbers alone, as GSM11 from GSM12."""
    stem = _DIGITS.sub("0", name)
    return any(other != name and _DIGITS.sub("0", other) == stem for other in others)


def _is_one_short(header: Row, body: list[Row]) -> bool:
    return share_one_longer(header.cells, body) > 0.5


def _numbered_headings(body: list[Row]) -> list[str]:
    width = median_high(len(line.cells) for line in body)
    return [
        f"column{position + 1}" if any(line.cell(position) for line in body) else ""
        for position in range(width)
    ]


def _id_position(
    headings: list[str], body: list[Row], first: int, options: ReadOptions, origin: str
) -> int | None:
    if options.ids is False:
        return None
    heading, next_heading = [*headings[first : first + 2], "", ""][:2]
    cells = [line.cell(first) for line in body if not line.is_comment]
    if heading in NO_HEADING and _numbers_the_rows(cells, next_heading):
        return first + 1
    is_counter = _ROW_NUMBER.fullmatch(heading) is not None and all(map(is_number, cells))
    if not options.ids and next_heading and _are_names(body, first + 1):
        if is_counter and (is_id_heading(next_heading) or not options.samples_in_rows):
            return first + 1
        is_vague = heading in NO_HEADING or (heading.lower() == "id" and cells[:1] == ["0"])
        if is_vague and is_running(cells) and not options.samples_in_rows:
            return first + 1
    if options.ids or is_counter or is_id_heading(heading) or len(headings) < 2:
        return first
    if not options.samples_in_rows and (later := _later_ids(headings, body, first)):
        return later
    numbers = list(filter(is_value, cells))
    if 2 * len(numbers) > len(cells) and not _are_gene_numbers(body, first, options):
        raise ambiguous_ids(f"{origin}, {body[0].place}", heading, numbers)
    return first


def _numbers_the_rows(cells: list[str], next_heading: str) -> bool:
    """R and pandas write row numbers before the ids. Shuffled ones may well be ids themselves."""
    if not (next_heading and is_id_heading(next_heading) and all(map(str.isdecimal, cells))):
        return False
    return _count_up(cells) or _GENE_IDS.match(next_heading) is not None


def is_running(cells: list[str]) -> bool:
    """Whether the cells count the rows, from 0 or from 1."""
    return any(cells == [str(start + n) for n in range(len(cells))] for start in (0, 1))


def _are_names(body: list[Row], position: int) -> bool:
    """Whether a column has a word for each row, and mostly a different one."""
    cells = [line.cell(position) for line in body]
    return all(cells) and holds_text(cells) and 2 * len(set(cells)) > len(cells)


def _later_ids(headings: list[str], body: list[Row], first: int) -> int | None:
    """The ids of a table that starts with a class or a remark, as NanoString's tables do."""
    cells = [line.cell(first) for line in body]
    names_few = 2 * len(set(cells)) <= len(cells) or 4 * cells.count("") >= len(cells)
    if not (holds_text(cells) and (names_few or _CLASS_HEADING.search(headings[first]))):
        return None
    headed = (p for p in range(first + 1, len(headings)) if is_id_heading(headings[p]))
    return next((p for p in headed if headings[p] and _are_names(body, p)), None)


def _are_gene_numbers(body: list[Row], position: int, options: ReadOptions) -> bool:
    """Whether a column of distinct whole numbers, as Entrez ids are, stands beside fractions."""
    cells = [line.cell(position) for line in body]
    return (
        not options.samples_in_rows  # There, it may well be an age or a dose.
        and len(set(cells)) == len(cells) >= _MIN_CELLS_TO_JUDGE_BY
        and all(map(str.isdecimal, cells))
        and _are_fractions([cell for line in body for cell in line.cells[position + 1 :]])
    )


def _count_up(cells: list[str]) -> bool:
    numbers = [float(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and numbers == sorted(numbers)
