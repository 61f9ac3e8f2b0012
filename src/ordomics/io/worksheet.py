"""The matrix in a workbook. Its sheet is read as text, so that one layout logic serves both."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.delimited import read_text_blocks
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table
from ordomics.io.workbook import Sheet, Workbook, open_workbook

_ROWS_TO_JUDGE_BY = 200
_BLOCK_ROWS = 1000
_SPOILED_ID = re.compile(r"[0-9]([.,][0-9]+)?e\+[0-9]+|#N/A|#[A-Z/0]+[!?]")


def read_worksheet(path: Path, options: ReadOptions, origin: str) -> Table:
    name = options.sheet
    with open_workbook(path, origin) as workbook:
        sheet, notes = _only_table(workbook) if name is None else (workbook.sheet(name), [])
    if options.decimal is None and not _has_decimals_as_text(sheet):
        options = replace(options, decimal=".")
    table = read_text_blocks(_blocks(sheet, options.decimal or "."), options, sheet.origin)
    notes = [*notes, *table.notes, *_spoiled_id_notes([*table.rows, *table.columns])]
    return replace(table, notes=notes, format=f"{workbook.format}, sheet {quoted(sheet.name)}")


def _only_table(workbook: Workbook) -> tuple[Sheet, list[str]]:
    sheets = workbook.filled_sheets()
    if len(sheets) == 1:
        return sheets[0], []
    tables = list(filter(_holds_table, sheets))
    if len(tables) != 1:
        raise InputError(
            f"{workbook.origin} has several sheets that may hold the matrix: "
            f"{listed([sheet.name for sheet in tables or sheets])}. Name one with --sheet."
        )
    others = [sheet.name for sheet in sheets if sheet is not tables[0]]
    return tables[0], [f"Sheets without a table of numbers were skipped: {listed(others)}."]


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


def _spoiled_id_notes(names: Sequence[str]) -> list[str]:
    spoiled = list(dict.fromkeys(filter(_SPOILED_ID.fullmatch, names)))
    if not spoiled:
        return []
    return [
        "Names are errors or numbers, as when a spreadsheet changes 2310009E13 into 2.31E+19: "
        f"{listed(spoiled)}."
    ]
