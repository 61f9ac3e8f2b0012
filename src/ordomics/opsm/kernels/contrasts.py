"""For each column, the later column whose order with it best tells one class of rows from the rest.

Rows are samples and columns are genes here. A row votes +1 if it steps from a to b, -1 if it steps
from b to a, and 0 on a tie or a missing cell.
"""

from typing import NamedTuple

import numpy as np

from ordomics.opsm.kernels.found import Ints
from ordomics.opsm.kernels.jit import inlined, kernel
from ordomics.opsm.kernels.ranks import Indices, Ranks, Shorts
from ordomics.opsm.kernels.simd import (
    WORD,
    aligned_empty,
    bits_at_least,
    convert,
    load,
    lowest_bit,
    splat,
    store,
    where_at_least,
)

MOST_ROWS = np.iinfo(np.int16).max
BARRED = -(2**29)
"""The ``fitness`` of a column that may not be a partner."""


class Contrasts(NamedTuple):
    """A pair scores the weighted votes of the classes, plus ``lift[b] - lift[a]``."""

    ranks: Ranks
    """Rows are sorted by class."""
    above: Shorts
    """Columns x rows, as is ``below``."""
    below: Shorts
    """The number of cells of its row that are lower than each; 0 for a missing one."""
    class_ends: Indices
    weights: Ints
    """Contrasts x classes."""
    lift: Ints
    """Contrasts x padded columns."""
    fitness: Ints
    """For each padded column, 0 or `BARRED`."""


class Partners(NamedTuple):
    """Contrasts x anchors."""

    strength: Ints
    """The size of the best score. It is 0 where the anchor has no partner."""
    column: Ints
    rises: Ints
    """Whether the score is positive, so that the contrast's class steps from anchor to partner."""


def cells_below(ranks: Ranks) -> Shorts:
    """For `Contrasts`."""
    below = np.zeros((ranks.n_cols, ranks.n_rows), np.int16)
    _fill_below(ranks, below)
    return below


@kernel
def _fill_below(ranks: Ranks, below: Shorts) -> None:
    for row in range(len(ranks.rank)):
        n_below = 0
        for position, column in enumerate(ranks.ascending[row, : ranks.n_present[row]]):
            below[column, row] = n_below
            if ranks.above[row, column] == position + 1:
                n_below = position + 1


def best_partners(contrasts: Contrasts, anchors: Indices) -> Partners:
    """``anchors`` ascend. Draws go to the lowest column."""
    best = Partners(*np.zeros((3, len(contrasts.weights), len(anchors)), np.int32))
    tile = aligned_empty((contrasts.ranks.n_rows, WORD), np.int16)
    votes = aligned_empty((len(contrasts.class_ends) + 1, WORD), np.int32)
    _scan(contrasts, anchors, tile, votes, best)
    return best


@inlined
def _count_votes(contrasts: Contrasts, anchor: int, tile: Shorts, votes: Ints) -> None:
    aboves, belows = contrasts.above[anchor], contrasts.below[anchor]
    # Without its sign, a missing cell's rank is the highest, so it neither rises nor falls.
    unsigned, one, first = tile.view(np.uint16), splat(np.int16(1), WORD), 0
    for label, end in enumerate(contrasts.class_ends):
        rises = stays = splat(np.int16(0), WORD)
        for row in range(np.uint64(first), np.uint64(end)):
            rises += where_at_least(load(tile, (row, 0), WORD), aboves[row], one)
            stays += where_at_least(load(unsigned, (row, 0), WORD), belows[row], one)
        store(votes, (label, 0), convert(rises - (end - first) + stays, np.int32))
        first = end


@kernel
def _scan(
    contrasts: Contrasts, anchors: Indices, tile: Shorts, votes: Ints, best: Partners
) -> None:
    ranks, n_classes = contrasts.ranks, len(contrasts.class_ends)
    for first in range(anchors[0] - anchors[0] % WORD, ranks.n_cols, WORD):
        for row in range(len(tile)):
            store(tile, (row, 0), load(ranks.rank, (row, first), WORD))
        fitness = load(contrasts.fitness, (first,), WORD)
        for index, anchor in enumerate(anchors):
            if anchor + 1 >= first + WORD:
                break
            _count_votes(contrasts, anchor, tile, votes)
            later = -1 << max(anchor + 1 - first, 0)
            for contrast in range(len(contrasts.weights)):
                scores = load(contrasts.lift, (contrast, first), WORD)
                scores = scores - contrasts.lift[contrast, anchor]
                for label in range(n_classes):
                    scores += load(votes, (label, 0), WORD) * contrasts.weights[contrast, label]
                to_beat = best.strength[contrast, index] + 1
                lanes = bits_at_least(fitness + scores, to_beat)
                lanes = later & (lanes | bits_at_least(fitness - scores, to_beat))
                if lanes:
                    store(votes, (n_classes, 0), scores)
                while lanes:
                    lane = lowest_bit(lanes)
                    lanes &= lanes - 1
                    score = votes[n_classes, lane]
                    if abs(score) > best.strength[contrast, index]:
                        best.strength[contrast, index] = abs(score)
                        best.column[contrast, index] = first + lane
                        best.rises[contrast, index] = score > 0
