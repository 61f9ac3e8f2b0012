"""What a search will cost, and stricter thresholds for one that costs too much.

Trial searches are bounded by their work and not by a clock, so a busy machine gives the same
forecast and the same advice as an idle one.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ordomics.errors import LimitError, OutOfTimeError
from ordomics.opsm.kernels.ranks import Shorts
from ordomics.opsm.parallel.executor import Executor
from ordomics.opsm.parallel.units import Cost
from ordomics.opsm.search.anchors import GeneSubset, PairScan
from ordomics.opsm.search.miner import MAX_SCAN_WORK, Miner, Plan, Tally, TooLargeError
from ordomics.opsm.search.order_search import planning_work
from ordomics.opsm.settings import Groups, Query, SearchLimits
from ordomics.options import option

# These rates are for one thread of a processor of about 2024.
_SECONDS_PER_WORK = 1.5e-9
_SECONDS_PER_NAME = 2.5e-8
_SECONDS_PER_RESULT = 5e-7
_BYTES_PER_RESULT = 12

# A sampled forecast may be this many times too high, so only worse ones are refused.
_MARGIN = 3
# A forecast this many times past a limit needs no second look.
_SURE_MARGIN = 1000

# Work is in vector operations, of which a thread does some 700 million a second.
_COUNTING_WORK_PER_THREAD = 3.3e9
_TRIAL_WORK = 4e8
_ADVICE_WORK = 3e10
# A second piece of advice is sought only until all trials together have taken this much.
_SHORT_ADVICE_WORK = 1.5e9

_FEW_ROWS = 4
# Thresholds within these factors of each other are too alike for another trial between them,
# once one has results and before that.
_CLOSE_ENOUGH, _TOO_CLOSE = 1.25, 1.01


@dataclass(frozen=True)
class Forecast:
    """What a search is expected to cost, as `estimate` returns it.

    Attributes
    ----------
    results : float
        The number of biclusters.
    disk_bytes : float
        The size of the stored biclusters.
    seconds : float
        The time to search and write.
    is_counted : bool
        Whether the number of biclusters is exact, and not from a sample.

    Examples
    --------
    >>> print(Forecast(results=123_456, disk_bytes=4e7, seconds=300))
    biclusters: roughly 120,000; disk: about 40 MB; time: about 5 minutes
    """

    results: float
    disk_bytes: float
    seconds: float
    is_counted: bool = False

    def __str__(self) -> str:
        results = f"{self.results:,.0f}" if self.is_counted else f"roughly {_rough(self.results)}"
        if not (self.is_counted or self.results >= 1):
            results = "too few to sample"
        disk = "under 1 MB" if self.disk_bytes < 1e6 else _in_units(self.disk_bytes, _SIZES)
        wait = "under 1 s" if self.seconds < 1 else _in_units(self.seconds, _TIMES)
        return f"biclusters: {results}; disk: {disk}; time: {wait}"


_SIZES = {"TB": 1e12, "GB": 1e9, "MB": 1e6}
_TIMES = {"years": 3.156e7, "days": 86400.0, "hours": 3600.0, "minutes": 60.0, "s": 1.0}


def _rough(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}" if number < 1e15 else f"{number:.0e}"


def _in_units(amount: float, units: dict[str, float]) -> str:
    name = next((name for name, size in units.items() if amount >= 2 * size), list(units)[-1])
    return f"about {_rough(amount / units[name])} {name}"


def _forecast_of(cost: Cost, n_rows: int, executor: Executor, *, stored: bool) -> Forecast:
    seconds = cost.work * _SECONDS_PER_WORK / executor.workers.n_threads()
    if not stored:
        return Forecast(cost.results, 0, seconds)
    writing = cost.rows * _SECONDS_PER_NAME + cost.results * _SECONDS_PER_RESULT
    # Names are stored as positions, in as few bits as they need.
    size = cost.rows * math.log2(n_rows + 1) / 8 + cost.cols + cost.results * _BYTES_PER_RESULT
    return Forecast(cost.results, size, seconds + writing / executor.threads)


def careful_forecast(miner: Miner, plan: Plan, executor: Executor, *, stored: bool) -> Forecast:
    """Count a short search to its end, and sample a longer one more fully than its plan did."""
    cost, n_rows = plan.cost, len(miner.values)
    if plan.search is not None:
        cost = plan.search.cost(oversampling=8)
    cost = cost.plus(Cost(plan.scan_work))
    max_work = executor.threads * _COUNTING_WORK_PER_THREAD
    tally, _ = _count_within(miner, plan.query, plan.anchors, executor.threads, max_work, math.inf)
    if tally is None:
        return _forecast_of(cost, n_rows, executor, stored=stored)
    totals = [sum(shape[axis] * n for shape, n in tally.counts.items()) for axis in (0, 1)]
    cost = Cost(cost.work, tally.size, *totals)
    return replace(_forecast_of(cost, n_rows, executor, stored=stored), is_counted=True)


def check_forecast(
    miner: Miner,
    plan: Plan,
    executor: Executor,
    limits: SearchLimits,
    free_bytes: float,
    *,
    stored: bool,
    was_admitted: bool,
) -> Forecast:
    """Return the plan's forecast, or raise TooLargeError if that is past a limit.

    A resumed search that ``was_admitted`` is not judged again, since its own files have taken some
    of the free space.
    """
    forecast = _forecast_of(plan.cost, len(miner.values), executor, stored=stored)
    if not was_admitted and _limits_passed(forecast, limits, free_bytes, _MARGIN):
        if not _limits_passed(forecast, limits, free_bytes, _SURE_MARGIN):
            with suppress(OutOfTimeError):
                forecast = careful_forecast(miner, plan, executor, stored=stored)
        if passed := _limits_passed(forecast, limits, free_bytes, _MARGIN):
            raise TooLargeError(
                f"this search is past {passed} ({forecast}), so it was not started."
            )
    return forecast


def _limits_passed(
    forecast: Forecast, limits: SearchLimits, free_bytes: float, margin: float
) -> str:
    """Name the limits that the forecast passes ``margin`` times over. A count needs no margin."""
    passed = []
    if forecast.results > limits.max_results * (1 if forecast.is_counted else margin):
        passed.append(f"{option('max_results')} {limits.max_results:,}")
    if forecast.seconds > margin * 3600 * limits.max_hours:
        passed.append(f"{option('max_hours')} {limits.max_hours:g}")
    if forecast.disk_bytes > margin * free_bytes:
        passed.append("the free disk space")
    return " and ".join(passed)


def _count_within(
    miner: Miner,
    query: Query,
    subset: GeneSubset | None,
    threads: int,
    max_work: float,
    max_results: float,
) -> tuple[Tally | None, float]:
    """Count the results, or give None if either limit is passed. Also give the work to charge.

    The work of a search that was cut short depends on its threads, so it is charged ``max_work``.
    """
    tally, executor = Tally(max_results), Executor(threads, max_work=max_work)
    try:
        plan = miner.plan(query, stored=False, subset=subset)
        if plan.cost.work > _MARGIN * max_work:
            return None, 0
        miner.run(plan, executor, tally.take)
    except OutOfTimeError:
        raise
    except LimitError:
        return None, max_work
    return tally, executor.work_done


def advise(miner: Miner, query: Query, max_results: float, threads: int) -> str:
    """Tell the user of a search that is too large what to ask for instead."""
    advice = _Adviser(miner, query, max_results, threads).advice()
    remedy = f"These finish: {'; '.join(advice)}." if advice else "Ask for less."
    others = [option("gene")]
    if isinstance(query, Groups):
        others.insert(0, option("top"))
    elif max_results < math.inf:
        others.insert(0, option("count", True))
    return f"{remedy} {', '.join(others)} and {option('top_variable')} can help too."


class _Adviser:
    """Finds stricter thresholds by trial. Each that it names was counted, and has results."""

    def __init__(self, miner: Miner, query: Query, max_results: float, threads: int) -> None:
        self._miner, self._query = miner, query
        self._max_results, self._threads = max_results, threads
        self._rows_name = "rows" if isinstance(query, Groups) else "min_rows"
        self._work_done, self._max_work, self._trial_work = 0.0, _ADVICE_WORK, _TRIAL_WORK

    def advice(self) -> list[str]:
        """Name thresholds with more columns, and thresholds with more rows."""
        rows, cols = getattr(self._query, self._rows_name), self._query.min_cols
        found: list[str] = []
        # Short trials nearly always find some. Longer ones are tried only if they do not.
        with suppress(OutOfTimeError):
            while cols is not None and not found and self._can_try():
                if first := self._with_more_columns(rows, cols):
                    self._max_work = _SHORT_ADVICE_WORK
                    found.append(first)
                if (second := self._with_more_rows(rows, cols)) and second != first:
                    found.append(second)
                self._trial_work *= 8
        return found

    def _can_try(self) -> bool:
        return self._work_done + self._trial_work <= self._max_work

    def _with_more_columns(self, min_rows: int, min_cols: int) -> str:
        # One pair of rows can share millions of orders at any length, where three share few.
        for rows in range(min_rows, max(min_rows, _FEW_ROWS) + 1):
            longest = self._miner.longest
            if rows > 1 and self._best_pair is not None:
                longest = int(np.sort(self._best_pair)[-rows:].min())
            longest = min(getattr(self._query, "max_cols", None) or longest, longest)
            too_few = min_cols if rows == min_rows else min_cols - 1
            if advice := _bisect(partial(self._trial, rows), too_few, longest + 1):
                return advice
        return ""

    def _with_more_rows(self, min_rows: int, min_cols: int) -> str:
        if isinstance(self._query, Groups):
            return ""
        return _bisect(partial(self._trial, cols=min_cols), min_rows, len(self._miner.values) + 1)

    @cached_property
    def _best_pair(self) -> Shorts | None:
        """Each gene's longest order with any other, unless the scan would take too long."""
        scan = PairScan(self._miner.subset)
        if scan.cost().work > MAX_SCAN_WORK:
            return None
        return scan.statistics(Executor(self._threads)).best_pair

    def _trial(self, rows: int, cols: int) -> str | None:
        """Count one search. Give None if it is too large, and "" if it finds nothing."""
        change: dict[str, Any] = {self._rows_name: rows, "min_cols": cols}
        query, subset = replace(self._query, **change), self._miner.subset
        if rows > 1 and self._best_pair is not None:
            subset = subset.among(self._best_pair >= cols)
        self._work_done += planning_work(subset)
        if not self._can_try():
            return None
        tally, work = _count_within(
            self._miner, query, subset, self._threads, self._trial_work, self._max_results
        )
        self._work_done += work
        if tally is None:
            return None
        return f"{query.as_options()} (biclusters: {tally.size:,})" if tally.size else ""


def _bisect(trial: Callable[[int], str | None], low: int, high: int) -> str:
    """Find a low threshold that finishes with results. ``low`` is too large a search.

    ``high`` finds nothing. A wide range is halved on a log scale, as rows run into thousands.
    """
    found = ""
    while high - low > 1 and high > (_CLOSE_ENOUGH if found else _TOO_CLOSE) * low:
        middle = math.isqrt(low * high) if high > 20 * low else (low + high) // 2
        if (advice := trial(middle)) is None:
            low = middle
        else:
            high, found = middle, advice or found
    return found
