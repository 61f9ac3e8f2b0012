"""The results of `sensor locate`, `sensor read` and `sensor simulate`, and how they are written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.names import listed, quoted
from ordomics.io.tsv import Cell, write_tsv
from ordomics.report.plate import absorbance_figures
from ordomics.report.sensor_photos import picture_figure, spots_figure, summary_html
from ordomics.results.result import Result
from ordomics.results.spot_tables import (
    ABSORBANCES,
    MAGNITUDES,
    MAPS,
    RESPONSES,
    SAMPLES,
    SPOTS,
    map_file,
    read_rows,
)
from ordomics.sensor.colour import magnitudes
from ordomics.sensor.grid import Grid, parse_grid
from ordomics.sensor.images import Image, encode
from ordomics.sensor.pairs import MeasuredPair, MeasuredPhoto
from ordomics.sensor.plate import MeasuredPlate
from ordomics.sensor.sheet import DyeLayout

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

_SPOT_COLUMNS = ["image", "spot", "row", "col", "x", "y", "R", "G", "B", "flags"]
_NUMBER_COLUMN = re.compile(r"spot|row|col|[xyRGB]|s\d+(_[RGB])?|absorbance_[RGB]")
_GREY = (150, 150, 150)
_CAPTION_HEIGHT = 30
_PRINT_ZOOM = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class _PhotoResult(Result):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.run['summary'][0]}>"

    def _repr_html_(self) -> str:
        return summary_html(self.run)

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(read_rows(self._file(name)))
        return frame.apply(
            lambda cells: pd.to_numeric(cells) if _NUMBER_COLUMN.fullmatch(cells.name) else cells
        )


class Spots(_PhotoResult):
    """The numbered spots of one photo, as `locate_spots` returns them.

    Attributes
    ----------
    folder : Path
        The result folder, which holds ``spots.tsv``.
    run : dict
        The content of ``run.json``: the options, the inputs, the notes and the methods.

    Examples
    --------
    >>> import ordomics
    >>> photos = ordomics.simulate_sensor()
    >>> image = photos.folder / "photos" / "simulated_styrene_01_before.jpg"
    >>> spots = ordomics.locate_spots(image, grid="6x6").to_frame()
    >>> spots.loc[7, ["spot", "row", "col"]].astype(int).tolist()
    [8, 2, 2]
    """

    def to_frame(self) -> pd.DataFrame:
        """Give the place, colour and flags of each spot.

        Returns
        -------
        DataFrame
            One spot a row. ``spot``, ``row`` and ``col`` count from 1 at the top left, ``x`` and
            ``y`` are its centre in pixels, and ``R``, ``G`` and ``B`` run from 0 to 255. ``flags``
            names any fault, such as ``glare``, and ``dye`` comes from the layout.
        """
        return self._frame(SPOTS)

    def figures(self) -> dict[str, go.Figure]:
        """The numbered spots, in their places and colours, under the name ``spots``."""
        return {"spots": spots_figure(list(read_rows(self._file(SPOTS))))}


class Responses(_PhotoResult):
    """How each spot of each sample changed colour, as `read_sensor` returns it.

    `train_sensor` and `predict_sensor` take it as their data. For a plate, a sample is a well, and
    its responses are its absorbances.

    Attributes
    ----------
    folder : Path
        The result folder, which holds ``responses.tsv``, ``magnitudes.tsv``, ``spots.tsv`` and
        the difference maps in ``maps``. That of a plate holds the first and the third.
    run : dict
        The content of ``run.json``: the options, the inputs, the notes and the methods.
    failures : list of str
        A message for each pair of photos that could not be read.

    Examples
    --------
    >>> import ordomics
    >>> photos = ordomics.simulate_sensor()
    >>> responses = ordomics.read_sensor(
    ...     before=photos.folder / "photos" / "simulated_styrene_01_before.jpg",
    ...     after=photos.folder / "photos" / "simulated_styrene_01_after.jpg",
    ...     grid="6x6",
    ... )
    >>> responses.to_frame().columns[:4].tolist()
    ['label', 's01_R', 's01_G', 's01_B']
    >>> figure = responses.plot()
    """

    @property
    def failures(self) -> list[str]:
        """A message for each pair of photos that could not be read."""
        return self.run["failures"]

    def to_frame(self) -> pd.DataFrame:
        """Give each spot's colour after exposure minus its colour before.

        Returns
        -------
        DataFrame
            One sample a row: ``label``, the sheet's other columns as ``meta_*``, then ``s01_R``,
            ``s01_G``, ``s01_B`` and so on. A spot that is left out or cannot be read is NaN.
            A plate has ``absorbance_R``, ``absorbance_G`` and ``absorbance_B`` in their place.
        """
        return self._frame(RESPONSES).set_index("sample")

    def magnitudes(self) -> pd.DataFrame:
        """Give the Euclidean length of each spot's change.

        Returns
        -------
        DataFrame
            One sample a row: ``label``, any ``meta_*`` columns, then ``s01``, ``s02`` and so on.
        """
        if self._is_plate:
            raise InputError("a plate has absorbances, and no magnitudes. Call to_frame().")
        return self._frame(MAGNITUDES).set_index("sample")

    def spots(self) -> pd.DataFrame:
        """Give the place, uncorrected colour and flags of each spot in each photo.

        Returns
        -------
        DataFrame
            The columns of `Spots.to_frame`. ``sample`` and ``moment`` (before or after) say which
            photo a row is from. A plate has ``well`` in place of these and of ``dye``.
        """
        return self._frame(SPOTS)

    def plot(self, sample: str | None = None) -> go.Figure:
        """Draw a difference map: each spot on black, in the colour of its absolute change.

        For a plate, draw all wells' absorbances in the channel that has the strongest.

        Parameters
        ----------
        sample : str, optional
            The sample's name. By default the first sample is drawn.

        Returns
        -------
        plotly.graph_objects.Figure
            The map.
        """
        import plotly.graph_objects as go

        if self._is_plate:
            return self.figures()[f"absorbance-{self.run['strongest_channel']}"]
        changes = self.to_frame().filter(regex=r"^s\d+_[RGB]$")
        sample = changes.index[0] if sample is None else sample
        if sample not in changes.index:
            raise InputError(f"{quoted(sample)} is not among {listed(list(changes.index))}.")
        grid, map_range = parse_grid(self.run["options"]["grid"]), self.run["map_range"]
        differences = changes.loc[sample].to_numpy(float).reshape(-1, 3)
        image = go.Image(z=_difference_map(differences, grid, map_range), hoverinfo="skip")
        return go.Figure(image, {"xaxis": {"visible": False}, "yaxis": {"visible": False}})

    def figures(self) -> dict[str, go.Figure]:
        """Each sample's difference map, fine enough for print, by the name of its file.

        A plate has its absorbances in each channel, such as ``absorbance-green``.
        """
        import plotly.graph_objects as go

        if self._is_plate:
            tables = (list(read_rows(self._file(name))) for name in (SPOTS, RESPONSES))
            channels = absorbance_figures(*tables).items()
            return {f"absorbance-{channel}": go.Figure(figure) for channel, figure in channels}
        changes = self.to_frame().filter(regex=r"^s\d+_[RGB]$")
        grid, map_range = parse_grid(self.run["options"]["grid"]), self.run["map_range"]
        drawn = {}
        for sample, differences in zip(changes.index, changes.to_numpy(float), strict=True):
            image = _difference_map(differences.reshape(-1, 3), grid, map_range, _PRINT_ZOOM)
            height, width = (side // _PRINT_ZOOM for side in image.shape[:2])
            drawn[f"map-{sample}"] = picture_figure(encode(image, ".png"), width, height)
        return drawn

    @property
    def _is_plate(self) -> bool:
        return "plate" in self.run["options"]


class Simulation(_PhotoResult):
    """Simulated photos and their sample sheets, as `simulate_sensor` returns them.

    Attributes
    ----------
    folder : Path
        The result folder. The sheets ``samples.tsv``, ``train.tsv`` and ``test.tsv`` in it list
        the files in ``photos``.
    run : dict
        The content of ``run.json``: the options, the notes and the methods.

    Examples
    --------
    >>> import ordomics
    >>> photos = ordomics.simulate_sensor()
    >>> photos.to_frame().loc[0, "before"]
    'photos/simulated_styrene_01_before.jpg'
    """

    def to_frame(self) -> pd.DataFrame:
        """Give the sample sheet of all the pairs of photos.

        Returns
        -------
        DataFrame
            One pair a row: ``sample``, ``before``, ``after`` and ``label``. The paths are relative
            to `folder`.
        """
        return self._frame(SAMPLES)


def write_spots(
    folder: Path, photos: Iterable[tuple[str, str, MeasuredPhoto]], layout: DyeLayout
) -> None:
    """Write ``spots.tsv``. Each photo comes after its sample and its moment, before or after."""
    rows = (
        [*row, dye, sample, moment]
        for sample, moment, photo in photos
        for row, dye in zip(_spot_rows(photo, layout.is_left_out), layout.dyes, strict=True)
    )
    write_tsv(folder / SPOTS, [*_SPOT_COLUMNS, "dye", "sample", "moment"], rows)


def write_plate(folder: Path, plate: MeasuredPlate) -> None:
    """Write a plate's ``responses.tsv``, with the listed wells, and ``spots.tsv``, with all."""
    plate_map, names = plate.plate_map, plate.photo.placement.grid.well_names
    about = zip(plate_map.wells, plate_map.labels, *plate_map.meta.values(), strict=True)
    rows = (
        [names[well], *texts, *_cells(absorbances, digits=5)]
        for (well, *texts), absorbances in zip(about, plate.absorbances, strict=True)
    )
    write_tsv(folder / RESPONSES, ["sample", "label", *plate_map.meta, *ABSORBANCES], rows)
    spots = _spot_rows(plate.photo, ~np.isin(np.arange(len(names)), plate_map.wells))
    wells = ([*row, name] for row, name in zip(spots, names, strict=True))
    write_tsv(folder / SPOTS, [*_SPOT_COLUMNS, "well"], wells)


