from typer.testing import CliRunner

from ordomics.cli import app


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])
