"""Result folders. Files are made out of sight, and ``run.json`` calls them complete last."""

import itertools
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ordomics.errors import InputError
from ordomics.notes import Note
from ordomics.options import option
from ordomics.results.legacy.folders import migrate_run
from ordomics.results.records import FORMAT, AnyRecord, Manifest, RunRecord

RUN_FILE = "run.json"

Folder = str | PathLike[str]
Purpose = dict[str, Any]
"""All that decides a result. A run is resumed only for the same purpose."""

_STAGING = ".ordomics-unfinished"
_PURPOSE = "purpose.json"
_LOCK = ".ordomics-lock"
_UNPLACED = "new-result"
_SYSTEM_FILES = {"Thumbs.db", "desktop.ini"}
# These are names like run.log, log.txt, logs, slurm-17.out and job.e17.
_LOG_NAME = re.compile(
    r"(^|[._ -])(logs?|stdout|stderr)($|[._ -])|\.(out|err|[oe]\d+(\.\d+)?)$", re.IGNORECASE
)


class StagingFolder:
    """A result in the making. What is written into ``files`` shows once it is published."""

    def __init__(self, folder: Path, earlier_files: list[str]) -> None:
        self.folder = folder
        self.files = folder / _STAGING / "files"
        self.scratch = folder / _STAGING / "scratch"
        self.is_resumable = (self.scratch / _PURPOSE).exists()
        self._earlier, self._earlier_files = self.scratch / "earlier", earlier_files
        self._replaced = {_identity(folder / name) for name in (*earlier_files, RUN_FILE)} - {None}
        self._refused: list[Path] = []
        self.holds_earlier_files = False
        """Whether some could not be put back. They must then not be discarded."""
        for inner in (self.files, self.scratch):
            inner.mkdir(parents=True, exist_ok=True)

    def make_resumable(self, purpose: Purpose) -> None:
        """Keep the work if the run fails. ``purpose`` is all that decides the result."""
        if self.is_resumable:
            check_purpose(json.loads((self.scratch / _PURPOSE).read_bytes()), purpose, self.folder)
        else:
            (self.scratch / RUN_FILE).write_text(json.dumps(purpose), encoding="utf-8")
            (self.scratch / RUN_FILE).replace(self.scratch / _PURPOSE)
            self.is_resumable = True

    def check_input(self, path: Path) -> None:
        """Refuse an input that publishing would replace, by whatever path or link it is read."""
        if _identity(path) in self._replaced:
            self._refused.append(path)
            raise InputError(
                f"{path} is an input of this run, and would be deleted with the result in "
                f"{self.folder}. Choose another folder with {option('out')}."
            )

    def publish(self, record: RunRecord) -> None:
        """Replace the earlier result, if any. Where that fails, both results are kept whole."""
        # A run may have gone on after a refusal, as it does when one photo cannot be read.
        for path in [*self._refused, *(Path(each.path) for each in record.inputs)]:
            self.check_input(path)
        names = [name for name in _files_under(self.files) if name != RUN_FILE]
        record = msgspec.structs.replace(record, files=names, complete=True)
        if self.is_resumable or record.checksums:
            record.checksums = {name: _checksum(self.files / name) for name in names}
        (self.files / RUN_FILE).write_text(run_text(record), encoding="utf-8")
        for name in set(names).difference(self._earlier_files):
            if (self.folder / name).exists():
                raise self._set_aside(
                    f"{self.folder / name} is no part of the earlier result, and would be "
                    "overwritten. Move it"
                )
        try:
            self._swap(record)
        except OSError as error:
            paths = [Path(each) for each in (error.filename, error.filename2) if each]
            path = next((each for each in paths if _STAGING not in each.parts), self.folder)
            cause = (
                f"{path} cannot be replaced ({error.strerror}). Close it in any program that has "
                "it open, such as Excel, or check its permissions"
            )
            if all((self.files / name).exists() for name in names):
                raise self._set_aside(cause) from error
            raise InputError(
                f"{cause}, and run again with {option('force', True)}. Until then, "
                f"{self._state_of_earlier()}."
            ) from error
        self.is_resumable = False

    def _swap(self, record: RunRecord) -> None:
        """Files are moved and not deleted, so that every step can be undone."""
        self._earlier.mkdir(exist_ok=True)
        run_file = self.folder / RUN_FILE
        if (before := _content(run_file)) is not None:
            (self._earlier / RUN_FILE).write_bytes(before)
        listed = sorted({*record.files, *self._earlier_files})
        # Some may have been deleted during a long run.
        present = [name for name in self._earlier_files if (self.folder / name).exists()]
        moves = [(self.folder / name, self._earlier / name) for name in present]
        moves += [(self.files / name, self.folder / name) for name in (*record.files, RUN_FILE)]
        try:
            # A process that is killed halfway leaves a folder that says so.
            unfinished = msgspec.structs.replace(record, files=listed, complete=False)
            self._replace_run(run_text(unfinished).encode())
            for source, target in moves:
                target.parent.mkdir(exist_ok=True)
                source.replace(target)
        except BaseException:
            # Only a folder with every file back in its place is called complete again.
            self.holds_earlier_files = True
            for source, target in reversed(moves):
                if not source.exists():
                    target.replace(source)
            if _content(run_file) != before:
                self._replace_run(before)
            self.holds_earlier_files = False
            raise
        finally:
            for inner in {(self.folder / name).parent for name in listed} - {self.folder}:
                with suppress(OSError):  # It may hold files.
                    inner.rmdir()

    def _replace_run(self, content: bytes | None) -> None:
        if content is None:
            (self.folder / RUN_FILE).unlink(missing_ok=True)
        else:
            (self.scratch / RUN_FILE).write_bytes(content)
            (self.scratch / RUN_FILE).replace(self.folder / RUN_FILE)

    def _set_aside(self, cause: str) -> InputError:
        """Keep the new result in a folder of its own, and say so."""
        names = (f"{_UNPLACED}-{number}" for number in itertools.count(1))
        place = next(self.folder / name for name in names if not (self.folder / name).exists())
        self.files.rename(place)
        self.is_resumable = False
        return InputError(
            f"{cause}, and run again. Nothing is lost: {self._state_of_earlier()}, and the new "
            f"result is in {place}."
        )

    def _state_of_earlier(self) -> str:
        if self.holds_earlier_files:
            return f"the earlier files that could not be put back are in {self._earlier}"
        return "the earlier result is unchanged"


