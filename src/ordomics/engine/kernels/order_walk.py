"""The depth-first walk over orders, which is the inner loop of `mine`.

A node of the tree is an order of columns, with the rows that follow it. Its *candidates* are the
columns to which enough of those rows step on, and each candidate makes a child.

If some other column fits into a gap of an order in all of its rows, it does so in the whole
subtree, and nothing there is closed or maximal.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.engine.kernels.found import (
    CELLS,
    COUNTED_ROWS,
    WORK,
    ResultBuffer,
    Span,
    append_shape,
    is_spent,
)
from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.order_counts import count_subtree
from ordomics.engine.kernels.order_nodes import (
    N_SCREENING_ROWS,
    Frame,
    columns_from,
    find_candidates,
    frame_at,
    has_earlier_follower,
    has_frequent_insertion,
    holds_anchor,
    keep_reaching,
    last_filled_gap,
    narrow_frame,
    node_at,
    select_rows,
    steps_of_anchor,
)
from ordomics.engine.kernels.order_table import BLOCK, FEW, LANES, OrderStack, RankTable
from ordomics.engine.kernels.ranks import Shorts
from ordomics.engine.kernels.simd import WORD, at, choose, lowest_bit, popcount, put

ALL, CLOSED, MAXIMAL = range(3)
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


class OrderGoal(NamedTuple):
    """Which orders the walk reports."""

    kind: int
    min_rows: int
    min_cols: int
    max_cols: int
    anchored: bool
    """Only orders that the table's first row follows."""
    one_way: bool
    """Of an order and its reverse, only the one that ends at the later column."""
    keep_orders: bool
    """Whether the orders are written to the buffer, or only counted."""


# A node's mispredicted branches cost about as much as this many vector operations.
_NODE_WORK = 10
# With fewer candidates, a subtree is walked sooner than its steps are noted.
_MIN_COUNTED = 4


class Node(NamedTuple):
    """What entering a node has shown, and the work that it took."""

    n_rows: int
    reported: bool
    has_children: bool
    work: int


@inlined
def _n_vectors(table: RankTable, frame: Frame) -> int:
    """The work of testing one step."""
    return frame.width * 5 >> 10 if frame.is_bitset else frame.width * table.rows.itemsize >> 6


@inlined
def _narrow_if_it_pays(
    table: RankTable, goal: OrderGoal, stack: OrderStack, frame: Frame, level: int, n_waiting: int
) -> int:
    """Give the node a frame of its own, if its children will gain more. Returns the work."""
    node = node_at(stack, level)
    width = LANES if node.n_rows <= LANES else (node.n_rows + WORD - 1) & -WORD
    if 2 * width > frame.width or (goal.kind == ALL and level + 1 == goal.max_cols):
        return 0
    with_ahead = level + 1 < goal.min_cols
    n_planes = 1 + table.has_gap + with_ahead
    n_bytes = width * table.rows.itemsize
    work = 2 * _NODE_WORK + (frame.width >> 4) + (n_bytes * n_planes * table.padded >> 6)
    saving = _n_vectors(table, frame) - (n_bytes >> 6)
    if n_waiting * (node.n_candidates + 2) * saving < 2 * work:
        return 0
    narrow_frame(table, stack, frame, level, width, with_ahead)
    return work


