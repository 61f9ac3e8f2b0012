from typer.testing import CliRunner

from ordomics.cli import app


class Done:
    """A command that has run. What it printed can be read only if it succeeded.

    Otherwise a test that some text is absent would pass whenever the command failed.
    """

    def __init__(self, result):
        self._result = result
        self.exit_code, self.stderr = result.exit_code, result.stderr

    @property
    def stdout(self):
        return self._if_successful(self._result.stdout)

    @property
    def output(self):
        return self._if_successful(self._result.output)

    def _if_successful(self, text):
        assert self.exit_code == 0, f"the command failed:\n{self._result.output}"
        return text


def run(*arguments):
    """Run a command. A crash is raised, so that it cannot pass for the exit status 1."""
    words = [str(argument) for argument in arguments]
    return Done(CliRunner().invoke(app, words, catch_exceptions=False))
