"""Figures of what the calls rest on: genes, and rules on their order."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from ordomics.report.classification import look
from ordomics.report.classification.subject import Subject
from ordomics.report.classification.wording import feature_name, order_text, share_text
from ordomics.report.style import BLUE, DIVERGING, MISSING, Spec, plotly_text
from ordomics.results.calls import Calls, Rule

_MOST_RULES = 40
_MOST_SAMPLES = 60
_OUTCOMES = {-1: ("did not fire", "#eef1f4"), 0: ("abstained", MISSING), 1: ("fired", BLUE)}


def drivers_panel(subject: Subject) -> Spec | None:
    """Each leading gene's importance, beside its mean in each class."""
    drivers, classes = subject.insight.drivers, subject.insight.classes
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
    columns = look.column_axis([look.label(name) for name in classes], "Class")
    title = f"{subject.feature}s".capitalize()
    layout = {
        "height": look.rows_height(len(drivers), classes),
        "showlegend": False,
        "xaxis": look.titled("Relative importance") | {"domain": [0, split]},
        "xaxis2": columns | {"domain": [split + 0.03, 1]},
        "yaxis": look.row_axis([look.label(name) for name in names], title),
    }
    return {"data": [bars, cells], "layout": layout}


def rules_panel(subject: Subject) -> Spec | None:
    """How often each class's training samples follow each rule."""
    rules, classes = subject.insight.rules, subject.insight.classes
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
        "height": look.rows_height(len(drawn), classes),
        "xaxis": look.column_axis([look.label(name) for name in classes], "Training class"),
        "yaxis": _rules_axis(drawn, len(rules)),
    }
    return {"data": [cells], "layout": layout}


def firings_panel(subject: Subject) -> Spec | None:
    """Which rules fired in the first new samples, grouped by best label."""
    rules, calls = subject.insight.rules, subject.calls
    if not rules or calls is None or subject.firings is None:
        return None
    rows = _drawn_rules(rules)
    columns = np.argsort(calls.probabilities[:_MOST_SAMPLES].argmax(axis=1), kind="stable")
    names = [calls.samples[column] for column in columns]
    firings = subject.firings[columns][:, rows].T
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
    ticks = [_sample_tick(calls, column) for column in columns]
    layout = {
        "height": look.rows_height(len(rows), ticks),
        "xaxis": look.column_axis(ticks, f"{title} and their best labels (?: not accepted)")
        | {"tickangle": -90},
        "yaxis": _rules_axis([rules[row] for row in rows], len(rules)),
    }
    return {"data": [cells], "layout": layout}


def _sample_tick(calls: Calls, row: int) -> str:
    best = look.label(calls.classes[calls.probabilities[row].argmax()])
    doubt = "" if calls.statuses[row] == "accepted" else "?"
    return f"{look.label(calls.samples[row])}: <b>{best}{doubt}</b>"


def _drawn_rules(rules: Sequence[Rule]) -> list[int]:
    """Each class's first rule, then each one's second, as many as fit; grouped by class."""
    by_class: dict[str, list[int]] = {}
    for index, rule in enumerate(rules):
        by_class.setdefault(rule.label, []).append(index)
    in_turns = [
        index for turn in zip_longest(*by_class.values()) for index in turn if index is not None
    ]
    return sorted(in_turns[:_MOST_RULES], key=lambda index: (rules[index].label, index))


def _rules_axis(drawn: Sequence[Rule], n_rules: int) -> Spec:
    names = [f"{look.label(order_text(rule))}: <b>{look.label(rule.label)}</b>" for rule in drawn]
    return look.row_axis(names, _part_title("rules", len(drawn), n_rules))


def _part_title(plural: str, n_drawn: int, n_all: int) -> str:
    return plural.capitalize() if n_drawn == n_all else f"First {n_drawn} of {n_all:,} {plural}"
