"""The search of ``deep``: groups of a few rows, each with the longest order that it shares."""

from copy import copy
from math import comb
from typing import Any

import numpy as np

from ordomics.biclusters.exact.anchors import ANCHOR_WORK, AnchorSearch, GeneSubset
from ordomics.biclusters.settings import MAX_GROUP_ROWS
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import (
    WORK,
    Found,
    ResultBuffer,
    empty_found,
    join_found,
    make_buffer,
)
from ordomics.engine.kernels.group_walk import GroupGoal, make_stack, walk_groups
from ordomics.engine.kernels.ranks import Indices, Ranks, Shorts
from ordomics.engine.units import BUDGET, MAX_UNIT_RESULTS, Cost, Outcome, Unit

_EMPTY = np.empty(0, np.int64)
_NO_BOUNDS = np.empty((0, 0), np.int16)
_BOUNDS_BUDGET = 20_000_000


def _walk_groups(
    neighbourhood: Ranks, goal: GroupGoal, unit: Unit, output: ResultBuffer
) -> list[int]:
    stack = make_stack(neighbourhood.n_rows, neighbourhood.n_cols, goal.size)
    depth = walk_groups(neighbourhood, goal, unit.span(), stack, output)
    return stack.group[1 : depth + 1].tolist()


class GroupSearch(AnchorSearch):
    """Every group of ``size`` rows that shares ``min_cols`` columns. ``n_rows`` is not filled."""

    def __init__(self, subset: GeneSubset, *, size: int, min_cols: int) -> None:
        super().__init__(subset, min_rows=size, min_cols=min_cols)
        self._goal = GroupGoal(size, min_cols, self._labels, _EMPTY, subset.mirror, _NO_BOUNDS)
        self._max_results = MAX_UNIT_RESULTS

    def _anchor_cost(self, neighbourhood: Indices, oversampling: int) -> Cost:
        """Walk the start and scale it up. Each order is taken to have twice its group's rows."""
        whole, output = Unit((0,), (len(neighbourhood),), 1.0), self._make_buffer()
        output = output._replace(budget=oversampling * BUDGET // 16)
        path = self._walk(neighbourhood, whole, output)
        left = sum(part.share for part in whole.rest(path, len(neighbourhood))) if path else 0
        found, times = output.found(), 1 / max(1 - left, 1e-15)
        cost = Cost(output.used[WORK], found.size, 2 * found.groups.size, len(found.columns))
        return Cost(ANCHOR_WORK).plus(cost, times)

    def _make_buffer(self) -> ResultBuffer:
        return make_buffer(BUDGET, self._max_results, self._anchors.ranks.n_cols, self._goal.size)

    def _width(self, neighbourhood: Indices) -> int:
        return len(neighbourhood)

    def _walk(self, neighbourhood: Indices, unit: Unit, output: ResultBuffer) -> list[int]:
        goal = self._goal._replace(labels=self._labels[neighbourhood])
        return _walk_groups(self._anchors.ranks.take(neighbourhood), goal, unit, output)


class _TopSearch(GroupSearch):
    """Keeps only the best groups, and raises ``min_cols`` to the length of the worst of them.

    Workers see ``min_cols`` rise at different moments, but it only ever drops groups that lose.
    """

    def __init__(self, subset: GeneSubset, *, size: int, min_cols: int, top: int) -> None:
        super().__init__(subset, size=size, min_cols=min_cols)
        self._top = top
        self._max_results = min(2 * top + 1000, MAX_UNIT_RESULTS)
        self._parts, self._n_new = [empty_found(group_size=size)], 0

    def hint(self) -> GroupGoal:
        return self._goal._replace(labels=_EMPTY)

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        search = copy(self)
        search._goal = hint
        return GroupSearch.run(search, unit)

    def take(self, unit: Unit, found: Found) -> None:
        self._parts.append(found)
        self._n_new += found.size
        if 4 * self._n_new >= self._top and (best := self.best()).size == self._top:
            worst = best.between(best.size - 1, best.size)
            to_beat = np.concatenate((worst.columns, worst.groups[0]), dtype=np.int64)
            self._goal = self._goal._replace(min_cols=int(worst.n_cols[0]), to_beat=to_beat)

    def best(self) -> Found:
        """The best so far, longest first. Ties go to the lowest columns, then the lowest rows."""
        found = join_found(self._parts)
        orders = np.zeros((found.size, found.n_cols.max(initial=0)), np.int16)
        orders[np.arange(orders.shape[1]) < found.n_cols[:, None]] = found.columns
        genes = found.groups // self._anchors.stride
        ranking = np.lexsort((*genes.T[::-1], *orders.T[::-1], -found.n_cols))
        self._parts, self._n_new = [found.take(ranking[: self._top])], 0
        return self._parts[0]


def top_groups(
    subset: GeneSubset, best_pair: Shorts, executor: Executor, *, size: int, top: int
) -> Found:
    """The ``top`` groups with the longest orders, best first. ``n_rows`` is not filled.

    The least length is lowered until enough groups pass. A high one costs little, since only the
    genes whose best pair reaches it take part.
    """
    min_cols = int(best_pair.max(initial=0))
    while True:
        min_cols = max(min_cols, 2)
        able = subset.among(best_pair >= min_cols)
        if comb(len(able.genes), size) >= top or min_cols == 2:
            executor.progress.start(f"Searching groups that share {min_cols} columns")
            search = _TopSearch(able, size=size, min_cols=min_cols, top=top)
            executor.search(search, search.take)
            if (best := search.best()).size == top or min_cols == 2:
                return best
        min_cols -= 1 + min_cols // 32


def group_bounds(neighbourhood: Ranks, min_rows: int, min_cols: int) -> tuple[Indices, Shorts, int]:
    """Which rows can be in a bicluster with the anchor, and their ``ahead`` within one.

    Pairs bound this only weakly, so ever larger groups are tried for as long as that is cheap.
    The last item is the work done.
    """
    kept, bounds, work = np.arange(neighbourhood.n_rows), neighbourhood.ahead, 0
    triples_are_cheap = (
        min_rows > 2 and (neighbourhood.n_rows * neighbourhood.n_cols) ** 2 < _BOUNDS_BUDGET
    )
    for size in range(2 + triples_are_cheap, min(min_rows, MAX_GROUP_ROWS) + 1):
        goal = GroupGoal(size, min_cols, kept, _EMPTY, False, np.zeros_like(bounds))
        output = make_buffer(2**62 if size == 2 else _BOUNDS_BUDGET, 1, neighbourhood.n_cols)
        unfinished = _walk_groups(neighbourhood, goal, Unit((0,), (len(kept),)), output)
        work += int(output.used[WORK])
        if unfinished:
            break
        reaching = np.flatnonzero(goal.bounds.max(axis=1) >= min_cols)
        if len(reaching) < min_rows:
            return kept[:0], bounds[:0], work
        kept, bounds, neighbourhood = (
            kept[reaching],
            goal.bounds[reaching],
            neighbourhood.take(reaching),
        )
    return kept, bounds, work
