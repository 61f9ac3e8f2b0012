"""The parts of a model before calibration: a classifier, a linear model and order rules."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from ordomics.arrays import Floats, finite_or_nan
from ordomics.classify.calibration import as_scores
from ordomics.classify.classifiers import CLASSIFIERS
from ordomics.classify.order_rules import OrderRuleClassifier, rules_from_data, rules_to_data
from ordomics.classify.recipe import Recipe
from ordomics.classify.reduction import Reducer, class_means
from ordomics.classify.scaling import SampleScaler
from ordomics.errors import InputError
from ordomics.options import option
from ordomics.prepare.settings import Normalize
from ordomics.results.archive import Data, Fields

# The linear model counts for less, because on its own it is the weakest part.
_MIXTURE = {"classifier": 1.0, "linear": 0.5, "rules": 1.0}
_MIN_GENES_FOR_RULES = 50
_MIN_GENES_TO_CORRELATE = 20


class RawScores(NamedTuple):
    """A model's output before calibration."""

    scores: Floats
    """Samples x classes."""
    distances: Floats
    """Samples x measures of distance from the training samples."""


class Ensemble(BaseEstimator):
    """The parts of a model, fitted on one set of samples. Those that it does not use are None."""

    classifier_: Any
    linear_: "LinearScores | None"
    rules_: OrderRuleClassifier | None
    kind_: str
    """The key of the classifier in `CLASSIFIERS`."""

    def fit(
        self, X: Floats, y: np.ndarray, recipe: Recipe, normalize: Normalize, seed: int
    ) -> Self:
        if recipe.model == "order" and X.shape[1] < 2:
            raise InputError(
                f"order rules need at least two genes. Choose another {option('model')}."
            )
        self.scaler_ = SampleScaler(recipe.log, normalize).fit(X)
        scaled = self.scaler_.transform(X)
        self.reducer_ = Reducer(**recipe.given("genes", "components")).fit(scaled, y)
        self.centroids_ = class_means(self.reducer_.standardised(scaled), y)
        self.mixture_ = _MIXTURE
        self.classifier_ = self.linear_ = self.rules_ = None
        if recipe.model != "order":
            self.kind_ = "bp" if recipe.model == "auto" else recipe.model
            self.classifier_ = CLASSIFIERS[self.kind_].make(recipe, seed)
            self.classifier_.fit(self.reducer_.transform(scaled), y)
        if recipe.model == "auto":
            self.linear_ = AllGenesModel().fit(scaled, y)
        # Among few features, pairs on a common scale are too scarce to add anything.
        has_genes = X.shape[1] >= _MIN_GENES_FOR_RULES
        if recipe.model == "order" or (recipe.model == "auto" and has_genes):
            settings = recipe.given("rules", "rule_length")
            self.rules_ = OrderRuleClassifier(**settings, calibrate=False).fit(finite_or_nan(X), y)
        return self

    def raw_scores(self, X: Floats) -> dict[str, RawScores]:
        """Those of all parts together as "ensemble", and of the rules alone as "rules"."""
        found, probabilities = {}, {}
        if self.rules_ is not None:
            found["rules"] = self.rule_scores(X)
            probabilities["rules"] = softmax(found["rules"].scores, axis=1)
        if self.classifier_ is not None:
            scaled = self.scaler_.transform(X)
            probabilities["classifier"] = self.classifier_.predict_proba(
                self.reducer_.transform(scaled)
            )
            if self.linear_ is not None:
                probabilities["linear"] = softmax(self.linear_.scores(scaled), axis=1)
            weights = [self.mixture_[part] for part in probabilities]
            scores = as_scores(np.average(list(probabilities.values()), axis=0, weights=weights))
            distances = [self._distances(scaled, scores.argmax(axis=1))]
            distances += [each.distances for each in found.values()]
            found["ensemble"] = RawScores(scores, np.hstack(distances))
        return found

    def rule_scores(self, X: Floats) -> RawScores:
        assert self.rules_ is not None
        cells = finite_or_nan(X)
        scores = as_scores(self.rules_.predict_proba(cells))
        return RawScores(scores, self.rules_.dissent(cells)[:, None])

    def needed_genes(self) -> np.ndarray:
        needed = self.reducer_.kept_
        if self.classifier_ is None and self.rules_ is not None and self.rules_.rules_.size:
            needed = np.unique(self.rules_.rules_[self.rules_.rules_ >= 0])
        return needed[~np.isnan(self.scaler_.means_[needed])]

    def describe(self) -> str:
        classifier, reducer, parts = self.classifier_, self.reducer_, []
        if classifier is not None:
            kind = CLASSIFIERS[self.kind_].describe(classifier)
            inputs = f"{len(reducer.axes_)} principal components of {len(reducer.kept_):,} genes"
            parts.append(f"{kind} on {inputs}")
        if self.linear_ is not None:
            parts.append("ridge logistic regression on all genes (at half weight)")
        if self.rules_ is not None:
            parts.append(f"the vote of {len(self.rules_.rules_)} rules on the order of genes")
        scaling = ""
        # The text also serves predictions, whose samples are not known yet.
        if classifier is not None:
            scaling = self.scaler_.describe("training samples", may_have_gaps=True) + " "
        if len(parts) == 1:
            return f"{scaling}The model is {parts[0]}."
        return f"{scaling}The model is the mean of {', '.join(parts[:-1])} and {parts[-1]}."

    def to_data(self) -> Data:
        data = {
            "scaling": self.scaler_.to_data(),
            "projection": self.reducer_.to_data(),
            "class_centres": self.centroids_,
            "mixture": self.mixture_,
        }
        if self.classifier_ is not None:
            numbers = CLASSIFIERS[self.kind_].to_data(self.classifier_)
            data["classifier"] = {"kind": self.kind_} | numbers
        if self.linear_ is not None:
            data["linear"] = self.linear_.to_data()
        if self.rules_ is not None:
            data["rules"] = rules_to_data(self.rules_)
        return data

    @classmethod
    def from_data(cls, data: Fields, n_features: int, n_classes: int) -> Self:
        parts, mixture = cls(), data.part("mixture")
        parts.scaler_ = SampleScaler.from_data(data.part("scaling"), n_features)
        parts.reducer_ = Reducer.from_data(data.part("projection"))
        parts.centroids_ = data.array("class_centres", n_classes, len(parts.reducer_.kept_))
        parts.mixture_ = {name: mixture.get(name, float) for name in mixture.data}
        parts.classifier_ = parts.linear_ = parts.rules_ = None
        if "classifier" in data:
            classifier = data.part("classifier")
            parts.kind_ = classifier.choice("kind", CLASSIFIERS)
            parts.classifier_ = CLASSIFIERS[parts.kind_].from_data(classifier, n_classes)
        if "linear" in data:
            parts.linear_ = LinearScores.from_data(data.part("linear"), n_classes)
        if "rules" in data:
            parts.rules_ = rules_from_data(data.part("rules"), n_features, n_classes)
        return parts

    def _distances(self, scaled: Floats, best: np.ndarray) -> Floats:
        """How far each sample lies from its class's centre, and how unlike it is in shape."""
        cells, centroids = self.reducer_.standardised(scaled), self.centroids_[best]
        apart = np.sqrt(((cells - centroids) ** 2).mean(axis=1))
        lengths = np.linalg.norm(cells, axis=1) * np.linalg.norm(centroids, axis=1)
        cosines = (cells * centroids).sum(axis=1) / np.maximum(lengths, 1e-300)
        has_shape = cells.shape[1] >= _MIN_GENES_TO_CORRELATE
        return np.column_stack((apart, (1 - cosines) * has_shape))


