"""The results of `sensor locate`, `sensor read` and `sensor simulate`, and how they are written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.names import listed, quoted
from ordomics.io.tsv import Cell, read_tsv, write_tsv
from ordomics.report.page import paragraphs_html
from ordomics.report.plate import absorbance_figures
from ordomics.report.sensor_photos import picture_figure, spots_figure, time_course_figures
from ordomics.results.records import ArrayRecord, PlateRecord, ReadingRecord
from ordomics.results.result import Result
from ordomics.results.spot_tables import (
    ABSORBANCES,
    CHANGES,
    MAGNITUDES,
    MAPS,
    RESPONSES,
    SAMPLES,
    SPOTS,
    map_file,
)
from ordomics.sensor.photos.colour import magnitudes
from ordomics.sensor.photos.difference_map import difference_map
from ordomics.sensor.photos.grid import parse_grid
from ordomics.sensor.photos.images import Image, encode
from ordomics.sensor.photos.layout import DyeLayout
from ordomics.sensor.photos.pairs import MeasuredPair, MeasuredPhoto
from ordomics.sensor.photos.plate import MeasuredPlate

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

_SPOT_COLUMNS = ["image", "spot", "row", "col", "x", "y", "R", "G", "B", "flags"]
_NUMBER_COLUMN = re.compile(
    r"spot|row|col|time|magnitude|d[RGB]|[xyRGB]|s\d+(_[RGB])?|absorbance_[RGB]"
)
_PRINT_ZOOM = 4


class _PhotoResult(Result):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.record.summary[0]}>"

    def _repr_html_(self) -> str:
        failures = self.record.failures if isinstance(self.record, ReadingRecord) else []
        return paragraphs_html(*self.record.summary, *self.record.notes, *failures)

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(read_tsv(self._file(name)))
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
        return {"spots": spots_figure(list(read_tsv(self._file(SPOTS))))}


class Responses(_PhotoResult):
    """How each spot of each sample changed colour, as `read_sensor` returns it.

    `train_sensor` and `predict_sensor` take it as their data. For a plate, a sample is a well, and
    its responses are its absorbances.

    Attributes
    ----------
    folder : Path
        The result folder, which holds ``responses.tsv``, ``spots.tsv`` and, but for a plate,
        ``magnitudes.tsv``, ``changes.tsv`` and the difference maps in ``maps``.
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

    record: ArrayRecord | PlateRecord

    @property
    def failures(self) -> list[str]:
        """A message for each pair of photos that could not be read."""
        return self.record.failures

    def to_frame(self) -> pd.DataFrame:
        """Give each spot's colour after exposure minus its colour before.

        Returns
        -------
        DataFrame
            One sample a row: ``label``, the sheet's other columns as ``meta_*``, then ``s01_R``,
            ``s01_G``, ``s01_B`` and so on. A spot that is left out or cannot be read is NaN.
            A time course has a row for each ``time``.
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
        if isinstance(self.record, PlateRecord):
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

    def plot(self, sample: str | None = None, time: float | None = None) -> go.Figure:
        """Draw a difference map: each spot on black, in the colour of its absolute change.

        For a plate, draw all wells' absorbances in the channel that has the strongest.

        Parameters
        ----------
        sample : str, optional
            The sample's name. By default the first sample is drawn.
        time : float, optional
            The time of the photo, in a time course. By default it is the last.

        Returns
        -------
        plotly.graph_objects.Figure
            The map.
        """
        import plotly.graph_objects as go

        if isinstance(self.record, PlateRecord):
            return self.figures()[f"absorbance-{self.record.strongest_channel}"]
        table = self.to_frame()
        sample = table.index[0] if sample is None else sample
        if sample not in table.index:
            raise InputError(f"{quoted(sample)} is not among {listed(list(table.index.unique()))}.")
        rows = table.loc[[sample]]
        if time is not None:
            if "time" not in rows or not (rows["time"] == time).any():
                raise InputError(f"{quoted(sample)} has no photo at time {time}.")
            rows = rows[rows["time"] == time]
        image = go.Image(z=next(_maps(self.record, rows.tail(1))), hoverinfo="skip")
        return go.Figure(image, {"xaxis": {"visible": False}, "yaxis": {"visible": False}})

    def figures(self) -> dict[str, go.Figure]:
        """Each sample's difference map, fine enough for print, by the name of its file.

        A time course also has its spots' magnitudes against time, as ``time-course-`` and its
        name. A plate has its absorbances in each channel, such as ``absorbance-green``.
        """
        import plotly.graph_objects as go

        if isinstance(self.record, PlateRecord):
            tables = (list(read_tsv(self._file(name))) for name in (SPOTS, RESPONSES))
            channels = absorbance_figures(*tables).items()
            return {f"absorbance-{channel}": go.Figure(figure) for channel, figure in channels}
        rows, drawn = list(read_tsv(self._file(MAGNITUDES))), {}
        for row, image in zip(rows, _maps(self.record, self.to_frame(), _PRINT_ZOOM), strict=True):
            height, width = (side // _PRINT_ZOOM for side in image.shape[:2])
            name = f"map-{row['sample']}" + (f"-{row['time']}" if "time" in row else "")
            drawn[name] = picture_figure(encode(image, ".png"), width, height)
        for sample, course in time_course_figures(rows, self.record.dyes).items():
            drawn[f"time-course-{sample}"] = go.Figure(course)
        return drawn


def _maps(record: ArrayRecord, rows: pd.DataFrame, zoom: int = 1) -> Iterator[Image]:
    grid = parse_grid(record.options["grid"])
    for changes in rows.filter(regex=r"^s\d+_[RGB]$").to_numpy(float):
        yield difference_map(changes.reshape(-1, 3), grid, record.map_range, record.dyes, zoom)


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
    folder: Path, photos: list[tuple[dict[str, Cell], MeasuredPhoto]], layout: DyeLayout
) -> None:
    """Write ``spots.tsv``. Each photo comes after the cells that say which it is."""
    rows = (
        [*row, dye, *about.values()]
        for about, photo in photos
        for row, dye in zip(_spot_rows(photo, layout.is_left_out), layout.dyes, strict=True)
    )
    write_tsv(folder / SPOTS, [*_SPOT_COLUMNS, "dye", *photos[0][0]], rows)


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
    """Write the tables of `read_sensor`, and each pair's difference map."""
    grid = readings[0].before.placement.grid
    changes, sizes, by_spot, photos = [], [], [], []
    (folder / MAPS).mkdir()
    for number, (pair, before, after, differences, *_) in enumerate(readings, 1):
        time: dict[str, Cell] = {}
        if pair.time is not None:
            time["time"] = int(pair.time) if pair.time.is_integer() else pair.time
        about = {"sample": pair.sample, "label": pair.label, **time, **pair.meta}
        lengths = magnitudes(differences)
        changes.append([*about.values(), *_cells(differences)])
        sizes.append([*about.values(), *_cells(lengths)])
        by_spot += [
            [*about.values(), spot + 1, layout.dyes[spot], *_cells(numbers)]
            for spot, numbers in enumerate(np.column_stack([differences, lengths]))
        ]
        for moment, photo in (("before", before), ("after", after)):
            photos.append(({"sample": pair.sample, "moment": moment, **time}, photo))
        png = encode(difference_map(differences, grid, map_range, layout.dyes), ".png")
        (folder / map_file(number, pair.sample, time.get("time"))).write_bytes(png)
    channels = [f"{spot}_{channel}" for spot in grid.spot_names for channel in "RGB"]
    write_tsv(folder / RESPONSES, [*about, *channels], changes)
    write_tsv(folder / MAGNITUDES, [*about, *grid.spot_names], sizes)
    write_tsv(folder / CHANGES, [*about, "spot", "dye", "dR", "dG", "dB", "magnitude"], by_spot)
    write_spots(folder, photos, layout)
