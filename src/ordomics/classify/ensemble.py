"""The parts of a model, fitted together on one set of samples."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats, finite_or_nan
from ordomics.classify.calibration import as_scores
from ordomics.classify.linear import AllGenesModel
from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier
from ordomics.classify.networks.som import SOMClassifier
from ordomics.classify.order_rules import OrderRuleClassifier
from ordomics.classify.recipe import Recipe
from ordomics.classify.reduction import Reducer, class_means
from ordomics.classify.scaling import SampleScaler
from ordomics.errors import InputError
from ordomics.prepare.settings import Normalize

_LINEAR_WEIGHT = 0.5  # On its own it is the weakest part.
_LEAST_GENES_FOR_RULES = 50
_LEAST_GENES_TO_CORRELATE = 20


class Opinion(NamedTuple):
    """Before calibration."""

    scores: Floats
    """Samples x classes."""
    distances: Floats
    """Samples x measures of distance from the training samples."""


def make_network(recipe: Recipe, hidden: int | None, seed: int) -> Any:
    if recipe.model == "pnn":
        return PNNClassifier(**recipe.given("spread"))
    if recipe.model == "som":
        return SOMClassifier()
    size: dict[str, Any] = {} if hidden is None else {"hidden": hidden}
    return BPClassifier(**size, **recipe.network_settings(), random_state=seed % 2**32)


class Ensemble(BaseEstimator):
    """Parts that its recipe does not use are None. The reducer also draws the map of samples."""

    def fit(
        self, X: Floats, y: np.ndarray, recipe: Recipe, normalize: Normalize, network: Any
    ) -> Self:
        if recipe.model == "order" and X.shape[1] < 2:
            raise InputError("order rules need at least two genes. Choose another --model.")
        self.scaler_ = SampleScaler(recipe.log, normalize).fit(X)
        scaled = self.scaler_.transform(X)
        self.reducer_ = Reducer(**recipe.given("genes", "components")).fit(scaled, y)
        self.centroids_ = class_means(self.reducer_.standardised(scaled), y)
        self.network_ = self.linear_ = self.rules_ = None
        if recipe.model != "order":
            self.network_ = network.fit(self.reducer_.transform(scaled), y)
        if recipe.model == "auto":
            self.linear_ = AllGenesModel().fit(scaled, y)
        # Among few features, pairs on a common scale are too scarce to add anything.
        has_genes = X.shape[1] >= _LEAST_GENES_FOR_RULES
        if recipe.model == "order" or (recipe.model == "auto" and has_genes):
            settings = recipe.given("rules", "rule_length")
            self.rules_ = OrderRuleClassifier(**settings, calibrate=False).fit(finite_or_nan(X), y)
        return self

    def opinions(self, X: Floats) -> dict[str, Opinion]:
        """By "values", that of all parts; by "order", that of the rules alone."""
        opinions, probabilities, weights = {}, [], []
        if self.rules_ is not None:
            opinions["order"] = self.order_opinion(X)
            probabilities.append(softmax(opinions["order"].scores, axis=1))
            weights.append(1.0)
        if self.network_ is not None:
            scaled = self.scaler_.transform(X)
            probabilities.append(self.network_.predict_proba(self.reducer_.transform(scaled)))
            weights.append(1.0)
            if self.linear_ is not None:
                probabilities.append(self.linear_.predict_proba(scaled))
                weights.append(_LINEAR_WEIGHT)
            scores = as_scores(np.average(probabilities, axis=0, weights=weights))
            distances = [self._distances(scaled, scores.argmax(axis=1))]
            distances += [each.distances for each in opinions.values()]
            opinions["values"] = Opinion(scores, np.hstack(distances))
        return opinions

    def order_opinion(self, X: Floats) -> Opinion:
        assert self.rules_ is not None
        cells = finite_or_nan(X)
        scores = as_scores(self.rules_.predict_proba(cells))
        return Opinion(scores, self.rules_.dissent(cells)[:, None])

    def needed_genes(self) -> np.ndarray:
        needed = self.reducer_.kept_
        if self.network_ is None and self.rules_ is not None and self.rules_.rules_.size:
            needed = np.unique(self.rules_.rules_[self.rules_.rules_ >= 0])
        return needed[~np.isnan(self.scaler_.means_[needed])]

    def _distances(self, scaled: Floats, best: np.ndarray) -> Floats:
        """Two views: how unlike its class a sample's profile is in shape, and how far it lies."""
        cells, centroids = self.reducer_.standardised(scaled), self.centroids_[best]
        apart = np.sqrt(((cells - centroids) ** 2).mean(axis=1))
        lengths = np.linalg.norm(cells, axis=1) * np.linalg.norm(centroids, axis=1)
        cosines = (cells * centroids).sum(axis=1) / np.maximum(lengths, 1e-300)
        has_shape = cells.shape[1] >= _LEAST_GENES_TO_CORRELATE
        return np.column_stack((apart, (1 - cosines) * has_shape))
