"""A calibration for each gas, how it reads new samples, and its ``model.ordomics``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from ordomics.arrays import Floats, Ints
from ordomics.learn.model_file import PhotoSettings
from ordomics.learn.recipe import MAX_MISSING
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.concentrations import ABOVE_RANGE, ACCEPTED, BELOW_LIMIT, UNKNOWN
from ordomics.sensor.concentration.levels import Range, deal_folds, level_units
from ordomics.sensor.concentration.pattern import OFF_PATTERN, Pattern, fit_pattern
from ordomics.sensor.concentration.quantifier import Quantifier, find_plateau, fit_quantifier

COMMAND = "sensor calibrate"
RECOGNISE = -1
"""In place of a gas's number, for a sample whose gas is not given."""

_MANY_SAMPLES = 200
_FILLING_ROUNDS = 6
_CLEAR_LEAD = np.log(1.5)
_LARGEST = 1e100


class Readings(NamedTuple):
    """What a calibration makes of some samples. The first axis of each array is the sample."""

    bounds: Floats
    """For each target, the estimate and its lower and upper bound."""
    statuses: np.ndarray
    novelty: Floats
    misfit: Floats
    remarks: np.ndarray
    unclipped: Floats
    """The estimates, also where they lie a little outside the range."""


@dataclass(frozen=True, eq=False)
class GasCalibration:
    """All the targets of one gas, or of standards without labels."""

    label: str
    quantifiers: Annotated[list[Quantifier], Shape("targets")]
    pattern: Pattern
    is_useless: Annotated[tuple[bool, ...], Key("useless"), Shape("targets")]

    @classmethod
    def fit(
        cls,
        label: str,
        X: Floats,
        Y: Floats,
        groups: np.ndarray | None,
        spans: Sequence[Range],
        seed: int,
        model: str = "auto",
    ) -> Self:
        """Where the groups are too few to hold out, levels are."""
        count = 5 if len(X) > _MANY_SAMPLES else 10
        for units in (level_units(Y),) if groups is None else (groups, level_units(Y)):
            folds = deal_folds(units, count, seed)
            if all(len(train) > 1 and np.ptp(Y[train], axis=0).all() for train, _ in folds):
                break
        fitted = [
            fit_quantifier(X, y, span, units, folds, model, seed)
            for y, span in zip(Y.T, spans, strict=True)
        ]
        truth = np.column_stack([span.position(y) for y, span in zip(Y.T, spans, strict=True)])
        pattern = fit_pattern(X, truth, np.column_stack([own for _, own in fitted]), folds)
        quantifiers = [each for each, _ in fitted]
        # In a mixture, the other parts could make a response seem to stall.
        if len(spans) == 1:
            plateau = find_plateau(quantifiers[0], X, Y[:, 0], units)
            quantifiers = [replace(quantifiers[0], plateau=plateau)]
        return cls(label, quantifiers, pattern, tuple(q.family == "mean" for q in quantifiers))

    def with_hook(self, past_peak: Floats) -> Self:
        """Whatever reads as high as these standards might be as strong as they are."""
        [own] = self.quantifiers
        lowest = own.span.position(own.interval(own.positions(past_peak))[1].min())
        plateau = min(float(lowest), np.inf if own.plateau is None else own.plateau)
        return replace(self, quantifiers=[replace(own, plateau=plateau, hook=own.span.high)])

    def read(self, X: Floats, max_missing: float = MAX_MISSING) -> Readings:
        is_absent = ~(np.abs(X) < _LARGEST)
        X, positions, share_missing = self._filled(X, is_absent)
        novelty = self.pattern.novelty(X, positions)
        low, high = np.transpose([each.working_range() for each in self.quantifiers])
        statuses = np.select(
            [positions < low, positions > high], [BELOW_LIMIT, ABOVE_RANGE], ACCEPTED
        )
        statuses = statuses.astype(object)
        has_no_blanks = np.array([each.limits is None for each in self.quantifiers])
        misfit = self.pattern.misfit(X, positions)
        for n in np.flatnonzero(novelty > 1).tolist():
            beyond = self.pattern.followed(X[n], positions[n])
            is_above, is_below = beyond > 1, (beyond < 0) & has_no_blanks
            statuses[n] = np.select([is_above, is_below], [ABOVE_RANGE, BELOW_LIMIT], UNKNOWN)
            positions[n] = np.select([is_above, is_below], [1, 0], positions[n])
        by_target = map(Quantifier.reasons, self.quantifiers, positions.T, statuses.T)
        remarks = np.array(
            [" ".join(filter(None, dict.fromkeys(each))) for each in zip(*by_target, strict=True)],
            object,
        )
        remarks[(statuses == UNKNOWN).any(axis=1)] = OFF_PATTERN
        has_gaps = is_absent.any(axis=1)
        remarks[has_gaps & (remarks == "")] = "Missing values were filled in from the pattern."
        is_bare = (share_missing > max_missing) | is_absent.all(axis=1)
        statuses[is_bare], misfit[is_bare] = UNKNOWN, np.inf
        remarks[is_bare] = "Too much of what the calibration rests on is missing."
        if any(self.is_useless):
            statuses[:, list(self.is_useless)] = UNKNOWN
            remarks[:] = "The calibration is useless."
        bounds = [
            each.interval(own) for each, own in zip(self.quantifiers, positions.T, strict=True)
        ]
        levels = np.transpose(
            [q.span.level(own) for q, own in zip(self.quantifiers, positions.T, strict=True)]
        )
        return Readings(np.transpose(bounds, (2, 0, 1)), statuses, novelty, misfit, remarks, levels)

    def _positions(self, X: Floats) -> Floats:
        return np.column_stack([each.positions(X) for each in self.quantifiers])

    def _filled(self, X: Floats, is_absent: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """The samples without gaps, their positions, and how far the gaps could move those."""
        if not is_absent.any():
            return X, self._positions(X), np.zeros(len(X))

        def filled(positions: Floats) -> Floats:
            return np.where(is_absent, self.pattern.expected(positions), X)

        zeros = np.zeros((len(X), len(self.quantifiers)))
        lowest, highest = self._positions(filled(zeros)), self._positions(filled(zeros + 1))
        positions = (lowest + highest) / 2
        for _ in range(_FILLING_ROUNDS):
            positions = self._positions(filled(positions))
        return filled(positions), positions, np.abs(highest - lowest).max(axis=1)


def read_gases(
    gases: Sequence[GasCalibration], X: Floats, given: np.ndarray, max_missing: float = MAX_MISSING
) -> tuple[np.ndarray, Readings]:
    """Each sample's gas, as ``given`` or as the pattern that fits best, and its reading."""
    every = Readings(*map(np.array, zip(*(gas.read(X, max_missing) for gas in gases), strict=True)))
    order, rows = np.argsort(every.misfit, axis=0, kind="stable"), np.arange(len(X))
    chosen = np.where(given == RECOGNISE, order[0], given)
    found = Readings(*(each[chosen, rows] for each in every))
    if len(gases) > 1:
        fits_too = (every.misfit < found.misfit + _CLEAR_LEAD) | (X.shape[1] == 1)
        fits_too[chosen, rows] = False
        # Clean air fits every gas, and is below the limit whichever it is taken for.
        is_clean = (every.statuses == BELOW_LIMIT).all(axis=2)
        fits_too &= ~(is_clean[chosen, rows] & (is_clean | (every.novelty > 1)))
        is_unsure = (given == RECOGNISE) & fits_too.any(axis=0)
        is_unsure &= (found.statuses != UNKNOWN).any(axis=1)
        found.statuses[is_unsure] = UNKNOWN
        found.remarks[is_unsure] = "The response fits more than one gas. Give its label."
    return chosen, found


@dataclass(frozen=True, eq=False)
class CalibrationModel:
    """The content of a calibration's model file."""

    features: tuple[str, ...]
    used: Annotated[Ints, Shape("used")]
    """The features that it reads. The others had too many gaps, or were no measurements."""
    targets: Annotated[tuple[str, ...], Shape("targets")]
    gases: list[GasCalibration]
    label_column: str
    blank_labels: list[str]
    """The labels that the blanks had, such as "air". They name no gas."""
    photo_settings: PhotoSettings
    dilution_column: str | None = None
    """The one that the standards' table had, whatever its heading."""
    command: str = COMMAND

    @property
    def genes(self) -> tuple[str, ...]:
        """The features, by the name that models of classes give them."""
        return self.features

    def _checks(self) -> Checks:
        return {
            "used": 0 <= self.used.min() <= self.used.max() < len(self.features),
            "gases": self.gases and self.targets,
        }
