import numpy as np
import pytest

from ordomics.biclusters.discover.orders import OrderSearch
from ordomics.engine.kernels.growth import grow_groups, in_bytes, tally_insertions
from ordomics.engine.kernels.ranks import make_panel, panel_of, rank_rows
from tests import naive
from tests.matrices import awkward


@pytest.mark.parametrize("shape", [(20, 6), (700, 5), (15, 66), (4, 254), (4, 255)])
@pytest.mark.parametrize("mirror", [False, True])
def test_insertions_equal_brute_force(shape, mirror):
    random = np.random.default_rng(shape[0])
    values = awkward(random, *shape)
    values[:3, [0, 2]] = np.nan
    search = OrderSearch(values, mirror=mirror)
    steps = naive.steps_of(values)
    orders = np.array([random.permutation(shape[1])[:2] for _ in range(4)], np.int16)
    tallies = tally_insertions(in_bytes(search.ranks), search.followers.panel, orders)
    for (index, gap, column), tally in np.ndenumerate(tallies[..., : shape[1]]):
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
    search = OrderSearch(values, mirror=False)
    grown = grow_groups(search.ranks, search.followers.panel, np.array([[0, 1]]), 4)
    assert grown.orders() == expected


@pytest.mark.parametrize("seed", range(8))
def test_near_genes_follow_all_but_one_condition_in_twelve(seed):
    random = np.random.default_rng(seed)
    values = np.sort(awkward(random, 60, 24), axis=1) + np.arange(24)
    for row in values:
        moved = random.choice(24, random.integers(4), replace=False)
        row[moved] = random.uniform(0, 24, len(moved))
    lengths = [len(naive.longest_order(np.triu(own))) for own in naive.steps_of(values)]
    found = OrderSearch(values, mirror=False).module(np.arange(24), with_near=True)
    assert found.genes.tolist() == [row for row, length in enumerate(lengths) if length >= 22]


@pytest.mark.parametrize("mirror", [False, True])
def test_a_panel_ranked_in_parts_equals_that_of_the_whole(mirror):
    values = awkward(np.random.default_rng(0), 1100, 7)
    whole = make_panel(rank_rows(values, mirror=mirror))
    np.testing.assert_array_equal(panel_of(values, mirror=mirror), whole)
