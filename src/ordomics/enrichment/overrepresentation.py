"""The hypergeometric test of many gene lists against all terms, within a background."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ordomics.arrays import Floats
from ordomics.enrichment.gene_sets import GeneSets, indicators
from ordomics.enrichment.query import Query
from ordomics.errors import InputError
from ordomics.io.cells import is_missing
from ordomics.io.names import listed
from ordomics.notes import Note
from ordomics.options import option
from ordomics.results.finding import Direction, Finding
from ordomics.stats import q_values

Aliases = Callable[[str], Sequence[str]]
"""A function from one of the user's names to the names to look up in turn."""

Gene = int | str
"""A gene's number in the gene sets or, if it has none, its name in lower case."""

# A term is folded into a better relative that shares this much of their hits.
_MIN_SHARED_HITS = 0.8

Counts = NDArray[np.int64]


class GeneList(NamedTuple):
    """A gene list, reduced to its genes in the background."""

    bicluster: int
    direction: Direction
    genes: dict[Gene, str]
    """Each gene, with the first of the user's names for it."""
    name: str


class Background:
    """The genes from which the lists could have been drawn.

    Several names of one gene count once. A gene without annotation counts too.
    """

    def __init__(self, sets: GeneSets, names: Sequence[str], aliases: Aliases) -> None:
        """Without ``names``, it is every gene that has an annotation, but no RNA sequence."""
        self._sets, self._aliases = sets, aliases
        self._gene_of: dict[str, Gene] = {}
        self.notes: list[Note] = []
        self.shared_names: list[str] = []
        self.genes: set[Gene] = set(np.flatnonzero(np.diff(sets.members.indptr)).tolist())
        if names:
            names = self._without_gaps(names)
            self.genes = set(map(self.gene_of, names))
            self._check_match(names, "the background")
        elif 0 < (n_transcripts := len(self.genes & sets.transcripts)) < len(self.genes):
            self.genes -= sets.transcripts
            text = (
                f"{n_transcripts:,} RNAcentral entries are no part of the background. To test "
                f"them, name them in {option('background')}."
            )
            self.notes.append(Note("transcripts_left_out", text))
        self.annotated = sorted(gene for gene in self.genes if isinstance(gene, int))

    def gene_of(self, name: str) -> Gene:
        if name not in self._gene_of:
            aliases = self._aliases(name) or [name]
            found = (gene for gene in map(self._sets.genes.find, aliases) if gene is not None)
            self._gene_of[name] = next(found, aliases[0].casefold())
            if isinstance(self._gene_of[name], str) and any(
                map(self._sets.genes.is_shared, aliases)
            ):
                self.shared_names.append(name)
        return self._gene_of[name]

    def _without_gaps(self, names: Sequence[str]) -> list[str]:
        """NA marks an id that could not be translated, but na and nan are genes of the fly."""
        find = self._sets.genes.find
        return [
            name for name in names if not is_missing(name) or find(name, any_case=False) is not None
        ]

    def restrict(self, query: Query) -> tuple[list[GeneList], list[str]]:
        """The query's lists within the background, and the names that left them."""
        if query.matrix is None:
            self._check_match(self._without_gaps(query.names), "the list")
        lists = []
        left_out: dict[str, None] = {}
        for bicluster, direction, names in query.lists:
            inside: dict[Gene, str] = {}
            for name in self._without_gaps(names):
                if (gene := self.gene_of(name)) in self.genes:
                    inside.setdefault(gene, name)
                else:
                    left_out[name] = None
            if inside:
                list_name = query.list_names[bicluster - 1] if query.list_names else ""
                lists.append(GeneList(bicluster, direction, inside, list_name))
        if left_out and not lists:
            raise InputError(
                f"none of the genes to test is in the background: {listed(list(left_out))}. Give "
                f"{option('background')} all the genes that were measured, these among them."
            )
        return lists, list(left_out)

    def shared_note(self) -> str:
        if not self.shared_names:
            return ""
        return (
            "Names that several genes share match none, so give these by their ids: "
            f"{listed(self.shared_names)}."
        )

    def _check_match(self, names: Sequence[str], whose: str) -> None:
        known = self._sets.genes
        genes = {self.gene_of(name): name for name in names}
        matched = [name for gene, name in genes.items() if isinstance(gene, int)]
        n_shared = len(set(self.shared_names).intersection(names))
        n_comparable = min(len(genes) - n_shared, len(known.symbols) - len(self._sets.transcripts))
        if len(matched) < max(self._sets.min_match * n_comparable, 1):
            unmatched = [name for gene, name in genes.items() if isinstance(gene, str)]
            examples = known.symbols[:: len(known.symbols) // 10 + 1]
            raise InputError(
                f"only {len(matched):,} of the {len(genes):,} genes of {whose} are in the "
                f"annotations. Yours are named like {listed(unmatched)}, and theirs like "
                f"{listed(examples)}. Check the organism, or translate the ids with "
                f"{option('id_map')}. {self.shared_note()}".strip()
            )
        n_exact = sum(
            any(known.find(alias, any_case=False) is not None for alias in self._aliases(name))
            for name in matched
        )
        if 2 * n_exact < len(matched):
            text = (
                f"Most genes of {whose} match only in another letter case, as those of mice and "
                "humans do. Check the organism."
            )
            self.notes.append(Note("other_letter_case", text))


class TermTests:
    """The tests of all terms that have a fitting size in the background, whatever the list."""

    def __init__(
        self,
        sets: GeneSets,
        background: Background,
        min_size: int,
        max_size: int | None,
        own_symbols: Mapping[str, str],
    ) -> None:
        self._own_symbols = own_symbols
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
        """The terms with q up to ``fdr``, by list and then by p. One product counts all hits."""
        numbers = [[gene for gene in each.genes if isinstance(gene, int)] for each in lists]
        rows = [index for index, genes in enumerate(numbers) for _ in genes]
        shape = len(lists), self._members.shape[0]
        drawn = indicators(rows, [gene for genes in numbers for gene in genes], shape)
        index, term, hits = _cells(drawn.astype(np.int64) @ self._members, with_zeros=fdr >= 1)
        list_sizes = np.array([len(each.genes) for each in lists], np.int64)
        p = upper_tails(hits, list_sizes[index], self._sizes[term], self._total)
        index, term, p = index[p <= fdr], term[p <= fdr], p[p <= fdr]
        namespace = self._namespace[term]
        families = index * len(self._n_tested) + namespace
        q = q_values_by_family(p, families, self._n_tested[namespace])
        # A root says only that the genes were studied. It stays in the table of all tests.
        is_root = np.isin(self._terms[term], self._sets.roots)
        kept = np.flatnonzero((q <= fdr) & (~is_root | (fdr >= 1)))
        kept = kept[np.lexsort((term[kept], self._sizes[term[kept]], p[kept], index[kept]))]
        for picks in np.split(kept, np.flatnonzero(np.diff(index[kept])) + 1) if len(kept) else []:
            at = index[picks[0]]
            yield from self._findings(lists[at], numbers[at], term[picks], p[picks], q[picks])

    def _findings(
        self, tested: GeneList, genes: list[int], terms: np.ndarray, p: np.ndarray, q: np.ndarray
    ) -> Iterator[Finding]:
        sets, names = self._sets, np.array([tested.genes[gene] for gene in genes], object)
        symbols = np.array([self._symbol(gene, tested.genes[gene]) for gene in genes], object)
        is_hit = self._members[genes][:, terms].toarray().T
        leaders: dict[int, int] = {}
        for position, column in enumerate(terms.tolist()):
            term, hits = int(self._terms[column]), tuple(names[is_hit[position]])
            leader = self._leader(term, len(hits), leaders)
            if leader is None and term not in sets.roots:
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
                symbols=tuple(symbols[is_hit[position]]),
                list_name=tested.name,
            )

    def _symbol(self, gene: int, name: str) -> str:
        """Gene sets may know a gene only by its id, where the matrix has its symbol."""
        symbol = self._sets.genes.symbols[gene]
        is_id = symbol == name or symbol.isdecimal()
        return (self._own_symbols.get(name) if is_id else "") or symbol

    def _leader(self, term: int, n_hits: int, leaders: dict[int, int]) -> int | None:
        """A term's hits are among its ancestors', so their numbers tell how alike they are."""
        for other, n_other in leaders.items() if n_hits else ():
            if min(n_hits, n_other) >= _MIN_SHARED_HITS * max(n_hits, n_other) and (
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


def upper_tails(hits: Counts, drawn: Counts, marked: Counts, total: int) -> Floats:
    """P(at least ``hits`` marked, among ``drawn`` of ``total``). It never rounds down to zero."""
    # For 1,000 yeast gene lists this takes 0.4 s, where SciPy's hypergeom.sf takes 7.6 s.
    keys = (hits * (total + 1) + drawn) * (total + 1) + marked
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    hits, drawn, marked = hits[first], drawn[first], marked[first]
    # Terms fall away from the mean, so below it the other tail is summed: that of the unmarked.
    is_high = hits * total > drawn * marked
    least = np.where(is_high, hits, drawn - hits + 1)
    tails = _falling_tails(least, drawn, np.where(is_high, marked, total - marked), total)
    return np.clip(np.where(is_high, tails, 1 - tails), sys.float_info.min, 1)[inverse]


def _falling_tails(least: Counts, drawn: Counts, marked: Counts, total: int) -> Floats:
    log_factorial = np.array([math.lgamma(count + 1) for count in range(total + 1)])

    def log_choose(of: Counts | int, take: Counts) -> Floats:
        return log_factorial[of] - log_factorial[take] - log_factorial[of - take]

    tails = np.zeros(len(least))
    live = np.flatnonzero(least <= np.minimum(drawn, marked))
    count, drawn, marked = least[live], drawn[live], marked[live]
    log_ways = log_choose(marked, count) + log_choose(total - marked, drawn - count)
    term = np.exp(log_ways - log_choose(total, drawn))
    while len(live):
        tails[live] += term
        term = term * (marked - count) * (drawn - count)
        count = count + 1
        term /= count * (total - marked - drawn + count)
        matters = term > 1e-17 * tails[live]
        live, term, count, drawn, marked = (
            each[matters] for each in (live, term, count, drawn, marked)
        )
    return tails


def q_values_by_family(p: Floats, families: Counts, family_sizes: Counts) -> Floats:
    """``p`` holds each family's lowest values; ``family_sizes``, beside each, counts them all."""
    q, ranking = np.empty(len(p)), np.argsort(families)
    for family in np.split(ranking, np.flatnonzero(np.diff(families[ranking])) + 1):
        q[family] = q_values(p[family], family_sizes[family].max(initial=0))
    return q
