"""`sensor locate` and `sensor read`: from photos of an array to its colours and their changes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.options import check_choice, option, with_shared_options
from ordomics.progress import Progress
from ordomics.report.plate import write_plate_report
from ordomics.report.sensor_photos import write_locate_report, write_read_report
from ordomics.results.folder import Folder
from ordomics.results.records import ArrayRecord, SpotsRecord
from ordomics.results.run import Run
from ordomics.results.spot_tables import SAMPLES
from ordomics.sensor.photos.grid import Corners, Grid, parse_corners, parse_grid, parse_spots
from ordomics.sensor.photos.images import check_bit_depth
from ordomics.sensor.photos.layout import read_layout
from ordomics.sensor.photos.pairs import (
    MeasuredPair,
    check_blank,
    measure_pairs,
    measure_photo,
    subtract_blank,
    tone_shifts,
)
from ordomics.sensor.photos.plate import Corner, measure_plate
from ordomics.sensor.photos.plate_map import read_plate_map
from ordomics.sensor.photos.result import (
    Responses,
    Spots,
    write_plate,
    write_responses,
    write_spots,
)
from ordomics.sensor.photos.sheet import (
    PhotoPair,
    pair_photos,
    read_sheet,
    write_sheet,
)
from ordomics.sensor.photos.wording import (
    describe_plate,
    flag_notes,
    light_notes,
    locating_methods,
    reading_methods,
    reading_summary,
    tone_notes,
)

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
        record = SpotsRecord(
            **run.describe(options, [photo.source, dye_layout.source]),
            summary=[
                f"Numbered the {shape} grid in {photo.path.name}: "
                f"{photo.placement.is_seen.sum():,} of {shape.size:,} spots show, "
                f"{photo.thumbnail.pitch:.0f} pixels apart."
            ],
            notes=flag_notes([photo], dye_layout),
            methods=locating_methods(shape),
        )
        write_spots(run.files, [({"sample": "", "moment": ""}, photo)], dye_layout)
        if run.wants_report:
            write_locate_report(run.files, record, photo.thumbnail)
        return run.publish(Spots, record)


@with_shared_options
def read_sensor(
    sheet: Folder | None = None,
    *,
    before: Folder | None = None,
    after: Folder | None = None,
    plate: Folder | None = None,
    wells: Folder | None = None,
    a1: Corner | None = None,
    grid: str | tuple[int, int],
    corners: Corners | None = None,
    after_corners: Corners | None = None,
    layout: Folder | None = None,
    references: str | Sequence[int] | None = None,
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

    Or measure the absorbance of a plate's wells, from one photo and a map of the plate.

    A pair of photos that cannot be read raises no error while another can be. It is left out of
    the result, and named in the result's ``failures``.

    Parameters
    ----------
    sheet : path, optional
        A sample sheet with the columns ``sample``, ``before``, ``after`` and perhaps ``label``.
        With a column ``time``, a sample may have a row for each photo after exposure. Or a folder
        of photos with before and after in their names, from which a sheet is drafted.
    before : path, optional
        One photo before exposure, in place of `sheet`.
    after : path, optional
        The photo of the same array after exposure.
    plate : path, optional
        One photo of a plate, in place of `sheet`.
    wells : path, optional
        The plate's map: a table with the column ``well`` (A1, A2, ...) and any others, or one that
        is laid out as the plate. Wells labelled blank, or with the concentration 0, are the blank.
    a1 : {'top-left', 'top-right', 'bottom-left', 'bottom-right'}, optional
        The corner of the photo in which well A1 lies. By default it is the top left, and a plate
        whose colours clearly say otherwise is refused.
    grid : str or (int, int)
        The array's rows and columns as the photo shows them, such as ``"8x12"`` or ``(8, 12)``.
        For a plate, its lettered rows and numbered columns.
    corners : four (x, y), optional
        The centres of the top left, top right, bottom right and bottom left spots in pixels. They
        apply to every photo for which the sheet gives none.
    after_corners : four (x, y), optional
        The corners in the photos after exposure, if the array moved.
    layout : path, optional
        A table with the column ``spot``, and ``dye``, ``leave_out`` or ``reference`` (yes or no).
        It need not list every spot. Reference spots do not react, and correct a change of the
        camera's gamma or contrast.
    references : str or sequence of int, optional
        Reference spots by number, such as ``"1,6,31,36"``, beside any that the layout names.
    bit_depth : int, optional
        The camera's bits a channel, such as 12, for 16-bit files that do not say how many they use.
    blank : str, optional
        Subtract from all samples the mean change of those with this name or label. For a plate,
        the wells with this name or label are the blank.
    correct_light : bool
        Undo a change of light between the photos, as the background between the spots shows it.
        Turn it off if the gas or the assay tints the background. For a plate, undo uneven light,
        if the blank wells are spread widely enough to show it.
    map_range : (float, float), optional
        The absolute changes that difference maps draw as black and as full colour. By default
        they run from 3 to the 95th percentile of all samples, and to at least 18.

    Returns
    -------
    Responses
        Each spot's red, green and blue after exposure minus those before, on a scale of 0 to 255.
        For a plate, each listed well's absorbance in red, green and blue.

    Raises
    ------
    InputError
        The sheet, the map or the layout cannot be used, or no pair or no blank can be read.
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
    ways = [sheet], [before, after], [plate, wells]
    given = [paths for paths in ways if any(each is not None for each in paths)]
    if len(given) != 1 or None in given[0]:
        raise OptionError(
            f"give either a sample sheet, or both {option('before')} and {option('after')}, or "
            f"both {option('plate')} and {option('wells')}."
        )
    if plate is None:
        _check_unset("is only for a plate", a1=a1)
    else:
        _check_unset(
            "is not for a plate",
            after_corners=after_corners,
            layout=layout,
            references=references,
            map_range=map_range,
        )
    if a1 is not None:
        check_choice("a1", a1, Corner)
        _check_unset(f"already says where A1 is, so give it or {option('a1')}", corners=corners)
    with Run("sensor read", out, force, report, threads, seed, progress) as run:
        if plate is not None and wells is not None:
            return _read_plate(
                run, plate, wells, shape, a1, points, bit_depth, blank, correct_light
            )
        with run.stage("read"):
            dye_layout = read_layout(layout, shape)
            dye_layout.is_reference[parse_spots(references, shape, option("references"))] = True
            pairs, sheet_source, notes = _list_pairs(_path(sheet), _path(before), _path(after))
            if blank is not None:
                check_blank(blank, pairs)
            pairs = [_with_corners(each, points, after_points) for each in pairs]
            readings, failures = measure_pairs(
                pairs, shape, dye_layout, correct_light=correct_light, bit_depth=bit_depth, run=run
            )
        _check_enough(readings, failures, blank)
        if blank is not None:
            readings = subtract_blank(readings, blank)
        map_levels = (
            _default_map_range(readings) if map_range is None else np.ravel(map_range).tolist()
        )

        shifts = tone_shifts(readings)
        on_tone = tone_notes(readings, shifts, dye_layout)
        by_path = {photo.path: photo for each in readings for photo in (each.before, each.after)}
        photos = list(by_path.values())
        sources = [sheet_source, dye_layout.source, *(photo.source for photo in photos)]
        options = {
            "grid": str(shape),
            "corners": points,
            "after_corners": after_points,
            "references": ",".join(map(str, np.flatnonzero(dye_layout.is_reference) + 1)) or None,
            "bit_depth": bit_depth,
            "blank": blank,
            "correct_light": correct_light,
            "map_range": map_range,
        }
        record = ArrayRecord(
            **run.describe(options, dict.fromkeys(sources)),
            n_samples=len({each.pair.sample for each in readings}),
            n_pairs=len(readings),
            failures=failures,
            dyes=dye_layout.dyes,
            tone_shifted=list(dict.fromkeys(each.sample for each, _ in shifts)),
            map_range=map_levels,
            summary=reading_summary(readings, len(pairs), dye_layout),
            tone_notes=list(on_tone),
            notes=on_tone
            + notes
            + flag_notes(photos, dye_layout)
            + (light_notes(readings) if correct_light else []),
            methods=reading_methods(readings, shape, dye_layout, blank, map_levels),
        )
        write_responses(run.files, readings, dye_layout, map_levels)
        if sheet is not None and sheet_source is None:  # The pairs came from a folder.
            write_sheet(run.files / SAMPLES, pairs, home=run.folder)
        if run.wants_report:
            thumbnails = [(each.before.thumbnail, each.after.thumbnail) for each in readings]
            write_read_report(run.files, record, thumbnails)
        return run.publish(Responses, record)


def _read_plate(
    run: Run,
    photo: Folder,
    wells: Folder,
    grid: Grid,
    a1: Corner | None,
    corners: Floats | None,
    bit_depth: int | None,
    blank: str | None,
    correct_light: bool,
) -> Responses:
    with run.stage("read"):
        plate_map = read_plate_map(Path(wells).expanduser(), grid, blank)
        plate = measure_plate(
            Path(photo).expanduser(),
            plate_map,
            grid,
            a1=a1,
            corners=corners,
            bit_depth=bit_depth,
            correct_light=correct_light,
        )
    options = {
        "plate": photo,
        "wells": wells,
        "grid": str(grid),
        "a1": a1,
        "corners": corners,
        "bit_depth": bit_depth,
        "blank": blank,
        "correct_light": correct_light,
    }
    record = describe_plate(plate, run.describe(options, [plate.photo.source, plate_map.source]))
    write_plate(run.files, plate)
    if run.wants_report:
        write_plate_report(run.files, record, plate.photo.thumbnail)
    return run.publish(Responses, record)


def _check_unset(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise OptionError(f"{option(name)} {reason}.")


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
) -> tuple[list[PhotoPair], Source | None, list[Note]]:
    """The pairs of photos, the sheet that listed them if one did, and notes."""
    if sheet is None:
        return [PhotoPair(after.stem if after else "", before, after)], None, []
    if not sheet.is_dir():
        return *read_sheet(sheet), []
    pairs, unmarked = pair_photos(sheet)
    text = "The photos were paired by name. Check samples.tsv, add labels, and read that."
    notes = [Note("paired_by_name", text)]
    if unmarked:
        text = f"Not read, as they say neither before nor after: {listed(unmarked)}."
        notes.append(Note("unpaired_photos", text))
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
