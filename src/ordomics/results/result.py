"""What all results share: they live in a folder, and are read from it as they are needed."""

import json
import shutil
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ordomics.errors import InputError
from ordomics.results.folder import Folder, read_run, run_text, staging_folder
from ordomics.results.records import RunRecord

REPORT = "report.html"


class Result:
    """What the results of all commands share. A result lives in a folder and is read on demand.

    Attributes
    ----------
    folder : Path
        The result folder. It is a temporary one if the function was given no `out`.
    run : dict
        The content of ``run.json``: the options, the inputs, the notes and the methods.
    """

    def __init__(self, folder: Path, record: RunRecord, owner: object = None) -> None:
        self._owner = owner  # A temporary folder goes when its owner does.
        self.folder = folder.resolve()
        self.record = record

    @cached_property
    def run(self) -> dict[str, Any]:
        """The content of ``run.json``."""
        return json.loads(run_text(self.record))

    def save(self, out: Folder, *, force: bool = False, report: bool = True) -> Path:
        """Copy the result to a folder.

        Parameters
        ----------
        out : path
            A new or empty folder.
        force : bool
            Replace an earlier result there.
        report : bool
            Write ``report.html``.

        Returns
        -------
        Path
            The folder.
        """
        with staging_folder(out, force=force) as staging:
            for name in set(self.record.files) - {REPORT}:
                (staging.files / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(self._file(name), staging.files / name)
            if report:
                self.write_report(staging.files / REPORT)
            staging.publish(self.record)
        return staging.folder

    def figures(self) -> dict[str, Any]:
        """The result's Plotly figures, by the names of the files that `ordomics.figures` saves."""
        return {}

    def write_report(self, path: Folder) -> None:
        """Write the offline report to ``path``."""
        if REPORT not in self.record.files:
            raise InputError("this result was made without a report. Give report=False.")
        shutil.copyfile(self._file(REPORT), path)

    def check_whole(self) -> None:
        """Raise an InputError if the folder is damaged."""
        for name in set(self.record.files) - {REPORT}:
            self._file(name)

    def _file(self, name: str) -> Path:
        """Files are read late, and a forced run may have replaced them since."""
        may_change: dict[str, Any] = {"files": [], "checksums": {}, "links": {}}
        if replace(read_run(self.folder), **may_change) != replace(self.record, **may_change):
            raise InputError(f"another run has replaced this result in {self.folder}.")
        path = self.folder / name
        if not (path.resolve().is_relative_to(self.folder) and path.exists()):
            raise InputError(f"{path} is missing from its result folder. Copy that again.")
        return path


def load_result(path: Folder) -> Any:
    """Open a result folder.

    Parameters
    ----------
    path : path
        The folder that a command or function wrote.

    Returns
    -------
    Result
        The kind of result that the function returned, such as `Biclusters` or `Training`.

    Raises
    ------
    InputError
        The folder is no result, is unfinished or damaged, or comes from a later version.

    Examples
    --------
    >>> import ordomics, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = ordomics.mine([[1, 2, 3], [4, 6, 9]], min_rows=2, min_cols=3, out=folder)
    ...     ordomics.load_result(folder)
    <Biclusters: 1 from mine>
    """
    folder = Path(path).expanduser()
    record = read_run(folder)
    result = getattr(import_module("ordomics"), record.opens_as)(folder, record)
    result.check_whole()
    return result
