"""Result folders. Files are made out of sight, and ``run.json`` calls them complete last."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ordomics import __version__
from ordomics.errors import InputError

FORMAT = 1
RUN_FILE = "run.json"

Run = dict[str, Any]

_DRAFT = ".ordomics-unfinished"
_LOCK = ".ordomics-lock"
_IGNORED = {_DRAFT, _LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}


class Draft:
    """A result in the making. What is written into ``files`` shows once it is published."""

    def __init__(self, folder: Path, earlier_files: list[str]) -> None:
        self.folder = folder
        self.files = folder / _DRAFT / "files"
        self.scratch = folder / _DRAFT / "scratch"
        self._earlier_files = earlier_files
        self.files.mkdir(parents=True)
        self.scratch.mkdir()

    def publish(self, run: Run) -> Run:
        """Replace the earlier result, if any. Returns what ``run.json`` now holds."""
        names = _files_under(self.files)
        for name in set(names).difference(self._earlier_files):
            if (self.folder / name).exists():
                raise InputError(
                    f"{self.folder / name} is no part of the earlier result, and would be "
                    "overwritten. Move it, or choose another folder with -o."
                )
        run = {"format": FORMAT, "version": __version__} | run
        self._write_run(run | {"files": sorted({*names, *self._earlier_files}), "complete": False})
        for name in self._earlier_files:
            (self.folder / name).unlink(missing_ok=True)
        for inner in {(self.folder / name).parent for name in self._earlier_files} - {self.folder}:
            with suppress(OSError):  # It may hold other files.
                inner.rmdir()
        for name in names:
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.files / name).rename(self.folder / name)
        run |= {"files": names, "complete": True}
        self._write_run(run)
        return run

    def _write_run(self, run: Run) -> None:
        written = self.scratch / RUN_FILE
        written.write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")
        written.replace(self.folder / RUN_FILE)


@contextmanager
def draft_result(path: str | PathLike[str], *, force: bool) -> Iterator[Draft]:
    """Claim a folder for a new result. Unless that is published, the folder stays as it was."""
    folder = Path(path).expanduser()
    if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
        raise InputError(
            f"{folder} is a file, or a link to no folder. Give -o a new or empty folder."
        )
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder):
            earlier_files = _files_to_replace(folder, force)
            shutil.rmtree(folder / _DRAFT, ignore_errors=True)
            try:
                yield Draft(folder, earlier_files)
            finally:
                shutil.rmtree(folder / _DRAFT, ignore_errors=True)
    finally:
        with suppress(OSError):  # They are not empty if a result was published.
            for each in new_folders:
                each.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}. Wait for it, or choose another folder with -o."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and removes the file on release.
            (folder / _LOCK).unlink()
        lock.release()


def _files_to_replace(folder: Path, force: bool) -> list[str]:
    names = sorted(path.name for path in folder.iterdir() if path.name not in _IGNORED)
    if not names:
        return []
    run = _parse_run(folder)
    if run is None:
        raise InputError(
            f"{folder} holds other files, such as {names[0]}, and no ordomics result. "
            "Give -o a new or empty folder."
        )
    if not force:
        raise InputError(
            f"{folder} holds an earlier result. Add --force to replace it, or choose another "
            "folder with -o."
        )
    return sorted(set(_files_under(folder)).intersection(run["files"]))


def _files_under(folder: Path) -> list[str]:
    """A result is files, and folders of files."""
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def _parse_run(folder: Path) -> Run | None:
    """None unless the folder has a ``run.json`` that ordomics wrote."""
    try:
        run = json.loads((folder / RUN_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    shape = {"format": int, "version": str, "command": str, "files": list, "complete": bool}
    is_ours = isinstance(run, dict) and all(isinstance(run.get(k), t) for k, t in shape.items())
    return run if is_ours else None


def read_run(folder: Path) -> Run:
    """The ``run.json`` of a complete result that this version can read."""
    run = _parse_run(folder)
    if (folder / _DRAFT).exists() if run is None else not run["complete"]:
        raise InputError(f"the run in {folder} did not finish. Run its command again.")
    if run is None:
        raise InputError(
            f"{folder} is no ordomics result: it has no valid {RUN_FILE}. "
            "Give the folder that -o named."
        )
    if run["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {run['format']}, from ordomics {run['version']}, and this "
            f"version reads up to format {FORMAT}. Upgrade ordomics."
        )
    return run


def as_option(value: Any) -> Any:
    """An option's value as ``run.json`` holds it."""
    if isinstance(value, str | bool | int | float | None):
        return value
    if isinstance(value, PathLike):
        return str(value)
    if hasattr(value, "columns"):
        return "a table in memory"
    if isinstance(value, Iterable):
        return [as_option(item) for item in value]
    return value.item() if hasattr(value, "item") else str(value)
