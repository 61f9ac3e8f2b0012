"""Seeds for tall biclusters: a beam search that inserts columns anywhere in an order."""

import math
from functools import partial

import numpy as np

from ordomics.opsm.discovery.space import Order, Space, with_insertions
from ordomics.opsm.kernels.found import Found, Ints, orders_found
from ordomics.opsm.kernels.ranks import Shorts
from ordomics.opsm.null.scorer import OrderScorer
from ordomics.opsm.parallel.executor import Executor

_LEVEL_BUDGET = 60_000_000  # In vector operations.
_MOST_WIDTH = 3000
_LEAST_WIDTH = 24
# Short orders need a wide beam, since a bicluster hardly shows in them. Long ones do not.
_WIDE_UP_TO = 5
_MOST_COLS = 12
_SEEDS_PER_LEVEL = 4
_PARTS = 4


class Beam:
    def __init__(self, null: OrderScorer, executor: Executor, random: np.random.Generator) -> None:
        self._null, self._executor, self._random = null, executor, random
        self._keys = random.integers(2**63, size=(_MOST_COLS, null.n_cols), dtype=np.uint64)

    def seeds(self, space: Space, effort: float) -> list[Order]:
        """The best few orders of each length. ``effort`` scales the beam's width."""
        n_cols = space.ranks.n_cols
        pairs = np.argwhere(np.tri(n_cols, k=-1) if space.mirror else 1 - np.eye(n_cols))
        orders = self._random.permutation(pairs).astype(np.int16)
        n_rows, seeds = np.full(len(orders), space.ranks.n_rows // 2), []
        while len(orders) and orders.shape[1] < min(_MOST_COLS, n_cols):
            parents = orders[: self._width(space, n_rows, orders.shape[1], effort)]
            parents = parents[np.lexsort(parents.T[::-1])]
            per_gap = int(np.clip(effort * _MOST_WIDTH / len(parents) / orders.shape[1], 2, 8))
            parts = self._executor.map(
                partial(self._children, space, per_gap),
                np.array_split(parents, min(_PARTS, len(parents))),
            )
            orders, n_rows, bounds = map(np.concatenate, zip(*parts, strict=True))
            best = np.argsort(bounds, kind="stable")
            best = best[np.sort(np.unique(self._hashes(orders[best], space), return_index=True)[1])]
            orders, n_rows = orders[best], n_rows[best]
            seeds += _unlike(orders[:200].tolist())
        return seeds

    def _width(self, space: Space, n_rows: Ints, n_cols: int, effort: float) -> int:
        padded = space.ranks.rank.shape[1]
        work = np.cumsum(n_rows * ((n_cols + 1) * padded / 16) + space.ranks.n_rows / 16)
        share = effort / 3 ** max(n_cols - _WIDE_UP_TO, 0)
        width = min(int(np.searchsorted(work, share * _LEVEL_BUDGET)), share * _MOST_WIDTH)
        return max(math.ceil(width), _LEAST_WIDTH)

    def _children(self, space: Space, per_gap: int, parents: Shorts) -> tuple[np.ndarray, ...]:
        """The best of each gap: the overall best would all be extreme columns at either end."""
        tallies = space.insertions(parents)
        parent, gap = np.indices(tallies.shape[:2]).reshape(2, -1)
        picks = []
        for _ in range(per_gap):
            column = tallies.argmax(axis=2).ravel()
            picks.append((parent, gap, column, tallies[parent, gap, column]))
            tallies[parent, gap, column] = 0
        parent, gap, column, n_rows = np.stack(picks, axis=2).reshape(4, -1)
        kept = n_rows >= 2
        orders = with_insertions(parents[parent[kept]], gap[kept], column[kept])
        found: Found = orders_found(orders)._replace(n_rows=n_rows[kept].astype(np.int32))
        return orders, found.n_rows, self._null.log_bound(found)

    def _hashes(self, orders: Shorts, space: Space) -> np.ndarray:
        if space.mirror:
            orders = np.where(orders[:, :1] < orders[:, -1:], orders, orders[:, ::-1])
        return self._keys[np.arange(orders.shape[1]), orders].sum(axis=1)


def _unlike(orders: list[list[int]]) -> list[Order]:
    """The first few that share under half of their columns with an earlier one."""
    picked: list[Order] = []
    for order in orders:
        if all(2 * len(set(order).intersection(other)) < len(order) for other in picked):
            picked.append(tuple(order))
            if len(picked) == _SEEDS_PER_LEVEL:
                break
    return picked
