"""The whole pipeline of ``train``: whatever it chooses, it chooses from its own samples."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats, column_means, finite_or_nan
from ordomics.classify.calibration import (
    FAR,
    Assessment,
    calibrated,
    distance_limit,
    fit_inverse_temperature,
)
from ordomics.classify.classifiers import make_bp
from ordomics.classify.ensemble import Ensemble, RawScores
from ordomics.classify.evaluation import Fold, TrainingSet, inner_folds
from ordomics.classify.networks.bp import BPClassifier, rule_of_thumb
from ordomics.classify.order_rules import OrderRuleClassifier
from ordomics.classify.recipe import MAX_MISSING, Recipe
from ordomics.classify.reduction import Reducer, class_means
from ordomics.classify.scaling import SampleScaler
from ordomics.prepare.settings import Normalize
from ordomics.results.archive import Data, Fields
from ordomics.results.calls import Curve, Driver, ModelSummary, Rule, Sweep

_PLATFORM_DRAWS = 5
_PLATFORM_SHIFT = 1.5
_MAX_DRIVERS = 30
_MAX_SAMPLES_PROBED = 200

_OFF_SCALE = "On another scale than the training samples."
_BY_ORDER = "On another scale than the training samples, so only the order rules were asked."


class SampleClassifier(BaseEstimator):
    """An `Ensemble`, calibrated by inner folds. Samples are in rows, and ``y`` counts from 0.

    A sample is called by one of three routes, each with a calibration of its own: "ensemble" for
    all parts together, "rules" in a model of rules alone, and "rules_off_scale" for a sample on
    another scale. The model file uses the same names.
    """

    def __init__(self, recipe: Recipe | None = None, normalize: Normalize = "auto", seed: int = 0):
        self.recipe = recipe
        self.normalize = normalize
        self.seed = seed

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, *, calibrate: bool = True
    ) -> Self:
        """Without ``calibrate``, only the best labels are valid, and they are the same."""
        recipe, folds = self.recipe or Recipe(), inner_folds(y, groups, self.seed)
        self.sweep_ = None
        if recipe.hidden and len(recipe.hidden) > 1:
            self.sweep_ = _sweep_hidden_sizes(X, y, folds, recipe, self.normalize, self.seed)
            recipe = replace(recipe, hidden=self.sweep_.chosen)

        def fitted(rows: np.ndarray | slice) -> Ensemble:
            return Ensemble().fit(X[rows], y[rows], recipe, self.normalize, self.seed)

        self.ensemble_ = fitted(slice(None))
        self.inverse_temperatures_: dict[str, float] = {}
        self.limits_: dict[str, Floats] = {}
        if calibrate:
            held_out = [self._held_out(fitted(train), X, train, held) for train, held in folds]
            for route in held_out[0]:
                parts = zip(*(each[route] for each in held_out), strict=True)
                scores, distances, rows = map(np.concatenate, parts)
                self.inverse_temperatures_[route] = fit_inverse_temperature(scores, y[rows], len(y))
                self.limits_[route] = np.array([distance_limit(each) for each in distances.T])
        return self

    def assess(self, X: Floats, max_missing: float = MAX_MISSING) -> Assessment:
        ensemble = self.ensemble_
        raw = ensemble.raw_scores(X)
        route = "ensemble" if "ensemble" in raw else "rules"
        probabilities, novelty = self._calibrated(route, raw[route])
        remarks, is_off = np.full(len(X), "", object), np.ones(len(X), bool)
        if route == "ensemble":
            is_off = ensemble.scaler_.is_off_scale(X)
            if "rules" in raw:
                by_order = self._calibrated("rules_off_scale", raw["rules"])
                probabilities[is_off], novelty[is_off] = (each[is_off] for each in by_order)
                remarks[is_off] = _BY_ORDER
            else:
                novelty[is_off], remarks[is_off] = np.maximum(novelty[is_off], FAR), _OFF_SCALE
        if ensemble.rules_ is not None:  # Where rules alone answer, they must beat chance.
            randomness = ensemble.rules_.randomness(finite_or_nan(X))
            novelty = np.where(is_off, np.maximum(novelty, randomness), novelty)
        found = Assessment(probabilities, novelty, remarks)
        return found.refusing_gaps(X[:, self.needed_genes()], max_missing)

    def needed_genes(self) -> np.ndarray:
        return self.ensemble_.needed_genes()

    def place(self, X: Floats) -> Floats:
        """On the map of the training samples; NaN for a sample on another scale."""
        scaler = self.ensemble_.scaler_
        points = self.ensemble_.reducer_.map_points(scaler.transform(X))
        return np.where(scaler.is_off_scale(X)[:, None], np.nan, points)

    def firings(self, X: Floats) -> np.ndarray | None:
        rules = self.ensemble_.rules_
        return None if rules is None else rules.firings(finite_or_nan(X))

    def summarise(self, data: TrainingSet) -> ModelSummary:
        ensemble = self.ensemble_
        scaled, classifier = ensemble.scaler_.transform(data.X), ensemble.classifier_
        return ModelSummary(
            tuple(data.classes),
            tuple(np.bincount(data.y).tolist()),
            ensemble.describe(),
            ensemble.reducer_.sample_map(scaled, data.samples, data.labels),
            [] if classifier is None else _drivers(classifier, ensemble.reducer_, scaled, data),
            [curve_of("BP network", classifier)] if isinstance(classifier, BPClassifier) else [],
            self.sweep_,
            [] if ensemble.rules_ is None else _named_rules(ensemble.rules_, data),
        )

    def to_data(self) -> Data:
        calibration = {
            route: {"inverse_temperature": value, "limits": self.limits_[route]}
            for route, value in self.inverse_temperatures_.items()
        }
        return self.ensemble_.to_data() | {"calibration": calibration}

    @classmethod
    def from_data(cls, data: Fields, n_features: int, n_classes: int) -> Self:
        model = cls()
        model.ensemble_ = Ensemble.from_data(data, n_features, n_classes)
        model.inverse_temperatures_, model.limits_ = {}, {}
        routes = ["rules"]
        if "classifier" in data:
            routes = ["ensemble", "rules_off_scale"] if "rules" in data else ["ensemble"]
        for route in routes:
            calibration = data.part("calibration").part(route)
            model.inverse_temperatures_[route] = calibration.get("inverse_temperature", float)
            model.limits_[route] = calibration.array("limits", None)
        return model

    def _held_out(
        self, ensemble: Ensemble, X: Floats, train: np.ndarray, held: np.ndarray
    ) -> dict[str, tuple[Floats, Floats, np.ndarray]]:
        """For each route to calibrate: scores, distances, and the rows that they belong to."""
        found = {route: (*raw, held) for route, raw in ensemble.raw_scores(X[held]).items()}
        if len(found) == 2:
            # Another platform is simulated by shifting each gene somewhat more than it varies.
            known, rows = finite_or_nan(X[train]), np.tile(held, _PLATFORM_DRAWS)
            spreads = np.sqrt(column_means((known - column_means(known)) ** 2))
            shifts = np.random.default_rng(self.seed).normal(size=(len(rows), X.shape[1])) * spreads
            shifted = X[rows] + _PLATFORM_SHIFT * shifts
            found["rules_off_scale"] = (*ensemble.rule_scores(shifted), rows)
            del found["rules"]
        return found

    def _calibrated(self, route: str, raw: RawScores) -> tuple[Floats, Floats]:
        novelty = (raw.distances / self.limits_.get(route, np.inf)).max(axis=1)
        return calibrated(raw.scores, self.inverse_temperatures_.get(route, 1.0)), novelty


def _sweep_hidden_sizes(
    X: Floats, y: np.ndarray, folds: list[Fold], recipe: Recipe, normalize: Normalize, seed: int
) -> Sweep:
    """The paper's search: the size with the least error on held-out samples is chosen."""
    sizes, targets = recipe.hidden, np.eye(y.max() + 1)[y]
    epochs, errors = np.zeros((2, len(sizes)))
    for train, held in folds:
        scaled = SampleScaler(recipe.log, normalize).fit(X[train]).transform(X)
        reducer = Reducer(**recipe.given("genes", "components")).fit(scaled[train], y[train])
        scores = reducer.transform(scaled)
        for index, size in enumerate(sizes):
            network = make_bp(replace(recipe, hidden=size), seed).fit(scores[train], y[train])
            epochs[index] += network.n_iter_ / len(folds)
            errors[index] += ((network.outputs(scores[held]) - targets[held]) ** 2).sum()
    errors /= targets.size
    usual = rule_of_thumb(scores.shape[1], targets.shape[1])
    return Sweep(sizes, epochs.tolist(), errors.tolist(), sizes[errors.argmin()], usual)


