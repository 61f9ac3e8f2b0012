"""`predict`, which calls new samples by a model from `train`."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from ordomics.classify.levels import FileKind
from ordomics.classify.model import FILE_REMARKS, Caller
from ordomics.io.labels import LabelsLike
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.learn.metrics import score_diagnosis
from ordomics.learn.prediction import (
    ModelLike,
    align,
    call_samples,
    check_limits,
    open_model,
    read_new_samples,
)
from ordomics.learn.recipe import MAX_MISSING, SPECIFICITY, Diagnosis
from ordomics.learn.result import Predictions, write_evidence
from ordomics.notes import Note
from ordomics.options import option, with_shared_options
from ordomics.prepare.settings import Preparation
from ordomics.progress import Progress
from ordomics.report.classification import write_classification_report
from ordomics.results.folder import Folder
from ordomics.results.records import PredictionRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run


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
    specificity: float = SPECIFICITY,
    prevalence: float | None = None,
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
    """Call each sample by a trained model.

    Whether the file is on another scale, centred or negated is settled once, from all its samples.
    Beyond that, a sample's call does not depend on the others.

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
        Accept a file whose genes have lost their levels, as in ratios and centred data. That is
        safe only if their reference was a cohort with a mix of classes like the training samples'.
    specificity : float
        Each class's sensitivity is also given at this specificity.
    prevalence : float, optional
        Each class's predictive values are given for a population in which it is this common.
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
    diagnosis = Diagnosis(specificity, prevalence)
    reading = ReadOptions.among(locals())
    preparation = Preparation("auto", samples, average_by)
    with Run("predict", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            trained, source = open_model(model, run.command)
            new = read_new_samples(
                trained, data, reading, preparation, labels, label_column, samples_in_rows
            )
        limits = check_limits(trained, threshold, max_missing)
        aligned, caller = align(trained, new.matrix, max_missing), trained.pipeline
        assert isinstance(caller, Caller)
        with run.stage("predict"), threadpool_limits(1):
            kind = caller.judge_file(aligned.X)
            found = caller.assess_file(aligned.X, kind, max_missing, trust_centred=trust_centred)
            evidence, account = call_samples(trained, new, aligned, found, limits["threshold"])
        if caller.refuses(kind, trust_centred):
            account["notes"].append(_advice(kind, can_trust=not caller.refuses(kind, True)))
        if evidence.metrics:
            account["summary"] += score_diagnosis(evidence, diagnosis, None)
        write_evidence(run.files, evidence)
        options = {"label_column": label_column, "trust_centred": trust_centred} | limits
        options |= vars(diagnosis)
        options |= preparation.given() | reading.given()
        record = PredictionRecord(**run.describe(options, [*new.sources, source]), **account)
        if run.wants_report:
            write_classification_report(run.files / REPORT, record, evidence)
        return run.publish(Predictions, record)


def _advice(kind: FileKind, *, can_trust: bool) -> Note:
    opening = f"No sample is called. {FILE_REMARKS[kind]}"
    if kind == "negated":
        return Note("negated_file", f"{opening} If it holds Ct values or a dye swap, negate them.")
    advice = f"{opening} Give the values as in training: in that unit, with the same logs or none"
    if kind == "other_scale":
        return Note("file_on_another_scale", f"{advice}. Or train with {option('model', 'order')}.")
    trust = (
        " Or, if any reference was a cohort with about the training samples' mix of classes, give "
        f"{option('trust_centred', True)}."
    )
    return Note("centred_file", f"{advice}, and before any centring.{trust * can_trust}")
