"""Evening out the sequencing depth of counts."""

from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, row_blocks
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted

_LEAST_REFERENCE_GENES = 50
_LEAST_REFERENCE_COUNT = 10
_NEARLY_EMPTY = 0.05


def even_out_depth(matrix: Matrix) -> Matrix:
    """Scale each sample down to the smallest depth, and round.

    Without rounding, equal low counts would all become one order: that of the size factors.
    """
    _check_counts(matrix)
    totals = total_depths(matrix.values)
    is_usable = totals >= _NEARLY_EMPTY * np.median(totals[totals > 0])
    depths = np.full(len(totals), np.nan)
    depths[is_usable], method = _size_factors(matrix.values, totals, is_usable)
    values = matrix.values * (np.nanmin(depths) / depths)
    notes = (
        *matrix.notes,
        *_empty_sample_notes(list(compress(matrix.columns, ~is_usable))),
        f"Counts were scaled to the depth of the shallowest sample, "
        f"{quoted(matrix.columns[np.nanargmin(depths)])}, and rounded. Size factors came from "
        f"{method}, and differed up to {np.nanmax(depths) / np.nanmin(depths):,.2f}-fold.",
    )
    return replace(matrix, values=np.rint(values, out=values), notes=notes)


def total_depths(values: Floats) -> Floats:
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
    if len(logs) < _LEAST_REFERENCE_GENES or (
        np.median(logs, axis=0).min() < np.log(_LEAST_REFERENCE_COUNT)
    ):
        return totals[is_usable], "total counts, as few genes have high counts in every sample"
    logs -= logs.mean(axis=1, keepdims=True)
    return np.exp(np.median(logs, axis=0)), f"the median of ratios over {len(logs):,} genes"


def _reference_logs(block: Floats) -> Floats:
    logs = np.log(block[(block > 0).all(axis=1)])
    return logs[logs.mean(axis=1) >= np.log(_LEAST_REFERENCE_COUNT)]


def _check_counts(matrix: Matrix) -> None:
    origin = matrix.source.path if matrix.source else "The matrix"
    is_wrong = (matrix.values < 0) | np.isinf(matrix.values)
    if is_wrong.any():
        row, column = divmod(int(is_wrong.argmax()), matrix.shape[1])
        raise InputError(
            f"{origin}, gene {quoted(matrix.rows[row])}, sample {quoted(matrix.columns[column])}: "
            f"{matrix.values[row, column]:g} is no count, so --normalize counts does not apply. "
            "Give the raw counts, or --normalize none."
        )
    if not (matrix.values > 0).any():
        raise InputError(
            f"{origin} has no count above zero, so there is no depth to even out. "
            "Check that it is the right table."
        )


def _empty_sample_notes(samples: list[str]) -> list[str]:
    if not samples:
        return []
    return [
        f"Samples with under {_NEARLY_EMPTY:.0%} of the median total count were treated as "
        f"missing, as scaling down to them would erase the other samples: {listed(samples)}."
    ]
