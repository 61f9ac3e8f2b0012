"""`train`, which fits a model of the samples' classes and evaluates it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ordomics.classify.explanation import COEFFICIENTS, GENES, write_formula, write_genes_and_rules
from ordomics.classify.model import SampleClassifier
from ordomics.classify.scorer import ClassScorer
from ordomics.io.labels import LabelsLike
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.learn.folds import TrainingSet
from ordomics.learn.metrics import score_diagnosis
from ordomics.learn.recipe import (
    FOLDS,
    SPECIFICITY,
    THRESHOLD,
    Diagnosis,
    EvaluationOptions,
    Hidden,
    Init,
    Log,
    Model,
    Preset,
    Recipe,
    Trainer,
)
from ordomics.learn.result import MODEL, Training, write_evidence
from ordomics.learn.training import TrainingRun
from ordomics.options import with_shared_options
from ordomics.prepare.labelled import read_samples, with_genes_of
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.progress import Progress
from ordomics.report.classification import write_classification_report
from ordomics.report.classification.wording import score_text
from ordomics.results.archive import write_archive
from ordomics.results.calls import Evidence
from ordomics.results.folder import Folder
from ordomics.results.records import TrainingRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run

_PANEL_FACTORS = (0.25, 0.5, 2)


@with_shared_options
def train(
    data: MatrixLike,
    labels: LabelsLike | None = None,
    *,
    label_column: str | None = None,
    folds: int = FOLDS,
    groups: str | None = None,
    permutations: int = 0,
    threshold: float = THRESHOLD,
    specificity: float = SPECIFICITY,
    prevalence: float | None = None,
    model: Model = "auto",
    preset: Preset | None = None,
    log: Log = "auto",
    panel: int | None = None,
    genes_of: MatrixLike | None = None,
    genes: int | None = None,
    components: int | None = None,
    hidden: Hidden | None = None,
    trainer: Trainer | None = None,
    init: Init | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    momentum: float | None = None,
    goal: float | None = None,
    min_gradient: float | None = None,
    weight_decay: float | None = None,
    validation_fraction: float | None = None,
    spread: float | None = None,
    rules: int | None = None,
    rule_length: int | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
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
    """Fit a model of the samples' classes, and evaluate it by cross-validation.

    Scaling, the choice of genes and all tuning are repeated inside each fold, so no score rests
    on a sample that its model has seen.

    Parameters
    ----------
    data : path, DataFrame, array or AnnData
        The matrix, with genes in rows. An AnnData has its usual layout.
    labels : path, DataFrame, Series, mapping or sequence, optional
        The samples' classes. A table has the columns ``sample`` and ``label``. A CLS file or a
        sequence follows the order of the samples.
    label_column : str, optional
        In place of `labels`, the annotation or column of `data` that holds them.
    folds : int
        The folds of cross-validation. With 0, the model is trained but not evaluated. With as
        many as there are samples, or more, each sample or group is left out in turn.
    groups : str, optional
        The column of patients or batches, each of which stays on one side of every split. Near
        copies, and samples with one value in a column such as ``patient``, do so anyway.
        With 'none', only near copies do.
    permutations : int
        How often to repeat the evaluation on shuffled labels, for a p-value.
    threshold : float
        The calibrated probability above which a call is accepted.
    specificity : float
        Each class's sensitivity is also given at this specificity.
    prevalence : float, optional
        Each class's predictive values are given for a population in which it is this common.
    model : {'auto', 'bp', 'pnn', 'som', 'order'}
        'bp' is a back-propagation network, 'pnn' a probabilistic neural network and 'som' a
        self-organising map, each on principal components. 'order' votes by rules on the order of
        genes. 'auto' is a linear model of all genes, with 'order' for files on another scale. Any
        setting of 'bp' puts that network in the linear model's place.
    preset : {'paper'}, optional
        The source paper's BP recipe. It fills in the options that are not given.
    log : {'auto', 'yes', 'no'}
        Whether to take logs. 'auto' takes them of counts and of skewed intensities.
    panel : int, optional
        The most genes that the whole model may read. They are chosen again inside each fold, and
        other sizes are evaluated beside this one. 'auto' then writes its formula.
    genes_of : path, DataFrame or AnnData, optional
        Train only on the genes that this matrix has too. Nothing but its ids is used.
    genes : int, optional
        The number of marker genes that a network gets: 200 by default, and 0 for all. The model
        still needs the others to scale a sample; see `panel`.
    components : int, optional
        The number of principal components, 10 by default.
    hidden : int, str or sequence of int, optional
        BP's hidden units, 12 by default. Of several, such as '2:20', inner folds choose one.
    trainer : {'auto', 'lm', 'lbfgs', 'adaptive', 'momentum'}, optional
        BP's training method. This and the next eight have the defaults of `BPClassifier`.
    init : {'nguyen-widrow', 'uniform'}, optional
        How BP's first weights are drawn.
    epochs : int, optional
        The most epochs that BP trains for.
    learning_rate : float, optional
        The step of the trainers 'adaptive' and 'momentum'.
    momentum : float, optional
        The share of the last step that those trainers keep.
    goal : float, optional
        The mean squared error at which BP stops.
    min_gradient : float, optional
        The length of the gradient at which BP stops.
    weight_decay : float, optional
        BP's penalty on large weights.
    validation_fraction : float, optional
        The share of the samples that BP holds out to stop early.
    spread : float, optional
        The width of PNN's kernels. By default it is chosen by leave-one-out.
    rules : int, optional
        The number of order rules, 25 by default.
    rule_length : int, optional
        The most genes in a rule, 2 by default.

    Returns
    -------
    Training
        The model, with its out-of-fold calls and their scores.

    Raises
    ------
    InputError
        The matrix or the labels cannot be used, or a class has fewer than three samples.
    LimitError
        There are over 10,000 samples or 100 classes.
    OptionError
        An option is out of range, or does not apply to the model.

    Examples
    --------
    >>> import ordomics
    >>> from ordomics.demo import LEUKAEMIA, LEUKAEMIA_LABELS
    >>> result = ordomics.train(LEUKAEMIA, LEUKAEMIA_LABELS, model="pnn", folds=3, report=False)
    >>> result.metrics["n_samples"], result.metrics["balanced_accuracy"] > 0.85
    (38, True)
    """
    evaluation = EvaluationOptions(folds, groups, permutations, threshold)
    diagnosis = Diagnosis(specificity, prevalence)
    recipe = Recipe.among(locals())
    reading = ReadOptions.among(locals())
    preparation = Preparation(normalize, samples, average_by, uses_annotations=True)
    with Run("train", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            known = read_samples(
                data,
                reading,
                preparation,
                labels=labels,
                label_column=label_column,
                groups=groups,
                need_labels=True,
            )
            if genes_of is not None:
                known = with_genes_of(known, genes_of, reading)
        pyarrow.default_memory_pool().release_unused()  # It keeps thrice the size of the matrix.
        training = TrainingRun(run, known, evaluation)
        classifier = SampleClassifier(recipe, normalize, run.seed)
        trained, evidence = training.fit(classifier, label_column)
        read = training.data.with_genes(classifier.scorer_.panel_)
        metrics, n_chosen = evidence.metrics, None
        values = score_diagnosis(evidence, diagnosis, training.data.groups) if metrics else []
        if metrics and recipe.panel:
            with run.stage("compare"), threadpool_limits(1):
                metrics["panels"] = _score_panels(training, classifier, recipe, metrics)
                n_chosen = metrics["folds_chosen"] = _count_choices(training, classifier, read)
        write_archive(run.files / MODEL, replace(trained, genes=tuple(read.genes)))
        write_evidence(run.files, evidence)
        write_genes_and_rules(run.files, classifier.scorer_, read, n_chosen)
        if formula := trained.summary.formula:
            write_formula(run.files, formula, read.classes)
        options = recipe.given(*vars(recipe)) | {"label_column": label_column} | vars(evaluation)
        options |= vars(diagnosis)
        options |= preparation.given() | reading.given()
        record = TrainingRecord(
            **run.describe(options, known.sources), **training.describe(evidence)
        )
        record.summary += values
        if recipe.panel:
            record.summary.append(_panel_sentence(classifier, evidence))
        if run.wants_report:
            write_classification_report(run.files / REPORT, record, evidence)
        return run.publish(Training, record)


def _score_panels(
    training: TrainingRun, classifier: SampleClassifier, recipe: Recipe, metrics: dict[str, Any]
) -> list[dict[str, Any]]:
    """The model's own score, beside those of other sizes of panel and of all genes."""
    n_genes, found = len(training.data.genes), []
    own = min(recipe.panel or n_genes, n_genes)
    others = (min(max(round(own * factor), 2), n_genes) for factor in _PANEL_FACTORS)
    for size in sorted({own, n_genes, *others}):
        scores = metrics
        if size != own:
            model = clone(classifier).set_params(
                recipe=replace(recipe, panel=size if size < n_genes else None)
            )
            scores = training.scores_of(model, f"Testing {size:,} {training.data.noun}s")
        found.append(
            {
                "n_genes": size,
                "balanced_accuracy": scores["balanced_accuracy"],
                "interval": scores["intervals"]["balanced_accuracy"],
                "is_saved": size == own,
            }
        )
    return found


