"""The ``cluster`` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import ordomics
from ordomics.cli.options import MatrixPath, Output, Preparing, ReadFlags, file_option, given


@dataclass
class ClusterFlags:
    """How to cluster, and the labels to compare with."""

    labels: Annotated[
        Path | None, file_option("FILE", "Known classes, only to compare with the clusters.")
    ] = None
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="The column that holds them.")
    ] = None
    clusters: Annotated[
        int | None, Option(metavar="K", help="How many to make. By default the data decide.")
    ] = None
    top_variable: Annotated[
        int, Option(metavar="N", help="Use the N genes of highest variance.")
    ] = 1000


def cluster(
    matrix: MatrixPath,
    *,
    flags: ClusterFlags,
    output: Output,
    reading: ReadFlags,
    preparing: Preparing,
) -> None:
    """Group samples on a self-organising map, without labels."""
    with output.arguments() as arguments:
        result = ordomics.cluster(matrix, **given(flags, reading, preparing) | arguments)
    output.summarise(*result.record.notes, *result.record.summary)
