"""Binomial tails in logs, where the chances are far too small for floats."""

import math

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.opsm.kernels.jit import inlined, kernel


@inlined
def log_tail(least: int, trials: int, log_chance: float) -> float:
    """log P(at least ``least`` successes). At or below the mean, where P >= 1/2, it gives 0."""
    chance = math.exp(min(log_chance, 0.0))
    if least <= 0 or least <= trials * chance:
        return 0.0
    log_first = (
        math.lgamma(trials + 1)
        - math.lgamma(least + 1)
        - math.lgamma(trials - least + 1)
        + least * log_chance
        + (trials - least) * math.log1p(-chance)
    )
    odds, term, total = chance / (1 - chance), 1.0, 1.0
    for count in range(least, trials):
        term *= (trials - count) / (count + 1) * odds
        total += term
        if term < 1e-17 * total:
            break
    return log_first + math.log(total)


@kernel
def _fill_tails(least: NDArray[np.int64], trials: int, log_chance: Floats, tails: Floats) -> None:
    for index in range(len(tails)):
        tails[index] = log_tail(least[index], trials, log_chance[index])


def log_tails(least: NDArray[np.integer], trials: int, log_chance: Floats) -> Floats:
    tails = np.empty(len(least))
    _fill_tails(least.astype(np.int64), trials, log_chance, tails)
    return tails
