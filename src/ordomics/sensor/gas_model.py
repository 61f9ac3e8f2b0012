"""The model of ``sensor train``: the recogniser that does best on its own held-out samples."""

from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ordomics.arrays import Floats
from ordomics.classify.calibration import calibrated, distance_limit, fit_sharpness
from ordomics.classify.decisions import Assessment, Names
from ordomics.classify.explanation import curve_of, sample_map
from ordomics.classify.folds import Fold, inner_folds
from ordomics.classify.recipe import MOST_MISSING
from ordomics.classify.reduction import Reducer, class_means
from ordomics.results.calls import Insight
from ordomics.sensor.methods import Method, candidates
from ordomics.sensor.responses import Viewer

_MOST_CURVES = 6
_USUAL_SHARE = 0.9  # Radii from a few replicates give the distances a long tail.


def fit_method(
    method: Method, channels: int, X: Floats, y: np.ndarray
) -> tuple[Viewer, BaseEstimator]:
    viewer = Viewer(method.view, channels).fit(X)
    return viewer, clone(method.recogniser).fit(viewer.transform(X), y)


def _clear_winner(errors: list[Floats]) -> int:
    """A later method must gain over two standard errors, or luck would pick among equals."""
    best = 0
    for challenger, own in enumerate(errors):
        gains = errors[best] - own
        if gains.mean() > 2 * gains.std() / np.sqrt(len(gains)):
            best = challenger
    return best


class GasClassifier(BaseEstimator):
    """Samples are in rows, and ``y`` numbers the classes from 0."""

    def __init__(self, channels: int = 1, preset: Literal["paper"] | None = None, seed: int = 0):
        self.channels = channels
        self.preset = preset
        self.seed = seed

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, *, calibrate: bool = True
    ) -> Self:
        """``calibrate`` saves nothing here, since the choice of method needs the same folds."""
        folds = inner_folds(y, groups, self.seed)
        methods = candidates(self.channels, self.preset, self.seed, len(y))
        trials = [self._try(method, X, y, folds) for method in methods]
        best = _clear_winner([errors for errors, _ in trials])
        self.method_, self.sharpness_ = methods[best].name, trials[best][1]
        self.viewer_, self.recogniser_ = fit_method(methods[best], self.channels, X, y)
        self.ruler_ = Viewer("as given" if self.channels == 3 else "standard logs").fit(X)
        cells, distances = self.ruler_.transform(X), np.empty(len(y))
        for train, held in folds:
            self._measure_classes(cells[train], y[train])
            distances[held] = self._distances(cells[held], y[held])
        self._measure_classes(cells, y)
        self.limit_, self.reducer_ = (
            distance_limit(distances, _USUAL_SHARE),
            Reducer(0, 2).fit(cells, y),
        )
        return self

    def assess(self, X: Floats, most_missing: float = MOST_MISSING) -> Assessment:
        scores = self.recogniser_.scores(self.viewer_.transform(X))
        novelty = self._distances(self.ruler_.transform(X), scores.argmax(axis=1)) / self.limit_
        found = Assessment(
            calibrated(scores, self.sharpness_), novelty, np.full(len(X), "", object)
        )
        return found.refusing_gaps(X[:, self.needed_genes()], most_missing)

    def needed_genes(self) -> np.ndarray:
        return np.flatnonzero(self.ruler_.is_measured_)

    def place(self, X: Floats) -> Floats:
        return self.reducer_.map_points(self.ruler_.transform(X))

    def firings(self, X: Floats) -> None:
        """It has no order rules."""

    def explain(self, X: Floats, y: np.ndarray, names: Names) -> Insight:
        networks = getattr(self.recogniser_, "networks_", [])
        titles = names.classes if len(networks) > 1 else ["BP network"] * len(networks)
        chosen = "" if self.preset else ", chosen by inner cross-validation"
        return Insight(
            tuple(names.classes),
            tuple(np.bincount(y).tolist()),
            f"The model is {self.method_} (responses: {self.viewer_.view}){chosen}. Any missing "
            "value was set to its mean in the training samples.",
            sample_map(self.reducer_, self.ruler_.transform(X), y, names),
            drivers=[],
            curves=list(map(curve_of, titles, networks))[:_MOST_CURVES],
        )

    def _try(
        self, method: Method, X: Floats, y: np.ndarray, folds: list[Fold]
    ) -> tuple[Floats, float]:
        """Each sample's Brier score, which is steadier than right or wrong; and the sharpness."""
        scores = np.empty((len(y), y.max() + 1))
        for train, held in folds:
            viewer, recogniser = fit_method(method, self.channels, X[train], y[train])
            scores[held] = recogniser.scores(viewer.transform(X[held]))
        sharpness = fit_sharpness(scores, y, len(y))
        misses = (calibrated(scores, sharpness) - np.eye(y.max() + 1)[y]) ** 2
        return misses.sum(axis=1) / np.bincount(y)[y], sharpness

    def _measure_classes(self, cells: Floats, y: np.ndarray) -> None:
        self.centres_, sizes = class_means(cells, y), np.bincount(y)
        squares = np.bincount(y, ((cells - self.centres_[y]) ** 2).sum(axis=1))
        # One sample of a tight class is added to each class, whose own few may agree by luck.
        tight = np.quantile(squares / np.maximum(sizes - 1, 1), 0.1) or 1e-18
        self.radii_ = np.sqrt((squares + tight) / sizes)

    def _distances(self, cells: Floats, labels: np.ndarray) -> Floats:
        """From the class's centre, in its radii: a strong gas scatters far more than a weak one."""
        return np.linalg.norm(cells - self.centres_[labels], axis=1) / self.radii_[labels]
