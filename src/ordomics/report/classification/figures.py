"""The figures of a model and its calls, for the page and as Plotly objects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import OptionError
from ordomics.report.classification import look
from ordomics.report.classification.wording import feature_name, order_text, score_text, share_text
from ordomics.report.style import (
    BLACK,
    BLUE,
    DIVERGING,
    GREY,
    INK,
    LEGEND_ABOVE,
    MISSING,
    TEMPLATE,
    VERMILION,
    Spec,
    legend_height,
    plotly_text,
)
from ordomics.results.calls import Calls, Evidence, Rule

if TYPE_CHECKING:
    import plotly.graph_objects as go

_WIDTH = 600
_COLUMN_WIDTH = 14
_CELL_WIDTH = 24
_N_BINS = 10
_MAX_MARKED_EPOCHS = 30
_MAX_RULES = 40
_MAX_SAMPLES = 60
_MAP_WARNING = "Features chosen by label can part the classes even in noise"
_OUTCOMES = {-1: ("did not fire", "#eef1f4"), 0: ("abstained", MISSING), 1: ("fired", BLUE)}


def panels(evidence: Evidence) -> dict[str, Spec]:
    """Every figure that applies."""
    return {name: panel for name in _PANELS if (panel := _panel(name, evidence))}


def figure(name: str, evidence: Evidence) -> go.Figure:
    """One of the report's figures.

    ``name`` is "map", "confusion", "roc", "calibration", "permutations", "panels", "curves",
    "sweep", "drivers", "rules" or "firings". Not every result has them all.
    """
    panel = _panel(name, evidence) if name in _PANELS else None
    if panel is None:
        available = ", ".join(map(repr, panels(evidence)))
        raise OptionError(f"This result has no figure {name!r}. Choose one of {available}.")
    return sized(panel)


def all_figures(evidence: Evidence) -> dict[str, go.Figure]:
    return {name: sized(panel) for name, panel in panels(evidence).items()}


def sized(panel: Spec) -> go.Figure:
    """A panel outside a page, as wide as its labels need."""
    import plotly.graph_objects as go  # Plotly takes longer to import than a report to write.

    return go.Figure(panel).update_layout(width=max(_WIDTH, least_width(panel)))


def least_width(panel: Spec) -> int:
    """Any narrower, and the names along the bottom would overlap."""
    layout = panel["layout"]
    axis = layout.get("xaxis2", layout["xaxis"])
    start, end = axis.get("domain", (0, 1))
    names = axis.get("ticktext", ())
    has_counts = "texttemplate" in panel["data"][0]
    across = (
        (_CELL_WIDTH if has_counts else _COLUMN_WIDTH) * len(names) / (end - start)
        if any(names)
        else 0
    )
    keys = [trace["name"] for trace in panel["data"] if "name" in trace]
    beside = look.text_length(layout["yaxis"].get("ticktext", ())) + look.text_length(keys)
    return max(round(max(across, 280) + beside + 170), layout.get("width", 0))


def _panel(name: str, evidence: Evidence) -> Spec | None:
    panel = _PANELS[name](evidence)
    return panel and panel | {"layout": {"template": TEMPLATE} | panel["layout"]}


def map_panel(evidence: Evidence) -> Spec:
    """The training samples on two principal components, with new samples placed among them."""
    training, classes = evidence.model.sample_map, evidence.model.classes
    placed = n_placed(evidence)
    size = 8 if len(training.points) + placed <= look.MAX_LARGE_MARKERS else 4
    labels = np.array(training.labels, dtype=str)
    traces: list[Spec] = []
    for index, (name, label) in enumerate(zip(classes, look.labels(classes), strict=True)):
        marker = look.class_marker(index) | {"size": size, "opacity": 0.4 if placed else 0.85}
        trace = _markers(training.points, training.samples, labels == name, f"{name}, training")
        entry = label + (", training" if placed else "")
        traces.append(trace | {"name": entry, "marker": marker})
    if placed and evidence.calls is not None and evidence.points is not None:
        traces += _new_samples(evidence.calls, evidence.points, size + 2)
    n_entries = sum(trace.get("showlegend", True) for trace in traces)
    layout = {
        "height": max(480, 90 + legend_height(n_entries)),
        "showlegend": True,
        "legend": {"itemsizing": "constant", "tracegroupgap": 0},
        # A saved figure has no caption to warn that chosen genes part classes even in noise.
        "title": {"text": _MAP_WARNING, "font": {"size": 11, "color": GREY}, "x": 0.02},
        "xaxis": _component_axis(training.variance_shares, 0),
        "yaxis": _component_axis(training.variance_shares, 1),
    }
    return {"data": traces, "layout": layout}


def n_placed(evidence: Evidence) -> int:
    """How many new samples have a place on the map."""
    return 0 if evidence.points is None else int(np.isfinite(evidence.points).all(axis=1).sum())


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


class _Labelled(NamedTuple):
    """The called samples whose class is known."""

    probabilities: Floats
    members: NDArray[np.bool_]
    """Samples x classes. A sample of a class that the model lacks is a member of none."""
    classes: tuple[str, ...]


def _labelled(evidence: Evidence) -> _Labelled | None:
    calls = evidence.calls
    if calls is None or evidence.truth is None or not any(evidence.truth):
        return None
    truth = np.array(evidence.truth, dtype=str)
    known = truth != ""
    members = truth[known, None] == np.array(calls.classes, dtype=str)
    return _Labelled(calls.probabilities[known], members, calls.classes)


def confusion_panel(evidence: Evidence) -> Spec | None:
    if not evidence.metrics:
        return None
    classes, known = evidence.metrics["classes"], evidence.model.classes
    counts = np.array(evidence.metrics["confusion"], dtype=int)
    # The model cannot name a class that it lacks, so such a class has a row but no column.
    callable_ = [index for index, name in enumerate(classes) if name in known]
    called = [classes[index] for index in callable_]
    totals, counts = counts.sum(axis=1), counts[:, callable_]
    hovers = [
        [
            plotly_text(f"{count:,} of {total:,} {true} samples have best label {name}")
            for name, count in zip(called, row, strict=True)
        ]
        for true, total, row in zip(classes, totals, counts, strict=True)
    ]
    trace = look.share_map(counts / np.maximum(totals, 1)[:, None], hovers, "Share of true class")
    few = len(classes) <= 8
    trace |= {
        "text": [[f"{count:,}" if count or few else "" for count in row] for row in counts],
        "texttemplate": "%{text}",
        "textfont": {"size": 13 if few else 10},
    }
    labels = look.labels(classes)
    columns = [labels[index] for index in callable_]
    rows = [
        label + ("" if name in known else " (not in model)")
        for name, label in zip(classes, labels, strict=True)
    ]
    layout = {
        "height": max(look.HEIGHT, look.rows_height(len(classes), columns)),
        "xaxis": look.column_axis(columns, "Best label"),
        "yaxis": look.row_axis(rows, "True class"),
    }
    return {"data": [trace], "layout": layout}


def roc_panel(evidence: Evidence) -> Spec | None:
    labelled = _labelled(evidence)
    if labelled is None:
        return None
    drawn = [index for index, each in enumerate(labelled.members.T) if 0 < each.sum() < len(each)]
    if not drawn:
        return None
    if len(labelled.classes) == 2 and labelled.members.any(axis=1).all():
        drawn = drawn[1:]  # The other curve is this one's mirror image.
    layout = {
        "height": max(look.HEIGHT, 110 + legend_height(len(drawn))),
        "showlegend": True,
        "legend": look.titled("Class (AUC)"),
        "shapes": [look.DIAGONAL],
        "xaxis": look.UNIT_AXIS | look.titled("1 \N{MINUS SIGN} specificity"),
        "yaxis": look.UNIT_AXIS | look.titled("Sensitivity") | {"scaleanchor": "x"},
    }
    return {"data": [_roc_line(labelled, index) for index in drawn], "layout": layout}


def _roc_line(labelled: _Labelled, index: int) -> Spec:
    from sklearn.metrics import auc, roc_curve  # Only labels need this slow import.

    false, true, _ = roc_curve(labelled.members[:, index], labelled.probabilities[:, index])
    return {
        "type": "scatter",
        "mode": "lines",
        "name": f"{look.labels(labelled.classes)[index]} ({score_text(auc(false, true))})",
        "x": look.numbers(false),
        "y": look.numbers(true),
        "line": look.class_line(index),
        "hoverlabel": {"namelength": -1},
    }


def reliability_panel(evidence: Evidence) -> Spec | None:
    """How often the best label is right, by confidence, above the number of samples in each bin."""
    labelled = _labelled(evidence)
    if labelled is None:
        return None
    confidences, best = labelled.probabilities.max(axis=1), labelled.probabilities.argmax(axis=1)
    right = labelled.members[np.arange(len(best)), best]
    bins = np.minimum((confidences * _N_BINS).astype(int), _N_BINS - 1)
    filled, places, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means = np.bincount(places, confidences) / sizes
    n_right = np.bincount(places, right).astype(int)
    bars = {
        "type": "bar",
        "x": look.numbers((filled + 0.5) / _N_BINS),
        "y": sizes.tolist(),
        "yaxis": "y2",
        "width": 0.9 / _N_BINS,
        "marker": {"color": MISSING},
        "texttemplate": "%{y:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    count_axis = {"domain": [0, 0.2], "range": [0, 1.3 * int(sizes.max())], "tickvals": []}
    layout = {
        "height": look.HEIGHT,
        "showlegend": False,
        "shapes": [look.DIAGONAL],
        "xaxis": look.UNIT_AXIS | look.titled("Confidence") | {"anchor": "y2"},
        "yaxis": look.UNIT_AXIS | look.titled("Share right") | {"domain": [0.26, 1]},
        "yaxis2": look.titled("Samples") | count_axis,
    }
    points = _reliability_points(look.numbers(means), n_right.tolist(), sizes.tolist())
    return {"data": [points, bars], "layout": layout}


def _reliability_points(means: list[float], n_right: list[int], sizes: list[int]) -> Spec:
    from scipy.stats import binomtest  # Only labels need this slow import.

    bins = list(zip(n_right, sizes, strict=True))
    shares = np.divide(n_right, sizes)
    low, high = np.transpose([binomtest(*each).proportion_ci(method="wilson") for each in bins])
    return {
        "type": "scatter",
        "mode": "markers",
        "x": means,
        "y": look.numbers(shares),
        "error_y": look.error_bars(shares, low, high),
        "marker": {"color": BLUE, "size": 8},
        "hovertext": [
            f"{right:,} of {size:,} right, at a mean confidence of {share_text(mean)}"
            for (right, size), mean in zip(bins, means, strict=True)
        ],
        "hoverinfo": "text",
    }


def permutations_panel(evidence: Evidence) -> Spec | None:
    metrics = evidence.metrics
    if not metrics or not metrics.get("permutations"):
        return None
    counts, edges = np.histogram(metrics["permutations"]["scores"], bins=40, range=(0, 1))
    observed = metrics["balanced_accuracy"]
    shuffled = {
        "type": "bar",
        "name": "Shuffled labels",
        "x": look.numbers((edges[:-1] + edges[1:]) / 2),
        "y": counts.tolist(),
        "marker": {"color": MISSING},
    }
    real = {
        "type": "scatter",
        "mode": "lines",
        "name": f"Real labels ({score_text(observed)})",
        "x": [observed, observed],
        "y": [0, int(counts.max())],
        "line": {"color": VERMILION, "width": 2},
        "hoverinfo": "skip",
    }
    layout = {
        "height": look.HEIGHT,
        "bargap": 0.08,
        "legend": LEGEND_ABOVE,
        "xaxis": look.UNIT_AXIS | look.titled("Balanced accuracy"),
        "yaxis": look.titled("Shuffles") | {"dtick": 1 + int(counts.max()) // 6},
    }
    return {"data": [shuffled, real], "layout": layout}


def panel_sizes_panel(evidence: Evidence) -> Spec | None:
    """Cross-validated accuracy against the number of genes that the model may read."""
    metrics = evidence.metrics
    if not metrics or not (sizes := metrics.get("panels")):
        return None
    scores = np.array([each["balanced_accuracy"] for each in sizes])
    low, high = np.transpose([each["interval"] for each in sizes])
    names = [f"{each['n_genes']:,}" + " (saved)" * each["is_saved"] for each in sizes]
    names[-1] = f"all {names[-1]}"
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": list(range(len(sizes))),
        "y": look.numbers(scores),
        "error_y": look.error_bars(scores, low, high) | {"color": GREY},
        "line": {"color": BLUE, "width": 1.5},
        "marker": {"size": 9, "color": [VERMILION if each["is_saved"] else BLUE for each in sizes]},
        "hovertext": [
            f"{name}: {score_text(each)}" for name, each in zip(names, scores, strict=True)
        ],
        "hoverinfo": "text",
    }
    floor = min(metrics["chance"], float(low.min()))
    layout = {
        "height": look.HEIGHT,
        "showlegend": False,
        "xaxis": look.titled(f"{evidence.model.feature}s in the panel".capitalize())
        | {"tickvals": line["x"], "ticktext": names},
        "yaxis": look.titled("Balanced accuracy") | {"range": [floor - 0.02, 1.02]},
    }
    return {"data": [line], "layout": layout}


def curves_panel(evidence: Evidence) -> Spec | None:
    curves = evidence.model.curves
    if not curves:
        return None
    training = [(curve.name, curve.training) for curve in curves]
    held_out = [(curve.name, curve.validation) for curve in curves if curve.validation]
    traces = _error_lines("Training", training, {"color": BLUE})
    traces += _error_lines("Validation", held_out, {"color": VERMILION, "dash": "dash"})
    longest = max(len(curve.training) for curve in curves)
    errors = [error for _, each in training + held_out for error in each if error > 0]
    layout = {
        "height": look.HEIGHT,
        "showlegend": True,
        "legend": LEGEND_ABOVE,
        "xaxis": look.titled("Epoch") | _whole_ticks(longest),
        "yaxis": look.titled("Error (log scale)") | _log_ticks(errors),
    }
    return {"data": traces, "layout": layout}


def _error_lines(part: str, curves: Sequence[tuple[str, list[float]]], line: Spec) -> list[Spec]:
    return [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(errors) <= _MAX_MARKED_EPOCHS else "lines",
            "name": part,
            "legendgroup": part,
            "showlegend": index == 0,
            "y": look.numbers(errors),
            "line": line | {"width": 1.5},
            "marker": {"size": 4},
            "hovertemplate": f"{plotly_text(name)}<br>epoch %{{x}}: %{{y:.3g}}<extra></extra>",
        }
        for index, (name, errors) in enumerate(curves)
    ]


def sweep_panel(evidence: Evidence) -> Spec | None:
    sweep = evidence.model.sweep
    if sweep is None:
        return None
    sizes = [int(size) for size in sweep.sizes]
    low, high = map(int, sweep.rule_of_thumb)
    line = {"type": "scatter", "mode": "lines+markers", "x": sizes, "showlegend": False}
    line |= {"line": {"color": BLUE, "width": 1.5}, "hoverinfo": "x+y"}
    upright = {"yref": "paper", "y0": 0, "y1": 1, "showlegend": True, "layer": "below"}
    band = {"type": "rect", "x0": low - 0.5, "x1": high + 0.5, "fillcolor": "#e9ecef"}
    band |= {"name": f"Rule of thumb ({low} to {high})", "line": {"width": 0}}
    chosen = {"type": "line", "x0": int(sweep.chosen), "x1": int(sweep.chosen)}
    chosen |= {"name": f"Chosen ({sweep.chosen})", "line": look.GUIDE_LINE | {"color": INK}}
    span = max(*sizes, high) - min(*sizes, low)
    layout = {
        "height": look.HEIGHT,
        "showlegend": True,
        "legend": LEGEND_ABOVE,
        "shapes": [upright | band, upright | chosen],
        "xaxis": look.titled("Hidden units") | {"anchor": "y2"} | _whole_ticks(span),
        "yaxis": look.titled("Validation error") | {"domain": [0.54, 1], "rangemode": "tozero"},
        "yaxis2": look.titled("Epochs") | {"domain": [0, 0.46], "rangemode": "tozero"},
    }
    errors, epochs = look.numbers(sweep.errors), look.numbers(sweep.epochs)
    return {"data": [line | {"y": errors}, line | {"y": epochs, "yaxis": "y2"}], "layout": layout}


def _log_ticks(values: Sequence[float]) -> Spec:
    # Left to itself, Plotly marks 0.02 and 0.2 alike, as "2".
    wide = max(values, default=1) > 100 * min(values, default=1)
    return {"type": "log"} | ({"dtick": 1} if wide else {"dtick": "D2", "tickformat": "~g"})


def _whole_ticks(span: int) -> Spec:
    return {"dtick": 1} if span <= 12 else {}


def drivers_panel(evidence: Evidence) -> Spec | None:
    """Each leading gene's importance, beside its mean in each class."""
    drivers, classes = evidence.model.drivers, evidence.model.classes
    if not drivers:
        return None
    names = [feature_name(driver.gene, driver.symbol) for driver in drivers]
    means = np.array([driver.class_means for driver in drivers], dtype=float)
    hovers = [
        [
            plotly_text(f"{name} in {label}: {mean:+.2f} SD")
            for label, mean in zip(classes, row, strict=True)
        ]
        for name, row in zip(names, means, strict=True)
    ]
    reach = float(np.abs(means[np.isfinite(means)]).max(initial=1))
    cells = look.heat_map(means, hovers, "Class mean (SD)")
    cells |= {"xaxis": "x2", "colorscale": DIVERGING, "zmin": -reach, "zmax": reach}
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": look.numbers([driver.importance for driver in drivers]),
        "marker": {"color": MISSING},
        "hoverinfo": "x",
    }
    split = 0.55 if len(classes) <= 6 else 0.2
    columns = look.column_axis(look.labels(classes), "Class")
    title = f"{evidence.model.feature}s".capitalize()
    layout = {
        "height": look.rows_height(len(drivers), columns["ticktext"]),
        "showlegend": False,
        "xaxis": look.titled("Relative importance") | {"domain": [0, split]},
        "xaxis2": columns | {"domain": [split + 0.03, 1]},
        "yaxis": look.row_axis(look.labels(names), title),
    }
    return {"data": [bars, cells], "layout": layout}


