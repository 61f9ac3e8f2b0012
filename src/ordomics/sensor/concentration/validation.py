"""The outer folds, which repeat a whole calibration without the standards that test it."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordomics.errors import InputError
from ordomics.io.names import quoted
from ordomics.learn.folds import Fold
from ordomics.learn.recipe import MAX_MISSING
from ordomics.options import option
from ordomics.progress import map_on_threads
from ordomics.results.concentrations import ACCEPTED
from ordomics.results.run import Run
from ordomics.sensor.concentration.levels import (
    Range,
    Scores,
    deal_folds,
    is_useless,
    level_numbers,
    level_units,
    r2_of_positions,
    score_levels,
)
from ordomics.sensor.concentration.model import (
    RECOGNISE,
    CalibrationModel,
    GasCalibration,
    Readings,
    read_gases,
)
from ordomics.sensor.concentration.predict import read_labelled
from ordomics.sensor.concentration.standards import Standards
from ordomics.sensor.concentration.wording import describe


class Validation(NamedTuple):
    """The gases' calibrations from all the standards, and from each fold's training part."""

    final: list[GasCalibration]
    folds: list[Fold]
    of_folds: list[list[GasCalibration]]

    def read(self, standards: Standards, gas: int) -> Readings:
        """The held-out readings of a gas's standards and of the blanks, in the table's order."""
        rows = [held[standards.members(gas)[held]] for _, held in self.folds]
        parts = [own[gas].read(standards.X[n]) for own, n in zip(self.of_folds, rows, strict=True)]
        back = np.argsort(np.concatenate(rows))
        return Readings(*(np.concatenate(each)[back] for each in zip(*parts, strict=True)))


def _outer_folds(standards: Standards, count: int, seed: int) -> tuple[list[Fold], np.ndarray]:
    """The folds, and the number of the unit that each sample is held out with."""
    rows, keys = np.flatnonzero(standards.is_standard), np.zeros((len(standards.Y), 2))
    if standards.groups is None:
        for gas in range(len(standards.gases)):
            own = standards.members(gas)
            keys[own] = np.column_stack([standards.gas_of[own], level_units(standards.Y[own])])
    else:
        # Groups are dealt in the order of their mean levels, as levels are.
        groups = standards.groups[rows]
        means = np.bincount(groups, standards.Y[rows, 0]) / np.bincount(groups)
        keys[rows] = np.column_stack([means[groups], groups])
    units = level_numbers(keys)
    folds = [(rows[train], rows[held]) for train, held in deal_folds(units[rows], count, seed)]
    for gas, name in enumerate(standards.gases):
        for train, _ in folds:
            Y = standards.Y[train[standards.members(gas)[train]]]
            if len(Y) < 3 or not np.ptp(Y, axis=0).all():
                raise InputError(
                    f"the standards{f' of {quoted(name)}' * bool(name)} cannot be split so that "
                    "every fold trains on three of them at two levels. Use more "
                    f"{option('folds')} or finer {option('groups')}, or add standards."
                )
    return folds, units


def cross_validate(run: Run, standards: Standards, count: int, model: str) -> Validation:
    """Every fold keeps the whole calibration's range, so that it can reach the end standards."""
    folds, units = _outer_folds(standards, count, run.seed)
    members = [standards.members(gas) for gas in range(len(standards.gases))]
    spans = [[Range.of(y) for y in standards.Y[own].T] for own in members]

    def fit(task: tuple[np.ndarray, int]) -> GasCalibration:
        train, gas = task
        rows = train[members[gas][train]]
        groups = None if standards.groups is None else units[rows]
        X, Y = standards.X[rows], standards.Y[rows]
        found = GasCalibration.fit(standards.gases[gas], X, Y, groups, spans[gas], run.seed, model)
        is_past = standards.past_peak(gas)
        return found.with_hook(standards.X[is_past]) if is_past.any() else found

    parts = [np.flatnonzero(standards.is_standard), *(train for train, _ in folds)]
    tasks = [(train, gas) for train in parts for gas in range(len(members))]
    run.progress.start("Calibrating")
    with warnings.catch_warnings():
        # PLS says so when it has fitted exact data, and then adds no more components.
        warnings.filterwarnings("ignore", "[yY] residual is constant")
        fitted = map_on_threads(fit, tasks, run.threads, run.progress)
    final, *of_folds = (fitted[n : n + len(members)] for n in range(0, len(tasks), len(members)))
    validation = Validation(final, folds, of_folds)
    for gas, own in enumerate(members):
        estimates = validation.read(standards, gas).unclipped
        n_independent = level_numbers(np.column_stack([units[own], standards.Y[own]])).max() + 1
        verdicts = tuple(
            is_mean
            or is_useless(standards.Y[own, n], estimates[:, n], spans[gas][n], n_independent)
            for n, is_mean in enumerate(final[gas].is_useless)
        )
        for each in (final, *of_folds):
            marks = tuple(map(max, verdicts, each[gas].is_useless))
            # Only one limit is printed, so the held-out standards are judged by that too.
            pairs = zip(each[gas].quantifiers, final[gas].quantifiers, strict=True)
            limited = [replace(own, limits=whole.limits) for own, whole in pairs]
            each[gas] = replace(each[gas], is_useless=marks, quantifiers=limited)
    return validation


