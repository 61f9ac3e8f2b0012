"""Excel and OpenDocument workbooks. A sheet is read as text, so that the same rules hold."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, ZipInfo

from ordomics.errors import InputError, LimitError
from ordomics.io.cells import cell_text, is_number
from ordomics.io.files import Kind, decoding
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.options import option

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 50_000_000

_ROWS_TO_JUDGE_BY = 200
_BLOCK_ROWS = 1000

_WORKBOOK_PART = "xl/workbook.xml"
_FORMATS = {
    _WORKBOOK_PART: "Excel workbook (xlsx)",
    "xl/workbook.bin": "Excel workbook (xlsb)",
    "content.xml": "OpenDocument spreadsheet",
}


# python-calamine gives a sheet's extent only after it has filled the memory with it, and does not
# tell a formula without a result from an empty cell. openpyxl tells both, but a pass with it takes
# twice as long as the whole reading, where these patterns add 7% (on 3,000 x 40 cells). They follow
# the xlsx standard, ECMA-376, and no library's internals.
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,10})"')
# A formula whose result is empty text has the type "str".
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>'
)
_BLOCK_BYTES = 2**22
_MAX_CELL_BYTES = 2**14


class MatrixSheet(NamedTuple):
    """The sheet of a workbook that holds the matrix, as text."""

    origin: str
    format: str
    blocks: Iterator[str]
    decimal: str | None
    notes: list[Note]


def matrix_sheet(path: Path, origin: str, name: str | None, decimal: str | None) -> MatrixSheet:
    with open_workbook(path, origin) as workbook:
        sheet, notes = _only_table(workbook) if name is None else (workbook.sheet(name), [])
    decimal = decimal or (None if _has_decimals_as_text(sheet) else ".")
    file_format = f"{workbook.format}, sheet {quoted(sheet.name)}"
    return MatrixSheet(sheet.origin, file_format, _blocks(sheet, decimal or "."), decimal, notes)


def _only_table(workbook: Workbook) -> tuple[Sheet, list[Note]]:
    sheets = workbook.filled_sheets()
    if len(sheets) == 1:
        return sheets[0], []
    tables = list(filter(_holds_table, sheets))
    if len(tables) != 1:
        raise InputError(
            f"{workbook.origin} has several sheets that may hold the matrix: "
            f"{listed([sheet.name for sheet in tables or sheets])}. "
            f"Name one with {option('sheet')}."
        )
    others = [sheet.name for sheet in sheets if sheet is not tables[0]]
    return tables[0], [
        Note("sheets_skipped", f"Sheets without a table of numbers were skipped: {listed(others)}.")
    ]


def _holds_table(sheet: Sheet) -> bool:
    """A loose test. Were it whether a sheet can be read, one typo would select another sheet."""
    filled = (cells for row in sheet.texts() if len(cells := list(filter(None, row))) > 1)
    rows = list(islice(filled, _ROWS_TO_JUDGE_BY))
    return any(is_number(cell) for row in rows[1:] for cell in row[1:])


def _has_decimals_as_text(sheet: Sheet) -> bool:
    """Only these can leave the decimal mark in doubt. A cell that is a number has none."""
    texts = (cell for cell in chain.from_iterable(sheet.rows()) if isinstance(cell, str))
    return any(("." in text or "," in text) and is_number(text) for text in texts)


def _blocks(sheet: Sheet, decimal: str) -> Iterator[str]:
    rows = sheet.texts(decimal)
    while block := list(islice(rows, _BLOCK_ROWS)):
        text = io.StringIO()
        # A line break within a cell would put line numbers out of step with the sheet's rows.
        one_line_each = ([" ".join(cell.splitlines()) for cell in row] for row in block)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(one_line_each)
        yield text.getvalue()


class Sheet(NamedTuple):
    """One loaded sheet. `cells` is python-calamine's."""

    name: str
    origin: str
    cells: Any

    def rows(self) -> Iterator[list[Any]]:
        """The rows start at cell A1, so that messages count as the spreadsheet does."""
        _, n_empty_columns = self.cells.start or (0, 0)
        margin = [""] * n_empty_columns
        return (margin + row for row in self.cells.iter_rows(preserve_errors=True))

    def texts(self, decimal: str = ".") -> Iterator[list[str]]:
        from python_calamine import CellError

        def text(cell: object) -> str:
            if isinstance(cell, float):
                return cell_text(cell).replace(".", decimal)
            if isinstance(cell, bool):
                return str(cell).upper()
            return cell.value if isinstance(cell, CellError) else cell_text(cell)

        return (list(map(text, row)) for row in self.rows())


