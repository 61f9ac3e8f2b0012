"""The report of ``sensor train``: that of ``train``, with the paper's comparison and its spots."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ordomics.report.classification import page_context
from ordomics.report.classification.figures import sized
from ordomics.report.classification.look import (
    class_marker,
    column_axis,
    labels,
    numbers,
    text_length,
    titled,
)
from ordomics.report.page import write_page
from ordomics.report.style import BLUE, GREY, MISSING, TEMPLATE, Spec, legend_height, plotly_text
from ordomics.report.tree import lay_out_tree
from ordomics.results.calls import ArraySummary, Evidence, ModelSummary
from ordomics.results.spot_tables import read_rows

if TYPE_CHECKING:
    import plotly.graph_objects as go

SENSITIVE_SPOTS = "sensitive_spots.tsv"
TREE = "tree.json"

_MAX_NAMED = 100


def write_tree(folder: Path, array: ArraySummary) -> None:
    tree = {"leaves": array.leaves.tolist(), "merges": array.merges.tolist()}
    (folder / TREE).write_text(json.dumps(tree), encoding="utf-8")


def array_figures(model: ModelSummary, spots: Path, tree: Path | None) -> dict[str, go.Figure]:
    """The figures that ``sensor train`` adds, from its files. Not every result holds a tree."""
    drawn = {"dendrogram": _dendrogram(model, **json.loads(tree.read_bytes()))} if tree else {}
    rows = list(read_rows(spots))
    # The table lists all the spots for each class in turn.
    n_spots = len(rows) // len(model.classes)
    for number, name in enumerate(model.classes):
        own = rows[number * n_spots :][:n_spots]
        panel = _scores(
            [row["spot"] for row in own],
            [float(row["score"] or "nan") for row in own],
            [row["sensitive"] == "yes" for row in own],
        )
        panel["layout"]["title"] = {"text": plotly_text(name), "font": {"size": 13}}
        drawn[f"spots-{name}"] = panel
    return {name: sized(panel) for name, panel in drawn.items()}


def write_recognition_report(
    path: str | os.PathLike[str], record: Mapping[str, Any], evidence: Evidence, array: ArraySummary
) -> None:
    context = page_context(record, evidence)
    panels = context["data"]["figures"]
    panels["dendrogram"] = _dendrogram(evidence.model, array.leaves, array.merges)
    for number, (scores, template) in enumerate(zip(array.scores, array.templates, strict=True)):
        panels[f"spots-{number}"] = _scores(array.spots, scores, template)
    # As in the paper's table, the highest score comes first.
    templates = [
        [array.spots[spot] for spot in np.argsort(-scores, kind="stable") if template[spot]]
        for scores, template in zip(array.scores, array.templates, strict=True)
    ]
    write_page(path, "recognition.html", templates=templates, n_leaves=len(array.leaves), **context)


def _scores(names: Sequence[str], scores: ArrayLike, is_sensitive: Iterable[bool]) -> Spec:
    spots = labels(names)
    bars = {
        "type": "bar",
        "y": numbers(scores),
        "hovertext": spots,
        "hoverinfo": "text+y",
        "marker": {"color": [BLUE if kept else MISSING for kept in is_sensitive]},
    }
    axis = column_axis(spots if len(spots) <= _MAX_NAMED else [""] * len(spots), "Spot")
    axis |= {"tickangle": -90, "tickfont": {"size": 9}}
    layout = {"template": TEMPLATE, "height": 230 + text_length(axis["ticktext"]), "xaxis": axis}
    return {"data": [bars], "layout": layout | {"yaxis": titled("First component score")}}


def _dendrogram(model: ModelSummary, leaves: ArrayLike, merges: ArrayLike) -> Spec:
    samples, classes = model.sample_map, model.classes
    order, lines = lay_out_tree(merges)
    leaves = np.asarray(leaves)[order]
    # A NaN after each fork lifts the pen.
    x, y = np.transpose([point for line in lines for point in [*line, (np.nan, np.nan)]])
    forks = {"x": numbers(x), "y": numbers(y), "mode": "lines"}
    data = [forks | {"line": {"color": GREY, "width": 1}, "showlegend": False, "hoverinfo": "skip"}]
    names = labels(samples.samples[leaf] for leaf in leaves)
    for number, (name, label) in enumerate(zip(classes, labels(classes), strict=True)):
        places = [place for place, leaf in enumerate(leaves) if samples.labels[leaf] == name]
        marks = {"x": places, "y": [0] * len(places), "mode": "markers", "name": label}
        hovers = {"hovertext": [names[place] for place in places], "hoverinfo": "text+name"}
        data.append(marks | hovers | {"marker": class_marker(number) | {"size": 7}})
    axis = column_axis(names if len(names) <= _MAX_NAMED else [""] * len(names), "")
    axis |= {"tickangle": -90, "range": [-1, len(names)]}
    height = 70 + max(300, legend_height(len(classes))) + text_length(axis["ticktext"])
    layout = {"template": TEMPLATE, "height": height, "xaxis": axis}
    return {"data": data, "layout": layout | {"yaxis": titled("Ward distance")}}
