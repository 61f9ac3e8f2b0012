"""The depth-first walk over orders, which is the inner loop of `mine`.

A node of the tree is an order of columns. It has the bitset of the rows that follow it, and its
*candidates*: the columns to which enough of those rows step on. Each candidate makes a child.

If some other column fits into a gap of an order in all of its rows, it does so in the whole
subtree, and nothing there is closed. A *blocker* is the set of rows in which one column fits into
one gap. Where bitsets are long it is quicker to keep no blockers, and to ask a few rows, the
*witnesses*, which columns are worth a full test.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.found import (
    WORK,
    ResultBuffer,
    Span,
    append_order,
    append_shape,
    is_spent,
)
from ordomics.opsm.kernels.jit import inlined, kernel
from ordomics.opsm.kernels.ranks import (
    Indices,
    Panel,
    Ranks,
    Shorts,
    Words,
    by_column,
    make_panel,
    stepping_rows,
)
from ordomics.opsm.kernels.simd import (
    WORD,
    aligned_empty,
    bits_at_least,
    lane_or,
    lane_sum,
    load,
    lowest_bit,
    popcount,
    round_up,
    splat,
    store,
    where_at_least,
)

# The table holds a bitset of rows for each step from one column to another.

BLOCK = 4
"""Words in the vectors that the order search works on. Bitsets are whole blocks."""
WIDE_BLOCK = 8
"""Bitsets of several blocks are whole wide blocks too."""


class StepTable(NamedTuple):
    """What the walk knows of the matrix: bitsets of rows, and the ranks behind them."""

    steps: Words
    """``steps[a, b]``: the rows that step from column a to column b. An extra, last a is the start,
    from which every row steps."""
    reach: Words
    """``reach[a, n]``: the rows that can still give an order of over n columns from column a."""
    earlier: Words
    """Like ``steps``, for the rows before the anchor. An order that one follows belongs to it."""
    rank: Shorts
    """This and ``above`` are those of `Ranks`."""
    above: Shorts


def n_words(n_rows: int) -> int:
    return round_up(n_rows, WORD * (BLOCK if n_rows <= WORD * BLOCK else WIDE_BLOCK)) // WORD


def table_bytes(n_rows: int, n_cols: int) -> int:
    return 8 * n_words(n_rows) * (n_cols + 1) * n_cols


def make_steps(ranks: Ranks, *, within_first_row: bool = False) -> Words:
    """With ``within_first_row``, the steps that the first row does not take are left empty."""
    steps = aligned_empty((ranks.n_cols + 1, ranks.n_cols, n_words(ranks.n_rows)), np.int64)
    _fill_steps(make_panel(ranks), within_first_row, steps[:-1])
    steps[-1] = -1
    return steps


def make_table(
    ranks: Ranks, steps: Words, min_cols: int, earlier: Words | None = None
) -> StepTable:
    reach = aligned_empty((ranks.n_cols, min_cols, steps.shape[2]), np.int64)
    _fill_reach(by_column(ranks.ahead, ranks.n_cols, 0, WORD * WIDE_BLOCK), reach)
    earlier = np.empty((0, 0, 0), np.int64) if earlier is None else earlier
    return StepTable(steps, reach, earlier, ranks.rank, ranks.above)


@kernel
def _fill_steps(panel: Panel, within_first_row: bool, steps: Words) -> None:
    n_filled = min(panel.rank.shape[1] // WORD, steps.shape[2])
    steps[:] = 0
    for low in range(len(steps)):
        for high in range(len(steps)):
            if not within_first_row or panel.rank[high, 0] >= panel.above[low, 0]:
                for word in range(n_filled):
                    steps[low, high, word] = stepping_rows(panel, low, high, word)


@kernel
def _fill_reach(ahead: Shorts, reach: Words) -> None:
    for column in range(len(reach)):
        for word in range(reach.shape[2]):
            lengths = load(ahead, (column, word * WORD), WORD)
            for shorter in range(reach.shape[1]):
                reach[column, shorter, word] = bits_at_least(lengths, shorter + 1)


# The walk has a goal, and keeps the nodes of its current path on a stack.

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
    """Whether the orders are written to the buffer, or only their shapes."""


class OrderStack(NamedTuple):
    """Level d describes the node of d columns on the current path."""

    last: Shorts
    """The node's last column. The empty order has the table's start."""
    order: Shorts
    """A view of ``last`` from level 1 on."""
    rows: Words
    row_list: NDArray[np.uint32]
    tallies: Shorts
    candidates: Shorts
    """The columns that enough of the node's rows step on to."""
    n_candidates: Indices
    next_slot: Indices
    end_slot: Indices
    back_to: Indices
    """The nearest earlier level that has slots left, or -1."""
    blockers: Words
    blockers_end: Indices
    """The blockers of level d lie between items d and d + 1."""


