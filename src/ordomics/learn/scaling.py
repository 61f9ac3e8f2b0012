"""Puts each sample, alone, on the scale of the training samples."""

from collections.abc import Iterable
from copy import copy
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from ordomics.arrays import (
    Floats,
    Ints,
    column_means,
    excerpt,
    finite_or_nan,
    row_blocks,
    row_medians,
)
from ordomics.learn.recipe import Log
from ordomics.prepare.counts import judge_counts
from ordomics.prepare.settings import Normalize
from ordomics.prepare.steps import log_offset
from ordomics.results.archive import Key, Shape

GENES_OF_ONE_UNIT = 200
"""So many features are one platform's. Most do not change, so they show a sample's own level."""

_MIN_SHARE_AT_FLOOR = 0.05
_MIN_MARGINS = np.array([0.5, np.log(1.6)])


class SampleScaler(TransformerMixin, BaseEstimator):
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

    def __init__(self, log: Log = "auto", normalize: Normalize = "auto", damp: bool = False):
        self.log = log
        self.normalize = normalize
        self.damp = damp

    def fit(self, X: Floats, y: object = None) -> Self:
        X = finite_or_nan(X) if np.isinf(X).any() else X
        self.is_counts_ = self.normalize == "counts" or (
            self.normalize == "auto" and judge_counts(X.T).is_counts
        )
        cells, has_genes = excerpt(X.T), X.shape[1] >= GENES_OF_ONE_UNIT
        offset = 1.0 if self.is_counts_ else log_offset(cells)
        self.offset_ = {"auto": offset or 0.0, "yes": offset or 1.0, "no": 0.0}[self.log]
        if self.damp and self.offset_ and has_genes:
            self.offset_ = max(self.offset_, _noise_level(cells))
        self.centres_ = self.normalize != "none" and has_genes
        self._measure(X)
        return self

    def narrowed(self, X: Floats, references: np.ndarray) -> Self:
        """A scaler of a panel of the genes, with the steps that all of them called for.

        Only the ``references`` among them, if any, show a sample's depth and centre.
        """
        scaler = copy(self)
        if references.size:
            scaler.references_ = references
        else:
            scaler.is_counts_ = scaler.centres_ = False
        scaler._measure(finite_or_nan(X))
        return scaler

    def transform(self, X: Floats) -> Floats:
        scaled, start = np.empty(X.shape), 0
        for block in row_blocks(X):
            deviations = self._logs(finite_or_nan(block)) - self.means_
            if self.centres_:
                deviations -= row_medians(self._of_references(deviations))[:, None]
            deviations[np.isnan(deviations)] = 0
            scaled[start : (start := start + len(block))] = deviations
        scaled += np.nan_to_num(self.means_)
        return scaled

    def is_off_scale(self, X: Floats) -> NDArray[np.bool_]:
        """Whether a sample's overall level or spread is far outside the training samples'."""
        traits = self._traits(*self._levels_and_spreads(X))
        return ((traits < self.usual_[0]) | (traits > self.usual_[1])).any(axis=1)

    def describe(self, reference: str, *, may_have_gaps: bool) -> str:
        """What is done to each sample, in words. ``reference`` names the samples of `fit`."""
        steps = [f"scaled to the {reference}' mean depth"] * self.is_counts_
        steps += [f"transformed to log2(max(value, 0) + {self.offset_:g})"] * bool(self.offset_)
        steps += [f"centred on the {reference}' mean profile"] * self.centres_
        done = f"Each sample was {', then '.join(steps)}." if steps else "Values were not rescaled."
        filled = f" Any missing value was set to its gene's mean in the {reference}."
        return done + filled * may_have_gaps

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
        levels, spreads = self._levels_and_spreads(X)
        self.spread_ = float(np.median(spreads)) or 1.0
        traits = self._traits(levels, spreads)
        margins = np.maximum(_MIN_MARGINS, 3 * traits.std(axis=0))
        self.usual_ = np.array([traits.min(axis=0) - margins, traits.max(axis=0) + margins])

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


def _means_by_blocks(blocks: Iterable[Floats]) -> Floats:
    """As `column_means`, with no copy of the whole matrix."""
    sums: Any = 0
    counts: Any = 0
    for block in blocks:
        is_present = ~np.isnan(block)
        sums, counts = sums + block.sum(axis=0, where=is_present), counts + is_present.sum(axis=0)
    return sums / np.where(counts, counts, np.nan)


def _noise_level(cells: Floats) -> float:
    """Half the typical detected value, if many are zero, negative or at a floor. Otherwise 0."""
    cells = cells[~np.isnan(cells)]
    detected = cells[cells > max(cells.min(initial=np.inf), 0)]
    if not 0 < detected.size <= (1 - _MIN_SHARE_AT_FLOOR) * cells.size:
        return 0.0
    return float(f"{np.median(detected) / 2:.2g}")
