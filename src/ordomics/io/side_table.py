"""Tables of text beside the matrix (samples, labels, id maps), from a file or from Python."""

from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ordomics.errors import InputError
from ordomics.io.cells import cell_text, column_texts
from ordomics.io.files import (
    Kind,
    encoding_notes,
    kind_of,
    open_text,
    read_blocks,
    reading,
    refuse_web_page,
    source_of,
    split_lines,
    unpacked,
)
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.text_table import Row, TextTable, find_delimiter, split_rows
from ordomics.io.workbook import Sheet, open_workbook
from ordomics.notes import Note


class SideFile(NamedTuple):
    """A file beside the matrix. Its content is a text file's text, or a sheet's rows."""

    origin: str
    content: str | list[Row]
    source: Source
    notes: list[Note]

    @property
    def delimiter(self) -> str:
        """A workbook's numbers have a decimal point, as those between commas have."""
        if not isinstance(self.content, str):
            return ","
        return find_delimiter(list(split_lines(self.content)), holds_numbers=False)

    def rows(self, split: Callable[[str, str], list[Row]] = split_rows) -> list[Row]:
        return split(self.content, self.origin) if isinstance(self.content, str) else self.content


def read_side_file(path: Path, names: Set[str]) -> SideFile:
    """In a workbook, the sheet is the one that lists `names`."""
    with reading(path):
        kind = kind_of(path)
        if kind is Kind.TEXT:
            return _read_text(path)
        if kind is Kind.WORKBOOK:
            return _read_workbook(path, names)
    raise InputError(f"{path} is {kind.value}. Save this table as TSV, CSV or a workbook.")


def frame_table(frame: Any, origin: str) -> TextTable:
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"{origin} must be a path or a DataFrame, not a {type(frame).__name__}.")
    if frame.empty:
        raise InputError(f"{origin} has no rows or no columns. Check that it is the right table.")
    # An unnamed index of whole numbers holds positions, not names.
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.reset_index(allow_duplicates=True)
    records = zip(*(column_texts(series) for _, series in frame.items()), strict=True)
    rows = [Row(number, list(cells), "row") for number, cells in enumerate(records, 1)]
    return TextTable(origin, list(map(cell_text, frame.columns)), rows)


def is_keyed(data: object) -> bool:
    """Whether it is a mapping or a Series."""
    return isinstance(data, Mapping) or (hasattr(data, "iloc") and not hasattr(data, "columns"))


def keyed_table(data: Any, headings: list[str], origin: str) -> TextTable:
    """A mapping or a Series, as a column of its keys and one of its values."""
    import pandas as pd

    return frame_table(pd.DataFrame(list(data.items()), columns=headings, dtype=object), origin)


def _read_text(path: Path) -> SideFile:
    with open_text(path, None) as text:
        content = "".join(read_blocks(text, path))
        refuse_web_page(content, str(path))
        source = replace(source_of(path), format="text", encoding=text.encoding)
        notes = [Note(note.code, f"{path.name}: {note}") for note in encoding_notes(text)]
        return SideFile(str(path), content, source, notes)


def _read_workbook(path: Path, names: Set[str]) -> SideFile:
    with unpacked(path) as plain, open_workbook(plain, str(path)) as workbook:
        sheets = workbook.filled_sheets()
        sheet = _sheet_that_lists(sheets, names, str(path))
    rows = [Row(n, cells, "row") for n, cells in enumerate(sheet.texts(), 1) if any(cells)]
    source = replace(source_of(path), format=f"{workbook.format}, sheet {quoted(sheet.name)}")
    note = Note(
        "sheets_skipped",
        f"{path.name}: of {len(sheets)} sheets, only {quoted(sheet.name)} was read.",
    )
    return SideFile(sheet.origin, rows, source, [note] if sheets[1:] and not names else [])


def _sheet_that_lists(sheets: list[Sheet], names: Set[str], origin: str) -> Sheet:
    scores = [
        max((len(names & set(column)) for column in zip_longest(*sheet.texts())), default=0)
        for sheet in sheets
    ]
    likely = [sheet for sheet, score in zip(sheets, scores, strict=True) if 2 * score > max(scores)]
    if len(likely) > 1:
        raise InputError(
            f"{origin} has several sheets that list the matrix's names: "
            f"{listed([sheet.name for sheet in likely])}. Save the right one as a file of its own."
        )
    # With no name in any sheet, the join goes on to show what each side has.
    return (likely or sheets)[0]
