"""Local blocks: modules whose genes agree in some conditions, and go their own ways in the rest."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Singles, centred, median, row_medians
from ordomics.biclusters.discover.modules import (
    LOCAL,
    MIN_GENES,
    GeneLists,
    Module,
    closeness_of,
    coherence,
    fisher_z,
    signs_of,
)
from ordomics.biclusters.discover.neighbourhoods import edge_rule
from ordomics.biclusters.null.profiles import MIN_CONDITIONS, unit_rows
from ordomics.engine.kernels.found import offsets
from ordomics.engine.kernels.rankings import best_keys, highest, sharpest_edges, unpack
from ordomics.engine.kernels.ranks import Indices

MIN_BLOCK_CONDITIONS = 5

_ROUNDS = 10
_MAX_GROWTH = 2
_MAX_VOTERS = 200
_SEED_WIDTHS = (8, 20)
_SEEDS_PER_WIDTH = 24
_PRIOR_CELLS = 5
_MAX_AGREEMENT_OUTSIDE = 0.25
_MIN_AGREEMENT_IN_HALVES = 0.35
_MIN_NOISE = 0.005
_CELLS_AT_ONCE = 2**17


def local_correlations(rows: Singles, templates: Singles, is_used: NDArray[np.bool_]) -> Singles:
    """Templates x rows: each correlation over the conditions that the template uses.

    A template has mean 0 and length 1 on those conditions, and is 0 elsewhere. A missing cell
    counts as the row's mean there.
    """
    masks = is_used.astype(np.float32)
    correlations = np.empty((len(templates), len(rows)), np.float32)
    step = max(_CELLS_AT_ONCE // rows.shape[1], 1)
    both, widths = np.vstack((masks, templates)), masks.sum(axis=1, keepdims=True)
    for first in range(0, len(rows), step):
        cells, counts, overlaps = rows[first : first + step], widths, None
        if (is_missing := np.isnan(cells)).any():
            cells = np.where(is_missing, np.float32(0), cells)
            counts, overlaps = np.split(both @ (~is_missing).astype(np.float32).T, 2)
            counts = np.maximum(counts, 1)
        (sums, products), squares = np.split(both @ cells.T, 2), masks @ np.square(cells).T
        deviations = squares - sums**2 / counts
        # In single precision, a row that is constant there leaves a little rounding.
        deviations[deviations <= 1e-5 * squares] = np.inf
        if overlaps is not None:
            products -= overlaps * sums / counts
        correlations[:, first : first + step] = products / np.sqrt(deviations)
    return correlations


def _cells(profiles: Singles, genes: Indices, conditions: Indices) -> Singles:
    """This is several times as fast as indexing both axes at once."""
    return profiles.take(genes, axis=0).take(conditions, axis=1)


def aligned_members(profiles: Singles, module: Module) -> Singles:
    """The members on the module's conditions, each of mean 0 and length 1, and all rising."""
    return (
        unit_rows(centred(_cells(profiles, module.genes, module.conditions)))
        * module.signs[:, None]
    )


def as_templates(
    shapes: Sequence[np.ndarray], conditions: Sequence[Indices], n_conditions: int
) -> tuple[Singles, NDArray[np.bool_]]:
    """Lay out shapes, each on its own conditions, for `local_correlations`."""
    templates = np.zeros((len(shapes), n_conditions), np.float32)
    is_used = np.zeros(templates.shape, bool)
    for line, (shape, columns) in enumerate(zip(shapes, conditions, strict=True)):
        templates[line, columns], is_used[line, columns] = shape - shape.mean(), True
    return unit_rows(templates), is_used


