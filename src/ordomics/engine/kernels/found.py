"""The orders that searches find: their compact form, their buffer, and their rows.

Searches hand on orders without their rows, which would take far more room. `Followers` finds the
rows again when a result is written.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import (
    Indices,
    Panel,
    Ranks,
    Shorts,
    Words,
    make_panel,
    stepping_rows,
)
from ordomics.engine.kernels.simd import WORD, at, lowest_bit, pointer, popcount, put

Ints = NDArray[np.int32]


class Found(NamedTuple):
    """Many orders, each with its number of rows and columns."""

    n_rows: Ints
    n_cols: Ints
    columns: Shorts
    """The orders, end to end."""
    groups: Ints
    """Results x the rows of each one's group. Only ``deep`` has any."""

    @property
    def size(self) -> int:
        return len(self.n_cols)

    def take(self, picks: Indices) -> "Found":
        n_cols = self.n_cols[picks]
        shift = offsets(self.n_cols)[picks] - offsets(n_cols)[:-1]
        cells = np.repeat(shift, n_cols) + np.arange(n_cols.sum())
        return Found(self.n_rows[picks], n_cols, self.columns[cells], self.groups[picks])

    def orders(self) -> list[tuple[int, ...]]:
        columns = self.columns.tolist()
        return [tuple(columns[start:end]) for start, end in pairwise(offsets(self.n_cols).tolist())]

    def between(self, first: int, last: int) -> "Found":
        start = self.n_cols[:first].sum()
        n_cols = self.n_cols[first:last]
        columns = self.columns[start : start + n_cols.sum()]
        return Found(self.n_rows[first:last], n_cols, columns, self.groups[first:last])


def offsets(lengths: Ints) -> Indices:
    """Where each of the lists laid end to end starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def empty_found(size: int = 0, n_cells: int = 0, group_size: int = 0) -> Found:
    return Found(
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(n_cells, np.int16),
        np.empty((size, group_size), np.int32),
    )


def orders_found(orders: Sequence[Sequence[int]] | NDArray[np.integer]) -> Found:
    """Pack a list of orders, or the rows of an array. ``n_rows`` is not filled."""
    if isinstance(orders, np.ndarray):
        n_cols, columns = np.full(len(orders), orders.shape[1]), orders.ravel()
    else:
        n_cols, columns = np.array(list(map(len, orders))), np.fromiter(chain(*orders), np.int16)
    return empty_found(len(orders))._replace(
        n_cols=n_cols.astype(np.int32), columns=columns.astype(np.int16)
    )


def join_found(parts: Sequence[Found]) -> Found:
    return Found(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


class Shapes(NamedTuple):
    """How many results there are of each size."""

    n_rows: Indices
    n_cols: Indices
    counts: Indices


def shapes_of(found: Found) -> Shapes:
    """Count the results of each shape."""
    width = int(found.n_cols.max(initial=0)) + 1
    counts = np.bincount(found.n_rows * np.int64(width) + found.n_cols)
    shapes = np.flatnonzero(counts)
    return Shapes(*np.divmod(shapes, width), counts[shapes])


def filled_cells(counts: Indices) -> Shapes:
    """The shapes in a table of rows x columns."""
    n_rows, n_cols = np.nonzero(counts)
    return Shapes(n_rows, n_cols, counts[n_rows, n_cols])


class Span(NamedTuple):
    """The walk from the node ``start`` on, until that path's item at a level reaches ``stop``."""

    start: Indices
    stop: Indices


RESULTS, CELLS, WORK = range(3)
COUNTED_ROWS = 257
"""Orders with fewer rows are counted in a table."""


