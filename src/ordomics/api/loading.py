"""Opens the result folder of any command."""

from importlib import import_module
from pathlib import Path
from typing import Any

from ordomics.api.job import Folder
from ordomics.errors import InputError
from ordomics.io.folder import read_run

# Named, so that opening one kind of result does not import the libraries of the others.
_KINDS = {
    "discover": "mining.result.Biclusters",
    "mine": "mining.result.Biclusters",
    "deep": "mining.result.Biclusters",
    "train": "classification.result.Training",
    "predict": "classification.result.Predictions",
    "sensor train": "classification.result.Training",
    "sensor predict": "classification.result.Predictions",
    "enrich": "enrichment.result.Enrichment",
    "cluster": "clustering.result.Clustering",
    "sensor locate": "sensor.photo_results.Spots",
    "sensor read": "sensor.photo_results.Responses",
    "sensor simulate": "sensor.photo_results.Simulation",
}


def load_result(path: Folder) -> Any:
    """Open a result folder, as the kind of result that its command returns.

    Raises:
        InputError: It is no result, is unfinished or damaged, or comes from a later version.
    """
    folder = Path(path).expanduser()
    run = read_run(folder)
    if run["command"] not in _KINDS:
        raise InputError(
            f"{folder} is from an unknown command, {run['command']}. Upgrade ordomics."
        )
    module, _, kind = _KINDS[run["command"]].rpartition(".")
    result = getattr(import_module(f"ordomics.api.{module}"), kind)(folder, run)
    result.check_whole()
    return result
