"""`sensor locate` and `sensor read`: from photos of an array to its colours and their changes."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError, OptionError, OrdomicsError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.options import option, with_shared_options
from ordomics.progress import Progress, map_on_threads
from ordomics.report.page import counted
from ordomics.report.sensor_photos import write_locate_report, write_read_report
from ordomics.results.folder import Folder
from ordomics.results.run import Run
from ordomics.results.spot_tables import FLAGS, SAMPLES
from ordomics.sensor.colour import magnitudes
from ordomics.sensor.grid import Corners, Grid, parse_corners, parse_grid
from ordomics.sensor.images import check_bit_depth
from ordomics.sensor.pairs import (
    MeasuredPair,
    MeasuredPhoto,
    check_blank,
    measure_pair,
    measure_photo,
    misoriented_samples,
    subtract_blank,
)
from ordomics.sensor.photo_results import Responses, Spots, write_responses, write_spots
from ordomics.sensor.sheet import (
    DyeLayout,
    PhotoPair,
    pair_photos,
    read_layout,
    read_sheet,
    write_sheet,
)
from ordomics.version import __version__

# A large photo takes some hundreds of megabytes while it is read.
_MAX_THREADS = 4
_OVEREXPOSED = 253
# By default a map draws changes up to the first as black, and none below the second at full colour.
_MAP_NOISE, _MIN_MAP_TOP = 3, 18


@with_shared_options
def locate_spots(
    image: Folder,
    *,
    grid: str | tuple[int, int],
    corners: Corners | None = None,
    layout: Folder | None = None,
    bit_depth: int | None = None,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Spots:
    """Find, number and measure the spots in one photo of an array.

    Spots are numbered row by row from the top left. A photo whose spots cannot be numbered with
    confidence is refused.

    Parameters
    ----------
    image : path
        A JPEG, PNG, TIFF or HEIC file.
    grid : str or (int, int)
        The array's rows and columns as the photo shows them, such as ``"8x12"`` or ``(8, 12)``.
    corners : four (x, y), optional
        The centres of the top left, top right, bottom right and bottom left spots in pixels, for
        a photo that is refused without them.
    layout : path, optional
        A table with the column ``spot``, and ``dye`` or ``leave_out`` (yes or no). It need not
        list every spot.
    bit_depth : int, optional
        The camera's bits a channel, such as 12, for 16-bit files that do not say how many they use.

    Returns
    -------
    Spots
        The place, colour and flags of each spot.

    Raises
    ------
    InputError
        A file cannot be used, or the spots cannot be numbered with confidence.
    OptionError
        The grid or the corners are malformed.

    Examples
    --------
    >>> import ordomics
    >>> photos = ordomics.simulate_sensor()
    >>> image = photos.folder / "photos" / "simulated_styrene_01_before.jpg"
    >>> ordomics.locate_spots(image, grid="6x6")  # doctest: +ELLIPSIS
    <Spots: Numbered the 6x6 grid in simulated_styrene_01_before.jpg: 36 of 36 spots show, ...>
    """
    shape, points = parse_grid(grid), parse_corners(corners, option("corners"))
    check_bit_depth(bit_depth)
    with Run("sensor locate", out, force, report, threads, seed, progress) as run:
        with run.stage("locate"):
            dye_layout = read_layout(layout, shape)
            photo = measure_photo(Path(image).expanduser(), shape, points, bit_depth)
        options = {"grid": str(shape), "corners": points, "bit_depth": bit_depth}
        record = run.describe(options, [photo.source, dye_layout.source]) | {
            "summary": [
                f"Numbered the {shape} grid in {photo.path.name}: "
                f"{photo.placement.is_seen.sum():,} of {shape.size:,} spots show, "
                f"{photo.thumbnail.pitch:.0f} pixels apart."
            ],
            "notes": _flag_notes([photo]),
            "methods": _locating_methods(shape),
        }
        write_spots(run.files, [("", "", photo)], dye_layout)
        if run.wants_report:
            write_locate_report(run.files, record, photo.thumbnail)
        return run.publish(Spots, record)


@with_shared_options
def read_sensor(
    sheet: Folder | None = None,
    *,
    before: Folder | None = None,
    after: Folder | None = None,
    grid: str | tuple[int, int],
    corners: Corners | None = None,
    after_corners: Corners | None = None,
    layout: Folder | None = None,
    bit_depth: int | None = None,
    blank: str | None = None,
    correct_light: bool = True,
    map_range: tuple[float, float] | None = None,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Responses:
    """Measure how each spot changed colour, from photos before and after exposure.

    A pair of photos that cannot be read raises no error while another can be. It is left out of
    the result, and named in the result's ``failures``.

    Parameters
    ----------
    sheet : path, optional
        A sample sheet with the columns ``sample``, ``before``, ``after`` and perhaps ``label``.
        Or a folder of photos with before and after in their names, from which a sheet is drafted.
    before : path, optional
        One photo before exposure, in place of `sheet`.
    after : path, optional
        The photo of the same array after exposure.
    grid : str or (int, int)
        The array's rows and columns as the photo shows them, such as ``"8x12"`` or ``(8, 12)``.
    corners : four (x, y), optional
        The centres of the top left, top right, bottom right and bottom left spots in pixels. They
        apply to every photo for which the sheet gives none.
    after_corners : four (x, y), optional
        The corners in the photos after exposure, if the array moved.
    layout : path, optional
        A table with the column ``spot``, and ``dye`` or ``leave_out`` (yes or no). It need not
        list every spot.
    bit_depth : int, optional
        The camera's bits a channel, such as 12, for 16-bit files that do not say how many they use.
    blank : str, optional
        Subtract from all samples the mean change of those with this name or label.
    correct_light : bool
        Undo a change of light between the photos, as the background between the spots shows it.
        Turn it off if the gas or the assay tints the background.
    map_range : (float, float), optional
        The absolute changes that difference maps draw as black and as full colour. By default
        they run from 3 to the 95th percentile of all samples, and to at least 18.

    Returns
    -------
    Responses
        Each spot's red, green and blue after exposure minus those before, on a scale of 0 to 255.

    Raises
    ------
    InputError
        The sheet or the layout cannot be used, or no pair or no blank can be read.
    OptionError
        An option is malformed, or there is not exactly one source of photos.

    Examples
    --------
    >>> import ordomics
    >>> photos = ordomics.simulate_sensor()
    >>> responses = ordomics.read_sensor(photos.folder / "test.tsv", grid="6x6")
    >>> responses
    <Responses: Read 12 of 12 pairs of photos, with 6x6 spots.>
    >>> responses.failures
    []
    """
    shape, points = parse_grid(grid), parse_corners(corners, option("corners"))
    after_points = parse_corners(after_corners, option("after_corners"))
    _check_map_range(map_range)
    check_bit_depth(bit_depth)
    if (sheet is None) == (before is None) or (before is None) != (after is None):
        raise OptionError(
            f"give either a sample sheet, or both {option('before')} and {option('after')}."
        )
    with Run("sensor read", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            dye_layout = read_layout(layout, shape)
            pairs, sheet_source, notes = _list_pairs(_path(sheet), _path(before), _path(after))
            if blank is not None:
                check_blank(blank, pairs)
            pairs = [_with_corners(each, points, after_points) for each in pairs]
            readings, failures = _measure_pairs(pairs, shape, correct_light, bit_depth, run)
        _check_enough(readings, failures, blank)
        if blank is not None:
            readings = subtract_blank(readings, blank)
        for each in readings:
            each.differences[dye_layout.is_left_out] = np.nan
        map_levels = (
            _default_map_range(readings) if map_range is None else np.ravel(map_range).tolist()
        )

        photos = [photo for each in readings for photo in (each.before, each.after)]
        sources = [sheet_source, dye_layout.source, *(photo.source for photo in photos)]
        options = {
            "grid": str(shape),
            "corners": points,
            "after_corners": after_points,
            "bit_depth": bit_depth,
            "blank": blank,
            "correct_light": correct_light,
            "map_range": map_range,
        }
        record = run.describe(options, dict.fromkeys(sources)) | {
            "n_samples": len(readings),
            "failures": failures,
            "dyes": dye_layout.dyes,
            "map_range": map_levels,
            "summary": [
                f"Read {len(readings):,} of {counted(len(pairs), 'pair')} of photos, "
                f"with {shape} spots.",
                *_largest_change(readings, dye_layout),
            ],
            "notes": notes
            + _flag_notes(photos)
            + (_light_notes(readings) if correct_light else []),
            "methods": _reading_methods(readings, shape, dye_layout, blank, map_levels),
        }
        write_responses(run.files, readings, dye_layout, map_levels)
        if sheet is not None and sheet_source is None:  # The pairs came from a folder.
            write_sheet(run.files / SAMPLES, pairs, home=run.folder)
        if run.wants_report:
            thumbnails = [(each.before.thumbnail, each.after.thumbnail) for each in readings]
            write_read_report(run.files, record, thumbnails)
        return run.publish(Responses, record)


def _check_map_range(map_range: tuple[float, float] | None) -> None:
    if map_range is None:
        return
    ends = np.ravel(map_range)
    if not (len(ends) == 2 and ends.dtype.kind in "iuf" and 0 <= ends[0] < ends[1] <= 255):
        raise OptionError(
            f"{option('map_range')} must be two rising levels of 0 to 255, not {map_range!r}."
        )


def _path(path: Folder | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _list_pairs(
    sheet: Path | None, before: Path | None, after: Path | None
) -> tuple[list[PhotoPair], Source | None, list[str]]:
    """The pairs of photos, the sheet that listed them if one did, and notes."""
    if sheet is None:
        return [PhotoPair(after.stem if after else "", before, after)], None, []
    if not sheet.is_dir():
        return *read_sheet(sheet), []
    pairs, unmarked = pair_photos(sheet)
    notes = ["The photos were paired by name. Check samples.tsv, add labels, and read that."]
    if unmarked:
        notes.append(f"Not read, as they say neither before nor after: {listed(unmarked)}.")
    return pairs, None, notes


def _with_corners(
    pair: PhotoPair, corners: Floats | None, after_corners: Floats | None
) -> PhotoPair:
    """Give the options' corners to the photos for which the sheet gives none."""
    after_corners = corners if after_corners is None else after_corners
    return replace(
        pair,
        before_corners=corners if pair.before_corners is None else pair.before_corners,
        after_corners=after_corners if pair.after_corners is None else pair.after_corners,
    )


