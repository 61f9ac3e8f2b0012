"""How long-running work tells of itself."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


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
