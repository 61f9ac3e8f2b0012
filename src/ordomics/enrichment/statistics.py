"""The one-sided hypergeometric test and Benjamini-Hochberg's correction, for many tests at once."""

import math
import sys

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats

Counts = NDArray[np.int64]


def upper_tails(hits: Counts, drawn: Counts, marked: Counts, total: int) -> Floats:
    """P(at least ``hits`` marked, among ``drawn`` of ``total``). It never rounds down to zero."""
    keys = (hits * (total + 1) + drawn) * (total + 1) + marked
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    hits, drawn, marked = hits[first], drawn[first], marked[first]
    # Terms fall away from the mean, so below it the other tail is summed: that of the unmarked.
    is_high = hits * total > drawn * marked
    least = np.where(is_high, hits, drawn - hits + 1)
    tails = _falling_tails(least, drawn, np.where(is_high, marked, total - marked), total)
    return np.clip(np.where(is_high, tails, 1 - tails), sys.float_info.min, 1)[inverse]


def _falling_tails(least: Counts, drawn: Counts, marked: Counts, total: int) -> Floats:
    log_factorial = np.array([math.lgamma(count + 1) for count in range(total + 1)])

    def log_choose(of: Counts | int, take: Counts) -> Floats:
        return log_factorial[of] - log_factorial[take] - log_factorial[of - take]

    tails = np.zeros(len(least))
    live = np.flatnonzero(least <= np.minimum(drawn, marked))
    count, drawn, marked = least[live], drawn[live], marked[live]
    log_ways = log_choose(marked, count) + log_choose(total - marked, drawn - count)
    term = np.exp(log_ways - log_choose(total, drawn))
    while len(live):
        tails[live] += term
        term = term * (marked - count) * (drawn - count)
        count = count + 1
        term /= count * (total - marked - drawn + count)
        matters = term > 1e-17 * tails[live]
        live, term, count, drawn, marked = (
            each[matters] for each in (live, term, count, drawn, marked)
        )
    return tails


def q_values(p: Floats, families: Counts, family_sizes: Counts) -> Floats:
    """``p`` holds each family's lowest values; ``family_sizes``, beside each, counts them all.

    A result is exact if it is below all the values that were left out.
    """
    q, ranking = np.empty(len(p)), np.lexsort((p, families))
    for family in np.split(ranking, np.flatnonzero(np.diff(families[ranking])) + 1):
        raised = p[family] * family_sizes[family] / np.arange(1, len(family) + 1)
        q[family] = np.minimum.accumulate(raised[::-1])[::-1]
    return np.minimum(q, 1)
