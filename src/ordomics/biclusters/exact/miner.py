"""The exact searches, from a matrix's values to results in compact form.

`Miner` plans the search for a query and runs it. Its results stream into a `Tally`, which counts
them, or a `Spool`, which also keeps them on disk until they are written.
"""

import functools
import io
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.biclusters.exact.anchors import (
    AnchorSearch,
    GeneSubset,
    PairScan,
    all_genes,
)
from ordomics.biclusters.exact.group_search import GroupSearch, top_groups
from ordomics.biclusters.exact.order_search import choose_search
from ordomics.biclusters.settings import Groups, Query, Steps
from ordomics.engine.executor import Executor, Take
from ordomics.engine.kernels.found import (
    Followers,
    Found,
    Shapes,
    filled_cells,
    join_found,
    offsets,
    shapes_of,
)
from ordomics.engine.kernels.order_walk import KINDS, OrderGoal
from ordomics.engine.kernels.ranks import Shorts, rank_rows
from ordomics.engine.units import Cost, Outcome, Search, Unit
from ordomics.errors import LimitError
from ordomics.options import option

# Each cut waits for a whole unit. With two parts a cut, a large cluster would long stand idle.
_MORE_HALVINGS = 2
_BATCH_NAMES = 2_000_000
_NAMES_PER_RESULT = 8  # Beside its names, a result takes the memory of this many more.


class TooLargeError(LimitError):
    """A search that is past a limit, and for which stricter thresholds may do."""


class Tally:
    """Counts the results of a search by shape, and raises TooLargeError past ``max_results``."""

    def __init__(self, max_results: float = math.inf) -> None:
        self._table = np.zeros((1, 1), np.int64)
        self.size, self._max_results = 0, max_results

    @property
    def counts(self) -> Counter[tuple[int, int]]:
        n_rows, n_cols, counts = (part.tolist() for part in filled_cells(self._table))
        return Counter(dict(zip(zip(n_rows, n_cols, strict=True), counts, strict=True)))

    def take(self, unit: Unit, found: Found | Shapes) -> None:
        n_rows, n_cols, counts = shapes_of(found) if isinstance(found, Found) else found
        self.size += int(counts.sum())
        if self.size > self._max_results:
            raise TooLargeError(
                f"there are more than {self._max_results:,} biclusters, so none were stored. "
                f"{option('max_results')} raises the limit."
            )
        largest = np.array([n_rows.max(initial=0), n_cols.max(initial=0)])
        if (lacking := np.maximum(largest + 1 - self._table.shape, 0)).any():
            self._table = np.pad(self._table, [(0, count) for count in lacking])
        np.add.at(self._table, (n_rows, n_cols), counts)


class Spool(Tally):
    """A tally that also keeps the results in a file, in compact form, until the search is over."""

    def __init__(self, file: BinaryIO, max_results: float) -> None:
        super().__init__(max_results)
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


MAX_SCAN_WORK = 1e10  # This takes some seconds. A longer scan would need a forecast itself.


class Plan(NamedTuple):
    """How a query will be answered, and at what cost."""

    query: Query
    search: Search | None
    """None where nothing can be found, and for the top groups, which take several searches."""
    cost: Cost
    anchors: GeneSubset | None = None
    """The genes of a search by anchors."""
    scan_work: float = 0.0
    """The work of a scan that is done already, and is no part of ``cost``."""


class _Stored(Search):
    """A search whose workers also count the rows that follow each order, given ``followers``."""

    def __init__(self, search: Search, followers: Followers | None) -> None:
        self._search, self._followers = search, followers

    def units(self) -> list[Unit]:
        return self._search.units()

    def cost(self, oversampling: int = 1) -> Cost:
        return self._search.cost(oversampling)

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        found, rest, work = self._search.run(unit)
        rest = [part for half in rest for part in half.split(_MORE_HALVINGS)]
        return Outcome(self._followers.counted(found) if self._followers else found, rest, work)


