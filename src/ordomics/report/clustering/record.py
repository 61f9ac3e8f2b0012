"""All that is shown of a clustering, in plain values that JSON can hold."""

from collections import Counter
from dataclasses import dataclass
from math import floor

SIGNIFICANCE = 0.05


def rounded_down(score: float) -> str:
    """So that only a perfect score reads as one.

    >>> rounded_down(0.999), rounded_down(0.29)
    ('0.99', '0.29')
    """
    return f"{floor(round(score * 100, 9)) / 100:.2f}"


@dataclass(frozen=True)
class Cut:
    n_clusters: int
    silhouette: float
    cloud_low: float
    """With `cloud_high`, the middle 90% of the silhouettes of data without clusters."""
    cloud_high: float
    p: float

    @property
    def beats_chance(self) -> bool:
        return self.p <= SIGNIFICANCE


@dataclass(frozen=True)
class Record:
    samples: list[str]
    labels: list[str] | None
    units: list[int]
    """From 0. Tables and figures count from 1."""
    clusters: list[int]
    scores: list[list[float]]
    """On the first two components."""
    explained: list[float]
    shape: list[int]
    positions: list[list[float]]
    u_matrix: list[float]
    merges: list[list[float]]
    cuts: list[Cut]
    adjusted_rand: float | None

    @property
    def n_clusters(self) -> int:
        return max(self.clusters)

    @property
    def sizes(self) -> list[int]:
        return [self.clusters.count(number) for number in range(1, self.n_clusters + 1)]

    @property
    def chosen(self) -> Cut | None:
        return {cut.n_clusters: cut for cut in self.cuts}.get(self.n_clusters)

    @property
    def structure(self) -> str:
        cut = self.chosen
        if cut is None or not cut.beats_chance:
            return "none"
        return "clear" if cut.silhouette > 0.5 else "moderate" if cut.silhouette > 0.25 else "weak"

    def contingency(self) -> dict[str, list[int]]:
        """Each label's samples in each cluster: the commonest label first, and no label last."""
        labels = self.labels or []
        totals, pairs = Counter(labels), Counter(zip(labels, self.clusters, strict=False))
        return {
            label: [pairs[label, number] for number in range(1, self.n_clusters + 1)]
            for label in sorted(totals, key=lambda label: (not label, -totals[label], label))
        }
