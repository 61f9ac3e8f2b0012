"""Order that the processing of a matrix makes, and that is no evidence."""

import numpy as np
import pytest

from benchmarks.simulated import NOISE
from ordomics.biclusters.null.ties import restore_ties


def standardised(values, axis=1):
    spreads = np.maximum(values.std(axis, keepdims=True), 1e-12)
    return (values - values.mean(axis, keepdims=True)) / spreads


def disguised(kind, shape=(1500, 12)):
    """Values with true ties, and the same after the processing that disguises them."""
    random = np.random.default_rng(0)
    if kind in ("log-CPM", "log(CPM + 1)"):
        means = random.lognormal(1, 2, (shape[0], 1)) * random.lognormal(0, 0.3, shape[1])
        counts = random.poisson(means)
        depths = counts.sum(axis=0) / 1e5
        is_voom = kind == "log-CPM"
        return counts, np.log2((counts + 0.5) / depths if is_voom else counts / depths + 1)
    values = random.normal(6, 2, (shape[0], 1)) + random.normal(size=shape)
    if kind == "floor":
        return np.maximum(values, 5), standardised(np.maximum(values, 5), axis=0)
    is_lost = values + random.normal(size=shape) < 4
    filling = {"least": np.nanmin, "mean": np.nanmean}[kind]
    filled = np.where(is_lost, filling(np.where(is_lost, np.nan, values), axis=0), values)
    return np.where(is_lost, 0, values), filled


def equal_pairs(values):
    first, second = np.triu_indices(values.shape[1], 1)
    return values[:, first] == values[:, second]


@pytest.mark.parametrize(
    ("kind", "by_gene"),
    [
        *((kind, False) for kind in ("log-CPM", "log(CPM + 1)", "floor", "least", "mean")),
        *((kind, True) for kind in ("log-CPM", "floor", "least", "mean")),
    ],
)
def test_the_ties_from_before_the_processing_come_back(kind, by_gene):
    truth, values = disguised(kind)
    values = (standardised(values) if by_gene else values).round(5)
    restored, n_cells = restore_ties(values)
    was_tied, is_tied = equal_pairs(truth), equal_pairs(restored)
    assert is_tied[was_tied].mean() > 0.9
    assert is_tied[~was_tied].mean() < 0.005
    assert n_cells == (restored != values).sum()


@pytest.mark.parametrize("by_gene", [False, True])
def test_constant_rows_and_the_order_of_rows_change_nothing(by_gene):
    values = disguised("log-CPM")[1]
    values = standardised(values) if by_gene else values
    values[::7, 3] = np.nan
    restored, n_cells = restore_ties(values)
    padded, n_padded = restore_ties(np.vstack([values[::-1], np.zeros((5000, 12))]))
    np.testing.assert_array_equal(padded[: len(values)], restored[::-1])
    np.testing.assert_array_equal(np.isnan(restored), np.isnan(values))
    assert n_padded == n_cells > 0


@pytest.mark.parametrize("decimals", [0, 1, 2, 12])
@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "baseline and variance per gene",
        "heavy tails, shift per column",
        "counts of unequal depth",
    ],
)
def test_rounding_disguises_nothing(kind, decimals):
    values = NOISE[kind](np.random.default_rng(0), (3000, 12))
    for each in (values, standardised(values.round())):
        assert restore_ties(each.round(decimals))[1] == 0


@pytest.mark.parametrize("n_blocks", [1, 4])
@pytest.mark.parametrize("spread", [0, 1])
def test_blocks_without_noise_are_evidence(n_blocks, spread):
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 24))
    for block, columns in enumerate(np.split(np.arange(24), n_blocks)):
        shifts, scales = random.normal(0, spread, (40, 1)), random.lognormal(0, spread, (40, 1))
        values[40 * block : 40 * block + 40, columns] = shifts + scales * values[-1, columns]
    assert restore_ties(values)[1] == 0
