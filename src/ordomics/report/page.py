"""The shell of every report: one HTML file that holds its own styles, scripts and data."""

import base64
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ordomics.results.folder import RUN_FILE
from ordomics.results.records import RunRecord
from ordomics.stats import SMALLEST_P

_FOLDER = Path(__file__).parent
CELLS_SCRIPT = _FOLDER / "static" / "cells.js"
_TABLE_SUFFIXES = (".tsv", ".parquet", ".gmt", ".json")
_INTRODUCTION: ContextVar[tuple[Mapping[str, str], str]] = ContextVar("introduction")


@contextmanager
def introducing(links: Mapping[str, str], story: str = "") -> Iterator[None]:
    """The pages that are written meanwhile open with a story, and link to these relative paths."""
    token = _INTRODUCTION.set((links, story))
    try:
        yield
    finally:
        _INTRODUCTION.reset(token)


def write_page(
    path: str | os.PathLike[str], template: str, *, run: RunRecord, **context: Any
) -> None:
    """Write a template that extends ``base.html``, which also needs ``data``."""
    # A record lists its files once it is published. Until then they lie beside the page.
    files = run.files or [each.name for each in Path(path).parent.iterdir()]
    names = {name.partition("/")[0] for name in files} - {RUN_FILE}
    tables = sorted(name for name in names if name.endswith(_TABLE_SUFFIXES))
    links, story = _INTRODUCTION.get(({}, ""))
    context |= {"run": run, "tables": tables, "links": {**links, **run.links}, "story": story}
    pieces = _environment().get_template(template).generate(context)
    # A file name that is not valid Unicode reaches Python with lone surrogates in it.
    with Path(path).open("w", encoding="utf-8", errors="replace", newline="\n") as page:
        page.writelines(pieces)


def render_fragment(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def paragraphs_html(*lines: str) -> str:
    """What a notebook shows of a result that has no table of its own."""
    return render_fragment("summary.html", lines=lines)


def script_json(data: Any) -> Markup:
    """JSON for a script element. With no ``<`` in it, no text can end the element."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


def pack(numbers: NDArray[Any]) -> str:
    """An array for ``unpack`` in page.js. Unlike JSON it keeps NaN and infinities, and is quick.

    Integers must not be negative.
    """
    largest = np.inf if numbers.dtype.kind == "f" else numbers.max(initial=0)
    code = "u2" if largest < 2**16 else "u4" if largest < 2**32 else "f8"
    return f"{code}:{base64.b64encode(numbers.astype(f'<{code}').tobytes()).decode()}"


@cache
def _environment() -> Any:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(static=_static, plotly_js=_plotly_js)
    environment.filters.update(
        script_json=script_json,
        thousands="{:,}".format,
        counted=counted,
        file_name=lambda path: Path(path).name,
        setting=_setting,
    )
    return environment


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "gene"), counted(1200, "gene")
    ('1 gene', '1,200 genes')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def p_text(p: float) -> str:
    """A p-value, rounded up to two digits so that it never looks stronger than it is.

    >>> p_text(0.05), p_text(0.0501), p_text(1.21e-30), p_text(1.0), p_text(0.0)
    ('0.05', '0.051', '1.3e-30', '1', '<1e-300')
    """
    if p < SMALLEST_P:
        return f"<{SMALLEST_P}"
    rounded = float(_rounded(p, 2, ROUND_CEILING))
    return f"{rounded:.1e}" if rounded < 0.001 else f"{rounded:g}"


def fold_text(fold: float) -> str:
    """A fold enrichment, rounded down to three digits.

    >>> fold_text(1.999), fold_text(2.3), fold_text(1234.5)
    ('1.99', '2.3', '1230')
    """
    return f"{float(_rounded(fold, 3, ROUND_FLOOR)):g}"


def _rounded(number: float, digits: int, rounding: str) -> Decimal:
    # The number is cut to twelve digits first, or binary noise would round 0.05 up to 0.051.
    return Context(prec=digits, rounding=rounding).create_decimal(f"{number:.12g}")


def _setting(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) and Path(value).is_absolute():  # Folders may name their user.
        return Path(value).name
    if isinstance(value, list | tuple):
        return ", ".join(map(_setting, value)) or "not set"
    return "not set" if value is None else str(value)


def _static(name: str) -> Markup:
    return Markup((_FOLDER / "static" / name).read_text(encoding="utf-8"))


def _plotly_js() -> Markup:
    # Plotly's own get_plotlyjs reads this file, but its imports take longer than a whole report.
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("Reports need Plotly: pip install plotly", name="plotly")
    script = Path(package.origin).parent / "package_data" / "plotly.min.js"
    return Markup(script.read_bytes().decode())
