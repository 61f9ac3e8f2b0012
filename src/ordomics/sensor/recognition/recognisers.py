"""Ways to tell gases apart: those that ``sensor train`` chooses among, and the paper's three.

Each recogniser gives scores, samples x classes, of which the highest wins.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression

from ordomics.arrays import Flags, Floats, Ints, class_means
from ordomics.classify.linear import LinearScores
from ordomics.classify.networks.bp import BPClassifier
from ordomics.learn.confidence import as_scores
from ordomics.learn.recipe import Preset
from ordomics.results.archive import Key, Shape
from ordomics.sensor.recognition.responses import (
    ResponseScaler,
    Scaling,
    SensitiveSpots,
    keep_their_signs,
)

_MAX_SAMPLES_FOR_NETWORKS = 1000
_EPOCHS_FOR_MANY = 150
_PAPER = {
    "hidden": 8,
    "output": "coded",
    "trainer": "lm",
    "learning_rate": 0.01,
    "goal": 4e-5,
    "weight_decay": 0.0,
    "class_weight": None,
}


class Method(NamedTuple):
    """A recogniser, with the scaling of the responses that suits it."""

    name: str
    scaling: Scaling
    recogniser: Any

    def fit(self, X: Floats, y: np.ndarray, channels: int) -> tuple[ResponseScaler, Any]:
        """The scaler and a copy of the recogniser, both fitted."""
        scaler = ResponseScaler(self.scaling, channels).fit(X)
        return scaler, clone(self.recogniser).fit(scaler.transform(X), y)


class Candidates(NamedTuple):
    """The methods that a model may be made of. ``pooled`` and ``cross_checks`` are names."""

    plain: Sequence[Method] = ()
    networks: Sequence[Method] = ()
    pooled: Sequence[str] = ()
    """Those whose scores are added, unless one method alone does far better."""
    cross_checks: Sequence[str] = ()
    """Those that may dispute a call."""
    check_only: Sequence[Method] = ()
    """Methods that never score the gases, and are there only to dispute."""


def paper_methods(
    scaling: Scaling, channels: int, preset: Preset | None, seed: int, n_samples: int
) -> list[Method]:
    """Clustering, BP on all spots and BP on sensitive spots."""
    settings = (_PAPER if preset else {}) | {"random_state": seed % 2**32}
    if not preset and n_samples > _MAX_SAMPLES_FOR_NETWORKS:
        settings["epochs"] = _EPOCHS_FOR_MANY
    plain: Scaling = "magnitudes" if preset else "as given"
    scaled: Scaling = plain if preset else scaling
    spots = SensitiveSpotsNetworks(settings, 1 if preset else channels)
    return [
        Method("hierarchical clustering", scaled, Clusters()),
        Method("BP on all spots", scaled, AllSpotsNetwork(settings)),
        Method("BP on sensitive spots", plain, spots),
    ]


def candidates(
    X: Floats,
    scaling: Scaling,
    channels: int,
    preset: Preset | None,
    has_few_spots: bool,
    seed: int,
) -> Candidates:
    """Networks join where they train in moments: each is fitted dozens of times."""
    trained = paper_methods(scaling, channels, preset, seed, len(X))[1:]
    if preset:
        return Candidates(networks=trained[1:])
    trained *= not has_few_spots and len(X) <= _MAX_SAMPLES_FOR_NETWORKS
    is_given = scaling == "as given"
    shape: Scaling = "log ratios" if not is_given and keep_their_signs(X) else "pattern"
    near: Scaling = ("roots" if has_few_spots else scaling) if is_given else "logs"
    nearest = Method("nearest neighbour", near, NearestSample())
    linear = Method("linear discriminant analysis", scaling, Discriminant())
    logistic = Method("logistic regression", shape, Logistic())
    if is_given:
        return Candidates([nearest, linear, logistic], trained, (), [nearest.name, linear.name])
    # Linear rules carry on where readings drift out of the training range, and neighbours do not.
    pooled = [linear.name, logistic.name]
    alike = Method("nearest pattern", shape, NearestSample())
    return Candidates([nearest, linear, logistic], trained, pooled, [*pooled, alike.name], [alike])


class NearestSample(BaseEstimator):
    """A class scores by how near its nearest training sample is."""

    _kind = "nearest"
    samples_: Annotated[Floats, Shape("samples", None)]
    labels_: Annotated[Ints, Key("classes"), Shape("samples")]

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


def pooled_covariance(X: Floats, y: np.ndarray) -> Floats:
    """The covariance within the classes, shrunk so that it has an inverse."""
    covariance = ledoit_wolf(X - class_means(X, y)[y], assume_centered=True)[0]
    return covariance + 1e-6 * (X.var() or 1) * np.eye(len(covariance))


class Discriminant(LinearScores):
    """Linear discriminant analysis, with Ledoit and Wolf's shrinkage.

    The covariance is pooled before it is shrunk. scikit-learn's LDA shrinks each class's own,
    which on the Suslick tables took 8 to 20 times as long and was no more accurate.
    """

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        means = class_means(X, y)
        self.weights_ = np.linalg.solve(pooled_covariance(X, y), means.T).T.astype(float)
        self.offsets_ = -(self.weights_ * means).sum(axis=1) / 2
        return self


class Logistic(LinearScores):
    """Ridge logistic regression, with classes weighted alike."""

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


def _own_and_other(outputs: Floats, y: np.ndarray) -> tuple[Floats, Floats, Floats]:
    is_own = y[:, None] == np.arange(outputs.shape[1])
    return np.ones(len(y)), outputs[is_own], np.where(is_own, -np.inf, outputs).max(axis=1)


class AllSpotsNetwork(BaseEstimator):
    """One BP network on all spots. ``settings`` are the keywords of `BPClassifier`."""

    _kind = "bp"
    networks_: Annotated[list[BPClassifier], Shape(1)]

    def __init__(self, settings: dict[str, Any] | None = None) -> None:
        self.settings = settings

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        self.networks_ = [BPClassifier(**self.settings or {}).fit(X, y)]
        return self

    def scores(self, X: Floats) -> Floats:
        return as_scores(self.networks_[0].predict_proba(X))

    def outputs(self, X: Floats, y: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """What the output for the true class should be and is, and the highest other output."""
        outputs = self.networks_[0].outputs(X)
        if self.networks_[0].output == "coded":
            return y + 1.0, outputs[:, 0], np.full(len(y), np.nan)
        return _own_and_other(outputs, y)

    def output_errors(self, X: Floats, y: np.ndarray) -> Floats:
        return _misses(self.networks_[0], X)[np.arange(len(y)), y]


class SensitiveSpotsNetworks(BaseEstimator):
    """One network for each gas, which says yes or no to any sample, seen through its spots."""

    _kind = "bp_per_class"
    channels: int
    templates_: Annotated[Flags, Key("spots"), Shape("classes", None)]
    networks_: Annotated[list[BPClassifier], Shape("classes")]

    def __init__(self, settings: dict[str, Any] | None = None, channels: int = 1) -> None:
        self.settings = settings
        self.channels = channels

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        self.templates_ = SensitiveSpots(self.channels).fit(X, y).templates_
        self.networks_ = [
            BPClassifier(**self.settings or {}).fit(self._spots_of(gas, X), 1 * (y == gas))
            for gas in range(y.max() + 1)
        ]
        return self

    def scores(self, X: Floats) -> Floats:
        own = [
            network.predict_proba(self._spots_of(gas, X))[:, 1]
            for gas, network in enumerate(self.networks_)
        ]
        return as_scores(np.column_stack(own))

    def outputs(self, X: Floats, y: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """As for all spots, with 0 for no and 1 for yes. A coded network says 1 and 2."""
        answers = [
            network.outputs(self._spots_of(gas, X))[:, -1] - (network.output == "coded")
            for gas, network in enumerate(self.networks_)
        ]
        return _own_and_other(np.column_stack(answers), y)

    def output_errors(self, X: Floats, y: np.ndarray) -> Floats:
        """The errors of the network that won, which is not picked by the label."""
        errors, winners = np.empty(len(y)), self.scores(X).argmax(axis=1)
        for gas in np.unique(winners):
            won = winners == gas
            misses = _misses(self.networks_[gas], self._spots_of(gas, X[won]))
            errors[won] = np.where(y[won] == gas, misses[:, 1], misses[:, 0])
        return errors

    def _spots_of(self, gas: int, X: Floats) -> Floats:
        return X[:, self.templates_[gas].repeat(self.channels)]


Recogniser = NearestSample | LinearScores | AllSpotsNetwork | SensitiveSpotsNetworks
