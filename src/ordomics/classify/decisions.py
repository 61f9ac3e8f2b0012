"""From probabilities and novelty to accepted, uncertain or unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats
from ordomics.results.calls import Calls, Status

FAR = 2.0
"""The novelty of a sample that is unknown for a reason other than its distance."""

_INCOMPLETE = "Too many of the model's features are missing in this sample."


class Assessment(NamedTuple):
    """What a fitted model makes of each sample, whatever the threshold."""

    probabilities: Floats
    novelty: Floats
    remarks: np.ndarray
    """Of text."""

    def refusing_gaps(self, needed: Floats, most_missing: float) -> "Assessment":
        """``needed`` has each sample's values of the features that the model rests on."""
        is_gappy = (~np.isfinite(needed)).mean(axis=1) > most_missing
        return self._replace(
            novelty=np.where(is_gappy, np.maximum(self.novelty, FAR), self.novelty),
            remarks=np.where(is_gappy, _INCOMPLETE, self.remarks),
        )


class Names(NamedTuple):
    genes: Sequence[str]
    symbols: Sequence[str]
    samples: Sequence[str]
    classes: Sequence[str]


def decide(
    assessment: Assessment, samples: Sequence[str], classes: Sequence[str], threshold: float
) -> Calls:
    statuses: list[Status] = []
    remarks = []
    for probabilities, novelty, remark in zip(*assessment, strict=True):
        if novelty > 1:
            statuses.append("unknown")
            remarks.append(remark or "Unlike the training samples.")
        else:
            statuses.append("accepted" if probabilities.max() > threshold else "uncertain")
            remarks.append(remark)
    return Calls(
        tuple(samples),
        tuple(classes),
        assessment.probabilities,
        tuple(statuses),
        assessment.novelty,
        tuple(remarks),
    )
