"""The report of ``sensor train``: that of ``train``, with the paper's comparison and its spots."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ordomics.report.classification import page_context
from ordomics.report.classification.look import class_marker, column_axis, label, numbers, titled
from ordomics.report.page import write_page
from ordomics.report.style import BLUE, GREY, MISSING, TEMPLATE, Spec
from ordomics.report.tree import lay_out_tree
from ordomics.results.calls import ArraySummary, Evidence, SampleMap

_MAX_NAMED = 60


def write_recognition_report(
    path: str | os.PathLike[str], record: Mapping[str, Any], evidence: Evidence, array: ArraySummary
) -> None:
    context, classes = page_context(record, evidence), evidence.model.classes
    own = {"dendrogram": _dendrogram(array, evidence.model.sample_map, classes)}
    own |= {f"spots-{number}": _scores(array, number) for number in range(len(classes))}
    for name, panel in own.items():
        panel["layout"]["template"] = TEMPLATE
        context["data"]["figures"][name] = panel
    # As in the paper's table, the highest score comes first.
    templates = [
        [array.spots[spot] for spot in np.argsort(-scores, kind="stable") if template[spot]]
        for scores, template in zip(array.scores, array.templates, strict=True)
    ]
    write_page(path, "recognition.html", templates=templates, n_leaves=len(array.leaves), **context)


def _scores(array: ArraySummary, number: int) -> Spec:
    spots = list(map(label, array.spots))
    bars = {
        "type": "bar",
        "y": numbers(array.scores[number]),
        "hovertext": spots,
        "hoverinfo": "text+y",
        "marker": {"color": [BLUE if kept else MISSING for kept in array.templates[number]]},
    }
    axis = column_axis(spots if len(spots) <= _MAX_NAMED else [""] * len(spots), "Spot")
    axis |= {"tickangle": -90, "tickfont": {"size": 9}}
    layout = {"height": 240, "xaxis": axis, "yaxis": titled("First component score")}
    return {"data": [bars], "layout": layout}


def _dendrogram(array: ArraySummary, samples: SampleMap, classes: Sequence[str]) -> Spec:
    order, lines = lay_out_tree(array.merges)
    leaves = array.leaves[order]
    # A NaN after each fork lifts the pen.
    x, y = np.transpose([point for line in lines for point in [*line, (np.nan, np.nan)]])
    forks = {"x": numbers(x), "y": numbers(y), "mode": "lines"}
    data = [forks | {"line": {"color": GREY, "width": 1}, "showlegend": False, "hoverinfo": "skip"}]
    names = [label(samples.samples[leaf]) for leaf in leaves]
    for number, name in enumerate(classes):
        places = [place for place, leaf in enumerate(leaves) if samples.labels[leaf] == name]
        marks = {"x": places, "y": [0] * len(places), "mode": "markers", "name": label(name)}
        hovers = {"hovertext": [names[place] for place in places], "hoverinfo": "text+name"}
        data.append(marks | hovers | {"marker": class_marker(number) | {"size": 7}})
    axis = column_axis(names if len(names) <= _MAX_NAMED else [""] * len(names), "")
    axis |= {"tickangle": -90, "range": [-1, len(names)]}
    return {
        "data": data,
        "layout": {"height": 480, "xaxis": axis, "yaxis": titled("Ward distance")},
    }
