"""The names of samples under a figure: all of a few, and of many those at both ends of the order.

``sampleAxis`` in static/bicluster_panels.js is its twin, and reads the same ``NAMING``.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ordomics.report.style import GREY, Spec, plotly_text, text_width

NAMING: Spec = {
    "maxNamed": 80,
    "nEnds": 16,
    # The names of the ends stand as far apart as this many columns would.
    "nSlots": 48,
    # These sizes are in pixels.
    "levelWidth": 300,
    "maxSlantedRoom": 90,
    "leaderHeight": 26,
    "maxSlanted": 12,
    "maxInLargeType": 40,
    "leaders": {"type": "path", "xref": "x", "yref": "y domain", "ysizemode": "pixel"}
    | {"yanchor": 0, "line": {"color": GREY, "width": 0.5}},
}


class SampleAxis(NamedTuple):
    """An x axis without its title, the ``shapes`` and the ``note`` that go with it, and its room.

    The names need ``width`` pixels along the axis, and ``height`` more than a level line below it.
    """

    axis: Spec
    shapes: list[Spec]
    note: str
    width: int
    height: int


def sample_axis(names: Sequence[str], rising: Sequence[int] | None) -> SampleAxis:
    """``rising`` has the places among ``names``, from the lowest sample to the highest.

    Without it all are named. No name is shortened, since any part may be what tells it from
    another. The axis has labelled positions, as a category axis would read names as numbers.
    """
    n_ends, named = NAMING["nEnds"], list(range(len(names)))
    if rising is not None and len(names) > NAMING["maxNamed"]:
        named = sorted({*rising[:n_ends], *rising[-n_ends:]})
    is_crowded = len(named) < len(names)
    longest = max((text_width(names[at]) for at in named), default=0)
    is_level = (longest + 6) * len(names) <= NAMING["levelWidth"]
    is_slanted = len(names) <= NAMING["maxSlanted"] and longest <= NAMING["maxSlantedRoom"]
    n_slots = NAMING["nSlots"] if is_crowded else len(names)
    size = 11 if n_slots <= NAMING["maxInLargeType"] else 9
    places = _spread(named, len(names)) if is_crowded else named
    axis: Spec = {
        "range": [-0.5, len(names) - 0.5],
        "tickvals": places,
        "ticktext": [plotly_text(names[at]) for at in named],
        "tickangle": 0 if is_level else -45 if is_slanted else -90,
        "tickfont": {"size": size},
    }
    width = n_slots * size
    height = 0 if is_level else longest * size // 11
    if not is_crowded:
        return SampleAxis(axis, [], "", width, height)
    drop = NAMING["leaderHeight"]
    path = "".join(
        f"M{at},0V-4L{place:.2f},{4 - drop}V{-drop}"
        for at, place in zip(named, places, strict=True)
    )
    axis |= {"ticks": "", "ticklabelstandoff": drop}
    note = f"<br>The {n_ends} lowest and the {n_ends} highest are named"
    return SampleAxis(axis, [NAMING["leaders"] | {"path": path}], note, width, height + drop)


def _spread(columns: Sequence[int], n_columns: int) -> list[float]:
    """Move names just clear of each other: halfway between pushing them right and left.

    >>> _spread([0, 1, 47, 48], 96)
    [0.5, 2.5, 46.5, 48.5]
    """
    step = n_columns / NAMING["nSlots"]
    # With the steps taken out, the places only have to rise, and to stay within the axis.
    bare = [column - step * rank for rank, column in enumerate(columns)]
    low, high = step / 2 - 0.5, n_columns - 0.5 - step * (len(columns) - 0.5)
    pushed = zip(accumulate(bare, max), reversed([*accumulate(reversed(bare), min)]), strict=True)
    return [
        int(100 * (min(max((right + left) / 2, low), high) + step * rank)) / 100
        for rank, (right, left) in enumerate(pushed)
    ]
