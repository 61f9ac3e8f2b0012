"""The steps that any command takes to fit and evaluate a model."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.classify.decisions import Names, decide
from ordomics.classify.evaluation import Trial
from ordomics.classify.folds import Fold
from ordomics.classify.metrics import score_calls
from ordomics.classify.model_file import write_model
from ordomics.classify.recipe import THRESHOLD, check_share
from ordomics.classify.result import MODEL, write_evidence
from ordomics.classify.summary import calls_summary, metrics_summary
from ordomics.classify.trained import Trained
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io.names import listed, quoted
from ordomics.options import whole_number
from ordomics.prepare.labelled import Samples, column_of
from ordomics.results.calls import Calls
from ordomics.results.folder import RunRecord, StagingFolder
from ordomics.results.run import Run
from ordomics.version import __version__

MOST_SAMPLES = 10_000
MOST_CLASSES = 100
_LEAST_CLASS_SIZE = 3


@dataclass
class Evaluation:
    folds: int = 5
    groups: str | None = None
    permutations: int = 0
    threshold: float = THRESHOLD

    def __post_init__(self) -> None:
        self.folds = whole_number("folds", self.folds, 0)
        self.permutations = whole_number("permutations", self.permutations, 0)
        self.threshold = check_share("--threshold", self.threshold)
        if self.folds == 1 or (self.permutations and not self.folds):
            raise OptionError("--folds must be at least 2, or 0 without --permutations.")


class Course:
    """The labelled samples of a run, and what comes of them."""

    def __init__(self, job: Run, samples: Samples, plan: Evaluation) -> None:
        assert samples.labels is not None
        self._job, self._samples, self._plan = job, samples, plan
        matrix, labels = samples.matrix, np.array(samples.labels.values, object)
        kept = np.flatnonzero(labels != "")
        self.truth = labels[kept].tolist()
        _check_classes(self.truth)
        classes, y = np.unique(labels[kept], return_inverse=True)
        self.names = Names(
            matrix.rows, matrix.symbols, [matrix.columns[n] for n in kept], classes.tolist()
        )
        groups = None if plan.groups is None else _group_numbers(samples, plan.groups, kept)
        X = np.ascontiguousarray(matrix.values.T[kept])
        self.trial = Trial(X, y, groups, job.seed, job.threads, job.progress)
        self.folds: list[Fold] = self.trial.folds(plan.folds) if plan.folds else []
        self.notes = [*samples.notes, *_duplicate_notes(self.trial, self.names)]
        if len(kept) < len(labels):
            self.notes.append(f"{len(labels) - len(kept):,} unlabelled samples were left out.")
        if len(self.folds) < plan.folds:
            self.notes.append(
                f"There were too few samples of a class, or too few groups, for {plan.folds} "
                f"folds, so {len(self.folds)} were used."
            )

    def fit(self, model: Any, label_column: str | None) -> None:
        job, trial, plan = self._job, self.trial, self._plan
        calls = metrics = None
        # One thread for each fold is quicker here, and sums then do not depend on their number.
        with threadpool_limits(1):
            with job.stage("train"):
                job.progress.start("Training")
                model.fit(trial.X, trial.y, trial.groups)
                insight = model.explain(trial.X, trial.y, self.names)
            if self.folds:
                with job.stage("evaluate"):
                    calls, metrics = self._evaluate(model)
        own_column = (label_column or "label") if self._samples.matrix.samples_in_rows else None
        genes = tuple(self.names.genes)
        self.trained = Trained(job.command, model, genes, insight, plan.threshold, own_column)
        truth = self.truth if self.folds else None
        self.evidence = {"insight": insight, "calls": calls, "truth": truth, "metrics": metrics}

    def write(self, draft: StagingFolder, settings: dict[str, Any]) -> RunRecord:
        """Writes the model and the tables, and returns the record of the run."""
        write_model(draft.files / MODEL, self.trained)
        write_evidence(draft.files, self.evidence)
        sizes = ", ".join(f"{name} ({n:,})" for name, n in sorted(Counter(self.truth).items()))
        summary = [
            f"Trained on {len(self.truth):,} samples x {len(self.names.genes):,} features: {sizes}."
        ]
        if self.folds:
            summary += metrics_summary(self.evidence["metrics"], f"in {len(self.folds)} folds")
            summary += calls_summary(self.evidence["calls"])[:1]
        record = self._job.describe(settings | asdict(self._plan), self._samples.sources)
        return record | {"summary": summary, "notes": self.notes, "methods": self._methods()}

    def _evaluate(self, model: Any) -> tuple[Calls, dict[str, Any]]:
        trial, plan, names = self.trial, self._plan, self.names
        assessment = trial.cross_validate(model, self.folds, "Cross-validating")
        calls = decide(assessment, names.samples, names.classes, plan.threshold)
        metrics = score_calls(calls, self.truth, trial.groups) | {"folds": len(self.folds)}
        if plan.permutations:
            scores = trial.permuted_scores(model, plan.folds, plan.permutations)
            n_as_good = sum(score >= metrics["balanced_accuracy"] - 1e-12 for score in scores)
            p = (1 + n_as_good) / (1 + len(scores))
            metrics["permutations"] = {"n": len(scores), "p": p, "scores": scores}
        return calls, metrics

    def _methods(self) -> str:
        plan = self._plan
        text = (
            f"Samples were classified with ordomics {__version__}. "
            f"{self.trained.insight.description} Probabilities, with classes weighted alike, and "
            "the limits of likeness to the training samples were calibrated by inner "
            f"cross-validation, and calls were accepted above a probability of {plan.threshold}."
        )
        if self.folds:
            grouped = f", with each {plan.groups} kept on one side" if plan.groups else ""
            widened = " and widened for the groups" if plan.groups else ""
            text += (
                f" The whole procedure was repeated within each of {len(self.folds)} stratified "
                f"folds{grouped}. Intervals are Wilson's, combined over classes{widened}."
            )
        return text


def _check_classes(labels: list[str]) -> None:
    sizes = Counter(labels)
    if len(labels) > MOST_SAMPLES or len(sizes) > MOST_CLASSES:
        raise LimitError(
            f"there are {len(labels):,} samples in {len(sizes):,} classes, and training takes at "
            f"most {MOST_SAMPLES:,} in {MOST_CLASSES}. Check the labels, and --samples-in-rows."
        )
    if len(sizes) < 2:
        raise InputError(
            f"every labelled sample is of one class, {quoted(labels[0])}. Training needs at "
            "least two classes."
        )
    if small := [name for name, size in sizes.items() if size < _LEAST_CLASS_SIZE]:
        raise InputError(
            f"a class needs at least {_LEAST_CLASS_SIZE} samples, and these have fewer: "
            f"{listed(small)}. Check their spelling, merge them, or empty their labels to leave "
            "them out."
        )


def _group_numbers(samples: Samples, heading: str, kept: np.ndarray) -> np.ndarray:
    columns = dict(samples.matrix.sample_annotations)
    columns |= samples.labels.annotations if samples.labels else {}
    cells = column_of(columns, heading) or column_of(columns, f"meta_{heading}")
    if not cells:
        raise InputError(
            f"--groups names {quoted(heading)}, which is no column of the labels or the matrix. "
            f"They have {listed(list(columns)) or 'no other'}."
        )
    groups = [" ".join(cells[n].split()).casefold() for n in kept]
    if blank := [samples.matrix.columns[n] for n, g in zip(kept, groups, strict=True) if not g]:
        raise InputError(f"these samples have no {quoted(heading)}: {listed(blank)}. Fill it in.")
    return np.unique(groups, return_inverse=True)[1]


def _duplicate_notes(trial: Trial, names: Names) -> list[str]:
    _, first, copy_of = np.unique(
        [hash(row.tobytes()) for row in trial.X], return_index=True, return_inverse=True
    )
    copies = [
        f"{names.samples[n]} = {names.samples[first[of]]}"
        for n, of in enumerate(copy_of)
        if first[of] != n
    ]
    return [f"Some samples are identical, which flatters the scores: {listed(copies)}."] * bool(
        copies
    )
