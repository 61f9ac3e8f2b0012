"""The best few of many scores: the head of each line, and each row's nearest rows.

A score and its place are packed into one integer, so that the lowest key is the best score, and
the earlier place wins a tie. With ``mirror``, a score counts by its size alone.
"""

from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Singles
from ordomics.engine.kernels.found import Ints
from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import Indices, Words
from ordomics.engine.kernels.simd import (
    at,
    below,
    bits_at_least,
    load,
    lowest_bit,
    maximum,
    minimum,
    popcount,
    put,
    splat,
    store,
)

_LANES = 32
_SIZE = 2**31 - 1
"""The bits of a single-precision number without its sign. As an integer, they keep its order."""
_MAX_FOLDS = 32


def best_keys(scores: Singles, counts: Indices, *, mirror: bool) -> Words:
    """The keys of the ``counts`` highest scores of each line, best first, and line after line.

    No count may exceed the length of a line.
    """
    bits = np.ascontiguousarray(scores, np.float32).view(np.int32)
    keys, ends = np.empty(bits.size, np.int64), np.zeros(len(bits) + 1, np.int64)
    _list_candidates(bits, counts, mirror - 1, np.empty(bits.shape[1], np.int32), keys, ends)
    heads = [keys[:0]]
    for start, end, count in zip(ends.tolist(), ends[1:].tolist(), counts.tolist(), strict=False):
        keys[start:end].sort()
        heads.append(keys[start : start + count])
    return np.concatenate(heads)


def unpack(keys: Words) -> tuple[Indices, Singles]:
    """The places and the scores that these keys stand for."""
    bits = np.abs(keys >> 32) | (keys & 1) << 31
    return (keys & 2**32 - 1) >> 1, bits.astype(np.uint32).view(np.float32)


def highest(scores: Singles, count: int, *, mirror: bool = False) -> Indices:
    """The positions of each line's ``count`` highest scores, best first."""
    keys = best_keys(scores, np.full(len(scores), count), mirror=mirror)
    return unpack(keys)[0].reshape(len(scores), count)


@inlined
def _levels(bits: Ints, line: int, first: int, signed: int) -> object:
    """Integers in the order of some scores. ``signed`` is -1, or 0 to go by size."""
    cells = load(bits, (line, first), _LANES)
    flips = below(cells, 0) & signed
    return ((cells & _SIZE) ^ flips) - flips


@inlined
def _key(bits: int, place: int, signed: int) -> int:
    flip = bits >> 63 & signed
    return flip - (bits & _SIZE ^ flip) << 32 | place << 1 | (bits < 0)


