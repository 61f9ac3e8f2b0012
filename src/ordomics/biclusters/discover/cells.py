"""Discovery in single cells, and in any matrix with thousands of columns.

The search sees a small stand-in for the matrix: residuals, from which depth has been taken out,
summed over pools of similar cells. What it finds is then described in the real cells.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats, Singles, Sparse, dense, row_blocks
from ordomics.biclusters.discover.modules import PLAIN, Module, coherence
from ordomics.biclusters.discover.samples import (
    MAX_COMPARED,
    Described,
    SampleSpace,
    thinned,
    with_core,
)
from ordomics.biclusters.discover.significance import LOG_ALPHA, LOG_N_TESTS
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.engine.kernels.ranks import Indices
from ordomics.notes import Note
from ordomics.prepare.counts import has_dropouts
from ordomics.prepare.scale import Scale

MAX_UNPOOLED_SAMPLES = 2000
MAX_UNPOOLED_CELLS = 500
MIN_DETECTED = 4
"""A gene must be seen in this many cells. That many of its highest values are made equal."""

_CELLS_PER_POOL = 10
_MIN_POOLS, _MAX_POOLS = 100, 300
_MIN_COMPONENTS, _MAX_COMPONENTS = 10, 50
_DEPTH_DEGREE = 3
_MAX_WEIGHT = 1.5
_MIN_MARKER_CORRELATION = 0.1
_DEPTH_STRATA = 5
_TILTS, _TOP_TILTS = (0.15, 0.5, 1.5), (0.6, 2.0)
"""The strengths of dependence that are tried, from faint to that of a type's markers."""
_MIN_BOND = 0.15
_CORE_CANDIDATES = 128
_VALUES_AT_ONCE = 2**22


def needs_stand_in(values: Floats | Sparse) -> bool:
    return values.shape[1] > MAX_UNPOOLED_SAMPLES or has_dropouts(values)


