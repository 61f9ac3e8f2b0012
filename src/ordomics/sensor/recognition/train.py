"""`train_sensor`, which fits a recogniser of gases and writes the tables of a sensor paper."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any, cast

from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ordomics.errors import InputError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.tsv import write_tsv
from ordomics.learn.model_file import PhotoSettings
from ordomics.learn.recipe import FOLDS, THRESHOLD, EvaluationOptions, Preset
from ordomics.learn.result import MODEL, Training, write_evidence
from ordomics.learn.training import TrainingRun
from ordomics.options import check_choice, option, whole_number, with_shared_options
from ordomics.prepare.labelled import Samples, read_samples
from ordomics.prepare.settings import Preparation
from ordomics.progress import Progress
from ordomics.report.classification.wording import score_text
from ordomics.report.recognition import spot_label, write_recognition_report
from ordomics.results.archive import write_archive
from ordomics.results.folder import Folder
from ordomics.results.records import RecognitionRecord
from ordomics.results.result import REPORT, Result
from ordomics.results.run import Run
from ordomics.results.spot_tables import SPOTS
from ordomics.sensor.photos.recorded import (
    recorded_dyes,
    recorded_settings,
    recorded_tone_notes,
    responses_of,
)
from ordomics.sensor.photos.sheet import is_sample_sheet
from ordomics.sensor.recognition.array_tables import (
    compare_methods,
    method_scores,
    usual_baseline,
    write_array_tables,
)
from ordomics.sensor.recognition.curves import Timing, read_curves, refuse_curves
from ordomics.sensor.recognition.model import GasClassifier
from ordomics.sensor.recognition.sensor_array import SensorArray, spots_in_order, with_layout


@with_shared_options
def train_sensor(
    responses: MatrixLike | Result,
    labels: LabelsLike | None = None,
    *,
    label_column: str = "label",
    preset: Preset | None = None,
    max_spots: int | None = None,
    baseline: float | None = None,
    time: str | None = None,
    layout: Folder | None = None,
    folds: int = FOLDS,
    groups: str | None = None,
    permutations: int = 0,
    threshold: float = THRESHOLD,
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
) -> Training:
    """Fit a recogniser of gases or other samples, beside the paper's three methods.

    Parameters
    ----------
    responses : path, DataFrame or Responses
        A table with one sample a row, or the result of `read_sensor` or its folder. The ``meta_*``
        columns and the `groups` column are no features.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The samples' classes, if the table does not hold them.
    label_column : str
        The column that holds them.
    preset : {'paper'}, optional
        Save the paper's BP networks on sensitive spots: the spots' magnitudes, 8 hidden units and
        one coded output. By default, inner folds choose the recogniser.
    max_spots : int, optional
        Keep the fewest spots, and at most this many, that tell the classes apart. They are chosen
        anew in each fold, and listed in ``spots.tsv``.
    baseline : float, optional
        The reading of no response, from which sensitive spots are measured. By default it is 1 if
        the readings look like ratios, and otherwise 0.
    time : str, optional
        The column of times, in a table whose rows with one sample name are a curve.
    layout : path, optional
        A table with the columns ``spot``, ``dye`` and ``leave_out``. The responses of
        `read_sensor` bring their dyes' names along.
    folds : int
        The folds of cross-validation. With 0, the model is trained but not evaluated. With as
        many as there are samples, or more, each sample or group is left out in turn.
    groups : str, optional
        The column of patients or batches, each of which stays on one side of every split. With
        'none', only near copies do.
    permutations : int
        How often to repeat the evaluation on shuffled labels, for a p-value.
    threshold : float
        The calibrated probability above which a call is accepted.

    Returns
    -------
    Training
        The model, with its out-of-fold calls. ``metrics["methods"]`` scores the paper's methods.

    Raises
    ------
    InputError
        The table or the labels cannot be used, or a class has fewer than three samples.
    LimitError
        There are over 10,000 samples or 100 classes.
    OptionError
        An option is out of range.

    Examples
    --------
    >>> import ordomics, pandas as pd
    >>> table = pd.DataFrame({"co": [9.1, 8.2, 8.7, 1.2, 2.1, 1.4], "h2": [1, 2, 1.5, 7, 9, 8]})
    >>> table = table.assign(label=list("aaabbb")).add_prefix("run", axis=0)
    >>> ordomics.train_sensor(table, folds=3, report=False).metrics["accuracy"]
    1.0
    """
    evaluation = EvaluationOptions(folds, groups, permutations, threshold)
    reading = ReadOptions.among(locals())
    if preset is not None:
        check_choice("preset", preset, Preset)
    if baseline is not None and not (isinstance(baseline, Real) and isfinite(baseline)):
        raise OptionError(f"{option('baseline')} must be a number, not {baseline!r}.")
    if max_spots is not None:
        max_spots = whole_number("max_spots", max_spots, 1)
    with Run("sensor train", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            table = responses_of(responses)
            known, array, timing = _read(table, reading, labels, label_column, groups, time)
            if layout is not None:
                known, array = with_layout(known, array, known.matrix.rows, layout)
        training = TrainingRun(run, known, evaluation)
        model = GasClassifier(array, timing, preset, max_spots, run.seed)
        trained, evidence = training.fit(model, label_column)
        account, metrics = training.describe(evidence), evidence.metrics
        with run.stage("compare"), threadpool_limits(1):
            baseline = usual_baseline(training.data.X) if baseline is None else baseline
            write_array_tables(run.files, training.data, model, training.folds, baseline)
            if max_spots is not None:
                account["summary"].append(_spot_curve(run.files, training, model, array, metrics))
            if metrics:
                saved = method_scores(f"the saved model: {model.method()}", metrics)
                metrics["methods"] = compare_methods(
                    run.files, training, saved, array.channels, preset, run.seed
                )
        photos = cast(PhotoSettings, recorded_settings(table))
        write_archive(run.files / MODEL, replace(trained, photo_settings=photos))
        write_evidence(run.files, evidence)
        options: dict[str, Any] = {
            "preset": preset,
            "max_spots": max_spots,
            "time": time,
            "layout": layout,
        }
        options |= (
            {"baseline": baseline, "label_column": label_column}
            | vars(evaluation)
            | reading.given()
        )
        record = RecognitionRecord(
            **run.describe(options, known.sources), **account, scaling=model.scaler.kind
        )
        if run.wants_report:
            write_recognition_report(run.files / REPORT, record, evidence, run.files)
        return run.publish(Training, record)


def _read(
    table: Any,
    reading: ReadOptions,
    labels: LabelsLike | None,
    label_column: str,
    groups: str | None,
    time: str | None,
) -> tuple[Samples, SensorArray, Timing | None]:
    """The labelled samples, the spots behind their features, and how curves became those."""
    if isinstance(table, Path) and is_sample_sheet(table):
        raise InputError(
            f"{table} holds no responses. Run sensor read on the photos, and train on the "
            "responses.tsv that it writes."
        )
    curves = None if time is None else read_curves(table, reading, time, [label_column, groups])
    known = read_samples(
        curves.means if curves else table,
        replace(reading, samples_in_rows=True, id_map=None if curves else reading.id_map),
        Preparation(),
        labels=labels,
        label_column=label_column,
        groups=groups,
        need_labels=True,
    )
    if time is None and groups is None:
        refuse_curves(known)
    matrix, timing = spots_in_order(known.matrix), None
    array = SensorArray.of(matrix.rows).with_dyes(recorded_dyes(table))
    if curves and time is not None:
        timing = Timing.of(curves, time, matrix.rows)
        array, matrix = array.over_time(len(timing.times)), timing.apply(curves, matrix)
    notes = [*known.notes, *recorded_tone_notes(table)]
    return known._replace(matrix=matrix, notes=notes), array, timing


def _spot_curve(
    folder: Path,
    training: TrainingRun,
    model: GasClassifier,
    array: SensorArray,
    metrics: dict[str, Any] | None,
) -> str:
    """Write ``spots.tsv``, add the accuracy with all spots to the metrics, and sum both up."""

    def scores(max_spots: int | None) -> list[Any]:
        if metrics is None:
            return [None] * 4
        found = metrics
        if max_spots != model.max_spots:
            fewer = clone(model).set_params(max_spots=max_spots)
            found = training.scores_of(fewer, f"Testing {max_spots or 'all'} of the spots")
        return [found["accuracy"], *found["intervals"]["accuracy"], found["balanced_accuracy"]]

    rows: list[list[Any]] = [
        [array.spots[spot], array.dyes[spot], count, *scores(count)]
        for count, spot in enumerate(model.spots_, 1)
    ]
    header = ["spot", "dye", "n_spots", "accuracy", "low", "high", "balanced_accuracy"]
    write_tsv(folder / SPOTS, header, rows)
    kept = ", ".join(spot_label(spot, dye) for spot, dye, *_ in rows)
    sentence = f"The model reads {len(rows)} of the {len(array.spots):,} spots: {kept}."
    if metrics is None:
        return sentence
    metrics["accuracy_all_spots"] = scores(None)[0]
    few, whole = (score_text(metrics[key]) for key in ("accuracy", "accuracy_all_spots"))
    return f"{sentence} Accuracy is {few} with spots chosen in each fold, and {whole} with all."
