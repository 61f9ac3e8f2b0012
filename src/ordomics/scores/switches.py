"""The samples in which a switch-like bicluster is on.

An eigengene is a switch if a mixture of two normal groups describes it better than one group does,
and the two hardly overlap. A long tail or a flat top would pass for a second group, so the axis may
first be bent to take that out. Geneticists call this commingling analysis. The groups have one
spread on the bent axis, or the cells with no count would always make a tight group of their own.
"""

import numpy as np

from ordomics.arrays import Flags, Floats

METHODS = (
    "A bicluster was called a switch if a mixture of two normal groups of samples, which hardly "
    "overlapped, fitted its eigengene clearly better than one group. Both fits were free to "
    "transform away skew, and heavy or light tails."
)

_MIN_SAMPLES = 6
"""Fewer fall into two tight groups by chance."""
_MIN_GAIN = 6.5
"""In log likelihood. One skewed or heavy-tailed group gains this much once or twice in 100."""
_MAX_ERRORS = 0.15
"""The samples to be expected on the wrong side of the cut, as a share of the smaller group."""
_SHIFTS = np.geomspace(0.25, 256, 8)[:, None]
"""Of the logs that take out skew, in median distances from the end. The last is nearly straight."""
_WIDTHS = np.array([[1.5], [3], [6], [12]])
"""Of the arcsinh that draws in both tails, in median distances from the middle."""
_PADS = np.array([[0.05], [0.25]])
"""Of the logit that draws out both tails, in ranges."""
_ROUNDS = 20
_MAX_POINTS = 300


def upper_group(eigengene: Floats) -> Flags:
    """The samples of the upper group, if the eigengene falls into two. Otherwise none.

    >>> upper_group(np.array([0.1, 9.0, 0, 0.2, 9.1, 0.15, 8.9, 0.05])).nonzero()[0].tolist()
    [1, 4, 6]
    >>> upper_group(np.arange(8.0) ** 2).any().item()
    False
    """
    levels = np.sort(eigengene[~np.isnan(eigengene)])
    n_below = _clear_cut(levels) if len(levels) >= _MIN_SAMPLES else 0
    if n_below and n_below in (1, len(levels) - 1):
        # One odd sample is no group, and must not hide one.
        levels = levels[1:] if n_below == 1 else levels[:-1]
        n_below = _clear_cut(levels)
    if 1 < n_below < len(levels) - 1:
        return eigengene >= levels[n_below]
    return np.zeros(len(eigengene), bool)


def _clear_cut(ascending: Floats) -> int:
    """The size of the lower group, in the best of the mixtures that are clear. 0 if none is."""
    n = len(ascending)
    sizes = np.flatnonzero(ascending[1:] > ascending[:-1]) + 1
    if not len(sizes):
        return 0
    bent, log_slopes = _bent(ascending)
    # Each axis starts from its best cut into groups of any sizes, and from that of like sizes.
    between = bent.cumsum(axis=1)[:, sizes - 1] ** 2 / sizes / (n - sizes)
    fits = -n / 2 * np.log(np.maximum(1 - between, 1e-12))
    costs = -sizes * np.log(sizes / n) - (n - sizes) * np.log1p(-sizes / n)
    starts = sizes[np.append((fits - costs).argmax(axis=1), fits.argmax(axis=1))]
    is_new = starts != np.append(np.zeros(len(bent)), starts[: len(bent)])
    axes, starts = np.flatnonzero(is_new) % len(bent), starts[is_new]
    bent, log_slopes = bent[axes], log_slopes[axes]
    # Many cells are fitted in runs, which are shortest at the ends, where rare types lie.
    edges = np.unique((n * np.sin(np.linspace(0, np.pi / 2, _MAX_POINTS)) ** 2).round().astype(int))
    places, counts = (edges[1:] + edges[:-1]) // 2, np.diff(edges).astype(np.float64)
    points = bent[:, places]
    groups, is_upper = _fitted(points, counts, 1.0 * (places >= starts[:, None]))
    low, high = _log_densities(points, groups)
    gains = log_slopes + np.logaddexp(low, high) @ counts - (log_slopes.max() - n / 2)
    errors, n_upper = np.minimum(is_upper, 1 - is_upper) @ counts, is_upper @ counts
    is_clear = (gains > _MIN_GAIN) & (errors < _MAX_ERRORS * np.minimum(n_upper, n - n_upper))
    if not is_clear.any():
        return 0
    # With each sample in one group only, the fit favours groups that lie well apart.
    best = np.where(is_clear, log_slopes + np.maximum(low, high) @ counts, -np.inf).argmax()
    low, high = _log_densities(bent[best], groups[:, :, best])
    return int(np.count_nonzero(low > high))


def _fitted(points: Floats, counts: Floats, is_upper: Floats) -> tuple[Floats, Floats]:
    """Fit two groups to each line by expectation-maximisation.

    Returns their shares, means and common variance, and each point's chance of the upper one.
    """
    n, totals, squares = counts.sum(), points @ counts, np.square(points) @ counts
    for _ in range(_ROUNDS):
        n_upper, total = is_upper @ counts, (is_upper * points) @ counts
        sizes = np.array([n - n_upper, n_upper]) + 1e-9
        low, high = means = np.array([totals - total, total]) / sizes
        variances = np.maximum((squares - low * (totals - total) - high * total) / n, 1e-12)
        # With one variance, the log odds of the lower group are a straight line.
        odds = (points - (low + high)[:, None] / 2) * ((low - high) / variances)[:, None]
        odds += np.log(sizes[0] / sizes[1])[:, None]
        # In single precision, NumPy takes many of these at once.
        is_upper[:] = 1 / (1 + np.exp(np.minimum(odds, 80), dtype=np.float32))
    return np.array([sizes / n, means, [variances, variances]])[..., None], is_upper


def _log_densities(points: Floats, groups: Floats) -> Floats:
    shares, means, variances = groups
    return np.log(shares / np.sqrt(variances)) - (points - means) ** 2 / (2 * variances)


def _bent(ascending: Floats) -> tuple[Floats, Floats]:
    """The standardised levels on each bent axis, and the log slopes that make fits comparable."""
    ends, logs = (ascending - ascending[0], ascending[-1] - ascending), []
    for distances in ends:
        # Cells with no count tie at the end. A sharp bend there would make a group of them.
        shifts = np.maximum(_SHIFTS, 2 * np.mean(distances == 0))
        logs.append(np.log(distances + shifts * np.median(distances[distances > 0])))
    centred = ascending - np.median(ascending)
    widths = _WIDTHS * np.median(np.abs(centred[centred != 0]))
    low, high = (each + _PADS * ends[0][-1] for each in ends)
    bent = np.vstack([logs[0], -logs[1], np.arcsinh(centred / widths), np.log(low / high)])
    log_slopes = np.vstack(
        [-logs[0], -logs[1], -np.log(np.hypot(centred, widths)), np.log(1 / low + 1 / high)]
    )
    spreads = bent.std(axis=1, keepdims=True)
    bent = (bent - bent.mean(axis=1, keepdims=True)) / spreads
    return bent, (log_slopes - np.log(spreads)).sum(axis=1)
