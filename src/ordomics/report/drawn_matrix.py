"""A matrix as the figures of its biclusters see it: by position, and on the scale of the search."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Sparse, dense, is_sparse
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.prepare.scale import search_scale
from ordomics.results.bicluster import Bicluster

Positions = NDArray[np.intp]


class DrawnMatrix:
    """What all figures of one result look up. ``gene`` is the option of that name, as typed."""

    def __init__(self, matrix: Matrix, gene: object = None) -> None:
        self.matrix = matrix
        self._row_at = {name: row for row, name in enumerate(matrix.rows)}
        self._column_at = {name: column for column, name in enumerate(matrix.columns)}
        self.chosen = "" if gene is None else self._id_of(str(gene).strip())
        """The id of the gene that every figure draws and marks, if there is one."""

    def _id_of(self, name: str) -> str:
        if name in self._row_at:
            return name
        pairs = zip(self.matrix.rows, self.matrix.symbols, strict=True)
        return next((pair[0] for pair in pairs if name.casefold() in map(str.casefold, pair)), "")

    def rows(self, names: Sequence[str]) -> Positions:
        return _positions(names, self._row_at, "row")

    def columns(self, names: Sequence[str]) -> Positions:
        return _positions(names, self._column_at, "column")

    def title(self, row: int) -> str:
        name, symbol = self.matrix.rows[row], self.matrix.symbols[row]
        return f"{symbol} ({name})" if symbol else name

    def labels(self, rows: Positions) -> list[str]:
        """A symbol stands alone unless two rows would share it."""
        short = [self.matrix.symbols[row] or self.matrix.rows[row] for row in rows.tolist()]
        if len(set(short)) == len(short):
            return short
        uses = Counter(short)
        return [
            name if uses[name] == 1 else self.title(row)
            for row, name in zip(rows, short, strict=True)
        ]

    @cached_property
    def log_unit(self) -> float | None:
        """The search took the arcsinh of the values in this unit. None if it took no log."""
        scale = search_scale(self.matrix.data)
        return scale.unit if scale.is_log else None

    def levels(self, rows: Positions) -> Floats | Sparse:
        """These rows on the scale of the search. Sparse ones stay so."""
        values: Sparse = self.matrix.data[rows]
        if self.log_unit is not None:
            cells = values.data if is_sparse(values) else values
            np.arcsinh(cells / self.log_unit, out=cells)
        return values

    def z_scores(self, rows: Positions) -> Floats:
        """Standardise each row's levels by the finite ones. The others pass through."""
        values = dense(self.levels(rows))
        is_finite = np.isfinite(values)
        count = is_finite.sum(axis=1, keepdims=True)
        # Squares of very large or very small values would leave the range of a float.
        unit = np.abs(values).max(axis=1, keepdims=True, where=is_finite, initial=0)
        scaled = values / np.where(unit > 0, unit, 1)
        scaled -= scaled.sum(axis=1, keepdims=True, where=is_finite) / np.maximum(count, 1)
        squares = (scaled**2).sum(axis=1, keepdims=True, where=is_finite)
        return scaled / np.where(squares > 0, np.sqrt(squares / np.maximum(count - 1, 1)), 1)


def _positions(names: Sequence[str], position_of: Mapping[str, int], axis: str) -> Positions:
    try:
        return np.fromiter(map(position_of.__getitem__, names), np.intp, len(names))
    except KeyError as error:
        raise InputError(
            f"The bicluster's {axis} {error} is not in the matrix. Give the matrix that was mined."
        ) from None


def name_of(bicluster: Bicluster) -> str:
    """A bicluster of groups is known by their order. One of an exact search has no name."""
    return bicluster.order if bicluster.levels else bicluster.name


def title_of(bicluster: Bicluster) -> str:
    return ": ".join(filter(None, [f"Bicluster {bicluster.id}", name_of(bicluster)]))
