"""Puts each sample, alone, on the scale of the training samples."""

from collections.abc import Iterable
from copy import copy
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from ordomics.arrays import (
    Floats,
    Ints,
    class_means,
    class_moments,
    column_means,
    excerpt,
    finite_or_nan,
    median,
    row_blocks,
    row_medians,
)
from ordomics.learn.recipe import Log
from ordomics.prepare.counts import judge_counts
from ordomics.prepare.settings import Normalize
from ordomics.prepare.steps import log_offset
from ordomics.results.archive import Key, Shape
from ordomics.stats import q_values

GENES_OF_ONE_UNIT = 200
"""So many features are one platform's. Most do not change, so they show a sample's own level."""

MANY_GENES = 50
"""Fewer features may be a clinic's table, with a unit and a reason for gaps in each column."""
UNMEASURED = np.inf
"""Stands for a gene that a file has no row for. Unlike an empty cell, it says nothing."""

_CHANCE = 0.01
_LIMIT_QUANTILE = 0.01
"""Of all values, for the limit of detection. The very lowest one is luck."""
_SPREADS_TO_OFF = 3
"""An absent gene is put at that limit, but no further below its own values than this."""
_MIN_SHARE_AT_FLOOR = 0.05
_MIN_MARGINS = np.array([0.5, np.log(1.6)])


