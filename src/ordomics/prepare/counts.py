"""Raw counts: how they are recognised, and how they are normalised for library size."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Sparse, excerpt, is_sparse, row_blocks, stored_values
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.options import option

_MIN_GENES = 50
_HAND_TYPED_CELLS = 500
_MAX_GENOTYPE = 2
_CROWDED_TOP = 0.04
_PILE_UP = 5
_FALL_OFF = 1.5
_SINGLE_READS = 1.75
"""A mostly silent gene has one read at least about twice as often as two. Intensities have not."""
_MIN_DISPERSION = 0.8
_MIN_NOISE_POWER = 0.4

_MIN_DROPOUTS = 0.1
_MIN_LOW_COUNTS = 0.02

_MIN_SCALED_CELLS = 500
_MIN_CELLS = 30
_MIN_ZEROS = 0.2
_MIN_ONES = 0.25
_MIN_DEEP_CELLS = 200
_MAX_ALWAYS_SEEN = 0.1

_MIN_REFERENCE_GENES = 50
_MIN_REFERENCE_COUNT = 10
_NEARLY_EMPTY = 0.05

MAX_MEDIAN_COUNT = 20_000
_MIN_TOP_ESTIMATE = 30  # The logs of counts are often whole too, but stay below this.
_EXACT = 0.002
_LOW_COUNT = 100
_MIN_WHOLE = 0.05
_WEAK_GENE = 3
_UNEQUAL_DEPTH = 1.15


class Verdict(NamedTuple):
    """Whether a matrix holds raw counts."""

    is_counts: bool
    reason: str | None = None
    """Why values that are whole or often so, and too many to be typed, were taken for no counts."""


def judge_counts(values: Floats | Sparse) -> Verdict:
    """Whether a matrix with genes in rows looks like raw counts.

    Whole numbers are taken for counts unless they do what counts cannot. So are fractions that
    show the grain of single reads, as the estimates of Salmon and RSEM do.

    >>> judge_counts(np.random.default_rng(0).poisson([20, 40, 30], (200, 3)).astype(float))
    Verdict(is_counts=True, reason=None)
    """
    n_genes, n_samples = values.shape
    is_tiny = n_genes < _MIN_GENES and n_genes * n_samples < _HAND_TYPED_CELLS
    blocks = row_blocks(values.data[:, None] if is_sparse(values) else values)  # type: ignore[index]
    if is_tiny or not all(map(_could_be_counted, blocks)):
        return Verdict(False)
    lines = _without_empty_lines(excerpt(values))
    if (lines > np.floor(lines)).any() and not _are_estimates(lines):
        return Verdict(False)
    reason = _why_not_counts(_without_empty_lines(np.rint(lines)))
    return Verdict(reason is None, reason)


def are_logged_counts(values: Floats | Sparse) -> bool:
    """Whether the values are log2(count + 1), as Xena gives them, with no depth evened out.

    >>> counts = np.random.default_rng(0).poisson([20, 40, 30], (200, 3))
    >>> are_logged_counts(np.log2(counts + 1).round(4)), are_logged_counts(np.log(counts + 1))
    (True, False)
    """
    logs = excerpt(values)
    if (logs < 0).any() or (logs > _MIN_TOP_ESTIMATE).any() or not (logs % 1 > 0).any():
        return False
    # Rounded logs give only low counts back. Those of 0 and 1 are their own logs.
    counts = np.exp2(logs) - 1
    low = counts[(counts > 1.5) & (counts < max(_LOW_COUNT, np.nanquantile(counts, 0.1)))]
    n_whole = int((np.abs(low - np.rint(low)) < np.minimum(0.004 * (low + 1), 0.05)).sum())
    return 2 * n_whole > max(len(low), _MIN_GENES) and judge_counts(np.rint(counts)).is_counts


def unlogged(matrix: Matrix) -> Matrix:
    """The counts of which `are_logged_counts` has found the logs."""
    values = matrix.data.copy()
    cells = stored_values(values)
    np.rint(np.exp2(cells) - 1, out=cells)
    text = f"The values are log2(count + 1) ({option('normalize', 'none')} uses them as given)."
    return replace(matrix, data=values).with_notes(Note("logged_counts", text))


def has_pseudocount(values: Floats | Sparse) -> bool:
    """Whether these are counts with 1 added. Where 1 is commoner than 2, real counts have zeros.

    >>> counts = np.random.default_rng(0).poisson(np.geomspace(0.01, 999, 400)[:, None] * [1, 2, 3])
    >>> has_pseudocount(counts + 1.0), has_pseudocount(counts[counts.all(axis=1)] + 0.0)
    (True, False)
    """
    cells = excerpt(values)
    ones, twos = (cells == 1).sum(), (cells == 2).sum()
    # A gap may stand for a zero, and makes the minimum NaN.
    if ones <= twos + 3 * np.sqrt(ones + twos) or values.min() != 1:
        return False
    silent = cells[(cells == 1).mean(axis=1) >= 1 / 2] - 1
    has_single_reads = (silent == 1).sum() > _SINGLE_READS * (silent == 2).sum()
    return bool(has_single_reads) and judge_counts(cells - 1).is_counts


def without_pseudocount(matrix: Matrix) -> Matrix:
    """Scaled by depth, the added 1 would give all silent genes the order of the size factors."""
    if not has_pseudocount(matrix.data):
        return matrix
    text = "The values are counts with 1 added, as none is 0 and many are 1. It was taken off."
    return replace(matrix, data=matrix.values - 1).with_notes(Note("pseudocount", text))


def _could_be_counted(block: Floats) -> bool:
    return not ((block < 0) | np.isinf(block)).any()


def _without_empty_lines(values: Floats) -> Floats:
    is_positive = values > 0
    return values[np.ix_(is_positive.any(axis=1), is_positive.any(axis=0))]


def _are_estimates(values: Floats) -> bool:
    """Whether values with fractions are estimated counts, and not TPM, logs or intensities."""
    if len(values) < _MIN_GENES or np.nanmax(values) < _MIN_TOP_ESTIMATE:
        return False
    return _are_often_whole(values[values >= 1]) or _are_rescaled_reads(values)


def _are_often_whole(cells: Floats) -> bool:
    """A gene that shares no read with another has whole counts. Rounding favours no tenth."""
    # Large values are whole wherever few digits are written, and a floor is one value.
    cells = cells[(cells > cells.min()) & (cells <= max(100, np.quantile(cells, 0.25)))]
    tenths = np.rint(10 * cells)
    tally = np.bincount(
        (tenths[np.abs(cells - tenths / 10) < _EXACT] % 10).astype(np.intp), minlength=10
    )
    by_chance = np.delete(tally, [0, 5]).max()
    return bool(tally[0] > 3 * by_chance + _MIN_WHOLE * len(cells) + 10)


def _are_rescaled_reads(values: Floats) -> bool:
    """After tximport's scaling, a weak gene still has no read or about one, and depths differ.

    TPM, FPKM and intensities have no such gap above zero, and normalised counts have one depth.
    """
    weak = values[np.nanmean(values, axis=1) < _WEAK_GENE]
    n_none, n_between = (weak == 0).sum(), ((weak > 0) & (weak < 0.5)).sum()
    n_one = ((weak >= 0.5) & (weak < 1.5)).sum()
    if min(n_none, n_one) < 4 * n_between + _MIN_GENES / 2:
        return False
    totals = _total_depths(values)
    factors, _ = _size_factors(values, totals, np.ones(len(totals), bool))
    return all(depths.max() > _UNEQUAL_DEPTH * depths.min() for depths in (totals, factors))


def _why_not_counts(values: Floats) -> str | None:
    if len(values) < _MIN_GENES or values.shape[1] < 2:
        return "there are too few genes or samples to tell"
    is_present = ~np.isnan(values)
    cells = values[is_present]
    if cells.max() <= _MAX_GENOTYPE or _has_ceiling(values):
        return "they fill a fixed range, as levels, scores and ranks do"
    if _has_floor(cells) and not _misses_abundant_genes(values):
        return f"they pile up at {cells.min():,.0f}, as intensities with a floor do"
    if np.median(cells[cells > 0]) > MAX_MEDIAN_COUNT:
        return "they are as large as peak areas and protein intensities"
    expected, noise = (part[is_present] for part in _fit(values))
    if _is_quieter_than_poisson(cells, expected, len(cells) - sum(values.shape) + 1):
        return "they vary less than counting alone would make them"
    if _has_level_noise(noise, expected):
        return "high values vary hardly more than low ones, as on a log scale"
    return None


def _has_ceiling(values: Floats) -> bool:
    """Counts thin out towards the top: only the deepest samples may crowd there."""
    lowest, highest = np.nanmin(values), np.nanmax(values)
    n_high = (values >= highest - (highest - lowest) / 10).sum(axis=0)
    shares = n_high / (~np.isnan(values)).sum(axis=0)
    return bool(np.quantile(shares, 0.25, method="lower") > _CROWDED_TOP)


def _has_floor(cells: Floats) -> bool:
    """Counts pile up only at zero, and then 1 to 5 are far more common than 6 to 10."""
    lowest = cells.min()
    tally = np.bincount((cells[cells <= lowest + 10] - lowest).astype(np.intp), minlength=11)
    falls_off = tally[1:6].sum() > _FALL_OFF * tally[6:].sum()
    # The 2 keeps a chance handful of cells from passing for a pile.
    return bool(tally[0] > _PILE_UP * (tally[1] + 2) and (lowest > 0 or not falls_off))


def _misses_abundant_genes(values: Floats) -> bool:
    """A floor cuts off weak genes only. In sparse counts, abundant ones are often absent too."""
    is_seen = values > 0
    levels = np.nansum(values, axis=1) / is_seen.sum(axis=1)
    abundant = values[levels >= np.quantile(levels, 0.75)]
    has_low_counts = (values[is_seen] <= 10).mean() > _MIN_LOW_COUNTS
    return bool(has_low_counts and (abundant == 0).mean() > _MIN_DROPOUTS)


def has_dropouts(values: Floats | Sparse) -> bool:
    """Whether these are single cells, even if each gene was scaled, as scanpy does.

    Scaling turns a gene's zeros into its lowest value.
    """
    if is_single_cell(values):
        return True
    rows = excerpt(values)
    lowest, highest = (f.reduce(rows, axis=1, keepdims=True) for f in (np.fmin, np.fmax))
    is_mostly_lowest = 2 * ((rows == lowest) & (lowest < highest)).sum() > rows.size
    return bool(is_mostly_lowest and values.shape[1] > _MIN_SCALED_CELLS)


def is_single_cell(values: Floats | Sparse) -> bool:
    """Whether the columns are counted as sparsely as single cells, be they normalised or not.

    With UMIs, a cell's lowest count above zero is a large share of all its counts. Read counts are
    higher, but hardly a gene is seen in all cells, whereas bulk samples share thousands.
    """
    if values.shape[1] < _MIN_CELLS or values.shape[0] < _MIN_GENES:
        return False
    rows = _without_empty_lines(sample := excerpt(values))
    if not rows.size or (sample < 0).any() or (zeros := (rows == 0).mean()) < _MIN_ZEROS:
        return False
    is_seen = rows > 0
    is_lowest = rows == np.where(is_seen, rows, np.inf).min(axis=0)
    # The lowest value itself does not count, or a few continuous values would pass.
    if (is_lowest.sum() - rows.shape[1]) / is_seen.sum() >= _MIN_ONES:
        return True
    always_seen = ((rows == 0).mean(axis=1) <= 0.05).mean()
    return bool(rows.shape[1] >= _MIN_DEEP_CELLS and zeros > 0.5 and always_seen < _MAX_ALWAYS_SEEN)


def _fit(values: Floats) -> tuple[Floats, Floats]:
    """Each cell's value if only gene level and sample depth mattered, and its distance from it."""
    depths = _total_depths(values)
    shares = depths / (~np.isnan(values) * depths).sum(axis=1, keepdims=True)
    expected = np.nansum(values, axis=1, keepdims=True) * shares
    # Among few samples, a deep one draws the fit towards itself and so hides part of its noise.
    return expected, np.abs(values - expected) / np.sqrt(np.where(shares < 1, 1 - shares, 1))