def _spot_rows(photo: MeasuredPhoto, is_left_out: NDArray[np.bool_]) -> Iterator[list[Cell]]:
    for spot, (column, row) in enumerate(photo.placement.grid.nodes.tolist()):
        numbers = _cells(np.append(photo.placement.centres[spot], photo.colours.spots[spot]))
        flags = ",".join(photo.colours.flags[spot] + ["left_out"] * int(is_left_out[spot]))
        yield [str(photo.path), spot + 1, row + 1, column + 1, *numbers, flags]


def _cells(numbers: Floats, digits: int = 2) -> list[Cell]:
    return (numbers.ravel().round(digits) + 0.0).tolist()  # Adding zero turns -0.0 into 0.0.


def write_responses(
    folder: Path, readings: list[MeasuredPair], layout: DyeLayout, map_range: list[float]
) -> None:
    """Write the three tables of `read_sensor`, and each sample's difference map."""
    grid = readings[0].before.placement.grid
    about = ["sample", "label", *readings[0].pair.meta]
    channels = [f"{spot}_{channel}" for spot in grid.spot_names for channel in "RGB"]
    changes, sizes, photos = [], [], []
    (folder / MAPS).mkdir()
    for number, (pair, before, after, differences, _) in enumerate(readings, 1):
        texts = [pair.sample, pair.label, *pair.meta.values()]
        changes.append([*texts, *_cells(differences)])
        sizes.append([*texts, *_cells(magnitudes(differences))])
        photos += [(pair.sample, "before", before), (pair.sample, "after", after)]
        png = encode(_difference_map(differences, grid, map_range), ".png")
        (folder / map_file(number, pair.sample)).write_bytes(png)
    write_tsv(folder / RESPONSES, about + channels, changes)
    write_tsv(folder / MAGNITUDES, about + grid.spot_names, sizes)
    write_spots(folder, photos, layout)


