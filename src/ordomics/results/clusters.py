"""The content of ``clustering.json``, from which the tables and figures of `cluster` are drawn."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cut:
    """One number of clusters, with its mean silhouette and the evidence that it beats chance."""

    n_clusters: int
    silhouette: float
    cloud_low: float
    """From this to `cloud_high` lie the middle 90% of the silhouettes of data without clusters."""
    cloud_high: float
    p: float


@dataclass(frozen=True)
class SampleClusters:
    """The samples' clusters, with the map, the tree and the cuts behind them, as plain values."""

    samples: list[str]
    labels: list[str] | None
    units: list[int]
    """Each sample's unit of the map, from 0. Tables and figures count from 1."""
    clusters: list[int]
    scores: list[list[float]]
    """Each sample's scores on the first two principal components."""
    explained: list[float]
    shape: list[int]
    positions: list[list[float]]
    u_matrix: list[float]
    merges: list[list[float]]
    cuts: list[Cut]
    adjusted_rand: float | None
    outliers: list[str] = field(default_factory=list)

    @property
    def n_clusters(self) -> int:
        return max(self.clusters)

    @property
    def sizes(self) -> list[int]:
        return [self.clusters.count(number) for number in range(1, self.n_clusters + 1)]

    @property
    def chosen(self) -> Cut | None:
        """The cut that made the clusters. There is none if the samples were left as one."""
        return {cut.n_clusters: cut for cut in self.cuts}.get(self.n_clusters)

    def contingency(self) -> dict[str, list[int]]:
        """Each label's samples in each cluster: the commonest label first, and no label last."""
        labels = self.labels or []
        totals, pairs = Counter(labels), Counter(zip(labels, self.clusters, strict=False))
        return {
            label: [pairs[label, number] for number in range(1, self.n_clusters + 1)]
            for label in sorted(totals, key=lambda label: (not label, -totals[label], label))
        }
