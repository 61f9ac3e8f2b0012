"""Whether a column fits into a gap of an order, in all of its rows.

If one does, it does so in the whole subtree, and nothing there is closed. A *blocker* is the set of
rows in which one column fits into one gap. Where bitsets are long, it is quicker to keep none, and
to ask a few rows which columns are worth a test.
"""

import numpy as np

from ordomics.opsm.kernels.jit import inlined
from ordomics.opsm.kernels.order_stack import (
    Rules,
    Stack,
    candidate_at,
    last_column,
    occupied_words,
    words_in,
)
from ordomics.opsm.kernels.simd import (
    WORD,
    bits_at_least,
    lane_or,
    lane_sum,
    load,
    lowest_bit,
    popcount,
    splat,
    store,
)
from ordomics.opsm.kernels.step_table import BLOCK, StepTable

WITNESSES = 6


@inlined
def _fits_all(table: StepTable, stack: Stack, level: int, low: int, middle: int, high: int) -> bool:
    for word in range(0, words_in(stack), BLOCK):
        fits = load(table.steps, (low, middle, word), BLOCK)
        fits &= load(table.steps, (middle, high, word), BLOCK)
        if lane_or(load(stack.rows, (level, word), BLOCK) & (fits ^ -1)):
            return False
    return True


@inlined
def _call_witnesses(stack: Stack, level: int) -> None:
    """List the first row of each of the node's first words, again if they are too few."""
    first = occupied = 0
    for first in range(0, words_in(stack), WORD):
        occupied = occupied_words(stack, level, first)
        if occupied:
            break
    for index in range(WITNESSES):
        word = first + lowest_bit(occupied)
        bits = stack.rows[np.uint64(level), np.uint64(word)]
        stack.row_list[index] = word * WORD + lowest_bit(bits)
        rest = occupied & (occupied - 1)
        occupied = rest if rest else occupied


@inlined
def has_filled_gap(table: StepTable, stack: Stack, level: int) -> bool:
    """Without blockers."""
    _call_witnesses(stack, level)
    for gap in range(level):
        low, high = last_column(stack, gap), last_column(stack, gap + 1)
        for first in range(0, len(stack.tallies), WORD):
            # A lane's sign is set by any step that a witness does not take.
            misfits = splat(np.int16(0), WORD)
            for index in range(WITNESSES):
                row = stack.row_list[index]
                floor = table.above[row, np.uint16(low)] if gap else np.int16(0)
                ceiling = splat(table.rank[row, np.uint16(high)], WORD)
                misfits |= load(table.rank, (row, first), WORD) - floor
                misfits |= ceiling - load(table.above, (row, first), WORD)
            suspects = bits_at_least(misfits, 0)
            while suspects:
                if _fits_all(table, stack, level, low, first + lowest_bit(suspects), high):
                    return True
                suspects &= suspects - 1
    return False


@inlined
def is_blocked(table: StepTable, stack: Stack, level: int, column: int) -> bool:
    """By a sibling, which would fit before the last column, or by a blocker of the parent."""
    before = last_column(stack, level - 1)
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        if _fits_all(table, stack, level, before, candidate_at(stack, level - 1, slot), column):
            return True
    ends = stack.blockers_end
    for blocker in range(ends[np.uint64(level - 1)], ends[np.uint64(level)]):
        for word in range(0, words_in(stack), BLOCK):
            fits = load(stack.blockers, (blocker, word), BLOCK)
            if lane_or(load(stack.rows, (level, word), BLOCK) & (fits ^ -1)):
                break
        else:
            return True
    return False


@inlined
def list_blockers(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> int:
    """Fill the node's blockers with those that keep enough rows, and count them."""
    first = end = stack.blockers_end[np.uint64(level)]
    for blocker in range(stack.blockers_end[np.uint64(level - 1)], first):
        counts = splat(0, BLOCK)
        for word in range(0, words_in(stack), BLOCK):
            fits = load(stack.rows, (level, word), BLOCK)
            fits &= load(stack.blockers, (blocker, word), BLOCK)
            store(stack.blockers, (end, word), fits)
            counts += popcount(fits)
        end += lane_sum(counts) >= rules.min_rows
    before = last_column(stack, level - 1)
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        sibling = candidate_at(stack, level - 1, slot)
        counts = splat(0, BLOCK)
        for word in range(0, words_in(stack), BLOCK):
            fits = load(stack.rows, (level, word), BLOCK)
            fits &= load(table.steps, (before, sibling, word), BLOCK)
            fits &= load(table.steps, (sibling, column, word), BLOCK)
            store(stack.blockers, (end, word), fits)
            counts += popcount(fits)
        end += lane_sum(counts) >= rules.min_rows
    stack.blockers_end[np.uint64(level + 1)] = end
    return end - first


@inlined
def most_blockers_of_child(stack: Stack, level: int) -> int:
    ends, index = stack.blockers_end, np.uint64(level)
    return ends[np.uint64(level + 1)] - ends[index] + stack.n_candidates[index]


@inlined
def lacks_room(stack: Stack, level: int) -> bool:
    """For the blockers of a child."""
    end = stack.blockers_end[np.uint64(level + 1)] + most_blockers_of_child(stack, level)
    return end > len(stack.blockers)
