"""Progress on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ordomics.progress import Progress


class _Notices(Progress):
    def notice(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)


class _Bar(_Notices):
    def __init__(self) -> None:
        from rich import console, progress

        self.display = progress.Progress(console=console.Console(stderr=True), transient=True)
        self._task = self.display.add_task("Starting", total=None)

    def start(self, task: str) -> None:
        self.display.reset(self._task, description=task, total=1)

    def advance(self, share: float) -> None:
        self.display.advance(self._task, share)


@contextmanager
def terminal_progress(quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Progress()
    elif not sys.stderr.isatty():
        yield _Notices()
    else:
        bar = _Bar()
        with bar.display:
            yield bar
