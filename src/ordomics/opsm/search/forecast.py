"""What a search will cost."""

import math
import time
from dataclasses import dataclass, replace

from ordomics.errors import LimitError
from ordomics.opsm.parallel.runner import Runner
from ordomics.opsm.search.anchors import Cast
from ordomics.opsm.search.miner import Miner, Plan, Question
from ordomics.opsm.search.spool import Tally
from ordomics.opsm.search.units import Cost
from ordomics.opsm.settings import Limits
from ordomics.progress import Progress

# For one thread of a processor of about 2024.
_SECONDS_PER_WORK = 1.5e-9
_SECONDS_PER_NAME = 2.5e-8
_SECONDS_PER_RESULT = 5e-7
_BYTES_PER_RESULT = 12

# A sampled forecast may be this many times too high, so only worse ones are refused.
_DOUBT = 3
_COUNTING_SECONDS = 5


@dataclass(frozen=True)
class Forecast:
    results: float
    disk_bytes: float
    seconds: float
    is_counted: bool = False
    """Whether the number of results is exact, and not from a sample."""

    def __str__(self) -> str:
        results = f"{self.results:,.0f}" if self.is_counted else f"roughly {_rough(self.results)}"
        if not (self.is_counted or self.results >= 1):
            results = "too few to sample"
        disk = "under 1 MB" if self.disk_bytes < 1e6 else _in_units(self.disk_bytes, _SIZES)
        wait = "under 1 s" if self.seconds < 1 else _in_units(self.seconds, _TIMES)
        return f"biclusters: {results}; disk: {disk}; time: {wait}"

    def excess(self, limits: Limits, free_bytes: float, doubt: float = _DOUBT) -> str:
        """What lies past its limit, with the option that raises it. Empty if nothing does."""
        most_results = limits.max_results * (1 if self.is_counted else doubt)
        excesses = [
            (self.results > most_results, f"--max-results {limits.max_results:,}"),
            (self.seconds > doubt * 3600 * limits.max_hours, f"--max-hours {limits.max_hours:g}"),
            (self.disk_bytes > doubt * free_bytes, "the free disk space"),
        ]
        return " and ".join(name for is_past, name in excesses if is_past)


_SIZES = {"TB": 1e12, "GB": 1e9, "MB": 1e6}
_TIMES = {"years": 3.156e7, "days": 86400.0, "hours": 3600.0, "minutes": 60.0, "s": 1.0}


def _rough(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}" if number < 1e15 else f"{number:.0e}"


def _in_units(amount: float, units: dict[str, float]) -> str:
    name = next((name for name, size in units.items() if amount >= 2 * size), list(units)[-1])
    return f"about {_rough(amount / units[name])} {name}"


def forecast_of(cost: Cost, n_rows: int, runner: Runner, *, stored: bool) -> Forecast:
    seconds = cost.work * _SECONDS_PER_WORK / runner.workers.n_threads()
    if not stored:
        return Forecast(cost.results, 0, seconds)
    writing = cost.rows * _SECONDS_PER_NAME + cost.results * _SECONDS_PER_RESULT
    # Names are stored as positions, in as few bits as they need.
    size = cost.rows * math.log2(n_rows + 1) / 8 + cost.cols + cost.results * _BYTES_PER_RESULT
    return Forecast(cost.results, size, seconds + writing / runner.threads)


def careful_forecast(miner: Miner, plan: Plan, runner: Runner, *, stored: bool) -> Forecast:
    """A short search is counted, and a longer one sampled more fully."""
    cost, n_rows = plan.cost, len(miner.values)
    if plan.search is not None:
        cost = plan.search.cost(care=8)
    cost = cost.plus(Cost(plan.survey_work))
    limits = runner.threads, _COUNTING_SECONDS, math.inf
    counts = count_within(miner, plan.question, *limits, plan.anchors)
    if counts is None:
        return forecast_of(cost, n_rows, runner, stored=stored)
    totals = [sum(shape[axis] * n for shape, n in counts.counts.items()) for axis in (0, 1)]
    cost = Cost(cost.work, counts.size, *totals)
    return replace(forecast_of(cost, n_rows, runner, stored=stored), is_counted=True)


def count_within(
    miner: Miner,
    question: Question,
    threads: int,
    seconds: float,
    most: float,
    cast: Cast | None = None,
) -> Tally | None:
    """None if that takes longer, or there are more."""
    tally, runner = Tally(most), Runner(threads, Progress(), deadline=time.monotonic() + seconds)
    try:
        plan = miner.plan(question, stored=False, cast=cast)
        if plan.cost.work * _SECONDS_PER_WORK / threads > _DOUBT * seconds:
            return None
        miner.run(plan, runner, tally.take)
    except LimitError:
        return None
    return tally
