"""What a search will cost, and for a hopeless one, thresholds that do finish."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ordomics.errors import LimitError, OutOfTimeError
from ordomics.opsm.anchors import Cast
from ordomics.opsm.exact import Miner, Plan, Question
from ordomics.opsm.group_search import best_pair_lengths
from ordomics.opsm.running.runner import Runner
from ordomics.opsm.settings import Groups, Limits
from ordomics.opsm.spool import Tally
from ordomics.opsm.units import Cost
from ordomics.progress import Progress

# For one thread of a processor of about 2024.
_SECONDS_PER_WORK = 1.5e-9
_SECONDS_PER_NAME = 2.5e-8
_SECONDS_PER_RESULT = 5e-7
_BYTES_PER_RESULT = 12

# A sampled forecast may be this many times too high, so only worse ones are refused.
_DOUBT = 3
_HOPELESS_WORK = 1e16  # Past this, a better sample is not worth its time.
_COUNTING_SECONDS = 5
_TRIAL_SECONDS = 1
_ADVICE_SECONDS = 4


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

    def excess(self, limits: Limits, free_bytes: float) -> str:
        """What lies past its limit, with the option that raises it. Empty if nothing does."""
        doubt = 1 if self.is_counted else _DOUBT
        excesses = [
            (self.results > doubt * limits.max_results, f"--max-results {limits.max_results:,}"),
            (self.seconds > _DOUBT * 3600 * limits.max_hours, f"--max-hours {limits.max_hours:g}"),
            (self.disk_bytes > _DOUBT * free_bytes, "the free disk space"),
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
    """Samples miss the few genes that a small result comes from, so a short search is counted."""
    cost, n_rows = plan.cost, len(miner.values)
    if plan.search is not None and cost.work < _HOPELESS_WORK:
        cost = plan.search.cost(care=8)
    counts = _count(miner, plan.question, runner.threads, _COUNTING_SECONDS, math.inf)
    if counts is None:
        return forecast_of(cost, n_rows, runner, stored=stored)
    totals = [sum(shape[axis] * n for shape, n in counts.counts.items()) for axis in (0, 1)]
    cost = Cost(cost.work, counts.size, *totals)
    return replace(forecast_of(cost, n_rows, runner, stored=stored), is_counted=True)


def _count(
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


def advise(miner: Miner, question: Question, limits: Limits, threads: int) -> list[str]:
    """Stricter thresholds, each of which was just counted to its end, and has results."""
    if question.min_cols is None:
        return []
    cast, advice = miner.cast, []
    try:
        screen = Runner(threads, Progress(), deadline=time.monotonic() + _ADVICE_SECONDS / 2)
        best_pair = best_pair_lengths(cast, screen)
    except OutOfTimeError:
        best_pair = None

    def size(name: str, value: Any) -> int | None:
        stricter, able = replace(question, **{name: value}), cast
        if best_pair is not None and getattr(stricter, "min_rows", 2) > 1:
            able = cast.among(best_pair >= (stricter.min_cols or 0))
        tally = _count(miner, stricter, threads, _TRIAL_SECONDS, limits.max_results, able)
        return None if tally is None else tally.size

    ranges = {"min_cols": (question.min_cols, getattr(question, "max_cols", None) or miner.longest)}
    if not isinstance(question, Groups):
        ranges["min_rows"] = question.min_rows, len(miner.values)
    for name, (low, high) in ranges.items():
        if found := _lowest(partial(size, name), low, high):
            change: dict[str, Any] = {name: found[0]}
            advice.append(f"{replace(question, **change).as_options()} (biclusters: {found[1]:,})")
    return advice


def _lowest(size: Callable[[int], int | None], low: int, high: int) -> tuple[int, int] | None:
    """By halving, for as long as time allows. ``low`` itself is hopeless."""
    end, found = time.monotonic() + _ADVICE_SECONDS, None
    high += 1
    while high - low > 1 and time.monotonic() < end:
        middle = (low + high) // 2
        if (count := size(middle)) is None:
            low = middle
        else:
            high, found = middle, (middle, count) if count else found
    return found
