"""`calibrate_sensor`, which fits a calibration and tests it on standards that it has not seen."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from ordomics.classify.evaluation import Fold
from ordomics.classify.recipe import FOLDS, MAX_MISSING
from ordomics.classify.result import MODEL
from ordomics.errors import InputError, OptionError
from ordomics.io.id_map import IdMapLike
from ordomics.io.labels import LabelsLike
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.tsv import write_tsv
from ordomics.options import option, whole_number, with_shared_options
from ordomics.progress import Progress, map_on_threads
from ordomics.report.calibration import write_calibration_report
from ordomics.report.page import counted
from ordomics.results.concentrations import (
    ACCEPTED,
    CURVES,
    CurvePoint,
    LevelEstimates,
    clashing_headings,
)
from ordomics.results.folder import Folder
from ordomics.results.result import REPORT, Result
from ordomics.results.run import Run
from ordomics.sensor.calibration.levels import Range, deal_folds, level_numbers, level_units
from ordomics.sensor.calibration.model import (
    COMMAND,
    RECOGNISE,
    CalibrationModel,
    GasCalibration,
    Readings,
    read_gases,
)
from ordomics.sensor.calibration.predict import estimates_of, read_labelled
from ordomics.sensor.calibration.result import Calibration, write_tables
from ordomics.sensor.calibration.scatter import COVERAGE
from ordomics.sensor.calibration.scores import (
    Scores,
    calibration_lines,
    describe,
    is_useless,
    score_levels,
    score_text,
    status_text,
)
from ordomics.sensor.calibration.standards import LABEL, Standards, find_standards, read_responses
from ordomics.sensor.responses import recorded_tone_notes
from ordomics.sensor.sheet import is_sample_sheet
from ordomics.sensor.train import recorded_settings, responses_of
from ordomics.version import __version__

_CURVE_POINTS = 60
_OUTLIER_REACH, _MAX_OUTLIERS = 3, 0.1


@with_shared_options
def calibrate_sensor(
    responses: MatrixLike | Result,
    *,
    target: str | Sequence[str],
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    folds: int = FOLDS,
    groups: str | None = None,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    layer: str | None = None,
    columns: Sequence[str] = (),
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Calibration:
    """Fit a calibration from responses to concentrations, with intervals and detection limits.

    Parameters
    ----------
    responses : path, DataFrame or Responses
        A table with one sample a row, or the result of `read_sensor` or its folder. Samples with
        no known level are read by the final calibration.
    target : str or list of str
        The column of known levels, or one for each part of a mixture. NAME finds ``meta_NAME`` too.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The samples' gases, if the table does not hold them. Each gas is calibrated by itself.
    label_column : str, optional
        The column that holds them. By default it is ``label``, if there is one.
    folds : int
        The folds of cross-validation.
    groups : str, optional
        The column of batches or days, each of which stays on one side of every split. By default,
        the replicates of a level do.
    samples_in_rows : bool
        A table of responses always has one sample a row, so this changes nothing.

    Returns
    -------
    Calibration
        The model for `predict_sensor`, with its cross-validated ``metrics``.

    Raises
    ------
    InputError
        A target is missing or does not vary, or the standards are too few for the folds.
    OptionError
        An option is out of range.

    Examples
    --------
    >>> import ordomics, pandas as pd
    >>> table = pd.DataFrame({"ppm": [0, 1, 2, 3, 4], "signal": [0.1, 2.0, 4.1, 5.9, 8.0]})
    >>> found = ordomics.calibrate_sensor(table, target="ppm", report=False).metrics["targets"]
    >>> found["ppm"]["model"], round(found["ppm"]["r2"], 2), round(found["ppm"]["lod"], 2)
    ('line', 1.0, 0.13)
    """
    targets, folds = _checked_targets(target), whole_number("folds", folds, 2)
    reading = ReadOptions(
        samples_in_rows,
        sheet,
        id_map,
        encoding,
        ignore_columns,
        decimal,
        header,
        ids,
        layer,
        columns,
    )
    with Run(COMMAND, out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            table = responses_of(responses)
            if isinstance(table, Path) and is_sample_sheet(table):
                raise InputError(
                    f"{table} lists photos. Run sensor read on it, and calibrate with the "
                    "responses.tsv that it writes."
                )
            known = read_responses(table, reading, targets, labels, label_column, groups=groups)
            standards = find_standards(known, targets, groups, reading)
        with run.stage("fit"), threadpool_limits(1):
            validation = _cross_validate(run, standards, folds)
            model = CalibrationModel(
                known.matrix.rows,
                standards.used,
                targets,
                validation.final,
                label_column or LABEL,
                sorted(set(np.array(standards.labels, object)[standards.is_blank])),
                recorded_settings(table),
            )
            gases, readings = _held_out_readings(model, standards, validation)
            metrics = _metrics(model, standards, validation, gases, readings)
        estimates = estimates_of(model, standards.samples, gases, readings, standards.Y)
        curves = list(_curve_points(model, standards))
        model.write(run.files / MODEL)
        write_tables(run.files, estimates, metrics)
        write_tsv(run.files / CURVES, CurvePoint._fields, curves)
        summary = list(_summary(model, standards, metrics))
        if (others := ~standards.is_standard).any():
            summary.append(f"The other samples: {status_text(estimates, others)}.")
        options = {
            "target": targets,
            "label_column": label_column,
            "folds": folds,
            "groups": groups,
        }
        record = run.describe(options | reading.given(), known.sources) | {
            "targets": list(targets),
            "summary": summary,
            "notes": [
                *standards.notes,
                *recorded_tone_notes(table),
                *_coverage_notes(metrics),
                *_outlier_notes(estimates, standards),
            ],
            "methods": _methods(metrics, groups),
        }
        if run.wants_report:
            write_calibration_report(run.files / REPORT, record, estimates, curves, metrics)
        return run.publish(Calibration, record)


def _checked_targets(target: Any) -> tuple[str, ...]:
    names = tuple(target) if isinstance(target, list | tuple) else (target,)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise OptionError(f"{option('target')} must name one or more columns, not {target!r}.")
    if len({name.casefold().removeprefix("meta_") for name in names}) < len(names):
        raise OptionError(f"{option('target')} names a column twice.")
    if clashes := clashing_headings(names):
        raise OptionError(
            f"with that {option('target')}, predictions.tsv would have two columns headed "
            f"{listed(clashes)}. Rename the column."
        )
    return names


class _Validation(NamedTuple):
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


def _cross_validate(run: Run, standards: Standards, count: int) -> _Validation:
    """Every fold keeps the whole calibration's range, so that it can reach the end standards."""
    folds, units = _outer_folds(standards, count, run.seed)
    members = [standards.members(gas) for gas in range(len(standards.gases))]
    spans = [[Range.of(y) for y in standards.Y[own].T] for own in members]

    def fit(task: tuple[np.ndarray, int]) -> GasCalibration:
        train, gas = task
        rows = train[members[gas][train]]
        groups = None if standards.groups is None else units[rows]
        X, Y = standards.X[rows], standards.Y[rows]
        return GasCalibration.fit(standards.gases[gas], X, Y, groups, spans[gas], run.seed)

    parts = [np.flatnonzero(standards.is_standard), *(train for train, _ in folds)]
    tasks = [(train, gas) for train in parts for gas in range(len(members))]
    run.progress.start("Calibrating")
    with warnings.catch_warnings():
        # PLS says so when it has fitted exact data, and then adds no more components.
        warnings.filterwarnings("ignore", "[yY] residual is constant")
        fitted = map_on_threads(fit, tasks, run.threads, run.progress)
    final, *of_folds = (fitted[n : n + len(members)] for n in range(0, len(tasks), len(members)))
    validation = _Validation(final, folds, of_folds)
    for gas, own in enumerate(members):
        estimates = validation.read(standards, gas).bounds[:, :, 0]
        n_independent = level_numbers(np.column_stack([units[own], standards.Y[own]])).max() + 1
        verdicts = tuple(
            is_mean
            or is_useless(standards.Y[own, n], estimates[:, n], spans[gas][n], n_independent)
            for n, is_mean in enumerate(final[gas].is_useless)
        )
        for each in (final, *of_folds):
            marks = tuple(map(max, verdicts, each[gas].is_useless))
            each[gas] = replace(each[gas], is_useless=marks)
    return validation


