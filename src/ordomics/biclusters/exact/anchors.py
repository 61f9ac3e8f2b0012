"""The pairwise method of Xue et al.: each row in turn is the anchor, searched with its partners.

A *partner* is a later row that shares a long enough order with the anchor. The anchor and its
partners are its *neighbourhood*. A result belongs to its first row, so anchors share nothing.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.engine.deadline import check_time
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import WORK, Found, ResultBuffer, Shapes
from ordomics.engine.kernels.pair_screen import PairScreen
from ordomics.engine.kernels.ranks import Indices, Ranks, Shorts, gene_rows
from ordomics.engine.units import BUDGET, Cost, Outcome, Search, Unit, draw

_FIRST_ANCHOR = Unit((0,), (1,), 1.0)
"""The first anchor alone."""

_MAX_ANCHORS = 96
_SAMPLED_ANCHORS = 24
ANCHOR_WORK = 50_000  # Python's share of each anchor costs this many vector operations.
_WEIGHTED_OVERSAMPLING = 4


class Anchors:
    """The genes of a matrix as anchors. With mirror, a gene anchors by its upright row."""

    def __init__(self, ranks: Ranks, *, mirror: bool) -> None:
        self.ranks = ranks
        self.stride = 1 + mirror
        self.n_genes = ranks.n_rows // self.stride
        self.screen = PairScreen(ranks)

    def blocks(self) -> list[Unit]:
        """Divide the anchors into units. Early ones have more later rows, and larger shares."""
        work_per_anchor = self.ranks.n_rows * self.screen.work_per_pair
        size = int(np.clip(BUDGET // max(work_per_anchor, 1), 4, _MAX_ANCHORS))
        edges = np.append(np.arange(0, self.n_genes, size), self.n_genes)
        shares = -np.diff((1 - edges / max(self.n_genes, 1)) ** 2)
        return [
            Unit((int(first),), (int(stop),), float(share))
            for first, stop, share in zip(edges[:-1], edges[1:], shares, strict=True)
        ]

    def later_lengths(self, genes: range) -> Shorts:
        """Return anchors x the rows from the first anchor on. Only later genes have a length."""
        rows = self.stride * np.array(genes, np.int64)
        lengths = self.screen.lengths(rows, range(rows[0], self.ranks.n_rows))
        own = np.arange(len(genes) * self.stride) // self.stride
        lengths[:, : len(own)] *= own > np.arange(len(genes))[:, None]
        return lengths

    def screen_work(self, genes: range) -> float:
        """The work of `later_lengths` for these anchors."""
        n_later = self.ranks.n_rows - self.stride * genes.start
        return len(genes) * n_later * self.screen.work_per_pair

    def neighbourhoods(self, genes: range, min_cols: int, min_rows: int) -> Iterator[Indices]:
        """Yield, for each anchor with enough partners, its row and then theirs."""
        lengths = self.later_lengths(genes)
        for index in np.flatnonzero((lengths.max(axis=1) >= min_cols) | (min_rows == 1)):
            partners = np.flatnonzero(lengths[index] >= min_cols) + self.stride * genes.start
            if len(partners) + 1 >= min_rows:
                yield np.concatenate(([self.stride * genes[index]], partners))


class GeneSubset(NamedTuple):
    """The genes that take part in a search."""

    ranks: Ranks
    mirror: bool
    genes: Indices
    has_required_gene: bool
    """Whether every result must hold the first of ``genes``."""
    weights: NDArray[np.float64] | None = None
    """A `PairScan`'s guess at the share of the results that each of ``genes`` anchors."""

    @property
    def rows(self) -> Indices:
        return gene_rows(self.genes, mirror=self.mirror)

    def among(self, is_kept: NDArray[np.bool_]) -> "GeneSubset":
        """Keep these genes. A subset that lacks the required gene has no bicluster, so is empty."""
        is_kept = is_kept & (not self.has_required_gene or is_kept[:1].all())
        weights = None if self.weights is None else self.weights[is_kept]
        return self._replace(genes=self.genes[is_kept], weights=weights)

    def with_partners(self, scan: "PairStatistics", min_rows: int, min_cols: int) -> "GeneSubset":
        """Keep the genes that a scan of this subset has shown to have a partner, and weigh them."""
        weighted = self._replace(weights=scan.weights(min_rows, min_cols))
        return weighted.among(scan.best_pair >= min_cols)

    def longest(self) -> Shorts:
        """The length of each gene's longest order."""
        return self.ranks.longest()[:: 1 + self.mirror][self.genes]

    def reaching(self, min_cols: int) -> "GeneSubset":
        """Keep the genes that follow any order of ``min_cols`` columns."""
        return self.among(self.longest() >= min_cols)


