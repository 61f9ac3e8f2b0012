"""The small tables that chemists type: sample sheets and dye layouts.

A sample sheet says which photos show each sample before and after exposure. A layout names the dye
in each spot, and the spots to leave out.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.tsv import write_tsv
from ordomics.sensor.grid import Grid, parse_corners
from ordomics.sensor.typed_table import meta_names, read_table

_MOMENTS = ("before", "after")
_REQUIRED = {"sample", *_MOMENTS}
_SHEET_COLUMNS = {*_REQUIRED, "label", "before_corners", "after_corners"}
_SUFFIXES = {".heic", ".heif", ".hif", ".jpg", ".jpeg", ".png", ".tif", ".tiff"}
_MOMENT_WORD = re.compile(r"(?<![a-z])(?:(before|pre)|after|post)(?![a-z])", re.IGNORECASE)
_GAP = re.compile(r"^[-_./ ](?:(?!-\d)[-_./ ])*")  # A minus sign, as in -20C, is no gap.
_LAYOUT_COLUMNS = {"spot", "dye", "leave_out"}
_YES = {"yes", "y", "true", "1", "x"}
_NO = {"no", "n", "false", "0", ""}


@dataclass
class PhotoPair:
    """One row of a sample sheet. A photo is None where its cell is empty."""

    sample: str
    before: Path | None
    after: Path | None
    label: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    before_corners: Floats | None = None
    after_corners: Floats | None = None


def is_sample_sheet(path: Path) -> bool:
    """Whether the path names photos, in a table or as a folder of them, and not responses."""
    if path.is_dir():
        return True
    try:
        read_table(path, set(_MOMENTS), _SHEET_COLUMNS)
    except InputError:
        return False
    return True


def read_sheet(path: Path) -> tuple[list[PhotoPair], Source]:
    table, source = read_table(path, _REQUIRED, _SHEET_COLUMNS)
    pairs: dict[str, PhotoPair] = {}
    for row in table.rows:
        place = f"{table.origin}, {row.place}"
        pair = _pair(dict(zip(table.headings, row.cells, strict=True)), path.parent, place)
        if not pair.sample or pair.sample in pairs:
            fault = f"{quoted(pair.sample)} is used twice" if pair.sample else "is empty"
            raise InputError(f"{place}: the sample's name {fault}. Give each pair its own name.")
        pairs[pair.sample] = pair
    return list(pairs.values()), source


def _pair(cells: dict[str, str], folder: Path, place: str) -> PhotoPair:
    # A sheet that was written on Windows has backslashes.
    before, after = (
        folder / cells[moment].replace("\\", "/") if cells[moment] else None for moment in _MOMENTS
    )
    try:
        corners = [
            parse_corners(cells.get(name) or None, name)
            for name in ("before_corners", "after_corners")
        ]
    except OptionError as error:
        raise InputError(f"{place}: {error}") from None
    others = [name for name in cells if name and name not in _SHEET_COLUMNS]
    meta = dict(zip(meta_names(others, place), (cells[name] for name in others), strict=True))
    return PhotoPair(cells["sample"], before, after, cells.get("label", ""), meta, *corners)


def pair_photos(folder: Path) -> tuple[list[PhotoPair], list[str]]:
    """Pair the photos whose paths differ only by before and after, and list those with neither."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    unmarked = []
    for path in _photos_in(folder):
        stem = path.with_suffix("").as_posix()
        if not (words := list(_MOMENT_WORD.finditer(stem))):
            unmarked.append(path.as_posix())
            continue
        word = words[-1]
        parts = (stem[: word.start()].rstrip("_-./ "), _GAP.sub("", stem[word.end() :]))
        sample = "_".join(filter(None, parts)) or "sample"
        moment = "before" if word[1] else "after"
        if (other := found[sample].setdefault(moment, folder / path)) != folder / path:
            raise InputError(
                f"{other} and {folder / path} both show {quoted(sample)} {moment}. Move one away."
            )
    if not found:
        raise InputError(
            f"{folder} has no photo with 'before' or 'after' in its name"
            f"{': it has ' + listed(unmarked) if unmarked else ''}. Name them like "
            "run1_before.jpg and run1_after.jpg, or write a sample sheet."
        )
    pairs = [PhotoPair(name, each.get("before"), each.get("after")) for name, each in found.items()]
    return pairs, unmarked


def _photos_in(folder: Path) -> list[Path]:
    """List the photos at most one folder down, by their paths relative to ``folder``."""
    paths = (each.relative_to(folder) for each in (*folder.glob("*"), *folder.glob("*/*")))
    return sorted(
        each
        for each in paths
        if each.suffix.lower() in _SUFFIXES and not any(p.startswith(".") for p in each.parts)
    )


def write_sheet(path: Path, pairs: list[PhotoPair], home: Path) -> None:
    """Write a sample sheet whose paths are relative to ``home``, where it will be read."""
    rows = (
        [each.sample, _relative(each.before, home), _relative(each.after, home), each.label]
        for each in pairs
    )
    write_tsv(path, ["sample", *_MOMENTS, "label"], rows)


def _relative(photo: Path | None, home: Path) -> str:
    if photo is None:
        return ""
    photo, home = photo.resolve(), home.resolve()
    # On Windows, no relative path leads to another drive.
    return Path(os.path.relpath(photo, home) if photo.drive == home.drive else photo).as_posix()


class DyeLayout(NamedTuple):
    """The dye in each spot, and the spots that the user leaves out."""

    dyes: list[str]
    is_left_out: NDArray[np.bool_]
    source: Source | None

    def title(self, spot: int) -> str:
        """The number of the spot at this index, with its dye if that has a name."""
        return f"{spot + 1} ({self.dyes[spot]})" if self.dyes[spot] else str(spot + 1)


def read_layout(path: str | os.PathLike[str] | None, grid: Grid) -> DyeLayout:
    """Read a layout file, if there is one. A spot that it does not list is read, unnamed."""
    dyes, is_left_out = [""] * grid.size, np.zeros(grid.size, bool)
    if path is None:
        return DyeLayout(dyes, is_left_out, None)
    table, source = read_table(Path(path).expanduser(), {"spot"}, _LAYOUT_COLUMNS)
    # A misspelt leave_out would otherwise keep the spots in without a word.
    if unknown := [each for each in table.headings if each and each not in _LAYOUT_COLUMNS]:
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
    return DyeLayout(dyes, is_left_out, source)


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