class LinearScores(BaseEstimator):
    """A score for each class that is a weighted sum of the features. Subclasses fit the weights."""

    weights_: Floats
    offsets_: Floats

    def scores(self, X: Floats) -> Floats:
        return X @ self.weights_.T + self.offsets_

    def to_data(self) -> Data:
        return {"weights": self.weights_, "offsets": self.offsets_}

    @classmethod
    def from_data(cls, data: Fields, n_classes: int) -> Self:
        model = cls()
        model.weights_ = data.array("weights", n_classes, None)
        model.offsets_ = data.array("offsets", n_classes)
        return model


class AllGenesModel(LinearScores):
    """Ridge logistic regression, which catches signal that is spread too thinly to select."""

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        means, spreads = X.mean(axis=0), X.std(axis=0)
        spreads = spreads + (0.2 * np.median(spreads) or 1.0)
        cells = (X - means) / spreads
        # The solution lies in the span of the samples, which are far fewer than the genes.
        squares, axes = np.linalg.eigh(cells @ cells.T)
        is_kept = squares >= 1e-9 * max(squares[-1], 1e-9)
        is_kept[-1] = True
        lengths, axes = np.sqrt(np.maximum(squares[is_kept], 1e-18)), axes[:, is_kept]
        model = LogisticRegression(C=100 / X.shape[1], class_weight="balanced", max_iter=2000)
        model.fit(axes * lengths, y)
        weights, offsets = model.coef_ @ (axes / lengths).T @ cells / spreads, model.intercept_
        if len(weights) == 1:
            weights, offsets = np.vstack((-weights, weights)) / 2, np.append(-offsets, offsets) / 2
        self.weights_, self.offsets_ = weights, offsets - weights @ means
        return self
