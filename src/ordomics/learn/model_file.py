"""What ``model.ordomics`` holds. `ordomics.results.archive` says how its fields are declared."""

from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Protocol, TypedDict

import numpy as np

from ordomics.arrays import Floats
from ordomics.learn.confidence import Assessment
from ordomics.learn.folds import Purpose, TrainingSet
from ordomics.results.archive import Checks, Key, Shape, damaged, open_archive
from ordomics.results.calls import ModelSummary

# The classes are named and not imported, because the sensor package builds on this one.
_CLASSES = {
    "train": [
        "ordomics.classify.model:SampleClassifier",
        "ordomics.classify.legacy:JoinedClassifier",
    ],
    "sensor train": ["ordomics.sensor.recognition.model:GasClassifier"],
    "sensor calibrate": ["ordomics.sensor.concentration.model:CalibrationModel"],
}


class PhotoSettings(TypedDict, total=False):
    """How the training responses were read from photos, where that is known."""

    grid: str | None
    blank: str | None
    correct_light: bool | None
    references: str | None


class Pipeline(Protocol):
    """What training and predicting ask of a model. ``X`` has samples in rows."""

    def fit(
        self, X: Floats, y: np.ndarray, groups: np.ndarray | None = None, purpose: Purpose = "files"
    ) -> Any: ...

    def assess(self, X: Floats, max_missing: float = ...) -> Assessment: ...

    def gene_sets(self) -> list[np.ndarray]:
        """A call needs most of the columns of each set. The last set has all that matter."""

    def place(self, X: Floats) -> Floats:
        """Each sample's point on the map of the training samples."""

    def firings(self, X: Floats) -> np.ndarray | None:
        """Each order rule's vote in each sample, if the model has rules."""

    def summarise(self, data: TrainingSet) -> ModelSummary: ...


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A fitted pipeline, with all that is needed to apply it to another table."""

    command: str
    genes: Annotated[tuple[str, ...], Key("features"), Shape("features")]
    """The ids of the pipeline's columns."""
    summary: ModelSummary
    pipeline: Pipeline
    threshold: float
    label_column: str | None
    """The column that held the labels, if the training table had one sample a row."""
    photo_settings: PhotoSettings = field(default_factory=lambda: PhotoSettings())

    def _checks(self) -> Checks:
        """A trial call makes a wrong file fail here, and not with a misleading message later."""
        sample = np.zeros((1, len(self.genes)))
        with np.errstate(all="ignore"):
            found, point = self.pipeline.assess(sample).probabilities, self.pipeline.place(sample)
            firings = self.pipeline.firings(sample)
        n_classes, n_rules = len(self.summary.classes), 0 if firings is None else firings.shape[1]
        return {
            "threshold": 0 <= self.threshold <= 1,
            "summary/rules": n_rules == len(self.summary.rules),
            "pipeline": found.shape == (1, n_classes) and not np.isnan(found).any(),
            "pipeline/projection": point.shape == (1, 2),
        }


def read_model(path: Path) -> Any:
    """A `TrainedModel` or a calibration, as the command that wrote the file decides."""
    archive = open_archive(path)
    if (command := str(archive.content.get("command"))) not in _CLASSES:
        raise damaged(path, "command is missing or wrong")
    if command == "sensor calibrate":
        return archive.read(resolve_name(*_CLASSES[command]))
    return archive.read(TrainedModel, {Pipeline: reduce(or_, map(resolve_name, _CLASSES[command]))})