class SampleScaler:
    """Evens out depth, takes logs where needed, centres each sample and fills missing cells.

    Samples are in rows. Each is transformed by itself and by what `fit` stored. With ``damp``,
    logs do not magnify the noise of values near the limit of detection.
    """

    is_counts_: Annotated[bool, Key("normalize_depth")]
    raw_means_: Annotated[Floats, Shape("features", gaps=True)]
    offset_: Annotated[float, Key("log_offset")]
    centres_: Annotated[bool, Key("centre_samples")]
    means_: Annotated[Floats, Shape("features", gaps=True)]
    spread_: float
    usual_: Annotated[Floats, Key("usual_range"), Shape(2, 2)]
    references_: Annotated[Ints | None, Shape(None)] = None
    """The genes that show a sample's depth and centre, unless all do."""
    levels_: Annotated[bool, Key("level_by_mean")] = False
    """A panel takes off the mean of its references, and not a median, so that it stays linear."""
    zero_is_gap_: bool = False
    """Where training had empty cells for low values and no 0, a 0 means the same."""
    gap_shifts_: Annotated[Floats, Shape("features")]
    """How far from its mean a gene is put where it is missing."""
    gap_costs_: Annotated[Floats, Shape("features")]
    """How much a gap counts as a missing value. Where gaps are low values, that is the share of
    samples that have the gene, in the class that has it least. Otherwise it is 1."""

    def __init__(self, log: Log = "auto", normalize: Normalize = "auto", damp: bool = False):
        self.log = log
        self.normalize = normalize
        self.damp = damp

    def fit(self, X: Floats, y: np.ndarray | None = None) -> Self:
        """With the classes ``y``, rarely measured genes are ignored, and gaps may be evidence."""
        X = finite_or_nan(X) if np.isinf(X).any() else X
        self.gap_costs_ = np.ones(X.shape[1])
        if y is not None and np.isnan(X.sum()):
            X, self.gap_costs_ = _judge_gaps(X, y)
        self.is_counts_ = self.normalize == "counts" or (
            self.normalize == "auto" and judge_counts(X.T).is_counts
        )
        cells, has_genes = excerpt(X.T).T, X.shape[1] >= GENES_OF_ONE_UNIT
        offset = 1.0 if self.is_counts_ else log_offset(cells)
        self.offset_ = {"auto": offset or 0.0, "yes": offset or 1.0, "no": 0.0}[self.log]
        if self.damp and self.offset_ and has_genes:
            self.offset_ = max(self.offset_, _noise_level(cells))
        self.centres_ = self.normalize != "none" and has_genes
        if (self.gap_costs_ < 1).any():
            self.zero_is_gap_ = bool(np.nanmin(X) > 0)
            limit = np.nanquantile(cells, _LIMIT_QUANTILE)
            self._limit = np.log2(max(limit, 0) + self.offset_) if self.offset_ else limit
        self._measure(X)
        return self

    def narrowed(self, X: Floats, genes: np.ndarray, references: np.ndarray) -> Self:
        """A scaler of a panel of the genes, with the steps that all of them called for.

        Only the ``references`` among them, if any, show a sample's depth or level.
        """
        scaler = copy(self)
        scaler.references_ = references if references.size else None
        scaler.is_counts_, scaler.centres_ = self.is_counts_ and references.size > 0, False
        scaler.levels_ = references.size > 0 and not self.is_counts_
        scaler.gap_costs_ = self.gap_costs_[genes]
        scaler._measure(finite_or_nan(X[:, genes]))
        return scaler

    def transform(self, X: Floats) -> Floats:
        scaled, start = np.empty(X.shape), 0
        for block in row_blocks(X):
            deviations = self._deviations(block)
            if (is_gap := np.isnan(deviations)).any():
                np.copyto(deviations, self.gap_shifts_ * (block != UNMEASURED), where=is_gap)
            if self.levels_:
                deviations -= self._of_references(deviations).mean(axis=1, keepdims=True)
            scaled[start : (start := start + len(block))] = deviations
        scaled += np.nan_to_num(self.means_)
        return scaled

    def fit_transform(self, X: Floats) -> Floats:
        return self.fit(X).transform(X)

    def with_gaps(self, X: Floats) -> Floats:
        return np.where(X == 0, np.nan, X) if self.zero_is_gap_ else X

    def fit_ranges(self, X: Floats, y: np.ndarray) -> Floats:
        """Learn the usual range of a sample, and return that of a file, which is narrower.

        That is the least and most of its median level, and the least of its highest value.
        """
        levels, spreads = self._levels_and_spreads(X)
        self.spread_ = float(np.median(spreads)) or 1.0
        traits = self._traits(levels, spreads)
        margins = np.maximum(_MIN_MARGINS, 3 * traits.std(axis=0))
        self.usual_ = np.array([traits.min(axis=0) - margins, traits.max(axis=0) + margins])
        means, spread = class_moments(levels[:, None], y)
        margin = max(3 * spread[0], _MIN_MARGINS[0] * self.spread_)
        # Logs in place of raw values would pass for a class whose markers are all off.
        highest = np.nan_to_num(np.fmax.reduce(finite_or_nan(X), axis=1))
        peak = min(np.median(highest[y == label]) for label in range(len(means)))
        is_raw = self.offset_ > 0 and not self.is_counts_
        return np.array([means.min() - margin, means.max() + margin, is_raw * peak / 4])

    def is_file_off_scale(self, X: Floats, usual: Floats) -> bool:
        """``usual`` is from `fit_ranges`."""
        level, highest = np.median(self._levels_and_spreads(X)[0]), X[np.isfinite(X)].max(initial=0)
        is_usual = usual[0] <= level <= usual[1] and highest >= usual[2]
        return not is_usual or bool(self.is_off_scale(X).mean() > 0.5)

    def measured(self) -> np.ndarray:
        """The genes that it does not ignore."""
        return np.flatnonzero(~np.isnan(self.means_))

    def shares_missing(self, X: Floats, genes: np.ndarray) -> Floats:
        """Of these genes, in each sample. One without any value has failed."""
        if np.isfinite(X).all():
            return np.zeros(len(X))
        cells = X[:, genes]
        costs = np.where(cells == UNMEASURED, 1, ~np.isfinite(cells) * self.gap_costs_[genes])
        return np.where(np.isfinite(X).any(axis=1), costs.mean(axis=1), 1)

    def is_off_scale(self, X: Floats) -> NDArray[np.bool_]:
        """Whether a sample's overall level or spread is far outside the training samples'."""
        traits = self._traits(*self._levels_and_spreads(X))
        return ((traits < self.usual_[0]) | (traits > self.usual_[1])).any(axis=1)

    def describe(self, reference: str, noun: str = "gene", *, may_have_gaps: bool) -> str:
        """What is done to each sample, in words. ``reference`` names the samples of `fit`."""
        steps = [f"scaled to the {reference}' mean depth"] * self.is_counts_
        steps += [f"transformed to log2(max(value, 0) + {self.offset_:g})"] * bool(self.offset_)
        steps += [f"centred on the {reference}' mean profile"] * (self.centres_ or self.levels_)
        done = f"Each sample was {', then '.join(steps)}." if steps else "Values were not rescaled."
        filled = f" Any missing value was set to its {noun}'s mean in the {reference}."
        if n_low := int((self.gap_costs_ < 1).sum()):
            filled = (
                f" In {n_low:,} of the {noun}s, a missing value was taken as too low to detect: it "
                f"was set to the {noun}'s lowest value in the {reference}, or lower if a whole "
                f"class lacked the {noun}. Any other was set to its {noun}'s mean."
            )
        return done + filled * may_have_gaps

    def _deviations(self, X: Floats) -> Floats:
        deviations = self._logs(finite_or_nan(X)) - self.means_
        if self.centres_:
            deviations -= row_medians(self._of_references(deviations))[:, None]
        return deviations

    def _of_references(self, values: Floats) -> Floats:
        return values if self.references_ is None else values[..., self.references_]

    def _logs(self, X: Floats) -> Floats:
        if self.is_counts_:
            cells, means = self._of_references(X), self._of_references(self.raw_means_)
            is_shared = ~np.isnan(cells + means)
            own = np.where(is_shared, cells, 0).sum(axis=1, keepdims=True)
            usual = np.where(is_shared, means, 0).sum(axis=1, keepdims=True)
            X = X * (usual / np.where(own > 0, own, 1))
        return np.log2(np.maximum(X, 0) + self.offset_) if self.offset_ else X

    def _measure(self, X: Floats) -> None:
        self.raw_means_ = self.means_ = _means_by_blocks(row_blocks(X))
        if self.offset_ or self.is_counts_:
            self.means_ = _means_by_blocks(map(self._logs, row_blocks(X)))
        self.gap_shifts_ = np.zeros(X.shape[1])
        if (are_low := self.gap_costs_ < 1).any():
            seen = np.vstack([self._deviations(block)[:, are_low] for block in row_blocks(X)])
            lowest, spreads = np.nanmin(seen, axis=0), np.nanstd(seen, axis=0)
            # A gene that a whole class lacks is off there, and not just under its lowest value.
            is_off = self.gap_costs_[are_low] == 0
            reach = _SPREADS_TO_OFF * np.where(spreads > 0, spreads, 1) * is_off
            self.gap_shifts_[are_low] = np.clip(
                self._limit - self.means_[are_low], lowest - reach, lowest
            )

    def _levels_and_spreads(self, X: Floats) -> Floats:
        """Each sample's mean deviation from the training means, and from its own median."""
        found = []
        for block in row_blocks(X):
            logs = self._logs(np.where(np.isfinite(block + self.means_), block, np.nan))
            deviations = logs - self.means_, np.abs(logs - row_medians(logs)[:, None])
            found.append([column_means(each.T) for each in deviations])
        return np.nan_to_num(np.hstack(found))

    def _traits(self, levels: Floats, spreads: Floats) -> Floats:
        """Each sample's level and the log of its spread, beside the training samples'."""
        return np.column_stack((levels / self.spread_, np.log(spreads / self.spread_ + 0.01)))