class Cells(SampleSpace):
    """The stand-in for a matrix, and the way back from a module of it to the real cells.

    Attributes
    ----------
    pool_of
        Each cell's pool. Among few cells, each is a pool of its own.
    has_dropouts
        Whether the values are sparse counts, raw or normalised. Their few levels make no local
        orders, so only modules over all cells are sought.
    """

    def _evidence(self) -> tuple[Floats, int]:
        from scipy.sparse import csr_array

        values, n_cells = self.matrix.data, self.matrix.shape[1]
        self.has_dropouts = has_dropouts(values)
        self._scaled = _as_singles(values, self.scale, has_dropouts=self.has_dropouts)
        depths = _log_depths(self._scaled) if self.has_dropouts else np.zeros(n_cells)
        self._by_depth = np.argsort(depths, kind="stable")
        self._residuals = residuals = _Residuals.of(self._scaled, depths, self._covariates)
        self.pool_of, self.n_components = np.arange(n_cells), 0
        if n_cells > MAX_UNPOOLED_CELLS:
            components = _leading_components(residuals)
            self.pool_of, self.n_components = _pools(components, self._seed), components.shape[1]
        # Dividing a pool's sum by the root of its size gives all pools the same noise.
        sizes = np.bincount(self.pool_of)[self.pool_of]
        weights = (sizes**-0.5).astype(np.float32)
        pooling = csr_array((weights, (np.arange(n_cells), self.pool_of)))
        evidence = residuals.times(pooling).astype(np.float64)
        evidence[residuals.gene_weights == 0] = 0
        return evidence, 0

    def notes(self) -> list[Note]:
        n_cells, n_pools = len(self.pool_of), self.profiles.values.shape[1]
        notes = []
        if self.has_dropouts:
            text = (
                "The columns were taken for single cells. For the search, each gene's trend with "
                f"the number of genes detected was taken out, and its {MIN_DETECTED} highest "
                "values were made equal, so that neither depth nor an odd cell makes a module. "
                "Each module had to pass a test that takes cells of one depth as independent. For "
                f"genes with a mean correlation of {_MIN_MARKER_CORRELATION} or more, that was "
                "the only test."
            )
            notes.append(Note("single_cells", text))
        if n_pools < n_cells:
            text = (
                f"The search ran on {n_pools} pools of the {n_cells:,} columns, made by k-means on "
                f"{self.n_components} principal components. What it found was then tested, ordered "
                "and scored in the columns themselves."
            )
            notes.append(Note("pooled_columns", text))
        return notes

    def retest(self, module: Module) -> Module:
        """Give a module the p that the cells themselves bear out.

        Pools are made from the genes that are then tested on them, which flatters those genes, and
        one odd cell can carry a pool. So a module must also hold when each cell has one vote.
        The search's own null takes a small cell type for a relation among the samples, so for the
        markers of a type, which correlate clearly from cell to cell, this test is the only one.
        """
        has_passed = module.log_p <= LOG_ALPHA
        may_be_markers = self.has_dropouts and module.view == PLAIN
        if not (has_passed or may_be_markers):
            return module
        rows = self._best_members(module)
        are_markers = may_be_markers and coherence(rows) >= _MIN_MARKER_CORRELATION
        if not (has_passed or are_markers):
            return module
        if _falls_apart(self.aligned(module, thinned(np.arange(len(module.genes))))):
            return module._replace(log_p=0.0)
        log_p = self._log_p(rows)
        return module._replace(log_p=log_p if are_markers else max(module.log_p, log_p))

    def bears_out(self, axis: Module) -> bool:
        """Pools are made along components of noise too, which then pass for axes among them."""
        residuals = self._residuals
        level = unit_rows(
            (axis.signs @ unit_rows(residuals.rows(self.profiles.rows[axis.genes])))[None]
        )
        size = float(np.linalg.norm(residuals.gene_weights[:, None] * residuals.times(level.T)))
        return size > residuals.noise_edge and self._log_p(self._best_members(axis)) <= LOG_ALPHA

    def _best_members(self, module: Module) -> Singles:
        """They come by their profiles' numbers, which are from a hash and owe nothing to fit."""
        return self.aligned(module, np.argsort(module.genes[:MAX_COMPARED]))

    def _log_p(self, rows: Singles) -> float:
        """The chance that any so many independent genes are as much high in the same cells."""
        n_sets = math.comb(len(self.profiles.rows), len(rows)) * 2 ** len(rows)
        return LOG_N_TESTS + math.log(n_sets) + _log_coincidence(rows)

    def aligned(self, module: Module, members: Indices) -> Singles:
        """These are residuals, and the cells come by depth."""
        cells = self._by_depth
        if module.is_block:
            cells = cells[np.isin(self.pool_of[cells], module.conditions)]
        rows = self._residuals.rows(self.profiles.rows[module.genes[members]]).take(cells, axis=1)
        rows -= rows.mean(axis=1, keepdims=True)
        rows *= module.signs[members, None]
        return unit_rows(rows)

    def describe(self, module: Module, *, mirror: bool) -> Described:
        """Put the module's cells in order, and find its members' fits and exact core there."""
        own = self.profiles.rows[module.genes]
        signs = module.upright().signs
        others = self._other_probes(module)
        genes = np.append(own, others)
        cells = np.flatnonzero(np.isin(self.pool_of, module.conditions))
        members = self._scaled[genes].astype(np.float64)
        members = members if len(cells) == len(self.pool_of) else members[:, cells]
        spreads = (members * members).sum(axis=1) - members.sum(axis=1) ** 2 / len(cells)
        weights = 1 / np.sqrt(np.maximum(spreads, 1e-9))
        shape = np.append(signs, np.zeros(len(others))) * weights @ members
        shape -= shape.mean()
        correlations = weights * (members @ shape) / max(float(np.linalg.norm(shape)), 1e-30)

        # Another probe of a member's gene joins if it fits as well as the worst member does.
        signs = np.append(signs, np.where(mirror & (correlations[len(own) :] < 0), -1, 1))
        fits = (correlations * signs).round(5)
        kept = np.flatnonzero(fits >= max(fits[: len(own)].min() - 1e-4, 1e-4))
        kept = kept[np.lexsort((genes[kept], -fits[kept]))]
        ranking = np.argsort(shape, kind="stable")
        cells, candidates = cells[ranking], cells[ranking[_core_candidates(shape[ranking])]]
        genes, signs, fits = genes[kept], signs[kept], fits[kept]
        rising = dense(self.matrix.data[genes][:, candidates]) * signs[:, None]
        return with_core(module, genes, signs, fits, own, cells, candidates, rising)


