"""What every command does around its analysis: claim a folder, time the stages, publish."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from ordomics.checks import whole_number
from ordomics.io.folder import Draft, Run, as_option, draft_result
from ordomics.io.matrix import Source
from ordomics.progress import Progress, Stopwatch
from ordomics.version import __version__

Folder = str | PathLike[str]


class JobOptions(TypedDict, total=False):
    out: Folder | None
    force: bool
    report: bool
    threads: int | None
    seed: int
    progress: Progress | None


def take_options(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Move these out of ``options``, where they are given."""
    return {name: options.pop(name) for name in names if name in options}


def take_settings(options: dict[str, Any], kind: Any) -> Any:
    """Make the dataclass ``kind`` of its fields in ``options``, and take those out."""
    return kind(**take_options(options, [each.name for each in fields(kind)]))


def all_cores() -> int:
    """Those that this process may use, which under a cluster's scheduler is not all."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Job:
    def __init__(
        self,
        command: str,
        *,
        out: Folder | None = None,
        force: bool = False,
        report: bool = True,
        threads: int | None = None,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        """Without ``out``, the result lasts only as long as the job."""
        self.threads = all_cores() if threads is None else whole_number("--threads", threads, 1)
        self.seed = whole_number("--seed", seed, 0)
        self.progress = progress or Progress()
        self.is_temporary = out is None
        self.keeps_report = report
        self.stopwatch = Stopwatch()
        self.command, self._out, self.force = command, out, force

    def drafting(self, *, resume: bool = False) -> AbstractContextManager[Draft]:
        out = self._out
        if out is None:
            out = Path(tempfile.mkdtemp(prefix="ordomics-"))
            weakref.finalize(self, shutil.rmtree, out, ignore_errors=True)
        return draft_result(out, force=self.force, resume=resume)

    def describe(self, options: dict[str, Any], inputs: Iterable[Source | None]) -> Run:
        """The part of ``run.json`` that all commands have. ``seconds`` goes on growing."""
        options = options | {"threads": self.threads, "seed": self.seed}
        return {
            "version": __version__,
            "command": self.command,
            "options": {name: as_option(value) for name, value in options.items()},
            "inputs": [asdict(source) for source in inputs if source],
            "seconds": self.stopwatch.seconds,
        }