def held_out_readings(
    model: CalibrationModel, standards: Standards, validation: Validation
) -> tuple[np.ndarray, Readings]:
    """A standard is read by the calibration that lacked it, and other samples by the final one."""
    gases, readings = read_labelled(model, standards.X, standards.labels, MAX_MISSING)
    for (_, held), own in zip(validation.folds, validation.of_folds, strict=True):
        gases[held], found = read_gases(own, standards.X[held], standards.gas_of[held])
        for whole, part in zip(readings, found, strict=True):
            whole[held] = part
    return gases, readings


def score_calibration(
    model: CalibrationModel,
    standards: Standards,
    validation: Validation,
    gases: np.ndarray,
    readings: Readings,
) -> Scores:
    features = [model.features[n] for n in model.used]
    held_out = [validation.read(standards, gas) for gas in range(len(model.gases))]

    def score(found: Readings, rows: np.ndarray, n: int, by_gas: np.ndarray) -> Scores:
        bounds = found.unclipped[:, n], *found.bounds[:, n, 1:].T
        return score_levels(standards.Y[rows, n], bounds, found.statuses[:, n], by_gas)

    metrics: Scores = {"folds": len(validation.folds), "targets": {}}
    for n, target in enumerate(model.targets):
        each = {}
        for number, (gas, found) in enumerate(zip(model.gases, held_out, strict=True)):
            rows, quantifier = standards.members(number), gas.quantifiers[n]
            y, own = standards.Y[rows, n], score(found, rows, n, np.zeros(len(found.bounds)))
            if quantifier.span.is_geometric:
                own["r2_log"] = r2_of_positions(y, found.unclipped[:, n], quantifier.span)
            own |= {"n_levels": len(np.unique(y)), "useless": gas.is_useless[n]}
            each[gas.label] = own = own | describe(quantifier, target, features)
            if own["useless"]:  # Limits would lend it a worth that it lacks.
                own.update(dict.fromkeys({"lod", "loq", "accepted_from", "equation"} & own.keys()))
        if len(each) == 1:
            [metrics["targets"][target]] = each.values()
            continue
        rows = standards.is_standard
        pooled = score(Readings(*(part[rows] for part in readings)), rows, n, gases[rows])
        for limit in ("lod", "loq"):
            if limits := [own[limit] for own in each.values() if own.get(limit) is not None]:
                pooled[limit] = max(limits)
        is_all_useless = all(own["useless"] for own in each.values())
        metrics["targets"][target] = pooled | {"useless": is_all_useless, "gases": each}
    if len(model.gases) > 1:
        metrics["recognition"] = _recognition(standards, validation)
    return metrics


def _recognition(standards: Standards, validation: Validation) -> Scores:
    """How held-out standards fare when their gas is not given."""
    outcomes = []
    for (_, held), own in zip(validation.folds, validation.of_folds, strict=True):
        rows = held[standards.gas_of[held] != RECOGNISE]
        gases, found = read_gases(own, standards.X[rows], np.full(len(rows), RECOGNISE))
        is_accepted = (found.statuses == ACCEPTED).any(axis=1)
        outcomes.append(
            [len(rows), is_accepted.sum(), (gases == standards.gas_of[rows])[is_accepted].sum()]
        )
    count, accepted, right = np.sum(outcomes, axis=0).tolist()
    return {"accepted": accepted / count, "accuracy": right / accepted if accepted else None}
