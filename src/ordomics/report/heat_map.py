"""The main figure: a bicluster's genes over all the samples, sorted by its eigengene.

It is defined here alone. A page carries it ready-made, and only unpacks its arrays.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, cycle, islice, pairwise
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Sparse, is_sparse
from ordomics.io.matrix import Matrix
from ordomics.report import style
from ordomics.report.drawn_matrix import DrawnMatrix, Positions, title_of
from ordomics.report.page import counted
from ordomics.report.sample_axis import SampleAxis, sample_axis
from ordomics.report.style import Spec, plotly_text, text_width
from ordomics.report.traits import ClosestTraits, standing_out
from ordomics.results.bicluster import Bicluster
from ordomics.results.traits import ScoredSamples
from ordomics.study.columns import Trait

Z_LIMIT = 2.5
MAX_GENES = 60
MAX_COLUMNS = 500
"""With more, a column would be thinner than a pixel, and a mark on it could vanish."""

_MAX_BARS = 6
_MIN_GENES_A_SIDE = 5

# These sizes are in pixels.
_ROW, _BAR, _GAP, _HEADING, _KEY_LINE, _EIGENGENE, _TOP = 12, 12, 3, 22, 16, 56, 34
_MAX_COLUMN, _MIN_CELLS_WIDTH, _CELLS_WIDTH, _RIGHT = 36, 300, 500, 84

# No class is blue or red, which stand for low and high. Most are from Paul Tol's muted scheme.
_CLASS_COLOURS = (
    *("#117733", "#E69F00", "#AA4499", "#88CCEE", "#332288"),
    *("#DDCC77", "#44AA99", "#882255", "#999933", "#EE99AA"),
)
_OTHER_CLASSES = "#666666"
_NUMBER_COLOURS = ("#efedf5", "#9e9ac8", "#3f007d")
_UNKNOWN = "#ffffff"
_UNMARKED = "#eeeeee"

_CELLS: Spec = {
    "type": "heatmap",
    "colorscale": style.DIVERGING,
    "zmin": -Z_LIMIT,
    "zmax": Z_LIMIT,
    "hoverinfo": "text",
    "hoverongaps": False,
}
_COLOUR_BAR: Spec = style.COLOUR_BAR | {
    "len": 110,
    "x": 1,
    "title": {"text": "z-score", "side": "right", "font": {"size": 11}},
    "tickvals": [-Z_LIMIT, 0, Z_LIMIT],
    "ticktext": [f"≤ \N{MINUS SIGN}{Z_LIMIT}", "0", f"≥ {Z_LIMIT}"],
    "tickfont": {"size": 10},
}


class HeatMap(NamedTuple):
    """A figure, with the matrix's ``rows`` that it draws, from the top, and its sorted samples.

    The ``meta`` of a trace of cells names its rows, for `with_hovers`.
    """

    figure: Spec
    rows: Positions
    order: Positions
    pool: int
    """The most samples in one column."""


class _Bar(NamedTuple):
    """A strip above the genes. Each sample has a shade from 0 to 1 on its colour scale."""

    name: str
    shades: Floats
    scale: list[list[float | str]]
    key: Sequence[tuple[str, str]] = ()


class HeatMaps:
    """Draws the biclusters of one matrix."""

    def __init__(self, drawn: DrawnMatrix, samples: ScoredSamples) -> None:
        self._drawn, self._matrix, self._samples = drawn, drawn.matrix, samples
        self._closest = ClosestTraits(samples)
        # Each trait's colours start where those of the one before it end.
        sizes = [len(trait.levels) for trait in samples.traits]
        self._first_colour = {
            trait.heading: sum(sizes[:number]) for number, trait in enumerate(samples.traits)
        }

    def draw(
        self, bicluster: Bicluster, max_genes: int = MAX_GENES, max_columns: int = MAX_COLUMNS
    ) -> HeatMap:
        """Past ``max_columns`` samples, each column pools some that are neighbours by eigengene."""
        scores = self._samples.scores[bicluster.id]
        order, starts = self.columns(bicluster, max_columns)
        n_columns = len(starts)
        pool = math.ceil(len(order) / n_columns)
        canvas = _Canvas()

        traits = self._closest.of(bicluster)
        bars = [
            _trait_bar(trait, scores, self._first_colour[trait.heading])
            for trait in traits[:_MAX_BARS]
        ]
        for bar in bars:
            canvas.add_strip(bar, _shares(bar.shades[order], starts))
        for name, columns in self._marked_samples(bicluster).items():
            is_marked = np.zeros(len(order))
            is_marked[self._drawn.columns(columns)] = 1
            colour = style.GREEN if columns is bicluster.on else style.BLACK
            bar = _Bar(name, is_marked[order], [[0, _UNMARKED], [1, colour]])
            # A few samples would vanish among those that they are pooled with.
            are_few = columns is bicluster.columns or len(columns) < len(order) / n_columns * 5
            marks = np.maximum.reduceat(bar.shades, starts)[None]
            canvas.add_strip(bar, marks if are_few else _shares(bar.shades, starts))

        sides = _drawn_genes(bicluster, max_genes, self._drawn.chosen)
        genes = [gene for side in sides.values() for gene in side]
        rows = self._drawn.rows(genes)
        cells = self.cells(rows, order, starts)
        titles = list(map(plotly_text, map(self._drawn.title, rows.tolist())))
        labels = list(map(plotly_text, self._drawn.labels(rows)))
        core = set() if bicluster.is_exact else set(bicluster.rows)
        for place, gene in enumerate(genes if core else ()):
            if gene in core:
                labels[place] = f"<b>{labels[place]}</b> ●"
        ends = accumulate(map(len, sides.values()), initial=0)
        for heading, (first, last) in zip(sides, pairwise(ends), strict=True):
            canvas.add_genes(heading, cells[first:last], labels[first:last], titles[first:last])
            if self._drawn.chosen in sides[heading]:
                canvas.outline(sides[heading].index(self._drawn.chosen))

        notes = ["● Gene of the exact core"] if core.intersection(genes) else []
        if self._drawn.chosen in genes:
            notes.append("The chosen gene is outlined")
        if self._drawn.log_unit is not None:
            notes.append("Genes are standardised on a log scale")
        if np.isnan(cells).any():
            notes.append("Grey cells are missing")
        if len(traits) > _MAX_BARS:
            which = "first" if bicluster.kind == "outlier" else "closest"
            notes.append(f"The bars show the {which} {_MAX_BARS} of {len(traits)} traits")
        keys = [(bar.name, bar.key) for bar in bars]
        # A pooled column is no one sample, and so has no name.
        names = [self._matrix.columns[at] for at in order.tolist()] if pool == 1 else []
        named = sample_axis(names, range(np.count_nonzero(~np.isnan(scores))))
        figure = canvas.figure(
            _pooled(scores[order][None], starts)[0],
            named,
            _axis_title(scores, n_columns) + named.note,
            keys + [(note, ()) for note in notes],
        )
        figure["layout"] = style.with_title(figure["layout"], title_of(bicluster))
        return HeatMap(figure, rows, order, pool)

    def columns(self, bicluster: Bicluster, max_columns: int) -> tuple[Positions, Positions]:
        """The sorted samples, and the place among them at which each column starts."""
        order = np.argsort(self._samples.scores[bicluster.id], kind="stable")
        n_columns = min(len(order), max_columns)
        return order, np.arange(n_columns) * len(order) // n_columns

    def cells(self, rows: Positions, order: Positions, starts: Positions) -> Floats:
        """The mean z-score of each column. Sparse rows are pooled before they are standardised."""
        n_samples = len(order)
        if len(starts) < n_samples and is_sparse(self._matrix.data):
            levels: Sparse = self._drawn.levels(rows)
            means = levels.sum(axis=1)[:, None] / n_samples
            squares = (levels * levels).sum(axis=1)[:, None] - n_samples * means**2
            # Missing values, and genes that hardly vary, need the careful way.
            if (squares > 1e-6 * n_samples * means**2).all():
                sizes, column_of = np.diff(starts, append=n_samples), np.empty_like(order)
                column_of[order] = np.repeat(np.arange(len(starts)), sizes)
                columns = column_of[levels.indices]
                spans = (slice(*span) for span in pairwise(levels.indptr))
                sums = [np.bincount(columns[at], levels.data[at], len(starts)) for at in spans]
                return (np.array(sums) / sizes - means) / np.sqrt(squares / (n_samples - 1))
        z = self._drawn.z_scores(rows)
        # An infinite value takes the end colour.
        return _pooled(np.where(np.isinf(z), np.sign(z) * Z_LIMIT, z)[:, order], starts)

    def _marked_samples(self, bicluster: Bicluster) -> dict[str, Sequence[str]]:
        if bicluster.levels:
            return {}
        marked: dict[str, Sequence[str]] = {}
        if bicluster.on:
            marked["Outlier" if bicluster.kind == "outlier" else "On"] = bicluster.on
        if len(bicluster.conditions) < self._matrix.shape[1]:
            marked["In the bicluster"] = bicluster.conditions
        if not bicluster.is_exact:
            marked["Exact core"] = bicluster.columns
        return marked


def with_hovers(drawn: HeatMap, matrix: Matrix) -> Spec:
    """Name each cell's gene and sample. A page does this itself, since the texts are bulky."""
    names = [f"<br>{plotly_text(matrix.columns[column])}" for column in drawn.order]
    for trace in drawn.figure["data"]:
        if "meta" in trace:
            columns = names if drawn.pool == 1 else [""] * trace["z"].shape[1]
            trace["text"] = [[gene + name for name in columns] for gene in trace["meta"]]
    return drawn.figure