def rules_panel(evidence: Evidence) -> Spec | None:
    """How often each class's training samples follow each rule."""
    rules, classes = evidence.model.rules, evidence.model.classes
    if not rules:
        return None
    drawn = [rules[index] for index in _drawn_rules(rules)]
    hovers = [
        [
            plotly_text(f"{share_text(share)} of {name} follow {order_text(rule)}")
            for name, share in zip(classes, rule.followed, strict=True)
        ]
        for rule in drawn
    ]
    cells = look.share_map([rule.followed for rule in drawn], hovers, "Share that follow")
    layout = {
        "height": look.rows_height(len(drawn), look.labels(classes)),
        "xaxis": look.column_axis(look.labels(classes), "Training class"),
        "yaxis": _rules_axis(drawn, len(rules), classes),
    }
    return {"data": [cells], "layout": layout}


def firings_panel(evidence: Evidence) -> Spec | None:
    """Which rules fired in the first new samples, grouped by best label."""
    rules, calls = evidence.model.rules, evidence.calls
    if not rules or calls is None or evidence.firings is None:
        return None
    rows = _drawn_rules(rules)
    columns = np.argsort(calls.probabilities[:_MAX_SAMPLES].argmax(axis=1), kind="stable")
    names = [calls.samples[column] for column in columns]
    firings = evidence.firings[columns][:, rows].T
    hovers = [
        [
            plotly_text(f"{name}: {_OUTCOMES[each][0]}")
            for name, each in zip(names, row, strict=True)
        ]
        for row in firings.tolist()
    ]
    words, colours = zip(*_OUTCOMES.values(), strict=True)
    steps = [[(step + end) / 3, colour] for step, colour in enumerate(colours) for end in (0, 1)]
    cells = look.heat_map(firings, hovers, "")
    cells.update(colorscale=steps, zmin=-1.5, zmax=1.5)
    cells["colorbar"] |= {"tickvals": list(_OUTCOMES), "ticktext": words, "len": 100}
    title = _part_title("samples", len(names), len(calls.samples))
    ticks = [
        f"{label}: {_best_label(calls, column)}"
        for label, column in zip(look.labels(names), columns, strict=True)
    ]
    layout = {
        "height": look.rows_height(len(rows), ticks),
        "xaxis": look.column_axis(ticks, f"{title} and their best labels (?: not accepted)")
        | {"tickangle": -90},
        "yaxis": _rules_axis([rules[row] for row in rows], len(rules), calls.classes),
    }
    return {"data": [cells], "layout": layout}


