"""The whole pipeline of ``train``: whatever it chooses, it chooses from its own samples."""

from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats, column_means, finite_or_nan
from ordomics.classify.explanation import driving_genes, formula_of, named_rules
from ordomics.classify.levels import FileKind, Levels
from ordomics.classify.linear import RidgeDiscriminant, balanced_shares
from ordomics.classify.networks.bp import BPClassifier, rule_of_thumb
from ordomics.classify.order_rules import rule_outputs
from ordomics.classify.scorer import ClassScorer, make_classifier
from ordomics.learn.confidence import Assessment, fit_inverse_temperature, to_probabilities
from ordomics.learn.folds import Fold, Purpose, TrainingSet, tuning_folds
from ordomics.learn.recipe import MAX_MISSING, Recipe
from ordomics.learn.reduction import Reducer
from ordomics.learn.refusal import Check, CheckLimits
from ordomics.prepare.settings import Normalize
from ordomics.results.archive import Checks, Shape
from ordomics.results.calls import Curve, ModelSummary, Sweep

ODD_VOTES = "The order rules vote as in no class."
BY_ORDER = "The file is on another scale, so only the order rules were asked."
_NO_LEVELS = "The file does not show the usual levels. It may hold centred values, ratios or noise."
FILE_REMARKS: dict[FileKind, str] = {
    "other_scale": "The file is on another scale than the training samples.",
    "no_levels": _NO_LEVELS,
    "other_reference": _NO_LEVELS,
    "negated": "The file's levels are upside down.",
}

_PLATFORM_DRAWS, _PLATFORM_SHIFT = 5, 1.5
"""Another platform is simulated by shifting each gene somewhat more than it varies."""
_MAX_DRIVERS = 30

_Outputs = tuple[Floats, list[Check]]
"""Each sample's scores of the classes, and its checks."""


class Tuning(NamedTuple):
    """What held-out samples say of one way to call a sample."""

    inverse_temperature: float
    limits: CheckLimits

    @classmethod
    def fit(cls, folds: list[_Outputs], y: np.ndarray, n_samples: int) -> Self:
        scores, checks = zip(*folds, strict=True)
        limits = CheckLimits.fit(checks)
        return cls(fit_inverse_temperature(np.vstack(scores), y, n_samples), limits)

    def assess(self, scores: Floats, checks: list[Check]) -> Assessment:
        return self.limits.assess(to_probabilities(scores, self.inverse_temperature), checks)


class Caller:
    """What models of every format do alike. ``X`` has all the genes that training had."""

    scorer_: ClassScorer

    def gene_sets(self) -> list[np.ndarray]:
        return self.scorer_.gene_sets()

    def place(self, X: Floats) -> Floats:
        """On the map of the training samples; NaN for a sample on another scale."""
        scaler = self.scorer_.scaler_
        X = scaler.with_gaps(X[:, self.scorer_.panel_])
        points = self.scorer_.reducer_.map_points(scaler.transform(X))
        return np.where(scaler.is_off_scale(X)[:, None], np.nan, points)

    def firings(self, X: Floats) -> np.ndarray | None:
        rules = self.scorer_.rules_
        return None if rules is None else rules.firings(finite_or_nan(X[:, self.scorer_.panel_]))

    def assess(self, X: Floats, max_missing: float = MAX_MISSING) -> Assessment:
        """For samples that are known to be on the scale of training."""
        return self.assess_file(X, "usual", max_missing, trust_centred=False)

    def assess_file(
        self, X: Floats, kind: FileKind, max_missing: float, *, trust_centred: bool
    ) -> Assessment:
        """``kind`` is from `judge_file`."""
        X = self.scorer_.scaler_.with_gaps(X[:, self.scorer_.panel_])
        found = self._call(X, kind, trust_centred)
        for genes in self.gene_sets():
            found = found.refusing_gaps(self.scorer_.scaler_.shares_missing(X, genes), max_missing)
        if self.refuses(kind, trust_centred):
            found = found.refusing(np.ones(len(X), bool), FILE_REMARKS[kind])
        return found

    def refuses(self, kind: FileKind, trust_centred: bool) -> bool:
        """Only order rules carry over to another scale."""
        if kind == "other_scale" or (kind == "no_levels" and trust_centred):
            return self.scorer_.rules_ is None
        return kind != "usual" and not (kind == "other_reference" and trust_centred)

    def judge_file(self, X: Floats) -> FileKind:
        raise NotImplementedError

    def _call(self, X: Floats, kind: FileKind, trust_centred: bool) -> Assessment:
        raise NotImplementedError


