"""The network of a bicluster's central genes, as a figure and as an edge list."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, dense, is_sparse
from ordomics.io.tsv import Cell, write_tsv
from ordomics.report import style
from ordomics.report.drawn_matrix import DrawnMatrix, Positions, title_of
from ordomics.report.style import Spec, plotly_text, short_labels
from ordomics.results.bicluster import Bicluster

NETWORK = "network.tsv"
MAX_NODES = 24

_COLUMNS = ("source", "target", "source_symbol", "target_symbol", "correlation", "bicluster")
_PARTNERS = 3
_MAX_LABEL = 26
_PENS = ((0.8, 2.4, "0.8 or more"), (0.6, 1.3, "0.6 to 0.8"), (0.0, 0.6, "under 0.6"))
"""The least size of a correlation, the width of its line, and its entry in the legend."""

# These sizes are in pixels.
_MIN_RADIUS, _RADIUS_PER_NODE, _TOP, _BOTTOM = 60, 6, 30, 76


class Network(NamedTuple):
    """Some ``rows`` of the matrix, the most central first, and the pairs that are joined."""

    rows: Positions
    correlations: Floats
    edges: list[tuple[int, int]]


def has_network(bicluster: Bicluster) -> bool:
    """An outlier's correlations rest on one sample, and the genes of groups are not compared."""
    return bicluster.kind != "outlier" and not bicluster.levels


def central_network(drawn: DrawnMatrix, bicluster: Bicluster, size: int = MAX_NODES) -> Network:
    """Join each of the first genes to its closest partners. Nearly all pairs would pass a cut."""
    genes = list(bicluster.genes[:size])
    if drawn.chosen not in genes and drawn.chosen in bicluster.genes:
        genes[-1] = drawn.chosen
    rows = drawn.rows(genes)
    correlations = _correlations(drawn, rows, bicluster).round(4)
    strengths = np.abs(correlations) * ~np.eye(len(rows), dtype=bool)
    partners = np.argsort(-strengths, axis=1, kind="stable")[:, :_PARTNERS].tolist()
    pairs = {(min(a, b), max(a, b)) for a, own in enumerate(partners) for b in own}
    return Network(rows, correlations, sorted(pair for pair in pairs if strengths[pair] > 0))


def _correlations(drawn: DrawnMatrix, rows: Positions, bicluster: Bicluster) -> Floats:
    """Pearson's, over the bicluster's conditions that have both genes. It is 0 if undefined."""
    levels = drawn.levels(rows)
    if len(bicluster.conditions) < levels.shape[1] and not bicluster.levels:
        levels = levels[:, drawn.columns(bicluster.conditions)]
    if is_sparse(levels) and np.isfinite(levels.data).all():
        cells, n, sums = levels, levels.shape[1], levels.sum(axis=1)[:, None]
        squares = (cells * cells).sum(axis=1)[:, None]
    else:
        is_known = np.isfinite(dense(levels))
        cells, known = np.where(is_known, dense(levels), 0), is_known.astype(np.float64)
        cells /= np.maximum(np.abs(cells).max(axis=1, keepdims=True), 1e-300)
        cells -= known * (cells.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]
        n, sums, squares = known @ known.T, cells @ known.T, cells**2 @ known.T
    spreads = n * squares - sums**2
    spreads = np.sqrt(np.where((spreads > 1e-10 * n * squares) & (n > 2), spreads, np.inf))
    return ((n * dense(cells @ cells.T) - sums * sums.T) / (spreads * spreads.T)).clip(-1, 1)


def write_network(path: Path, drawn: DrawnMatrix, biclusters: Iterable[Bicluster]) -> None:
    """Write the edges that the figures draw. Cytoscape knows the first two headings."""
    ids, symbols = drawn.matrix.rows, drawn.matrix.symbols

    def lines() -> Iterator[list[Cell]]:
        for bicluster in filter(has_network, biclusters):
            rows, correlations, edges = central_network(drawn, bicluster)
            for edge in edges:
                ends = [rows[end] for end in edge]
                names = [ids[row] for row in ends] + [symbols[row] or ids[row] for row in ends]
                yield [*names, float(correlations[edge]), bicluster.id]

    write_tsv(path, _COLUMNS, lines())


