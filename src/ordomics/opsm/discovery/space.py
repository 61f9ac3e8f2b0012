"""The matrix as ``discover`` searches it."""

from collections.abc import Sequence

import numpy as np

from ordomics.opsm.kernels.found import Followers, Found, Ints, orders_found
from ordomics.opsm.kernels.growth import tally_insertions
from ordomics.opsm.kernels.ranks import ABSENT, UNREACHABLE, Indices, Ranks, Shorts, gene_rows

Order = tuple[int, ...]

LEAST_COLS = 3


class Space:
    """With mirror, gene g is the rows 2g (upright) and 2g + 1."""

    def __init__(self, ranks: Ranks, *, mirror: bool) -> None:
        self.ranks, self.mirror, self.stride = ranks, mirror, 1 + mirror
        self.n_genes = ranks.n_rows // self.stride
        self.followers = Followers(ranks, mirror=mirror)

    def copy(self) -> "Space":
        ranks = self.ranks._replace(rank=self.ranks.rank.copy(), above=self.ranks.above.copy())
        return Space(ranks, mirror=self.mirror)

    def counted(self, orders: Sequence[Order] | Shorts) -> Found:
        return self.followers.counted(orders_found(orders))

    def genes_following(self, order: Order) -> Ints:
        return self.followers.members(self.counted([order])).rows

    def insertions(self, orders: Shorts) -> Ints:
        """Orders x gaps x columns: the genes that would follow with that column in that gap."""
        return tally_insertions(self.ranks, self.followers.panel, orders)[..., : self.ranks.n_cols]

    def hide(self, genes: Indices | Ints, order: Order) -> None:
        """Make these cells missing."""
        rows = gene_rows(genes, mirror=self.mirror)
        cells, panel = cells_of(rows, order), self.followers.panel
        self.ranks.rank[cells] = panel.rank.T[cells] = ABSENT
        self.ranks.above[cells] = panel.above.T[cells] = UNREACHABLE


def cells_of(rows: Indices | Ints, columns: Order | Indices) -> tuple[np.ndarray, np.ndarray]:
    return rows[:, None], np.asarray(columns, np.int64)


def with_insertions(orders: Shorts, gaps: Indices, columns: Indices) -> Shorts:
    """Each order with its column put into its gap."""
    is_new = np.arange(orders.shape[1] + 1) == gaps[:, None]
    longer = np.empty(is_new.shape, np.int16)
    longer[is_new], longer[~is_new] = columns, orders.ravel()
    return longer
