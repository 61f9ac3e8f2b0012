"""How much of an order each row follows."""

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.jit import kernel
from ordomics.opsm.kernels.ranks import ABSENT, Ranks, Shorts


def followed_parts(ranks: Ranks, order: Shorts, most_broken: int) -> NDArray[np.bool_]:
    """Rows x positions: a longest part of the order that the row follows.

    Rows that break the order in over ``most_broken`` cells get no part at all.
    """
    kept = np.zeros((ranks.n_rows, len(order)), np.bool_)
    _mark_parts(ranks, order, most_broken, np.empty((2, len(order)), np.int16), kept)
    return kept


@kernel
def _mark_parts(
    ranks: Ranks, order: Shorts, most_broken: int, scratch: Shorts, kept: NDArray[np.bool_]
) -> None:
    # Patience sorting: floors[n] is the lowest rank that can follow a part of n + 1 cells.
    floors, pile_of = scratch[0], scratch[1]
    for row in range(len(kept)):
        length = 0
        for position, column in enumerate(order):
            rank, pile = ranks.rank[row, column], length
            while pile and floors[pile - 1] > rank:
                pile -= 1
            pile_of[position] = -1 if rank == ABSENT else pile
            if rank != ABSENT:
                above = ranks.above[row, column]
                floors[pile] = above if pile == length else min(floors[pile], above)
                length = max(length, pile + 1)
            if position + 1 - length > most_broken:
                break
        else:
            ceiling = np.iinfo(np.int16).max
            for position in range(len(order) - 1, -1, -1):
                fits = ranks.above[row, order[position]] <= ceiling
                if length and pile_of[position] == length - 1 and fits:
                    kept[row, position] = True
                    ceiling, length = ranks.rank[row, order[position]], length - 1
