"""`train_sensor`, which also sets the paper's three methods side by side on the same folds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage
from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats
from ordomics.classify.calibration import Assessment, calibrated, decide
from ordomics.classify.evaluation import Fold, TrainingSet
from ordomics.classify.metrics import score_calls
from ordomics.classify.model_file import write_model
from ordomics.classify.recipe import FOLDS, THRESHOLD, EvaluationOptions, Preset
from ordomics.classify.result import MODEL, Training, write_evidence
from ordomics.classify.train import TrainingRun
from ordomics.errors import InputError
from ordomics.io.id_map import IdMapLike
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.tsv import write_tsv
from ordomics.options import check_choice, option, with_shared_options
from ordomics.prepare.labelled import read_samples
from ordomics.prepare.settings import Preparation
from ordomics.progress import Progress
from ordomics.report.recognition import SENSITIVE_SPOTS, write_recognition_report, write_tree
from ordomics.results.calls import ArraySummary
from ordomics.results.folder import Folder, read_run
from ordomics.results.result import REPORT, Result
from ordomics.results.run import Run
from ordomics.sensor.gas_model import GasClassifier
from ordomics.sensor.recognisers import Method, paper_methods
from ordomics.sensor.responses import ResponseScaler, SensitiveSpots, spot_names
from ordomics.sensor.sheet import is_sample_sheet

RESPONSES = "responses.tsv"

_MAX_LEAVES = 200


@with_shared_options
def train_sensor(
    responses: MatrixLike | Result,
    labels: LabelsLike | None = None,
    *,
    label_column: str = "label",
    preset: Preset | None = None,
    folds: int = FOLDS,
    groups: str | None = None,
    permutations: int = 0,
    threshold: float = THRESHOLD,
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
) -> Training:
    """Fit a model that recognises gases, and evaluate it beside the paper's three methods.

    Parameters
    ----------
    responses : path, DataFrame or Responses
        A table with one sample a row, or the result of `read_sensor` or its folder. The ``meta_*``
        columns and the `groups` column are no features.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The samples' gases, if the table does not hold them.
    label_column : str
        The column that holds them.
    preset : {'paper'}, optional
        Save the paper's BP networks on sensitive spots: the spots' magnitudes, 8 hidden units and
        one coded output. By default, inner folds choose the recogniser.
    folds : int
        The folds of cross-validation. With 0, the model is trained but not evaluated.
    groups : str, optional
        The column of patients or batches, each of which stays on one side of every split.
    permutations : int
        How often to repeat the evaluation on shuffled labels, for a p-value.
    threshold : float
        The calibrated probability above which a call is accepted.
    samples_in_rows : bool
        A table of responses always has one sample a row, so this changes nothing.

    Returns
    -------
    Training
        The model, with its out-of-fold calls. ``metrics["methods"]`` scores the paper's methods.

    Raises
    ------
    InputError
        The table or the labels cannot be used, or a gas has fewer than three samples.
    LimitError
        There are over 10,000 samples or 100 gases.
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
    if preset is not None:
        check_choice("preset", preset, Preset)
    with Run("sensor train", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            table = responses_of(responses)
            if isinstance(table, Path) and is_sample_sheet(table):
                raise InputError(
                    f"{table} holds no responses. Run sensor read on the photos, and train on the "
                    "responses.tsv that it writes."
                )
            known = read_samples(
                table,
                replace(reading, samples_in_rows=True),
                Preparation(),
                labels=labels,
                label_column=label_column,
                groups=groups,
                need_labels=True,
            )
        known = known._replace(matrix=_spots_in_order(known.matrix))
        channels = 3 if spot_names(known.matrix.rows) else 1
        training = TrainingRun(run, known, evaluation)
        trained, evidence = training.fit(GasClassifier(channels, preset, run.seed), label_column)
        evidence = replace(evidence, feature="feature")
        methods = paper_methods(channels, preset, run.seed, len(training.data.y))
        with run.stage("compare"), threadpool_limits(1):
            array = _summarise_array(training.data, channels, clustering=methods[0])
            if evidence.metrics:
                evidence.metrics["methods"] = [_score(training, each, channels) for each in methods]
        write_model(run.files / MODEL, replace(trained, photo_settings=recorded_settings(table)))
        write_evidence(run.files, evidence)
        write_tree(run.files, array)
        write_tsv(run.files / SENSITIVE_SPOTS, *_spot_table(array, training.data.classes))
        options = {"preset": preset, "label_column": label_column} | vars(evaluation)
        record = run.describe(options | reading.given(), known.sources)
        record |= training.describe(evidence)
        if run.wants_report:
            write_recognition_report(run.files / REPORT, record, evidence, array)
        return run.publish(Training, record)


def responses_of(data: Any) -> Any:
    """The table of a result of `read_sensor` or of its folder; anything else as it is."""
    given = data.folder if isinstance(data, Result) else data
    if not isinstance(given, str | PathLike):
        return data
    path = Path(given).expanduser()
    return path / RESPONSES if (path / RESPONSES).is_file() else path


def recorded_settings(table: Any) -> dict[str, Any]:
    """How the photos were read, if the run that read them lies beside its table."""
    if isinstance(table, Path) and table.name == RESPONSES:
        with suppress(InputError, KeyError):
            options = read_run(table.parent)["options"]
            settings = {name: options[name] for name in ("grid", "blank", "correct_light")}
            return settings | {"references": options.get("references")}
    return {}


def _spots_in_order(matrix: Matrix) -> Matrix:
    """R, G and B of each spot in turn, if the table is one of colour spots."""
    stems = dict.fromkeys(name[:-2] for name in matrix.rows if name.endswith("_R"))
    wanted = [f"{stem}_{channel}" for stem in stems for channel in "RGB"]
    if 2 * len(set(wanted) & set(matrix.rows)) <= len(matrix.rows):
        return matrix
    if odd := sorted(set(wanted) ^ set(matrix.rows)):
        raise InputError(
            f"the table has colour spots, but these columns are extra or absent: {listed(odd)}. "
            "Give each spot R, G and B. Name other columns meta_..., or use "
            f"{option('ignore_columns')}."
        )
    values = matrix.values[[matrix.rows.index(name) for name in wanted]]
    return replace(matrix, data=values, rows=tuple(wanted), gene_annotations={})


def _summarise_array(data: TrainingSet, channels: int, clustering: Method) -> ArraySummary:
    found = SensitiveSpots(channels).fit(ResponseScaler().fit_transform(data.X), data.y)
    leaves = np.argsort(data.y, kind="stable")[:: -(-len(data.y) // _MAX_LEAVES)]
    cells = ResponseScaler(clustering.scaling, channels).fit_transform(data.X)
    spots, merges = spot_names(data.genes) or list(data.genes), linkage(cells[leaves], "ward")
    return ArraySummary(spots, found.scores_, found.templates_, leaves, merges)


def _score(training: TrainingRun, method: Method, channels: int) -> dict[str, Any]:
    """A method's accuracies, and for networks the mean and largest error of their outputs."""
    data, test = training.data, partial(_held_out, training.data, method, channels)
    scores, errors = training.validator.out_of_fold(f"Testing {method.name}", test, training.folds)
    found = Assessment(calibrated(scores, 1), np.zeros(len(scores)), np.full(len(scores), ""))
    calls = decide(found, data.samples, data.classes, threshold=0)
    metrics = score_calls(calls, data.labels, data.groups)
    has_outputs = not np.isnan(errors).any()
    return {
        "method": method.name,
        "accuracy": metrics["accuracy"],
        "balanced_accuracy": metrics["balanced_accuracy"],
        "interval": metrics["intervals"]["balanced_accuracy"],
        "mean_error": float(errors.mean()) if has_outputs else None,
        "largest_error": float(errors.max()) if has_outputs else None,
    }


def _held_out(
    data: TrainingSet, method: Method, channels: int, fold: Fold
) -> tuple[Floats, Floats]:
    train, held = fold
    scaler, recogniser = method.fit(data.X[train], data.y[train], channels)
    cells, errors = scaler.transform(data.X[held]), np.full(len(held), np.nan)
    if hasattr(recogniser, "output_errors"):
        errors = recogniser.output_errors(cells, data.y[held])
    return recogniser.scores(cells), errors


def _spot_table(array: ArraySummary, classes: Sequence[str]) -> tuple[list[str], list[list[Any]]]:
    rows = [
        [name, spot, float(score), "yes" if is_kept else "no"]
        for name, scores, template in zip(classes, array.scores, array.templates, strict=True)
        for spot, score, is_kept in zip(array.spots, scores, template, strict=True)
    ]
    return ["label", "spot", "score", "sensitive"], rows
