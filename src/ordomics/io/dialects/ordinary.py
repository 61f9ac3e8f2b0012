"""TSV, CSV and R's write.table, which declare nothing, and so are judged by their first lines."""

import re
from collections.abc import Sequence
from itertools import takewhile
from statistics import median_high

from ordomics.errors import InputError
from ordomics.io.annotations import describes_samples
from ordomics.io.cells import is_missing, is_number
from ordomics.io.dialects.dialect import HEAD_LINES, Dialect, lines_from
from ordomics.io.layout import Line, Outline, margin_of, title_notes, trimmed
from ordomics.io.names import NO_HEADING, is_id_heading, listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.records import find_delimiter

_DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_GENE_IDS = re.compile("(?!.*(symbol|name))(gene|probe|ensembl|transcript)", re.IGNORECASE)
_DIGITS = re.compile("[0-9]+")
# Three digits after a mark may be a group of thousands, unless a lone zero stands before it.
_FRACTION = re.compile(r"[.,](?![0-9]{3}(?![0-9]))0*[1-9]|(?<![0-9])0[.,]0*[1-9]")
_FEWEST_TO_JUDGE_BY = 3
_CELLS_TO_JUDGE_BY = 1000


class Ordinary(Dialect):
    def __init__(self, texts: Sequence[str], options: ReadOptions, origin: str) -> None:
        self.delimiter = find_delimiter(texts[:HEAD_LINES])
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
            notes.append("The header is one name short, as R writes it: the ids have no heading.")
            self.name = "R's write.table"
        else:
            headings = header.cells
        self.outline = _outline(trimmed(headings), body, notes, options, origin)


def _refuse_other_files(first: Line, origin: str) -> None:
    """With --no-header or --ids, these would pass for matrices."""
    name, *counts = first.filled or [""]
    if name == "N_unmapped" and len(counts) == 3 and len(set(counts)) == 1:
        raise InputError(
            f"{origin} is STAR's count of one sample, with a column for each strandedness. Join "
            "the column that fits your library from each sample's file into one table."
        )
    if name.startswith("%%MatrixMarket"):
        raise InputError(
            f"{origin} is a Matrix Market file, which names no genes or samples. Convert its "
            "folder to h5ad, with scanpy for instance."
        )


def _divide(
    lines: list[Line], options: ReadOptions, origin: str
) -> tuple[list[Line], Line | None, list[Line]]:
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


def _table_start(lines: list[Line], options: ReadOptions) -> int:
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


def _looks_like_values(line: Line, below: list[Line]) -> bool:
    margin = margin_of([line, *below])
    corner, names = line.cell(margin), [cell for cell in line.cells[margin + 1 :] if cell]
    if is_id_heading(corner) or (is_number(corner) and _is_one_short(line, below)):
        return False
    if _are_steps(names) and _are_fractions([c for row in below for c in row.filled[1:]]):
        return False
    return 2 * sum(map(_is_value, names)) >= len(names) > 0


def _are_steps(names: list[str]) -> bool:
    """Whether these are rising whole numbers, as times, doses and sample numbers are."""
    return len(set(names)) == len(names) >= _FEWEST_TO_JUDGE_BY and _count_up(names)


def _are_fractions(cells: list[str]) -> bool:
    """Whether so few of the numbers are whole that a run of whole ones is no measurement."""
    numbers = list(filter(is_number, cells[:_CELLS_TO_JUDGE_BY]))
    n_whole = sum(_FRACTION.search(number) is None for number in numbers)
    return len(numbers) >= 2 * _FEWEST_TO_JUDGE_BY and 5 * n_whole < len(numbers)


def _is_commented_header(line: Line, first_row: Line) -> bool:
    """Whether a line such as "#strain,a,b" has a name for each cell of the row below it."""
    is_as_wide = len(trimmed(line.cells)) == len(trimmed(first_row.cells))
    return line.is_comment and is_as_wide and not line.cells[0].startswith("# ")


def _lacks_id_heading(header: Line, body: list[Line], origin: str) -> bool:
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


def _is_one_short(header: Line, body: list[Line]) -> bool:
    return 2 * sum(len(line.cells) == len(header.cells) + 1 for line in body) > len(body)


def _numbered_headings(body: list[Line]) -> list[str]:
    width = median_high(len(line.cells) for line in body)
    return [
        f"column{position + 1}" if any(line.cell(position) for line in body) else ""
        for position in range(width)
    ]


def _outline(
    headings: list[str], body: list[Line], notes: list[str], options: ReadOptions, origin: str
) -> Outline:
    margin = margin_of([Line(0, headings), *body])
    id_position = _id_position(headings, body, margin, options, origin)
    if id_position is not None and id_position > margin:
        ids = quoted(headings[id_position])
        notes = [*notes, f"The first column numbers the rows; ids are {ids}."]
    names = [] if options.samples_in_rows else [line.cell(margin) for line in body]
    n_above = len(list(takewhile(describes_samples, names)))
    return Outline(
        body[0].number, headings, margin, id_position, n_annotation_rows=n_above, notes=notes
    )


def _id_position(
    headings: list[str], body: list[Line], first: int, options: ReadOptions, origin: str
) -> int | None:
    if options.ids is False:
        return None
    heading, next_heading = [*headings[first : first + 2], "", ""][:2]
    cells = [line.cell(first) for line in body if not line.is_comment]
    if heading in NO_HEADING and _numbers_the_rows(cells, next_heading):
        return first + 1
    if options.ids or is_id_heading(heading) or len(headings) < 2:
        return first
    numbers = list(filter(_is_value, cells))
    if 2 * len(numbers) > len(cells) and not _are_gene_numbers(body, first, options):
        raise InputError(
            f"{origin}, line {body[0].number}: the first column, {quoted(heading)}, holds "
            f"numbers ({listed(numbers[:3])}), which may be ids or measurements. "
            "Give --ids if they are ids, or --no-ids if the rows have none."
        )
    return first


def _numbers_the_rows(cells: list[str], next_heading: str) -> bool:
    """R and pandas write row numbers before the ids. Shuffled ones may well be ids themselves."""
    if not (next_heading and is_id_heading(next_heading) and all(map(str.isdecimal, cells))):
        return False
    return _count_up(cells) or _GENE_IDS.match(next_heading) is not None


def _are_gene_numbers(body: list[Line], position: int, options: ReadOptions) -> bool:
    """Whether a column of distinct whole numbers, as Entrez ids are, stands beside fractions."""
    cells = [line.cell(position) for line in body]
    return (
        not options.samples_in_rows  # There, it may well be an age or a dose.
        and len(set(cells)) == len(cells) >= _FEWEST_TO_JUDGE_BY
        and all(map(str.isdecimal, cells))
        and _are_fractions([cell for line in body for cell in line.cells[position + 1 :]])
    )


def _count_up(cells: list[str]) -> bool:
    numbers = [float(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) and numbers == sorted(numbers)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)
