"""One table's tree of orders: walking it, and estimating the cost of doing so."""

from collections.abc import Callable

import numpy as np

from ordomics.opsm.kernels.order_stack import Rules, make_stack
from ordomics.opsm.kernels.order_walk import OUT_OF_ROOM, probe_children, walk_orders
from ordomics.opsm.kernels.step_table import StepTable
from ordomics.opsm.kernels.walk import Output
from ordomics.opsm.search.units import Cost, Unit, draw

_SAMPLE = 32


class OrderTree:
    """For one thread at a time."""

    def __init__(self, table: StepTable, rules: Rules) -> None:
        self._table, self._rules = table, rules
        self._n_cols = table.steps.shape[1]
        self._stack = make_stack(table, rules.max_cols, n_blockers=16 * self._n_cols)

    def walk(self, unit: Unit, output: Output) -> list[int]:
        """Returns the path at which the output was spent, which is empty at the unit's end."""
        used = output.used.copy()

        def attempt() -> int:
            output.used[:] = used
            return walk_orders(self._table, self._rules, unit.span(), self._stack, output)

        depth = self._with_room(attempt)
        return self._stack.order[:depth].tolist()

    def cost(self, care: int = 1) -> Cost:
        """Knuth's estimator, with a sample of each level drawn in favour of large subtrees."""
        random = np.random.default_rng(0)
        orders, weights, cost = np.empty((1, 0), np.int16), np.ones(1), Cost()
        while True:
            promise = self._probe(orders)
            cost = cost.plus(weights @ promise[:, self._n_cols :])
            parents, columns = np.nonzero(promise[:, : self._n_cols])
            if not len(parents):
                return cost
            sizes = weights[parents] * promise[parents, columns]
            drawn, times = draw(sizes, care * _SAMPLE, random.random())
            weights = weights[parents[drawn]] * times
            orders = np.column_stack((orders[parents[drawn]], columns[drawn].astype(np.int16)))

    def _probe(self, orders: np.ndarray) -> np.ndarray:
        promise = np.empty((len(orders), self._n_cols + len(Cost._fields)))

        def attempt() -> int:
            promise[:] = 0
            return probe_children(self._table, self._rules, self._stack, orders, promise)

        self._with_room(attempt)
        return promise

    def _with_room(self, attempt: Callable[[], int]) -> int:
        while (status := attempt()) == OUT_OF_ROOM:
            self._stack = make_stack(
                self._table, self._rules.max_cols, n_blockers=4 * len(self._stack.blockers)
            )
        return status
