"""Seeds for wide biclusters: the best pairs of rows, grown a row at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from ordomics.opsm.discovery.space import Space
from ordomics.opsm.kernels.found import Found, join_found, orders_found
from ordomics.opsm.kernels.group_walk import LANES
from ordomics.opsm.kernels.growth import grow_groups
from ordomics.opsm.kernels.ranks import Indices, Shorts, gene_rows
from ordomics.opsm.parallel.executor import Executor
from ordomics.opsm.parallel.units import BUDGET, Outcome, Search, Unit
from ordomics.opsm.search.anchors import Anchors

# In vector operations.
_SCREEN_BUDGET = 30_000_000_000
_GROWTH_BUDGET = 1_000_000_000
_MOST_PAIRS = 2000
_PAIRS_PER_GENE = 8
_GROUP_SIZE = 6


def pair_seeds(space: Space, executor: Executor, random: np.random.Generator) -> Found:
    executor.progress.start("Screening pairs of rows")
    pairs = _best_pairs(space, executor, random)
    executor.progress.start("Growing groups of rows")
    return _grown(space, pairs, executor)


def gene_seeds(space: Space, gene: int, executor: Executor) -> Found:
    """Orders that ``gene`` follows."""
    row, screen = gene * space.stride, Anchors(space.ranks, mirror=space.mirror).screen
    lengths = screen.lengths(np.array([row]), range(space.ranks.n_rows))[0]
    lengths[row : row + space.stride] = 0
    partners = np.argsort(-lengths, kind="stable")[: min(200, np.count_nonzero(lengths))]
    return _grown(space, np.column_stack((np.full_like(partners, row), partners)), executor)


class _Pairs(NamedTuple):
    lengths: Shorts
    anchors: Indices
    partners: Indices


class _Screening(Search):
    """Each gene brings only its best few pairs, so that no bicluster has them all."""

    result_type = _Pairs

    def __init__(self, anchors: Anchors) -> None:
        self._anchors = anchors
        self._per_gene = int(np.clip(2 * _MOST_PAIRS // anchors.n_genes, 1, _PAIRS_PER_GENE))

    def units(self) -> list[Unit]:
        return self._anchors.blocks()

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        stride = self._anchors.stride
        lengths = self._anchors.later_lengths(range(unit.start[0], unit.stop[0]))
        own, first, picks = np.arange(len(lengths)), unit.start[0] * stride, []
        for _ in range(self._per_gene):
            best = lengths.argmax(axis=1)
            picks.append((lengths[own, best], first + own * stride, first + best))
            lengths[own, best] = 0
        return Outcome(_Pairs(*np.concatenate(picks, axis=1)), [])


def _best_pairs(space: Space, executor: Executor, random: np.random.Generator) -> Indices:
    """Pairs of rows, best first."""
    genes = random.permutation(space.n_genes)
    work_per_pair = Anchors(space.ranks, mirror=space.mirror).screen.work_per_pair
    genes = genes[: math.isqrt(int(2 * _SCREEN_BUDGET / work_per_pair / space.stride))]
    rows = gene_rows(genes, mirror=space.mirror)
    screening = _Screening(Anchors(space.ranks.take(rows), mirror=space.mirror))
    lengths, *pair = np.concatenate(executor.collect(screening), axis=1)
    best = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 2)]
    return rows[np.column_stack(pair)[best]]


class _Growing(Search):
    def __init__(self, space: Space, pairs: Indices) -> None:
        ranks = space.ranks
        # A pair shares about a quarter of all steps, and each further row halves them.
        work_per_pair = ranks.n_cols**2 / 2 * (ranks.n_rows / LANES + 1)
        self._space, self._at_once = space, int(np.clip(BUDGET // work_per_pair, 1, 50))
        self._pairs = pairs[: int(np.clip(_GROWTH_BUDGET // work_per_pair, 20, _MOST_PAIRS))]

    def units(self) -> list[Unit]:
        firsts = range(0, len(self._pairs), self._at_once)
        return [Unit((first,), (first + self._at_once,), 1 / len(firsts)) for first in firsts]

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        pairs, followers = self._pairs[unit.start[0] : unit.stop[0]], self._space.followers
        found = grow_groups(self._space.ranks, followers.panel, pairs, _GROUP_SIZE)
        return Outcome(followers.counted(found.take(np.flatnonzero(found.n_cols > 2))), [])


def _grown(space: Space, pairs: Indices, executor: Executor) -> Found:
    return join_found([orders_found([]), *executor.collect(_Growing(space, pairs))])
