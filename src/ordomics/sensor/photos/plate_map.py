"""Plate maps: what each well of a plate holds.

A map is a list with one well a row, or is laid out as the plate, with the rows' letters down its
side and the columns' numbers above. Several such blocks, one below another, are several columns of
the list.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.cells import is_missing
from ordomics.io.headings import names_concentration
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.side_table import SideFile, read_side_file
from ordomics.io.text_table import Row, TextTable
from ordomics.io.tsv import Cell
from ordomics.notes import Note
from ordomics.options import option
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.typed_table import meta_names, plain, respelt, table_in
from ordomics.study.numbers import quantities

_KNOWN = {"well", "label", "sample", "concentration"}
_WELL_HEADINGS = ({"well"}, {"wells"}, {"well_id"}, {"well_position"}, {"position"})
_PLACE_HEADINGS = ({"row", "column"}, {"row", "col"})
_WELL = re.compile(r"([A-Z]{1,2})[\s_.:-]?(\d{1,3})(?:\.0)?")
_NO_NAME = re.compile(r"[\W\d]*|(rows?|cols?|columns?|wells?|plate|map|layout|unnamed)\b.*", re.I)
BLANK = re.compile(r"(blanks?|blk)[\s_#-]*\d*", re.IGNORECASE)
_AMOUNT = re.compile(r"[.,]?\d[\d.,]*([eE][-+]?\d+)?(\s.+|[a-z\u00b5\u03bcM%]\S*)?")
_UNUSED = re.compile(r"[-\u2013\u2014.x]*|empty", re.IGNORECASE)


class PlateMap(NamedTuple):
    """The listed wells, in the order of the map. Each array and column has an entry for each."""

    wells: NDArray[np.int64]
    """Their indices in the grid, row by row."""
    labels: list[str]
    meta: dict[str, list[Cell]]
    concentrations: list[Floats]
    """Each column of concentrations, with NaN where a well has none."""
    is_blank: NDArray[np.bool_]
    source: Source
    notes: list[Note]


class _Entry(NamedTuple):
    place: str
    cells: dict[str, str]


def read_plate_map(path: Path, grid: Grid, blank: str | None) -> PlateMap:
    """``blank`` names the blank wells, by any of their cells or by the name of one."""
    file = read_side_file(path, set())
    in_list = _listed(file, grid)
    if not (entries := in_list or _laid_out(file, grid)):
        raise InputError(
            f"{file.origin} lists no well. Give a table with the column 'well' (A1, A2, ...), or "
            "lay it out as the plate, with 1, 2, ... above it and A, B, ... down its side."
        )
    places = [entry.place for entry in entries.values()]
    headings = dict.fromkeys(name for entry in entries.values() for name in entry.cells)
    texts = {name: [each.cells.get(name, "") for each in entries.values()] for name in headings}
    measured = list(filter(names_concentration, texts))
    if not (measured or in_list or len(texts) > 1) and any(map(_AMOUNT.fullmatch, *texts.values())):
        measured = [name for name in texts if name != "label"]  # Its corner may hold just a unit.
    amounts = {
        name: np.array(quantities(texts[name], places, name, file.delimiter), float)
        for name in measured
    }
    names = [grid.well_names[well] for well in entries]
    is_blank = _blanks([names, *texts.values()], list(amounts.values()), blank, file.origin)
    labels = texts.pop("label", [""] * len(entries))
    columns: dict[str, list[Cell]] = {name: list(cells) for name, cells in texts.items()}
    notes = list(file.notes)
    for name, numbers in amounts.items():
        numbers[is_blank & np.isnan(numbers)] = 0
        columns[name] = list(numbers.tolist())
        # A word among the concentrations names an unknown.
        words = [
            cell if np.isnan(number) and not is_missing(cell) else ""
            for cell, number in zip(texts[name], numbers, strict=True)
        ]
        if any(words):
            columns[f"{name}_text" if "sample" in columns else "sample"] = list(words)
            text = (
                f"Under {quoted(name)}, these are no numbers, and were taken for the names of "
                f"unknowns: {listed(list(dict.fromkeys(filter(None, words))))}."
            )
            notes.append(Note("named_unknowns", text))
    meta = dict(zip(meta_names(list(columns), file.origin), columns.values(), strict=True))
    wells = np.array(list(entries))
    return PlateMap(wells, labels, meta, list(amounts.values()), is_blank, file.source, notes)


def _blanks(
    columns: list[list[str]], amounts: list[Floats], blank: str | None, origin: str
) -> NDArray[np.bool_]:
    rows = list(zip(*columns, strict=True))
    if blank is not None:
        is_blank = np.array([blank.casefold() in map(str.casefold, row) for row in rows])
        if not blank or not is_blank.any():
            raise InputError(f"{origin} has no well that is named or labelled {quoted(blank)}.")
        return is_blank
    is_blank = np.array([any(map(BLANK.fullmatch, row)) for row in rows])
    if amounts:
        is_blank |= (np.array(amounts) == 0).all(axis=0)
    if not is_blank.any():
        raise InputError(
            f"{origin} has no blank well, which absorbance is measured against. Label some wells "
            "blank, give them 0 in a column named concentration, or name their label with "
            f"{option('blank')}."
        )
    return is_blank


def _listed(file: SideFile, grid: Grid) -> dict[int, _Entry]:
    """Read a list of wells. A map that is laid out gives nothing."""
    for keys in (*_WELL_HEADINGS, *_PLACE_HEADINGS):
        table = table_in(file, keys, _KNOWN | keys)
        if table and not _column_numbers(table.headings):
            return _entries_of(table, sorted(keys, reverse=True), grid)
    return {}


def _entries_of(table: TextTable, keys: list[str], grid: Grid) -> dict[int, _Entry]:
    entries: dict[int, _Entry] = {}
    for row in table.rows:
        place = f"{table.origin}, {row.place}"
        cells = {name: cell for name, cell in zip(table.headings, row.cells, strict=True) if name}
        well = _well("".join(cells.pop(key) for key in keys), grid, place)
        if well in entries:
            raise InputError(
                f"{place}: well {grid.well_names[well]} is listed twice. Keep one of its rows, "
                "and give each plate its own map."
            )
        entries[well] = _Entry(place, cells)
    return entries


def _well(text: str, grid: Grid, place: str) -> int:
    found = _WELL.fullmatch(plain(text).upper())
    name = f"{found[1]}{int(found[2])}" if found else text
    if name not in grid.well_names:
        raise InputError(
            f"{place}: {quoted(text)} is no well of the {grid} plate, which has A1 to "
            f"{grid.well_names[-1]}. Correct it, or check {option('grid')} (rows x columns)."
        )
    return grid.well_names.index(name)


def _column_numbers(cells: list[str]) -> dict[int, int]:
    """By position, the plate's columns, if the cells after any corner count upwards by one."""
    filled = [(position, cell) for position, cell in enumerate(cells) if cell]
    found = [(at, re.fullmatch(r"X?(\d{1,3})(?:[.,]0+)?", cell)) for at, cell in filled]
    if found and not found[0][1]:
        found = found[1:]
    numbers = {position: int(each[1]) for position, each in found if each}
    is_count = all(second == first + 1 for first, second in pairwise(numbers.values()))
    return numbers if is_count and len(numbers) == len(found) > 1 else {}


