"""The two exact searches of `mine`, and the choice between them.

Both walk a tree of orders. `AllRowsSearch` has one tree for the whole matrix, and `PairwiseSearch`
a small one for each anchor with its partners. A unit's hint, if it has one, is a higher
``min_rows``.
"""

from copy import copy
from typing import Any

import numpy as np

from ordomics.biclusters.exact.anchors import AnchorSearch, GeneSubset
from ordomics.biclusters.exact.group_search import group_bounds
from ordomics.engine.deadline import check_time
from ordomics.engine.kernels.found import WORK, Found, ResultBuffer, Shapes, make_buffer
from ordomics.engine.kernels.order_table import (
    MAX_BITSET_BYTES,
    RankTable,
    bitset_bytes,
    make_stack,
    make_table,
)
from ordomics.engine.kernels.order_walk import OrderGoal, probe_children, walk_orders
from ordomics.engine.kernels.ranks import Indices, Ranks
from ordomics.engine.units import BUDGET, MAX_UNIT_RESULTS, Cost, Outcome, Search, Unit, draw
from ordomics.errors import LimitError
from ordomics.options import option

_SAMPLE = 32
# Reaching a sample costs more at each level, so a very deep tree is followed along one path.
_MAX_RETRACING_WORK = 50_000_000


class OrderTree:
    """The tree of orders of one table. It has one stack, so it is for one thread at a time."""

    def __init__(self, table: RankTable, goal: OrderGoal) -> None:
        self._table, self._goal = table, goal
        self._n_cols = table.n_cols
        self._stack = make_stack(table, goal.max_cols)

    def walk(self, unit: Unit, output: ResultBuffer) -> list[int]:
        """Walk a unit. Return the path at which the buffer was spent, or [] at the unit's end."""
        depth = walk_orders(self._table, self._goal, unit.span(), self._stack, output)
        return self._stack.nodes["last"][1 : depth + 1].tolist()

    def cost(self, oversampling: int = 1) -> Cost:
        """Apply Knuth's estimator, sampling each level in favour of large subtrees."""
        random = np.random.default_rng(0)
        orders, weights, cost = np.empty((1, 0), np.int16), np.ones(1), Cost()
        spare_work = oversampling * _MAX_RETRACING_WORK
        while True:
            check_time()
            probed, retracing_work = self._probe(orders)
            spare_work -= retracing_work
            cost = cost.plus(weights @ probed[:, self._n_cols :])
            parents, columns = np.nonzero(probed[:, : self._n_cols])
            if not len(parents):
                return cost
            sizes = weights[parents] * probed[parents, columns]
            count = oversampling * _SAMPLE if spare_work > 0 else 1
            drawn, times = draw(sizes, count, random.random())
            weights = weights[parents[drawn]] * times
            orders = np.column_stack((orders[parents[drawn]], columns[drawn].astype(np.int16)))

    def _probe(self, orders: np.ndarray) -> tuple[np.ndarray, int]:
        """Probe one level. The stack still holds the last order of the level before."""
        probed = np.zeros((len(orders), self._n_cols + len(Cost._fields)))
        n_entered = max(orders.shape[1] - 1, 0)
        work = probe_children(self._table, self._goal, self._stack, orders, n_entered, probed)
        return probed, work


_QUICK_WORK = 500_000_000  # So little work is sooner done than compared with the other search.
_HOPELESS_RESULTS = 1e13  # No search could list so many.
_PROBES_PER_STEP = 24  # The usual sample costs this much work for each word of the table.
_MAX_OVERSAMPLING = 8
_TREE_WORK = 150_000  # Python's share of building an anchor's tree, in vector operations.


def _results(goal: OrderGoal, output: ResultBuffer) -> Found | Shapes:
    return output.found() if goal.keep_orders else output.shapes()


class AllRowsSearch(Search):
    """One tree of orders for the whole matrix. It is best where biclusters have many rows."""

    def __init__(self, subset: GeneSubset, goal: OrderGoal) -> None:
        ranks = subset.ranks.take(subset.reaching(goal.min_cols).rows)
        self._n_cols, self._probing_work = ranks.n_cols, planning_work(subset)
        self._table = make_table(ranks, goal.min_cols)
        self._goal = goal._replace(one_way=subset.mirror)

    def cost(self, oversampling: int = 1) -> Cost:
        return OrderTree(self._table, self._goal).cost(oversampling)

    def refined(self, rough: Cost) -> Cost:
        """Estimate again, from as large a sample as adds little to the search or its refusal."""
        spare = np.clip(rough.work / 50, _QUICK_WORK / 400, _QUICK_WORK / 2)
        oversampling = int(min(spare / (self._probing_work or 1), _MAX_OVERSAMPLING))
        return self.cost(oversampling) if oversampling > 1 else rough

    def units(self) -> list[Unit]:
        return [Unit((first,), (first + 1,), 1 / self._n_cols) for first in range(self._n_cols)]

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        output = make_buffer(BUDGET, MAX_UNIT_RESULTS, self._n_cols)
        goal = self._goal._replace(min_rows=hint or self._goal.min_rows)
        path = OrderTree(self._table, goal).walk(unit, output)
        rest = unit.rest(path, self._n_cols) if path else []
        return Outcome(_results(self._goal, output), rest, float(output.used[WORK]))


