"""Every colour, size and label of a bicluster's panels.

panels.py and static/bicluster_panels.js both draw from ``LOOK``, and a test holds them equal.
"""

from ordomics.report import style
from ordomics.report.style import Spec

_Z_LIMIT = 2.5
_Z_TITLE = "z-score within gene"


def _role(label: str, colour: str, *, dash: str = "solid", weight: float = 1) -> Spec:
    return {"label": label, "colour": colour, "dash": dash, "weight": weight}


ROLES = {
    "group": _role("Group", style.BLACK, weight=1.6),
    "group_mirrored": _role("Group, mirrored", style.PURPLE, weight=1.6),
    "rising": _role("Rising", style.BLUE),
    "mirrored": _role("Mirrored", style.VERMILION),
    "near": _role("Near", style.SKY, dash="dot"),
    "near_mirrored": _role("Near, mirrored", style.ORANGE, dash="dot"),
    "other": _role("Outside the bicluster", style.GREY),
}

LOOK: Spec = {
    "template": style.TEMPLATE,
    "roles": ROLES,
    "palette": style.PALETTE,
    "scales": {
        "linear": {"type": "linear", "title": {"text": "Value"}},
        "log": {
            "type": "log",
            "title": {"text": "Value (log scale)"},
            "tickformat": ",.12~r",
            "nticks": 3,
        },
        "z": {"type": "linear", "title": {"text": _Z_TITLE}},
    },
    "labels": {
        "fileOrder": "Conditions in file order",
        "risingOrder": "Conditions in rising order",
        "mostColumns": 56,
        "mostRows": 70,
        "mostCharacters": 44,
        "characterWidth": 6,
        "mostSlantedColumns": 12,
        "mostSlantedRoom": 90,
    },
    "lines": {
        "height": 260,
        "mostSideBySide": 20,
        "mostMarked": 30,
        "few": {"width": 1.5, "opacity": 1},
        "many": {"width": 1, "opacity": 0.55},
        "trace": {"type": "scatter", "hoverinfo": "text", "marker": {"size": 5}},
        "legend": {
            "orientation": "h",
            "tracegroupgap": 0,
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "font": {"size": 11},
        },
    },
    "heat": {
        "namedRowHeight": 13,
        "unnamedRowHeight": 4,
        "headingHeight": 24,
        "columnWidth": 36,
        "trace": {
            "type": "heatmap",
            "hoverinfo": "text",
            "colorscale": style.DIVERGING,
            "zmin": -_Z_LIMIT,
            "zmax": _Z_LIMIT,
            "colorbar": {
                "title": {"text": _Z_TITLE, "side": "right", "font": {"size": 11}},
                "tickvals": [-_Z_LIMIT, 0, _Z_LIMIT],
                "ticktext": [f"≤ \N{MINUS SIGN}{_Z_LIMIT}", "0", f"≥ {_Z_LIMIT}"],
                "tickfont": {"size": 11},
                **style.COLOUR_BAR,
            },
        },
        "heading": {
            "xref": "x domain",
            "x": 0,
            "xanchor": "left",
            "yref": "y",
            "yanchor": "bottom",
            "showarrow": False,
        },
        # It lies under the cells and shows through where one is missing.
        "backdrop": {
            "type": "rect",
            "layer": "below",
            "xref": "x domain",
            "x0": 0,
            "x1": 1,
            "yref": "y",
            "fillcolor": style.MISSING,
            "line": {"width": 0},
        },
        "yaxis": {"showline": False, "ticks": "", "tickfont": {"size": 10}, "ticklabelstandoff": 3},
    },
    # Room in pixels for a legend or margin above a panel, and for the axis title below it.
    "frameHeight": 90,
}
