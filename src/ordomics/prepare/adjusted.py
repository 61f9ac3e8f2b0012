"""A matrix without the effects of batches and other covariates, for the search."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ordomics.arrays import Floats, finite_or_nan, row_blocks
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.scale import search_scale
from ordomics.study.covariates import Covariate, basis_of

_MIN_FREEDOM = 2
_HUBER = 1.345 * (np.pi / 2) ** 0.5
"""The usual 1.345 standard deviations, in mean absolute deviations."""
_ROUNDS = 10


def covariate_basis(covariates: Sequence[Covariate], n_samples: int) -> Floats:
    basis = basis_of(covariates, np.arange(n_samples))
    if covariates and n_samples - 1 - basis.shape[1] < _MIN_FREEDOM:
        raise InputError(
            f"nothing is left to search once {listed([each.heading for each in covariates])} is "
            f"allowed for. Give {option('block_by')} fewer columns, or add samples."
        )
    return basis


def without_covariates(
    matrix: Matrix, covariates: Sequence[Covariate], keep: Collection[str] = ()
) -> Matrix:
    """Subtract each gene's fit, as limma's removeBatchEffect does with a robust method.

    Counts and intensities become logs first, since a batch multiplies them.
    """
    basis, scale = covariate_basis(covariates, matrix.shape[1]), search_scale(matrix.data)
    names = listed([each.heading for each in covariates])
    text = f"Each gene's fit to {names} was subtracted before the search."
    is_kept = scale.has_enough_reads(matrix.values) | np.isin(matrix.rows, list(keep))
    text += " Any equal values of a gene were first spread a little, at random."
    if scale.is_log:
        matrix = matrix.with_rows(np.flatnonzero(is_kept).tolist())
        text += (
            f" The values were put on a log2 scale that turns linear below {scale.unit:.4g}"
            + f", and {(~is_kept).sum():,} genes with hardly a read left out" * (not is_kept.all())
            + "."
        )
    values = np.empty(matrix.shape)
    for block, target in zip(row_blocks(matrix.values), row_blocks(values), strict=True):
        cells = finite_or_nan(block)
        if scale.is_log:
            cells = np.arcsinh(cells / scale.unit) / np.log(2) + np.log2(scale.unit / 2)
        target[:] = _adjusted(_dithered(cells), basis)
    return replace(matrix, data=values).with_notes(Note("covariates_removed", text))


def _dithered(cells: Floats) -> Floats:
    """Spread out tied cells, which the fit would put in one exact order in gene after gene."""
    ascending, dithered = np.sort(cells, axis=1), cells.copy()
    steps = np.diff(ascending, axis=1)
    for row in np.flatnonzero((steps == 0).any(axis=1) & (steps > 0).any(axis=1)):
        is_known = ~np.isnan(cells[row])
        own = cells[row, is_known]
        levels, level_of, sizes = np.unique(own, return_inverse=True, return_counts=True)
        gaps = np.concatenate([[np.inf], levels[1:] - levels[:-1], [np.inf]])
        # A tie takes the room that it has, or else the room that so many cells usually take.
        usual = sizes / len(own) * (levels[-1] - levels[0])
        widths = np.maximum(np.minimum(gaps[:-1], gaps[1:]), usual) * (sizes > 1)
        # The seed is the gene's own values, so that its place in the file does not matter.
        random = np.random.default_rng(zlib.crc32(own.tobytes()))
        dithered[row, is_known] += widths[level_of] * random.uniform(-0.5, 0.5, len(own))
    return dithered


def _adjusted(cells: Floats, basis: Floats) -> Floats:
    """Huber's fit. In a plain one, a sample's outlier would shift all others of its batch."""
    is_known, basis = (
        ~np.isnan(cells),
        np.column_stack([np.full(len(basis), len(basis) ** -0.5), basis]),
    )
    n_known = np.maximum(is_known.sum(axis=1, keepdims=True), 1)
    fits = np.nan_to_num(cells) @ basis @ basis.T
    leverages = np.tile(np.square(basis).sum(axis=1), (len(cells), 1))
    for row in np.flatnonzero(is_known.any(axis=1) & ~is_known.all(axis=1)):
        own = is_known[row]
        inverse = np.linalg.pinv(basis[own], 1e-9)
        fits[row] = basis @ (inverse @ cells[row, own])
        leverages[row, own] = np.einsum("ij,ji->i", basis[own], inverse)
    for _ in range(_ROUNDS):
        errors = np.nan_to_num(cells - fits)
        limits = _HUBER * np.abs(errors).sum(axis=1, keepdims=True) / n_known
        fits += np.clip(errors, -limits, limits) @ basis @ basis.T
    levels = (fits * is_known).sum(axis=1, keepdims=True) / n_known
    fits[leverages > 1 - 1e-6] = np.nan  # A batch's only value tells nothing of the sample.
    # Where the covariates explain a gene wholly, rounding must not leave it a profile.
    return (cells - fits + levels).round(12 - int(np.log10(np.nanmax(np.abs(cells), initial=1))))