def _count_choices(
    training: TrainingRun, classifier: SampleClassifier, panel: TrainingSet
) -> dict[str, int]:
    """For each gene of the panel, the number of folds whose own panel had it."""
    data, counts = training.data, Counter[str]()
    for rows, _ in training.folds:
        settings = classifier.recipe or Recipe(), classifier.normalize
        own = ClassScorer().choose(data.X[rows], data.y[rows], *settings).panel_
        counts.update(np.array(data.genes, object)[own])
    return {gene: counts[gene] for gene in panel.genes}


def _panel_sentence(classifier: SampleClassifier, evidence: Evidence) -> str:
    metrics, model = evidence.metrics, evidence.model
    count = len(classifier.gene_sets()[-1])
    text = f"{model.feature.capitalize()}s that the model reads: {count:,}, listed in {GENES}."
    if model.formula:
        text += f" Its formula is in {COEFFICIENTS}."
    if metrics:
        n_steady = sum(2 * each > metrics["folds"] for each in metrics["folds_chosen"].values())
        text += f" Most of the {metrics['folds']:,} folds chose {n_steady:,} of them too."
        if not (whole := metrics["panels"][-1])["is_saved"]:
            score = score_text(whole["balanced_accuracy"])
            text += f" With all {whole['n_genes']:,}, the balanced accuracy is {score}."
    return text
