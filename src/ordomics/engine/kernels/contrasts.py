"""For each column, the later column whose order with it best tells one class of rows from the rest.

Rows are samples and columns are genes here. A row votes +1 if b is higher than a, -1 if it is
lower, and 0 on a tie.
"""

from typing import Any, NamedTuple

import numpy as np

from ordomics.engine.kernels.found import Ints
from ordomics.engine.kernels.jit import inlined, kernel
from ordomics.engine.kernels.ranks import Indices, Shorts
from ordomics.engine.kernels.simd import (
    WORD,
    aligned_empty,
    bits_at_least,
    convert,
    excess,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
)

MAX_ROWS = np.iinfo(np.int16).max
BARRED = -(2**29)
"""The ``fitness`` of a column that may not be a partner."""


class Contrasts(NamedTuple):
    """Each contrast sets one class against the others, starting from the first.

    A pair scores that class's weighted votes times the number of classes, less the weighted votes
    of all classes, plus ``lift[b] - lift[a]``. The votes and their sum serve every contrast.
    """

    heights: Shorts
    """Rows, sorted by class, x padded columns. None is negative."""
    by_column: Shorts
    """The same, transposed."""
    class_ends: Indices
    weights: Ints
    """For each class, the weight of one vote."""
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


def best_partners(contrasts: Contrasts, anchors: Indices) -> Partners:
    """``anchors`` ascend. Draws go to the lowest column."""
    best = Partners(*np.zeros((3, len(contrasts.lift), len(anchors)), np.int32))
    tile = aligned_empty((len(contrasts.heights), WORD), np.int16)
    votes = aligned_empty((len(contrasts.class_ends) + 1, WORD), np.int32)
    _scan(contrasts, anchors, tile, votes, best)
    return best


@inlined
def _count_votes(contrasts: Contrasts, anchor: int, tile: Shorts, votes: Ints) -> Any:
    """Fill in each class's weighted votes, and return their sum.

    The tile's heights are raised by one, so their excess, cut off at 2, is the vote plus 1.
    """
    own, two, first = contrasts.by_column[anchor], splat(np.int16(2), WORD), 0
    total = splat(np.int32(0), WORD)
    for label, end in enumerate(contrasts.class_ends):
        count = splat(np.int16(first - end), WORD)
        for row in range(np.uint64(first), np.uint64(end)):
            count += minimum(excess(load(tile, (row, 0), WORD), splat(own[row], WORD)), two)
        weighted = convert(count, np.int32) * contrasts.weights[label]
        store(votes, (label, 0), weighted)
        total += weighted
        first = end
    return total


@kernel
def _scan(
    contrasts: Contrasts, anchors: Indices, tile: Shorts, votes: Ints, best: Partners
) -> None:
    heights, n_classes = contrasts.heights, len(contrasts.class_ends)
    for first in range(anchors[0] - anchors[0] % WORD, heights.shape[1], WORD):
        for row in range(len(tile)):
            store(tile, (row, 0), load(heights, (row, first), WORD) + 1)
        fitness = load(contrasts.fitness, (first,), WORD)
        for index, anchor in enumerate(anchors):
            if anchor + 1 >= first + WORD:
                break
            total = _count_votes(contrasts, anchor, tile, votes)
            later = -1 << max(anchor + 1 - first, 0)
            for contrast in range(len(contrasts.lift)):
                scores = load(votes, (contrast, 0), WORD) * n_classes - total
                scores += load(contrasts.lift, (contrast, first), WORD)
                scores = scores - contrasts.lift[contrast, anchor]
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
