"""What the formats of delimited text have in common."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ordomics.io.body import Body
from ordomics.io.layout import Line, Outline, read_lines
from ordomics.io.table import Table

HEAD_LINES = 200
LEFT = r'[\s,;|"]*'
"""What a spreadsheet may put before the first word of a line."""
BETWEEN = r'[ "]*(?P<delimiter>[\t,;|])[\s,;|"]*'
"""What it may put between two words."""

_CHARACTERS_TO_JUDGE_BY = 2000


class Dialect:
    """A file's format, as its first lines show it."""

    name: str
    delimiter: str
    outline: Outline

    def finish(self, table: Table, body: Body) -> Table:
        """Check the rows against what the file declares, and add what else it says."""
        return table


def find_signature(
    signature: re.Pattern[str], texts: Sequence[str]
) -> tuple[int, re.Match[str]] | None:
    """The index of the first line that starts with the signature, and the match."""
    for index, text in enumerate(texts[:HEAD_LINES]):
        if match := signature.match(text, 0, _CHARACTERS_TO_JUDGE_BY):
            return index, match
    return None


def lines_from(index: int, texts: Sequence[str], delimiter: str, origin: str) -> Iterator[Line]:
    return islice(read_lines(texts[index:], index + 1, delimiter, origin), HEAD_LINES)
