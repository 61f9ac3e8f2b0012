"""What `predict_sensor` does when its model is a calibration."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats
from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, respell
from ordomics.learn.recipe import check_share
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.labelled import Samples
from ordomics.report.concentration import write_calibration_report
from ordomics.report.page import counted
from ordomics.results.concentrations import UNKNOWN, LevelEstimates
from ordomics.results.records import ConcentrationRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run
from ordomics.sensor.concentration.dilution import dilution_factors
from ordomics.sensor.concentration.levels import score_levels
from ordomics.sensor.concentration.model import (
    RECOGNISE,
    CalibrationModel,
    Readings,
    read_gases,
)
from ordomics.sensor.concentration.result import Concentrations, write_tables
from ordomics.sensor.concentration.standards import known_levels, labels_of
from ordomics.sensor.concentration.wording import dilution_lines, score_text, status_text
from ordomics.sensor.photos.plate_map import BLANK
from ordomics.version import __version__

_NO_GAS = {"", "sample", "samples", "unknown", "unknowns", "test", "qc", "control"}


def publish_concentrations(
    run: Run,
    model: CalibrationModel,
    new: Samples,
    record: ConcentrationRecord,
    threshold: float | None,
    max_missing: float,
) -> Concentrations:
    """Read the samples, and add to the ``record`` what was found."""
    if threshold is not None:
        raise OptionError(
            f"{option('threshold')} is for calls of a gas, and not for a calibration."
        )
    record.options["max_missing"] = check_share("max_missing", max_missing)
    X, notes = _aligned(model, new.matrix)
    known = known_levels(new, model.targets, record.options.get("decimal"))
    dilution = record.options.get("dilution")
    factors = dilution_factors(new, dilution, record.options.get("decimal"))
    with run.stage("predict"), threadpool_limits(1):
        gases, readings = read_labelled(model, X, labels_of(new), max_missing)
    estimates = estimates_of(model, new.matrix.columns, gases, readings, known, factors)
    summary, scores = [f"Read {counted(len(X), 'sample')}: {status_text(estimates)}."], {}
    summary += dilution_lines(factors, dilution)
    for n, target in enumerate(model.targets):
        if (rows := ~np.isnan(known[:, n])).any():
            bounds = estimates.unclipped[rows, n], *estimates.bounds[1:, rows, n]
            statuses = estimates.statuses[rows, n]
            scores[target] = score_levels(known[rows, n], bounds, statuses, gases[rows])
            summary.append(f"{target}, against the given levels: {score_text(scores[target])}")
    if any(any(gas.is_useless) for gas in model.gases):
        text = "The model holds a useless calibration, which accepts no sample."
        notes.append(Note("useless_calibration", text))
    metrics = {"targets": scores} if scores else None
    write_tables(run.files, estimates, metrics, new)
    record.summary, record.notes = summary, new.notes + notes
    record.methods = (
        f"Samples were read one by one with a calibration, by ordomics {__version__}. "
        "Estimates and their 95% intervals were kept within the calibrated range, but any errors "
        "were measured before that. A sample was not accepted if it was below the limit of "
        "detection or the lowest standard, above the range, or off the standards' pattern of "
        "response."
    )
    if run.wants_report:
        write_calibration_report(run.files / REPORT, record, estimates, [], metrics, run.files)
    return run.publish(Concentrations, record)


def read_labelled(
    model: CalibrationModel, X: Floats, labels: Sequence[str], max_missing: float
) -> tuple[np.ndarray, Readings]:
    """A label that names one of several gases picks its calibration. Another gas has none."""
    names = [gas.label for gas in model.gases]
    numbers = {name.casefold(): n for n, name in enumerate(names) if name}
    numbers |= {name: n for n, name in enumerate(names) if name}
    given = np.array(
        [numbers.get(each, numbers.get(each.casefold(), RECOGNISE)) for each in labels]
    )
    gases, readings = read_gases(model.gases, X, given, max_missing)
    names_gas = [each.casefold() not in _NO_GAS and not BLANK.fullmatch(each) for each in labels]
    is_other = (given == RECOGNISE) & names_gas & ~np.isin(labels, model.blank_labels)
    if len(names) > 1:
        readings.statuses[is_other] = UNKNOWN
        readings.remarks[is_other] = "Its label is none of the calibrated gases."
    elif names[0]:
        # Beside one analyte, a label is as likely to name a specimen as another gas.
        readings.remarks[is_other & (readings.remarks == "")] = (
            f"Read as {names[0]}, despite its label."
        )
    return gases, readings


def estimates_of(
    model: CalibrationModel,
    samples: Sequence[str],
    gases: np.ndarray,
    found: Readings,
    known: Floats,
    factors: Floats,
) -> LevelEstimates:
    """The ``factors`` take each estimate back to the undiluted sample."""
    names = np.array([gas.label for gas in model.gases], object)[gases]
    bounds, remarks = found.bounds.transpose(2, 0, 1) * factors[:, None], found.remarks
    for n in np.flatnonzero((factors != 1) & (remarks != "")):
        remarks[n] = f"As measured, diluted {factors[n]:g}-fold: {remarks[n]}"
    return LevelEstimates(
        samples,
        model.targets,
        names,
        bounds,
        found.statuses,
        known,
        found.novelty,
        remarks,
        factors,
        found.unclipped * factors[:, None],
    )


def _aligned(model: CalibrationModel, matrix: Matrix) -> tuple[Floats, list[Note]]:
    """Samples x the model's features, with NaN for absent ones, and a note on those."""
    wanted = [model.features[n] for n in model.used]
    respelt = respell(matrix.rows, wanted)
    row_of = {respelt.get(name, name).casefold(): row for row, name in enumerate(matrix.rows)}
    if len({name.casefold() for name in wanted}) < len(wanted):
        row_of = {}
    row_of |= {respelt.get(name, name): row for row, name in enumerate(matrix.rows)}
    rows = np.array([row_of.get(name, row_of.get(name.casefold(), -1)) for name in wanted])
    absent = [name for name, row in zip(wanted, rows, strict=True) if row < 0]
    lacks = f"lacks {len(absent):,} of the calibration's {len(wanted):,} features: {listed(absent)}"
    if 2 * len(absent) > len(wanted):
        raise InputError(
            f"the table {lacks}. Its own are {listed(matrix.rows)}. Name them as the standards' "
            "were named."
        )
    cells = np.where((rows >= 0)[:, None], matrix.values[rows], np.nan)
    notes = [Note("missing_features", f"The table {lacks}.")] if absent else []
    return np.ascontiguousarray(cells.T), notes
