"""Puts each sample, alone, on the scale of the training samples."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from ordomics.arrays import Floats, column_means, excerpt, finite_or_nan, row_medians
from ordomics.classify.recipe import Log
from ordomics.prepare.counts import judge_counts
from ordomics.prepare.settings import Normalize
from ordomics.prepare.steps import log_offset
from ordomics.results.archive import Data, Fields

# Among this many genes, most do not change, so their median shows a sample's technical level.
_GENES_TO_CENTRE = 200
_MIN_MARGINS = np.array([0.5, np.log(1.6)])


class SampleScaler(TransformerMixin, BaseEstimator):
    """Evens out depth, takes logs where needed, centres each sample and fills missing cells.

    Samples are in rows. Each is transformed by itself and by what `fit` stored.
    """

    def __init__(self, log: Log = "auto", normalize: Normalize = "auto") -> None:
        self.log = log
        self.normalize = normalize

    def fit(self, X: Floats, y: object = None) -> Self:
        X = finite_or_nan(X)
        self.is_counts_ = self.normalize == "counts" or (
            self.normalize == "auto" and judge_counts(X.T).is_counts
        )
        self.raw_means_ = column_means(X)
        offset = 1.0 if self.is_counts_ else log_offset(excerpt(X.T))
        self.offset_ = {"auto": offset or 0.0, "yes": offset or 1.0, "no": 0.0}[self.log]
        self.centres_ = self.normalize != "none" and X.shape[1] >= _GENES_TO_CENTRE
        logs = self._logs(X)
        self.means_ = column_means(logs)
        self.spread_ = float(np.median(self._spreads(logs))) or 1.0
        traits = self._traits(logs)
        margins = np.maximum(_MIN_MARGINS, 3 * traits.std(axis=0))
        self.usual_ = np.array([traits.min(axis=0) - margins, traits.max(axis=0) + margins])
        return self

    def transform(self, X: Floats) -> Floats:
        deviations = self._logs(finite_or_nan(X)) - self.means_
        if self.centres_:
            deviations -= row_medians(deviations)[:, None]
        return np.nan_to_num(deviations) + np.nan_to_num(self.means_)

    def is_off_scale(self, X: Floats) -> NDArray[np.bool_]:
        """Whether a sample's overall level or spread is far outside the training samples'."""
        known = np.where(np.isnan(self.means_), np.nan, finite_or_nan(X))
        traits = self._traits(self._logs(known))
        return ((traits < self.usual_[0]) | (traits > self.usual_[1])).any(axis=1)

    def describe(self, reference: str, *, may_have_gaps: bool) -> str:
        """What is done to each sample, in words. ``reference`` names the samples of `fit`."""
        steps = [f"scaled to the {reference}' mean depth"] * self.is_counts_
        steps += [f"transformed to log2(max(value, 0) + {self.offset_:g})"] * bool(self.offset_)
        steps += [f"centred on the {reference}' mean profile"] * self.centres_
        done = f"Each sample was {', then '.join(steps)}." if steps else "Values were not rescaled."
        filled = f" Any missing value was set to its gene's mean in the {reference}."
        return done + filled * may_have_gaps

    def to_data(self) -> Data:
        return {
            "normalize_depth": self.is_counts_,
            "raw_means": self.raw_means_,
            "log_offset": self.offset_,
            "centre_samples": self.centres_,
            "means": self.means_,
            "spread": self.spread_,
            "usual_range": self.usual_,
        }

    @classmethod
    def from_data(cls, data: Fields, n_features: int) -> Self:
        scaler = cls()
        scaler.is_counts_ = data.get("normalize_depth", bool)
        scaler.raw_means_ = data.array("raw_means", n_features, gaps=True)
        scaler.offset_ = data.get("log_offset", float)
        scaler.centres_ = data.get("centre_samples", bool)
        scaler.means_ = data.array("means", n_features, gaps=True)
        scaler.spread_ = data.get("spread", float)
        scaler.usual_ = data.array("usual_range", 2, 2)
        return scaler

    def _logs(self, X: Floats) -> Floats:
        if self.is_counts_:
            is_shared = ~np.isnan(X + self.raw_means_)
            own = np.where(is_shared, X, 0).sum(axis=1, keepdims=True)
            usual = np.where(is_shared, self.raw_means_, 0).sum(axis=1, keepdims=True)
            X = X * (usual / np.where(own > 0, own, 1))
        return np.log2(np.maximum(X, 0) + self.offset_) if self.offset_ else X

    def _spreads(self, logs: Floats) -> Floats:
        return np.nan_to_num(column_means(np.abs(logs - row_medians(logs)[:, None]).T))

    def _traits(self, logs: Floats) -> Floats:
        """Each sample's level and the log of its spread, beside the training samples'."""
        level = np.nan_to_num(column_means((logs - self.means_).T)) / self.spread_
        return np.column_stack((level, np.log(self._spreads(logs) / self.spread_ + 0.01)))
