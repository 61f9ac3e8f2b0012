"""MkDocs hooks: the command reference, and the pages that live at the repository's root."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from ordomics.cli import app

_ROOT = Path(__file__).parent.parent
_ROOT_PAGES = {"contributing.md": "CONTRIBUTING.md", "changelog.md": "CHANGELOG.md"}


def commands(group: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command with its full name, such as "sensor read"."""
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def command_reference() -> str:
    sections = []
    for name, command in commands():
        context = command.context_class(command, info_name=f"ordomics {name}", terminal_width=92)
        sections.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    path = page.file.src_uri
    if path == "commands.md":
        return f"{markdown}\n{command_reference()}"
    if path in _ROOT_PAGES:
        markdown = (_ROOT / _ROOT_PAGES[path]).read_text("utf-8").replace("](docs/", "](")
    for inside, outside in _ROOT_PAGES.items():
        markdown = re.sub(rf"\]\((\.\./)?{re.escape(outside)}", f"]({inside}", markdown)
    return markdown
