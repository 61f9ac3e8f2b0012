"""The search of `mine` with ``top``: for each length, the orders with the most rows.

A `Beam` guesses them. A length is *proven* once no order outside the list can have more rows than
the last in it. That takes an exact search for such orders, whose bar rises as it finds some, or a
ceiling from elsewhere: an order has no more rows than any part of it, and its rows are all partners
of each other.

The budget is of work, so the result is the same on any number of threads or workers.
"""

import math
from typing import Any

import numpy as np

from ordomics.biclusters.exact.anchors import GeneSubset, PairScan, PairStatistics
from ordomics.biclusters.exact.beam import MIN_ROWS, NARROW, WIDE, Beam, Breadth
from ordomics.biclusters.exact.order_search import choose_search, planning_work
from ordomics.biclusters.settings import Best
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import Found, empty_found, join_found
from ordomics.engine.kernels.order_walk import ALL, OrderGoal
from ordomics.engine.units import Outcome, Search, Unit
from ordomics.errors import LimitError, OutOfTimeError
from ordomics.options import option
from ordomics.results.frontier import Length

BUDGET = 6e10
"""The work of all proofs at an effort of 1, in vector operations: some 100 s of one thread."""

# These are shares of the budget.
_SCAN_SHARE = 1 / 2
_QUICK_SHARE = 1 / 100  # A proof this cheap is sooner made than helped by a better guess.
_PLANNING_SHARE = 1 / 4
_CEILING_SHARE = 1 / 3  # Ceilings get what the proofs leave, and this much at least.
_BEAM_SHARE = 1 / 4

_N_BARS = 4  # So many ceilings are tried between the best that was found and the one that is known.
_CEILING_SPACING = 1.4  # A ceiling holds for longer orders too, so only some lengths get their own.


class _Improving(Search):
    """Seeks orders of one length that beat the last of the best, and have ``min_rows`` at least."""

    def __init__(self, search: Search, top: int, min_rows: int) -> None:
        self._search, self._top, self.min_rows = search, top, min_rows

    def units(self) -> list[Unit]:
        return self._search.units()

    def hint(self) -> int:
        return self.min_rows

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        found, rest, work = self._search.run(unit, hint)
        best = np.argsort(-found.n_rows, kind="stable")[: self._top]
        return Outcome(found.take(best), rest, work)


