"""The report of ``sensor train``: that of ``train``, with the figures of a sensor paper.

Each figure is drawn from a table of the result, so that its numbers are the figure's own.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ordomics.arrays import Floats
from ordomics.io.tsv import read_tsv
from ordomics.report.classification import page_context
from ordomics.report.classification.figures import least_width, sized
from ordomics.report.classification.look import (
    GUIDE_LINE,
    HEIGHT,
    MAX_LARGE_MARKERS,
    class_marker,
    column_axis,
    error_bars,
    labels,
    numbers,
    row_axis,
    text_length,
    titled,
)
from ordomics.report.classification.wording import share_text
from ordomics.report.page import write_page
from ordomics.report.style import (
    BLUE,
    GREY,
    INK,
    LEGEND_ABOVE,
    MISSING,
    TEMPLATE,
    VERMILION,
    Spec,
    legend_height,
    plotly_text,
    with_title,
)
from ordomics.report.tree import lay_out_tree
from ordomics.results.calls import Evidence
from ordomics.results.records import RunRecord
from ordomics.results.spot_tables import SPOTS

if TYPE_CHECKING:
    import plotly.graph_objects as go

SCORES = {"pca": "pca_scores.tsv", "lda": "lda_scores.tsv", "lda-held-out": "lda_held_out.tsv"}
"""By the name of the figure."""
ELLIPSES = "ellipses.tsv"
SCREE = "scree.tsv"
LOADINGS = "loadings.tsv"
DENDROGRAM = "dendrogram.tsv"
METHODS = "methods.tsv"
NETWORK_OUTPUTS = "network_outputs.tsv"
SENSITIVE_SPOTS = "sensitive_spots.tsv"
ARRAY_TABLES = (
    *SCORES.values(),
    *(ELLIPSES, SCREE, LOADINGS, DENDROGRAM, METHODS, NETWORK_OUTPUTS, SENSITIVE_SPOTS, SPOTS),
)
REST = "rest_PC1"
"""The second axis of a plot with one discriminant."""

_MAX_NAMED = 100
_MAX_LEAVES_NAMED = 40
_MAX_COMPONENTS = 15
_MAX_LOADINGS = 20
_NETWORKS = {"BP on all spots": "outputs-all", "BP on sensitive spots": "outputs-sensitive"}

Rows = list[dict[str, str]]


def spot_label(spot: str, dye: str) -> str:
    """
    >>> spot_label("s07", "Nile red"), spot_label("s08", "")
    ('s07 (Nile red)', 's08')
    """
    return f"{spot} ({dye})" if dye else spot


def array_figures(evidence: Evidence, paths: Mapping[str, Path]) -> dict[str, go.Figure]:
    """The figures that ``sensor train`` adds, from those of its tables that the result has."""
    tables = _read(paths)
    drawn = _panels(evidence, tables)
    for name, rows in _split(tables[SENSITIVE_SPOTS], "label").items():
        drawn[f"spots-{name}"] = panel = _sensitive_spots(rows)
        panel["layout"] = with_title(panel["layout"] | {"width": least_width(panel)}, name)
    return {name: sized(panel) for name, panel in drawn.items()}


def write_recognition_report(
    path: str | os.PathLike[str], record: RunRecord, evidence: Evidence, folder: Path
) -> None:
    """``folder`` holds the tables."""
    tables = _read({name: folder / name for name in ARRAY_TABLES if (folder / name).exists()})
    context, templates = page_context(record, evidence), []
    panels = context["data"]["figures"]
    panels |= _panels(evidence, tables)
    if "pca" in panels:
        del panels["map"]  # It is the same plot, without the ellipses.
    for number, rows in enumerate(_split(tables[SENSITIVE_SPOTS], "label").values()):
        panels[f"spots-{number}"] = _sensitive_spots(rows)
        # As in the paper's table, the highest score comes first.
        ranked = sorted(rows, key=lambda row: -float(row["score"]))
        templates.append(_spot_names([row for row in ranked if row["sensitive"] == "yes"]))
    write_page(
        path,
        "recognition.html",
        templates=templates,
        methods=tables[METHODS],
        kept_spots=tables[SPOTS],
        n_leaves=(len(tables[DENDROGRAM]) + 1) // 2,
        **context,
    )


def _read(paths: Mapping[str, Path]) -> dict[str, Rows]:
    return {name: list(read_tsv(paths[name])) if name in paths else [] for name in ARRAY_TABLES}


def _split(rows: Rows, heading: str) -> dict[str, Rows]:
    parts = defaultdict(list)
    for row in rows:
        parts[row[heading]].append(row)
    return parts


def _column(rows: Rows, heading: str) -> Floats:
    return np.array([float(row[heading] or "nan") for row in rows])


def _spot_names(rows: Rows, heading: str = "spot") -> list[str]:
    return [spot_label(row[heading], row.get("dye", "")) for row in rows]


def _panel(data: list[Spec], height: int = HEIGHT, **layout: Any) -> Spec:
    return {"data": data, "layout": {"template": TEMPLATE, "height": height} | layout}


def _panels(evidence: Evidence, tables: Mapping[str, Rows]) -> dict[str, Spec]:
    classes, drawn = evidence.model.classes, {}
    if tables[SPOTS] and evidence.metrics:
        drawn["fewest-spots"] = _fewest_spots(tables[SPOTS], evidence.metrics["accuracy_all_spots"])
    shares = {row["axis"]: float(row["share"]) for row in tables[SCREE]}
    for plot, ellipses in _split(tables[ELLIPSES], "plot").items():
        drawn[plot] = _scores(tables[SCORES[plot]], ellipses, shares)
    if tables[LOADINGS]:
        drawn |= {"scree": _scree(tables[SCREE]), "loadings": _loadings(tables[LOADINGS])}
    if tables[DENDROGRAM]:
        drawn["dendrogram"] = _dendrogram(tables[DENDROGRAM], classes)
    for method, rows in _split(tables[NETWORK_OUTPUTS], "method").items():
        drawn[_NETWORKS[method]] = _outputs(rows, classes)
    return drawn


def _fewest_spots(rows: Rows, with_all: float) -> Spec:
    accuracy, low, high = (_column(rows, heading) for heading in ("accuracy", "low", "high"))
    names = [f"{n}: {name}" for n, name in enumerate(labels(_spot_names(rows)), 1)]
    few: Spec = {"y": numbers(accuracy), "mode": "lines+markers", "name": "Chosen spots"}
    few |= {"line": {"color": BLUE}, "error_y": error_bars(accuracy, low, high)}
    whole = {"x": [-0.5, len(rows) - 0.5], "y": numbers([with_all] * 2), "mode": "lines"}
    return _panel(
        [few, whole | {"name": "All spots", "line": GUIDE_LINE}],
        legend=LEGEND_ABOVE,
        xaxis=column_axis(names, "Number of spots, and the last one added") | {"showline": True},
        yaxis=titled("Cross-validated accuracy"),
    )


def _scores(rows: Rows, ellipses: Rows, shares: Mapping[str, float]) -> Spec:
    axes, by_class = list(rows[0])[2:4], _split(rows, "label")
    size, circle = 7 if len(rows) <= MAX_LARGE_MARKERS else 4, np.linspace(0, 2 * np.pi, 49)
    points, outlines = [], []
    for number, name in enumerate(labels(row["label"] for row in ellipses)):
        ellipse, marker = ellipses[number], class_marker(number)
        own, group = by_class[ellipse["label"]], {"legendgroup": str(number)}
        x, y = (numbers(_column(own, axis)) for axis in axes)
        trace = {"x": x, "y": y, "mode": "markers", "name": name, "hoverinfo": "text+name"}
        trace |= {"hovertext": [plotly_text(row["sample"]) for row in own]}
        points.append(trace | group | {"marker": marker | {"size": size, "opacity": 0.85}})
        major, minor, angle, across, up = (
            float(ellipse[key]) for key in ("semi_major", "semi_minor", "angle", "x", "y")
        )
        turned = (major * np.cos(circle) + 1j * minor * np.sin(circle)) * np.exp(
            1j * np.radians(angle)
        )
        outline: Spec = {"x": numbers(across + turned.real), "y": numbers(up + turned.imag)}
        outline |= {"mode": "lines", "line": {"color": marker["color"], "width": 1}}
        outlines.append(outline | group | {"showlegend": False, "hoverinfo": "skip"})
    x_title, y_title = (_axis_title(axis, shares) for axis in axes)
    return _panel(
        points + outlines,
        max(480, 90 + legend_height(len(points))),
        legend={"itemsizing": "constant", "tracegroupgap": 0},
        xaxis=titled(x_title),
        yaxis=titled(y_title),
    )


def _axis_title(axis: str, shares: Mapping[str, float]) -> str:
    if axis == REST:
        return "First component of the rest"
    what = "variance" if axis.startswith("PC") else "variance between classes"
    return f"{axis} ({share_text(shares[axis])} of {what})"


def _scree(rows: Rows) -> Spec:
    rows = [row for row in rows if row["axis"].startswith("PC")][:_MAX_COMPONENTS]
    bars = {"type": "bar", "y": numbers(_column(rows, "share")), "marker": {"color": BLUE}}
    line = {"y": numbers(_column(rows, "cumulative")), "mode": "lines+markers"}
    return _panel(
        [bars | {"name": "Each"}, line | {"name": "Cumulative", "line": {"color": VERMILION}}],
        legend=LEGEND_ABOVE,
        xaxis=column_axis([row["axis"][2:] for row in rows], "Principal component"),
        yaxis=titled("Share of variance") | {"tickformat": ".0%", "range": [0, 1.03]},
    )


def _loadings(rows: Rows) -> Spec:
    lengths = np.hypot(_column(rows, "PC1"), _column(rows, "PC2"))
    drawn = [rows[row] for row in np.argsort(-lengths, kind="stable")[:_MAX_LOADINGS]]
    bars = [
        {"type": "bar", "orientation": "h", "x": numbers(_column(drawn, axis)), "name": axis}
        | {"marker": {"color": colour}}
        for axis, colour in (("PC1", BLUE), ("PC2", VERMILION))
    ]
    title = f"The {len(drawn)} largest of {len(rows):,}" if len(drawn) < len(rows) else ""
    return _panel(
        bars,
        max(240, 110 + 18 * len(drawn)),
        legend=LEGEND_ABOVE,
        xaxis=titled("Loading") | {"zeroline": True, "zerolinecolor": GREY},
        yaxis=row_axis(labels(_spot_names(drawn, "feature")), title),
    )


def _outputs(rows: Rows, classes: Sequence[str]) -> Spec:
    """The source paper's figures 6 and 8: each sample's output beside the one expected."""
    by_class = _split(rows, "label")
    rows = [row for name in classes for row in by_class[name]]
    hovers = [plotly_text(f"{r['sample']}: {r['label']}, called {r['best_label']}") for r in rows]
    size, other = 6 if len(rows) <= MAX_LARGE_MARKERS else 3, _column(rows, "other_output")
    is_coded = np.isnan(other).all()
    marks: Spec = {"hovertext": hovers, "hoverinfo": "text+y"}
    expected: Spec = {"y": numbers(_column(rows, "expected")), "mode": "lines", "name": "Expected"}
    own: Spec = {"y": numbers(_column(rows, "output")), "mode": "markers"}
    own |= {"name": "Output" if is_coded else "Output for the true class"}
    data: list[Spec] = [
        expected | {"line": {"color": INK, "width": 1, "shape": "hvh"}, "hoverinfo": "skip"},
        own | marks | {"marker": {"color": BLUE, "size": size}},
    ]
    if not is_coded:
        highest: Spec = {
            "y": numbers(other),
            "mode": "markers",
            "name": "Highest for another class",
        }
        data.append(highest | marks | {"marker": {"color": VERMILION, "size": size, "symbol": "x"}})
    sizes = np.array([len(by_class[name]) for name in classes])
    ends = sizes.cumsum() - 0.5
    axis = column_axis(labels(classes), "Held-out samples, by their true class")
    axis |= {"tickvals": (ends - sizes / 2).tolist(), "range": [-1, len(rows)], "showline": True}
    border = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    border |= {"line": {"color": "#dde2e7", "width": 1}}
    return _panel(
        data,
        340 + text_length(axis["ticktext"]),
        legend=LEGEND_ABOVE,
        shapes=[border | {"x0": end, "x1": end} for end in ends[:-1].tolist()],
        xaxis=axis,
        yaxis=titled("Network output"),
    )


def _sensitive_spots(rows: Rows) -> Spec:
    spots = labels(_spot_names(rows))
    bars = {
        "type": "bar",
        "y": numbers(_column(rows, "score")),
        "hovertext": spots,
        "hoverinfo": "text+y",
        "marker": {"color": [BLUE if row["sensitive"] == "yes" else MISSING for row in rows]},
    }
    axis = column_axis(spots if len(spots) <= _MAX_NAMED else [""] * len(spots), "Spot")
    axis |= {"tickangle": -90, "tickfont": {"size": 9}}
    height = 230 + text_length(axis["ticktext"])
    return _panel([bars], height, xaxis=axis, yaxis=titled("First component score"))


def _dendrogram(nodes: Rows, classes: Sequence[str]) -> Spec:
    merges = nodes[(len(nodes) + 1) // 2 :]
    linkage = [_column(merges, heading) for heading in ("left", "right", "height", "size")]
    order, lines = lay_out_tree(np.column_stack(linkage))
    leaves = [nodes[leaf] for leaf in order]
    # A NaN after each fork lifts the pen.
    x, y = np.transpose([point for line in lines for point in [*line, (np.nan, np.nan)]])
    forks = {"x": numbers(x), "y": numbers(y), "mode": "lines"}
    data = [forks | {"line": {"color": GREY, "width": 1}, "showlegend": False, "hoverinfo": "skip"}]
    names = [plotly_text(leaf["sample"]) for leaf in leaves]
    size = 7 if len(names) <= _MAX_LEAVES_NAMED else 5
    for number, (name, label) in enumerate(zip(classes, labels(classes), strict=True)):
        places = [place for place, leaf in enumerate(leaves) if leaf["label"] == name]
        marks = {"x": places, "y": [0] * len(places), "mode": "markers", "name": label}
        hovers = {"hovertext": [names[place] for place in places], "hoverinfo": "text+name"}
        data.append(marks | hovers | {"marker": class_marker(number) | {"size": size}})
    axis = column_axis(names, "") if len(names) <= _MAX_LEAVES_NAMED else _class_runs(leaves)
    axis |= {"tickangle": -90, "range": [-1, len(names)]}
    height = 70 + max(300, legend_height(len(classes))) + text_length(axis["ticktext"])
    width = 200 + 14 * min(len(names), _MAX_LEAVES_NAMED) + text_length(labels(classes))
    return _panel(data, height, width=width, xaxis=axis, yaxis=titled("Ward distance"))


def _class_runs(leaves: Rows) -> Spec:
    """Of many leaves, the neighbours of one class share a name, if they are enough to hold it."""
    places, names, start = [], [], 0
    for label, run in groupby(leaf["label"] for leaf in leaves):
        size = len(list(run))
        if size >= len(leaves) / _MAX_LEAVES_NAMED:
            places.append(start + (size - 1) / 2)
            names.append(f"{label} ({size:,})")
        start += size
    title = f"{len(leaves):,} samples. Runs of one class are named, with their size"
    return column_axis(labels(names), title) | {"tickvals": places}
