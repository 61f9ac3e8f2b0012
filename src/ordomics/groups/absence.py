"""Genes that a whole group lacks, where that is evidence that they are low there."""

from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats, Ints, column_means
from ordomics.stats import q_values

_LIMIT_QUANTILE = 0.01
"""A limit is seldom sharp, and the very lowest value of a sample is luck."""
_MAX_CHANCE = 0.05
_N_BINS = 200
_WIDTHS, _SHARES_OFF = np.geomspace(0.05, 2, 16), np.geomspace(1e-4, 0.3, 8)
_MIN_SEEN = 0.75
"""A gene that even its best group often misses is hard to detect, whatever its level."""


class Absences(NamedTuple):
    """By gene, the groups whose absence counts."""

    is_absent: Flags
    """Genes x groups."""
    chance: Floats
    """That a gene of the level seen elsewhere is missed in a whole group. It is 0 for others."""

    def take(self, genes: Ints) -> "Absences":
        return Absences(self.is_absent[genes], self.chance[genes])


def q_beside_absences(p: Floats, is_on_off: Flags) -> Floats:
    """The q of a gene that was measured owes nothing to absences, which are less sure evidence."""
    q = q_values(p)
    q[~is_on_off] = q_values(p[~is_on_off])
    return q


def find_absences(logs: Floats, groups: Ints) -> Absences:
    """``logs`` are normalised, so each sample's gaps show its own detection limit."""
    is_seen, in_group = ~np.isnan(logs), np.eye(groups.max() + 1)[groups]
    n_seen, sums = is_seen @ in_group, np.nan_to_num(logs) @ in_group
    is_absent, chance = n_seen == 0, np.zeros(len(logs))
    levels = np.fmax.reduce(sure := _sure_levels(logs, groups), axis=1)
    genes = np.flatnonzero(is_absent.any(axis=1) & ~np.isnan(levels))
    if len(genes):
        log_misses = np.zeros((len(genes), len(groups)))
        for sample in np.flatnonzero(is_seen.any(axis=0)):
            own, group = is_seen[:, sample], groups[sample]
            # A gene's level in its replicates, since genes may truly be off in the whole group.
            n_others = n_seen[:, group] - own
            others = (sums[:, group] - np.nan_to_num(logs[:, sample]))[n_others > 0]
            known = others / n_others[n_others > 0]
            log_misses[:, sample] = np.log(_miss_rates(known, ~own[n_others > 0], levels[genes]))
        # Any of the groups might have been the one.
        chance[genes] = np.exp((log_misses @ in_group * is_absent[genes]).sum(1)) * len(in_group.T)
        # A gene that only one group has is the likeliest to have been lost by whole groups.
        lone = genes[(~is_absent[genes]).sum(axis=1) == 1]
        for group in np.flatnonzero(is_absent[lone].any(axis=0)).tolist():
            own = lone[is_absent[lone, group]]
            rates = _loss_rates(*_seen_elsewhere(sure, is_absent, group), levels[own])
            chance[own] = np.maximum(chance[own], rates)
    counts = (chance > 0) & (chance <= _MAX_CHANCE)
    return Absences(is_absent & counts[:, None], chance * counts)


def _miss_rates(known: Floats, is_missed: Flags, levels: Floats) -> Floats:
    """How often a sample misses genes of these levels. It falls as the level rises."""
    from scipy.optimize import isotonic_regression

    if not len(known):
        return np.ones(len(levels))
    order = np.argsort(known, kind="stable")
    rates = isotonic_regression(is_missed[order].astype(np.float64), increasing=False).x
    places = np.searchsorted(known[order], levels)
    # No rate is lower than so many genes can show.
    least = 1 / (np.count_nonzero(rates == rates[-1]) + 2)
    return np.maximum(np.append(1, rates)[places], least)


def _seen_elsewhere(sure: Floats, is_absent: Flags, group: int) -> tuple[Floats, Flags]:
    """The levels of the genes that other groups have, and whether this group lacks each."""
    others = column_means(np.delete(sure, group, axis=1).T)
    return others[~np.isnan(others)], is_absent[~np.isnan(others), group]


