"""What must be known of an xlsx sheet before it is loaded, and which its library does not tell."""

import re
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from ordomics.errors import InputError, LimitError

MAX_SHEET_CELLS = 50_000_000
WORKBOOK_PART = "xl/workbook.xml"

_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,10})"')
# A formula whose result is empty text has the type "str".
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>'
)
_BLOCK_BYTES = 2**22
_LONGEST_CELL = 2**14


def check_sheet(archive: ZipFile, name: str, origin: str) -> None:
    with archive.open(_sheet_part(archive, name)) as part:
        _check_extent(part.read(_LONGEST_CELL), origin)
        part.seek(0)
        _check_formulas(part, origin)


def _sheet_part(archive: ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read(WORKBOOK_PART)).iterfind(".//{*}sheet")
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
        window = window[-_LONGEST_CELL:] + block
        if b"</f>" in window and (match := _FORMULA_WITHOUT_RESULT.search(window)):
            raise InputError(
                f"{origin}, cell {match[1].decode()}: the formula has no stored result. "
                "Open the workbook in a spreadsheet program, and save it."
            )
