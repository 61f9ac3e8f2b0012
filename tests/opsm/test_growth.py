from itertools import combinations

import numpy as np
import pytest

from ordomics.opsm.discovery.space import Space
from ordomics.opsm.kernels.growth import followed_parts, grow_groups
from ordomics.opsm.kernels.ranks import rank_rows
from tests import naive
from tests.matrices import awkward


@pytest.mark.parametrize("shape", [(20, 6), (700, 5), (15, 66)])
@pytest.mark.parametrize("mirror", [False, True])
def test_insertions_equal_brute_force(shape, mirror):
    random = np.random.default_rng(shape[0])
    values = awkward(random, *shape)
    space = Space(rank_rows(values, mirror=mirror), mirror=mirror)
    space.hide(np.arange(3), (0, 2))
    values[:3, [0, 2]] = np.nan
    steps = naive.steps_of(values)
    orders = np.array([random.permutation(shape[1])[:2] for _ in range(4)], np.int16)
    for (index, gap, column), tally in np.ndenumerate(space.insertions(orders)):
        order = tuple(np.insert(orders[index], gap, column))
        assert tally == len(naive.bicluster(steps, order, mirror)[1])


@pytest.mark.parametrize("seed", range(8))
def test_groups_grow_as_brute_force_grows_them(seed):
    random = np.random.default_rng(seed)
    values = awkward(random, 40, 12)
    values[:2] = random.normal(size=(2, 12))
    steps, group, expected = naive.steps_of(values), [0, 1], []
    while len(group) <= 4:
        expected.append(naive.longest_order(steps[group].all(axis=0)))
        lengths = [len(naive.longest_order(steps[[*group, row]].all(axis=0))) for row in range(40)]
        best = max(set(range(40)) - set(group), key=lambda row: (lengths[row], -row))
        if lengths[best] < 3:
            break
        group.append(best)
    space = Space(rank_rows(values), mirror=False)
    grown = grow_groups(space.ranks, space.followers.panel, np.array([[0, 1]]), 4)
    assert grown.orders() == expected


@pytest.mark.parametrize("seed", range(8))
def test_followed_parts_are_longest_and_followed(seed):
    random = np.random.default_rng(seed)
    values = awkward(random, 30, 8)
    order, steps = np.argsort(values[0])[:7].astype(np.int16), naive.steps_of(values)
    for row, kept in enumerate(followed_parts(rank_rows(values), order, 3)):
        parts = [part for n in range(4, 8) for part in combinations(order, n)]
        followed = [part for part in parts if naive.followers(steps[[row]], part)]
        assert kept.sum() == max(map(len, followed), default=0)
        assert not followed or tuple(order[kept]) in followed
