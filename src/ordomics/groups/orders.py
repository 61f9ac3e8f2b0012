"""Orders of groups with ties: each gene's own, and the common ones that rare ones join.

An order is a level for each group, from 0. Groups on one level tie.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.engine.kernels.ranks import Indices
from ordomics.groups.linear_model import GroupTest

STEP_P = 0.05
"""A step counts if its p-value, corrected for the choice of its place, is at most this."""
MISFIT_P = 0.001
"""A gene does not fit an order whose ties its replicates reject at this p-value."""
COMMON_SHARE = 0.05
"""An order is common if it has this share of the genes that differ, within the bounds below."""
MIN_COMMON, ALWAYS_COMMON = 10, 100
_RARE_SHARE = 0.01
_MIN_EXPLAINED = 0.5
_MAX_TARGETS = 200


class Estimates(NamedTuple):
    """For each gene, the groups' means, their precisions, and its degrees of freedom."""

    means: Floats
    precisions: Floats
    df: Floats
    gaps: Floats
    """By gene and two groups, the evidence that parts them. Under 1 it is too weak, and over 1
    it suffices. It is 1 for groups that need none besides that of a step."""

    def take(self, genes: Indices) -> "Estimates":
        return Estimates(*(each[genes] for each in self))


def estimates_of(test: GroupTest, genes: Indices) -> Estimates:
    """Those of some genes, with the gaps between the groups that hardly any gene tells apart.

    Steps that are tested gene by gene would part such groups, as two strains at one time, more
    often by chance than truly. So a gene parts them only if its q for them is small.
    """
    from scipy.special import stdtrit

    n_genes, n_groups = test.means.shape
    pairs = np.triu_indices(n_groups, 1)
    changes, errors = test.difference(*pairs)
    t = np.abs(changes) / errors
    # These are Benjamini and Hochberg's limits, as values of t.
    limits = -stdtrit(np.median(test.df), STEP_P / 2 * np.arange(1, n_genes + 1) / n_genes)
    passes = np.sort(t.T, axis=1)[:, ::-1] >= limits
    n_apart = np.where(passes.any(axis=1), n_genes - passes[:, ::-1].argmax(axis=1), 0)
    shares = np.where(n_apart < STEP_P * len(genes), t[genes] / limits[(n_apart - 1).clip(0)], 1)
    if test.is_absent is not None:  # Two limits say nothing of which group has more.
        shares[test.is_absent[genes][:, pairs].all(axis=1)] = 0
    gaps, variances = np.zeros((2, len(genes), n_groups, n_groups))
    gaps[:, *pairs], variances[:, *pairs] = shares, errors[genes] ** 2
    # The variances that independent means would need for their differences to vary so.
    sums = variances.sum(axis=1) + variances.sum(axis=2)
    own = sums - sums.sum(axis=1, keepdims=True) / (2 * n_groups - 2)
    own = np.maximum(own, 0.01 * own.max(1)[:, None]) / (n_groups - 2) if n_groups > 2 else sums / 2
    return Estimates(test.means[genes], 1 / own, test.df[genes], gaps + gaps.swapaxes(1, 2))


class Membership(NamedTuple):
    """The genes of one order, and whether each follows its reverse."""

    levels: Indices
    genes: Indices
    falls: NDArray[np.bool_]


