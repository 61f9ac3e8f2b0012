"""The whole pipeline of ``train``: whatever it chooses, it chooses from its own samples."""

from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats, column_means, finite_or_nan
from ordomics.classify.ensemble import MANY_GENES, Ensemble, Outputs, make_classifier
from ordomics.classify.explanation import driving_genes, named_rules
from ordomics.classify.linear import Combination
from ordomics.classify.networks.bp import BPClassifier, rule_of_thumb
from ordomics.classify.novelty import (
    MIN_GENES_TO_RANK,
    LevelLimits,
    RankProfiles,
    UsualSupport,
    assess_levels,
    shuffled,
)
from ordomics.classify.order_rules import LENIENT, STRICT, VoteTest, rule_outputs
from ordomics.learn.confidence import (
    MARGIN,
    Assessment,
    as_scores,
    distance_limit,
    fit_inverse_temperature,
    to_probabilities,
)
from ordomics.learn.folds import Fold, TrainingSet, tuning_folds
from ordomics.learn.recipe import MAX_MISSING, THRESHOLD, Recipe
from ordomics.learn.reduction import Reducer
from ordomics.learn.scaling import GENES_OF_ONE_UNIT, SampleScaler
from ordomics.options import option
from ordomics.prepare.settings import Normalize
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.calls import Curve, ModelSummary, Sweep
from ordomics.results.legacy.format2 import ProbabilityMean

_LINEAR_PRIOR = 4.0
"""Among many genes the linear member is the best alone, so it starts with this many votes."""
_PLATFORM_DRAWS = 5
_PLATFORM_SHIFT = 1.5
_MAX_DRIVERS = 30
_MIN_RIGHT = 6
_SHUFFLES = 2000

_FAR = "Far from the training samples of its best label."
_ODD_VOTES = "The order rules vote as in no class."
_RANDOM_VOTES = "The order rules favour no class more than chance would."
_NO_PATTERN = "Its genes do not vary together as in the training samples."
_UNSUPPORTED = ["Lacks the markers of its best label.", "Scores low for every class."]
_OFF_SCALE = "On another scale than the training samples."
_BY_ORDER = "On another scale than the training samples, so only the order rules were asked."
_NO_PROFILE = "Its genes fit no class clearly better than noise, or centred or negated values."
_REVERSED = "Its genes' levels are upside down, as in Ct values. Negate the values."


class _HeldOut(NamedTuple):
    """What an ensemble makes of the samples of an inner fold."""

    outputs: Outputs
    shares_kept: Floats
    genes: np.ndarray
    """The columns of the whole matrix that its profiles would have."""
    shifted: list[tuple[Floats, Floats]]
    """The rules' scores and dissent on each simulated platform, if rules stand in for the rest."""


class Route(NamedTuple):
    """What held-out samples say of one way to call a sample."""

    inverse_temperature: float
    limits: Annotated[Floats, Shape(None)]
    """One for each measure of distance."""

    @classmethod
    def fit(cls, scores: Floats, distances: Floats, y: np.ndarray, n_samples: int) -> Self:
        limits = np.array([distance_limit(each) for each in distances.T])
        return cls(fit_inverse_temperature(scores, y, n_samples), limits)


_UNTUNED = Route(1.0, np.array([np.inf]))