def _judge_gaps(X: Floats, y: np.ndarray) -> tuple[Floats, Floats]:
    """The matrix without the genes that no class has in half of its samples, and the gaps' costs.

    Gaps are low values if the lower genes have more of them, and in a gene whose gaps follow the
    classes.
    """
    shares, sizes = class_means(~np.isnan(X), y), np.bincount(y)
    if (is_rare := shares.max(axis=0) < 0.5).all():
        is_rare = shares.max(axis=0) == 0
    overall, costs = sizes @ shares / len(y), np.ones(X.shape[1])
    gappy = np.flatnonzero(~is_rare & (overall < 1))
    if X.shape[1] >= MANY_GENES and gappy.size:
        own = overall[gappy]
        chi_squared = sizes @ (shares[:, gappy] - own) ** 2 / (own * (1 - own))
        are_low = q_values(chdtrc(len(sizes) - 1, chi_squared)) < _CHANCE
        means, seen = column_means(X[:, overall > 0]), overall[overall > 0]
        if np.ptp(means) and np.ptp(seen):
            from scipy.stats import spearmanr  # `cluster` would wait for its import.

            are_low |= spearmanr(means, seen, alternative="greater").pvalue < _CHANCE
        costs[gappy[are_low]] = shares.min(axis=0)[gappy[are_low]]
    return np.where(is_rare, np.nan, X) if is_rare.any() else X, costs


def _means_by_blocks(blocks: Iterable[Floats]) -> Floats:
    """As `column_means`, with no copy of the whole matrix."""
    sums: Any = 0
    counts: Any = 0
    for block in blocks:
        if (is_gap := np.isnan(block)).any():
            block, counts = np.where(is_gap, 0, block), counts - is_gap.sum(axis=0)
        sums, counts = sums + block.sum(axis=0), counts + len(block)
    return sums / np.where(counts, counts, np.nan)


def _noise_level(cells: Floats) -> float:
    """Half the typical detected value, if many are zero, negative or at a floor. Otherwise 0."""
    cells = cells[~np.isnan(cells)]
    detected = cells[cells > max(cells.min(initial=np.inf), 0)]
    if not 0 < detected.size <= (1 - _MIN_SHARE_AT_FLOOR) * cells.size:
        return 0.0
    return float(f"{median(detected) / 2:.2g}")
