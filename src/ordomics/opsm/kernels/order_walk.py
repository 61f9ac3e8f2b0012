"""The depth-first walk over orders. A node is an order, with its rows and its candidates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.jit import inlined, kernel
from ordomics.opsm.kernels.order_candidates import sift_by_rows, sift_in_one_block, sift_in_pairs
from ordomics.opsm.kernels.order_gaps import (
    WITNESSES,
    has_filled_gap,
    is_blocked,
    lacks_room,
    list_blockers,
    most_blockers_of_child,
)
from ordomics.opsm.kernels.order_stack import (
    ALL,
    CLOSED,
    MAXIMAL,
    Rules,
    Stack,
    candidate_at,
    last_column,
    words_in,
)
from ordomics.opsm.kernels.ranks import Shorts
from ordomics.opsm.kernels.simd import WORD, lane_or, lane_sum, load, popcount, splat, store
from ordomics.opsm.kernels.step_table import BLOCK, WIDE_BLOCK, StepTable
from ordomics.opsm.kernels.walk import WORK, Output, Span, append_order, append_shape, is_spent

# What a node costs beside its vector operations, in those: mostly mispredicted branches.
_NODE_WORK = 12
_TALLIES_PER_WORK = 24
_MOST_TALLY = np.iinfo(np.int16).max


class Node(NamedTuple):
    n_rows: int
    reported: bool
    has_children: bool
    work: int


@inlined
def _select_rows(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> int:
    """The parent's rows that step on, less those with too few columns left for ``min_cols``."""
    before, still_needed = last_column(stack, level - 1), max(rules.min_cols - level, 0)
    counts = splat(0, BLOCK)
    for word in range(0, words_in(stack), BLOCK):
        rows = load(stack.rows, (level - 1, word), BLOCK)
        rows &= load(table.steps, (before, column, word), BLOCK)
        rows &= load(table.reach, (column, still_needed, word), BLOCK)
        store(stack.rows, (level, word), rows)
        counts += popcount(rows)
    return lane_sum(counts)


