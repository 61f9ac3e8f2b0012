"""The colours, shapes and axes that the classification figures share."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ordomics.arrays import Floats
from ordomics.report.style import COLOUR_BAR, GREY, PALETTE, Spec, plotly_text, short_labels

# Six colours leave black for what is not a class. With 17 shapes, 102 classes differ.
_COLOURS = PALETTE[:6]
_SHAPES = (
    *("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star"),
    *("triangle-left", "triangle-right", "pentagon", "hourglass", "bowtie", "hexagram"),
    *("diamond-tall", "diamond-wide", "star-square"),
)
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_LONGEST_LABEL = 36
_ROW_HEIGHT = 20

HEIGHT = 420
MAX_LARGE_MARKERS = 500
WHITE_TO_BLUE = [[0, "#f7fbff"], [0.5, "#6baed6"], [1, "#08306b"]]
GUIDE_LINE: Spec = {"color": GREY, "width": 1, "dash": "dot"}
UNIT_AXIS: Spec = {"range": [-0.03, 1.03], "dtick": 0.2, "constrain": "domain"}
DIAGONAL: Spec = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": GUIDE_LINE}


def class_marker(index: int) -> Spec:
    return {"color": _COLOURS[index % len(_COLOURS)], "symbol": _SHAPES[index % len(_SHAPES)]}


def class_line(index: int) -> Spec:
    dash = _DASHES[index // len(_COLOURS) % len(_DASHES)]
    return {"color": class_marker(index)["color"], "dash": dash, "width": 2}


def labels(names: Iterable[str]) -> list[str]:
    """Users' names for an axis or a legend. Long ones lose their middles, but stay distinct."""
    return list(map(plotly_text, short_labels(names, _LONGEST_LABEL)))


def titled(text: str) -> Spec:
    return {"title": {"text": text}}


def column_axis(labels: Sequence[str], title: str) -> Spec:
    """Cells at 0, 1, 2, ...: on an axis of categories, equal names would merge."""
    ticks: Spec = {"tickvals": list(range(len(labels))), "ticktext": list(labels), "ticks": ""}
    ticks["ticklabelstandoff"] = 4
    return titled(title) | ticks | {"showline": False, "range": [-0.5, len(labels) - 0.5]}


def row_axis(labels: Sequence[str], title: str) -> Spec:
    return column_axis(labels, title) | {"range": [len(labels) - 0.5, -0.5]}


def rows_height(n_rows: int, column_names: Sequence[str]) -> int:
    """The height of a heat map, with room below for names that have to be turned."""
    return 110 + _ROW_HEIGHT * max(n_rows, 4) + text_length(column_names)


def text_length(labels: Iterable[str]) -> int:
    """About how many pixels the longest of an axis's labels takes."""
    return 6 * max((len(re.sub(r"</?b>|#\d+;", "", label)) for label in labels), default=0)


def heat_map(values: ArrayLike, hovers: list[list[str]], scale_title: str) -> Spec:
    return {
        "type": "heatmap",
        "z": numbers(values),
        "hovertext": hovers,
        "hoverinfo": "text",
        "xgap": 1,
        "ygap": 1,
        "colorbar": COLOUR_BAR | {"thickness": 10, "title": {"text": scale_title, "side": "right"}},
    }


def share_map(shares: ArrayLike, hovers: list[list[str]], scale_title: str) -> Spec:
    trace = heat_map(shares, hovers, scale_title)
    trace["colorbar"]["tickformat"] = ".0%"
    return trace | {"colorscale": WHITE_TO_BLUE, "zmin": 0, "zmax": 1}


def error_bars(values: Floats, low: Floats, high: Floats) -> Spec:
    reach = {"array": numbers(high - values), "arrayminus": numbers(values - low)}
    return reach | {"thickness": 1, "width": 3}


def numbers(values: ArrayLike) -> list:
    """Short numbers for JSON, which has no NaN. Plotly leaves a gap at None."""
    array = np.asarray(values, dtype=float)
    if array.ndim > 1:
        return [numbers(row) for row in array]
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in array]
