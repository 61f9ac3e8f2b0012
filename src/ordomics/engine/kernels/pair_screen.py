"""The length of the longest order that two rows share, for all pairs of rows.

This is the bit-parallel longest common subsequence (Crochemore et al. 2001), run for many partner
rows at once. A partner's cell has one bit, chosen by the length of the longest order that ends
there. Tied cells thus share a bit, missing cells have none, and the anchor's tied cells are one
symbol. The length is exact; with a least gap it is an upper bound.
"""

from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba import config

from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import Indices, Ranks, Shorts, Words, by_column
from ordomics.engine.kernels.simd import (
    aligned_empty,
    convert,
    load,
    popcount,
    splat,
    store,
    where_at_least,
)

_FEATURES = (
    get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
# This many partners keep the vector units busy, and still fit in their registers.
_LANES = 64 if "+avx512f" in _FEATURES else 16
_BITS = 63  # The top bit of a word takes the carry.
_ALL_BITS = 2**_BITS - 1


class _Scratch(NamedTuple):
    cell_bits: Words
    """Words x columns x partners."""
    carries: Words


class PairScreen:
    """Measures the longest order that each of some anchors shares with each of many rows."""

    def __init__(self, ranks: Ranks) -> None:
        self._ranks = ranks
        self._behind = by_column(ranks.behind, ranks.n_cols, 0)
        self._n_words = max(1, -(-int(ranks.behind.max(initial=0)) // _BITS))

    @property
    def work_per_pair(self) -> float:
        """The cost of one pair, in the vector operations by which units are budgeted."""
        return self._ranks.n_cols * self._n_words / (16 if self._n_words == 1 else 8)

    def lengths(self, anchors: Indices, partners: range) -> Shorts:
        """Return anchors x partners. Many anchors share the cost of laying out the partners."""
        first = partners.start - partners.start % _LANES
        n_tiles = -(-(partners.stop - first) // _LANES)
        n_cols = self._ranks.n_cols
        scratch = _Scratch(
            aligned_empty((self._n_words, n_cols, _LANES), np.int64),
            aligned_empty((n_cols, _LANES), np.int64),
        )
        lengths = aligned_empty((len(anchors), n_tiles * _LANES), np.int16)
        _screen(self._ranks, self._behind, anchors, first, scratch, lengths)
        return lengths[:, partners.start - first : partners.stop - first]


@inlined
def _fill_cell_bits(behind: Shorts, first_partner: int, cell_bits: Words) -> None:
    for column in range(len(behind)):
        heights = convert(load(behind, (column, first_partner), _LANES), np.int64)
        for word in range(len(cell_bits)):
            bit = heights - (1 + word * _BITS)
            bits = where_at_least(bit, 0, splat(1, _LANES) << (bit & _BITS))
            store(cell_bits, (word, column, 0), where_at_least(bit ^ -1, -_BITS, bits))


@inlined
def _sweep(ranks: Ranks, anchor: int, scratch: _Scratch, word: int, carried: bool) -> object:
    """One word's share of the length, for each partner."""
    ascending, heights = ranks.ascending[anchor], ranks.behind[anchor]
    n_present = ranks.n_present[anchor]
    unmatched = splat(_ALL_BITS, _LANES)
    position = 0
    while position < n_present:
        column = np.uint16(ascending[np.uint64(position)])
        matches = load(scratch.cell_bits, (word, column, 0), _LANES)
        position += 1
        while position < n_present:
            tied = np.uint16(ascending[np.uint64(position)])
            if heights[tied] != heights[column]:
                break
            matches |= load(scratch.cell_bits, (word, tied, 0), _LANES)
            position += 1
        total = unmatched + (unmatched & matches)
        if carried:
            if word:
                total += load(scratch.carries, (column, 0), _LANES)
            store(scratch.carries, (column, 0), total >> _BITS)
            total &= _ALL_BITS
        unmatched = total | (unmatched & (matches ^ -1))
    return convert(popcount((unmatched ^ -1) & _ALL_BITS), np.int16)


@kernel
def _screen(
    ranks: Ranks,
    behind: Shorts,
    anchors: Indices,
    first_partner: int,
    scratch: _Scratch,
    lengths: Shorts,
) -> None:
    n_words = len(scratch.cell_bits)
    for tile in range(0, lengths.shape[1], _LANES):
        _fill_cell_bits(behind, first_partner + tile, scratch.cell_bits)
        for index, anchor in enumerate(anchors):
            if n_words == 1:
                length = _sweep(ranks, anchor, scratch, 0, False)
            else:
                length = splat(np.int16(0), _LANES)
                for word in range(n_words):
                    length += _sweep(ranks, anchor, scratch, word, True)
            store(lengths, (index, tile), length)
