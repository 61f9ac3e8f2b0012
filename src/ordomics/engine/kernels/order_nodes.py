"""A node in the tree of orders: its rows, the columns that they step on to, and those in its gaps.

A *frame* holds the ranks of some rows as columns x rows, so that one vector operation tests a step
in many rows. A node has a *floor* for each row of its frame: the highest rank that is no step up
from its last column. When few of the frame's rows are left, the node copies them into a narrower
frame for its subtree. In a tall matrix the first nodes have bitsets of rows instead.

Sets of columns are bits. Loops over rows are written with ``while``, as ``range`` with a step
costs more to set up than a narrow frame takes.
"""

from typing import Any, NamedTuple

import numpy as np

from ordomics.engine.kernels.jit import inlined
from ordomics.engine.kernels.order_table import (
    ABOVE,
    AHEAD,
    BLOCK,
    LANES,
    RANK,
    OrderStack,
    RankTable,
)
from ordomics.engine.kernels.simd import (
    TRANSPOSED_COLUMNS,
    TRANSPOSED_ROWS,
    WORD,
    at,
    below,
    bits_at_least,
    count_marks,
    lane_or,
    lane_sum,
    load,
    lowest_bit,
    maximum,
    pointer,
    popcount,
    put,
    sign_bits,
    splat,
    store,
    transpose,
    where_at_least,
)

_MAX_COUNTED = 254 * WORD  # A lane of bytes could overflow with more rows.


class Frame(NamedTuple):
    """Pointers to a frame's parts."""

    level: int
    width: int
    """The room for rows."""
    is_bitset: bool
    """Whether this is the table's ``steps``, and not a true frame."""
    bitsets: Any
    members: Any
    cells: Any
    """Planes x columns x rows."""
    floors: Any
    """Levels x rows, from the frame's own level on."""


@inlined
def node_at(stack: OrderStack, level: int) -> Any:
    return stack.nodes[np.uint64(level)]


@inlined
def frame_at(table: RankTable, stack: OrderStack, level: int) -> Frame:
    level = node_at(stack, level).frame
    maker = node_at(stack, level)
    cells = pointer(stack.frames, (maker.members - node_at(stack, 0).width) * 3 * table.padded)
    members, floors = pointer(stack.members, maker.members), pointer(stack.floors, maker.floors)
    cells = cells if level else pointer(table.root, 0)
    is_bitset = (level == 0) & (len(table.root) == 0)
    return Frame(level, maker.width, is_bitset, pointer(stack.bitsets, 0), members, cells, floors)


