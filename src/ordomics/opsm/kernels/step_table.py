"""Bitsets of rows, for each step from one column to another."""

from typing import NamedTuple

import numpy as np

from ordomics.opsm.kernels.jit import kernel
from ordomics.opsm.kernels.ranks import (
    Panel,
    Ranks,
    Shorts,
    Words,
    by_column,
    make_panel,
    stepping_rows,
)
from ordomics.opsm.kernels.simd import WORD, aligned_empty, bits_at_least, load, round_up

BLOCK = 4
"""Words in the vectors that the order search works on. Bitsets are whole blocks."""
WIDE_BLOCK = 8
"""Bitsets of several blocks are whole wide blocks too."""


class StepTable(NamedTuple):
    steps: Words
    """``steps[a, b]``: the rows that step from column a to column b. An extra, last a is the start,
    from which every row steps."""
    reach: Words
    """``reach[a, n]``: the rows that can still give an order of over n columns from column a."""
    rivals: Words
    """Like ``steps``, for rows whose orders are reported elsewhere."""
    rank: Shorts
    """As in `Ranks`, as is ``above``."""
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


def make_table(ranks: Ranks, steps: Words, min_cols: int, rivals: Words | None = None) -> StepTable:
    reach = aligned_empty((ranks.n_cols, min_cols, steps.shape[2]), np.int64)
    _fill_reach(by_column(ranks.ahead, ranks.n_cols, 0, WORD * WIDE_BLOCK), reach)
    rivals = np.empty((0, 0, 0), np.int64) if rivals is None else rivals
    return StepTable(steps, reach, rivals, ranks.rank, ranks.above)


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
