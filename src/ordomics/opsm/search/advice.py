"""For a search that is too large, stricter thresholds that do finish."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ordomics.errors import OutOfTimeError
from ordomics.opsm.kernels.ranks import Shorts
from ordomics.opsm.parallel.runner import Runner
from ordomics.opsm.search.forecast import count_within
from ordomics.opsm.search.group_search import top_groups
from ordomics.opsm.search.miner import Miner, Question
from ordomics.opsm.search.survey import Survey
from ordomics.opsm.settings import Groups
from ordomics.progress import Progress

_ADVICE_SECONDS = 7
_TRIAL_SECONDS = 0.6
_FEW_ROWS = 4


class Adviser:
    """No advice rests on a sample: each is counted to its end, and has results."""

    def __init__(self, miner: Miner, question: Question, most_results: float, threads: int) -> None:
        self._miner, self._question = miner, question
        self._most_results, self._threads = most_results, threads
        self._rows_name = "rows" if isinstance(question, Groups) else "min_rows"
        self._end = time.monotonic() + _ADVICE_SECONDS
        self._best_pair: Shorts | None = None
        with suppress(OutOfTimeError):
            findings = Survey(miner.cast).findings(self._runner(_ADVICE_SECONDS / 2))
            self._best_pair = findings.best_pair

    def advice(self) -> list[str]:
        """As options of the command line: one with more columns, and one with more rows."""
        rows, cols = getattr(self._question, self._rows_name), self._question.min_cols
        if cols is None:
            return []
        # One pair of rows can share millions of orders at any length, where three share few.
        ladder = range(rows, max(rows, _FEW_ROWS) + 1)
        found = [next(filter(None, (self._with_more_columns(each, cols) for each in ladder)), None)]
        if not isinstance(self._question, Groups):
            most = len(self._miner.values) + 1
            found.append(self._lowest(lambda more: self._trial(more, cols), rows, most, self._end))
        return list(dict.fromkeys(filter(None, found)))

    def _with_more_columns(self, rows: int, cols: int) -> str | None:
        longest = self._miner.longest
        if self._best_pair is not None and 1 < rows <= _FEW_ROWS:
            with suppress(OutOfTimeError):
                runner = self._runner(2 * _TRIAL_SECONDS)
                best = top_groups(self._miner.cast, self._best_pair, runner, size=rows, top=1)
                longest = int(best.n_cols.max(initial=0))
        longest = min(getattr(self._question, "max_cols", None) or longest, longest)
        if longest < cols or (strictest := self._trial(rows, longest)) is None:
            return None
        halfway = (time.monotonic() + self._end) / 2
        return (
            self._lowest(lambda more: self._trial(rows, more), cols, longest, halfway) or strictest
        )

    def _lowest(self, trial: Callable[[int], str | None], low: int, high: int, end: float) -> str:
        """By halving, for as long as time allows. ``low`` is too large a search, not ``high``."""
        found = ""
        while high - low > 1 and time.monotonic() < end:
            middle = (low + high) // 2
            if (advice := trial(middle)) is None:
                low = middle
            else:
                high, found = middle, advice or found
        return found

    def _trial(self, rows: int, cols: int) -> str | None:
        """None if the search is too large, and empty if it finds nothing."""
        if time.monotonic() > self._end:
            return None
        change: dict[str, Any] = {self._rows_name: rows, "min_cols": cols}
        question, cast = replace(self._question, **change), self._miner.cast
        if self._best_pair is not None and rows > 1:
            cast = cast.among(self._best_pair >= cols)
        limits = self._threads, _TRIAL_SECONDS, self._most_results
        if (tally := count_within(self._miner, question, *limits, cast)) is None:
            return None
        return f"{question.as_options()} (biclusters: {tally.size:,})" if tally.size else ""

    def _runner(self, seconds: float) -> Runner:
        return Runner(self._threads, Progress(), deadline=time.monotonic() + seconds)
