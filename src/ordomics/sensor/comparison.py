"""The paper's three methods side by side, on the same folds."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage

from ordomics.arrays import Floats
from ordomics.classify.calibration import calibrated
from ordomics.classify.decisions import Assessment, Names, decide
from ordomics.classify.evaluation import Trial
from ordomics.classify.folds import Fold
from ordomics.classify.metrics import score_calls
from ordomics.sensor.gas_model import fit_method
from ordomics.sensor.methods import Method
from ordomics.sensor.responses import Viewer
from ordomics.sensor.sensitive_spots import SensitiveSpots

_MOST_LEAVES = 200


class Survey(NamedTuple):
    """Of all training samples, for the report."""

    spots: list[str]
    scores: Floats
    """Classes x spots."""
    templates: np.ndarray
    leaves: np.ndarray
    """The samples in the tree."""
    merges: Floats


def survey(trial: Trial, spots: list[str], channels: int, clustering: Method) -> Survey:
    found = SensitiveSpots(channels).fit(Viewer().fit_transform(trial.X), trial.y)
    leaves = np.argsort(trial.y, kind="stable")[:: -(-len(trial.y) // _MOST_LEAVES)]
    cells = Viewer(clustering.view, channels).fit_transform(trial.X)
    return Survey(spots, found.scores_, found.templates_, leaves, linkage(cells[leaves], "ward"))


def compare(
    trial: Trial, folds: list[Fold], names: Names, channels: int, method: Method
) -> dict[str, Any]:
    """Accuracies, and for networks the mean and largest error of their outputs."""
    parts = trial.map(f"Testing {method.name}", partial(_held_out, trial, channels, method), folds)
    back = np.argsort(np.concatenate([held for _, held in folds]))
    scores, errors = (np.concatenate(each)[back] for each in zip(*parts, strict=True))
    found = Assessment(calibrated(scores, 1), np.zeros(len(back)), np.full(len(back), ""))
    calls = decide(found, names.samples, names.classes, threshold=0)
    metrics = score_calls(calls, [names.classes[label] for label in trial.y], trial.groups)
    has_outputs = not np.isnan(errors).any()
    return {
        "method": method.name,
        "accuracy": metrics["accuracy"],
        "balanced_accuracy": metrics["balanced_accuracy"],
        "interval": metrics["intervals"]["balanced_accuracy"],
        "mean_error": float(errors.mean()) if has_outputs else None,
        "largest_error": float(errors.max()) if has_outputs else None,
    }


def _held_out(trial: Trial, channels: int, method: Method, fold: Fold) -> tuple[Floats, Floats]:
    train, held = fold
    viewer, recogniser = fit_method(method, channels, trial.X[train], trial.y[train])
    cells, errors = viewer.transform(trial.X[held]), np.full(len(held), np.nan)
    if hasattr(recogniser, "output_errors"):
        errors = recogniser.output_errors(cells, trial.y[held])
    return recogniser.scores(cells), errors
