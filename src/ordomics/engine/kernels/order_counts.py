"""Counts all orders below a node that has few candidates and lies in the narrowest frame.

A set of rows is then a *mask* of 32 bits, and the lanes of a vector are the candidates. So one AND
and one count of bits test all steps from a node. As nothing is listed, nodes may come in any
sequence: all children of a node are tested in a loop with no branch, and those with two candidates
or more then wait their turn.
"""

from typing import Any

import numpy as np

from ordomics.engine.kernels.found import COUNTED_ROWS
from ordomics.engine.kernels.jit import inlined
from ordomics.engine.kernels.order_nodes import Frame, cells_of, floors_of, node_at
from ordomics.engine.kernels.order_table import ABOVE, FEW, LANES, RANK, OrderStack, RankTable
from ordomics.engine.kernels.simd import (
    WORD,
    at,
    below,
    bits_at_least,
    load,
    lowest_bit,
    pointer,
    popcount,
    put,
    sign_bits,
    splat,
    store,
)

# The entry of a waiting node has its children's masks, which children there are, and their level.
_CHILDREN, _LEVEL, _ENTRY = FEW, FEW + 1, 2 * FEW


@inlined
def _fill_masks(
    table: RankTable, frame: Frame, node: Any, level: int, steps: Any, entries: Any
) -> None:
    """Note the rows of each step between the node's candidates, and make the node's entry."""
    columns, entry, n_columns, children = entries, pointer(entries, _ENTRY), 0, 0
    for word in range(table.n_words):
        left = at(node.candidates, word)
        while left:
            children |= (at(node.waiting, word) >> lowest_bit(left) & 1) << n_columns
            put(columns, n_columns, word * WORD + lowest_bit(left))
            left, n_columns = left & left - 1, n_columns + 1
    put(entry, _CHILDREN, children)
    put(entry, _LEVEL, level + 1)
    for low in range(n_columns):
        rank = load(cells_of(table, frame, RANK, at(columns, low)), 0, LANES)
        put(entry, low, sign_bits(below(load(floors_of(frame, level), 0, LANES), rank)))
        above = cells_of(table, frame, ABOVE if table.has_gap else RANK, at(columns, low))
        floors = load(above, 0, LANES) - table.has_gap
        store(steps, low * FEW, splat(np.uint32(0), FEW))
        for high in range(n_columns):
            rank = load(cells_of(table, frame, RANK, at(columns, high)), 0, LANES)
            put(steps, low * FEW + high, sign_bits(below(floors, rank)))


@inlined
def count_subtree(
    table: RankTable, stack: OrderStack, frame: Frame, level: int, min_rows: int, counts: Any
) -> int:
    """Count the node's waiting children and all below them. Returns the nodes that were tested."""
    steps, entries = pointer(stack.masks, 0), pointer(stack.masks, FEW * FEW)
    _fill_masks(table, frame, node_at(stack, level), level, steps, entries)
    top, n_tested = _ENTRY, 0
    while top:
        children, level = at(entries, top + _CHILDREN), at(entries, top + _LEVEL)
        store(entries, 0, load(entries, top, FEW))  # The children's entries will overwrite this.
        counted = pointer(counts, level * COUNTED_ROWS)
        n_tested += popcount(children)
        while children:
            child, children = lowest_bit(children), children & children - 1
            rows = at(entries, child)
            put(counted, popcount(rows), at(counted, popcount(rows)) + 1)
            masks = load(steps, child * FEW, FEW) & rows
            kept = bits_at_least(popcount(masks), min_rows)
            store(entries, top, masks)
            put(entries, top + _CHILDREN, kept)
            put(entries, top + _LEVEL, level + 1)
            top += _ENTRY * (popcount(kept) > 1)
            # An only candidate has no sibling to step on to, so it needs no test.
            only = rows & at(steps, child * FEW + lowest_bit(kept | 1 << FEW - 1))
            place = COUNTED_ROWS + popcount(only)
            put(counted, place, at(counted, place) + (popcount(kept) == 1))
        top -= _ENTRY
    return n_tested
