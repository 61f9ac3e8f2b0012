"""A bicluster's eigengene in each class of a trait. It is defined here alone."""

import numpy as np

from ordomics.arrays import Floats
from ordomics.report import style
from ordomics.report.drawn_matrix import DrawnMatrix, title_of
from ordomics.report.style import Spec, plotly_text, short_labels
from ordomics.report.traits import standing_out
from ordomics.results.bicluster import Bicluster
from ordomics.study.columns import Trait

MAX_POINTS = 600

_MAX_CLASSES = 20
_MAX_LABEL = 30
_MAX_BEYOND = 15
_WHISKER = 1.5
_GOLDEN = (5**0.5 - 1) / 2
_WIDTH, _ROW, _TOP, _BOTTOM = 460, 30, 34, 48
_POINTS: Spec = {
    "type": "scatter",
    "mode": "markers",
    "marker": {"color": style.BLUE, "size": 5, "opacity": 0.7},
}


def box_panel(drawn: DrawnMatrix, bicluster: Bicluster, eigengene: Floats, trait: Trait) -> Spec:
    """The boxes lie on their sides, so that long names of classes can be read."""
    classes = np.where(np.isnan(eigengene), np.nan, trait.values)
    groups = {
        trait.levels[level]: members
        for level in standing_out(trait, eigengene, _MAX_CLASSES)
        if len(members := np.flatnonzero(classes == level))
    }
    if trait.heading == bicluster.group_by:
        groups = {name: groups[name] for name in bicluster.natural_order if name in groups}
    numbers = np.array([_five_numbers(eigengene[each]) for each in groups.values()]).reshape(-1, 5)
    keys = ("lowerfence", "q1", "median", "q3", "upperfence")
    traces: list[Spec] = [
        {"type": "box", "orientation": "h", "y": list(range(len(groups))), "width": 0.66}
        | dict(zip(keys, numbers.round(3).T.tolist(), strict=True))
        | {"line": {"color": style.INK, "width": 1}, "fillcolor": "#dcedf7", "hoverinfo": "x"}
    ]
    notes = []
    if len(eigengene) <= MAX_POINTS:
        # The points stay in the file's order, so that a page holds each list only once.
        places = np.full(len(eigengene), np.nan)
        for place, members in enumerate(groups.values()):
            places[members] = place + 0.5 * ((0.5 + _GOLDEN * np.arange(len(members))) % 1 - 0.5)
        traces.append(
            _POINTS
            | {"x": _listed(eigengene, 3), "y": _listed(places, 2)}
            | {"text": list(map(plotly_text, drawn.matrix.columns)), "hoverinfo": "text+x"}
        )
    else:
        # A few cells in which it is on would otherwise leave no trace.
        beyond = [
            _thinned(values[(values < low) | (values > high)])
            for members, (low, *_, high) in zip(groups.values(), numbers, strict=True)
            for values in [eigengene[members]]
        ]
        traces.append(
            _POINTS
            | {"x": [x for each in beyond for x in _listed(each, 2)], "hoverinfo": "x"}
            | {"y": [place for place, each in enumerate(beyond) for _ in each]}
        )
        notes.append(f"Points: up to {_MAX_BEYOND} a class of those beyond the whiskers")
    title = plotly_text(style.shortened(trait.heading, _MAX_LABEL))
    if len(trait.levels) > _MAX_CLASSES:
        notes.append(f"The {len(groups)} of {len(trait.levels):,} classes that stand out most")
    pairs = zip(short_labels(groups, _MAX_LABEL), groups.values(), strict=True)
    labels = [f"{name} (n = {len(members):,})" for name, members in pairs]
    layout = {
        "template": style.TEMPLATE,
        "width": _WIDTH + max(map(style.text_width, labels), default=0),
        "height": _TOP + _ROW * max(len(groups), 4) + _BOTTOM + 16 * len(notes),
        "margin": {"t": _TOP, "b": _BOTTOM},
        "showlegend": False,
        "xaxis": {"title": {"text": "<br>".join(["Eigengene (standard deviations)", *notes])}},
        "yaxis": {
            "title": {"text": title},
            "range": [len(groups) - 0.5, -0.5],
            "tickvals": list(range(len(groups))),
            "ticktext": list(map(plotly_text, labels)),
        },
    }
    return {"data": traces, "layout": style.with_title(layout, title_of(bicluster))}


def _five_numbers(values: Floats) -> list[float]:
    """Tukey's whiskers, around the quartiles that R and NumPy give.

    >>> _five_numbers(np.array([1.0, 2, 3, 4, 50]))
    [1.0, 2.0, 3.0, 4.0, 4.0]
    """
    values, last = np.sort(values), len(values) - 1
    q1, median, q3 = np.interp([last / 4, last / 2, last * 3 / 4], np.arange(last + 1), values)
    reach = _WHISKER * (q3 - q1)
    low = values[values.searchsorted(q1 - reach)]
    high = values[values.searchsorted(q3 + reach, "right") - 1]
    return [float(each) for each in (min(low, q1), q1, median, q3, max(high, q3))]


def _thinned(values: Floats) -> Floats:
    """Evenly spaced by rank, with both ends."""
    ranks = np.linspace(0, len(values) - 1, min(len(values), _MAX_BEYOND))
    return np.sort(values)[ranks.round().astype(np.intp)]


def _listed(values: Floats, decimals: int) -> list[float | None]:
    return [None if value != value else value for value in values.round(decimals).tolist()]
