"""Writes commands.md from the commands' own help: `uv run python -m docs.write_commands`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from ordomics.cli import app

PAGE = Path(__file__).with_name("commands.md")

# Options that the same commands share are described once, as a group. One flag stands for each.
_GROUPS = {
    "Matrix": "--samples",
    "Reading": "--sheet",
    "Normalising": "--normalize",
    "Study": "--subject",
    "Searching": "--gene",
    "Exact searches": "--min-gap",
    "Labels": "--labels",
    "Evaluation": "--permutations",
    "Spots": "--corners",
    "Photos": "--before",
    "Output": "--out",
    "Messages": "--quiet",
}
_GUIDES = {
    "demo": "index.md",
    "inspect": "preparing.md#inspecting",
    "discover": "discovery.md",
    "mine": "mining.md",
    "deep": "mining.md#the-few-genes-that-agree-longest",
    "score": "scores.md",
    "enrich": "enrichment.md",
    "train": "classification.md",
    "predict": "classification.md#predicting",
    "figures": "report.md#saving-figures",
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

This page lists every command with its options, as `ordomics COMMAND --help` does. Options that
several commands share are described once, [at the end](#shared-options). To choose a command, see
[the recipes](recipes.md)."""

Row = tuple[str, str]
"""An option's spelling and its meaning."""


def commands(group: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command with its full name, such as "sensor read"."""
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _help_rows(command: Any) -> list[Row]:
    context = command.context_class(command)
    return [row for each in command.params if (row := each.get_help_record(context))]


def _table(rows: list[Row]) -> str:
    lines = ["| Option | Meaning |", "|---|---|"]
    for spelling, meaning in rows:
        # A bar would end the cell, and Markdown's dialects escape it differently within code.
        spelling = " ".join(spelling.replace(" <path>", "").replace("|", " / ").split())
        meaning = " ".join(meaning.replace("|", r"\|").replace("<", "&lt;").split())
        lines.append(f"| `{spelling}` | {meaning} |")
    return "\n".join(lines)


def _shared_groups() -> dict[str, list[Row]]:
    """Each group's options: its first, and all others that exactly the same commands take."""
    takers = defaultdict(list)
    for name, command in commands():
        for row in _help_rows(command):
            takers[row].append(name)
    groups = {}
    for heading, flag in _GROUPS.items():
        names = max((takers[row] for row in takers if flag in row[0].split()), key=len)
        groups[heading] = [row for row in takers if takers[row] == names]
    return groups


def command_reference() -> str:
    groups = _shared_groups()
    shared = {row for rows in groups.values() for row in rows}
    parts = [_INTRODUCTION]
    for name, command in commands():
        usage = " ".join(command.collect_usage_pieces(command.context_class(command)))
        rows = _help_rows(command)
        own = [row for row in rows if row not in shared]
        links = ", ".join(
            f"[{heading.lower()}](#{heading.lower().replace(' ', '-')})"
            for heading, group in groups.items()
            if group[0] in rows
        )
        parts += [
            f"## {name}",
            f"{command.help} See [the guide]({_GUIDES[name]}).",
            f"    ordomics {name} {usage.replace('{', '').replace('}', '')}",
            *([_table(own)] if own else []),
            f"Shared options: {links}.",
        ]
    parts.append("## Shared options")
    for heading, rows in groups.items():
        parts += [f"### {heading}", _table(rows)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(command_reference(), "utf-8")
