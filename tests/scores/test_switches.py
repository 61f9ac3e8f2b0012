from itertools import product

import numpy as np
import pytest
from scipy import stats

from ordomics.scores.switches import _bent, _clear_cut, upper_group

GRADED = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "falling": lambda rng, n: -rng.exponential(size=n),
    "flat": lambda rng, n: rng.uniform(size=n),
    "heavy tails": lambda rng, n: rng.standard_t(4, n),
}


def slow_mixture(points, size):
    """Expectation-maximisation from one cut. It gives samples x groups: share times density."""
    weights = np.array([np.arange(len(points)) < size, np.arange(len(points)) >= size], float)
    for _ in range(20):
        means = [np.average(points, weights=each) for each in weights]
        squares = sum(w @ (points - mean) ** 2 for w, mean in zip(weights, means, strict=True))
        spread = np.sqrt(squares / len(points))
        densities = weights.mean(axis=1) * stats.norm.pdf(points[:, None], means, spread)
        weights = (densities / densities.sum(axis=1, keepdims=True)).T
    return densities


@pytest.mark.parametrize("seed", range(10))
def test_the_cut_is_that_of_the_best_clear_mixture(seed):
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.lognormal(0, 0.4, 20) + (np.arange(20) < 6) * seed * 0.7)
    axes = list(zip(*_bent(levels), strict=True))
    one = max(stats.norm.logpdf(points).sum() + slopes for points, slopes in axes)
    clear = [(-np.inf, 0)]
    for (points, slopes), size in product(axes, (5, 10, 14)):
        densities = slow_mixture(points, size)
        chances = densities / densities.sum(axis=1, keepdims=True)
        gain = np.log(densities.sum(axis=1)).sum() + slopes - one
        if gain > 6.5 and chances.min(axis=1).sum() < 0.15 * chances.sum(axis=0).min():
            clear.append((np.log(densities.max(axis=1)).sum() + slopes, sum(chances[:, 0] > 0.5)))
    assert _clear_cut(levels) == max(clear)[1]


def test_cells_with_one_stray_count_are_not_on():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.where(np.arange(2000) < 30, 3, 0.02), (12, 2000))
    on = upper_group(np.arcsinh(counts).mean(axis=0))
    assert np.flatnonzero(on).tolist() == list(range(30))


def test_a_bent_axis_is_still_a_density():
    levels = np.linspace(0, 1, 4001) ** 2
    for points, log_slopes in zip(*_bent(levels), strict=True):
        assert np.log(np.gradient(points, levels)).sum() == pytest.approx(log_slopes, abs=1)


def test_a_class_whose_marker_varies_more_than_the_rest_is_found():
    rng = np.random.default_rng(0)
    overlaps = []
    for _ in range(20):
        on = upper_group(np.append(rng.normal(7, 2.5, 25), rng.normal(size=125)))
        overlaps.append(on[:25].sum() / (25 + on[25:].sum()))
    assert np.mean(overlaps) > 0.85


@pytest.mark.parametrize("n_samples", [8, 15, 30, 120])
@pytest.mark.parametrize("shape", GRADED)
@pytest.mark.many_cases
def test_a_graded_eigengene_is_seldom_a_switch(shape, n_samples):
    rng = np.random.default_rng(0)
    assert sum(upper_group(GRADED[shape](rng, n_samples)).any() for _ in range(200)) <= 5


@pytest.mark.parametrize("shape", GRADED)
def test_many_cells_do_not_make_a_switch(shape):
    assert not upper_group(GRADED[shape](np.random.default_rng(0), 5000)).any()


@pytest.mark.parametrize(("n_on", "n_samples"), [(4, 120), (60, 120), (110, 120), (100, 50_000)])
def test_a_class_of_any_size_is_found(n_on, n_samples):
    rng = np.random.default_rng(0)
    levels = rng.normal(size=n_samples)
    levels[:n_on] += rng.uniform(9, 14, n_on)
    levels[-1] = np.nan
    assert np.flatnonzero(upper_group(levels)).tolist() == list(range(n_on))


def test_one_odd_sample_is_no_group_and_hides_none():
    levels = np.random.default_rng(0).normal(size=60)
    levels[0] = 500
    assert not upper_group(levels).any()
    levels[1:20] += 9
    assert np.flatnonzero(upper_group(levels)).tolist() == list(range(20))


@pytest.mark.parametrize("levels", [[], [np.nan] * 9, [1.0] * 9, [0.0] * 8 + [1], [0.0, 0, 9, 9]])
def test_too_little_to_tell(levels):
    assert not upper_group(np.array(levels)).any()