def own_orders(estimates: Estimates) -> Indices:
    """Each gene's levels: neighbours are tied, the closest first, until every step is significant.

    Tied groups could have been split in many ways, so a step's p-value is corrected for those. The
    last step always stays, as the genes are already known to differ.
    """
    from scipy.special import fdtri

    levels = _linked(estimates.gaps)
    n_genes, n_groups = levels.shape
    df, df_of = np.unique(np.floor(estimates.df).clip(1), return_inverse=True)
    # Both Bonferroni's bound over the splits and Scheffe's over all contrasts hold.
    n_free = np.arange(1.0, n_groups)
    bonferroni = fdtri(1, df[:, None], 1 - STEP_P / (2**n_free - 1))
    limits = np.fmin(bonferroni, n_free * fdtri(n_free, df[:, None], 1 - STEP_P))
    genes = np.arange(n_genes)
    while len(genes):
        means, precisions, sizes = _level_means(estimates, genes, levels[genes])
        rising = np.argsort(np.where(sizes > 0, means, np.inf), axis=1, kind="stable")
        levels[genes] = np.take_along_axis(np.argsort(rising, axis=1), levels[genes], axis=1)
        means, precisions, sizes = (
            np.take_along_axis(each, rising, axis=1) for each in (means, precisions, sizes)
        )
        squares = np.diff(means) ** 2 / (1 / precisions[:, 1:] + 1 / precisions[:, :-1])
        needed = limits[df_of[genes, None], np.maximum(sizes[:, 1:] + sizes[:, :-1] - 2, 0)]
        fails = (squares < needed) & (sizes[:, 1:] > 0)
        goes_on = fails.any(axis=1) & (levels[genes].max(axis=1) > 1)
        steps = np.where(fails, squares, np.inf).argmin(axis=1)[goes_on]
        genes = genes[goes_on]
        levels[genes] -= levels[genes] > steps[:, None]
    return levels


def _linked(gaps: Floats) -> Indices:
    """Number the sets of groups that no gap parts, or else the two that the widest gap parts.

    This is single linkage, by Prim's algorithm for all genes at once.
    """
    n_genes, n_groups, _ = gaps.shape
    genes, nearest = np.arange(n_genes), gaps[:, 0].copy()
    place, widths = np.zeros((n_genes, n_groups), np.intp), np.zeros((n_genes, n_groups))
    is_taken = np.tile(np.arange(n_groups) == 0, (n_genes, 1))
    for step in range(1, n_groups):
        group = np.where(is_taken, np.inf, nearest).argmin(axis=1)
        place[genes, group], is_taken[genes, group] = step, True
        widths[:, step] = nearest[genes, group]
        np.minimum(nearest, gaps[genes, group], out=nearest)
    starts = widths >= 1
    starts[genes, widths[:, 1:].argmax(axis=1) + 1] = True
    return np.take_along_axis(starts.cumsum(axis=1), place, axis=1)


