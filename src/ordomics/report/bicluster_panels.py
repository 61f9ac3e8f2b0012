"""The line charts of biclusters, as plain Plotly dictionaries.

A figure is made in three steps: `Sampler` picks the cells to draw, `view_of` looks up their
values, and `line_panel` draws them. static/bicluster_panels.js draws the same lines in the browser,
function for function and from the same ``LOOK``. A test holds them equal.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, filterfalse, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import dense
from ordomics.errors import InputError
from ordomics.report import style
from ordomics.report.drawn_matrix import DrawnMatrix, Positions
from ordomics.report.page import counted
from ordomics.report.sample_axis import NAMING, SampleAxis, sample_axis
from ordomics.report.style import Spec, plotly_text, text_width
from ordomics.results.bicluster import Bicluster

_Z_TITLE = "z-score within gene"


def _role(label: str, tag: str, colour: str, weight: float = 1) -> Spec:
    """The label heads all the genes of a role, and the tag follows the name of a single one."""
    return {"label": label, "tag": tag and f" ({tag})", "colour": colour, "weight": weight}


ROLES = {
    "group": _role("Group", "group", style.BLACK, 1.6),
    "group_mirrored": _role("Group, mirrored", "group, mirrored", style.PURPLE, 1.6),
    "rising": _role("Rising", "", style.BLUE),
    "mirrored": _role("Mirrored", "mirrored", style.VERMILION),
    "core": _role("Rising, exact core", "core", style.BLUE, 1.1),
    "near": _role("Rising, up to noise", "", style.SKY),
    "core_mirrored": _role("Mirrored, exact core", "core, mirrored", style.VERMILION, 1.1),
    "near_mirrored": _role("Mirrored, up to noise", "mirrored", style.ORANGE),
}

# Every colour, size and label of the panels is set here.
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
        "core": "Conditions of the exact core",
        "on": "On",
        "logged": "z-score of log values, within gene",
        "groups": "Groups. A line joins a gene's means, and points are its replicates",
    },
    "naming": NAMING,
    "coreMarks": {
        "type": "path",
        "xref": "x",
        "yref": "y domain",
        "fillcolor": style.BLACK,
        "line": {"width": 0},
    },
    "onMarks": {
        "type": "path",
        "xref": "x",
        "yref": "y domain",
        "layer": "below",
        "fillcolor": "#ccece3",
        "line": {"width": 0},
    },
    "lines": {
        "marked": {"line": {"color": style.BLACK, "width": 3}, "opacity": 1, "legendrank": -1},
        "markedWidth": 4,
        "height": 260,
        "maxSideBySide": 20,
        "maxMarked": 30,
        "coreMarkHeight": 0.025,
        "few": {"width": 1.5, "opacity": 1},
        "many": {"width": 1, "opacity": 0.55},
        "trace": {"type": "scatter", "hoverinfo": "text", "marker": {"size": 5}},
        "replicates": {"type": "scatter", "mode": "markers", "hoverinfo": "text"},
        "replicateSize": 4,
        "replicateSpread": 0.3,
        "legend": style.LEGEND_ABOVE | {"tracegroupgap": 0, "font": {"size": 11}},
    },
    # These pixels hold a legend or margin above a panel, and the axis title below it.
    "frameHeight": 90,
    "frameWidth": 80,
    "titleLine": 16,
}


_MAX_ROWS_DRAWN = 100
_N_ENDS_DRAWN = 10
_MIN_ROWS_PER_ROLE = 5


class Detail(NamedTuple):
    """About how many cells, and how many conditions, are drawn of a bicluster with noise."""

    max_cells: int
    max_conditions: int


FULL_DETAIL = Detail(20_000, 300)


class Block(NamedTuple):
    """The rows that have one role, such as "mirrored"."""

    role: str
    rows: Positions
    drawn: Positions


class Replicates(NamedTuple):
    """A group's name, and its number of samples."""

    name: str
    size: int


