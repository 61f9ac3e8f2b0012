"""Results in the compact form in which searches hand them on: orders, without their rows."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.jit import kernel
from ordomics.opsm.kernels.ranks import Indices, Shorts

Ints = NDArray[np.int32]


class Found(NamedTuple):
    n_rows: Ints
    n_cols: Ints
    columns: Shorts
    """The orders, end to end."""
    groups: Ints
    """Results x the rows of each one's group. Only ``deep`` has any."""

    @property
    def size(self) -> int:
        return len(self.n_cols)

    def take(self, picks: Indices) -> "Found":
        n_cols = self.n_cols[picks]
        shift = offsets(self.n_cols)[picks] - offsets(n_cols)[:-1]
        cells = np.repeat(shift, n_cols) + np.arange(n_cols.sum())
        return Found(self.n_rows[picks], n_cols, self.columns[cells], self.groups[picks])

    def orders(self) -> list[tuple[int, ...]]:
        columns = self.columns.tolist()
        return [tuple(columns[start:end]) for start, end in pairwise(offsets(self.n_cols).tolist())]

    def between(self, first: int, last: int) -> "Found":
        start = self.n_cols[:first].sum()
        n_cols = self.n_cols[first:last]
        columns = self.columns[start : start + n_cols.sum()]
        return Found(self.n_rows[first:last], n_cols, columns, self.groups[first:last])


def offsets(lengths: Ints) -> Indices:
    """Where each of the lists laid end to end starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def empty_found(size: int = 0, n_cells: int = 0, group_size: int = 0) -> Found:
    return Found(
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(n_cells, np.int16),
        np.empty((size, group_size), np.int32),
    )


def orders_found(orders: Sequence[Sequence[int]] | NDArray[np.integer]) -> Found:
    """Bare orders: a list of them, or the rows of an array. ``n_rows`` is not filled."""
    if isinstance(orders, np.ndarray):
        n_cols, columns = np.full(len(orders), orders.shape[1]), orders.ravel()
    else:
        n_cols, columns = np.array(list(map(len, orders))), np.fromiter(chain(*orders), np.int16)
    return empty_found(len(orders))._replace(
        n_cols=n_cols.astype(np.int32), columns=columns.astype(np.int16)
    )


def join_found(parts: Sequence[Found]) -> Found:
    return Found(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


@kernel
def count_shapes(n_rows: Ints, n_cols: Ints, counts: Indices) -> None:
    """Add each result to ``counts[n_rows, n_cols]``."""
    for index in range(len(n_rows)):
        counts[np.uint32(n_rows[index]), np.uint32(n_cols[index])] += 1
