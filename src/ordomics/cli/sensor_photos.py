"""The ``sensor`` commands that read or write photos."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import ordomics
from ordomics.cli.options import Output, file_option, given

GridOption = Annotated[str, Option(metavar="ROWSxCOLS", help="The array's shape, such as 6x6.")]
_Corners = tuple[str, str, str, str] | None
_POINTS = "X,Y X,Y X,Y X,Y"


@dataclass
class ArrayOptions:
    """The options that say where the spots are and what they hold."""

    corners: Annotated[
        _Corners,
        Option(metavar=_POINTS, help="The centres of the corner spots, clockwise from spot 1."),
    ] = None
    layout: Annotated[
        Path | None,
        file_option("FILE", "A table with the columns spot, dye, leave_out and reference."),
    ] = None
    bit_depth: Annotated[
        int | None, Option(metavar="N", help="The camera's bits a channel, in 16-bit files.")
    ] = None


@dataclass
class PhotoOptions(ArrayOptions):
    """The options that, with ``grid``, decide the numbers that are read from pairs of photos."""

    before: Annotated[Path | None, file_option("IMAGE", "One photo before exposure.")] = None
    after: Annotated[Path | None, file_option("IMAGE", "One photo after exposure.")] = None
    after_corners: Annotated[
        _Corners, Option(metavar=_POINTS, help="The corners after exposure, if the array moved.")
    ] = None
    blank: Annotated[
        str | None, Option(metavar="NAME", help="Subtract the change of this sample or label.")
    ] = None
    correct_light: Annotated[
        bool | None, Option(help="Undo a change of light from the background (the default).")
    ] = None


@dataclass
class PlateOptions:
    """The options that read one photo of a plate, in place of pairs of photos."""

    plate: Annotated[Path | None, file_option("IMAGE", "One photo of a plate of wells.")] = None
    wells: Annotated[
        Path | None, file_option("FILE", "The plate's map: a list of wells, or laid out as it is.")
    ] = None
    a1: Annotated[
        Literal["top-left", "top-right", "bottom-left", "bottom-right"] | None,
        Option(
            metavar="CORNER",
            help="Where well A1 lies in the photo: top-left (the default), top-right, "
            "bottom-left or bottom-right.",
        ),
    ] = None


def exit_on_failures(failures: list[str]) -> None:
    """Name the pairs that could not be read. The others have been stored."""
    for failure in failures:
        typer.echo(f"Error: {failure}", err=True)
    if failures:
        raise typer.Exit(1)


def locate(
    image: Annotated[
        Path, Argument(metavar="IMAGE", readable=False, help="A JPEG, PNG, TIFF or HEIC photo.")
    ],
    *,
    grid: GridOption,
    array: ArrayOptions,
    output: Output,
) -> None:
    """Find and number the spots in one photo."""
    with output.arguments() as arguments:
        result = ordomics.locate_spots(image, grid=grid, **given(array) | arguments)
    output.summarise(*result.record.notes, *result.record.summary)


def read(
    sheet: Annotated[
        Path | None,
        Argument(
            metavar="SAMPLE_SHEET",
            readable=False,
            help="A table with the columns sample, before, after and label, and time for "
            "time courses; or a folder of photos, to draft one from.",
        ),
    ] = None,
    *,
    grid: GridOption,
    references: Annotated[
        str | None,
        Option(
            metavar="N,N,...", help="Spots that do not react, to correct gamma and contrast by."
        ),
    ] = None,
    map_range: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The changes that maps draw as black and as full colour."),
    ] = None,
    photos: PhotoOptions,
    plates: PlateOptions,
    output: Output,
) -> None:
    """Measure each spot's change of colour, or the absorbance of a plate's wells."""
    with output.arguments() as arguments:
        result = ordomics.read_sensor(
            sheet,
            grid=grid,
            references=references,
            map_range=map_range,
            **given(photos) | given(plates) | arguments,
        )
    output.summarise(*result.record.notes, *result.record.summary)
    exit_on_failures(result.failures)


def simulate(*, output: Output) -> None:
    """Write simulated photos of three gases, to try the other commands on."""
    with output.arguments() as arguments:
        result = ordomics.simulate_sensor(**arguments)
    output.summarise(*result.record.notes, *result.record.summary)