def make_stack(table: StepTable, max_cols: int, n_blockers: int) -> OrderStack:
    _, n_cols, n_words = table.steps.shape
    n_levels = max_cols + 2
    last = np.full(n_levels, n_cols, np.int16)
    stack = OrderStack(
        last=last,
        order=last[1:],
        rows=aligned_empty((n_levels, n_words), np.int64),
        row_list=np.empty(n_words * WORD, np.uint32),
        tallies=aligned_empty(table.rank.shape[1:], np.int16),
        candidates=np.empty((n_levels, n_cols + 1), np.int16),
        n_candidates=np.empty(n_levels, np.int64),
        next_slot=np.empty(n_levels, np.int64),
        end_slot=np.empty(n_levels, np.int64),
        back_to=np.full(n_levels, -1, np.int64),
        blockers=aligned_empty((n_blockers, n_words), np.int64),
        blockers_end=np.zeros(n_levels + 1, np.int64),
    )
    stack.candidates[0, :n_cols] = np.arange(n_cols)
    stack.n_candidates[0] = n_cols
    stack.rows[0] = -1
    return stack


@inlined
def _candidate_at(stack: OrderStack, level: int, slot: int) -> int:
    return stack.candidates[np.uint64(level), np.uint64(slot)]


@inlined
def _last_column(stack: OrderStack, level: int) -> int:
    return stack.last[np.uint64(level)]


@inlined
def _words_in(stack: OrderStack) -> int:
    return stack.rows.shape[1]


@inlined
def _occupied_words(stack: OrderStack, level: int, first: int) -> int:
    """Bit i says that the node has a row in word ``first`` + i."""
    occupied = 0
    for word in range(first, min(first + WORD, _words_in(stack)), BLOCK):
        counts = popcount(load(stack.rows, (level, word), BLOCK))
        occupied |= bits_at_least(counts, 1) << word - first
    return occupied


# Three filters pick a node's candidates from its parent's. Each returns the most rows of any.


@inlined
def _offer(stack: OrderStack, level: int, n_kept: int, candidate: int, is_kept: bool) -> int:
    # The slot is always written, and later overwritten, as a branch here could not be predicted.
    stack.candidates[np.uint64(level), np.uint64(n_kept)] = candidate
    return n_kept + is_kept


@inlined
def _filter_in_one_block(
    table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, column: int
) -> int:
    rows, n_kept, max_rows = load(stack.rows, (level, 0), BLOCK), 0, 0
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        candidate = _candidate_at(stack, level - 1, slot)
        n_rows = lane_sum(popcount(rows & load(table.steps, (column, candidate, 0), BLOCK)))
        n_kept = _offer(stack, level, n_kept, candidate, n_rows >= goal.min_rows)
        max_rows = max(max_rows, n_rows)
    stack.n_candidates[np.uint64(level)] = n_kept
    return max_rows