def _difference_map(
    differences: Floats, grid: Grid, map_range: Sequence[float], zoom: int = 1
) -> Image:
    """Draw the numbered map, with its range written below it. A spot with no value is a cross."""
    pitch = zoom * int(np.clip(1500 // max(grid), 32, 64))
    low, high = map_range
    colours = 255 * ((np.abs(differences) - low) / (high - low)).clip(0, 1)
    size = grid.rows * pitch + zoom * _CAPTION_HEIGHT, max(grid.cols * pitch, zoom * 300), 3
    image = np.zeros(size, np.uint8)
    centres = (grid.nodes * pitch + pitch // 2).tolist()
    for colour, (x, y) in zip(colours, centres, strict=True):
        if np.isnan(colour).any():
            cv2.drawMarker(image, (x, y), _GREY, cv2.MARKER_TILTED_CROSS, pitch // 3, zoom)
        else:
            cv2.circle(image, (x, y), pitch * 3 // 8, np.rint(colour).tolist(), -1, cv2.LINE_AA)
    for number, (x, y) in enumerate(centres, 1):
        # The number stands in the corner, so that the spot's colour shows.
        corner, scale = (x - pitch * 15 // 32, y - pitch * 10 // 32), max(pitch / 170, zoom / 4)
        cv2.putText(image, str(number), corner, _FONT, scale, (220, 220, 220), 1, cv2.LINE_AA)
    caption = f"|change| {low:g}-{high:g} shown as 0-255"
    cv2.putText(image, caption, (8 * zoom, size[0] - 10 * zoom), _FONT, zoom / 2, _GREY, 1)
    return image
