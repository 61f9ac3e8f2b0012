"""The source paper's three methods, side by side on the folds of the saved model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ordomics.arrays import Floats
from ordomics.classify.train import TrainingRun
from ordomics.io.tsv import write_tsv
from ordomics.learn.confidence import Assessment, calibrated, decide
from ordomics.learn.folds import Fold, TrainingSet
from ordomics.learn.metrics import score_calls
from ordomics.learn.recipe import Preset
from ordomics.report.recognition import METHODS, NETWORK_OUTPUTS
from ordomics.sensor.recognition.model import choose_scaling
from ordomics.sensor.recognition.recognisers import Method, paper_methods

_OUTPUTS = ("expected", "output", "other_output", "error")


def compare_methods(
    folder: Path,
    training: TrainingRun,
    saved: dict[str, Any],
    channels: int,
    preset: Preset | None,
    seed: int,
) -> list[dict[str, Any]]:
    """Write the methods' scores below those of the ``saved`` model, and the networks' outputs."""
    data, scored, outputs = training.data, [], []

    def methods_for(train: np.ndarray) -> list[Method]:
        scaling = choose_scaling(data.X[train], data.y[train], seed)
        return paper_methods(scaling, channels, preset, seed, len(data.y))

    for number, name in enumerate(each.name for each in methods_for(training.folds[0][0])):
        test = partial(_held_out, data, methods_for, number, channels)
        scores, own = training.validator.out_of_fold(f"Testing {name}", test, training.folds)
        found = Assessment(calibrated(scores, 1), np.zeros(len(scores)), np.full(len(scores), ""))
        calls = decide(found, data.samples, data.classes, threshold=0)
        is_network = not np.isnan(errors := own[:, -1]).any()
        metrics = score_calls(calls, data.labels, data.groups)
        scored.append(method_scores(name, metrics, errors if is_network else None))
        if is_network:
            lines = zip(data.samples, data.labels, calls.best_labels, *own.T.tolist(), strict=True)
            outputs += [[name, *line] for line in lines]
    header = ["method", "sample", "label", "best_label", *_OUTPUTS]
    write_tsv(folder / NETWORK_OUTPUTS, header, outputs)
    scores_of = ("method", "accuracy", "balanced_accuracy")
    errors_of = ("mean_error", "largest_error")
    rows = [
        [*map(each.get, scores_of), *each["interval"], *map(each.get, errors_of)]
        for each in (saved, *scored)
    ]
    write_tsv(folder / METHODS, [*scores_of, "low", "high", *errors_of], rows)
    return scored


def method_scores(
    name: str, metrics: dict[str, Any], errors: Floats | None = None
) -> dict[str, Any]:
    """A method's accuracies, and for networks the mean and largest error of their outputs."""
    return {
        "method": name,
        "accuracy": metrics["accuracy"],
        "balanced_accuracy": metrics["balanced_accuracy"],
        "interval": metrics["intervals"]["balanced_accuracy"],
        "mean_error": None if errors is None else float(errors.mean()),
        "largest_error": None if errors is None else float(errors.max()),
    }


def _held_out(
    data: TrainingSet,
    methods_for: Callable[[np.ndarray], list[Method]],
    number: int,
    channels: int,
    fold: Fold,
) -> tuple[Floats, Floats]:
    train, held = fold
    scaler, recogniser = methods_for(train)[number].fit(data.X[train], data.y[train], channels)
    cells, outputs = scaler.transform(data.X[held]), np.full((len(held), len(_OUTPUTS)), np.nan)
    if hasattr(recogniser, "outputs"):
        y = data.y[held]
        outputs = np.column_stack(
            (*recogniser.outputs(cells, y), recogniser.output_errors(cells, y))
        )
    return recogniser.scores(cells), outputs
