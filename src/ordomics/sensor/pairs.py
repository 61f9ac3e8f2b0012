"""From photos to each sample's change of colour."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ordomics.errors import InputError
from ordomics.io.files import source_of
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.sensor.colour import Colours, difference, measure_colours
from ordomics.sensor.grid import Grid
from ordomics.sensor.images import Floats, encode, levels, read_image, shrunk
from ordomics.sensor.orientation import misfit, most_usual
from ordomics.sensor.placement import Placement, UnsureError, place_grid
from ordomics.sensor.sheet import Pair

_PREVIEW_PIXELS_A_SPOT = 30
_PREVIEW_SIDES = (480, 1600)


class Photo(NamedTuple):
    path: Path
    source: Source
    width: int
    height: int
    placement: Placement
    colours: Colours
    preview: bytes
    """A small JPEG, so that a sheet of large photos need not be held in memory."""


class Reading(NamedTuple):
    pair: Pair
    before: Photo
    after: Photo
    differences: Floats
    is_light_corrected: bool


def read_photo(path: Path, grid: Grid, corners: Floats | None) -> Photo:
    image = read_image(path)
    try:
        placement = place_grid(image, grid, corners)
    except UnsureError as error:
        raise InputError(
            f"{path}: the spots cannot be numbered as {grid}: {error}. Check --grid (rows x "
            "columns), or give this photo's --corners: the centres of the top left, top right, "
            "bottom right and bottom left spots, as X,Y in pixels."
        ) from None
    height, width = image.shape[:2]
    side = _PREVIEW_PIXELS_A_SPOT * max(height, width) / np.median(placement.pitches)
    preview = encode(levels(shrunk(image, np.clip(side, *_PREVIEW_SIDES))), ".jpg")
    colours = measure_colours(image, placement)
    return Photo(path, source_of(path), width, height, placement, colours, preview)


def read_pair(pair: Pair, grid: Grid, *, correct_light: bool) -> Reading:
    if pair.before is None or pair.after is None:
        missing = "after" if pair.before else "before"
        raise InputError(f"it has no photo {missing} exposure. Name one, or remove the sample.")
    before = read_photo(pair.before, grid, pair.before_corners)
    after = read_photo(pair.after, grid, pair.after_corners)
    if before.source.sha256 == after.source.sha256:
        raise InputError(f"{before.path} and {after.path} are the same photo. Name the right two.")
    if way := misfit(before.colours.in_white_light, after.colours.in_white_light, grid):
        raise _lies_otherwise(after, way, before)
    correct_light = correct_light and before.colours.shows_light and after.colours.shows_light
    differences = difference(before.colours, after.colours, correct_light=correct_light)
    if np.isnan(differences).all():
        raise InputError(
            f"no spot can be read in both {before.path} and {after.path}. Check their exposure."
        )
    return Reading(pair, before, after, differences, correct_light)


def odd_ones_out(readings: list[Reading], grid: Grid) -> dict[str, InputError]:
    """The samples whose arrays lie otherwise than most, judged before exposure."""
    arrays = [each.before.colours.in_white_light for each in readings]
    usual = most_usual(arrays, grid)
    return {
        reading.pair.sample: _lies_otherwise(reading.before, way, readings[usual].before)
        for reading, array in zip(readings, arrays, strict=True)
        if (way := misfit(arrays[usual], array, grid))
    }


def _lies_otherwise(photo: Photo, way: str, reference: Photo) -> InputError:
    return InputError(
        f"{photo.path}: by its colours, the array is {way} against {reference.path}. Set the "
        "photo right in an image editor, or give its corners starting at spot 1."
    )


def check_blank(blank: str, pairs: list[Pair]) -> None:
    if len(pairs) == 1:
        raise InputError(
            f"the blank {quoted(blank)} cannot be subtracted from a single pair. Give a sample "
            "sheet that lists the blank's photos beside the sample's."
        )
    if not any(blank in (each.sample, each.label) for each in pairs) or not blank:
        names = dict.fromkeys(each.label or each.sample for each in pairs)
        raise InputError(
            f"the blank {quoted(blank)} is neither a sample nor a label. Add its photos to the "
            f"sample sheet, or name it with --blank, from {listed(list(names))}."
        )


def less_blank(readings: list[Reading], blank: str) -> list[Reading]:
    """With the mean change of the samples that have this name or label taken off."""
    blanks = [each.differences for each in readings if blank in (each.pair.sample, each.pair.label)]
    mean = np.ma.masked_invalid(blanks).mean(axis=0).filled(np.nan)
    return [each._replace(differences=each.differences - mean) for each in readings]
