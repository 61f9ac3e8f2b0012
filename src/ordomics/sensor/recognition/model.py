"""The model of ``sensor train``: its spots, its recognisers, and its reasons to refuse a call."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Self

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.arrays import Floats, Ints, class_means
from ordomics.classify.model import curve_of
from ordomics.learn.confidence import Assessment, as_scores, to_probabilities
from ordomics.learn.folds import Purpose, TrainingSet, inner_folds
from ordomics.learn.recipe import MAX_MISSING, Preset
from ordomics.learn.reduction import Reducer
from ordomics.learn.refusal import CheckLimits
from ordomics.report.recognition import spot_label
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.calls import ModelSummary
from ordomics.sensor.recognition.committee import (
    CommitteeMember,
    Split,
    Trial,
    after_disputes,
    choose_members,
    probabilities,
)
from ordomics.sensor.recognition.curves import Timing
from ordomics.sensor.recognition.novelty import GasChecks
from ordomics.sensor.recognition.recognisers import Method, NearestSample, candidates
from ordomics.sensor.recognition.responses import (
    ResponseScaler,
    Scaling,
    choose_spots,
    keep_their_signs,
)
from ordomics.sensor.recognition.sensor_array import SensorArray

_MAX_CURVES = 6
_MAX_COMPARED = 400  # Every pair of these samples is compared, many times over.
_GAPS = "Some values are missing, so the call rests on the others."
_DISPUTED = "Another recogniser names another class."


class GasClassifier(BaseEstimator):
    """Spots and recognisers that are chosen and tuned by inner folds.

    Samples are in rows, and ``y`` numbers the classes from 0. The model carries ``timing`` for
    those who apply it to new curves.
    """

    array: SensorArray
    timing: Timing | None
    columns_: Annotated[Ints, Shape("columns")]
    members_: list[CommitteeMember]
    fills_: Annotated[Floats, Key("class_fills"), Shape("classes", "columns", gaps=True)]
    """Each gas's means, which are NaN in the columns that training never saw."""
    checks_: GasChecks
    limits_: CheckLimits
    reducer_: Annotated[Reducer, Key("projection")]

    def __init__(
        self,
        array: SensorArray,
        timing: Timing | None = None,
        preset: Preset | None = None,
        max_spots: int | None = None,
        seed: int = 0,
    ) -> None:
        self.array = array
        self.timing = timing
        self.preset = preset
        self.max_spots = max_spots
        self.seed = seed

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, purpose: Purpose = "files"
    ) -> Self:
        """``purpose`` saves nothing here, since the choice of method needs the same folds."""
        scaling, channels = choose_scaling(X, y, self.seed), self.array.channels
        splits = []
        for train, held in inner_folds(y, groups, self.seed):
            own_groups = None if groups is None else groups[train]
            cells = X[:, self._choose(X[train], y[train], own_groups, scaling)[1]]
            splits.append(Split(cells[train], y[train], cells[held], held))
        self.spots_, self.columns_ = self._choose(X, y, groups, scaling)
        X = X[:, self.columns_]
        methods = candidates(X, scaling, channels, self.preset, bool(self.spots_), self.seed)
        self.members_ = choose_members(methods, X, y, splits, channels)
        has_ratios = any(each.scaler.kind == "log ratios" for each in self.members_)
        fit_checks = partial(GasChecks.fit, scaling=scaling, has_ratios=has_ratios)
        self.checks_ = fit_checks(X, y)
        self.limits_ = CheckLimits.fit(
            [fit_checks(s.X, s.y).of(s.X_held, y[s.held]) for s in splits]
        )
        scaler = self.scaler
        self.fills_ = np.where(scaler.is_measured_, class_means(scaler.filled(X), y), np.nan)
        self.reducer_ = Reducer(0, 2, standardise=False).fit(scaler.transform(X), y)
        return self

    def assess(self, X: Floats, max_missing: float = MAX_MISSING) -> Assessment:
        cells, found, n_gaps = self._completed(X)
        best = found.argmax(axis=1)
        found, is_disputed = after_disputes(self.members_, cells, found)
        # A filled cell lies at the centre, so the others must stand for it.
        [needed] = self.gene_sets()
        stretch = np.sqrt(len(needed) / np.maximum(len(needed) - n_gaps, 1))
        assessment = self.limits_.assess(found, self.checks_.of(cells, best, stretch))
        assessment = assessment.remarking(is_disputed, _DISPUTED).remarking(n_gaps > 0, _GAPS)
        return assessment.refusing_gaps((~np.isfinite(X[:, needed])).mean(axis=1), max_missing)

    @property
    def scaler(self) -> ResponseScaler:
        return self.checks_.response.scaler

    def gene_sets(self) -> list[np.ndarray]:
        return [self.columns_[self.scaler.is_measured_]]

    def scaled(self, X: Floats) -> Floats:
        """The responses of the model's spots, as its map and its novelty see them."""
        return self.scaler.transform(X[:, self.columns_])

    def place(self, X: Floats) -> Floats:
        return self.reducer_.map_points(self.scaler.transform(self._completed(X)[0]))

    def firings(self, X: Floats) -> None:
        """It has no order rules."""

    def method(self) -> str:
        """The recognisers that score the gases, in words."""
        return _named([each for each in self.members_ if each.inverse_temperature], " pooled with ")

    def summarise(self, data: TrainingSet) -> ModelSummary:
        networks = getattr(self.members_[0].recogniser, "networks_", [])
        titles = data.classes if len(networks) > 1 else ["BP network"] * len(networks)
        return ModelSummary(
            tuple(data.classes),
            tuple(np.bincount(data.y).tolist()),
            " ".join(self._description()),
            self.reducer_.sample_map(self.scaled(data.X), data.samples, data.labels),
            drivers=[],
            curves=list(map(curve_of, titles, networks))[:_MAX_CURVES],
        )

    def _checks(self) -> Checks:
        timing, n_features = self.timing, len(self.array.spot_of)
        return {
            "timing": not timing or len(timing.sensors) * len(timing.times) == n_features,
            "class_fills": (np.isfinite(self.fills_) == np.isfinite(self.fills_[0])).all(),
        }

    def _choose(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None, scaling: Scaling
    ) -> tuple[list[int], np.ndarray]:
        """The spots in the order chosen, if any are to be chosen, and the columns to read."""
        if self.max_spots is None:
            return [], np.arange(X.shape[1])
        spot_of, some = np.array(self.array.spot_of), _some_of_each(y, self.seed)
        cells = ResponseScaler("roots" if scaling == "as given" else scaling).fit_transform(X)[some]
        own_groups = None if groups is None else groups[some]
        spots = choose_spots(cells, y[some], own_groups, spot_of, self.max_spots)
        return spots, np.flatnonzero(np.isin(spot_of, spots))

    def _completed(self, X: Floats) -> tuple[Floats, Floats, np.ndarray]:
        """The model's columns with their gaps filled, the probabilities, and the numbers of gaps.

        Each gas is judged with the gaps at its own means, so that a gap speaks for none, and
        loses as far as the other cells lie from it.
        """
        cells = X[:, self.columns_]
        found = probabilities(self.members_, cells)
        is_gap = ~np.isfinite(cells) & np.isfinite(self.fills_[0])
        if len(rows := np.flatnonzero(is_gap.any(axis=1))):
            for gas, fill in enumerate(self.fills_):
                own = np.where(is_gap[rows], fill, cells[rows])
                distances = self.checks_.response.of(own, np.full(len(rows), gas))
                distances /= self.limits_.highest[0]
                probability = probabilities(self.members_, own)[:, gas]
                found[rows, gas] = as_scores(probability) - distances**2 / 2
            found[rows] = to_probabilities(found[rows])
        filled = np.where(is_gap, self.fills_[found.argmax(axis=1)], cells)
        return filled, found, is_gap.sum(axis=1)

    def _description(self) -> list[str]:
        chosen = "" if self.preset else ", chosen by inner cross-validation"
        sentences = [f"The model is {self.method()}{chosen}."]
        if self.timing:
            sentences.append(self.timing.description())
        if self.spots_:
            kept = [spot_label(self.array.spots[n], self.array.dyes[n]) for n in self.spots_]
            sentences.append(
                f"It reads {len(kept)} of the {len(self.array.spots):,} spots, which forward "
                f"selection chose: {', '.join(kept)}."
            )
        checks = [m for m in self.members_ if m.may_dispute and not m.inverse_temperature]
        if checks:
            sentences.append(f"A call needs the agreement of {_named(checks, ', and of ')}.")
        if self.checks_.interference:
            sentences.append(
                "A sample is refused if another class at another strength, or a sum of two "
                "classes, fits it clearly better."
            )
        return [*sentences, "Any missing value in training was set to its mean."]


