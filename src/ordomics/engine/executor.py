"""Runs the work units of a search on threads or a cluster, and keeps a journal for resuming.

A command has one executor, and gives it each of its searches in turn. units.py says what a search
must provide.
"""

import heapq
import io
import itertools
import json
import math
import struct
import time
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any, BinaryIO, Protocol, TypeVar

import numpy as np

from ordomics.engine.deadline import check_time
from ordomics.engine.units import Outcome, Search, Unit
from ordomics.errors import LimitError
from ordomics.progress import Progress, thread_pool

Task = TypeVar("Task")
Result = TypeVar("Result")
Take = Callable[[Unit, Any], None]
"""A function that receives a unit and its results."""
Done = list[tuple[Unit, Outcome]]
"""A unit's outcome, then those of such parts of its rest as were searched too."""

_POLL_SECONDS = 0.5
_MAX_BYTES_PER_TASK = 16 * 2**20
_MAX_UNITS_DUE = 256
_HEADER = struct.Struct("<QI")


class Executor:
    """Runs searches to their end, with a bounded amount of work under way.

    Parameters
    ----------
    threads
        The threads of this machine.
    progress
        Each search advances its current task from 0 to 1. The caller starts that task.
    cluster
        Workers that run the units in place of the threads.
    journal
        Finished units are added to it, and those that it already has are not run again.
    max_work
        A LimitError ends the searches once their units have done more work than this.
    """

    def __init__(
        self,
        threads: int,
        progress: Progress | None = None,
        cluster: "Workers | None" = None,
        journal: "Journal | None" = None,
        max_work: float = math.inf,
    ) -> None:
        self.threads, self.progress = threads, progress or Progress()
        self.workers: Workers = cluster or Threads(threads)
        self.work_done = 0.0
        self.n_resumed = 0
        """The number of units whose results came from the journal."""
        self._journal, self._max_work = journal, max_work

    def search(self, search: Search, take: Take) -> None:
        """Give ``take`` each unit's results exactly once, in the calling thread, in any order."""
        queue = Queue(search.units())

        def settle(unit: Unit, outcome: Outcome) -> None:
            self.work_done += outcome.work
            if self.work_done > self._max_work:
                raise LimitError("the search has used up the work that it was allowed.")
            take(unit, outcome.found)
            queue.discard(unit)
            queue.add(outcome.rest)
            self.progress.advance(unit.share - sum(part.share for part in outcome.rest))

        for unit, outcome in self._journal.replay(search.result_type) if self._journal else ():
            self.n_resumed += 1
            settle(unit, outcome)
        if queue:
            with closing(self._outcomes(search, queue)) as outcomes:
                for unit, outcome in outcomes:
                    if self._journal:
                        self._journal.add(unit, outcome)
                    settle(unit, outcome)

    def search_in_turn(self, search: Search, take: Take, max_work: float) -> bool:
        """Search until the work passes ``max_work``. Return whether that was to the end.

        Units start, get their hints and are taken in a sequence that threads and workers do not
        change. So the results are repeatable even if the search is cut short.
        """
        queue, start = Queue(search.units()), self.work_done
        due: deque[Unit] = deque()
        running: deque[Future[Done]] = deque()
        records = self._journal.replay(search.result_type) if self._journal else iter(())
        record, pool = next(records, None), None
        with ExitStack() as stack:
            for n_taken in itertools.count():
                # Early hints teach the most, so few units start without them.
                while queue and len(due) < min(2 + n_taken, _MAX_UNITS_DUE):
                    due.append(replace(queue.pop(), hint=search.hint()))
                if not due or self.work_done - start > max_work:
                    break
                if record is not None:
                    (_, outcome), record = record, next(records, None)
                    self.n_resumed += 1
                else:
                    pool = pool or stack.enter_context(self.workers.load(search))
                    ahead = itertools.islice(due, len(running), 4 * self.workers.n_threads())
                    running.extend(pool.submit(unit, keep_rest=False) for unit in ahead)
                    check_time()
                    while not wait([running[0]], _POLL_SECONDS).done:
                        check_time()
                        pool.rescue()
                    [(_, outcome)] = pool.collect(running.popleft())
                    if self._journal:
                        self._journal.add(due[0], outcome)
                self.work_done += outcome.work
                take(due.popleft(), outcome.found)
                queue.add(outcome.rest)
        return not due

    def collect(self, search: Search) -> list[Any]:
        """Return the results of a search that has few, in the order of its units."""
        results: dict[Unit, Any] = {}
        self.search(search, results.__setitem__)
        return [results[unit] for unit in sorted(results)]

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Like ``map``, on local threads and with no journal. Tasks are drawn as they are due."""
        running: deque[Future[Result]] = deque()
        with thread_pool(self.threads) as pool:
            for task in tasks:
                running.append(pool.submit(work, task))
                if len(running) >= 2 * self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def _outcomes(
        self, search: Search, queue: "Queue"
    ) -> Generator[tuple[Unit, Outcome], None, None]:
        running: set[Future[Done]] = set()
        with self.workers.load(search) as pool:
            while queue or running:
                check_time()
                pool.rescue()
                room = 2 * self.workers.n_threads()
                while queue and len(running) < room:
                    unit = replace(queue.pop(), hint=search.hint())
                    running.add(pool.submit(unit, keep_rest=len(queue) >= room))
                finished, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    yield from pool.collect(future)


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

    def discard(self, unit: Unit) -> None:
        self._waiting.discard(unit)

    def pop(self) -> Unit:
        while (unit := heapq.heappop(self._heap)[1]) not in self._waiting:
            pass
        self._waiting.remove(unit)
        return unit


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
        if not waiting or time.monotonic() >= end or n_bytes > _MAX_BYTES_PER_TASK:
            return done


class Pool(Protocol):
    """Workers that have loaded one search, and take its units."""

    def submit(self, unit: Unit, *, keep_rest: bool) -> Future[Done]:
        """Start a unit. With ``keep_rest``, others have enough to do if its worker goes on."""

    def collect(self, future: Future[Done]) -> Done:
        """Return the outcomes of a finished task, or raise its error."""

    def rescue(self) -> None:
        """Start anew the tasks whose workers have stopped working."""


class Workers(Protocol):
    """What runs units: `Threads`, or the `Cluster` of dask_workers.py."""

    def n_threads(self) -> int:
        """The number of units that can run at once."""

    def load(self, search: Search) -> AbstractContextManager[Pool]:
        """Hand the search to the workers for as long as the context lasts."""


class Threads:
    """The threads of this process. Kernels release the GIL, so they run side by side."""

    def __init__(self, count: int) -> None:
        self._count = count

    def n_threads(self) -> int:
        return self._count

    @contextmanager
    def load(self, search: Search) -> Iterator[Pool]:
        with thread_pool(self._count) as pool:
            yield _ThreadPool(pool, search)


class _ThreadPool:
    def __init__(self, pool: ThreadPoolExecutor, search: Search) -> None:
        self._pool, self._search = pool, search

    def submit(self, unit: Unit, *, keep_rest: bool) -> Future[Done]:
        return self._pool.submit(work_on, self._search, unit, 0)

    def collect(self, future: Future[Done]) -> Done:
        return future.result()

    def rescue(self) -> None:
        """Threads never pause."""


class Journal:
    """The outcomes of finished units, kept in a file so that a run can be resumed.

    A run must make the same searches in the same sequence each time. Each search reads its own
    records, and then adds to them.

    A record is its length, a checksum, a line of JSON and ``.npy`` arrays. Records are only ever
    added, so a kill or a full disk can tear the last one at most, and that one is dropped.
    """

    def __init__(self, file: BinaryIO) -> None:
        """``file`` is unbuffered, and open for reading and writing."""
        self._file, self._search = file, 0

    def replay(self, result_type: Any) -> Iterator[tuple[Unit, Outcome]]:
        """Begin the next search, and give the outcomes that an earlier run had for it."""
        self._search += 1
        while True:
            place, record = self._file.tell(), self._read_record()
            if record is None:
                self._file.truncate(self._file.seek(place))
                return
            search, work, unit, *rest = json.loads(record.readline())
            if search != self._search:
                self._file.seek(place)
                return
            found = result_type(*(np.load(record, allow_pickle=False) for _ in result_type._fields))
            yield _as_unit(unit), Outcome(found, list(map(_as_unit, rest)), work)

    def add(self, unit: Unit, outcome: Outcome) -> None:
        """Append the record of a finished unit."""
        units = [[each.start, each.stop, each.share] for each in (unit, *outcome.rest)]
        record = io.BytesIO()
        record.write(json.dumps([self._search, outcome.work, *units]).encode() + b"\n")
        for array in outcome.found:
            np.save(record, array, allow_pickle=False)
        content = record.getbuffer()
        unwritten = memoryview(_HEADER.pack(len(content), zlib.crc32(content)) + content)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]

    def _read_record(self) -> io.BytesIO | None:
        header = self._file.read(_HEADER.size)
        if len(header) < _HEADER.size:
            return None
        length, checksum = _HEADER.unpack(header)
        content = self._file.read(length) if 0 < length < 2**31 else b""
        return io.BytesIO(content) if content and zlib.crc32(content) == checksum else None


def _as_unit(fields: list[Any]) -> Unit:
    return Unit(tuple(fields[0]), tuple(fields[1]), fields[2])