class Excerpt(NamedTuple):
    """A bicluster by position in the matrix.

    ``conditions``, the part of them that is ``drawn``, and the ``core`` are in rising order. An
    exact bicluster has no core to set apart, so it is empty. If there are ``groups``, then
    ``conditions`` are their samples, group by group in the natural order. ``on`` is a part of
    those drawn, and ``marked`` holds the row of the chosen gene, if that is a member.
    """

    genes: Positions
    conditions: Positions
    drawn: Positions
    core: Positions
    blocks: list[Block]
    groups: list[Replicates]
    on: Positions
    marked: Positions
    log_unit: float | None


class Sampler:
    """Picks the rows and columns of a matrix that the figures of its biclusters draw.

    Every sample is the start of one fixed shuffle. So no row is chosen for its looks, and
    biclusters that overlap draw the same cells, which a page then stores once.
    """

    def __init__(self, drawn: DrawnMatrix) -> None:
        self._drawn = drawn
        self._conditions: dict[int, tuple[Bicluster, Positions]] = {}
        self._keys = _scramble(np.arange(1, max(drawn.matrix.shape) + 1, dtype=np.uint64))

    def excerpt(
        self, bicluster: Bicluster, max_rows: int | None = None, detail: Detail = FULL_DETAIL
    ) -> Excerpt:
        """The bicluster's positions, with about ``max_rows`` of its rows picked for drawing."""
        groups: list[Replicates] = []
        if bicluster.levels:
            conditions, groups = self._replicates(bicluster)
        else:
            conditions = self._conditions_of(bicluster)
        if bicluster.is_exact:
            core, drawn, detail = conditions[:0], conditions, FULL_DETAIL
        else:
            core = self._drawn.columns(bicluster.columns)
            drawn = self._drawn_conditions(conditions, core, detail.max_conditions)
        if max_rows is None:
            max_rows = min(_MAX_ROWS_DRAWN, detail.max_cells // len(drawn))
        roles = _names_by_role(bicluster)
        quotas = _quotas({role: len(names) for role, names in roles.items()}, max_rows)
        chosen = self._drawn.chosen
        marked = self._drawn.rows([chosen] if chosen and chosen in bicluster.genes else [])
        blocks = []
        for role, names in roles.items():
            rows = self._drawn.rows(names)
            sample = self._sample(rows, quotas[role])
            if len(marked) and chosen in names and marked[0] not in sample:
                sample = np.append(sample[:-1], marked)
            blocks.append(Block(role, rows, sample))
        on = drawn[np.isin(drawn, self._drawn.columns(bicluster.on))] if bicluster.on else drawn[:0]
        # An exact search compares no levels, so it has no scale.
        is_discovered = (
            bicluster.stability is not None or bicluster.levels or not bicluster.is_exact
        )
        log_unit = self._drawn.log_unit if is_discovered else None
        genes = self._drawn.rows(bicluster.genes)
        return Excerpt(genes, conditions, drawn, core, blocks, groups, on, marked, log_unit)

    def _conditions_of(self, bicluster: Bicluster) -> Positions:
        """A page tries several levels of detail, and finding 50,000 cells by name is slow."""
        if id(bicluster) not in self._conditions:
            self._conditions[id(bicluster)] = bicluster, self._drawn.columns(bicluster.conditions)
        return self._conditions[id(bicluster)][1]

    def _replicates(self, bicluster: Bicluster) -> tuple[Positions, list[Replicates]]:
        labels = np.array(self._drawn.matrix.sample_annotations.get(bicluster.group_by, ()), object)
        samples = {name: np.flatnonzero(labels == name) for name in bicluster.natural_order}
        if not all(map(len, samples.values())):
            raise InputError(
                "The bicluster's groups are not in the matrix. Give the matrix of its result."
            )
        groups = [Replicates(name, len(columns)) for name, columns in samples.items()]
        return np.concatenate(list(samples.values())), groups

    def _drawn_conditions(self, conditions: Positions, core: Positions, size: int) -> Positions:
        """The ends of the order are kept, since genes may stand out in a few conditions only."""
        ends = conditions[:_N_ENDS_DRAWN], conditions[-_N_ENDS_DRAWN:]
        kept = np.concatenate([self._sample(conditions, size), core, *ends])
        return conditions[np.isin(conditions, kept)]

    def _sample(self, positions: Positions, size: int) -> Positions:
        if len(positions) <= size:
            return positions
        return np.sort(positions[self._keys[positions].argpartition(size)[:size]])


def _scramble(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Mix as SplitMix64 does. NumPy's generators may give other numbers in another version."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


def _names_by_role(bicluster: Bicluster) -> dict[str, Sequence[str]]:
    """List each row once, under the keys of ``ROLES``. Empty roles are left out."""
    if bicluster.is_exact:
        group_rising = _without(bicluster.group, bicluster.mirrored)
        roles = {
            "group": group_rising,
            "group_mirrored": _without(bicluster.group, group_rising),
            "rising": _without(bicluster.rows, bicluster.mirrored + bicluster.group),
            "mirrored": _without(bicluster.mirrored, bicluster.group),
        }
    else:
        roles = {
            "core": _without(bicluster.rows, bicluster.mirrored),
            "near": _without(bicluster.near, bicluster.near_mirrored),
            "core_mirrored": bicluster.mirrored,
            "near_mirrored": bicluster.near_mirrored,
        }
    return {role: names for role, names in roles.items() if names}


def _without(names: Sequence[str], unwanted: Sequence[str]) -> Sequence[str]:
    return list(filterfalse(set(unwanted).__contains__, names)) if names and unwanted else names


def _quotas(sizes: Mapping[str, int], max_rows: int) -> dict[str, int]:
    """Share out the rows by size. No role vanishes, and a group is drawn whole if it fits."""
    total = sum(sizes.values())
    return {
        role: max(
            max_rows if role.startswith("group") else max_rows * size // total, _MIN_ROWS_PER_ROLE
        )
        for role, size in sizes.items()
    }


_LABELS, _LINES = LOOK["labels"], LOOK["lines"]


class Gene(NamedTuple):
    """A drawn row: its title, and its values in the bicluster's order."""

    name: str
    values: list[float]


class Section(NamedTuple):
    """The drawn genes of one role, out of ``total``."""

    role: str
    total: int
    genes: list[Gene]


class View(NamedTuple):
    """All that the panels draw. Conditions and values are in rising order.

    ``conditions`` are drawn, out of ``n_conditions``, and ``core`` and ``on`` are positions
    among them. If there are ``groups``, the conditions are their samples, group by group. The genes
    named in ``marked`` are bold, and a ``log_unit`` gives z-scores the scale of the search.
    """

    conditions: list[str]
    n_conditions: int
    core: list[int]
    file_order: list[int]
    members: list[Section]
    groups: list[Replicates]
    on: list[int]
    marked: list[str]
    log_unit: float | None


def view_of(drawn: DrawnMatrix, excerpt: Excerpt) -> View:
    """Look up the names and values of an excerpt."""
    matrix, title = drawn.matrix, drawn.title

    def section(role: str, total: int, rows: Positions) -> Section:
        values = dense(matrix.data[np.ix_(rows, excerpt.drawn)]).tolist()
        genes = list(map(Gene, map(title, rows), values))
        return Section(role, total, genes)

    members = [section(block.role, len(block.rows), block.drawn) for block in excerpt.blocks]
    return View(
        conditions=[matrix.columns[column] for column in excerpt.drawn],
        n_conditions=len(excerpt.conditions),
        core=np.flatnonzero(np.isin(excerpt.drawn, excerpt.core)).tolist(),
        file_order=np.argsort(excerpt.drawn).tolist(),
        members=members,
        groups=excerpt.groups,
        on=np.flatnonzero(np.isin(excerpt.drawn, excerpt.on)).tolist(),
        marked=list(map(title, excerpt.marked)),
        log_unit=excerpt.log_unit,
    )


def _member_values(view: View) -> list[float]:
    return [value for section in view.members for gene in section.genes for value in gene.values]


def fits_log_scale(view: View) -> bool:
    return not any(value <= 0 for value in _member_values(view))


def line_panel(view: View, *, rising: bool, scale: str) -> Spec:
    """Draw one line a gene, over the conditions in rising order or else in file order."""
    if view.groups:
        return _group_panel(view, scale)
    order = list(range(len(view.conditions))) if rising else view.file_order
    conditions = [view.conditions[step] for step in order]
    genes = [(section, gene) for section in view.members for gene in section.genes]
    traces = []
    for index, (section, gene) in enumerate(genes):
        heights = _heights(view, gene, scale)
        trace = _LINES["trace"] | _line_style(view, section, gene, index)
        trace["y"] = [heights[step] if math.isfinite(heights[step]) else None for step in order]
        trace["text"] = _hovers(gene.name, conditions, [gene.values[step] for step in order])
        traces += _with_mark(view, gene, trace)
    # Bold lines go last, to lie on top. Plotly's zorder would do that, but erases the axis lines.
    traces.sort(key=lambda trace: trace["line"]["width"])
    n_gaps = sum(not math.isfinite(value) for value in _member_values(view))
    title = _LABELS["risingOrder" if rising else "fileOrder"]
    if len(conditions) < view.n_conditions:
        title += f"<br>Sample of {len(conditions):,} from {view.n_conditions:,} conditions"
    if n_gaps:
        title += f"<br>Not drawn: {counted(n_gaps, 'missing or infinite value')}"
    named = sample_axis(conditions, np.argsort(order).tolist())
    layout = _layout(view, scale, named, title)
    layout["shapes"] = named.shapes + [
        _marks(kind, list(map(order.index, steps)), height)
        for kind, steps, height in (
            ("on", view.on, 1),
            ("core", view.core, _LINES["coreMarkHeight"]),
        )
        if steps
    ]
    return {"data": traces, "layout": layout}


def _group_panel(view: View, scale: str) -> Spec:
    """Draw one line a gene through its groups' means, and its replicates as points."""
    names = [group.name for group in view.groups]
    ends = list(accumulate(group.size for group in view.groups))
    places = [
        place + _LINES["replicateSpread"] * ((replicate + 0.5) / group.size - 0.5)
        for place, group in enumerate(view.groups)
        for replicate in range(group.size)
    ]
    genes = [(section, gene) for section in view.members for gene in section.genes]
    lines, points = [], []
    for index, (section, gene) in enumerate(genes):
        heights = _heights(view, gene, scale)
        line = _LINES["trace"] | _line_style(view, section, gene, index) | {"mode": "lines"}
        line["y"] = [_mean(heights[start:end]) for start, end in pairwise([0, *ends])]
        line["text"] = [f"{plotly_text(gene.name)}<br>{plotly_text(name)}" for name in names]
        lines += _with_mark(view, gene, line)
        points.append(
            _LINES["replicates"]
            | {
                "x": places,
                "y": [height if math.isfinite(height) else None for height in heights],
                "text": _hovers(gene.name, column_labels(view), gene.values),
                "marker": {"color": line["line"]["color"], "size": _LINES["replicateSize"]},
                "opacity": line["opacity"],
                "legendgroup": line["legendgroup"],
                "showlegend": False,
            }
        )
    named = sample_axis(names, None)
    layout = _layout(view, scale, named, _LABELS["groups"])
    lines.sort(key=lambda line: line["line"]["width"])
    return {"data": lines + points, "layout": layout}


def _mean(values: Sequence[float]) -> float | None:
    finite = [value for value in values if math.isfinite(value)]
    return sum(finite) / len(finite) if finite else None


def column_labels(view: View) -> list[str]:
    """The conditions' names, each after that of its group if it has one."""
    groups = [f"{group.name}: " for group in view.groups for _ in range(group.size)]
    return [group + name for group, name in zip_longest(groups, view.conditions, fillvalue="")]


def _marks(kind: str, places: Sequence[int], height: float) -> Spec:
    """A mark at each of these places on the x axis."""
    path = "".join(f"M{x - 0.5},0H{x + 0.5}V{height}H{x - 0.5}Z" for x in places)
    return LOOK[f"{kind}Marks"] | {"path": path, "showlegend": True, "name": _LABELS[kind]}


def _with_mark(view: View, gene: Gene, line: Spec) -> list[Spec]:
    """A marked gene gets a bold line and an entry in the legend."""
    if gene.name not in view.marked:
        return [line]
    name = plotly_text(gene.name)
    if line["name"].startswith(name):  # One of a few genes has its own colour and entry already.
        return [line | {"line": line["line"] | {"width": _LINES["markedWidth"]}}]
    return [line, line | _LINES["marked"] | {"name": name, "legendgroup": name, "showlegend": True}]


def _heights(view: View, gene: Gene, scale: str) -> list[float]:
    if scale != "z":
        return gene.values
    unit = view.log_unit
    return _z_scores([math.asinh(value / unit) for value in gene.values] if unit else gene.values)


def _value_axis(view: View, scale: str) -> Spec:
    logged = {"title": {"text": _LABELS["logged"]}} if scale == "z" and view.log_unit else {}
    return LOOK["scales"][scale] | logged


def _line_style(view: View, section: Section, gene: Gene, index: int) -> Spec:
    """A few genes get a colour and a legend entry each; many get those of their role."""
    role = ROLES[section.role]
    few = sum(each.total for each in view.members) <= len(LOOK["palette"]) and all(
        len(each.genes) == each.total for each in view.members
    )
    pen = _LINES["few" if few or role["weight"] > 1 else "many"]
    # A value between two gaps has no line to show it.
    marked = (few and len(gene.values) <= _LINES["maxMarked"]) or not all(
        map(math.isfinite, gene.values)
    )
    return {
        "mode": "lines+markers" if marked else "lines",
        "name": plotly_text(gene.name) + role["tag"] if few else _heading(view, section),
        "legendgroup": str(index) if few else section.role,
        "showlegend": few or gene is section.genes[0],
        "opacity": pen["opacity"],
        "legendrank": index,
        "line": {
            "color": LOOK["palette"][index] if few else role["colour"],
            "width": pen["width"] * role["weight"],
        },
    }


def _z_scores(values: Sequence[float]) -> list[float]:
    """Standardise by the finite values' mean and sample deviation. Other values pass through."""
    finite = [value for value in values if math.isfinite(value)]
    if len(set(finite)) < 2:
        return [0.0 if math.isfinite(value) else value for value in values]
    # Squares of very large or very small values would leave the range of a float.
    unit = max(map(abs, finite))
    mean = sum(value / unit for value in finite) / len(finite)
    spread = math.sqrt(sum((value / unit - mean) ** 2 for value in finite) / (len(finite) - 1))
    return [(value / unit - mean) / spread for value in values]


def _heading(view: View, section: Section) -> str:
    """The heading says when genes are a sample, so that a saved figure still says so."""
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


def _layout(view: View, scale: str, named: SampleAxis, title: str) -> Spec:
    """The width is the least in which the names stay apart and the caption fits."""
    title += named.note
    below = named.height + LOOK["titleLine"] * title.count("<br>")
    return {
        "template": LOOK["template"],
        "width": max(named.width, *map(text_width, title.split("<br>"))) + LOOK["frameWidth"],
        "height": _LINES["height"] + below + LOOK["frameHeight"],
        "showlegend": True,
        "legend": _LINES["legend"],
        "xaxis": named.axis | {"title": {"text": title}},
        "yaxis": _value_axis(view, scale),
    }
