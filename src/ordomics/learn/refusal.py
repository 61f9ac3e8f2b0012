"""When a sample is unknown: the checks, their distance, and the rule that sets their limits."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np

from ordomics.arrays import Floats, class_means
from ordomics.learn.confidence import Assessment
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.calls import UNKNOWN_SHARE

FAR = "Far from the training samples of its best label."
_MAX_AXES = 50


class Check(NamedTuple):
    """A reason to refuse, with a statistic for each sample. The larger it is, the stranger."""

    reason: str
    statistics: Floats
    harmless: float = 0.0
    """Up to this value the reason would be untrue, however alike the training samples are."""


class CheckLimits(NamedTuple):
    """For each check, its typical value and its limit."""

    typical: Annotated[Floats, Shape(None)]
    highest: Annotated[Floats, Shape(None)]

    @classmethod
    def fit(cls, folds: Sequence[Sequence[Check]]) -> Self:
        """Conformal limits, from the checks of each fold's held-out samples.

        Each check is scaled by its own tail, so that all get alike shares of one budget. A sample's
        score is then its worst check, and `UNKNOWN_SHARE` of new samples score above the limit.
        """
        statistics = np.vstack([_stacked(each) for each in folds])
        n_samples, n_checks = statistics.shape
        typical, tails = np.quantile(statistics, [0.5, 1 - UNKNOWN_SHARE / n_checks], axis=0)
        tails = np.maximum(tails - typical, 1e-9)
        harmless = np.array([check.harmless for check in folds[0]])
        scores = ((statistics - typical) / tails * (statistics > harmless)).max(axis=1)
        limit = max(np.quantile(scores, 1 - UNKNOWN_SHARE, method="weibull"), 1e-9)
        # Under 19 samples cannot show that quantile, so their tail is continued exponentially.
        limit *= max(np.log(0.5 / UNKNOWN_SHARE) / np.log(0.5 * (n_samples + 1)), 1)
        return cls(typical, np.maximum(typical + limit * tails + 1e-9, harmless))

    def assess(self, probabilities: Floats, checks: Sequence[Check]) -> Assessment:
        """Novelty is 0 up to the typical value, and 1 at the limit. The first failure is named."""
        novelty = np.maximum(_stacked(checks) - self.typical, 0) / (self.highest - self.typical)
        reasons = np.array([*(check.reason for check in checks), ""], object)
        has_failed = np.column_stack((novelty > 1, np.ones(len(novelty), bool)))
        return Assessment(probabilities, novelty.max(axis=1), reasons[has_failed.argmax(axis=1)])

    def _checks(self) -> Checks:
        is_whole = len(self.typical) == len(self.highest)
        return {"highest": is_whole and (self.highest > self.typical).all()}


class Covariance(NamedTuple):
    """How samples scatter about what is expected of them. Its distance is Mahalanobis'."""

    axes: Annotated[Floats, Shape(None, None)]
    variances: Annotated[Floats, Shape(None)]
    """Along each axis, and last in all other directions."""

    @classmethod
    def fit(cls, residuals: Floats, n_axes: int, shrinkage: float) -> Self:
        """Few samples understate the smallest variances, so each gets this share of the mean."""
        _, lengths, axes = np.linalg.svd(residuals / np.sqrt(len(residuals)), full_matrices=False)
        variances, axes, n_columns = lengths**2, axes[:n_axes], residuals.shape[1]
        rest = variances[n_axes:].sum() / max(n_columns - n_axes, 1)
        mean = variances.sum() / n_columns or 1.0
        return cls(axes, np.append(variances[:n_axes], rest) + shrinkage * mean)

    def whitened(self, X: Floats) -> Floats:
        """The directions in which samples usually differ count for less."""
        gains = self.variances**-0.5
        return X * gains[-1] + (X @ self.axes.T * (gains[:-1] - gains[-1])) @ self.axes

    def distances(self, residuals: Floats) -> Floats:
        return np.linalg.norm(self.whitened(residuals), axis=1)

    def _checks(self) -> Checks:
        return {"variances": len(self.variances) == len(self.axes) + 1 and self.variances.min() > 0}


class ClassDistance(NamedTuple):
    """The distance from a class's centre, in its own radius: some classes scatter far more."""

    centres: Annotated[Floats, Key("class_centres"), Shape("classes", None)]
    radii: Annotated[Floats, Shape("classes")]
    covariance: Covariance

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray, *, whiten: bool = True) -> Self:
        centres, sizes = class_means(X, y), np.bincount(y)
        residuals = X - centres[y]
        squares = np.bincount(y, (residuals**2).sum(axis=1))
        # One sample of a tight class is added to each class, whose own few may agree by luck.
        tight = np.quantile(squares / np.maximum(sizes - 1, 1), 0.1) or 1e-18
        radii = np.sqrt((squares + tight) / sizes)
        # Each class counts alike, or the widest would decide what is noise.
        scatter = residuals / radii[y, None] * np.sqrt(X.shape[1])
        return cls(centres, radii, Covariance.fit(scatter, _MAX_AXES * whiten, shrinkage=1))

    def of(self, X: Floats, called: np.ndarray) -> Floats:
        return self.covariance.distances(X - self.centres[called]) / self.radii[called]


def _stacked(checks: Sequence[Check]) -> Floats:
    return np.column_stack([check.statistics for check in checks])
