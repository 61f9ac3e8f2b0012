"""From one photo of a plate to each well's absorbance, against the blank wells.

The plastic between the wells is no guide to the light, as the paper of an array is: it takes the
colour of the wells beside it. So only the blank wells correct uneven light.
"""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.names import listed
from ordomics.notes import Note
from ordomics.options import option
from ordomics.report.page import counted
from ordomics.sensor.photos.colour import OVEREXPOSED, SpotColours
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.pairs import MeasuredPhoto, measure_photo
from ordomics.sensor.photos.placement import SwappedGridError
from ordomics.sensor.photos.plate_map import PlateMap

Corner = Literal["top-left", "top-right", "bottom-left", "bottom-right"]

_DARKEST, _TOO_DARK = 0.5, 10
_SURFACES = (
    ((0, 0), (1, 0)),
    ((0, 0), (0, 1)),
    ((0, 0), (1, 0), (0, 1)),
    ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)),
)
"""The powers of the column and of the row in each model of the light, simplest first."""
_BETTER_FIT = 0.7
_UNEVEN_ABSORBANCE = 0.05
_MIN_CONTRAST = 0.03
_MIN_WELLS_TO_JUDGE = 8
_GOOD_MISFIT, _BAD_MISFIT, _MISFIT_RATIO = 0.1, 0.25, 4


class MeasuredPlate(NamedTuple):
    """A photo whose spots are in the order of the wells, and the listed wells' absorbances."""

    photo: MeasuredPhoto
    plate_map: PlateMap
    absorbances: Floats
    is_light_corrected: bool
    notes: list[Note]


def measure_plate(
    path: Path,
    plate_map: PlateMap,
    grid: Grid,
    *,
    a1: Corner | None,
    corners: Floats | None,
    bit_depth: int | None,
    correct_light: bool,
) -> MeasuredPlate:
    """``grid`` is the plate's own shape, however the photo shows it."""
    photo = _measure_wells(path, grid, a1, corners, bit_depth)
    logs = np.log10(np.maximum(photo.colours.spots, _DARKEST))
    is_stated = a1 is not None or corners is not None
    notes = _check_orientation(logs, plate_map, grid, path, is_stated=is_stated)
    logs, nodes = logs[plate_map.wells], grid.nodes[plate_map.wells]
    is_blank = plate_map.is_blank & ~np.isnan(logs[:, 0])
    if not is_blank.any():
        raise InputError(
            f"{path}: no blank well can be read, as each is pure white or runs off the photo. "
            "Take it again, with a shorter exposure."
        )
    light = _light(logs, nodes, is_blank) if correct_light else None
    absorbances = (logs[is_blank].mean(axis=0) if light is None else light) - logs
    notes += _exposure_notes(photo.colours.spots[plate_map.wells], plate_map, grid)
    if light is None:
        notes += _uneven_light_notes(photo.colours, plate_map)
    notes += _blank_notes(absorbances, plate_map, grid)
    return MeasuredPlate(photo, plate_map, absorbances, light is not None, notes)


def _measure_wells(
    path: Path, grid: Grid, a1: Corner | None, corners: Floats | None, bit_depth: int | None
) -> MeasuredPhoto:
    try:
        photo = measure_photo(path, grid, corners, bit_depth)
    except SwappedGridError:
        if a1 is None:
            raise InputError(
                f"{path} shows the {grid} plate on its side. Say in which corner of the photo "
                f"well A1 lies, such as {option('a1', 'top-right')}."
            ) from None
        photo = measure_photo(path, Grid(grid.cols, grid.rows), None, bit_depth)
    spots = _from_corner(photo.placement.grid, a1 or "top-left")
    order = (spots if photo.placement.grid == grid else spots.T).ravel()
    placement, colours = photo.placement, photo.colours
    return photo._replace(
        placement=placement._replace(
            grid=grid, centres=placement.centres[order], is_seen=placement.is_seen[order]
        ),
        # A clear well in clear plastic has no outline, and that is no fault.
        colours=SpotColours(
            colours.spots[order],
            colours.background[order],
            [[flag for flag in colours.flags[spot] if flag != "unseen"] for spot in order],
        ),
        thumbnail=photo.thumbnail._replace(radii=photo.thumbnail.radii[order]),
    )


def _from_corner(grid: Grid, corner: str) -> NDArray[np.int64]:
    """The spots' indices, laid out so that they start in this corner."""
    spots = np.arange(grid.size).reshape(grid)
    return spots[:: -1 if "bottom" in corner else 1, :: -1 if "right" in corner else 1]


def _light(logs: Floats, nodes: NDArray, is_blank: NDArray[np.bool_]) -> Floats | None:
    """What a blank would show in each well, if a surface foretells the blanks better than a mean.

    A blank is compared with the surface through the other blanks. Its own would hide some of its
    noise, and so flatter the limit of detection.
    """
    blanks, best = logs[is_blank], None
    error = np.sqrt(blanks.var(axis=0).mean()) * len(blanks) / max(len(blanks) - 1, 1)
    for powers in _SURFACES:
        terms = np.prod((nodes - nodes.mean(axis=0))[:, None] ** np.array(powers), axis=2)
        known = terms[is_blank]
        if len(known) < 2 * len(powers) or np.linalg.matrix_rank(known) < len(powers):
            continue
        weights = terms @ np.linalg.pinv(known)
        leverages = (weights**2).sum(axis=1)
        if leverages.max() > 0.99:  # The surface would reach far beyond the blanks.
            continue
        surface = weights @ blanks
        residuals = (blanks - surface[is_blank]) / (1 - leverages[is_blank, None])
        if (own := np.sqrt(np.mean(residuals**2))) < _BETTER_FIT * error:
            surface[is_blank] = blanks - residuals
            best, error = surface, own
    return best


