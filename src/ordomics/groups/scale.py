"""The scale on which groups are compared, and the rows that are high enough to be tested."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Sparse, excerpt, finite_or_nan, row_medians
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.counts import (
    MAX_MEDIAN_COUNT,
    check_counts,
    is_single_cell,
    judge_counts,
    sample_depths,
)
from ordomics.prepare.settings import Normalize
from ordomics.prepare.steps import log_offset
from ordomics.stats import ranked, spearman_test

MIN_COUNT = 10
MAX_PANEL = 200
"""So few genes may have been chosen for responding, and may all change."""

_MIN_GENES_TO_NORMALIZE = 10
_MAX_LOG = 45
"""The log2 of intensities, and the cycles of a qPCR, run up to about 40."""
_NEGATIVE = 0.2
"""Subtracting a background leaves some negative values, and centring leaves more than this."""
_PRIOR_COUNT = 0.5
_LARGE_GROUP = 10
_MIN_LOW_GENES = 20
_MIN_DISPERSION = 0.7
_DETECTION_LIMIT = 100
_PILE = 0.01
_N_LOW_VALUES = 5
_MANY_VALUES = 100


class Measurements(NamedTuple):
    """What kind of numbers a matrix holds, and how they become values with even noise."""

    values: Floats
    """As given, with NaN for what is not a measurement."""
    is_counts: bool
    offset: float | None
    """What is added before taking logs. None leaves the values as they are."""
    depths: Floats | None
    """Each sample's size factor, if the samples are normalised. Logs lose its log2."""
    notes: tuple[Note, ...]
    is_panel: bool

    @property
    def is_used(self) -> NDArray[np.bool_]:
        """Whether each sample has any value."""
        return np.count_nonzero(~np.isnan(self.values), axis=0) > 0

    @property
    def gives_folds(self) -> bool:
        """Whether differences on this scale are logs of fold changes."""
        return self.offset is not None or _are_small(self.values)

    def normalized(self) -> Floats:
        if self.depths is None:
            return self.values
        is_log = self.offset is None
        return self.values - np.log2(self.depths) if is_log else self.values / self.depths

    def transformed(self) -> Floats:
        if self.offset is None:
            return self.normalized()
        # Half a count, added before scaling, leaves the log's mean the same at any depth.
        if self.is_counts and self.depths is not None:
            return np.log2((self.values + self.offset) / self.depths)
        return np.log2(np.maximum(self.normalized(), 0) + self.offset)

    def given(self, logs: Floats) -> Floats:
        """The inverse of `transformed`."""
        depths = 1 if self.depths is None else self.depths
        if self.offset is None:
            return logs + np.log2(depths)
        if self.is_counts:
            return np.maximum(2**logs * depths - self.offset, 0)
        return (2**logs - self.offset) * depths

    def is_floor(self) -> NDArray[np.bool_]:
        """The cells that hold their sample's lowest value, where many genes share that."""
        is_lowest = self.values == np.fmin.reduce(self.values, axis=0)
        return is_lowest & (is_lowest.sum(axis=0) > 1)


def choose_scale(matrix: Matrix, normalize: Normalize) -> Measurements:
    """Counts and raw intensities are normalised and logged. Logs are only normalised."""
    values, notes = finite_or_nan(matrix.values), []
    are_logs, is_whole = _are_small(values), not (np.nan_to_num(values) % 1).any()
    if is_counts := are_given_counts(values, normalize):
        check_counts(matrix)
    is_panel = len(values) < MAX_PANEL
    # A panel has too few genes to show that it was counted, or that it is skewed.
    is_linear = is_panel and (_noise_grows(values) if are_logs else (values < 0).mean() < _NEGATIVE)
    is_counted = is_linear and is_whole and not (values < 0).any() and _are_low(values)
    is_counts = is_counts or is_counted or _are_counts(values)
    offset = _panel_offset(values) if is_linear else log_offset(excerpt(values))
    offset = _PRIOR_COUNT if is_counts else offset
    if is_counts and normalize == "auto":
        notes.append(Note("raw_counts", "The values look like raw counts."))
    if offset is not None and not is_counts and _zero_is_missing(values):
        text = (
            f"The {(values == 0).sum():,} zeros lie far below all other intensities, so they were "
            "taken as missing."
        )
        notes.append(Note("zeros_as_missing", text))
        values = np.where(values == 0, np.nan, values)
    depths, n_samples = None, values.shape[1]
    normalizes = normalize != "none" and (
        normalize == "counts" or len(values) >= _MIN_GENES_TO_NORMALIZE
    )
    if normalizes and offset is None:
        # Logs were as a rule normalised, but by totals, which the genes that change have moved.
        depths = np.ones(n_samples) if are_logs else None
    elif normalizes:
        depths, _ = sample_depths(np.maximum(values, 0))
        if (is_empty := np.isnan(depths)).any():
            names = listed(list(compress(matrix.columns, is_empty)))
            text = f"These samples are nearly empty, and were left out: {names}."
            notes.append(Note("empty_samples", text))
            values = np.where(is_empty, np.nan, values)
        depths = np.nan_to_num(depths / np.exp(np.nanmean(np.log(depths))), nan=1)
    return Measurements(values, is_counts, offset, depths, tuple(notes), is_panel)


def are_given_counts(values: Floats | Sparse, normalize: Normalize) -> bool:
    """The user may also ask in this way that logs be evened out."""
    if normalize != "counts":
        return False
    cells = np.nan_to_num(finite_or_nan(excerpt(values)))
    return not (_are_small(cells) and (cells % 1).any()) or is_single_cell(values)