def _is_quieter_than_poisson(cells: Floats, expected: Floats, freedom: int) -> bool:
    """Counting alone gives a variance equal to the mean, and biology only adds to it."""
    pearson = ((cells - expected) ** 2 / expected).sum()
    return bool(pearson < _MIN_DISPERSION * freedom - 3 * np.sqrt(2 * max(freedom, 0)))


def _has_level_noise(noise: Floats, expected: Floats) -> bool:
    """The noise of counts grows with the square root of their level, or faster."""
    order = np.argsort(expected, kind="stable")
    third = len(order) // 3
    low, high = order[:third], order[-third:]
    least_growth = (expected[high].mean() / expected[low].mean()) ** _MIN_NOISE_POWER
    # The log of a ratio of two mean deviations has a standard error of about 1 / sqrt(n).
    allowance = np.exp(2.5 / np.sqrt(third))
    return bool(noise[high].mean() * allowance < least_growth * noise[low].mean())


def normalize_library_size(matrix: Matrix) -> Matrix:
    """Scale each sample down to the smallest depth, and round.

    Without rounding, equal low counts would all become one order: that of the size factors.
    """
    check_counts(matrix)
    depths, method = sample_depths(matrix.values)
    is_usable = ~np.isnan(depths)
    values = matrix.values * (np.nanmin(depths) / depths)
    notes = (
        *matrix.notes,
        *_empty_sample_notes(list(compress(matrix.columns, ~is_usable))),
        Note(
            "counts_normalized",
            f"Counts were scaled to the depth of the shallowest sample, "
            f"{quoted(matrix.columns[np.nanargmin(depths)])}, and rounded. Size factors came from "
            f"{method}, and differed up to {np.nanmax(depths) / np.nanmin(depths):,.2f}-fold.",
        ),
    )
    return replace(matrix, data=np.rint(values, out=values), notes=notes)


