"""From a pair of photos to a sample's change of colour.

An array that is turned, mirrored or shifted would have its spots compared with the wrong ones. So
its colours must show that it lies the same way in both photos, and as in the other samples.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import InputError, OrdomicsError
from ordomics.io.files import source_of
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.options import option
from ordomics.progress import map_on_threads
from ordomics.results.run import Run
from ordomics.results.spot_tables import Thumbnail
from ordomics.sensor.photos.colour import SpotColours, difference, magnitudes, measure_colours
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import downscaled, encode, levels, read_image
from ordomics.sensor.photos.layout import DyeLayout
from ordomics.sensor.photos.placement import NumberingError, Placement, SwappedGridError, place_grid
from ordomics.sensor.photos.sheet import PhotoPair
from ordomics.sensor.photos.tone import ToneCorrection, correct_tone, tone_shift

_Shot = tuple[Path, tuple[float, ...]]
"""A photo, and the numbers of the corners that were given for it."""

# A large photo takes some hundreds of megabytes while it is read.
_MAX_THREADS = 4
_PREVIEW_PIXELS_PER_SPOT = 30
_PREVIEW_SIDES = (480, 1600)

_BETTER_FIT = 0.8
_MIN_T_STATISTIC = 2.5
_NOISE_LEVELS = 4.0
_MAX_VOTERS = 15


class MeasuredPhoto(NamedTuple):
    """What is kept of one photo. Its pixels are not, since a sheet of them would fill memory."""

    path: Path
    source: Source
    placement: Placement
    colours: SpotColours
    thumbnail: Thumbnail


class MeasuredPair(NamedTuple):
    """A sample's two photos, and each spot's change in RGB from one to the other."""

    pair: PhotoPair
    before: MeasuredPhoto
    after: MeasuredPhoto
    differences: Floats
    is_light_corrected: bool
    tone: ToneCorrection | None
    """How reference spots corrected the tone, if any did."""


def measure_photo(
    path: Path, grid: Grid, corners: Floats | None, bit_depth: int | None = None
) -> MeasuredPhoto:
    """Number the spots of one photo, and measure their colours."""
    image = read_image(path, bit_depth)
    try:
        placement = place_grid(image, grid, corners)
    except SwappedGridError as error:
        raise SwappedGridError(
            f"{path}: the spots cannot be numbered as {grid}, but {error}. Give "
            f"{option('grid', str(Grid(grid.cols, grid.rows)))}, or turn the photo if the array "
            "lies on its side."
        ) from None
    except NumberingError as error:
        raise InputError(
            f"{path}: the spots cannot be numbered as {grid}: {error}. Check {option('grid')} "
            f"(rows x columns), or give this photo's {option('corners')}: the centres of the top "
            "left, top right, bottom right and bottom left spots, as X,Y in pixels."
        ) from None
    height, width = image.shape[:2]
    pitch = float(np.median(placement.pitches))
    side = _PREVIEW_PIXELS_PER_SPOT * max(height, width) / pitch
    jpeg = encode(levels(downscaled(image, np.clip(side, *_PREVIEW_SIDES))), ".jpg")
    thumbnail = Thumbnail(jpeg, width, height, pitch, placement.radius * placement.pitches)
    return MeasuredPhoto(
        path, source_of(path), placement, measure_colours(image, placement), thumbnail
    )


def measure_pairs(
    pairs: list[PhotoPair],
    grid: Grid,
    layout: DyeLayout,
    *,
    correct_light: bool,
    bit_depth: int | None,
    run: Run,
) -> tuple[list[MeasuredPair], list[str]]:
    """The pairs that can be read, and a message for each of the others."""
    # The rows of a time course share their photo before exposure, which is measured once.
    wanted = list(dict.fromkeys(shot for pair in pairs for shot in _shots(pair)))
    run.progress.start("Reading photos")
    attempt = partial(_try_photo, grid=grid, bit_depth=bit_depth)
    outcomes = map_on_threads(attempt, wanted, min(run.threads, _MAX_THREADS), run.progress)
    photos = dict(zip(wanted, outcomes, strict=True))
    readings, errors = [], {}
    for pair in pairs:
        try:
            before, after = _photos_of(pair, photos)
            readings.append(_compare(pair, before, after, layout, correct_light))
        except OrdomicsError as error:
            errors[pair.title] = error
    if readings:
        errors |= _misoriented_samples(readings, grid)
    failures = [f"sample {title}: {error}" for title, error in errors.items()]
    return [each for each in readings if each.pair.title not in errors], failures


def _shots(pair: PhotoPair) -> list[_Shot]:
    given = (pair.before, pair.before_corners), (pair.after, pair.after_corners)
    shots = [(path, () if at is None else tuple(map(float, at.flat))) for path, at in given if path]
    return shots[:1] * 2 if pair.is_start else shots


def _try_photo(shot: _Shot, grid: Grid, bit_depth: int | None) -> MeasuredPhoto | OrdomicsError:
    path, corners = shot
    try:
        return measure_photo(
            path, grid, np.reshape(corners, (4, 2)) if corners else None, bit_depth
        )
    except OrdomicsError as error:
        return error.with_traceback(None)  # Its frames would keep the photo's pixels in memory.


def _photos_of(
    pair: PhotoPair, photos: dict[_Shot, MeasuredPhoto | OrdomicsError]
) -> Iterator[MeasuredPhoto]:
    if pair.before is None or pair.after is None:
        missing = "after" if pair.before else "before"
        raise InputError(f"it has no photo {missing} exposure. Name one, or remove the sample.")
    for shot in _shots(pair):
        if isinstance(photo := photos[shot], OrdomicsError):
            raise photo
        yield photo


def _compare(
    pair: PhotoPair,
    before: MeasuredPhoto,
    after: MeasuredPhoto,
    layout: DyeLayout,
    correct_light: bool,
) -> MeasuredPair:
    """Subtract before from after, in the light and the tone of the photo before."""
    grid = before.placement.grid
    if before.source.sha256 == after.source.sha256 and not pair.is_start:
        raise InputError(f"{before.path} and {after.path} are the same photo. Name the right two.")
    if way := _misorientation(before.colours.white_balanced, after.colours.white_balanced, grid):
        raise _orientation_error(after, way, before)
    correct_light = correct_light and before.colours.shows_light and after.colours.shows_light
    differences = difference(before.colours, after.colours, correct_light=correct_light)
    if np.isnan(differences).all():
        raise InputError(
            f"no spot can be read in both {before.path} and {after.path}. Check their exposure."
        )
    tone = correct_tone(
        before.colours,
        after.colours,
        differences,
        layout.is_reference,
        is_light_corrected=correct_light,
    )
    differences = np.where(
        layout.is_left_out[:, None], np.nan, tone.differences if tone else differences
    )
    return MeasuredPair(pair, before, after, differences, correct_light, tone)


def _misoriented_samples(readings: list[MeasuredPair], grid: Grid) -> dict[str, InputError]:
    """Find the samples whose arrays lie differently from most, judged before exposure."""
    arrays = [each.before.colours.white_balanced for each in readings]
    usual = _reference_array(arrays, grid)
    return {
        reading.pair.title: _orientation_error(reading.before, way, readings[usual].before)
        for reading, array in zip(readings, arrays, strict=True)
        if (way := _misorientation(arrays[usual], array, grid))
    }


def _orientation_error(photo: MeasuredPhoto, way: str, reference: MeasuredPhoto) -> InputError:
    return InputError(
        f"{photo.path}: by its colours, the array is {way} against {reference.path}. Set the "
        "photo right in an image editor, or give its corners starting at spot 1."
    )


def _misorientation(reference: Floats, colours: Floats, grid: Grid) -> str | None:
    """Name the turn, mirror or shift that fits the colours clearly better than none does."""
    as_is = _distances(reference, colours)
    fits = []
    for name, spots in _other_orientations(grid):
        moved = np.where(spots >= 0, _distances(reference, colours[spots]), np.nan)
        is_known = np.isfinite(as_is - moved)
        if is_known.sum() >= max(3, grid.size / 3) and _is_better(moved[is_known], as_is[is_known]):
            fits.append((moved[is_known].mean(), name))
    return min(fits)[1] if fits else None


def _reference_array(arrays: Sequence[Floats], grid: Grid) -> int:
    """The index of the first array that lies as most do."""
    voters = np.unique(np.linspace(0, len(arrays) - 1, _MAX_VOTERS).astype(int)).tolist()

    def n_against(index: int) -> int:
        return sum(
            _misorientation(arrays[index], arrays[other], grid) is not None for other in voters
        )

    # An array with other dyes contradicts none, but must not be what the rest are checked by.
    remoteness = {
        index: np.median([_mean_distance(arrays[index], arrays[other]) for other in voters])
        for index in voters
    }
    typical = [i for i in voters if remoteness[i] <= 1.25 * min(remoteness.values())]
    return min(typical, key=n_against)


def _mean_distance(first: Floats, second: Floats) -> float:
    distances = _distances(first, second)
    return float(np.nanmean(distances)) if np.isfinite(distances).any() else np.inf


def _distances(first: Floats, second: Floats) -> Floats:
    """Square roots keep the few spots that react strongly from outweighing the rest."""
    return np.sqrt(np.maximum(magnitudes(first - second), _NOISE_LEVELS))


def _is_better(moved: Floats, as_is: Floats) -> bool:
    gains = as_is - moved
    is_sure = gains.mean() > _MIN_T_STATISTIC * gains.std() / np.sqrt(len(gains))
    return bool(is_sure and moved.mean() < _BETTER_FIT * as_is.mean())


def _other_orientations(grid: Grid) -> Iterator[tuple[str, NDArray]]:
    """Yield each one's name, and where every spot would then be read (-1 for nowhere)."""
    spots = np.arange(grid.size).reshape(grid)
    ways = [("turned half round", spots[::-1, ::-1])]
    if min(grid) > 1:
        ways += [("mirrored", spots[::-1]), ("mirrored", spots[:, ::-1])]
    if grid.rows == grid.cols:
        ways += [
            ("turned a quarter clockwise", np.rot90(spots)),
            ("turned a quarter anticlockwise", np.rot90(spots, -1)),
            ("mirrored", spots.T),
            ("mirrored", spots[::-1, ::-1].T),
        ]
    padded = np.pad(spots, 1, constant_values=-1)
    ways += [("shifted by a row", each) for each in (padded[:-2, 1:-1], padded[2:, 1:-1])]
    ways += [("shifted by a column", each) for each in (padded[1:-1, :-2], padded[1:-1, 2:])]
    return ((name, each.ravel()) for name, each in ways)


