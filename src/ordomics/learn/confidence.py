"""From a model's scores and distances to probabilities, novelty and calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ordomics.arrays import Floats
from ordomics.results.calls import Calls, Status

MARGIN = 1.25
"""Limits are this much wider than held-out samples need, which are all of one study."""

_MIN_PROBABILITY = 1e-6
_INCOMPLETE = "Too many of the model's features are missing in this sample."


class Assessment(NamedTuple):
    """What a fitted model makes of each sample, whatever the threshold."""

    probabilities: Floats
    novelty: Floats
    """Above 1 a sample is unknown. So it is at NaN, for a reason that is no distance."""
    remarks: np.ndarray
    """For each sample, why it is unknown or how it was called. Mostly empty."""

    def refusing(self, is_refused: np.ndarray, reason: str) -> "Assessment":
        return self._replace(
            novelty=np.where(is_refused, np.nan, self.novelty),
            remarks=np.where(is_refused, reason, self.remarks),
        )

    def refusing_gaps(self, needed: Floats, max_missing: float) -> "Assessment":
        """``needed`` has each sample's values of the features that the model rests on."""
        return self.refusing((~np.isfinite(needed)).mean(axis=1) > max_missing, _INCOMPLETE)


def as_scores(probabilities: Floats) -> Floats:
    return np.log(probabilities + _MIN_PROBABILITY)


def fit_inverse_temperature(scores: Floats, y: np.ndarray, n_samples: int) -> float:
    """Temperature scaling, with classes weighted alike. It never changes the best label.

    ``scores`` may have several rows for each of the ``n_samples``.
    Half an imagined mistake is added (Jeffreys' prior), so that a few samples that were all
    called right do not promise certainty.
    """
    n_classes = scores.shape[1]
    doubt = 0.5 / (n_samples + 1)
    targets = np.where(y[:, None] == np.arange(n_classes), 1 - doubt, doubt / (n_classes - 1))
    targets /= np.bincount(y)[y, None]

    def loss(log_factor: float) -> float:
        return -float((targets * log_softmax(np.exp(log_factor) * scores, axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x))


def to_probabilities(scores: Floats, inverse_temperature: float = 1.0) -> Floats:
    return softmax(inverse_temperature * scores, axis=1)


def distance_limit(distances: Floats, usual_share: float = 0.95) -> float:
    """Past this distance a sample is unknown, given the distances of held-out samples."""
    place = min(int(np.ceil(usual_share * (len(distances) + 1))), len(distances))
    return max(MARGIN * float(np.sort(distances)[place - 1]), 1e-9)


def decide(
    assessment: Assessment, samples: Sequence[str], classes: Sequence[str], threshold: float
) -> Calls:
    statuses: list[Status] = []
    remarks = []
    for probabilities, novelty, remark in zip(*assessment, strict=True):
        if not novelty <= 1:
            statuses.append("unknown")
            remarks.append(remark or "Unlike the training samples.")
        elif probabilities.max() > threshold:
            statuses.append("accepted")
            remarks.append(remark)
        else:
            statuses.append("uncertain")
            remarks.append(f"No class is probable enough. {remark}".strip())
    return Calls(
        tuple(samples),
        tuple(classes),
        assessment.probabilities,
        tuple(statuses),
        assessment.novelty,
        tuple(remarks),
    )
