"""Whether each bicluster holds in another cohort: ``preservation.tsv``."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ordomics.io.tsv import read_tsv, write_tsv
from ordomics.results.legacy.folders import migrate_preservation

PRESERVATION = "preservation.tsv"


class Preservation(NamedTuple):
    """One row of ``preservation.tsv``. The numbers of a test that was not made are None."""

    bicluster: int
    n_genes_found: int
    coherence: float | None = None
    """The mean Spearman correlation between the members, with the mirrored ones turned over."""
    p: float | None = None
    q: float | None = None
    expected: float | None = None
    """The mean coherence of the random gene sets."""
    n_genes: int = 0
    reason: str = ""
    """Why the bicluster has no score, or no test."""
    preserved: bool | None = None
    """Whether q is small, and the coherence is also well above the expected one."""


def write_preservation(path: Path, rows: Iterable[Preservation]) -> None:
    write_tsv(path, Preservation._fields, rows)


def read_preservation(path: Path) -> list[Preservation]:
    def number(cell: str) -> float | None:
        return float(cell) if cell else None

    return [
        Preservation(
            int(row["bicluster"]),
            int(row["n_genes_found"]),
            number(row["coherence"]),
            number(row["p"]),
            number(row["q"]),
            number(row["expected"]),
            int(row["n_genes"]),
            row["reason"],
            row["preserved"] == "True" if row["preserved"] else None,
        )
        for row in map(migrate_preservation, read_tsv(path))
    ]
