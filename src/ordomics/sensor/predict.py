"""`predict_sensor`, which calls a table of responses or reads photos first."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ordomics.errors import InputError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.names import quoted
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.learn.model_file import TrainedModel
from ordomics.learn.prediction import ModelLike, align, call_samples, check_limits, open_model
from ordomics.learn.recipe import MAX_MISSING
from ordomics.learn.result import Predictions, write_evidence
from ordomics.notes import Note
from ordomics.options import option, with_shared_options
from ordomics.prepare.labelled import Samples, column_of
from ordomics.progress import Progress
from ordomics.report.classification import write_classification_report
from ordomics.results.folder import Folder
from ordomics.results.records import ConcentrationRecord, PredictionRecord, ReadingRecord
from ordomics.results.result import REPORT, Result
from ordomics.results.run import Run
from ordomics.results.spot_tables import ABSORBANCES, RESPONSES
from ordomics.sensor.concentration.dilution import dilution_column
from ordomics.sensor.concentration.model import CalibrationModel
from ordomics.sensor.concentration.predict import publish_concentrations
from ordomics.sensor.concentration.result import Calibration, Concentrations
from ordomics.sensor.concentration.standards import read_responses
from ordomics.sensor.photos.grid import parse_grid
from ordomics.sensor.photos.plate import Corner
from ordomics.sensor.photos.read import read_sensor
from ordomics.sensor.photos.recorded import (
    recorded_dyes,
    recorded_settings,
    recorded_tone_notes,
    responses_of,
)
from ordomics.sensor.photos.sheet import is_sample_sheet
from ordomics.sensor.recognition.new_responses import (
    array_of,
    features_found,
    read_new_responses,
    sensors_of,
)
from ordomics.sensor.recognition.responses import spot_names
from ordomics.sensor.recognition.sensor_array import with_layout


@with_shared_options
def predict_sensor(
    model: ModelLike | Calibration,
    data: MatrixLike | Result | None = None,
    *,
    before: Folder | None = None,
    after: Folder | None = None,
    plate: Folder | None = None,
    wells: Folder | None = None,
    a1: Corner | None = None,
    grid: str | tuple[int, int] | None = None,
    corners: Sequence[Any] | None = None,
    after_corners: Sequence[Any] | None = None,
    layout: Folder | None = None,
    bit_depth: int | None = None,
    blank: str | None = None,
    correct_light: bool | None = None,
    time: str | None = None,
    dilution: str | None = None,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    threshold: float | None = None,
    max_missing: float = MAX_MISSING,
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
) -> Predictions | Concentrations:
    """Name each sample's class or, with a calibration, estimate its concentration.

    Parameters
    ----------
    model : Training, Calibration or path
        The result of `train_sensor` or `calibrate_sensor`, its folder, or its ``model.ordomics``.
    data : path, DataFrame or Responses, optional
        A table of responses with one sample a row, or a sample sheet of photos.
    before, after : path, optional
        In place of `data`, one photo before exposure and one after.
    plate, wells : path, optional
        In place of `data`, one photo of a plate and its map, as for `read_sensor`.
    a1 : {'top-left', 'top-right', 'bottom-left', 'bottom-right'}, optional
        The corner of the photo in which the plate's well A1 lies.
    grid : str or (int, int), optional
        The array's rows and columns. By default those of the training photos, or else a square.
    corners : sequence of four points, optional
        The centres of the corner spots, clockwise from spot 1. By default they are found.
    after_corners : sequence of four points, optional
        The corners after exposure, if the array moved.
    layout : path, optional
        A table with the columns ``spot``, ``dye`` and ``leave_out``.
    bit_depth : int, optional
        The camera's bits a channel, such as 12, for 16-bit files that do not say how many they use.
    blank : str, optional
        Subtract the mean change of the samples with this name or label. By default it is the
        blank of the training photos.
    correct_light : bool, optional
        Undo a change of light, as the background shows it. By default it is done unless the
        training photos were read without.
    time : str, optional
        The column of times, for a model of curves. By default it is that of the training table.
    dilution : str, optional
        For a calibration, the column of factors by which estimates are multiplied. By default it
        is the standards' own, or one whose heading says so. 'none' applies none.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The true labels, to score the calls.
    label_column : str, optional
        In place of `labels`, the annotation or column of `data` that holds them.
    threshold : float, optional
        The probability above which a call is accepted. By default it is the model's own.
    max_missing : float
        The share of the features that the model rests on that may be missing.

    Returns
    -------
    Predictions or Concentrations
        Each sample's call or, with a calibration, its estimate. Pairs of photos that cannot be
        read are named in ``run["failures"]``.

    Raises
    ------
    InputError
        The model file is damaged or newer, or the table or the photos do not fit it.
    OptionError
        An option is out of range, or options for photos and for tables are mixed.

    Examples
    --------
    >>> import ordomics, pandas as pd
    >>> table = pd.DataFrame({"co": [9.1, 8.2, 8.7, 1.2, 2.1, 1.4], "h2": [1, 2, 1.5, 7, 9, 8]})
    >>> table = table.assign(label=list("aaabbb")).add_prefix("run", axis=0)
    >>> model = ordomics.train_sensor(table, folds=0, report=False)
    >>> new = pd.DataFrame({"co": [1.5], "h2": [8.5]}, index=["new"])
    >>> ordomics.predict_sensor(model, new, report=False).to_frame()["best_label"].tolist()
    ['b']
    """
    reading = ReadOptions.among(locals())
    photos: dict[str, Any] = {
        "before": before,
        "after": after,
        "plate": plate,
        "wells": wells,
        "a1": a1,
        "corners": corners,
        "after_corners": after_corners,
        "layout": layout,
        "bit_depth": bit_depth,
        "blank": blank,
        "correct_light": correct_light,
    }
    photos = {name: value for name, value in photos.items() if value is not None}
    with Run("sensor predict", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            trained, source = open_model(model, run.command)
            table = responses_of(data)
            read: ReadingRecord | None = None
            if table is None or (isinstance(table, Path) and is_sample_sheet(table)):
                if reading.given():
                    raise OptionError("photos take no options for reading a table of responses.")
                photos = _photo_settings(trained, grid, photos)
                responses = read_sensor(
                    table, **photos, report=False, threads=run.threads, progress=run.progress
                )
                table, read = responses.folder / RESPONSES, responses.record
                (run.files / RESPONSES).write_bytes(table.read_bytes())
            elif photos.keys() - {"layout"}:
                raise OptionError("a table of responses takes no options for photos.")
            reading = replace(reading, samples_in_rows=True)
            if isinstance(trained, CalibrationModel):
                if time is not None or (photos and not read):
                    raise OptionError(
                        f"a calibration takes no {option('time')}, and {option('layout')} only "
                        "for photos."
                    )
                taken = [*trained.targets, label_column]
                dilution = dilution_column(table, reading, dilution, taken, trained.dilution_column)
                columns_named = trained.targets, labels, label_column, trained.label_column
                new = read_responses(table, reading, *columns_named, dilution=dilution)
            elif dilution is not None:
                raise OptionError(f"{option('dilution')} is only for a calibration.")
            else:
                new = read_new_responses(trained, table, reading, time, labels, label_column)
                array = array_of(trained).with_dyes(recorded_dyes(table))
                if layout is not None and not read:
                    new, array = with_layout(new, array, trained.genes, layout)
        if read:
            notes = read.notes + [Note("unreadable_photo", each) for each in read.failures]
            new = new._replace(sources=[new.labels.source] if new.labels else [], notes=notes)
        else:
            new.notes.extend(recorded_tone_notes(table))
        as_read = recorded_settings(table)
        new.notes.extend(_mismatches(trained.photo_settings, as_read))
        options = {"label_column": label_column} | photos | as_read | reading.given()
        inputs = [*(read.inputs if read else []), *new.sources, source]
        record: PredictionRecord
        if isinstance(trained, CalibrationModel):
            record = ConcentrationRecord(
                **run.describe(options | {"dilution": dilution}, inputs), targets=[*trained.targets]
            )
            _add_photos(record, read)
            return publish_concentrations(run, trained, new, record, threshold, max_missing)
        new = _blanks_unscored(new, as_read.get("blank"))
        limits = check_limits(trained, threshold, max_missing)
        found = features_found(trained, array, new.matrix, max_missing)
        aligned = align(trained, new.matrix, max_missing)
        with run.stage("predict"), threadpool_limits(1):
            assessment = trained.pipeline.assess(aligned.X, max_missing)
            evidence, account = call_samples(trained, new, aligned, assessment, limits["threshold"])
        account["summary"][0] = found
        write_evidence(run.files, evidence)
        record = PredictionRecord(
            **run.describe(options | {"time": time} | limits, inputs), **account
        )
        _add_photos(record, read)
        if run.wants_report:
            write_classification_report(run.files / REPORT, record, evidence)
        return run.publish(Predictions, record)


def _add_photos(record: PredictionRecord, read: ReadingRecord | None) -> None:
    if read:
        record.failures, record.dyes = read.failures, read.dyes


def _blanks_unscored(samples: Samples, blank: str | None) -> Samples:
    """A blank has its own change taken off, so it would be called right whatever it showed."""
    if blank is None or samples.labels is None:
        return samples
    names = samples.matrix.columns
    in_sheet = zip(
        names, column_of(samples.matrix.sample_annotations, "label") or names, strict=True
    )
    values = tuple(
        "" if blank in own else label
        for own, label in zip(in_sheet, samples.labels.values, strict=True)
    )
    text = f"The blank, {quoted(blank)}, is not scored: its own change was subtracted from it."
    note = Note("blank_not_scored", text)
    return samples._replace(
        labels=replace(samples.labels, values=values), notes=[*samples.notes, note]
    )


def _mismatches(trained: Mapping[str, Any], new: dict[str, Any]) -> list[Note]:
    steps = {"blank": "a blank subtracted", "correct_light": "the light corrected"}
    steps["references"] = "the tone corrected by reference spots"
    return [
        Note(
            "read_differently",
            f"The {'training' if trained.get(name) else 'new'} photos had {step} and the others "
            "did not, so the calls may be wrong. Read both alike.",
        )
        for name, step in steps.items()
        if trained and new and bool(trained.get(name)) != bool(new[name])
    ]


def _photo_settings(
    trained: TrainedModel | CalibrationModel, grid: Any, given: dict[str, Any]
) -> dict[str, Any]:
    sensors = trained.genes if isinstance(trained, CalibrationModel) else sensors_of(trained)
    stored = {name: value for name, value in trained.photo_settings.items() if value is not None}
    settings, n_spots = stored | given, len(spot_names(sensors))
    if set(ABSORBANCES) & set(sensors):
        settings["grid"] = grid or settings.get("grid")
        if not (settings["grid"] and given.keys() & {"plate", "wells"}):
            raise OptionError(
                f"the model reads wells. Give their responses, or {option('plate')} with "
                f"{option('wells')} and {option('grid')}."
            )
        return settings
    if given.keys() & {"plate", "wells"}:
        raise InputError("the model was not trained on absorbances, so it cannot read a plate.")
    if not n_spots:
        raise InputError("the model was not trained on colour spots, so it cannot read photos.")
    side = math.isqrt(n_spots)
    settings["grid"] = grid or settings.get("grid") or (side**2 == n_spots and (side, side))
    if not settings["grid"] or math.prod(parse_grid(settings["grid"])) != n_spots:
        raise OptionError(
            f"{option('grid')} must give the rows and columns of the model's {n_spots} spots."
        )
    return settings
