"""What all results share: they live in a folder, and are read from it as they are needed."""

import shutil
from pathlib import Path

from ordomics.api.job import Folder
from ordomics.errors import InputError
from ordomics.io.folder import Run, draft_result, read_run

REPORT = "report.html"


class StoredResult:
    def __init__(self, folder: Path, run: Run, owner: object = None) -> None:
        self._owner = owner  # A temporary folder goes when its owner does.
        self.folder = folder.resolve()
        self.run = run
        """The content of ``run.json``."""

    def save(self, out: Folder, *, force: bool = False, report: bool = True) -> Path:
        """Write the result folder ``out``. ``force`` replaces an earlier result there."""
        with draft_result(out, force=force) as draft:
            for name in set(self.run["files"]) - {REPORT}:
                (draft.files / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(self._file(name), draft.files / name)
            if report:
                self.write_report(draft.files / REPORT)
            draft.publish(self.run)
        return draft.folder

    def write_report(self, path: Folder) -> None:
        """Write the offline report to ``path``."""
        if REPORT not in self.run["files"]:
            raise InputError("this result was made without a report. Give report=False.")
        shutil.copyfile(self._file(REPORT), path)

    def check_whole(self) -> None:
        """Raises an InputError if the folder is damaged."""
        for name in set(self.run["files"]) - {REPORT}:
            self._file(name)

    def _file(self, name: str) -> Path:
        """Files are read late, and a forced run may have replaced them since."""
        if read_run(self.folder) | {"files": None} != self.run | {"files": None}:
            raise InputError(f"another run has replaced this result in {self.folder}.")
        path = self.folder / name
        if not (path.resolve().is_relative_to(self.folder) and path.exists()):
            raise InputError(f"{path} is missing from its result folder. Copy that again.")
        return path