def _held_out_readings(
    model: CalibrationModel, standards: Standards, validation: _Validation
) -> tuple[np.ndarray, Readings]:
    """A standard is read by the calibration that lacked it, and other samples by the final one."""
    gases, readings = read_labelled(model, standards.X, standards.labels, MAX_MISSING)
    for (_, held), own in zip(validation.folds, validation.of_folds, strict=True):
        gases[held], found = read_gases(own, standards.X[held], standards.gas_of[held])
        for whole, part in zip(readings, found, strict=True):
            whole[held] = part
    for n in np.flatnonzero(~standards.is_standard):
        readings.remarks[n] = f"Not a standard. {readings.remarks[n]}".strip()
    return gases, readings


def _metrics(
    model: CalibrationModel,
    standards: Standards,
    validation: _Validation,
    gases: np.ndarray,
    readings: Readings,
) -> Scores:
    features = [model.features[n] for n in model.used]
    held_out = [validation.read(standards, gas) for gas in range(len(model.gases))]

    def score(found: Readings, rows: np.ndarray, n: int, by_gas: np.ndarray) -> Scores:
        return score_levels(
            standards.Y[rows, n], found.bounds[:, n].T, found.statuses[:, n], by_gas
        )

    metrics: Scores = {"folds": len(validation.folds), "targets": {}}
    for n, target in enumerate(model.targets):
        each = {
            gas.label: score(found, standards.members(number), n, np.zeros(len(found.bounds)))
            | {"useless": gas.is_useless[n]}
            | describe(gas.quantifiers[n], target, features)
            for number, (gas, found) in enumerate(zip(model.gases, held_out, strict=True))
        }
        for own in each.values():
            if own["useless"]:  # Limits would lend it a worth that it lacks.
                own.update(dict.fromkeys({"lod", "loq", "equation"} & own.keys()))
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


