"""Simulated RNA-seq experiments with groups of replicates, and scores for what is found in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordomics import Biclusters

PATTERNS = ((0, 1, 2, 3), (0, 0, 1, 1), (0, 1, 1, 0), (0, 0, 0, 1), (0, 1, 0, 0))


class Experiment(NamedTuple):
    counts: pd.DataFrame
    samples: pd.DataFrame
    planted: list[set[str]]


def simulate(
    seed: int,
    patterns: Sequence[Sequence[float]] = PATTERNS,
    sizes: Sequence[int] = (3, 3, 3, 3),
    *,
    n_genes: int = 6000,
    n_planted: int | Sequence[int] = 150,
    dispersion: float = 0.03,
    batch_sd: float = 0,
    group_depths: Sequence[float] | None = None,
) -> Experiment:
    """Negative binomial counts. A pattern gives each group's number of roughly twofold steps.

    The dispersion varies among genes and is higher at low counts, and depths differ threefold.
    Planted genes start at a mean count of 30 or more. Any batch i holds each replicate i.
    """
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    batches = np.concatenate([np.arange(size) for size in sizes])
    genes = np.array([f"g{number}" for number in range(n_genes)])
    base = np.exp(random.normal(4, 2, n_genes))
    logs = random.normal(0, batch_sd, (n_genes, max(sizes)))[:, batches]
    planted, free = [], random.permutation(np.flatnonzero(base >= 30))
    for pattern, size in zip(patterns, np.broadcast_to(n_planted, len(patterns)), strict=True):
        rows, free = free[:size], free[size:]
        logs[rows] += random.uniform(0.85, 1.25, (size, 1)) * np.array(pattern)[groups]
        planted.append(set(genes[rows].tolist()))
    depths = random.uniform(0.5, 1.5, len(groups))
    depths *= 1 if group_depths is None else np.array(group_depths)[groups]
    shapes = 1 / ((dispersion + 0.3 / (base + 1)) * random.lognormal(-0.125, 0.5, n_genes))
    rates = random.gamma(shapes[:, None], base[:, None] * 2**logs * depths / shapes[:, None])
    names = [f"s{number}" for number in range(len(groups))]
    samples = {
        "sample": names,
        "time": [f"{group} h" for group in groups],
        "batch" if batch_sd else "replicate": [f"b{batch}" for batch in batches],
    }
    counts = pd.DataFrame(random.poisson(rates), genes, names)
    return Experiment(counts, pd.DataFrame(samples), planted)


def jaccards(result: Biclusters, planted: Sequence[set[str]]) -> list[float]:
    """Each planted set's Jaccard index with the bicluster that matches it best."""
    found = [set(each.genes) for each in result]
    return [max((len(a & b) / len(a | b) for b in found), default=0) for a in planted]


def false_share(result: Biclusters, planted: Sequence[set[str]]) -> float:
    """The share of the reported genes that were not planted; 0 if there are none."""
    found = {gene for each in result for gene in each.genes}
    return len(found.difference(*planted)) / max(len(found), 1)
