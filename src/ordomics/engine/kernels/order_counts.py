"""Counts all orders below a node that has few candidates and lies in a narrow frame.

A set of rows is then a few *masks* of 32 bits, and the lanes of a vector are the candidates. So an
AND and a count of bits test all steps from a node in 32 rows. As nothing is listed, nodes may come
in any sequence: all children of a node are tested with no branch between them, and those with two
candidates or more then wait their turn.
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

# The entry of a waiting node has its children's numbers of rows, which children there are, their
# level, and then their masks for each 32 rows.
_CHILDREN, _LEVEL, _MASKS = FEW, FEW + 1, 2 * FEW


@inlined
def _fill_masks(
    table: RankTable, frame: Frame, node: Any, level: int, steps: Any, entries: Any
) -> None:
    """Note the rows of each step between the node's candidates, and make the node's entry."""
    size = _MASKS + frame.width // LANES * FEW
    columns, entry, n_columns, children = entries, pointer(entries, size), 0, 0
    for word in range(table.n_words):
        left = at(node.candidates, word)
        while left:
            children |= (at(node.waiting, word) >> lowest_bit(left) & 1) << n_columns
            put(columns, n_columns, word * WORD + lowest_bit(left))
            left, n_columns = left & left - 1, n_columns + 1
    put(entry, _CHILDREN, children)
    put(entry, _LEVEL, level + 1)
    for low in range(n_columns):
        column, row, place = at(columns, low), 0, 0
        above = cells_of(table, frame, ABOVE if table.has_gap else RANK, column)
        put(entry, low, at(node.child_rows, column))
        while True:
            rank = load(cells_of(table, frame, RANK, column), row, LANES)
            rows = sign_bits(below(load(floors_of(frame, level), row, LANES), rank))
            put(entry, _MASKS + place + low, rows)
            floors = load(above, row, LANES) - table.has_gap
            masks = pointer(steps, low * (size - _MASKS) + place)
            store(masks, 0, splat(np.uint32(0), FEW))
            for high in range(n_columns):
                rank = load(cells_of(table, frame, RANK, at(columns, high)), row, LANES)
                put(masks, high, sign_bits(below(floors, rank)))
            row, place = row + LANES, place + FEW
            if row == frame.width:
                break


@inlined
def count_subtree(
    table: RankTable, stack: OrderStack, frame: Frame, level: int, min_rows: int, counts: Any
) -> int:
    """Count the node's waiting children and all below them. Returns the nodes that were tested."""
    n_masks = frame.width // LANES * FEW
    steps, entries = pointer(stack.masks, 0), pointer(stack.masks, FEW * n_masks)
    _fill_masks(table, frame, node_at(stack, level), level, steps, entries)
    top = size = _MASKS + n_masks
    n_tested = 0
    while top:
        children, level = at(entries, top + _CHILDREN), at(entries, top + _LEVEL)
        store(entries, 0, load(entries, top, FEW))  # The children's entries will overwrite this.
        place = _MASKS
        while True:
            store(entries, place, load(entries, top + place, FEW))
            place += FEW
            if place == size:
                break
        counted = pointer(counts, level * COUNTED_ROWS)
        n_tested += popcount(children)
        while children:
            child, children = lowest_bit(children), children & children - 1
            put(counted, at(entries, child), at(counted, at(entries, child)) + 1)
            n_rows, place = splat(np.uint32(0), FEW), 0
            while True:
                masks = load(steps, child * n_masks + place, FEW)
                masks &= at(entries, _MASKS + place + child)
                store(entries, top + _MASKS + place, masks)
                n_rows += popcount(masks)
                place += FEW
                if place == n_masks:
                    break
            kept = bits_at_least(n_rows, min_rows)
            store(entries, top, n_rows)
            put(entries, top + _CHILDREN, kept)
            put(entries, top + _LEVEL, level + 1)
            # An only candidate has no sibling to step on to, so it needs no test.
            only = COUNTED_ROWS + at(entries, top + lowest_bit(kept | 1 << FEW - 1))
            put(counted, only, at(counted, only) + (popcount(kept) == 1))
            top += size * (popcount(kept) > 1)
        top -= size
    return n_tested
