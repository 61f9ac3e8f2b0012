"""The memory of a walk over orders: the table that all threads read, and each thread's stack."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.engine.kernels.found import COUNTED_ROWS
from ordomics.engine.kernels.jit import kernel
from ordomics.engine.kernels.ranks import (
    Panel,
    Ranks,
    Shorts,
    Words,
    by_column,
    make_panel,
    stepping_rows,
)
from ordomics.engine.kernels.simd import WORD, aligned_empty, bits_at_least, load, put, round_up

Cells = NDArray[np.signedinteger]

LANES = 32
"""The cells that are tested together. The narrowest frame has this many rows."""
BLOCK = 4
"""Words in the vectors that hold bitsets. Bitsets are whole blocks."""
FEW = 16
"""The most candidates of a node whose subtree is counted at once: one for each lane."""
RANK, ABOVE, AHEAD = range(3)
"""The planes of cells, which are those of `Ranks`."""

MAX_COLUMNS = 4096
MAX_BITSET_BYTES = 2**31
_MAX_ROOT_ROWS = 512  # With more rows, bitsets repay the time that it takes to make them.


class RankTable(NamedTuple):
    """What the walk knows of the matrix."""

    n_cols: int
    n_words: int
    """The words in a set of columns."""
    padded: int
    """The room for columns in a plane."""
    dead: int
    """The floor of a row that does not follow a node. No rank reaches it."""
    has_gap: bool
    """Without a least gap, equal cells share a rank here, and the next rank is a step up."""
    rows: Cells
    """Rows x planes x columns, flat. A row is known by the place of its first cell."""
    root: Cells
    """The frame of all rows: planes x columns x rows, flat. It is empty if there are ``steps``."""
    steps: Words
    """``steps[a + 1, b]``: the bitset of the rows that step from column a to column b. All rows
    step from the start, which is column -1."""
    reach: Words
    """``reach[a, n]``: the rows that have an order of over n columns from column a."""
    earlier: Words
    """Like ``steps``, for the rows before the anchor. An order that one follows belongs to it."""


def bitset_bytes(n_rows: int, n_cols: int) -> int:
    """The memory that the steps of so many rows take as bitsets."""
    return round_up(n_rows, WORD * BLOCK) // 8 * n_cols * (n_cols + 1)


def make_table(ranks: Ranks, min_cols: int, earlier: Ranks | None = None) -> RankTable:
    n_rows, n_cols, padded = ranks.n_rows, ranks.n_cols, round_up(ranks.n_cols, LANES)
    # Bytes take half as many vector operations.
    dtype = np.int8 if n_cols < np.iinfo(np.int8).max else np.int16
    dead, rows = np.iinfo(dtype).max, aligned_empty((n_rows, 3, padded), dtype)
    rank, above = ranks.rank, ranks.above
    if not ranks.has_gap:
        rank, above = ranks.behind - 1, np.where(ranks.behind, ranks.behind, ranks.above)
    for plane, cells in enumerate((rank, above, ranks.ahead)):
        np.minimum(cells[:, :padded], dead, out=rows[:, plane], casting="unsafe")
    root: Cells = np.empty(0, dtype)
    steps = reach = earlier_steps = np.empty((0, 0, 0), np.int64)
    if n_rows > _MAX_ROOT_ROWS and bitset_bytes(n_rows, n_cols) <= MAX_BITSET_BYTES:
        steps = _make_steps(ranks)
        reach = aligned_empty((n_cols, min_cols, steps.shape[2]), np.int64)
        _fill_reach(by_column(ranks.ahead, n_cols, 0, WORD * BLOCK), reach)
    else:
        width = LANES if n_rows <= LANES else round_up(n_rows, WORD)
        root = aligned_empty((3, padded, width), dtype)
        root[:, :, :n_rows], root[:, :, n_rows:] = rows.transpose(1, 2, 0), 0
    if earlier is not None and earlier.n_rows:
        earlier_steps = _make_steps(earlier)
    n_words = round_up(n_cols, WORD) // WORD
    return RankTable(
        n_cols,
        n_words,
        padded,
        dead,
        ranks.has_gap,
        rows.ravel(),
        root.ravel(),
        steps,
        reach,
        earlier_steps,
    )


def _make_steps(ranks: Ranks) -> Words:
    n_words = round_up(ranks.n_rows, WORD * BLOCK) // WORD
    steps = aligned_empty((ranks.n_cols + 1, ranks.n_cols, n_words), np.int64)
    steps[0] = -1
    _fill_steps(make_panel(ranks), steps[1:])
    return steps


@kernel
def _fill_steps(panel: Panel, steps: Words) -> None:
    n_filled = panel.rank.shape[1] // WORD
    for low in range(len(steps)):
        for high in range(len(steps)):
            for word in range(steps.shape[2]):
                rows = stepping_rows(panel, low, high, word) if word < n_filled else 0
                put(steps, (low, high, word), rows)


@kernel
def _fill_reach(ahead: Shorts, reach: Words) -> None:
    for column in range(len(reach)):
        for word in range(reach.shape[2]):
            lengths = load(ahead, (column, word * WORD), WORD)
            for shorter in range(reach.shape[1]):
                put(reach, (column, shorter, word), bits_at_least(lengths, shorter + 1))


@functools.cache
def _node_type(max_cols: int) -> np.dtype[Any]:
    n_words = round_up(max_cols, WORD) // WORD
    return np.dtype(
        [
            ("last", np.int64),  # The node's last column, or -1.
            ("n_rows", np.int64),
            ("frame", np.int64),  # The level of the node that made its frame.
            ("members", np.int64),  # These three are the places and width of a frame that it made.
            ("floors", np.int64),
            ("width", np.int64),
            ("back_to", np.int64),  # The nearest earlier level that has children waiting, or -1.
            ("n_candidates", np.int64),
            ("candidates", np.int64, n_words),  # The columns that enough of its rows step on to.
            ("waiting", np.int64, n_words),  # The candidates that are still to be entered.
            ("child_rows", np.int32, n_words * WORD),  # The number of rows with each of those.
        ]
    )


class OrderStack(NamedTuple):
    """The nodes on the current path, and their frames. Level d has the node of d columns."""

    nodes: NDArray[Any]
    bitsets: Words
    floors: Cells
    members: NDArray[np.int64]
    """The rows of each frame."""
    frames: Cells
    """The frames after the root's. Each is at most half as wide as the one before."""
    masks: NDArray[np.uint32]
    """Room for `count_subtree`, in which fewer than FEW * FEW / 2 nodes wait."""


