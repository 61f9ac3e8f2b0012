"""The whole pipeline of ``train``: whatever it chooses, it chooses from its own samples."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats, column_means, finite_or_nan
from ordomics.classify.calibration import calibrated, distance_limit, fit_sharpness
from ordomics.classify.decisions import FAR, Assessment, Names
from ordomics.classify.ensemble import Ensemble, Opinion, make_network
from ordomics.classify.explanation import explain_ensemble
from ordomics.classify.folds import inner_folds
from ordomics.classify.recipe import MOST_MISSING, Recipe
from ordomics.classify.sweep import sweep_hidden_sizes
from ordomics.prepare.settings import Normalize
from ordomics.results.calls import Insight

_PLATFORM_DRAWS = 5
_PLATFORM_SHIFT = 1.5

_OFF_SCALE = "On another scale than the training samples."
_BY_ORDER = "On another scale than the training samples, so only the order rules were asked."


class SampleClassifier(BaseEstimator):
    """Samples are in rows, and ``y`` numbers the classes from 0."""

    def __init__(self, recipe: Recipe | None = None, normalize: Normalize = "auto", seed: int = 0):
        self.recipe = recipe
        self.normalize = normalize
        self.seed = seed

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, *, calibrate: bool = True
    ) -> Self:
        """Without ``calibrate``, only the best labels are valid, and they are the same."""
        recipe, folds = self.recipe or Recipe(), inner_folds(y, groups, self.seed)
        hidden, self.sweep_ = recipe.hidden and recipe.hidden[0], None
        if recipe.hidden and len(recipe.hidden) > 1:
            self.sweep_ = sweep_hidden_sizes(X, y, folds, recipe, self.normalize, self.seed)
            hidden = self.sweep_.chosen

        def fitted(rows: np.ndarray | slice) -> Ensemble:
            network = make_network(recipe, hidden, self.seed)
            return Ensemble().fit(X[rows], y[rows], recipe, self.normalize, network)

        self.ensemble_ = fitted(slice(None))
        self.sharpness_: dict[str, float] = {}
        self.limits_: dict[str, Floats] = {}
        if calibrate:
            opinions = [self._held_out(fitted(train), X, train, held) for train, held in folds]
            for view in opinions[0]:
                parts = zip(*(each[view] for each in opinions), strict=True)
                scores, distances, rows = map(np.concatenate, parts)
                self.sharpness_[view] = fit_sharpness(scores, y[rows], len(y))
                self.limits_[view] = np.array([distance_limit(each) for each in distances.T])
        return self

    def assess(self, X: Floats, most_missing: float = MOST_MISSING) -> Assessment:
        ensemble = self.ensemble_
        opinions = ensemble.opinions(X)
        main = "values" if "values" in opinions else "order"
        probabilities, novelty = self._judge(main, opinions[main])
        remarks, is_off = np.full(len(X), "", object), np.ones(len(X), bool)
        if main == "values":
            is_off = ensemble.scaler_.is_off_scale(X)
            if "order" in opinions:
                by_order = self._judge("elsewhere", opinions["order"])
                probabilities[is_off], novelty[is_off] = (each[is_off] for each in by_order)
                remarks[is_off] = _BY_ORDER
            else:
                novelty[is_off], remarks[is_off] = np.maximum(novelty[is_off], FAR), _OFF_SCALE
        if ensemble.rules_ is not None:  # Where rules alone answer, they must beat chance.
            randomness = ensemble.rules_.randomness(finite_or_nan(X))
            novelty = np.where(is_off, np.maximum(novelty, randomness), novelty)
        found = Assessment(probabilities, novelty, remarks)
        return found.refusing_gaps(X[:, self.needed_genes()], most_missing)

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

    def explain(self, X: Floats, y: np.ndarray, names: Names) -> Insight:
        return explain_ensemble(self.ensemble_, X, y, names, self.sweep_)

    def _held_out(
        self, ensemble: Ensemble, X: Floats, train: np.ndarray, held: np.ndarray
    ) -> dict[str, tuple[Floats, Floats, np.ndarray]]:
        """For each view to calibrate: scores, distances, and whose they are."""
        views = {view: (*opinion, held) for view, opinion in ensemble.opinions(X[held]).items()}
        if len(views) == 2:
            # Another platform is simulated by shifting each gene somewhat more than it varies.
            known, rows = finite_or_nan(X[train]), np.tile(held, _PLATFORM_DRAWS)
            spreads = np.sqrt(column_means((known - column_means(known)) ** 2))
            shifts = np.random.default_rng(self.seed).normal(size=(len(rows), X.shape[1])) * spreads
            views["elsewhere"] = (*ensemble.order_opinion(X[rows] + _PLATFORM_SHIFT * shifts), rows)
            del views["order"]
        return views

    def _judge(self, view: str, opinion: Opinion) -> tuple[Floats, Floats]:
        novelty = (opinion.distances / self.limits_.get(view, np.inf)).max(axis=1)
        return calibrated(opinion.scores, self.sharpness_.get(view, 1.0)), novelty