class BlockSearch:
    """Refines a block by turns: its conditions from its genes, and its genes from those."""

    def __init__(self, profiles: Singles, *, mirror: bool) -> None:
        self.profiles, self.mirror = profiles, mirror

    def seeds(self, levels: Singles) -> list[Module]:
        """Start from small sets of conditions that covary, as a tall block makes its own do."""
        n_genes, n_conditions = self.profiles.shape
        points = unit_rows(self.profiles - levels)
        points /= np.maximum(np.linalg.norm(points, axis=0), 1e-30)
        covariance = points.T @ points + np.float32(1 / (n_conditions - 1))
        np.fill_diagonal(covariance, 0)
        shapes, conditions = [], []
        for width in (each for each in _SEED_WIDTHS if each < n_conditions):
            for axis, columns in _sparse_axes(covariance, width):
                shapes.append(axis[columns])
                conditions.append(columns)
        if not shapes:
            return []
        correlations = local_correlations(
            self.profiles, *as_templates(shapes, conditions, n_conditions)
        )
        size = min(max(3 * MIN_GENES, n_genes // 50), n_genes // 2, _MAX_VOTERS)
        best = highest(correlations, size, mirror=self.mirror)
        return [
            Module(genes, signs_of(line[genes], self.mirror), columns, LOCAL)
            for genes, line, columns in zip(best, correlations, conditions, strict=True)
        ]

    def refine(self, seeds: Sequence[Module], rounds: int = _ROUNDS) -> list[Module]:
        """Return each seed's block. One that has dissolved has too few genes or conditions."""
        modules = [seed._replace(view=LOCAL) for seed in seeds]
        moving = [index for index, seed in enumerate(seeds) if self.is_viable(seed, least_genes=2)]
        for _ in range(rounds):
            before = {index: modules[index] for index in moving}
            for index, old in before.items():
                modules[index] = old._replace(conditions=self._agreed_conditions(old))
            moving = [index for index in moving if self.is_viable(modules[index], least_genes=2)]
            if not moving:
                break
            for index, new in zip(moving, self._recruit([modules[i] for i in moving]), strict=True):
                modules[index] = new
            moving = [
                index
                for index in moving
                if self.is_viable(modules[index], least_genes=2)
                and not _is_same(before[index], modules[index])
            ]
        return modules

    def is_viable(self, module: Module, least_genes: int = MIN_GENES) -> bool:
        """Whether the module has enough genes and conditions to go on with."""
        return len(module.genes) >= least_genes and len(module.conditions) >= MIN_BLOCK_CONDITIONS

    def is_local(self, block: Module, levels: Singles) -> bool:
        """Whether the members disagree in the other conditions. If not, a whole view has them."""
        others = np.delete(np.arange(len(levels)), block.conditions)
        if len(others) < MIN_CONDITIONS:
            return len(block.genes) >= MIN_GENES
        chance = 2 / math.sqrt(math.comb(len(block.genes), 2) * (len(others) - 1))
        limit = _MAX_AGREEMENT_OUTSIDE + min(chance, _MAX_AGREEMENT_OUTSIDE)
        if self._agreement(block, others, levels) >= limit:
            return False
        # A whole module agrees little where its profile is middling, but scatters no more there.
        if len(others) < len(block.conditions):
            inside, outside = (self._scatter(block, part) for part in (block.conditions, others))
            if outside < 2 * inside:
                return False
        # Two modules agree in some conditions by chance, but each agrees with itself in the others.
        genes = block.genes[:_MAX_VOTERS]
        outsiders = np.delete(np.arange(len(self.profiles)), block.genes)[: len(genes)]
        own, unrelated = (
            unit_rows(centred(_cells(self.profiles, rows, others) - levels[others]))
            for rows in (genes, outsiders)
        )
        within, between = np.abs(own @ own.T), np.abs(own @ unrelated.T)
        np.fill_diagonal(within, 0)
        nearest, by_chance = (np.median(fisher_z(each.max(axis=1))) for each in (within, between))
        error = 1 / math.sqrt(max(len(others) - 3, 1))
        return bool(nearest - by_chance < error * (1 + 3 / math.sqrt(len(genes))))

    def is_ordered(self, block: Module) -> bool:
        """Whether the members agree within the low conditions, and within the high ones.

        Otherwise they share only a contrast, which any choice of conditions on each side shows.
        """
        shape = aligned_members(self.profiles, block).sum(axis=0)
        order, half = block.conditions[np.argsort(shape)], (len(shape) + 1) // 2
        flat = np.zeros(self.profiles.shape[1], np.float32)
        halves = (self._agreement(block, part, flat) for part in (order[:half], order[-half:]))
        return min(halves) > _MIN_AGREEMENT_IN_HALVES

    def _agreement(self, block: Module, conditions: Indices, levels: Singles) -> float:
        """The mean correlation of two members over these conditions."""
        cells = centred(_cells(self.profiles, block.genes, conditions) - levels[conditions])
        # Equal values differ from their mean by a rounding error.
        cells[np.abs(cells) < 1e-5] = 0
        return coherence(unit_rows(cells) * block.signs[:, None])

    def _scatter(self, block: Module, conditions: Indices) -> float:
        """The variance of the members about their mean profile, over these conditions."""
        cells = centred(_cells(self.profiles, block.genes, conditions)) * block.signs[:, None]
        cells /= np.nanstd(_cells(self.profiles, block.genes, block.conditions), 1, keepdims=True)
        return float(np.nansum(centred(cells.T) ** 2)) / (len(conditions) - 1)

    def _agreed_conditions(self, module: Module) -> Indices:
        """The conditions in which the block's profile explains the members better than chance.

        Inside, a gene is its own level plus its own slope times the profile. Outside, it has only a
        level and a spread. Each condition goes to the likelier side.
        """
        genes, signs = module.genes[:_MAX_VOTERS], module.signs[:_MAX_VOTERS]
        cells = (self.profiles[genes] * signs[:, None]).astype(np.float64)
        is_present = ~np.isnan(cells)
        cells[~is_present] = 0
        present, is_inside = is_present.astype(np.float64), np.zeros(cells.shape[1], bool)
        is_inside[module.conditions] = True
        width, powers = len(module.conditions), cells * cells
        # Each gene's mean and variance: inside, outside, and in all conditions.
        sides = np.array([is_inside, ~is_inside, is_inside | True], np.float64)
        counts = np.maximum(sides @ present.T, 1)
        levels = sides @ cells.T / counts
        variances = sides @ powers.T / counts - levels**2

        scale = np.sqrt(np.maximum(variances[0], 1e-12))
        scores = (cells - levels[0, :, None]) * (present / scale[:, None])
        n_voters = np.maximum(present.sum(axis=0), 1)
        profile = scores.sum(axis=0) / n_voters
        squares = np.square(scores - profile * present)
        # Each cell is judged as if its gene's level and slope had been fitted without it.
        leverage = (1 + profile**2) / width
        inflation = np.where(is_inside, 1 / np.maximum(1 - leverage, 0.05), 1 + leverage)
        factors = n_voters / np.maximum(n_voters - 1, 1) * np.where(is_inside, inflation**2, 1)
        # Genes that share an order differ most at its ends.
        inflation *= 0.8 + 0.2 * np.minimum(profile**2, 6)
        factors /= inflation
        by_condition = (squares.mean(axis=0) * factors)[is_inside] + _MIN_NOISE
        typical = by_condition.mean()
        noise = squares @ (factors * is_inside) + width * _MIN_NOISE + _PRIOR_CELLS * typical
        # The median condition sets the noise, or wrong ones would make room for more of their kind.
        noise *= min(1.1 * median(by_condition) / typical, 1) / (width + _PRIOR_CELLS)
        # A cell's noise is its gene's times its condition's inflation. These are deviances.
        inside = np.log(noise * scale**2) @ present + present.sum(axis=0) * np.log(inflation)
        inside += (1 / noise) @ squares * factors

        trust = (len(is_inside) - width) / (len(is_inside) - width + _PRIOR_CELLS)
        level, variance = (trust * each[1] + (1 - trust) * each[2] for each in (levels, variances))
        precision = 1 / np.maximum(variance, 1e-12)
        outside = precision @ np.square(cells - level[:, None] * present)
        outside -= np.log(precision) @ present

        # The profile has a free value in each condition, which must pay its way.
        cost = np.log1p(n_voters / median(np.outer(noise, inflation)))
        return np.flatnonzero(outside - inside > cost)

    def _recruit(self, modules: Sequence[Module]) -> list[Module]:
        """Take the genes that are likelier to be members than to follow the profile by chance."""
        n_genes, n_conditions = self.profiles.shape
        shapes, fits = [], []
        for module in modules:
            own = aligned_members(self.profiles, module)
            shapes.append(own.sum(axis=0))
            # A member must not vouch for itself.
            fits.append(np.einsum("ij,ij->i", own, unit_rows(shapes[-1] - own)))
        templates = as_templates(shapes, [each.conditions for each in modules], n_conditions)
        correlations, members = local_correlations(self.profiles, *templates), GeneLists.of(modules)
        correlations[members.owners, members.genes] = np.concatenate(fits) * members.signs

        limits = np.minimum(_MAX_GROWTH * np.diff(members.starts) + MIN_GENES, n_genes // 2)
        genes, scores = unpack(best_keys(correlations, 2 * limits, mirror=self.mirror))
        starts, signs = offsets(2 * limits), signs_of(scores, self.mirror)
        ranked = fisher_z(closeness_of(scores, self.mirror))
        typical = row_medians(np.abs(correlations[:, :: max(1, n_genes // 1000)]))
        counts = np.zeros((len(modules), 2), np.int64)
        for line, (module, start) in enumerate(zip(modules, starts, strict=False)):
            n_others = (1 + self.mirror) * (n_genes - len(module.genes))
            head = ranked[start : start + limits[line]]
            odds = _log_odds(
                head, fisher_z(fits[line]), n_others, typical[line], len(module.conditions)
            )
            counts[line] = np.count_nonzero(odds > 0)
        edges = sharpest_edges(ranked.astype(np.float64), starts, counts, edge_rule(n_genes))
        recruited = []
        for module, start, count, edge in zip(modules, starts, *edges, strict=False):
            part, share = slice(start, start + count), len(module.conditions) / n_conditions
            lists = genes[part].copy(), signs[part].copy(), module.conditions
            recruited.append(Module(*lists, LOCAL, float(edge * math.sqrt(share))))
        return recruited


def _sparse_axes(covariance: Singles, width: int) -> list[tuple[Singles, Indices]]:
    """The strongest axes that use only ``width`` conditions, by the truncated power method."""
    axes = covariance + np.diag(np.abs(covariance).max(axis=1))
    for _ in range(4):
        columns = highest(np.abs(axes), width)
        sparse = np.zeros_like(axes)
        np.put_along_axis(sparse, columns, np.take_along_axis(axes, columns, 1), 1)
        sparse = unit_rows(sparse)
        axes = sparse @ covariance
        strengths = np.einsum("ij,ij->i", axes, sparse)
        axes += sparse * (strengths[:, None] / width)
    kept: list[int] = []
    for index in np.argsort(-strengths, kind="stable"):
        if np.abs(sparse[kept] @ sparse[index]).max(initial=0) < 0.7:
            kept.append(index)
            if len(kept) == _SEEDS_PER_WIDTH:
                break
    return [(sparse[index], np.sort(columns[index])) for index in kept]


def _log_odds(ranked: Floats, members: Floats, n_others: int, typical: float, width: int) -> Floats:
    """The odds that a gene is a member, from the z of its correlation with the profile.

    ``typical`` is the median size of all genes' correlations.
    """
    # Fisher's z of a correlation has about this error.
    error = 1 / math.sqrt(width - 3)
    spread = min(max(float(members.std()), 0.75 * error), 1.5 * error)
    shortfalls = np.maximum(median(members) - ranked, 0) / np.float64(spread)
    as_member = math.log(len(members) / spread) - shortfalls**2 / 2
    # Related samples make chance correlations larger, as if there were fewer conditions.
    z = max(math.atanh(min(typical, 1 - 1e-6)), 1e-3)
    freedom = min(max(0.455 / z**2 + 0.7, 1), width - 2)
    log_others = math.log(n_others * math.sqrt(freedom)) if n_others else -math.inf
    return as_member - log_others + freedom * np.log(np.cosh(ranked))


def _is_same(one: Module, other: Module) -> bool:
    return one.has_genes_of(other) and np.array_equal(one.conditions, other.conditions)
