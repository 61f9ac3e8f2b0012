"""The depth-first walk over orders.

A node is an order. It holds its rows, its *candidates* (columns that enough of those rows step on
to) and its *blockers* (for a column that fits into an earlier gap, the rows where it fits). If a
blocker covers all of a node's rows, it does so in the whole subtree, and nothing there is closed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.jit import inlined, kernel
from ordomics.opsm.kernels.ranks import Indices, Shorts, Words
from ordomics.opsm.kernels.simd import (
    WORD,
    aligned_empty,
    bits_at_least,
    lane_or,
    lane_sum,
    load,
    lowest_bit,
    popcount,
    splat,
    store,
    where_at_least,
)
from ordomics.opsm.kernels.step_table import BLOCK, StepTable
from ordomics.opsm.kernels.walk import (
    WORK,
    Output,
    Span,
    append_order,
    append_shape,
    is_spent,
)

ALL, CLOSED, MAXIMAL = range(3)
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}

# What a node costs beside its vector operations, in those: mostly mispredicted branches.
_NODE_WORK = 12
_TALLIES_PER_WORK = 24
_MOST_TALLY = np.iinfo(np.int16).max


class Rules(NamedTuple):
    kind: int
    min_rows: int
    min_cols: int
    max_cols: int
    anchored: bool
    """Only orders that the table's first row follows."""
    one_way: bool
    """Of an order and its reverse, only the one that ends at the later column."""
    keep_orders: bool


class Stack(NamedTuple):
    """Level d describes the node of d columns on the current path."""

    order: Shorts
    rows: Words
    """The rows of the node that is being entered."""
    row_list: NDArray[np.uint32]
    tallies: Shorts
    candidates: Shorts
    candidate_rows: Words
    n_candidates: Indices
    next_slot: Indices
    end_slot: Indices
    back_to: Indices
    """The nearest earlier level that has slots left, or -1."""
    blockers: Words
    blockers_end: Indices
    """The blockers of level d lie between items d and d + 1."""


class Node(NamedTuple):
    n_rows: int
    reported: bool
    has_children: bool
    work: int


def make_stack(table: StepTable, max_cols: int, n_blockers: int) -> Stack:
    n_cols, _, n_words = table.steps.shape
    n_levels = max_cols + 2
    stack = Stack(
        order=np.empty(n_levels, np.int16),
        rows=aligned_empty((n_words,), np.int64),
        row_list=np.empty(len(table.rank), np.uint32),
        tallies=aligned_empty(table.rank.shape[1:], np.int16),
        candidates=np.empty((n_levels, n_cols), np.int16),
        candidate_rows=aligned_empty((n_levels, n_cols, n_words), np.int64),
        n_candidates=np.empty(n_levels, np.int64),
        next_slot=np.empty(n_levels, np.int64),
        end_slot=np.empty(n_levels, np.int64),
        back_to=np.full(n_levels, -1, np.int64),
        blockers=aligned_empty((n_blockers, n_words), np.int64),
        blockers_end=np.zeros(n_levels + 1, np.int64),
    )
    stack.candidates[0] = np.arange(n_cols)
    stack.candidate_rows[0] = -1
    stack.n_candidates[0] = n_cols
    return stack


@inlined
def _candidate(stack: Stack, level: int, slot: int) -> int:
    return stack.candidates[np.uint64(level), np.uint64(slot)]


@inlined
def _select_rows(table: StepTable, rules: Rules, stack: Stack, level: int, slot: int) -> int:
    """Take the candidate's rows, less those with too few columns left to reach ``min_cols``."""
    column, still_needed = _candidate(stack, level, slot), max(rules.min_cols - level - 1, 0)
    counts = splat(0, BLOCK)
    for word in range(0, len(stack.rows), BLOCK):
        rows = load(stack.candidate_rows, (level, slot, word), BLOCK)
        rows &= load(table.reach, (column, still_needed, word), BLOCK)
        store(stack.rows, (word,), rows)
        counts += popcount(rows)
    return lane_sum(counts)


