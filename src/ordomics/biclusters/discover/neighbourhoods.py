"""Modules over all conditions: a neighbourhood is cut at its sharpest edge, or at a level."""

from collections.abc import Iterator, Sequence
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
"""For each size of neighbourhood, how many of the tightest are tried first."""
CORE = 16
"""A graded programme is defined by this many central genes, whose mean has little noise left."""

_WHITENED_AXES = 40
_ROUNDS = 6
_MAX_GROWTH = 3
_EDGE_SHARE = 0.3
_SIZE_POWER = 1.5
_CELLS_AT_ONCE = 2**22
_MIN_LOYALTY = 0.7
"""A module's centre keeps this correlation with its seed's: half of the variance. Otherwise any
seed could drift, step by step, to a stronger module or to an artefact of the array."""
_MEMBER_SHARES = (3 / 4, 2 / 3)
"""The members of a graded programme reach this share of its core's correlation, in each view.
Whitening takes more from the outer members than from the core."""


class Neighbours(NamedTuple):
    """For each gene, itself and then the nearest others."""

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
        z = -ndtri(0.5 / len(profiles)) / np.sqrt(max(profiles.shape[1] - 3, 1))
        self.chance = float(np.tanh(z))
        """The correlation with a module that one of all the genes reaches by chance."""

    def embed(self, profiles: Singles) -> Singles:
        """Place other profiles, such as surrogates, in this view."""
        if self._whitening is None:
            return unit_rows(profiles)
        points = np.empty((len(profiles), self._whitening.shape[1]), np.float32)
        for first in range(0, len(points), 1024):
            part = slice(first, first + 1024)
            points[part] = unit_rows(unit_rows(profiles[part]) @ self._whitening)
        return points

    def neighbours(self, executor: Executor) -> Neighbours:
        step = max(_CELLS_AT_ONCE // len(self.points), 256)
        blocks = [slice(first, first + step) for first in range(0, len(self.points), step)]
        parts = executor.collect(Tasks(self._neighbours, blocks, Neighbours))
        return Neighbours(*map(np.concatenate, zip(*parts, strict=True)))

    def seeds(self, neighbours: Neighbours, size: int) -> Iterator[Module]:
        """The neighbourhoods of this size that hardly overlap, from the tightest."""
        genes, correlations = neighbours.genes[:, :size], neighbours.correlations[:, :size]
        tightness = closeness_of(correlations[:, 1:], self.mirror).mean(axis=1)
        is_taken = np.zeros(len(genes), bool)
        for gene in np.argsort(-tightness, kind="stable"):
            if not is_taken[gene] and 2 * np.count_nonzero(is_taken[genes[gene]]) <= genes.shape[1]:
                is_taken[genes[gene]] = True
                yield self.module(genes[gene], correlations[gene])

    def members(self, module: Module) -> Singles:
        """Its genes' points, with those that fall turned over."""
        return self.points[module.genes] * module.signs[:, None]

    def centres(self, modules: Sequence[Module]) -> Singles:
        """The sum of each module's members, with those that fall turned over."""
        return np.array([each.signs @ self.points[each.genes] for each in modules], np.float32)

    def correlations(self, modules: Sequence[Module]) -> Singles:
        """Modules x genes: each gene's correlation with the mean of the members but itself."""
        centres = self.centres(modules)
        squares = np.maximum(np.square(centres).sum(axis=1), 1e-6)
        correlations = (centres / np.sqrt(squares)[:, None]) @ self.points.T
        for line, square, (genes, signs, *_) in zip(correlations, squares, modules, strict=True):
            products = line[genes] * np.sqrt(square)
            line[genes] = (products - signs) / np.sqrt(
                np.maximum(square - 2 * signs * products + 1, 1e-6)
            )
        return correlations

    def recentred(self, cores: Sequence[Module]) -> list[Module]:
        """The genes nearest to each core's mean. They owe less to the gene that it began with.

        In the plain view they would drift towards the leading axis, so its cores stay.
        """
        if self.kind == PLAIN:
            return list(cores)
        correlations = self.correlations(cores)
        size = min(CORE, max(len(self.points) // 2, MIN_GENES))
        nearest = highest(closeness_of(correlations, self.mirror), size)
        return [self.module(g, line[g]) for g, line in zip(nearest, correlations, strict=True)]

    def graded(self, cores: Sequence[Module]) -> list[Module]:
        """Give each core the genes that follow it nearly as well as its own do, the best first."""
        modules = []
        for core, line in zip(cores, self.correlations(cores), strict=True):
            closeness = closeness_of(line, self.mirror)
            level = max(_MEMBER_SHARES[self.kind] * closeness[core.genes].mean(), self.chance)
            genes = np.flatnonzero(closeness >= level)
            genes = genes[np.argsort(-closeness[genes], kind="stable")[: len(line) // 2]]
            modules.append(self.module(genes, line[genes])._replace(is_graded=True))
        return modules

    def around(self, gene: int, size: int) -> Module:
        """A gene with its nearest neighbours."""
        correlations = self.points @ self.points[gene]
        genes = highest(
            closeness_of(correlations, self.mirror)[None], min(size, len(correlations))
        )[0]
        return self.module(genes, correlations[genes])

    def lead(self, module: Module) -> int:
        """The position of the member that is nearest to the centre."""
        points = self.members(module)
        return int(np.argmax(points @ points.sum(axis=0)))

    def refine(self, seeds: Sequence[Module], rounds: int = _ROUNDS) -> list[Module]:
        """Rank all genes by their mean correlation with the members, cut the list, and repeat.

        A module that drifts away from its seed loses its genes.
        """
        modules, moving = list(seeds), list(range(len(seeds)))
        anchors = unit_rows(self.centres(seeds))
        for _ in range(rounds):
            current = [modules[index] for index in moving]
            sizes = np.array([len(each.genes) for each in current])
            correlations = (self.centres(current) / sizes[:, None]).astype("f4") @ self.points.T
            for line, (genes, signs, *_) in zip(correlations, current, strict=True):
                # A member must not vouch for itself.
                line[genes] = (line[genes] * len(genes) - signs) / (len(genes) - 1)
            cut = list(current)
            # Lists of like sizes are cut together, since the longest decides the work.
            bands = np.log2(sizes) // 2
            for like in (np.flatnonzero(bands == each) for each in np.unique(bands)):
                for at, module in zip(like, self.cut(correlations[like], sizes[like]), strict=True):
                    cut[at] = module
            loyalties = np.einsum("ij,ij->i", unit_rows(self.centres(cut)), anchors[moving])
            for index, module, loyalty in zip(moving, cut, loyalties, strict=True):
                is_loyal = loyalty >= _MIN_LOYALTY
                modules[index] = (
                    module
                    if is_loyal
                    else module._replace(genes=module.genes[:0], signs=module.signs[:0])
                )
            moving = [
                index
                for index, old in zip(moving, current, strict=True)
                if len(genes := modules[index].genes)
                and set(genes.tolist()) != set(old.genes.tolist())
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
            self.module(genes[: counts[at]], line[genes[: counts[at]]], float(edge[at]))
            for genes, line, edge, at in zip(ranking, correlations, edges, best, strict=True)
        ]

    @cached_property
    def _quantiles(self) -> Floats:
        n_genes = len(self.points)
        return -ndtri((np.arange(n_genes) + 0.5) / n_genes / (1 + self.mirror))

    def _neighbours(self, block: slice) -> Neighbours:
        correlations = self.points[block] @ self.points.T
        count = min(max(SEED_COUNTS), max(len(self.points) // 2, MIN_GENES))
        genes = highest(closeness_of(correlations, self.mirror), count)
        return Neighbours(genes, np.take_along_axis(correlations, genes, 1))

    def module(self, genes: Indices, correlations: Singles, sharpness: float = 0.0) -> Module:
        """These genes as a module. ``correlations`` are theirs with its profile."""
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
