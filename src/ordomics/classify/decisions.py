"""From probabilities and novelty to accepted, uncertain or unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.classify.outcomes import Calls, Floats, Status


class Assessment(NamedTuple):
    """What a fitted model makes of each sample, whatever the threshold."""

    probabilities: Floats
    novelty: Floats
    remarks: np.ndarray
    """Of text."""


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
