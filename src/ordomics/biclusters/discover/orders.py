"""Exact orders in discovery: as seeds for blocks that correlation misses, and as their cores."""

import functools
import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Singles
from ordomics.biclusters.discover.modules import EXACT, Module, Tasks
from ordomics.biclusters.exact.anchors import Anchors
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import Followers, Found, join_found, orders_found
from ordomics.engine.kernels.group_walk import LANES
from ordomics.engine.kernels.growth import grow_groups, in_bytes, tally_insertions
from ordomics.engine.kernels.ranks import (
    ABSENT,
    Indices,
    Ranks,
    Shorts,
    gene_rows,
    panel_of,
    rank_rows,
)

Order = tuple[int, ...]

MAX_SEEDED_CONDITIONS = 300
"""Past this, chance gives any two genes so long an order that orders are no use as seeds."""
MAX_GROUP = 7
"""Groups of exact followers are grown to this size. Correlation takes over from there."""

# These are in vector operations.
_SCREEN_BUDGET = 300_000_000
_GROWTH_BUDGET = 100_000_000
_LEVEL_BUDGET = 60_000_000

_PER_SLIP = 12
_MAX_DELETIONS = 6
_MIN_SHARE_SCREENED = 0.25
_MAX_PAIRS = 600
_MAX_WIDTH = 3000
_MIN_WIDTH = 24
# A block hardly shows in short orders, so those need a wide beam. Long ones do not.
_WIDE_UP_TO = 5
_MAX_BEAM_CONDITIONS = 10
_SEEDS_PER_LEVEL = 6
_BEAM_SURROGATES = 4000
_CORE_GENES = 256
_CORE_CONDITIONS = 256
_CORE_GROUP = 24
_CORE_PAIRS = 4


class _Pairs(NamedTuple):
    lengths: Shorts
    anchors: Indices
    partners: Indices