class _Block(NamedTuple):
    """One picture of the plate. ``name`` is its corner cell, and ``title`` the line above."""

    name: str
    title: str
    header: Row
    rows: list[Row]


def _blocks(rows: list[Row]) -> Iterator[_Block]:
    def is_lettered(row: Row) -> bool:
        return re.fullmatch(r"[A-Za-z]|[Aa][A-Fa-f]", row.filled[0]) is not None

    rows, start = [row for row in rows if row.filled], 0
    while start < len(rows):
        end = next((i for i in range(start + 1, len(rows)) if not is_lettered(rows[i])), len(rows))
        header = rows[start]
        if end > start + 1 and (numbers := _column_numbers(header.cells)):
            corner = "".join(header.cells[: min(numbers)])
            is_titled = start and len(rows[start - 1].filled) == 1
            title = rows[start - 1].filled[0] if is_titled else ""
            name = "" if _NO_NAME.fullmatch(corner) else corner
            yield _Block(name, title, header, rows[start + 1 : end])
            start = end
        else:
            start += 1


def _laid_out(file: SideFile, grid: Grid) -> dict[int, _Entry]:
    blocks = list(_blocks(file.rows()))
    _check_nothing_skipped(file, blocks)
    contents = [dict(_cells_of(block, grid, file.origin)) for block in blocks]
    names = [
        _block_name(block, [cell for _, cell in content.values()], len(blocks))
        for block, content in zip(blocks, contents, strict=True)
    ]
    if len(set(names)) < len(names):
        raise InputError(
            f"{file.origin} shows the plate {len(blocks)} times, as {listed(names)}. Write in the "
            "corner of each what it holds, and give each plate its own map."
        )
    entries: dict[int, _Entry] = {}
    for name, content in zip(names, contents, strict=True):
        for well, (place, cell) in content.items():
            entries.setdefault(well, _Entry(place, dict.fromkeys(names, ""))).cells[name] = cell
    return dict(sorted(entries.items()))


def _check_nothing_skipped(file: SideFile, blocks: list[_Block]) -> None:
    """A row with a mistyped letter would end the plate early without a word."""
    used = {row.number for block in blocks for row in (block.header, *block.rows)}
    for row in file.rows() if blocks else ():
        if row.number > min(used) and row.number not in used and len(row.filled) > 2:
            raise InputError(
                f"{file.origin}, {row.place}: {quoted(row.filled[0])} is no letter of a row of "
                "the plate. Correct it, or remove the line."
            )


def _cells_of(block: _Block, grid: Grid, origin: str) -> Iterator[tuple[int, tuple[str, str]]]:
    """Yield each used well, with its place in the file and its text."""
    numbers, letters = _column_numbers(block.header.cells), set()
    for row in block.rows:
        place, letter = f"{origin}, {row.place}", row.filled[0]
        side = row.cells.index(letter)
        if letter.upper() in letters:
            raise InputError(f"{place}: row {letter} comes twice. Correct one of the letters.")
        letters.add(letter.upper())
        # Where the corner cell was lost, the numbers start above the letters.
        shift = max(0, side + 1 - min(numbers))
        for position, cell in enumerate(row.cells[side + 1 :], side + 1):
            if _UNUSED.fullmatch(cell) or is_missing(cell):
                continue
            if position - shift not in numbers:
                raise InputError(
                    f"{place}: {quoted(cell)} stands under no column's number. Move it, or check "
                    "that any cell that holds the delimiter is in quotes."
                )
            yield _well(f"{letter}{numbers[position - shift]}", grid, place), (place, cell)


def _block_name(block: _Block, cells: list[str], n_blocks: int) -> str:
    """A block without a name holds concentrations if it has numbers, and otherwise labels."""
    if name := block.name or (block.title if n_blocks > 1 else ""):
        return respelt(name, _KNOWN)
    return "concentration" if any(map(_AMOUNT.fullmatch, cells)) else "label"
