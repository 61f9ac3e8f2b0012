"""The recognisers of a model: one or two that score the gases, and those that may dispute a call.

Recognisers that do equally well on held-out samples can still part ways on a drifted or foreign
one. The training samples cannot say which is right there, so a call needs them to agree.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ordomics.arrays import Floats
from ordomics.learn.confidence import fit_inverse_temperature, to_probabilities
from ordomics.learn.recipe import THRESHOLD
from ordomics.results.archive import Key
from ordomics.sensor.recognition.recognisers import Candidates, Method, Recogniser
from ordomics.sensor.recognition.responses import ResponseScaler

_FEW_ERRORS = 0.07
_MIN_AGREEMENT = 0.9
_NEAR_TIE = 1.5
"""A member that scores has had its say, and disputes a call only at odds above these."""


class Split(NamedTuple):
    """An inner fold, with the columns that were chosen without its held-out samples."""

    X: Floats
    y: np.ndarray
    X_held: Floats
    held: np.ndarray


class CommitteeMember(NamedTuple):
    """A fitted recogniser. With an inverse temperature of 0 it adds nothing to the scores."""

    scaler: Annotated[ResponseScaler, Key("scaling")]
    recogniser: Recogniser
    inverse_temperature: float
    may_dispute: bool
    name: str = ""

    def scores(self, X: Floats) -> Floats:
        return self.recogniser.scores(self.scaler.transform(X))


class Trial(NamedTuple):
    """How one method, or several with their scores added, did on held-out samples."""

    inverse_temperatures: dict[str, float]
    """By the name of the method."""
    logits: Floats
    errors: Floats
    """Each sample's Brier score, which is steadier than accuracy. Classes are weighted alike."""

    @classmethod
    def of(cls, method: Method, splits: Sequence[Split], y: np.ndarray, channels: int) -> Self:
        scores = np.empty((len(y), y.max() + 1))
        for split in splits:
            scaler, recogniser = method.fit(split.X, split.y, channels)
            scores[split.held] = recogniser.scores(scaler.transform(split.X_held))
        return cls._temperature_scaled({method.name: 1.0}, scores, y)

    @classmethod
    def pooled(cls, trials: Sequence["Trial"], y: np.ndarray) -> Self:
        weights = {name: w for each in trials for name, w in each.inverse_temperatures.items()}
        return cls._temperature_scaled(weights, np.sum([each.logits for each in trials], axis=0), y)

    @classmethod
    def _temperature_scaled(cls, weights: dict[str, float], scores: Floats, y: np.ndarray) -> Self:
        factor, sizes = fit_inverse_temperature(scores, y, len(y)), np.bincount(y)
        misses = ((to_probabilities(scores, factor) - np.eye(len(sizes))[y]) ** 2).sum(axis=1)
        weights = {name: factor * weight for name, weight in weights.items()}
        return cls(weights, factor * scores, misses * len(y) / (len(sizes) * sizes[y]))

    def beats_significantly(self, other: "Trial") -> bool:
        """By over two standard errors, or luck would pick among equals."""
        gains = other.errors - self.errors
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))

    def has_low_error(self) -> bool:
        margin = 2 * self.errors.std() / np.sqrt(len(self.errors))
        return bool(self.errors.mean() + margin < _FEW_ERRORS)

    def beats_substantially(self, other: "Trial") -> bool:
        """By enough to matter. Among thousands of samples, a trifling gain can be a sure one."""
        return bool(self.errors.mean() < 0.75 * other.errors.mean() - 0.01)


def choose_members(
    candidates: Candidates, X: Floats, y: np.ndarray, splits: Sequence[Split], channels: int
) -> list[CommitteeMember]:
    """The members, fitted on all samples. Those that score come first."""
    plain = [*candidates.plain, *candidates.check_only]
    trials = {method.name: Trial.of(method, splits, y, channels) for method in plain}
    best = None
    for trial in (trials[method.name] for method in candidates.plain):
        best = trial if best is None or trial.beats_significantly(best) else best
    if best and candidates.pooled:
        pool = Trial.pooled([trials[name] for name in candidates.pooled], y)
        # At a low error, held-out samples cannot rank the methods, and the pool lasts best.
        is_fit = pool.has_low_error() or pool.beats_significantly(next(iter(trials.values())))
        best = pool if is_fit and not best.beats_substantially(pool) else best
    for network in candidates.networks:
        # Networks take most of the time, and have little to gain where the error is low.
        if best is None or not best.has_low_error():
            trial = Trial.of(network, splits, y, channels)
            best = trial if best is None or trial.beats_significantly(best) else best
    assert best is not None
    # A recogniser that disputes many sound calls does not suit these responses.
    is_sound = to_probabilities(best.logits)[np.arange(len(y)), y] > THRESHOLD
    members = []
    for method in (*plain, *candidates.networks):
        weight = best.inverse_temperatures.get(method.name, 0.0)
        may_dispute = method.name in candidates.cross_checks and bool(
            (trials[method.name].logits.argmax(axis=1) == y)[is_sound].sum()
            >= _MIN_AGREEMENT * is_sound.sum()
        )
        if weight or may_dispute:
            members.append(
                CommitteeMember(*method.fit(X, y, channels), weight, may_dispute, method.name)
            )
    return sorted(members, key=lambda member: not member.inverse_temperature)


def probabilities(members: Sequence[CommitteeMember], X: Floats) -> Floats:
    scoring = (each for each in members if each.inverse_temperature)
    return to_probabilities(np.sum([m.inverse_temperature * m.scores(X) for m in scoring], axis=0))


def after_disputes(
    members: Sequence[CommitteeMember], X: Floats, found: Floats
) -> tuple[Floats, Any]:
    """The probabilities, and which calls are disputed.

    A disputed call stays the best, but hands a third of its lead to the gas named against it.
    """
    best = other = found.argmax(axis=1)
    rows, shared = np.arange(len(X)), found.copy()
    for member in members:
        if member.may_dispute:
            scores = member.scores(X)
            objects = other == best
            if member.inverse_temperature:
                lead = member.inverse_temperature * (scores.max(axis=1) - scores[rows, best])
                objects &= lead > np.log(_NEAR_TIE)
            other = np.where(objects, scores.argmax(axis=1), other)
    handed = (found[rows, best] - np.sort(found, axis=1)[:, -2]) / 3
    shared[rows, best] -= handed
    shared[rows, other] += handed
    return shared, other != best
