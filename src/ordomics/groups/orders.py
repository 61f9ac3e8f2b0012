"""Orders of groups with ties: each gene's own, and the common ones that rare ones join.

An order is a level for each group, from 0. Groups on one level tie.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.engine.kernels.ranks import Indices

STEP_P = 0.05
"""A step counts if its p-value, corrected for the choice of its place, is at most this."""
MISFIT_P = 0.001
"""A gene does not fit an order whose ties its replicates reject at this p-value."""
COMMON_SHARE = 0.05
"""An order is common if it has this share of the genes that differ, within the bounds below."""
MIN_COMMON, ALWAYS_COMMON = 10, 100
_MAX_TARGETS = 200


class Estimates(NamedTuple):
    """For each gene, the groups' means, their covariance, and its degrees of freedom."""

    means: Floats
    covariance: Floats
    df: Floats

    def take(self, genes: Indices) -> "Estimates":
        return Estimates(self.means[genes], self.covariance[genes], self.df[genes])


class Membership(NamedTuple):
    """The genes of one order, and whether each follows its reverse."""

    levels: Indices
    genes: Indices
    falls: NDArray[np.bool_]


def own_orders(estimates: Estimates, last_p: float = STEP_P) -> Indices:
    """Each gene's levels: neighbours are tied, the closest first, until every step is significant.

    Tied groups could have been split in many ways, so a step's p-value is corrected for those. The
    last step needs only ``last_p``, as the genes are already known to differ.
    """
    from scipy.special import fdtrc

    means, covariance = estimates.means.copy(), estimates.covariance.copy()
    n_genes, n_groups = means.shape
    # Tied groups share a label, which is the number of one of them.
    labels = np.tile(np.arange(n_groups), (n_genes, 1))
    genes = np.arange(n_genes)
    for n_levels in range(n_groups, 1, -1):
        gene, df = genes[:, None], estimates.df[genes, None]
        heads = np.nonzero(labels[genes] == np.arange(n_groups))[1].reshape(-1, n_levels)
        heads = np.take_along_axis(heads, np.argsort(means[gene, heads], axis=1), axis=1)
        low, high = heads[:, :-1], heads[:, 1:]
        variances = covariance[gene, low, low] + covariance[gene, high, high]
        variances -= 2 * covariance[gene, low, high]
        squares = (means[gene, high] - means[gene, low]) ** 2 / variances
        p = fdtrc(1, df, squares)
        if n_levels > 2:
            sizes = (labels[genes, None, :] == heads[:, :, None]).sum(axis=2)
            n_free = sizes[:, :-1] + sizes[:, 1:] - 1
            # Both Bonferroni's bound over the splits and Scheffe's over all contrasts hold.
            p = np.minimum(p * (2.0**n_free - 1), fdtrc(n_free, df, squares / n_free))
        fails = p > (STEP_P if n_levels > 2 else last_p)
        lines = np.flatnonzero(fails.any(axis=1))
        steps = np.where(fails, squares, np.inf).argmin(axis=1)[lines]
        genes, low, high = genes[lines], low[lines, steps], high[lines, steps]
        # Tying two means is conditioning on their difference being zero.
        pull = covariance[genes, high] - covariance[genes, low]
        gain = pull / variances[lines, steps, None]
        means[genes] -= gain * (means[genes, high] - means[genes, low])[:, None]
        covariance[genes] -= gain[:, :, None] * pull[:, None, :]
        labels[genes] = np.where(labels[genes] == high[:, None], low[:, None], labels[genes])
    heights = np.take_along_axis(means, labels, axis=1)
    is_head = labels == np.arange(n_groups)
    return ((heights[:, None, :] < heights[:, :, None]) & is_head[:, None, :]).sum(axis=2)


def fit_order(estimates: Estimates, levels: Indices) -> tuple[Floats, Indices]:
    """Each gene's misfit to the order's ties, as a chi-square, and its direction along the order.

    The direction is 1 if the gene rises at every step, -1 if it falls at every step, and else 0.
    """
    heads = np.unique(levels, return_index=True)[1]
    tied = np.setdiff1d(np.arange(len(levels)), heads)
    ties = np.eye(len(levels))[tied] - np.eye(len(levels))[heads[levels[tied]]]
    pulls, gaps = ties @ estimates.covariance, estimates.means @ ties.T
    gains = np.linalg.solve(pulls @ ties.T, gaps[:, :, None])
    steps = np.diff((estimates.means - (gains * pulls).sum(axis=1))[:, heads], axis=1)
    directions = (steps > 0).all(axis=1).astype(int) - (steps < 0).all(axis=1)
    return (gaps * gains[:, :, 0]).sum(axis=1), directions


