"""The mining report's figures as Plotly objects, to show, restyle or save from Python."""

from collections.abc import Mapping, Sequence
from typing import Literal

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted
from ordomics.report.bicluster_panels import (
    LOOK,
    Sampler,
    fits_log_scale,
    line_panel,
    view_of,
)
from ordomics.report.box_plot import box_panel
from ordomics.report.contrasts import volcano_panel
from ordomics.report.counts import counts_panel
from ordomics.report.drawn_matrix import DrawnMatrix, name_of, title_of
from ordomics.report.frontier import frontier_panel
from ordomics.report.heat_map import MAX_GENES, HeatMaps, with_hovers
from ordomics.report.network import MAX_NODES, has_network, network_panel
from ordomics.report.style import TEMPLATE, Spec, with_title
from ordomics.report.survival import curves_panel, forest_panel
from ordomics.report.traits import ClosestTraits, traits_panel
from ordomics.results.bicluster import Bicluster
from ordomics.results.contrasts import Contrast
from ordomics.results.frontier import Length
from ordomics.results.records import RunRecord
from ordomics.results.survival import HazardRatio
from ordomics.results.traits import ScoredSamples, TraitTest

_WIDTH = 900
_TOP_MARGIN = 110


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
    return lines_figure(DrawnMatrix(matrix), bicluster, scale, max_rows)


def lines_figure(
    drawn: DrawnMatrix, bicluster: Bicluster, scale: str | None = None, max_rows: int | None = None
) -> go.Figure:
    if scale is None:
        scale = "linear" if bicluster.is_exact and not bicluster.levels else "z"
    if scale not in LOOK["scales"]:
        raise OptionError(f"scale must be 'linear', 'log' or 'z', not {scale!r}.")
    if max_rows is not None and max_rows < 1:
        raise OptionError(f"max_rows must be at least 1, not {max_rows}.")
    view = view_of(drawn, Sampler(drawn).excerpt(bicluster, max_rows))
    if scale == "log" and not fits_log_scale(view):
        raise OptionError(
            f"Bicluster {bicluster.id} has values of zero or less, which a log scale cannot show. "
            "Use scale='linear' or scale='z'."
        )
    in_file = line_panel(view, rising=False, scale=scale)
    width = max(_WIDTH, in_file["layout"]["width"])
    if view.groups:
        layout = in_file["layout"] | {"width": width, "margin": {"t": 80}}
        return go.Figure(in_file["data"], with_title(layout, title_of(bicluster)))
    rising = line_panel(view, rising=True, scale=scale)
    for part in (*rising["data"], *rising["layout"]["shapes"]):
        part["showlegend"] = False
    narrow = len(view.conditions) <= LOOK["lines"]["maxSideBySide"]
    charts = [[in_file, rising]] if narrow else [[in_file], [rising]]
    return _arrange(charts, width, title_of(bicluster))


def heat_map_figure(
    drawn: DrawnMatrix, bicluster: Bicluster, samples: ScoredSamples, max_genes: int = MAX_GENES
) -> go.Figure:
    return go.Figure(with_hovers(HeatMaps(drawn, samples).draw(bicluster, max_genes), drawn.matrix))


def box_figure(
    drawn: DrawnMatrix, bicluster: Bicluster, samples: ScoredSamples, heading: str | None = None
) -> go.Figure:
    traits = {each.heading: each for each in samples.traits if each.levels}
    if not traits:
        raise InputError("the samples have no annotation with classes, which a box plot needs.")
    if heading is None:
        [trait, *_] = ClosestTraits(samples).classes(bicluster) or traits.values()
    elif heading in traits:
        trait = traits[heading]
    else:
        raise OptionError(
            f"the samples have no classes under {quoted(heading)}. Give trait one of "
            f"{listed(list(traits))}."
        )
    return go.Figure(box_panel(drawn, bicluster, samples.scores[bicluster.id], trait))


def survival_figure(number: int, name: str, samples: ScoredSamples) -> go.Figure:
    if not (panel := curves_panel(samples, number, name)):
        raise InputError(
            f"bicluster {number} has no hazard ratio. Survival needs a result of discover or "
            "score whose samples have a time and an event."
        )
    return go.Figure(panel)


def forest_figure(ratios: Sequence[HazardRatio], biclusters: Sequence[Bicluster]) -> go.Figure:
    return go.Figure(forest_panel(ratios, {each.id: name_of(each) for each in biclusters}))


def network_figure(drawn: DrawnMatrix, bicluster: Bicluster, size: int = MAX_NODES) -> go.Figure:
    return go.Figure(network_panel(drawn, bicluster, size))


def figures_of(
    drawn: DrawnMatrix, biclusters: Sequence[Bicluster], samples: ScoredSamples, *, networks: bool
) -> dict[str, go.Figure]:
    """The figures that the report has of these biclusters, by names that suit files."""
    heat_maps, closest, figures = HeatMaps(drawn, samples), ClosestTraits(samples), {}
    for each in biclusters:
        stem = f"bicluster-{each.id}"
        figures[f"{stem}-heat-map"] = go.Figure(with_hovers(heat_maps.draw(each), drawn.matrix))
        figures[f"{stem}-lines"] = lines_figure(drawn, each)
        for trait in closest.classes(each)[:1]:
            panel = box_panel(drawn, each, samples.scores[each.id], trait)
            figures[f"{stem}-box-plot"] = go.Figure(panel)
        if curves := curves_panel(samples, each.id, name_of(each)):
            figures[f"{stem}-survival"] = go.Figure(curves)
        if networks and has_network(each):
            figures[f"{stem}-network"] = network_figure(drawn, each)
    return figures


def traits_figure(tests: Sequence[TraitTest], names: Mapping[int, str] | None = None) -> go.Figure:
    return go.Figure(traits_panel(tests, names))


def volcano_figures(
    contrasts: Sequence[Contrast], matrix: Matrix, record: RunRecord
) -> dict[str, go.Figure]:
    return {
        f"volcano-{each.name}": go.Figure(volcano_panel(each, matrix, record.options["fdr"]))
        for each in contrasts
    }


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


def _arrange(grid: list[list[Spec]], width: int, title: str) -> go.Figure:
    """Make one figure of rows of panels. A panel's height includes the room for its labels."""
    heights = [row[0]["layout"]["height"] for row in grid]
    room_below = heights[0] - LOOK["lines"]["height"]
    plot_height = sum(heights) - room_below
    layout = {
        "template": TEMPLATE,
        "width": width,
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
        figure=go.Figure(layout=with_title(layout, title)),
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
