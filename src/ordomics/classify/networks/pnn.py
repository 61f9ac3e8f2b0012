"""A probabilistic neural network: a Gaussian kernel on every training sample."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ordomics.arrays import Floats, Ints
from ordomics.classify.networks.fitting import (
    ClassWeight,
    check_number,
    is_auto,
    number_classes,
    weigh_classes,
)
from ordomics.options import option
from ordomics.results.archive import Checks, Key, Shape

BLOCK_CELLS = 2**19
MIN_LOG_PROBABILITY = -700.0
# The candidates are multiples of the samples' root mean square distance from their centre.
RELATIVE_SPREADS = 2 ** np.linspace(-8, 1, 28)
# To bound the time, at most this many samples are left out, shared evenly among the classes.
MAX_LEFT_OUT = 1000


class PNNClassifier(ClassifierMixin, BaseEstimator):
    """A probabilistic neural network (PNN): a Gaussian kernel on every training sample.

    A class's score is the sum of its samples' kernels, times its weight. Distances are Euclidean,
    so scale the inputs first. Far from the data, the nearest sample decides. The network selects
    no genes, and its probabilities are not calibrated.

    Parameters
    ----------
    spread : float or 'auto'
        The distance at which a kernel falls to 0.5. 'auto' tries 28 spreads, and takes the one
        with the least class-weighted Brier score on samples that are left out in turn.
    class_weight : 'balanced', dict or None
        With 'balanced' every class counts alike, and with None every sample does. A dictionary
        gives positive weights by label.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of the columns of `predict_proba`.
    n_features_in_ : int
        The number of features.
    spread_ : float
        The spread that is used.
    samples_ : ndarray of shape (samples, features)
        The training samples, sorted by class.
    class_counts_ : ndarray of shape (classes,)
        The number of training samples in each class.
    class_weights_ : ndarray of shape (classes,)
        The weight of one sample of each class.

    Examples
    --------
    >>> network = PNNClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> network.predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    _kind = "pnn"
    samples_: Annotated[Floats, Shape(None, "components")]
    class_counts_: Annotated[Ints, Key("class_sizes"), Shape("classes")]
    class_weights_: Annotated[Floats, Shape("classes")]
    spread_: float

    def __init__(
        self, spread: float | Literal["auto"] = "auto", *, class_weight: ClassWeight = "balanced"
    ) -> None:
        self.spread = spread
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> Self:
        """Store the samples, and choose the spread.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training samples, with no missing values.
        y : array-like of shape (samples,)
            Their labels.

        Returns
        -------
        self
            The fitted network.
        """
        if not is_auto(self.spread):
            check_number(f"{option('spread')}, unless 'auto',", self.spread, zero=False)
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = number_classes(y)
        self.class_weights_ = weigh_classes(self.class_weight, self.classes_, codes)
        self.class_counts_ = np.bincount(codes)
        self.samples_ = X[np.argsort(codes, kind="stable")]
        self.spread_ = self._choose_spread() if is_auto(self.spread) else float(self.spread)
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Give the log of each class's probability. It is never below -700, so it stays finite."""
        check_is_fitted(self, "spread_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        sums = [
            _log_kernel_sums(*self._split_nearest(self._distances(block)), self.spread_)
            for block in self._blocks(X)
        ]
        logs = log_softmax(np.vstack(sums) + np.log(self.class_weights_), axis=1)
        return np.maximum(logs, MIN_LOG_PROBABILITY)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's share of the scores, one sample a row."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Give each sample's most probable class."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _checks(self) -> Checks:
        sizes = self.class_counts_.tolist()
        return {"class_sizes": min(sizes) > 0 and sum(sizes) == len(self.samples_)}

    def _blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        size = max(1, BLOCK_CELLS // len(self.samples_))
        return (rows[first : first + size] for first in range(0, len(rows), size))

    def _distances(self, X: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, cdist rounds a sample's distances alike in every batch.
        return np.minimum(cdist(X, self.samples_, "sqeuclidean"), np.finfo(float).max)

    def _class_edges(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.class_counts_)])

    def _split_nearest(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each class's least squared distance, each sample's excess over it, and class starts."""
        starts = self._class_edges()[:-1]
        nearest = np.minimum.reduceat(distances, starts, axis=1)
        return nearest, distances - np.repeat(nearest, self.class_counts_, axis=1), starts

    def _choose_spread(self) -> float:
        """The candidate with the least class-weighted Brier score on samples left out in turn."""
        radius = float(np.sqrt(self.samples_.var(axis=0).sum())) or 1.0
        spreads = radius * RELATIVE_SPREADS
        losses = np.zeros(len(spreads))
        quota = max(2, MAX_LEFT_OUT // len(self.classes_))
        for code, (first, end) in enumerate(pairwise(self._class_edges())):
            count = end - first
            if count > 1:  # A class's only sample has nothing left to be recognised by.
                rows = np.linspace(first, end - 1, min(count, quota)).round().astype(int)
                loss = sum(self._left_out_loss(part, code, spreads) for part in self._blocks(rows))
                losses += loss * self.class_weights_[code] * count / len(rows)
        # Of equally good spreads the widest claims least.
        return float(spreads[np.flatnonzero(losses <= losses.min() + 1e-9)[-1]])

    def _left_out_loss(self, rows: np.ndarray, code: int, spreads: np.ndarray) -> np.ndarray:
        distances = self._distances(self.samples_[rows])
        distances[np.arange(len(rows)), rows] = np.inf
        parts = self._split_nearest(distances)
        truth = np.arange(len(self.classes_)) == code
        # The class keeps its prior, or leaving a sample out would count against its own class.
        log_weights = np.log(
            self.class_weights_ * self.class_counts_ / (self.class_counts_ - truth).clip(1)
        )
        shares = (softmax(_log_kernel_sums(*parts, each) + log_weights, axis=1) for each in spreads)
        return np.array([((share - truth) ** 2).sum() for share in shares])


def _log_kernel_sums(
    nearest: np.ndarray, excess: np.ndarray, starts: np.ndarray, spread: float
) -> np.ndarray:
    """The log of each class's sum of kernels, up to a constant for each row."""
    # Each sum is measured from the class's nearest sample, so that none underflows.
    with np.errstate(over="ignore", under="ignore"):
        # Kernels below 2**-100 cannot change a sum of at least 1, and underflow is slow.
        kernels = np.exp2(np.maximum(excess / -spread / spread, -100))
        behind = (nearest - nearest.min(axis=1, keepdims=True)) / spread / spread
    return np.log(np.add.reduceat(kernels, starts, axis=1)) - np.log(2) * behind
