"""Order that the processing of a matrix makes, and that is no evidence."""

import numpy as np
import pytest

import ordomics
from benchmarks.simulated import NOISE
from ordomics.opsm.kernels.found import orders_found
from ordomics.opsm.null.piles import disguised_ties
from ordomics.opsm.null.surrogate import Surrogate, needs_surrogate


def test_the_zeros_of_log_cpm_are_ties_and_its_high_counts_are_not():
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(1, 2, (3000, 1)) * random.lognormal(0, 0.3, 12))
    found = disguised_ties(np.log2((counts + 0.5) / counts.sum(axis=0)))
    assert found[counts == 0].all()
    assert not found[counts > 200].any()


@pytest.mark.parametrize("decimals", [0, 1, 2, 12])
def test_rounding_disguises_nothing(decimals):
    values = NOISE["plain"](np.random.default_rng(0), (3000, 12)).round(decimals)
    assert not disguised_ties(values).any()


def test_a_surrogate_knows_a_bias_that_depends_on_the_level():
    random = np.random.default_rng(0)
    levels, noise = random.uniform(0, 100, (3000, 1)), random.normal(size=(3000, 6))
    values = levels + noise + (levels > 80) * np.arange(6) * 4
    assert needs_surrogate(values)
    assert not needs_surrogate(noise)
    chance = np.exp(Surrogate(values, mirror=False).log_chance(orders_found([range(6)])))
    assert chance == pytest.approx((np.diff(values) > 0).all(axis=1).mean(), rel=0.15)


@pytest.mark.parametrize("filling", [np.nanmin, np.nanmean])
def test_cells_filled_sample_by_sample_are_no_evidence(filling):
    random = np.random.default_rng(0)
    values = random.normal(20, 2, (1500, 1)) + random.normal(0, 0.5, (1500, 20))
    is_lost = values + random.normal(size=values.shape) < 18
    values = np.where(is_lost, filling(np.where(is_lost, np.nan, values), axis=0), values)
    assert len(ordomics.discover(values)) == 0
    assert disguised_ties(values)[is_lost].all()


@pytest.mark.parametrize("n_blocks", [1, 4])
def test_genes_with_equal_values_are_evidence(n_blocks):
    values = np.random.default_rng(0).normal(size=(500, 24))
    for block, columns in enumerate(np.split(np.arange(24), n_blocks)):
        values[40 * block : 40 * block + 40, columns] = values[-1, columns]
    assert not disguised_ties(values).any()
