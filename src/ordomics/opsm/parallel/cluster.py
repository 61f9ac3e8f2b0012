"""Dask workers. They need no shared disk: a search is sent to them, and results stream back."""

import pickle
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

from ordomics.errors import ClusterError
from ordomics.opsm.parallel.executor import Done, Pool, work_on
from ordomics.opsm.parallel.units import Search, Unit
from ordomics.options import option
from ordomics.version import __version__

try:
    from distributed import Client, KilledWorker
    from distributed.versions import VersionMismatchWarning
except ImportError as error:
    raise ClusterError(
        'running on a cluster needs Dask. In a clone of ordomics: pip install ".[cluster]"'
    ) from error

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 5
LOST_WORKERS_SECONDS = 60

_TASK_SECONDS = 0.5  # A task this long hides the scheduler's own cost.
_LISTING_SECONDS = 1
_FAILURES = (OSError, CancelledError, KilledWorker)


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
    """The workers of a Dask client, each checked to have this version of ordomics."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads: dict[str, int] = {}
        self._checked: set[str] = set()
        self._list_workers(FIRST_WORKER_SECONDS)

    def n_threads(self) -> int:
        return sum(self.threads().values())

    def threads(self) -> dict[str, int]:
        """The number of threads of each worker. Workers may come and go."""
        if time.monotonic() > self._listed + _LISTING_SECONDS:
            self._list_workers(LOST_WORKERS_SECONDS)
        return self._threads

    @contextmanager
    def load(self, search: Search) -> Iterator[Pool]:
        with warnings.catch_warnings(), _reporting():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Scattered data dies with its workers. As a task, the scheduler can make it again.
            held = self._client.submit(pickle.loads, pickle.dumps(search), pure=False)
        pool = _ClusterPool(self._client, held, self)
        try:
            yield pool
        finally:
            pool.release()

    def _list_workers(self, patience: float) -> None:
        end = time.monotonic() + patience
        with _reporting():
            while not (threads := self._client.nthreads()):
                if time.monotonic() > end:
                    raise ClusterError(
                        "the scheduler has no workers. Start some with `dask worker ADDRESS`, "
                        "and wait until they have joined."
                    )
                time.sleep(0.2)
            self._check_versions([each for each in threads if each not in self._checked])
        self._threads = {each: count for each, count in threads.items() if each in self._checked}
        self._threads, self._listed = self._threads or threads, time.monotonic()

    def _check_versions(self, workers: list[str]) -> None:
        # The code is text, since a worker without ordomics could not load a function from it.
        code = "__import__('ordomics').__version__"
        run = self._client.run
        answers = run(eval, code, {}, workers=workers, on_error="return") if workers else {}
        for worker, version in answers.items():
            if version == __version__:
                self._checked.add(worker)
            elif isinstance(version, str | ImportError):
                has = f"ordomics {version}" if isinstance(version, str) else "no ordomics"
                raise ClusterError(
                    f"the worker {worker} has {has}, and this is {__version__}. Install "
                    "the same version on every worker."
                )


class _ClusterPool:
    def __init__(self, client: Any, held: Any, cluster: Cluster) -> None:
        self._client, self._held, self._cluster = client, held, cluster
        self._tasks: dict[Future[Done], tuple[Any, str]] = {}

    def submit(self, unit: Unit, *, keep_rest: bool) -> Future[Done]:
        # Left to itself, the scheduler would favour the workers that already hold the search.
        loads = Counter(worker for _, worker in self._tasks.values())
        threads = self._cluster.threads()
        worker = min(threads, key=lambda each: loads[each] / threads[each])
        arguments = __version__, self._held, unit, _TASK_SECONDS * keep_rest
        with _reporting():
            task = self._client.submit(
                _work, *arguments, pure=False, workers=[worker], allow_other_workers=True
            )
        future: Future[Done] = Future()
        self._tasks[future] = task, worker
        task.add_done_callback(lambda task: _pass_on(task, future))
        return future

    def collect(self, future: Future[Done]) -> Done:
        del self._tasks[future]
        with _reporting():
            return future.result()

    def release(self) -> None:
        """Tasks that nobody holds are dropped by the scheduler."""
        for task in (*(task for task, _ in self._tasks.values()), self._held):
            task.release()


def _pass_on(task: Any, future: Future[Done]) -> None:
    try:
        future.set_result(task.result())
    except Exception as error:
        future.set_exception(error)


def _work(version: str, search: Search, unit: Unit, seconds: float) -> Done:
    """A worker may take a task over before its version was checked."""
    if version != __version__:
        raise ClusterError(
            f"a worker has ordomics {__version__}, and this is {version}. Install the "
            "same version on every worker."
        )
    return work_on(search, unit, seconds)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise ClusterError(
            f"the cluster failed ({type(error).__name__}: {error}). Check its logs and memory."
        ) from error
