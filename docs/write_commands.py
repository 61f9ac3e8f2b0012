"""Writes commands.md from the commands' own help: `uv run python -m docs.write_commands`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from ordomics.cli import app

PAGE = Path(__file__).with_name("commands.md")

# An option that this many commands take with the same meaning is described once.
_MIN_COMMANDS_TO_SHARE = 5
_GUIDES = {
    "demo": "index.md",
    "inspect": "preparing.md",
    "discover": "discovery.md",
    "mine": "mining.md",
    "deep": "mining.md",
    "score": "scores.md",
    "enrich": "enrichment.md",
    "train": "classification.md",
    "predict": "classification.md",
    "figures": "report.md",
    "cluster": "clustering.md",
    "sensor locate": "sensor-photos.md",
    "sensor read": "sensor-photos.md",
    "sensor train": "sensor-recognition.md",
    "sensor calibrate": "sensor-calibration.md",
    "sensor predict": "sensor-recognition.md",
    "sensor simulate": "sensor-photos.md",
}
_INTRODUCTION = """\
<!-- Do not edit. `uv run python -m docs.write_commands` writes this page from src/ordomics/cli. -->

# Commands

This page lists every command with its options, as `ordomics COMMAND --help` does. To choose among
them, see [Which command suits my experiment?](recipes.md) The exit statuses are under
[results](results.md)."""
_SHARED_INTRODUCTION = """\
## Shared options

These options mean the same in each command that takes them. The guides to [reading](input.md),
[preparing](preparing.md) and [results](results.md) explain them."""


def commands(group: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command with its full name, such as "sensor read"."""
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _help_rows(command: Any) -> list[tuple[str, str]]:
    context = command.context_class(command)
    return [row for each in command.params if (row := each.get_help_record(context))]


def _table(rows: list[tuple[str, str]]) -> str:
    lines = ["| Argument or option | Meaning |", "|---|---|"]
    for spelling, meaning in rows:
        # A bar would end the cell, and Markdown's dialects escape it differently within code.
        spelling = " ".join(spelling.replace(" <path>", "").replace("|", " / ").split())
        meaning = " ".join(meaning.replace("|", r"\|").replace("<", "&lt;").split())
        lines.append(f"| `{spelling}` | {meaning} |")
    return "\n".join(lines)


def _flag(spelling: str) -> str:
    return next(word for word in spelling.split() if word.startswith("--"))


def command_reference() -> str:
    uses = Counter(row for _, command in commands() for row in _help_rows(command))
    shared = [row for row in uses if uses[row] >= _MIN_COMMANDS_TO_SHARE and row[0][0] == "-"]
    parts = [_INTRODUCTION]
    for name, command in commands():
        usage = " ".join(command.collect_usage_pieces(command.context_class(command)))
        rows = _help_rows(command)
        own = [row for row in rows if row not in shared]
        flags = ", ".join(f"`{_flag(row[0])}`" for row in rows if row in shared)
        parts += [
            f"## {name}",
            f"{command.help} See [the guide]({_GUIDES[name]}).",
            f"    ordomics {name} {usage.replace('{', '').replace('}', '')}",
            *([_table(own)] if own else []),
            f"It takes these [shared options](#shared-options): {flags}.",
        ]
    return "\n\n".join([*parts, _SHARED_INTRODUCTION, _table(shared)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(command_reference(), "utf-8")
