"""The steps that `train` and `train_sensor` share."""

from collections import Counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.errors import InputError, LimitError
from ordomics.io.cells import is_value
from ordomics.io.headings import names_genes
from ordomics.io.names import listed, quoted
from ordomics.learn.confidence import Assessment, decide
from ordomics.learn.folds import CrossValidator, Fold, TrainingSet
from ordomics.learn.grouping import group_samples
from ordomics.learn.metrics import calls_summary, metrics_summary, score_calls
from ordomics.learn.model_file import Pipeline, TrainedModel
from ordomics.learn.recipe import EvaluationOptions
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.labelled import Samples
from ordomics.results.calls import UNKNOWN_SHARE, Calls, Evidence
from ordomics.results.records import Account
from ordomics.results.run import Run
from ordomics.version import __version__

MAX_SAMPLES = 10_000
MAX_CLASSES = 100
_MIN_CLASS_SIZE = 3


class TrainingRun:
    """Checks the labelled samples, splits them into folds, and fits and evaluates a pipeline."""

    def __init__(self, run: Run, known: Samples, options: EvaluationOptions) -> None:
        self._run, self._known, self._options = run, known, options
        data, kept = _training_set(known)
        self._grouping = group_samples(known, kept, data, options, run.seed)
        self.data = data = data._replace(groups=self._grouping.groups)
        self.validator = CrossValidator(
            data.X, data.y, data.groups, run.seed, run.threads, run.progress
        )
        self.folds: list[Fold] = self.validator.folds(options.folds) if options.folds else []

    def fit(self, pipeline: Pipeline, label_column: str | None) -> tuple[TrainedModel, Evidence]:
        """Fit the pipeline on all samples, and a copy of it in each fold."""
        run, data = self._run, self.data
        # One thread for each fold is quicker here, and sums then do not depend on their number.
        with threadpool_limits(1):
            with run.stage("train"):
                run.progress.start("Training")
                pipeline.fit(data.X, data.y, data.groups)
                summary = pipeline.summarise(data)
            evidence = Evidence(summary, calls=None, truth=None, metrics=None)
            if self.folds:
                with run.stage("evaluate"):
                    calls, metrics = self._evaluate(pipeline)
                evidence = Evidence(summary, calls, data.labels, metrics)
        own_column = (label_column or "label") if self._known.matrix.samples_in_rows else None
        genes, threshold = tuple(data.genes), self._options.threshold
        return TrainedModel(run.command, genes, summary, pipeline, threshold, own_column), evidence

    def scores_of(self, pipeline: Pipeline, task: str) -> dict[str, Any]:
        """The metrics of another pipeline in the same folds."""
        return self.scores(self.validator.cross_validate(pipeline, self.folds, task))[1]

    def scores(self, held_out: Assessment) -> tuple[Calls, dict[str, Any]]:
        data = self.data
        calls = decide(held_out, data.samples, data.classes, self._options.threshold)
        return calls, score_calls(calls, data.labels, data.groups) | {"folds": len(self.folds)}

    def describe(self, evidence: Evidence) -> Account:
        """The summary, the notes and the methods of the run's record."""
        data = self.data
        sizes = ", ".join(f"{name} ({n:,})" for name, n in sorted(Counter(data.labels).items()))
        summary = [
            f"Trained on {len(data.y):,} samples x {len(data.genes):,} {data.noun}s: {sizes}."
        ]
        if evidence.calls and evidence.metrics:
            summary += metrics_summary(evidence.metrics, f"in {len(self.folds)} folds")
            by_design = f"About {UNKNOWN_SHARE:.0%} of ordinary samples are unknown by design."
            summary.append(f"{calls_summary(evidence.calls)[0]} {by_design}")
        methods = self._methods(evidence.model.description)
        return {"summary": summary, "notes": self._notes(), "methods": methods}

    def _evaluate(self, pipeline: Pipeline) -> tuple[Calls, dict[str, Any]]:
        options = self._options
        assessment = self.validator.cross_validate(pipeline, self.folds, "Cross-validating")
        calls, metrics = self.scores(assessment)
        if options.permutations:
            scores = self.validator.permuted_scores(pipeline, options.folds, options.permutations)
            n_as_good = sum(score >= metrics["balanced_accuracy"] - 1e-12 for score in scores)
            p = (1 + n_as_good) / (1 + len(scores))
            metrics["permutations"] = {"n": len(scores), "p": p, "scores": scores}
        return calls, metrics

    def _notes(self) -> list[Note]:
        notes = [*self._known.notes, *self._grouping.notes]
        if n_unlabelled := len(self._known.matrix.columns) - len(self.data.y):
            text = f"{n_unlabelled:,} unlabelled samples were left out."
            notes.append(Note("unlabelled_left_out", text))
        if len(self.folds) < self._options.folds and not self._leaves_one_out():
            text = (
                "There were too few samples of a class, or too few groups, for "
                f"{self._options.folds} folds, so {len(self.folds)} were used."
            )
            notes.append(Note("fewer_folds", text))
        return notes

    def _leaves_one_out(self) -> bool:
        return self._options.folds >= len(self.data.y)

    def _methods(self, model_description: str) -> str:
        groups, threshold = " and ".join(self._grouping.kinds), self._options.threshold
        text = (
            f"Samples were classified with ordomics {__version__}. {model_description} "
            "Inner cross-validation calibrated the probabilities, with classes weighted alike, and "
            f"set conformal limits beyond which {UNKNOWN_SHARE:.0%} of ordinary samples are "
            f"unknown. Other calls were accepted above a probability of {threshold}."
        )
        if self.folds:
            grouped = f", with each {groups} kept on one side" if groups else ""
            widened = " and widened for the groups" if groups else ""
            kind = "leave-one-out" if self._leaves_one_out() else "stratified"
            text += (
                f" The whole procedure was repeated within each of {len(self.folds)} {kind} "
                f"folds{grouped}. Intervals are Wilson's, combined over classes{widened}."
            )
        return text


