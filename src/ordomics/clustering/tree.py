"""The method: samples go onto a map, its units merge into a tree, and the tree's cuts are tested.

Every method cuts even one round cloud into pieces, so a cut counts only if it beats such clouds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from ordomics.arrays import Floats
from ordomics.classify.networks.som import SelfOrganizingMap, Units
from ordomics.progress import Progress
from ordomics.results.clusters import Cut

N_COMPONENTS = 10

MAX_TRIED = 10
N_CLOUDS = 99
ALPHA = 0.05


def principal_scores(values: Floats, n_genes: int) -> tuple[Floats, Floats]:
    """Scores on the most variable genes, and each component's share of those genes' variance."""
    kept = values[:, np.argsort(-values.var(axis=0), kind="stable")[:n_genes]]
    pca = PCA(min(N_COMPONENTS, len(kept) - 1, n_genes), svd_solver="full")
    return pca.fit_transform(kept), pca.explained_variance_ratio_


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
    columns = observed, *np.quantile(clouds, [0.05, 0.95], axis=0), adjusted_p(observed, clouds)
    return [Cut(*row) for row in zip(counts, *(each.tolist() for each in columns), strict=True)]


def significant_cuts(cuts: Sequence[Cut]) -> list[Cut]:
    """The cuts that beat data without clusters."""
    return [cut for cut in cuts if cut.p <= ALPHA]


def best_count(cuts: Sequence[Cut]) -> int:
    """The number of clusters of the significant cut with the highest silhouette, or else 1."""
    significant = significant_cuts(cuts)
    return max(significant, key=lambda cut: cut.silhouette).n_clusters if significant else 1


def close_rivals(cuts: Sequence[Cut], best: Cut) -> list[int]:
    """The other numbers of clusters whose silhouette is lower by less than chance moves it."""
    least = best.silhouette - (best.cloud_high - best.cloud_low) / 2
    others = (cut for cut in significant_cuts(cuts) if cut != best)
    return [cut.n_clusters for cut in others if cut.silhouette >= least]


def structure(cut: Cut | None) -> str:
    """How well a cut separates its clusters: "none", "weak", "moderate" or "clear"."""
    if cut is None or cut.p > ALPHA:
        return "none"
    return "clear" if cut.silhouette > 0.5 else "moderate" if cut.silhouette > 0.25 else "weak"


def adjusted_p(observed: Floats, clouds: Floats) -> Floats:
    """Each cut is set against each cloud's best cut, which corrects for trying several."""
    pooled = np.vstack([observed, clouds])
    excess = (pooled - pooled.mean(axis=0)) / np.maximum(pooled.std(axis=0), 1e-12)
    return (excess.max(axis=1)[:, None] >= excess[0]).mean(axis=0)


def _silhouettes(scores: Floats, tree: Tree, counts: Sequence[int]) -> Floats:
    distances = cdist(scores, scores)
    return np.array(
        [silhouette_score(distances, tree.cut(count), metric="precomputed") for count in counts]
    )


def _cloud_silhouettes(
    scores: Floats, counts: Sequence[int], seed: int, progress: Progress
) -> Floats:
    random = np.random.default_rng(seed)
    progress.start("Comparing with data that have no clusters")
    rows = []
    for _ in range(N_CLOUDS):
        cloud = random.normal(scale=scores.std(axis=0, ddof=1), size=scores.shape)
        rows.append(_silhouettes(cloud, grow_tree(cloud), counts))
        progress.advance(1 / N_CLOUDS)
    return np.array(rows)