@inlined
def _bar(bits: Ints, line: int, count: int, signed: int, maxima: Ints) -> int:
    """A level that ``count`` scores of a line reach, and few more. Maxima are quick to count."""
    folds = min(max(bits.shape[1] // (8 * count + _LANES), 1), _MAX_FOLDS)
    length = bits.shape[1] // (folds * _LANES) * _LANES
    if length < count:
        return -_SIZE
    for first in range(0, length, _LANES):
        top = _levels(bits, line, first * folds, signed)
        for fold in range(1, folds):
            top = maximum(top, _levels(bits, line, first * folds + fold * _LANES, signed))
        store(maxima, (first,), top)
    low, high = -_SIZE, _SIZE
    while low < high:
        middle, n_reached = low + high + 1 >> 1, 0
        for first in range(0, length, _LANES):
            n_reached += popcount(bits_at_least(load(maxima, (first,), _LANES), middle))
        if n_reached < count:
            high = middle - 1
        elif n_reached > count + count // 8:
            low = middle
        else:
            return middle
    return low


@kernel
def _list_candidates(
    bits: Ints, counts: Indices, signed: int, maxima: Ints, keys: Words, ends: Indices
) -> None:
    end, whole = 0, bits.shape[1] - bits.shape[1] % _LANES
    for line in range(len(bits)):
        bar = _bar(bits, line, max(counts[line], 1), signed, maxima)
        for first in range(0, whole, _LANES):
            reached = bits_at_least(_levels(bits, line, first, signed), bar)
            while reached:
                place = first + lowest_bit(reached)
                put(keys, end, _key(at(bits, (line, place)), place, signed))
                end, reached = end + 1, reached & reached - 1
        for place in range(whole, bits.shape[1]):
            put(keys, end, _key(at(bits, (line, place)), place, signed))
            end += 1
        ends[line + 1] = end


class Offers(NamedTuple):
    """Keys that may belong among the best of their owners."""

    owners: Indices
    keys: Words


def make_offers(tile: Singles, corner: tuple[int, int], worst: Words, *, mirror: bool) -> Offers:
    """Offer each score in a tile of a symmetric matrix to its line, and to its place's line.

    A line is offered only the scores that are as high as its ``worst`` key's.
    """
    offers = Offers(*np.empty((2, 2 * tile.size), np.int64))
    bars = (-(worst >> 32)).astype(np.int32)
    count = _offer(tile.view(np.int32), *corner, bars, mirror - 1, offers)
    return Offers(offers.owners[:count].copy(), offers.keys[:count].copy())


@kernel
def _offer(bits: Ints, top: int, left: int, bars: Ints, signed: int, offers: Offers) -> int:
    count, width = 0, bits.shape[1]
    for line in range(len(bits)):
        bar = splat(bars[top + line], _LANES)
        for first in range(0, width, _LANES):
            if first + _LANES <= width:
                lower = minimum(load(bars, (left + first,), _LANES), bar)
                reached = bits_at_least(_levels(bits, line, first, signed), lower)
            else:
                reached = (1 << width - first) - 1
            while reached:
                place = first + lowest_bit(reached)
                score, reached = at(bits, (line, place)), reached & reached - 1
                for owner, other in ((top + line, left + place), (left + place, top + line)):
                    key = _key(score, other, signed)
                    put(offers.owners, count, owner)
                    put(offers.keys, count, key)
                    count += -(key >> 32) >= at(bars, owner)
    return count


@kernel
def take_offers(offers: Offers, best: Words) -> None:
    """Sort each key into its owner's line of ``best``, whose last key then drops out."""
    for index in range(len(offers.keys)):
        owner, key, place = at(offers.owners, index), at(offers.keys, index), best.shape[1] - 1
        if key < at(best, (owner, place)):
            while place and key < at(best, (owner, place - 1)):
                put(best, (owner, place), at(best, (owner, place - 1)))
                place -= 1
            put(best, (owner, place), key)


@kernel
def sum_rows(rows: Singles, picks: Indices, signs: Singles, starts: Indices, sums: Singles) -> None:
    """Add to each line of ``sums`` the rows that its part of ``picks`` names, times their signs."""
    for line in range(len(sums)):
        total = sums[line]
        for index in range(starts[line], starts[line + 1]):
            row, sign = rows[picks[index]], signs[index]
            for column in range(len(total)):
                total[column] += sign * row[column]


class Edges(NamedTuple):
    """For each list, the members before its edge, and how sharp that is."""

    counts: Indices
    sharpness: Floats


class EdgeRule(NamedTuple):
    """For each number of members: how many are compared with as many outsiders, and the weight."""

    widths: Indices
    weights: Floats


def sharpest_edges(falling: Floats, starts: Indices, limits: Indices, rule: EdgeRule) -> Edges:
    """Cut each list where its last members most exceed its first outsiders.

    ``limits`` has the least and the most members for each list. A list that is too short for the
    least has a sharpness of 0.
    """
    edges = Edges(limits[:, 0].copy(), np.zeros(len(limits)))
    _cut(falling, starts, limits, rule, np.zeros(len(falling) + 1), edges)
    return edges


@kernel
def _cut(
    falling: Floats, starts: Indices, limits: Indices, rule: EdgeRule, totals: Floats, edges: Edges
) -> None:
    for line in range(len(limits)):
        own = falling[starts[line] : starts[line + 1]]
        for place in range(len(own)):
            totals[place + 1] = totals[place] + own[place]
        for count in range(limits[line, 0], limits[line, 1] + 1):
            width = rule.widths[count]
            if count + width > len(own):
                break
            gap = (2 * totals[count] - totals[count - width] - totals[count + width]) / width
            sharpness = gap * rule.weights[count]
            if count == limits[line, 0] or sharpness > edges.sharpness[line]:
                edges.counts[line] = count
                edges.sharpness[line] = sharpness
