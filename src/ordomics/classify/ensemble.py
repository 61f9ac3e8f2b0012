"""The parts of a model, before any tuning on held-out samples: classifier, ridge and rules."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from scipy.special import betaincinv
from sklearn.metrics.pairwise import cosine_distances, euclidean_distances

from ordomics.arrays import Floats, finite_or_nan
from ordomics.classify.linear import LinearScores, WeightedRidge
from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier
from ordomics.classify.networks.som import SOMClassifier
from ordomics.classify.novelty import Markers, StableOrders
from ordomics.classify.order_rules import OrderRuleClassifier, rule_outputs
from ordomics.classify.panel import choose_panel
from ordomics.errors import InputError
from ordomics.learn.recipe import Recipe
from ordomics.learn.reduction import Reducer, class_means
from ordomics.learn.scaling import GENES_OF_ONE_UNIT, SampleScaler
from ordomics.options import option
from ordomics.prepare.settings import Normalize
from ordomics.results.archive import Checks, Key, Shape

# Among fewer features, pairs on a common scale and markers of one class are too scarce.
MANY_GENES = 50
_MIN_MARKERS_A_CLASS = 2
_MIN_GENES_TO_CORRELATE = 20
_MAX_MARKERS = 200
_MAX_GENES_FOR_RULES = 3000
"""Beside other members, rules among the best markers are as good as those among all genes."""

Classifier = BPClassifier | PNNClassifier | SOMClassifier


def make_classifier(recipe: Recipe, seed: int) -> Classifier:
    """Scaling, gene selection, cross-validation and the report work alike with each."""
    match recipe.model:
        case "pnn":
            return PNNClassifier(**recipe.given("spread"))
        case "som":
            return SOMClassifier()
    size: dict[str, Any] = {"hidden": recipe.hidden[0]} if recipe.hidden else {}
    return BPClassifier(**size, **recipe.network_settings(), random_state=seed % 2**32)


def _in_words(classifier: Classifier) -> str:
    match classifier:
        case BPClassifier():
            return f"a back-propagation network of {classifier.hidden} hidden units"
        case PNNClassifier():
            return f"a probabilistic neural network of spread {classifier.spread_:.3g}"
        case SOMClassifier():
            return "a self-organising map"


class Outputs(NamedTuple):
    """What the parts make of some samples, each of which has a row."""

    members: dict[str, Floats]
    """For each member, samples x classes: the probabilities of "classifier", or else scores."""
    distances: Floats
    """Samples x classes x measures: from the class's centre in size and in shape, from its votes
    if there are rules, and from the patterns in which the training genes vary together."""
    support: Floats
    """Samples x classes x measures: the share of its markers that are on, and its linear score."""


class Ensemble:
    """The parts of a model, fitted on one set of samples. Those that it does not use are None."""

    scaler_: Annotated[SampleScaler, Key("scaling")]
    reducer_: Annotated[Reducer, Key("projection")]
    centroids_: Annotated[Floats, Key("class_centres"), Shape("classes", "kept")]
    classifier_: Classifier | None
    linear_: LinearScores | None
    rules_: OrderRuleClassifier | None
    markers_: Markers | None
    orders_: Annotated[StableOrders | None, Key("stable_orders")]
    """None if the training samples have no levels to lose."""

    def __init__(self) -> None:
        # Its methods take only these columns of the matrix of `fit`, and so does a stored model.
        self.panel_: np.ndarray | slice = slice(None)

    def fit(
        self, X: Floats, y: np.ndarray, recipe: Recipe, normalize: Normalize, seed: int
    ) -> Self:
        if recipe.model == "order" and min(X.shape[1], recipe.panel or 2) < 2:
            raise InputError(
                f"order rules need at least two genes. Choose another {option('model')}."
            )
        has_genes = X.shape[1] >= MANY_GENES
        has_rules = recipe.model == "order" or (recipe.model == "auto" and has_genes)
        self.scaler_ = SampleScaler(recipe.log, normalize, damp=recipe.model == "auto").fit(X)
        if recipe.panel is not None and recipe.panel < X.shape[1]:
            if recipe.model == "order":
                genes = _fit_rules(X, y, recipe, None).genes()
                self.panel_ = genes[: recipe.panel] if genes.size else np.arange(recipe.panel)
                self.scaler_ = self.scaler_.narrowed(X[:, self.panel_], references=np.arange(0))
            else:
                self.panel_, self.scaler_ = choose_panel(X, y, self.scaler_, recipe.panel)
            X = X[:, self.panel_]
        scaled, one_unit = self.scaler_.transform(X), X.shape[1] >= GENES_OF_ONE_UNIT
        self.reducer_ = Reducer(**recipe.given("genes", "components")).fit(scaled, y)
        self.centroids_ = class_means(self.reducer_.standardised(scaled), y)
        self.classifier_ = self.linear_ = self.rules_ = self.markers_ = None
        if recipe.model != "order":
            self.classifier_ = make_classifier(recipe, seed)
            self.classifier_.fit(self.reducer_.transform(scaled), y)
            if has_genes and X.shape[1] >= _MIN_MARKERS_A_CLASS * len(self.centroids_):
                self.markers_ = Markers.fit(scaled, y)
        if recipe.model == "auto":
            self.linear_ = WeightedRidge().fit(scaled, y, one_unit=one_unit)
        if has_rules and X.shape[1] > 1:
            best = np.sort(self.reducer_.ranking_[:_MAX_GENES_FOR_RULES])
            self.rules_ = _fit_rules(X, y, recipe, best if recipe.model == "auto" else None)
        measured = np.flatnonzero(~np.isnan(self.scaler_.means_))
        self.orders_ = StableOrders.among(X, measured, few=recipe.model == "order")
        return self

    def outputs(self, X: Floats) -> Outputs:
        members, distances, support = {}, [], []
        if self.classifier_ is not None:
            scaled = self.scaler_.transform(X)
            members["classifier"] = self.classifier_.predict_proba(self.reducer_.transform(scaled))
            distances += self._distances(self.reducer_.standardised(scaled))
            if self.markers_ is not None:
                support.append(self.markers_.presence(scaled))
            if self.linear_ is not None:
                members["linear"] = self.linear_.scores(scaled)
                support += [members["linear"]] if support else []
        if self.rules_ is not None:
            members["rules"], dissent = rule_outputs(self.rules_, X)
            distances.insert(2, dissent[:, None])
        shape = (len(X), len(self.centroids_))
        return Outputs(members, _stacked(distances, shape), _stacked(support, shape))

    def distance_of_noise(self) -> float:
        """Random numbers are nearer than this to the genes' patterns once in 500 times."""
        n_axes, n_genes = self.reducer_.axes_.shape
        if n_axes == n_genes:
            return np.inf
        return float(betaincinv(n_axes / 2, (n_genes - n_axes) / 2, 0.998) ** -0.5)

    def gene_sets(self) -> list[np.ndarray]:
        """A call needs most of the genes of each set. The last set has all that matter.

        Genes that are not chosen matter too if they show a sample's depth, centre or levels.
        """
        scaler, sets = self.scaler_, [self.reducer_.kept_]
        if self.classifier_ is None and self.rules_ is not None and self.rules_.rules_.size:
            sets = [np.sort(self.rules_.genes())]
        elif self.linear_ is not None or scaler.centres_ or scaler.is_counts_:
            sets.append(np.arange(len(scaler.means_)))
        if self.orders_ is not None and len(sets) == 1:
            sets.append(np.union1d(sets[0], np.concatenate(self.orders_)))
        if scaler.references_ is not None:
            sets.insert(0, scaler.references_)
        return [genes[~np.isnan(scaler.means_[genes])] for genes in sets]

    def informative_genes(self) -> np.ndarray:
        """Of those that it reads, the best markers and the extreme levels."""
        ranking = self.reducer_.ranking_
        markers = ranking[np.isin(ranking, self.gene_sets()[-1])][:_MAX_MARKERS]
        return np.union1d(markers, np.concatenate(self.orders_ or [markers]))

    def describe(self) -> str:
        classifier, reducer, parts = self.classifier_, self.reducer_, []
        if self.linear_ is not None:
            parts.append("ridge regression on all genes, each weighted by how it parts the classes")
        if classifier is not None:
            inputs = f"{len(reducer.axes_)} principal components of {len(reducer.kept_):,} genes"
            parts.append(f"{_in_words(classifier)} on {inputs}")
        if self.rules_ is not None:
            parts.append(f"the vote of {len(self.rules_.rules_)} rules on the order of genes")
        sentences = []
        if not isinstance(self.panel_, slice):
            how = "those of the best rules" if classifier is None else "by forward selection"
            sentences.append(f"A panel of {len(self.panel_):,} genes was chosen ({how}).")
        # The text also serves predictions, whose samples are not known yet.
        if classifier is not None:
            sentences.append(self.scaler_.describe("training samples", may_have_gaps=True))
        if len(parts) == 1:
            sentences.append(f"The model is {parts[0]}.")
        else:
            sentences.append(
                f"The model joins {'; '.join(parts[:-1])}; and {parts[-1]}. Their weights and the "
                "borders between the classes were set by inner cross-validation."
            )
        return " ".join(sentences)

    def _checks(self) -> Checks:
        return {"rules": self.classifier_ is not None or self.rules_ is not None}

    def _distances(self, cells: Floats) -> list[Floats]:
        apart = euclidean_distances(cells, self.centroids_) / np.sqrt(cells.shape[1])
        # The components hold much of a real sample's length, and little of noise's.
        whole, held = (
            np.linalg.norm(each, axis=1) for each in (cells, cells @ self.reducer_.axes_.T)
        )
        has_shape = cells.shape[1] >= _MIN_GENES_TO_CORRELATE
        shapes = cosine_distances(cells, self.centroids_), (whole / (held + 1e-12))[:, None]
        return [apart, *(each * has_shape for each in shapes)]


def _fit_rules(
    X: Floats, y: np.ndarray, recipe: Recipe, among: np.ndarray | None
) -> OrderRuleClassifier:
    rules = OrderRuleClassifier(**recipe.given("rules", "rule_length"), calibrate=False)
    if among is None:
        return rules.fit(finite_or_nan(X), y)
    rules.fit(finite_or_nan(X[:, among]), y)
    rules.rules_, rules.n_features_in_ = np.append(among, -1)[rules.rules_], X.shape[1]
    return rules


def _stacked(layers: list[Floats], shape: tuple[int, int]) -> Floats:
    stack = np.empty((*shape, len(layers)))
    for index, layer in enumerate(layers):
        stack[..., index] = layer
    return stack