def _loss_rates(known: Floats, is_lacked: Flags, levels: Floats) -> Floats:
    """How often a group loses genes of these levels as a whole, as matching between runs can.

    Such losses fade as a logistic curve as the level rises, whereas genes are off at any level.
    """
    from scipy.special import expit

    order = np.array_split(np.argsort(known), min(len(known), _N_BINS))
    heights, sizes, hits = np.array(
        [(known[e].mean(), len(e), is_lacked[e].sum()) for e in order]
    ).T
    middles = np.linspace(known.min() - 2, np.median(known), 40)
    middle, width, off = (e.ravel() for e in np.meshgrid(middles, _WIDTHS, _SHARES_OFF))
    rates = off + (1 - off) * expit((middle - heights[:, None]) / width)
    best = (hits @ np.log(rates) + (sizes - hits) @ np.log1p(-rates.clip(max=1 - 1e-9))).argmax()
    return expit((middle[best] - levels) / width[best])


def at_limits(logs: Floats, groups: Ints, is_absent: Flags) -> Floats:
    """Genes x groups: the detection limit of an absent group, and NaN for other groups.

    An absence never shows that a gene is higher than in a group that has it.
    """
    means, limits, levels = _means(logs, groups), _limits(logs, groups), _sure_levels(logs, groups)
    # Software that matches between runs loses a faint protein in a whole group at once. So the
    # limit is no lower than the level at which the group lacks half of the others' genes.
    for group in np.flatnonzero(is_absent.any(axis=0)).tolist():
        known, lacks = _seen_elsewhere(levels, np.isnan(means), group)
        is_missed = _miss_rates(known, lacks, known) >= 0.5
        limits[group] = max(limits[group], known[is_missed].max(initial=-np.inf))
    return np.where(is_absent, np.minimum(limits, np.fmin.reduce(means, axis=1)[:, None]), np.nan)


def are_marginal(logs: Floats, groups: Ints) -> Flags:
    """The genes with gaps that are nowhere two standard deviations above the highest limit.

    A group with a higher limit keeps only their highest values, and so would seem to have more.
    """
    is_missing, means = np.isnan(logs), _means(logs, groups)
    is_gap = is_missing & ~is_missing.all(axis=0)
    has_gaps = np.count_nonzero(is_gap, axis=1) > 0
    if not has_gaps.any():
        return has_gaps
    df = (~is_missing).sum(axis=1) - (~np.isnan(means)).sum(axis=1)
    variances = np.nansum((logs - means[:, groups]) ** 2, axis=1)[df > 0] / df[df > 0]
    limits = _limits(logs, groups)
    # A gap was at most at the limit, and the values beside it are the group's luckiest.
    levels = _means(np.where(is_gap, limits[groups], logs), groups)
    clear = limits.max() + 2 * np.median(variances) ** 0.5
    return has_gaps & (np.fmax.reduce(levels, axis=1) < clear)


def _means(logs: Floats, groups: Ints) -> Floats:
    return np.column_stack([column_means(logs[:, groups == e].T) for e in range(groups.max() + 1)])


def _sure_levels(logs: Floats, groups: Ints) -> Floats:
    """The means of the groups in which a gene is seen again and again."""
    is_seen, in_group = ~np.isnan(logs), np.eye(groups.max() + 1)[groups]
    needed = np.maximum(_MIN_SEEN * (is_seen.any(axis=0) @ in_group), 2)
    return np.where(is_seen @ in_group >= needed, _means(logs, groups), np.nan)


def _limits(logs: Floats, groups: Ints) -> Floats:
    """For each group, the median of its samples' limits, which one poor run does not move."""
    is_used = ~np.isnan(logs).all(axis=0)
    own = np.nanquantile(logs[:, is_used], _LIMIT_QUANTILE, axis=0)
    return np.array([np.median(own[groups[is_used] == e]) for e in range(groups.max() + 1)])
