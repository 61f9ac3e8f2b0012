"""What `sensor locate` and `sensor read` say of a run: its summary, notes and methods."""

import numpy as np
from numpy.typing import NDArray

from ordomics.io.names import quoted
from ordomics.notes import Note
from ordomics.options import option
from ordomics.report.page import counted
from ordomics.results.records import PlateRecord, Provenance
from ordomics.results.spot_tables import FLAGS
from ordomics.sensor.photos.colour import OVEREXPOSED, magnitudes
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.layout import DyeLayout
from ordomics.sensor.photos.pairs import MeasuredPair, MeasuredPhoto
from ordomics.sensor.photos.plate import MeasuredPlate
from ordomics.sensor.photos.sheet import PhotoPair
from ordomics.version import __version__


def reading_summary(readings: list[MeasuredPair], n_listed: int, layout: DyeLayout) -> list[str]:
    grid, courses = readings[0].before.placement.grid, ""
    if readings[0].pair.time is not None:
        courses = f" in {counted(len({each.pair.sample for each in readings}), 'time course')}"
    lines = [
        f"Read {len(readings):,} of {counted(n_listed, 'pair')} of photos{courses}, "
        f"with {grid} spots."
    ]
    sizes = magnitudes(np.array([each.differences for each in readings]))
    if not np.isnan(sizes).all():
        row, spot = np.unravel_index(np.nanargmax(sizes), sizes.shape)
        lines.append(
            f"The largest change is {sizes[row, spot]:.0f} levels, at spot "
            f"{layout.title(int(spot))} of {readings[row].pair.title}."
        )
    return lines


def tone_notes(
    readings: list[MeasuredPair], shifts: list[tuple[PhotoPair, float]], layout: DyeLayout
) -> list[Note]:
    def spots_of(lists: list[list[int]]) -> str:
        return _some([layout.title(spot) for spot in sorted(set().union(*lists))])

    notes, tones = [], {each.pair.title: each.tone for each in readings if each.tone}
    if shifts:
        text = (
            f"The spots of {_some([pair.title for pair, _ in shifts])} moved along one tone curve, "
            f"by up to {max(shift for _, shift in shifts):.0f} levels at the median spot. That is "
            "what a change of the camera's gamma or contrast does, so it may be no response. Lock "
            f"the camera's settings, or name reference spots in {option('layout')}."
        )
        notes.append(Note("tone_shift", text))
    if layout.is_reference.any() and len(tones) < len(readings):
        missed = [each.pair.title for each in readings if not each.tone]
        text = f"No reference spot can be read in {_some(missed)}, so its tone is as shot."
        notes.append(Note("unreadable_references", text))
    if strays := {title: tone.strays for title, tone in tones.items() if tone.strays}:
        text = (
            f"In {_some(list(strays))}, these reference spots changed by more than a tone curve "
            f"explains: {spots_of(list(strays.values()))}. Check that they do not react."
        )
        notes.append(Note("changed_references", text))
    if unsure := {title: tone.unsure for title, tone in tones.items() if tone.unsure}:
        text = (
            f"In {_some(list(unsure))}, the tone is only roughly corrected at spots whose levels "
            f"are unlike any reference's: {spots_of(list(unsure.values()))}. Use references from "
            "dark to pale."
        )
        notes.append(Note("rough_tone", text))
    return notes


def _some(names: list[str]) -> str:
    return ", ".join(names[:6]) + (" and others" if names[6:] else "")


def flag_notes(photos: list[MeasuredPhoto], layout: DyeLayout) -> list[Note]:
    spots = [
        (layout.title(spot) + (f" of {photo.path.name}" if photos[1:] else ""), flags)
        for photo in photos
        for spot, flags in enumerate(photo.colours.flags)
    ]
    return _flagged("spot", spots)


def _flagged(noun: str, spots: list[tuple[str, list[str]]]) -> list[Note]:
    """A note for each flag, from each spot's name and flags."""
    notes = []
    for flag, meaning in FLAGS.items():
        if places := [name for name, flags in spots if flag in flags]:
            text = f"{counted(len(places), noun)} flagged {flag} ({meaning}): {_some(places)}."
            notes.append(Note(f"flagged_{flag}", text))
    return notes


