"""The steps that `predict` and `predict_sensor` share."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.files import source_of
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix, Source
from ordomics.io.names import join_ids, listed, respell, respelling_notes
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.learn.confidence import Assessment, decide
from ordomics.learn.metrics import calls_summary, metrics_summary, score_calls
from ordomics.learn.model_file import TrainedModel, read_model
from ordomics.learn.recipe import check_share
from ordomics.learn.result import MODEL, Training
from ordomics.learn.scaling import UNMEASURED
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.labelled import Samples, read_samples
from ordomics.prepare.settings import Preparation
from ordomics.report.classification.wording import share_text
from ordomics.results.calls import Evidence, ModelSummary
from ordomics.results.records import Account
from ordomics.version import __version__

ModelLike = Training | str | PathLike[str]


class Aligned(NamedTuple):
    """Samples x a model's genes, and a sentence that counts those that the file lacks."""

    X: Floats
    sentence: str


def open_model(model: Any, command: str) -> tuple[Any, Source]:
    """The model, which must suit the ``command`` that predicts with it, and its file."""
    path = Path(getattr(model, "model_path", model)).expanduser()
    path = path / MODEL if path.is_dir() else path
    trained = read_model(path)
    if command != (own := "predict" if trained.command == "train" else "sensor predict"):
        raise InputError(f"{path} is a model from {trained.command}. Use it with {own}.")
    return trained, source_of(path)


def read_new_samples(
    trained: TrainedModel,
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    labels: LabelsLike | None,
    label_column: str | None,
    samples_in_rows: bool | None,
) -> Samples:
    """A model from a table with one sample a row tries that layout first, unless told not to."""
    trained_label = None if samples_in_rows is False else trained.label_column
    return read_samples(
        data,
        reading,
        preparation,
        labels=labels,
        label_column=label_column,
        usual_label=trained_label or "label",
        features=trained.genes if trained_label else None,
    )


def check_limits(
    trained: TrainedModel, threshold: float | None, max_missing: float
) -> dict[str, float]:
    return {
        "threshold": check_share(
            "threshold", trained.threshold if threshold is None else threshold
        ),
        "max_missing": check_share("max_missing", max_missing),
    }


def call_samples(
    trained: TrainedModel, new: Samples, aligned: Aligned, found: Assessment, threshold: float
) -> tuple[Evidence, Account]:
    """The calls, and the summary, the notes and the methods of the run's record."""
    (X, genes_found), pipeline, model = aligned, trained.pipeline, trained.summary
    calls = decide(found, new.matrix.columns, model.classes, threshold)
    points, firings = pipeline.place(X), pipeline.firings(X)
    summary, notes = [genes_found, *calls_summary(calls)], list(new.notes)
    truth = metrics = None
    if new.labels and any(new.labels.values):
        respelt = respell(new.labels.values, model.classes)
        truth = [respelt.get(label, label) for label in new.labels.values]
        metrics = score_calls(calls, truth)
        summary += metrics_summary(metrics, "against the given labels")
        notes += _label_notes(model, calls.samples, truth)
    methods = (
        f"Samples were called with ordomics {__version__}. {model.description} "
        f"Calls were accepted above a calibrated probability of {threshold}, unless the sample "
        "was unlike the training samples."
    )
    evidence = Evidence(model, calls, truth, metrics, points, firings)
    return evidence, {"summary": summary, "notes": notes, "methods": methods}


def align(trained: TrainedModel, matrix: Matrix, max_missing: float) -> Aligned:
    respelt = join_ids(trained.genes, matrix.rows)
    row_of = {name: row for row, name in enumerate(matrix.rows)}
    rows = np.array([row_of.get(respelt.get(gene, gene), -1) for gene in trained.genes])
    how = f" ({option('genes_of')})" if trained.command == "train" else ""
    for needed in trained.pipeline.gene_sets():
        absent = [trained.genes[gene] for gene in needed if rows[gene] < 0]
        lacks = f"lacks {(rows < 0).sum():,} of the model's {len(rows):,} features"
        if len(needed) < len(rows):
            lacks += f", and {len(absent):,} of the {len(needed):,} that it rests on most"
        if len(absent) > max_missing * len(needed) or len(absent) == len(needed):
            raise InputError(
                f"the matrix {lacks}, such as {listed(absent)}. Its own ids are like "
                f"{listed(matrix.rows)}. Translate them with {option('id_map')}, check "
                f"{option('samples_in_rows')}, or train on the features that both have{how}. "
                f"{option('max_missing')} sets the limit."
            )
    cells = np.where((rows >= 0)[:, None], matrix.values[rows], UNMEASURED)
    note = f"The matrix {lacks if (rows < 0).any() else 'has every feature of the model'}."
    if n_gaps := int(np.isnan(cells[needed]).sum()):
        note += f" Of their values, {share_text(n_gaps / cells[needed].size)} are empty."
    return Aligned(np.ascontiguousarray(cells.T), " ".join([note, *respelling_notes(respelt)]))


def _label_notes(model: ModelSummary, samples: tuple[str, ...], truth: list[str]) -> list[Note]:
    notes = []
    if foreign := sorted(set(truth) - {"", *model.classes}):
        text = f"The model has no class {listed(foreign)}, so those samples count as wrong."
        notes.append(Note("unknown_classes", text))
    if seen := sorted(set(samples).intersection(model.sample_map.samples)):
        text = (
            "Samples with the names of training samples flatter the scores, if they are the same: "
            f"{listed(seen)}."
        )
        notes.append(Note("training_samples", text))
    return notes
