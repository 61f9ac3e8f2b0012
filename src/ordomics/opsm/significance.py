"""Ben-Dor's bound on the chance of finding so large a bicluster in noise."""

import math

import numpy as np

from ordomics.opsm.kernels.binomial import Floats, log_tails
from ordomics.opsm.kernels.found import Ints


def log10_uniform_bound(
    n_rows: Ints, n_cols: Ints, shape: tuple[int, int], *, mirror: bool
) -> Floats:
    """The number of orders of k columns, times the binomial tail at 1/k! (2/k! with mirror)."""
    all_rows, all_cols = shape
    log_factorial = np.array([math.lgamma(count + 1) for count in range(all_cols + 1)])
    shapes, shape_of = np.unique(n_rows * np.int64(all_cols + 1) + n_cols, return_inverse=True)
    rows, cols = np.divmod(shapes, all_cols + 1)
    log_orders = log_factorial[all_cols] - log_factorial[all_cols - cols]
    log_tail = log_tails(rows, all_rows, mirror * log_factorial[2] - log_factorial[cols])
    return np.minimum((log_orders + log_tail) / math.log(10), 0.0)[shape_of]