def _check_orientation(
    logs: Floats, plate_map: PlateMap, grid: Grid, path: Path, *, is_stated: bool
) -> list[Note]:
    """Refuse a plate whose colours follow its map only when A1 is put in another corner."""
    others = {
        "top-right": "at the other end of its row",
        "bottom-left": "at the other end of its column",
        "bottom-right": "in the opposite corner",
    }
    misfits = {
        corner: _misfit(logs[_from_corner(grid, corner).ravel()][plate_map.wells], plate_map)
        for corner in ("top-left", *others)
    }
    as_is, best = misfits["top-left"], min(others, key=misfits.__getitem__)
    if misfits[best] > _GOOD_MISFIT or as_is < _MISFIT_RATIO * max(misfits[best], 0.005):
        return []
    if is_stated:
        text = f"The colours would fit the map better with A1 {others[best]}. Check the photo."
        return [Note("doubtful_a1", text)]
    doubt = (
        f"colours fit the map far better with A1 at the {best.replace('-', ' ')} of the photo "
        f"than at the top left. Say where it is, with {option('a1', best)} or "
        f"{option('a1', 'top-left')}."
    )
    if as_is > _BAD_MISFIT:
        raise InputError(f"{path}: the {doubt}")
    return [Note("doubtful_a1", f"The {doubt}")]


def _misfit(logs: Floats, plate_map: PlateMap) -> float:
    """The share of the colours' variation that the map leaves unexplained, at its best."""
    from scipy.stats import rankdata

    misfits, is_read = [1.0], ~np.isnan(logs[:, 0])

    def clear_channels(wells: NDArray[np.bool_]) -> Floats:
        """Light alone varies smoothly across empty wells, as a dilution series does."""
        if wells.sum() < _MIN_WELLS_TO_JUDGE:
            return np.empty((0, 0))
        return logs[wells].T[np.ptp(logs[wells], axis=0) > _MIN_CONTRAST]

    for amounts in plate_map.concentrations:
        wells = is_read & ~np.isnan(amounts)
        if len(np.unique(amounts[wells])) > 2:
            ranks = rankdata(amounts[wells])
            misfits += [
                1 - np.corrcoef(ranks, rankdata(c))[0, 1] ** 2 for c in clear_channels(wells)
            ]
    wells = is_read & (np.array(plate_map.labels) != "")
    names, groups = np.unique(np.array(plate_map.labels)[wells], return_inverse=True)
    if not plate_map.concentrations and 1 < len(names) <= len(groups) / 2:
        for channel in clear_channels(wells):
            means = np.bincount(groups, channel) / np.bincount(groups)
            within = np.var(channel - means[groups], ddof=len(names))
            misfits.append(within / np.var(channel, ddof=1))
    return float(min(misfits))


def _names(plate_map: PlateMap, grid: Grid, chosen: NDArray[np.bool_]) -> str:
    return listed([grid.well_names[well] for well in plate_map.wells[chosen]])


def _exposure_notes(colours: Floats, plate_map: PlateMap, grid: Grid) -> list[Note]:
    notes = []
    if (bright := plate_map.is_blank & (colours >= OVEREXPOSED).any(axis=1)).any():
        text = (
            f"The blank is overexposed in {_names(plate_map, grid, bright)}, which makes every "
            "absorbance too low. A shorter exposure would mend it."
        )
        notes.append(Note("overexposed_blank", text))
    if (dark := colours.min(axis=1) < _TOO_DARK).any():
        text = (
            f"A channel is nearly black in {counted(int(dark.sum()), 'well')}, so its absorbance "
            f"is rough there: {_names(plate_map, grid, dark)}."
        )
        notes.append(Note("dark_wells", text))
    return notes


def _uneven_light_notes(colours: SpotColours, plate_map: PlateMap) -> list[Note]:
    """A shadow falls on all channels, and a neighbour's dye only on some."""
    logs = np.log10(colours.background[plate_map.wells])
    if not (spread := np.ptp(logs, axis=0).min()) > _UNEVEN_ABSORBANCE:
        return []
    text = (
        f"The plate between the wells is {1 - 10**-spread:.0%} darker in some parts than in "
        f"others. If the light is that uneven, it passes for an absorbance of up to {spread:.2f}. "
        "Blank wells in all parts of the plate would let it be corrected."
    )
    return [Note("uneven_light", text)]


def _blank_notes(absorbances: Floats, plate_map: PlateMap, grid: Grid) -> list[Note]:
    notes, is_read = [], ~np.isnan(absorbances[:, 0])
    blanks, others = (absorbances[is_read & (plate_map.is_blank == each)] for each in (True, False))
    is_odd = np.abs(absorbances - np.median(blanks, axis=0)).max(axis=1) > _UNEVEN_ABSORBANCE
    if (is_odd := is_odd & plate_map.is_blank).any():
        text = (
            f"These blanks differ from the median blank by over {_UNEVEN_ABSORBANCE} in "
            f"absorbance: {_names(plate_map, grid, is_odd)}. Check them in the photo."
        )
        notes.append(Note("uneven_blanks", text))
    if len(others) and np.mean(others.sum(axis=1) < -_MIN_CONTRAST) > 0.5:
        text = (
            "Most wells are lighter than the blank. That is right for an assay that bleaches. "
            "Otherwise, check where A1 is."
        )
        notes.append(Note("lighter_than_blank", text))
    return notes
