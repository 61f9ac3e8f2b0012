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


def case(page):
    """These tutorials analyse a whole study several times."""
    is_slow = page.stem in ("biclusters", "classifying", "single-cells")
    return pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize("page", [case(page) for page in TUTORIALS])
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
