from itertools import islice

import numpy as np
import pytest

from ordomics import OptionError, common_subsequences, count_common_subsequences
from tests import naive


@pytest.mark.parametrize("seed", range(60))
def test_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    if seed % 2:
        first, second = (random.permutation(9)[: random.integers(10)].tolist() for _ in range(2))
    else:
        first, second = (random.integers(3, size=random.integers(10)).tolist() for _ in range(2))
    least = int(random.integers(1, 5))
    expected = sorted(s for s in naive.common_subsequences(first, second) if len(s) >= least)
    assert sorted(common_subsequences(first, second, min_length=least)) == expected
    assert count_common_subsequences(first, second, min_length=least) == len(expected)


def test_is_lazy_and_skips_short_branches():
    assert list(islice(common_subsequences(range(500), range(500)), 2)) == [(0,), (0, 1)]
    assert len(list(common_subsequences(range(60), range(60), min_length=59))) == 61


@pytest.mark.parametrize("function", [common_subsequences, count_common_subsequences])
def test_a_length_below_one_is_refused(function):
    with pytest.raises(OptionError, match="min_length"):
        function("AB", "AB", min_length=0)
