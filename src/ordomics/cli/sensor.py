"""``sensor``, and its commands that train and use models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

import ordomics
from ordomics.cli.classification import Calling, Evaluating, Labelling, ModelPath
from ordomics.cli.command import as_command
from ordomics.cli.options import Output, TableFlags, file_option, given
from ordomics.cli.sensor_photos import (
    PhotoOptions,
    PlateOptions,
    exit_on_failures,
    locate,
    read,
    simulate,
)
from ordomics.learn.recipe import FOLDS, CurveModel, Preset

if TYPE_CHECKING:
    from ordomics.results.records import PredictionRecord

Dilution = Annotated[
    str | None, Option(metavar="COLUMN", help="Dilution factors, if no heading says so; or none.")
]


def train(
    responses: Annotated[
        Path,
        Argument(
            metavar="RESPONSES", readable=False, help="A table with one labelled sample a row."
        ),
    ],
    *,
    preset: Annotated[Preset | None, Option(help="The source paper's BP recipe.")] = None,
    max_spots: Annotated[
        int | None, Option(metavar="N", help="Keep the fewest spots that do, and at most N.")
    ] = None,
    baseline: Annotated[
        float | None, Option(metavar="X", help="The reading of no response: 0, or 1 for ratios.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="The rows of one sample are a curve over this.")
    ] = None,
    layout: Annotated[
        Path | None, file_option("FILE", "A table with the columns spot, dye and leave_out.")
    ] = None,
    labelling: Labelling,
    evaluating: Evaluating,
    output: Output,
    reading: TableFlags,
) -> None:
    """Train a recogniser of gases or other samples, beside the paper's three methods."""
    with output.arguments() as arguments:
        options = given(labelling, evaluating, reading) | arguments
        result = ordomics.train_sensor(
            responses,
            preset=preset,
            max_spots=max_spots,
            baseline=baseline,
            time=time,
            layout=layout,
            **options,
        )
    model = output.out / result.model_path.name
    output.summarise(*result.record.notes, *result.record.summary, f"Model: {model}")


def calibrate(
    responses: Annotated[
        Path,
        Argument(metavar="RESPONSES", readable=False, help="A table with one standard a row."),
    ],
    *,
    target: Annotated[
        list[str], Option(metavar="COLUMN", help="The known concentrations. Repeatable.")
    ],
    model: Annotated[CurveModel, Option(help="The curve, or PLS of all features.")] = "auto",
    dilution: Dilution = None,
    folds: Annotated[int, Option(metavar="N", help="Folds of cross-validation.")] = FOLDS,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep each batch or day on one side.")
    ] = None,
    labelling: Labelling,
    output: Output,
    reading: TableFlags,
) -> None:
    """Calibrate concentrations, with intervals and detection limits."""
    with output.arguments() as arguments:
        options = given(labelling, reading) | arguments
        result = ordomics.calibrate_sensor(
            responses,
            target=target,
            model=model,
            dilution=dilution,
            folds=folds,
            groups=groups,
            **options,
        )
    path = output.out / result.model_path.name
    output.summarise(*result.record.notes, *result.record.summary, f"Model: {path}")


def predict(
    model: ModelPath,
    table: Annotated[
        Path | None,
        Argument(metavar="RESPONSES|SAMPLE_SHEET", readable=False, help="Unless photos are named."),
    ] = None,
    *,
    grid: Annotated[
        str | None, Option(metavar="ROWSxCOLS", help="For photos, if the model does not know it.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="For curves, if it is not the training table's.")
    ] = None,
    dilution: Dilution = None,
    photos: PhotoOptions,
    plates: PlateOptions,
    labelling: Labelling,
    calling: Calling,
    output: Output,
    reading: TableFlags,
) -> None:
    """Name the class or its concentration, from a table or photos."""
    with output.arguments() as arguments:
        options = given(photos, plates, labelling, calling, reading) | arguments
        result = ordomics.predict_sensor(
            model, table, grid=grid, time=time, dilution=dilution, **options
        )
    output.summarise(*result.record.notes, *result.record.summary)
    exit_on_failures(cast("PredictionRecord", result.record).failures)


app = typer.Typer(
    help="Read colorimetric sensor arrays from photos, and recognise or quantify samples.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

for _command in (locate, read, train, calibrate, predict, simulate):
    app.command(no_args_is_help=True)(as_command(_command))