def _drawn_genes(bicluster: Bicluster, max_genes: int, chosen: str) -> dict[str, list[str]]:
    """By heading, the rising and the mirrored genes. The two sides share the rows by their size."""
    is_ranked = bicluster.stability is not None
    group = set(bicluster.group)
    sides = {}
    for name, genes in (("Rising", bicluster.rising), ("Mirrored", bicluster.falling)):
        size = max(round(max_genes * len(genes) / len(bicluster.genes)), _MIN_GENES_A_SIDE)
        drawn = list((sorted(genes, key=lambda gene: gene not in group) if group else genes)[:size])
        count = counted(len(genes), "gene")
        if len(drawn) < len(genes):
            count = f"the {f'{size} best-fitting' if is_ranked else f'first {size}'} of {count}"
        if chosen in genes and chosen not in drawn:
            drawn.append(chosen)
            count += ", and the chosen one"
        if genes:
            sides[f"{name}: {count}"] = drawn
    return sides


def _pooled(values: Floats, starts: Positions) -> Floats:
    """The mean of the known values in each pool of columns."""
    if len(starts) == values.shape[1]:
        return values
    counts = np.add.reduceat(~np.isnan(values), starts, axis=1, dtype=np.float64)
    sums = np.add.reduceat(np.nan_to_num(values), starts, axis=1)
    return sums / np.where(counts > 0, counts, np.nan)


