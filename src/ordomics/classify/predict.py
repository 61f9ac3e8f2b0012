"""`predict`, and the steps that it shares with `predict_sensor`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats
from ordomics.classify.model import SampleClassifier
from ordomics.errors import InputError
from ordomics.io.files import source_of
from ordomics.io.id_map import IdMapLike
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix, Source
from ordomics.io.names import listed, respell, respelling_notes
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.learn.confidence import decide
from ordomics.learn.metrics import calls_summary, metrics_summary, score_calls
from ordomics.learn.model_file import TrainedModel, read_model
from ordomics.learn.recipe import MAX_MISSING, check_share
from ordomics.learn.result import MODEL, Predictions, Training, write_evidence
from ordomics.options import option, with_shared_options
from ordomics.prepare.labelled import Samples, read_samples
from ordomics.prepare.settings import Preparation
from ordomics.progress import Progress
from ordomics.report.classification import write_classification_report
from ordomics.results.calls import Evidence, ModelSummary
from ordomics.results.folder import Folder
from ordomics.results.records import Account, PredictionRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run
from ordomics.version import __version__

ModelLike = Training | str | PathLike[str]


@with_shared_options
def predict(
    model: ModelLike,
    data: MatrixLike,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    threshold: float | None = None,
    max_missing: float = MAX_MISSING,
    trust_centred: bool = False,
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    samples_in_rows: bool | None = None,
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
) -> Predictions:
    """Call each sample by a trained model. A sample's call does not depend on the others.

    Parameters
    ----------
    model : Training or path
        The result of `train`, its folder, or its ``model.ordomics``.
    data : path, DataFrame, array or AnnData
        The new samples, with genes in rows. Genes are matched by id, in any order.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The true labels, to score the calls.
    label_column : str, optional
        In place of `labels`, the annotation or column of `data` that holds them.
    threshold : float, optional
        The probability above which a call is accepted. By default it is the model's own.
    max_missing : float
        The share of the features that the model rests on that may be missing.
    trust_centred : bool
        Accept samples whose genes have lost their levels, as in ratios and centred data. That is
        safe only if their reference was a cohort with a mix of classes like the training samples'.
    samples_in_rows : bool, optional
        Whether the table has one sample a row. By default it has genes in rows, unless the model
        was trained with one sample a row and the table's columns match its features better.

    Returns
    -------
    Predictions
        Each sample's status (accepted, uncertain or unknown), best label and probabilities.

    Raises
    ------
    InputError
        The model file is damaged or newer, or the matrix lacks too many of its genes.
    OptionError
        An option is out of range.

    Examples
    --------
    >>> import ordomics
    >>> genes = [[1, 2, 1, 8, 9, 8], [9, 8, 7, 2, 1, 3]]
    >>> model = ordomics.train(genes, list("aaabbb"), model="pnn", folds=0, report=False)
    >>> ordomics.predict(model, [[2, 9], [8, 2]], report=False).to_frame()["best_label"].tolist()
    ['a', 'b']
    """
    reading = ReadOptions.among(locals())
    preparation = Preparation("auto", samples, average_by)
    with Run("predict", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            trained, source = open_model(model, "train")
            new = read_new_samples(
                trained, data, reading, preparation, labels, label_column, samples_in_rows
            )
        limits = check_limits(trained, threshold, max_missing)
        assert isinstance(trained.pipeline, SampleClassifier)
        trained.pipeline.set_params(trust_centred=trust_centred)
        evidence, account = call_samples(run, trained, new, **limits)
        write_evidence(run.files, evidence)
        options = {"label_column": label_column, "trust_centred": trust_centred} | limits
        options |= preparation.given() | reading.given()
        record = PredictionRecord(**run.describe(options, [*new.sources, source]), **account)
        if run.wants_report:
            write_classification_report(run.files / REPORT, record, evidence)
        return run.publish(Predictions, record)


def open_model(model: ModelLike, command: str) -> tuple[TrainedModel, Source]:
    """``command`` is the one that must have trained the model."""
    path = model.model_path if isinstance(model, Training) else Path(model).expanduser()
    path = path / MODEL if path.is_dir() else path
    trained = read_model(path)
    if trained.command != command:
        other = trained.command.replace("train", "predict")
        raise InputError(f"{path} is a model from {trained.command}. Use it with {other}.")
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
    run: Run, trained: TrainedModel, new: Samples, threshold: float, max_missing: float
) -> tuple[Evidence, Account]:
    """The calls, and the summary, the notes and the methods of the run's record."""
    pipeline, model = trained.pipeline, trained.summary
    X, genes_found = _align(trained, new.matrix, max_missing)
    with run.stage("predict"), threadpool_limits(1):
        calls = decide(
            pipeline.assess(X, max_missing), new.matrix.columns, model.classes, threshold
        )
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
        f"Samples were called one by one with ordomics {__version__}. {model.description} "
        f"Calls were accepted above a calibrated probability of {threshold}, unless the sample "
        "was unlike the training samples."
    )
    evidence = Evidence(model, calls, truth, metrics, points, firings)
    return evidence, {"summary": summary, "notes": notes, "methods": methods}


def _align(trained: TrainedModel, matrix: Matrix, max_missing: float) -> tuple[Floats, str]:
    """Samples x the model's genes, with NaN for absent ones, and a sentence that counts those."""
    respelt = respell(matrix.rows, trained.genes)
    row_of = {respelt.get(name, name): row for row, name in enumerate(matrix.rows)}
    rows = np.array([row_of.get(gene, -1) for gene in trained.genes])
    pipeline = trained.pipeline
    if isinstance(pipeline, SampleClassifier):
        sets, how = pipeline.ensemble_.gene_sets(), f" ({option('genes_of')})"
    else:
        sets, how = [pipeline.needed_genes()], ""
    for needed in sets:
        absent = [trained.genes[gene] for gene in needed if rows[gene] < 0]
        lacks = f"lacks {(rows < 0).sum():,} of the model's {len(rows):,} features"
        if len(needed) < len(rows):
            lacks += f", and {len(absent):,} of the {len(needed):,} that it rests on most"
        if len(absent) > max_missing * len(needed) or len(absent) == len(needed):
            raise InputError(
                f"the matrix {lacks}, such as {listed(absent)}. Its own ids are like "
                f"{listed(matrix.rows)}. Translate them with {option('id_map')}, check "
                f"{option('samples_in_rows')}, or train on the genes that both have{how}. "
                f"{option('max_missing')} sets the limit."
            )
    cells = np.where((rows >= 0)[:, None], matrix.values[rows], np.nan)
    note = (
        f"The matrix {lacks}." if (rows < 0).any() else "None of the model's features is missing."
    )
    return np.ascontiguousarray(cells.T), " ".join([note, *respelling_notes(respelt)])


def _label_notes(model: ModelSummary, samples: tuple[str, ...], truth: list[str]) -> list[str]:
    notes = []
    if foreign := sorted(set(truth) - {"", *model.classes}):
        notes.append(f"The model has no class {listed(foreign)}, so those samples count as wrong.")
    if seen := sorted(set(samples).intersection(model.sample_map.samples)):
        notes.append(
            "Samples with the names of training samples flatter the scores, if they are the same: "
            f"{listed(seen)}."
        )
    return notes
