"""A matrix reduced to the steps that its rows take.

Ties, missing cells, a least gap and mirroring are all settled here. Every search asks one thing:
a row *steps* from column a to column b when ``rank[b] >= above[a]``.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.simd import WORD, aligned_empty, bits_at_least, load, round_up

Shorts = NDArray[np.int16]
Words = NDArray[np.int64]
Indices = NDArray[np.int64]

ABSENT = -1
"""The rank of a missing cell, to which nothing steps."""
UNREACHABLE = np.iinfo(np.int16).max
"""What lies above a missing cell, from which nothing steps."""


class Ranks(NamedTuple):
    """Arrays of rows x columns, the columns padded with missing cells to whole words."""

    rank: Shorts
    above: Shorts
    """The lowest rank that is a step up from the cell."""
    ahead: Shorts
    """The length of the row's longest order that starts at the cell; 0 if it is missing."""
    behind: Shorts
    """The length of the row's longest order that ends at the cell; 0 if it is missing."""
    ascending: Shorts
    """The row's columns from lowest to highest."""
    n_present: Indices
    n_cols: int
    has_gap: bool
    """Whether a step must exceed a least gap."""

    @property
    def n_rows(self) -> int:
        return len(self.rank)

    def longest(self) -> Shorts:
        """The length of each row's longest order."""
        return self.ahead.max(axis=1)

    def take(self, rows: Indices) -> "Ranks":
        rank, above, ahead, behind, ascending = (plane.take(rows, axis=0) for plane in self[:5])
        return Ranks(rank, above, ahead, behind, ascending, self.n_present[rows], *self[6:])


class Panel(NamedTuple):
    """Ranks as columns x rows, so that one vector operation tests a step in many rows."""

    rank: Shorts
    above: Shorts


def rank_rows(
    values: NDArray[np.floating[Any]],
    *,
    min_gap: float = 0.0,
    break_ties: bool = False,
    mirror: bool = False,
) -> Ranks:
    """Rank each row. With ``mirror``, row r becomes rows 2r (as it is) and 2r + 1 (upside down)."""
    n_rows, n_cols = values.shape
    shape = (n_rows * (1 + mirror), round_up(n_cols, WORD))
    ranks = Ranks(
        rank=np.full(shape, ABSENT, np.int16),
        above=np.full(shape, UNREACHABLE, np.int16),
        ahead=np.zeros(shape, np.int16),
        behind=np.zeros(shape, np.int16),
        ascending=np.zeros(shape, np.int16),
        n_present=np.zeros(shape[0], np.int64),
        n_cols=n_cols,
        has_gap=bool(min_gap),
    )
    values = np.require(values, np.float64, ["C", "W"])
    ascending = np.argsort(values, axis=1, kind="stable" if break_ties else None)
    _fill_ranks(values, ascending, float(min_gap), bool(break_ties), bool(mirror), ranks)
    return ranks


def gene_rows(genes: NDArray[np.integer], *, mirror: bool) -> Indices:
    """The rows that `rank_rows` makes of these genes."""
    return np.add.outer((1 + mirror) * genes, np.arange(1 + mirror)).ravel()


_ROUNDING = 2 * sys.float_info.epsilon


@inlined
def _is_step(low: float, high: float, min_gap: float) -> bool:
    if min_gap == 0 or np.isinf(low) or np.isinf(high):
        return high > low
    # Decimals are rounded on their way to binary: a step within that error equals the gap.
    return high - low > min_gap + _ROUNDING * max(abs(low), abs(high), min_gap)


@inlined
def _measure_row(ranks: Ranks, row: int) -> None:
    """Fill ``ahead`` and ``behind``. Steps are monotone in rank, so the nearest is the best."""
    ascending, n_present = ranks.ascending[row], ranks.n_present[row]
    for position in range(n_present - 1, -1, -1):
        column = ascending[position]
        above = ranks.above[row, column]
        rest = ranks.ahead[row, ascending[above]] if above < n_present else 0
        ranks.ahead[row, column] = rest + 1
    n_below = 0
    for position in range(n_present):
        while ranks.above[row, ascending[n_below]] <= position:
            n_below += 1
        rest = ranks.behind[row, ascending[n_below - 1]] if n_below else 0
        ranks.behind[row, ascending[position]] = rest + 1


