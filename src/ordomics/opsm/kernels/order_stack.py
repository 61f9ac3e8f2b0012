"""What the walk over orders looks for, and what it keeps of the nodes on its path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.jit import inlined
from ordomics.opsm.kernels.ranks import Indices, Shorts, Words
from ordomics.opsm.kernels.simd import WORD, aligned_empty, bits_at_least, load, popcount
from ordomics.opsm.kernels.step_table import BLOCK, StepTable

ALL, CLOSED, MAXIMAL = range(3)
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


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


def make_stack(table: StepTable, max_cols: int, n_blockers: int) -> Stack:
    _, n_cols, n_words = table.steps.shape
    n_levels = max_cols + 2
    last = np.full(n_levels, n_cols, np.int16)
    stack = Stack(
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
def candidate_at(stack: Stack, level: int, slot: int) -> int:
    return stack.candidates[np.uint64(level), np.uint64(slot)]


@inlined
def last_column(stack: Stack, level: int) -> int:
    return stack.last[np.uint64(level)]


@inlined
def words_in(stack: Stack) -> int:
    return stack.rows.shape[1]


@inlined
def occupied_words(stack: Stack, level: int, first: int) -> int:
    """Bit i says that the node has a row in word ``first`` + i."""
    occupied = 0
    for word in range(first, min(first + WORD, words_in(stack)), BLOCK):
        counts = popcount(load(stack.rows, (level, word), BLOCK))
        occupied |= bits_at_least(counts, 1) << word - first
    return occupied
