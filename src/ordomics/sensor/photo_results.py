"""The results of `sensor locate`, `sensor read` and `sensor simulate`."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ordomics.errors import InputError
from ordomics.io.names import listed, quoted
from ordomics.io.tsv import Cell, unescape, write_tsv
from ordomics.report.sensor.difference_map import difference_map, difference_png, map_figure
from ordomics.results.result import Result
from ordomics.sensor.colour import magnitudes
from ordomics.sensor.grid import parse_grid
from ordomics.sensor.images import Floats
from ordomics.sensor.layout import Layout
from ordomics.sensor.pairs import Photo, Reading

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

SPOTS = "spots.tsv"
RESPONSES = "responses.tsv"
MAGNITUDES = "magnitudes.tsv"
MAPS = "maps"

_SPOT_COLUMNS = ["image", "spot", "row", "col", "x", "y", "R", "G", "B", "flags"]
_NUMBER_COLUMN = re.compile(r"spot|row|col|[xyRGB]|s\d+(_[RGB])?")


def write_spots(folder: Path, photos: Iterable[tuple[str, str, Photo]], layout: Layout) -> None:
    """Each photo comes with its sample and its moment."""
    rows = (
        [*row, sample, moment] for sample, moment, photo in photos for row in _spots(photo, layout)
    )
    write_tsv(folder / SPOTS, [*_SPOT_COLUMNS, "dye", "sample", "moment"], rows)


def _spots(photo: Photo, layout: Layout) -> Iterator[list[Cell]]:
    for spot, (column, row) in enumerate(photo.placement.grid.nodes.tolist()):
        numbers = _cells(np.append(photo.placement.centres[spot], photo.colours.spots[spot]))
        flags = ",".join(photo.colours.flags[spot] + ["left_out"] * int(layout.is_left_out[spot]))
        yield [str(photo.path), spot + 1, row + 1, column + 1, *numbers, flags, layout.dyes[spot]]


def _cells(numbers: Floats) -> list[Cell]:
    return (numbers.ravel().round(2) + 0.0).tolist()  # Adding zero turns -0.0 into 0.0.


def write_responses(
    folder: Path, readings: list[Reading], layout: Layout, map_range: list[float]
) -> None:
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
        # The number keeps apart names that differ only in what a file's name cannot hold.
        name = re.sub(r"[^\w-]+", "_", pair.sample)[:50]
        png = difference_png(differences, grid, map_range)
        (folder / MAPS / f"{number:03}_{name}.png").write_bytes(png)
    write_tsv(folder / RESPONSES, about + channels, changes)
    write_tsv(folder / MAGNITUDES, about + grid.spot_names, sizes)
    write_spots(folder, photos, layout)


class _Tables(Result):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.run['summary'][0]}>"

    def _repr_html_(self) -> str:
        from ordomics.report.sensor.photos import summary_html

        return summary_html(self.run)

    def _frame(self, name: str) -> pd.DataFrame:
        """Text stays text: a sample may be called 007 or NA."""
        import pandas as pd

        with self._file(name).open(encoding="utf-8-sig", newline="") as file:
            header, *rows = ([*map(unescape, row)] for row in csv.reader(file, delimiter="\t"))
        frame = pd.DataFrame(rows, columns=header)
        return frame.apply(
            lambda cells: pd.to_numeric(cells) if _NUMBER_COLUMN.fullmatch(cells.name) else cells
        )


class Spots(_Tables):
    """The spots of one photo."""

    def to_frame(self) -> pd.DataFrame:
        """Each spot's place, colour and flags."""
        return self._frame(SPOTS)


class Responses(_Tables):
    """How each spot of each sample changed."""

    @property
    def failures(self) -> list[str]:
        """A message for each pair that could not be read."""
        return self.run["failures"]

    def to_frame(self) -> pd.DataFrame:
        """After minus before, one sample a row."""
        return self._frame(RESPONSES).set_index("sample")

    def magnitudes(self) -> pd.DataFrame:
        """The length of each spot's change, one sample a row."""
        return self._frame(MAGNITUDES).set_index("sample")

    def spots(self) -> pd.DataFrame:
        """Each spot's place, colour and flags in each photo."""
        return self._frame(SPOTS)

    def plot(self, sample: str | None = None) -> go.Figure:
        """The difference map of a sample: by default of the first."""
        changes = self.to_frame().filter(regex=r"^s\d+_[RGB]$")
        sample = changes.index[0] if sample is None else sample
        if sample not in changes.index:
            raise InputError(f"{quoted(sample)} is not among {listed(list(changes.index))}.")
        grid, map_range = parse_grid(self.run["options"]["grid"]), self.run["map_range"]
        differences = changes.loc[sample].to_numpy(float).reshape(-1, 3)
        return map_figure(difference_map(differences, grid, map_range))


class Simulation(_Tables):
    """Simulated photos. ``samples.tsv``, ``train.tsv`` and ``test.tsv`` in its folder list them."""

    def to_frame(self) -> pd.DataFrame:
        """The sample sheet of all the pairs."""
        return self._frame("samples.tsv")
