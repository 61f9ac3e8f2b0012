"""The report and the figures of `sensor read` for a plate, drawn from the result's tables."""

from pathlib import Path
from typing import Any

from ordomics.io.tsv import read_tsv
from ordomics.report.page import write_page
from ordomics.report.sensor_photos import photo_data
from ordomics.report.style import AXIS, COLOUR_BAR, DIVERGING, TEMPLATE, Spec
from ordomics.results.records import PlateRecord
from ordomics.results.result import REPORT
from ordomics.results.spot_tables import ABSORBANCES, FLAGS, RESPONSES, SPOTS, Thumbnail

_CHANNELS = ("red", "green", "blue")

Rows = list[dict[str, str]]


def write_plate_report(folder: Path, record: PlateRecord, thumbnail: Thumbnail) -> None:
    spots, wells = list(read_tsv(folder / SPOTS)), list(read_tsv(folder / RESPONSES))
    about = [name for name in wells[0] if name not in ("sample", *ABSORBANCES)]
    about = [name for name in about if any(well[name] for well in wells)]
    data: dict[str, Any] = {
        "photo": photo_data(spots, thumbnail),
        "names": [spot["well"] for spot in spots],
        "blanks": record.blanks,
        "headings": [name.removeprefix("meta_") for name in about],
        "wells": [
            {
                "name": well["sample"],
                "about": [well[name] for name in about],
                "absorbances": [well[name] for name in ABSORBANCES],
            }
            for well in wells
        ],
        "figures": absorbance_figures(spots, wells),
        "channel": record.strongest_channel,
    }
    write_page(folder / REPORT, "plate.html", run=record, data=data, flags=FLAGS)


def absorbance_figures(spots: Rows, wells: Rows) -> dict[str, Spec]:
    """For each channel, the absorbances laid out as the plate. All share one scale of colours."""
    n_rows, n_cols = int(spots[-1]["row"]), int(spots[-1]["col"])
    names = [[spot["well"] for spot in spots[row * n_cols :][:n_cols]] for row in range(n_rows)]
    values = {
        channel: {well["sample"]: float(well[column]) for well in wells if well[column]}
        for channel, column in zip(_CHANNELS, ABSORBANCES, strict=True)
    }
    top = max(0.05, *(abs(value) for each in values.values() for value in each.values()))
    pitch = max(12, min(52, 720 // n_cols))
    axis = AXIS | {"type": "category", "showline": False, "ticks": "", "constrain": "domain"}
    layout = {
        "template": TEMPLATE,
        "width": pitch * n_cols + 180,
        "height": max(pitch * n_rows, 160) + 70,
        "xaxis": axis | {"side": "top"},
        "yaxis": axis | {"autorange": "reversed", "scaleanchor": "x"},
    }
    plate = {
        "type": "heatmap",
        "x": [str(column + 1) for column in range(n_cols)],
        "y": [row[0].removesuffix("1") for row in names],
        "colorscale": DIVERGING,
        "zmin": -top,
        "zmax": top,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "hovertemplate": "%{y}%{x}: %{z:.4f}<extra></extra>",
        "texttemplate": "%{text}" if pitch > 40 else "",
    }
    figures = {}
    for channel, known in values.items():
        own = {
            "z": [[known.get(name) for name in row] for row in names],
            "text": [[f"{known[n]:z.3f}" if n in known else "" for n in row] for row in names],
            "colorbar": COLOUR_BAR | {"title": {"text": f"Absorbance,<br>{channel}"}},
        }
        figures[channel] = {"data": [plate | own], "layout": layout}
    return figures
