"""Each gene's nearest genes. A correlation is computed once, and serves both of its genes."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Singles
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.rankings import Offers, best_keys, make_offers, take_offers, unpack
from ordomics.engine.kernels.ranks import Indices, Words
from ordomics.engine.units import Outcome, Search, Unit

_TILE = 1024
"""The correlations of so many genes with as many others stay in the processor's cache."""


class Neighbours(NamedTuple):
    """For each gene, itself and then the nearest others."""

    genes: Indices
    correlations: Singles


def nearest_genes(points: Singles, count: int, executor: Executor, *, mirror: bool) -> Neighbours:
    """The ``count`` rows whose products with each row are the highest."""
    edges = np.linspace(0, len(points), -(-len(points) // _TILE) + 1).astype(int).tolist()
    parts = [slice(*each) for each in pairwise(edges)]

    def among_themselves(part: slice) -> Words:
        own = points[part]
        keys = best_keys(own @ own.T, np.full(len(own), count), mirror=mirror)
        return keys.reshape(-1, count) + (part.start << 1)

    best = np.concatenate(list(executor.map(among_themselves, parts)))
    executor.search(_Tiles(points, parts, best, mirror), lambda _, found: take_offers(found, best))
    return Neighbours(*unpack(best))


class _Tiles(Search):
    """Pairs of parts. Few genes of a further part are nearer than the nearest so far."""

    result_type = Offers

    def __init__(self, points: Singles, parts: list[slice], best: Words, mirror: bool) -> None:
        self._points, self._worst, self._mirror = points, best[:, -1], mirror
        self._pairs = list(combinations(parts, 2))

    def units(self) -> list[Unit]:
        return [Unit((n,), (n + 1,), 1 / len(self._pairs)) for n in range(len(self._pairs))]

    def hint(self) -> Words:
        return self._worst.copy()

    def run(self, unit: Unit, hint: Words | None = None) -> Outcome:
        one, other = self._pairs[unit.start[0]]
        tile, worst = (
            self._points[one] @ self._points[other].T,
            self._worst if hint is None else hint,
        )
        return Outcome(make_offers(tile, (one.start, other.start), worst, mirror=self._mirror), [])