class ResultBuffer(NamedTuple):
    """Room for one unit's results, and its budget."""

    room: Found
    used: Indices
    """What is used so far, at the positions ``RESULTS``, ``CELLS`` and ``WORK``."""
    budget: int
    counts: Indices
    """Columns x rows. Results that are only counted come here, unless they have too many rows."""

    def is_half_spent(self) -> bool:
        """Whether a new walk had better wait for a new output."""
        limits = (len(self.room.n_cols), len(self.room.columns), 2 * self.budget)
        return any(2 * used >= limit for used, limit in zip(self.used, limits, strict=True))

    def found(self) -> Found:
        size, room = self.used[RESULTS], self.room
        columns = room.columns[: self.used[CELLS]]
        return Found(room.n_rows[:size], room.n_cols[:size], columns, room.groups[:size])

    def shapes(self) -> Shapes:
        """Count the results of each shape. A shape may be listed twice."""
        parts = filled_cells(self.counts.reshape(-1, COUNTED_ROWS).T), shapes_of(self.found())
        return Shapes(*map(np.concatenate, zip(*parts, strict=True)))


def make_buffer(budget: int, size: int, n_cols: int, group_size: int = 0) -> ResultBuffer:
    room = empty_found(size, 16 * size + 2 * n_cols, group_size)
    counts = np.zeros((n_cols + 1) * COUNTED_ROWS, np.int64)
    return ResultBuffer(room, np.zeros(3, np.int64), budget, counts)


@inlined
def is_spent(output: ResultBuffer, longest: int) -> bool:
    """Whether the budget is used up, or the room for one more order of ``longest`` columns."""
    return (
        (at(output.used, WORK) >= output.budget)
        | (at(output.used, RESULTS) == len(output.room.n_cols))
        | (at(output.used, CELLS) + longest > len(output.room.columns))
    )


@inlined
def append_shape(output: ResultBuffer, n_rows: int, n_cols: int) -> None:
    index = at(output.used, RESULTS)
    put(output.room.n_rows, index, n_rows)
    put(output.room.n_cols, index, n_cols)
    put(output.used, RESULTS, index + 1)


@inlined
def append_order(output: ResultBuffer, order: Shorts, n_cols: int) -> None:
    first = at(output.used, CELLS)
    for position in range(n_cols):
        put(output.room.columns, first + position, at(order, position))
    put(output.used, CELLS, first + n_cols)


SPARE_ROWS = 4
_TOP_BIT = np.iinfo(np.int64).min
_ODD_BITS = np.uint64(0xAAAA_AAAA_AAAA_AAAA).astype(np.int64)


class Members(NamedTuple):
    """For each order, lists laid end to end. Rows are positions in the matrix."""

    columns: Shorts
    """The orders, turned so that most of their rows rise."""
    rows: Ints
    mirrored: Ints
    n_mirrored: Ints
    groups: Ints


class Trail(NamedTuple):
    """The rows of each prefix of the last order, as the words of a bitset that are not zero.

    Searches report orders sorted, so the next order mostly starts the same way.
    """

    words: Indices
    bits: Words
    n_words: Indices
    order: Shorts


