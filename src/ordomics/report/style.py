"""The look that all figures share, as plain Plotly dictionaries for Python and the browser."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from textwrap import wrap
from typing import Any

Spec = dict[str, Any]

# This is Okabe and Ito's colour-blind-safe palette, without its yellow, which fades on white.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
ORANGE = "#E69F00"
SKY = "#56B4E9"
BLACK = "#000000"
PALETTE = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK)

INK = "#1f2933"
GREY = "#616e7c"
MISSING = "#9e9e9e"

# This is ColorBrewer's RdBu, from low to high.
_BLUE_TO_RED = ("#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b")
DIVERGING = [[step / 6, colour] for step, colour in enumerate(_BLUE_TO_RED)]

AXIS: Spec = {
    "automargin": True,
    # Slanted names can run off the figure, and Plotly would then hide them.
    "autotickangles": [0, -90],
    "exponentformat": "power",
    "linecolor": INK,
    "separatethousands": True,
    "showgrid": False,
    "showline": True,
    "tickcolor": INK,
    "tickfont": {"size": 11},
    "ticklabeloverflow": "allow",
    "ticklen": 4,
    "ticks": "outside",
    "title": {"font": {"size": 12}, "standoff": 8},
    "zeroline": False,
}

COLOUR_BAR: Spec = {
    "lenmode": "pixels",
    "len": 150,
    "thickness": 12,
    "outlinewidth": 0,
    "y": 1,
    "yanchor": "top",
}

_TITLE_LINE = 17

LEGEND_ABOVE: Spec = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}

TEMPLATE: Spec = {
    "layout": {
        "font": {"family": "Arial, Helvetica, sans-serif", "size": 12, "color": INK},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}},
        "hovermode": "closest",
        "margin": {"l": 60, "r": 16, "t": 30, "b": 40},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "xaxis": AXIS,
        "yaxis": AXIS,
    }
}


@lru_cache(maxsize=2**14)  # A report draws the same genes in hundreds of figures.
def plotly_text(text: str) -> str:
    """Users' text, such that Plotly shows it as typed. ``plotlyText`` in page.js is its twin.

    Plotly reads tags, entities, ``%{templates}`` and ``$TeX$`` in labels.

    >>> plotly_text("<b>5%</b>")
    '&#60;b&#62;5&#37;&#60;/b&#62;'
    """
    # Plotly's SVG export decodes entities twice; an invisible word joiner stops the second time.
    text = re.sub(r"&(?=#?\w+;)", "&\u2060", text)
    # XML, and so a saved SVG, cannot hold control characters.
    text = re.sub(r"[\x00-\x1f]", " ", text)
    return re.sub(r"[&<>%$]", lambda match: f"&#{ord(match[0])};", text)


@lru_cache(maxsize=2**14)
def text_width(text: str) -> int:
    """The pixels that a label needs. ``textWidth`` in page.js is its twin.

    Capitals, M, W and the letters of other scripts are wider.
    """
    letters = len(text) + 0.2 * sum(map(str.isupper, text)) + 0.5 * sum(map(text.count, "MWmw"))
    letters -= 0.5 * text.count(".")  # R writes one for every space and sign in a name.
    return math.ceil(6.2 * letters) + 2 * (len(text.encode(errors="replace")) - len(text))


def wrapped(text: str, width: float) -> str:
    """Users' text for Plotly, in lines of about ``width`` pixels. Plotly itself breaks no line.

    >>> wrapped("heat < cold = salt", 80)
    'heat &#60; cold<br>= salt'
    """
    if (needed := text_width(text)) <= width:
        return plotly_text(text)
    return "<br>".join(map(plotly_text, wrap(text, max(int(len(text) * width / needed), 1))))


def with_title(layout: Spec, *texts: str) -> Spec:
    """Put texts in the top left corner. The figure grows by each line after the first."""
    # The type is larger than that of labels.
    text = "<br>".join(wrapped(each, 0.85 * layout["width"]) for each in texts)
    more, margin = _TITLE_LINE * text.count("<br>"), layout.get("margin", {})
    # Plotly hangs one line from its top, but several from the foot of the first.
    corner = {"x": 0, "y": 1, "yanchor": "top", "pad": {"l": 6, "t": 17 if more else 8}}
    return layout | {
        "title": {"text": text, "font": {"size": 13}} | corner,
        "height": layout["height"] + more,
        "margin": margin | {"t": margin.get("t", TEMPLATE["layout"]["margin"]["t"]) + more},
    }


def shortened(text: str, longest: int) -> str:
    """A long name loses its middle, since names often differ only at the end.

    >>> shortened("patient_0001", 7), shortened("patient", 7)
    ('pat…001', 'patient')
    """
    if len(text) <= longest:
        return text
    return f"{text[: (longest - 1) // 2]}…{text[-(longest // 2) :]}"


def short_labels(names: Iterable[str], longest: int) -> list[str]:
    """Shorten names, but never two to one label.

    Names that would merge keep as much more as tells them apart.

    >>> short_labels(["liver_day_1_treated", "liver_day_2_treated", "kidney_untreated"], 9)
    ['liver_day_1_treated', 'liver_day_2_treated', 'kidn…ated']
    """
    names = list(names)
    lengths = dict.fromkeys(names, longest)
    while True:
        labels = {name: shortened(name, length) for name, length in lengths.items()}
        uses = Counter(labels.values())
        if len(uses) == len(labels):
            return [labels[name] for name in names]
        for name, label in labels.items():
            lengths[name] += 4 * (uses[label] > 1)


def legend_height(n_entries: int) -> int:
    """The height of a plot beside a legend. Any lower, and Plotly hides entries by scrolling."""
    return 20 * n_entries + 30
