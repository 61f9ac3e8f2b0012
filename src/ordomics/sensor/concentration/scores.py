"""How near estimates come to the known levels."""

from typing import Any

import numpy as np
from scipy import stats

from ordomics.arrays import Floats
from ordomics.results.concentrations import ACCEPTED
from ordomics.sensor.concentration.levels import Range

Scores = dict[str, Any]

_MIN_R2 = 0.1


def score_levels(known: Floats, bounds: Floats, statuses: np.ndarray, gases: np.ndarray) -> Scores:
    """``bounds`` has the estimates and their bounds in rows. Refused samples count too.

    R2 is against each gas's own mean. Gases differ in their levels, and that is no calibration.
    """
    (estimates, low, high), gases = bounds, np.unique(gases, return_inverse=True)[1]
    errors, means = estimates - known, np.bincount(gases, known) / np.bincount(gases)
    varies = any(np.ptp(known[gases == gas]) > 0 for gas in range(len(means)))
    relative = np.abs(errors[known > 0]) / known[known > 0]
    return {
        "n": len(known),
        "r2": float(1 - errors @ errors / ((known - means[gases]) ** 2).sum()) if varies else None,
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "median_relative_error": float(np.median(relative)) if len(relative) else None,
        "coverage": float(np.mean((low <= known) & (known <= high))),
        "accepted": float(np.mean(statuses == ACCEPTED)),
    }


def r2_of_positions(known: Floats, estimates: Floats, span: Range) -> float:
    """R2 on the range's own scale, which in a dilution series is logarithmic."""
    truth = span.position(known)
    return float(1 - np.mean((span.position(estimates) - truth) ** 2) / truth.var())


def is_useless(known: Floats, estimates: Floats, span: Range, n_independent: int) -> bool:
    """Whether held-out estimates beat the mean by little, or by no more than chance might."""
    r2, free = r2_of_positions(known, estimates, span), max(n_independent - 2, 1)
    t = stats.t.ppf(0.95, free)
    return bool(r2 <= max(_MIN_R2, t**2 / (t**2 + free)))
