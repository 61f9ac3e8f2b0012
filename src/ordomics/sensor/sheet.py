"""Sample sheets: which photos show each sample before and after exposure."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.tsv import write_tsv
from ordomics.sensor.grid import parse_corners
from ordomics.sensor.images import Floats
from ordomics.sensor.tables import read_headed_table

_MOMENTS = ("before", "after")
_REQUIRED = {"sample", *_MOMENTS}
_KNOWN = {*_REQUIRED, "label", "before_corners", "after_corners"}
_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff"}
_MOMENT_WORD = re.compile(r"(?<![a-z])(?:(before|pre)|after|post)(?![a-z])", re.IGNORECASE)
_GAP = re.compile(r"^[-_./ ](?:(?!-\d)[-_./ ])*")  # A minus sign, as in -20C, is no gap.


@dataclass
class Pair:
    """A photo is None where its cell is empty."""

    sample: str
    before: Path | None
    after: Path | None
    label: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    before_corners: Floats | None = None
    after_corners: Floats | None = None


def is_sample_sheet(path: Path) -> bool:
    """Whether it names photos, in a table or as a folder of them, and not responses."""
    if path.is_dir():
        return True
    try:
        read_headed_table(path, set(_MOMENTS), _KNOWN)
    except InputError:
        return False
    return True


def read_sheet(path: Path) -> tuple[list[Pair], Source]:
    table, source = read_headed_table(path, _REQUIRED, _KNOWN)
    pairs: dict[str, Pair] = {}
    for row in table.rows:
        place = f"{table.origin}, {row.place}"
        pair = _pair(dict(zip(table.headings, row.cells, strict=True)), path.parent, place)
        if not pair.sample or pair.sample in pairs:
            fault = f"{quoted(pair.sample)} is used twice" if pair.sample else "is empty"
            raise InputError(f"{place}: the sample's name {fault}. Give each pair its own name.")
        pairs[pair.sample] = pair
    return list(pairs.values()), source


def _pair(cells: dict[str, str], folder: Path, place: str) -> Pair:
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
    others = [name for name in cells if name and name not in _KNOWN]
    meta = {f"meta_{name.removeprefix('meta_')}": cells[name] for name in others}
    if len(meta) < len(others):
        raise InputError(f"{place}: two columns differ only by 'meta_'. Rename one.")
    return Pair(cells["sample"], before, after, cells.get("label", ""), meta, *corners)


def pair_photos(folder: Path) -> tuple[list[Pair], list[str]]:
    """Photos whose paths differ only by before and after, and those that say neither."""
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
    pairs = [Pair(name, each.get("before"), each.get("after")) for name, each in found.items()]
    return pairs, unmarked


def _photos_in(folder: Path) -> list[Path]:
    """Relative to it, and at most one folder down."""
    paths = (each.relative_to(folder) for each in (*folder.glob("*"), *folder.glob("*/*")))
    return sorted(
        each
        for each in paths
        if each.suffix.lower() in _SUFFIXES and not any(p.startswith(".") for p in each.parts)
    )


def write_sheet(path: Path, pairs: list[Pair], home: Path) -> None:
    """``home`` is the folder that the sheet will be read in."""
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
