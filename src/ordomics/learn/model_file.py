"""``model.ordomics``, format 2: what a model file holds.

The file is an archive (`ordomics.results.archive`) whose JSON has these keys:

``format``, ``version``
    The format's number, and the ordomics that wrote the file.
``command``
    "train" or "sensor train". It decides what ``pipeline`` holds.
``features``
    The ids of the features. Arrays follow this order, and that of ``summary/classes``.
``threshold``
    The probability above which a call is accepted.
``label_column``, ``photo_settings`` (optional)
    How the training samples were read.
``summary``
    The classes, and what reports draw: see `ModelSummary`.
``pipeline``
    The numbers that make a call: see ``to_data`` of `SampleClassifier` and `GasClassifier`.

Every key is spelt out in a ``to_data`` and a ``from_data``, so renaming code changes no file.
A reader ignores keys that it does not know, and a later version may add optional ones. A key that
changes calls must not be ignored, so it raises the format's number.
"""

from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.learn.confidence import Assessment
from ordomics.learn.folds import TrainingSet
from ordomics.results.archive import Data, Fields, open_archive, write_archive
from ordomics.results.calls import ModelSummary

# The classes are named and not imported, because the sensor package builds on this one.
_PIPELINES = {
    "train": "ordomics.classify.model:SampleClassifier",
    "sensor train": "ordomics.sensor.recognition.model:GasClassifier",
}
_PHOTO_SETTINGS = {"grid": str, "blank": str, "correct_light": bool, "references": str}


class Pipeline(Protocol):
    """What training and predicting ask of a model. ``X`` has samples in rows."""

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, *, calibrate: bool = True
    ) -> Any: ...

    def assess(self, X: Floats, max_missing: float = ...) -> Assessment: ...

    def needed_genes(self) -> np.ndarray:
        """The columns that the model rests on."""

    def place(self, X: Floats) -> Floats:
        """Each sample's point on the map of the training samples."""

    def firings(self, X: Floats) -> np.ndarray | None:
        """Each order rule's vote in each sample, if the model has rules."""

    def summarise(self, data: TrainingSet) -> ModelSummary: ...

    def to_data(self) -> Data:
        """The class method ``from_data`` restores a model that predicts alike."""


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A fitted pipeline, with all that is needed to apply it to another table."""

    command: str
    pipeline: Pipeline
    genes: tuple[str, ...]
    """The ids of the pipeline's columns."""
    summary: ModelSummary
    threshold: float
    label_column: str | None
    """The column that held the labels, if the training table had one sample a row."""
    photo_settings: dict[str, Any] = field(default_factory=dict)
    """How the training responses were read from photos, where that is known."""


def write_model(path: Path, model: TrainedModel) -> None:
    data = {
        "command": model.command,
        "features": model.genes,
        "threshold": model.threshold,
        "label_column": model.label_column,
        "photo_settings": model.photo_settings,
        "summary": model.summary.to_data(),
        "pipeline": model.pipeline.to_data(),
    }
    write_archive(path, data)


def read_model(path: Path) -> TrainedModel:
    with open_archive(path) as data:
        if data.get("command", str) == "sensor calibrate":
            raise InputError(f"{path} is a calibration. Use it with sensor predict.")
        command, genes = data.choice("command", _PIPELINES), tuple(data.items("features", str))
        summary = ModelSummary.from_data(data.part("summary"))
        kind, threshold = resolve_name(_PIPELINES[command]), data.get("threshold", float)
        pipeline = kind.from_data(data.part("pipeline"), len(genes), len(summary.classes))
        data.check("threshold", 0 <= threshold <= 1)
        data.check("pipeline", _parts_fit(pipeline, len(genes), summary))
        label_column = data.get("label_column", str) if "label_column" in data else None
        photos = (
            read_photo_settings(data.part("photo_settings")) if "photo_settings" in data else {}
        )
        return TrainedModel(command, pipeline, genes, summary, threshold, label_column, photos)


def _parts_fit(pipeline: Pipeline, n_features: int, summary: ModelSummary) -> bool:
    """A trial call makes a wrong file fail here, and not with a misleading message later."""
    sample = np.zeros((1, n_features))
    with np.errstate(all="ignore"):
        found, firings = pipeline.assess(sample), pipeline.firings(sample)
        point = pipeline.place(sample)
    return (
        found.probabilities.shape == (1, len(summary.classes))
        and not np.isnan(found.probabilities).any()
        and point.shape == (1, 2)
        and (0 if firings is None else firings.shape[1]) == len(summary.rules)
    )


def read_photo_settings(data: Fields) -> dict[str, Any]:
    return {key: data.get(key, kind) for key, kind in _PHOTO_SETTINGS.items() if key in data}
