"""The tests of biclusters' eigengenes against what is known of the samples: ``traits.tsv``."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ordomics.arrays import Floats
from ordomics.io.tsv import read_tsv, write_tsv
from ordomics.results.survival import Survival
from ordomics.study.columns import Trait

TRAITS = "traits.tsv"

MAX_Q = 0.05
"""A test counts as a finding up to this q."""


class TraitTest(NamedTuple):
    """One bicluster's eigengene against one trait: a row of ``traits.tsv``.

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
        if it is higher in the class. For a number it is Spearman's correlation.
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


class ScoredSamples(NamedTuple):
    """What is known of the samples: eigengenes by bicluster id, the traits, and the tests."""

    scores: Mapping[int, Floats]
    traits: Sequence[Trait] = ()
    tests: Sequence[TraitTest] = ()
    survival: Survival | None = None


def write_trait_tests(path: Path, tests: Iterable[TraitTest]) -> None:
    write_tsv(path, TraitTest._fields, tests)


def read_trait_tests(path: Path) -> list[TraitTest]:
    lines = [list(line.values()) for line in read_tsv(path)]
    return msgspec.convert(lines, list[TraitTest], strict=False)
