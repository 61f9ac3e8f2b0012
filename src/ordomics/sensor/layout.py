"""Layout files: the dye in each spot, and the spots to leave out."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.sensor.grid import Grid
from ordomics.sensor.tables import read_headed_table

_COLUMNS = {"spot", "dye", "leave_out"}
_YES = {"yes", "y", "true", "1", "x"}
_NO = {"no", "n", "false", "0", ""}


class Layout(NamedTuple):
    dyes: list[str]
    is_left_out: NDArray[np.bool_]
    source: Source | None


def read_layout(path: Path | None, grid: Grid) -> Layout:
    """A spot that is not listed has no name, and is read."""
    dyes, is_left_out = [""] * grid.size, np.zeros(grid.size, bool)
    if path is None:
        return Layout(dyes, is_left_out, None)
    table, source = read_headed_table(path, {"spot"}, _COLUMNS)
    # A misspelt leave_out would otherwise keep the spots in without a word.
    if unknown := [each for each in table.headings if each and each not in _COLUMNS]:
        raise InputError(
            f"{table.origin}: a layout has the columns spot, dye and leave_out, not "
            f"{listed(unknown)}. Rename or remove them."
        )
    seen = set()
    for row in table.rows:
        place = f"{table.origin}, {row.place}"
        cells = dict(zip(table.headings, row.cells, strict=True))
        spot = _spot(cells["spot"], grid, place)
        if spot in seen:
            raise InputError(f"{place}: spot {spot + 1} is listed twice. Keep one of its rows.")
        seen.add(spot)
        dyes[spot] = cells.get("dye", "")
        is_left_out[spot] = _is_yes(cells.get("leave_out", ""), place)
    if is_left_out.all():
        raise InputError(f"{table.origin} leaves out every spot. Write yes only for those to skip.")
    return Layout(dyes, is_left_out, source)


def _spot(text: str, grid: Grid, place: str) -> int:
    found = re.fullmatch(r"[sS]?(\d{1,9})(\.0)?", text)
    if not (found and 1 <= int(found[1]) <= grid.size):
        raise InputError(
            f"{place}: {quoted(text)} is no spot of the {grid} grid. Number them from 1 to "
            f"{grid.size}, row by row from the top left."
        )
    return int(found[1]) - 1


def _is_yes(text: str, place: str) -> bool:
    if text.lower() not in _YES | _NO:
        raise InputError(f"{place}: leave_out is {quoted(text)}. Write yes, no or nothing.")
    return text.lower() in _YES
