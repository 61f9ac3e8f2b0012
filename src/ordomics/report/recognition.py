"""The report of ``sensor train``: that of ``train``, with the paper's comparison and its spots."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ordomics.report.classification.documents import page_context
from ordomics.report.classification.look import class_marker, column_axis, label, numbers, titled
from ordomics.report.classification.subject import Subject
from ordomics.report.page import write_page
from ordomics.report.style import BLUE, GREY, MISSING, TEMPLATE, Spec
from ordomics.report.tree import lay_out_tree

if TYPE_CHECKING:
    from ordomics.results.calls import SampleMap
    from ordomics.sensor.comparison import Survey

_MOST_NAMED = 60


def write_recognition_report(
    path: str | os.PathLike[str], run: Mapping[str, Any], survey: Survey, **evidence: Any
) -> None:
    """``evidence`` has the fields of `Subject`."""
    subject = Subject(**evidence, feature="feature")
    context, classes = page_context(run, subject), subject.insight.classes
    own = {"dendrogram": _dendrogram(survey, subject.insight.sample_map, classes)}
    own |= {f"spots-{number}": _scores(survey, number) for number in range(len(classes))}
    for name, panel in own.items():
        panel["layout"]["template"] = TEMPLATE
        context["data"]["figures"][name] = panel
    # As in the paper's table, the highest score comes first.
    templates = [
        [survey.spots[spot] for spot in np.argsort(-scores, kind="stable") if template[spot]]
        for scores, template in zip(survey.scores, survey.templates, strict=True)
    ]
    write_page(
        path, "recognition.html", templates=templates, n_leaves=len(survey.leaves), **context
    )


def _scores(survey: Survey, number: int) -> Spec:
    spots = list(map(label, survey.spots))
    bars = {
        "type": "bar",
        "y": numbers(survey.scores[number]),
        "hovertext": spots,
        "hoverinfo": "text+y",
        "marker": {"color": [BLUE if kept else MISSING for kept in survey.templates[number]]},
    }
    axis = column_axis(spots if len(spots) <= _MOST_NAMED else [""] * len(spots), "Spot")
    axis |= {"tickangle": -90, "tickfont": {"size": 9}}
    layout = {"height": 240, "xaxis": axis, "yaxis": titled("First component score")}
    return {"data": [bars], "layout": layout}


def _dendrogram(survey: Survey, samples: SampleMap, classes: Sequence[str]) -> Spec:
    order, lines = lay_out_tree(survey.merges)
    leaves = survey.leaves[order]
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
    axis = column_axis(names if len(names) <= _MOST_NAMED else [""] * len(names), "")
    axis |= {"tickangle": -90, "range": [-1, len(names)]}
    return {
        "data": data,
        "layout": {"height": 480, "xaxis": axis, "yaxis": titled("Ward distance")},
    }
