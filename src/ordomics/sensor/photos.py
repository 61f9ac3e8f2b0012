"""`sensor locate` and `sensor read`, as users call them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ordomics.errors import InputError, OptionError, OrdomicsError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.progress import map_on_threads
from ordomics.report.sensor.difference_map import check_range
from ordomics.report.sensor.photos import write_locate_report, write_read_report
from ordomics.results.result import REPORT
from ordomics.results.run import Folder, JobOptions, Run
from ordomics.sensor import photo_wording as wording
from ordomics.sensor.grid import Grid, parse_corners, parse_grid
from ordomics.sensor.layout import read_layout
from ordomics.sensor.pairs import (
    Reading,
    check_blank,
    less_blank,
    odd_ones_out,
    read_pair,
    read_photo,
)
from ordomics.sensor.photo_results import Responses, Spots, write_responses, write_spots
from ordomics.sensor.sheet import Pair, pair_photos, read_sheet, write_sheet

# A large photo takes some hundreds of megabytes while it is read.
_MOST_THREADS = 4


def locate_spots(
    image: Folder,
    *,
    grid: str | tuple[int, int],
    corners: Any = None,
    layout: Folder | None = None,
    **options: Unpack[JobOptions],
) -> Spots:
    """Find, number and measure the spots in a photo of an array.

    Args:
        image: A JPEG, PNG or TIFF file.
        grid: Rows by columns, as ``"6x6"`` or ``(6, 6)``.
        corners: Four (x, y): the centres of the top left, top right, bottom right and bottom
            left spots, for a photo that is refused without them.
        layout: A table with the columns ``spot``, ``dye`` and ``leave_out``.
        **options: ``out``, ``force``, ``report`` and so on, as for `mine`.

    Raises:
        InputError: A file cannot be used, or the spots cannot be numbered with confidence.
    """
    shape, points = parse_grid(grid), parse_corners(corners)
    job = Run("sensor locate", **options)
    with job:
        with job.stage("locate"):
            plan = read_layout(_path(layout), shape)
            photo = read_photo(Path(image).expanduser(), shape, points)
        settings = {"grid": str(shape), "corners": points}
        run = job.describe(settings, [photo.source, plan.source]) | wording.of_photo(photo)
        write_spots(job.files, [("", "", photo)], plan)
        if job.wants_report:
            write_locate_report(job.files / REPORT, photo, plan, run)
        return job.publish(Spots, run)


def read_sensor(
    sheet: Folder | None = None,
    *,
    before: Folder | None = None,
    after: Folder | None = None,
    grid: str | tuple[int, int],
    corners: Any = None,
    after_corners: Any = None,
    layout: Folder | None = None,
    blank: str | None = None,
    correct_light: bool = True,
    map_range: tuple[float, float] | None = None,
    **options: Unpack[JobOptions],
) -> Responses:
    """Measure how each spot changed colour, from photos before and after exposure.

    A pair that cannot be read is left out of the result and named in its ``failures``.

    Args:
        sheet: A table with the columns ``sample``, ``before``, ``after`` and perhaps ``label``;
            or a folder of photos with before and after in their names.
        before: Instead, one photo before exposure.
        after: And one after.
        grid: As for `locate_spots`.
        corners: As for `locate_spots`, for each photo that the sheet gives none.
        after_corners: Those of the photos after exposure, if they differ.
        layout: As for `locate_spots`.
        blank: Subtract the mean change of the samples with this name or label.
        correct_light: Undo a change of light, as the blank background shows it.
        map_range: The changes that difference maps draw as black and as full colour.
        **options: ``out``, ``force``, ``report`` and so on, as for `mine`.

    Raises:
        InputError: The sheet or layout cannot be used, or no pair or no blank can be read.
        OptionError: An option is malformed, or there is not exactly one source of photos.
    """
    shape, points = parse_grid(grid), parse_corners(corners)
    later_points = parse_corners(after_corners, "--after-corners")
    check_range(map_range)
    if (sheet is None) == (before is None) or (before is None) != (after is None):
        raise OptionError("give either a sample sheet, or both --before and --after.")
    job = Run("sensor read", **options)
    with job:
        with job.stage("read"):
            plan = read_layout(_path(layout), shape)
            pairs, source, notes = _pairs(_path(sheet), _path(before), _path(after))
            if blank is not None:
                check_blank(blank, pairs)
            pairs = [_with_corners(each, points, later_points) for each in pairs]
            readings, failures = _read_all(pairs, shape, correct_light, job)
        _check_enough(readings, failures, blank)
        if blank is not None:
            readings = less_blank(readings, blank)
        for each in readings:
            each.differences[plan.is_left_out] = np.nan
        settings = {"grid": str(shape), "corners": points, "after_corners": later_points}
        photos = [photo.source for each in readings for photo in (each.before, each.after)]
        run = job.describe(
            settings | {"blank": blank, "correct_light": correct_light, "map_range": map_range},
            dict.fromkeys([source, plan.source, *photos]),
        )
        run |= wording.of_readings(readings, failures, plan, run["options"], notes)
        write_responses(job.files, readings, plan, run["map_range"])
        if sheet is not None and source is None:
            write_sheet(job.files / "samples.tsv", pairs, home=job.folder)
        if job.wants_report:
            write_read_report(job.files / REPORT, readings, plan, run)
        return job.publish(Responses, run)


def _path(path: Folder | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _pairs(
    sheet: Path | None, before: Path | None, after: Path | None
) -> tuple[list[Pair], Source | None, list[str]]:
    if sheet is None:
        return [Pair(after.stem if after else "", before, after)], None, []
    if not sheet.is_dir():
        return *read_sheet(sheet), []
    pairs, unmarked = pair_photos(sheet)
    notes = ["The photos were paired by name. Check samples.tsv, add labels, and read that."]
    if unmarked:
        notes.append(f"Not read, as they say neither before nor after: {listed(unmarked)}.")
    return pairs, None, notes


def _with_corners(pair: Pair, corners: Any, after_corners: Any) -> Pair:
    def first(*choices: Any) -> Any:
        return next((each for each in choices if each is not None), None)

    return replace(
        pair,
        before_corners=first(pair.before_corners, corners),
        after_corners=first(pair.after_corners, after_corners, corners),
    )


def _read_all(
    pairs: list[Pair], grid: Grid, correct_light: bool, job: Run
) -> tuple[list[Reading], list[str]]:
    def attempt(pair: Pair) -> Reading | OrdomicsError:
        try:
            return read_pair(pair, grid, correct_light=correct_light)
        except OrdomicsError as error:
            return error

    job.progress.start("Reading photos")
    outcomes = map_on_threads(attempt, pairs, min(job.threads, _MOST_THREADS), job.progress)
    readings = [each for each in outcomes if not isinstance(each, OrdomicsError)]
    errors = {
        pair.sample: outcome
        for pair, outcome in zip(pairs, outcomes, strict=True)
        if isinstance(outcome, OrdomicsError)
    }
    if readings:
        errors |= odd_ones_out(readings, grid)
    failures = [f"sample {quoted(name)}: {error}" for name, error in errors.items()]
    return [each for each in readings if each.pair.sample not in errors], failures


def _check_enough(readings: list[Reading], failures: list[str], blank: str | None) -> None:
    if not readings:
        opening = [f"none of the {len(failures):,} pairs can be read."] if failures[1:] else []
        raise InputError("\n".join(opening + failures[:10]))
    if blank is not None and not any(blank in (e.pair.sample, e.pair.label) for e in readings):
        raise InputError("\n".join([f"the blank {quoted(blank)} cannot be read.", *failures]))
