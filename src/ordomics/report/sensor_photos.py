"""The reports of `sensor locate`, `sensor read` and `sensor simulate`.

Each is drawn from the tables and pictures that are already in the result's folder.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordomics.io.tsv import read_tsv
from ordomics.report.page import write_page
from ordomics.report.style import INK, MISSING, PALETTE, TEMPLATE, Spec, plotly_text, shortened
from ordomics.results.records import ArrayRecord, RunRecord
from ordomics.results.result import REPORT
from ordomics.results.spot_tables import (
    FLAGS,
    MAGNITUDES,
    RESPONSES,
    SAMPLES,
    SPOTS,
    Thumbnail,
    map_file,
)

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MAX_SAMPLES = 200
_MAX_SPOTS = 40_000
_TEMPLATE = "sensor_photos.html"


def write_locate_report(folder: Path, record: RunRecord, thumbnail: Thumbnail) -> None:
    spots = list(read_tsv(folder / SPOTS))
    data = {"photo": photo_data(spots, thumbnail), **_array(spots)}
    write_page(folder / REPORT, _TEMPLATE, run=record, data=data, flags=FLAGS)


def write_read_report(
    folder: Path, record: ArrayRecord, thumbnails: Sequence[tuple[Thumbnail, Thumbnail]]
) -> None:
    """``thumbnails`` holds each pair's photos before and after, in the order of the tables."""
    n_shown = min(_MAX_SAMPLES, _MAX_SPOTS // len(record.dyes))
    rows = zip(read_tsv(folder / RESPONSES), read_tsv(folder / MAGNITUDES), thumbnails, strict=True)
    by_photo = groupby(read_tsv(folder / SPOTS), itemgetter("sample", "moment"))
    photos = (list(spots) for _, spots in by_photo)
    samples = []
    for number, (changes, magnitudes, (before, after)) in enumerate(islice(rows, n_shown), 1):
        spots_before, spots_after = next(photos), next(photos)
        names = [name for name in magnitudes if re.fullmatch(r"s\d+", name)]
        png = (folder / map_file(number, changes["sample"], changes.get("time"))).read_bytes()
        samples.append(
            {
                "name": changes["sample"],
                "time": changes.get("time"),
                "label": changes["label"],
                "map": _data_url(png, "png"),
                "before": photo_data(spots_before, before),
                "after": photo_data(spots_after, after),
                "changes": [_numbers(changes, (f"{name}_{c}" for c in "RGB")) for name in names],
                "magnitudes": _numbers(magnitudes, names),
            }
        )
    courses = time_course_figures(list(islice(read_tsv(folder / MAGNITUDES), n_shown)), record.dyes)
    data = {"samples": samples, "courses": list(courses.items()), **_array(spots_before)}
    data["references"] = (record.options["references"] or "").split(",")
    write_page(folder / REPORT, _TEMPLATE, run=record, data=data, flags=FLAGS)


def write_simulation_report(folder: Path, record: RunRecord) -> None:
    one_of_each = {row["label"]: row for row in read_tsv(folder / SAMPLES)}
    examples = {
        gas: [_data_url((folder / row[each]).read_bytes(), "jpeg") for each in ("before", "after")]
        for gas, row in one_of_each.items()
    }
    write_page(folder / REPORT, _TEMPLATE, run=record, data={}, examples=examples)


def picture_figure(png: bytes, width: int, height: int) -> go.Figure:
    """A figure that is one picture, from edge to edge."""
    import plotly.graph_objects as go

    place = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "sizex": 1, "sizey": 1}
    layout = {
        "images": [place | {"source": _data_url(png, "png")}],
        "margin": dict.fromkeys("lrtb", 0),
        **{axis: {"visible": False} for axis in ("xaxis", "yaxis")},
    }
    return go.Figure(layout=layout | {"template": TEMPLATE, "width": width, "height": height})


