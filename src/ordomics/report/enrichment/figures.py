"""The dot plot and the overview of enriched terms.

A panel is a plain Plotly dictionary, for both Python and the page. It carries no template, so that
a page of 500 dot plots stores that once.
"""

from __future__ import annotations

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, zip_longest
from textwrap import wrap
from typing import TYPE_CHECKING, NamedTuple

from ordomics.errors import OptionError
from ordomics.report import style
from ordomics.report.bicluster_panels import ROLES
from ordomics.report.page import counted, fold_text, p_text
from ordomics.report.style import TEMPLATE, Spec, plotly_text, short_labels
from ordomics.results.finding import Direction, Finding
from ordomics.stats import SMALLEST_P

if TYPE_CHECKING:
    import plotly.graph_objects as go


_MAX_LISTS = 6
_NOTHING: Spec = {
    "layout": {
        "height": 120,
        "xaxis": {"visible": False},
        "yaxis": {"visible": False},
        "annotations": [{"text": "No terms to show", "showarrow": False}],
    }
}

MAX_DOTS = 10
MAX_OVERVIEW_LISTS = 40
MAX_OVERVIEW_TERMS = 30
USUAL_FDR = 0.05

_Q_TITLE = "\N{MINUS SIGN}log<sub>10</sub> q"
_ROW_HEIGHT = 28
_CELL_SIDE = 21
_LARGEST_DOT, _SMALLEST_DOT = 19, 4
_SMALL = {"size": 11}
_NAMES_AXIS = {"showgrid": True, "gridcolor": "#eceff2", "ticks": "", "ticklabelstandoff": 5}
# This is ColorBrewer's YlGnBu without its palest steps, which would pass for an empty cell.
_SEQUENTIAL = ["#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#225ea8", "#0c2c84"]


_GO_NAMESPACES = {
    "biological_process": "BP",
    "cellular_component": "CC",
    "molecular_function": "MF",
}


class TermList(NamedTuple):
    """The terms that have hits in one direction of one bicluster, best first."""

    bicluster: int
    direction: Direction
    findings: list[Finding]
    leaders: list[Finding]
    """The terms that are not folded under another."""
    leader_of: dict[str, str]
    """For each folded term, the leader that it is shown under."""


def list_noun(plain_lists: bool) -> str:
    return "List" if plain_lists else "Bicluster"


