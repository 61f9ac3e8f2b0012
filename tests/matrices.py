"""Seeded, awkward matrices and options for property tests."""

import numpy as np


def awkward(random, n_rows, n_cols):
    """One-decimal values with a shared trend, ties, holes, infinities and odd rows."""
    trend = random.normal(size=n_cols) * random.choice([0, 1, 3])
    values = trend * random.choice([-1, 1, 1], (n_rows, 1)) + random.normal(size=(n_rows, n_cols))
    values = np.round(values * random.choice([0.2, 1, 30]), 1)
    for special in (np.nan, np.inf, -np.inf):
        values[random.random(values.shape) < random.choice([0, 0, 0.08])] = special
    for replacement in (1.5, np.nan, values[0]):
        if random.random() < 0.3:
            values[random.integers(n_rows)] = replacement
    return values


def step_options(random):
    options = [{}, {}, {"ties": "break"}, {"min_gap": 0.1}, {"min_gap": 0.3}][random.integers(5)]
    missing = "zero" if random.random() < 0.25 else "skip"
    return options | {"mirror": bool(random.integers(2)), "missing": missing}


def positions(bicluster, *fields):
    """An array's rows and columns are named by their positions."""
    return tuple(tuple(map(int, getattr(bicluster, field))) for field in fields)