class BestOrders:
    """Finds the best orders of each length, and proves as many of them as its budget allows."""

    def __init__(self, subset: GeneSubset, query: Best, executor: Executor) -> None:
        self._subset, self._top, self._executor = subset, query.top, executor
        self._budget = self._spare = query.effort * BUDGET
        self._beam = Beam(subset, executor, size=max(query.top, NARROW.width))
        self._scan: PairStatistics | None = None
        own_lengths = subset.longest()
        if subset.has_required_gene:
            own_lengths = np.minimum(own_lengths, own_lengths[0])
        # For each length, no order that the beam lacks has more rows than this.
        self._ceilings = np.bincount(own_lengths, minlength=3)[::-1].cumsum()[::-1].copy()
        self._min_cols, self._max_cols = query.min_cols, query.max_cols or len(self._ceilings)

    def search(self, max_results: float = math.inf) -> tuple[Found, list[Length]]:
        """Return the orders, shortest and then best first, and what is known of each length."""
        if len(self._subset.genes) >= MIN_ROWS:
            # A matrix of many rows and few columns is sooner proven than scanned.
            self._scan_pairs(_QUICK_SHARE / 10)
            self._explore(NARROW)
            self._check_size(max_results)
            self._prove_in_turn(self._unproven())
            if self._unproven() and self._scan is None and self._scan_pairs(_SCAN_SHARE):
                self._explore(NARROW)
            self._prove_in_turn(self._unproven()[:0:-1])
        if self._unproven():
            self._explore(WIDE)
            self._prove_the_cheapest()
            self._lower_ceilings()
        # What the proofs found may help the lengths beside them.
        if unproven := self._unproven():
            self._beam.sweep(NARROW.width, unproven[-1])
        self._check_size(max_results)
        best = [self._beam.best(length, self._top) for length in self._lengths()]
        lengths = [
            Length(
                length, self._beam.most_rows(length), self._is_proven(length), self._bound(length)
            )
            for length in self._lengths()
        ]
        return join_found([empty_found(), *best]), lengths

    def _lengths(self) -> list[int]:
        """The lengths that were asked for, and that a bicluster may have."""
        lengths = range(self._min_cols, min(self._max_cols + 1, len(self._ceilings)))
        return [length for length in lengths if self._bound(length) >= MIN_ROWS]

    def _unproven(self) -> list[int]:
        return [length for length in self._lengths() if not self._is_proven(length)]

    def _bound(self, length: int) -> int:
        """The most rows that any order of this length can have."""
        return max(int(self._ceilings[length]), self._beam.most_rows(length))

    def _bar(self, length: int) -> int:
        """The rows that an order needs to change the answer."""
        n_rows = self._beam.n_rows(length)
        return int(n_rows[self._top - 1]) + 1 if len(n_rows) >= self._top else MIN_ROWS

    def _is_proven(self, length: int) -> bool:
        return bool(self._ceilings[length] < self._bar(length))

    def _check_size(self, max_results: float) -> None:
        if sum(len(self._beam.n_rows(n)[: self._top]) for n in self._lengths()) > max_results:
            raise LimitError(
                f"the best of each length are more than {option('max_results')} {max_results:,}. "
                f"Raise that, or lower {option('top')}."
            )

    def _scan_pairs(self, share: float) -> bool:
        """Scan all pairs, unless that takes more than this share of the budget."""
        scan = PairScan(self._subset, self._min_cols)
        if scan.cost().work > share * self._budget:
            return False
        self._scan = scan.statistics(self._executor)
        # Of the r rows of a bicluster, the i-th has r - i later partners at least.
        n_anchors = 1 if self._subset.has_required_gene else len(self._subset.genes)
        for length in self._lengths():
            n_partners = np.sort(self._scan.n_partners[:n_anchors, length])[::-1]
            self._lower(length, int((n_partners + np.arange(1, n_anchors + 1)).min()))
        return True

    def _lower(self, length: int, ceiling: int) -> None:
        self._ceilings[length] = min(self._ceilings[length], ceiling)
        longer = self._ceilings[length + 1 :]
        np.minimum(longer, self._bound(length), out=longer)

    def _explore(self, breadth: Breadth) -> None:
        best_pair = self._scan.best_pair if self._scan else None
        max_cols = max(self._lengths(), default=2)
        self._beam.explore(breadth, max_cols, best_pair, _BEAM_SHARE * self._budget)

    def _prove_in_turn(self, lengths: list[int]) -> None:
        """Go on while the proofs are cheap. Each helps the guesses for the lengths beside it."""
        self._executor.progress.start("Proving the best orders")
        for length in lengths:
            if not self._try(length, self._bar(length), _QUICK_SHARE * self._budget):
                return
            if length + 1 in lengths and not self._is_proven(length + 1):
                self._beam.grow(length, NARROW.width)
            elif length - 1 in lengths:
                self._beam.shrink(length, NARROW.width // 4)

    def _prove_the_cheapest(self) -> None:
        self._executor.progress.start("Proving the harder lengths")
        # The shortest orders are few, and the longest have few genes with a partner.
        unproven = self._unproven()
        lengths = sorted(unproven, key=lambda each: min(each - unproven[0], unproven[-1] - each))
        planning = np.cumsum([self._planning_work(length) for length in lengths])
        lengths = lengths[: np.searchsorted(planning, _PLANNING_SHARE * self._budget)]
        works = self._executor.map(lambda n: self._plan(n, self._bar(n), self._spare)[1], lengths)
        for work, length in sorted(zip(list(works), lengths, strict=True)):
            if work <= self._spare:
                self._try(length, self._bar(length), self._spare)

    def _lower_ceilings(self) -> None:
        """Where a proof costs too much, show at least that no order has far more rows."""
        self._executor.progress.start("Bounding the other lengths")
        lengths: list[int] = []
        for length in self._unproven():
            if not lengths or length >= _CEILING_SPACING * lengths[-1]:
                lengths.append(length)
        max_work = max(self._spare, _CEILING_SHARE * self._budget) / max(len(lengths), 1)
        for length in lengths:
            bars = np.geomspace(self._bar(length), self._ceilings[length] + 1, _N_BARS + 2)[1:-1]
            for min_rows in np.unique(np.ceil(bars).astype(int)).tolist():
                self._spare = 2 * max_work
                if self._try(length, min_rows, max_work):
                    break

    def _planning_work(self, length: int) -> float:
        """About the work of `_plan`, which samples each level of a tree."""
        return planning_work(self._subset) + 8 * length * self._subset.ranks.n_cols**2

    def _plan(self, length: int, min_rows: int, enough: float) -> tuple[Search | None, float]:
        """The cheaper search for orders of this shape, and its expected work."""
        anchors = self._scan and self._subset.with_partners(self._scan, min_rows, length)
        subset = anchors._replace(weights=None) if anchors else self._subset
        if len(subset.genes) < min_rows:
            return None, 0
        goal = OrderGoal(ALL, min_rows, length, length, False, False, keep_orders=True)
        try:
            search, cost = choose_search(subset, goal, anchors, enough)
        except OutOfTimeError:
            raise
        except LimitError:
            return None, np.inf
        return search, cost.work

    def _try(self, length: int, min_rows: int, max_work: float) -> bool:
        """Find the best orders with ``min_rows`` rows, if that seems cheap. Say if it was done."""
        if self._ceilings[length] < min_rows:
            return True
        if self._planning_work(length) > self._spare:
            return False
        self._spare -= self._planning_work(length)
        search, work = self._plan(length, min_rows, max_work)
        if work > min(max_work, self._spare):
            return False
        if search is not None:
            improving, start = _Improving(search, self._top, min_rows), self._executor.work_done

            def take(unit: Unit, found: Found) -> None:
                self._beam.offer(found.columns.reshape(-1, length), found.n_rows)
                improving.min_rows = max(min_rows, self._bar(length))

            is_done = self._executor.search_in_turn(improving, take, min(4 * max_work, self._spare))
            self._spare -= self._executor.work_done - start
            self._executor.progress.advance((self._executor.work_done - start) / self._budget)
            if not is_done:
                return False
        self._lower(length, max(min_rows, self._bar(length)) - 1)
        return True