@inlined
def _filter_in_pairs(
    table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, column: int
) -> int:
    """Two candidates share each load of the rows, and the slow sum across lanes."""
    n_slots, n_kept, max_rows = stack.n_candidates[np.uint64(level - 1)], 0, 0
    for slot in range(0, n_slots, 2):
        one = _candidate_at(stack, level - 1, slot)
        other = _candidate_at(stack, level - 1, min(slot + 1, n_slots - 1))
        ones = others = splat(0, WIDE_BLOCK)
        for word in range(0, _words_in(stack), WIDE_BLOCK):
            rows = load(stack.rows, (level, word), WIDE_BLOCK)
            ones += popcount(rows & load(table.steps, (column, one, word), WIDE_BLOCK))
            others += popcount(rows & load(table.steps, (column, other, word), WIDE_BLOCK))
        both = lane_sum(ones + (others << 32))
        n_one, n_other = both & 0xFFFFFFFF, both >> 32
        n_kept = _offer(stack, level, n_kept, one, n_one >= goal.min_rows)
        n_kept = _offer(stack, level, n_kept, other, (n_other >= goal.min_rows) & (other != one))
        max_rows = max(max_rows, n_one, n_other)
    stack.n_candidates[np.uint64(level)] = n_kept
    return max_rows


@inlined
def _list_rows(stack: OrderStack, level: int) -> int:
    n_rows = 0
    for first in range(0, _words_in(stack), WORD):
        occupied = _occupied_words(stack, level, first)
        while occupied:
            word = first + lowest_bit(occupied)
            occupied &= occupied - 1
            bits = stack.rows[np.uint64(level), np.uint64(word)]
            while bits:
                stack.row_list[np.uint64(n_rows)] = word * WORD + lowest_bit(bits)
                bits &= bits - 1
                n_rows += 1
    return n_rows


@inlined
def _filter_by_rows(
    table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, column: int
) -> int:
    """This filter is quicker for few rows and many candidates. It counts in 16 bits."""
    n_rows, one = _list_rows(stack, level), splat(np.int16(1), WORD)
    for first in range(0, len(stack.tallies), WORD):
        tallies = splat(np.int16(0), WORD)
        for row in stack.row_list[:n_rows]:
            above = table.above[row, np.uint16(column)]
            tallies += where_at_least(load(table.rank, (row, first), WORD), above, one)
        store(stack.tallies, (first,), tallies)
    n_kept = max_rows = 0
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        candidate = _candidate_at(stack, level - 1, slot)
        tally = stack.tallies[np.uint16(candidate)]
        n_kept = _offer(stack, level, n_kept, candidate, tally >= goal.min_rows)
        max_rows = max(max_rows, tally)
    stack.n_candidates[np.uint64(level)] = n_kept
    return max_rows


# These tests find a column that fits into a gap of the order.

_WITNESSES = 6


@inlined
def _fits_all(
    table: StepTable, stack: OrderStack, level: int, low: int, middle: int, high: int
) -> bool:
    for word in range(0, _words_in(stack), BLOCK):
        fits = load(table.steps, (low, middle, word), BLOCK)
        fits &= load(table.steps, (middle, high, word), BLOCK)
        if lane_or(load(stack.rows, (level, word), BLOCK) & (fits ^ -1)):
            return False
    return True


@inlined
def _list_witnesses(stack: OrderStack, level: int) -> None:
    """List the first row in each of the node's first words. The last repeats if they are few."""
    first = occupied = 0
    for first in range(0, _words_in(stack), WORD):
        occupied = _occupied_words(stack, level, first)
        if occupied:
            break
    for index in range(_WITNESSES):
        word = first + lowest_bit(occupied)
        bits = stack.rows[np.uint64(level), np.uint64(word)]
        stack.row_list[index] = word * WORD + lowest_bit(bits)
        rest = occupied & (occupied - 1)
        occupied = rest if rest else occupied


@inlined
def _last_filled_gap(table: StepTable, stack: OrderStack, level: int) -> int:
    """The last gap into which a column fits in all of the node's rows, or -1.

    This test needs no blockers. The newest gap is the likeliest, since the parent had none.
    """
    _list_witnesses(stack, level)
    for gap in range(level - 1, -1, -1):
        low, high = _last_column(stack, gap), _last_column(stack, gap + 1)
        for first in range(0, len(stack.tallies), WORD):
            # A lane's sign is set by any step that a witness does not take.
            misfits = splat(np.int16(0), WORD)
            for index in range(_WITNESSES):
                row = stack.row_list[index]
                floor = table.above[row, np.uint16(low)] if gap else np.int16(0)
                ceiling = splat(table.rank[row, np.uint16(high)], WORD)
                misfits |= load(table.rank, (row, first), WORD) - floor
                misfits |= ceiling - load(table.above, (row, first), WORD)
            suspects = bits_at_least(misfits, 0)
            while suspects:
                if _fits_all(table, stack, level, low, first + lowest_bit(suspects), high):
                    return gap
                suspects &= suspects - 1
    return -1


