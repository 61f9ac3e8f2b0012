"""Whether whole numbers are raw counts: they are, unless they do what counts cannot."""

from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, excerpt, row_blocks
from ordomics.prepare.depth import total_depths

_LEAST_GENES = 50
_HAND_TYPED_CELLS = 500
_HIGHEST_GENOTYPE = 2
_CROWDED_TOP = 0.04
_PILE_UP = 5
_FALL_OFF = 1.5
_LEAST_DISPERSION = 0.8
_LEAST_NOISE_POWER = 0.4


class Verdict(NamedTuple):
    is_counts: bool
    doubt: str | None = None
    """Why non-negative whole numbers, too many to be typed by hand, were not taken for counts."""


def judge_counts(values: Floats) -> Verdict:
    """Whether a matrix with genes in rows looks like raw counts.

    >>> judge_counts(np.random.default_rng(0).poisson([20, 40, 30], (200, 3)).astype(float))
    Verdict(is_counts=True, doubt=None)
    """
    is_tiny = len(values) < _LEAST_GENES and values.size < _HAND_TYPED_CELLS
    if is_tiny or not all(map(_could_be_counted, row_blocks(values))):
        return Verdict(False)
    doubt = _doubt(_without_empty_lines(excerpt(values)))
    return Verdict(doubt is None, doubt)


def _could_be_counted(block: Floats) -> bool:
    return not ((block < 0) | (block > np.floor(block)) | np.isinf(block)).any()


def _without_empty_lines(values: Floats) -> Floats:
    is_positive = values > 0
    return values[np.ix_(is_positive.any(axis=1), is_positive.any(axis=0))]


def _doubt(values: Floats) -> str | None:
    if len(values) < _LEAST_GENES or values.shape[1] < 2:
        return "there are too few genes or samples to tell"
    is_present = ~np.isnan(values)
    cells = values[is_present]
    if cells.max() <= _HIGHEST_GENOTYPE or _has_ceiling(values):
        return "they fill a fixed range, as levels, scores and ranks do"
    if _has_floor(cells):
        return f"they pile up at {cells.min():,.0f}, as intensities with a floor do"
    expected, noise = (part[is_present] for part in _fit(values))
    if _is_quieter_than_poisson(cells, expected, len(cells) - sum(values.shape) + 1):
        return "they vary less than counting alone would make them"
    if _has_level_noise(noise, expected):
        return "high values vary hardly more than low ones, as on a log scale"
    return None


def _has_ceiling(values: Floats) -> bool:
    """Counts thin out towards the top: only the deepest samples may crowd there."""
    lowest, highest = np.nanmin(values), np.nanmax(values)
    n_high = (values >= highest - (highest - lowest) / 10).sum(axis=0)
    shares = n_high / (~np.isnan(values)).sum(axis=0)
    return bool(np.quantile(shares, 0.25, method="lower") > _CROWDED_TOP)


def _has_floor(cells: Floats) -> bool:
    """Counts pile up only at zero, and then 1 to 5 are far more common than 6 to 10."""
    lowest = cells.min()
    tally = np.bincount((cells[cells <= lowest + 10] - lowest).astype(np.intp), minlength=11)
    falls_off = tally[1:6].sum() > _FALL_OFF * tally[6:].sum()
    # The 2 keeps a chance handful of cells from passing for a pile.
    return bool(tally[0] > _PILE_UP * (tally[1] + 2) and (lowest > 0 or not falls_off))


def _fit(values: Floats) -> tuple[Floats, Floats]:
    """Each cell's value if only gene level and sample depth mattered, and its distance from it."""
    depths = total_depths(values)
    shares = depths / (~np.isnan(values) * depths).sum(axis=1, keepdims=True)
    expected = np.nansum(values, axis=1, keepdims=True) * shares
    # Among few samples, a deep one draws the fit towards itself and so hides part of its noise.
    return expected, np.abs(values - expected) / np.sqrt(np.where(shares < 1, 1 - shares, 1))


def _is_quieter_than_poisson(cells: Floats, expected: Floats, freedom: int) -> bool:
    """Counting alone gives a variance equal to the mean, and biology only adds to it."""
    pearson = ((cells - expected) ** 2 / expected).sum()
    return bool(pearson < _LEAST_DISPERSION * freedom - 3 * np.sqrt(2 * max(freedom, 0)))


def _has_level_noise(noise: Floats, expected: Floats) -> bool:
    """The noise of counts grows with the square root of their level, or faster."""
    order = np.argsort(expected, kind="stable")
    third = len(order) // 3
    low, high = order[:third], order[-third:]
    least_growth = (expected[high].mean() / expected[low].mean()) ** _LEAST_NOISE_POWER
    # The log of a ratio of two mean deviations has a standard error of about 1 / sqrt(n).
    allowance = np.exp(2.5 / np.sqrt(third))
    return bool(noise[high].mean() * allowance < least_growth * noise[low].mean())
