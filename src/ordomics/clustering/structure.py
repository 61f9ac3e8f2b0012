"""How many clusters there are, if any. Every method cuts even one round cloud into pieces."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from ordomics.arrays import Floats
from ordomics.clustering.grouping import Tree, grow_tree
from ordomics.progress import Progress
from ordomics.report.clustering.record import Cut

MOST_TRIED = 10
N_CLOUDS = 99


def judge_cuts(
    scores: Floats, tree: Tree, asked: int | None, seed: int, progress: Progress
) -> list[Cut]:
    """Compare each cut's silhouette with those of single Gaussian clouds of the same spread."""
    most = min(MOST_TRIED, len(scores) // 2, tree.n_occupied)
    counts = sorted({*range(2, most + 1), asked or 2})
    observed = _silhouettes(scores, tree, counts)
    clouds = _cloud_silhouettes(scores, counts, seed, progress)
    columns = observed, *np.quantile(clouds, [0.05, 0.95], axis=0), adjusted_p(observed, clouds)
    return [Cut(*row) for row in zip(counts, *(each.tolist() for each in columns), strict=True)]


def best_count(cuts: Sequence[Cut]) -> int:
    convincing = [cut for cut in cuts if cut.beats_chance]
    return max(convincing, key=lambda cut: cut.silhouette).n_clusters if convincing else 1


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
