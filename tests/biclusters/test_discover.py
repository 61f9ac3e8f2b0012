import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordomics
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
@pytest.mark.many_cases
def test_planted_blocks_are_found_and_counted(shape, blocks, kind):
    values, truth = planted(shape, blocks, kind, mirrored=0.3)
    result = ordomics.discover(values)
    assert len(result) == len(blocks)
    assert min(recovery_and_relevance(truth, result)) > 0.8


@pytest.mark.parametrize(("noise", "least"), [(0.1, 0.92), (0.2, 0.88)])
@pytest.mark.many_cases
def test_noisy_blocks_are_found_whole(noise, least):
    values, truth = planted((500, 60), [(80, 8), (25, 15), (10, 30)], noise=noise, mirrored=0.25)
    assert min(recovery_and_relevance(truth, ordomics.discover(values))) > least


@pytest.mark.slow
def test_small_noisy_blocks_do_not_pass_for_donors():
    values, truth = planted((500, 60), [(10, 30)] * 3, noise=0.4, mirrored=0.25)
    assert min(recovery_and_relevance(truth, ordomics.discover(values))) > 0.7


@pytest.mark.slow
def test_a_tight_module_inside_a_broad_programme_is_kept():
    random = np.random.default_rng(0)
    values = random.normal(size=(1500, 80))
    values[:150] += 1.3 * random.normal(size=80) * random.choice([1, -1], (150, 1))
    values[:10] = values[0] + 0.2 * random.normal(size=(10, 80))
    tight, broad = sorted(ordomics.discover(values), key=lambda each: len(each.genes))
    assert set(tight.genes) == set(map(str, range(10)))
    assert len(set(broad.genes) ^ set(map(str, range(150)))) <= 12
    assert len(broad.conditions) == 80
    assert min(tight.stability, broad.stability) > 0.8


def test_overlapping_blocks_are_both_kept():
    values = np.random.default_rng(0).normal(size=(400, 40))
    values[:25, :15] = np.sort(values[:25, :15])
    values[17:42, 20:35] = np.sort(values[17:42, 20:35])
    assert {frozenset(map(int, each.genes)) for each in ordomics.discover(values)} == {
        frozenset(range(25)),
        frozenset(range(17, 42)),
    }


def check_statements(values, each, mirror):
    """All that a bicluster says about the matrix is true."""
    core, conditions, genes = (
        list(map(int, n)) for n in (each.columns, each.conditions, each.genes)
    )
    assert len(core) >= 2
    assert [column for column in conditions if column in core] == core
    assert sorted(each.rows + each.near) == sorted(each.genes)
    assert set(each.mirrored) <= set(each.rows)
    assert set(each.near_mirrored) <= set(each.near)
    steps = naive.steps_of(values)
    rows = naive.bicluster(steps, tuple(core), mirror)[1]
    falling = naive.followers(steps, tuple(core[::-1])) if mirror else ()
    assert len(each.rows) >= 2
    assert positions(each, "rows")[0] == tuple(row for row in rows if row in genes)
    assert positions(each, "mirrored")[0] == tuple(row for row in falling if row in genes)
    if not mirror:
        assert each.falling == ()
    assert each.log10_p <= (0 if each.kind == "axis" else np.log10(0.05))
    assert 0 <= each.stability <= 1


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.many_cases
def test_the_core_is_exact_and_missing_cells_cost_no_member(mirror):
    values, [(rows, columns)] = planted((300, 30), [(40, 15)], noise=0.03, mirrored=0.3)
    values[::11, ::7] = np.nan
    result = ordomics.discover(values, mirror=mirror)
    block = values[np.ix_(*(sorted(map(int, names)) for names in (rows, columns)))]
    correlations = pd.DataFrame(block.T, columns=sorted(rows, key=int)).corr().iloc[0]
    one_way = set(correlations.index[correlations > 0])
    expected = [rows] if mirror else sorted([one_way, rows - one_way], key=len, reverse=True)
    assert [set(each.genes) for each in result] == expected
    for each in result:
        assert each.near
        assert set(each.conditions) == columns
        check_statements(values, each, mirror)


@pytest.mark.slow
def test_rows_without_information_and_their_order_change_nothing():
    random = np.random.default_rng(0)
    counts = pd.DataFrame(NOISE["counts of unequal depth"](random, (800, 16))).rename(index=str)
    counts.iloc[:30, :8] *= 8
    empty = pd.DataFrame(0.0, [f"zero{n}" for n in range(3000)], counts.columns)
    results = [
        ordomics.discover(table)
        for table in (counts, pd.concat([counts, empty]).sample(frac=1, random_state=0))
    ]
    plain, padded = ([(set(e.genes), e.conditions, e.log10_p) for e in r] for r in results)
    assert plain
    assert plain == padded


