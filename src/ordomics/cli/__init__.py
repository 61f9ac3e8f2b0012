"""The command line. Its modules import the analyses only once a command runs."""

import gc
import sys
from typing import Annotated

import typer

from ordomics.cli import (
    classification,
    clustering,
    demo,
    enrichment,
    figure_files,
    inspection,
    mining,
    sensor,
)
from ordomics.cli.command import as_command, output_stream
from ordomics.version import __version__

app = typer.Typer(
    help="Find the genes that rise and fall together under some conditions.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for _command in (
    demo.demo,
    inspection.inspect,
    mining.discover,
    mining.mine,
    mining.deep,
    mining.score,
    enrichment.enrich,
    classification.train,
    classification.predict,
    clustering.cluster,
    figure_files.figures,
):
    app.command(cls=mining.PairedContrasts, no_args_is_help=True)(as_command(_command))
app.add_typer(sensor.app, name="sensor")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ordomics {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer takes the options before a command's name from this signature."""


def main() -> None:
    # Loading Numba makes very many objects. Sweeping them, now and at exit, costs half a second.
    gc.set_threshold(200_000)
    sys.stdout, sys.stderr = output_stream(sys.stdout), output_stream(sys.stderr)
    try:
        app(prog_name="ordomics")
    finally:
        gc.freeze()
