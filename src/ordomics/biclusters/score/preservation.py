"""Whether a bicluster's genes still move together in another matrix, more than like genes do."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from math import comb, isqrt, log
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordomics.arrays import Floats, Sparse, dense
from ordomics.engine.kernels.rankings import sum_rows
from ordomics.prepare.counts import has_dropouts
from ordomics.results.preservation import Preservation
from ordomics.results.traits import MAX_Q
from ordomics.scores.ranks import leads
from ordomics.stats import SMALLEST_P

MIN_SAMPLES = 4
_MIN_EXCESS = 0.1
"""Coherence is the share of each gene's variance that the set has in common. A tenth is a loading
of about 0.3, the usual least for counting a variable towards a factor."""
_MIN_EXCESS_IN_CELLS = 0.05
"""Counting noise leaves modules of cells about half as coherent as those of cohorts."""

METHODS = (
    "A bicluster's coherence is the mean Spearman correlation between its genes in the new "
    "samples, with the mirrored genes turned over. It was compared with that of at least 999 "
    "random gene sets of the same size and signs, matched for the genes' mean and standard "
    "deviation. Beyond the best random set, the one-sided p-value was extrapolated by a Pareto "
    "tail. Benjamini and Hochberg's correction was applied over the biclusters. A bicluster "
    f"was called preserved if q was at most {MAX_Q}, and its coherence at least {_MIN_EXCESS} "
    f"({_MIN_EXCESS_IN_CELLS} in single cells) above the mean of the random sets. Identical rows "
    "counted once."
)

_MIN_SETS = 999
_MAX_SETS = 19_999
_GENES_DRAWN = 100_000
_SETS_AT_ONCE = 2000
_TAIL_SETS = 100
_MIN_STRATUM = 50
_MAX_BINS = 8
_MAX_DIMENSIONS = 512
_CELLS_AT_ONCE = 2**20


class Coherence(NamedTuple):
    """That of one gene set, with the mean of the random sets and the p-value."""

    observed: float
    expected: float
    p: float


def min_excess(values: Floats | Sparse) -> float:
    """How far a preserved bicluster's coherence lies above that of random sets, at least."""
    return _MIN_EXCESS_IN_CELLS if has_dropouts(values) else _MIN_EXCESS


def is_preserved(row: Preservation, excess: float) -> bool | None:
    """With many genes or samples, any trace of agreement has a small p. None means no test."""
    if row.q is None or row.coherence is None or row.expected is None:
        return None
    return row.q <= MAX_Q and round(row.coherence - row.expected, 4) >= excess


