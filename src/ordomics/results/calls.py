"""What a model says about samples and about itself, as plain data for tables and reports."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ordomics.arrays import Floats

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
    """How unlike the training samples each is. Above 1 it is unknown."""
    remarks: tuple[str, ...]
    """Why a call was not accepted, or was made in an unusual way. Mostly empty."""

    @property
    def best_labels(self) -> tuple[str, ...]:
        return tuple(self.classes[best] for best in self.probabilities.argmax(axis=1))

    @property
    def confidences(self) -> Floats:
        return self.probabilities.max(axis=1)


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
class Insight:
    """A model's account of itself. Parts that do not apply to it are empty."""

    classes: tuple[str, ...]
    class_sizes: tuple[int, ...]
    description: str
    sample_map: SampleMap
    drivers: list[Driver]
    curves: list[Curve] = field(default_factory=list)
    sweep: Sweep | None = None
    rules: list[Rule] = field(default_factory=list)
