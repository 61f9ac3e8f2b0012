"""Result folders. Files are made out of sight, and ``run.json`` calls them complete last."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ordomics.errors import InputError
from ordomics.version import __version__

FORMAT = 1
RUN_FILE = "run.json"

Run = dict[str, Any]

_DRAFT = ".ordomics-unfinished"
_PURPOSE = "purpose.json"
_LOCK = ".ordomics-lock"
_IGNORED = {_DRAFT, _LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}


class Draft:
    """A result in the making. What is written into ``files`` shows once it is published."""

    def __init__(self, folder: Path, earlier_files: list[str]) -> None:
        self.folder = folder
        self.files = folder / _DRAFT / "files"
        self.scratch = folder / _DRAFT / "scratch"
        self.is_resumable = (self.scratch / _PURPOSE).exists()
        self._earlier_files = earlier_files
        for inner in (self.files, self.scratch):
            inner.mkdir(parents=True, exist_ok=True)

    def pledge(self, purpose: Run) -> None:
        """Make the draft outlast a failure. One that is resumed must have had this purpose."""
        if self.is_resumable:
            check_purpose(json.loads((self.scratch / _PURPOSE).read_bytes()), purpose, self.folder)
        else:
            (self.scratch / RUN_FILE).write_text(json.dumps(purpose), encoding="utf-8")
            (self.scratch / RUN_FILE).replace(self.scratch / _PURPOSE)
            self.is_resumable = True

    def publish(self, run: Run) -> Run:
        """Replace the earlier result, if any. Returns what ``run.json`` now holds."""
        names = _files_under(self.files)
        for name in set(names).difference(self._earlier_files):
            if (self.folder / name).exists():
                raise InputError(
                    f"{self.folder / name} is no part of the earlier result, and would be "
                    "overwritten. Move it, or choose another folder with -o."
                )
        self._check_inputs_stay(run, names)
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
        self.is_resumable = False
        return run

    def _check_inputs_stay(self, run: Run, names: list[str]) -> None:
        going = {(self.folder / name).resolve() for name in {*self._earlier_files} - {*names}}
        for source in run.get("inputs", ()):
            if Path(source["path"]).resolve() in going:
                raise InputError(
                    f"{source['path']} is an input of this run, and would be deleted with the "
                    f"result in {self.folder}. Choose another folder with -o."
                )

    def _write_run(self, run: Run) -> None:
        written = self.scratch / RUN_FILE
        written.write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")
        written.replace(self.folder / RUN_FILE)


def check_purpose(earlier: Run, now: Run, folder: Path) -> None:
    if changed := [name for name in earlier | now if earlier.get(name) != now.get(name)]:
        raise InputError(
            f"{folder} cannot be resumed, because this has changed: {', '.join(changed)}. Run it "
            "as before, or start anew with --force in place of --resume."
        )


@contextmanager
def draft_result(
    path: str | PathLike[str], *, force: bool, resume: bool = False
) -> Iterator[Draft]:
    """Claim a folder for a new result. Its earlier one stays until that is published."""
    folder = Path(path).expanduser()
    if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
        raise InputError(
            f"{folder} is a file, or a link to no folder. Give -o a new or empty folder."
        )
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder):
            is_unfinished = (folder / _DRAFT / "scratch" / _PURPOSE).exists()
            if is_unfinished and not (force or resume):
                raise InputError(
                    f"{folder} holds an unfinished run. Add --resume to continue it, or --force "
                    "to start anew."
                )
            earlier_files = _files_to_replace(folder, force or resume)
            if not (is_unfinished and resume):
                _discard(folder)
            draft = Draft(folder, earlier_files)
            try:
                yield draft
            finally:
                if not draft.is_resumable:
                    _discard(folder)
    finally:
        with suppress(OSError):  # They are not empty if a result was published.
            for each in new_folders:
                each.rmdir()


def _discard(folder: Path) -> None:
    # First of all, so that a draft that is half gone is never resumed.
    (folder / _DRAFT / "scratch" / _PURPOSE).unlink(missing_ok=True)
    shutil.rmtree(folder / _DRAFT, ignore_errors=True)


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
    run = parse_run(folder)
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


def parse_run(folder: Path) -> Run | None:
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
    run = parse_run(folder)
    if (folder / _DRAFT).exists() if run is None else not run["complete"]:
        raise InputError(
            f"the run in {folder} did not finish. Run it again with --resume or --force."
        )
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
