"""`predict`, as users call it."""

from typing import Any

from ordomics.classify.applying import (
    ModelLike,
    apply_model,
    open_model,
    read_new_samples,
)
from ordomics.classify.recipe import MOST_MISSING
from ordomics.classify.result import Predictions
from ordomics.errors import OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.read import MatrixLike
from ordomics.report.classification import write_classification_report
from ordomics.results.result import REPORT
from ordomics.results.run import JobOptions, Run, take_options


def predict(
    model: ModelLike,
    data: MatrixLike,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    threshold: float | None = None,
    max_missing: float = MOST_MISSING,
    **options: Any,
) -> Predictions:
    """Call each sample by a trained model. A sample's call does not depend on the others.

    Args:
        model: The result of `train`, its folder, or its ``model.ordomics``.
        data: As for `train`. Genes are matched by id, in any order.
        labels: The true labels, to score the calls.
        label_column: Instead, the annotation or column of ``data`` that holds them.
        threshold: The probability above which a call is accepted. By default the model's own.
        max_missing: The share of the genes that the model rests on that may be missing.
        **options: Those that `mine` has for reading and for output.

    Raises:
        InputError: The model file is damaged or newer, or too many of its genes are missing.
    """
    job = Run("predict", **take_options(options, JobOptions.__annotations__))
    if options.get("normalize", "auto") != "auto":
        raise OptionError("predict prepares samples as its model does, so --normalize cannot.")
    with job:
        with job.stage("read"):
            trained, source = open_model(model, "train")
            samples = read_new_samples(trained, data, options, labels, label_column)
        options.update(label_column=label_column, threshold=threshold, max_missing=max_missing)
        run, evidence = apply_model(job, job.staging, (trained, source), samples, options)
        if job.wants_report:
            write_classification_report(job.files / REPORT, run=run, **evidence)
        return job.publish(Predictions, run)