class _Counted(_Stored):
    """Only the number of results of each shape leaves the workers."""

    result_type = Shapes

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        found, rest, work = super().run(unit)
        return Outcome(shapes_of(found) if isinstance(found, Found) else found, rest, work)


def _min_shape(query: Query) -> tuple[int, int]:
    min_rows = query.rows if isinstance(query, Groups) else query.min_rows
    return min_rows, query.min_cols or 0


class Miner:
    """Answers queries on one matrix. With ``gene``, only results that hold that row are found."""

    def __init__(self, values: NDArray[np.float64], steps: Steps, gene: int | None = None) -> None:
        if steps.missing == "zero":
            values = np.where(np.isnan(values), 0.0, values)
        ranks = rank_rows(
            values, min_gap=steps.min_gap, break_ties=steps.ties == "break", mirror=steps.mirror
        )
        self.values, self.longest = values, int(ranks.longest().max(initial=0))
        self.subset = all_genes(ranks, mirror=steps.mirror, required=gene)
        self.best_pair: Shorts | None = None
        """Each gene's longest order with any other, once a scan has been made."""

    @functools.cached_property
    def followers(self) -> Followers:
        return Followers(self.subset.ranks, mirror=self.subset.mirror)

    def plan(self, query: Query, *, stored: bool, subset: GeneSubset | None = None) -> Plan:
        """Choose a search. ``subset`` may leave out genes that are known to be in no result."""
        subset, finish = subset or self.subset, _Stored if stored else _Counted
        if isinstance(query, Groups) and query.top is not None:
            size = min(query.top, math.comb(len(subset.genes), query.rows))
            cost = Cost(PairScan(subset).cost().work, size, size * query.rows, size * self.longest)
            return Plan(query, None, cost)
        min_rows, min_cols = _min_shape(query)
        if min_cols > self.longest or min_rows > len(subset.genes):
            return Plan(query, None, Cost())
        if isinstance(query, Groups):
            groups = GroupSearch(subset.reaching(min_cols), size=min_rows, min_cols=min_cols)
            return Plan(query, finish(groups, self.followers), groups.cost(), subset)
        goal = OrderGoal(
            KINDS[query.kind],
            min_rows,
            min_cols,
            max_cols=min(query.max_cols or self.longest, self.longest),
            anchored=False,
            one_way=False,
            keep_orders=stored,
        )
        search, cost = choose_search(subset, goal)
        anchors = subset if isinstance(search, AnchorSearch) else None
        return Plan(query, finish(search, None), cost, anchors)

    def plan_with_scan(self, query: Query, executor: Executor, *, stored: bool) -> Plan:
        """As `plan`, but a search by anchors drops genes with no partner, and is costed anew."""
        plan = self.plan(query, stored=stored)
        subset, (min_rows, min_cols) = plan.anchors, _min_shape(query)
        if subset is None or subset.has_required_gene or min_rows < 2:
            return plan
        scan = PairScan(subset, min_cols)
        if (work := scan.cost().work) > MAX_SCAN_WORK:
            return plan
        statistics = scan.statistics(executor)
        self.best_pair = statistics.best_pair
        subset = subset.with_partners(statistics, min_rows, min_cols)
        plan = self.plan(query, stored=stored, subset=subset)
        return plan._replace(anchors=subset, scan_work=work)

    def run(self, plan: Plan, executor: Executor, take: Take) -> None:
        """Search, and give the results to ``take`` as they come."""
        query = plan.query
        if isinstance(query, Groups) and query.top is not None:
            best_pair = PairScan(self.subset).statistics(executor).best_pair
            best = top_groups(self.subset, best_pair, executor, size=query.rows, top=query.top)
            take(Unit((), ()), self.followers.counted(best))
        elif plan.search is not None:
            executor.progress.start("Searching")
            executor.search(plan.search, take)
