"""What surrounds every command: its groups of options, its progress bar and its failures."""

import errno
import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, TextIO

import typer

from ordomics.errors import OptionError, OrdomicsError
from ordomics.options import command_line_spelling
from ordomics.progress import Progress

_DEBUG = Parameter(
    "debug",
    Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--debug", help="Show a traceback on failure.")],
)


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Make a function into a command that ends a failure with one message and an exit status.

    A parameter whose type is a dataclass stands for one option for each of its fields.
    """
    own = signature(function).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    parameters = [each for name, each in own.items() if name not in groups]
    for group in groups.values():
        parameters += signature(group).parameters.values()

    def command(*, debug: bool, **given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{key: given.pop(key) for key in signature(group).parameters})
        try:
            with command_line_spelling():
                function(**given)
        except typer.Exit:
            raise
        except KeyboardInterrupt as error:
            typer.echo(_with_notes("Interrupted.", error), err=True)
            raise typer.Exit(130) from None
        except Exception as error:
            if debug:
                raise
            typer.echo(_with_notes(f"Error: {_explain(error)}", error), err=True)
            raise typer.Exit(2 if isinstance(error, OptionError) else 1) from None

    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in [*parameters, _DEBUG]]
    functools.update_wrapper(command, function, assigned=("__name__", "__doc__"))
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _with_notes(message: str, error: BaseException) -> str:
    return " ".join([message, *getattr(error, "__notes__", ())])


def _explain(error: Exception) -> str:
    if isinstance(error, OrdomicsError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space on its disk."
    if isinstance(error, MemoryError):
        return "memory ran out. Use fewer --threads, or a smaller matrix."
    return (
        f"{type(error).__name__}: {error}. This is a fault in ordomics: please report it, "
        "with the traceback that --debug shows."
    )


class _Outlet(io.FileIO):
    """Drops what nobody reads. A reader such as ``head`` may leave, and the run goes on."""

    def write(self, content: Any, /) -> int:
        try:
            return super().write(content)
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if not isinstance(error, ConnectionError) and error.errno != errno.EINVAL:
                raise
            return len(content)


def output_stream(stream: TextIO | None) -> TextIO:
    """Make stdout or stderr safe to write to, wherever it was redirected."""
    if stream is None:  # The program was started with it closed.
        return io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "backslashreplace")
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")  # type: ignore[attr-defined]
        return stream
    outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    # Redirected output on Windows has a code page, which may lack the letters of a name.
    return io.TextIOWrapper(outlet, stream.encoding, "backslashreplace", line_buffering=True)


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
    """Show progress on stderr: a bar in a terminal, and only the notices in a log."""
    if quiet:
        yield Progress()
    elif not sys.stderr.isatty():
        yield _Notices()
    else:
        bar = _Bar()
        with bar.display:
            yield bar
