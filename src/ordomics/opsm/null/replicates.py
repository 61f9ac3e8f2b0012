"""Recognises columns that are near copies of each other."""

import numpy as np

from ordomics.arrays import Floats
from ordomics.opsm.null.fit import column_spreads

_NEAR_COPY = 0.8
_STANDS_OUT = 0.2
_LEAST_ROWS = 20


def replicate_groups(residuals: Floats) -> list[list[int]]:
    """All columns, in groups.

    A group's columns correlate above 0.8 on average, or else clearly more with each other than
    any of them does with another column.
    """
    n_rows, n_cols = residuals.shape
    if n_rows < _LEAST_ROWS or n_cols < 3:
        return [[column] for column in range(n_cols)]
    likeness = _correlations(residuals)
    margin = max(_STANDS_OUT, 3 / np.sqrt(n_rows))
    group_of = np.arange(n_cols)
    for members, mean in _merges(likeness, least=margin):
        inside = likeness[np.ix_(members, members)]
        outside = np.delete(likeness[members], members, axis=1).max(initial=0)
        if mean > _NEAR_COPY or inside.min() > outside + margin:
            group_of[members] = min(members)
    return [np.flatnonzero(group_of == first).tolist() for first in np.unique(group_of)]


def _correlations(residuals: Floats) -> Floats:
    """Over the rows that have both cells, with outliers clipped."""
    is_present = (~np.isnan(residuals)).astype(np.float64)
    cells = np.nan_to_num(np.clip(residuals / column_spreads(residuals), -3, 3))
    squares = (cells**2).T @ is_present
    correlations = cells.T @ cells / np.sqrt(squares * squares.T + 1e-300)
    return np.where(is_present.T @ is_present >= _LEAST_ROWS, correlations, 0)


def _merges(likeness: Floats, least: float) -> list[tuple[list[int], float]]:
    """Average linkage: each new cluster, with the mean likeness of its two halves."""
    means = likeness.copy()
    merges: list[tuple[list[int], float]] = []
    np.fill_diagonal(means, -np.inf)
    members = [[column] for column in range(len(means))]
    nearest = means.argmax(axis=1)
    while True:
        kept = int(means[np.arange(len(means)), nearest].argmax())
        gone = int(nearest[kept])
        if means[kept, gone] < least:
            return merges
        sizes = [len(members[kept]), len(members[gone])]
        members[kept] = members[kept] + members[gone]
        merges.append((members[kept], means[kept, gone]))
        means[kept] = means[:, kept] = np.average(means[[kept, gone]], axis=0, weights=sizes)
        means[gone] = means[:, gone] = -np.inf
        stale = np.flatnonzero((nearest == kept) | (nearest == gone))
        nearest[stale] = means[stale].argmax(axis=1)
