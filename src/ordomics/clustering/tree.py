"""The method: samples go onto a map, its units merge into a tree, and the tree's cuts are tested.

Every method cuts even one round cloud into pieces, so a cut counts only if it beats such clouds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from ordomics.arrays import Floats
from ordomics.classify.networks.som import SelfOrganizingMap, Units
from ordomics.progress import Progress
from ordomics.results.clusters import Cut

N_COMPONENTS = 10

MAX_TRIED = 10
N_CLOUDS = 99
ALPHA = 0.05
# In standard deviations. The clusters' own axes are there for wide gaps, and would otherwise use up
# the error rate that overlapping subtypes need.
_AXES_HANDICAP = 1


def most_variable(values: Floats, n_genes: int) -> Floats:
    return values[:, np.argsort(-values.var(axis=0), kind="stable")[:n_genes]]


def principal_scores(values: Floats) -> tuple[Floats, Floats]:
    """The samples' scores, and each component's share of the variance."""
    pca = PCA(min(N_COMPONENTS, len(values) - 1, values.shape[1]), svd_solver="full")
    return pca.fit_transform(values), pca.explained_variance_ratio_


@dataclass(frozen=True)
class Tree:
    """A map with each sample's unit, and the tree that joins those units."""

    som: SelfOrganizingMap
    units: Units
    merges: Floats
    """SciPy's linkage matrix, over the samples."""

    @property
    def n_occupied(self) -> int:
        return int(np.count_nonzero(self.som.hits_))

    def cut(self, n_clusters: int) -> Units:
        """Each sample's cluster, numbered from 1 by falling size, then by first sample."""
        ranked = self.merges.copy()
        ranked[:, 2] = np.arange(len(ranked))  # Tied heights would give fewer clusters.
        found = fcluster(ranked, n_clusters, "maxclust")
        _, firsts, sizes = np.unique(found, return_index=True, return_counts=True)
        return np.lexsort((firsts, -sizes)).argsort()[found - 1] + 1


def grow_tree(scores: Floats) -> Tree:
    """Train a map on the scores, and merge its units by Ward's linkage."""
    som = SelfOrganizingMap().fit(scores)
    units = som.predict(scores)
    sums = np.zeros_like(som.weights_)
    np.add.at(sums, units, scores)
    # With each sample at the mean of its unit, Ward's method goes on exactly as if the units had
    # been its first merges. No cluster then splits a unit.
    return Tree(som, units, linkage(sums[units] / som.hits_[units, None], "ward"))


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


def mean_silhouettes(distances: Floats, clusters: Units) -> tuple[float, float]:
    """The mean silhouette, and the same with each sample's capped at its next cluster's mean.

    The second is high only if both sides of a border are tight, which stray samples are not.
    """
    # scikit-learn does not tell which cluster is next.
    samples, own = np.arange(len(clusters)), clusters - 1
    members = np.eye(clusters.max())[own]
    sizes, sums = members.sum(axis=0), distances @ members
    within = sums[samples, own] / np.maximum(sizes[own] - 1, 1)
    to_others = np.where(members, np.inf, sums / sizes)
    between = to_others.min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-300)
    widths[sizes[own] == 1] = 0
    caps = (widths @ members / sizes)[to_others.argmin(axis=1)]
    return widths.mean(), np.minimum(widths, caps).mean()


def _silhouettes(scores: Floats, tree: Tree, counts: Sequence[int]) -> Floats:
    """Both means of each cut: on all components, and on the axes through its clusters' centres.

    On all components, noise in the other directions can hide even a wide gap.
    """
    distances, overall, on_axes = cdist(scores, scores), [], []
    for clusters in map(tree.cut, counts):
        sums = np.eye(clusters.max())[clusters - 1].T @ (scores - scores.mean(axis=0))
        along = scores @ np.linalg.qr(sums[1:].T)[0]
        overall.append(mean_silhouettes(distances, clusters))
        on_axes.append(mean_silhouettes(cdist(along, along), clusters))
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