class GenePool:
    """The genes of a matrix, from which random sets are drawn.

    The mean correlation in a set follows from the length of the sum of its genes' unit vectors, so
    no pair is ever visited. Many samples are folded into fewer dimensions with random signs, which
    keeps such lengths nearly. Real and random sets are folded alike, so the test stays fair.
    """

    def __init__(self, values: Floats | Sparse, seed: int, threads: int) -> None:
        self._values, self._seed = values, seed
        n_genes, n_samples = values.shape
        self._step = max(1, _CELLS_AT_ONCE // n_samples)
        rng = np.random.default_rng(seed)
        signs = rng.choice([-1.0, 1.0], n_samples)
        places = np.arange(n_samples), rng.permutation(n_samples) % _MAX_DIMENSIONS
        self._fold = sparse.csr_array((signs, places))
        self._weights = rng.normal(size=n_samples)
        with ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(self._describe, range(0, n_genes, self._step)))
        self._vectors, self._levels, self._spreads, keys = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self.varies = np.count_nonzero(self._vectors, axis=1) > 0
        _, firsts, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        self.original = firsts[copy_of]
        """For each row, the first one with the same values."""
        self.genes = np.unique(self.original[self.varies])
        """The rows from which sets are drawn."""
        self._strata = {n: list(self._stratified(n)) for n in range(1, _MAX_BINS + 1)}

    def _describe(self, first: int) -> tuple[np.ndarray, Floats, Floats, Floats]:
        block = dense(self._values[first : first + self._step])
        is_known = np.isfinite(block)
        n_known = np.maximum(is_known.sum(axis=1), 1)
        levels = np.sum(block, axis=1, where=is_known) / n_known
        spreads = np.sum((block - levels[:, None]) ** 2, axis=1, where=is_known) / n_known
        keys = np.sum(block * self._weights, axis=1, where=is_known)
        vectors = _unit(_unit_ranks(block) @ self._fold).astype(np.float32, order="C")
        return vectors, levels, spreads, keys

    def test(self, genes: np.ndarray, signs: np.ndarray, number: int) -> Coherence:
        """Test two or more genes that vary. ``number`` keeps the draws of each test its own."""
        rng, size = np.random.default_rng([self._seed, number]), len(genes)
        n_sets = int(np.clip(_GENES_DRAWN // size, _MIN_SETS, _MAX_SETS))
        sets, log_choices = np.empty((n_sets, size), np.int32), 0.0
        n_bins = int(np.clip(isqrt(len(self.genes) // max(_MIN_STRATUM, size)), 1, _MAX_BINS))
        for stratum in self._strata[n_bins]:
            if n_own := int((is_own := np.isin(genes, stratum, kind="table")).sum()):
                sets[:, is_own] = _draw(stratum, n_own, n_sets, rng)
                log_choices += log(comb(len(stratum), n_own))
        [observed], null = self._lengths(genes[None], signs), self._lengths(sets, signs)
        # Sums in another order differ in their last digits, and the same set must count as a tie.
        n_as_high = np.count_nonzero(null >= observed * (1 - 1e-4))
        p = (int(n_as_high) + 1) / (n_sets + 1)
        if not n_as_high:
            # Chance would draw these very genes now and then, so p is no lower than that.
            p = min(p, max(_pareto_tail(null, observed), np.exp(-log_choices), SMALLEST_P))
        total = sum(
            signs[first : first + self._step]
            @ _unit_ranks(dense(self._values[genes[first : first + self._step]]))
            for first in range(0, size, self._step)
        )
        lengths = np.array([np.sum(np.square(total)), null.mean()])
        coherence, expected = ((lengths - size) / (size * (size - 1))).tolist()
        return Coherence(coherence, expected, float(p))

    def _stratified(self, n_bins: int) -> Iterator[np.ndarray]:
        """Genes of like level and spread. Those near a floor, or with a wide range, agree more."""
        genes = self.genes
        for alike in np.array_split(genes[np.argsort(self._levels[genes], kind="stable")], n_bins):
            by_spread = alike[np.argsort(self._spreads[alike], kind="stable")]
            yield from np.array_split(by_spread, n_bins)

    def _lengths(self, sets: np.ndarray, signs: np.ndarray) -> Floats:
        """The squared length of each set's signed sum."""
        lengths = []
        for part in np.array_split(sets, len(sets) // _SETS_AT_ONCE + 1):
            weights = np.tile(signs.astype(np.float32), len(part))
            starts = np.arange(len(part) + 1) * len(signs)
            sums = np.zeros((len(part), self._vectors.shape[1]), np.float32)
            sum_rows(self._vectors, part.ravel().astype(np.int64), weights, starts, sums)
            lengths.append(np.einsum("ij,ij->i", sums, sums))
        return np.concatenate(lengths, dtype=np.float64)


def _unit_ranks(block: Floats) -> Floats:
    return _unit(np.array([leads(gene) for gene in block]))


def _unit(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def _draw(genes: np.ndarray, size: int, n_sets: int, rng: np.random.Generator) -> np.ndarray:
    """Sets without repeats. Each shuffle of the genes is dealt into as many as it can fill."""
    n_each = len(genes) // size
    shuffles = rng.permuted(np.tile(genes, (-(-n_sets // n_each), 1)), axis=1)
    return shuffles[:, : n_each * size].reshape(-1, size)[:n_sets]


def _pareto_tail(null: Floats, observed: float) -> float:
    """Hill's estimate. Sums of squares have a lighter tail, so it errs on the high side."""
    threshold, *tail = np.sort(null)[-_TAIL_SETS - 1 :]
    if not 0 < threshold < tail[-1]:
        return 1.0
    index = 1 / np.log(np.array(tail) / threshold).mean()
    return float(_TAIL_SETS / len(null) * (threshold / observed) ** index)