class SampleClassifier(BaseEstimator):
    """An `Ensemble`, tuned by inner folds. Samples are in rows, and ``y`` counts from 0.

    A sample is called in one of three ways, each with a `Route` of its own: "ensemble" for
    all parts together, "rules" in a model of rules alone, and "rules_off_scale" for a sample on
    another scale. The model file uses the same names.
    """

    ensemble_: Ensemble
    combination_: Combination | ProbabilityMean | None = None
    routes_: Annotated[dict[str, Route], Key("calibration")]
    vote_test_: VoteTest = STRICT
    support_: Annotated[UsualSupport | None, Key("usual_support")] = None
    level_limits_: LevelLimits | None = None
    profiles_: Annotated[RankProfiles | None, Key("rank_profiles")] = None

    def __init__(
        self,
        recipe: Recipe | None = None,
        normalize: Normalize = "auto",
        seed: int = 0,
        trust_centred: bool = False,
    ) -> None:
        self.recipe = recipe
        self.normalize = normalize
        self.seed = seed
        self.trust_centred = trust_centred

    def fit(
        self,
        X: Floats,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        *,
        labels_only: bool = False,
    ) -> Self:
        """With ``labels_only``, only the best labels of samples on scale are valid."""
        recipe = self.recipe or Recipe()
        folds = tuning_folds(y, groups, self.seed, finely=recipe.model == "auto")
        self.sweep_ = None
        if recipe.hidden and len(recipe.hidden) > 1:
            self.sweep_ = _sweep_hidden_sizes(X, y, folds, recipe, self.normalize, self.seed)
            recipe = replace(recipe, hidden=self.sweep_.chosen)

        def fitted(rows: np.ndarray | slice) -> Ensemble:
            return Ensemble().fit(X[rows], y[rows], recipe, self.normalize, self.seed)

        self.ensemble_ = fitted(slice(None))
        self.routes_ = {}
        if not labels_only or recipe.model == "auto":
            parts = [self._hold_out(fitted(train), X, (train, held)) for train, held in folds]
            held_y = y[np.concatenate([held for _, held in folds])]
            self._tune(parts, held_y, X.shape[1] >= GENES_OF_ONE_UNIT)
            self._check_levels(X, y, np.concatenate([each.shares_kept for each in parts]))
            if not labels_only:
                self._guard_against_noise(X, y, folds, parts)
        return self

    def assess(self, X: Floats, max_missing: float = MAX_MISSING) -> Assessment:
        return self._assess_panel(X[:, self.ensemble_.panel_], max_missing)

    def gene_sets(self) -> list[np.ndarray]:
        return self.ensemble_.gene_sets()

    def place(self, X: Floats) -> Floats:
        """On the map of the training samples; NaN for a sample on another scale."""
        scaler, X = self.ensemble_.scaler_, X[:, self.ensemble_.panel_]
        points = self.ensemble_.reducer_.map_points(scaler.transform(X))
        return np.where(scaler.is_off_scale(X)[:, None], np.nan, points)

    def firings(self, X: Floats) -> np.ndarray | None:
        rules = self.ensemble_.rules_
        return None if rules is None else rules.firings(finite_or_nan(X[:, self.ensemble_.panel_]))

    def summarise(self, data: TrainingSet) -> ModelSummary:
        ensemble, data = self.ensemble_, data.with_genes(self.ensemble_.panel_)
        scaled, classifier = ensemble.scaler_.transform(data.X), ensemble.classifier_
        return ModelSummary(
            tuple(data.classes),
            tuple(np.bincount(data.y).tolist()),
            ensemble.describe(),
            ensemble.reducer_.sample_map(scaled, data.samples, data.labels),
            [] if classifier is None else driving_genes(ensemble, scaled, data, _MAX_DRIVERS),
            [curve_of("BP network", classifier)] if isinstance(classifier, BPClassifier) else [],
            self.sweep_,
            named_rules(ensemble, data),
        )

    def _checks(self) -> Checks:
        n_limits = {"ensemble": 4, "rules_off_scale": 1}
        if self.ensemble_.classifier_ is None:
            n_limits = {"rules": 1}
        elif self.ensemble_.rules_ is None:
            n_limits = {"ensemble": 3}
        return {"calibration": n_limits == {k: len(v.limits) for k, v in self.routes_.items()}}

    def _assess_panel(self, X: Floats, max_missing: float = MAX_MISSING) -> Assessment:
        ensemble = self.ensemble_
        outputs = ensemble.outputs(X)
        is_off = np.zeros(len(X), bool)
        if ensemble.classifier_ is not None:
            is_off = ensemble.scaler_.is_off_scale(X)
        levels = assess_levels(X, is_off, ensemble.orders_, self.level_limits_)
        if ensemble.classifier_ is None:
            found = self._by_rules("rules", X, outputs, levels.are_clear)
        elif ensemble.rules_ is None:
            found = self._by_ensemble(outputs).refusing(is_off | levels.are_lost, _OFF_SCALE)
        else:
            found, is_off = self._by_ensemble(outputs), is_off | levels.are_lost
            by_order = self._by_rules("rules_off_scale", X, outputs, levels.are_clear)
            for whole, part in zip(found, by_order, strict=True):
                whole[is_off] = part[is_off]
        if not self.trust_centred:
            if self.profiles_ is not None:
                # A sample that is unknown already keeps its more telling reason.
                is_lacking = self.profiles_.are_lacking(X, found.probabilities.argmax(axis=1))
                is_lacking &= found.novelty <= 1
                found = found.refusing(is_lacking, _NO_PROFILE)
            reason = _lost_levels(can_trust=ensemble.rules_ is not None)
            found = found.refusing(levels.are_lost, reason)
        found = found.refusing(levels.are_reversed, _REVERSED)
        for genes in ensemble.gene_sets():
            found = found.refusing_gaps(X[:, genes], max_missing)
        return found

    def _hold_out(self, ensemble: Ensemble, X: Floats, fold: Fold) -> _HeldOut:
        assert ensemble.orders_ is not None
        columns = np.arange(X.shape[1])[ensemble.panel_]
        cells, shifted = X[fold[1]][:, ensemble.panel_], []
        outputs, shares_kept = ensemble.outputs(cells), ensemble.orders_.shares_kept(cells)
        if ensemble.classifier_ is not None and ensemble.rules_ is not None:
            # Another platform is simulated by shifting each gene somewhat more than it varies.
            genes, random = ensemble.rules_.genes(), np.random.default_rng(self.seed)
            known = finite_or_nan(X[np.ix_(fold[0], columns[genes])])
            own = cells[:, genes]
            spreads = np.sqrt(column_means((known - column_means(known)) ** 2))
            for _ in range(_PLATFORM_DRAWS):
                cells[:, genes] = own + _PLATFORM_SHIFT * spreads * random.normal(size=own.shape)
                shifted.append(rule_outputs(ensemble.rules_, cells))
        return _HeldOut(outputs, shares_kept, columns[ensemble.informative_genes()], shifted)

    def _tune(self, parts: list[_HeldOut], y: np.ndarray, has_genes: bool) -> None:
        """``y`` has the classes of the held-out samples, fold after fold."""
        by_fold, distances, support = zip(*(each.outputs for each in parts), strict=True)
        members = {name: np.vstack([each[name] for each in by_fold]) for name in by_fold[0]}
        if len(members) > 1:
            priors = [_LINEAR_PRIOR if name == "linear" and has_genes else 1 for name in members]
            self.combination_ = Combination().fit(list(members.values()), priors, y)
        scores = self._scores(members)
        best = scores.argmax(axis=1)
        route = "ensemble" if "classifier" in members else "rules"
        self.routes_[route] = Route.fit(scores, _of_class(np.vstack(distances), best), y, len(y))
        if (markers := self.ensemble_.markers_) is not None:
            # Wrong calls are what the limit should catch, unless little else is left to learn from.
            is_used = (best == y) | ((best == y).sum() < _MIN_RIGHT)
            own = _of_class(np.vstack(support), y)[is_used]
            self.support_ = UsualSupport.fit(own, markers.genes.shape[1])
        if parts[0].shifted:
            draws = [each.shifted[draw] for draw in range(_PLATFORM_DRAWS) for each in parts]
            scores, dissent = map(np.concatenate, zip(*draws, strict=True))
            tiled = np.tile(y, _PLATFORM_DRAWS)
            self.routes_["rules_off_scale"] = Route.fit(scores, dissent[:, None], tiled, len(y))

    def _check_levels(self, X: Floats, y: np.ndarray, shares_kept: Floats) -> None:
        """A panel may be too small to show its platform's levels, so it is always checked."""
        ensemble, self.level_limits_ = self.ensemble_, None
        orders = ensemble.orders_
        assert orders is not None
        has_levels = np.median(shares_kept) > orders.chance_ceiling()
        if has_levels or not isinstance(ensemble.panel_, slice):
            are_raw = bool(ensemble.scaler_.offset_)
            centred = orders.shares_if_centred(X[:, ensemble.panel_], y, are_raw)
            self.level_limits_ = LevelLimits.fit(orders, shares_kept, centred)
        else:
            ensemble.orders_ = None

    def _guard_against_noise(
        self, X: Floats, y: np.ndarray, folds: list[Fold], parts: list[_HeldOut]
    ) -> None:
        """Where the levels cannot tell noise from samples, the genes' patterns must."""
        ensemble, levels, self.profiles_ = self.ensemble_, self.level_limits_, None
        if levels and ensemble.orders_ and levels.on_scale >= ensemble.orders_.chance_ceiling():
            return
        if "ensemble" in self.routes_:
            limits = self.routes_["ensemble"].limits
            limits[-1] = np.clip(ensemble.distance_of_noise(), limits[-1] / MARGIN, limits[-1])
        genes, are_raw = ensemble.informative_genes(), bool(ensemble.scaler_.offset_)
        if X.shape[1] < MANY_GENES or len(genes) < MIN_GENES_TO_RANK:
            return
        trials = [(fold, part.genes) for fold, part in zip(folds, parts, strict=True)]
        columns = np.arange(X.shape[1])[ensemble.panel_]
        profiles = RankProfiles.fit(X, y, columns[genes], trials, are_raw)._replace(genes=genes)
        if len(columns) < MANY_GENES:  # Among few genes, each limit costs real samples.
            noise = shuffled(X[:, columns], _SHUFFLES)
            shares, novelty, _ = self._assess_panel(noise)
            is_accepted = (novelty <= 1) & (shares.max(axis=1) > THRESHOLD)
            profiles = profiles.relaxed(noise, np.where(is_accepted, shares.argmax(axis=1), -1))
        self.profiles_ = profiles

    def _scores(self, members: dict[str, Floats]) -> Floats:
        if self.combination_ is not None:
            return self.combination_.joined(members)
        [(name, scores)] = members.items()
        return as_scores(scores) if name == "classifier" else scores

    def _by_ensemble(self, outputs: Outputs) -> Assessment:
        scores = self._scores(outputs.members)
        best = scores.argmax(axis=1)
        inverse_temperature, limits = self.routes_.get("ensemble", _UNTUNED)
        ratios = _of_class(outputs.distances, best) / limits
        novelty = ratios.max(axis=1)
        measures = [_FAR, _FAR, *[_ODD_VOTES] * ("rules" in outputs.members), _NO_PATTERN]
        reasons = np.array(measures, object)[ratios.argmax(axis=1)]
        probabilities = to_probabilities(scores, inverse_temperature)
        if self.support_ is not None:
            own, weakest = self.support_.novelty(outputs.support, probabilities)
            reasons = np.where(own > novelty, np.array(_UNSUPPORTED, object)[weakest], reasons)
            novelty = np.maximum(novelty, own)
        return Assessment(probabilities, novelty, np.where(novelty > 1, reasons, ""))

    def _by_rules(
        self, route: str, X: Floats, outputs: Outputs, has_levels: np.ndarray
    ) -> Assessment:
        """Unless a sample's levels show that it is no noise, its votes must."""
        rules, is_alone = self.ensemble_.rules_, route == "rules"
        assert rules is not None
        inverse_temperature, limits = self.routes_.get(route, _UNTUNED)
        dissent = outputs.distances[:, 0, 0 if is_alone else 2] / limits
        test = LENIENT if self.trust_centred else self.vote_test_
        randomness = test.randomness(rules.firings(finite_or_nan(X)), rules.votes_)
        novelty = np.maximum(dissent, np.where(has_levels, 0, randomness))
        opening = "" if is_alone else f"{_OFF_SCALE} "
        reasons = np.where(novelty > dissent, opening + _RANDOM_VOTES, opening + _ODD_VOTES)
        return Assessment(
            to_probabilities(outputs.members["rules"], inverse_temperature),
            np.where(np.isinf(novelty), np.nan, novelty),
            np.where(novelty > 1, reasons, "" if is_alone else _BY_ORDER).astype(object),
        )


def _of_class(values: Floats, labels: np.ndarray) -> Floats:
    """Of samples x classes x measures, each sample's measures for one class."""
    return values[np.arange(len(labels)), labels]


def _lost_levels(*, can_trust: bool) -> str:
    reason = "Its genes lack their usual levels, as in centred data, ratios or noise."
    advice = f"If the reference was a mixed cohort, give {option('trust_centred', True)}."
    return f"{reason} {advice}" if can_trust else reason


def _sweep_hidden_sizes(
    X: Floats, y: np.ndarray, folds: list[Fold], recipe: Recipe, normalize: Normalize, seed: int
) -> Sweep:
    """The paper's search: the size with the least error on held-out samples is chosen."""
    sizes, targets = recipe.hidden, np.eye(y.max() + 1)[y]
    epochs, errors = np.zeros((2, len(sizes)))
    for train, held in folds:
        scaler = SampleScaler(recipe.log, normalize, damp=recipe.model == "auto")
        scaled = scaler.fit(X[train]).transform(X)
        reducer = Reducer(**recipe.given("genes", "components")).fit(scaled[train], y[train])
        scores = reducer.transform(scaled)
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
