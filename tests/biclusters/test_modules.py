"""The routines of discovery, beside slow and obvious ones."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.decomposition._factor_analysis import _ortho_rotation

from benchmarks.simulated import donors
from ordomics.biclusters.discover import nearest, programmes
from ordomics.biclusters.discover.blocks import BlockSearch, as_templates, local_correlations
from ordomics.biclusters.discover.modules import LOCAL, PLAIN, Module
from ordomics.biclusters.discover.neighbourhoods import GeneSpace
from ordomics.biclusters.discover.orders import exact_core
from ordomics.biclusters.discover.programmes import by_gain, varimax
from ordomics.biclusters.discover.samples import Described
from ordomics.biclusters.discover.significance import _log_shares, _stretches
from ordomics.biclusters.discover.table import as_table
from ordomics.biclusters.null.noise import NoiseModel, _not_rising
from ordomics.biclusters.null.profiles import NO_PROFILE, make_profiles
from ordomics.biclusters.null.scorer import log_count_tails
from ordomics.engine.executor import Executor
from ordomics.io.matrix import Matrix


@pytest.mark.parametrize("seed", range(3))
def test_local_correlations_equal_pearsons(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(30, 12)).astype(np.float32)
    rows[random.random(rows.shape) < 0.1 * seed] = np.nan
    columns, shape = random.permutation(12)[:8], random.normal(size=8)
    [found] = local_correlations(rows, *as_templates([shape], [columns], 12))
    filled = [np.nan_to_num(row, nan=np.nanmean(row)) for row in rows[:, columns]]
    np.testing.assert_allclose(found, [np.corrcoef(row, shape)[0, 1] for row in filled], atol=1e-5)


@pytest.mark.parametrize("mirror", [False, True])
def test_seeds_are_nearest_neighbours(mirror):
    values = np.random.default_rng(0).normal(size=(300, 20))
    profiles = make_profiles(values, np.arange(300))
    correlations = np.corrcoef(values[profiles.rows])
    view = GeneSpace(profiles.values, PLAIN, mirror=mirror)
    seeds = [seed for size in (4, 16) for seed in view.seeds(view.neighbours(Executor(2)), size)]
    assert seeds
    for seed in seeds:
        line = correlations[seed.genes[0]]
        nearest = np.argsort(-(np.abs(line) if mirror else line))[: len(seed.genes)]
        assert set(seed.genes) == set(nearest)
        np.testing.assert_array_equal(seed.signs, np.sign(line[seed.genes]) if mirror else 1)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_nearest_in_tiles_are_those_of_a_full_sort(mirror, threads, monkeypatch):
    monkeypatch.setattr(nearest, "_TILE", 45)
    # Whole numbers have exact products, with many ties.
    points = np.random.default_rng(0).integers(-3, 4, (300, 6)).astype(np.float32)
    products = points @ points.T
    expected = np.argsort(-(np.abs(products) if mirror else products), kind="stable")[:, :20]
    found = nearest.nearest_genes(points, 20, Executor(threads), mirror=mirror)
    np.testing.assert_array_equal(found.genes, expected)
    np.testing.assert_array_equal(found.correlations, np.take_along_axis(products, expected, 1))


def random_modules(seed, count):
    random = np.random.default_rng(seed)
    values = random.normal(size=(200, 8)) @ random.normal(size=(8, 30))
    values += random.normal(size=values.shape)
    view = GeneSpace(make_profiles(values, np.arange(200)).values, PLAIN, mirror=True)
    return view, view.around(np.arange(count), random.integers(3, 20, count))


def naive_correlations(view, module):
    line = []
    for gene, point in enumerate(view.points):
        others = view.members(module)[module.genes != gene]
        line.append(np.corrcoef(point, others.mean(axis=0))[0, 1])
    return np.array(line)


def test_no_member_vouches_for_itself():
    view, modules = random_modules(0, 5)
    expected = [naive_correlations(view, module) for module in modules]
    np.testing.assert_allclose(view.correlations(modules), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_lazy_choice_by_gain_is_the_greedy_one(seed, monkeypatch):
    monkeypatch.setattr(programmes, "_MAX_KEPT", 10 ** (3 * seed))
    view, modules = random_modules(seed, 120)
    random = np.random.default_rng(seed)
    weights, bonus = random.random(200).astype("f4"), random.uniform(1, 2, 120)
    squares, best = view.correlations(modules) ** 2, np.full(200, view.chance**2)
    found, waiting = list(by_gain(view, modules, weights, bonus)), set(range(120))
    for index, gain in found:
        gains = np.maximum(squares - best, 0) @ weights
        assert gain == pytest.approx(gains[index], abs=1e-4)
        assert gain * bonus[index] >= max((gains * bonus)[list(waiting)]) - 1e-4
        waiting.remove(index)
        best = np.maximum(best, squares[index])
    assert not waiting


def test_varimax_equals_scikit_learns():
    random = np.random.default_rng(0)
    loadings = random.laplace(size=(300, 4)) @ np.linalg.qr(random.normal(size=(4, 4)))[0]
    expected = _ortho_rotation(loadings, "varimax", tol=1e-9).T
    np.testing.assert_allclose(loadings @ varimax(loadings.astype("f4")), expected, atol=0.05)


def test_uneven_draws_keep_each_genes_reach_along_the_leading_axes():
    values = donors(np.random.default_rng(0), (600, 24))
    profiles = make_profiles(values, np.arange(600)).values
    origins, drawn = NoiseModel(profiles).uneven_draws(0)
    between = [
        each.reshape(-1, 6, 4).mean(axis=2).std(axis=1) for each in (profiles[origins], drawn)
    ]
    assert np.corrcoef(between)[0, 1] > 0.95


def naive_cut(view, module):
    """The genes before the sharpest edge, and its sharpness."""
    members, size = view.members(module), len(module.genes)
    line = np.array(
        [point @ members[module.genes != gene].mean(0) for gene, point in enumerate(view.points)]
    )
    ranking = np.argsort(-np.abs(line))
    spread = np.arctanh(np.median(np.abs(line))) / stats.norm.ppf(0.75)
    excess = np.arctanh(np.abs(line[ranking])) - spread * stats.norm.isf(
        (np.arange(200) + 0.5) / 400
    )
    edges = {}
    for count in range(max(3, int(np.ceil(size / 3))), 3 * size + 1):
        width = int(np.ceil(0.3 * count))
        gap = excess[count - width : count].mean() - excess[count : count + width].mean()
        edges[count] = gap * np.log(count) ** 1.5
    return ranking[: max(edges, key=edges.get)], max(edges.values())


def test_a_list_is_cut_where_its_last_members_most_exceed_the_first_outsiders():
    view, modules = random_modules(0, 12)
    for module, found in zip(modules, view.refine(modules, 1), strict=True):
        genes, sharpness = naive_cut(view, module)
        assert found.genes.tolist() == genes.tolist()
        assert found.sharpness == pytest.approx(sharpness, abs=1e-5)


def naive_conditions(cells, is_inside):
    """Cell by cell, the log likelihood of following the profile, less that of not doing so."""
    width, n_voters = is_inside.sum(), (~np.isnan(cells)).sum(axis=0)
    inner, outer = cells[:, is_inside], cells[:, ~is_inside]
    scale = np.nanstd(inner, 1, keepdims=True)
    scores = (cells - np.nanmean(inner, 1, keepdims=True)) / scale
    profile = np.nanmean(scores, axis=0)
    squares = np.nan_to_num(scores - profile) ** 2 * n_voters / (n_voters - 1)
    leverage = (1 + profile**2) / width
    inflation = np.where(is_inside, 1 / np.maximum(1 - leverage, 0.05), 1 + leverage)
    squares[:, is_inside] *= inflation[is_inside] ** 2
    inflation *= 0.8 + 0.2 * np.minimum(profile**2, 6)
    relative = (squares / inflation)[:, is_inside] + 0.005
    noise = (relative.sum(1, keepdims=True) + 5 * relative.mean()) / (width + 5) * inflation
    noise *= min(1.1 * np.median(relative.mean(axis=0)) / relative.mean(), 1)
    inside = stats.norm.logpdf(np.sqrt(squares) * scale, 0, np.sqrt(noise) * scale)
    trust = outer.shape[1] / (outer.shape[1] + 5)
    level, variance = (
        (trust * moment(outer, 1) + (1 - trust) * moment(cells, 1))[:, None]
        for moment in (np.nanmean, np.nanvar)
    )
    gains = np.nansum(inside - stats.norm.logpdf(cells, level, np.sqrt(variance)), axis=0)
    return np.flatnonzero(gains > np.log1p(n_voters / np.median(noise)) / 2)


@pytest.mark.parametrize("seed", range(6))
def test_a_blocks_conditions_are_those_that_its_profile_explains(seed):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(14, 60)).astype(np.float32)
    cells += (random.normal(size=60) * np.linspace(4, 0, 60)).astype(np.float32)
    cells[:, 40:] = random.normal(0, 2, (14, 20))
    cells[random.random(cells.shape) < 0.03 * seed] = np.nan
    block = Module(np.arange(14), np.ones(14, np.float32), np.arange(0, 44, 2), LOCAL)
    found = BlockSearch(cells, mirror=True)._agreed_conditions(block)
    expected = naive_conditions(cells.astype(float), np.isin(np.arange(60), block.conditions))
    assert 5 < len(found) < 55
    assert found.tolist() == expected.tolist()


def test_count_tails_bound_the_negative_binomial_closely():
    counts, expected = np.array([3, 10, 50, 400]), np.array([0.01, 1.0, 10.0, 100.0])
    exact = stats.nbinom.logsf(counts - 1, 20, 20 / (20 + expected))
    excess = log_count_tails(counts, np.log(expected)) - exact
    assert ((excess >= -1e-9) & (excess < 0.1)).all()


def test_variances_are_isotonic():
    random = np.random.default_rng(0)
    variances, sizes = random.random((7, 5)), random.integers(1, 9, 7)
    expected = [
        optimize.isotonic_regression(v, weights=sizes, increasing=False).x for v in variances.T
    ]
    np.testing.assert_allclose(_not_rising(variances, sizes).T, expected)


def test_surrogates_keep_the_values_and_the_relations_of_samples():
    values = np.random.default_rng(0).normal(size=(1000, 10)).cumsum(axis=1).round()
    profiles = make_profiles(values, np.arange(1000)).values
    dealt, drawn = NoiseModel(profiles).surrogates(0, 4000)
    assert {tuple(row) for row in np.sort(dealt)} == {tuple(row) for row in np.sort(profiles)}
    np.testing.assert_allclose(np.corrcoef(drawn.T), np.corrcoef(profiles.T), atol=0.12)


def test_one_profile_stands_for_copies_and_probes():
    values = np.array([[1, 2, 4], [1, 2, 4], [5, 5, 5], [3, 1, 2], [9, 0, 4], [np.nan, 1, 2.0]])
    profiles = make_profiles(values, np.array([0, 1, 2, 3, 3, 4]))
    stand_ins = [None if n == NO_PROFILE else profiles.rows[n] for n in profiles.of_row]
    assert stand_ins == [0, 0, None, 4, 4, None]
    assert 3 in make_profiles(values, np.array([0, 1, 2, 3, 3, 4]), keep=3).rows


@pytest.mark.parametrize("width", [6, 400])
def test_without_noise_the_core_is_the_whole_order(width):
    members = np.sort(np.random.default_rng(0).normal(size=(9, width)))
    assert exact_core(members, np.arange(width)).tolist() == list(range(width))


def test_a_core_may_lie_past_the_columns_that_kernels_can_number():
    matrix = Matrix(np.zeros((2, 40_000)), ("a", "b"), tuple(map(str, range(40_000))))
    genes, core, yes = np.arange(2), np.array([3, 39_999]), np.ones(2, bool)
    found = Described(
        genes, np.ones(2), ~yes, yes, core, core, Module(genes, np.ones(2), core, PLAIN)
    )
    assert as_table(matrix, [found], mirror=True)["columns"].to_pylist() == [["3", "39999"]]


def slope(correlation):
    return correlation / np.sqrt(1 - correlation**2)


@pytest.mark.parametrize("elongation", [1, 1.7])
def test_the_share_of_noise_is_counted_or_else_extrapolated(elongation):
    random = np.random.default_rng(0)
    noise = np.sort(np.tanh(0.15 * random.standard_t(8, 2000))).astype(np.float32)
    slopes = slope(np.array([0.95, 0.7, 0.5, 0.4, 0.2, 0.05]))
    heights = np.log1p(slope(noise.clip(0).astype(float)) ** 2 / elongation)
    start = heights[-41]
    decay = 1.2 * max(heights[-40:].mean() - start, start / np.log(2000 / 40))
    expected = [
        max((heights >= 0.999 * mark).sum(), 40 * np.exp(-max(mark - start, 0) / decay)) / 2000
        for mark in np.log1p(slopes**2 / elongation)
    ]
    np.testing.assert_allclose(_log_shares(slopes, noise, elongation), np.log(expected), rtol=1e-6)


def test_the_stretch_is_a_ratio_of_quantiles():
    real, *noises = np.random.default_rng(0).normal(size=(3, 1000)) * [[0.2], [0.1], [0.15]]
    own = np.quantile(abs(real), 1 - (0.3 - 1.5 * np.sqrt(0.21 / 1000)), method="higher")
    usual = np.quantile(np.abs(noises), 0.7, axis=1, method="higher")
    found = _stretches(real, np.sort(np.abs(noises)), n_members=30)
    np.testing.assert_allclose(found, slope(own) / slope(usual))
