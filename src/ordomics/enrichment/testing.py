"""Tests many gene lists against all terms, as one sparse product."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordomics.enrichment.background import Background, Gene
from ordomics.enrichment.gene_sets import GeneSets, indicators
from ordomics.enrichment.statistics import q_values, upper_tails
from ordomics.results.finding import Direction, Finding

_SAME_HITS = 0.8


class GeneList(NamedTuple):
    bicluster: int
    direction: Direction
    genes: dict[Gene, str]
    """Those in the background, each with the user's name for it."""


class TermTests:
    """The tested terms are those of a fitting size in the background, whatever the list."""

    def __init__(
        self, sets: GeneSets, background: Background, min_size: int, max_size: int | None
    ) -> None:
        self._sets, self._total = sets, len(background.genes)
        sizes = sets.members[background.annotated].sum(axis=0).astype(np.int64)
        self._terms = np.flatnonzero((sizes >= min_size) & (sizes <= (max_size or self._total)))
        self._sizes, self._members = sizes[self._terms], sets.members[:, self._terms]
        _, self._namespace, self._n_tested = np.unique(
            np.array(sets.namespaces)[self._terms], return_inverse=True, return_counts=True
        )
        self._ancestors = cache(self._find_ancestors)

    @property
    def n_terms(self) -> int:
        return len(self._terms)

    def run(self, lists: Sequence[GeneList], fdr: float) -> Iterator[Finding]:
        """By list, then p."""
        numbers = [[gene for gene in each.genes if isinstance(gene, int)] for each in lists]
        rows = [index for index, genes in enumerate(numbers) for _ in genes]
        shape = len(lists), self._members.shape[0]
        drawn = indicators(rows, [gene for genes in numbers for gene in genes], shape)
        index, term, hits = _cells(drawn.astype(np.int64) @ self._members, with_zeros=fdr >= 1)
        list_sizes = np.array([len(each.genes) for each in lists], np.int64)
        p = upper_tails(hits, list_sizes[index], self._sizes[term], self._total)
        index, term, p = index[p <= fdr], term[p <= fdr], p[p <= fdr]
        namespace = self._namespace[term]
        q = q_values(p, index * len(self._n_tested) + namespace, self._n_tested[namespace])
        kept = np.flatnonzero(q <= fdr)
        kept = kept[np.lexsort((term[kept], self._sizes[term[kept]], p[kept], index[kept]))]
        for picks in np.split(kept, np.flatnonzero(np.diff(index[kept])) + 1) if len(kept) else []:
            at = index[picks[0]]
            yield from self._findings(lists[at], numbers[at], term[picks], p[picks], q[picks])

    def _findings(
        self, tested: GeneList, genes: list[int], terms: np.ndarray, p: np.ndarray, q: np.ndarray
    ) -> Iterator[Finding]:
        sets, names = self._sets, np.array([tested.genes[gene] for gene in genes], object)
        is_hit = self._members[genes][:, terms].toarray().T
        leaders: dict[int, int] = {}
        for position, column in enumerate(terms.tolist()):
            term, hits = int(self._terms[column]), tuple(names[is_hit[position]])
            leader = self._leader(term, len(hits), leaders)
            if leader is None:
                leaders[term] = len(hits)
            size = int(self._sizes[column])
            yield Finding(
                tested.bicluster,
                tested.direction,
                sets.ids[term],
                sets.names[term],
                sets.namespaces[term],
                hits=len(hits),
                list_size=len(tested.genes),
                term_size=size,
                background_size=self._total,
                fold=len(hits) * self._total / (len(tested.genes) * size),
                p=float(p[position]),
                q=float(q[position]),
                genes=hits,
                folded_into="" if leader is None else sets.ids[leader],
            )

    def _leader(self, term: int, n_hits: int, leaders: dict[int, int]) -> int | None:
        """A term's hits are among its ancestors', so their numbers tell how alike they are."""
        for other, n_other in leaders.items() if n_hits else ():
            if min(n_hits, n_other) >= _SAME_HITS * max(n_hits, n_other) and (
                other in self._ancestors(term) or term in self._ancestors(other)
            ):
                return other
        return None

    def _find_ancestors(self, term: int) -> set[int]:
        found: set[int] = set()
        waiting = [term]
        while waiting:
            new = set(self._sets.parents[waiting.pop()]) - found
            found |= new
            waiting += new
        return found


def _cells(hits: sparse.csr_array, *, with_zeros: bool) -> tuple[np.ndarray, ...]:
    """Rows, columns and values. A term without a hit has p = 1, which rarely is to be listed."""
    if with_zeros:
        return *np.indices(hits.shape).reshape(2, -1), hits.toarray().ravel()
    cells = hits.tocoo()
    return cells.row.astype(np.int64), cells.col, cells.data
