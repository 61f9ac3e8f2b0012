"""The search of ``deep``: groups of a few rows, each with the longest order that it shares."""

from copy import copy
from math import comb
from typing import Any

import numpy as np

from ordomics.opsm.kernels.found import Found, empty_found, join_found
from ordomics.opsm.kernels.group_walk import Goal, make_stack, walk_groups
from ordomics.opsm.kernels.ranks import Indices, Ranks, Shorts
from ordomics.opsm.kernels.walk import WORK, Output, make_output
from ordomics.opsm.parallel.runner import Runner
from ordomics.opsm.search.anchors import AnchorSearch, Cast
from ordomics.opsm.search.units import BUDGET, MOST_RESULTS, Cost, Outcome, Unit
from ordomics.opsm.settings import MOST_GROUP_ROWS

_NO_DRAW = np.empty(0, np.int64)
_NO_BOUNDS = np.empty((0, 0), np.int16)
_ANCHOR_WORK = 50_000  # Python's share of each anchor, in vector operations.
_BOUNDS_BUDGET = 20_000_000


def _walk_groups(circle: Ranks, goal: Goal, unit: Unit, output: Output) -> list[int]:
    stack = make_stack(circle.n_rows, circle.n_cols, goal.size)
    depth = walk_groups(circle, goal, unit.span(), stack, output)
    return stack.group[1 : depth + 1].tolist()


class GroupSearch(AnchorSearch):
    """Every group of ``size`` rows that shares ``min_cols`` columns. ``n_rows`` is not filled."""

    def __init__(self, cast: Cast, *, size: int, min_cols: int) -> None:
        super().__init__(cast, min_rows=size, min_cols=min_cols)
        self._goal = Goal(size, min_cols, self._labels, _NO_DRAW, cast.mirror, _NO_BOUNDS)
        self._most_results = MOST_RESULTS

    def _circle_cost(self, circle: Indices, care: int) -> Cost:
        """The start of the walk, scaled up. Each order is taken to have only its group's rows."""
        whole, output = Unit((0,), (len(circle),), 1.0), self._make_output()
        output = output._replace(budget=care * BUDGET // 16)
        path = self._walk(circle, whole, output)
        left = sum(part.share for part in whole.rest(path, len(circle))) if path else 0
        found, times = output.found(), 1 / max(1 - left, 1e-15)
        cost = Cost(output.used[WORK], found.size, 2 * found.groups.size, len(found.columns))
        return Cost(_ANCHOR_WORK).plus(cost, times)

    def _make_output(self) -> Output:
        return make_output(BUDGET, self._most_results, self._anchors.ranks.n_cols, self._goal.size)

    def _width(self, circle: Indices) -> int:
        return len(circle)

    def _walk(self, circle: Indices, unit: Unit, output: Output) -> list[int]:
        goal = self._goal._replace(labels=self._labels[circle])
        return _walk_groups(self._anchors.ranks.take(circle), goal, unit, output)


class _TopSearch(GroupSearch):
    """Keeps only the best groups, and raises the bar to the worst of them.

    Workers see the bar rise at different moments, but it only ever drops groups that lose.
    """

    def __init__(self, cast: Cast, *, size: int, min_cols: int, top: int) -> None:
        super().__init__(cast, size=size, min_cols=min_cols)
        self._top = top
        self._most_results = min(2 * top + 1000, MOST_RESULTS)
        self._parts, self._n_new = [empty_found(group_size=size)], 0

    def hint(self) -> Goal:
        return self._goal._replace(labels=_NO_DRAW)

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        briefed = copy(self)
        briefed._goal = hint
        return GroupSearch.run(briefed, unit)

    def take(self, unit: Unit, found: Found) -> None:
        self._parts.append(found)
        self._n_new += found.size
        if 4 * self._n_new >= self._top and (best := self.best()).size == self._top:
            worst = best.between(best.size - 1, best.size)
            to_beat = np.concatenate((worst.columns, worst.groups[0]), dtype=np.int64)
            self._goal = self._goal._replace(bar=int(worst.n_cols[0]), to_beat=to_beat)

    def best(self) -> Found:
        """Longest first; draws go to the lowest columns, then the lowest rows."""
        found = join_found(self._parts)
        orders = np.zeros((found.size, found.n_cols.max(initial=0)), np.int16)
        orders[np.arange(orders.shape[1]) < found.n_cols[:, None]] = found.columns
        genes = found.groups // self._anchors.stride
        ranking = np.lexsort((*genes.T[::-1], *orders.T[::-1], -found.n_cols))
        self._parts, self._n_new = [found.take(ranking[: self._top])], 0
        return self._parts[0]


def top_groups(cast: Cast, best_pair: Shorts, runner: Runner, *, size: int, top: int) -> Found:
    """The ``top`` groups with the longest orders, best first. ``n_rows`` is not filled.

    The bar is lowered until enough groups pass. A high bar costs little, since only the genes
    whose best pair reaches it take part.
    """
    bar = int(best_pair.max(initial=0))
    while True:
        bar = max(bar, 2)
        able = cast.among(best_pair >= bar)
        if comb(len(able.genes), size) >= top or bar == 2:
            runner.progress.start(f"Searching groups that share {bar} columns")
            search = _TopSearch(able, size=size, min_cols=bar, top=top)
            runner.search(search, search.take)
            if (best := search.best()).size == top or bar == 2:
                return best
        bar -= 1 + bar // 32


def group_bounds(circle: Ranks, min_rows: int, min_cols: int) -> tuple[Indices, Shorts, int]:
    """Which rows can be in a bicluster with the anchor, and their ``ahead`` within one.

    Pairs bound this only weakly, so ever larger groups are tried for as long as that is cheap.
    The last item is the work done.
    """
    kept, bounds, work = np.arange(circle.n_rows), circle.ahead, 0
    triples_are_cheap = min_rows > 2 and (circle.n_rows * circle.n_cols) ** 2 < _BOUNDS_BUDGET
    for size in range(2 + triples_are_cheap, min(min_rows, MOST_GROUP_ROWS) + 1):
        goal = Goal(size, min_cols, kept, _NO_DRAW, False, np.zeros_like(bounds))
        output = make_output(2**62 if size == 2 else _BOUNDS_BUDGET, 1, circle.n_cols)
        unfinished = _walk_groups(circle, goal, Unit((0,), (len(kept),)), output)
        work += int(output.used[WORK])
        if unfinished:
            break
        reaching = np.flatnonzero(goal.bounds.max(axis=1) >= min_cols)
        if len(reaching) < min_rows:
            return kept[:0], bounds[:0], work
        kept, bounds, circle = kept[reaching], goal.bounds[reaching], circle.take(reaching)
    return kept, bounds, work