@inlined
def _tests_to_block(table: StepTable, stack: OrderStack, level: int, column: int) -> int:
    """The tests that it takes to show that the node is blocked, or 0 if it is not.

    It is if all the rows let a sibling fit before the column, or lie in a parent's blocker.
    """
    before = _last_column(stack, level - 1)
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        if _fits_all(table, stack, level, before, _candidate_at(stack, level - 1, slot), column):
            return slot + 1
    ends = stack.blockers_end
    for blocker in range(ends[np.uint64(level - 1)], ends[np.uint64(level)]):
        for word in range(0, _words_in(stack), BLOCK):
            fits = load(stack.blockers, (blocker, word), BLOCK)
            if lane_or(load(stack.rows, (level, word), BLOCK) & (fits ^ -1)):
                break
        else:
            return _max_blockers_of_child(stack, level - 1)
    return 0


@inlined
def _list_blockers(
    table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, column: int
) -> int:
    """Fill the node's blockers with those that keep enough rows, and count them."""
    first = end = stack.blockers_end[np.uint64(level)]
    for blocker in range(stack.blockers_end[np.uint64(level - 1)], first):
        counts = splat(0, BLOCK)
        for word in range(0, _words_in(stack), BLOCK):
            fits = load(stack.rows, (level, word), BLOCK)
            fits &= load(stack.blockers, (blocker, word), BLOCK)
            store(stack.blockers, (end, word), fits)
            counts += popcount(fits)
        end += lane_sum(counts) >= goal.min_rows
    before = _last_column(stack, level - 1)
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        sibling = _candidate_at(stack, level - 1, slot)
        counts = splat(0, BLOCK)
        for word in range(0, _words_in(stack), BLOCK):
            fits = load(stack.rows, (level, word), BLOCK)
            fits &= load(table.steps, (before, sibling, word), BLOCK)
            fits &= load(table.steps, (sibling, column, word), BLOCK)
            store(stack.blockers, (end, word), fits)
            counts += popcount(fits)
        end += lane_sum(counts) >= goal.min_rows
    stack.blockers_end[np.uint64(level + 1)] = end
    return end - first


@inlined
def _max_blockers_of_child(stack: OrderStack, level: int) -> int:
    ends, index = stack.blockers_end, np.uint64(level)
    return ends[np.uint64(level + 1)] - ends[index] + stack.n_candidates[index]


@inlined
def _lacks_room(stack: OrderStack, level: int) -> bool:
    """Whether the stack may be too small for the blockers of a child."""
    end = stack.blockers_end[np.uint64(level + 1)] + _max_blockers_of_child(stack, level)
    return end > len(stack.blockers)


# The walk itself enters one node at a time.

# A node's mispredicted branches cost about as much as this many vector operations.
_NODE_WORK = 12
_TALLIES_PER_WORK = 24
_MAX_TALLY = np.iinfo(np.int16).max


class Node(NamedTuple):
    """What entering a node has shown, and the work that it took."""

    n_rows: int
    reported: bool
    has_children: bool
    work: int


@inlined
def _select_rows(
    table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, column: int
) -> int:
    """Keep the parent's rows that step on and can still reach ``min_cols``, and count them."""
    before, still_needed = _last_column(stack, level - 1), max(goal.min_cols - level, 0)
    counts = splat(0, BLOCK)
    for word in range(0, _words_in(stack), BLOCK):
        rows = load(stack.rows, (level - 1, word), BLOCK)
        rows &= load(table.steps, (before, column, word), BLOCK)
        rows &= load(table.reach, (column, still_needed, word), BLOCK)
        store(stack.rows, (level, word), rows)
        counts += popcount(rows)
    return lane_sum(counts)


