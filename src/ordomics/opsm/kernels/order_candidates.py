"""Which of its parent's candidates a node keeps. Each way returns the most rows that one has."""

import numpy as np

from ordomics.opsm.kernels.jit import inlined
from ordomics.opsm.kernels.order_stack import Rules, Stack, candidate_at, occupied_words, words_in
from ordomics.opsm.kernels.simd import (
    WORD,
    lane_sum,
    load,
    lowest_bit,
    popcount,
    splat,
    store,
    where_at_least,
)
from ordomics.opsm.kernels.step_table import BLOCK, WIDE_BLOCK, StepTable


@inlined
def _offer(stack: Stack, level: int, n_kept: int, candidate: int, is_kept: bool) -> int:
    # Always written, and overwritten if not kept: a branch here could not be predicted.
    stack.candidates[np.uint64(level), np.uint64(n_kept)] = candidate
    return n_kept + is_kept


@inlined
def sift_in_one_block(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> int:
    rows, n_kept, most_rows = load(stack.rows, (level, 0), BLOCK), 0, 0
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        candidate = candidate_at(stack, level - 1, slot)
        n_rows = lane_sum(popcount(rows & load(table.steps, (column, candidate, 0), BLOCK)))
        n_kept = _offer(stack, level, n_kept, candidate, n_rows >= rules.min_rows)
        most_rows = max(most_rows, n_rows)
    stack.n_candidates[np.uint64(level)] = n_kept
    return most_rows


@inlined
def sift_in_pairs(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> int:
    """Two candidates share each load of the rows, and the slow sum across lanes."""
    n_slots, n_kept, most_rows = stack.n_candidates[np.uint64(level - 1)], 0, 0
    for slot in range(0, n_slots, 2):
        one = candidate_at(stack, level - 1, slot)
        other = candidate_at(stack, level - 1, min(slot + 1, n_slots - 1))
        ones = others = splat(0, WIDE_BLOCK)
        for word in range(0, words_in(stack), WIDE_BLOCK):
            rows = load(stack.rows, (level, word), WIDE_BLOCK)
            ones += popcount(rows & load(table.steps, (column, one, word), WIDE_BLOCK))
            others += popcount(rows & load(table.steps, (column, other, word), WIDE_BLOCK))
        both = lane_sum(ones + (others << 32))
        n_one, n_other = both & 0xFFFFFFFF, both >> 32
        n_kept = _offer(stack, level, n_kept, one, n_one >= rules.min_rows)
        n_kept = _offer(stack, level, n_kept, other, (n_other >= rules.min_rows) & (other != one))
        most_rows = max(most_rows, n_one, n_other)
    stack.n_candidates[np.uint64(level)] = n_kept
    return most_rows


@inlined
def _list_rows(stack: Stack, level: int) -> int:
    n_rows = 0
    for first in range(0, words_in(stack), WORD):
        occupied = occupied_words(stack, level, first)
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
def sift_by_rows(table: StepTable, rules: Rules, stack: Stack, level: int, column: int) -> int:
    """Quicker where the rows are few and the candidates many. It counts in 16 bits."""
    n_rows, one = _list_rows(stack, level), splat(np.int16(1), WORD)
    for first in range(0, len(stack.tallies), WORD):
        tallies = splat(np.int16(0), WORD)
        for row in stack.row_list[:n_rows]:
            above = table.above[row, np.uint16(column)]
            tallies += where_at_least(load(table.rank, (row, first), WORD), above, one)
        store(stack.tallies, (first,), tallies)
    n_kept = most_rows = 0
    for slot in range(stack.n_candidates[np.uint64(level - 1)]):
        candidate = candidate_at(stack, level - 1, slot)
        tally = stack.tallies[np.uint16(candidate)]
        n_kept = _offer(stack, level, n_kept, candidate, tally >= rules.min_rows)
        most_rows = max(most_rows, tally)
    stack.n_candidates[np.uint64(level)] = n_kept
    return most_rows
