"""The mining report's figures as Plotly objects, to show, restyle or save from Python."""

from collections.abc import Mapping, Sequence
from typing import Literal

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ordomics.errors import OptionError
from ordomics.io.matrix import Matrix
from ordomics.report.bicluster_panels import (
    LOOK,
    Sampler,
    counts_panel,
    fits_log_scale,
    label_room,
    line_panel,
    view_of,
)
from ordomics.report.frontier import frontier_panel
from ordomics.report.heat_map import MAX_GENES, HeatMaps, with_hovers
from ordomics.report.style import TEMPLATE, Spec, plotly_text
from ordomics.report.traits import traits_panel
from ordomics.results.bicluster import Bicluster
from ordomics.results.frontier import Length
from ordomics.results.traits import ScoredSamples, TraitTest

_WIDTH = 900
_TOP_MARGIN = 70


def bicluster_figure(
    matrix: Matrix,
    bicluster: Bicluster,
    *,
    scale: Literal["linear", "log", "z"] | None = None,
    max_rows: int | None = None,
) -> go.Figure:
    """Draw a bicluster: one line a gene, in file order (A) and in rising order (B).

    Black marks show the conditions of the exact core, unless that is the whole bicluster. A
    bicluster of groups has one line chart, of the groups in their natural order.

    Parameters
    ----------
    matrix : Matrix
        The matrix that was mined, such as ``result.matrix``.
    bicluster : Bicluster
        One of its biclusters.
    scale : {'linear', 'log', 'z'}, optional
        The y axis of the line charts. 'z' standardises each gene. The default is 'linear' for an
        exact bicluster and 'z' for one with noise.
    max_rows : int, optional
        A bicluster with more than about this many rows is drawn from a sample, and the figure
        says so. The default is 100, and less past 200 columns.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        The bicluster is from another matrix.
    OptionError
        An option is out of range, or a log scale meets values of zero or less.

    Examples
    --------
    >>> import ordomics
    >>> result = ordomics.mine([[1, 2, 3], [4, 6, 9]], min_rows=2, min_cols=3)
    >>> bicluster_figure(result.matrix, result.get(1)).data[0].y
    (1.0, 2.0, 3.0)
    """
    if scale is None:
        scale = "linear" if bicluster.is_exact and not bicluster.levels else "z"
    if scale not in LOOK["scales"]:
        raise OptionError(f"scale must be 'linear', 'log' or 'z', not {scale!r}.")
    if max_rows is not None and max_rows < 1:
        raise OptionError(f"max_rows must be at least 1, not {max_rows}.")
    view = view_of(matrix, Sampler(matrix).excerpt(bicluster, max_rows))
    if scale == "log" and not fits_log_scale(view):
        raise OptionError(
            f"Bicluster {bicluster.id} has values of zero or less, which a log scale cannot show. "
            "Use scale='linear' or scale='z'."
        )
    in_file = line_panel(view, rising=False, scale=scale)
    if view.groups:
        figure = go.Figure(in_file).update_layout(width=_WIDTH)
        return figure.update_xaxes(title_text=plotly_text(bicluster.order))
    rising = line_panel(view, rising=True, scale=scale)
    for part in (*rising["data"], *rising["layout"].get("shapes", ())):
        part["showlegend"] = False
    narrow = len(view.conditions) <= LOOK["lines"]["maxSideBySide"]
    charts = [[in_file, rising]] if narrow else [[in_file], [rising]]
    return _arrange(charts, label_room(view.conditions) + LOOK["frameHeight"])


def heat_map_figure(
    matrix: Matrix, bicluster: Bicluster, samples: ScoredSamples, max_genes: int = MAX_GENES
) -> go.Figure:
    return go.Figure(with_hovers(HeatMaps(matrix, samples).draw(bicluster, max_genes), matrix))


def traits_figure(tests: Sequence[TraitTest]) -> go.Figure:
    return go.Figure(traits_panel(tests))


def frontier_figure(frontier: Sequence[Length]) -> go.Figure:
    return go.Figure(frontier_panel(frontier))


def counts_figure(counts: Mapping[tuple[int, int], int]) -> go.Figure:
    """Draw the number of biclusters by columns, with a line for each number, or band, of rows.

    Parameters
    ----------
    counts : mapping
        The number of biclusters for each (rows, columns), such as ``result.counts``.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> [line.name for line in counts_figure({(2, 10): 500, (3, 10): 7}).data]
    ['2', '3']
    """
    return go.Figure(counts_panel(counts))


def _arrange(grid: list[list[Spec]], room_below: int) -> go.Figure:
    """Make one figure of rows of panels. A panel's height includes ``room_below``, for labels."""
    heights = [row[0]["layout"]["height"] for row in grid]
    plot_height = sum(heights) - room_below
    layout = {
        "template": TEMPLATE,
        "width": _WIDTH,
        "height": _TOP_MARGIN + sum(heights),
        "margin": {"t": _TOP_MARGIN, "b": room_below},
        "legend": LOOK["lines"]["legend"] | {"y": 1 + 28 / plot_height},
    }
    figure = make_subplots(
        rows=len(grid),
        cols=2,
        specs=[[{}, {}] if len(row) == 2 else [{"colspan": 2}, None] for row in grid],
        row_heights=[height - room_below for height in heights],
        vertical_spacing=room_below / plot_height * (len(grid) - 1),
        horizontal_spacing=0.1,
        figure=go.Figure(layout=layout),
    )
    letters = iter("AB")
    for row, panels in enumerate(grid, 1):
        for col, panel in enumerate(panels, 1):
            _place(figure, panel, next(letters), row, col)
    return figure


def _place(figure: go.Figure, panel: Spec, letter: str, row: int, col: int) -> None:
    axes, layout = figure.get_subplot(row, col), panel["layout"]
    left, top = axes.xaxis.domain[0], axes.yaxis.domain[1]
    axes.xaxis.update(layout["xaxis"])
    axes.yaxis.update(layout["yaxis"])
    figure.add_traces(panel["data"], rows=row, cols=col)
    for shape in layout.get("shapes", []):
        figure.add_shape(shape, row=row, col=col)
    corner = {"xref": "paper", "yref": "paper", "x": left, "y": top, "xshift": -40, "yshift": 4}
    anchors = {"xanchor": "center", "yanchor": "bottom", "showarrow": False}
    figure.add_annotation(corner | anchors, text=f"<b>{letter}</b>", font_size=16)
