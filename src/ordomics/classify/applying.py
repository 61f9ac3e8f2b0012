"""The steps that any command takes to call new samples by a stored model."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.classify.decisions import decide
from ordomics.classify.metrics import score_calls
from ordomics.classify.model_file import MALFORMED, damaged, read_model
from ordomics.classify.recipe import check_share
from ordomics.classify.result import MODEL, Training, write_evidence
from ordomics.classify.summary import calls_summary, metrics_summary
from ordomics.classify.trained import Trained
from ordomics.errors import InputError
from ordomics.io.files import source_of
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Source
from ordomics.io.names import listed
from ordomics.io.read import MatrixLike
from ordomics.prepare.labelled import Samples, read_samples, split_options
from ordomics.results.folder import RunRecord, StagingFolder
from ordomics.results.run import Run
from ordomics.version import __version__

ModelLike = Training | str | PathLike[str]


def open_model(model: ModelLike, command: str) -> tuple[Trained, Source]:
    path = model.model_path if isinstance(model, Training) else Path(model).expanduser()
    path = path / MODEL if path.is_dir() else path
    trained = read_model(path)
    try:
        # A file that lacks a part fails here, and not with a misleading message later.
        trained.estimator.assess(np.zeros((1, len(trained.genes))))
    except MALFORMED as error:
        raise damaged(path, error) from error
    if trained.command != command:
        other = trained.command.replace("train", "predict")
        raise InputError(f"{path} is a model from {trained.command}. Use it with {other}.")
    return trained, source_of(path)


def read_new_samples(
    trained: Trained,
    data: MatrixLike,
    options: dict[str, Any],
    labels: LabelsLike | None,
    label_column: str | None,
) -> Samples:
    """A model from a table with one sample a row tries that layout first, with its labels."""
    in_rows = trained.label_column and options.get("samples_in_rows") is not False
    return read_samples(
        data,
        *split_options(options),
        labels=labels,
        label_column=label_column,
        usual_label=trained.label_column if in_rows else "label",
        features=trained.genes if in_rows else None,
    )


def apply_model(
    job: Run,
    draft: StagingFolder,
    model: tuple[Trained, Source],
    samples: Samples,
    options: dict[str, Any],
) -> tuple[RunRecord, dict[str, Any]]:
    """Writes the tables. Returns the record of the run, and the evidence for its report.

    ``options`` are all that the run was given, with ``threshold`` and ``max_missing`` among them.
    """
    (trained, source), threshold = model, options["threshold"]
    threshold = check_share("--threshold", trained.threshold if threshold is None else threshold)
    max_missing, estimator = check_share("--max-missing", options["max_missing"]), trained.estimator
    X, summary = trained.align(samples.matrix, max_missing)
    with job.stage("predict"), threadpool_limits(1):
        assessment = estimator.assess(X, max_missing)
        calls = decide(assessment, samples.matrix.columns, trained.insight.classes, threshold)
        places = {"points": estimator.place(X), "firings": estimator.firings(X)}
    truth = list(samples.labels.values) if samples.labels and any(samples.labels.values) else None
    metrics, notes = truth and score_calls(calls, truth), list(samples.notes)
    summary += calls_summary(calls)
    if truth and metrics:
        summary += metrics_summary(metrics, "against the given labels")
        notes += _label_notes(trained, calls.samples, truth)
    evidence = {"insight": trained.insight, "calls": calls, "truth": truth, "metrics": metrics}
    write_evidence(draft.files, evidence | places)
    settings = options | {"threshold": threshold, "max_missing": max_missing}
    methods = (
        f"Samples were called one by one with ordomics {__version__}. {trained.insight.description}"
        f" Calls were accepted above a calibrated probability of {threshold}, unless the sample "
        "was unlike the training samples."
    )
    record = job.describe(settings, [*samples.sources, source])
    return record | {"summary": summary, "notes": notes, "methods": methods}, evidence | places


def _label_notes(trained: Trained, samples: tuple[str, ...], truth: list[str]) -> list[str]:
    notes = []
    if foreign := sorted(set(truth) - {"", *trained.insight.classes}):
        notes.append(f"The model has no class {listed(foreign)}, so those samples count as wrong.")
    if seen := sorted(set(samples).intersection(trained.insight.sample_map.samples)):
        notes.append(
            "Samples with the names of training samples flatter the scores, if they are the same: "
            f"{listed(seen)}."
        )
    return notes
