import numpy as np
import pytest

from ordomics.biclusters.null.scorer import log_uniform_bound
from ordomics.engine.kernels.found import empty_found
from tests import naive


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("shape", [(2, 2), (30, 5), (205, 20), (40, 300)])
def test_the_bound_equals_exact_fractions(shape, mirror):
    random = np.random.default_rng(0)
    n_rows = random.integers(1, shape[0] + 1, 25, np.int32)
    n_cols = random.integers(2, shape[1] + 1, 25, np.int32)
    sizes = zip(n_rows.tolist(), n_cols.tolist(), strict=True)
    expected = [naive.log10_uniform_bound(*size, shape, mirror) for size in sizes]
    sized = empty_found()._replace(n_rows=n_rows, n_cols=n_cols)
    found = np.minimum(log_uniform_bound(sized, shape, mirror=mirror) / np.log(10), 0)
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)
