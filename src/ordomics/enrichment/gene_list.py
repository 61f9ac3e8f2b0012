"""Reads a list of genes: one a line, all on one line, or a column of a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.cells import is_missing, is_number
from ordomics.io.matrix import Source
from ordomics.io.names import NO_HEADING, is_id_heading, listed, quoted
from ordomics.io.side_table import read_side_file
from ordomics.io.text import split_lines
from ordomics.io.text_table import Row, below_header, split_rows

_HEADS_GENES = re.compile(r"x|.*\s(genes?|names?)", re.IGNORECASE)  # R heads a vector with "x".
_HEADS_OTHER_IDS = re.compile(r"sample|patient|subject|cluster|time|index|row$", re.IGNORECASE)

_Column = Sequence[str]


class Genes(NamedTuple):
    names: Sequence[str]
    sources: Sequence[Source] = ()
    notes: Sequence[str] = ()


def read_gene_list(path: Path) -> Genes:
    file = read_side_file(path, set())
    rows = [row for row in file.rows(_split) if any(row.cells)]
    position = _header_position(rows)
    body = [row for row in rows[0 if position is None else position + 1 :] if not _is_remark(row)]
    if not body:
        raise InputError(f"{file.origin} lists no gene. Put one gene on each line.")
    notes = list(file.notes)
    if position is None:
        names = _without_header(body, file.origin)
    else:
        _, headings, body = below_header([rows[position], *body], 0, file.origin)
        heading, names = _gene_column(headings, _columns(body), file.origin)
        if len(headings) > 1:
            notes.append(f"{path.name}: the genes are those under {quoted(heading)}.")
    return Genes([name for name in names if name], [file.source], notes)


def _split(text: str, origin: str) -> list[Row]:
    """Where most lines hold one name, a comma or a space is part of a name, as in ARG5,6."""
    rows = split_rows(text, origin)
    are_split = [len(row.cells) > 1 for row in rows if not _is_remark(row)]
    if 2 * sum(are_split) > len(are_split):
        return rows
    lines = (line.strip().rstrip(",;") + "\n" for line in split_lines(text))
    return split_rows("".join(lines), origin, delimiter="\t")


def _is_remark(row: Row) -> bool:
    return row.cells[0].startswith(("#", ">"))  # MSigDB describes a set after ">".


def _heads_genes(cell: str) -> bool:
    is_heading = is_id_heading(cell) or bool(_HEADS_GENES.fullmatch(cell))
    return is_heading and cell not in NO_HEADING and not _HEADS_OTHER_IDS.match(cell)


def _header_position(rows: list[Row]) -> int | None:
    """The last line with a heading for genes, of those that only titles and remarks precede."""
    usual = median_high([len(row.filled) for row in rows] or [0])
    position = None
    for index, row in enumerate(rows):
        if 2 * len(row.filled) < usual:
            continue
        if any(map(_heads_genes, row.cells)):
            position = index
        is_title = len(row.filled) == 1 and " " in row.filled[0]
        if not (is_title or _is_remark(row)):
            break
    return position


def _columns(rows: list[Row]) -> list[_Column]:
    width = max(len(row.cells) for row in rows)
    return [[row.cell(position) for row in rows] for position in range(width)]


def _gene_column(headings: list[str], columns: list[_Column], origin: str) -> tuple[str, _Column]:
    for heading, column in zip(headings, columns, strict=True):
        if _heads_genes(heading) and any(column) and not _are_row_numbers(column):
            return heading, column
    raise _unclear(headings, origin)


def _without_header(rows: list[Row], origin: str) -> _Column:
    """The first column, if the others can only describe it."""
    if len(rows) == 1:
        return rows[0].cells
    first, second = rows[:2]
    # R and pandas leave the row names without a heading.
    lacks_corner = first.cells[0] in NO_HEADING or len(first.cells) == len(second.cells) - 1
    if lacks_corner and second.cells[0] and any(map(is_number, second.cells)):
        rows = rows[1:]
    columns = [column for column in _columns(rows) if any(column)]
    genes, *others = columns[1:] if columns[1:] and _are_row_numbers(columns[0]) else columns
    if 2 * sum(map(is_number, genes)) > len(genes):  # Entrez ids, if nothing beside them can be.
        is_clear = not others or (_are_whole(genes) and all(map(_are_scores, others)))
    else:
        is_clear = not others or any(is_number(cell) for column in others for cell in column)
    if not is_clear:
        raise _unclear(first.filled, origin)
    return genes


def _are_row_numbers(column: _Column) -> bool:
    counts = (list(map(str, range(start, start + len(column)))) for start in (0, 1))
    return len(column) > 1 and list(column) in counts


def _are_whole(column: _Column) -> bool:
    return all(cell.isdecimal() for cell in column if is_number(cell))


def _are_scores(column: _Column) -> bool:
    return not _are_whole(column) and all(is_number(cell) or is_missing(cell) for cell in column)


def _unclear(cells: list[str], origin: str) -> InputError:
    return InputError(
        f"{origin} is no clear list of genes: it starts with {listed(cells)}. Put one gene on "
        "each line, or head the genes' column with 'gene'."
    )
