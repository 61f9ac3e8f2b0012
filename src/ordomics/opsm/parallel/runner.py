"""Runs a search to its end, with a bounded amount of work under way."""

import heapq
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ordomics.errors import OutOfTimeError
from ordomics.opsm.parallel.journal import Journal
from ordomics.opsm.parallel.workers import Done, Threads, Workers
from ordomics.opsm.search.units import Outcome, Search, Unit
from ordomics.progress import Progress, thread_pool

Task = TypeVar("Task")
Result = TypeVar("Result")
Take = Callable[[Unit, Any], None]

_PATIENCE_SECONDS = 0.5


class Queue:
    """The units that are still to be searched. The largest go first, so that none ends alone."""

    def __init__(self, units: Iterable[Unit]) -> None:
        self._heap: list[tuple[float, Unit]] = []
        self._waiting: set[Unit] = set()
        self.add(units)

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, units: Iterable[Unit]) -> None:
        for unit in units:
            self._waiting.add(unit)
            heapq.heappush(self._heap, (-unit.share, unit))

    def strike(self, unit: Unit) -> None:
        self._waiting.discard(unit)

    def pop(self) -> Unit:
        while (unit := heapq.heappop(self._heap)[1]) not in self._waiting:
            pass
        self._waiting.remove(unit)
        return unit


@dataclass(frozen=True)
class Runner:
    threads: int
    progress: Progress
    cluster: Workers | None = None
    journal: Journal | None = None
    deadline: float = math.inf
    """On the clock of `time.monotonic`."""

    @property
    def workers(self) -> Workers:
        return self.cluster or Threads(self.threads)

    def search(self, search: Search, take: Take) -> None:
        """``take`` gets each unit's results exactly once, in the calling thread, in any order."""
        queue = Queue(search.units())

        def settle(unit: Unit, outcome: Outcome) -> None:
            take(unit, outcome.found)
            queue.strike(unit)
            queue.add(outcome.rest)
            self.progress.advance(unit.share - sum(part.share for part in outcome.rest))

        for unit, outcome in self.journal.replay(search.result_type) if self.journal else ():
            settle(unit, outcome)
        if queue:
            with closing(self._outcomes(search, queue)) as outcomes:
                for unit, outcome in outcomes:
                    if self.journal:
                        self.journal.add(unit, outcome)
                    settle(unit, outcome)

    def collect(self, search: Search) -> list[Any]:
        """The results of a search that has few, in the order of its units."""
        results: dict[Unit, Any] = {}
        self.search(search, results.__setitem__)
        return [results[unit] for unit in sorted(results)]

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Like ``map``, on this machine. Tasks are drawn only as threads come free."""
        running: deque[Future[Result]] = deque()
        with thread_pool(self.threads) as pool:
            for task in tasks:
                running.append(pool.submit(work, task))
                if len(running) >= 2 * self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def _outcomes(
        self, search: Search, queue: Queue
    ) -> Generator[tuple[Unit, Outcome], None, None]:
        workers = self.workers
        running: set[Future[Done]] = set()
        with workers.holding(search) as crew:
            while queue or running:
                if time.monotonic() > self.deadline:
                    raise OutOfTimeError(
                        "the search has reached its time limit. Raise --max-hours."
                    )
                room = 2 * workers.n_threads()
                while queue and len(running) < room:
                    unit = replace(queue.pop(), hint=search.hint())
                    running.add(crew.submit(unit, is_plenty=len(queue) >= room))
                finished, running = wait(running, _PATIENCE_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    yield from crew.collect(future)