def sample_depths(values: Floats) -> tuple[Floats, str]:
    """Each sample's relative depth, or NaN if it is nearly empty, and how they were found."""
    totals = _total_depths(values)
    is_usable = totals >= _NEARLY_EMPTY * np.median(totals[totals > 0])
    depths = np.full(len(totals), np.nan)
    depths[is_usable], method = _size_factors(values, totals, is_usable)
    return depths, method


def normalize_cells(matrix: Matrix) -> Matrix:
    """Scale each cell to the median total, and take log(1 + x). The result is sparse.

    Scaling down to the shallowest cell would round most counts to zero. Here zeros stay zeros,
    and the order of the genes within a cell does not change.
    """
    from scipy.sparse import csr_array

    check_counts(matrix)
    values = csr_array(matrix.data, copy=True)
    totals = np.zeros(matrix.shape[1])
    np.add.at(totals, values.indices, np.nan_to_num(values.data))
    usual, filled = np.median(totals[totals > 0]), totals[totals > 0]
    values.data *= (usual / np.where(totals > 0, totals, 1))[values.indices]
    np.log1p(values.data, out=values.data)
    note = Note(
        "cells_normalized",
        f"The counts are sparse, as in single cells. Each cell's total ({filled.min():,.0f} to "
        f"{filled.max():,.0f}) was scaled to the median, {usual:,.0f}, and log(1 + x) was taken.",
    )
    return replace(matrix, data=values, notes=(*matrix.notes, note))