def make_stack(table: RankTable, max_cols: int) -> OrderStack:
    n_levels, row_size, dtype = max_cols + 2, 3 * table.padded, table.rows.dtype
    n_rows, n_words = len(table.rows) // row_size, table.steps.shape[2]
    width = n_words * WORD or len(table.root) // row_size
    stack = OrderStack(
        nodes=np.empty(n_levels, _node_type(min(table.dead, MAX_COLUMNS))),
        bitsets=aligned_empty((n_levels * n_words,), np.int64),
        # A new frame marks a whole word of floors as dead, after those of its rows.
        floors=aligned_empty(((n_levels + 2) * width + WORD,), dtype),
        members=np.zeros(2 * width, np.int64),
        frames=aligned_empty((width * row_size,), dtype),
        masks=aligned_empty(
            ((FEW**2 // 2 + 2 * FEW) * (COUNTED_ROWS // LANES + 2) * FEW,), np.uint32
        ),
    )
    stack.nodes[0] = -1, n_rows, 0, 0, 0, width, -1, table.n_cols, 0, 0, 0
    stack.bitsets[:n_words] = -1
    stack.floors[:n_rows], stack.floors[n_rows:width] = -1, table.dead
    stack.members[:n_rows] = np.arange(n_rows) * row_size
    return stack
