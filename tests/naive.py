"""Slow, obvious twins of the fast routines, written straight from the definitions."""

import math
from fractions import Fraction
from itertools import combinations, pairwise, product

import numpy as np


def steps_of(values, *, min_gap=0, ties="strict", missing="skip"):
    """``steps[row, a, b]``: whether the row rises from column a to column b."""
    values = np.where(np.isnan(values), 0, values) if missing == "zero" else values
    n_rows, n_cols = values.shape
    steps = np.zeros((n_rows, n_cols, n_cols), bool)
    for row, a, b in product(range(n_rows), range(n_cols), range(n_cols)):
        low, high = values[row, a], values[row, b]
        if min_gap and math.isfinite(low) and math.isfinite(high):
            steps[row, a, b] = Fraction(str(high)) - Fraction(str(low)) > Fraction(str(min_gap))
        else:
            steps[row, a, b] = high > low or (ties == "break" and high == low and a < b)
    return steps


def followers(steps, order):
    follows = np.ones(len(steps), bool)
    for a, b in pairwise(order):
        follows &= steps[:, a, b]
    return tuple(np.flatnonzero(follows).tolist())


def bicluster(steps, order, mirror):
    """(order, rows, mirrored), the way up that most rows, or else the first, rise."""
    rising, falling = followers(steps, order), followers(steps, order[::-1]) if mirror else ()
    rows = tuple(sorted(rising + falling))
    if len(falling) > len(rising) or (rows and len(falling) == len(rising) and rows[0] in falling):
        return order[::-1], rows, rising
    return order, rows, falling


def mine(values, *, min_rows, min_cols, max_cols=None, kind="closed", mirror=False, **rules):
    steps, n_cols = steps_of(values, **rules), values.shape[1]
    frequent, level = {}, [(column,) for column in range(n_cols)]
    while level:
        longer = [(*order, c) for order in level for c in range(n_cols) if c not in order]
        rows_of = {order: bicluster(steps, order, mirror)[1] for order in longer}
        level = [order for order, rows in rows_of.items() if len(rows) >= min_rows]
        frequent |= {order: rows_of[order] for order in level}
    dropped = set()
    for order, rows in frequent.items():
        for length in range(max(2, min_cols), len(order)):
            for part in combinations(order, length):
                if kind == "maximal" or (kind == "closed" and frequent[part] == rows):
                    dropped.add(part)
    return sorted(
        {
            bicluster(steps, order, mirror)
            for order in frequent
            if order not in dropped and min_cols <= len(order) <= (max_cols or n_cols)
        }
    )


def longest_order(shared):
    """The longest path through a table of steps; of several, the one with the lowest columns."""
    best = {}

    def from_column(column):
        if column not in best:
            onward = [from_column(c) for c in np.flatnonzero(shared[column]).tolist()]
            best[column] = (column, *min(onward, key=longest_first, default=()))
        return best[column]

    return min(map(from_column, range(len(shared))), key=longest_first)


def longest_first(order):
    return -len(order), order


def deep(values, *, rows=2, top=None, min_cols=2, mirror=False, **rules):
    """(group, order, rows, mirrored) for each group, best first."""
    steps, found = steps_of(values, **rules), []
    for group in combinations(range(len(values)), rows):
        orders = []
        for turned in product([False, True] if mirror else [False], repeat=rows - 1):
            others = [steps[r].T if t else steps[r] for r, t in zip(group[1:], turned, strict=True)]
            orders.append(longest_order(np.all([steps[group[0]], *others], axis=0)))
        order = min(orders, key=longest_first)
        if len(order) >= min_cols:
            found.append((longest_first(order), group, order))
    return [(group, *bicluster(steps, order, mirror)) for _, group, order in sorted(found)[:top]]


def common_subsequences(first, second):
    def subsequences(items):
        return {part for n in range(1, len(items) + 1) for part in combinations(items, n)}

    return subsequences(first) & subsequences(second)


def log10_uniform_bound(n_rows, n_cols, shape, mirror):
    trials, chance = shape[0], Fraction(1 + mirror, math.factorial(n_cols))
    # Whole numbers over one denominator spare the reduction of huge fractions.
    hits, misses = chance.numerator, chance.denominator - chance.numerator
    ways = sum(
        math.comb(trials, count) * hits**count * misses ** (trials - count)
        for count in range(n_rows, trials + 1)
    )
    return min(
        math.log10(math.perm(shape[1], n_cols) * ways) - math.log10(chance.denominator**trials), 0
    )


def sample_score(sample, signs):
    """The mean, over measured members, of the signed share of other genes below less that above.

    A gene at the sample's lowest value has all others above it.
    """
    measured = [value for value in sample if value == value]
    standings = [
        sign * sum(int(value > other) - int(value < other) for other in measured)
        if value > min(measured)
        else -sign * (len(measured) - 1)
        for value, sign in zip(sample, signs, strict=True)
        if sign and value == value
    ]
    return (
        sum(standings) / len(standings) / max(len(measured) - 1, 1) if standings else float("nan")
    )
