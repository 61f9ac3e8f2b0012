"""What the pages name exists, and what exists is named."""

import re

import pytest
from typer.main import get_command

import ordomics
from docs.write_commands import PAGE, command_reference, commands
from ordomics.cli import app
from tests.conftest import ROOT
from tests.docs.pages import DOCS, PAGES, command_lines

# Options of other programs: featureCounts, uv and pip.
FOREIGN = {"--extraAttributes", "--group", "--extra", "--all-groups", "--upgrade", "--user"}
OPTION = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
SOURCE = ROOT / "src" / "ordomics"
PROGRAM = get_command(app)
COMMANDS = dict(commands())

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def options_of(command):
    names = (name for each in command.params for name in each.opts + each.secondary_opts)
    return {"-h", "--help", *names}


@each_page
def test_command_lines_use_real_commands_and_their_options(page):
    for words in command_lines(page):
        command, rest = PROGRAM, list(words)
        while hasattr(command, "commands") and rest and not rest[0].startswith("-"):
            if rest[0] == "COMMAND":
                break
            assert rest[0] in command.commands, words
            command = command.commands[rest.pop(0)]
        assert set(OPTION.findall(" ".join(rest))) <= options_of(command), words


@each_page
def test_options_in_the_text_exist(page):
    known = FOREIGN.union(*map(options_of, [PROGRAM, *COMMANDS.values()]))
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    spans = re.findall(r"`([^`]+)`", prose)
    ours = [span for span in spans if not span.startswith(("uv ", "pip", "python ", "git "))]
    assert {name for name in OPTION.findall(" ".join(ours)) if name.startswith("--")} <= known


@each_page
def test_python_calls_exist(page):
    called = re.findall(r"(?<![\w./])ordomics\.(\w+)\(", page.read_text("utf-8"))
    assert set(called) <= set(ordomics.__all__)


def test_the_readme_links_to_files_that_exist():
    targets = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_readme_lists_every_page_once():
    manual = (ROOT / "README.md").read_text("utf-8").split("## Manual")[1]
    rows = "\n".join(line for line in manual.splitlines() if line.startswith("|"))
    elsewhere = {"index.md", "changelog.md", "contributing.md"}
    pages = {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")} - elsewhere
    assert sorted(re.findall(r"\(docs/([^)]+)\)", rows)) == sorted(pages)


def test_the_python_reference_has_every_public_name():
    page = (DOCS / "python.md").read_text("utf-8")
    listed = re.findall(r"^::: ordomics\.(\w+)$", page, re.MULTILINE)
    assert sorted(listed) == sorted(set(ordomics.__all__) - {"__version__"})


def test_the_command_reference_has_every_command():
    headings = re.findall(r"^## (.+)", command_reference(), re.MULTILINE)
    assert headings == [*COMMANDS, "Shared options"]
    assert {"discover", "sensor read"} <= set(headings)


def test_the_command_reference_gives_each_command_exactly_its_options():
    parts = (part.split("\n", 1) for part in re.split(r"\n#{2,3} ", command_reference()))
    sections = {heading.lower(): text for heading, text in parts}
    for name, command in COMMANDS.items():
        groups = re.findall(r"\[([a-z ]+)\]\(#", sections[name])
        text = "".join(sections[each] for each in [name, *groups])
        spellings = re.findall(r"^\| `(.+?)`", text, re.MULTILINE)
        flags = {flag for flag in options_of(command) - {"-h", "--help"} if flag.startswith("-")}
        assert set(OPTION.findall(" ".join(spellings))) == flags, name


def test_the_command_reference_is_current():
    remedy = "Run: uv run python -m docs.write_commands"
    assert PAGE.read_text("utf-8") == command_reference(), remedy


def test_the_python_guide_names_every_public_name():
    named = re.findall(r"`(\w+)`", (DOCS / "python.md").read_text("utf-8"))
    assert set(ordomics.__all__) - {"__version__"} <= set(named)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_source_paths_exist(page):
    text = page.read_text("utf-8")
    packages = "|".join(each.name for each in SOURCE.iterdir() if each.is_dir())
    paths = re.findall(rf"`((?:{packages}|tests|benchmarks)/[\w./]*)`", text)
    assert [
        path for path in paths if not ((SOURCE / path).exists() or (ROOT / path).exists())
    ] == []