def _try_pair(
    pair: PhotoPair, grid: Grid, correct_light: bool, bit_depth: int | None
) -> MeasuredPair | OrdomicsError:
    try:
        return measure_pair(pair, grid, correct_light=correct_light, bit_depth=bit_depth)
    except OrdomicsError as error:
        return error


def _measure_pairs(
    pairs: list[PhotoPair], grid: Grid, correct_light: bool, bit_depth: int | None, run: Run
) -> tuple[list[MeasuredPair], list[str]]:
    """The pairs that can be read, and a message for each of the others."""
    run.progress.start("Reading photos")
    attempt = partial(_try_pair, grid=grid, correct_light=correct_light, bit_depth=bit_depth)
    outcomes = map_on_threads(attempt, pairs, min(run.threads, _MAX_THREADS), run.progress)
    readings = [each for each in outcomes if not isinstance(each, OrdomicsError)]
    errors = {
        pair.sample: outcome
        for pair, outcome in zip(pairs, outcomes, strict=True)
        if isinstance(outcome, OrdomicsError)
    }
    if readings:
        errors |= misoriented_samples(readings, grid)
    failures = [f"sample {quoted(name)}: {error}" for name, error in errors.items()]
    return [each for each in readings if each.pair.sample not in errors], failures


def _check_enough(readings: list[MeasuredPair], failures: list[str], blank: str | None) -> None:
    if not readings:
        opening = [f"none of the {len(failures):,} pairs can be read."] if failures[1:] else []
        raise InputError("\n".join(opening + failures[:10]))
    if blank is not None and not any(blank in (e.pair.sample, e.pair.label) for e in readings):
        raise InputError("\n".join([f"the blank {quoted(blank)} cannot be read.", *failures]))


