"""Turns held-out scores into honest probabilities, and held-out distances into a limit."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ordomics.arrays import Floats

_LEAST_PROBABILITY = 1e-6
_MARGIN = 1.25  # New samples are less alike than those of one study.


def as_scores(probabilities: Floats) -> Floats:
    return np.log(probabilities + _LEAST_PROBABILITY)


def fit_sharpness(scores: Floats, y: np.ndarray, n_samples: int) -> float:
    """Temperature scaling, with classes weighted alike. It never changes the best label.

    ``scores`` may have several rows for each of the ``n_samples``.
    Half an imagined mistake is added (Jeffreys' prior), so that a few samples that were all
    called right do not promise certainty.
    """
    n_classes = scores.shape[1]
    doubt = 0.5 / (n_samples + 1)
    targets = np.where(y[:, None] == np.arange(n_classes), 1 - doubt, doubt / (n_classes - 1))
    targets /= np.bincount(y)[y, None]

    def loss(log_sharpness: float) -> float:
        return -float((targets * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x))


def calibrated(scores: Floats, sharpness: float) -> Floats:
    return softmax(sharpness * scores, axis=1)


def distance_limit(distances: Floats, usual_share: float = 0.95) -> float:
    """Past this a sample is unknown, given the distances of held-out samples."""
    place = min(int(np.ceil(usual_share * (len(distances) + 1))), len(distances))
    return max(_MARGIN * float(np.sort(distances)[place - 1]), 1e-9)
