import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordomics
from benchmarks.reference import class_matches, planted_sets
from benchmarks.simulated import NOISE, plant, recovery_and_relevance
from tests import naive
from tests.matrices import awkward, positions


def planted(shape, blocks, kind="plain", **blur):
    random = np.random.default_rng(0)
    values = NOISE[kind](random, shape)
    return values, plant(random, values, blocks, **blur)


@pytest.mark.parametrize(
    ("shape", "blocks", "kind"),
    [
        ((1000, 40), [(60, 7), (30, 9)], "plain"),
        ((400, 80), [(3, 40), (6, 20), (2, 60)], "plain"),
        ((600, 30), [(25, 12), (25, 12)], "shift and scale per column"),
        ((600, 30), [(25, 12), (25, 12)], "baseline and variance per gene"),
    ],
)
def test_planted_blocks_are_found_and_counted(shape, blocks, kind):
    values, truth = planted(shape, blocks, kind, mirrored=0.3)
    result = ordomics.discover(values)
    assert len(result) == len(blocks)
    assert min(recovery_and_relevance(truth, result)) > 0.8


@pytest.mark.parametrize("kind", list(NOISE)[:9])
def test_noise_gives_nothing(kind):
    runs = [NOISE[kind](np.random.default_rng(seed), (600, 24)) for seed in range(4)]
    assert [len(ordomics.discover(values)) for values in runs] == [0, 0, 0, 0]


@pytest.mark.parametrize("mirror", [False, True])
def test_rows_are_exact_and_near_rows_break_a_few_cells(mirror):
    values, _ = planted((300, 30), [(40, 15)], noise=0.03, mirrored=0.4)
    values[::11, ::7] = np.nan
    result, steps = ordomics.discover(values, mirror=mirror), naive.steps_of(values)
    assert result.get(1).near
    for each in result:
        order, near, falling = positions(each, "columns", "near", "near_mirrored")
        assert positions(each, "columns", "rows", "mirrored") == naive.bicluster(
            steps, order, mirror
        )
        assert set(falling) <= set(near)
        for row in near:
            own = (steps[row].T if row in falling else steps[row])[np.ix_(order, order)]
            assert 0.8 * len(order) <= len(naive.longest_order(np.triu(own))) < len(order)


def test_constant_and_mostly_zero_rows_follow_nothing():
    values, truth = planted((300, 24), [(20, 12)], "shift and scale per column")
    sparse = np.random.default_rng(1).poisson(0.1, (400, 24))
    result = ordomics.discover(np.vstack([values, np.full((100, 24), 3.0), sparse]))
    [found] = result
    assert {*found.rows, *found.near} == truth[0][0]


def test_threads_and_top_change_nothing_else():
    values, _ = planted((300, 30), [(20, 10), (12, 12), (5, 20)], noise=0.02)
    found = list(ordomics.discover(values, threads=1))
    assert [each.log10_p for each in found] == sorted(each.log10_p for each in found)
    assert list(ordomics.discover(values, threads=2)) == found
    assert list(ordomics.discover(values, top=2)) == found[:2]


def test_gene_keeps_the_biclusters_that_hold_it():
    values, truth = planted((300, 30), [(20, 10), (12, 12)])
    [found] = ordomics.discover(values, gene=min(truth[1][0]))
    assert set(found.rows) == truth[1][0]
    loner = min(set(map(str, range(300))) - truth[0][0] - truth[1][0])
    assert len(ordomics.discover(values, gene=loner)) == 0
    with pytest.raises(ordomics.InputError, match="no gene 'TP53'"):
        ordomics.discover(values, gene="TP53")


def test_gene_survives_top_variable():
    values, _ = planted((300, 30), [(20, 10)])
    values[7] /= 100
    assert "7" in ordomics.discover(values, gene="7", top_variable=50).matrix.rows


def test_replicates_are_named_or_averaged():
    values, _ = planted((300, 10), [(20, 10)])
    noise = np.random.default_rng(1).normal(0, 0.01, (300, 20))
    frame = pd.DataFrame(values.repeat(2, axis=1) + noise).add_prefix("s")
    assert "s0 + s1" in ordomics.discover(frame).run["notes"][-1]
    samples = pd.DataFrame({"sample": frame.columns, "condition": np.arange(20) // 2})
    averaged = ordomics.discover(frame, samples=samples, average_by="condition")
    assert averaged.matrix.shape == (300, 10)
    assert len(averaged) == 1


def test_counts_are_normalised_and_the_result_says_so():
    counts = NOISE["counts of unequal depth"](np.random.default_rng(0), (600, 12))
    result = ordomics.deep(counts)
    assert any("depth" in note for note in result.run["notes"])
    assert np.ptp(np.log(result.matrix.values.sum(axis=0))) < 0.5
    np.testing.assert_array_equal(ordomics.deep(counts, normalize="none").matrix.values, counts)


@pytest.mark.parametrize("seed", range(25))
def test_awkward_matrices_give_only_true_statements(seed):
    random = np.random.default_rng(seed)
    values = awkward(random, random.integers(2, 60), random.integers(2, 14))
    result, steps = ordomics.discover(values), naive.steps_of(values)
    assert len(result) == len(list(result))
    for each in result:
        stated = positions(each, "columns", "rows", "mirrored")
        assert stated == naive.bicluster(steps, stated[0], True)
        assert each.log10_p <= np.log10(0.05)


def test_the_estimator_marks_the_planted_block():
    values, [(rows, columns)] = planted((200, 20), [(20, 10)], mirrored=0.3)
    model = ordomics.OPSMBiclustering().fit(values)
    assert [set(map(str, found)) for found in model.get_indices(0)] == [rows, columns]
    rising = model.rows_[0] & ~model.mirrored_[0]
    assert (np.diff(values[rising][:, model.orders_[0]]) > 0).all()


@parametrize_with_checks([ordomics.OPSMBiclustering()])
def test_the_estimator_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_planted_benchmark(shared_data):
    scores = []
    for path, truth in planted_sets(shared_data):
        result = ordomics.discover(path)
        if "typeIII" in path.name:
            assert len(result) == 0
        else:
            scores.append(recovery_and_relevance(truth, result))
    assert len(scores) == 14
    assert np.mean(scores, axis=0).min() >= 0.97
    assert np.min(scores) >= 0.8


def test_the_large_galactose_classes_are_found(shared_data):
    matches = class_matches(shared_data)
    for name in ("Biosynthesis", "Nucleobase"):
        purity, share = matches[name]
        assert purity >= 0.9
        assert share >= 0.4