def test_probes_of_one_gene_are_no_finding_but_join_its_module():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 30))
    values[:12] += 3 * random.normal(size=30)
    probes = values.repeat(5, axis=0) + 0.05 * random.normal(size=(1500, 30))
    [found] = ordomics.discover(pd.DataFrame(probes, [f"g{n // 5}" for n in range(1500)]))
    assert {name.partition("#")[0] for name in found.genes} == {f"g{n}" for n in range(12)}
    assert len(found.genes) > 50


@pytest.mark.parametrize(
    ("shape", "words"),
    [((100, 2), "No search is possible"), ((5, 20), "8 distinct genes"), ((100, 8), "add samples")],
)
def test_an_empty_result_says_why_and_what_to_try(shape, words):
    result = ordomics.discover(np.random.default_rng(0).normal(size=shape))
    assert len(result) == 0
    assert words in " ".join(result.run["advice"])


def test_constant_and_mostly_zero_rows_follow_nothing():
    values, truth = planted((300, 24), [(20, 12)], "shift and scale per column")
    sparse = np.random.default_rng(1).poisson(0.1, (400, 24))
    result = ordomics.discover(np.vstack([values, np.full((100, 24), 3.0), sparse]))
    [found] = result
    assert {*found.rows, *found.near} == truth[0][0]


def test_threads_and_top_change_nothing_else():
    values, _ = planted((300, 30), [(20, 10), (12, 12), (5, 20)], noise=0.02)
    found = list(ordomics.discover(values, threads=1))
    assert len(found) == 3
    assert list(ordomics.discover(values, threads=2)) == found
    assert list(ordomics.discover(values, top=2)) == found[:2]


def test_gene_keeps_the_biclusters_that_hold_it():
    values, truth = planted((300, 30), [(20, 10), (12, 12)])
    [found] = ordomics.discover(values, gene=min(truth[1][0]))
    assert set(found.rows) == truth[1][0]
    loner = min(set(map(str, range(300))) - truth[0][0] - truth[1][0])
    assert len(ordomics.discover(values, gene=loner)) == 0
    with pytest.raises(ordomics.InputError, match="'TP53'"):
        ordomics.discover(values, gene="TP53")


@pytest.mark.parametrize("seed", [7, 11])
def test_gene_gets_its_block_rather_than_a_module_of_the_same_genes(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(200, 40))
    values[:12, :20] = 0.3 * values[:12, :20] + 2 * random.normal(size=20)
    [own] = ordomics.discover(values, gene="1").best(1)
    assert own.kind == "block"
    assert {"1"} < set(own.rows) <= set(map(str, range(12)))


def test_a_trend_that_every_gene_shares_is_no_module():
    values = np.sort(np.random.default_rng(0).normal(size=(200, 8)), axis=1)
    assert len(ordomics.discover(values)) == 0


def test_gene_survives_top_variable():
    values, _ = planted((300, 30), [(20, 10)])
    values[7] /= 100
    assert "7" in ordomics.discover(values, gene="7", top_variable=50).matrix.rows


def test_replicates_can_be_averaged():
    values, _ = planted((300, 10), [(20, 10)])
    noise = np.random.default_rng(1).normal(0, 0.01, (300, 20))
    frame = pd.DataFrame(values.repeat(2, axis=1) + noise).add_prefix("s")
    samples = pd.DataFrame({"sample": frame.columns, "condition": np.arange(20) // 2})
    averaged = ordomics.discover(frame, samples=samples, average_by="condition")
    assert averaged.matrix.shape == (300, 10)
    assert len(averaged) == 1


def test_counts_are_normalised_and_the_result_says_so():
    counts = NOISE["counts of unequal depth"](np.random.default_rng(0), (600, 12))
    result = ordomics.deep(counts)
    assert "counts_normalized" in result.run["note_codes"]
    assert np.ptp(np.log(result.matrix.values.sum(axis=0))) < 0.5
    np.testing.assert_array_equal(ordomics.deep(counts, normalize="none").matrix.values, counts)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.many_cases
def test_awkward_matrices_give_only_true_statements(seed):
    random = np.random.default_rng(seed)
    values = awkward(random, random.integers(2, 90), random.integers(2, 20))
    values[:10] = np.sort(values[:10], axis=1) + np.arange(values.shape[1]) * (seed % 2)
    result = ordomics.discover(values)
    assert len(result) == len(list(result))
    if seed % 2 and values.shape[1] > 10:  # The first rows then share a long, steep order.
        assert len(result) > 0
    for each in result:
        check_statements(values, each, True)


def test_the_estimator_marks_the_planted_block():
    values, [(rows, columns)] = planted((200, 20), [(20, 10)], mirrored=0.3)
    model = ordomics.OPSMBiclustering().fit(values)
    assert [set(map(str, found)) for found in model.get_indices(0)] == [rows, columns]
    rising = model.rows_[0] & ~model.mirrored_[0]
    assert (np.diff(values[rising][:, model.orders_[0]]) > 0).all()


@parametrize_with_checks([ordomics.OPSMBiclustering()])
def test_the_estimator_passes_scikit_learns_checks(estimator, check):
    check(estimator)
