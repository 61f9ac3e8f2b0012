"""Runs work on threads, with a bounded amount of it under way."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

from ordomics.opsm.kernels.found import Found
from ordomics.opsm.units import Outcome, Search, Unit
from ordomics.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    threads: int
    progress: Progress

    def search(self, search: Search, take: Callable[[Unit, Found], None]) -> None:
        """Run a search to its end. ``take`` gets each unit's results, in the calling thread."""
        waiting = sorted(search.units())
        running: dict[Future[Outcome], Unit] = {}
        with ThreadPoolExecutor(self.threads) as pool:
            while waiting or running:
                while waiting and len(running) < 2 * self.threads:
                    unit = heapq.heappop(waiting)
                    running[pool.submit(search.run, unit)] = unit
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    unit = running.pop(future)
                    found, rest = future.result()
                    take(unit, found)
                    for part in rest:
                        heapq.heappush(waiting, part)
                    self.progress.advance(unit.share - sum(part.share for part in rest))

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Like ``map``. Tasks are drawn only as threads come free."""
        running: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(self.threads) as pool:
            for task in tasks:
                running.append(pool.submit(work, task))
                if len(running) >= 2 * self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
