"""One run of a command: it claims a folder, times its stages and publishes the result."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from ordomics.errors import OptionError
from ordomics.io.files import watching_inputs
from ordomics.io.matrix import Source
from ordomics.notes import code_of
from ordomics.options import option, whole_number
from ordomics.progress import Progress, thread_count
from ordomics.results.folder import Folder, read_run, staging_folder
from ordomics.results.records import Provenance, RunRecord
from ordomics.results.result import Result

AnyResult = TypeVar("AnyResult", bound=Result)


class Run:
    """What every command does around its analysis. Enter it, write into ``files``, then publish.

    The arguments after ``command`` are the public keywords of the same names. A run that ends
    without publishing leaves the folder as it was.
    """

    def __init__(
        self,
        command: str,
        out: Folder | None = None,
        force: bool = False,
        report: bool = True,
        threads: int | None = None,
        seed: int = 0,
        progress: Progress | None = None,
        *,
        resume: bool = False,
    ) -> None:
        if resume and out is None:
            raise OptionError(
                f"{option('resume')} needs the folder of the unfinished run: give {option('out')}."
            )
        self.command, self.force, self.resume = command, force, resume
        self.threads = thread_count(threads)
        self.seed = whole_number("seed", seed, 0)
        self.progress = progress or Progress()
        self.is_temporary = out is None
        self.wants_report = report
        self.seconds: dict[str, float] = {}
        self._out = out
        self._claim = ExitStack()

    def __enter__(self) -> Self:
        out = self._out
        if out is None:
            out = Path(tempfile.mkdtemp(prefix="ordomics-"))
            weakref.finalize(self, shutil.rmtree, out, ignore_errors=True)
        self.staging = self._claim.enter_context(
            staging_folder(out, force=self.force, resume=self.resume)
        )
        self._claim.enter_context(watching_inputs(self.staging.check_input))
        self.folder, self.files = self.staging.folder, self.staging.files
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and self.staging.is_resumable:
            error.add_note(
                f"The work so far is kept: run the same command with {option('resume', True)}."
            )
        self._claim.close()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage of the run, for ``run.json``."""
        start = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - start, 4)

    def describe(self, options: Mapping[str, Any], inputs: Iterable[Source | None]) -> Provenance:
        """The keywords that all records take. Later stages still add their seconds."""
        options = {**options, "threads": self.threads, "seed": self.seed}
        return {
            "command": self.command,
            "options": {name: _as_json(value) for name, value in options.items()},
            "inputs": [source for source in inputs if source],
            "seconds": self.seconds,
        }

    def publish(self, kind: type[AnyResult], record: RunRecord) -> AnyResult:
        """Move the files into place, write ``record`` as ``run.json``, and open the result."""
        record.note_codes = [code_of(note) for note in record.notes]
        self.staging.publish(record)
        return kind(self.folder, read_run(self.folder), owner=self)


def _as_json(value: Any) -> Any:
    if isinstance(value, str | bool | int | float | None):
        return value
    if isinstance(value, PathLike):
        return str(value)
    if hasattr(value, "columns"):
        return "a table in memory"
    if isinstance(value, Iterable):
        return [_as_json(item) for item in value]
    return value.item() if hasattr(value, "item") else str(value)