def _default_map_range(readings: list[MeasuredPair]) -> list[float]:
    """All samples share one range, so that their maps compare. It never makes noise look bright."""
    differences = np.array([each.differences for each in readings])
    sizes = np.abs(differences[np.isfinite(differences)])
    top = np.percentile(sizes, 95) if len(sizes) else 0
    return [_MAP_NOISE, int(np.clip(np.ceil(top), _MIN_MAP_TOP, 255))]


def _largest_change(readings: list[MeasuredPair], layout: DyeLayout) -> list[str]:
    sizes = magnitudes(np.array([each.differences for each in readings]))
    if np.isnan(sizes).all():
        return []
    sample, spot = np.unravel_index(np.nanargmax(sizes), sizes.shape)
    dye = f" ({layout.dyes[spot]})" if layout.dyes[spot] else ""
    return [
        f"The largest change is {sizes[sample, spot]:.0f} levels, at spot {spot + 1}{dye} of "
        f"{quoted(readings[sample].pair.sample)}."
    ]


def _flag_notes(photos: list[MeasuredPhoto]) -> list[str]:
    notes = []
    for flag, meaning in FLAGS.items():
        places = [
            f"{spot} of {photo.path.name}" if photos[1:] else str(spot)
            for photo in photos
            for spot, flags in enumerate(photo.colours.flags, 1)
            if flag in flags
        ]
        if places:
            shown = ", ".join(places[:6]) + (" and others" if places[6:] else "")
            notes.append(f"{counted(len(places), 'spot')} flagged {flag} ({meaning}): {shown}.")
    return notes


