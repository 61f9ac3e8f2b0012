"""The manual's pages, and the examples in them."""

import re
import shlex

from tests.conftest import ROOT

DOCS = ROOT / "docs"
TUTORIALS = sorted((DOCS / "tutorials").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def fenced_blocks(page):
    """The language and text of each block."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def command_lines(page):
    """The words after `ordomics`, in code blocks and in inline code."""
    text = page.read_text("utf-8").replace("\\\n", " ")
    blocks = "\n".join(code for kind, code in fenced_blocks(page) if kind in ("sh", "bash"))
    lines = re.findall(r"^ {4}(?:uv run )?ordomics (.+)", text, re.MULTILINE)
    lines += re.findall(r"^(?:uv run )?ordomics (.+)", blocks, re.MULTILINE)
    lines += re.findall(r"`(?:uv run )?ordomics ([^`]+)`", text)
    return [shlex.split(line, comments=True) for line in lines]