def check_blank(blank: str, pairs: list[PhotoPair]) -> None:
    if len({pair.sample for pair in pairs}) == 1:
        raise InputError(
            f"the blank {quoted(blank)} cannot be subtracted from a single pair or time course. "
            "Give a sample sheet that lists the blank's photos beside the sample's."
        )
    if not any(blank in (each.sample, each.label) for each in pairs) or not blank:
        names = dict.fromkeys(each.label or each.sample for each in pairs)
        raise InputError(
            f"the blank {quoted(blank)} is neither a sample nor a label. Add its photos to the "
            f"sample sheet, or name it with {option('blank')}, from {listed(list(names))}."
        )


def subtract_blank(readings: list[MeasuredPair], blank: str) -> list[MeasuredPair]:
    """Subtract from every sample the mean change of those that have this name or label.

    In time courses, that is their change at the same time.
    """
    courses = defaultdict(list)
    for each in readings:
        if blank in (each.pair.sample, each.pair.label):
            courses[each.pair.sample].append(each)

    def mean_at(pair: PhotoPair) -> Floats:
        changes = [_change_at(pair.time, course) for course in courses.values()]
        if not (known := [change for change in changes if change is not None]):
            raise InputError(
                f"the blank {quoted(blank)} has no photos around the time of {pair.title}. Add "
                "some, or remove that row."
            )
        return np.ma.masked_invalid(known).mean(axis=0).filled(np.nan)

    return [
        each
        if each.pair.is_start
        else each._replace(differences=each.differences - mean_at(each.pair))
        for each in readings
    ]


def _change_at(time: float | None, course: list[MeasuredPair]) -> Floats | None:
    """A sample's change at this time, on the line between its photos. Beyond them it has none."""
    times = [each.pair.time or 0 for each in course]
    if time is None or time in times:
        return course[times.index(time or 0)].differences
    if not 0 < (later := bisect(times, time)) < len(times):
        return None
    share = (time - times[later - 1]) / (times[later] - times[later - 1])
    return (1 - share) * course[later - 1].differences + share * course[later].differences


def tone_shifts(readings: list[MeasuredPair]) -> list[tuple[PhotoPair, float]]:
    """The pairs whose spots moved along one tone curve, with no references to correct it by."""
    shifts = []
    for pair, before, after, differences, is_corrected, tone in readings:
        colours = before.colours, after.colours
        if not tone and (
            shift := tone_shift(*colours, differences, is_light_corrected=is_corrected)
        ):
            shifts.append((pair, shift))
    return shifts