def _log_coincidence(rows: Singles) -> float:
    """Bounds the chance that independent genes are high in the same cells as much as these are.

    The cells come by rising depth, and a gene is high at its own rate in each stratum of them. Each
    gene in turn gives a likelihood ratio for being high where those before it are, and by Markov's
    inequality the product bounds the chance. No normal tail is assumed: rare genes have none.
    """
    strata = np.arange(rows.shape[1]) * _DEPTH_STRATA // rows.shape[1]
    sizes = np.bincount(strata, minlength=_DEPTH_STRATA)
    is_high = (rows[1:] > 0).astype(np.float32)
    n_high = np.array([part.sum(axis=1) for part in np.split(is_high, sizes.cumsum()[:-1], axis=1)])
    rates = (n_high.T / sizes.clip(1)).astype(np.float32).repeat(sizes, axis=1)
    # The log odds follow the earlier genes in all cells or, for a rare type, at the top.
    z = np.tri(len(is_high), dtype=np.float32) @ rows[:-1]
    z /= np.maximum(z.std(axis=1, keepdims=True), 1e-30)
    logs = [_log_ratios(factor * z, is_high, rates).sum(axis=1) for factor in _TILTS]
    top = np.flatnonzero(z > 2)
    for factor in _TOP_TILTS:
        ratios = _log_ratios(factor * (z.take(top) - 2), is_high.take(top), rates.take(top))
        logs.append(np.bincount(top // z.shape[1], ratios, len(z)))
    return -float(np.sum(np.logaddexp.reduce(logs) - math.log(len(logs))))


def _log_ratios(tilts: np.ndarray, is_high: Singles, rates: Singles) -> Singles:
    """Of each cell's likelihood, if its log odds of being high were raised by its tilt."""
    totals = np.exp(tilts.clip(-6, 6, out=tilts))
    totals -= 1
    totals *= rates
    totals += 1
    tilts *= is_high
    tilts -= np.log(totals, out=totals)
    return tilts


def _falls_apart(rows: Singles) -> bool:
    """Whether the genes split into two sets that hardly correlate with each other."""
    pairs = rows @ rows.T
    np.fill_diagonal(pairs, 0)
    centred = pairs - pairs.mean(axis=0) - pairs.mean(axis=1, keepdims=True) + pairs.mean()
    one = np.linalg.eigh(centred)[1][:, -1] > 0
    if min(one.sum(), (~one).sum()) < 2:
        return False
    within = [pairs[np.ix_(s, s)].sum() / s.sum() / (s.sum() - 1) for s in (one, ~one)]
    between = pairs[np.ix_(one, ~one)].mean()
    return bool(between < _MIN_BOND * max(within))


def _core_candidates(ascending: Floats) -> Indices:
    """Cells at even steps of rank, and at even steps of level, which takes in a rare type."""
    by_rank = np.linspace(0, len(ascending) - 1, _CORE_CANDIDATES).round().astype(np.int64)
    levels = np.linspace(ascending[0], ascending[-1], _CORE_CANDIDATES)
    return np.union1d(by_rank, np.searchsorted(ascending, levels))


def _as_singles(values: Floats | Sparse, scale: Scale, *, has_dropouts: bool) -> Singles | Sparse:
    """The values on the scale of the search, with a missing cell at its gene's mean."""
    from scipy import sparse

    parts = []
    for block in row_blocks(values, _VALUES_AT_ONCE):
        part = np.nan_to_num(scale.centred(block), copy=False)
        if has_dropouts:
            part -= part.min(axis=1, keepdims=True)
            # SciPy's own search for cells that are not zero is several times as slow.
            places = np.flatnonzero(part != 0).astype(np.int32)
            starts = places.searchsorted(np.arange(len(part) + 1) * part.shape[1]).astype(np.int32)
            part = sparse.csr_array((part.take(places), places % part.shape[1], starts), part.shape)
            for start, end in zip(part.indptr[:-1], part.indptr[1:], strict=True):
                row = part.data[start:end]
                cap = np.sort(row)[-MIN_DETECTED] if len(row) >= MIN_DETECTED else 0
                np.minimum(row, cap, out=row)
        parts.append(part)
    return sparse.vstack(parts, "csr") if has_dropouts else np.concatenate(parts)


class _Residuals(NamedTuple):
    """(values - trends @ basis.T) * cell_weights. It is never formed, since it has no zeros."""

    values: Singles | Sparse
    trends: Singles
    basis: Singles
    cell_weights: Singles
    gene_weights: Singles
    """They give each gene a mean square of 1. A gene that does not vary has 0."""

    @classmethod
    def of(
        cls, values: Singles | Sparse, depths: Floats, covariates: Floats | None
    ) -> "_Residuals":
        from scipy.linalg import orth

        n_genes, n_cells = values.shape
        basis = by_depth = orth(np.vander(depths - depths.mean(), _DEPTH_DEGREE + 1))
        if covariates is not None:
            basis = orth(np.hstack([by_depth, covariates]))
        basis, by_depth = basis.astype(np.float32), by_depth.astype(np.float32)
        trends = values @ basis
        gene_weights, noise = np.zeros(n_genes, np.float32), np.zeros(n_cells)
        first = 0
        for block in row_blocks(values, _VALUES_AT_ONCE):
            rows = slice(first, first := first + len(block))
            squares = np.square(block - trends[rows] @ basis.T)
            variances = squares.mean(axis=1)
            varies = variances > 1e-6 * np.square(trends[rows]).sum(axis=1) / n_cells
            gene_weights[rows][varies] = variances[varies] ** -0.5
            noise += np.square(gene_weights[rows]) @ squares
        # Shallow cells are the noisiest. A weight follows depth alone, so it damps no cell type.
        logs = np.log(np.maximum(noise, 0.1 * np.median(noise) + 1e-30))
        weights = np.exp(-by_depth @ (by_depth.T @ logs) / 2)
        weights = np.minimum(weights, _MAX_WEIGHT * np.median(weights))
        mean_square = np.mean(weights**2 * noise) / max(np.count_nonzero(gene_weights), 1)
        weights /= np.sqrt(mean_square) or 1
        return cls(values, trends, basis, weights.astype(np.float32), gene_weights)

    @property
    def noise_edge(self) -> float:
        """Independent genes give no singular value far past this (Marchenko and Pastur)."""
        return math.sqrt(np.count_nonzero(self.gene_weights)) + math.sqrt(len(self.basis))

    def rows(self, genes: Indices) -> Singles:
        return (dense(self.values[genes]) - self.trends[genes] @ self.basis.T) * self.cell_weights

    def times(self, by_cell: Singles | Sparse) -> Singles:
        weighted = by_cell * self.cell_weights[:, None]
        return dense(self.values @ weighted) - self.trends @ (self.basis.T @ weighted)

    def transposed_times(self, by_gene: Singles) -> Singles:
        products = self.values.T @ by_gene - self.basis @ (self.trends.T @ by_gene)
        return products * self.cell_weights[:, None]


def _log_depths(values: Sparse) -> Floats:
    """The log of the number of genes that each cell shows, which no normalising has changed."""
    detected = np.bincount(values.indices, minlength=values.shape[1])
    # A few extreme cells must not get a term to themselves.
    return np.log1p(np.clip(detected, *np.quantile(detected, [0.002, 0.998])))


def _leading_components(residuals: _Residuals) -> Singles:
    """Cells x the principal components that stand out from noise.

    Further ones would only blur the pools. The first few are always taken, since a rare cell type
    may lie just within the noise.
    """
    from scipy.sparse.linalg import LinearOperator, svds

    weights, n_cells = residuals.gene_weights[:, None], len(residuals.basis)
    n_genes = np.count_nonzero(weights)
    if n_genes < 2:
        return np.empty((n_cells, 0), np.float32)

    def forward(cells: Singles) -> Singles:
        return weights * residuals.times(cells.reshape(n_cells, -1).astype(np.float32))

    def backward(genes: Singles) -> Singles:
        return residuals.transposed_times(
            weights * genes.reshape(len(weights), -1).astype(np.float32)
        )

    operator = LinearOperator(
        (len(weights), n_cells), forward, backward, forward, np.float32, backward
    )
    start = np.random.default_rng(0).normal(size=min(operator.shape)).astype(np.float32)
    _, sizes, axes = svds(operator, min(_MAX_COMPONENTS, n_genes - 1), tol=0.1, v0=start)
    is_signal = sizes > residuals.noise_edge
    is_signal[np.argsort(-sizes)[:_MIN_COMPONENTS]] = True
    # With their full sizes, the few broad components would leave no pools to the specific ones.
    return axes[is_signal].T * np.sqrt(sizes[is_signal])


def _pools(components: Singles, seed: int) -> Indices:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    n_cells = len(components)
    count = int(np.clip(n_cells // _CELLS_PER_POOL, _MIN_POOLS, _MAX_POOLS))
    if not components.size:
        return np.arange(n_cells) % count
    # Identical cells give fewer pools, which does no harm. More threads would round differently.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        means = KMeans(count, n_init=1, max_iter=30, random_state=seed % 2**32).fit(components)
    return np.unique(means.labels_, return_inverse=True)[1]
