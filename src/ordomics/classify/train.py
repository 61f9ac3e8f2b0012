"""`train`, as users call it."""

from dataclasses import asdict
from typing import Any

from ordomics.classify.course import Course, Evaluation
from ordomics.classify.model import SampleClassifier
from ordomics.classify.recipe import Recipe
from ordomics.classify.result import Training
from ordomics.io.labels import LabelsLike
from ordomics.io.read import MatrixLike
from ordomics.prepare.labelled import read_samples, split_options
from ordomics.report.classification import write_classification_report
from ordomics.results.result import REPORT
from ordomics.results.run import JobOptions, Run, take_options, take_settings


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
    job = Run("train", **take_options(options, JobOptions.__annotations__))
    plan = take_settings(options, Evaluation)
    recipe = take_settings(options, Recipe)
    with job:
        with job.stage("read"):
            samples = read_samples(
                data,
                *split_options(options),
                labels=labels,
                label_column=label_column,
                groups=plan.groups,
                need_labels=True,
            )
        course = Course(job, samples, plan)
        course.fit(SampleClassifier(recipe, samples.normalize, job.seed), label_column)
        settings = {name: value for name, value in asdict(recipe).items() if value is not None}
        run = course.write(job.staging, settings | {"label_column": label_column} | options)
        if job.wants_report:
            write_classification_report(job.files / REPORT, run=run, **course.evidence)
        return job.publish(Training, run)
