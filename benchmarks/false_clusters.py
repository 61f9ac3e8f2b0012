"""How often `cluster` finds groups in simulated data that have none."""

import numpy as np

from benchmarks.measure import print_header, print_row
from ordomics import cluster

N_GENES = 1500
KINDS = (
    "depth",
    "two depths",
    "two depths, log-CPM",
    "spread",
    "heavy tails",
    "outlier",
    "factors and spread",
    "factors scaled by spread",
)


def simulate(kind, n_samples, seed):
    """Genes x samples without groups. Depths and spreads vary threefold."""
    random = np.random.default_rng(seed)
    shape = N_GENES, n_samples
    if "depth" in kind:
        depths = 3.0 ** (random.random(n_samples) if kind == "depth" else np.arange(n_samples) % 2)
        means = random.lognormal(2, 1.5, (N_GENES, 1)) * depths
        counts = random.poisson(means * random.gamma(10, 0.1, shape))
        return np.log2((counts + 0.5) / counts.sum(axis=0) * 1e6) if "CPM" in kind else counts
    noise = random.standard_t(3, shape) / 2 if kind == "heavy tails" else random.normal(size=shape)
    spreads = random.uniform(0.5, 1.5, n_samples) if "spread" in kind else 1
    noise *= spreads
    if "factors" in kind:
        scores = random.normal(size=(3, n_samples)) * (spreads if "scaled" in kind else 1)
        noise += 0.4 * random.normal(size=(N_GENES, 3)) @ scores
    if kind == "outlier":
        noise[: N_GENES // 4, 0] += random.choice([-5, 5], N_GENES // 4)
    return random.normal(8, 2, (N_GENES, 1)) + noise


def count_false_clusters(sizes=(12, 40), seeds=range(200, 260)):
    print_header(f"Runs of {len(seeds)} with clusters", *(f"{size} samples" for size in sizes))
    for kind in KINDS:
        runs = (
            [cluster(simulate(kind, size, seed), report=False, seed=seed) for seed in seeds]
            for size in sizes
        )
        print_row([kind, *(sum(each.run["n_clusters"] > 1 for each in row) for row in runs)])


if __name__ == "__main__":
    count_false_clusters()
