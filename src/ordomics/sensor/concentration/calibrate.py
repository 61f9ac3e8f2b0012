"""`calibrate_sensor`, which fits a calibration and tests it on standards that it has not seen."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.errors import InputError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.names import listed
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.tsv import write_tsv
from ordomics.learn.model_file import PhotoSettings
from ordomics.learn.recipe import FOLDS, CurveModel
from ordomics.learn.result import MODEL
from ordomics.options import check_choice, option, whole_number, with_shared_options
from ordomics.progress import Progress
from ordomics.report.concentration import write_calibration_report
from ordomics.results.archive import write_archive
from ordomics.results.concentrations import CURVES, CurvePoint, clashing_headings
from ordomics.results.folder import Folder
from ordomics.results.records import CalibrationRecord
from ordomics.results.result import REPORT, Result
from ordomics.results.run import Run
from ordomics.sensor.concentration.curves import centred_ranks
from ordomics.sensor.concentration.dilution import (
    check_undiluted,
    dilution_column,
    dilution_factors,
)
from ordomics.sensor.concentration.model import COMMAND, CalibrationModel
from ordomics.sensor.concentration.predict import estimates_of
from ordomics.sensor.concentration.result import Calibration, write_tables
from ordomics.sensor.concentration.standards import LABEL, Standards, find_standards, read_responses
from ordomics.sensor.concentration.validation import (
    cross_validate,
    held_out_readings,
    score_calibration,
)
from ordomics.sensor.concentration.wording import (
    coverage_notes,
    dilution_lines,
    hook_notes,
    methods_text,
    outlier_notes,
    status_text,
    summary_lines,
)
from ordomics.sensor.photos.recorded import recorded_settings, recorded_tone_notes, responses_of
from ordomics.sensor.photos.sheet import is_sample_sheet

_CURVE_POINTS = 60


@with_shared_options
def calibrate_sensor(
    responses: MatrixLike | Result,
    *,
    target: str | Sequence[str],
    model: CurveModel = "auto",
    dilution: str | None = None,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    folds: int = FOLDS,
    groups: str | None = None,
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
    model : {'auto', 'line', 'log-line', 'langmuir', '4pl', '5pl', 'pls'}
        A curve through the best feature, or PLS of all. 'auto' chooses from the standards.
    dilution : str, optional
        The column of dilution factors, by which estimates and intervals are multiplied. By default
        it is one whose heading says so. 'none' applies none.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The samples' gases, if the table does not hold them. Each gas is calibrated by itself.
    label_column : str, optional
        The column that holds them. By default it is ``label``, if there is one.
    folds : int
        The folds of cross-validation.
    groups : str, optional
        The column of batches or days, each of which stays on one side of every split. By default,
        the replicates of a level do.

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
    check_choice("model", model, CurveModel)
    reading = ReadOptions.among(locals())
    with Run(COMMAND, out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            table = responses_of(responses)
            if isinstance(table, Path) and is_sample_sheet(table):
                raise InputError(
                    f"{table} lists photos. Run sensor read on it, and calibrate with the "
                    "responses.tsv that it writes."
                )
            dilution = dilution_column(table, reading, dilution, [*targets, groups, label_column])
            known = read_responses(
                table, reading, targets, labels, label_column, groups=groups, dilution=dilution
            )
            standards = find_standards(known, targets, groups, reading, model)
            factors = dilution_factors(known, dilution, reading.decimal)
            check_undiluted(factors, standards, dilution)
            factors[~np.isnan(standards.Y).any(axis=1)] = 1
        with run.stage("fit"), threadpool_limits(1):
            validation = cross_validate(run, standards, folds, model)
            fitted = CalibrationModel(
                known.matrix.rows,
                standards.used,
                targets,
                validation.final,
                label_column or LABEL,
                sorted(set(np.array(standards.labels, object)[standards.is_blank])),
                cast(PhotoSettings, recorded_settings(table)),
                dilution,
            )
            gases, readings = held_out_readings(fitted, standards, validation)
            metrics = score_calibration(fitted, standards, validation, gases, readings)
        estimates = estimates_of(fitted, standards.samples, gases, readings, standards.Y, factors)
        curves = list(_curve_points(fitted, standards))
        write_archive(run.files / MODEL, fitted)
        write_tables(run.files, estimates, metrics, known)
        write_tsv(run.files / CURVES, CurvePoint._fields, curves)
        summary = list(summary_lines(fitted, standards, metrics))
        if (others := ~standards.is_standard).any():
            summary.append(f"The other samples: {status_text(estimates, others)}.")
        summary += dilution_lines(factors, dilution)
        options = {
            "target": targets,
            "label_column": label_column,
            "model": model,
            "dilution": dilution,
            "folds": folds,
            "groups": groups,
        }
        record = CalibrationRecord(
            **run.describe(options | reading.given(), known.sources),
            targets=list(targets),
            summary=summary,
            notes=[
                *standards.notes,
                *hook_notes(metrics),
                *recorded_tone_notes(table),
                *coverage_notes(metrics),
                *outlier_notes(estimates, standards),
            ],
            methods=methods_text(metrics, groups, model),
        )
        if run.wants_report:
            write_calibration_report(
                run.files / REPORT, record, estimates, curves, metrics, run.files
            )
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


def _curve_points(model: CalibrationModel, standards: Standards) -> Iterator[CurvePoint]:
    """Each calibration's signal. One that is no curve shows the feature that follows it best."""
    for number, gas in enumerate(model.gases):
        rows = np.flatnonzero(standards.members(number) | standards.past_peak(number))
        X = standards.X[rows]
        for target, quantifier, y in zip(
            model.targets, gas.quantifiers, standards.Y[rows].T, strict=True
        ):
            curve = quantifier.curve
            agreement = np.abs(centred_ranks(X).T @ centred_ranks(y[:, None]))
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
