"""A bicluster's line charts and heat map, as plain Plotly dictionaries.

static/bicluster_panels.js does the same in the browser, function for function.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.io.matrix import Matrix
from ordomics.report.mining.excerpt import Excerpt, Positions
from ordomics.report.mining.look import LOOK, ROLES
from ordomics.report.page import counted
from ordomics.report.style import Spec, plotly_text

_LABELS, _LINES, _HEAT = LOOK["labels"], LOOK["lines"], LOOK["heat"]


class Gene(NamedTuple):
    name: str
    values: list[float]


class Section(NamedTuple):
    """The drawn genes of one role, out of ``total``."""

    role: str
    total: int
    genes: list[Gene]


class View(NamedTuple):
    """All that the panels draw. Conditions and values are in rising order."""

    conditions: list[str]
    file_order: list[int]
    members: list[Section]
    others: Section


def view_of(matrix: Matrix, excerpt: Excerpt) -> View:
    def title(row: int) -> str:
        name, symbol = matrix.rows[row], matrix.symbols[row]
        return f"{symbol} ({name})" if symbol else name

    def section(role: str, total: int, rows: Positions) -> Section:
        genes = [Gene(title(row), matrix.values[row, excerpt.columns].tolist()) for row in rows]
        return Section(role, total, genes)

    members = [section(block.role, len(block.rows), block.drawn) for block in excerpt.blocks]
    n_outside = len(matrix.rows) - sum(member.total for member in members)
    return View(
        conditions=[matrix.columns[column] for column in excerpt.columns],
        file_order=np.argsort(excerpt.columns).tolist(),
        members=members,
        others=section("other", n_outside, excerpt.others),
    )


def member_values(view: View) -> list[float]:
    return [value for section in view.members for gene in section.genes for value in gene.values]


def fits_log_scale(view: View) -> bool:
    return not any(value <= 0 for value in member_values(view))


def line_panel(view: View, *, rising: bool, scale: str) -> Spec:
    order = list(range(len(view.conditions))) if rising else view.file_order
    conditions = [view.conditions[step] for step in order]
    genes = [(section, gene) for section in view.members for gene in section.genes]
    traces = []
    for index, (section, gene) in enumerate(genes):
        heights = _z_scores(gene.values) if scale == "z" else gene.values
        trace = _LINES["trace"] | _line_style(view, section, gene, index)
        trace["y"] = [heights[step] if math.isfinite(heights[step]) else None for step in order]
        trace["text"] = _hovers(gene.name, conditions, [gene.values[step] for step in order])
        traces.append(trace)
    # Bold lines go last, to lie on top. Plotly's zorder would do that, but erases the axis lines.
    traces.sort(key=lambda trace: trace["line"]["width"])
    n_gaps = sum(not math.isfinite(value) for value in member_values(view))
    title = _LABELS["risingOrder" if rising else "fileOrder"]
    if n_gaps:
        title += f"<br>Not drawn: {counted(n_gaps, 'missing or infinite value')}"
    layout = {
        "template": LOOK["template"],
        "height": _LINES["height"] + label_room(conditions) + LOOK["frameHeight"],
        "showlegend": True,
        "legend": _LINES["legend"],
        "xaxis": _condition_axis(conditions, title),
        "yaxis": LOOK["scales"][scale],
    }
    return {"data": traces, "layout": layout}


def _line_style(view: View, section: Section, gene: Gene, index: int) -> Spec:
    """A few genes get a colour and a legend entry each; many get those of their role."""
    role = ROLES[section.role]
    few = sum(each.total for each in view.members) <= len(LOOK["palette"]) and all(
        len(each.genes) == each.total for each in view.members
    )
    pen = _LINES["few" if few or role["weight"] > 1 else "many"]
    # A value between two gaps has no line to show it.
    marked = (few and len(gene.values) <= _LINES["mostMarked"]) or not all(
        map(math.isfinite, gene.values)
    )
    suffix = "" if section.role == "rising" else f" ({role['label'].lower()})"
    return {
        "mode": "lines+markers" if marked else "lines",
        "name": _label(gene.name) + suffix if few else _heading(view, section),
        "legendgroup": str(index) if few else section.role,
        "showlegend": few or gene is section.genes[0],
        "opacity": pen["opacity"],
        "legendrank": index,
        "line": {
            "color": LOOK["palette"][index] if few else role["colour"],
            "dash": role["dash"],
            "width": pen["width"] * role["weight"],
        },
    }


def heat_panel(view: View) -> Spec:
    """The y axis counts pixels from the top, so that headings and rows can differ in height."""
    sections = [section for section in (*view.members, view.others) if section.genes]
    n_rows = sum(len(section.genes) for section in sections)
    traces, headings, backdrops, ticks, names = [], [], [], [], []
    bottom = 0
    for section in sections:
        rivals = len(section.genes) if section.role.startswith("group") else n_rows
        named = rivals <= _LABELS["mostRows"]
        step = _HEAT["namedRowHeight" if named else "unnamedRowHeight"]
        top = bottom + _HEAT["headingHeight"]
        bottom = top + step * len(section.genes)
        edges = list(range(top, bottom + 1, step))
        traces.append(_heat_trace(view, section, edges) | {"showscale": section is sections[0]})
        headings.append(_HEAT["heading"] | {"y": top, "text": _heading(view, section)})
        backdrops.append(_HEAT["backdrop"] | {"y0": top, "y1": bottom})
        if named:
            ticks += [edge + step / 2 for edge in edges[:-1]]
            names += [_label(gene.name) for gene in section.genes]
    layout = {
        "template": LOOK["template"],
        "height": bottom + label_room(view.conditions) + LOOK["frameHeight"],
        "annotations": headings,
        "shapes": backdrops,
        "xaxis": _condition_axis(view.conditions, _LABELS["risingOrder"]) | {"showline": False},
        "yaxis": _HEAT["yaxis"] | {"range": [bottom, 0], "tickvals": ticks, "ticktext": names},
    }
    return {"data": traces, "layout": layout}


def _heat_trace(view: View, section: Section, edges: list[int]) -> Spec:
    def shade(z: float) -> float | None:
        if math.isinf(z):
            return math.copysign(_HEAT["trace"]["zmax"], z)
        return None if math.isnan(z) else z

    return _HEAT["trace"] | {
        "y": edges,
        "z": [list(map(shade, _z_scores(gene.values))) for gene in section.genes],
        "text": [_hovers(gene.name, view.conditions, gene.values) for gene in section.genes],
    }


def _z_scores(values: Sequence[float]) -> list[float]:
    """By the mean and sample standard deviation of the finite values. The others pass through."""
    finite = [value for value in values if math.isfinite(value)]
    if len(set(finite)) < 2:
        return [0.0 if math.isfinite(value) else value for value in values]
    # Squares of very large or very small values would leave the range of a float.
    unit = max(map(abs, finite))
    mean = sum(value / unit for value in finite) / len(finite)
    spread = math.sqrt(sum((value / unit - mean) ** 2 for value in finite) / (len(finite) - 1))
    return [(value / unit - mean) / spread for value in values]


def _heading(view: View, section: Section) -> str:
    """It names a sample as one inside the figure, where saving the figure cannot lose that."""
    size = counted(section.total, "gene")
    if len(section.genes) < section.total:
        size = f"sample of {len(section.genes):,} from {size}"
    title = ROLES[section.role]["label"]
    if section.role in ("rising", "mirrored") and view.members[0].role.startswith("group"):
        title += ", not in group"
    return f"{title}: {size}"


def _hovers(gene: str, conditions: Sequence[str], values: Sequence[float]) -> list[str]:
    return [
        f"{plotly_text(gene)}<br>{plotly_text(condition)}<br>{_exact(value)}"
        for condition, value in zip(conditions, values, strict=True)
    ]


def _exact(value: float) -> str:
    if math.isnan(value):
        return "missing"
    # Adding zero drops the sign of -0.0, which ties with 0.0.
    return repr(value + 0.0).removesuffix(".0").replace("inf", "Infinity")


def _condition_axis(conditions: Sequence[str], title: str) -> Spec:
    """Positions with labels, since a category axis would read names as numbers or dates."""
    stride = math.ceil(len(conditions) / _LABELS["mostColumns"])
    if stride > 1:
        title += f"<br>1 in {stride} of the {len(conditions):,} conditions is named"
    return {
        "title": {"text": title},
        "range": [-0.5, len(conditions) - 0.5],
        "tickvals": list(range(0, len(conditions), stride)),
        "ticktext": [_label(name) for name in conditions[::stride]],
        "tickangle": _label_angle(conditions),
    }


def _label_angle(conditions: Sequence[str]) -> int:
    room = label_room(conditions)
    if not room:
        return 0
    sparse = len(conditions) <= _LABELS["mostSlantedColumns"]
    return -45 if sparse and room <= _LABELS["mostSlantedRoom"] else -90


def label_room(conditions: Sequence[str]) -> int:
    """The pixels that upright labels need under an axis; none if they fit side by side."""
    longest = min(max(map(len, conditions)), _LABELS["mostCharacters"])
    fit_level = (longest + 1) * len(conditions) <= _LABELS["mostCharacters"]
    return 0 if fit_level else longest * _LABELS["characterWidth"]


def _label(name: str) -> str:
    """A long name loses its middle: names of conditions tend to differ at the end."""
    if len(name) > _LABELS["mostCharacters"]:
        half = _LABELS["mostCharacters"] // 2
        name = f"{name[: half - 1]}…{name[-half:]}"
    return plotly_text(name)
