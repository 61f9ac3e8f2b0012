import numpy as np
import pytest

from ordomics.arrays import centred, median, quantiles, row_keys, row_medians, row_varies


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_medians_and_quantiles_equal_numpys(size):
    values, shares = np.random.default_rng(size).normal(size=size).round(2), [0, 0.01, 0.5, 1]
    assert median(values) == np.median(values)
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares))


def test_rows_are_centred_and_told_apart_by_the_cells_that_they_have():
    rows = np.array([[1, np.nan, 3], [2, 2, 2], [np.nan] * 3, [1, np.nan, 3]])
    np.testing.assert_array_equal(centred(rows)[:3], [[-1, np.nan, 1], [0, 0, 0], [np.nan] * 3])
    assert row_varies(np.vstack([rows, [1, np.inf, 1]])).tolist() == [
        True,
        False,
        False,
        True,
        False,
    ]
    keys = row_keys(rows)
    assert keys[0] == keys[3] != keys[1]


@pytest.mark.parametrize("n_columns", [1, 2, 3, 300, 301])
def test_row_medians_equal_numpys_with_and_without_gaps(n_columns):
    cells = np.random.default_rng(n_columns).normal(size=(6, n_columns)).round(2)
    for own in (cells, np.column_stack((cells, np.full(6, np.nan)))):
        np.testing.assert_array_equal(row_medians(own), np.median(cells, axis=1))