class Followers:
    """Counts and lists the rows of a matrix that follow given orders."""

    def __init__(self, rows: Ranks | Panel, *, mirror: bool) -> None:
        self.panel = rows if isinstance(rows, Panel) else make_panel(rows)
        self._mirror = mirror

    def counted(self, found: Found) -> Found:
        """The same orders with ``n_rows`` filled in."""
        found = found._replace(n_rows=np.empty(found.size, np.int32))
        _count(self.panel, found, make_trail(self.panel, found))
        return found

    def members(self, found: Found) -> Members:
        """List the rows of each order. ``n_rows`` must be filled."""
        total = found.n_rows.sum()
        members = Members(
            found.columns.copy(),
            np.empty(total + SPARE_ROWS, np.int32),
            np.empty(total // 2 + SPARE_ROWS if self._mirror else 0, np.int32),
            np.zeros(found.size, np.int32),
            np.sort(found.groups, axis=1).ravel() >> int(self._mirror),
        )
        _list(self.panel, found, self._mirror, make_trail(self.panel, found), members)
        return members._replace(
            rows=members.rows[:total], mirrored=members.mirrored[: members.n_mirrored.sum()]
        )


def make_trail(panel: Panel, found: Found) -> Trail:
    shape = (found.n_cols.max(initial=1), panel.rank.shape[1] // WORD)
    trail = Trail(
        np.empty(shape, np.int64),
        np.empty(shape, np.int64),
        np.empty(shape[0], np.int64),
        np.full(shape[0] + 1, -1, np.int16),
    )
    trail.words[0], trail.bits[0], trail.n_words[0] = np.arange(shape[1]), -1, shape[1]
    return trail


@inlined
def follow(panel: Panel, order: Shorts, trail: Trail) -> None:
    shared = 0
    while shared < len(order) and order[shared] == trail.order[shared]:
        shared += 1
    for level in range(max(shared, 1), len(order)):
        low, high, n_kept = at(order, level - 1), at(order, level), 0
        words, bits = pointer(trail.words, (level - 1, 0)), pointer(trail.bits, (level - 1, 0))
        kept_words, kept_bits = pointer(trail.words, (level, 0)), pointer(trail.bits, (level, 0))
        for slot in range(at(trail.n_words, level - 1)):
            word = at(words, slot)
            rows = at(bits, slot) & stepping_rows(panel, low, high, word)
            put(kept_words, n_kept, word)
            put(kept_bits, n_kept, rows)
            n_kept += rows != 0
        trail.n_words[level] = n_kept
    for level in range(shared, len(order)):
        trail.order[level] = order[level]
    trail.order[len(order)] = -1


@inlined
def _count_bits(trail: Trail, level: int, mask: int) -> int:
    n_bits = 0
    for slot in range(trail.n_words[level]):
        n_bits += popcount(trail.bits[level, slot] & mask)
    return n_bits


@inlined
def list_bits(trail: Trail, level: int, mask: int, shift: int, rows: Ints, end: int) -> int:
    """Add the rows to a list, which needs room for ``SPARE_ROWS`` more. Return its new end."""
    for slot in range(at(trail.n_words, level)):
        bits, first = at(trail.bits, (level, slot)) & mask, at(trail.words, (level, slot)) * WORD
        place, end = end, end + popcount(bits)
        # Writing a few too many is quicker than a branch for each, which could not be predicted.
        while True:
            for ahead in range(SPARE_ROWS):
                put(rows, place + ahead, first + lowest_bit(bits | _TOP_BIT) >> shift)
                bits &= bits - 1
            place += SPARE_ROWS
            if not bits:
                break
    return end


@kernel
def _count(panel: Panel, found: Found, trail: Trail) -> None:
    start = 0
    for index, n_cols in enumerate(found.n_cols):
        follow(panel, found.columns[start : start + n_cols], trail)
        found.n_rows[index] = _count_bits(trail, n_cols - 1, -1)
        start += n_cols


@kernel
def _list(panel: Panel, found: Found, mirror: bool, trail: Trail, members: Members) -> None:
    start = rows_end = mirrored_end = 0
    for index, n_cols in enumerate(found.n_cols):
        order, last = found.columns[start : start + n_cols], n_cols - 1
        follow(panel, order, trail)
        rows_end = list_bits(trail, last, -1, np.int64(mirror), members.rows, rows_end)
        if mirror:
            # Falling rows are the odd ones. If they are half, the first row decides.
            n_falling, falling = _count_bits(trail, last, _ODD_BITS), _ODD_BITS
            if 2 * n_falling + (lowest_bit(trail.bits[last, 0]) & 1) > found.n_rows[index]:
                n_falling, falling = found.n_rows[index] - n_falling, ~falling
                for position in range(n_cols):
                    members.columns[start + position] = order[last - position]
            members.n_mirrored[index] = n_falling
            mirrored_end = list_bits(trail, last, falling, 1, members.mirrored, mirrored_end)
        start += n_cols
