"""What runs units: threads here, or the workers of a cluster."""

import heapq
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from ordomics.opsm.search.units import Outcome, Search, Unit
from ordomics.progress import thread_pool

Done = list[tuple[Unit, Outcome]]
"""A unit's outcome, then those of such parts of its rest as were searched too."""

_MOST_BYTES_PER_TASK = 16 * 2**20


def work_on(search: Search, unit: Unit, seconds: float) -> Done:
    """Search a unit, and go on with what it leaves for up to ``seconds``."""
    end, waiting, done, n_bytes = time.monotonic() + seconds, [unit], [], 0
    while True:
        part = heapq.heappop(waiting)
        outcome = search.run(part, unit.hint)
        done.append((part, outcome))
        n_bytes += sum(array.nbytes for array in outcome.found)
        for rest in outcome.rest:
            heapq.heappush(waiting, rest)
        if not waiting or time.monotonic() >= end or n_bytes > _MOST_BYTES_PER_TASK:
            return done


class Crew(Protocol):
    """Workers that hold one search."""

    def submit(self, unit: Unit, *, is_plenty: bool) -> Future[Done]:
        """``is_plenty`` says that no worker will idle if this one keeps the unit's rest."""

    def collect(self, future: Future[Done]) -> Done: ...


class Workers(Protocol):
    def n_threads(self) -> int: ...

    def holding(self, search: Search) -> AbstractContextManager[Crew]: ...


class Threads:
    def __init__(self, count: int) -> None:
        self._count = count

    def n_threads(self) -> int:
        return self._count

    @contextmanager
    def holding(self, search: Search) -> Iterator[Crew]:
        with thread_pool(self._count) as pool:
            yield _ThreadCrew(pool, search)


class _ThreadCrew:
    def __init__(self, pool: ThreadPoolExecutor, search: Search) -> None:
        self._pool, self._search = pool, search

    def submit(self, unit: Unit, *, is_plenty: bool) -> Future[Done]:
        return self._pool.submit(work_on, self._search, unit, 0)

    def collect(self, future: Future[Done]) -> Done:
        return future.result()
