"""The samples in which a switch-like bicluster is on.

An eigengene is a switch if two groups describe it far better than one. A long tail would pass for
a second group, so both descriptions may first bend the axis to take skew or heavy tails out. The
groups have any sizes, and one spread on the bent axis.
"""

from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats

METHODS = (
    "A bicluster was called a switch if two normal groups of samples fitted its eigengene clearly "
    "better than one, with both fits free to transform away skew or heavy tails."
)

_MIN_SAMPLES = 6
"""Fewer fall into two tight groups by chance."""
_MIN_GAIN = 7
"""In log likelihood. One normal or skewed group gains this much about once in 100."""
_MIN_MARGIN = 0.1
"""A flat distribution gains nothing on average, but its luck grows with the samples. So the gain
must also cover this share of the cost of saying which group each sample is in."""
_SHIFTS = np.geomspace(0.25, 256, 8)[:, None]
"""Of the logs that take out skew, in median distances from the end. The last is nearly straight."""
_WIDTHS = np.array([[1.5], [3], [6], [12]])
"""Of the arcsinh that draws in both tails, in median distances from the middle."""


class _Cut(NamedTuple):
    n_below: int
    is_clear: bool


def upper_group(eigengene: Floats) -> Flags:
    """The samples of the upper group, if the eigengene falls into two. Otherwise none.

    >>> upper_group(np.array([0.1, 9.0, 0, 0.2, 9.1, 0.15, 8.9, 0.05])).nonzero()[0].tolist()
    [1, 4, 6]
    >>> upper_group(np.arange(8.0) ** 2).any().item()
    False
    """
    levels = np.sort(eigengene[~np.isnan(eigengene)])
    cut = _best_cut(levels, 1) if len(levels) >= _MIN_SAMPLES else None
    if cut and cut.n_below in (1, len(levels) - 1):
        # One odd sample is no group, and must not hide one.
        levels = levels[1:] if cut.n_below == 1 else levels[:-1]
        cut = _best_cut(levels, 2)
    if cut and cut.is_clear:
        return eigengene >= levels[cut.n_below]
    return np.zeros(len(eigengene), bool)


def _best_cut(ascending: Floats, min_size: int) -> _Cut | None:
    n = len(ascending)
    sizes = np.arange(min_size, n - min_size + 1)
    sizes = sizes[ascending[sizes] > ascending[sizes - 1]]
    if not len(sizes):
        return None
    bent, log_slopes = _bent(ascending)
    bent -= bent.mean(axis=1, keepdims=True)
    total = np.square(bent).sum(axis=1, keepdims=True)
    between = bent.cumsum(axis=1)[:, sizes - 1] ** 2 * (n / sizes / (n - sizes))
    within = np.maximum(total - between, 1e-12 * total)
    costs = -sizes * np.log(sizes / n) - (n - sizes) * np.log1p(-sizes / n)
    as_one = (log_slopes - n / 2 * np.log(total)).max()
    gains = (log_slopes - n / 2 * np.log(within)).max(axis=0) - costs - as_one
    best = gains.argmax()
    return _Cut(int(sizes[best]), bool(gains[best] > _MIN_GAIN + _MIN_MARGIN * costs[best]))


def _bent(ascending: Floats) -> tuple[Floats, Floats]:
    """The levels on each bent axis, and the summed log slopes that make the fits comparable."""
    logs = []
    for distances in (ascending - ascending[0], ascending[-1] - ascending):
        # Cells with no count tie at the end. A sharp bend there would make a group of them.
        shifts = np.maximum(_SHIFTS, 2 * np.mean(distances == 0))
        logs.append(np.log(distances + shifts * np.median(distances[distances > 0])))
    centred = ascending - np.median(ascending)
    widths = _WIDTHS * np.median(np.abs(centred[centred != 0]))
    bent = np.vstack([logs[0], -logs[1], np.arcsinh(centred / widths)])
    return bent, -np.vstack([*logs, np.log(np.hypot(centred, widths))]).sum(axis=1, keepdims=True)