@inlined
def _is_blocked(table: StepTable, stack: Stack, level: int, column: int) -> bool:
    n_words = len(stack.rows)
    for slot in range(stack.n_candidates[np.uint64(level)]):
        sibling = _candidate(stack, level, slot)
        for word in range(0, n_words, BLOCK):
            fits = load(stack.candidate_rows, (level, slot, word), BLOCK)
            fits &= load(table.steps, (sibling, column, word), BLOCK)
            if lane_or(load(stack.rows, (word,), BLOCK) & (fits ^ -1)):
                break
        else:
            return True
    ends = stack.blockers_end
    for blocker in range(ends[np.uint64(level)], ends[np.uint64(level + 1)]):
        for word in range(0, n_words, BLOCK):
            fits = load(stack.blockers, (blocker, word), BLOCK)
            if lane_or(load(stack.rows, (word,), BLOCK) & (fits ^ -1)):
                break
        else:
            return True
    return False


@inlined
def _list_rows(stack: Stack) -> int:
    n_rows, n_words = 0, len(stack.rows)
    for first in range(0, n_words, WORD):
        occupied = 0
        for word in range(first, min(first + WORD, n_words), BLOCK):
            occupied |= bits_at_least(popcount(load(stack.rows, (word,), BLOCK)), 1) << word - first
        while occupied:
            word = first + lowest_bit(occupied)
            occupied &= occupied - 1
            bits = stack.rows[np.uint64(word)]
            while bits:
                stack.row_list[np.uint64(n_rows)] = word * WORD + lowest_bit(bits)
                bits &= bits - 1
                n_rows += 1
    return n_rows


