"""The mining report's figures as Plotly objects, to show, restyle or save from Python."""

from collections.abc import Mapping
from typing import Literal

import plotly.graph_objects as go

from ordomics.errors import OptionError
from ordomics.io.matrix import Matrix
from ordomics.report.mining.counts import counts_panel
from ordomics.report.mining.excerpt import Excerpts
from ordomics.report.mining.look import LOOK
from ordomics.report.mining.panels import (
    fits_log_scale,
    heat_panel,
    label_room,
    line_panel,
    view_of,
)
from ordomics.report.style import TEMPLATE, Spec
from ordomics.results.bicluster import Bicluster

_WIDTH = 900
_TOP_MARGIN = 70
_Domain = tuple[float, float]


def bicluster_figure(
    matrix: Matrix,
    bicluster: Bicluster,
    *,
    scale: Literal["linear", "log", "z"] = "linear",
    max_rows: int | None = None,
) -> go.Figure:
    """Line charts with the columns in file order (A) and rising order (B), and a heat map (C).

    ``scale`` is the y axis of the line charts; "z" standardises each gene. A bicluster with more
    than about ``max_rows`` rows (by default 100, fewer past 200 columns) is drawn from a sample,
    and the figure says so.
    """
    if scale not in LOOK["scales"]:
        raise OptionError(f"scale must be 'linear', 'log' or 'z', not {scale!r}.")
    if max_rows is not None and max_rows < 1:
        raise OptionError(f"max_rows must be at least 1, not {max_rows}.")
    view = view_of(matrix, Excerpts(matrix).of(bicluster, max_rows))
    if scale == "log" and not fits_log_scale(view):
        raise OptionError(
            f"Bicluster {bicluster.id} has values of zero or less, which a log scale cannot show. "
            "Use scale='linear' or scale='z'."
        )
    in_file = line_panel(view, rising=False, scale=scale)
    rising = line_panel(view, rising=True, scale=scale)
    for trace in rising["data"]:
        trace["showlegend"] = False
    narrow = len(view.conditions) <= LOOK["lines"]["mostSideBySide"]
    charts = [[in_file, rising]] if narrow else [[in_file], [rising]]
    room_below = label_room(view.conditions) + LOOK["frameHeight"]
    return go.Figure(_arrange([*charts, [heat_panel(view)]], room_below))


def counts_figure(counts: Mapping[tuple[int, int], int]) -> go.Figure:
    """The number of biclusters by columns, with a line for each number, or band, of rows.

    ``counts`` maps (rows, columns) to a number of biclusters.
    """
    return go.Figure(counts_panel(counts))


def _arrange(grid: list[list[Spec]], room_below: int) -> Spec:
    """One figure from rows of panels. Each panel's height includes ``room_below``, for labels."""
    heights = [row[0]["layout"]["height"] for row in grid]
    plot_height = sum(heights) - room_below
    layout = {
        "template": TEMPLATE,
        "width": _WIDTH,
        "height": _TOP_MARGIN + sum(heights),
        "margin": {"t": _TOP_MARGIN, "b": room_below},
        "legend": LOOK["lines"]["legend"] | {"y": 1 + 28 / plot_height},
        "annotations": [],
        "shapes": [],
    }
    figure: Spec = {"data": [], "layout": layout}
    number, top = 0, plot_height
    for row, height in zip(grid, heights, strict=True):
        y = ((top - height + room_below) / plot_height, top / plot_height)
        across = [(0.0, 1.0)] if len(row) == 1 else [(0.0, 0.45), (0.55, 1.0)]
        for panel, x in zip(row, across, strict=True):
            number += 1
            _place(figure, panel, number, x, y)
        top -= height
    return figure


def _place(figure: Spec, panel: Spec, number: int, x: _Domain, y: _Domain) -> None:
    suffix = str(number) if number > 1 else ""
    x_name, y_name = f"x{suffix}", f"y{suffix}"
    for trace in panel["data"]:
        placed = trace | {"xaxis": x_name, "yaxis": y_name}
        if "colorbar" in trace:
            placed["colorbar"] = trace["colorbar"] | {"y": y[1]}
        figure["data"].append(placed)
    layout, own = figure["layout"], panel["layout"]
    layout[f"xaxis{suffix}"] = own["xaxis"] | {"domain": x, "anchor": y_name}
    layout[f"yaxis{suffix}"] = own["yaxis"] | {"domain": y, "anchor": x_name}
    references = {"xref": f"{x_name} domain", "yref": y_name}
    for kind in ("annotations", "shapes"):
        layout[kind] += [item | references for item in own.get(kind, [])]
    layout["annotations"].append(_letter("ABC"[number - 1], x[0], y[1]))


def _letter(letter: str, x: float, y: float) -> Spec:
    corner = {"xref": "paper", "yref": "paper", "x": x, "y": y, "xshift": -40, "yshift": 4}
    anchors = {"xanchor": "center", "yanchor": "bottom", "showarrow": False}
    return corner | anchors | {"text": f"<b>{letter}</b>", "font": {"size": 16}}
