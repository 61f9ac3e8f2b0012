"""The training samples on two principal components, with new samples placed among them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.report.classification import look
from ordomics.report.classification.subject import Subject
from ordomics.report.classification.wording import share_text
from ordomics.report.style import BLACK, GREY, Spec, plotly_text
from ordomics.results.calls import Calls

_MOST_LARGE_MARKERS = 500


def map_panel(subject: Subject) -> Spec:
    training, classes = subject.insight.sample_map, subject.insight.classes
    placed = n_placed(subject)
    size = 8 if len(training.points) + placed <= _MOST_LARGE_MARKERS else 4
    labels = np.array(training.labels, dtype=str)
    traces: list[Spec] = []
    for index, name in enumerate(classes):
        marker = look.class_marker(index) | {"size": size, "opacity": 0.4 if placed else 0.85}
        trace = _markers(training.points, training.samples, labels == name, f"{name}, training")
        entry = look.label(name) + (", training" if placed else "")
        traces.append(trace | {"name": entry, "marker": marker})
    if placed and subject.calls is not None and subject.points is not None:
        traces += _new_samples(subject.calls, subject.points, size + 2)
    n_entries = sum(trace.get("showlegend", True) for trace in traces)
    layout = {
        "height": max(480, 120 + 19 * n_entries),
        "showlegend": True,
        "legend": {"itemsizing": "constant", "tracegroupgap": 0},
        "xaxis": _component_axis(training.variance_shares, 0),
        "yaxis": _component_axis(training.variance_shares, 1),
    }
    return {"data": traces, "layout": layout}


def n_placed(subject: Subject) -> int:
    """How many new samples have a place on the map."""
    return 0 if subject.points is None else int(np.isfinite(subject.points).all(axis=1).sum())


def _new_samples(calls: Calls, points: Floats, size: int) -> list[Spec]:
    statuses = np.where(np.isfinite(points).all(axis=1), calls.statuses, "")
    best = calls.probabilities.argmax(axis=1)
    traces: list[Spec] = []
    for status in ("accepted", "uncertain", "unknown"):
        chosen = statuses == status
        if not chosen.any():
            continue
        group: Spec = {"legendgroup": status, "name": f"New, {status}"}
        # One entry in the legend, in no class's colour, stands for all classes.
        key = _status_marker(status, {"color": GREY, "symbol": "circle"})
        traces.append(group | {"mode": "markers", "x": [None], "y": [None], "marker": key})
        for index in np.unique(best[chosen]):
            remark = f"{status}, best label {calls.classes[index]}"
            trace = _markers(points, calls.samples, chosen & (best == index), remark)
            marker = _status_marker(status, look.class_marker(index)) | {"size": size}
            traces.append(trace | group | {"marker": marker, "showlegend": False})
    return traces


def _status_marker(status: str, of_class: Spec) -> Spec:
    if status == "accepted":
        return of_class | {"line": {"color": BLACK, "width": 1.2}}
    if status == "uncertain":
        return of_class | {"color": "white", "line": {"color": of_class["color"], "width": 2}}
    return {"symbol": "x-thin", "line": {"color": BLACK, "width": 1.5}}


def _markers(points: Floats, names: Sequence[str], chosen: NDArray[np.bool_], remark: str) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": look.numbers(points[chosen, 0]),
        "y": look.numbers(points[chosen, 1]),
        "text": [plotly_text(names[index]) for index in np.flatnonzero(chosen).tolist()],
        "hovertemplate": f"%{{text}}<br>{plotly_text(remark)}<extra></extra>",
    }


def _component_axis(shares: Sequence[float], index: int) -> Spec:
    return look.titled(f"PC{index + 1} ({share_text(shares[index])} of variance)")
