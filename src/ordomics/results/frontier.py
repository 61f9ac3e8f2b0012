"""The frontier of `mine` with ``top``: the most rows that an order of each length has."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ordomics.io.tsv import read_tsv, write_tsv

FRONTIER = "frontier.tsv"


class Length(NamedTuple):
    """What is known of the orders of one length, in the matrix and in noise like it."""

    n_cols: int
    n_rows: int
    """The most rows of any order that was found, or 0 if none was."""
    proven: bool
    """Whether no order that was left out has more rows than one that is listed."""
    upper_bound: int
    """No order of this length has more rows."""
    noise_rows: int = 0
    noise_proven: bool = False
    log10_p: float | None = None
    """The smallest among the orders with the most rows. Older results have none."""

    @property
    def is_significant(self) -> bool:
        return self.log10_p is not None and self.log10_p <= math.log10(0.05)


def write_frontier(path: Path, frontier: Sequence[Length]) -> None:
    write_tsv(path, Length._fields, frontier)


def read_frontier(folder: Path) -> list[Length]:
    """Read a result's frontier. Only `mine` with ``top`` has one."""
    if not (folder / FRONTIER).exists():
        return []
    lines = [list(line.values()) for line in read_tsv(folder / FRONTIER)]
    return msgspec.convert(lines, list[Length], strict=False)
