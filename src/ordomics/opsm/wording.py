"""What a run did, in sentences for a paper's methods section."""

from collections.abc import Sequence
from typing import NamedTuple

from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.opsm.settings import Groups, Steps, Thresholds
from ordomics.version import __version__

SIGNIFICANCE = (
    "log10 p bounds the chance that noise would give any bicluster this striking: -3 means at most "
    "1 in 1,000, and 0 means no evidence. It allows for the search over all orders, for each "
    "gene's and each condition's own level and spread, and for conditions that are near copies of "
    "each other. Only genes that follow the order exactly count, and ties and missing values "
    "never do. Genes and the other conditions are taken to be independent, so a batch effect, a "
    "time course or two probes of one gene can be significant too."
)

DISGUISED_TIES = (
    "{:,} cells look like low counts that were scaled by depth, or like missing values that were "
    "filled sample by sample. Both make a false order, so p-values do not count them. Raw counts "
    "and empty cells would avoid that."
)

_P_VALUES = (
    "P-values are binomial tails under a fitted model in which each gene and condition has its own "
    "level and spread, with a Bonferroni correction for all orders of conditions."
)


class Subject(NamedTuple):
    """What was searched, and how much was found."""

    matrix: Matrix
    gene: int | None
    n_found: int


_KINDS = {"closed": "All closed", "maximal": "All maximal", "all": "All"}


def mine_methods(subject: Subject, wanted: Thresholds, steps: Steps) -> str:
    columns = f"at least {wanted.min_cols}"
    if wanted.max_cols is not None:
        columns = f"{wanted.min_cols} to {wanted.max_cols}"
    return (
        f"{_KINDS[wanted.kind]} order-preserving biclusters of at least {wanted.min_rows} genes "
        f"and {columns} conditions were found by exact search {_where(subject)} {_steps(steps)}"
    )


def deep_methods(subject: Subject, wanted: Groups, steps: Steps) -> str:
    groups = f"All groups of {wanted.rows} genes that share an order of at least {wanted.min_cols}"
    if wanted.top is not None:
        groups = f"The {subject.n_found} groups of {wanted.rows} genes with the longest orders of"
    return f"{groups} conditions were found by exact search {_where(subject)} {_steps(steps)}"


def discover_methods(subject: Subject, top: int, steps: Steps) -> str:
    return (
        f"Up to {top} order-preserving biclusters were sought by heuristic search "
        f"{_where(subject)} {_steps(steps)} Biclusters with p at most 0.05, and at least five "
        "times the genes expected by chance, were kept unless better ones covered most of their "
        "cells. Genes that broke the order in at most a fifth of its conditions were added as near "
        "genes if they were significant on their own (p at most 0.05, corrected for the number of "
        "genes)."
    )


def replicate_notes(matrix: Matrix, groups: Sequence[Sequence[int]]) -> list[str]:
    if not groups:
        return []
    names = [" + ".join(matrix.columns[column] for column in group) for group in groups]
    return [
        "Some conditions are near copies of each other, so p-values do not take them for "
        f"independent evidence: {listed(names)}."
    ]


def _where(subject: Subject) -> str:
    matrix, gene = subject.matrix, subject.gene
    n_rows, n_cols = matrix.shape
    only = "" if gene is None else f" Only those that hold {matrix.rows[gene]} were sought."
    return (
        f"in a matrix of {n_rows:,} genes and {n_cols:,} conditions, with ordomics {__version__}."
        f"{only}"
    )


def _steps(steps: Steps) -> str:
    moves = "rose at every step, or fell at every step" if steps.mirror else "rose at every step"
    gap = f", by more than {steps.min_gap}" if steps.min_gap else ""
    ties = {"strict": "never counted as a step", "break": "were ordered by their columns' position"}
    missing = {"skip": "never counted as a step", "zero": "were set to zero"}
    return (
        f"A gene followed an order of conditions if its values {moves}{gap}. "
        f"Equal values {ties[steps.ties]}. Missing values {missing[steps.missing]}. {_P_VALUES}"
    )
