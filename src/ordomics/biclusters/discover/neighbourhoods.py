"""Modules over all conditions: a gene's neighbourhood grows or shrinks to its sharpest edge."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ordomics.arrays import Floats, Singles
from ordomics.biclusters.discover.modules import (
    MIN_GENES,
    PLAIN,
    Module,
    Tasks,
    closeness_of,
    fisher_z,
    highest,
    signs_of,
)
from ordomics.biclusters.null.noise import principal_axes
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.ranks import Indices

SEED_COUNTS = {4: 500, 12: 150, 36: 50}
"""For each size of neighbourhood, how many of the tightest are tried."""

_WHITENED_AXES = 40
_ROUNDS = 6
_MAX_GROWTH = 3
_EDGE_SHARE = 0.3
_SIZE_POWER = 1.5
_CELLS_AT_ONCE = 2**22


class _Neighbours(NamedTuple):
    genes: Indices
    correlations: Singles


class GeneSpace:
    """Genes as points on a sphere, so that the product of two is their correlation.

    The plain view shows the broad programmes. The whitened view damps the samples' leading axes,
    which those programmes make, and so shows the specific modules beneath them.
    """

    def __init__(self, profiles: Singles, kind: int, *, mirror: bool) -> None:
        self.kind, self.mirror, self._whitening = kind, mirror, None
        self.conditions = np.arange(profiles.shape[1])
        if kind != PLAIN:
            eigenvalues, axes = principal_axes(unit_rows(profiles))
            # Full whitening would raise the noise of the last axes to the level of the signal.
            ridge = eigenvalues[min(_WHITENED_AXES, len(eigenvalues) // 4)]
            self._whitening = (axes / np.sqrt(eigenvalues + ridge)).astype(np.float32)
        self.points = self.embed(profiles)

    def embed(self, profiles: Singles) -> Singles:
        """Place other profiles, such as surrogates, in this view."""
        if self._whitening is None:
            return unit_rows(profiles)
        points = np.empty((len(profiles), self._whitening.shape[1]), np.float32)
        for first in range(0, len(points), 1024):
            part = slice(first, first + 1024)
            points[part] = unit_rows(unit_rows(profiles[part]) @ self._whitening)
        return points

    def seeds(self, executor: Executor) -> list[Module]:
        """The tightest neighbourhoods of each size that hardly overlap."""
        n_genes = len(self.points)
        step = max(_CELLS_AT_ONCE // n_genes, 256)
        blocks = [slice(first, first + step) for first in range(0, n_genes, step)]
        parts = executor.collect(Tasks(self._neighbours, blocks, _Neighbours))
        neighbours, correlations = map(np.concatenate, zip(*parts, strict=True))
        seeds: list[Module] = []
        for size, count in SEED_COUNTS.items():
            tightness = closeness_of(correlations[:, 1:size], self.mirror).mean(axis=1)
            is_taken, last = np.zeros(n_genes, bool), len(seeds) + count
            for gene in np.argsort(-tightness, kind="stable"):
                genes = neighbours[gene, :size]
                if not is_taken[gene] and 2 * np.count_nonzero(is_taken[genes]) <= len(genes):
                    is_taken[genes] = True
                    seeds.append(self._module(genes, correlations[gene, :size]))
                    if len(seeds) == last:
                        break
        return seeds

    def around(self, gene: int, size: int) -> Module:
        """A gene with its nearest neighbours."""
        correlations = self.points @ self.points[gene]
        genes = highest(
            closeness_of(correlations, self.mirror)[None], min(size, len(correlations))
        )[0]
        return self._module(genes, correlations[genes])

    def lead(self, module: Module) -> int:
        """The position of the member that is nearest to the centre."""
        points = self.points[module.genes] * module.signs[:, None]
        return int(np.argmax(points @ points.sum(axis=0)))

    def refine(self, seeds: Sequence[Module], rounds: int = _ROUNDS) -> list[Module]:
        """Rank all genes by their mean correlation with the members, cut the list, and repeat."""
        modules, moving = list(seeds), list(range(len(seeds)))
        for _ in range(rounds):
            current = [modules[index] for index in moving]
            centres = [each.signs @ self.points[each.genes] / len(each.genes) for each in current]
            correlations = np.array(centres, np.float32) @ self.points.T
            for line, (genes, signs, *_) in zip(correlations, current, strict=True):
                # A member must not vouch for itself.
                line[genes] = (line[genes] * len(genes) - signs) / (len(genes) - 1)
            cut = self.cut(correlations, np.array([len(each.genes) for each in current]))
            for index, module in zip(moving, cut, strict=True):
                modules[index] = module
            moving = [
                index
                for index, old, new in zip(moving, current, cut, strict=True)
                if not np.array_equal(np.sort(old.genes), np.sort(new.genes))
            ]
            if not moving:
                break
        return modules

    def cut(self, correlations: Singles, sizes: Indices) -> list[Module]:
        """Cut each ranking of the genes at its sharpest edge, within a factor of its size."""
        n_genes = len(self.points)
        closeness = closeness_of(correlations, self.mirror)
        depth = min(n_genes, int(sizes.max() * _MAX_GROWTH * (1 + _EDGE_SHARE)) + 2)
        ranking = highest(closeness, depth)
        # Even without a module, the ranking falls as the quantiles of a normal curve do.
        sample = np.abs(correlations[:, :: max(1, n_genes // 1000)])
        spreads = fisher_z(np.median(sample, axis=1)) / ndtri(0.75)
        excess = fisher_z(np.take_along_axis(closeness, ranking, 1))
        counts, edges = edge_sharpness(excess - spreads[:, None] * self._quantiles[:depth])
        is_near = (counts <= _MAX_GROWTH * sizes[:, None]) & (
            _MAX_GROWTH * counts >= sizes[:, None]
        )
        is_near &= counts <= max(n_genes // 2, MIN_GENES)
        best = np.where(is_near, edges, -np.inf).argmax(axis=1)
        return [
            self._module(genes[: counts[at]], line[genes[: counts[at]]], float(edge[at]))
            for genes, line, edge, at in zip(ranking, correlations, edges, best, strict=True)
        ]

    @cached_property
    def _quantiles(self) -> Floats:
        n_genes = len(self.points)
        return -ndtri((np.arange(n_genes) + 0.5) / n_genes / (1 + self.mirror))

    def _neighbours(self, block: slice) -> _Neighbours:
        correlations = self.points[block] @ self.points.T
        count = min(max(SEED_COUNTS), max(len(self.points) // 2, MIN_GENES))
        genes = highest(closeness_of(correlations, self.mirror), count)
        return _Neighbours(genes, np.take_along_axis(correlations, genes, 1))

    def _module(self, genes: Indices, correlations: Singles, sharpness: float = 0.0) -> Module:
        signs = signs_of(correlations, self.mirror)
        return Module(genes, signs, self.conditions, self.kind, sharpness)


def edge_sharpness(ranked: Floats) -> tuple[Indices, Floats]:
    """The sizes at which falling lists can be cut, and how sharp the edge is at each.

    Sharpness is the mean of the last members less the mean of as many first outsiders. It is
    weighted by size, since a given gap is less likely after many genes than after a few.
    """
    counts = np.arange(MIN_GENES - 1, ranked.shape[1])
    widths = np.ceil(_EDGE_SHARE * counts).astype(np.int64)
    counts, widths = (each[counts + widths <= ranked.shape[1]] for each in (counts, widths))
    totals = np.pad(np.cumsum(ranked, axis=1), ((0, 0), (1, 0)))
    gaps = (
        2 * totals[:, counts] - totals[:, counts - widths] - totals[:, counts + widths]
    ) / widths
    return counts, gaps * np.log(counts) ** _SIZE_POWER