class SampleClassifier(Caller, BaseEstimator):
    """A `ClassScorer`, tuned by inner folds. Samples are in rows, and ``y`` counts from 0."""

    _kind = "classifier"
    by_values_: Tuning | None = None
    by_order_: Tuning | None = None
    levels_: Levels
    level_range_: Annotated[Floats, Shape(3)]

    def __init__(
        self, recipe: Recipe | None = None, normalize: Normalize = "auto", seed: int = 0
    ) -> None:
        self.recipe = recipe
        self.normalize = normalize
        self.seed = seed

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, purpose: Purpose = "files"
    ) -> Self:
        recipe = self.recipe or Recipe()
        folds = tuning_folds(y, groups, self.seed, finely=recipe.model == "auto")
        self.sweep_ = None
        if recipe.hidden and len(recipe.hidden) > 1:
            self.sweep_ = _sweep_hidden_sizes(X, y, folds, recipe, self.normalize, self.seed)
            recipe = replace(recipe, hidden=self.sweep_.chosen)

        def fitted(rows: np.ndarray | slice) -> ClassScorer:
            return ClassScorer().fit(X[rows], y[rows], recipe, self.normalize, self.seed, purpose)

        self.scorer_ = scorer = fitted(slice(None))
        self.by_values_ = self.by_order_ = None
        if purpose == "labels" and not recipe.is_linear:
            return self
        inner = [fitted(train) for train, _ in folds]
        held = [X[rows][:, each.panel_] for each, (_, rows) in zip(inner, folds, strict=True)]
        held_y = y[np.concatenate([rows for _, rows in folds])]
        if scorer.reads_values:
            scaled = [each.scaler_.transform(own) for each, own in zip(inner, held, strict=True)]
            _place_borders(scorer, inner, scaled, held_y)
            if purpose == "labels":
                return self
            self.by_values_ = Tuning.fit(list(map(_by_values, inner, scaled)), held_y, len(held_y))
        if scorer.rules_ is not None:
            outputs, random = [], np.random.default_rng(self.seed)
            n_draws = _PLATFORM_DRAWS if scorer.reads_values else 1
            for _ in range(n_draws):
                for each, cells, (train, _) in zip(inner, held, folds, strict=True):
                    if scorer.reads_values:
                        cells = _on_another_platform(each, cells, X, train, random)
                    outputs.append(_by_order(each, cells))
            self.by_order_ = Tuning.fit(outputs, np.tile(held_y, n_draws), len(held_y))
        if purpose == "files":
            X, scaler = X[:, scorer.panel_], scorer.scaler_
            self.levels_ = Levels.fit(X, y, scorer.gene_sets()[-1], are_raw=bool(scaler.offset_))
            self.level_range_ = scaler.fit_ranges(X, y)
        return self

    def judge_file(self, X: Floats) -> FileKind:
        scaler = self.scorer_.scaler_
        X = scaler.with_gaps(X[:, self.scorer_.panel_])
        is_off = self.scorer_.reads_values and scaler.is_file_off_scale(X, self.level_range_)
        return self.levels_.judge(X, is_off_scale=is_off)

    def summarise(self, data: TrainingSet) -> ModelSummary:
        scorer, data = self.scorer_, data.with_genes(self.scorer_.panel_)
        scaled, classifier = scorer.scaler_.transform(data.X), scorer.classifier_
        tuning = self.by_values_
        return ModelSummary(
            tuple(data.classes),
            tuple(np.bincount(data.y).tolist()),
            scorer.describe(data.noun),
            scorer.reducer_.sample_map(scaled, data.samples, data.labels),
            driving_genes(scorer, scaled, data, _MAX_DRIVERS) if scorer.reads_values else [],
            [curve_of("BP network", classifier)] if isinstance(classifier, BPClassifier) else [],
            self.sweep_,
            named_rules(scorer, data),
            formula_of(scorer, tuning.inverse_temperature, scaled, data) if tuning else None,
            data.noun,
        )

    def _checks(self) -> Checks:
        scorer = self.scorer_
        return {
            "by_values": scorer.reads_values == bool(self.by_values_ and scorer.distance_),
            "by_order": (scorer.rules_ is None) == (self.by_order_ is None),
            "levels/features": self.levels_.genes.max() < len(scorer.scaler_.means_),
        }

    def _call(self, X: Floats, kind: FileKind, trust_centred: bool) -> Assessment:
        scorer, tuning = self.scorer_, self.by_values_
        has_moved = kind not in ("usual", "other_reference")
        if not scorer.reads_values or (has_moved and scorer.rules_ is not None):
            tuning, (scores, checks) = self.by_order_, _by_order(scorer, X)
            remark = BY_ORDER * scorer.reads_values
        else:
            scaled, remark = scorer.scaler_.transform(X), ""
            scores, checks = _by_values(scorer, scaled) if tuning else (scorer.scores(scaled), [])
        if tuning is None:  # It was fitted for its labels only.
            return Assessment(to_probabilities(scores), np.zeros(len(X)), np.full(len(X), ""))
        return tuning.assess(scores, checks).remarking(True, remark)