def _total_depths(values: Floats) -> Floats:
    """Each sample's total, over the total of an average sample on the same genes."""
    totals, usual = np.zeros((2, values.shape[1]))
    for block in row_blocks(values):
        is_present, counts = ~np.isnan(block), np.nan_to_num(block)
        means = counts.sum(axis=1) / np.maximum(is_present.sum(axis=1), 1)
        totals += counts.sum(axis=0)
        usual += (is_present * means[:, None]).sum(axis=0)
    return np.divide(totals, usual, out=totals, where=usual > 0)


def _size_factors(
    values: Floats, totals: Floats, is_usable: NDArray[np.bool_]
) -> tuple[Floats, str]:
    """The usable samples' relative depths, and how they were found."""
    logs = np.concatenate([_reference_logs(block[:, is_usable]) for block in row_blocks(values)])
    # The median of a sample's low counts moves in steps that are too coarse for a size factor.
    if len(logs) < _MIN_REFERENCE_GENES or (
        np.median(logs, axis=0).min() < np.log(_MIN_REFERENCE_COUNT)
    ):
        return totals[is_usable], "total counts, as few genes have high counts in every sample"
    logs -= logs.mean(axis=1, keepdims=True)
    return np.exp(np.median(logs, axis=0)), f"the median of ratios over {len(logs):,} genes"


def _reference_logs(block: Floats) -> Floats:
    logs = np.log(block[(block > 0).all(axis=1)])
    return logs[logs.mean(axis=1) >= np.log(_MIN_REFERENCE_COUNT)]


def check_counts(matrix: Matrix) -> None:
    origin = matrix.source.path if matrix.source else "The matrix"
    cells = stored_values(matrix.data)
    if (cells < 0).any() or np.isinf(cells).any():
        rows, columns = ((matrix.data < 0) + (matrix.data == np.inf)).nonzero()
        row, column = int(rows[0]), int(columns[0])
        raise InputError(
            f"{origin}, gene {quoted(matrix.rows[row])}, sample {quoted(matrix.columns[column])}: "
            f"{matrix.data[row, column]:g} is no count, so {option('normalize', 'counts')} does "
            f"not apply. Give the raw counts, or {option('normalize', 'none')}."
        )
    if not (cells > 0).any():
        raise InputError(
            f"{origin} has no count above zero, so there is no depth to even out. "
            "Check that it is the right table."
        )


def _empty_sample_notes(samples: list[str]) -> list[Note]:
    if not samples:
        return []
    text = (
        f"Samples with under {_NEARLY_EMPTY:.0%} of the median total count were treated as "
        f"missing, as scaling down to them would erase the other samples: {listed(samples)}."
    )
    return [Note("empty_samples", text)]
