import numpy as np
import pytest
from scipy import stats

from ordomics.scores.switches import _bent, _best_cut, upper_group

GRADED = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "falling": lambda rng, n: -rng.exponential(size=n),
    "heavy tails": lambda rng, n: rng.standard_t(4, n),
}


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_is_the_likeliest_of_all(seed):
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.lognormal(0, 0.4, 20) + (np.arange(20) < 6) * seed / 3)

    def fit(size):
        fits = []
        for bent, [log_slopes] in zip(*_bent(levels), strict=True):
            parts = [part for part in np.split(bent, [size]) if len(part)]
            rest = np.concatenate([part - part.mean() for part in parts])
            shares = sum(len(part) * np.log(len(part) / 20) for part in parts)
            fits.append(stats.norm.logpdf(rest, 0, rest.std()).sum() + shares + log_slopes)
        return max(fits)

    size = max(range(2, 19), key=fit)
    needed = 7 + 0.1 * 20 * stats.entropy([size, 20 - size])
    assert _best_cut(levels, 2) == (size, fit(size) - fit(0) > needed)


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