def _by_values(scorer: ClassScorer, scaled: Floats) -> _Outputs:
    scores = scorer.scores(scaled)
    return scores, scorer.checks(scaled, scores.argmax(axis=1))


def _by_order(scorer: ClassScorer, X: Floats) -> _Outputs:
    assert scorer.rules_ is not None
    scores, dissent = rule_outputs(scorer.rules_, X)
    return scores, [Check(ODD_VOTES, dissent)]


def _place_borders(
    whole: ClassScorer, inner: list[ClassScorer], held: list[Floats], y: np.ndarray
) -> None:
    """A fit puts new samples of a small class nearer to the other classes than its own samples.

    Only the held-out samples show by how much.
    """
    linear = [e.linear_ for e in (*inner, whole) if isinstance(e.linear_, RidgeDiscriminant)]
    if linear:
        pairs = zip(linear[:-1], held, strict=True)
        bias = balanced_shares(y) @ np.vstack([each.ridge.scores(own) for each, own in pairs])
        for each in linear:
            each.take_off(bias)


def _on_another_platform(
    scorer: ClassScorer, cells: Floats, X: Floats, train: np.ndarray, random: np.random.Generator
) -> Floats:
    assert scorer.rules_ is not None
    genes, shifted = scorer.rules_.genes(), cells.copy()
    known = finite_or_nan(X[np.ix_(train, np.arange(X.shape[1])[scorer.panel_][genes])])
    spreads = np.sqrt(column_means((known - column_means(known)) ** 2))
    shifted[:, genes] += _PLATFORM_SHIFT * spreads * random.normal(size=(len(cells), len(genes)))
    return shifted


def _sweep_hidden_sizes(
    X: Floats, y: np.ndarray, folds: list[Fold], recipe: Recipe, normalize: Normalize, seed: int
) -> Sweep:
    """The paper's search: the size with the least error on held-out samples is chosen."""
    sizes, targets = recipe.hidden, np.eye(y.max() + 1)[y]
    epochs, errors = np.zeros((2, len(sizes)))
    for train, held in folds:
        part = ClassScorer().choose(X[train], y[train], recipe, normalize)
        scaled = part.scaler_.transform(X[:, part.panel_])
        reducer = Reducer(**recipe.given("genes", "components"))
        scores = reducer.fit(scaled[train], y[train], part.scaler_.measured()).transform(scaled)
        for index, size in enumerate(sizes):
            network = make_classifier(replace(recipe, hidden=size), seed).fit(
                scores[train], y[train]
            )
            epochs[index] += network.n_iter_ / len(folds)
            errors[index] += ((network.outputs(scores[held]) - targets[held]) ** 2).sum()
    errors /= sum(targets[held].size for _, held in folds)
    usual = rule_of_thumb(scores.shape[1], targets.shape[1])
    return Sweep(sizes, epochs.tolist(), errors.tolist(), sizes[errors.argmin()], usual)


def curve_of(name: str, network: BPClassifier) -> Curve:
    return Curve(name, network.loss_curve_, network.validation_curve_, network.stop_reason_)
