"""The enrichment report's figures as Plotly objects, to show, restyle or save from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ordomics.errors import OptionError
from ordomics.report.enrichment.lists import list_noun, term_lists
from ordomics.report.enrichment.panels import MOST_DOTS, dot_panel, overview_panel
from ordomics.report.style import TEMPLATE, Spec
from ordomics.results.finding import Finding

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MOST_LISTS = 6
_NOTHING: Spec = {
    "layout": {
        "height": 120,
        "xaxis": {"visible": False},
        "yaxis": {"visible": False},
        "annotations": [{"text": "No terms to show", "showarrow": False}],
    }
}


def dot_figure(
    findings: Sequence[Finding], *, max_terms: int = MOST_DOTS, plain_lists: bool = False
) -> go.Figure:
    """The best unfolded terms of each of the first six gene lists, by q and hits.

    ``plain_lists`` names them "List 1" in place of "Bicluster 1, rising".
    """
    if max_terms < 1:
        raise OptionError(f"max_terms must be at least 1, not {max_terms}.")
    lists = term_lists(findings)
    if not lists:
        return _figure(_NOTHING)
    panel = dot_panel(lists[:_MOST_LISTS], list_noun(plain_lists), max_terms)
    if len(lists) > _MOST_LISTS:
        left_out = f"<br>The first {_MOST_LISTS} of {len(lists):,} gene lists with terms"
        panel["layout"]["xaxis"]["title"]["text"] += left_out
    return _figure(panel)


def overview_figure(findings: Sequence[Finding], *, plain_lists: bool = False) -> go.Figure:
    """The first 40 gene lists against up to 30 of their best terms, coloured by q."""
    lists = term_lists(findings)
    return _figure(overview_panel(lists, list_noun(plain_lists)) if lists else _NOTHING)


def _figure(panel: Spec) -> go.Figure:
    import plotly.graph_objects as go  # Slower to import than a report is to write.

    return go.Figure(panel | {"layout": {"template": TEMPLATE, "width": 720} | panel["layout"]})
