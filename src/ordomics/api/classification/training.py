"""`train`, as users call it."""

from dataclasses import asdict
from typing import Any

from ordomics.api.classification.course import Course, Evaluation
from ordomics.api.classification.result import Training
from ordomics.api.job import Job, JobOptions, take_options, take_settings
from ordomics.api.samples import read_samples
from ordomics.api.stored import REPORT
from ordomics.classify.model import SampleClassifier
from ordomics.classify.recipe import Recipe
from ordomics.io.labels import LabelsLike
from ordomics.io.read import MatrixLike
from ordomics.report.classification import write_classification_report


def train(
    data: MatrixLike,
    labels: LabelsLike | None = None,
    *,
    label_column: str | None = None,
    **options: Any,
) -> Training:
    """Fit a model of the samples' classes, and evaluate it by cross-validation.

    Args:
        data: A path, DataFrame or array with genes in rows, or an AnnData.
        labels: A table with ``sample`` and ``label`` columns, a CLS file, a Series, a mapping or a
            sequence.
        label_column: Instead, the annotation or column of ``data`` that holds the labels.

    Keyword Args:
        model: "auto" (the default), "bp", "pnn", "som" or "order".
        folds: 5 by default; 0 trains without evaluating.
        groups: The column of patients or batches, each of which stays on one side of a split.
        permutations: How often to repeat the evaluation on shuffled labels.
        threshold: The probability above which a call is accepted, 0.9 by default.
        **options: The command's other options, such as ``preset`` and ``hidden``, and those that
            `mine` has for reading and for output.

    Raises:
        InputError: The matrix or the labels cannot be used, or a class is too small.
        LimitError: There are too many samples or classes.
        OptionError: An option is out of range.
    """
    job = Job("train", **take_options(options, JobOptions.__annotations__))
    plan = take_settings(options, Evaluation)
    recipe = take_settings(options, Recipe)
    with job.drafting() as draft:
        with job.stopwatch.stage("read"):
            samples = read_samples(
                data,
                options,
                labels=labels,
                label_column=label_column,
                groups=plan.groups,
                need_labels=True,
            )
        course = Course(job, samples, plan)
        course.fit(SampleClassifier(recipe, samples.normalize, job.seed), label_column)
        settings = {name: value for name, value in asdict(recipe).items() if value is not None}
        run = course.write(draft, settings | {"label_column": label_column} | options)
        if job.keeps_report:
            write_classification_report(draft.files / REPORT, run=run, **course.evidence)
        return Training(draft.folder, draft.publish(run), owner=job)
