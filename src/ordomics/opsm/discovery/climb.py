"""Refines an order by putting in and taking out columns, while that improves its merit."""

import math

import numpy as np

from ordomics.arrays import Floats
from ordomics.opsm.discovery.space import LEAST_COLS, Order, Space, with_insertions
from ordomics.opsm.kernels.found import Found, join_found, orders_found
from ordomics.opsm.kernels.ranks import Shorts
from ordomics.opsm.null.scorer import OrderScorer

_LOG_LEAST_FOLD = math.log(5)
_UNFIT = 1e6
_MOVES_TRIED = 12
_DELETIONS_TRIED = 4


def merits(found: Found, null: OrderScorer) -> Floats:
    """The log of the p-value, for orders with five times the rows that noise would give.

    The p-value alone favours orders so short that many of their rows follow them by accident.
    Those rank last, and the nearer to five times the better.
    """
    log_chance = null.log_chance(found)
    log_fold = np.log(np.maximum(found.n_rows, 1) / null.n_rows) - log_chance
    is_fit = (log_fold >= _LOG_LEAST_FOLD) & (found.n_rows >= 2)
    return np.where(
        is_fit, null.at_chance(found, log_chance), _UNFIT - log_fold * (found.n_rows > 1)
    )


def deletions(order: Order, space: Space) -> Found:
    """The few orders with a column less that have the most rows, most first."""
    if len(order) <= LEAST_COLS:
        return orders_found([])
    shorter = np.tile(np.array(order, np.int16), (len(order), 1))[~np.eye(len(order), dtype=bool)]
    found = space.counted(shorter.reshape(len(order), -1))
    return found.take(np.argsort(-found.n_rows, kind="stable")[:_DELETIONS_TRIED])


class Climber:
    def __init__(self, space: Space, null: OrderScorer, gene: int | None = None) -> None:
        """With ``gene``, only orders that it follows are visited."""
        self._space, self._null, self._gene = space, null, gene

    def climb(self, order: Order) -> Order:
        merit = merits(self._space.counted([order]), self._null)[0]
        while True:
            current = np.array([order], np.int16)
            shorter = deletions(order, self._space)
            moves = join_found([self._insertions(current), shorter])
            better = self._best(moves, merit)
            if better is None and shorter.size:
                # A wrong column may hold the place of a right one.
                swaps = self._insertions(shorter.columns.reshape(shorter.size, -1))
                better = self._best(swaps, merit)
            if better is None:
                return order
            order, merit = better

    def _insertions(self, orders: Shorts) -> Found:
        tallies = self._space.insertions(orders)
        flat = tallies.ravel()
        best = np.argsort(-flat, kind="stable")[:_MOVES_TRIED]
        best = best[flat[best] >= 2]
        parent, gap, column = np.unravel_index(best, tallies.shape)
        longer = with_insertions(orders[parent], gap, column)
        return orders_found(longer)._replace(n_rows=flat[best])

    def _best(self, moves: Found, to_beat: float) -> tuple[Order, float] | None:
        scores, orders = merits(moves, self._null), moves.orders()
        for move in np.argsort(scores, kind="stable"):
            if scores[move] >= to_beat - 1e-9:
                break
            if self._gene is None or self._gene in self._space.genes_following(orders[move]):
                return orders[move], scores[move]
        return None