def _best_label(calls: Calls, row: int) -> str:
    best = look.labels(calls.classes)[calls.probabilities[row].argmax()]
    doubt = "" if calls.statuses[row] == "accepted" else "?"
    return f"<b>{best}{doubt}</b>"


def _drawn_rules(rules: Sequence[Rule]) -> list[int]:
    """Each class's first rule, then each one's second, as many as fit; grouped by class."""
    by_class: dict[str, list[int]] = {}
    for index, rule in enumerate(rules):
        by_class.setdefault(rule.label, []).append(index)
    in_turns = [
        index for turn in zip_longest(*by_class.values()) for index in turn if index is not None
    ]
    return sorted(in_turns[:_MAX_RULES], key=lambda index: (rules[index].label, index))


def _rules_axis(drawn: Sequence[Rule], n_rules: int, classes: Sequence[str]) -> Spec:
    label_of = dict(zip(classes, look.labels(classes), strict=True))
    names = [
        f"{order}: <b>{label_of[rule.label]}</b>"
        for order, rule in zip(look.labels(map(order_text, drawn)), drawn, strict=True)
    ]
    return look.row_axis(names, _part_title("rules", len(drawn), n_rules))


def _part_title(plural: str, n_drawn: int, n_all: int) -> str:
    return plural.capitalize() if n_drawn == n_all else f"First {n_drawn} of {n_all:,} {plural}"


# Each function gives None where it has nothing to draw.
_PANELS = {
    "map": map_panel,
    "confusion": confusion_panel,
    "roc": roc_panel,
    "calibration": reliability_panel,
    "permutations": permutations_panel,
    "panels": panel_sizes_panel,
    "curves": curves_panel,
    "sweep": sweep_panel,
    "drivers": drivers_panel,
    "rules": rules_panel,
    "firings": firings_panel,
}
