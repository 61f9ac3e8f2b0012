"""Detection limits that differ between samples, and would make genes seem to differ too."""

import numpy as np

from ordomics.arrays import Floats, Sparse, excerpt, finite_or_nan, is_sparse
from ordomics.notes import Note

_LIMIT_QUANTILE = 0.01
"""A limit is seldom sharp, and the very lowest value of a sample is luck."""
_MIN_FLOOR_GENES = 5
_MIN_Z = 4
"""Gaps at random go with low genes this clearly in about one matrix of 30,000."""


def common_limit(values: Floats | Sparse) -> float | None:
    """The highest of the samples' detection limits, or None if that would change nothing.

    A limit shows as gaps among the low genes, or as a floor that many genes of a sample share.
    """
    if is_sparse(values):
        return None
    cells = finite_or_nan(excerpt(values))
    floors = np.fmin.reduce(cells, axis=0)
    is_above = cells > floors
    if not is_above.any():
        return None
    if has_low_gaps := _gaps_are_low(cells):
        limits = np.nanquantile(cells[:, ~np.isnan(floors)], _LIMIT_QUANTILE, axis=0)
    else:
        n_at_floor = (cells == floors).sum(axis=0)
        limits = floors[n_at_floor >= max(_MIN_FLOOR_GENES, _LIMIT_QUANTILE * len(cells))]
    # A failed sample must not flatten most of what the others measured.
    if not len(limits) or not len(limits := limits[limits < np.median(cells[is_above])]):
        return None
    return float(limits.max()) if has_low_gaps or (floors < limits.max()).any() else None


def _gaps_are_low(cells: Floats) -> bool:
    """Whether the typical gap is in a gene of the lowest quarter, and not by chance."""
    cells = cells[~np.isnan(cells).all(axis=1)]
    n_gaps = np.isnan(cells).sum(axis=1)
    if n_gaps.min() == n_gaps.max():
        return False
    levels = np.nanmean(cells, axis=1)
    z = np.corrcoef(levels.argsort().argsort(), n_gaps)[0, 1] * np.sqrt(len(cells))
    return bool(z < -_MIN_Z and np.median(levels.repeat(n_gaps)) < np.nanquantile(cells, 0.25))


def censored(rows: Floats, limit: float | None) -> Floats:
    """Raise what is lower to the limit. A gene that never comes that low keeps its gaps.

    >>> censored(np.array([[1, np.nan, 5], [8, np.nan, 9]]), 2)
    array([[ 2.,  2.,  5.],
           [ 8., nan,  9.]])
    """
    if limit is None:
        return rows
    return np.where((rows <= limit).any(axis=1, keepdims=True), np.fmax(rows, limit), rows)


def limit_notes(values: Floats | Sparse) -> list[Note]:
    if (limit := common_limit(values)) is None:
        return []
    text = (
        f"The samples have detection limits, of up to {limit:.4g}. For eigengenes and membership, "
        "every lower value was raised to that, and so were the gaps of genes that come that low."
    )
    return [Note("detection_limits", text)]
