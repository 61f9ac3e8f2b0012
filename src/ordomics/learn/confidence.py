"""From a model's scores to probabilities and calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ordomics.arrays import Floats
from ordomics.results.calls import Calls, Status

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

    def refusing_gaps(self, shares_missing: Floats, max_missing: float) -> "Assessment":
        return self.refusing(shares_missing > max_missing, _INCOMPLETE)

    def remarking(self, applies: np.ndarray | bool, remark: str) -> "Assessment":
        """A sample that has a remark keeps it."""
        return self._replace(remarks=np.where(applies & (self.remarks == ""), remark, self.remarks))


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


def decide(
    assessment: Assessment, samples: Sequence[str], classes: Sequence[str], threshold: float
) -> Calls:
    statuses: list[Status] = []
    remarks = []
    for probabilities, novelty, remark in zip(*assessment, strict=True):
        if not novelty <= 1:
            statuses.append("unknown")
            remarks.append(remark)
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