def _training_set(known: Samples) -> tuple[TrainingSet, np.ndarray]:
    """The labelled samples, without groups as yet, and their positions in the matrix."""
    assert known.labels is not None
    matrix, labels = known.matrix, np.array(known.labels.values, object)
    kept = np.flatnonzero(labels != "")
    _check_classes(labels[kept].tolist())
    classes, y = np.unique(labels[kept], return_inverse=True)
    data = TrainingSet(
        X=np.ascontiguousarray(matrix.values.T[kept]),
        y=y,
        groups=None,
        genes=matrix.rows,
        symbols=matrix.symbols,
        samples=[matrix.columns[n] for n in kept],
        classes=classes.tolist(),
        noun="gene" if not matrix.samples_in_rows and names_genes(matrix.id_heading) else "feature",
    )
    return data, kept


def _check_classes(labels: list[str]) -> None:
    sizes = Counter(labels)
    n_rare = sum(size for size in sizes.values() if size < _MIN_CLASS_SIZE)
    are_many = len(sizes) > MAX_CLASSES or (len(sizes) > 3 and 4 * n_rare > len(labels))
    if are_many and all(map(is_value, sizes)):
        raise InputError(
            f"the labels are continuous numbers, such as {listed(list(sizes)[:3])}, with "
            f"{len(sizes):,} different values among {len(labels):,} samples. A classifier needs "
            "classes: cut the numbers into a few ranges, such as low and high, or name another "
            f"column with {option('label_column')}."
        )
    if len(labels) > MAX_SAMPLES or len(sizes) > MAX_CLASSES:
        raise LimitError(
            f"there are {len(labels):,} samples in {len(sizes):,} classes, and training takes at "
            f"most {MAX_SAMPLES:,} in {MAX_CLASSES}. Check the labels, and "
            f"{option('samples_in_rows')}."
        )
    if len(sizes) < 2:
        raise InputError(
            f"every labelled sample is of one class, {quoted(labels[0])}. Training needs at "
            "least two classes."
        )
    if small := [name for name, size in sizes.items() if size < _MIN_CLASS_SIZE]:
        raise InputError(
            f"a class needs at least {_MIN_CLASS_SIZE} samples, and these have fewer: "
            f"{listed(small)}. Check their spelling, merge them, or empty their labels to leave "
            "them out."
        )