@inlined
def _enter(
    table: RankTable, goal: OrderGoal, stack: OrderStack, frame: Frame, level: int, column: int
) -> Node:
    """Make the node of ``level`` columns that ends at this column, and find its children."""
    node, parent = node_at(stack, level), node_at(stack, level - 1)
    n_rows, still_needed = at(parent.child_rows, column), goal.min_cols - level
    node.last = column
    reported = still_needed <= 0 and (not goal.one_way or column > node_at(stack, 1).last)
    is_leaf = (parent.n_candidates == 1) | (level == goal.max_cols)
    if goal.kind == ALL and not goal.anchored and is_leaf:
        return Node(n_rows, reported, False, _NODE_WORK // 2)
    node.n_rows, node.frame, n_vectors = n_rows, frame.level, _n_vectors(table, frame)
    select_rows(table, frame, level, parent.last, column, still_needed)
    work = _NODE_WORK + n_vectors
    if goal.anchored and not holds_anchor(table, frame, level):
        return Node(n_rows, False, False, work)
    if goal.kind != ALL:
        gap = last_filled_gap(table, stack, frame, level)
        work += _NODE_WORK + ((level - max(gap, 0)) * N_SCREENING_ROWS * table.padded >> 6)
        if gap >= 0:
            return Node(n_rows, False, False, work)

    n_candidates = n_waiting = max_rows = later = 0
    work += parent.n_candidates * (2 + n_vectors) >> 1
    for word in range(table.n_words):
        siblings = at(parent.candidates, word)
        siblings &= ~((table.n_words == 1 or word == column // WORD) << (column & WORD - 1))
        allowed = steps_of_anchor(table, column, word) if goal.anchored else -1
        if goal.kind != MAXIMAL:  # A longer order without the anchor makes one with it not maximal.
            siblings &= allowed
        kept, most = find_candidates(table, frame, node, level, word, siblings, goal.min_rows)
        put(node.candidates, word, kept)
        put(node.waiting, word, kept & allowed)
        n_candidates += popcount(kept)
        n_waiting += popcount(kept & allowed)
        max_rows = max(max_rows, most)
        later |= kept & columns_from(node_at(stack, 1).last, word) if goal.one_way else 1
    node.n_candidates = n_candidates
    if still_needed > 1:
        if n_waiting < still_needed:
            return Node(n_rows, False, False, work)
        work += n_waiting * (1 + n_vectors)
        n_waiting = keep_reaching(table, frame, node, level, goal.min_rows, still_needed)
    has_children = (n_waiting > 0) & (later != 0) & (level < goal.max_cols)
    if goal.kind != ALL:
        reported &= max_rows < (n_rows if goal.kind == CLOSED else goal.min_rows)
    if goal.kind == MAXIMAL and reported:
        work += n_rows * level * table.padded >> 6
        reported = not has_frequent_insertion(table, stack, frame, level, goal.min_rows)
    if goal.anchored and reported:
        work += level * table.earlier.shape[2] // BLOCK
        reported = not has_earlier_follower(table, stack, level)
    if frame.width > LANES and has_children:
        work += _narrow_if_it_pays(table, goal, stack, frame, level, n_waiting)
    return Node(n_rows, reported, has_children, work)


@inlined
def _open_root(table: RankTable, goal: OrderGoal, stack: OrderStack) -> bool:
    """Let every column wait with which enough rows can start. Say whether any does."""
    root = node_at(stack, 0)
    for word in range(table.n_words):
        put(root.candidates, word, ~columns_from(table.n_cols, word))
        put(root.waiting, word, ~columns_from(table.n_cols, word))
    frame = frame_at(table, stack, 0)
    return keep_reaching(table, frame, root, 0, goal.min_rows, goal.min_cols) > 0


@inlined
def _keep_in_span(table: RankTable, span: Span, node: Any, level: int) -> bool:
    """Let only the children within the span wait. Say whether any does."""
    start, stop, waiting = at(span.start, level), at(span.stop, level), 0
    for word in range(table.n_words):
        in_span = columns_from(start, word) & ~columns_from(stop, word)
        put(node.waiting, word, at(node.waiting, word) & in_span)
        waiting |= at(node.waiting, word)
    return waiting != 0


@inlined
def _take_child(table: RankTable, node: Any) -> tuple[int, bool]:
    """Take the first waiting column, of which there must be one. Say whether it was the last."""
    word = 0
    while word + 1 < table.n_words and not at(node.waiting, word):
        word += 1
    waiting = at(node.waiting, word)
    rest = waiting & waiting - 1
    put(node.waiting, word, rest)
    for later in range(word + 1, table.n_words):
        rest |= at(node.waiting, later)
    return word * WORD + lowest_bit(waiting), rest == 0


@inlined
def _report(
    goal: OrderGoal, stack: OrderStack, output: ResultBuffer, n_rows: int, level: int
) -> bool:
    """Add the node's order to the output. Say whether that has room for another."""
    if not goal.keep_orders and n_rows < COUNTED_ROWS:
        place = level * COUNTED_ROWS + n_rows
        put(output.counts, place, at(output.counts, place) + 1)
        return True
    append_shape(output, n_rows, level)
    if goal.keep_orders:
        first = at(output.used, CELLS)
        for position in range(level):
            put(output.room.columns, first + position, node_at(stack, position + 1).last)
        put(output.used, CELLS, first + level)
    return not is_spent(output, goal.max_cols)


@inlined
def _is_countable(goal: OrderGoal, frame: Frame, node: Any, level: int) -> bool:
    """Whether the node is small, and every order below it is only to be counted."""
    if goal.kind != ALL or goal.anchored or goal.one_way or goal.keep_orders:
        return False
    is_within = (goal.min_cols <= level + 1) & (level + node.n_candidates <= goal.max_cols)
    has_few = (node.n_candidates >= _MIN_COUNTED) & (node.n_candidates <= FEW)
    return is_within & has_few & (frame.width < COUNTED_ROWS)  # Bitsets are always wider.


@inlined
def _walk_in_frame(
    table: RankTable,
    goal: OrderGoal,
    span: Span,
    stack: OrderStack,
    output: ResultBuffer,
    frame: Frame,
    level: int,
    retracing: bool,
) -> tuple[int, bool]:
    """Enter children until the walk leaves the frame or the output is spent.

    Returns the level to go on at, and whether the walk is still on its way to the span's start.
    """
    spare, has_room = output.budget - at(output.used, WORK), True
    while True:
        parent = node_at(stack, level)
        column, is_last = _take_child(table, parent)
        retracing = retracing and level + 1 < len(span.start) and column == at(span.start, level)
        n_rows, reported, has_children, work = _enter(table, goal, stack, frame, level + 1, column)
        child = node_at(stack, level + 1)
        # The way back to a deep start could use up the whole budget, so it is free.
        if retracing:
            has_children = has_children and _keep_in_span(table, span, child, level + 1)
            retracing = has_children
        else:
            spare -= work
            if reported:
                has_room = _report(goal, stack, output, n_rows, level + 1)
        # Going on in one step, without a branch, saves a misprediction for each level.
        child.back_to = choose(is_last, parent.back_to, level)
        level = choose(has_children, level + 1, child.back_to)
        has_left = level < frame.level
        if frame.width > LANES:
            has_left |= has_children & (child.frame != frame.level)
        has_left |= has_children & _is_countable(goal, frame, child, level)
        if has_left or spare <= 0 or not has_room:
            put(output.used, WORK, output.budget - spare)
            return level, retracing


_NO: Any = np.False_  # Numba would compile a function again for a plain constant.


@inlined
def _walk(
    table: RankTable, goal: OrderGoal, span: Span, stack: OrderStack, output: ResultBuffer
) -> int:
    if not (_open_root(table, goal, stack) and _keep_in_span(table, span, node_at(stack, 0), 0)):
        return 0
    level, retracing = node_at(stack, 0).frame, not _NO
    while level >= 0:
        # The first node is always entered, so that every call makes progress.
        if not retracing and is_spent(output, goal.max_cols):
            node_at(stack, level + 1).last = _take_child(table, node_at(stack, level))[0]
            return level + 1
        frame = frame_at(table, stack, level)
        # Most nodes are in the narrowest frames. Their copy of the code has no loop over rows.
        narrowest = Frame(frame.level, int(LANES), _NO, *frame[3:])
        if not retracing and _is_countable(goal, frame, node_at(stack, level), level):
            if frame.width > LANES:
                tested = count_subtree(table, stack, frame, level, goal.min_rows, output.counts)
            else:
                tested = count_subtree(table, stack, narrowest, level, goal.min_rows, output.counts)
            put(output.used, WORK, at(output.used, WORK) + _NODE_WORK * tested)
            level = node_at(stack, level).back_to
        elif retracing or frame.width > LANES:
            level, retracing = _walk_in_frame(
                table, goal, span, stack, output, frame, level, retracing
            )
        else:
            level, _ = _walk_in_frame(table, goal, span, stack, output, narrowest, level, _NO)
    return 0


@functools.cache
def _walker(kind: int, is_plain: bool, padded: int) -> Callable[..., int]:
    """A kernel with these switches as constants, so that it holds only what its job needs.

    ``padded`` is that of the table if its columns fit into one word, and otherwise 0.
    """

    @kernel
    def walk(
        table: RankTable, goal: OrderGoal, span: Span, stack: OrderStack, output: ResultBuffer
    ) -> int:
        _, min_rows, min_cols, max_cols, anchored, one_way, keep_orders = goal
        switches = anchored and not is_plain, one_way and not is_plain, keep_orders
        goal = OrderGoal(int(kind), min_rows, min_cols, max_cols, *switches)
        if padded:
            table = RankTable(table.n_cols, 1, int(padded), *table[3:])
        return _walk(table, goal, span, stack, output)

    return walk


def walk_orders(
    table: RankTable, goal: OrderGoal, span: Span, stack: OrderStack, output: ResultBuffer
) -> int:
    """Walk the span until the output is spent.

    Returns 0 at the span's end, or else the length of the path in the stack to go on at.
    """
    is_plain = not (goal.anchored or goal.one_way)
    walk = _walker(goal.kind, is_plain, table.padded if table.n_words == 1 else 0)
    return walk(table, goal, span, stack, output)


@kernel
def probe_children(
    table: RankTable,
    goal: OrderGoal,
    stack: OrderStack,
    orders: Shorts,
    n_entered: int,
    probed: NDArray[np.float64],
) -> int:
    """Enter the children of each of ``orders``, which all have children.

    ``probed[i, column]`` becomes a guess at the size of that child's subtree, and the last four
    items of ``probed[i]`` the work, the results, and their rows and columns.
    The stack already holds a path of ``n_entered`` columns, and what an order shares with that is
    not entered again. Returns the work of reaching the orders.
    """
    depth, work = orders.shape[1], 0
    if depth == 0 and not _open_root(table, goal, stack):
        return 0
    for parent in range(len(orders)):
        level = 0
        while level < n_entered and orders[parent, level] == node_at(stack, level + 1).last:
            level += 1
        n_entered, is_last = depth, False
        while not is_last:
            if level < depth:
                column = orders[parent, level]
            else:
                column, is_last = _take_child(table, node_at(stack, depth))
            node = _enter(table, goal, stack, frame_at(table, stack, level), level + 1, column)
            if level < depth:
                work += node.work
                level += 1
                continue
            probed[parent, -4] += node.work
            probed[parent, -3] += node.reported
            probed[parent, -2] += node.reported * node.n_rows
            probed[parent, -1] += node.reported * (depth + 1)
            if node.has_children:
                probed[parent, column] = node.n_rows * node_at(stack, depth + 1).n_candidates
    return work