@inlined
def _bitset(frame: Frame, level: int) -> Any:
    return pointer(frame.bitsets, level * (frame.width // WORD))


@inlined
def _steps(table: RankTable, low: int, high: int) -> Any:
    return pointer(table.steps, (low + 1, high, 0))


@inlined
def floors_of(frame: Frame, level: int) -> Any:
    return pointer(frame.floors, (level - frame.level) * frame.width)


@inlined
def cells_of(table: RankTable, frame: Frame, plane: int, column: int) -> Any:
    return pointer(frame.cells, (plane * table.padded + column) * frame.width)


@inlined
def columns_from(column: int, word: int) -> int:
    """The bits of a word's columns from ``column`` on."""
    return -1 << max(column - word * WORD, 0) if column < (word + 1) * WORD else 0


@inlined
def select_rows(
    table: RankTable, frame: Frame, level: int, last: int, column: int, still_needed: int
) -> None:
    """Keep the parent's rows that step on, and that can gain ``still_needed`` columns more."""
    if frame.is_bitset:
        for word in range(0, table.steps.shape[2], BLOCK):
            rows = load(_bitset(frame, level - 1), word, BLOCK)
            rows &= load(_steps(table, last, column), word, BLOCK)
            rows &= load(table.reach, (column, max(still_needed, 0), word), BLOCK)
            store(_bitset(frame, level), word, rows)
        return
    rank = cells_of(table, frame, RANK, column)
    above = cells_of(table, frame, ABOVE, column) if table.has_gap else rank
    parents, floors, row = floors_of(frame, level - 1), floors_of(frame, level), 0
    while True:
        is_lost = below(load(parents, row, LANES), load(rank, row, LANES)) ^ -1
        floor = maximum(load(above, row, LANES) - table.has_gap, is_lost & table.dead)
        # Only floors may cross this branch. Arm would carry a vector of flags lane by lane.
        if still_needed > 0:
            ahead = load(cells_of(table, frame, AHEAD, column), row, LANES)
            floor = maximum(floor, below(ahead, still_needed + 1) & table.dead)
        store(floors, row, floor)
        row += LANES
        if row == frame.width:
            return


@inlined
def _count_steps(table: RankTable, frame: Frame, level: int, last: int, column: int) -> int:
    """The node's rows that step on to this column."""
    if frame.is_bitset:
        counts, bitset, steps = splat(0, BLOCK), _bitset(frame, level), _steps(table, last, column)
        for word in range(0, table.steps.shape[2], BLOCK):
            counts += popcount(load(bitset, word, BLOCK) & load(steps, word, BLOCK))
        return lane_sum(counts)
    rank, floors, width = cells_of(table, frame, RANK, column), floors_of(frame, level), frame.width
    if width == LANES:
        return popcount(sign_bits(below(load(floors, 0, LANES), load(rank, 0, LANES))))
    marks = below(load(floors, 0, WORD), load(rank, 0, WORD))
    if width == WORD:
        return popcount(sign_bits(marks))
    n_rows, row = 0, WORD
    while True:
        end = min(row + _MAX_COUNTED, width)
        while True:
            marks += below(load(floors, row, WORD), load(rank, row, WORD))
            row += WORD
            if row == end:
                break
        n_rows += count_marks(marks)
        if width <= _MAX_COUNTED or row == width:
            return n_rows
        marks = marks ^ marks


@inlined
def _count_reaching(
    table: RankTable, frame: Frame, level: int, last: int, column: int, length: int
) -> int:
    """Those of them that have an order of this length from there."""
    if frame.is_bitset:
        counts, bitset, steps = splat(0, BLOCK), _bitset(frame, level), _steps(table, last, column)
        reach = pointer(table.reach, (column, length - 1, 0))
        for word in range(0, table.steps.shape[2], BLOCK):
            rows = load(bitset, word, BLOCK) & load(steps, word, BLOCK)
            counts += popcount(rows & load(reach, word, BLOCK))
        return lane_sum(counts)
    rank, ahead = cells_of(table, frame, RANK, column), cells_of(table, frame, AHEAD, column)
    floors, width = floors_of(frame, level), frame.width
    n_rows = row = 0
    while True:
        steps = below(load(floors, row, LANES), load(rank, row, LANES))
        n_rows += popcount(sign_bits(where_at_least(load(ahead, row, LANES), length, steps)))
        row += LANES
        if row == width:
            return n_rows


@inlined
def find_candidates(
    table: RankTable, frame: Frame, node: Any, level: int, word: int, columns: int, min_rows: int
) -> tuple[int, int]:
    """Of these columns, give those that enough rows step to, and the most rows of any."""
    last, kept, max_rows = node.last, 0, 0
    while columns:
        bit = lowest_bit(columns)
        columns &= columns - 1
        n_rows = _count_steps(table, frame, level, last, word * WORD + bit)
        put(node.child_rows, word * WORD + bit, n_rows)
        kept |= (n_rows >= min_rows) << bit
        max_rows = max(max_rows, n_rows)
    return kept, max_rows


@inlined
def keep_reaching(
    table: RankTable, frame: Frame, node: Any, level: int, min_rows: int, length: int
) -> int:
    """Let children wait only if enough rows have an order of this length from there. Count them."""
    last, n_waiting = node.last, 0
    for word in range(table.n_words):
        columns, kept = at(node.waiting, word), 0
        while columns:
            bit = lowest_bit(columns)
            columns &= columns - 1
            n_rows = _count_reaching(table, frame, level, last, word * WORD + bit, length)
            put(node.child_rows, word * WORD + bit, n_rows)
            kept |= (n_rows >= min_rows) << bit
        put(node.waiting, word, kept)
        n_waiting += popcount(kept)
    return n_waiting


@inlined
def _living(table: RankTable, frame: Frame, level: int, first: int) -> int:
    """Bit i says that the frame's row ``first`` + i follows the node."""
    if frame.is_bitset:
        return at(_bitset(frame, level), first >> 6)
    if frame.width == LANES:
        return sign_bits(below(load(floors_of(frame, level), 0, LANES), table.dead))
    return sign_bits(below(load(floors_of(frame, level), first, WORD), table.dead))


@inlined
def narrow_frame(
    table: RankTable, stack: OrderStack, frame: Frame, level: int, width: int, with_ahead: bool
) -> None:
    """Move the node to a new frame, which has only its rows, and at least its candidates."""
    node, maker = node_at(stack, level), node_at(stack, frame.level)
    node.frame, node.members, node.width = level, maker.members + frame.width, width
    node.floors = maker.floors + (level + 1 - frame.level) * frame.width
    narrow, n_rows = frame_at(table, stack, level), 0
    above = pointer(table.rows, ABOVE * table.padded + node.last)
    for first in range(0, frame.width, WORD):
        living = _living(table, frame, level, first)
        while living:
            row = at(frame.members, first + lowest_bit(living))
            put(narrow.members, n_rows, row)
            put(narrow.floors, n_rows, at(above, row) - 1)
            living &= living - 1
            n_rows += 1
    store(narrow.floors, n_rows, splat(table.rows.dtype.type(table.dead), WORD))
    for column in range(0, table.n_cols, TRANSPOSED_COLUMNS):
        if at(node.candidates, column // WORD) >> column % WORD & (1 << TRANSPOSED_COLUMNS) - 1:
            for plane in range(AHEAD + with_ahead):
                if plane == ABOVE and not table.has_gap:
                    continue
                cells = pointer(table.rows, plane * table.padded + column)
                for row in range(0, width, TRANSPOSED_ROWS):
                    corner = pointer(cells_of(table, narrow, plane, column), row)
                    transpose(cells, pointer(narrow.members, row), corner, width)


@inlined
def steps_of_anchor(table: RankTable, column: int, word: int) -> int:
    """The word's columns to which the first row steps from this one."""
    floor, first = at(table.rows, ABOVE * table.padded + column), word * WORD
    steps = bits_at_least(load(table.rows, first, LANES), floor)
    if first + LANES < table.padded:
        steps |= bits_at_least(load(table.rows, first + LANES, LANES), floor) << LANES
    return steps


@inlined
def holds_anchor(table: RankTable, frame: Frame, level: int) -> bool:
    return _living(table, frame, level, 0) & 1 != 0


# Gap g lies before the order's column g. These tests find the columns that fit into one.

N_SCREENING_ROWS = 4


@inlined
def _misfits(table: RankTable, row: int, low: int, high: int, first: int) -> Any:
    """Which columns, from ``first`` on, this row does not put between two. ``low`` may be -1."""
    above = row + ABOVE * table.padded
    floor = at(table.rows, above + low) if low >= 0 else 0
    ceiling = splat(table.rows[np.uint64(row + high)], LANES)
    too_low = below(load(table.rows, row + first, LANES), floor)
    return too_low | below(ceiling, load(table.rows, above + first, LANES))


@inlined
def _next_row(frame: Frame, first: int, living: int) -> tuple[int, int]:
    """Take the first of these rows. The last stays, to be taken again."""
    rest = living & living - 1
    return at(frame.members, first + lowest_bit(living)), rest if rest else living


@inlined
def last_filled_gap(table: RankTable, stack: OrderStack, frame: Frame, level: int) -> int:
    """The last gap into which a column fits in all of the node's rows, or -1.

    A few rows screen the columns, and say which are worth a full test. The newest gap is the
    likeliest, since the parent had none.
    """
    node, start = node_at(stack, level), np.int64(0)
    living = _living(table, frame, level, start)
    while not living:
        start += WORD
        living = _living(table, frame, level, start)
    is_whole = (node.n_rows <= N_SCREENING_ROWS) & (popcount(living) == node.n_rows)
    one, living = _next_row(frame, start, living)
    two, living = _next_row(frame, start, living)
    three, living = _next_row(frame, start, living)
    four, others = _next_row(frame, start, living)
    # With all of its parent's rows, the node has the same older gaps.
    oldest = (level - 1) * (node.n_rows == node_at(stack, level - 1).n_rows)
    for gap in range(level - 1, oldest - 1, -1):
        low, high = node_at(stack, gap).last, node_at(stack, gap + 1).last
        for first in range(0, table.padded, LANES):
            misfits = _misfits(table, one, low, high, first)
            misfits |= _misfits(table, two, low, high, first)
            misfits |= _misfits(table, three, low, high, first)
            misfits |= _misfits(table, four, low, high, first)
            suspects, word, living = bits_at_least(misfits, 0), start, others
            while suspects:
                if living and not is_whole:
                    row = at(frame.members, word + lowest_bit(living))
                    suspects &= bits_at_least(_misfits(table, row, low, high, first), 0)
                    living &= living - 1
                elif is_whole or word + WORD >= frame.width:
                    return gap
                else:
                    word += WORD
                    living = _living(table, frame, level, word)
    return -1


@inlined
def has_frequent_insertion(
    table: RankTable, stack: OrderStack, frame: Frame, level: int, min_rows: int
) -> bool:
    """Whether a column fits into some gap in ``min_rows`` of the node's rows."""
    one = splat(np.int32(1), LANES)
    for gap in range(level - 1, -1, -1):
        low, high = node_at(stack, gap).last, node_at(stack, gap + 1).last
        for first in range(0, table.padded, LANES):
            counts = splat(np.int32(0), LANES)
            for word in range(0, frame.width, WORD):
                living = _living(table, frame, level, word)
                while living:
                    row = at(frame.members, word + lowest_bit(living))
                    counts += where_at_least(_misfits(table, row, low, high, first), 0, one)
                    living &= living - 1
            if bits_at_least(counts, min_rows):
                return True
    return False


@inlined
def has_earlier_follower(table: RankTable, stack: OrderStack, level: int) -> bool:
    for word in range(0, table.earlier.shape[2], BLOCK):
        rows = splat(-1, BLOCK)
        for step in range(1, level):
            low, high = node_at(stack, step).last + 1, node_at(stack, step + 1).last
            rows &= load(table.earlier, (low, high, word), BLOCK)
        if lane_or(rows):
            return True
    return False
