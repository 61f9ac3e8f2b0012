"""How long-running work tells of itself, and stops when it is interrupted."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Progress:
    """Says nothing. The command line has a subclass that draws a bar."""

    def start(self, task: str) -> None:
        """A new task begins, and the one before it is over."""

    def advance(self, share: float) -> None:
        """This much more of the task, out of 1, is done."""

    def notice(self, text: str) -> None:
        """Something that explains a wait."""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - start, 4)


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """On an interrupt, only the tasks that have begun are waited for."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def map_on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, progress: Progress
) -> list[Result]:
    """The results in the order of the items, each an equal share of the current task."""
    results = []
    with thread_pool(threads) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress.advance(1 / len(items))
    return results
