"""Sample sheets, which say which photos show each sample before and after exposure.

A sample with several rows is a time course. A sheet can also be drafted from the photos' names.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from ordomics.arrays import Floats
from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.tsv import write_tsv
from ordomics.sensor.photos.grid import parse_corners
from ordomics.sensor.photos.typed_table import meta_names, plain, read_table
from ordomics.study.numbers import quantities

_MOMENTS = ("before", "after")
_REQUIRED = {"sample", *_MOMENTS}
_SHEET_COLUMNS = {*_REQUIRED, "label", "before_corners", "after_corners"}
_TIME = re.compile(r"meta_time([\s_]*[(\[].*|[\s_]+(ms|s|sec|seconds|min|minutes|h|hours))?", re.I)
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_SUFFIXES = {".heic", ".heif", ".hif", ".jpg", ".jpeg", ".png", ".tif", ".tiff"}
_MOMENT_WORD = re.compile(r"(?<![a-z])(?:(before|pre)|after|post)(?![a-z])", re.IGNORECASE)
_GAP = re.compile(r"^[-_./ ](?:(?!-\d)[-_./ ])*")  # A minus sign, as in -20C, is no gap.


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
    time: float | None = None
    """When the photo after exposure was taken, if the sheet holds time courses."""
    is_start: bool = False
    """Whether the row stands for the photo before exposure itself, and so shows no change."""

    @property
    def title(self) -> str:
        return quoted(self.sample) + ("" if self.time is None else f" at time {self.time:.10g}")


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
    places = [f"{table.origin}, {row.place}" for row in table.rows]
    pairs = [
        _pair(dict(zip(table.headings, row.cells, strict=True)), path.parent, place)
        for row, place in zip(table.rows, places, strict=True)
    ]
    time_column = next(filter(_TIME.fullmatch, pairs[0].meta), None)
    rows: dict[str, list[int]] = defaultdict(list)
    for index, (pair, place) in enumerate(zip(pairs, places, strict=True)):
        if not pair.sample:
            raise InputError(f"{place}: the sample's name is empty. Write it in every row.")
        if pair.sample in rows and not time_column:
            raise InputError(
                f"{place}: the sample's name {quoted(pair.sample)} is used twice. Give each pair "
                "its own name, or add the column 'time' for a time course."
            )
        rows[pair.sample].append(index)
    if not time_column or len(rows) == len(pairs):
        return pairs, source
    times = parse_times([pair.meta.pop(time_column) for pair in pairs], places)
    courses = (
        _time_course({places[index]: replace(pairs[index], time=times[index]) for index in own})
        for own in rows.values()
    )
    return [pair for course in courses for pair in course], source


def parse_times(cells: list[str], places: list[str]) -> list[float | None]:
    """Times are numbers in one unit, or hours:minutes:seconds, which become seconds."""
    clocks = [_CLOCK.fullmatch(cell) for cell in cells]
    times = quantities(cells, places, "time")
    if any(clocks):
        times = [
            3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else None
            for clock in clocks
        ]
        times = [0.0 if cell == "0" else time for cell, time in zip(cells, times, strict=True)]
    for cell, time, place in zip(cells, times, places, strict=True):
        if cell and time is None:
            raise InputError(
                f"{place}: {quoted(cell)} is no time. Write all times as numbers in one unit, or "
                "all as hours:minutes:seconds."
            )
    return times


def _time_course(rows: dict[str, PhotoPair]) -> list[PhotoPair]:
    """Sort one sample's rows by time, and give each what need be written only once."""
    befores = {str(pair.before): place for place, pair in rows.items() if pair.before}
    labels = {plain(pair.label).casefold(): place for place, pair in rows.items() if pair.label}
    for name, written in (("before", befores), ("label", labels)):
        if len(written) > 1:
            *_, place = written.values()
            raise InputError(
                f"{place}: {quoted(rows[place].sample)} has another {name!r} in an earlier row. "
                "A time course has one, so give each run its own name."
            )
    pairs = list(rows.values())
    before = next((pair.before for pair in pairs if pair.before), None)
    label = next((pair.label for pair in pairs if pair.label), "")
    corners = next((pair.before_corners for pair in pairs if pair.before_corners is not None), None)
    written_once = {
        name: cell
        for name, cell in pairs[0].meta.items()
        if not any(pair.meta[name] for pair in pairs[1:])
    }
    timed = []
    for place, pair in rows.items():
        if pair.time is not None:
            shared = replace(pair, before=before, label=label, before_corners=corners)
            timed.append((pair.time, place, replace(shared, meta=pair.meta | written_once)))
        elif pair.after or all(each.time is None for each in pairs):
            raise InputError(f"{place}: the time is empty. Give each photo after exposure one.")
    timed.sort(key=lambda each: each[0])
    for (time, _, _), (later, place, pair) in pairwise(timed):
        if time == later:
            raise InputError(f"{place}: {pair.title} is listed twice. Keep one of its rows.")
    course = [pair for _, _, pair in timed]
    if course[1:] and course[0].after in (None, before):
        course[0] = replace(course[0], after=before, after_corners=corners, is_start=True)
    return course


def _pair(cells: dict[str, str], folder: Path, place: str) -> PhotoPair:
    # A sheet that was written on Windows has backslashes.
    before, after = (
        folder / cells[moment].replace("\\", "/") if cells[moment] else None for moment in _MOMENTS
    )
    try:
        first, second = [
            parse_corners(cells.get(name) or None, name)
            for name in ("before_corners", "after_corners")
        ]
    except OptionError as error:
        raise InputError(f"{place}: {error}") from None
    others = [name for name in cells if name and name not in _SHEET_COLUMNS]
    meta = dict(zip(meta_names(others, place), (cells[name] for name in others), strict=True))
    return PhotoPair(cells["sample"], before, after, cells.get("label", ""), meta, first, second)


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
