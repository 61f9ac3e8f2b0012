"""What a model says about samples and about itself, as records for tables and reports.

The keys in ``to_data`` and ``from_data`` are those of users' files, and never follow a renaming.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.results.archive import Data, Fields

Status = Literal["accepted", "uncertain", "unknown"]


@dataclass(frozen=True, eq=False)
class Calls:
    """One call for each sample."""

    samples: tuple[str, ...]
    classes: tuple[str, ...]
    probabilities: Floats
    """Samples x classes, calibrated."""
    statuses: tuple[Status, ...]
    novelty: Floats
    """How unlike the training samples each is. Above 1 it is unknown, and so it is at NaN."""
    remarks: tuple[str, ...]
    """Why a call was not accepted, or was made in an unusual way."""

    @property
    def best_labels(self) -> tuple[str, ...]:
        return tuple(self.classes[best] for best in self.probabilities.argmax(axis=1))

    @property
    def confidences(self) -> Floats:
        return self.probabilities.max(axis=1)

    def to_data(self) -> Data:
        return {
            "samples": self.samples,
            "classes": self.classes,
            "probabilities": self.probabilities,
            "statuses": self.statuses,
            "novelty": self.novelty,
            "remarks": self.remarks,
        }

    @classmethod
    def from_data(cls, data: Fields) -> Self:
        samples, classes = data.items("samples", str), data.items("classes", str)
        statuses = data.items("statuses", str, len(samples))
        data.check("statuses", set(statuses) <= set(get_args(Status)))
        return cls(
            tuple(samples),
            tuple(classes),
            data.array("probabilities", len(samples), len(classes), gaps=True),
            tuple(statuses),
            data.array("novelty", len(samples), gaps=True),
            tuple(data.items("remarks", str, len(samples))),
        )


class Curve(NamedTuple):
    """A network's error by epoch, from epoch 0."""

    name: str
    training: list[float]
    validation: list[float]
    """Empty if no samples were held out."""
    stop_reason: str


class Sweep(NamedTuple):
    """The search over hidden sizes, as means over inner folds."""

    sizes: list[int]
    epochs: list[float]
    errors: list[float]
    """The mean squared error of the outputs on held-out samples."""
    chosen: int
    rule_of_thumb: tuple[int, int]
    """From sqrt(inputs + outputs) + 1 to + 10."""


class Driver(NamedTuple):
    """A gene that drives the calls."""

    gene: str
    symbol: str
    higher_in: str
    importance: float
    """Relative to the first's."""
    class_means: list[float]
    """In standard deviations from the gene's mean."""


class SampleMap(NamedTuple):
    """The training samples on two principal components of the model's genes."""

    samples: list[str]
    labels: list[str]
    points: Floats
    variance_shares: list[float]


class Rule(NamedTuple):
    """An order of genes that speaks for a class."""

    genes: list[str]
    """From lowest to highest."""
    symbols: list[str]
    label: str
    followed: list[float]
    """The share of each class's training samples that follow it."""


@dataclass(frozen=True, eq=False)
class ModelSummary:
    """What reports say and draw about a model. Parts that do not apply to it are empty."""

    classes: tuple[str, ...]
    class_sizes: tuple[int, ...]
    description: str
    sample_map: SampleMap
    drivers: list[Driver]
    curves: list[Curve] = field(default_factory=list)
    sweep: Sweep | None = None
    rules: list[Rule] = field(default_factory=list)

    def to_data(self) -> Data:
        def keyed(keys: str, record: Sequence[Any]) -> Data:
            return dict(zip(keys.split(), record, strict=True))

        sweep = self.sweep
        return {
            "classes": self.classes,
            "class_sizes": self.class_sizes,
            "description": self.description,
            "sample_map": keyed("samples labels points variance_shares", self.sample_map),
            "drivers": [
                keyed("gene symbol higher_in importance class_means", each) for each in self.drivers
            ],
            "curves": [keyed("name training validation stop_reason", each) for each in self.curves],
            "sweep": sweep and keyed("sizes epochs errors chosen rule_of_thumb", sweep),
            "rules": [keyed("genes symbols label followed", each) for each in self.rules],
        }

    @classmethod
    def from_data(cls, data: Fields) -> Self:
        classes = tuple(data.items("classes", str))
        data.check("classes", len(set(classes)) == len(classes) > 1)
        return cls(
            classes,
            tuple(data.items("class_sizes", int, len(classes))),
            data.get("description", str),
            _read_sample_map(data.part("sample_map")),
            [_read_driver(each, len(classes)) for each in data.parts("drivers")],
            [_read_curve(each) for each in data.parts("curves")],
            _read_sweep(data.part("sweep")) if "sweep" in data else None,
            [_read_rule(each, len(classes)) for each in data.parts("rules")],
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model and its calls: all that a report draws. The calls of ``train`` are out of fold."""

    model: ModelSummary
    calls: Calls | None
    truth: Sequence[str] | None
    """Each called sample's class, or an empty text."""
    metrics: dict[str, Any] | None
    points: Floats | None = None
    """New samples on the model's map, with NaN for those that have no place."""
    firings: NDArray[np.int8] | None = None
    """Samples x rules: 1 fired, -1 did not, 0 abstained."""
    feature: str = "gene"
    """The noun for what was measured."""

    def to_data(self) -> Data:
        return {
            "summary": self.model.to_data(),
            "calls": self.calls and self.calls.to_data(),
            "truth": self.truth,
            "metrics": self.metrics,
            "points": self.points,
            "firings": self.firings,
            "feature_noun": self.feature,
        }

    @classmethod
    def from_data(cls, data: Fields) -> Self:
        model = ModelSummary.from_data(data.part("summary"))
        calls = Calls.from_data(data.part("calls")) if "calls" in data else None
        size = len(calls.samples) if calls else 0
        return cls(
            model,
            calls,
            data.items("truth", str, size) if "truth" in data else None,
            data.get("metrics", dict) if "metrics" in data else None,
            data.array("points", size, 2, gaps=True) if "points" in data else None,
            data.array("firings", size, len(model.rules), kind=int) if "firings" in data else None,
            data.get("feature_noun", str) if "feature_noun" in data else "gene",
        )


def _read_sample_map(data: Fields) -> SampleMap:
    samples = data.items("samples", str)
    return SampleMap(
        samples,
        data.items("labels", str, len(samples)),
        data.array("points", len(samples), 2, gaps=True),
        data.items("variance_shares", float, 2),
    )


def _read_driver(data: Fields, n_classes: int) -> Driver:
    return Driver(
        data.get("gene", str),
        data.get("symbol", str),
        data.get("higher_in", str),
        data.get("importance", float),
        data.items("class_means", float, n_classes),
    )


def _read_curve(data: Fields) -> Curve:
    errors = data.items("training", float), data.items("validation", float)
    return Curve(data.get("name", str), *errors, data.get("stop_reason", str))


def _read_sweep(data: Fields) -> Sweep:
    sizes, (low, high) = data.items("sizes", int), data.items("rule_of_thumb", int, 2)
    epochs, errors = (data.items(key, float, len(sizes)) for key in ("epochs", "errors"))
    return Sweep(sizes, epochs, errors, data.choice("chosen", sizes), (low, high))


def _read_rule(data: Fields, n_classes: int) -> Rule:
    genes = data.items("genes", str)
    return Rule(
        genes,
        data.items("symbols", str, len(genes)),
        data.get("label", str),
        data.items("followed", float, n_classes),
    )