def spots_figure(spots: list[dict[str, str]]) -> go.Figure:
    """The rows of ``spots.tsv`` as numbered discs. A result does not keep the photo itself."""
    import plotly.graph_objects as go

    x, y = zip(*(_numbers(spot, "xy") for spot in spots), strict=True)
    fills = [f"rgb({row['R']},{row['G']},{row['B']})" if row["R"] else "white" for row in spots]
    discs = go.Scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=[
            "<br>".join(filter(None, [spot["spot"], plotly_text(shortened(spot["dye"], 16))]))
            for spot in spots
        ],
        textposition="top center",
        cliponaxis=False,
        marker={"color": fills, "size": 24, "line": {"color": INK, "width": 0.5}},
    )
    pitch = 100 if any(spot["dye"] for spot in spots) else 56
    side = 160 + pitch * max(int(spots[-1]["row"]), int(spots[-1]["col"]))
    layout = {
        "xaxis": {"title": {"text": "x (pixels)"}},
        "yaxis": {"title": {"text": "y (pixels)"}, "scaleanchor": "x", "autorange": "reversed"},
    }
    return go.Figure(discs, layout | {"template": TEMPLATE, "width": side, "height": side})


def time_course_figures(magnitudes: list[dict[str, str]], dyes: list[str]) -> dict[str, Spec]:
    """For each sample of a timed sheet, its spots' magnitudes. The largest few are named."""
    figures = {}
    names = [f"s{number:02}" for number in range(1, len(dyes) + 1)]
    for sample, group in groupby(
        (row for row in magnitudes if "time" in row), itemgetter("sample")
    ):
        rows = list(group)
        curves = list(zip(*(_numbers(row, names) for row in rows), strict=True))
        peaks = [max(filter(None, curve), default=0) for curve in curves]
        lines = [
            {
                "type": "scatter",
                "mode": "lines+markers",
                "x": [float(row["time"]) for row in rows],
                "y": curves[spot],
                "name": plotly_text(f"{spot + 1} {shortened(dyes[spot], 30)}".strip()),
                "line": {"color": PALETTE[rank] if rank < len(PALETTE) else MISSING, "width": 1.5},
                "marker": {"size": 5},
                "showlegend": rank < len(PALETTE),
                "zorder": int(rank < len(PALETTE)),
            }
            for rank, spot in enumerate(sorted(range(len(dyes)), key=lambda spot: -peaks[spot]))
        ]
        layout = {
            "template": TEMPLATE,
            "width": 720,
            "height": 360,
            "legend": {"title": {"text": "Spot"}},
            "xaxis": {"title": {"text": "Time"}},
            "yaxis": {"title": {"text": "Change of colour (levels)"}, "rangemode": "tozero"},
        }
        figures[sample] = {"data": lines, "layout": layout}
    return figures


def _array(spots: list[dict[str, str]]) -> dict[str, Any]:
    return {
        "cols": int(spots[-1]["col"]),
        "dyes": [spot["dye"] for spot in spots],
        "isLeftOut": ["left_out" in spot["flags"].split(",") for spot in spots],
    }


def photo_data(spots: list[dict[str, str]], thumbnail: Thumbnail) -> dict[str, Any]:
    return {
        "name": Path(spots[0]["image"]).name,
        "image": _data_url(thumbnail.jpeg, "jpeg"),
        "width": thumbnail.width,
        "height": thumbnail.height,
        "centres": [_numbers(spot, "xy") for spot in spots],
        "pitch": thumbnail.pitch,
        "radii": thumbnail.radii.round(2).tolist(),
        "colours": [_numbers(spot, "RGB") for spot in spots],
        # The page says once that a spot is left out, and not for each of its photos.
        "flags": [
            [flag for flag in spot["flags"].split(",") if flag not in ("", "left_out")]
            for spot in spots
        ],
    }


def _numbers(row: dict[str, str], columns: Iterable[str]) -> list[float | None]:
    return [float(row[name]) if row[name] else None for name in columns]


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