def network_panel(drawn: DrawnMatrix, bicluster: Bicluster, size: int = MAX_NODES) -> Spec:
    """Draw the genes on a ring, where no label can meet another or be crossed by an edge."""
    rows, correlations, edges = central_network(drawn, bicluster, size)
    genes = [drawn.matrix.rows[row] for row in rows]
    falling = {*bicluster.mirrored, *bicluster.near_mirrored}
    falls = np.array([gene in falling for gene in genes])
    radius = max(_RADIUS_PER_NODE * len(rows), _MIN_RADIUS)
    sequence = _ring_order(correlations, falls)
    places = dict(zip(sequence, _ring(len(rows), radius), strict=True))
    labels = short_labels(drawn.labels(rows), _MAX_LABEL)
    reach = radius + 16 + max(map(style.text_width, labels))
    labels = [
        f"<b>{label} ◀</b>" if gene == drawn.chosen else label
        for gene, label in zip(genes, map(plotly_text, labels), strict=True)
    ]

    bundles: dict[tuple[int, bool], list[tuple[int | None, int | None]]] = {}
    for a, b in edges:
        pen = sum(abs(correlations[a, b]) < least for least, _, _ in _PENS)
        bundle = bundles.setdefault((int(pen), bool(correlations[a, b] < 0)), [])
        bundle += [places[a], places[b], (None, None)]
    traces: list[Spec] = []
    for (pen, is_negative), points in sorted(bundles.items()):
        _, width, name = _PENS[pen]
        line = {"width": width, "color": style.ORANGE if is_negative else "#8795a1"}
        traces.append(
            {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "line": line}
            | {"name": f"{'negative, |r|' if is_negative else 'r'} {name}"}
            | {"x": [x for x, _ in points], "y": [y for _, y in points]}
        )
    for name, is_mirrored, colour, symbol in (
        ("Rising", False, style.BLUE, "circle"),
        ("Mirrored", True, style.VERMILION, "diamond"),
    ):
        if not (nodes := [node for node in sequence if falls[node] == is_mirrored]):
            continue
        marker: Spec = {"color": colour, "symbol": symbol, "opacity": 1}
        marker["line"] = {"width": 1, "color": "white"}
        traces.append(
            {"type": "scatter", "mode": "markers+text", "name": name, "legendrank": 0}
            | {"x": [places[node][0] for node in nodes], "y": [places[node][1] for node in nodes]}
            | {"text": [labels[node] for node in nodes], "hoverinfo": "text"}
            | {"textposition": [f"middle {'left' if places[n][0] < 0 else 'right'}" for n in nodes]}
            | {"marker": marker | {"size": [16 - 8 * node // len(rows) for node in nodes]}}
        )
    reach = max(reach + 14 * (drawn.chosen in genes), 190)
    hidden = {"visible": False, "fixedrange": True}
    layout = {
        "template": style.TEMPLATE,
        "width": 2 * reach,
        "height": _TOP + 2 * (radius + 14) + _BOTTOM,
        "margin": {"l": 0, "r": 0, "t": _TOP, "b": _BOTTOM},
        "showlegend": True,
        "legend": {"orientation": "h", "y": 0, "yanchor": "top", "font": {"size": 11}}
        | {"x": 0.5, "xanchor": "center", "itemsizing": "trace"},
        "xaxis": hidden | {"range": [-reach, reach]},
        "yaxis": hidden | {"range": [-radius - 14, radius + 14]},
    }
    return {"data": traces, "layout": style.with_title(layout, title_of(bicluster))}


def _ring_order(correlations: Floats, falls: np.ndarray) -> list[int]:
    """From the most central gene, each is followed by its closest. The mirrored ones come last."""
    left, sequence = list(range(len(falls))), [int(falls.argmin())]
    closeness = (np.abs(correlations) - 2 * falls).tolist()
    left.remove(sequence[0])
    while left:
        sequence.append(max(left, key=closeness[sequence[-1]].__getitem__))
        left.remove(sequence[-1])
    return sequence


@cache
def _ring(n_nodes: int, radius: int) -> list[tuple[int, int]]:
    """Places, clockwise from the top. Equal angles would crowd the labels at the top and bottom.

    >>> _ring(3, 100)
    [(80, 60), (80, -60), (-100, 0)]
    """
    places = []
    for side, count in ((1, (n_nodes + 1) // 2), (-1, n_nodes // 2)):
        for step in range(count):
            share = (step + 0.5) / count
            height = (math.cos(math.pi * share) + 1 - 2 * share) / 2
            places.append((side * math.sqrt(1 - height**2), side * height))
    return [(round(radius * x), round(radius * y)) for x, y in places]
