import numpy as np
import pytest

from ordomics.engine.kernels.pair_screen import PairScreen
from ordomics.engine.kernels.ranks import rank_rows
from tests import naive
from tests.matrices import awkward


def both(values, **rules):
    ranks, steps = rank_rows(values, **rules), naive.steps_of(values, **rules)
    screened = PairScreen(ranks).lengths(np.arange(3), range(len(values)))
    exact = [[len(naive.longest_order(anchor & row)) for row in steps] for anchor in steps[:3]]
    # Brute force calls any single column an order, present or not.
    return np.maximum(screened, 1), np.array(exact)


@pytest.mark.parametrize("shape", [(70, 9), (6, 62), (6, 63), (6, 64), (6, 65), (5, 127), (4, 200)])
@pytest.mark.parametrize("seed", range(3))
def test_lengths_are_exact(shape, seed):
    random = np.random.default_rng(seed)
    values = awkward(random, *shape)
    values[1] = values[2] = random.permutation(shape[1])
    np.testing.assert_array_equal(*both(values))


@pytest.mark.parametrize("seed", range(10))
def test_with_a_gap_lengths_are_upper_bounds(seed):
    screened, exact = both(awkward(np.random.default_rng(seed), 10, 20), min_gap=0.4)
    assert (screened >= exact).all()
