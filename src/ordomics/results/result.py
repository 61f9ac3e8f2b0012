"""What all results share: they live in a folder, and are read from it as they are needed."""

import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

from ordomics.errors import InputError
from ordomics.results.folder import Folder, RunRecord, read_run, staging_folder

REPORT = "report.html"


# These are names in the top-level package, so opening a result imports its own feature only.
_RESULT_CLASSES = {
    "discover": "Biclusters",
    "mine": "Biclusters",
    "deep": "Biclusters",
    "score": "Scores",
    "train": "Training",
    "predict": "Predictions",
    "sensor train": "Training",
    "sensor predict": "Predictions",
    "sensor calibrate": "Calibration",
    "enrich": "Enrichment",
    "cluster": "Clustering",
    "figures": "SavedFigures",
    "sensor locate": "Spots",
    "sensor read": "Responses",
    "sensor simulate": "Simulation",
}


class Result:
    """What the results of all commands share. A result lives in a folder and is read on demand.

    Attributes
    ----------
    folder : Path
        The result folder. It is a temporary one if the function was given no `out`.
    run : dict
        The content of ``run.json``: the options, the inputs, the notes and the methods.
    """

    def __init__(self, folder: Path, run: RunRecord, owner: object = None) -> None:
        self._owner = owner  # A temporary folder goes when its owner does.
        self.folder = folder.resolve()
        self.run = run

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
            for name in set(self.run["files"]) - {REPORT}:
                (staging.files / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(self._file(name), staging.files / name)
            if report:
                self.write_report(staging.files / REPORT)
            staging.publish(self.run)
        return staging.folder

    def figures(self) -> dict[str, Any]:
        """The result's Plotly figures, by the names of the files that `ordomics.figures` saves."""
        return {}

    def write_report(self, path: Folder) -> None:
        """Write the offline report to ``path``."""
        if REPORT not in self.run["files"]:
            raise InputError("this result was made without a report. Give report=False.")
        shutil.copyfile(self._file(REPORT), path)

    def check_whole(self) -> None:
        """Raise an InputError if the folder is damaged."""
        for name in set(self.run["files"]) - {REPORT}:
            self._file(name)

    def _file(self, name: str) -> Path:
        """Files are read late, and a forced run may have replaced them since."""
        contents = {"files": None, "checksums": None, "links": None}  # These may change in place.
        if read_run(self.folder) | contents != self.run | contents:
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
    run = read_run(folder)
    if run["command"] not in _RESULT_CLASSES:
        raise InputError(
            f"{folder} is from an unknown command, {run['command']}. Upgrade ordomics."
        )
    has_levels = run["command"] == "sensor predict" and "targets" in run
    kind = "Concentrations" if has_levels else _RESULT_CLASSES[run["command"]]
    result = getattr(import_module("ordomics"), kind)(folder, run)
    result.check_whole()
    return result
