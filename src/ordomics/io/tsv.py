"""The tables of a result, which are meant for a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from os import PathLike
from pathlib import Path

Cell = str | int | float | None

# Text that already starts with apostrophes gets one more, so that `unescape` is exact.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_MAX_CHARACTERS = 32_000


def write_tsv(
    path: str | PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> None:
    """Write a table in which text is never a formula, and None and NaN are empty cells."""
    lines = list(map(_line, chain([header], rows)))
    # Excel needs a byte-order mark to see UTF-8. Shell tools stumble on it, so ASCII has none.
    encoding = "utf-8" if all(map(str.isascii, lines)) else "utf-8-sig"
    with Path(path).open("w", encoding=encoding, newline="") as file:
        file.writelines(lines)


def read_tsv(path: Path) -> Iterator[dict[str, str]]:
    """Read what `write_tsv` wrote. Every cell stays text, since a sample may be called 007."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield {unescape(heading): unescape(cell) for heading, cell in row.items()}


def unescape(text: str) -> str:
    """Take off the apostrophe that `write_tsv` puts before a would-be formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _line(row: Sequence[Cell]) -> str:
    cells = [
        _spell(cell) if isinstance(cell, str) else "" if cell is None or cell != cell else str(cell)
        for cell in row
    ]
    return "\t".join(cells) + "\n"


@lru_cache(256)  # Most of a table's texts are a few words, many times over.
def _spell(cell: str) -> str:
    if _FORMULA.match(cell):
        cell = "'" + cell
    if '"' in cell or "\t" in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell


def list_cell(names: Sequence[str], whole_file: str) -> str:
    """Names in one cell. Excel breaks a table whose cells have over 32,767 characters."""
    text = ", ".join(names)
    if len(text) <= _MAX_CHARACTERS:
        return text
    start = text[:_MAX_CHARACTERS].rpartition(", ")[0]
    return f"{start}, ... (cut to fit a cell: {whole_file} has all {len(names)})"
