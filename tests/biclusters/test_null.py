"""The p-value of an exact order, against simulation and on noise of many kinds."""

import math
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom

import ordomics
from benchmarks.simulated import NOISE, plant
from ordomics.biclusters.null.noise import NoiseModel
from ordomics.biclusters.null.profiles import make_profiles
from ordomics.biclusters.null.scorer import OrderBound, OrderScorer, Scorer
from ordomics.biclusters.null.ties import restore_ties
from ordomics.biclusters.settings import Steps
from ordomics.engine.kernels.chance import LANES, Mixture, log_chances
from ordomics.engine.kernels.found import orders_found
from tests.notes import notes_of


def scorer_of(values, *, mirror=False):
    profiles = make_profiles(values, np.arange(len(values)))
    return OrderScorer(profiles, NoiseModel(profiles.values), mirror=mirror)


def shares_following(rows, orders):
    return np.array([(np.diff(rows[:, order]) > 0).all(axis=1).mean() for order in orders])


def planted():
    random = np.random.default_rng(4)
    values = random.normal(size=(2000, 12))
    plant(random, values, [(30, 8)])
    return values


@pytest.mark.parametrize("seed", range(3))
def test_chances_are_close_to_simulation(seed):
    random = np.random.default_rng(seed)
    means = random.normal(0, 0.5, (LANES, 5))
    roots = np.eye(5) + random.normal(0, 0.4, (LANES, 5, 5))
    rows = means[:, None] + random.normal(size=(LANES, 20_000, 5)) @ roots
    parts = means.T, (roots.transpose(0, 2, 1) @ roots).T
    mixture = Mixture(*(np.array(a, np.float32, order="C") for a in parts), np.ones(LANES) / LANES)
    orders = sorted([*permutations(range(5), 2), *permutations(range(5), 4)])
    chances = np.exp(log_chances(mixture, orders_found(orders)))
    errors = chances / shares_following(rows.reshape(-1, 5), orders) - 1
    assert np.median(np.abs(errors)) < 0.03
    assert -0.1 < errors.min() <= errors.max() < 0.4
    # What the last order left behind must not matter.
    alone = [log_chances(mixture, orders_found([order]))[0] for order in orders]
    np.testing.assert_array_equal(np.exp(alone), chances)


@pytest.mark.parametrize("mirror", [False, True])
def test_plain_noise_gives_about_one_in_k_factorial(mirror):
    scorer = scorer_of(np.random.default_rng(0).normal(size=(5000, 60)), mirror=mirror)
    logs = scorer.log_chance(orders_found([range(60), range(3), range(20)]))
    uniform = [mirror * math.log(2) - math.lgamma(k + 1) for k in (60, 3, 20)]
    assert (logs >= uniform).all()
    np.testing.assert_allclose(logs, uniform, rtol=0.02, atol=0.1)


@pytest.mark.parametrize("chance", [1e-9, 1e-3, 0.3])
def test_the_bound_is_just_above_the_negative_binomial_tail(chance):
    counts = np.arange(1, 1000, 7)
    found = orders_found([range(4)] * len(counts))._replace(n_rows=counts)
    log_bound = OrderBound(1000, 9, mirror=False).at_chance(found, np.log([chance] * len(counts)))
    log_terms = nbinom.logpmf(np.arange(5000), 20, 20 / (20 + 1000 * chance))
    exact = np.logaddexp.accumulate(log_terms[::-1])[::-1][counts]
    excess = log_bound - math.log(8 * math.perm(9, 4)) - exact
    assert excess.min() > -1e-5
    assert excess[exact < -5].max() < 0.15


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.many_cases
def test_the_fitted_chance_covers_what_fresh_rows_do(kind):
    values = restore_ties(NOISE[kind](np.random.default_rng(1), (21_000, 8)))[0]
    scorer, fresh = scorer_of(values[:1000]), np.unique(values[1000:], axis=0)
    # The likeliest orders are those that rows did follow.
    ascending = np.argsort(values[-30:])
    orders = [tuple(row[keep]) for row in ascending for keep in ([0, 3, 7], slice(1, 7))]
    seen = 1000 * shares_following(fresh, orders)
    expected = 1000 * np.exp(scorer.log_chance(orders_found(orders)))
    # The model's error must be small beside what the tail allows for.
    assert (seen < expected + 2 * np.sqrt(expected + expected**2 / 20)).all()


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.many_cases
def test_mine_and_deep_find_nothing_in_noise(kind):
    values = NOISE[kind](np.random.default_rng(3), (1000, 8))
    for result in (
        ordomics.mine(values, min_rows=3, min_cols=2, normalize="none"),
        ordomics.deep(values, mirror=True, normalize="none"),
    ):
        assert result.to_frame()["log10_p"].min() > -1.3


