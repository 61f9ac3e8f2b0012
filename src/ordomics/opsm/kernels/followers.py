"""From orders back to the rows that follow them."""

from typing import NamedTuple

import numpy as np

from ordomics.opsm.kernels.found import Found, Ints
from ordomics.opsm.kernels.jit import inlined, kernel
from ordomics.opsm.kernels.ranks import (
    Indices,
    Panel,
    Ranks,
    Shorts,
    Words,
    make_panel,
    stepping_rows,
)
from ordomics.opsm.kernels.simd import WORD, lowest_bit, popcount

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
    def __init__(self, ranks: Ranks, *, mirror: bool) -> None:
        self.panel = make_panel(ranks)
        self._mirror = mirror

    def counted(self, found: Found) -> Found:
        """The same orders with ``n_rows`` filled in."""
        found = found._replace(n_rows=np.empty(found.size, np.int32))
        _count(self.panel, found, make_trail(self.panel, found))
        return found

    def members(self, found: Found) -> Members:
        total = found.n_rows.sum()
        members = Members(
            found.columns.copy(),
            np.empty(total, np.int32),
            np.empty(total // 2 + 1 if self._mirror else 0, np.int32),
            np.zeros(found.size, np.int32),
            np.sort(found.groups, axis=1).ravel() >> int(self._mirror),
        )
        _list(self.panel, found, self._mirror, make_trail(self.panel, found), members)
        return members._replace(mirrored=members.mirrored[: members.n_mirrored.sum()])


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
        words, bits = trail.words[level - 1], trail.bits[level - 1]
        kept_words, kept_bits, n_kept = trail.words[level], trail.bits[level], 0
        for slot in range(trail.n_words[level - 1]):
            rows = bits[slot] & stepping_rows(panel, order[level - 1], order[level], words[slot])
            kept_words[np.uint64(n_kept)], kept_bits[np.uint64(n_kept)] = words[slot], rows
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
    for slot in range(trail.n_words[level]):
        bits, first = trail.bits[level, slot] & mask, trail.words[level, slot] * WORD
        while bits:
            rows[np.uint64(end)] = (first + lowest_bit(bits)) >> shift
            bits &= bits - 1
            end += 1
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
            # Falling rows are the odd ones. On a draw the first row has the casting vote.
            n_falling, falling = _count_bits(trail, last, _ODD_BITS), _ODD_BITS
            if 2 * n_falling + (lowest_bit(trail.bits[last, 0]) & 1) > found.n_rows[index]:
                n_falling, falling = found.n_rows[index] - n_falling, ~falling
                for position in range(n_cols):
                    members.columns[start + position] = order[last - position]
            members.n_mirrored[index] = n_falling
            mirrored_end = list_bits(trail, last, falling, 1, members.mirrored, mirrored_end)
        start += n_cols