def _light_notes(readings: list[MeasuredPair]) -> list[str]:
    notes = []
    if dark := [each.pair.sample for each in readings if not each.is_light_corrected]:
        notes.append(f"The background is too dark to correct the light of {listed(dark)}.")
    if bright := [each.pair.sample for each in readings if _is_overexposed(each)]:
        notes.append(
            f"The background is overexposed in {listed(bright)}, which can hide a change of "
            "light. A shorter exposure would show it."
        )
    return notes


def _is_overexposed(reading: MeasuredPair) -> bool:
    backgrounds = (photo.colours.background for photo in (reading.before, reading.after))
    return any((np.median(each, axis=0) >= _OVEREXPOSED).any() for each in backgrounds)


def _locating_methods(grid: Grid) -> str:
    return (
        f"The {grid} grid was fitted in perspective to each photo with ordomics "
        f"{__version__}, and its spots were numbered row by row from the top left. A spot's colour "
        "is the mean of the 75% of pixels nearest the median colour, within 0.6 of the spots' "
        "radius, on a scale of 0 to 255 (under glare, of the darkest 30%)."
    )


def _reading_methods(
    readings: list[MeasuredPair],
    grid: Grid,
    layout: DyeLayout,
    blank: str | None,
    map_range: list[float],
) -> str:
    lines = [
        _locating_methods(grid),
        "Responses are the red, green and blue values after exposure minus those before.",
    ]
    if n_corrected := sum(each.is_light_corrected for each in readings):
        lines.append(
            f"In {n_corrected:,} of {counted(len(readings), 'pair')}, the values after exposure "
            "were first scaled by the ratio of the two photos' blank backgrounds at that spot."
        )
    if blank is not None:
        lines.append(f"The mean response of the blank, {quoted(blank)}, was subtracted.")
    if left_out := (np.flatnonzero(layout.is_left_out) + 1).tolist():
        lines.append(f"These spots were left out: {', '.join(map(str, left_out))}.")
    low, high = map_range
    lines.append(f"Difference maps expand absolute changes of {low:g}-{high:g} to 0-255.")
    return " ".join(lines)
