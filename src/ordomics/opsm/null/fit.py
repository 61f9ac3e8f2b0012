"""Fits cell = row level + column level + row spread x column spread x noise.

Missing cells are NaN throughout. The fit is robust, so that a bicluster, or a heavy tail, is not
taken for its columns' level or spread.
"""

from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats

_ROUNDS = 5
_HUBER = 1.5
_MOST_CELLS = 200_000
_LEAST_ROWS = 1000
_MEAN_DEVIATION = np.sqrt(2 / np.pi)  # Of a standard normal.


class Fit(NamedTuple):
    levels: Floats
    """Of the columns."""
    spreads: Floats
    """Of the rows."""
    residuals: Floats
    """In units of their row's spread, so they keep their column's."""


def present_mean(cells: Floats, axis: int, weights: Floats | float = 1.0) -> Floats:
    """Zero where no cell is present."""
    is_present = ~np.isnan(cells)
    total = np.where(is_present, cells * weights, 0).sum(axis)
    return total / np.maximum((is_present * weights).sum(axis), 1e-300)


def column_spreads(residuals: Floats) -> Floats:
    """Relative to the typical column's. Few rows say little, so they are drawn towards it."""
    sizes = np.minimum(np.abs(residuals), 3 * present_mean(np.abs(residuals), 0) + 1e-300)
    spreads, n_cells = present_mean(sizes, 0), (~np.isnan(residuals)).sum(0)
    relative = spreads / (np.median(spreads) or 1)
    return np.maximum(relative, 1e-3) ** (n_cells / (n_cells + 2))


def fit_levels(values: Floats) -> Fit:
    n_cols = values.shape[1]
    centred = values - present_mean(values, 1)[:, None]
    least_spread = 1e-6 * (np.median(present_mean(np.abs(centred), 1)) or 1)
    levels, widths, trust = np.zeros(n_cols), np.ones(n_cols), np.ones_like(values)
    for _ in range(_ROUNDS):
        residuals = centred - levels
        residuals -= present_mean(residuals, 1, trust / widths)[:, None]
        spreads = present_mean(np.abs(residuals) / widths, 1) / _MEAN_DEVIATION
        spreads = np.maximum(spreads * np.sqrt(n_cols / max(n_cols - 1, 1)), least_spread)
        scaled = residuals / spreads[:, None]
        widths = column_spreads(scaled)
        trust = _HUBER / np.fmax(np.abs(scaled) / widths, _HUBER)
        # Quiet rows show the levels best, but a handful of them must not decide alone.
        precision = np.maximum(spreads, np.quantile(spreads, 0.1)) ** -2.0
        levels = levels + present_mean(residuals, 0, trust * precision[:, None])
    return Fit(levels, spreads, scaled)


def informative_rows(values: Floats) -> Floats:
    """The rows to fit: not those that are mostly one value, which follow next to nothing.

    Of a large matrix, a fixed sample of them is enough.
    """
    cells = np.where(np.isfinite(values), values, np.nan)
    cells = cells[np.random.default_rng(0).permutation(len(cells))]
    ascending, n_cols = np.sort(cells, axis=1), cells.shape[1]
    n_distinct = 1 + (ascending[:, 1:] > ascending[:, :-1]).sum(axis=1)
    half = n_cols // 2
    is_varied = (ascending[:, half:] > ascending[:, : n_cols - half]).all(
        axis=1, where=~np.isnan(ascending[:, half:])
    )
    is_varied &= n_distinct >= min(3, n_cols)
    if is_varied.sum() < len(cells) / 10:
        is_varied = n_distinct >= np.quantile(n_distinct, 0.9)
    return cells[is_varied][: max(_MOST_CELLS // n_cols, _LEAST_ROWS)]


def on_best_scale(values: Floats) -> Floats:
    """The values, or their logs if the model fits those better. Orders are the same in both."""
    values = values / (np.nanmax(np.abs(values), initial=0) or 1)
    positive = values[values > 0]
    if len(positive) <= 3 * (values < 0).sum():
        return values
    unit = np.quantile(positive, 0.02)
    logs = np.arcsinh(values / unit)
    log_stretch = np.nanmean(np.log(np.hypot(values, unit)))
    return logs if _log_spread(logs) + log_stretch < _log_spread(values) else values


def _log_spread(values: Floats) -> float:
    """Minus the log-likelihood of a cell, but for a constant."""
    fit = fit_levels(values)
    by_cell = np.log(fit.spreads[:, None] * column_spreads(fit.residuals))
    return float(by_cell[~np.isnan(values)].mean())
