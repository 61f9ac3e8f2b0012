"""A quick guess at the orders with the most rows, which gives the exact search a bar to beat.

The *beam* keeps the best orders found so far of each length. An order gains a column in any of its
gaps, or loses one, so each length feeds both of its neighbours.
"""

from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ordomics.biclusters.exact.anchors import GeneSubset
from ordomics.engine.deadline import check_time
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import Followers, Found, Ints, orders_found
from ordomics.engine.kernels.growth import grow_groups, tally_insertions
from ordomics.engine.kernels.pair_screen import PairScreen
from ordomics.engine.kernels.ranks import Indices, Shorts, make_panel

MIN_ROWS = 2
"""One row follows orders of every length, so a bicluster needs two."""

_MAX_STEPS = 50_000
_MAX_TALLIES = 2**20  # So many are made and sorted at once.
_ORDERS_PER_TASK = 64
_GROUP_ROWS = 12


class Breadth(NamedTuple):
    """How hard a beam looks."""

    width: int
    """The orders of each length that are changed in every way."""
    n_pairs: int
    n_rounds: int


NARROW, WIDE = Breadth(24, 3, 1), Breadth(1000, 100, 3)


class Beam:
    """The best orders that are known of each length. Of equals, the lowest columns come first."""

    def __init__(self, subset: GeneSubset, executor: Executor, *, size: int) -> None:
        """``size`` orders are kept of each length."""
        self._subset, self._executor, self._size = subset, executor, size
        self._followers = Followers(subset.ranks, mirror=subset.mirror)
        # The required gene rises along every order here. Its mirrored row is not needed.
        self._gene = subset.ranks.take(subset.rows[:1]) if subset.has_required_gene else None
        self._orders: dict[int, Shorts] = {}
        self._n_rows: dict[int, Ints] = {}
        self._grown: set[bytes] = set()
        self._shrunk: set[bytes] = set()

    def best(self, length: int, count: int) -> Found:
        """Up to ``count`` orders of this length, most rows first."""
        orders = self._orders.get(length, np.empty((0, length), np.int16))[:count]
        return orders_found(orders)._replace(n_rows=self.n_rows(length)[:count])

    def n_rows(self, length: int) -> Ints:
        return self._n_rows.get(length, np.empty(0, np.int32))

    def most_rows(self, length: int) -> int:
        return int(self.n_rows(length).max(initial=0))

    def offer(self, orders: Shorts, n_rows: Ints) -> None:
        """Keep the best of these orders, which all have one length."""
        length = orders.shape[1]
        picks = _highest(n_rows, 2 * self._size, self._admission(length))
        orders, n_rows = orders[picks], n_rows[picks]
        if not len(orders):
            return
        if self._subset.mirror and self._gene is None:
            orders = np.where(orders[:, :1] > orders[:, -1:], orders[:, ::-1], orders)
        orders = np.concatenate((self._orders.get(length, orders[:0]), orders))
        n_rows = np.concatenate((self.n_rows(length), n_rows))
        # Bytes in this order sort as the numbers do.
        _, distinct = np.unique(_as_keys(orders.astype(">i2")), return_index=True)
        kept = distinct[np.argsort(-n_rows[distinct], kind="stable")[: self._size]]
        self._orders[length], self._n_rows[length] = orders[kept], n_rows[kept]

    def explore(
        self, breadth: Breadth, max_cols: int, best_pair: Shorts | None, max_work: float
    ) -> None:
        """Look for orders of up to ``max_cols`` columns, less broadly if that would cost too much.

        ``best_pair`` is that of a `PairScan` of the subset, if there was one.
        """
        self._executor.progress.start("Looking for good orders")
        ranks, genes = self._subset.ranks, self._subset.genes
        # A move finds an order's rows, and then tries every column in every gap.
        per_width = max_cols * (ranks.n_rows // 8 + 4 * max_cols * ranks.rank.shape[1])
        width = int(np.clip(max_work / (per_width * breadth.n_rounds), 1, breadth.width))
        n_pairs = int(np.clip(32 * max_work / (ranks.n_rows * ranks.n_cols**2), 1, breadth.n_pairs))
        self._size = max(self._size, width)
        self._start_from_steps()
        if best_pair is not None:
            genes = genes[np.argsort(-best_pair, kind="stable")]
        self._start_from_pairs(genes[:n_pairs])
        for _ in range(breadth.n_rounds):
            self.sweep(width, max_cols)

    def sweep(self, width: int, max_cols: int) -> None:
        """Shorten the best orders from the longest down, and then lengthen them again."""
        for length in range(max(self._orders, default=0), 2, -1):
            self.shrink(length, width // 4 + 1 if length <= max_cols + 1 else 1)
        for length in range(2, max_cols):
            self.grow(length, width)

    def _start_from_steps(self) -> None:
        """Try the orders of two columns, or a sample of them."""
        n_cols = self._subset.ranks.n_cols
        if n_cols**2 <= _MAX_STEPS:
            steps = np.array(list(permutations(range(n_cols), 2)), np.int16).reshape(-1, 2)
        else:
            steps = np.random.default_rng(0).integers(n_cols, size=(_MAX_STEPS, 2), dtype=np.int16)
        if self._gene is not None:
            steps = steps[self._gene.rank[0, steps[:, 1]] >= self._gene.above[0, steps[:, 0]]]
        self._count_and_offer(steps)

    def _start_from_pairs(self, genes: Indices) -> None:
        """Try the longest orders of these genes with their best partners, and with more rows.

        Growing from short orders would miss them, as those are led by larger sets of rows.
        """
        ranks, stride = self._subset.ranks, 1 + self._subset.mirror
        rows = stride * genes
        if self._gene is None:
            lengths = PairScreen(ranks).lengths(rows, range(ranks.n_rows))
            lengths[np.arange(len(rows)), rows] = 0
            pairs = np.column_stack((rows, lengths.argmax(axis=1)))
        else:
            [lengths] = PairScreen(ranks).lengths(self._subset.rows[:1], range(ranks.n_rows))
            partners = np.argsort(-lengths, kind="stable")[: len(genes) + 1]
            pairs = np.column_stack((np.full(len(partners), self._subset.rows[0]), partners))
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]

        def grow(pair: Indices) -> Found:
            check_time()
            return grow_groups(ranks, self._followers.panel, pair[None], _GROUP_ROWS)

        by_length: dict[int, list[tuple[int, ...]]] = {}
        for found in self._executor.map(grow, pairs):
            for order in found.orders():
                by_length.setdefault(len(order), []).append(order)
        for length, orders in by_length.items():
            if length >= 2:
                self._count_and_offer(np.array(orders, np.int16))

    def grow(self, length: int, width: int) -> None:
        """Give each of the best ``width`` orders of this length a column more, in every way."""
        orders, bar = self._untried(length, width, self._grown), self._admission(length + 1)
        ranks, gene = self._subset.ranks, self._gene

        def insert(some: Shorts) -> tuple[Shorts, Ints]:
            tallies = tally_insertions(ranks, self._followers.panel, some)
            if gene is not None:
                tallies *= tally_insertions(gene, make_panel(gene), some)
            picks = _highest(tallies.ravel(), 2 * self._size, bar)
            parents, gaps, columns = np.unravel_index(picks, tallies.shape)
            longer = np.empty((len(picks), length + 1), np.int16)
            is_new = np.arange(length + 1) == gaps[:, None]
            longer[is_new], longer[~is_new] = columns, some[parents].ravel()
            return longer, tallies.ravel()[picks]

        self._in_tasks(insert, orders, (length + 1) * ranks.rank.shape[1])

    def shrink(self, length: int, width: int) -> None:
        """Take a column from each of the best ``width`` orders of this length, in every way."""
        is_kept = ~np.eye(length, dtype=bool)[::-1]

        def delete(some: Shorts) -> tuple[Shorts, Ints]:
            shorter = np.broadcast_to(some[:, None], (len(some), length, length))[:, is_kept]
            shorter = shorter.reshape(-1, length - 1)
            return shorter, self._followers.counted(orders_found(shorter)).n_rows

        self._in_tasks(delete, self._untried(length, width, self._shrunk), length**2)

    def _in_tasks(
        self, move: Callable[[Shorts], tuple[Shorts, Ints]], orders: Shorts, cells_each: int
    ) -> None:
        check_time()
        size = int(np.clip(_MAX_TALLIES // cells_each, 1, _ORDERS_PER_TASK))
        tasks = [orders[first : first + size] for first in range(0, len(orders), size)]
        for moved in self._executor.map(move, tasks) if len(tasks) > 1 else map(move, tasks):
            check_time()
            self.offer(*moved)

    def _untried(self, length: int, width: int, tried: set[bytes]) -> Shorts:
        orders = self._orders.get(length, np.empty((0, length), np.int16))[:width]
        keys = _as_keys(orders).tolist()
        is_new = np.array([key not in tried for key in keys], bool)
        tried.update(keys)
        return orders[is_new]

    def _admission(self, length: int) -> int:
        """The rows that an order needs to get in."""
        n_rows = self.n_rows(length)
        return int(n_rows[-1]) + 1 if len(n_rows) >= self._size else MIN_ROWS

    def _count_and_offer(self, orders: Shorts) -> None:
        self.offer(orders, self._followers.counted(orders_found(orders)).n_rows)


def _highest(n_rows: Ints, count: int, bar: int) -> Indices:
    """The positions of the ``count`` highest that reach the bar. Of equals, the first are taken."""
    picks = np.flatnonzero(n_rows >= bar)
    if len(picks) > count:
        picks = picks[n_rows[picks] >= np.partition(n_rows[picks], -count)[-count]]
    return picks[np.argsort(-n_rows[picks], kind="stable")[:count]]


def _as_keys(orders: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(orders).view(f"V{2 * orders.shape[1]}").ravel()
