"""The method: samples go onto a map, its units merge into a tree, and the tree's cuts are tested.

Every method cuts even one round cloud into pieces, so a cut counts only if it beats such clouds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist

from ordomics.arrays import Floats
from ordomics.classify.networks import kohonen
from ordomics.classify.networks.kohonen import EPOCHS, RADIUS, Units
from ordomics.progress import Progress
from ordomics.results.clusters import Cut

N_COMPONENTS = 10

MAX_TRIED = 10
N_CLOUDS = 99
ALPHA = 0.05
# In standard deviations. The clusters' own axes are there for wide gaps, and would otherwise use up
# the error rate that overlapping subtypes need.
_AXES_HANDICAP = 1
_BLOCK_SAMPLES = 64  # The distances from so many stay in the processor's cache.


def most_variable(values: Floats, n_genes: int) -> Floats:
    return values[:, np.argsort(-values.var(axis=0), kind="stable")[:n_genes]]


def principal_scores(values: Floats) -> tuple[Floats, Floats]:
    """The samples' scores, and each component's share of the variance."""
    count = min(N_COMPONENTS, len(values) - 1, values.shape[1])
    left, lengths, axes = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    # The signs are arbitrary. As in scikit-learn, each axis's largest loading is made positive.
    signs = np.sign(axes[range(count), np.abs(axes[:count]).argmax(axis=1)])
    return left[:, :count] * lengths[:count] * signs, lengths[:count] ** 2 / (lengths**2).sum()


@dataclass(frozen=True)
class Tree:
    """A map with each sample's unit, and the tree that joins those units."""

    shape: tuple[int, int]
    positions: Floats
    weights: Floats
    units: Units
    merges: Floats
    """SciPy's linkage matrix, over the samples."""

    @property
    def n_occupied(self) -> int:
        return len(np.unique(self.units))

    def cut(self, n_clusters: int) -> Units:
        """Each sample's cluster, numbered from 1 by falling size, then by first sample."""
        # SciPy cuts by height, and tied heights would give fewer clusters.
        n_samples = len(self.units)
        roots = np.arange(2 * n_samples - n_clusters)
        roots[self.merges[: n_samples - n_clusters, :2].astype(np.intp)] = roots[n_samples:, None]
        for _ in range(n_samples.bit_length()):  # Each round doubles the steps up the tree.
            roots = roots[roots]
        _, firsts, found, sizes = np.unique_all(roots[:n_samples])
        return np.lexsort((firsts, -sizes)).argsort()[found] + 1


def grow_tree(scores: Floats) -> Tree:
    """Train a map on principal components, and merge its units by Ward's linkage."""
    positions = kohonen.hexagonal_positions(*(shape := kohonen.default_shape(len(scores))))
    axes = np.diag(scores.std(axis=0, ddof=1))[:2]
    weights = kohonen.train_map(scores, positions, axes, EPOCHS, RADIUS)
    units, sums = cdist(scores, weights).argmin(axis=1), np.zeros_like(weights)
    np.add.at(sums, units, scores)
    # With each sample at the mean of its unit, Ward's method goes on exactly as if the units had
    # been its first merges. No cluster then splits a unit.
    merges = linkage(sums[units] / np.bincount(units)[units, None], "ward")
    return Tree(shape, positions, weights, units, merges)


