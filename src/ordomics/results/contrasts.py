"""The differences between pairs of groups, gene by gene: ``contrasts.tsv``."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats, Ints
from ordomics.io.matrix import Matrix
from ordomics.io.tsv import Cell, read_tsv, write_tsv
from ordomics.stats import shortened

CONTRASTS = "contrasts.tsv"


class Contrast(NamedTuple):
    """One group against its reference. The genes come by rising p."""

    name: str
    rows: Ints
    """The genes' rows in the result's matrix."""
    changes: Floats
    errors: Floats
    p: Floats
    q: Floats
    is_on_off: Flags
    """Whether one of the two groups lacks the gene, and stands at its detection limit."""
    is_fold: bool = True
    """Values that have no logs give plain differences, under a heading of their own."""

    def counts(self, fdr: float) -> tuple[int, int]:
        """How many genes go up, and how many down."""
        changes = self.changes[self.q <= fdr]
        return int((changes > 0).sum()), int((changes < 0).sum())


def contrast_header(contrasts: Sequence[Contrast]) -> list[str]:
    change = "log2_fold_change" if all(each.is_fold for each in contrasts) else "difference"
    return ["gene", "symbol", "contrast", change, "se", "p", "q", "on_off"]


def contrast_lines(contrasts: Sequence[Contrast], matrix: Matrix) -> Iterator[list[Cell]]:
    return (
        [matrix.rows[row], matrix.symbols[row], name, shortened(change), shortened(error), *others]
        for name, *columns, _ in contrasts
        for row, change, error, *others in zip(*(each.tolist() for each in columns), strict=True)
    )


def write_contrasts(folder: Path, contrasts: Sequence[Contrast], matrix: Matrix) -> None:
    write_tsv(folder / CONTRASTS, contrast_header(contrasts), contrast_lines(contrasts, matrix))


def read_contrasts(folder: Path, matrix: Matrix) -> list[Contrast]:
    if not (folder / CONTRASTS).exists():
        return []
    row_of, contrasts = {gene: row for row, gene in enumerate(matrix.rows)}, []
    for name, (first, *others) in groupby(read_tsv(folder / CONTRASTS), itemgetter("contrast")):
        genes, _, _, *numbers, flags = zip(*(e.values() for e in (first, *others)), strict=True)
        changes, errors, p, q = np.array(numbers, np.float64)
        rows, is_on_off = np.array([row_of[gene] for gene in genes]), np.array(flags) == "True"
        contrasts.append(
            Contrast(name, rows, changes, errors, p, q, is_on_off, "difference" not in first)
        )
    return contrasts
