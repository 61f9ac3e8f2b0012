"""Simulated experiments of two groups in which no gene differs, but something else does."""

import numpy as np
import pandas as pd


def _counts(random, n_genes, dispersions, depths):
    means = np.exp(random.normal(5.5, 1.2, (n_genes, 1))) * depths
    shapes = 1 / (dispersions * random.lognormal(0, 0.4, (n_genes, 1)))
    return random.poisson(random.gamma(shapes, means / shapes)).astype(float)


def _panel(random, n_genes, fractions):
    depths = np.repeat([1, 2], 4) * random.lognormal(0, 0.15, 8)
    counts = _counts(random, n_genes, 0.03, depths)
    return counts * random.uniform(1 - fractions, 1 + fractions, counts.shape), (4, 4)


def _noisy(random, sizes, ratio):
    dispersions = np.repeat([0.02] * (len(sizes) - 1) + [0.02 * ratio], sizes)
    return _counts(random, 1500, dispersions, random.lognormal(0, 0.2, sum(sizes))), sizes


def proteins(random, softness=0.0, dropout=0.0, loading=-1.0):
    """Logs with 0 for what was not detected. The second group was loaded lower."""
    spreads = 0.3 * random.lognormal(0, 0.3, (1500, 1))
    logs = random.normal(25, 2, (1500, 1)) + spreads * random.normal(size=(1500, 10))
    logs += np.repeat([0, loading], 5)
    is_lost = logs < 23 + softness * random.logistic(size=logs.shape)
    return np.where(is_lost | (random.random(logs.shape) < dropout), 0, logs), (5, 5)


KINDS = {
    "40 counted genes, one group twice as deep": lambda random: _panel(random, 40, 0),
    "150 estimated genes, the same": lambda random: _panel(random, 150, 0.03),
    "4 samples, 6 times as noisy as 20": lambda random: _noisy(random, (20, 4), 6),
    "3 samples, twice as noisy as 12": lambda random: _noisy(random, (12, 3), 2),
    "One of 4 groups of 4, 6 times as noisy": lambda random: _noisy(random, (4, 4, 4, 4), 6),
    "A sharp detection limit, and half the load": proteins,
    "A soft limit, and half the load": lambda random: proteins(random, 0.7),
    "A third of the values lost at random": lambda random: proteins(random, 0.3, 0.33),
}


def null_experiment(kind: str, seed: int) -> tuple[np.ndarray, pd.DataFrame]:
    values, sizes = KINDS[kind](np.random.default_rng(seed))
    groups = np.repeat([*"abcd"[: len(sizes)]], sizes)
    return values, pd.DataFrame({"sample": range(len(groups)), "group": groups})