def _shares(shades: Floats, starts: Positions) -> Floats:
    """Stack each pool's shades by their shares. Its commonest class alone would look too pure."""
    sizes = np.diff(starts, append=len(shades))
    depth = min(sizes.max(), _BAR // 2)
    in_order = shades[np.lexsort((shades, np.repeat(starts, sizes)))]
    return in_order[starts + ((np.arange(depth)[:, None] + 0.5) / depth * sizes).astype(np.intp)]


def _trait_bar(trait: Trait, scores: Floats, first_colour: int) -> _Bar:
    is_known = np.isfinite(trait.values)
    known = trait.values[is_known]
    shades = np.full(len(is_known), np.nan)
    if trait.levels:
        shown = standing_out(trait, scores, len(_CLASS_COLOURS))
        colours = islice(cycle(_CLASS_COLOURS), first_colour, None)
        key = [(trait.levels[level], next(colours)) for level in shown]
        if n_others := len(trait.levels) - len(shown):
            key.append((counted(n_others, "other"), _OTHER_CLASSES))
        places = np.full(len(trait.levels), len(shown))
        places[shown] = np.arange(len(shown))
        shades[is_known] = (places[known.astype(np.intp)] + 0.5) / len(key)
        steps = [
            ((at + end) / len(key), each[1]) for at, each in enumerate(key) for end in range(2)
        ]
    else:
        low, high = known.min(), known.max()
        shades[is_known] = (known - low) / (high - low or 1)
        steps = list(zip((0, 0.5, 1), _NUMBER_COLOURS, strict=True))
        key = [(f"{low + at * (high - low):.4g}", colour) for at, colour in steps]
    if not is_known.all():
        key.append(("not known", _UNKNOWN))
    return _Bar(trait.heading, shades, [list(step) for step in steps], key)


def _axis_title(scores: Floats, n_columns: int) -> str:
    title = f"All {counted(len(scores), 'sample')}, sorted by the eigengene"
    if n_unscored := int(np.isnan(scores).sum()):
        title += f"<br>The last {n_unscored:,} have none of its genes measured"
    if n_columns < len(scores):
        sizes = sorted({len(scores) // n_columns, math.ceil(len(scores) / n_columns)})
        title += f"<br>A column is the mean of {' or '.join(map(str, sizes))} samples"
    return title


class _Canvas:
    """Stacks strips and genes on one y axis, which counts pixels from the top."""

    def __init__(self) -> None:
        self._bottom = 0
        self._traces: list[Spec] = []
        self._headings: list[Spec] = []
        self._shapes: list[Spec] = []
        self._labels: dict[float, str] = {}
        self._gene_tops: list[int] = []

    def add_strip(self, bar: _Bar, shades: Floats) -> None:
        top = self._bottom + _GAP
        self._bottom = top + _BAR
        self._labels[top + _BAR / 2] = plotly_text(bar.name)
        look = {"colorscale": bar.scale, "zmin": 0, "zmax": 1, "showscale": False}
        edges = np.linspace(top, self._bottom, len(shades) + 1).tolist()
        self._traces.append(
            {"type": "heatmap", "hoverinfo": "skip", "y": edges, "z": shades} | look
        )

    def add_genes(self, heading: str, cells: Floats, labels: list[str], titles: list[str]) -> None:
        top = self._bottom + _HEADING
        self._bottom = top + _ROW * len(cells)
        edges = list(range(top, self._bottom + 1, _ROW))
        self._labels |= {edge + _ROW / 2: text for edge, text in zip(edges, labels, strict=False)}
        self._traces.append(_CELLS | {"y": edges, "z": cells, "meta": titles, "showscale": False})
        self._gene_tops.append(top)
        self._headings.append(
            {"text": heading, "xref": "paper", "x": 0, "xanchor": "left", "y": top}
            | {"yanchor": "bottom", "showarrow": False, "font": {"size": 11}}
        )
        if np.isnan(cells).any():
            self._shapes.append(
                {"type": "rect", "layer": "below", "xref": "paper", "x0": 0, "x1": 1, "y0": top}
                | {"y1": self._bottom, "fillcolor": style.MISSING, "line": {"width": 0}}
            )

    def outline(self, row: int) -> None:
        """Mark a row of the genes that were added last."""
        top = self._gene_tops[-1] + _ROW * row
        self._shapes.append(
            {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": top, "y1": top + _ROW}
            | {"line": {"width": 2}}
        )

    def figure(
        self,
        scores: Floats,
        named: SampleAxis,
        title: str,
        keys: Sequence[tuple[str, Sequence[tuple[str, str]]]],
    ) -> Spec:
        """The figure grows with its labels, none of which is shortened."""
        n_columns = len(scores)
        width = max(min(_MAX_COLUMN * n_columns, _CELLS_WIDTH), _MIN_CELLS_WIDTH)
        width = max(width, named.width, *map(_key_width, keys))
        left = 16 + max(
            50, *(text_width(label.replace("b>", "")) for label in self._labels.values())
        )
        below = max(named.height, 14) + 34 + 16 * title.count("<br>")
        lines = _key_lines(keys, width)
        height = _EIGENGENE + _GAP + self._bottom
        bottom = max(below + _KEY_LINE * len(lines) + 12, 130 - self._bottom + self._gene_tops[0])
        first = next(trace for trace in self._traces if "meta" in trace)
        place = {"y": (self._bottom - self._gene_tops[0]) / height}
        first |= {"showscale": True, "colorbar": _COLOUR_BAR | place}
        legend = [
            {"text": line, "xref": "paper", "x": 0, "xanchor": "left", "yref": "paper", "y": 0}
            | {"yanchor": "top", "yshift": -below - _KEY_LINE * number}
            | {"showarrow": False, "font": {"size": 11}}
            for number, line in enumerate(lines)
        ]
        heights = [None if each != each else each for each in scores.round(2).tolist()]
        bars = {"type": "bar", "y": heights, "yaxis": "y2", "width": 1}
        bars |= {"marker": {"color": style.GREY, "line": {"width": 0}}}
        layout = {
            "template": style.TEMPLATE,
            "width": left + width + _RIGHT,
            "height": _TOP + height + bottom,
            "margin": {"l": left, "r": _RIGHT, "t": _TOP, "b": bottom},
            "showlegend": False,
            "annotations": self._headings + legend,
            "shapes": named.shapes + self._shapes,
            "xaxis": named.axis
            | {
                "title": {"text": title, "standoff": 6},
                "range": [-0.5, n_columns - 0.5],
                "ticks": "",
                "showline": False,
            },
            "yaxis": {
                "domain": [0, self._bottom / height],
                "range": [self._bottom, 0],
                "tickvals": list(self._labels),
                "ticktext": list(self._labels.values()),
                "tickfont": {"size": 10},
                "ticklabelstandoff": 3,
                "ticks": "",
                "showline": False,
            },
            "yaxis2": {
                "domain": [1 - _EIGENGENE / height, 1],
                "title": {"text": "Eigengene", "font": {"size": 11}, "standoff": 4},
                "tickfont": {"size": 9},
                "nticks": 4,
                "fixedrange": True,
            },
        }
        hover = {"hovertemplate": "Eigengene %{y:.2f}<extra></extra>"}
        return {"data": [*self._traces, bars | hover], "layout": layout}


def _key_width(key: tuple[str, Sequence[tuple[str, str]]]) -> int:
    name, entries = key
    return max([text_width(name), *(text_width(text) + 20 for text, _ in entries)])


def _key_lines(keys: Sequence[tuple[str, Sequence[tuple[str, str]]]], width: int) -> list[str]:
    """The legend as lines of text, because Plotly's own hides entries behind a scroll bar."""
    lines = []
    for name, entries in keys:
        lines.append(f"<b>{plotly_text(name)}</b>" if entries else name)
        used = text_width(name)
        for text, colour in entries:
            if used + text_width(text) + 20 > width:
                lines.append("")
                used = 0
            swatch = "□" if colour == _UNKNOWN else f'<span style="color:{colour}">█</span>'
            lines[-1] += f"\N{EM SPACE}{swatch} {plotly_text(text)}"
            used += text_width(text) + 20
    return lines
