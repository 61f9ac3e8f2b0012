"""Averaging replicate samples, so that equal means stay equal."""

from dataclasses import replace

import numpy as np

from ordomics.arrays import Floats, row_blocks
from ordomics.errors import InputError
from ordomics.io.alignment import shared_annotations
from ordomics.io.matrix import Matrix
from ordomics.io.names import quoted
from ordomics.io.samples import SampleTable

_EXACT_DIGITS = 15


def average_replicates(matrix: Matrix, table: SampleTable, heading: str) -> Matrix:
    """One column for each value under `heading`, in the order in which the matrix has them."""
    members: dict[str, list[int]] = {}
    for position, group in enumerate(table.groups(heading)):
        members.setdefault(group, []).append(position)
    if len(members) < 2:
        raise InputError(
            f"{table.origin}: every sample has the same value under {quoted(heading)}, so "
            "averaging would leave one column. Give --average-by a column that tells the "
            "conditions apart."
        )
    values = np.column_stack([_group_means(matrix.values, group) for group in members.values()])
    sizes = sorted({len(group) for group in members.values()})
    each = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    note = (
        f"The {matrix.shape[1]:,} samples were averaged by {quoted(heading)} into "
        f"{len(members):,} conditions of {each} each (arithmetic means, without missing cells)."
    )
    return replace(
        matrix,
        values=values,
        columns=tuple(members),
        notes=(*matrix.notes, *table.notes, note),
        sample_annotations=shared_annotations(matrix.sample_annotations, members.values()),
    )


def _group_means(values: Floats, columns: list[int]) -> Floats:
    # A row with no cell, or with both infinities, rightly comes out as NaN.
    with np.errstate(invalid="ignore"):
        return np.concatenate([_means(block) for block in row_blocks(values[:, columns])])


def _means(cells: Floats) -> Floats:
    """Short decimals are added as whole numbers, so that 0.1 and 0.2 give exactly 0.15."""
    n_present = (~np.isnan(cells)).sum(axis=1)
    magnitude = np.maximum(np.nansum(np.abs(cells), axis=1), 1)
    decimals = np.maximum(_EXACT_DIGITS - np.ceil(np.log10(magnitude)), 0).astype(np.int64)
    scale = (10**decimals).astype(np.float64)
    whole = np.rint(cells * scale[:, None])
    is_short = ((whole / scale[:, None] == cells) | np.isnan(cells)).all(axis=1) & (decimals > 0)
    exact = np.nansum(whole, axis=1) / (n_present * scale)
    return np.where(is_short, exact, _binary_means(cells, n_present))


def _binary_means(cells: Floats, n_present: Floats) -> Floats:
    """Means that do not depend on the cells' order, and are exact where the cells are equal."""
    ordered = np.sort(cells, axis=1)
    lowest = np.nan_to_num(ordered[:, 0], posinf=0, neginf=0)
    rises = np.where(np.isnan(ordered), 0, ordered - lowest[:, None])
    # A running sum, because pairwise summation would depend on the number of missing cells.
    return lowest + rises.cumsum(axis=1)[:, -1] / n_present