def gather(estimates: Estimates, own: Indices, q: Floats, *, mirror: bool) -> list[Membership]:
    """Put each gene that has a step into one order. The orders with most genes come first.

    Orders are taken from the commonest down. A rare one is given up if nearly all of its genes
    fit orders that were kept, as they do when noise has made it. Half of the genes of a true tie
    step the wrong way for an order without that tie, so a small order that is real stays.
    """
    from scipy.special import fdtri

    n_genes, n_groups = own.shape
    falls = _descends(own) & mirror
    keys = np.where(falls[:, None], own.max(axis=1, keepdims=True) - own, own)
    orders, order_of, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    order_of = order_of.ravel()
    best_q = np.ones(len(orders))
    np.minimum.at(best_q, order_of, q)
    is_common = sizes >= np.clip(COMMON_SHARE * n_genes, MIN_COMMON, ALWAYS_COMMON)

    # These hold the best of the kept orders for each gene that may yet move.
    is_open = ~is_common[order_of] & own.any(axis=1)
    cost, target, target_falls = np.full(n_genes, np.inf), order_of.copy(), falls.copy()
    n_targets = 0
    for order in np.lexsort((best_q, -sizes)):
        levels, genes = orders[order], np.flatnonzero(order_of == order)
        n_unfitted = np.isinf(cost[genes]).sum()
        is_given_up = not is_common[order] and n_unfitted <= min(len(genes) / 4, MIN_COMMON)
        if is_given_up or not levels.any():
            continue
        is_open[genes], target[genes], target_falls[genes] = False, order, falls[genes]
        if (n_targets := n_targets + 1) > _MAX_TARGETS:
            continue
        genes = np.flatnonzero(is_open)
        misfits, directions = fit_order(estimates.take(genes), levels)
        fits = directions != 0 if mirror else directions > 0
        if n_ties := n_groups - 1 - levels.max():
            df, df_of = np.unique(estimates.df[genes], return_inverse=True)
            fits &= misfits <= n_ties * fdtri(n_ties, df, 1 - MISFIT_P)[df_of]
        # This is Akaike's criterion, with the order's number of genes as its prior weight.
        costs = misfits + 2 * levels.max() - 2 * np.log(sizes[order])
        is_better = fits & (costs < cost[genes])
        genes = genes[is_better]
        cost[genes], target[genes] = costs[is_better], order
        target_falls[genes] = directions[is_better] < 0

    found = []
    for order in np.unique(target[own.any(axis=1)]):
        levels, genes = orders[order], np.flatnonzero(target == order)
        each = Membership(levels, genes, target_falls[genes])
        # The order reads upwards from the first group, unless its genes clearly go the other way.
        if each.falls.mean() > 2 / 3:
            each = Membership(levels.max() - levels, genes, ~each.falls)
        found.append(each)
    return sorted(found, key=lambda each: (-len(each.genes), q[each.genes].min()))


def coarser_orders(orders: Sequence[Indices], *, mirror: bool) -> Indices:
    """For each order, the number (from 1) of the finest other one whose steps it all has, or 0.

    >>> coarser_orders(np.array([[0, 1, 1], [0, 1, 2], [1, 1, 0]]), mirror=True).tolist()
    [0, 1, 0]
    """
    parents = np.zeros(len(orders), np.int64)
    steps = np.array([np.sign(each[:, None] - each).ravel() for each in orders], np.float32)
    sizes = np.abs(steps).sum(axis=-1)
    for child, own in enumerate(steps):
        shared = np.abs(steps @ own) if mirror else steps @ own
        if len(coarser := np.flatnonzero((shared == sizes) & (sizes < sizes[child]))):
            parents[child] = coarser[sizes[coarser].argmax()] + 1
    return parents


def _descends(levels: Indices) -> NDArray[np.bool_]:
    """Whether the first group that differs from the first one is below it."""
    changes = levels - levels[:, :1]
    return changes[np.arange(len(levels)), (changes != 0).argmax(axis=1)] < 0


def rising_groups(names: Sequence[str], levels: Indices) -> tuple[list[str], list[int]]:
    """The groups from the lowest to the highest, and their levels."""
    order = np.argsort(levels, kind="stable").tolist()
    return [names[group] for group in order], levels[order].tolist()
