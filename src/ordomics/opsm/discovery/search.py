"""Seeds, refines and selects biclusters until no new one is significant."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from ordomics.opsm.discovery.beam import Beam
from ordomics.opsm.discovery.climb import Climber, merits
from ordomics.opsm.discovery.cover import Cover
from ordomics.opsm.discovery.members import LOG_ALPHA, Candidate, candidate_of, enlarged
from ordomics.opsm.discovery.pairs import gene_seeds, pair_seeds
from ordomics.opsm.discovery.space import LEAST_COLS, Order, Space
from ordomics.opsm.kernels.found import Found
from ordomics.opsm.kernels.growth import followed_parts
from ordomics.opsm.kernels.ranks import rank_rows
from ordomics.opsm.null.scorer import OrderScorer
from ordomics.opsm.null.uniform import log_uniform_bound
from ordomics.opsm.parallel.executor import Executor

# A smaller ``top`` cuts the same list, so that it changes nothing but the list's length.
_LEAST_SOUGHT = 100
# While biclusters come easily, a narrow beam finds them.
_LOW_EFFORT = 0.1
_MOST_SEEDS = 2000
_MISSES_PER_ROUND = 12
_FINDS_PER_ROUND = 10


class Discovery:
    def __init__(self, space: Space, null: OrderScorer, executor: Executor, seed: int) -> None:
        self._space, self._null, self._executor = space, null, executor
        self._random = np.random.default_rng(seed)
        self._unexplained = space.copy()
        self._cover = Cover(space, null)
        self._found: list[Candidate] = []
        self._tried: set[Order] = set()
        self._summits: set[Order] = set()

    def run(self, top: int, gene: int | None = None) -> list[Candidate]:
        """The best first. With ``gene``, those that hold it."""
        if self._space.n_genes < 2 or self._space.ranks.n_cols < LEAST_COLS:
            return []
        self._search(max(top, _LEAST_SOUGHT))
        found = self._distinct(self._found)
        if gene is not None:
            found = self._around(gene, found)
        found.sort(key=lambda each: each.log_p)
        return found[:top]

    def _search(self, sought: int) -> None:
        wide = self._best_first(pair_seeds(self._space, self._executor, self._random))
        beam, effort = Beam(self._null, self._executor, self._random), _LOW_EFFORT
        self._executor.progress.start("Refining biclusters")
        while len(self._found) < sought:
            tall = self._unexplained.counted(beam.seeds(self._unexplained, effort))
            n_tall, n_wide = self._try_seeds(self._best_first(tall)), self._try_seeds(wide)
            n_new, wide = n_tall + n_wide, wide if n_wide else iter(())
            self._executor.progress.advance(n_new / sought)
            if not n_new and effort == 1:
                return
            effort = _LOW_EFFORT if n_new else 1
            if len(self._found) >= sought:
                self._found = self._distinct(self._found)

    def _best_first(self, seeds: Found) -> Iterator[Order]:
        shape = self._null.n_rows, self._null.n_cols
        rough = log_uniform_bound(seeds, shape, mirror=self._space.mirror)
        seeds = seeds.take(np.argsort(rough, kind="stable")[:_MOST_SEEDS])
        return iter(seeds.take(np.argsort(merits(seeds, self._null), kind="stable")).orders())

    def _try_seeds(self, seeds: Iterator[Order], gene: int | None = None) -> int:
        n_new = n_misses = 0
        for seed in seeds:
            if seed in self._tried or self._cover.holds(self._space.genes_following(seed), seed):
                continue
            self._tried.add(seed)
            is_new = self._refine(seed, gene)
            n_new, n_misses = n_new + is_new, n_misses + (not is_new)
            if n_new == _FINDS_PER_ROUND or n_misses == _MISSES_PER_ROUND:
                break
        return n_new

    def _refine(self, seed: Order, gene: int | None) -> bool:
        """Where the climb ends at a known bicluster, climb again among the unexplained cells."""
        for space in (self._space, self._unexplained):
            order = Climber(space, self._null, gene).climb(seed)
            if merits(space.counted([order]), self._null)[0] > LOG_ALPHA:
                return False
            core = candidate_of(order, self._space, self._null)
            if order not in self._summits and self._cover.is_new(core):
                self._summits.add(order)
                larger = enlarged(core, self._space, self._null)
                self._keep(larger if self._cover.is_new(larger) else core)
                return True
        self._unexplained.hide(self._unexplained.genes_following(order), order)
        return False

    def _keep(self, candidate: Candidate) -> None:
        self._found.append(candidate)
        self._cover.add(candidate)
        self._unexplained.hide(candidate.rows // self._space.stride, candidate.order)

    def _distinct(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """A bicluster found late may be better than an earlier one, and explain it."""
        cover, kept = Cover(self._space, self._null), []
        for candidate in sorted(candidates, key=lambda each: (each.merit, each.order)):
            if cover.is_new(candidate):
                cover.add(candidate)
                kept.append(candidate)
        return kept

    def _around(self, gene: int, found: list[Candidate]) -> list[Candidate]:
        """Start again from the biclusters that hold the gene, and search from the gene itself."""
        space = self._space
        self._unexplained, self._cover = space.copy(), Cover(space, self._null)
        self._found, self._tried, self._summits = [], set(), set()
        for candidate in found:
            if gene in candidate.rows // space.stride:
                self._keep(candidate)
        self._try_seeds(self._best_first(gene_seeds(space, gene, self._executor)), gene)
        return self._distinct(each for each in self._found if gene in each.rows // space.stride)


@functools.cache
def load_discovery_kernels() -> None:
    """Use the kernels that only discovery has, so that compiling is no part of a search."""
    space = Space(rank_rows(np.arange(6.0).reshape(2, 3)), mirror=False)
    order = np.arange(3, dtype=np.int16)
    gene_seeds(space, 0, Executor(1))
    space.insertions(order[None])
    followed_parts(space.ranks, order, 0)
