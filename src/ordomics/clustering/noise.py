"""What sets single samples apart: their own noise, and being an outlier.

Among many genes, a sample that is a little noisier than the rest takes a principal component for
itself, and any tree then cuts it off. Shallow libraries and heavy tails do just that.
"""

import numpy as np
from scipy.linalg import orth

from ordomics.arrays import Floats, row_blocks, row_medians
from ordomics.stats import ranked

# With fewer genes, a sample's noise cannot be told from its place among the others.
MIN_GENES = 20
_MAX_VARIANCE_GAIN = 5
_OUTLIER_RATIO = 1.4
_TREND_DEGREE = 4
_MIN_SIGNAL_TO_NOISE = 3


def squared_distances(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    products = centred @ centred.T
    return np.maximum(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products, 0)


def gene_levels(values: Floats) -> Floats:
    return np.concatenate([row_medians(block) for block in row_blocks(values.T)])


def has_levels(values: Floats, levels: Floats) -> bool:
    """Whether genes differ enough in level that their levels do not just mirror the groups."""
    return bool(levels.var() > 2 * values.var(axis=0).mean())


def remove_level_trend(values: Floats, levels: Floats) -> Floats:
    """Take out each sample's smooth trend along the genes' levels, as loess normalisation does.

    Depth leaves such a trend in logs of counts, since it shifts the faint genes most.
    """
    places = (ranked(levels).leads + 1) / len(levels)  # From -1 to 1.
    trends = orth(np.polynomial.legendre.legvander(places, _TREND_DEGREE))
    return values - (values - values.mean(axis=0)) @ trends @ trends.T


def clip_spikes(values: Floats) -> Floats:
    """Keep each gene's extremes within two standard deviations of its other values.

    A value that one sample alone reaches says nothing of groups, but can steer a component.
    """
    others = np.sort(values, axis=0)[1:-1]
    margins = 2 * others.std(axis=0)
    # Where all the others are equal, there is nothing to measure a spike by.
    return values.clip(others[0] - margins, others[-1] + margins) if margins.any() else values


def equalise_noise(values: Floats) -> Floats:
    """Give each sample the median noise. Its place on the strong components stays as it is."""
    if values.shape[1] < MIN_GENES:
        return values
    distances = squared_distances(values)
    variances = own_variances(distances, 0)
    if (usual := np.median(variances)) <= 1e-9 * distances.mean():
        return values
    # A sample that was measured twice shares its noise with its copy.
    least = usual / _MAX_VARIANCE_GAIN
    variances = np.where(variances < least, own_variances(distances, 1), variances).clip(least)
    centre = np.average(values, axis=0, weights=1 / variances)
    departures, gains = values - centre, np.sqrt(usual / variances)[:, None]
    scaled = departures * gains
    _, spreads, axes = np.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)
    # This is the largest spread that noise alone gives a component (Marchenko and Pastur).
    edge = np.sqrt(usual) * (1 + np.sqrt(len(values) / values.shape[1]))
    strong = axes[spreads**2 > _MIN_SIGNAL_TO_NOISE * edge**2]
    shared = departures @ strong.T @ strong
    return centre + shared + (departures - shared) * gains


def own_variances(distances: Floats, n_skipped: int) -> Floats:
    """The part of its squared distances that each sample shares with none of its neighbours.

    For neighbours j and k of i, the product of i - j and i - k keeps only what is i's own.
    """
    samples = np.arange(len(distances))[:, None]
    neighbours = _neighbours(distances)[:, n_skipped : n_skipped + 4]
    j, k = neighbours[:, :1], neighbours[:, 1:]
    return np.median(distances[samples, j] + distances[samples, k] - distances[j, k], axis=1) / 2


def find_outliers(values: Floats) -> list[int]:
    """The few samples that are much further from their nearest neighbour than the others are."""
    distances = np.sqrt(squared_distances(values))
    nearest = distances[np.arange(len(values)), _neighbours(distances)[:, 0]]
    usual = np.sort(nearest)[-1 - max(1, len(values) // 10)]
    # With few genes, neighbours are so close that any sample at the edge would stand out.
    close_pair = np.quantile(distances[np.triu_indices(len(values), 1)], 0.25)
    return np.flatnonzero(nearest > _OUTLIER_RATIO * max(usual, close_pair)).tolist()


def _neighbours(distances: Floats) -> np.ndarray:
    """The other samples, from the nearest on."""
    return np.argsort(distances - np.eye(len(distances)), axis=1, kind="stable")[:, 1:]
