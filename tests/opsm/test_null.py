import math
from itertools import permutations

import numpy as np
import pytest

import ordomics
from benchmarks.simulated import NOISE, plant
from ordomics.opsm.kernels.chance import STRATA, Chains, log_chances, normal_masses
from ordomics.opsm.kernels.found import orders_found
from ordomics.opsm.null.model import NullModel


def chains_of(levels, spreads, group=None):
    lines = np.linspace(-9, 9, 600)[:, None].repeat(STRATA, axis=1)
    masses = normal_masses(levels, spreads, lines)
    group = np.arange(len(levels)) if group is None else np.array(group)
    return Chains(masses, group, np.full(STRATA, 1 / STRATA))


@pytest.mark.parametrize("seed", range(3))
def test_chances_equal_simulation(seed):
    random = np.random.default_rng(seed)
    levels, spreads = random.normal(0, 0.5, 5), random.uniform(0.5, 1.5, (5, STRATA))
    orders = sorted([*permutations(range(5), 2), *permutations(range(5), 4)])
    rows = levels + random.normal(size=(20_000, STRATA, 5)) * spreads.T
    simulated = np.array([(np.diff(rows[..., order]) > 0).all(axis=2).mean() for order in orders])
    chances = np.exp(log_chances(chains_of(levels, spreads), orders_found(orders)))
    assert (np.abs(chances - simulated) < 5 * np.sqrt(chances / rows[..., 0].size)).all()


def test_alike_columns_give_one_in_k_factorial():
    chains = chains_of(np.zeros(60), np.full((60, STRATA), 2.0))
    logs = log_chances(chains, orders_found([range(60), range(3), range(20)]))
    np.testing.assert_allclose(logs, [-math.lgamma(k + 1) for k in (60, 3, 20)], rtol=0.01)


def test_a_group_counts_once_among_the_groups():
    # Columns 0 to 2 are group 0, and column 3 is group 1.
    chains = chains_of(np.zeros(4), np.ones((4, STRATA)), [0, 0, 0, 1])
    chances = np.exp(log_chances(chains, orders_found([(0, 1, 2, 3), (0, 3, 1), (2, 3), (2, 1)])))
    np.testing.assert_allclose(chances, [1 / 2, 1 / 2, 1 / 2, 1], rtol=0.001)


@pytest.mark.parametrize("kind", list(NOISE)[:9])
def test_the_fitted_chance_covers_what_fresh_rows_do(kind):
    values = NOISE[kind](np.random.default_rng(1), (41_000, 8))
    null, fresh = NullModel(values[:1000], mirror=False), values[1000:]
    # The likeliest orders are those that rows did follow.
    orders = [
        tuple(row[keep]) for row in np.argsort(fresh[:30]) for keep in ([0, 3, 7], slice(1, 7))
    ]
    seen = np.array([(np.diff(fresh[:, order]) > 0).all(axis=1).sum() for order in orders])
    expected = len(fresh) * np.exp(null.log_chance(orders_found(orders)))
    assert (seen < 1.05 * expected + 5 * np.sqrt(expected)).all()


def test_replicates_are_recognised_and_nothing_else():
    random = np.random.default_rng(2)
    values = random.normal(size=(500, 12))
    plant(random, values, [(100, 8)])
    assert NullModel(values, mirror=True).replicates == []
    values[:, 5] = values[:, 0] + 3
    values[:, [7, 9]] = values[:, [2]] + random.normal(0, 0.7, (500, 2))
    assert NullModel(values, mirror=True).replicates == [[0, 5], [2, 7, 9]]


def test_mine_and_deep_allow_for_column_effects():
    values = NOISE["shift and scale per column"](np.random.default_rng(3), (400, 12))
    for result in (ordomics.mine(values, min_rows=20, min_cols=4), ordomics.deep(values, rows=4)):
        frame = result.to_frame()
        assert frame["log10_p_uniform"].min() < -5
        assert frame["log10_p"].min() > -1


def test_in_plain_noise_a_planted_order_keeps_most_of_its_uniform_significance():
    random = np.random.default_rng(4)
    values = random.normal(size=(600, 12))
    plant(random, values, [(30, 8)])
    frame = ordomics.mine(values, min_rows=30, min_cols=8).to_frame()
    assert 0.75 < frame["log10_p"][0] / frame["log10_p_uniform"][0] < 1


@pytest.mark.parametrize(
    ("cell", "option"), [(1, {"ties": "break"}), (np.nan, {"missing": "zero"})]
)
def test_invented_order_is_no_evidence(cell, option):
    values = np.random.default_rng(5).normal(size=(300, 8))
    values[:60, :5] = [-2, -1, cell, 1, 2]
    frame = ordomics.mine(values, min_rows=60, min_cols=5, **option).to_frame()
    whole = frame[frame["columns"].map(lambda names: {"2", "3"} <= set(names))]
    assert whole["log10_p_uniform"].min() < -30
    assert whole["log10_p"].min() == 0


@pytest.mark.parametrize("gain", [0, 0.4])
def test_replicates_keep_their_own_level_and_spread(gain):
    random = np.random.default_rng(6)
    values = np.repeat(random.normal(size=(2000, 6)), 2, axis=1) + random.normal(0, 0.3, (2000, 12))
    values = values * random.lognormal(0, gain, 12) + random.normal(0, 0.7, 12)
    assert len(NullModel(values, mirror=False).replicates) == 6
    frame = ordomics.mine(values, min_rows=40, min_cols=2, max_cols=4).to_frame()
    assert frame["log10_p"].min() > -1
    assert len(ordomics.discover(values)) == 0
