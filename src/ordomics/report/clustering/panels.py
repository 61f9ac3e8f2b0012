"""The figures of a clustering, as Plotly dictionaries for Python and the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import cos, pi, sin, sqrt

import numpy as np
from plotly.colors import sample_colorscale

from ordomics.report.clustering.marks import (
    cluster_colour,
    cluster_keys,
    label_groups,
    legend_keys,
    sample_marks,
    short_text,
)
from ordomics.report.clustering.record import Record
from ordomics.report.style import BLUE, GREY, INK, TEMPLATE, Spec
from ordomics.report.tree import Line, lay_out_tree

_GOLDEN_ANGLE = pi * (3 - sqrt(5))
_MOST_NAMED_LEAVES = 100
_SHADES = [[0, "rgb(247,251,255)"], [0.5, "rgb(107,174,214)"], [1, "rgb(8,48,107)"]]
_SHEET: Spec = {
    "xaxis": {"visible": False},
    "yaxis": {"visible": False, "scaleanchor": "x", "autorange": "reversed"},
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
}


def u_matrix(record: Record) -> Spec:
    heights = np.array(record.u_matrix)
    shares = (heights - heights.min()) / (np.ptp(heights) or 1)
    colours = sample_colorscale(_SHADES, shares.tolist())
    cells = [
        _lines([_hexagon(*centre)], "white", 1) | {"fill": "toself", "fillcolor": colour}
        for centre, colour in zip(record.positions, colours, strict=True)
    ]
    clusters = dict(zip(record.units, record.clusters, strict=True))
    hits = Counter(record.units)
    bar = {"title": {"text": "Mean distance to neighbours", "side": "right"}, "thickness": 12}
    numbers = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [x for x, _ in record.positions],
        "y": [y for _, y in record.positions],
        "text": [str(clusters.get(unit, "")) for unit in range(len(heights))],
        "textfont": {"color": ["white" if share > 0.6 else INK for share in shares]},
        "marker": {"color": record.u_matrix, "colorscale": _SHADES, "opacity": 0}
        | {"colorbar": bar | {"len": 0.8, "outlinewidth": 0}},
        "hovertext": [
            f"unit {unit + 1}<br>distance {height:.3g}<br>samples: {hits[unit]}"
            for unit, height in enumerate(heights)
        ],
        "hoverinfo": "text",
        "showlegend": False,
    }
    return _figure([*cells, numbers], _SHEET)


def hit_map(record: Record) -> Spec:
    hits = Counter(record.units)
    placed: Counter[int] = Counter()
    spots = []
    for unit in record.units:
        spots.append(_seat(record.positions[unit], placed[unit], hits[unit]))
        placed[unit] += 1
    size = min(8, max(2, 190 / record.shape[1] / sqrt(max(hits.values()))))
    grid = _lines((_hexagon(*centre) for centre in record.positions), "#c5ccd3", 1)
    marks = sample_marks(record, [x for x, _ in spots], [y for _, y in spots], size)
    return _figure([grid, marks, *legend_keys(record)], _SHEET)


def pca(record: Record) -> Spec:
    x, y = np.transpose(record.scores).tolist()
    layout = {
        "xaxis": {"title": {"text": f"PC 1 ({record.explained[0]:.1%})"}},
        "yaxis": {"title": {"text": f"PC 2 ({record.explained[1]:.1%})"}, "scaleanchor": "x"},
    }
    marks = sample_marks(record, x, y, 7 if len(x) < 300 else 4)
    return _figure([marks, *legend_keys(record)], layout)


def silhouettes(record: Record) -> Spec:
    cuts = record.cuts
    counts = [cut.n_clusters for cut in cuts]
    clouds = _lines(
        ([(cut.n_clusters, cut.cloud_low), (cut.n_clusters, cut.cloud_high)] for cut in cuts),
        "#c5ccd3",
        12,
    ) | {"name": "Data without clusters", "showlegend": True}
    observed = {
        "type": "scatter",
        "mode": "lines+markers+text",
        "name": "These samples",
        "x": counts,
        "y": [cut.silhouette for cut in cuts],
        "text": ["used" if cut == record.chosen else "" for cut in cuts],
        "textposition": "top center",
        "cliponaxis": False,
        "line": {"color": BLUE, "width": 1},
        "marker": {"size": 9, "color": [BLUE if cut.beats_chance else "white" for cut in cuts]}
        | {"line": {"color": BLUE, "width": 1.5}},
        "hovertext": [f"silhouette {cut.silhouette:.3f}<br>p = {cut.p:.2f}" for cut in cuts],
        "hoverinfo": "text",
    }
    layout = {
        "xaxis": {"title": {"text": "Number of clusters"}, "tickvals": counts},
        "yaxis": {"title": {"text": "Mean silhouette"}, "rangemode": "tozero"},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
    return _figure([clouds, observed], layout)


def dendrogram(record: Record) -> Spec:
    """The tree, above a row of marks for each label."""
    order, forks = lay_out_tree(record.merges)
    places = np.argsort(order).tolist()
    groups = label_groups(record)
    rows = {sample: row for row, (*_, members) in enumerate(groups) for sample in members}
    size = min(7, max(2, 700 / len(places)))
    marks = sample_marks(record, places, [rows.get(each, 0) for each in range(len(places))], size)
    n_rows = max(len(groups), 1)
    strip = n_rows / (n_rows + 16)
    named = order if len(order) <= _MOST_NAMED_LEAVES else []
    layout = {
        "height": 440 + 18 * n_rows,
        "xaxis": {"anchor": "y2", "range": [-1, len(order)], "showline": False, "ticks": ""}
        | _ticks([short_text(record.samples[each]) for each in named])
        | {"tickangle": -90, "tickfont": {"size": 9}},
        "yaxis": {"domain": [strip, 1], "title": {"text": "Ward distance"}, "rangemode": "tozero"},
        "yaxis2": {"domain": [0, strip], "range": [n_rows - 0.5, -0.8], "fixedrange": True}
        | {"showline": False, "ticks": ""}
        | _ticks([name for name, *_ in groups]),
    }
    keys = cluster_keys(record)
    return _figure([*_branches(record, forks), marks | {"yaxis": "y2"}, *keys], layout)


def _branches(record: Record, forks: list[Line]) -> list[Spec]:
    colours = [cluster_colour(number) for number in record.clusters]
    n_within = len(record.samples) - record.n_clusters
    by_colour = defaultdict(list)
    for step, ((left, *_), fork) in enumerate(zip(record.merges, forks, strict=True)):
        colours.append(colours[int(left)] if step < n_within else GREY)
        by_colour[colours[-1]].append(fork)
    return [_lines(lines, colour, 1.3) for colour, lines in by_colour.items()]


def _ticks(names: list[str]) -> Spec:
    return {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": names}


def _hexagon(x: float, y: float) -> Line:
    angles = [corner * pi / 3 for corner in range(7)]
    return [(x + sin(angle) / sqrt(3), y + cos(angle) / sqrt(3)) for angle in angles]


def _seat(centre: list[float], rank: int, count: int) -> tuple[float, float]:
    """A unit's samples sit as a sunflower's seeds do, which spreads any number evenly."""
    x, y = centre
    reach = 0.4 * sqrt((rank + 0.5) / count) if count > 1 else 0
    return x + reach * cos(rank * _GOLDEN_ANGLE), y + reach * sin(rank * _GOLDEN_ANGLE)


def _lines(lines: Iterable[Line], colour: str, width: float) -> Spec:
    points = [point for line in lines for point in [*line, (None, None)]]
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [x for x, _ in points],
        "y": [y for _, y in points],
        "line": {"color": colour, "width": width},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _figure(traces: list[Spec], layout: Spec) -> Spec:
    # The legend's keys are traces of their own, so a click on one would hide nothing.
    legend = {"itemclick": False, "itemdoubleclick": False} | layout.get("legend", {})
    shared = {"template": TEMPLATE, "height": 420}
    return {"data": traces, "layout": shared | layout | {"legend": legend}}