def all_genes(ranks: Ranks, *, mirror: bool, required: int | None = None) -> GeneSubset:
    """Every gene. A required one comes first, so that it is the only anchor that is needed."""
    genes = np.arange(ranks.n_rows // (1 + mirror))
    if required is not None:
        genes = np.concatenate(([required], np.delete(genes, required)))
    return GeneSubset(ranks, mirror, genes, required is not None)


class AnchorSearch(Search):
    """A search whose paths start with the anchor."""

    def __init__(self, subset: GeneSubset, *, min_rows: int, min_cols: int) -> None:
        self._labels, self._has_required_gene, self._weights = (
            subset.rows,
            subset.has_required_gene,
            subset.weights,
        )
        self._anchors = Anchors(subset.ranks.take(self._labels), mirror=subset.mirror)
        self._min_rows, self._min_cols = min_rows, min_cols

    def units(self) -> list[Unit]:
        blocks = self._anchors.blocks()
        return [_FIRST_ANCHOR] if self._has_required_gene and blocks else blocks

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        output, n_walked, rest = self._make_buffer(), 0, []
        genes = range(unit.start[0], unit.stop[0])
        for neighbourhood in self._neighbourhoods(genes):
            gene, width = int(neighbourhood[0]) // self._anchors.stride, self._width(neighbourhood)
            if n_walked and output.is_half_spent():
                rest = unit.rest([gene], width)
                break
            n_walked += 1
            if path := self._walk(neighbourhood, unit.below(gene, width), output):
                rest = unit.rest([gene, *path], width)
                break
        work = self._anchors.screen_work(genes) + n_walked * ANCHOR_WORK + output.used[WORK]
        return Outcome(self._results(output), rest, float(work))

    def cost(self, oversampling: int = 1, enough: float = np.inf) -> Cost:
        """Estimate the cost from a sample of anchors, stopping once the work passes ``enough``."""
        anchors = self._anchors
        n_anchors = min(anchors.n_genes, 1) if self._has_required_gene else anchors.n_genes
        cost = Cost(n_anchors * anchors.ranks.n_rows / 2 * anchors.screen.work_per_pair)
        weights = np.ones(n_anchors)
        if self._weights is not None:
            weights, oversampling = self._weights, max(oversampling, _WEIGHTED_OVERSAMPLING)
        for gene, times in zip(*draw(weights, oversampling * _SAMPLED_ANCHORS, 0.5), strict=True):
            if cost.work > enough:
                break
            check_time()
            for neighbourhood in self._neighbourhoods(range(gene, gene + 1)):
                cost = cost.plus(self._anchor_cost(neighbourhood, oversampling), times)
        return cost

    def _neighbourhoods(self, genes: range) -> Iterator[Indices]:
        return self._anchors.neighbourhoods(genes, self._min_cols, self._min_rows)

    def _results(self, output: ResultBuffer) -> Found | Shapes:
        return output.found()

    @abstractmethod
    def _make_buffer(self) -> ResultBuffer:
        """Make room for the results of one unit."""

    @abstractmethod
    def _anchor_cost(self, neighbourhood: Indices, oversampling: int) -> Cost:
        """Estimate the cost of one anchor."""

    @abstractmethod
    def _width(self, neighbourhood: Indices) -> int:
        """The most children that a node below this anchor has."""

    @abstractmethod
    def _walk(self, neighbourhood: Indices, unit: Unit, output: ResultBuffer) -> list[int]:
        """Search one anchor. Return the path at which the buffer was spent, or [] at the end."""


class PairStatistics(NamedTuple):
    """What a scan of all pairs says about each gene."""

    best_pair: Shorts
    """For each gene, a bound on the longest order that it shares with another."""
    n_partners: NDArray[np.int32]
    """Genes x lengths: the later rows that share so long an order. Shorter lengths than the scan's
    least have the count of that one."""

    def weights(self, min_rows: int, min_cols: int) -> NDArray[np.float64]:
        """A guess at each anchor's share of the results.

        An even sample would miss the few anchors with very many partners, or with very close ones.
        """
        has_enough = self.n_partners[:, min_cols:] >= min_rows - 1
        closeness, is_anchor = has_enough.sum(axis=1), has_enough[:, 0]
        doublings = np.maximum(closeness - closeness.max(initial=0), -100).astype(np.float64)
        guesses = is_anchor * self.n_partners[:, min_cols], is_anchor * 2**doublings
        return np.sum([guess / max(guess.sum(), 1) for guess in guesses], axis=0)


class PairScan(Search):
    """One pass over all pairs of genes, which tells what each gene can take part in.

    A unit's statistics start at its first gene. Partners are counted only if ``min_cols`` is given.
    """

    result_type = PairStatistics

    def __init__(self, subset: GeneSubset, min_cols: int | None = None) -> None:
        self._anchors = Anchors(subset.ranks.take(subset.rows), mirror=subset.mirror)
        self._has_required_gene, self._min_cols = subset.has_required_gene, min_cols
        self._n_lengths = int(subset.ranks.longest().max(initial=0)) + 1 if min_cols else 0

    def units(self) -> list[Unit]:
        return [_FIRST_ANCHOR] if self._has_required_gene else self._anchors.blocks()

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        genes = range(unit.start[0], unit.stop[0])
        lengths = self._anchors.later_lengths(genes)
        own_best, n_anchors = lengths.max(axis=1), len(lengths)
        best = lengths.max(axis=0).reshape(-1, self._anchors.stride).max(axis=1)
        best[:n_anchors] = np.maximum(best[:n_anchors], own_best)
        counts = np.zeros((n_anchors, self._n_lengths), np.int32)
        for anchor in np.flatnonzero(own_best >= (self._min_cols or np.inf)):
            passed = lengths[anchor][lengths[anchor] >= self._min_cols]
            counts[anchor] = np.bincount(passed, minlength=self._n_lengths)
        n_partners = counts[:, ::-1].cumsum(axis=1, dtype=np.int32)[:, ::-1]
        return Outcome(PairStatistics(best, n_partners), [], self._anchors.screen_work(genes))

    def cost(self, oversampling: int = 1) -> Cost:
        n_anchors = 1 if self._has_required_gene else self._anchors.n_genes / 2
        return Cost(n_anchors * self._anchors.ranks.n_rows * self._anchors.screen.work_per_pair)

    def statistics(self, executor: Executor) -> PairStatistics:
        """Run the scan."""
        size = self._anchors.n_genes
        whole = PairStatistics(
            np.zeros(size, np.int16), np.zeros((size, self._n_lengths), np.int32)
        )

        def take(unit: Unit, found: PairStatistics) -> None:
            later = whole.best_pair[unit.start[0] :]
            np.maximum(later, found.best_pair, out=later)
            whole.n_partners[unit.start[0] : unit.stop[0]] = found.n_partners

        executor.progress.start("Screening pairs of rows")
        executor.search(self, take)
        return whole
