"""Which cells the biclusters so far explain, and whether another one adds to them."""

import numpy as np

from ordomics.opsm.discovery.members import LOG_ALPHA, Candidate
from ordomics.opsm.discovery.space import LEAST_COLS, Order, Space, cells_of
from ordomics.opsm.kernels.chance import log_tails
from ordomics.opsm.kernels.found import orders_found
from ordomics.opsm.null.scorer import OrderScorer
from ordomics.opsm.null.uniform import log_factorials

_MOST_COVERED = 0.5


class Cover:
    def __init__(self, space: Space, null: OrderScorer) -> None:
        self._stride, self._null = space.stride, null
        self._merits = np.full((space.n_genes, space.ranks.n_cols), np.inf)

    def add(self, candidate: Candidate) -> None:
        cells = cells_of(candidate.rows // self._stride, candidate.order)
        self._merits[cells] = np.minimum(self._merits[cells], candidate.merit)

    def holds(self, genes: np.ndarray, order: Order, merit: float = 0.0) -> bool:
        """Whether most of these cells are in biclusters at least as good as ``merit``."""
        return (self._merits[cells_of(genes, order)] <= merit).mean() > _MOST_COVERED

    def is_new(self, candidate: Candidate) -> bool:
        """Mostly outside the better biclusters, and significant by those cells alone.

        Otherwise a few columns of a known bicluster, padded with noise, would pass as another.
        """
        order, merit, null = candidate.order, candidate.merit, self._null
        if merit > LOG_ALPHA or self.holds(candidate.rows // self._stride, order, merit):
            return False
        n_fresh = (self._merits[cells_of(candidate.exact // self._stride, order)] > merit).sum(1)
        lengths = np.arange(LEAST_COLS, len(order) + 1)
        n_rows = (n_fresh >= lengths[:, None]).sum(axis=1)
        # A part of the order is taken to keep its share of the log of the whole order's chance.
        log_uniform = np.log(self._stride) - log_factorials(len(order))[lengths]
        found = orders_found([order])
        log_chance = null.log_chance(found) * log_uniform / log_uniform[-1]
        log_tail = log_tails(n_rows, null.n_rows, log_chance).min()
        return bool(log_tail + null.log_orders(found.n_cols)[0] <= LOG_ALPHA)
