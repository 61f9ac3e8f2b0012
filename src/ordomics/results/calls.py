"""What a model says about samples and about itself, as records for tables and reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

from ordomics.arrays import Floats, Ints
from ordomics.results.archive import Checks, Key, Shape

Status = Literal["accepted", "uncertain", "unknown"]

UNKNOWN_SHARE = 0.05
"""The share of ordinary samples that are unknown by design."""


@dataclass(frozen=True, eq=False)
class Calls:
    """One call for each sample."""

    samples: Annotated[tuple[str, ...], Shape("samples")]
    classes: Annotated[tuple[str, ...], Shape("classes")]
    probabilities: Annotated[Floats, Shape("samples", "classes", gaps=True)]
    statuses: Annotated[tuple[Status, ...], Shape("samples")]
    novelty: Annotated[Floats, Shape("samples", gaps=True)]
    """How unlike the training samples each is. Above 1 it is unknown, and so it is at NaN."""
    remarks: Annotated[tuple[str, ...], Shape("samples")]
    """Why a call was not accepted, or was made in an unusual way."""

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

    sizes: Annotated[list[int], Shape("sizes")]
    epochs: Annotated[list[float], Shape("sizes")]
    errors: Annotated[list[float], Shape("sizes")]
    """The mean squared error of the outputs on held-out samples."""
    chosen: int
    rule_of_thumb: tuple[int, int]
    """From sqrt(inputs + outputs) + 1 to + 10."""

    def _checks(self) -> Checks:
        return {"chosen": self.chosen in self.sizes}


class Driver(NamedTuple):
    """A gene that drives the calls."""

    gene: str
    symbol: str
    higher_in: str
    importance: float
    """Relative to the first's."""
    class_means: Annotated[list[float], Shape("classes")]
    """In standard deviations from the gene's mean."""


class SampleMap(NamedTuple):
    """The training samples on two principal components of the model's genes."""

    samples: Annotated[list[str], Shape("training samples")]
    labels: Annotated[list[str], Shape("training samples")]
    points: Annotated[Floats, Shape("training samples", 2, gaps=True)]
    variance_shares: Annotated[list[float], Shape(2)]


class Rule(NamedTuple):
    """An order of genes that speaks for a class."""

    genes: Annotated[list[str], Shape("genes")]
    """From lowest to highest."""
    symbols: Annotated[list[str], Shape("genes")]
    label: str
    followed: Annotated[list[float], Shape("classes")]
    """The share of each class's training samples that follow it."""


class Formula(NamedTuple):
    """A panel's whole model. The softmax of the classes' scores gives their probabilities."""

    genes: Annotated[list[str], Shape("panel")]
    symbols: Annotated[list[str], Shape("panel")]
    reference_counts: Annotated[Floats, Shape("panel", gaps=True)]
    """Counts are scaled until these genes add up to the sum of these numbers."""
    log_offset: float
    """With 0, no logs are taken."""
    zero_is_missing: bool
    if_missing: Annotated[Floats, Shape("panel")]
    centres: Annotated[Floats, Shape("panel")]
    scales: Annotated[Floats, Shape("panel")]
    weights: Annotated[Floats, Shape("panel", "classes")]
    intercepts: Annotated[Floats, Shape("classes")]


@dataclass(frozen=True, eq=False)
class ModelSummary:
    """What reports say and draw about a model. Parts that do not apply to it are empty."""

    classes: Annotated[tuple[str, ...], Shape("classes")]
    class_sizes: Annotated[tuple[int, ...], Shape("classes")]
    description: str
    sample_map: SampleMap
    drivers: list[Driver]
    curves: list[Curve] = field(default_factory=list)
    sweep: Sweep | None = None
    rules: Annotated[list[Rule], Shape("rules")] = field(default_factory=list)
    formula: Formula | None = None
    feature: Annotated[str, Key("feature_noun")] = "feature"
    """The noun for what was measured."""

    def _checks(self) -> Checks:
        return {"classes": len(set(self.classes)) == len(self.classes) > 1}


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model and its calls: all that a report draws. The calls of ``train`` are out of fold."""

    model: Annotated[ModelSummary, Key("summary")]
    calls: Calls | None
    truth: Annotated[Sequence[str] | None, Shape("samples")]
    """Each called sample's class, or an empty text."""
    metrics: dict[str, Any] | None
    points: Annotated[Floats | None, Shape("samples", 2, gaps=True)] = None
    """New samples on the model's map, with NaN for those that have no place."""
    firings: Annotated[Ints | None, Shape("samples", "rules")] = None
    """1 fired, -1 did not, 0 abstained."""
