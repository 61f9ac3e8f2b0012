"""``inspect``."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import ordomics
from ordomics.cli.options import MatrixPath, Preparing, ReadFlags, given


def inspect(
    matrix: MatrixPath,
    *,
    save: Annotated[
        Path | None, Option(metavar="CLEAN.tsv", help="Write the matrix as it was read.")
    ] = None,
    top_variable: Annotated[
        int | None, Option(metavar="N", help="Keep only the N most variable genes.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Let --save replace a file.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print nothing but errors.")] = False,
    preparing: Preparing,
    reading: ReadFlags,
) -> None:
    """Show what is read from a matrix, and what is set aside."""
    inspection = ordomics.inspect(matrix, top_variable=top_variable, **given(preparing, reading))
    if save is not None:
        inspection.save(save, force=force)
    if not quiet:
        echo(inspection)
