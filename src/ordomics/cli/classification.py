"""``train`` and ``predict``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ordomics
from ordomics.cli.options import (
    Averaging,
    MatrixPath,
    Output,
    Preparing,
    ReadFlags,
    file_option,
    given,
)
from ordomics.learn.recipe import (
    FOLDS,
    MAX_MISSING,
    SPECIFICITY,
    THRESHOLD,
    Init,
    Log,
    Model,
    Preset,
    Trainer,
)

ModelPath = Annotated[
    Path, Argument(metavar="MODEL", readable=False, help="A model.ordomics, or its folder.")
]


def _count(text: str) -> Any:
    return Option(metavar="N", help=text)


def _number(text: str) -> Any:
    return Option(metavar="X", help=text)


@dataclass
class Labelling:
    """Where the labels are."""

    labels: Annotated[Path | None, file_option("FILE", "A table of sample and label, or CLS.")] = (
        None
    )
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="The column or annotation with the labels.")
    ] = None


@dataclass
class Evaluating:
    """How a model is cross-validated."""

    folds: Annotated[
        int, _count("Folds; 0 skips evaluation, and one a sample is leave-one-out.")
    ] = FOLDS
    groups: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep each patient or batch on one side; or none."),
    ] = None
    permutations: Annotated[int, _count("Evaluate again on N shuffles of the labels.")] = 0
    threshold: Annotated[float, Option(metavar="P", help="Accept calls above this.")] = THRESHOLD


@dataclass
class Calling:
    """When a call is accepted."""

    threshold: Annotated[
        float | None,
        Option(metavar="P", help="Accept calls above this; by default as in training."),
    ] = None
    max_missing: Annotated[
        float, Option(metavar="SHARE", help="Of the features that the model rests on.")
    ] = MAX_MISSING


@dataclass
class Diagnosing:
    """The scores for a diagnostic study."""

    specificity: Annotated[
        float, Option(metavar="SHARE", help="Also give each class's sensitivity at this.")
    ] = SPECIFICITY
    prevalence: Annotated[
        float | None, Option(metavar="SHARE", help="Give predictive values at this prevalence.")
    ] = None


@dataclass
class Modelling:
    """The options that shape the model."""

    model: Annotated[Model, Option(help="auto is linear, with rules for other scales.")] = "auto"
    preset: Annotated[Preset | None, Option(help="The source paper's BP recipe.")] = None
    log: Annotated[Log, Option(help="Whether to take logs.")] = "auto"
    panel: Annotated[int | None, _count("The most genes that the whole model reads.")] = None
    genes_of: Annotated[
        Path | None, file_option("MATRIX", "Train on the genes that this matrix has too.")
    ] = None
    genes: Annotated[int | None, _count("A network's genes: 200 by default, 0 for all.")] = None
    components: Annotated[int | None, _count("Principal components: 10 by default.")] = None
    hidden: Annotated[
        str | None, Option(metavar="N|A:B", help="BP's hidden units, or a range to sweep.")
    ] = None
    trainer: Annotated[Trainer | None, Option(help="BP's training method.")] = None
    init: Annotated[Init | None, Option(help="BP's first weights.")] = None
    epochs: Annotated[int | None, _count("BP's most epochs.")] = None
    learning_rate: Annotated[float | None, _number("BP's learning rate.")] = None
    momentum: Annotated[float | None, _number("BP's momentum.")] = None
    goal: Annotated[float | None, _number("BP stops at this mean squared error.")] = None
    min_gradient: Annotated[float | None, _number("BP stops at so small a gradient.")] = None
    weight_decay: Annotated[float | None, _number("BP's penalty on large weights.")] = None
    validation_fraction: Annotated[float | None, _number("Held out to stop BP early.")] = None
    spread: Annotated[float | None, _number("PNN's spread; by default by leave-one-out.")] = None
    rules: Annotated[int | None, _count("The number of order rules.")] = None
    rule_length: Annotated[int | None, _count("The most genes in a rule.")] = None


def train(
    matrix: MatrixPath,
    *,
    labelling: Labelling,
    evaluating: Evaluating,
    diagnosing: Diagnosing,
    modelling: Modelling,
    preparing: Preparing,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Train a classifier of samples, and evaluate it honestly."""
    with output.arguments() as arguments:
        options = given(labelling, evaluating, diagnosing, modelling, preparing, reading)
        result = ordomics.train(matrix, **options | arguments)
    model = output.out / result.model_path.name
    output.summarise(*result.record.notes, *result.record.summary, f"Model: {model}")


def predict(
    model: ModelPath,
    matrix: MatrixPath,
    *,
    labelling: Labelling,
    calling: Calling,
    trust_centred: Annotated[
        bool,
        Option("--trust-centred", help="Ratios or centred data had a mixed cohort for reference."),
    ] = False,
    diagnosing: Diagnosing,
    averaging: Averaging,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Call new samples: accepted, uncertain or unknown."""
    with output.arguments() as arguments:
        options = given(labelling, calling, diagnosing, averaging, reading)
        result = ordomics.predict(model, matrix, trust_centred=trust_centred, **options | arguments)
    output.summarise(*result.record.notes, *result.record.summary)
