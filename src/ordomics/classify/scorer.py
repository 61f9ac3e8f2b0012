"""What one fit learns: how to scale a sample, score its classes, and check that it is of one."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ordomics.arrays import Floats, Ints, class_moments, finite_or_nan
from ordomics.classify.linear import LinearScores, RidgeDiscriminant
from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier
from ordomics.classify.networks.som import SOMClassifier
from ordomics.classify.order_rules import OrderRuleClassifier
from ordomics.classify.panel import choose_panel
from ordomics.errors import InputError
from ordomics.learn.confidence import as_scores
from ordomics.learn.folds import Purpose
from ordomics.learn.recipe import Recipe
from ordomics.learn.reduction import Reducer
from ordomics.learn.refusal import FAR, Check, ClassDistance
from ordomics.learn.scaling import GENES_OF_ONE_UNIT, MANY_GENES, SampleScaler
from ordomics.options import option
from ordomics.prepare.settings import Normalize
from ordomics.results.archive import Checks, Key, Shape

_MAX_GENES_FOR_RULES = 3000
"""Rules among the best markers carry over to other platforms as well as those among all genes."""
_MARKERS, _BEST_MARKERS = 30, 8
_FEW_LACKING = 1 / 3
"""A sample with two thirds of a class's markers does not lack them, however rare that is."""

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


