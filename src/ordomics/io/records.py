"""Lines of delimited text as records, with the delimiter found and the quotes resolved."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ordomics.errors import InputError
from ordomics.io.cells import is_number

SEPARATOR = "\0"
"""Stands between a record's cells. Text files do not hold it, so it needs no quoting."""

Record = tuple[int, str]
"""A line number, and that line's cells in one string: far faster than a string for each."""

DELIMITERS = "\t;,| "
_CHARACTERS_TO_JUDGE_BY = 2000


def find_delimiter(lines: Sequence[str]) -> str:
    """The first of the usual delimiters that sets a number apart in most lines that have one."""
    starts = [line[:_CHARACTERS_TO_JUDGE_BY] for line in lines if not line.startswith("# ")]
    scores = {mark: sum(_has_number(line, mark) for line in starts) for mark in DELIMITERS}
    if not any(scores.values()):
        return max(DELIMITERS[:-1], key="".join(starts).count)
    best = max(scores.values())
    return next(mark for mark, score in scores.items() if 2 * score > best)


def read_records(lines: Iterable[str], start: int, delimiter: str, origin: str) -> Iterator[Record]:
    """The records that hold anything but blanks. `start` is the first line's number."""
    numbered = enumerate(lines, start)
    blanks = f"{SEPARATOR} \t\xa0\x1a"  # DOS ends a file with Ctrl-Z.
    for number, line in numbered:
        if '"' in line or delimiter == " ":
            try:
                text = SEPARATOR.join(_split(line, delimiter, numbered))
            except csv.Error as error:
                raise InputError(
                    f'{origin}, line {number}: a quotation mark (") opens a cell and is not '
                    f"closed at that cell's end ({error}). Close it or remove it."
                ) from error
        else:
            text = line.rstrip("\r\n").replace(delimiter, SEPARATOR)
        if text.lstrip(blanks):
            yield number, text


def _split(line: str, delimiter: str, following: Iterable[tuple[int, str]]) -> list[str]:
    if line.count('"') % 2 == 0:
        return split_line(line, delimiter)
    # A cell may run on. Be strict, or two stray quotes would swallow the rows between them.
    lines = chain([line], (text for _, text in following))
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))


def split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip(" \r\n")], delimiter=delimiter, skipinitialspace=True))


def _has_number(line: str, delimiter: str) -> bool:
    return any(map(is_number, split_line(line, delimiter)[1:]))