def _are_small(values: Floats) -> bool:
    return bool((np.abs(values) > _MAX_LOG).mean() <= _PILE)


def _noise_grows(values: Floats) -> bool:
    """Small numbers may be logs or percentages. Only the latter vary more where they are higher."""
    rows = values[np.count_nonzero(values > 0, axis=1) > 2]
    if len(rows) < _MIN_GENES_TO_NORMALIZE or (values <= 0).any():
        return False
    levels = row_medians(rows)
    spreads = ranked(row_medians(np.abs(rows - levels[:, None])))
    if min(len(spreads.ties), len(set(levels))) < 2:
        return False
    rho, p = spearman_test(spreads, ranked(levels))
    return rho > 0.5 and p < 0.01


def _panel_offset(values: Floats) -> float:
    """Concentrations have any unit, so the offset comes from the lowest of them."""
    low = values[values <= 0]
    return float(max(values[values > 0].min() / 2, -np.median(low))) if len(low) else 0.0


def _are_low(values: Floats) -> bool:
    return bool(np.nanmedian(values) <= MAX_MEDIAN_COUNT)


def _are_counts(values: Floats) -> bool:
    """Estimated counts have fractions, but low ones are as noisy as counts. TPM is far quieter."""
    if judge_counts(values).is_counts:
        return True
    if (values < 0).any() or log_offset(excerpt(values)) is None:
        return False
    cells = excerpt(values)
    cells = cells[~np.isnan(cells).any(axis=1)]
    low = cells[(cells.mean(axis=1) >= 1) & (cells.mean(axis=1) <= MIN_COUNT)]
    if len(low) < _MIN_LOW_GENES:
        return False
    dispersion = np.median(low.var(axis=1, ddof=1) / low.mean(axis=1))
    return bool(dispersion >= _MIN_DISPERSION) and judge_counts(np.rint(values)).is_counts


def _zero_is_missing(values: Floats) -> bool:
    """Mass spectrometers' software writes 0 for what was not detected."""
    others = values[np.abs(values) > 0]
    return bool((values == 0).any() and np.quantile(others, 0.001) > _DETECTION_LIMIT)


def high_enough(scale: Measurements, groups: Indices) -> tuple[NDArray[np.bool_], str]:
    """The rows that enough samples measure well, and that rule in words.

    The rule ignores which samples these are, so that it does not favour genes that differ.
    """
    is_used = scale.is_used
    smallest = int(np.bincount(groups[is_used]).min())
    n_samples = max(min(smallest, _LARGE_GROUP + int(0.7 * (smallest - _LARGE_GROUP))), 2)
    if scale.is_counts:
        depths = np.ones(len(groups)) if scale.depths is None else scale.depths
        # Logs of low counts are biased, which would set a shallow group apart from a deep one.
        depth = min(np.median(depths[is_used & (groups == each)]) for each in np.unique(groups))
        is_high = scale.normalized() * depth >= MIN_COUNT
        rule = f"a count of {MIN_COUNT}, at the depth of the shallowest group,"
    else:
        is_high = scale.values > _floor(scale.values[:, is_used])
        rule = "a value clear of the floor"
        if scale.offset is not None:
            is_high &= scale.normalized() >= scale.offset
    varies = np.fmax.reduce(scale.values, axis=1) > np.fmin.reduce(scale.values, axis=1)
    return (is_high.sum(axis=1) >= n_samples) & varies, f"{rule} in {n_samples} samples"


def _floor(values: Floats) -> float:
    """In log-CPM, each sample's zeros and ones have values of their own, which follow its depth."""
    floors = [-np.inf]
    for column in values.T:
        distinct, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(distinct) > _MANY_VALUES and sizes[0] > max(_PILE * len(column), 1):
            floors.append(distinct[_N_LOW_VALUES])
    return max(floors)


def refine_depths(scale: Measurements, is_unchanged: NDArray[np.bool_]) -> Measurements:
    """Take the size factors from unchanged genes, since many that rise would shift a median."""
    least = max(len(is_unchanged), 2 * _MIN_GENES_TO_NORMALIZE) if scale.is_panel else MAX_PANEL
    if scale.depths is None or is_unchanged.sum() < least / 4:
        return scale
    logs = scale.transformed()[is_unchanged]
    logs -= np.nanmean(logs, axis=1, keepdims=True)
    shifts = row_medians(logs.T)
    return scale._replace(depths=scale.depths * 2 ** (shifts - shifts.mean()))


def scale_text(scale: Measurements) -> str:
    """Say how the values were normalised and transformed."""
    undo = f"({option('normalize', 'none')} leaves that out)"
    if scale.offset is None:
        if not scale.gives_folds:
            return "The values were compared as given, so a change is a difference and no fold."
        if scale.depths is None:
            return "The values were taken for logs, and compared as given."
        return (
            f"The values were taken for logs. Samples were shifted, up to "
            f"{np.ptp(np.log2(scale.depths)):.2g} apart, to level the unchanged genes {undo}."
        )
    kind = "Counts" if scale.is_counts else "Values"
    if scale.depths is None:
        return f"{kind} were compared as log2(value + {scale.offset:g}), with no normalising."
    return (
        f"{kind} were compared as log2(value + {scale.offset:g}), with size factors that "
        f"differed up to {scale.depths.max() / scale.depths.min():,.2f}-fold {undo}."
    )
