"""The reports of `sensor locate`, `sensor read` and `sensor simulate`."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from ordomics.report.page import render_fragment, write_page
from ordomics.report.sensor.difference_map import difference_png
from ordomics.results.folder import RunRecord
from ordomics.sensor.colour import FLAGS, magnitudes
from ordomics.sensor.images import Floats
from ordomics.sensor.layout import Layout
from ordomics.sensor.pairs import Photo, Reading
from ordomics.sensor.sheet import Pair

_MOST_SAMPLES = 200
_MOST_SPOTS = 40_000


def write_locate_report(path: Path, photo: Photo, layout: Layout, run: RunRecord) -> None:
    data = {"photo": _photo(photo), **_array(photo, layout)}
    write_page(path, "sensor_locate.html", run=run, data=data, flags=FLAGS, name=photo.path.name)


def write_read_report(path: Path, readings: list[Reading], layout: Layout, run: RunRecord) -> None:
    shown = readings[: min(_MOST_SAMPLES, _MOST_SPOTS // len(layout.dyes))]
    samples = [_sample(each, run["map_range"]) for each in shown]
    data = {"samples": samples, **_array(readings[0].before, layout)}
    write_page(path, "sensor_read.html", run=run, data=data, flags=FLAGS)


def write_simulation_report(path: Path, pairs: list[Pair], run: RunRecord) -> None:
    examples = {
        pair.label: [
            _address(each.read_bytes(), "jpeg") for each in (pair.before, pair.after) if each
        ]
        for pair in pairs
    }
    write_page(path, "sensor_simulate.html", run=run, data={}, examples=examples)


def summary_html(run: RunRecord) -> str:
    return render_fragment("sensor_photo_summary.html", run=run)


def _array(photo: Photo, layout: Layout) -> dict[str, Any]:
    return {
        "cols": photo.placement.grid.cols,
        "dyes": layout.dyes,
        "isLeftOut": layout.is_left_out.tolist(),
    }


def _sample(reading: Reading, map_range: list[float]) -> dict[str, Any]:
    png = difference_png(reading.differences, reading.before.placement.grid, map_range)
    return {
        "name": reading.pair.sample,
        "label": reading.pair.label,
        "map": _address(png, "png"),
        "before": _photo(reading.before),
        "after": _photo(reading.after),
        "changes": _numbers(reading.differences),
        "magnitudes": _numbers(magnitudes(reading.differences)),
    }


def _photo(photo: Photo) -> dict[str, Any]:
    placement = photo.placement
    return {
        "name": photo.path.name,
        "image": _address(photo.preview, "jpeg"),
        "width": photo.width,
        "height": photo.height,
        "centres": _numbers(placement.centres),
        "pitch": float(np.median(placement.pitches)),
        "radii": _numbers(placement.radius * placement.pitches),
        "colours": _numbers(photo.colours.spots),
        "flags": photo.colours.flags,
    }


def _numbers(numbers: Floats) -> list[Any]:
    """As in the tables, with None for NaN."""
    return np.ma.masked_invalid(numbers.round(2)).tolist()


def _address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