@inlined
def _shortlist(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> None:
    """Find the next level's candidates row by row, which is quicker where the rows are few."""
    n_rows, one = _list_rows(stack), splat(np.int16(1), WORD)
    for first in range(0, len(stack.tallies), WORD):
        tallies = splat(np.int16(0), WORD)
        for row in stack.row_list[:n_rows]:
            above = table.above[row, np.uint16(column)]
            tallies += where_at_least(load(table.rank, (row, first), WORD), above, one)
        store(stack.tallies, (first,), tallies)
    n_kept = 0
    for slot in range(stack.n_candidates[np.uint64(level)]):
        candidate = _candidate(stack, level, slot)
        stack.candidates[np.uint64(level + 1), np.uint64(n_kept)] = candidate
        n_kept += stack.tallies[np.uint16(candidate)] >= rules.min_rows
    stack.n_candidates[np.uint64(level + 1)] = n_kept


@inlined
def _list_candidates(
    table: StepTable, rules: Rules, stack: Stack, level: int, column: int, source: int
) -> int:
    """Fill the next level from the level ``source``. Returns the most rows that one keeps."""
    n_kept = most_rows = 0
    for slot in range(stack.n_candidates[np.uint64(source)]):
        candidate = _candidate(stack, source, slot)
        counts = splat(0, BLOCK)
        for word in range(0, len(stack.rows), BLOCK):
            rows = load(stack.rows, (word,), BLOCK)
            rows &= load(table.steps, (column, candidate, word), BLOCK)
            store(stack.candidate_rows, (level + 1, n_kept, word), rows)
            counts += popcount(rows)
        n_rows = lane_sum(counts)
        # Always written, and overwritten if too rare: a branch here could not be predicted.
        stack.candidates[np.uint64(level + 1), np.uint64(n_kept)] = candidate
        n_kept += n_rows >= rules.min_rows
        most_rows = max(most_rows, n_rows)
    stack.n_candidates[np.uint64(level + 1)] = n_kept
    return most_rows


@inlined
def _list_blockers(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> int:
    """Fill the next level's blockers with those that keep enough rows, and count them."""
    first = end = stack.blockers_end[np.uint64(level + 1)]
    for blocker in range(stack.blockers_end[np.uint64(level)], first):
        counts = splat(0, BLOCK)
        for word in range(0, len(stack.rows), BLOCK):
            fits = load(stack.rows, (word,), BLOCK) & load(stack.blockers, (blocker, word), BLOCK)
            store(stack.blockers, (end, word), fits)
            counts += popcount(fits)
        end += lane_sum(counts) >= rules.min_rows
    for slot in range(stack.n_candidates[np.uint64(level)]):
        sibling = _candidate(stack, level, slot)
        counts = splat(0, BLOCK)
        for word in range(0, len(stack.rows), BLOCK):
            fits = load(stack.rows, (word,), BLOCK)
            fits &= load(stack.candidate_rows, (level, slot, word), BLOCK)
            fits &= load(table.steps, (sibling, column, word), BLOCK)
            store(stack.blockers, (end, word), fits)
            counts += popcount(fits)
        end += lane_sum(counts) >= rules.min_rows
    stack.blockers_end[np.uint64(level + 2)] = end
    return end - first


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
def _n_bitsets(stack: Stack, level: int) -> int:
    """The blockers and candidates of a level: a child has at most so many blockers."""
    ends, index = stack.blockers_end, np.uint64(level)
    return ends[np.uint64(level + 1)] - ends[index] + stack.n_candidates[index]


@inlined
def _lacks_room(stack: Stack, level: int) -> bool:
    return stack.blockers_end[np.uint64(level + 1)] + _n_bitsets(stack, level) > len(stack.blockers)


@inlined
def _enter(table: StepTable, rules: Rules, stack: Stack, level: int, slot: int) -> Node:
    """Extend the order by a candidate, and fill the next level if the walk should go there."""
    column, n_cols, n_blocks = _candidate(stack, level, slot), level + 1, len(stack.rows) // BLOCK
    stack.order[np.uint64(level)] = column
    n_rows = _select_rows(table, rules, stack, level, slot)
    work = _NODE_WORK + n_blocks
    if n_rows < rules.min_rows or (rules.anchored and not stack.rows[0] & 1):
        return Node(n_rows, False, False, work)
    if rules.kind != ALL:
        work += _n_bitsets(stack, level)
        if _is_blocked(table, stack, level, column):
            return Node(n_rows, False, False, work)

    is_leaf = (n_cols == rules.max_cols) | (stack.n_candidates[np.uint64(level)] == 1)
    if rules.kind == ALL and not (rules.one_way or table.rivals.size) and is_leaf:
        return Node(n_rows, n_cols >= rules.min_cols, False, work)

    source = level
    shortlist_work = n_rows * len(stack.tallies) // _TALLIES_PER_WORK + 2 * n_blocks + _NODE_WORK
    if shortlist_work < stack.n_candidates[np.uint64(level)] * n_blocks and n_rows <= _MOST_TALLY:
        _shortlist(table, rules, stack, level, column)
        source, work = level + 1, work + shortlist_work
    work += stack.n_candidates[np.uint64(source)] * n_blocks
    most_rows = _list_candidates(table, rules, stack, level, column, source)
    n_candidates = stack.n_candidates[np.uint64(n_cols)]
    has_children = n_candidates >= max(rules.min_cols - n_cols, 1) and n_cols < rules.max_cols
    reported = n_cols >= rules.min_cols and (rules.kind == ALL or most_rows < n_rows)
    if rules.one_way:
        reported = reported and column > stack.order[0]
        has_children = has_children and _candidate(stack, n_cols, n_candidates - 1) > stack.order[0]
    if rules.kind == MAXIMAL:
        reported = reported and n_candidates == 0
    if (has_children and rules.kind != ALL) or (reported and rules.kind == MAXIMAL):
        n_blockers = _list_blockers(table, rules, stack, level, column)
        work += _n_bitsets(stack, level) * n_blocks
        reported = reported and (rules.kind == CLOSED or n_blockers == 0)
    if reported and table.rivals.size:
        work += n_cols * table.rivals.shape[2] // BLOCK
        reported = not _has_rival(table, stack.order, n_cols)
    return Node(n_rows, reported, has_children, work)


@inlined
def _first_slot_from(stack: Stack, level: int, column: int) -> int:
    slot = 0
    while slot < stack.n_candidates[level] and _candidate(stack, level, slot) < column:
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
        column = _candidate(stack, level, slot)
        # The first node is always entered, so that every call makes progress.
        if not retracing and is_spent(output, rules.max_cols):
            stack.order[level] = column
            return level + 1
        if rules.kind != ALL and _lacks_room(stack, level):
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
        len(stack.rows) == BLOCK
        and stack.candidate_rows.shape[2] == BLOCK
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
            if _lacks_room(stack, level):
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
                        promise[parent, _candidate(stack, level, slot)] = size
    return 0
