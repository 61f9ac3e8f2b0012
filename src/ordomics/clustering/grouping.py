"""Samples onto a map, and the map's units into clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.decomposition import PCA

from ordomics.arrays import Floats
from ordomics.classify.networks.som import SelfOrganizingMap, Units

COMPONENTS = 10


def principal_scores(values: Floats, n_genes: int) -> tuple[Floats, Floats]:
    """Scores on the most variable genes, and each component's share of those genes' variance."""
    kept = values[:, np.argsort(-values.var(axis=0), kind="stable")[:n_genes]]
    pca = PCA(min(COMPONENTS, len(kept) - 1, n_genes), svd_solver="full")
    return pca.fit_transform(kept), pca.explained_variance_ratio_


@dataclass(frozen=True)
class Tree:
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
    som = SelfOrganizingMap().fit(scores)
    units = som.predict(scores)
    sums = np.zeros_like(som.weights_)
    np.add.at(sums, units, scores)
    # With each sample at the mean of its unit, Ward's method goes on exactly as if the units had
    # been its first merges. No cluster then splits a unit.
    return Tree(som, units, linkage(sums[units] / som.hits_[units, None], "ward"))
