import numpy as np
import pytest

from ordomics.engine.kernels.rankings import best_keys, highest, unpack


@pytest.mark.parametrize(
    ("length", "count"), [(7, 7), (100, 3), (3001, 5), (3001, 900), (640, 600)]
)
@pytest.mark.parametrize("decimals", [0, 6])
@pytest.mark.parametrize("mirror", [False, True])
def test_the_highest_are_those_of_a_full_sort(length, count, decimals, mirror):
    random = np.random.default_rng(length)
    scores = random.normal([[-9], [0], [0], [1]], size=(4, length)).round(decimals).astype("f4")
    expected = np.argsort(-(np.abs(scores) if mirror else scores), kind="stable")
    np.testing.assert_array_equal(highest(scores, count, mirror=mirror), expected[:, :count])

    counts = random.integers(count + 1, size=4)
    places, found = unpack(best_keys(scores, counts, mirror=mirror))
    is_head = np.arange(length) < counts[:, None]
    np.testing.assert_array_equal(places, expected[is_head])
    np.testing.assert_array_equal(found, np.take_along_axis(scores, expected, 1)[is_head])
