"""What a classification report is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.results.calls import Calls, Insight


class Labelled(NamedTuple):
    """The called samples whose class is known."""

    probabilities: Floats
    members: NDArray[np.bool_]
    """Samples x classes. A sample of a class that the model lacks is a member of none."""
    classes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Subject:
    """A model and its calls. Those of ``train`` are out of fold."""

    insight: Insight
    calls: Calls | None
    truth: Sequence[str] | None
    """Each called sample's class, or an empty text."""
    metrics: Mapping[str, Any] | None
    points: Floats | None = None
    """New samples on the model's map, with NaN for those that have no place."""
    firings: NDArray[np.int8] | None = None
    """Samples x rules: 1 fired, -1 did not, 0 abstained."""
    feature: str = "gene"
    """The noun for what was measured."""

    @cached_property
    def labelled(self) -> Labelled | None:
        if self.calls is None or self.truth is None or not any(self.truth):
            return None
        truth = np.array(self.truth, dtype=str)
        known = truth != ""
        members = truth[known, None] == np.array(self.calls.classes, dtype=str)
        return Labelled(self.calls.probabilities[known], members, self.calls.classes)