def choose_scaling(X: Floats, y: np.ndarray, seed: int) -> Scaling:
    """Readings that keep their signs get logs, and changes of either sign stay as they are.

    The other way is taken where it parts the gases far better, as for signed readings in several
    units, or for the sizes of colour changes.
    """
    usual: Scaling = "standard logs" if keep_their_signs(X) else "as given"
    other: Scaling = "as given" if usual == "standard logs" else "standard logs"
    some = _some_of_each(y, seed)
    X, y = X[some], y[some]
    splits = [Split(X[own], y[own], X[held], held) for own, held in inner_folds(y, None, seed)]
    first, second = (
        Trial.of(Method("", scaling, NearestSample()), splits, y, 1) for scaling in (usual, other)
    )
    return (
        other if second.beats_substantially(first) and second.beats_significantly(first) else usual
    )


def _some_of_each(y: np.ndarray, seed: int) -> np.ndarray:
    """The positions of all samples, or if they are many, of as many of each class."""
    if len(y) <= _MAX_COMPARED:
        return np.arange(len(y))
    order, each = np.random.default_rng(seed).permutation(len(y)), _MAX_COMPARED // (y.max() + 1)
    return np.sort(np.concatenate([order[y[order] == gas][:each] for gas in range(y.max() + 1)]))


def _named(members: Sequence[CommitteeMember], joint: str) -> str:
    return joint.join(f"{member.name} (responses: {member.scaler.kind})" for member in members)
