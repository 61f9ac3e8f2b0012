"""Each tutorial runs from top to bottom, and prints the lines that it quotes."""

import shlex

import pytest
from typer.testing import CliRunner

from ordomics.cli import app
from tests.docs.pages import TUTORIALS, fenced_blocks


def run(line):
    program, *arguments = shlex.split(line)
    assert program == "ordomics"
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout.replace("\\", "/")


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, code in fenced_blocks(page):
        if language == "sh":
            printed = "".join(run(line) for line in code.splitlines())
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            assert language == "text"
            assert set(code.splitlines()) <= set(printed.splitlines())
    assert printed
