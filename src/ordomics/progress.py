"""Progress reports, and threads that stop when the user interrupts."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, copy_context
from typing import TypeVar

from ordomics.options import whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")


class Progress:
    """Is told how a function's work advances, and does nothing. Subclass it to draw a bar."""

    def start(self, task: str) -> None:
        """A new task begins, and the one before it is over."""

    def advance(self, share: float) -> None:
        """This much more of the task, out of 1, is done."""

    def notice(self, text: str) -> None:
        """Something that explains a wait."""


def thread_count(threads: int | None) -> int:
    """By default, the cores that this process may use. Under SLURM that is not all of them."""
    if threads is not None:
        return whole_number("threads", threads, 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _adopt(context: Context) -> None:
    for variable, value in context.items():
        variable.set(value)


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """On an interrupt, only the tasks that have begun are waited for."""
    # The threads take the caller's context, which says how messages spell options.
    pool = ThreadPoolExecutor(count, initializer=_adopt, initargs=(copy_context(),))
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
