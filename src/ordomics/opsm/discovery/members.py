"""From an order to a bicluster: the rows that follow it, the near rows, and further columns."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ordomics.opsm.discovery.climb import deletions, merits
from ordomics.opsm.discovery.space import Order, Space, cells_of, with_insertions
from ordomics.opsm.kernels.chance import log_tails
from ordomics.opsm.kernels.found import orders_found
from ordomics.opsm.kernels.growth import followed_parts
from ordomics.opsm.kernels.ranks import ABSENT, Indices
from ordomics.opsm.null.scorer import OrderScorer
from ordomics.opsm.null.uniform import log_factorials

LOG_ALPHA = math.log(0.05)

_MOST_BROKEN = 0.2
_AGREEMENT = 0.8
_LOG_ALPHA_TO_WIDEN = math.log(0.001)
_WIDENINGS_TRIED = 3
_LOG_P_KEPT_WIDER = 0.1
_LOG_P_KEPT_TALLER = 0.75


@dataclass(frozen=True)
class Candidate:
    """Rows are those of the space, so with mirror the odd ones fall."""

    order: Order
    exact: Indices
    near: Indices
    log_p: float
    merit: float
    """``log_p`` from before the order was enlarged. Of two that overlap, the lower wins."""

    @property
    def rows(self) -> Indices:
        return np.concatenate((self.exact, self.near))

    def as_reported(self, space: Space) -> "Candidate":
        """With its exact rows in ``space``, turned so that most rise, or on a draw the first."""
        order = np.array(self.order, np.int16)
        exact = np.flatnonzero(followed_parts(space.ranks, order, 0).all(axis=1))
        near = self.near[~np.isin(self.near // space.stride, exact // space.stride)]
        if space.mirror and 2 * (exact & 1).sum() + (exact[0] & 1) > len(exact):
            return replace(self, order=self.order[::-1], exact=exact ^ 1, near=near ^ 1)
        return replace(self, exact=exact, near=near)


def candidate_of(order: Order, space: Space, null: OrderScorer) -> Candidate:
    """A near row follows so much of the order that noise would hardly give one such row."""
    columns, n_cols = np.array(order, np.int16), len(order)
    kept = followed_parts(space.ranks, columns, int(_MOST_BROKEN * n_cols))
    lengths = kept.sum(axis=1)
    exact = np.flatnonzero(lengths == n_cols)
    log_factorial = log_factorials(n_cols)
    # The tries are the genes, times the ways to choose the cells that are broken.
    log_tries = math.log(null.n_rows) + log_factorial[-1] - log_factorial - log_factorial[::-1]
    could_pass = log_tries - log_factorial <= LOG_ALPHA
    near = np.flatnonzero(could_pass[lengths] & (lengths > 0) & (lengths < n_cols))
    near = near[np.lexsort(kept[near].T[::-1])]  # Neighbours then share work.
    parts = orders_found(np.empty((len(near), 0), np.int16))._replace(
        n_cols=lengths[near].astype(np.int32), columns=columns[np.nonzero(kept[near])[1]]
    )
    near = np.sort(near[log_tries[lengths[near]] + null.log_chance(parts) <= LOG_ALPHA])
    found = orders_found([order])._replace(n_rows=np.array([len(exact)], np.int32))
    log_p = float(merits(found, null)[0])
    return Candidate(order, exact, near, log_p, merit=log_p)


def enlarged(core: Candidate, space: Space, null: OrderScorer) -> Candidate:
    """Around its lowest point the p-value is nearly flat, so take the most cells there."""
    return max(_widened(core, space, null), _heightened(core, space, null), key=_n_cells)


def _n_cells(candidate: Candidate) -> int:
    return len(candidate.order) * len(candidate.rows)


def _heightened(core: Candidate, space: Space, null: OrderScorer) -> Candidate:
    """Drop columns for as long as that gains cells, and costs little significance."""
    best = core
    while (shorter := deletions(best.order, space)).size:
        taller = replace(candidate_of(shorter.orders()[0], space, null), merit=core.merit)
        is_sound = taller.log_p <= min(LOG_ALPHA, _LOG_P_KEPT_TALLER * core.log_p)
        if not is_sound or _n_cells(taller) <= _n_cells(best):
            break
        best = taller
    return best


def _widened(core: Candidate, space: Space, null: OrderScorer) -> Candidate:
    """Take in columns on whose place the rows agree, though a few then break the order.

    The p-value counts exact rows only, so ties or a little noise would leave such columns out.
    Of the orders on the way that remain significant, the one with most cells wins.
    """
    best = widest = core
    while True:
        for order in _agreed_insertions(widest.order, core.rows, space)[:_WIDENINGS_TRIED]:
            wider = replace(candidate_of(order, space, null), merit=core.merit)
            if wider.log_p <= min(LOG_ALPHA, _LOG_P_KEPT_WIDER * core.log_p):
                best, widest = max(best, wider, key=_n_cells), wider
                break
        else:
            return best


def _agreed_insertions(order: Order, rows: Indices, space: Space) -> list[Order]:
    """Those that keep most exact rows come first."""
    n_cols = len(order)
    outside = np.setdiff1d(np.arange(space.ranks.n_cols), order)
    inside, rank = (space.ranks.rank[cells_of(rows, columns)] for columns in (order, outside))
    gaps = np.zeros(rank.shape, np.int64)
    for cells in inside.T:
        gaps += rank > cells[:, None]
    slots = (gaps * len(outside) + np.arange(len(outside)))[rank != ABSENT]
    votes = np.bincount(slots, minlength=(n_cols + 1) * len(outside)).reshape(n_cols + 1, -1)
    # A vote for a nearby gap counts too, but not across the ends, which are open.
    distances = np.abs(np.arange(n_cols + 1)[:, None] - np.arange(n_cols + 1))
    is_nearby = distances <= max(1, n_cols // 8)
    is_nearby[[0, -1]] = is_nearby[:, [0, -1]] = False
    is_nearby |= distances == 0
    support = is_nearby.astype(np.float64) @ votes
    gap, column = np.nonzero(support >= _AGREEMENT * len(rows))
    if not len(gap):
        return []
    # Where the bicluster's values are high, any column lies below them: that is no agreement.
    usual = np.maximum(np.median(support, axis=1) / len(rows), is_nearby.mean(axis=1))
    log_tail = log_tails(support[gap, column], len(rows), np.log(usual[gap]))
    is_real = log_tail + math.log(votes.size) < _LOG_ALPHA_TO_WIDEN
    gap, column = gap[is_real], outside[column[is_real]]
    current = np.array([order], np.int16)
    best = np.argsort(-space.insertions(current)[0, gap, column], kind="stable")
    wider = with_insertions(current.repeat(len(best), axis=0), gap[best], column[best])
    return orders_found(wider).orders()
