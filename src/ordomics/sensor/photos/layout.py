"""Layouts, which name the dye in each spot, the reference spots and the spots to leave out."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.matrix import Source
from ordomics.io.names import quoted
from ordomics.io.text_table import TextTable
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.typed_table import read_table

_MAX_SPOTS_WITHOUT_GRID = 40_000
_LAYOUT_COLUMNS = {"spot", "dye", "leave_out", "reference"}
_YES = {"yes", "y", "true", "1", "x"}
_NO = {"no", "n", "false", "0", ""}


class DyeLayout(NamedTuple):
    """The dye in each spot, the spots that the user leaves out, and those that do not react."""

    dyes: list[str]
    is_left_out: NDArray[np.bool_]
    is_reference: NDArray[np.bool_]
    source: Source | None

    def title(self, spot: int) -> str:
        """The number of the spot at this index, with its dye if that has a name."""
        return f"{spot + 1} ({self.dyes[spot]})" if self.dyes[spot] else str(spot + 1)


def read_layout(path: str | os.PathLike[str] | None, grid: Grid | None) -> DyeLayout:
    """Read a layout file, if there is one. A spot that it does not list is read, unnamed."""
    size = grid.size if grid else _MAX_SPOTS_WITHOUT_GRID
    dyes, (is_left_out, is_reference) = [""] * size, np.zeros((2, size), bool)
    if path is None:
        return DyeLayout(dyes, is_left_out, is_reference, None)
    table, source = read_table(Path(path).expanduser(), {"spot"}, _LAYOUT_COLUMNS)
    _check_other_columns(table)
    seen = set()
    for row in table.rows:
        place = f"{table.origin}, {row.place}"
        cells = dict(zip(table.headings, row.cells, strict=True))
        spot = _spot(cells["spot"], grid, place)
        if spot in seen:
            raise InputError(f"{place}: spot {spot + 1} is listed twice. Keep one of its rows.")
        seen.add(spot)
        dyes[spot] = " ".join(cells.get("dye", "").split())
        is_left_out[spot] = _is_yes(cells, "leave_out", place)
        is_reference[spot] = _is_yes(cells, "reference", place)
    if is_left_out.all():
        raise InputError(f"{table.origin} leaves out every spot. Write yes only for those to skip.")
    return DyeLayout(dyes, is_left_out, is_reference, source)


def _check_other_columns(table: TextTable) -> None:
    """Remarks are skipped, but a misspelt leave_out would keep the spots in without a word."""
    others = [heading for heading in table.headings if heading and heading not in _LAYOUT_COLUMNS]
    for heading in others:
        cells = {row.cells[table.headings.index(heading)].lower() for row in table.rows}
        if "dye" not in table.headings or (cells <= _YES | _NO and cells & _YES):
            raise InputError(
                f"{table.origin}: a layout has the columns spot, dye, leave_out and reference, not "
                f"{quoted(heading)}. Rename or remove it."
            )


def _spot(text: str, grid: Grid | None, place: str) -> int:
    found = re.fullmatch(r"[sS]?(\d{1,9})(\.0)?", text)
    if not (found and 1 <= int(found[1]) <= (grid.size if grid else _MAX_SPOTS_WITHOUT_GRID)):
        if grid is None:
            raise InputError(f"{place}: {quoted(text)} is no number of a spot, such as 7 or s07.")
        raise InputError(
            f"{place}: {quoted(text)} is no spot of the {grid} grid. Number them from 1 to "
            f"{grid.size}, row by row from the top left."
        )
    return int(found[1]) - 1


def _is_yes(cells: dict[str, str], column: str, place: str) -> bool:
    text = cells.get(column, "")
    if text.lower() not in _YES | _NO:
        raise InputError(f"{place}: {column} is {quoted(text)}. Write yes, no or nothing.")
    return text.lower() in _YES
