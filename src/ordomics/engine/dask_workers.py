"""Dask workers. They need no shared disk: a search is sent to them, and results stream back.

A scheduler unpickles the tasks that it is given. Ours are bytes and functions of the standard
library, so the scheduler needs no ordomics.
"""

import operator
import pickle
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from ordomics.engine.deadline import check_time
from ordomics.engine.executor import Done, Pool, work_on
from ordomics.engine.units import Search, Unit
from ordomics.errors import ClusterError
from ordomics.options import option
from ordomics.progress import Progress
from ordomics.version import __version__, source_digest

try:
    from distributed import Client, KilledWorker
    from distributed.versions import VersionMismatchWarning
except ImportError as error:
    raise ClusterError(
        'running on a cluster needs Dask. In a clone of ordomics: pip install ".[cluster]"'
    ) from error

BUILD = f"{__version__} (source {source_digest()[:12]})"
"""What a worker must match. It is taken on import, since the files may change under a worker."""

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 5
LOST_WORKERS_SECONDS = 60

_TASK_SECONDS = 0.5  # A task this long hides the scheduler's own cost.
_LISTING_SECONDS = 1
_FAILURES = (OSError, CancelledError, KilledWorker, ImportError)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Connect a client to the scheduler at this address."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", VersionMismatchWarning)  # Cluster checks ours.
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            f"and give {option('scheduler')} the address that it prints."
        ) from error
    try:
        yield client
    finally:
        client.close(timeout=1)


class Cluster:
    """The workers of a Dask client, each checked to have this very code."""

    def __init__(self, client: Any, progress: Progress) -> None:
        self._client, self._progress = client, progress
        self._threads: dict[str, int] = {}
        self._checked: set[str] = set()
        self._announced: set[str] = set()
        self.paused: list[str] = []
        """The workers that start no task, as their memory is nearly full."""
        self._list_workers(FIRST_WORKER_SECONDS)

    def n_threads(self) -> int:
        return sum(self.threads().values())

    def threads(self) -> dict[str, int]:
        """The number of threads of each worker that takes tasks. Workers may come and go."""
        if time.monotonic() > self._listed + _LISTING_SECONDS:
            self._list_workers(LOST_WORKERS_SECONDS)
        return self._threads

    @contextmanager
    def load(self, search: Search) -> Iterator[Pool]:
        pool = _ClusterPool(self._client, search, self)
        try:
            yield pool
        finally:
            pool.release()

    def _list_workers(self, patience: float) -> None:
        end = time.monotonic() + patience
        with _reporting():
            while not (threads := self._working_threads()):
                check_time()
                if time.monotonic() > end:
                    raise ClusterError(
                        "every worker has paused, because its memory is nearly full. Start the "
                        "workers with more memory or with fewer threads."
                        if self.paused
                        else "the scheduler has no workers. Start some with `dask worker "
                        "ADDRESS`, and wait until they have joined."
                    )
                time.sleep(0.2)
            self._check_builds([each for each in threads if each not in self._checked])
        self._threads = {each: count for each, count in threads.items() if each in self._checked}
        self._threads, self._listed = self._threads or threads, time.monotonic()

    def _working_threads(self) -> dict[str, int]:
        everyone = self._client.nthreads()
        working = self._client.sync(self._client.scheduler.ncores_running)
        self.paused = [each for each in everyone if each not in working]
        # A worker that has only just joined is not running yet either.
        for worker in self._checked.intersection(self.paused) - self._announced:
            self._announced.add(worker)
            self._progress.notice(f"The worker {worker} has paused: it is short of memory.")
        return working

    def _check_builds(self, workers: list[str]) -> None:
        # The code is text, since a worker without ordomics could not load a function from it.
        code = f"__import__('importlib').import_module('{__name__}').BUILD"
        run = self._client.run
        answers = run(eval, code, {}, workers=workers, on_error="return") if workers else {}
        for worker, build in answers.items():
            if build == BUILD:
                self._checked.add(worker)
            elif isinstance(build, str):
                raise _mismatch(f"the worker {worker}", f"ordomics {build}", BUILD)
            elif isinstance(build, ImportError | AttributeError):
                raise _mismatch(f"the worker {worker}", "no ordomics, or another version", BUILD)


def _mismatch(worker: str, has: str, wanted: str) -> ClusterError:
    return ClusterError(
        f"{worker} has {has}, and this is {wanted}. Install the same version, from the same "
        "commit, on every worker, and restart them."
    )


class _Sent(NamedTuple):
    task: Any
    worker: str
    request: bytes


class _ClusterPool:
    def __init__(self, client: Any, search: Search, cluster: Cluster) -> None:
        self._client, self._search, self._cluster = client, search, cluster
        self._sent: dict[Future[Done], _Sent] = {}
        self._held = self._hold()
        self._rescued = time.monotonic()

    def submit(self, unit: Unit, *, keep_rest: bool) -> Future[Done]:
        future: Future[Done] = Future()
        self._send(future, pickle.dumps((unit, _TASK_SECONDS * keep_rest)))
        return future

    def collect(self, future: Future[Done]) -> Done:
        del self._sent[future]
        with _reporting():
            return future.result()

    def rescue(self) -> None:
        """Dask leaves a paused worker its tasks, and may keep a lost one's for its return."""
        if time.monotonic() < self._rescued + _LISTING_SECONDS:
            return
        working, paused = self._cluster.threads(), self._cluster.paused
        with _reporting():
            processing = self._client.processing() if paused else {}
        stuck = {key for worker in paused for key in processing.get(worker, ())}
        if is_all_stuck := self._held.key in stuck:
            self._held.release()
            self._held = self._hold()
        for future, sent in list(self._sent.items()):
            is_stuck = is_all_stuck or sent.task.key in stuck or sent.worker not in working
            if is_stuck and not future.done():
                self._send(future, sent.request)
                sent.task.release()
        self._rescued = time.monotonic()

    def release(self) -> None:
        """Tasks that nobody holds are dropped by the scheduler."""
        for task in (*(sent.task for sent in self._sent.values()), self._held):
            task.release()

    def _hold(self) -> Any:
        # Scattered data dies with its workers. As a task, the scheduler can make it again.
        work = pickle.dumps(partial(_work, BUILD, self._search))
        with warnings.catch_warnings(), _reporting():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, work, pure=False)

    def _send(self, future: Future[Done], request: bytes) -> None:
        # Left to itself, the scheduler would favour the workers that already hold the search.
        loads = Counter(sent.worker for sent in self._sent.values())
        threads = self._cluster.threads()
        worker = min(threads, key=lambda each: loads[each] / threads[each])
        call = operator.call, self._held, request
        with _reporting():
            task = self._client.submit(
                *call, pure=False, workers=[worker], allow_other_workers=True
            )
        self._sent[future] = _Sent(task, worker, request)
        task.add_done_callback(partial(self._pass_on, future))

    def _pass_on(self, future: Future[Done], task: Any) -> None:
        """Of a task that was sent twice, the first result counts, and only the last failure."""
        with suppress(InvalidStateError):
            try:
                done = task.result()
            except Exception as error:
                if (sent := self._sent.get(future)) and sent.task is task:
                    future.set_exception(error)
            else:
                future.set_result(done)


def _work(build: str, search: Search, request: bytes) -> Done:
    """A worker may take a task over before its code was checked."""
    if build != BUILD:
        raise _mismatch("a worker", f"ordomics {BUILD}", build)
    return work_on(search, *pickle.loads(request))


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise ClusterError(
            f"the cluster failed ({type(error).__name__}: {error}). Check its logs and memory."
        ) from error
