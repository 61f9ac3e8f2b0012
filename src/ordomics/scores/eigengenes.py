"""The level of each bicluster's own genes in a cohort, and how closely every gene follows it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Ints, Singles, Sparse, dense, is_sparse
from ordomics.prepare.scale import Scale, search_scale
from ordomics.scores.limits import censored, common_limit

METHODS = (
    "A bicluster's eigengene is the mean of its genes' standardised levels, with the sign of the "
    "mirrored genes changed, standardised over the samples. Counts and raw intensities were first "
    "put on an arcsinh scale."
)

_DECIMALS = 5
_CELLS_AT_ONCE = 2**20


class _Levels(NamedTuple):
    """Some genes on the scale of the search. Less their `means`, the `cells` are deviations."""

    rows: Ints
    cells: Floats | Sparse
    """A missing one is 0."""
    means: Floats
    """They are 0 unless the cells are sparse, and would lose their zeros by centring."""
    squares: Floats
    """Each gene's sum of squared deviations."""
    is_known: Floats | None
    """1 for a measured cell, or None if all are."""


def _levels(values: Floats | Sparse, rows: Ints, scale: Scale | None) -> Iterator[_Levels]:
    scale, limit, n_samples = scale or search_scale(values), common_limit(values), values.shape[1]
    for part in np.array_split(
        rows, len(rows) * values.size // values.shape[0] // _CELLS_AT_ONCE + 1
    ):
        block: Sparse = values[part]
        if is_sparse(block) and np.isfinite(block.data).all():
            scaled = scale.centred(np.append(0, block.data)[None])[0].astype(np.float64)
            block.data = scaled[1:] - scaled[0]
            means, powers = block.sum(axis=1) / n_samples, (block * block).sum(axis=1)
            squares = powers - n_samples * means**2
            # Rounding leaves a constant gene a trace of spread.
            yield _Levels(part, block, means, squares * (squares > 1e-10 * powers), None)
        elif len(part):
            cells = scale.centred(censored(dense(block), limit)).astype(np.float64)
            is_known = np.isfinite(cells)
            varies = np.fmax.reduce(cells, axis=1) > np.fmin.reduce(cells, axis=1)
            cells = np.where(is_known & varies[:, None], cells, 0)
            known = None if is_known.all() else is_known.astype(np.float64)
            yield _Levels(part, cells, np.zeros(len(part)), np.square(cells).sum(axis=1), known)


def eigengenes(values: Floats | Sparse, signs: np.ndarray, scale: Scale | None = None) -> Floats:
    """Samples x biclusters: the mean standardised level of the members, the mirrored ones negated.

    Each column has mean 0 and standard deviation 1. Missing cells and constant genes are left out,
    and a sample is NaN where no member is left. A caller that has the `search_scale` may give it.

    >>> eigengenes(np.array([[0.5, 1.5, 2.5], [8, 5, 2]]), np.array([[1], [-1]]))
    array([[-1.],
           [ 0.],
           [ 1.]])
    """
    n_samples = values.shape[1]
    sums, counts = np.zeros((2, n_samples, signs.shape[1]))
    for genes in _levels(values, np.flatnonzero(signs.any(axis=1)), scale):
        own = signs[genes.rows] * (genes.squares > 0)[:, None].astype(np.float64)
        n_known = n_samples if genes.is_known is None else genes.is_known.sum(axis=1)
        weights = own * np.sqrt(_ratio(n_known - 1, genes.squares, 0))[:, None]
        sums += genes.cells.T @ weights - genes.means @ weights
        counts += abs(own).sum(axis=0) if genes.is_known is None else genes.is_known.T @ abs(own)
    means, n_known = _ratio(sums, counts), (counts > 0).sum(axis=0)
    means -= _ratio(np.nansum(means, axis=0), n_known)
    spreads = np.sqrt(_ratio(np.nansum(means**2, axis=0), n_known - 1))
    # Members that cancel each other leave only rounding, which must not be blown up.
    return _ratio(means, spreads * (spreads > 10.0**-_DECIMALS)).round(_DECIMALS) + 0.0


class GeneCorrelations(NamedTuple):
    """How the genes of a matrix follow some eigengenes."""

    correlations: Singles
    """Genes x biclusters, over the samples that have both. A constant gene has NaN."""
    variance_explained: Floats
    """For each bicluster, the genes' squared correlations, averaged by their variance."""


def membership(
    values: Floats | Sparse, levels: Floats, scale: Scale | None = None
) -> GeneCorrelations:
    """Correlate every gene with each column of ``levels``, which `eigengenes` gave."""
    correlations = np.full((values.shape[0], levels.shape[1]), np.nan, np.float32)
    explained, total = np.zeros(levels.shape[1]), 0.0
    has_level, levels = 1.0 - np.isnan(levels), np.nan_to_num(levels)
    has_gaps = not has_level.all()
    whole = [each.sum(axis=0) for each in (has_level, levels, levels**2)]
    for genes in _levels(values, np.arange(values.shape[0]), scale):
        cells, known = genes.cells, genes.is_known
        n, y, yy = whole if known is None else (known @ e for e in (has_level, levels, levels**2))
        powers = cells * cells
        x, xx = (each.sum(axis=1)[:, None] for each in (cells, powers))
        if has_gaps:
            x, xx = cells @ has_level, powers @ has_level
        ours, theirs = n * xx - x**2, n * yy - y**2
        varies = (ours > 1e-10 * n * xx) & (theirs > 1e-10 * n * yy)
        r = _ratio(n * (cells @ levels) - x * y, np.sqrt(ours * theirs * varies)).clip(-1, 1)
        correlations[genes.rows] = r.round(_DECIMALS)
        explained += genes.squares @ np.nan_to_num(r) ** 2
        total += genes.squares.sum()
    return GeneCorrelations(correlations, _ratio(explained, total, 0))


class Eigengenes(NamedTuple):
    """What `eigengenes` and `membership` give for some biclusters."""

    levels: Floats
    correlations: Singles
    variance_explained: Floats

    @classmethod
    def of(cls, values: Floats | Sparse, signs: np.ndarray) -> "Eigengenes":
        levels = eigengenes(values, signs, scale := search_scale(values))
        return cls(levels, *membership(values, levels, scale))


def _ratio(above: np.ndarray | int, below: np.ndarray | float, empty: float = np.nan) -> Floats:
    out = np.full(np.broadcast(above, below).shape, empty, np.float64)
    return np.divide(above, below, out, where=np.greater(below, 0))
