"""The sheets of an Excel or OpenDocument workbook."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from ordomics.errors import InputError, LimitError
from ordomics.io.files import Kind, decoding
from ordomics.io.names import listed, quoted
from ordomics.io.spelling import cell_text
from ordomics.io.xlsx import WORKBOOK_PART, check_sheet

MAX_UNPACKED_BYTES = 2 * 2**30

_FORMATS = {
    WORKBOOK_PART: "Excel workbook (xlsx)",
    "xl/workbook.bin": "Excel workbook (xlsb)",
    "content.xml": "OpenDocument spreadsheet",
}


class Sheet(NamedTuple):
    name: str
    origin: str
    cells: Any

    def rows(self) -> Iterator[list[Any]]:
        """From cell A1 on, so that messages count as the spreadsheet does."""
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
                f"Give --sheet one of {listed(names)}."
            )
        name = name if name in alike else alike[0]
        origin = f"{self.origin}, sheet {quoted(name)}"
        with decoding(self.origin, Kind.WORKBOOK):
            if self._archive and WORKBOOK_PART in self._archive.namelist():
                check_sheet(self._archive, name, origin)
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
    """By the file's start: an xls file may hold a small archive near its end."""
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
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise LimitError(
            f"{origin} holds more than {MAX_UNPACKED_BYTES / 2**30:g} GiB unpacked, the limit "
            "for a workbook. Save the sheet as TSV or CSV."
        )
    return file_format
