"""The samples in which a switch-like bicluster is on."""

import numpy as np

from ordomics.arrays import Floats, Ints

_MIN_EXPLAINED = 0.8


def switched_on(eigengene: Floats) -> Ints:
    """The samples of the upper group, if the eigengene falls into two. Otherwise none."""
    ranking = np.argsort(eigengene, kind="stable")[: np.count_nonzero(~np.isnan(eigengene))]
    if (n := len(ranking)) < 4:
        return ranking[:0]
    levels, sizes = eigengene[ranking] - eigengene[ranking].mean(), np.arange(1, n)
    between = np.cumsum(levels)[:-1] ** 2 * n / (sizes * (n - sizes))
    is_switch = between.max() > _MIN_EXPLAINED * (levels @ levels)
    return np.sort(ranking[between.argmax() + 1 :]) if is_switch else ranking[:0]