def term_lists(findings: Iterable[Finding]) -> list[TermList]:
    """Group the findings by gene list, in the order in which they first name the lists."""
    grouped: dict[tuple[int, Direction], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.hits:
            grouped[int(finding.bicluster), finding.direction].append(finding)
    return [_term_list(*key, members) for key, members in grouped.items()]


def _term_list(bicluster: int, direction: Direction, members: Sequence[Finding]) -> TermList:
    findings = sorted(members, key=lambda finding: finding.p)
    terms = {finding.term for finding in findings}
    # A term whose better term was filtered out stands on its own.
    leader_of = {each.term: each.folded_into for each in findings if each.folded_into in terms}
    leaders = [finding for finding in findings if finding.term not in leader_of]
    return TermList(bicluster, direction, findings, leaders, leader_of)


def dot_figure(
    findings: Sequence[Finding], *, max_terms: int = MAX_DOTS, plain_lists: bool = False
) -> go.Figure:
    """The best unfolded terms of each of the first six gene lists, by q and hits.

    Parameters
    ----------
    findings : sequence of Finding
        Some or all of what iterating an `Enrichment` gives.
    max_terms : int
        The most terms to draw for one list.
    plain_lists : bool
        Name the lists "List 1" in place of "Bicluster 1, rising".

    Returns
    -------
    plotly.graph_objects.Figure
    """
    if max_terms < 1:
        raise OptionError(f"max_terms must be at least 1, not {max_terms}.")
    lists = term_lists(findings)
    if not lists:
        return _figure(_NOTHING)
    panel = dot_panel(lists[:_MAX_LISTS], list_noun(plain_lists), max_terms)
    if len(lists) > _MAX_LISTS:
        left_out = f"<br>The first {_MAX_LISTS} of {len(lists):,} gene lists with terms"
        panel["layout"]["xaxis"]["title"]["text"] += left_out
    return _figure(panel)


def overview_figure(findings: Sequence[Finding], *, plain_lists: bool = False) -> go.Figure:
    """The first 40 gene lists against up to 30 of their best terms, coloured by q.

    Parameters
    ----------
    findings : sequence of Finding
        Some or all of what iterating an `Enrichment` gives.
    plain_lists : bool
        Call the lists "List" in place of "Bicluster".

    Returns
    -------
    plotly.graph_objects.Figure
    """
    lists = term_lists(findings)
    return _figure(overview_panel(lists, list_noun(plain_lists)) if lists else _NOTHING)


def _figure(panel: Spec) -> go.Figure:
    import plotly.graph_objects as go  # This import takes longer than writing a report.

    return go.Figure(panel | {"layout": {"template": TEMPLATE, "width": 720} | panel["layout"]})


def dot_panel(lists: Sequence[TermList], noun: str, max_terms: int = MAX_DOTS) -> Spec:
    """A block of rows for each list: a heading, then its best unfolded terms."""
    drawn = [sorted(each.leaders[:max_terms], key=lambda term: term.q) for each in lists]
    findings = list(chain.from_iterable(drawn))
    max_hits = max(finding.hits for finding in findings)
    traces, headings, rows, top = [], [], list[int](), 0
    for each, terms in zip(lists, drawn, strict=True):
        own_rows = range(top + 1, top + 1 + len(terms))
        headings.append(_heading(each, noun, len(terms), top))
        traces.append(_dots(terms, own_rows, max_hits))
        rows += own_rows
        top = own_rows.stop
    span = {"range": [top - 0.3, -0.6], "tickvals": rows, "fixedrange": True}
    longest = max(_strength(USUAL_FDR), *(_strength(finding.q) for finding in findings))
    layout = {
        "height": _ROW_HEIGHT * top + 100,
        # A heading is centred on the plot's left edge, so half of it lies in the margin.
        "margin": {"t": 24, "b": 66, "l": round(3.3 * max(len(each["text"]) for each in headings))},
        "showlegend": False,
        "annotations": [*headings, _corner("Hits, fold")],
        "shapes": [
            _threshold(heading["y"], len(t)) for heading, t in zip(headings, drawn, strict=True)
        ],
        "xaxis": {
            "title": {"text": f"{_Q_TITLE}<br>Dot area: hits. Dashed: q = {USUAL_FDR}"},
            "range": [-0.03 * longest, 1.1 * longest],
        },
        "yaxis": _NAMES_AXIS | span | {"ticktext": _labels(findings), "showline": False},
        "yaxis2": span | _counts_axis(findings),
    }
    # Plotly draws an axis only if a trace uses it.
    return {"data": [*traces, {"type": "scatter", "yaxis": "y2"}], "layout": layout}


def overview_panel(lists: Sequence[TermList], noun: str) -> Spec:
    """The first lists across, their best terms down, and a square wherever a term was found."""
    shown = lists[:MAX_OVERVIEW_LISTS]
    terms = _overview_terms(shown)
    row_of = {finding.term: row for row, finding in enumerate(terms)}
    cells = [
        (column, finding)
        for column, each in enumerate(shown)
        for finding in each.findings
        if finding.term in row_of
    ]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [column for column, _ in cells],
        "y": [row_of[finding.term] for _, finding in cells],
        "customdata": [shown[column].bicluster for column, _ in cells],
        "text": [f"{_list_name(shown[at], noun)}<br>{_hover(finding)}" for at, finding in cells],
        "hoverinfo": "text",
        "marker": _squares([finding for _, finding in cells]),
    }
    across, names = (
        _lists_axis(shown, noun, len(lists)),
        _labels(terms, longest=88, width=sys.maxsize),
    )
    below = 6 * max(map(len, across["ticktext"]))
    layout = {
        "width": 130 + 6 * max(map(len, names)) + max(_CELL_SIDE * len(shown), 190),
        "height": max(_CELL_SIDE * len(terms), 130) + 60 + max(below, 60),
        "margin": {"t": 16, "b": 80},
        "xaxis": across,
        "yaxis": _NAMES_AXIS
        | {
            "range": [len(terms) - 0.4, -0.6],
            "tickvals": list(range(len(terms))),
            "ticktext": names,
        },
    }
    return {"data": [trace], "layout": layout}


def _overview_terms(lists: Sequence[TermList]) -> list[Finding]:
    """Every list's best term, then every list's second best, and so on; grouped by list."""
    picked: dict[str, tuple[int, Finding]] = {}
    for of_one_rank in zip_longest(*(each.leaders[:MAX_DOTS] for each in lists)):
        for column, finding in enumerate(of_one_rank):
            if finding and len(picked) < MAX_OVERVIEW_TERMS:
                picked.setdefault(finding.term, (column, finding))
    return [finding for _, finding in sorted(picked.values(), key=lambda pick: pick[0])]


def _dots(findings: Sequence[Finding], rows: range, max_hits: int) -> Spec:
    diameters = (_LARGEST_DOT * math.sqrt(finding.hits / max_hits) for finding in findings)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [_strength(finding.q) for finding in findings],
        "y": list(rows),
        "text": list(map(_hover, findings)),
        "hoverinfo": "text",
        "cliponaxis": False,
        "marker": {
            "color": ROLES[findings[0].direction]["colour"],
            "opacity": 1,
            "size": [round(max(diameter, _SMALLEST_DOT), 1) for diameter in diameters],
        },
    }


