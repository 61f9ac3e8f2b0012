"""The figure of `mine` with ``top``: the most genes that share an order of each length."""

import math
from collections.abc import Sequence

from ordomics.report.style import BLUE, GREY, TEMPLATE, VERMILION, Spec
from ordomics.results.bicluster import Bicluster
from ordomics.results.frontier import Length

_TICKS = [step * 10**power for power in range(7) for step in (1, 2, 5)]


def frontier_panel(frontier: Sequence[Length]) -> Spec:
    """Genes against conditions. An open mark is the best that was found, but not proven."""
    found = [each for each in frontier if each.n_rows]
    noise = [each for each in frontier if each.noise_rows]
    size = 9 if len(frontier) <= 40 else 6
    lines = [
        _line("Noise", GREY, size, [(at.n_cols, at.noise_rows, at.noise_proven) for at in noise]),
        _line("Your matrix", BLUE, size, [(at.n_cols, at.n_rows, at.proven) for at in found]),
    ]
    if not all(each.proven for each in frontier):
        possible = [each for each in frontier if each.upper_bound]
        lines.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": "Upper bound for your matrix",
                "x": [each.n_cols for each in possible],
                "y": [each.upper_bound for each in possible],
                "hovertemplate": "At most %{y:,} genes in %{x} conditions<extra></extra>",
                "line": {"color": BLUE, "width": 1, "dash": "dot"},
            }
        )
    key = ""
    if significant := [each for each in frontier if each.is_significant]:
        lines.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": "Significant (p ≤ 0.05)",
                "x": [each.n_cols for each in significant],
                "y": [each.n_rows for each in significant],
                "hoverinfo": "skip",
                "marker": {"symbol": "circle-open", "size": size + 8, "color": VERMILION},
            }
        )
    elif any(each.log10_p is not None for each in found):
        # A saved figure has no caption to warn that a lead over noise is no evidence.
        key = "No mark is significant (p ≤ 0.05)"
    layout = {
        "template": TEMPLATE,
        "height": 380,
        "showlegend": True,
        "legend": {"x": 1, "xanchor": "right", "y": 1, "traceorder": "reversed"}
        | {"title": {"text": key}},
        "xaxis": {"title": {"text": "Conditions in the order"}, "tickformat": "d"}
        | ({"dtick": 1} if len(frontier) <= 25 else {}),
        "yaxis": {
            "title": {"text": "Most genes that follow one order (log scale)"},
            "type": "log",
            "tickvals": _TICKS,
            "tickformat": ",d",
            "showgrid": True,
            "gridcolor": "#e9ecef",
        },
    }
    return {"data": lines, "layout": layout}


def most_telling(frontier: Sequence[Length], leading: Sequence[Bicluster]) -> Bicluster:
    """The first of the ``leading`` if any has evidence, or else the one furthest above noise.

    Without evidence they are ranked by length, and the longest order has only two genes.
    """
    if leading[0].log10_p < 0:
        return leading[0]
    noise = {each.n_cols: each.noise_rows for each in frontier}
    # On the scale of square roots, large and small counts vary alike by chance.
    return max(
        leading,
        key=lambda each: math.sqrt(len(each.rows)) - math.sqrt(noise[len(each.columns)] or 1),
    )


def _line(name: str, colour: str, size: int, points: Sequence[tuple[int, int, bool]]) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": [n_cols for n_cols, _, _ in points],
        "y": [n_rows for _, n_rows, _ in points],
        "text": ["proven" if proven else "the best found" for _, _, proven in points],
        "hovertemplate": f"{name}: %{{y:,}} genes in %{{x}} conditions, %{{text}}<extra></extra>",
        "line": {"color": colour, "width": 1.5},
        "marker": {
            "size": size,
            "color": [colour if proven else "white" for _, _, proven in points],
            "line": {"color": colour, "width": 1.5},
        },
    }