class Workbook:
    """An open workbook, whose sheets are checked as they are loaded."""

    def __init__(self, book: Any, archive: ZipFile | None, file_format: str, origin: str) -> None:
        self.format, self.origin = file_format, origin
        self._book, self._archive = book, archive

    def sheet(self, name: str) -> Sheet:
        """The name's case and padding do not matter."""
        names = self._book.sheet_names
        alike = [other for other in names if other.strip().casefold() == name.strip().casefold()]
        if not alike:
            raise InputError(
                f"{self.origin} has no sheet named {quoted(name)}. "
                f"Give {option('sheet')} one of {listed(names)}."
            )
        name = name if name in alike else alike[0]
        origin = f"{self.origin}, sheet {quoted(name)}"
        with decoding(self.origin, Kind.WORKBOOK):
            if self._archive and _WORKBOOK_PART in self._archive.namelist():
                _check_sheet(self._archive, name, origin)
            return Sheet(name, origin, self._book.get_sheet_by_name(name, load_merged_cells=False))

    def filled_sheets(self) -> list[Sheet]:
        """The visible worksheets that hold anything."""
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        sheets = [
            self.sheet(sheet.name)
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if filled := [sheet for sheet in sheets if sheet.cells.height]:
            return filled
        raise InputError(f"{self.origin} has only empty or hidden sheets. Check that it was saved.")


@contextmanager
def open_workbook(path: Path, origin: str) -> Iterator[Workbook]:
    from python_calamine import CalamineWorkbook, PasswordError

    with ExitStack() as stack:
        with decoding(origin, Kind.WORKBOOK):
            archive = stack.enter_context(ZipFile(path)) if _is_archive(path) else None
            file_format = _examine(archive, origin) if archive else "Excel workbook (xls)"
            try:
                with path.open("rb") as file:  # Given a path, the library trusts its extension.
                    book = stack.enter_context(CalamineWorkbook.from_filelike(file))
            except PasswordError:
                raise InputError(f"{origin} has a password. Save a copy without one.") from None
        yield Workbook(book, archive, file_format, origin)


def _is_archive(path: Path) -> bool:
    """The file's start decides, because an xls file may hold a small archive near its end."""
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _examine(archive: ZipFile, origin: str) -> str:
    """The workbook's format, once its size is known to be within the limit."""
    parts = archive.namelist()
    file_format = next((name for part, name in _FORMATS.items() if part in parts), None)
    if file_format is None:
        raise InputError(
            f"{origin} is a zip archive, but no workbook: it holds {listed(parts)}. "
            "Unpack it, and name the file that holds the table."
        )
    # Pictures are never read, and nor may be some of an xlsx file's sheets.
    sheets = ["xl/worksheets/"] * (_WORKBOOK_PART in parts)
    unread = ("xl/media/", "Pictures/", "xl/embeddings/", "xl/pivotCache/", *sheets)
    _check_unpacked([e for e in archive.infolist() if not e.filename.startswith(unread)], origin)
    return file_format


def _check_unpacked(parts: list[ZipInfo], origin: str) -> None:
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise LimitError(
            f"{origin} holds more than {MAX_UNPACKED_BYTES / 2**30:g} GiB unpacked, the limit "
            "for a workbook. Save the sheet as TSV or CSV."
        )


def _check_sheet(archive: ZipFile, name: str, origin: str) -> None:
    with archive.open(_sheet_part(archive, name)) as part:
        _check_unpacked([archive.getinfo(part.name)], origin)
        _check_extent(part.read(_MAX_CELL_BYTES), origin)
        part.seek(0)
        _check_formulas(part, origin)


def _sheet_part(archive: ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read(_WORKBOOK_PART)).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(other.attrib["Target"] for other in links if other.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _check_extent(start: bytes, origin: str) -> None:
    """The library fills in the whole rectangle, and ends the process if memory runs out."""
    if not (match := _LAST_CELL.search(start)):
        return
    letters, n_rows = match[1].decode(), int(match[2])
    n_columns = sum(26**place * (int(letter, 36) - 9) for place, letter in enumerate(letters[::-1]))
    if n_rows * n_columns > MAX_SHEET_CELLS:
        raise LimitError(
            f"{origin} reaches to cell {letters}{n_rows}, and so has more than "
            f"{MAX_SHEET_CELLS:,} cells, the limit for a sheet. Delete the rows and columns "
            "beyond the table, or save it as TSV or CSV."
        )


def _check_formulas(part: IO[bytes], origin: str) -> None:
    """Scripts save formulas without their results, which would pass for missing values."""
    window = b""
    while block := part.read(_BLOCK_BYTES):
        window = window[-_MAX_CELL_BYTES:] + block
        if b"</f>" in window and (match := _FORMULA_WITHOUT_RESULT.search(window)):
            raise InputError(
                f"{origin}, cell {match[1].decode()}: the formula has no stored result. "
                "Open the workbook in a spreadsheet program, and save it."
            )
