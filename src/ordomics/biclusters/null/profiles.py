"""The rows of a matrix as independent evidence: one centred profile for each gene that varies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Singles, row_blocks, row_varies
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.prepare.scale import Scale, search_scale

MIN_CONDITIONS = 3
"""Two values are always in one order or its reverse, so a profile needs three."""
NO_PROFILE = -1


class Profiles(NamedTuple):
    """The profiles of a matrix. Their sequence depends on their values, not on the file's."""

    values: Singles
    """Genes x conditions, centred on each gene's mean. A missing cell is NaN."""
    rows: Indices
    """The row of the matrix that each profile is from."""
    of_row: Indices
    """For each row, the profile that stands for it, or ``NO_PROFILE`` if it does not vary."""
    scale: Scale


def gene_numbers(matrix: Matrix) -> Indices:
    """Number the rows so that the probes of one gene, by repeated id or by symbol, share one."""
    numbers: dict[str, int] = {}
    names = (
        symbol or matrix.original_ids.get(row, row)
        for row, symbol in zip(matrix.rows, matrix.symbols, strict=True)
    )
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def make_profiles(values: Floats, genes: Indices, keep: int | None = None) -> Profiles:
    """Keep the rows that vary, with one for each gene and one for each set of identical rows.

    Of the probes that share a number in ``genes``, the row ``keep`` or else the most variable one
    stands for all.
    """
    varying = np.flatnonzero(np.concatenate([_varies(block) for block in row_blocks(values)]))
    of_row = np.full(len(values), NO_PROFILE)
    if not len(varying):
        return Profiles(
            np.empty((0, values.shape[1]), np.float32), varying, of_row, Scale(1, False)
        )
    keys = np.concatenate([_fingerprints(block) for block in row_blocks(values)])[varying]
    highest = np.concatenate([np.fmax.reduce(block, axis=1) for block in row_blocks(values)])
    sequence = np.lexsort((-highest[varying], keys))
    varying, keys = varying[sequence], keys[sequence]
    _, distinct, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    scale = search_scale(values)
    parts = np.array_split(varying, len(varying) * values.shape[1] // 2**22 + 1)
    centred = np.concatenate([scale.centred(values[part]) for part in parts])

    spreads = np.concatenate([np.nansum(np.square(b), axis=1) for b in row_blocks(centred)])
    by_preference = np.lexsort((-spreads, varying != keep))
    _, firsts = np.unique(genes[varying[by_preference]], return_index=True)
    best_probe = by_preference[firsts][np.unique(genes[varying], return_inverse=True)[1]]
    stand_in = distinct[copy_of[best_probe]]
    # A spread can be lost in single precision.
    is_usable = (spreads > 0) & scale.has_enough_reads(values)[varying]
    kept = np.unique(stand_in[is_usable[stand_in]])
    of_row[varying] = np.where(is_usable[stand_in], np.searchsorted(kept, stand_in), NO_PROFILE)
    return Profiles(centred[kept], varying[kept], of_row, scale)


def unit_rows(values: Singles) -> Singles:
    """Scale rows to length 1, with missing cells at 0. Their products are then correlations."""
    squares = np.einsum("ij,ij->i", values, values)
    if np.isnan(squares).any():
        return unit_rows(np.where(np.isnan(values), np.float32(0), values))
    return values / np.maximum(np.sqrt(squares), 1e-30)[:, None]


def _varies(block: Floats) -> NDArray[np.bool_]:
    return row_varies(block) & ((~np.isnan(block)).sum(axis=1) >= MIN_CONDITIONS)


def _fingerprints(block: Floats) -> NDArray[np.uint64]:
    """A hash of each row's values, or of their ranks if it is mostly ties.

    Low counts have so few patterns that different genes share one by chance.
    """
    ascending = np.sort(block, axis=1)
    is_step = ascending[:, 1:] > ascending[:, :-1]
    if (is_tied := 2 * (is_step.sum(axis=1) + 1) <= (~np.isnan(block)).sum(axis=1)).any():
        block, ranks = block.copy(), np.empty((is_tied.sum(), block.shape[1]))
        steps = np.pad(is_step[is_tied].cumsum(axis=1), ((0, 0), (1, 0)))
        np.put_along_axis(ranks, block[is_tied].argsort(axis=1), steps, axis=1)
        block[is_tied] = np.where(np.isnan(block[is_tied]), np.nan, ranks)
    # Adding 0 turns -0 into 0.
    bits = np.where(np.isnan(block), np.nan, block + 0.0).view(np.uint64)
    odd = np.random.default_rng(0).integers(2**63, size=(2, block.shape[1]), dtype=np.uint64) | 1
    mixed = (bits ^ (bits >> np.uint64(32))) * odd[0]
    return ((mixed ^ (mixed >> np.uint64(29))) * odd[1]).sum(axis=1)