def run_text(record: Manifest) -> str:
    """The text of ``run.json``. msgspec's own encoder would lose an infinite limit."""
    return json.dumps(msgspec.to_builtins(record, enc_hook=_plain), indent=2) + "\n"


def _plain(value: Any) -> Any:
    """A note or one of NumPy's scalars, as JSON has it."""
    return str(value) if isinstance(value, str) else value.item()


def _identity(file: Path | int) -> tuple[int, int] | str | None:
    """What all paths and links to one file share. Some network drives number no file."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    if status.st_ino or isinstance(file, int):
        return status.st_dev, status.st_ino
    return str(file.resolve())


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def changed_files(folder: Path, run: Manifest) -> list[str]:
    """The files of a result that are missing, or differ from the checksums that it has."""
    return [
        name
        for name in run.files
        if not (folder / name).is_file()
        or (name in run.checksums and run.checksums[name] != _checksum(folder / name))
    ]


def check_purpose(earlier: Purpose, now: Purpose, folder: Path) -> None:
    if changed := [name for name in earlier | now if earlier.get(name) != now.get(name)]:
        raise InputError(
            f"{folder} cannot be resumed, because this has changed: {', '.join(changed)}. Run it "
            f"as before, or start anew with {option('force', True)} in place of "
            f"{option('resume', True)}."
        )


@contextmanager
def staging_folder(path: Folder, *, force: bool, resume: bool = False) -> Iterator[StagingFolder]:
    """Claim a folder for a new result. Its earlier one stays until that is published."""
    folder = Path(path).expanduser()
    if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
        raise InputError(
            f"{folder} is a file, or a link to no folder. Give {option('out')} a new or empty "
            "folder."
        )
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder):
            is_unfinished = (folder / _STAGING / "scratch" / _PURPOSE).exists()
            if is_unfinished and not (force or resume):
                raise InputError(
                    f"{folder} holds an unfinished run. Add {option('resume', True)} to continue "
                    f"it, or {option('force', True)} to start anew."
                )
            earlier_files = _files_to_replace(folder, force or resume)
            if not (is_unfinished and resume):
                _discard(folder)
            staging = StagingFolder(folder, earlier_files)
            try:
                yield staging
            finally:
                if not (staging.is_resumable or staging.holds_earlier_files):
                    _discard(folder)
    finally:
        with suppress(OSError):  # They are not empty if a result was published.
            for each in new_folders:
                each.rmdir()


def _discard(folder: Path) -> None:
    # The purpose goes first, so that work that is half deleted is never resumed.
    (folder / _STAGING / "scratch" / _PURPOSE).unlink(missing_ok=True)
    shutil.rmtree(folder / _STAGING, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}. Wait for it, or choose another folder with "
            f"{option('out')}."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and removes the file on release.
            (folder / _LOCK).unlink()
        lock.release()


def _files_to_replace(folder: Path, force: bool) -> list[str]:
    names = sorted(path.name for path in folder.iterdir() if not _is_incidental(path))
    if not names:
        return []
    run = read_manifest(folder)
    if run is None:
        raise InputError(
            f"{folder} holds other files, such as {names[0]}, and no ordomics result. "
            f"Give {option('out')} a new or empty folder."
        )
    if not force:
        raise InputError(
            f"{folder} holds an earlier result. Add {option('force', True)} to replace it, or "
            f"choose another folder with {option('out')}."
        )
    return sorted(set(_files_under(folder)).intersection(run.files))


def _is_incidental(path: Path) -> bool:
    """Whether this is a log, a marker or a result that was set aside. It is left alone."""
    name = path.name
    if name.startswith((".", f"{_UNPLACED}-")) or name in _SYSTEM_FILES or _LOG_NAME.search(name):
        return True
    if not path.is_file() or name == RUN_FILE:
        return False
    # The log of `tee` is still empty, and that of `>` is where this process prints.
    return not path.stat().st_size or _identity(path) in (_identity(1), _identity(2))


def _files_under(folder: Path) -> list[str]:
    """A result is files, and folders of files."""
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def _read_json(folder: Path) -> Any:
    try:
        return json.loads((folder / RUN_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None


def read_manifest(folder: Path) -> Manifest | None:
    """None unless the folder has a ``run.json`` that some version of ordomics wrote."""
    run = _read_json(folder)
    if isinstance(run, dict) and run.keys() >= {"format", "version", "files", "complete"}:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(run, Manifest)
    return None


def read_run(folder: Path) -> RunRecord:
    """The record of a complete result that this version can read."""
    run = read_manifest(folder)
    if (folder / _STAGING).exists() if run is None else not run.complete:
        raise InputError(
            f"the run in {folder} did not finish. Run it again with {option('resume', True)} or "
            f"{option('force', True)}."
        )
    if run is None:
        raise InputError(
            f"{folder} is no ordomics result: it has no valid {RUN_FILE}. "
            f"Give the folder that {option('out')} named."
        )
    if run.format > FORMAT:
        raise InputError(
            f"{folder} has format {run.format}, from ordomics {run.version}, and this "
            f"version reads up to format {FORMAT}. Upgrade ordomics."
        )
    keys = _read_json(folder)
    try:
        record = msgspec.convert(
            migrate_run(keys) if run.format < 3 else keys,
            AnyRecord,
            str_keys=True,
            dec_hook=lambda _, text: Note("", msgspec.convert(text, str)),
        )
    except msgspec.ValidationError as error:
        raise InputError(
            f"{folder / RUN_FILE} is damaged ({error}). Copy its folder again. If a later "
            "version of ordomics wrote it, upgrade."
        ) from None
    for note, code in zip(record.notes, record.note_codes, strict=False):
        note.code = code
    return record