@inlined
def _list_candidates(
    table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, column: int, n_rows: int
) -> tuple[int, int]:
    """Apply the cheapest filter. Return the most rows that a candidate has, and the work."""
    n_siblings, n_words = stack.n_candidates[np.uint64(level - 1)], _words_in(stack)
    by_bitsets = n_siblings * max(n_words // WIDE_BLOCK, 1)
    by_rows = n_rows * len(stack.tallies) // _TALLIES_PER_WORK + 2 * n_words // BLOCK + _NODE_WORK
    if by_rows < by_bitsets and n_rows <= _MAX_TALLY:
        return _filter_by_rows(table, goal, stack, level, column), by_rows + n_siblings
    if n_words == BLOCK:
        return _filter_in_one_block(table, goal, stack, level, column), by_bitsets
    return _filter_in_pairs(table, goal, stack, level, column), by_bitsets + n_siblings


@inlined
def _has_earlier_follower(table: StepTable, order: Shorts, n_cols: int) -> bool:
    for word in range(0, table.earlier.shape[2], BLOCK):
        rows = splat(-1, BLOCK)
        for step in range(n_cols - 1):
            rows &= load(table.earlier, (order[step], order[step + 1], word), BLOCK)
        if lane_or(rows):
            return True
    return False


@inlined
def _enter(table: StepTable, goal: OrderGoal, stack: OrderStack, level: int, slot: int) -> Node:
    """Extend the order by a candidate, and fill the next level if the walk should go there."""
    column, n_cols, n_blocks = (
        _candidate_at(stack, level, slot),
        level + 1,
        _words_in(stack) // BLOCK,
    )
    stack.last[np.uint64(n_cols)] = column
    n_rows = _select_rows(table, goal, stack, n_cols, column)
    work = _NODE_WORK + n_blocks
    if n_rows < goal.min_rows or (goal.anchored and not stack.rows[np.uint64(n_cols), 0] & 1):
        return Node(n_rows, False, False, work)
    keeps_blockers = goal.kind == MAXIMAL or (goal.kind == CLOSED and n_blocks == 1)
    if keeps_blockers:
        max_tests = _max_blockers_of_child(stack, level)
        n_tests = _tests_to_block(table, stack, n_cols, column)
        if n_tests:
            return Node(n_rows, False, False, work + min(n_tests + _NODE_WORK, max_tests))
        work += max_tests
    elif goal.kind == CLOSED:
        gap = _last_filled_gap(table, stack, n_cols)
        work += n_blocks + (n_cols - max(gap, 0)) * _WITNESSES * len(stack.tallies) // WORD
        if gap >= 0:
            return Node(n_rows, False, False, work)

    is_leaf = (n_cols == goal.max_cols) | (stack.n_candidates[np.uint64(level)] == 1)
    if goal.kind == ALL and not (goal.one_way or table.earlier.size) and is_leaf:
        return Node(n_rows, n_cols >= goal.min_cols, False, work)

    max_rows, listing = _list_candidates(table, goal, stack, n_cols, column, n_rows)
    work += listing
    n_candidates = stack.n_candidates[np.uint64(n_cols)]
    has_children = n_candidates >= max(goal.min_cols - n_cols, 1) and n_cols < goal.max_cols
    reported = n_cols >= goal.min_cols and (goal.kind == ALL or max_rows < n_rows)
    if goal.one_way:
        first = stack.order[0]
        reported = reported and column > first
        has_children = has_children and _candidate_at(stack, n_cols, n_candidates - 1) > first
    if goal.kind == MAXIMAL:
        reported = reported and n_candidates == 0
    if (has_children and keeps_blockers) or (reported and goal.kind == MAXIMAL):
        n_blockers = _list_blockers(table, goal, stack, n_cols, column)
        work += _max_blockers_of_child(stack, level) * n_blocks
        reported = reported and (goal.kind == CLOSED or n_blockers == 0)
    if reported and table.earlier.size:
        work += n_cols * table.earlier.shape[2] // BLOCK
        reported = not _has_earlier_follower(table, stack.order, n_cols)
    return Node(n_rows, reported, has_children, work)


@inlined
def _first_slot_from(stack: OrderStack, level: int, column: int) -> int:
    slot = 0
    while slot < stack.n_candidates[level] and _candidate_at(stack, level, slot) < column:
        slot += 1
    return slot


@inlined
def _open_level(stack: OrderStack, span: Span, level: int, on_start_path: bool) -> None:
    if on_start_path:
        stack.next_slot[level] = _first_slot_from(stack, level, span.start[level])
        stack.end_slot[level] = _first_slot_from(stack, level, span.stop[level])
    else:
        stack.next_slot[np.uint64(level)] = 0
        stack.end_slot[np.uint64(level)] = stack.n_candidates[np.uint64(level)]


OUT_OF_ROOM = -1


@inlined
def _walk(
    table: StepTable, goal: OrderGoal, span: Span, stack: OrderStack, output: ResultBuffer
) -> int:
    level, retracing = 0, True
    _open_level(stack, span, 0, True)
    while level >= 0:
        slot = stack.next_slot[np.uint64(level)]
        if slot >= stack.end_slot[np.uint64(level)]:
            level = stack.back_to[np.uint64(level)]
            continue
        column = _candidate_at(stack, level, slot)
        # The first node is always entered, so that every call makes progress.
        if not retracing and is_spent(output, goal.max_cols):
            stack.order[level] = column
            return level + 1
        if goal.kind != ALL and _lacks_room(stack, level):
            return OUT_OF_ROOM
        stack.next_slot[np.uint64(level)] = slot + 1
        retracing = retracing and level + 1 < len(span.start) and column == span.start[level]
        node = _enter(table, goal, stack, level, slot)
        # The way back to a deep start could use up the whole budget, so it is free.
        output.used[WORK] += node.work * (not retracing)
        if node.reported and not retracing:
            append_shape(output, node.n_rows, level + 1)
            if goal.keep_orders:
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
def _plain(goal: OrderGoal, kind: int) -> OrderGoal:
    """The same goal with its switches as constants, which the compiler can fold."""
    _, min_rows, min_cols, max_cols, _, _, keep_orders = goal
    return OrderGoal(kind, min_rows, min_cols, max_cols, False, False, keep_orders)


@kernel
def walk_orders(
    table: StepTable, goal: OrderGoal, span: Span, stack: OrderStack, output: ResultBuffer
) -> int:
    """Walk the span until the output is spent.

    Returns 0 at the span's end, ``OUT_OF_ROOM`` if the stack needs more blockers, or else the
    length of the path in ``stack.order`` at which to go on.
    """
    # Each call is inlined, and the compiler drops the loops and tests whose outcome it knows there.
    if (
        _words_in(stack) == BLOCK
        and stack.blockers.shape[1] == BLOCK
        and table.steps.shape[2] == BLOCK
        and table.reach.shape[2] == BLOCK
    ):
        if goal.kind != MAXIMAL and not (goal.anchored or goal.one_way or table.earlier.size):
            if goal.kind == ALL:
                return _walk(table, _plain(goal, np.int64(ALL)), span, stack, output)
            return _walk(table, _plain(goal, np.int64(CLOSED)), span, stack, output)
        return _walk(table, goal, span, stack, output)
    return _walk(table, goal, span, stack, output)


@kernel
def probe_children(
    table: StepTable,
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
    not entered again. Returns the work of reaching the orders, or ``OUT_OF_ROOM``.
    """
    depth, work = orders.shape[1], 0
    for parent in range(len(orders)):
        n_shared = 0
        while n_shared < n_entered and orders[parent, n_shared] == stack.order[n_shared]:
            n_shared += 1
        n_entered = depth
        for level in range(n_shared, depth + 1):
            first, end = 0, stack.n_candidates[level]
            if level < depth:
                first = _first_slot_from(stack, level, orders[parent, level])
                end = first + 1
            if _lacks_room(stack, level):
                return OUT_OF_ROOM
            for slot in range(first, end):
                node = _enter(table, goal, stack, level, slot)
                if level < depth:
                    work += node.work
                else:
                    probed[parent, -4] += node.work
                    probed[parent, -3] += node.reported
                    probed[parent, -2] += node.reported * node.n_rows
                    probed[parent, -1] += node.reported * (depth + 1)
                    if node.has_children:
                        size = node.n_rows * stack.n_candidates[level + 1]
                        probed[parent, _candidate_at(stack, level, slot)] = size
    return work
