"""The figure of an exact search: how many biclusters there are of each size."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence

from ordomics.report.page import counted
from ordomics.report.style import PALETTE, TEMPLATE, Spec

# Each colour has its own shape, so that the lines can be told apart in grey print too.
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "x", "star")


def counts_panel(counts: Mapping[tuple[int, int], int]) -> Spec:
    """Count biclusters by size, with a line for each number of rows or each band of them."""
    sizes = {
        (int(rows), int(cols)): int(number) for (rows, cols), number in counts.items() if number
    }
    bands = _bands(sorted({rows for rows, _ in sizes}))
    starts = [low for low, _ in bands]
    totals: list[Counter[int]] = [Counter() for _ in bands]
    for (rows, cols), number in sizes.items():
        totals[bisect_right(starts, rows) - 1][cols] += number
    lines = [_line(index, bands[index], total) for index, total in enumerate(totals)]
    layout = {
        "template": TEMPLATE,
        "height": 380,
        "showlegend": True,
        "legend": {"title": {"text": "Genes (rows)"}},
        "xaxis": _columns_axis([cols for _, cols in sizes]),
        "yaxis": _number_axis([number for total in totals for number in total.values()]),
    }
    return {"data": lines, "layout": layout}


def _bands(heights: Sequence[int]) -> list[tuple[int, int]]:
    """Ranges that cover the sorted numbers of rows, about equally wide on a log scale.

    >>> _bands([2, 3, 4])
    [(2, 2), (3, 3), (4, 4)]
    >>> _bands(range(2, 257))
    [(2, 3), (4, 7), (8, 15), (16, 31), (32, 63), (64, 127), (128, 256)]
    """
    if len(heights) <= len(PALETTE):
        return [(height, height) for height in heights]
    bands = []
    first = 0
    for bands_left in range(len(PALETTE), 1, -1):
        low = heights[first]
        next_low = round(low * (heights[-1] / low) ** (1 / bands_left))
        end = bisect_right(heights, max(low, next_low - 1))
        bands.append((low, heights[end - 1]))
        first = end
        if first == len(heights):
            return bands
    return [*bands, (heights[first], heights[-1])]


def _line(index: int, band: tuple[int, int], totals: Mapping[int, int]) -> Spec:
    low, high = band
    name = f"{low:,}" if low == high else f"{low:,}\N{EN DASH}{high:,}"
    # A zero has no place on a log axis, so the line breaks there instead of bridging it.
    lengths = sorted({*totals, *(cols + 1 for cols in totals)})[:-1]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": lengths,
        "y": [float(totals[cols]) if cols in totals else None for cols in lengths],
        "text": [counted(totals.get(cols, 0), "bicluster") for cols in lengths],
        "hovertemplate": f"%{{text}}<br>{name} genes, %{{x}} conditions<extra></extra>",
        "line": {"color": PALETTE[index], "width": 1.5},
        "marker": {"symbol": _SYMBOLS[index], "size": 8 if len(lengths) <= 40 else 4},
    }


def _columns_axis(lengths: Sequence[int]) -> Spec:
    axis: Spec = {"title": {"text": "Conditions (columns) in the bicluster"}}
    if lengths and max(lengths) - min(lengths) <= 15:
        axis |= {"dtick": 1, "range": [min(lengths) - 0.5, max(lengths) + 0.5]}
    return axis


def _number_axis(numbers: Sequence[int]) -> Spec:
    largest = max(numbers, default=1)
    axis: Spec = {"showgrid": True, "gridcolor": "#e9ecef"}
    if largest <= 30:
        axis |= {"rangemode": "tozero", "dtick": 1 if largest <= 10 else 5}
        return axis | {"title": {"text": "Number of biclusters"}}
    decades = len(str(largest))
    axis |= {"type": "log", "range": [-0.2, decades + 0.1], "dtick": 1 + decades // 10}
    return axis | {"title": {"text": "Number of biclusters (log scale)"}}
