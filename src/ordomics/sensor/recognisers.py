"""Ways to tell gases apart. Each gives scores, samples x classes, of which the highest wins."""

from typing import Any, Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression

from ordomics.arrays import Floats
from ordomics.classify.calibration import as_scores
from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.reduction import class_means
from ordomics.sensor.sensitive_spots import SensitiveSpots


class NearestSample(BaseEstimator):
    def fit(self, X: Floats, y: np.ndarray) -> Self:
        self.samples_, self.labels_ = X, y
        return self

    def scores(self, X: Floats) -> Floats:
        classes = range(self.labels_.max() + 1)
        own = (self.samples_[self.labels_ == label] for label in classes)
        nearest = np.column_stack([cdist(X, samples).min(axis=1) for samples in own])
        return -np.log(nearest + 0.01 * nearest.mean(axis=1, keepdims=True) + 1e-300)


class Clusters(BaseEstimator):
    """Ward's tree is cut into as many clusters as there are classes.

    A sample takes the majority label of the cluster whose centre is nearest.
    """

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        n_classes = y.max() + 1
        cluster = fcluster(linkage(X, "ward"), n_classes, "maxclust") - 1
        self.centres_ = class_means(X, cluster)
        self.shares_ = class_means(np.eye(n_classes)[y], cluster)
        return self

    def scores(self, X: Floats) -> Floats:
        return as_scores(self.shares_[cdist(X, self.centres_).argmin(axis=1)])


class _Linear(BaseEstimator):
    weights_: Floats
    offsets_: Floats

    def scores(self, X: Floats) -> Floats:
        return X @ self.weights_.T + self.offsets_


class Discriminant(_Linear):
    """Linear discriminant analysis, with Ledoit and Wolf's shrinkage."""

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        means = class_means(X, y)
        covariance = ledoit_wolf(X - means[y], assume_centered=True)[0]
        ridge = 1e-6 * (X.var() or 1) * np.eye(len(covariance))
        self.weights_ = np.linalg.solve(covariance + ridge, means.T).T
        self.offsets_ = -(self.weights_ * means).sum(axis=1) / 2
        return self


class Logistic(_Linear):
    def fit(self, X: Floats, y: np.ndarray) -> Self:
        model = LogisticRegression(class_weight="balanced", max_iter=2000, tol=1e-3).fit(X, y)
        self.weights_, self.offsets_ = model.coef_, model.intercept_
        if len(self.weights_) == 1:
            self.weights_ = np.vstack((0 * self.weights_, self.weights_))
            self.offsets_ = np.append(0, self.offsets_)
        return self


def _misses(network: BPClassifier, X: Floats) -> Floats:
    """Samples x classes: how far the outputs are from those that the class should give."""
    outputs = network.outputs(X)
    if network.output == "coded":
        return np.abs(outputs - np.arange(1, len(network.classes_) + 1))
    return np.abs(outputs[:, None] - np.eye(outputs.shape[1])).max(axis=2)


class AllSpotsNetwork(BaseEstimator):
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        self.networks_ = [BPClassifier(**self.settings).fit(X, y)]
        return self

    def scores(self, X: Floats) -> Floats:
        return as_scores(self.networks_[0].predict_proba(X))

    def output_errors(self, X: Floats, y: np.ndarray) -> Floats:
        return _misses(self.networks_[0], X)[np.arange(len(y)), y]


class SensitiveSpotsNetworks(BaseEstimator):
    """One network for each gas, which says yes or no to any sample, seen through its spots."""

    def __init__(self, settings: dict[str, Any], channels: int) -> None:
        self.settings = settings
        self.channels = channels

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        self.spots_, network = (
            SensitiveSpots(self.channels).fit(X, y),
            BPClassifier(**self.settings),
        )
        self.networks_ = [
            clone(network).fit(X[:, self.spots_.columns_of(gas)], y == gas)
            for gas in range(y.max() + 1)
        ]
        return self

    def scores(self, X: Floats) -> Floats:
        own = [
            network.predict_proba(X[:, self.spots_.columns_of(gas)])[:, 1]
            for gas, network in enumerate(self.networks_)
        ]
        return as_scores(np.column_stack(own))

    def output_errors(self, X: Floats, y: np.ndarray) -> Floats:
        """Of the network that won, which is not picked by the label."""
        errors, winners = np.empty(len(y)), self.scores(X).argmax(axis=1)
        for gas in np.unique(winners):
            won = winners == gas
            misses = _misses(self.networks_[gas], X[won][:, self.spots_.columns_of(gas)])
            errors[won] = np.where(y[won] == gas, misses[:, 1], misses[:, 0])
        return errors
