"""Ben-Dor's bound on the chance of finding so large a bicluster in noise."""

import math

import numpy as np

from ordomics.arrays import Floats
from ordomics.opsm.kernels.chance import log_tails
from ordomics.opsm.kernels.found import Found


def log_factorials(most: int) -> Floats:
    return np.array([math.lgamma(count + 1) for count in range(most + 1)])


def log_uniform_bound(found: Found, shape: tuple[int, int], *, mirror: bool) -> Floats:
    """The number of orders of k columns, times the binomial tail at 1/k! (2/k! with mirror)."""
    all_rows, all_cols = shape
    log_factorial = log_factorials(all_cols)
    shapes, shape_of = np.unique(
        found.n_rows * np.int64(all_cols + 1) + found.n_cols, return_inverse=True
    )
    rows, cols = np.divmod(shapes, all_cols + 1)
    log_orders = log_factorial[all_cols] - log_factorial[all_cols - cols]
    log_tail = log_tails(rows, all_rows, mirror * math.log(2) - log_factorial[cols])
    return (log_orders + log_tail)[shape_of]