def light_notes(readings: list[MeasuredPair]) -> list[Note]:
    notes = []
    if dark := [each.pair.title for each in readings if not each.is_light_corrected]:
        text = f"The background is too dark to correct the light of {_some(dark)}."
        notes.append(Note("dark_background", text))
    if bright := [each.pair.title for each in readings if _is_overexposed(each)]:
        text = (
            f"The background is overexposed in {_some(bright)}, which can hide a change of "
            "light. A shorter exposure would show it."
        )
        notes.append(Note("overexposed_background", text))
    return notes


def _is_overexposed(reading: MeasuredPair) -> bool:
    backgrounds = (photo.colours.background for photo in (reading.before, reading.after))
    return any((np.median(each, axis=0) >= OVEREXPOSED).any() for each in backgrounds)


def _colour_methods(grid: Grid) -> str:
    return (
        f"The {grid} grid was fitted in perspective to each photo with ordomics {__version__}. A "
        "spot's colour is the mean of the 75% of pixels nearest the median colour, within 0.6 of "
        "the spots' radius, on a scale of 0 to 255 (under glare, of the darkest 30%)."
    )


def locating_methods(grid: Grid) -> str:
    return f"{_colour_methods(grid)} Spots were numbered row by row from the top left."


def reading_methods(
    readings: list[MeasuredPair],
    grid: Grid,
    layout: DyeLayout,
    blank: str | None,
    map_range: list[float],
) -> str:
    lines = [
        locating_methods(grid),
        "Responses are the red, green and blue values after exposure minus those before.",
    ]
    if n_corrected := sum(each.is_light_corrected for each in readings):
        lines.append(
            f"In {n_corrected:,} of {counted(len(readings), 'pair')}, the values after exposure "
            "were first scaled by the ratio of the two photos' blank backgrounds at that spot."
        )
    if any(each.tone for each in readings):
        lines.append(
            "A change of tone was undone by one smooth curve for all channels (contrast, gamma, "
            "an S-curve and shadows), fitted robustly to the reference spots: "
            f"{_titles(layout, layout.is_reference)}."
        )
    if blank is not None:
        when = "" if readings[0].pair.time is None else " at the same time, interpolated linearly,"
        lines.append(f"The mean response of the blank, {quoted(blank)},{when} was subtracted.")
    if layout.is_left_out.any():
        lines.append(f"These spots were left out: {_titles(layout, layout.is_left_out)}.")
    low, high = map_range
    lines.append(f"Difference maps expand absolute changes of {low:g}-{high:g} to 0-255.")
    return " ".join(lines)


def _titles(layout: DyeLayout, chosen: NDArray[np.bool_]) -> str:
    return ", ".join(map(layout.title, np.flatnonzero(chosen).tolist()))


def describe_plate(plate: MeasuredPlate, provenance: Provenance) -> PlateRecord:
    grid, wells = plate.photo.placement.grid, plate.plate_map.wells
    names = np.array(grid.well_names)[wells]
    blanks = names[plate.plate_map.is_blank].tolist()
    well, channel = np.unravel_index(np.nanargmax(np.abs(plate.absorbances)), (len(wells), 3))
    colour = ("red", "green", "blue")[channel]
    (x, y), (last_x, last_y) = plate.photo.placement.centres[[0, -1]]
    corner = f"{'top' if y <= last_y else 'bottom'} {'left' if x <= last_x else 'right'}"
    flags = plate.photo.colours.flags
    reference = (
        "the level that a blank would have in that place, from a smooth surface through the "
        "logarithms of the blank wells (for a blank well, of the other blank wells)"
        if plate.is_light_corrected
        else "the geometric mean of the blank wells"
    )
    return PlateRecord(
        **provenance,
        n_samples=len(wells),
        blanks=blanks,
        strongest_channel=colour,
        summary=[
            f"Read {counted(len(wells), 'well')} of the {grid} plate, against "
            f"{counted(len(blanks), 'blank')}, with A1 at the {corner} of the photo.",
            f"The strongest absorbance is {plate.absorbances[well, channel]:.3f}, in the {colour} "
            f"of {names[well]}.",
        ],
        notes=plate.plate_map.notes
        + plate.notes
        + _flagged("well", [(n, flags[each]) for n, each in zip(names, wells, strict=True)]),
        methods=f"{_colour_methods(grid)} Well A1 lay at the {corner}. A well's absorbance in "
        "red, green and blue is log10(I0 / I), where I is its level as the photo stores it, and "
        f"I0 is {reference}. The blank wells were {', '.join(blanks)}.",
    )
