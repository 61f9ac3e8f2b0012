"""The two exact searches of ``mine``, and the choice between them."""

from typing import Any

import numpy as np

from ordomics.errors import LimitError
from ordomics.opsm.kernels.order_stack import MAXIMAL, Rules
from ordomics.opsm.kernels.ranks import Indices, Ranks, Words
from ordomics.opsm.kernels.step_table import make_steps, make_table, table_bytes
from ordomics.opsm.kernels.walk import WORK, Output, make_output
from ordomics.opsm.search.anchors import AnchorSearch, Cast
from ordomics.opsm.search.group_search import group_bounds
from ordomics.opsm.search.order_tree import OrderTree
from ordomics.opsm.search.units import BUDGET, MOST_RESULTS, Cost, Outcome, Search, Unit

MOST_TABLE_BYTES = 2**31

_QUICK = 500_000_000  # Work that is sooner done than weighed against another way.
_HOPELESS = 1e13  # Results that no search could list.
_PROBES_PER_STEP = 24  # The work of the usual sample, for each word of the table.
_MOST_CARE = 8
_ANCHOR_WORK = 150_000  # Python's share of each anchor, in vector operations.


def _make_steps(ranks: Ranks, *, within_first_row: bool = False) -> Words:
    if (size := table_bytes(ranks.n_rows, ranks.n_cols)) > MOST_TABLE_BYTES:
        raise LimitError(
            f"this search needs a table of {size / 2**30:.1f} GiB for {ranks.n_rows:,} rows x "
            f"{ranks.n_cols:,} columns, and the limit is {MOST_TABLE_BYTES / 2**30:.0f} GiB. "
            "Raise --min-cols, or mine fewer rows or columns."
        )
    return make_steps(ranks, within_first_row=within_first_row)


class AllRowsSearch(Search):
    """One tree of orders for the whole matrix. Best where biclusters have many rows."""

    def __init__(self, cast: Cast, rules: Rules) -> None:
        ranks = cast.ranks.take(cast.reaching(rules.min_cols).rows)
        self._n_cols = ranks.n_cols
        self._table = make_table(ranks, _make_steps(ranks), rules.min_cols)
        self._rules = rules._replace(one_way=cast.mirror)

    def cost(self, care: int = 1) -> Cost:
        return OrderTree(self._table, self._rules).cost(care)

    def refined(self, rough: Cost) -> Cost:
        """From as large a sample as adds little to the search, and to a wait for its refusal."""
        spare = np.clip(rough.work / 50, _QUICK / 100, _QUICK / 2)
        care = int(min(spare / (_PROBES_PER_STEP * self._table.steps.size or 1), _MOST_CARE))
        return self.cost(care) if care > 1 else rough

    def units(self) -> list[Unit]:
        return [Unit((first,), (first + 1,), 1 / self._n_cols) for first in range(self._n_cols)]

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        output = make_output(BUDGET, MOST_RESULTS, self._n_cols)
        path = OrderTree(self._table, self._rules).walk(unit, output)
        return Outcome(output.found(), unit.rest(path, self._n_cols) if path else [])


class PairwiseSearch(AnchorSearch):
    """A small tree of orders for each anchor. Best for few rows and many columns."""

    def __init__(self, cast: Cast, rules: Rules) -> None:
        cast = cast.reaching(rules.min_cols)
        super().__init__(cast, min_rows=rules.min_rows, min_cols=rules.min_cols)
        self._rules = rules._replace(anchored=True)

    def _circle_cost(self, circle: Indices, care: int) -> Cost:
        output = self._make_output()
        tree = self._plant(circle, output)
        return Cost(output.used[WORK]).plus(tree.cost(care) if tree else Cost())

    def _make_output(self) -> Output:
        return make_output(BUDGET, MOST_RESULTS, self._anchors.ranks.n_cols)

    def _width(self, circle: Indices) -> int:
        return self._anchors.ranks.n_cols

    def _walk(self, circle: Indices, unit: Unit, output: Output) -> list[int]:
        before = output.used[WORK]
        tree = self._plant(circle, output)
        # Planting is done again for each unit of a large anchor, so it must not eat the budget.
        budget = output.budget + 4 * int(output.used[WORK] - before)
        return tree.walk(unit, output._replace(budget=budget)) if tree else []

    def _plant(self, circle: Indices, output: Output) -> OrderTree | None:
        """The anchor's tree, unless no group of its partners can reach the thresholds."""
        rules, ranks = self._rules, self._anchors.ranks
        kept, bounds, work = group_bounds(ranks.take(circle), rules.min_rows, rules.min_cols)
        output.used[WORK] += _ANCHOR_WORK + work
        if not len(kept):
            return None
        ranks = ranks.take(circle[kept])._replace(ahead=bounds)
        # A longer order without the anchor makes one with it not maximal, so all steps count.
        steps = _make_steps(ranks, within_first_row=rules.kind != MAXIMAL)
        rivals = self._rival_steps(circle[0])
        output.used[WORK] += steps.size + (0 if rivals is None else rivals.size)
        return OrderTree(make_table(ranks, steps, rules.min_cols, rivals), rules)

    def _rival_steps(self, anchor: int) -> Words | None:
        """The steps of the earlier rows that share a long order with the anchor."""
        lengths = self._anchors.screen.lengths(np.array([anchor]), range(anchor))[0]
        rivals = np.flatnonzero(lengths >= self._min_cols)
        return _make_steps(self._anchors.ranks.take(rivals)) if len(rivals) else None


def choose_search(cast: Cast, rules: Rules) -> tuple[Search, Cost]:
    """Both give the same results. Work is counted, not timed, so the choice is repeatable."""
    choices: list[tuple[Search, Cost]] = []
    is_for_anchors = cast.is_led or cast.promise is not None
    if not is_for_anchors and table_bytes(len(cast.rows), cast.ranks.n_cols) <= MOST_TABLE_BYTES:
        all_rows = AllRowsSearch(cast, rules)
        choices.append((all_rows, all_rows.cost()))
    work = min((cost.work for _, cost in choices), default=np.inf)
    if work >= _QUICK and not any(cost.results > _HOPELESS for _, cost in choices):
        pairwise = PairwiseSearch(cast, rules)
        choices.append((pairwise, pairwise.cost(enough=work)))
    search, cost = min(choices, key=lambda choice: choice[1].work)
    return search, search.refined(cost) if isinstance(search, AllRowsSearch) else cost
