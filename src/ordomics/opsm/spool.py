"""Results wait on disk, in compact form, until the search is over."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ordomics.errors import LimitError
from ordomics.opsm.kernels.found import Found, join_found, offsets
from ordomics.opsm.units import Unit

_BATCH_NAMES = 2_000_000
_NAMES_PER_RESULT = 8  # What a result costs in memory beside its names, in those.


class Tally:
    """The number of biclusters of each shape."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[int, int]] = Counter()

    def take(self, unit: Unit, found: Found) -> None:
        width = np.int64(found.n_cols.max(initial=0) + 1)
        counts = np.bincount(found.n_rows * width + found.n_cols)
        shapes = np.flatnonzero(counts)
        keys = zip((shapes // width).tolist(), (shapes % width).tolist(), strict=True)
        self.counts.update(dict(zip(keys, counts[shapes].tolist(), strict=True)))


class Spool(Tally):
    def __init__(self, file: BinaryIO, max_results: int, advice: str) -> None:
        super().__init__()
        self._file, self._max_results, self._advice = file, max_results, advice
        self._places: list[tuple[Unit, int]] = []
        self._size = 0

    def take(self, unit: Unit, found: Found) -> None:
        self._size += found.size
        if self._size > self._max_results:
            raise LimitError(
                f"there are more than {self._max_results:,} biclusters, so none were stored. "
                f"{self._advice}, or raise --max-results."
            )
        if found.size:
            super().take(unit, found)
            self._places.append((unit, self._file.tell()))
            for array in found:
                np.save(self._file, array, allow_pickle=False)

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