def curve_of(name: str, network: BPClassifier) -> Curve:
    return Curve(name, network.loss_curve_, network.validation_curve_, network.stop_reason_)


def _drivers(classifier: Any, reducer: Reducer, scaled: Floats, data: TrainingSet) -> list[Driver]:
    weights = _sensitivities(classifier, reducer, scaled, data.y)
    means = class_means(reducer.standardised(scaled), data.y)
    return [
        Driver(
            data.genes[reducer.kept_[at]],
            data.symbols[reducer.kept_[at]],
            data.classes[int(means[:, at].argmax())],
            float(weights[at] / (weights.max() or 1)),
            means[:, at].tolist(),
        )
        for at in np.argsort(-weights, kind="stable")[:_MAX_DRIVERS]
    ]


def _sensitivities(model: Any, reducer: Reducer, scaled: Floats, y: np.ndarray) -> Floats:
    """How much each gene's deviation adds to its sample's own class, by the model's slopes."""
    picks = np.arange(0, len(y), len(y) // _MAX_SAMPLES_PROBED + 1)
    cells, own = reducer.standardised(scaled[picks]), (np.arange(len(picks)), y[picks])
    # Slopes are taken halfway to the mean: at the samples themselves the outputs are saturated.
    scores, slopes = cells @ reducer.axes_.T / 2, []
    for step in np.eye(scores.shape[1]):
        above, below = (model.predict_proba(scores + side * step)[own] for side in (1, -1))
        slopes.append(above - below)
    return np.abs((np.transpose(slopes) @ reducer.axes_ * cells).mean(axis=0))


def _named_rules(model: OrderRuleClassifier, data: TrainingSet) -> list[Rule]:
    return [
        Rule(
            [data.genes[gene] for gene in genes if gene >= 0],
            [data.symbols[gene] for gene in genes if gene >= 0],
            data.classes[label],
            followed.tolist(),
        )
        for genes, label, followed in zip(
            model.rules_, model.rule_classes_, model.followed_.T, strict=True
        )
    ]
