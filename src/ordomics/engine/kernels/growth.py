"""The moves of ``discover``: a column more for an order, and a row more for a group."""

from typing import NamedTuple

import numpy as np

from ordomics.engine.kernels.found import (
    SPARE_ROWS,
    Found,
    Ints,
    ResultBuffer,
    Trail,
    append_order,
    append_shape,
    follow,
    list_bits,
    make_buffer,
    make_trail,
    orders_found,
)
from ordomics.engine.kernels.group_walk import (
    LANES,
    longest_path,
    measure_ahead,
    narrow,
    prune,
    trace_order,
)
from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import Indices, Panel, Ranks, Shorts, Words
from ordomics.engine.kernels.simd import (
    WORD,
    aligned_empty,
    at,
    below,
    convert,
    load,
    lowest_bit,
    put,
    store,
)

_ROWS_AT_ONCE = 127  # A byte can count them, and they stay in cache for all the gaps.


def in_bytes(ranks: Ranks) -> Ranks:
    """Ranks for `tally_insertions` alone. If they fit in bytes, it takes twice as many at once."""
    if ranks.n_cols > 254:
        return ranks
    rank, above = (np.minimum(plane, 254).astype(np.int8) - 127 for plane in ranks[:2])
    return ranks._replace(rank=rank, above=above)  # type: ignore[arg-type]


def tally_insertions(ranks: Ranks, panel: Panel, orders: Shorts) -> Ints:
    """Orders x gaps x padded columns: the rows that would follow with that column in that gap."""
    tallies = np.zeros((len(orders), orders.shape[1] + 1, ranks.rank.shape[1]), np.int32)
    trail = make_trail(panel, orders_found(orders[:1]))
    rows = np.empty(ranks.n_rows + SPARE_ROWS, np.int32)
    _tally(ranks, panel, np.ascontiguousarray(orders), trail, rows, tallies)
    return tallies


@inlined
def _tally_gap(ranks: Ranks, rows: Ints, order: Shorts, gap: int, tallies: Ints) -> None:
    low, high = at(order, max(gap - 1, 0)), at(order, min(gap, len(order) - 1))
    for first in range(0, len(tallies), WORD):
        misses = zeros = load(ranks.rank, (0, 0), WORD) & 0
        for index in range(len(rows)):
            row, is_miss = at(rows, index), zeros
            if gap:
                is_miss = below(load(ranks.rank, (row, first), WORD), at(ranks.above, (row, low)))
            if gap < len(order):
                ceilings = zeros | at(ranks.rank, (row, high))
                is_miss |= below(ceilings, load(ranks.above, (row, first), WORD))
            misses += is_miss
        fits = convert(misses, np.int32) + len(rows)
        store(tallies, (first,), load(tallies, (first,), WORD) + fits)


@kernel
def _tally(
    ranks: Ranks, panel: Panel, orders: Shorts, trail: Trail, rows: Ints, tallies: Ints
) -> None:
    n_cols = orders.shape[1]
    for index in range(len(orders)):
        follow(panel, orders[index], trail)
        n_rows = list_bits(trail, n_cols - 1, -1, 0, rows, 0)
        for first in range(0, n_rows, _ROWS_AT_ONCE):
            some = rows[first : min(first + _ROWS_AT_ONCE, n_rows)]
            for gap in range(n_cols + 1):
                _tally_gap(ranks, some, orders[index], gap, tallies[index, gap])


class _Scratch(NamedTuple):
    graph: Words
    pruned: Words
    group: Indices
    ahead: Shorts
    behind: Shorts
    order: Shorts
    tile: Panel
    tile_ahead: Shorts
    tile_longest: Shorts


def grow_groups(ranks: Ranks, panel: Panel, pairs: Indices, size: int) -> Found:
    """Each pair takes in the row that keeps its order longest, up to ``size`` rows.

    Returns the longest order of the pair and of each larger group. ``n_rows`` is not filled.
    """
    padded = ranks.rank.shape[1]
    scratch = _Scratch(
        np.empty((ranks.n_cols, padded // WORD), np.int64),
        np.empty((ranks.n_cols, padded // WORD), np.int64),
        np.empty(size, np.int64),
        aligned_empty((padded,), np.int16),
        aligned_empty((padded,), np.int16),
        np.empty(ranks.n_cols, np.int16),
        Panel(*aligned_empty((2, ranks.n_cols, LANES), np.int16)),
        aligned_empty((padded, LANES), np.int16),
        aligned_empty((LANES,), np.int16),
    )
    n_orders = len(pairs) * (size - 1)
    output = make_buffer(0, n_orders, n_orders * ranks.n_cols)
    _grow(ranks, panel, np.ascontiguousarray(pairs), scratch, output)
    return output.found()


@inlined
def _measure_behind(graph: Words, ascending: Shorts, behind: Shorts) -> None:
    """The length of the longest path to each column."""
    behind[:] = 1
    for low in ascending:
        for word in range(graph.shape[1]):
            highs = at(graph, (low, word))
            while highs:
                high = word * WORD + lowest_bit(highs)
                put(behind, high, max(at(behind, high), at(behind, low) + 1))
                highs &= highs - 1


@inlined
def _holds(group: Indices, n_members: int, row: int) -> bool:
    """A kernel that uses Numba's ``in`` imports SciPy's linear algebra whenever it is loaded."""
    n_equal = 0
    for member in range(n_members):
        n_equal += at(group, member) == row
    return n_equal > 0


@inlined
def _best_joiner(
    panel: Panel, ascending: Shorts, scratch: _Scratch, n_members: int, length: int
) -> int:
    """-1 if no row shares three columns with the group, whose order has ``length``."""
    best_row, best_length = -1, 2
    graph, longest = scratch.pruned, scratch.tile_longest
    _measure_behind(scratch.graph, ascending, scratch.behind)
    for low in range(len(graph)):
        for word in range(graph.shape[1]):
            graph[low, word] = scratch.graph[low, word]
    for tile in range(0, panel.rank.shape[1], LANES):
        if best_length >= length:
            break
        # In the panel each column is a page apart, and the graph visits each many times.
        for column in range(len(graph)):
            store(scratch.tile.rank, (column, 0), load(panel.rank, (column, tile), LANES))
            store(scratch.tile.above, (column, 0), load(panel.above, (column, tile), LANES))
        measure_ahead(graph, ascending, scratch.tile, 0, scratch.tile_ahead, longest)
        for lane in range(LANES):
            if longest[lane] > best_length and not _holds(scratch.group, n_members, tile + lane):
                best_row, best_length = tile + lane, longest[lane]
                # Only a longer order can now win, and few steps lie on one.
                prune(graph, scratch.ahead, scratch.behind, best_length + 1)
    return best_row


@kernel
def _grow(
    ranks: Ranks, panel: Panel, pairs: Indices, scratch: _Scratch, output: ResultBuffer
) -> None:
    graph = scratch.graph
    for index in range(len(pairs)):
        anchor, row = pairs[index, 0], pairs[index, 1]
        ascending = ranks.ascending[anchor, : ranks.n_present[anchor]]
        graph[:] = -1
        narrow(ranks, anchor, graph, graph)
        scratch.group[0], n_members = anchor, 1
        while row >= 0:
            narrow(ranks, row, graph, graph)
            scratch.group[n_members] = row
            n_members += 1
            length = longest_path(graph, ascending, scratch.ahead)
            trace_order(graph, scratch.ahead, length, scratch.order)
            append_shape(output, 0, length)
            append_order(output, scratch.order, length)
            is_full = n_members == len(scratch.group)
            row = -1 if is_full else _best_joiner(panel, ascending, scratch, n_members, length)