def test_an_order_that_a_minor_axis_makes_is_noise_among_many_genes():
    random = np.random.default_rng(0)
    curves = np.cos(np.outer([1, 2, 3], np.linspace(0, np.pi, 8)))
    values = random.normal(size=(20_000, 3)) @ curves + random.normal(0, 0.1, (20_000, 8))
    assert ordomics.mine(values, min_rows=20, min_cols=8).to_frame()["log10_p"].min() > -1.3


def test_in_plain_noise_a_planted_order_keeps_most_of_its_uniform_significance():
    frame = ordomics.mine(planted(), min_rows=30, min_cols=8).to_frame()
    assert 0.6 < frame["log10_p"][0] / frame["log10_p_uniform"][0] < 1


@pytest.mark.parametrize("kind", ["time course", "two strong batches", "paired samples"])
def test_a_planted_order_stands_out_among_related_samples(kind):
    random = np.random.default_rng(4)
    values = NOISE[kind](random, (1000, 12))
    plant(random, values, [(30, 8)])
    assert ordomics.mine(values, min_rows=30, min_cols=8).to_frame()["log10_p"].min() < -20


def test_copies_and_constant_rows_change_no_p_value():
    values = planted()
    padded = np.vstack([np.zeros((3000, 12)), values[::-1], values[:200]])
    plain, other = (
        ordomics.mine(each, min_rows=30, min_cols=8).to_frame()["log10_p"].min()
        for each in (values, padded)
    )
    assert plain == other < -30


def test_the_probes_of_one_gene_count_once():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 24))
    values[:8, :12] = np.sort(values[:8, :12])
    names = [f"g{row}" for row in range(300)]
    as_genes, as_probes = (
        ordomics.mine(pd.DataFrame(values, index=ids), min_rows=8, min_cols=12)
        for ids in (names, ["g0"] * 8 + names[8:])
    )
    assert as_genes.to_frame()["log10_p"][0] < -10
    assert as_probes.to_frame()["log10_p"][0] == 0
    assert " 7 " in notes_of(as_probes)["repeated_rows"]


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
    frame = ordomics.mine(values, min_rows=40, min_cols=2, max_cols=4).to_frame()
    assert frame["log10_p"].min() > -1


def test_a_tight_module_is_not_taken_for_noise():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 12))
    values[:8] = values[0] + random.normal(0, 1e-3, (8, 12))
    assert ordomics.mine(values, min_rows=8, min_cols=12).to_frame()["log10_p"].min() < -20


@pytest.mark.parametrize("kind", ["tight replicates", "curves with missing cells"])
def test_closely_related_samples_give_nothing(kind):
    random = np.random.default_rng(0)
    if kind == "tight replicates":
        values = random.normal(size=(1000, 3)).repeat(13, axis=1)
        values += random.normal(0, 0.03, values.shape)
    else:
        values = NOISE["smooth curves"](random, (1000, 39))
        values[random.random(values.shape) < 0.1] = np.nan
    orders = [
        first + np.argsort(row[first : first + 6]) for row in values[:50] for first in range(33)
    ]
    counts = np.rint(1000 * shares_following(values, orders)).astype(np.int32)
    assert scorer_of(values).log_bound(orders_found(orders)._replace(n_rows=counts)).min() > -3


@pytest.mark.slow
def test_a_very_long_order_is_scored_by_an_evenly_spread_part():
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, 450))
    values[:4, 4:] = np.sort(values[:4, 4:], axis=1)
    scorer = Scorer(values, np.arange(2000), Steps())
    orders = orders_found([range(4, 450), [4 + i * 446 // 400 for i in range(400)], range(4, 30)])
    whole, part, short = scorer.log10_p(orders._replace(n_rows=np.full(3, 4, np.int32)))
    assert whole == part <= short <= 0
    assert whole < 0
