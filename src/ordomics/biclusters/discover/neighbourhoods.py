"""Modules over all conditions: a neighbourhood is cut at its sharpest edge, or at a level."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from ordomics.arrays import Floats, Singles, row_medians
from ordomics.biclusters.discover.modules import (
    MIN_GENES,
    PLAIN,
    GeneLists,
    Module,
    closeness_of,
    fisher_z,
    signs_of,
)
from ordomics.biclusters.discover.nearest import Neighbours, nearest_genes
from ordomics.biclusters.null.noise import principal_axes
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import offsets
from ordomics.engine.kernels.rankings import (
    EdgeRule,
    best_keys,
    highest,
    sharpest_edges,
    sum_rows,
    unpack,
)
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
_MIN_LOYALTY = 0.7
"""A module's centre keeps this correlation with its seed's: half of the variance. Otherwise any
seed could drift, step by step, to a stronger module or to an artefact of the array."""
_MEMBER_SHARES = (3 / 4, 2 / 3)
"""The members of a graded programme reach this share of its core's correlation, in each view.
Whitening takes more from the outer members than from the core."""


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
        count = min(max(SEED_COUNTS), max(len(self.points) // 2, MIN_GENES))
        return nearest_genes(self.points, count, executor, mirror=self.mirror)

    def seeds(self, neighbours: Neighbours, size: int) -> Iterator[Module]:
        """The neighbourhoods of this size that hardly overlap, from the tightest."""
        genes, correlations = neighbours.genes[:, :size], neighbours.correlations[:, :size]
        tightness = closeness_of(correlations[:, 1:], self.mirror).mean(axis=1)
        signs, is_taken = signs_of(correlations, self.mirror), np.zeros(len(genes), bool)
        for gene in np.argsort(-tightness, kind="stable").tolist():
            if not is_taken[gene] and 2 * np.count_nonzero(is_taken[genes[gene]]) <= genes.shape[1]:
                is_taken[genes[gene]] = True
                yield Module(genes[gene], signs[gene], self.conditions, self.kind)

    def members(self, module: Module) -> Singles:
        """Its genes' points, with those that fall turned over."""
        return self.points.take(module.genes, axis=0) * module.signs[:, None]

    def centres(self, modules: Sequence[Module]) -> Singles:
        """The sum of each module's members, with those that fall turned over."""
        return self._centres(GeneLists.of(modules))

    def correlations(self, modules: Sequence[Module]) -> Singles:
        """Modules x genes: each gene's correlation with the mean of the members but itself."""
        members = GeneLists.of(modules)
        centres, owners, signs = self._centres(members), members.owners, members.signs
        squares = np.maximum(np.square(centres).sum(axis=1), 1e-6)
        correlations = (centres / np.sqrt(squares)[:, None]) @ self.points.T
        products = correlations[owners, members.genes] * np.sqrt(squares)[owners]
        correlations[owners, members.genes] = (products - signs) / np.sqrt(
            np.maximum(squares[owners] - 2 * signs * products + 1, 1e-6)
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
        nearest = highest(correlations, size, mirror=self.mirror)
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

    def around(self, genes: Sequence[int], sizes: Sequence[int]) -> list[Module]:
        """Each gene with its nearest neighbours, so many in all."""
        counts = np.minimum(sizes, len(self.points))
        keys = best_keys(self.points[genes] @ self.points.T, counts, mirror=self.mirror)
        return self._heads(*unpack(keys), offsets(counts), counts, np.zeros(len(counts)))

    def lead(self, module: Module) -> int:
        """The position of the member that is nearest to the centre."""
        points = self.members(module)
        return int(np.argmax(points @ points.sum(axis=0)))

    def refine(self, seeds: Sequence[Module], rounds: int = _ROUNDS) -> list[Module]:
        """Rank all genes by their mean correlation with the members, cut the list, and repeat.

        A module that drifts away from its seed loses its genes.
        """
        modules, moving = list(seeds), list(range(len(seeds)))
        centres = self.centres(seeds)
        anchors = unit_rows(centres)
        for _ in range(rounds):
            cut = self._cut(GeneLists.of([modules[index] for index in moving]), centres)
            centres, goes_on = self.centres(cut), []
            is_loyal = np.einsum("ij,ij->i", unit_rows(centres), anchors[moving]) >= _MIN_LOYALTY
            for at, (index, new) in enumerate(zip(moving, cut, strict=True)):
                if is_loyal[at] and not new.has_genes_of(modules[index]):
                    goes_on.append(at)
                modules[index] = new if is_loyal[at] else new.emptied()
            moving, centres = [moving[at] for at in goes_on], centres[goes_on]
            if not moving:
                break
        return modules

    def _cut(self, members: GeneLists, centres: Singles) -> list[Module]:
        """Cut each ranking of the genes at its sharpest edge, within a factor of its size."""
        n_genes, sizes, owners = len(self.points), np.diff(members.starts), members.owners
        correlations = (centres / sizes[:, None]).astype(np.float32) @ self.points.T
        # A member must not vouch for itself.
        own, counts = correlations[owners, members.genes], sizes[owners].astype(np.float32)
        correlations[owners, members.genes] = (own * counts - members.signs) / (counts - 1)

        depths = np.minimum(n_genes, (sizes * _MAX_GROWTH * (1 + _EDGE_SHARE)).astype(int) + 2)
        genes, scores = unpack(best_keys(correlations, depths, mirror=self.mirror))
        starts = offsets(depths)
        # Even without a module, the ranking falls as the quantiles of a normal curve do.
        sample = np.abs(correlations[:, :: max(1, n_genes // 1000)])
        spreads = fisher_z(row_medians(sample)) / ndtri(0.75)
        expected = spreads.repeat(depths) * np.concatenate([self._quantiles[:n] for n in depths])
        excess = fisher_z(closeness_of(scores, self.mirror)) - expected
        least = np.maximum(-(-sizes // _MAX_GROWTH), MIN_GENES - 1)
        most = np.minimum(_MAX_GROWTH * sizes, max(n_genes // 2, MIN_GENES))
        edges = sharpest_edges(excess, starts, np.column_stack((least, most)), edge_rule(n_genes))
        return self._heads(genes, scores, starts, *edges)

    def _heads(
        self, genes: Indices, scores: Singles, starts: Indices, counts: Indices, sharpness: Floats
    ) -> list[Module]:
        """The first ``counts`` genes of each of the rankings that are laid end to end."""
        signs = signs_of(scores, self.mirror)
        heads = map(slice, starts.tolist(), (starts[:-1] + counts).tolist())
        return [
            Module(genes[head].copy(), signs[head].copy(), self.conditions, self.kind, edge)
            for head, edge in zip(heads, sharpness.tolist(), strict=True)
        ]

    def _centres(self, members: GeneLists) -> Singles:
        centres = np.zeros((len(members.starts) - 1, self.points.shape[1]), np.float32)
        sum_rows(self.points, *members, centres)
        return centres

    @cached_property
    def _quantiles(self) -> Floats:
        n_genes = len(self.points)
        return -ndtri((np.arange(n_genes) + 0.5) / n_genes / (1 + self.mirror))

    def module(self, genes: Indices, correlations: Singles) -> Module:
        """These genes as a module. ``correlations`` are theirs with its profile."""
        return Module(genes, signs_of(correlations, self.mirror), self.conditions, self.kind)


@cache
def edge_rule(n_genes: int) -> EdgeRule:
    """Sharpness is the mean of the last members less the mean of as many first outsiders.

    It is weighted by size, since a given gap is less likely after many genes than after a few.
    """
    counts = np.arange(n_genes + 1).clip(1)
    weights = np.where(counts < MIN_GENES - 1, 0, np.log(counts) ** _SIZE_POWER)
    return EdgeRule(np.ceil(_EDGE_SHARE * counts).astype(np.int64), weights)