class PairwiseSearch(AnchorSearch):
    """A small tree of orders for each anchor. It is best for few rows and many columns."""

    def __init__(self, subset: GeneSubset, goal: OrderGoal) -> None:
        subset = subset.reaching(goal.min_cols)
        super().__init__(subset, min_rows=goal.min_rows, min_cols=goal.min_cols)
        self._goal = goal._replace(anchored=True)

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        search = copy(self)
        search._min_rows = hint or self._min_rows
        search._goal = self._goal._replace(min_rows=search._min_rows)
        return AnchorSearch.run(search, unit)

    def _anchor_cost(self, neighbourhood: Indices, oversampling: int) -> Cost:
        output = self._make_buffer()
        tree = self._build_tree(neighbourhood, output)
        return Cost(output.used[WORK]).plus(tree.cost(oversampling) if tree else Cost())

    def _make_buffer(self) -> ResultBuffer:
        return make_buffer(BUDGET, MAX_UNIT_RESULTS, self._anchors.ranks.n_cols)

    def _results(self, output: ResultBuffer) -> Found | Shapes:
        return _results(self._goal, output)

    def _width(self, neighbourhood: Indices) -> int:
        return self._anchors.ranks.n_cols

    def _walk(self, neighbourhood: Indices, unit: Unit, output: ResultBuffer) -> list[int]:
        before = output.used[WORK]
        tree = self._build_tree(neighbourhood, output)
        # Each unit of a large anchor builds the tree again, which must not use up its budget.
        budget = output.budget + 4 * int(output.used[WORK] - before)
        return tree.walk(unit, output._replace(budget=budget)) if tree else []

    def _build_tree(self, neighbourhood: Indices, output: ResultBuffer) -> OrderTree | None:
        """The anchor's tree, unless no group of its partners can reach the thresholds."""
        goal, ranks = self._goal, self._anchors.ranks
        kept, bounds, work = group_bounds(ranks.take(neighbourhood), goal.min_rows, goal.min_cols)
        output.used[WORK] += _TREE_WORK + work
        if not len(kept):
            return None
        ranks = ranks.take(neighbourhood[kept])._replace(ahead=bounds)
        table = make_table(ranks, goal.min_cols, self._earlier_rows(neighbourhood[0]))
        output.used[WORK] += table.earlier.size
        return OrderTree(table, goal)

    def _earlier_rows(self, anchor: int) -> Ranks:
        """The earlier rows that share a long order with the anchor."""
        lengths = self._anchors.screen.lengths(np.array([anchor]), range(anchor))[0]
        earlier = self._anchors.ranks.take(np.flatnonzero(lengths >= self._min_cols))
        if (size := bitset_bytes(earlier.n_rows, earlier.n_cols)) > MAX_BITSET_BYTES:
            raise LimitError(
                f"this search needs a table of {size / 2**30:.1f} GiB for {earlier.n_rows:,} rows "
                f"x {earlier.n_cols:,} columns, and the limit is {MAX_BITSET_BYTES / 2**30:.0f} "
                f"GiB. Raise {option('min_cols')}, or mine fewer rows or columns."
            )
        return earlier


def planning_work(subset: GeneSubset) -> float:
    """About the work of `choose_search`, most of which is sampling the tree of all rows."""
    size = bitset_bytes(len(subset.rows), subset.ranks.n_cols)
    return _PROBES_PER_STEP * min(size, MAX_BITSET_BYTES) / 8


def choose_search(
    subset: GeneSubset, goal: OrderGoal, anchors: GeneSubset | None = None, enough: float = np.inf
) -> tuple[Search, Cost]:
    """Pick the search with less work. Work is counted, not timed, so the choice is repeatable.

    ``anchors`` is a better subset for the pairwise search. A cost past ``enough`` may be too low.
    """
    choices: list[tuple[Search, Cost]] = []
    if not subset.has_required_gene and subset.weights is None:
        all_rows = AllRowsSearch(subset, goal)
        choices.append((all_rows, all_rows.cost()))
    work = min((cost.work for _, cost in choices), default=np.inf)
    if work >= _QUICK_WORK and not any(cost.results > _HOPELESS_RESULTS for _, cost in choices):
        pairwise = PairwiseSearch(anchors or subset, goal)
        choices.append((pairwise, pairwise.cost(enough=min(work, enough))))
    search, cost = min(choices, key=lambda choice: choice[1].work)
    if isinstance(search, AllRowsSearch) and cost.work < enough:
        cost = search.refined(cost)
    return search, cost
