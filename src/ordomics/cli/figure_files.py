"""The ``figures`` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import ordomics
from ordomics.cli.options import Output


def figures(
    result: Annotated[
        Path, Argument(metavar="RESULT_DIR", readable=False, help="The folder of any result.")
    ],
    *,
    format: Annotated[Literal["pdf", "png", "svg"], Option(help="The kind of file.")] = "pdf",
    bicluster: Annotated[
        list[int] | None, Option(metavar="ID", help="Only this bicluster's figures. Repeatable.")
    ] = None,
    output: Output,
) -> None:
    """Save a result's figures as PDF, PNG or SVG."""
    with output.arguments() as arguments:
        saved = ordomics.figures(result, format=format, bicluster=bicluster or (), **arguments)
    output.summarise(*saved.record.summary)