class Markers(NamedTuple):
    """Classes x the genes that are highest in that class, with their levels there and elsewhere.

    A probability only compares the classes, so it can be high for a sample that is of none.
    """

    genes: Annotated[Ints, Key("features"), Shape("classes", "markers")]
    on: Annotated[Floats, Shape("classes", "markers")]
    off: Annotated[Floats, Shape("classes", "markers")]

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray) -> Self:
        means, within = class_moments(X, y)
        second, first = np.sort(means, axis=0)[-2:]
        units = within + (np.median(within) or within.max() or 1.0)
        leads = (means - np.where(means == first, second, first)) / units
        count = min(_MARKERS, max(X.shape[1] // len(means), 1))
        genes = np.argsort(-leads, axis=1, kind="stable")[:, :count]
        others = (means.sum(axis=0) - means) / (len(means) - 1)
        return cls(genes, *(np.take_along_axis(each, genes, 1) for each in (means, others)))

    def shares_lacking(self, X: Floats, called: np.ndarray) -> Floats:
        """The share of its class's markers that are off in each sample. The best count most."""
        on, off = self.on[called], self.off[called]
        cells = np.take_along_axis(X, self.genes[called], 1)
        shares = np.clip((on - cells) / np.where(on == off, np.inf, on - off), 0, 1)
        return (shares.mean(axis=1) + shares[:, :_BEST_MARKERS].mean(axis=1)) / 2


class ClassScorer:
    """The parts of a model, fitted on one set of samples. Those that it does not use are None."""

    scaler_: Annotated[SampleScaler, Key("scaling")]
    reducer_: Annotated[Reducer, Key("projection")]
    classifier_: Classifier | None = None
    linear_: LinearScores | None = None
    rules_: OrderRuleClassifier | None = None
    distance_: ClassDistance | None = None
    markers_: Markers | None = None

    def __init__(self) -> None:
        # Its methods take only these columns of the matrix of `fit`, and so does a stored model.
        self.panel_: np.ndarray | slice = slice(None)

    @property
    def reads_values(self) -> bool:
        """If not, it reads only their order."""
        return self.classifier_ is not None or self.linear_ is not None

    def choose(self, X: Floats, y: np.ndarray, recipe: Recipe, normalize: Normalize) -> Self:
        """The first step of `fit`: the scaling and the panel."""
        if recipe.model == "order" and min(X.shape[1], recipe.panel or 2) < 2:
            raise InputError(
                f"order rules need at least two features. Choose another {option('model')}."
            )
        self.scaler_ = SampleScaler(recipe.log, normalize, damp=recipe.model == "auto").fit(X, y)
        if recipe.panel is not None and recipe.model != "order":
            self.panel_, self.scaler_ = choose_panel(X, y, self.scaler_, recipe.panel)
        elif recipe.panel is not None and recipe.panel < X.shape[1]:
            genes = _fit_rules(X, y, recipe, measured := self.scaler_.measured()).genes()
            self.panel_ = (genes if genes.size else measured)[: recipe.panel]
            self.scaler_ = self.scaler_.narrowed(X, self.panel_, references=np.arange(0))
        return self

    def fit(
        self,
        X: Floats,
        y: np.ndarray,
        recipe: Recipe,
        normalize: Normalize,
        seed: int,
        purpose: Purpose,
    ) -> Self:
        self.choose(X, y, recipe, normalize)
        has_genes, X = X.shape[1] >= MANY_GENES, X[:, self.panel_]
        scaled, measured = self.scaler_.transform(X), self.scaler_.measured()
        self.reducer_ = reducer = Reducer(**recipe.given("genes", "components"))
        # Only networks and the report's map read the components.
        is_plain = purpose != "files" and (recipe.is_linear or recipe.model == "order")
        (reducer.choose if is_plain else reducer.fit)(scaled, y, measured)
        if recipe.model == "order":
            self.rules_ = _fit_rules(X, y, recipe, measured)
            return self
        if recipe.is_linear:
            one_unit = X.shape[1] >= GENES_OF_ONE_UNIT
            self.linear_ = RidgeDiscriminant().fit(scaled, y, one_unit=one_unit)
        else:
            self.classifier_ = make_classifier(recipe, seed).fit(reducer.transform(scaled), y)
        if purpose != "labels":
            self.distance_ = ClassDistance.fit(reducer.standardised(scaled), y)
            # Among few features a class need not have any of its own.
            self.markers_ = Markers.fit(scaled, y) if X.shape[1] >= MANY_GENES else None
        if purpose == "files" and recipe.model == "auto" and has_genes and len(measured) > 1:
            best = np.sort(reducer.ranking_[:_MAX_GENES_FOR_RULES])
            self.rules_ = _fit_rules(X, y, recipe, best)
        return self

    def scores(self, scaled: Floats) -> Floats:
        """Samples x classes."""
        if self.classifier_ is not None:
            return as_scores(self.classifier_.predict_proba(self.reducer_.transform(scaled)))
        assert self.linear_ is not None
        return self.linear_.scores(scaled)

    def checks(self, scaled: Floats, called: np.ndarray) -> list[Check]:
        assert self.distance_ is not None
        checks = [Check(FAR, self.distance_.of(self.reducer_.standardised(scaled), called))]
        if self.markers_ is not None:
            lacking = self.markers_.shares_lacking(scaled, called)
            checks.append(Check("Lacks the markers of its best label.", lacking, _FEW_LACKING))
        return checks

    def gene_sets(self) -> list[np.ndarray]:
        """A call needs most of the genes of each set. The last set has all that matter.

        Genes that are not chosen matter too if they show a sample's depth, centre or class.
        """
        scaler, sets = self.scaler_, [self.reducer_.kept_]
        if not self.reads_values and self.rules_ is not None and self.rules_.rules_.size:
            sets = [np.sort(self.rules_.genes())]
        elif self.linear_ or self.markers_ or scaler.centres_ or scaler.is_counts_:
            sets.append(np.arange(len(scaler.means_)))
        if scaler.references_ is not None:
            sets.insert(0, scaler.references_)
        return [genes[~np.isnan(scaler.means_[genes])] for genes in sets]

    def describe(self, noun: str) -> str:
        """``noun`` is what one row of the matrix is called."""
        classifier, reducer, sentences = self.classifier_, self.reducer_, []
        if not isinstance(self.panel_, slice):
            how = "by forward selection" if self.reads_values else "those of the best rules"
            sentences.append(f"A panel of {len(self.panel_):,} {noun}s was chosen ({how}).")
        if self.reads_values:
            # The text also serves predictions, whose samples are not known yet.
            sentences.append(self.scaler_.describe("training samples", noun, may_have_gaps=True))
        if classifier is not None:
            inputs = f"{len(reducer.axes_)} principal components of {len(reducer.kept_):,} {noun}s"
            sentences.append(f"The model is {_in_words(classifier)} on {inputs}.")
        elif self.linear_ is not None:
            sentences.append(
                "The model is a linear discriminant, fitted by ridge regression with each "
                f"{noun} weighted by how it parts the classes. Inner cross-validation set the "
                "borders between the classes."
            )
        if self.rules_ is not None:
            vote = f"the vote of {len(self.rules_.rules_)} rules on the order of {noun}s"
            lead = "A file on another scale is called by" if self.reads_values else "The model is"
            sentences.append(f"{lead} {vote}.")
        return " ".join(sentences)

    def _checks(self) -> Checks:
        return {"rules": self.reads_values or self.rules_ is not None}


def _fit_rules(X: Floats, y: np.ndarray, recipe: Recipe, among: np.ndarray) -> OrderRuleClassifier:
    rules = OrderRuleClassifier(**recipe.given("rules", "rule_length"), calibrate=False)
    rules.fit(finite_or_nan(X[:, among]), y)
    rules.rules_, rules.n_features_in_ = np.append(among, -1)[rules.rules_], X.shape[1]
    return rules
