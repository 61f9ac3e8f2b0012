"""What a search will cost, and whether that is past a limit.

Trial searches are bounded by their work and not by a clock, so a busy machine gives the same
forecast as an idle one.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

from ordomics.biclusters.exact.anchors import GeneSubset
from ordomics.biclusters.exact.miner import Miner, Plan, Tally, TooLargeError
from ordomics.biclusters.settings import Query, SearchLimits
from ordomics.engine.executor import Executor
from ordomics.engine.units import Cost
from ordomics.errors import LimitError, OutOfTimeError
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
    tally = count_within(miner, plan.query, plan.anchors, executor.threads, max_work, math.inf)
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


def count_within(
    miner: Miner,
    query: Query,
    subset: GeneSubset | None,
    threads: int,
    max_work: float,
    max_results: float,
) -> Tally | None:
    """Count the results, or give None if either limit is passed."""
    tally, executor = Tally(max_results), Executor(threads, max_work=max_work)
    try:
        plan = miner.plan(query, stored=False, subset=subset)
        if plan.cost.work > _MARGIN * max_work:
            return None
        miner.run(plan, executor, tally.take)
    except OutOfTimeError:
        raise
    except LimitError:
        return None
    return tally