def _level_means(
    estimates: Estimates, genes: Indices, levels: Indices
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By gene and level: the weighted mean of its groups, its precision and their number."""
    places = (levels + levels.shape[1] * np.arange(len(genes))[:, None]).ravel()
    weights = estimates.precisions[genes].ravel()
    sums, precisions, sizes = (
        np.bincount(places, each, levels.size).reshape(levels.shape)
        for each in (weights * estimates.means[genes].ravel(), weights, None)
    )
    precisions = np.where(sizes > 0, precisions, 1.0)
    return sums / precisions, precisions, sizes.astype(np.intp)


def fit_order(
    estimates: Estimates, genes: Indices, levels: Indices
) -> tuple[Floats, Floats, Floats]:
    """Each gene's misfit to the order's ties as a chi-square, the share of its profile that the
    order explains, and the t of each step."""
    means, weights = estimates.means[genes], estimates.precisions[genes]
    on_level = np.eye(levels.max() + 1)[levels]
    precisions = weights @ on_level
    heights = (weights * means) @ on_level / precisions
    misfits = (weights * (means - heights[:, levels]) ** 2).sum(axis=1)
    centred = means - np.average(means, axis=1, weights=weights, keepdims=True)
    steps = np.diff(heights, axis=1) / np.sqrt(1 / precisions[:, 1:] + 1 / precisions[:, :-1])
    return misfits, 1 - misfits / (weights * centred**2).sum(axis=1), steps


def gather(estimates: Estimates, own: Indices, q: Floats, *, mirror: bool) -> list[Membership]:
    """Put each gene into one order. The orders with most genes come first.

    Orders are taken from the commonest down. A rare one is given up if nearly all of its genes
    fit orders that were kept, as they do when noise has made it. Half of the genes of a true tie
    step the wrong way for an order without that tie, so a small order that is real stays.
    The genes of the very rarest need no more than a kept order whose steps they all have, and
    which explains most of their profile.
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
    is_rare = sizes < min(_RARE_SHARE * n_genes, MIN_COMMON)

    # These hold the best of the kept orders for each gene that may yet move.
    is_open = ~is_common[order_of]
    cost, target, target_falls = np.full(n_genes, np.inf), order_of.copy(), falls.copy()
    n_targets = 0
    df, df_of = np.unique(np.floor(estimates.df).clip(1), return_inverse=True)
    least_t = np.sqrt(fdtri(1, df, 1 - STEP_P))
    for order in np.lexsort((best_q, -sizes)):
        levels, genes = orders[order], np.flatnonzero(order_of == order)
        n_unfitted = np.isinf(cost[genes]).sum()
        is_given_up = not is_common[order] and n_unfitted <= min(len(genes) / 4, MIN_COMMON)
        if is_given_up:
            continue
        is_open[genes], target[genes], target_falls[genes] = False, order, falls[genes]
        if (n_targets := n_targets + 1) > _MAX_TARGETS:
            continue
        genes = np.flatnonzero(is_open)
        misfits, explained, steps = fit_order(estimates, genes, levels)
        is_reversed = (steps[:, 0] < 0) & mirror
        weakest = np.where(is_reversed, -steps.max(axis=1), steps.min(axis=1))
        n_ties = n_groups - 1 - levels.max()
        limits = n_ties * fdtri(n_ties, df, 1 - MISFIT_P) if n_ties else np.full(len(df), np.inf)
        fits = (weakest > 0) & (misfits <= limits[df_of[genes]])
        has_steps = (weakest > least_t[df_of[genes]]) & (explained >= _MIN_EXPLAINED)
        may_join = fits | (has_steps & is_rare[order_of[genes]])
        # Where few genes tell two groups apart, a gene neither gains nor loses that step.
        gaps, is_step = estimates.gaps[genes[may_join]], levels[:, None] != levels
        may_join[may_join] = np.where(is_step, gaps >= 1, gaps <= 1).all(axis=(1, 2))
        # This is Akaike's criterion, with the order's number of genes as its prior weight.
        costs = misfits + 2 * levels.max() - 2 * np.log(sizes[order])
        is_better = may_join & (costs < cost[genes])
        genes = genes[is_better]
        cost[genes], target[genes] = costs[is_better], order
        target_falls[genes] = is_reversed[is_better]

    found = []
    for order in np.unique(target):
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
    if not len(orders):
        return np.zeros(0, np.int64)
    levels, (low, high) = np.array(orders), np.triu_indices(len(orders[0]), 1)
    steps = np.sign(levels[:, low] - levels[:, high]).astype(np.float32)
    shared, sizes = steps @ steps.T, np.abs(steps).sum(axis=1)
    is_coarser = ((np.abs(shared) if mirror else shared) == sizes) & (sizes < sizes[:, None])
    # Of those with equally many levels, the first has the most genes.
    finest = np.where(is_coarser, levels.max(axis=1), 0).argmax(axis=1)
    return np.where(is_coarser.any(axis=1), finest + 1, 0)


def _descends(levels: Indices) -> NDArray[np.bool_]:
    """Whether the first group that differs from the first one is below it."""
    changes = levels - levels[:, :1]
    return changes[np.arange(len(levels)), (changes != 0).argmax(axis=1)] < 0


def rising_groups(names: Sequence[str], levels: Indices) -> tuple[list[str], list[int]]:
    """The groups from the lowest to the highest, and their levels."""
    order = np.argsort(levels, kind="stable").tolist()
    return [names[group] for group in order], levels[order].tolist()
