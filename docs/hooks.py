"""An MkDocs hook for the pages that live at the repository's root."""

import re
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parent.parent
_ROOT_PAGES = {"contributing.md": "CONTRIBUTING.md", "changelog.md": "CHANGELOG.md"}


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    path = page.file.src_uri
    if path in _ROOT_PAGES:
        markdown = (_ROOT / _ROOT_PAGES[path]).read_text("utf-8").replace("](docs/", "](")
    for inside, outside in _ROOT_PAGES.items():
        markdown = re.sub(rf"\]\((\.\./)?{re.escape(outside)}", f"]({inside}", markdown)
    return markdown