@inlined
def _list_candidates(
    table: StepTable, rules: Rules, stack: Stack, level: int, column: int, n_rows: int
) -> tuple[int, int]:
    """The cheapest way. Returns the most rows that a candidate has, and the work."""
    n_siblings, n_words = stack.n_candidates[np.uint64(level - 1)], words_in(stack)
    by_bitsets = n_siblings * max(n_words // WIDE_BLOCK, 1)
    by_rows = n_rows * len(stack.tallies) // _TALLIES_PER_WORK + 2 * n_words // BLOCK + _NODE_WORK
    if by_rows < by_bitsets and n_rows <= _MOST_TALLY:
        return sift_by_rows(table, rules, stack, level, column), by_rows + n_siblings
    if n_words == BLOCK:
        return sift_in_one_block(table, rules, stack, level, column), by_bitsets
    return sift_in_pairs(table, rules, stack, level, column), by_bitsets + n_siblings


@inlined
def _has_rival(table: StepTable, order: Shorts, n_cols: int) -> bool:
    for word in range(0, table.rivals.shape[2], BLOCK):
        rows = splat(-1, BLOCK)
        for step in range(n_cols - 1):
            rows &= load(table.rivals, (order[step], order[step + 1], word), BLOCK)
        if lane_or(rows):
            return True
    return False


@inlined
def _enter(table: StepTable, rules: Rules, stack: Stack, level: int, slot: int) -> Node:
    """Extend the order by a candidate, and fill the next level if the walk should go there."""
    column, n_cols, n_blocks = candidate_at(stack, level, slot), level + 1, words_in(stack) // BLOCK
    stack.last[np.uint64(n_cols)] = column
    n_rows = _select_rows(table, rules, stack, n_cols, column)
    work = _NODE_WORK + n_blocks
    if n_rows < rules.min_rows or (rules.anchored and not stack.rows[np.uint64(n_cols), 0] & 1):
        return Node(n_rows, False, False, work)
    keeps_blockers = rules.kind == MAXIMAL or (rules.kind == CLOSED and n_blocks == 1)
    if keeps_blockers:
        work += most_blockers_of_child(stack, level)
        if is_blocked(table, stack, n_cols, column):
            return Node(n_rows, False, False, work)
    elif rules.kind == CLOSED:
        work += n_blocks + n_cols * WITNESSES * len(stack.tallies) // WORD
        if has_filled_gap(table, stack, n_cols):
            return Node(n_rows, False, False, work)

    is_leaf = (n_cols == rules.max_cols) | (stack.n_candidates[np.uint64(level)] == 1)
    if rules.kind == ALL and not (rules.one_way or table.rivals.size) and is_leaf:
        return Node(n_rows, n_cols >= rules.min_cols, False, work)

    most_rows, listing = _list_candidates(table, rules, stack, n_cols, column, n_rows)
    work += listing
    n_candidates = stack.n_candidates[np.uint64(n_cols)]
    has_children = n_candidates >= max(rules.min_cols - n_cols, 1) and n_cols < rules.max_cols
    reported = n_cols >= rules.min_cols and (rules.kind == ALL or most_rows < n_rows)
    if rules.one_way:
        first = stack.order[0]
        reported = reported and column > first
        has_children = has_children and candidate_at(stack, n_cols, n_candidates - 1) > first
    if rules.kind == MAXIMAL:
        reported = reported and n_candidates == 0
    if (has_children and keeps_blockers) or (reported and rules.kind == MAXIMAL):
        n_blockers = list_blockers(table, rules, stack, n_cols, column)
        work += most_blockers_of_child(stack, level) * n_blocks
        reported = reported and (rules.kind == CLOSED or n_blockers == 0)
    if reported and table.rivals.size:
        work += n_cols * table.rivals.shape[2] // BLOCK
        reported = not _has_rival(table, stack.order, n_cols)
    return Node(n_rows, reported, has_children, work)


@inlined
def _first_slot_from(stack: Stack, level: int, column: int) -> int:
    slot = 0
    while slot < stack.n_candidates[level] and candidate_at(stack, level, slot) < column:
        slot += 1
    return slot


@inlined
def _open_level(stack: Stack, span: Span, level: int, on_start_path: bool) -> None:
    if on_start_path:
        stack.next_slot[level] = _first_slot_from(stack, level, span.start[level])
        stack.end_slot[level] = _first_slot_from(stack, level, span.stop[level])
    else:
        stack.next_slot[np.uint64(level)] = 0
        stack.end_slot[np.uint64(level)] = stack.n_candidates[np.uint64(level)]


OUT_OF_ROOM = -1


@inlined
def _walk(table: StepTable, rules: Rules, span: Span, stack: Stack, output: Output) -> int:
    level, retracing = 0, True
    _open_level(stack, span, 0, True)
    while level >= 0:
        slot = stack.next_slot[np.uint64(level)]
        if slot >= stack.end_slot[np.uint64(level)]:
            level = stack.back_to[np.uint64(level)]
            continue
        column = candidate_at(stack, level, slot)
        # The first node is always entered, so that every call makes progress.
        if not retracing and is_spent(output, rules.max_cols):
            stack.order[level] = column
            return level + 1
        if rules.kind != ALL and lacks_room(stack, level):
            return OUT_OF_ROOM
        stack.next_slot[np.uint64(level)] = slot + 1
        retracing = retracing and level + 1 < len(span.start) and column == span.start[level]
        node = _enter(table, rules, stack, level, slot)
        output.used[WORK] += node.work
        if node.reported and not retracing:
            append_shape(output, node.n_rows, level + 1)
            if rules.keep_orders:
                append_order(output, stack.order, level + 1)
        # Going back in one step, without a branch, saves a misprediction for each level.
        is_last = slot + 1 >= stack.end_slot[np.uint64(level)]
        onward = level + (stack.back_to[np.uint64(level)] - level) * is_last
        if node.has_children:
            level += 1
            stack.back_to[np.uint64(level)] = onward
            _open_level(stack, span, level, retracing)
        else:
            level, retracing = onward, False
    return 0


@inlined
def _plain(rules: Rules, kind: int) -> Rules:
    _, min_rows, min_cols, max_cols, _, _, keep_orders = rules
    return Rules(kind, min_rows, min_cols, max_cols, False, False, keep_orders)


@kernel
def walk_orders(table: StepTable, rules: Rules, span: Span, stack: Stack, output: Output) -> int:
    """Walk the span until the output is spent.

    Returns 0 at the span's end, ``OUT_OF_ROOM`` if the stack needs more blockers, or else the
    length of the path in ``stack.order`` at which to go on.
    """
    # Each call is inlined, and the compiler drops the loops and tests whose outcome it knows there.
    if (
        words_in(stack) == BLOCK
        and stack.blockers.shape[1] == BLOCK
        and table.steps.shape[2] == BLOCK
        and table.reach.shape[2] == BLOCK
    ):
        if rules.kind != MAXIMAL and not (rules.anchored or rules.one_way or table.rivals.size):
            if rules.kind == ALL:
                return _walk(table, _plain(rules, np.int64(ALL)), span, stack, output)
            return _walk(table, _plain(rules, np.int64(CLOSED)), span, stack, output)
        return _walk(table, rules, span, stack, output)
    return _walk(table, rules, span, stack, output)


@kernel
def probe_children(
    table: StepTable, rules: Rules, stack: Stack, orders: Shorts, promise: NDArray[np.float64]
) -> int:
    """Enter the children of each of ``orders``, which all have children.

    ``promise[i, column]`` becomes a guess at the size of that child's subtree, and the last four
    items of ``promise[i]`` the work, the results, and their rows and columns.
    Returns 0 or ``OUT_OF_ROOM``.
    """
    depth = orders.shape[1]
    for parent in range(len(orders)):
        for level in range(depth + 1):
            first, end = 0, stack.n_candidates[level]
            if level < depth:
                first = _first_slot_from(stack, level, orders[parent, level])
                end = first + 1
            if lacks_room(stack, level):
                return OUT_OF_ROOM
            for slot in range(first, end):
                node = _enter(table, rules, stack, level, slot)
                if level == depth:
                    promise[parent, -4] += node.work
                    promise[parent, -3] += node.reported
                    promise[parent, -2] += node.reported * node.n_rows
                    promise[parent, -1] += node.reported * (depth + 1)
                    if node.has_children:
                        size = node.n_rows * stack.n_candidates[level + 1]
                        promise[parent, candidate_at(stack, level, slot)] = size
    return 0
