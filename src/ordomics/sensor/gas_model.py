"""The model of ``sensor train``: the recogniser that does best on its own held-out samples."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats
from ordomics.classify.calibration import (
    Assessment,
    calibrated,
    distance_limit,
    fit_inverse_temperature,
)
from ordomics.classify.evaluation import Fold, TrainingSet, inner_folds
from ordomics.classify.model import curve_of
from ordomics.classify.recipe import MAX_MISSING, Preset
from ordomics.classify.reduction import Reducer, class_means
from ordomics.results.archive import Data, Fields
from ordomics.results.calls import ModelSummary
from ordomics.sensor.recognisers import STORED_KINDS, Method, candidates
from ordomics.sensor.responses import ResponseScaler

_MAX_CURVES = 6
_USUAL_SHARE = 0.9  # Radii from a few replicates give the distances a long tail.


class GasClassifier(BaseEstimator):
    """A recogniser that is chosen and calibrated by inner folds.

    Samples are in rows, and ``y`` numbers the classes from 0. Novelty is measured on a scaling
    of its own, so that it does not depend on that choice.
    """

    def __init__(self, channels: int = 1, preset: Preset | None = None, seed: int = 0):
        self.channels = channels
        self.preset = preset
        self.seed = seed

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, *, calibrate: bool = True
    ) -> Self:
        """``calibrate`` saves nothing here, since the choice of method needs the same folds."""
        folds = inner_folds(y, groups, self.seed)
        methods = candidates(self.channels, self.preset, self.seed, len(y))
        tested = [self._test(method, X, y, folds) for method in methods]
        best = _clear_winner([errors for errors, _ in tested])
        self.method_, self.inverse_temperature_ = methods[best].name, tested[best][1]
        self.scaler_, self.recogniser_ = methods[best].fit(X, y, self.channels)
        self.novelty_scaler_ = ResponseScaler(
            "as given" if self.channels == 3 else "standard logs"
        ).fit(X)
        cells, distances = self.novelty_scaler_.transform(X), np.empty(len(y))
        for train, held in folds:
            self._measure_classes(cells[train], y[train])
            distances[held] = self._distances(cells[held], y[held])
        self._measure_classes(cells, y)
        self.limit_ = distance_limit(distances, _USUAL_SHARE)
        self.reducer_ = Reducer(genes=0, components=2).fit(cells, y)
        return self

    def assess(self, X: Floats, max_missing: float = MAX_MISSING) -> Assessment:
        scores = self.recogniser_.scores(self.scaler_.transform(X))
        novelty = (
            self._distances(self.novelty_scaler_.transform(X), scores.argmax(axis=1)) / self.limit_
        )
        found = Assessment(
            calibrated(scores, self.inverse_temperature_), novelty, np.full(len(X), "", object)
        )
        return found.refusing_gaps(X[:, self.needed_genes()], max_missing)

    def needed_genes(self) -> np.ndarray:
        return np.flatnonzero(self.novelty_scaler_.is_measured_)

    def place(self, X: Floats) -> Floats:
        return self.reducer_.map_points(self.novelty_scaler_.transform(X))

    def firings(self, X: Floats) -> None:
        """It has no order rules."""

    def summarise(self, data: TrainingSet) -> ModelSummary:
        networks = getattr(self.recogniser_, "networks_", [])
        titles = data.classes if len(networks) > 1 else ["BP network"] * len(networks)
        chosen = "" if self.preset else ", chosen by inner cross-validation"
        return ModelSummary(
            tuple(data.classes),
            tuple(np.bincount(data.y).tolist()),
            f"The model is {self.method_} (responses: {self.scaler_.kind}){chosen}. Any missing "
            "value was set to its mean in the training samples.",
            self.reducer_.sample_map(
                self.novelty_scaler_.transform(data.X), data.samples, data.labels
            ),
            drivers=[],
            curves=list(map(curve_of, titles, networks))[:_MAX_CURVES],
        )

    def to_data(self) -> Data:
        [kind] = (key for key, each in STORED_KINDS.items() if isinstance(self.recogniser_, each))
        return {
            "scaling": self.scaler_.to_data(),
            "recogniser": {"kind": kind} | self.recogniser_.to_data(),
            "inverse_temperature": self.inverse_temperature_,
            "novelty": {
                "scaling": self.novelty_scaler_.to_data(),
                "class_centres": self.centres_,
                "radii": self.radii_,
                "limit": self.limit_,
            },
            "projection": self.reducer_.to_data(),
        }

    @classmethod
    def from_data(cls, data: Fields, n_features: int, n_classes: int) -> Self:
        model, recogniser, novelty = cls(), data.part("recogniser"), data.part("novelty")
        model.scaler_ = ResponseScaler.from_data(data.part("scaling"), n_features)
        kind = STORED_KINDS[recogniser.choice("kind", STORED_KINDS)]
        model.recogniser_ = kind.from_data(recogniser, n_classes)
        model.inverse_temperature_ = data.get("inverse_temperature", float)
        model.novelty_scaler_ = ResponseScaler.from_data(novelty.part("scaling"), n_features)
        model.centres_ = novelty.array("class_centres", n_classes, n_features)
        model.radii_, model.limit_ = novelty.array("radii", n_classes), novelty.get("limit", float)
        model.reducer_ = Reducer.from_data(data.part("projection"))
        return model

    def _test(
        self, method: Method, X: Floats, y: np.ndarray, folds: list[Fold]
    ) -> tuple[Floats, float]:
        """Each sample's Brier score, which is steadier than accuracy, and the calibration."""
        scores = np.empty((len(y), y.max() + 1))
        for train, held in folds:
            scaler, recogniser = method.fit(X[train], y[train], self.channels)
            scores[held] = recogniser.scores(scaler.transform(X[held]))
        inverse_temperature = fit_inverse_temperature(scores, y, len(y))
        misses = (calibrated(scores, inverse_temperature) - np.eye(y.max() + 1)[y]) ** 2
        return misses.sum(axis=1) / np.bincount(y)[y], inverse_temperature

    def _measure_classes(self, cells: Floats, y: np.ndarray) -> None:
        self.centres_, sizes = class_means(cells, y), np.bincount(y)
        squares = np.bincount(y, ((cells - self.centres_[y]) ** 2).sum(axis=1))
        # One sample of a tight class is added to each class, whose own few may agree by luck.
        tight = np.quantile(squares / np.maximum(sizes - 1, 1), 0.1) or 1e-18
        self.radii_ = np.sqrt((squares + tight) / sizes)

    def _distances(self, cells: Floats, labels: np.ndarray) -> Floats:
        """Distances are in the class's radii: a strong gas scatters far more than a weak one."""
        return np.linalg.norm(cells - self.centres_[labels], axis=1) / self.radii_[labels]


def _clear_winner(errors: list[Floats]) -> int:
    """A later method must gain over two standard errors, or luck would pick among equals."""
    best = 0
    for challenger, own in enumerate(errors):
        gains = errors[best] - own
        if gains.mean() > 2 * gains.std() / np.sqrt(len(gains)):
            best = challenger
    return best