def _recognition(standards: Standards, validation: _Validation) -> Scores:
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


def _curve_points(model: CalibrationModel, standards: Standards) -> Iterator[CurvePoint]:
    """Each calibration's signal. One that is no curve shows the feature that follows it best."""
    for number, gas in enumerate(model.gases):
        rows = np.flatnonzero(standards.members(number))
        X = standards.X[rows]
        for target, quantifier, y in zip(
            model.targets, gas.quantifiers, standards.Y[rows].T, strict=True
        ):
            curve, ranks = quantifier.curve, stats.rankdata(X, axis=0)
            agreement = np.abs((ranks - ranks.mean(axis=0)).T @ stats.rankdata(y))
            feature = curve.feature if curve else int(agreement.argmax())
            name = "weighted sum" if feature is None else model.features[model.used[feature]]
            signal = curve.signal(X) if curve else X[:, feature]
            points = list(
                zip((standards.samples[n] for n in rows.tolist()), y, signal, strict=True)
            )
            if curve:
                levels = quantifier.span.level_within(np.linspace(0, 1, _CURVE_POINTS))
                points += [
                    ("", *point) for point in zip(levels, curve.expected(levels), strict=True)
                ]
            for sample, level, value in points:
                yield CurvePoint(gas.label, target, name, sample, float(level), float(value))


def _summary(model: CalibrationModel, standards: Standards, metrics: Scores) -> Iterator[str]:
    n_standards, n_blanks = int(standards.is_standard.sum()), int(standards.is_blank.sum())
    blanks = f" ({counted(n_blanks, 'blank')})" if n_blanks else ""
    yield (
        f"Calibrated with {counted(n_standards, 'standard')}{blanks} and "
        f"{counted(len(model.used), 'feature')}, and tested in {metrics['folds']} folds."
    )
    for target, found in metrics["targets"].items():
        for gas, own in found.get("gases", {"": found}).items():
            yield from calibration_lines(f"{target} of {gas}" if gas else target, own)
        if "gases" in found:
            yield f"{target} of all gases, held out: {score_text(found)}"
    if named := metrics.get("recognition"):
        right = f", {named['accuracy']:.1%} of them as the right gas" if named["accepted"] else ""
        yield f"Without their labels, {named['accepted']:.0%} of the standards are accepted{right}."


def _coverage_notes(metrics: Scores) -> Iterator[str]:
    for target, found in metrics["targets"].items():
        for gas, own in found.get("gases", {"": found}).items():
            chance = stats.binom.cdf(round(own["coverage"] * own["n"]), own["n"], COVERAGE)
            if own["coverage"] < 0.9 and chance < 0.01 and not own["useless"]:
                yield (
                    f"The intervals of {target}{f' of {gas}' * bool(gas)} covered only "
                    f"{own['coverage']:.0%} of the held-out standards. More levels or batches "
                    "would make them surer."
                )


def _outlier_notes(estimates: LevelEstimates, standards: Standards) -> Iterator[str]:
    """One slip of the pipette can bend a curve. Only the user can know that it was one."""
    estimate, low, high = estimates.bounds
    reach = _OUTLIER_REACH * np.maximum(high - estimate, estimate - low)
    rows = np.flatnonzero(
        (np.abs(estimate - estimates.known) > reach).any(axis=1) & standards.is_standard
    )
    if 0 < len(rows) <= max(1, _MAX_OUTLIERS * standards.is_standard.sum()):
        yield (
            "These standards lie far outside their intervals, and were kept: "
            f"{listed([standards.samples[n] for n in rows.tolist()])}. If one was a slip, empty "
            "its level and calibrate again."
        )


def _methods(metrics: Scores, groups: str | None) -> str:
    calibrations = [
        (f"{target} of {gas}" if gas else target, own)
        for target, found in metrics["targets"].items()
        for gas, own in found.get("gases", {"": found}).items()
    ]
    models = "; ".join(f"for {name}, {own['description']}" for name, own in calibrations)
    held = f"each {groups}" if groups else "the replicates of each inner level (of five or more)"
    limits = (
        " The limits of detection and quantification are 3.3 and 10 standard deviations of the "
        "blanks (or of the residuals, with under three blanks that differ) over the slope at the "
        "blank, as in ICH Q2."
    )
    return (
        f"Responses were calibrated with ordomics {__version__}. Inner cross-validation chose "
        "among a line, saturating curves, PLS, kernel ridge regression and their average: "
        f"{models}. "
        "The 95% intervals come from the inner held-out errors, as a function of the level. R2, "
        f"errors and coverage are from an outer {metrics['folds']}-fold cross-validation that "
        f"repeated all of this and held {held} out together. Estimates were kept within the "
        "calibrated range." + limits * any(own.get("lod") is not None for _, own in calibrations)
    )