@inlined
def _mirror_row(ranks: Ranks, row: int) -> None:
    """Make the next row step from b to a exactly where this one steps from a to b."""
    ascending, n_present = ranks.ascending[row], ranks.n_present[row]
    ranks.n_present[row + 1] = n_present
    n_below = 0
    for position in range(n_present):
        while ranks.above[row, ascending[n_below]] <= position:
            n_below += 1
        column = ascending[position]
        ranks.ascending[row + 1, n_present - 1 - position] = column
        ranks.rank[row + 1, column] = n_present - 1 - position
        ranks.above[row + 1, column] = n_present - n_below
        ranks.ahead[row + 1, column] = ranks.behind[row, column]
        ranks.behind[row + 1, column] = ranks.ahead[row, column]


@kernel
def _fill_ranks(
    values: NDArray[np.float64],
    ascending: Indices,
    min_gap: float,
    break_ties: bool,
    mirror: bool,
    ranks: Ranks,
) -> None:
    for source in range(len(values)):
        row = 2 * source if mirror else source
        cells, columns = values[source], ascending[source]
        n_present = len(cells)
        while n_present and np.isnan(cells[columns[n_present - 1]]):
            n_present -= 1
        ranks.n_present[row] = n_present
        above = 0
        for position in range(n_present):
            column = columns[position]
            above = max(above, position + 1)
            while above < n_present and not (
                break_ties or _is_step(cells[column], cells[columns[above]], min_gap)
            ):
                above += 1
            ranks.ascending[row, position] = column
            ranks.rank[row, column] = position
            ranks.above[row, column] = above
        _measure_row(ranks, row)
        if mirror:
            _mirror_row(ranks, row)


def by_column(plane: Shorts, n_cols: int, padding: int, multiple: int = WORD) -> Shorts:
    """Transpose one of the arrays of ``Ranks``, and pad the rows to a ``multiple``."""
    transposed = aligned_empty((n_cols, round_up(len(plane), multiple)), np.int16)
    transposed[:, : len(plane)] = plane[:, :n_cols].T
    transposed[:, len(plane) :] = padding
    return transposed


def make_panel(ranks: Ranks) -> Panel:
    width = _panel_width(ranks.n_rows)
    return Panel(
        by_column(ranks.rank, ranks.n_cols, ABSENT, width),
        by_column(ranks.above, ranks.n_cols, UNREACHABLE, width),
    )


def panel_of(values: NDArray[np.floating[Any]], *, mirror: bool) -> Panel:
    """The panel of these rows. They are ranked a few at a time, which spares much memory."""
    stride, n_cols = 1 + mirror, values.shape[1]
    panel = Panel(*aligned_empty((2, n_cols, _panel_width(stride * len(values))), np.int16))
    panel.rank[:], panel.above[:] = ABSENT, UNREACHABLE
    for first in range(0, len(values), 512):
        ranks = rank_rows(values[first : first + 512], mirror=mirror)
        for whole, part in zip(panel, (ranks.rank, ranks.above), strict=True):
            whole[:, stride * first :][:, : len(part)] = part[:, :n_cols].T
    return panel


def _panel_width(n_rows: int) -> int:
    """An odd number of words. At a power of two, all columns would share a cache set."""
    return (round_up(n_rows, WORD) // WORD | 1) * WORD


@inlined
def stepping_rows(panel: Panel, low: int, high: int, word: int) -> int:
    """One word of the bitset of the rows that step from column ``low`` to column ``high``."""
    return bits_at_least(
        load(panel.rank, (high, word * WORD), WORD), load(panel.above, (low, word * WORD), WORD)
    )
