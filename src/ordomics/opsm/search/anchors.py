"""The paper's pairwise method: each row in turn is the anchor, searched with its partners.

A partner is a later row that shares a long enough order with the anchor. A result belongs to its
first row, so anchors share nothing.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.pair_screen import PairScreen
from ordomics.opsm.kernels.ranks import Indices, Ranks, Shorts, gene_rows
from ordomics.opsm.kernels.walk import Output
from ordomics.opsm.search.units import BUDGET, Cost, Outcome, Search, Unit, draw

LEAD_UNIT = Unit((0,), (1,), 1.0)
"""The first anchor alone."""

_MOST_ANCHORS = 96
_SAMPLED_ANCHORS = 24
_SURVEYED_CARE = 4


class Anchors:
    """Anchors are counted in genes. With mirror a gene is two rows, and anchors are upright."""

    def __init__(self, ranks: Ranks, *, mirror: bool) -> None:
        self.ranks = ranks
        self.stride = 1 + mirror
        self.n_genes = ranks.n_rows // self.stride
        self.screen = PairScreen(ranks)

    def blocks(self) -> list[Unit]:
        work_per_anchor = self.ranks.n_rows * self.screen.work_per_pair
        size = int(np.clip(BUDGET // max(work_per_anchor, 1), 4, _MOST_ANCHORS))
        edges = np.append(np.arange(0, self.n_genes, size), self.n_genes)
        shares = -np.diff((1 - edges / max(self.n_genes, 1)) ** 2)
        return [
            Unit((int(first),), (int(stop),), float(share))
            for first, stop, share in zip(edges[:-1], edges[1:], shares, strict=True)
        ]

    def later_lengths(self, genes: range) -> Shorts:
        """Anchors x the rows from the first anchor on; zero unless the row's gene is later."""
        rows = self.stride * np.array(genes, np.int64)
        lengths = self.screen.lengths(rows, range(rows[0], self.ranks.n_rows))
        own = np.arange(len(genes) * self.stride) // self.stride
        lengths[:, : len(own)] *= own > np.arange(len(genes))[:, None]
        return lengths

    def circles(self, genes: range, min_cols: int, min_rows: int) -> Iterator[Indices]:
        """For each anchor with enough partners: its row, then theirs."""
        lengths = self.later_lengths(genes)
        for index in np.flatnonzero((lengths.max(axis=1) >= min_cols) | (min_rows == 1)):
            partners = np.flatnonzero(lengths[index] >= min_cols) + self.stride * genes.start
            if len(partners) + 1 >= min_rows:
                yield np.concatenate(([self.stride * genes[index]], partners))


class Cast(NamedTuple):
    """The genes that take part in a search."""

    ranks: Ranks
    mirror: bool
    genes: Indices
    is_led: bool
    """Whether every result must hold the first of ``genes``."""
    promise: NDArray[np.float64] | None = None
    """From a survey: a guess at the share of the results that each of ``genes`` anchors."""

    @property
    def rows(self) -> Indices:
        return gene_rows(self.genes, mirror=self.mirror)

    def among(self, is_kept: NDArray[np.bool_]) -> "Cast":
        """Without its lead, a cast has no result."""
        is_kept = is_kept & (not self.is_led or is_kept[:1].all())
        promise = None if self.promise is None else self.promise[is_kept]
        return self._replace(genes=self.genes[is_kept], promise=promise)

    def reaching(self, min_cols: int) -> "Cast":
        """The genes that follow any order of ``min_cols`` columns."""
        return self.among(self.ranks.longest()[:: 1 + self.mirror][self.genes] >= min_cols)


def whole_cast(ranks: Ranks, *, mirror: bool, lead: int | None = None) -> Cast:
    genes = np.arange(ranks.n_rows // (1 + mirror))
    if lead is not None:
        genes = np.concatenate(([lead], np.delete(genes, lead)))
    return Cast(ranks, mirror, genes, lead is not None)


class AnchorSearch(Search):
    """A search whose paths start with the anchor."""

    def __init__(self, cast: Cast, *, min_rows: int, min_cols: int) -> None:
        self._labels, self._is_led, self._promise = cast.rows, cast.is_led, cast.promise
        self._anchors = Anchors(cast.ranks.take(self._labels), mirror=cast.mirror)
        self._min_rows, self._min_cols = min_rows, min_cols

    def units(self) -> list[Unit]:
        blocks = self._anchors.blocks()
        return [LEAD_UNIT] if self._is_led and blocks else blocks

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        output, is_first = self._make_output(), True
        for circle in self._circles(range(unit.start[0], unit.stop[0])):
            gene, width = int(circle[0]) // self._anchors.stride, self._width(circle)
            if not is_first and output.is_half_spent():
                return Outcome(output.found(), unit.rest([gene], width))
            is_first = False
            if path := self._walk(circle, unit.below(gene, width), output):
                return Outcome(output.found(), unit.rest([gene, *path], width))
        return Outcome(output.found(), [])

    def cost(self, care: int = 1, enough: float = np.inf) -> Cost:
        """From a sample of anchors. It stops once the work has passed ``enough``."""
        anchors = self._anchors
        n_anchors = min(anchors.n_genes, 1) if self._is_led else anchors.n_genes
        cost = Cost(n_anchors * anchors.ranks.n_rows / 2 * anchors.screen.work_per_pair)
        promise = np.ones(n_anchors)
        if self._promise is not None:
            promise, care = self._promise, max(care, _SURVEYED_CARE)
        for gene, times in zip(*draw(promise, care * _SAMPLED_ANCHORS, 0.5), strict=True):
            if cost.work > enough:
                break
            for circle in self._circles(range(gene, gene + 1)):
                cost = cost.plus(self._circle_cost(circle, care), times)
        return cost

    def _circles(self, genes: range) -> Iterator[Indices]:
        return self._anchors.circles(genes, self._min_cols, self._min_rows)

    @abstractmethod
    def _make_output(self) -> Output: ...

    @abstractmethod
    def _circle_cost(self, circle: Indices, care: int) -> Cost: ...

    @abstractmethod
    def _width(self, circle: Indices) -> int:
        """The most children that a node below this anchor has."""

    @abstractmethod
    def _walk(self, circle: Indices, unit: Unit, output: Output) -> list[int]:
        """Returns the path at which the output was spent, which is empty at the unit's end."""