class OrderSearch:
    """Finds orders that many genes follow, or that a few genes follow far."""

    def __init__(self, values: np.ndarray, *, mirror: bool) -> None:
        self.ranks = rank_rows(values, mirror=mirror)
        self.followers = Followers(self.ranks, mirror=mirror)
        self.mirror, self.n_genes = mirror, len(values)

    @functools.cached_property
    def _narrow(self) -> Ranks:
        return in_bytes(self.ranks)

    def module(self, order: Indices, *, with_near: bool = False) -> Module:
        """The genes that follow an order. Near ones may misplace one condition in twelve."""
        rank, above = (plane[order, : self.ranks.n_rows] for plane in self.followers.panel)
        n_slips = (rank[1:] < above[:-1]).sum(axis=0, dtype=np.int16)
        rows = np.flatnonzero(n_slips <= with_near * (len(order) // _PER_SLIP))
        if with_near and len(order) >= _PER_SLIP:
            least = len(order) - len(order) // _PER_SLIP
            rows = rows[[_longest_rise(rank[:, row], above[:, row]) >= least for row in rows]]
        genes, falls = np.divmod(rows, 1 + self.mirror)
        return Module(genes, (1 - 2 * falls).astype(np.float32), order, EXACT)

    def block(self, order: Indices) -> Module:
        """The closed form of an order, with the genes that follow it or nearly do."""
        return self.module(self.closed(order), with_near=True)

    def shortened(self, order: Indices) -> Indices:
        """Take out the conditions that a small group shared by luck, so that more genes follow."""
        best, most = order, 0.0
        for _ in range(min(len(order) - _MAX_BEAM_CONDITIONS, _MAX_DELETIONS) + 1):
            shorter = np.tile(order, (len(order), 1))[~np.eye(len(order), dtype=bool)]
            shorter = shorter.reshape(len(order), -1)
            n_rows = self.followers.counted(
                orders_found([order.tolist(), *shorter.tolist()])
            ).n_rows
            if (surprise := (n_rows[0] - 1) * math.lgamma(len(order) + 1)) > most:
                best, most = order, surprise
            order = shorter[n_rows[1:].argmax()]
        return best

    def closed(self, order: Indices) -> Indices:
        """Put in the further conditions on whose place all of an order's followers agree.

        Where a block's values are high, any condition lies below them. That is no agreement, so
        such a condition is taken off the end.
        """
        n_rows = self.followers.counted(orders_found([order.tolist()])).n_rows[0]
        too_many = max((self.ranks.n_cols - len(order)) / 4, 3)

        def fits(order: Indices) -> np.ndarray:
            tallies = tally_insertions(
                self._narrow, self.followers.panel, order[None].astype(np.int16)
            )
            return tallies[0] >= max(n_rows, 1)

        if len(order) > _WIDE_UP_TO:
            beyond = fits(order)[[0, -1]].sum(axis=1)
            in_place = np.array([fits(order[1:])[0].sum(), fits(order[:-1])[-1].sum()])
            first, last = ((in_place > too_many) & (beyond <= too_many)).tolist()
            order = order[first : len(order) - last]
        while (places := fits(order))[places.sum(axis=1) <= too_many].any():
            places[places.sum(axis=1) > too_many] = False
            order = np.insert(order, *np.argwhere(places)[0])
        return order

    def wide_orders(self, spreads: Singles, executor: Executor) -> Found:
        """Screen pairs of genes for their longest shared order, and grow the best into groups.

        Where all pairs would take too long, the genes with the largest ``spreads`` are screened.
        Where those would be too few to hold a small block, none are.
        """
        ranks, stride = self.ranks, 1 + self.mirror
        work_per_pair = Anchors(
            ranks.take(np.arange(stride)), mirror=self.mirror
        ).screen.work_per_pair
        count = math.isqrt(int(2 * _SCREEN_BUDGET / work_per_pair / stride))
        if count < _MIN_SHARE_SCREENED * self.n_genes:
            return orders_found([])
        rows = gene_rows(np.argsort(-spreads, kind="stable")[:count], mirror=self.mirror)
        anchors = Anchors(ranks.take(rows), mirror=self.mirror)
        blocks = [range(unit.start[0], unit.stop[0]) for unit in anchors.blocks()]
        screening = Tasks(functools.partial(_best_partners, anchors), blocks, _Pairs)
        lengths, *pair = np.concatenate(executor.collect(screening), axis=1)
        # A pair shares about a quarter of all steps, and each further row halves them.
        work = ranks.n_cols**2 / 2 * (ranks.n_rows / LANES + 1)
        count = min(int(np.clip(_GROWTH_BUDGET // work, 20, _MAX_PAIRS)), (lengths > 2).sum())
        pairs = rows[np.column_stack(pair)[np.argsort(-lengths, kind="stable")[:count]]]
        executor.progress.start("Growing groups of genes that share an order")
        parts = np.array_split(pairs, min(count, 8)) if count else []
        return join_found([orders_found([]), *executor.collect(Tasks(self._grow, parts, Found))])

    def tall_orders(self, surrogates: Singles, executor: Executor) -> list[Order]:
        """The best few orders of each length, by a beam search that inserts conditions anywhere."""
        n_cols, random = self.ranks.n_cols, np.random.default_rng(0)
        some = surrogates[:: len(surrogates) // _BEAM_SURROGATES]
        noise = Followers(panel_of(some, mirror=self.mirror), mirror=self.mirror)
        pairs = np.argwhere(np.tri(n_cols, k=-1) if self.mirror else 1 - np.eye(n_cols))
        orders = random.permutation(pairs).astype(np.int16)
        keys = random.integers(2**63, size=(_MAX_BEAM_CONDITIONS, n_cols), dtype=np.uint64)
        n_rows, seeds = np.full(len(orders), self.ranks.n_rows // 2), []
        last = min(_MAX_BEAM_CONDITIONS, n_cols)
        while len(orders) and orders.shape[1] < last:
            parents = orders[: self._beam_width(n_rows, orders.shape[1])]
            parents = parents[np.lexsort(parents.T[::-1])]
            per_gap = int(np.clip(_MAX_WIDTH / len(parents) / orders.shape[1], 2, 8))
            extend = functools.partial(self._children, noise, per_gap)
            parts = executor.map(extend, np.array_split(parents, len(parents) // 200 + 1))
            orders, n_rows, scores = map(np.concatenate, zip(*parts, strict=True))
            best = np.argsort(-scores, kind="stable")
            turned = orders[best]
            if self.mirror:
                turned = np.where(turned[:, :1] < turned[:, -1:], turned, turned[:, ::-1])
            hashes = keys[np.arange(turned.shape[1]), turned].sum(axis=1)
            best = best[np.sort(np.unique(hashes, return_index=True)[1])]
            orders, n_rows = orders[best], n_rows[best]
            if orders.shape[1] >= _WIDE_UP_TO:
                seeds += unlike_orders(orders[:300].tolist(), _SEEDS_PER_LEVEL)
            executor.progress.advance(1 / (last - 2))
        return seeds

    def _grow(self, pairs: Indices) -> Found:
        found = grow_groups(self.ranks, self.followers.panel, pairs, MAX_GROUP)
        return self.followers.counted(found.take(np.flatnonzero(found.n_cols > 2)))

    def _beam_width(self, n_rows: np.ndarray, n_cols: int) -> int:
        padded = self.ranks.rank.shape[1]
        work = np.cumsum(n_rows * ((n_cols + 1) * padded / 16) + self.ranks.n_rows / 16)
        share = 1 / 3 ** max(n_cols - _WIDE_UP_TO, 0)
        width = min(int(np.searchsorted(work, share * _LEVEL_BUDGET)), share * _MAX_WIDTH)
        return max(math.ceil(width), _MIN_WIDTH)

    def _children(self, noise: Followers, per_gap: int, parents: Shorts) -> tuple[np.ndarray, ...]:
        """Take the best of each gap. The overall best would all add an extreme condition."""
        tallies = tally_insertions(self._narrow, self.followers.panel, parents)
        parent, gap = np.indices(tallies.shape[:2]).reshape(2, -1)
        picks = []
        for _ in range(per_gap):
            column = tallies.argmax(axis=2).ravel()
            picks.append((parent, gap, column, tallies[parent, gap, column]))
            tallies[parent, gap, column] = 0
        table = np.stack(picks, axis=2).reshape(4, -1)
        parent, gap, column, n_rows = table[:, table[3] >= 2]
        is_new = np.arange(parents.shape[1] + 1) == gap[:, None]
        orders = np.empty(is_new.shape, np.int16)
        orders[is_new], orders[~is_new] = column, parents[parent].ravel()
        # Surrogates count only where they clearly exceed 1/k!, or their luck would steer the beam.
        n_noise = noise.counted(orders_found(orders)).n_rows
        shares = (n_noise - 2 * np.sqrt(n_noise)) / _BEAM_SURROGATES
        uniform = (1 + self.mirror) / math.factorial(orders.shape[1])
        expected = self.n_genes * np.maximum(shares, uniform)
        return orders, n_rows, (n_rows - expected) / np.sqrt(expected)


def _longest_rise(rank: Shorts, above: Shorts) -> int:
    """The length of the longest part of an order that a row follows, by patience sorting."""
    floors: list[int] = []
    for own, floor in zip(rank.tolist(), above.tolist(), strict=True):
        if own != ABSENT:
            pile = bisect_right(floors, own)
            floors[pile : pile + 1] = [min([floor, *floors[pile : pile + 1]])]
    return len(floors)


def _best_partners(anchors: Anchors, genes: range) -> _Pairs:
    """Each gene brings only its best pair, so that no one block has all the pairs."""
    lengths, first = anchors.later_lengths(genes), genes.start * anchors.stride
    own, best = np.arange(len(lengths)), lengths.argmax(axis=1)
    return _Pairs(lengths[own, best], first + own * anchors.stride, first + best)


def unlike_orders(orders: Sequence[Sequence[int]], count: int) -> list[Order]:
    """The first few that share at most half of their conditions with an earlier one."""
    picked: list[Order] = []
    for order in orders:
        if all(2 * len(set(order).intersection(other)) <= len(order) for other in picked):
            picked.append(tuple(order))
            if len(picked) == count:
                break
    return picked


def exact_core(members: Floats, consensus: Indices) -> Indices:
    """A long order of the ``consensus``'s conditions that two or more members follow exactly.

    ``members`` are the best fitting first, with those that fall turned over. Of the orders tried,
    the one that chance would least likely give wins. The result is empty if no two share a step.
    """
    search = OrderSearch(members[:_CORE_GENES, consensus], mirror=False)
    tried, columns, narrow = [*_even_orders(len(consensus))], np.arange(len(consensus)), search
    if len(consensus) > _CORE_CONDITIONS:
        columns = _spread_out(len(consensus), _CORE_CONDITIONS)
        narrow = OrderSearch(members[:_CORE_GENES, consensus[columns]], mirror=False)
    shared = Anchors(narrow.ranks, mirror=False).later_lengths(range(min(narrow.n_genes, 16)))
    anchors = np.argsort(-shared.max(axis=1), kind="stable")[:_CORE_PAIRS]
    pairs = np.column_stack((anchors, shared[anchors].argmax(axis=1)))[shared[anchors].any(axis=1)]
    if len(pairs):
        size = min(narrow.n_genes, _CORE_GROUP)
        grown = grow_groups(narrow.ranks, narrow.followers.panel, pairs, size)
        tried += [columns[list(order)].tolist() for order in grown.orders() if len(order) > 1]

    found = search.followers.counted(orders_found(tried))
    surprise = (found.n_rows - 1) * np.array([math.lgamma(len(order) + 1) for order in tried])
    return consensus[tried[surprise.argmax()]] if surprise.max() > 0 else consensus[:0]


@functools.lru_cache(8)
def _even_orders(n_places: int) -> tuple[list[int], ...]:
    lengths = np.unique(np.geomspace(2, n_places, 24).round().astype(int))
    return tuple(_spread_out(n_places, length).tolist() for length in lengths)


def _spread_out(n_places: int, count: int) -> Indices:
    return np.linspace(0, n_places - 1, count).round().astype(np.int64)
