"""The tests of biclusters' scores against what is known of the samples: ``traits.tsv``."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ordomics.io.tsv import write_tsv
from ordomics.results.spot_tables import read_rows

TRAITS = "traits.tsv"

MAX_Q = 0.05
"""A test counts as a finding up to this q."""


class TraitTest(NamedTuple):
    """One bicluster's score against one trait: a row of ``traits.tsv``.

    Attributes
    ----------
    bicluster : int
        The bicluster's id.
    trait : str
        The heading of the annotation.
    level : str
        The class that is compared with all other samples. It is empty for a number.
    effect : float
        From -1 to 1. For a class it is the rank-biserial correlation, 2 AUC - 1, and is positive
        if the class scores higher. For a number it is Spearman's correlation.
    p : float
        The two-sided p-value.
    q : float
        `p` after Benjamini and Hochberg's correction over all the tests of the result.
    """

    bicluster: int
    trait: str
    level: str
    effect: float
    p: float
    q: float


def write_trait_tests(path: Path, tests: Iterable[TraitTest]) -> None:
    write_tsv(path, TraitTest._fields, tests)


def read_trait_tests(path: Path) -> list[TraitTest]:
    return [
        TraitTest(
            int(row["bicluster"]),
            row["trait"],
            row["level"],
            float(row["effect"]),
            float(row["p"]),
            float(row["q"]),
        )
        for row in read_rows(path)
    ]