def evaluate_cuts(
    scores: Floats, tree: Tree, asked: int | None, seed: int, progress: Progress
) -> list[Cut]:
    """Compare each cut's silhouette with those of single Gaussian clouds of the same spread."""
    largest = min(MAX_TRIED, len(scores) // 2, tree.n_occupied)
    counts = sorted({*range(2, largest + 1), asked or 2})
    observed = _silhouettes(scores, tree, counts)
    clouds = _cloud_silhouettes(scores, counts, seed, progress)
    low, high = np.quantile(clouds[:, 0, :, 0], [0.05, 0.95], axis=0)
    columns = observed[0, :, 0], low, high, _p_values(observed, clouds)
    return [Cut(*row) for row in zip(counts, *(each.tolist() for each in columns), strict=True)]


def significant_cuts(cuts: Sequence[Cut]) -> list[Cut]:
    """The cuts that beat data without clusters."""
    return [cut for cut in cuts if cut.p <= ALPHA]


def best_count(cuts: Sequence[Cut]) -> int:
    """The number of clusters of the significant cut with the highest silhouette, or else 1."""
    significant = significant_cuts(cuts)
    return max(significant, key=lambda cut: cut.silhouette).n_clusters if significant else 1


def close_alternatives(cuts: Sequence[Cut], best: Cut) -> list[int]:
    """The other numbers of clusters whose silhouette is lower by less than chance moves it."""
    least = best.silhouette - (best.cloud_high - best.cloud_low) / 2
    others = (cut for cut in significant_cuts(cuts) if cut != best)
    return [cut.n_clusters for cut in others if cut.silhouette >= least]


def structure(cut: Cut | None) -> str:
    """How well a cut separates its clusters: "none", "weak", "moderate" or "clear"."""
    if cut is None or cut.p > ALPHA:
        return "none"
    return "clear" if cut.silhouette > 0.5 else "moderate" if cut.silhouette > 0.25 else "weak"


def adjusted_p(observed: Floats, clouds: Floats, handicaps: Floats | float = 0) -> Floats:
    """Each test is set against each cloud's best test, which corrects for trying several."""
    pooled = np.vstack([observed, clouds])
    excess = (pooled - pooled.mean(axis=0)) / np.maximum(pooled.std(axis=0), 1e-12) - handicaps
    return (excess.max(axis=1)[:, None] >= excess[0]).mean(axis=0)


def _p_values(observed: Floats, clouds: Floats) -> Floats:
    """A cut must beat the clouds in one of the two spaces, by both kinds of mean."""
    n_spaces, n_cuts, n_means = observed.shape
    # On this scale, silhouettes near 1 stand out as far as they are rare.
    strengths = -np.log(np.maximum(1 - np.array([observed, *clouds]), 1e-6))
    by_mean = strengths.reshape(len(strengths), -1, n_means).transpose(2, 0, 1)
    handicaps = np.repeat([0, _AXES_HANDICAP], n_cuts)
    p = np.max([adjusted_p(each[0], each[1:], handicaps) for each in by_mean], axis=0)
    return p.reshape(n_spaces, n_cuts).min(axis=0)


def distance_sums(points: Floats, members: Floats) -> Floats:
    """Each sample's summed distance to the members of each cluster. A pair is measured once."""
    sums = np.zeros(members.shape)
    for start in range(0, len(points), _BLOCK_SAMPLES):
        end = start + _BLOCK_SAMPLES
        distances = cdist(points[start:end], points[start:])
        sums[start:end] += distances @ members[start:]
        sums[end:] += distances[:, _BLOCK_SAMPLES:].T @ members[start:end]
    return sums


def mean_silhouettes(sums: Floats, members: Floats) -> tuple[float, float]:
    """The mean silhouette, and the same with each sample's capped at its next cluster's mean.

    The second is high only if both sides of a border are tight, which stray samples are not.
    Both arrays are samples x clusters, and ``members`` has a 1 at each sample's own.
    """
    # scikit-learn does not tell which cluster is next.
    samples, own, sizes = np.arange(len(sums)), members.argmax(axis=1), members.sum(axis=0)
    within = sums[samples, own] / np.maximum(sizes[own] - 1, 1)
    to_others = np.where(members, np.inf, sums / sizes)
    between = to_others[samples, nearest := to_others.argmin(axis=1)]
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-300)
    widths[sizes[own] == 1] = 0
    caps = (widths @ members / sizes)[nearest]
    return widths.mean(), np.minimum(widths, caps).mean()


def _silhouettes(scores: Floats, tree: Tree, counts: Sequence[int]) -> Floats:
    """Both means of each cut: on all components, and on the axes through its clusters' centres.

    On all components, noise in the other directions can hide even a wide gap.
    """
    cuts, overall, on_axes = [np.eye(count)[tree.cut(count) - 1] for count in counts], [], []
    # Every cluster is made of those of the last cut, so their sums serve all cuts.
    finest, centred = distance_sums(scores, cuts[-1]), scores - scores.mean(axis=0)
    for members in cuts:
        along = scores @ np.linalg.qr(centred.T @ members[:, 1:])[0]
        overall.append(mean_silhouettes(finest @ (cuts[-1].T @ members > 0), members))
        on_axes.append(mean_silhouettes(distance_sums(along, members), members))
    return np.array([overall, on_axes])


def _cloud_silhouettes(
    scores: Floats, counts: Sequence[int], seed: int, progress: Progress
) -> Floats:
    random = np.random.default_rng(seed)
    progress.start("Comparing with data that have no clusters")
    rows = []
    for _ in range(N_CLOUDS):
        # Like the scores, a cloud has exactly these variances and no correlation.
        draws = random.normal(size=scores.shape)
        cloud = np.linalg.qr(draws - draws.mean(axis=0))[0] * np.linalg.norm(scores, axis=0)
        rows.append(_silhouettes(cloud, grow_tree(cloud), counts))
        progress.advance(1 / N_CLOUDS)
    return np.array(rows)
