"""Arrays of measurements, in which NaN stands for a missing cell."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Sparse: TypeAlias = Any
"""SciPy's ``csr_array`` of float64, with sorted indices and no stored zeros."""

_BLOCK_CELLS = 2**16
_EXCERPT_CELLS = 2**20
_EXCERPT_ROWS = 500


def finite_or_nan(X: Floats) -> Floats:
    return np.where(np.isfinite(X), X, np.nan)


def centred(cells: NDArray[Any]) -> NDArray[Any]:
    """Subtract each row's mean of the cells that are present."""
    means = cells.sum(axis=1) / max(cells.shape[1], 1)
    if len(rows := np.flatnonzero(np.isnan(means))):
        n_present = (~np.isnan(cells[rows])).sum(axis=1, dtype=cells.dtype)
        means[rows] = np.nansum(cells[rows], axis=1) / np.maximum(n_present, 1)
    return cells - means[:, None]


def row_varies(rows: Floats) -> Flags:
    """Whether each row has two finite values that differ."""
    cells = finite_or_nan(rows) if np.isinf(rows).any() else rows
    return np.fmax.reduce(cells, axis=1) > np.fmin.reduce(cells, axis=1)


def row_keys(values: Floats | Sparse) -> Floats:
    """A number for each row, from its finite cells. Equal rows have equal ones."""
    weights = np.random.default_rng(0).normal(size=values.shape[1]) / values.shape[1]
    if is_sparse(values):
        return values @ weights
    # A product of matrices would round each row by its place.
    finite = (np.where(np.isfinite(block), block, 0) for block in row_blocks(values))
    return np.concatenate([(block * weights).sum(axis=1) for block in finite])


def median(values: NDArray[Any]) -> float:
    """Of values without NaN. NumPy's own also seeks NaN, which keeps it from using vectors."""
    parted = np.partition(values, middle := values.size // 2, axis=None)
    return float(parted[middle] + parted[: middle + values.size % 2].max()) / 2


def quantiles(values: Floats, shares: list[float]) -> Floats:
    """Of finite values, as NumPy's are. One sort is quicker than its several selections."""
    ascending, places = np.sort(values), np.multiply(shares, len(values) - 1)
    lower, upper = ascending[np.floor(places).astype(int)], ascending[np.ceil(places).astype(int)]
    return lower + places % 1 * (upper - lower)


def row_medians(cells: NDArray[Any]) -> NDArray[Any]:
    """Of the cells that are present; 0 where none is."""
    is_gap, half = np.isnan(cells), cells.shape[1] // 2
    if half and not is_gap.any():  # Parting at one place is four times as fast as sorting.
        parted = np.array(cells, order="C")
        parted.partition(half, axis=1)
        lower = parted[:, : half + cells.shape[1] % 2].max(axis=1)
        return np.nan_to_num((lower + parted[:, half]) / 2)
    ascending, n_present = np.sort(cells, axis=1), (~is_gap).sum(axis=1)
    rows = np.arange(len(cells))
    middle = (ascending[rows, (n_present - 1) // 2] + ascending[rows, n_present // 2]) / 2
    return np.nan_to_num(middle)


def column_means(cells: Floats) -> Floats:
    """Of the cells that are present; NaN where none is."""
    n_present = (~np.isnan(cells)).sum(axis=0)
    return np.nansum(cells, axis=0) / np.where(n_present, n_present, np.nan)


def class_means(X: np.ndarray, y: np.ndarray) -> Floats:
    """``y`` numbers the rows' classes from 0, and has each."""
    return np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])


def class_moments(X: Floats, y: np.ndarray) -> tuple[Floats, Floats]:
    """Each class's means, and each gene's spread around them."""
    means, squares = class_means(X, y), np.zeros(X.shape[1])
    for row, label in zip(X, y, strict=True):  # Whole, the deviations would be another matrix.
        squares += (row - means[label]) ** 2
    return means, np.sqrt(squares / len(y))


def is_sparse(values: object) -> bool:
    """SciPy's own test would make every command wait for its import."""
    return hasattr(values, "toarray")


def dense(values: NDArray[Any] | Sparse) -> NDArray[Any]:
    return values if isinstance(values, np.ndarray) else values.toarray()


def stored_values(values: Floats | Sparse) -> Floats:
    """All cells of a dense array, and those of a sparse one that are not zero."""
    return values if isinstance(values, np.ndarray) else values.data


def row_blocks(values: Floats | Sparse, n_cells: int = _BLOCK_CELLS) -> Iterator[Floats]:
    step = max(1, n_cells // values.shape[1])
    return (dense(values[start : start + step]) for start in range(0, values.shape[0], step))


def excerpt(values: Floats | Sparse) -> Floats:
    """Evenly spaced rows: enough to judge what kind of numbers these are."""
    n_rows, n_columns = values.shape
    step = min(n_rows * n_columns // _EXCERPT_CELLS, n_rows // _EXCERPT_ROWS)
    return dense(values[:: max(1, step)])
