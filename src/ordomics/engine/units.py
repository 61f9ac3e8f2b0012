"""Work units: the parts of a search that can be run apart, on any thread or machine.

A search is a tree that is walked depth first, so a node is a path of integers and the walk visits
paths in sorted order. A unit that has used up its budget hands back the rest as new units. Sorting
units by ``start`` therefore puts results in one order, however the work was shared out.

A list of independent tasks is a tree of one level, in which task i is ``Unit((i,), (i + 1,))``.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ordomics.engine.kernels.found import Found, Span

BUDGET = 40_000_000
"""The work of one unit, in vector operations: some tens of milliseconds."""
MAX_UNIT_RESULTS = 200_000
"""The most results of one unit. This bounds its memory."""


@dataclass(frozen=True, order=True)
class Unit:
    """The walk from the node ``start`` on, until that path's item at a level reaches ``stop``."""

    start: tuple[int, ...]
    stop: tuple[int, ...]
    share: float = field(default=0.0, compare=False)
    """A guess at its part of the whole search, for showing progress."""
    hint: Any = field(default=None, compare=False)
    """What the search knew when it sent the unit out: see `Search.hint`."""

    def span(self) -> Span:
        """The same bounds as arrays, for a kernel."""
        return Span(np.array(self.start, np.int64), np.array(self.stop, np.int64))

    def below(self, top: int, width: int) -> "Unit":
        """The part of this unit under the node ``(top,)``, which has ``width`` children."""
        if top == self.start[0] and len(self.start) > 1:
            return Unit(self.start[1:], self.stop[1:])
        return Unit((0,), (width,))

    def rest(self, path: Sequence[int], width: int) -> list["Unit"]:
        """What is left from ``path`` on. Below the top, no node has over ``width`` children."""
        start = tuple(path)
        stop = tuple(
            self.stop[level]
            if level < len(self.stop) and start[:level] == self.start[:level]
            else width
            for level in range(len(start))
        )
        scale = self.share / (self._extent(width) or 1)
        halves = Unit(start, stop)._halves()
        return [replace(half, share=scale * half._extent(width)) for half in halves]

    def split(self, times: int) -> list["Unit"]:
        """Halve a unit that `rest` gave, and then its halves, so many times in all.

        >>> [(part.start, part.stop, part.share) for part in Unit((2, 5), (5, 9), 0.75).split(2)]
        [((2, 5), (3, 9), 0.25), ((3,), (4,), 0.25), ((4,), (5,), 0.25)]
        """
        parts = [self]
        for _ in range(times):
            parts = [half for part in parts for half in part._halves()]
        return [replace(part, share=self.share / len(parts)) for part in parts]

    def _halves(self) -> list["Unit"]:
        start, stop = self.start, self.stop
        for level, first in enumerate(start):
            if first + 1 < stop[level]:
                middle = (first + 1 + stop[level]) // 2
                return [
                    Unit(start, (*stop[:level], middle, *stop[level + 1 :])),
                    Unit((*start[:level], middle), stop[: level + 1]),
                ]
        return [self]

    def _extent(self, width: int) -> float:
        """The unit's size in whole top nodes, if every node had ``width`` children."""
        extent = 1.0
        for first, stop in zip(reversed(self.start), reversed(self.stop), strict=True):
            extent = (stop - first - 1 + extent) / width
        return extent * width


class Outcome(NamedTuple):
    """What running one unit gave."""

    found: Any
    """The results, of the search's ``result_type``."""
    rest: list[Unit]
    """The part of the unit that its budget did not cover."""
    work: float = 0.0
    """The vector operations that it took."""


class Cost(NamedTuple):
    """The expected size of a search."""

    work: float = 0.0
    """In vector operations."""
    results: float = 0.0
    rows: float = 0.0
    """This and ``cols`` are summed over the results."""
    cols: float = 0.0

    def plus(self, other: Iterable[float], times: float = 1) -> "Cost":
        """Add ``times`` times the other cost."""
        return Cost(*(float(a + times * b) for a, b in zip(self, other, strict=True)))


def draw(sizes: np.ndarray, count: int, offset: float) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``count`` items, in favour of large ones, and how many items each stands for.

    >>> [each.tolist() for each in draw(np.array([1, 1, 0, 6]), 4, 0.5)]
    [[0, 3], [2.0, 1.0]]
    """
    expected = sizes * (count / (sizes.sum() or 1))
    drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(expected) + offset), prepend=0))
    return drawn, 1 / np.minimum(expected[drawn], 1)


class Search(ABC):
    """Work that an `Executor` can share out, keep in its journal and resume.

    The object is pickled and sent whole to each worker of a cluster, where it must not change.
    A unit's results must depend on that unit alone, so seed any random draws from ``unit.start``.

    >>> from ordomics.engine.executor import Executor
    >>> class Sums(NamedTuple):
    ...     total: np.ndarray
    >>> class RowSums(Search):
    ...     result_type, values = Sums, np.arange(6).reshape(3, 2)
    ...     def units(self):
    ...         return [Unit((row,), (row + 1,), share=1 / 3) for row in range(3)]
    ...     def run(self, unit, hint=None):
    ...         return Outcome(Sums(self.values[unit.start].sum(keepdims=True)), rest=[])
    >>> [each.total.item() for each in Executor(threads=2).collect(RowSums())]
    [1, 5, 9]
    """

    result_type: ClassVar[Any] = Found
    """The type of a unit's results. The journal needs it to be a named tuple of plain arrays."""

    @abstractmethod
    def units(self) -> list[Unit]:
        """Divide the whole search into units, whose shares add up to 1."""

    @abstractmethod
    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        """Search a unit as far as the budget goes. Many threads may do so at once."""

    def hint(self) -> Any:
        """What the results so far have taught. It may save work, but changes no final result."""
        return None

    def cost(self, oversampling: int = 1) -> Cost:
        """Estimate the cost from a sample of ``oversampling`` times the usual size."""
        return Cost()
