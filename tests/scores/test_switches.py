import numpy as np
import pytest
from scipy import stats

from ordomics.scores.switches import _bent, _best_cut, upper_group

GRADED = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "falling": lambda rng, n: -rng.exponential(size=n),
    "flat": lambda rng, n: rng.uniform(size=n),
    "heavy tails": lambda rng, n: rng.standard_t(4, n),
}


def slow_mixture(points, size):
    """Expectation-maximisation from one cut: the log likelihood, and each chance of being upper."""
    weights = np.array([np.arange(len(points)) < size, np.arange(len(points)) >= size], float)
    for _ in range(40):
        means = [np.average(points, weights=each) for each in weights]
        squares = [each @ (points - mean) ** 2 for each, mean in zip(weights, means, strict=True)]
        spreads = np.sqrt(
            (np.array(squares) + 4 * sum(squares) / len(points)) / (weights.sum(1) + 4)
        )
        densities = weights.mean(axis=1) * stats.norm.pdf(points[:, None], means, spreads)
        weights = (densities / densities.sum(axis=1, keepdims=True)).T
    return np.log(densities.sum(axis=1)).sum(), weights[1]


@pytest.mark.parametrize("seed", range(6))
def test_the_cut_is_that_of_the_likeliest_mixture(seed):
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.lognormal(0, 0.4, 20) + (np.arange(20) < 6) * (2 + seed / 2))
    axes = list(zip(*_bent(levels), strict=True))
    one = max(stats.norm.logpdf(points).sum() + slopes for points, slopes in axes)
    fits = [
        (slopes, *slow_mixture(points, size)) for points, slopes in axes for size in (5, 10, 14)
    ]
    slopes, two, chances = max(fits, key=lambda fit: fit[0] + fit[1])
    cut = _best_cut(levels)
    assert cut.n_below == np.count_nonzero(chances < 0.5)
    assert cut.gain == pytest.approx(two + slopes - one, abs=0.01)
    assert cut.errors == pytest.approx(np.minimum(chances, 1 - chances).sum(), abs=0.01)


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
