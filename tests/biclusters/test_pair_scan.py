from itertools import combinations

import numpy as np
import pytest

from ordomics.biclusters.exact.anchors import PairScan
from ordomics.biclusters.exact.miner import Miner, Tally
from ordomics.biclusters.settings import Groups, Steps, Thresholds
from ordomics.engine.executor import Executor
from tests import naive
from tests.matrices import awkward

EXECUTOR = Executor(2)


@pytest.mark.parametrize("seed", range(6))
def test_statistics_equal_those_of_every_pair(seed, tiny_units):
    tiny_units()
    values = awkward(np.random.default_rng(seed), 30, 7)
    steps, lengths = naive.steps_of(values), np.zeros((30, 30), int)
    for first, second in combinations(range(30), 2):
        lengths[first, second] = len(naive.longest_order(steps[first] & steps[second]))
    found = PairScan(Miner(values, Steps()).subset, 4).statistics(EXECUTOR)
    best_pair = (lengths + lengths.T).max(axis=1)
    assert np.array_equal(np.maximum(found.best_pair, 1), np.maximum(best_pair, 1))
    for length in range(4, found.n_partners.shape[1]):
        assert np.array_equal(found.n_partners[:, length], (lengths >= length).sum(axis=1))
    assert found.n_partners.shape[1] > lengths.max()


@pytest.mark.parametrize("query", [Thresholds(3, 24), Groups(3, min_cols=24)])
def test_the_forecast_finds_the_few_genes_that_hold_all_results(query):
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 50))
    values[random.choice(3000, 6, replace=False)] = values[0] + random.normal(0, 0.1, (6, 50))
    miner, tally = Miner(values, Steps()), Tally()
    plan = miner.plan(query, stored=False)
    miner.run(plan, EXECUTOR, tally.take)
    scanned = miner.plan_with_scan(query, EXECUTOR, stored=False)
    assert len(scanned.anchors.genes) == 7
    assert 0 < tally.size / 3 < scanned.cost.results < 3 * tally.size
