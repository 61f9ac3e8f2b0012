"""The figures of survival: Kaplan-Meier curves for a bicluster, and a forest plot of many."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ordomics.arrays import Floats
from ordomics.report import style
from ordomics.report.page import counted, p_text
from ordomics.report.style import Spec, plotly_text
from ordomics.report.traits import followed, followed_text
from ordomics.results.survival import HazardRatio
from ordomics.results.traits import MAX_Q, ScoredSamples
from ordomics.study.covariates import unit_means

_MAX_IN_FOREST = 20
_MAX_NAME = 32
_ROW_HEIGHT = 20


def ratio_text(ratio: HazardRatio) -> str:
    """The ratio with its interval.

    >>> ratio_text(HazardRatio(1, 1.7049, 1.25, 2.3, 0.0006, 0.01))
    '1.70 (1.25 to 2.30)'
    """
    return "{:#.3g} ({:#.3g} to {:#.3g})".format(*ratio[1:4])


def findings_texts(samples: ScoredSamples, *, has_groups: bool = False) -> dict[int, str]:
    """By bicluster, what it follows and whether it predicts survival, in words."""
    texts = {number: followed_text(each) for number, each in followed(samples.tests).items()}
    if has_groups:
        texts = {n: f"Within the groups, i{text[1:]}" for n, text in texts.items()}
        texts = {
            n: text.replace("none of the traits", "no other trait") for n, text in texts.items()
        }
    for each in samples.survival.ratios if samples.survival else ():
        texts[each.bicluster] = f"{texts.get(each.bicluster, '')} {_survival_text(each)}".lstrip()
    return texts


def _survival_text(ratio: HazardRatio) -> str:
    figures = f"hazard ratio {ratio_text(ratio)} for each standard deviation, q {p_text(ratio.q)}"
    if ratio.q > MAX_Q:
        return f"It is not shown to predict survival: {figures}."
    return f"Where it is high, survival is {'shorter' if ratio[1] > 1 else 'longer'}: {figures}."


def kaplan_meier(times: Floats, events: Floats) -> tuple[Floats, Floats]:
    """The times of events, and the share that survives each.

    >>> kaplan_meier(np.array([1.0, 2, 2, 3]), np.array([1.0, 0, 1, 1]))
    (array([1., 2., 3.]), array([0.75, 0.5 , 0.  ]))
    """
    when, n_events = np.unique(times[events > 0], return_counts=True)
    at_risk = len(times) - np.searchsorted(np.sort(times), when)
    return when, np.cumprod(1 - n_events / at_risk, dtype=np.float64)


def curves_panel(samples: ScoredSamples, number: int, name: str) -> Spec | None:
    """The subjects are split at the median. The best of many cuts would flatter the gap."""
    ratios, follow_up = samples.survival or ((), None)
    ratio = next((each for each in ratios if each.bicluster == number), None)
    if ratio is None or follow_up is None:
        return None
    (heading, subjects, times, events), eigengene = follow_up, samples.scores[number]
    levels = unit_means(eigengene[subjects >= 0, None], subjects[subjects >= 0])[:, 0]
    middle, start, end = np.nanmedian(levels), min(times.min(), 0), times.max()
    halves = {"High": levels > middle, "Low": levels <= middle}
    ticks = _round_steps(end)
    traces: list[Spec] = []
    for row, ((half, is_in), colour) in enumerate(
        zip(halves.items(), (style.VERMILION, style.BLUE), strict=True)
    ):
        if not is_in.any():
            continue
        own, when_survive = times[is_in], kaplan_meier(times[is_in], events[is_in])
        when, shares = np.append(start, when_survive[0]), np.append(1, when_survive[1]).round(3)
        censored = np.unique(own[events[is_in] == 0])
        traces += [
            {"type": "scatter", "mode": "lines", "line": {"shape": "hv", "color": colour}}
            | {"name": f"{half}: {counted(int(events[is_in].sum()), 'event')} in {len(own):,}"}
            | {"x": [*when.tolist(), float(own.max())], "y": [*shares.tolist(), float(shares[-1])]},
            {"type": "scatter", "mode": "markers", "showlegend": False, "hoverinfo": "skip"}
            | {"marker": {"symbol": "line-ns-open", "size": 7, "color": colour}}
            | {"x": censored.tolist()}
            | {"y": shares[np.searchsorted(when, censored, "right") - 1].tolist()},
            {"type": "scatter", "mode": "text", "showlegend": False, "hoverinfo": "skip"}
            | {"x": ticks, "y": [row] * len(ticks), "yaxis": "y2", "cliponaxis": False}
            | {"text": [str((own >= tick).sum()) for tick in ticks], "textfont": {"color": colour}},
        ]
    title = f"Bicluster {ratio.bicluster}{name and ': '}{name}"
    figures = f"Hazard ratio per standard deviation {ratio_text(ratio)}, q {p_text(ratio.q)}"
    layout = {
        "template": style.TEMPLATE,
        "width": 540,
        "height": 413,
        "margin": {"l": 84, "t": 61, "b": 10},
        "legend": style.LEGEND_ABOVE,
        "xaxis": {
            "title": {"text": plotly_text(style.shortened(heading, 60))},
            "range": [float(start - 0.04 * end), float(1.03 * end)],
            "tickvals": ticks,
        },
        "yaxis": {
            "title": {"text": "Share without an event"},
            "range": [0, 1.03],
            "domain": [0.28, 1],
        },
        "yaxis2": {"domain": [0, 0.11], "range": [1.5, -0.5], "showline": False, "ticks": ""}
        | {"tickvals": [0, 1], "ticktext": [f"At risk, {half.lower()}" for half in halves]}
        | {"fixedrange": True},
    }
    return {"data": traces, "layout": style.with_title(layout, title, figures)}


def _round_steps(end: float) -> list[float]:
    """Up to seven round times from 0."""
    end = max(end, 1e-9)
    power = 10.0 ** math.floor(math.log10(end / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if end / (power * factor) <= 6.5)
    return [float(f"{step * count:.6g}") for count in range(int(end / step) + 1)]


def leading_ratios(ratios: Sequence[HazardRatio], count: int) -> list[HazardRatio]:
    return sorted(ratios, key=lambda each: each.p)[:count]


def forest_panel(ratios: Sequence[HazardRatio], names: Mapping[int, str]) -> Spec:
    """The hazard ratios with the smallest p, on a log scale."""
    rows = leading_ratios(ratios, _MAX_IN_FOREST)
    labels = [
        f"{style.shortened(names.get(each.bicluster, ''), _MAX_NAME)}  {each.bicluster}".lstrip()
        for each in rows
    ]
    figures = [f"{ratio_text(each)}, q {p_text(each.q)}" for each in rows]
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": [each.hazard_ratio for each in rows],
        "y": list(range(len(rows))),
        "meta": [each.bicluster for each in rows],
        "text": figures,
        "hoverinfo": "text",
        "marker": {"size": 8, "symbol": "square", "line": {"color": style.INK, "width": 1}}
        | {"color": [style.INK if each.q <= MAX_Q else "white" for each in rows]},
        "error_x": {"color": style.INK, "thickness": 1, "width": 0}
        | {"array": [each.high - each.hazard_ratio for each in rows]}
        | {"arrayminus": [each.hazard_ratio - each.low for each in rows]},
    }
    reach = max(abs(math.log10(end)) for each in rows for end in (each.low, each.high)) * 1.05
    step = max(1, math.ceil(reach / math.log10(2) / 3))
    ticks = [2.0 ** (step * power) for power in range(-3, 4)]
    ticks = sorted([*ticks, 0.67, 1.5]) if reach < 0.5 else ticks
    notes = [f"Hazard ratio per standard deviation (■ q ≤ {MAX_Q})"]
    if len(rows) < len(ratios):
        notes.append(f"The {len(rows)} of {len(ratios):,} biclusters with the smallest p")
    left, right = (20 + max(map(style.text_width, each)) for each in (labels, figures))
    bottom = 36 + 16 * len(notes)
    layout = {
        "template": style.TEMPLATE,
        "width": left + 320 + right,
        "height": 10 + _ROW_HEIGHT * max(len(rows), 3) + bottom,
        "margin": {"l": left, "r": right, "t": 10, "b": bottom},
        "showlegend": False,
        "shapes": [
            {"type": "line", "x0": 1, "x1": 1, "yref": "paper", "y0": 0, "y1": 1}
            | {"line": {"width": 1, "dash": "dot", "color": style.GREY}}
        ],
        "annotations": [
            {"xref": "paper", "x": 1, "xanchor": "left", "y": row, "text": text}
            | {"showarrow": False, "font": {"size": 11}}
            for row, text in enumerate(figures)
        ],
        "xaxis": {"type": "log", "range": [-reach, reach], "title": {"text": "<br>".join(notes)}}
        | {"tickvals": ticks, "ticktext": [f"{tick:.3g}" for tick in ticks]},
        "yaxis": {"range": [len(rows) - 0.5, -0.5], "showline": False, "ticks": ""}
        | {"tickvals": list(range(len(rows))), "ticktext": list(map(plotly_text, labels))},
    }
    return {"data": [points], "layout": layout}
