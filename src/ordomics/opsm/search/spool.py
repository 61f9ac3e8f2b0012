"""Results wait on disk, in compact form, until the search is over."""

import io
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ordomics.errors import LimitError
from ordomics.opsm.kernels.found import Found, count_shapes, join_found, offsets
from ordomics.opsm.kernels.ranks import Indices
from ordomics.opsm.search.units import Unit

_BATCH_NAMES = 2_000_000
_NAMES_PER_RESULT = 8  # What a result costs in memory beside its names, in those.


class TooManyError(LimitError):
    """More results than may be stored."""


class Shapes(NamedTuple):
    """How many results there are of each size."""

    n_rows: Indices
    n_cols: Indices
    counts: Indices


def shapes_of(found: Found) -> Shapes:
    counts = np.zeros((found.n_rows.max(initial=0) + 1, found.n_cols.max(initial=0) + 1), np.int64)
    count_shapes(found.n_rows, found.n_cols, counts)
    return _filled_cells(counts)


def _filled_cells(counts: Indices) -> Shapes:
    n_rows, n_cols = np.divmod(np.flatnonzero(counts), counts.shape[1])
    return Shapes(n_rows, n_cols, counts[n_rows, n_cols])


class Tally:
    """The number of biclusters of each shape."""

    def __init__(self, most: float = math.inf) -> None:
        self._table = np.zeros((1, 1), np.int64)
        self.size, self._most = 0, most

    @property
    def counts(self) -> Counter[tuple[int, int]]:
        n_rows, n_cols, counts = (part.tolist() for part in _filled_cells(self._table))
        return Counter(dict(zip(zip(n_rows, n_cols, strict=True), counts, strict=True)))

    def take(self, unit: Unit, found: Found | Shapes) -> None:
        n_rows, n_cols, counts = shapes_of(found) if isinstance(found, Found) else found
        self.size += int(counts.sum())
        if self.size > self._most:
            raise TooManyError(
                f"there are more than {self._most:,} biclusters, so none were stored."
            )
        largest = np.array([n_rows.max(initial=0), n_cols.max(initial=0)])
        if (lacking := np.maximum(largest + 1 - self._table.shape, 0)).any():
            self._table = np.pad(self._table, [(0, count) for count in lacking])
        self._table[n_rows, n_cols] += counts


class Spool(Tally):
    def __init__(self, file: BinaryIO, most: float) -> None:
        super().__init__(most)
        self._file = file
        self._places: list[tuple[Unit, int]] = []

    def take(self, unit: Unit, found: Any) -> None:
        super().take(unit, found)
        if found.size:
            self._places.append((unit, self._file.tell()))
            for array in found:
                # Given a real file, NumPy would hide a full disk behind a vague message.
                np.save(buffer := io.BytesIO(), array, allow_pickle=False)
                self._file.write(buffer.getbuffer())

    def batches(self) -> Iterator[Found]:
        """The results in the search's own order, few enough at a time to spell out their rows."""
        held: list[Found] = []
        room = _BATCH_NAMES
        for _, place in sorted(self._places):
            self._file.seek(place)
            found = Found(*(np.load(self._file, allow_pickle=False) for _ in Found._fields))
            names = offsets(found.n_rows + found.n_cols + _NAMES_PER_RESULT)
            first = 0
            while (last := int(np.searchsorted(names, names[first] + room))) <= found.size:
                yield join_found([*held, found.between(first, last)])
                held, room, first = [], _BATCH_NAMES, last
            if first < found.size:
                held.append(found.between(first, found.size))
                room -= names[-1] - names[first]
        if held:
            yield join_found(held)
