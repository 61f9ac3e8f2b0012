"""What ``run.json`` says of photos in words: summary, notes and methods."""

from typing import Any

import numpy as np

from ordomics.io.names import listed, quoted
from ordomics.report.page import counted
from ordomics.report.sensor.difference_map import fitting_range
from ordomics.results.folder import RunRecord
from ordomics.sensor.colour import FLAGS, magnitudes
from ordomics.sensor.layout import Layout
from ordomics.sensor.pairs import Photo, Reading
from ordomics.version import __version__

_CLIPPED = 253


def of_photo(photo: Photo) -> RunRecord:
    placement = photo.placement
    return {
        "summary": [
            f"Numbered the {placement.grid} grid in {photo.path.name}: {placement.is_seen.sum():,} "
            f"of {placement.grid.size:,} spots show, {np.median(placement.pitches):.0f} pixels "
            "apart."
        ],
        "notes": _flag_notes([photo]),
        "methods": _locating(photo),
    }


def of_readings(
    readings: list[Reading],
    failures: list[str],
    layout: Layout,
    options: dict[str, Any],
    notes: list[str],
) -> RunRecord:
    differences = np.array([each.differences for each in readings])
    photos = [photo for each in readings for photo in (each.before, each.after)]
    map_range = options["map_range"] or fitting_range(differences)
    summary = [
        f"Read {len(readings):,} of {counted(len(readings) + len(failures), 'pair')} of photos, "
        f"with {options['grid']} spots.",
        *_largest_change(readings, layout),
    ]
    light_notes = _light_notes(readings) if options["correct_light"] else []
    return {
        "n_samples": len(readings),
        "failures": failures,
        "dyes": layout.dyes,
        "map_range": map_range,
        "summary": summary,
        "notes": notes + _flag_notes(photos) + light_notes,
        "methods": " ".join(
            [_locating(photos[0]), *_differencing(readings, layout, options["blank"], map_range)]
        ),
    }


def _largest_change(readings: list[Reading], layout: Layout) -> list[str]:
    sizes = magnitudes(np.array([each.differences for each in readings]))
    if np.isnan(sizes).all():
        return []
    sample, spot = np.unravel_index(np.nanargmax(sizes), sizes.shape)
    dye = f" ({layout.dyes[spot]})" if layout.dyes[spot] else ""
    return [
        f"The largest change is {sizes[sample, spot]:.0f} levels, at spot {spot + 1}{dye} of "
        f"{quoted(readings[sample].pair.sample)}."
    ]


def _flag_notes(photos: list[Photo]) -> list[str]:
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


def _light_notes(readings: list[Reading]) -> list[str]:
    notes = []
    if dark := [each.pair.sample for each in readings if not each.is_light_corrected]:
        notes.append(f"The background is too dark to correct the light of {listed(dark)}.")
    if clipped := [each.pair.sample for each in readings if _is_clipped(each)]:
        notes.append(
            f"The background is overexposed in {listed(clipped)}, which can hide a change of "
            "light. A shorter exposure would show it."
        )
    return notes


def _is_clipped(reading: Reading) -> bool:
    backgrounds = (photo.colours.background for photo in (reading.before, reading.after))
    return any((np.median(each, axis=0) >= _CLIPPED).any() for each in backgrounds)


def _locating(photo: Photo) -> str:
    return (
        f"The {photo.placement.grid} grid was fitted in perspective to each photo with ordomics "
        f"{__version__}, and its spots were numbered row by row from the top left. A spot's colour "
        "is the mean of the 75% of pixels nearest the median colour, within 0.6 of the spots' "
        "radius, on a scale of 0 to 255 (under glare, of the darkest 30%)."
    )


def _differencing(
    readings: list[Reading], layout: Layout, blank: str | None, map_range: list[float]
) -> list[str]:
    lines = ["Responses are the red, green and blue values after exposure minus those before."]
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
    return [*lines, f"Difference maps expand absolute changes of {low:g}-{high:g} to 0-255."]