def _squares(findings: Sequence[Finding]) -> Spec:
    strengths = [_strength(finding.q) for finding in findings]
    return {
        "symbol": ["square" if each.q <= USUAL_FDR else "square-open" for each in findings],
        "size": 16,
        "color": strengths,
        "cmin": 0,
        # Weak results must not take the darkest colour for want of strong ones.
        "cmax": max(5, *strengths),
        "colorscale": [[step / 5, colour] for step, colour in enumerate(_SEQUENTIAL)],
        "colorbar": {
            "title": {"text": _Q_TITLE, "font": _SMALL, "side": "right"},
            "tickfont": _SMALL,
            **style.COLOUR_BAR,
        },
    }


def _lists_axis(shown: Sequence[TermList], noun: str, n_lists: int) -> Spec:
    has_mirrored = any(each.direction == "mirrored" for each in shown)
    names = [
        each.findings[0].list_name
        or f"{each.bicluster} {each.direction if has_mirrored else ''}".strip()
        for each in shown
    ]
    ticks = list(map(plotly_text, short_labels(names, 40)))
    title = noun
    if len(shown) < n_lists:
        title += f"<br>The first {len(shown)} of {n_lists:,} gene lists with terms"
    return _NAMES_AXIS | {
        "title": {"text": title},
        "range": [-0.6, len(shown) - 0.4],
        "tickvals": list(range(len(shown))),
        "ticktext": ticks,
        "tickangle": 0 if max(map(len, ticks)) <= 2 else -90,
    }


def _counts_axis(findings: Sequence[Finding]) -> Spec:
    return {
        "overlaying": "y",
        "side": "right",
        "showline": False,
        "ticks": "",
        "tickmode": "array",
        "ticktext": [
            f"{each.hits}/{each.list_size}, {fold_text(each.fold)}\N{MULTIPLICATION SIGN}"
            for each in findings
        ],
    }


def _heading(terms: TermList, noun: str, n_drawn: int, row: int) -> Spec:
    text = f"<b>{_list_name(terms, noun)}</b>"
    if n_drawn < len(terms.findings):
        text += f": {n_drawn} of {counted(len(terms.findings), 'term')}"
    place = {"xref": "paper", "x": 0, "xanchor": "center", "y": row, "showarrow": False}
    return place | {"text": text, "font": {"color": ROLES[terms.direction]["colour"]}}


def _corner(text: str) -> Spec:
    place = {"xref": "paper", "x": 1, "xanchor": "left", "y": 0, "showarrow": False}
    return place | {"text": text, "font": _SMALL | {"color": style.GREY}}


def _threshold(heading_row: int, n_rows: int) -> Spec:
    x = _strength(USUAL_FDR)
    ends = {"x0": x, "x1": x, "y0": heading_row + 0.5, "y1": heading_row + n_rows + 0.5}
    pen = {"color": style.GREY, "width": 1, "dash": "4px,3px"}
    return ends | {"type": "line", "layer": "below", "line": pen}


def _strength(q: float) -> float:
    return math.floor(-1000 * math.log10(max(q, SMALLEST_P))) / 1000


def _list_name(terms: TermList, noun: str) -> str:
    name = plotly_text(terms.findings[0].list_name) or f"{noun} {terms.bicluster}"
    return f"{name}, {terms.direction}" if noun == "Bicluster" else name


def _labels(findings: Sequence[Finding], longest: int = 88, width: int = 44) -> list[str]:
    """The terms' names, on two lines past ``width``. Namesakes also show their ids."""
    terms = {(each.term, each.name, each.namespace) for each in findings}
    uses = Counter((name, short_namespace(namespace)) for _, name, namespace in terms)
    names = short_labels((each.name or each.term for each in findings), longest)
    labels = []
    for each, name in zip(findings, names, strict=True):
        # A third line would run into the next row, so the lines grow instead.
        lines = next(lines for room in count(width) if len(lines := wrap(name, room)) <= 2)
        label = "<br>".join(map(plotly_text, lines))
        remark = short_namespace(each.namespace)
        if each.name and uses[each.name, remark] > 1:
            remark = plotly_text(each.term)
        labels.append(f"{label} ({remark})" if remark else label)
    return labels


def _hover(finding: Finding) -> str:
    return (
        f"{plotly_text(finding.term)}<br>{finding.hits} of {counted(finding.list_size, 'gene')}"
        f"<br>q {plotly_text(p_text(finding.q))}"
    )


def short_namespace(namespace: str) -> str:
    """GO's abbreviation of a namespace. Other gene sets have none."""
    return _GO_NAMESPACES.get(namespace, "")
