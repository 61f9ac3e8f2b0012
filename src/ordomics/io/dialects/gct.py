"""GCT 1.2 and 1.3: a version, the table's size, then the table with its annotations."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.body import Body
from ordomics.io.dialects.dialect import BETWEEN, LEFT, Dialect, find_signature, lines_from
from ordomics.io.layout import Line, Outline, margin_of, read_lines, title_notes
from ordomics.io.limits import check_shape
from ordomics.io.matrix import Annotations
from ordomics.io.names import is_id_heading, quoted
from ordomics.io.table import Table

_VERSION = re.compile(rf"{LEFT}#(?P<version>1\.[23]){LEFT}$")
_TWO_NUMBERS = re.compile(rf"{LEFT}[0-9]+{BETWEEN}[0-9]")
_COUNT = re.compile("[0-9]{1,15}")
_ID_HEADINGS = ("name", "id")  # Of versions 1.2 and 1.3.
_NO_ANNOTATION = "-666"  # As the Connectivity Map's tools write it.


class _Size(NamedTuple):
    rows: int
    columns: int
    annotation_columns: int = 0
    annotation_rows: int = 0


def recognise(texts: Sequence[str], origin: str) -> Dialect | None:
    found = find_signature(_VERSION, texts)
    return None if found is None else _Gct(texts, found[0], found[1]["version"], origin)


class _Gct(Dialect):
    def __init__(self, texts: Sequence[str], start: int, version: str, origin: str) -> None:
        self.name = f"GCT {version}"
        numbers = find_signature(_TWO_NUMBERS, texts[start + 1 : start + 3])
        self.delimiter = numbers[1]["delimiter"] if numbers else "\t"
        lines = lines_from(start + 1, texts, self.delimiter, origin)
        sizes, header, first_row = (next(lines, None) for _ in range(3))
        if sizes is None or header is None or first_row is None:
            raise InputError(
                f"{origin} is a GCT file that ends before its first row. "
                "Check that it was saved or downloaded in full."
            )
        self._place = f"{origin}, line {sizes.number}"
        self._size = _declared_size(sizes, version, self._place)
        check_shape(origin, self._size.rows, self._size.columns)
        margin = margin_of([header, first_row])
        _check_ids_come_first(header, margin, origin)
        self.outline = Outline(
            first_row.number,
            header.cells,
            margin,
            margin,
            self._annotation_positions(header, margin),
            self._size.annotation_rows,
            title_notes(read_lines(texts[:start], 1, self.delimiter, origin)),
        )

    def _annotation_positions(self, header: Line, id_position: int) -> set[int]:
        named = [p for p in range(id_position + 1, len(header.cells)) if header.cells[p]]
        n_annotations, n_samples = self._size.annotation_columns, self._size.columns
        if len(named) != n_annotations + n_samples:
            raise InputError(
                f"{self._place}: the file declares {n_samples:,} columns of values and "
                f"{n_annotations:,} of annotations, but the header names {len(named):,} after "
                "the ids. Check that it is not cut short; if you edited it, correct this line."
            )
        return set(named[:n_annotations])

    def finish(self, table: Table, body: Body) -> Table:
        n_summaries = max(len(body.set_aside) - self._size.annotation_rows, 0)
        if self._size.rows not in (len(table.rows), len(table.rows) + n_summaries):
            raise InputError(
                f"{self._place}: the file declares {self._size.rows:,} rows of values, but has "
                f"{len(table.rows):,}. Check that it is not cut short; if you edited it, correct "
                "this line."
            )
        return replace(
            table,
            row_annotations=_without_placeholders(table.row_annotations),
            column_annotations=_without_placeholders(table.column_annotations),
        )


def _check_ids_come_first(header: Line, margin: int, origin: str) -> None:
    """GCT knows its columns by position, so a moved one would give the rows wrong names."""
    first, *others = header.cells[margin:]
    moved = [heading for heading in others if heading.casefold() in _ID_HEADINGS]
    if moved and first.casefold() not in _ID_HEADINGS and not is_id_heading(first):
        raise InputError(
            f"{origin}, line {header.number}: a GCT file has its ids in the first column, but "
            f"that is {quoted(first)}, and {quoted(moved[0])} comes later. Move the ids to the "
            "front or, if they are there, head them 'id'."
        )


def _declared_size(line: Line, version: str, place: str) -> _Size:
    words = " ".join(line.filled).split()
    if all(map(_COUNT.fullmatch, words)):
        if version == "1.2" and len(words) == 2:
            return _Size(int(words[0]), int(words[1]), annotation_columns=1)
        if version == "1.3" and len(words) in (2, 4):
            return _Size(*map(int, words))
    further = ", then of annotation columns and rows" if version == "1.3" else ""
    raise InputError(
        f"{place}: a GCT {version} file gives its numbers of rows and columns here{further}, "
        f"not {quoted(' '.join(words))}. Correct the line."
    )


def _without_placeholders(annotations: Annotations) -> Annotations:
    return {
        name: tuple("" if text == _NO_ANNOTATION else text for text in texts)
        for name, texts in annotations.items()
    }
