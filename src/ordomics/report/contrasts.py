"""The contrasts between groups: a volcano plot of each, and its genes for the page's table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ordomics.arrays import Ints
from ordomics.io.matrix import Matrix
from ordomics.report import style
from ordomics.report.page import p_text
from ordomics.report.style import Spec, plotly_text
from ordomics.results.contrasts import Contrast

_MAX_LISTED = 16_000
"""The genes of all contrasts that a page holds."""
_MAX_POINTS = 4000
_N_NAMED = 6
_MAX_NAME = 20


def contrasts_payload(
    contrasts: Sequence[Contrast], matrix: Matrix, fdr: float
) -> list[dict[str, Any]]:
    size = min(_MAX_LISTED // max(len(contrasts), 1), _MAX_POINTS)
    return [
        {
            "name": each.name,
            "volcano": volcano_panel(each, matrix, fdr, size),
            "change": _change_name(each),
            "nFound": sum(each.counts(fdr)),
            "genes": [
                [matrix.rows[row], matrix.symbols[row], round(change, 3), p_text(q), is_on_off]
                for at in _leading(each, fdr, size).tolist()
                for row, change, _, _, q, is_on_off in [(e[at].item() for e in each[1:-1])]
            ],
        }
        for each in contrasts
    ]


def _change_name(contrast: Contrast) -> str:
    return "log₂ fold change" if contrast.is_fold else "Difference"


def _leading(contrast: Contrast, fdr: float, size: int) -> Ints:
    """The genes that differ, by rising q. Of many, those with the least q or the largest change."""
    found = np.flatnonzero(contrast.q <= fdr)
    found = found[np.argsort(contrast.q[found], kind="stable")]
    by_change = found[np.argsort(contrast.changes[found], kind="stable")]
    is_end = np.isin(found, [by_change[: size // 4], by_change[::-1][: size // 4]])
    return found[is_end | (np.cumsum(~is_end) <= size - is_end.sum())]


def volcano_panel(contrast: Contrast, matrix: Matrix, fdr: float, size: int = _MAX_POINTS) -> Spec:
    """Of many genes it draws the leading ones, and evenly spaced others."""
    (n_up, n_down), leading = contrast.counts(fdr), _leading(contrast, fdr, size)
    others = np.setdiff1d(np.arange(len(contrast.p)), leading)
    drawn = np.union1d(leading, others[:: max(1, -(-len(others) // size))])
    x, y = contrast.changes[drawn].round(3), (-np.log10(contrast.p[drawn])).round(2) + 0.0
    names = [matrix.symbols[row] or matrix.rows[row] for row in contrast.rows[drawn].tolist()]
    names = [plotly_text(style.shortened(name, _MAX_NAME)) for name in names]
    differs, is_on_off = contrast.q[drawn] <= fdr, contrast.is_on_off[drawn]
    kinds = (
        (f"q over {fdr:g}", ~differs, style.MISSING, "circle"),
        (f"Down: {n_down:,}", differs & (x < 0) & ~is_on_off, style.BLUE, "circle"),
        (f"Up: {n_up:,}", differs & (x >= 0) & ~is_on_off, style.VERMILION, "circle"),
        ("Of those, on or off", differs & is_on_off, style.BLACK, "diamond-open"),
    )
    traces = [
        {"type": "scatter", "mode": "markers", "name": name}
        | {"x": x[is_in].tolist(), "y": y[is_in].tolist()}
        | {"text": [names[at] for at in np.flatnonzero(is_in)], "hoverinfo": "text+x"}
        | {"marker": {"color": colour, "symbol": symbol, "size": 5, "opacity": 0.7}}
        for name, is_in, colour, symbol in kinds
        if is_in.any()
    ]
    reach, top = 1.25 * max(np.abs(x).max(), 0.1), 1.08 * max(y.max(), 1)
    named: list[int] = []
    for at in np.flatnonzero(differs)[: 10 * _N_NAMED].tolist():
        is_near = (abs(x[named] - x[at]) < 0.55 * reach) & (abs(y[named] - y[at]) < 0.05 * top)
        named += [at] * (len(named) < _N_NAMED and not is_near.any())
    thinned = f"<br>{len(drawn):,} of {len(contrast.p):,} genes are drawn" * bool(
        len(drawn) < len(contrast.p)
    )
    layout = {
        "template": style.TEMPLATE,
        "width": 560,
        "height": 440,
        "margin": {"t": 60},
        "showlegend": True,
        "legend": style.LEGEND_ABOVE | {"itemsizing": "constant"},
        "annotations": [
            {"x": float(x[at]), "y": float(y[at]), "text": names[at], "showarrow": False}
            | {"yshift": 9, "font": {"size": 10}}
            for at in named
        ],
        "xaxis": {"title": {"text": _change_name(contrast) + thinned}}
        | {"range": [-float(reach), float(reach)]},
        "yaxis": {"title": {"text": "\N{MINUS SIGN}log₁₀ p"}, "range": [0, float(top)]},
    }
    return {"data": traces, "layout": style.with_title(layout, contrast.name)}
