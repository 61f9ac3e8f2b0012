"""The steps that a group of rows shares, as a graph whose longest path is its longest order.

``graph[a]`` is the bitset of the columns to which the group steps from column a. ``ascending``
is any member's columns from lowest to highest, in which every step goes forward.
"""

import numpy as np

from ordomics.opsm.kernels.jit import inlined
from ordomics.opsm.kernels.ranks import Panel, Ranks, Shorts, Words
from ordomics.opsm.kernels.simd import (
    WORD,
    bits_at_least,
    load,
    lowest_bit,
    maximum,
    splat,
    store,
    where_at_least,
)

LANES = 32
"""The rows of a panel that are measured together: a tile."""


@inlined
def narrow(ranks: Ranks, row: int, graph: Words, narrowed: Words) -> None:
    """Keep the steps that ``row`` takes too."""
    for word in range(graph.shape[1]):
        rank = load(ranks.rank, (row, word * WORD), WORD)
        for low in range(len(graph)):
            narrowed[low, word] = graph[low, word] & bits_at_least(rank, ranks.above[row, low])


@inlined
def prune(graph: Words, ahead: Shorts, behind: Shorts, bar: int) -> None:
    """Keep the steps that lie on a path of ``bar`` columns."""
    for word in range(graph.shape[1]):
        lengths = load(ahead, (word * WORD,), WORD)
        for low in range(len(graph)):
            graph[low, word] &= bits_at_least(lengths, bar - behind[low])


@inlined
def measure_ahead(
    graph: Words, ascending: Shorts, panel: Panel, tile: int, ahead: Shorts, longest: Shorts
) -> int:
    """The longest paths from each column, were a row of the tile to join. Counts the steps."""
    n_steps, best = 0, splat(np.int16(0), LANES)
    for position in range(len(ascending) - 1, -1, -1):
        low = np.uint16(ascending[position])
        above = load(panel.above, (low, tile), LANES)
        rest = splat(np.int16(0), LANES)
        for word in range(graph.shape[1]):
            highs = graph[low, word]
            while highs:
                high = word * WORD + lowest_bit(highs)
                highs &= highs - 1
                rank = load(panel.rank, (high, tile), LANES)
                rest = maximum(rest, where_at_least(rank, above, load(ahead, (high, 0), LANES)))
                n_steps += 1
        store(ahead, (low, 0), rest + 1)
        best = maximum(best, rest + 1)
    store(longest, (0,), best)
    return n_steps


@inlined
def measure_behind(
    graph: Words, ascending: Shorts, panel: Panel, tile: int, behind: Shorts
) -> None:
    """The longest paths to each column, were a row of the tile to join."""
    behind[:] = 1
    for low in ascending:
        above = load(panel.above, (low, tile), LANES)
        longer = load(behind, (low, 0), LANES) + 1
        for word in range(graph.shape[1]):
            highs = graph[np.uint16(low), word]
            while highs:
                high = word * WORD + lowest_bit(highs)
                highs &= highs - 1
                reached = where_at_least(load(panel.rank, (high, tile), LANES), above, longer)
                store(behind, (high, 0), maximum(load(behind, (high, 0), LANES), reached))


@inlined
def longest_path(graph: Words, ascending: Shorts, ahead: Shorts) -> int:
    """Also fills ``ahead`` with the longest path from each column."""
    ahead[:] = 0
    longest = 0
    for position in range(len(ascending) - 1, -1, -1):
        low, rest = ascending[position], 0
        for word in range(graph.shape[1]):
            highs = graph[low, word]
            while highs:
                rest = max(rest, ahead[word * WORD + lowest_bit(highs)])
                highs &= highs - 1
        ahead[low] = rest + 1
        longest = max(longest, rest + 1)
    return longest


@inlined
def trace_order(graph: Words, ahead: Shorts, length: int, order: Shorts) -> None:
    """The longest path with the lowest columns."""
    for position in range(length):
        for word in range(graph.shape[1]):
            highs = bits_at_least(load(ahead, (word * WORD,), WORD), length - position)
            if position:
                highs &= graph[order[position - 1], word]
            if highs:
                order[position] = word * WORD + lowest_bit(highs)
                break
