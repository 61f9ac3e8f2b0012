"""The page and the figures of a clustering, as Plotly dictionaries for Python and the browser.

In every figure, a sample's colour is its cluster, and its shape is its label.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import cos, pi, sin, sqrt
from os import PathLike

import numpy as np
from plotly.colors import sample_colorscale

from ordomics.report.page import render_fragment, write_page
from ordomics.report.style import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    TEMPLATE,
    Spec,
    legend_height,
    plotly_text,
    short_labels,
    text_width,
)
from ordomics.report.tree import Line, lay_out_tree
from ordomics.results.clusters import Cut, SampleClusters
from ordomics.results.records import RunRecord

_GOLDEN_ANGLE = pi * (3 - sqrt(5))
_MAX_NAMED_LEAVES = 100
_SHADES = [[0, "rgb(247,251,255)"], [0.5, "rgb(107,174,214)"], [1, "rgb(8,48,107)"]]
_SHEET: Spec = {
    "xaxis": {"visible": False},
    "yaxis": {"visible": False, "scaleanchor": "x", "autorange": "reversed"},
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
}

_NO_LABEL = "(no label)"

# Three of Paul Tol's muted colours extend the shared palette.
_COLOURS = (*PALETTE, "#882255", "#999933", "#332288")
_SYMBOLS = ("circle", "triangle-up-open", "square", "diamond-open", "cross", "circle-open", "star")
_MAX_NAME_LENGTH = 25
_KEY: Spec = {"type": "scatter", "x": [None], "y": [None], "showlegend": True}


def write_clustering_report(
    path: str | PathLike[str],
    found: SampleClusters,
    significant: Sequence[Cut],
    alpha: float,
    record: RunRecord,
) -> None:
    """Write the offline report. ``significant`` are the cuts with p up to ``alpha``."""
    figures = panels(found, significant)
    context: Spec = {"found": found, "no_label": _NO_LABEL, "significance": alpha}
    context["tree_width"] = tree_width(found)
    write_page(path, "clustering.html", run=record, data={"figures": figures}, **context)


def panels(found: SampleClusters, significant: Sequence[Cut]) -> dict[str, Spec]:
    return {
        "u-matrix": u_matrix(found),
        "hit-map": hit_map(found),
        "pca": pca(found),
        "silhouettes": silhouettes(found, significant),
        "dendrogram": dendrogram(found),
    }


def tree_width(found: SampleClusters) -> int:
    """The width at which the names under the dendrogram stay apart."""
    return max(720, 260 + 9 * len(_named_leaves(found.samples)))


def _named_leaves(samples: Sequence[str]) -> Sequence[str]:
    return samples if len(samples) <= _MAX_NAMED_LEAVES else []


def summary_html(found: SampleClusters, record: RunRecord) -> str:
    return render_fragment("clustering_summary.html", found=found, run=record, no_label=_NO_LABEL)


def u_matrix(found: SampleClusters) -> Spec:
    heights = np.array(found.u_matrix)
    shares = (heights - heights.min()) / (np.ptp(heights) or 1)
    colours = sample_colorscale(_SHADES, shares.tolist())
    cells = [
        _lines([_hexagon(*centre)], "white", 1) | {"fill": "toself", "fillcolor": colour}
        for centre, colour in zip(found.positions, colours, strict=True)
    ]
    clusters = dict(zip(found.units, found.clusters, strict=True))
    hits = Counter(found.units)
    bar = {"title": {"text": "Mean distance to neighbours", "side": "right"}, "thickness": 12}
    numbers = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [x for x, _ in found.positions],
        "y": [y for _, y in found.positions],
        "text": [str(clusters.get(unit, "")) for unit in range(len(heights))],
        "textfont": {"color": ["white" if share > 0.6 else INK for share in shares]},
        "marker": {"color": found.u_matrix, "colorscale": _SHADES, "opacity": 0}
        | {"colorbar": bar | {"len": 0.8, "outlinewidth": 0}},
        "hovertext": [
            f"unit {unit + 1}<br>distance {height:.3g}<br>samples: {hits[unit]}"
            for unit, height in enumerate(heights)
        ],
        "hoverinfo": "text",
        "showlegend": False,
    }
    return _figure([*cells, numbers], _SHEET)


def hit_map(found: SampleClusters) -> Spec:
    hits = Counter(found.units)
    placed: Counter[int] = Counter()
    spots = []
    for unit in found.units:
        spots.append(_seat(found.positions[unit], placed[unit], hits[unit]))
        placed[unit] += 1
    size = min(8, max(2, 190 / found.shape[1] / sqrt(max(hits.values()))))
    grid = _lines((_hexagon(*centre) for centre in found.positions), "#c5ccd3", 1)
    marks = _sample_marks(found, [x for x, _ in spots], [y for _, y in spots], size)
    return _figure([grid, marks, *_legend_keys(found)], _SHEET)


def pca(found: SampleClusters) -> Spec:
    x, y = np.transpose(found.scores).tolist()
    layout = {
        "xaxis": {"title": {"text": f"PC 1 ({found.explained[0]:.1%})"}},
        "yaxis": {"title": {"text": f"PC 2 ({found.explained[1]:.1%})"}, "scaleanchor": "x"},
    }
    marks = _sample_marks(found, x, y, 7 if len(x) < 300 else 4)
    return _figure([marks, *_legend_keys(found)], layout)


def silhouettes(found: SampleClusters, significant: Sequence[Cut]) -> Spec:
    cuts = found.cuts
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
        "text": ["used" if cut == found.chosen else "" for cut in cuts],
        "textposition": "top center",
        "cliponaxis": False,
        "line": {"color": BLUE, "width": 1},
        "marker": {"size": 9, "color": [BLUE if cut in significant else "white" for cut in cuts]}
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


def dendrogram(found: SampleClusters) -> Spec:
    """The tree, above a row of marks for each label."""
    order, forks = lay_out_tree(found.merges)
    places = np.argsort(order).tolist()
    groups = _label_groups(found)
    rows = {sample: row for row, (*_, members) in enumerate(groups) for sample in members}
    size = min(7, max(2, 700 / len(places)))
    marks = _sample_marks(found, places, [rows.get(each, 0) for each in range(len(places))], size)
    n_rows = max(len(groups), 1)
    strip = n_rows / (n_rows + 16)
    names = _named_leaves([found.samples[each] for each in order])
    below = max(map(text_width, names), default=0) * 9 // 11
    layout = {
        "height": max(340, 70 + legend_height(found.n_clusters)) + 18 * n_rows + below,
        "xaxis": {"anchor": "y2", "range": [-1, len(order)], "showline": False, "ticks": ""}
        | _ticks(list(map(plotly_text, names)))
        | {"tickangle": -90, "tickfont": {"size": 9}},
        "yaxis": {"domain": [strip, 1], "title": {"text": "Ward distance"}, "rangemode": "tozero"},
        "yaxis2": {"domain": [0, strip], "range": [n_rows - 0.5, -0.8], "fixedrange": True}
        | {"showline": False, "ticks": ""}
        | _ticks([name for name, *_ in groups]),
    }
    keys = _cluster_keys(found)
    return _figure([*_branches(found, forks), marks | {"yaxis": "y2"}, *keys], layout)


def _branches(found: SampleClusters, forks: list[Line]) -> list[Spec]:
    colours = [_cluster_colour(number) for number in found.clusters]
    n_within = len(found.samples) - found.n_clusters
    by_colour = defaultdict(list)
    for step, ((left, *_), fork) in enumerate(zip(found.merges, forks, strict=True)):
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
    n_keys = sum(trace.get("showlegend", True) for trace in traces)
    shared = {"template": TEMPLATE, "height": max(420, 70 + legend_height(n_keys))}
    return {"data": traces, "layout": shared | layout | {"legend": legend}}


def _cluster_colour(number: int) -> str:
    return _COLOURS[(number - 1) % len(_COLOURS)]


def _short_texts(names: Sequence[str]) -> list[str]:
    return list(map(plotly_text, short_labels(names, _MAX_NAME_LENGTH)))


def _label_groups(found: SampleClusters) -> list[tuple[str, str, list[int]]]:
    """Name, symbol and samples of the commonest labels, of the other labels, and of no label."""
    labels = found.labels or []
    common = [label for label in found.contingency() if label][: len(_SYMBOLS)]
    kinds = list(zip(_short_texts(common), _SYMBOLS, ({each} for each in common), strict=False))
    kinds.append(("(other labels)", "square-open", set(labels) - {*common, ""}))
    kinds.append((_NO_LABEL, "x-thin-open", {""}))
    return [
        (name, symbol, members)
        for name, symbol, own in kinds
        if (members := [sample for sample, label in enumerate(labels) if label in own])
    ]


def _sample_marks(
    found: SampleClusters, x: Sequence[float], y: Sequence[float], size: float
) -> Spec:
    symbols = {each: symbol for _, symbol, members in _label_groups(found) for each in members}
    samples = range(len(found.samples))
    colours = [_cluster_colour(number) for number in found.clusters]
    return {
        "type": "scatter",
        "mode": "markers",
        "x": list(x),
        "y": list(y),
        "marker": {
            "color": colours,
            "symbol": [symbols.get(sample, "circle") for sample in samples],
            "size": size,
            "line": {"width": size / 6, "color": colours},
        },
        "hovertext": [_hover(found, sample) for sample in samples],
        "hoverinfo": "text",
        "showlegend": False,
    }


def _cluster_keys(found: SampleClusters) -> list[Spec]:
    """The legend shows clusters as bars of colour, since any shape would read as a label."""
    return [
        _KEY
        | {"name": f"Cluster {number} ({size:,})", "mode": "lines"}
        | {"line": {"color": _cluster_colour(number), "width": 5}}
        for number, size in enumerate(found.sizes, 1)
    ]


def _legend_keys(found: SampleClusters) -> list[Spec]:
    return _cluster_keys(found) + [
        _KEY
        | {"name": name, "mode": "markers", "marker": {"color": GREY, "symbol": symbol, "size": 9}}
        for name, symbol, _ in _label_groups(found)
    ]


def _hover(found: SampleClusters, sample: int) -> str:
    label = [found.labels[sample] or _NO_LABEL] if found.labels else []
    place = f"cluster {found.clusters[sample]}, unit {found.units[sample] + 1}"
    remark = ["outlier"] if found.samples[sample] in found.outliers else []
    return "<br>".join(map(plotly_text, [found.samples[sample], *label, place, *remark]))
