"""What `discover` tells of a cohort, in simulated ones whose story is known."""

import numpy as np
import pytest

import ordomics
from benchmarks.cells import simulated_cells
from benchmarks.reference import labelled
from benchmarks.simulated import donors


def members(bicluster):
    return set(map(int, bicluster.genes))


def add_module(random, values, rows, strength=2.0, level=None):
    level = random.normal(size=values.shape[1]) if level is None else level
    values[rows] += np.outer(np.broadcast_to(strength, len(rows)), level)
    return level


@pytest.fixture(scope="module")
def cohort():
    """Genes 0-399 follow a programme ever less, with no edge. Four families are far tighter."""
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, 100))
    level = add_module(random, values, range(400), 1.8 * np.exp(-np.arange(400) / 120))
    for first in range(1000, 1024, 6):
        add_module(random, values, range(first, first + 6), 4)
    return values, np.corrcoef(values, level)[-1, :-1]


def test_a_graded_programme_comes_before_the_families(cohort):
    values, correlations = cohort
    programme, *families = ordomics.discover(values)
    assert set(np.flatnonzero(correlations > 0.7)) <= members(programme)
    assert correlations[sorted(members(programme))].min() > 0.3
    assert sorted(map(min, map(members, families))) == [1000, 1006, 1012, 1018]
    assert {each.kind for each in (programme, *families)} == {"module"}


@pytest.mark.slow
def test_a_gene_of_a_graded_programme_gets_a_useful_list(cohort):
    values, correlations = cohort
    own = ordomics.discover(values, gene="3").get(1)
    assert set(np.flatnonzero(correlations > 0.7)) <= members(own) <= set(range(400))


@pytest.mark.slow
def test_nothing_is_cut_unless_asked_and_then_it_is_counted():
    random = np.random.default_rng(0)
    values = random.normal(size=(3600, 60))
    for first in range(0, 2400, 12):
        add_module(random, values, range(first, first + 12), random.uniform(2, 4))
    whole = ordomics.discover(values)
    assert set().union(*map(members, whole)) >= set(range(2400))
    # Among so many, a few modules are alike by chance, and join.
    planted = {frozenset(range(first, first + 12)) for first in range(0, 2400, 12)}
    assert len({frozenset(members(each)) for each in whole} & planted) >= 190
    assert (whole.run["n_left_out"], whole.run["summary"]) == (0, [])
    cut = ordomics.discover(values, top=7)
    assert [each.genes for each in cut] == [each.genes for each in whole.best(7)]
    assert cut.run["n_left_out"] == len(whole) - 7
    assert f" {len(whole) - 7} " in cut.run["summary"][0]


@pytest.mark.parametrize(("own_cause", "sizes"), [(0, [100]), (2, [10, 100])])
@pytest.mark.many_cases
def test_a_part_is_reported_only_if_it_has_a_cause_of_its_own(own_cause, sizes):
    random = np.random.default_rng(0)
    values = random.normal(size=(1000, 80))
    add_module(random, values, range(100), np.where(np.arange(100) < 10, 4, 1.5))
    add_module(random, values, range(10), own_cause)
    found = sorted(ordomics.discover(values), key=lambda each: len(each.genes))
    assert [len(each.genes) for each in found] == sizes
    assert [each.parent for each in found] == [found[-1].id] * (len(sizes) - 1) + [None]


@pytest.mark.parametrize(("samples", "kind"), [([7], "outlier"), ([7, 8], "module")])
@pytest.mark.many_cases
def test_one_sample_makes_an_outlier_but_replicates_a_module(samples, kind):
    random = np.random.default_rng(0)
    values = random.normal(size=(1000, 60))
    add_module(random, values, range(60), 8, np.isin(np.arange(60), samples))
    add_module(random, values, range(500, 506))
    found = list(ordomics.discover(values))
    [spiked] = [each for each in found if 0 in members(each)]
    assert (spiked.kind, members(spiked)) == (kind, set(range(60)))
    assert sorted(map(int, spiked.on)) == samples
    assert (spiked == found[-1]) == (kind == "outlier")


@pytest.mark.parametrize("shift", [2, 7])
@pytest.mark.many_cases
@pytest.mark.slow
def test_a_switch_is_found_however_far_it_moves(shift):
    random = np.random.default_rng(0)
    values = random.normal(8, 1, (1000, 1)) + random.normal(0, 0.4, (1000, 40))
    values[:30, :20] -= shift
    [found] = ordomics.discover(values)
    assert members(found) == set(range(30))


def test_a_module_of_few_samples_is_no_outlier_for_one_far_sample():
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 10))
    add_module(random, values, range(40), 5, np.array([9, 0, 1, -2, 0, 2, -1, -2, 1, 3]))
    assert ordomics.discover(values).get(1).kind == "module"


@pytest.mark.parametrize("has_module", [False, True])
@pytest.mark.many_cases
def test_a_batch_is_an_axis_and_only_beside_a_module(has_module):
    random = np.random.default_rng(0)
    values, batch = random.normal(size=(1500, 60)), np.arange(60) % 2 - 0.5
    add_module(random, values, range(1500), random.normal(size=1500), batch)
    add_module(random, values, range(20), 2.5 * has_module)
    result = ordomics.discover(values)
    assert sorted(each.kind for each in result) == ["axis", "module"] * has_module
    for axis in (each for each in result if each.kind == "axis"):
        assert abs(np.corrcoef(result.eigengenes()[f"B{axis.id}"], batch)[0, 1]) > 0.95
        assert axis.log10_p == 0
        assert len(axis.rows) >= 2


@pytest.mark.parametrize("batch", [0, 3])
@pytest.mark.parametrize(
    ("n_donors", "n_samples"), [(3, 24), (4, 24), (5, 50), (6, 24), (6, 60), (12, 24)]
)
@pytest.mark.many_cases
def test_genes_that_differ_between_donors_make_no_module(n_donors, n_samples, batch):
    random = np.random.default_rng(n_donors)
    values = donors(random, (600, n_samples), n_donors)
    values += batch * np.outer(random.normal(size=600), np.arange(n_samples) % 2)
    assert len(ordomics.discover(values)) == 0


@pytest.mark.parametrize(("n_modules", "n_genes", "seed"), [(2, 600, 0), (3, 600, 0), (5, 1000, 1)])
@pytest.mark.many_cases
def test_modules_are_no_block_where_they_happen_to_agree(n_modules, n_genes, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(n_genes, 60))
    values[: 20 * n_modules] += 2 * random.normal(size=(n_modules, 60)).repeat(20, axis=0)
    found = ordomics.discover(values)
    planted = np.arange(20 * n_modules).reshape(-1, 20).tolist()
    assert sorted(sorted(members(each)) for each in found) == planted
    assert {each.kind for each in found} == {"module"}


@pytest.mark.parametrize(("n_donors", "n_modules"), [(3, 1), (6, 1), (6, 4)])
@pytest.mark.many_cases
def test_modules_are_found_among_such_genes_and_bring_no_others(n_donors, n_modules):
    random = np.random.default_rng(0)
    values = donors(random, (600, 24), n_donors)
    planted = np.arange(25 * n_modules).reshape(-1, 25)
    for genes in planted:
        values[genes] = random.normal(size=(25, 24)) + 3 * random.normal(size=24)
    found = [members(each) for each in ordomics.discover(values) if each.kind != "axis"]
    assert sorted(map(sorted, found)) == planted.tolist()


@pytest.mark.slow
def test_a_gene_of_noise_does_not_get_its_neighbours_module():
    counts, _, _ = simulated_cells(300, 280, (0.3, 0.3), level=0.4)
    random, depths = np.random.default_rng(0), counts.sum(axis=0)
    for _ in range(4):
        noise = random.poisson(0.3 * depths / depths.mean())
        assert len(ordomics.discover(np.vstack([noise, counts.toarray()]), gene="0")) == 0


@pytest.mark.slow
def test_pools_of_cells_make_no_axis():
    counts, modules, _ = simulated_cells(1000, 1000, (0.1, 0.3))
    assert [each.kind for each in ordomics.discover(counts)] == ["module"] * len(modules)


@pytest.mark.parametrize("filling", ["median", "mean", "zero"])
@pytest.mark.many_cases
def test_gaps_that_were_filled_in_make_no_module(filling):
    random = np.random.default_rng(0)
    values = (random.normal(12, 1, (1500, 1)) + random.normal(size=(1500, 40))).round(2)
    add_module(random, values, range(1000, 1020))
    rest = values[200:, :25]
    values[:200, :25] = 0 if filling == "zero" else getattr(np, filling)(rest, axis=0).round(2)
    result = ordomics.discover(values)
    assert [members(each) for each in result] == [set(range(1000, 1020))]
    assert np.isnan(result.matrix.values[:200, :25]).all()
    assert np.isnan(result.matrix.values[200:]).mean() < 0.005
    assert "filled_gaps" in result.run["note_codes"]


@pytest.mark.slow
def test_rows_with_a_few_reads_make_no_module():
    random = np.random.default_rng(0)
    counts = random.poisson(
        random.lognormal(5, 1, (1000, 1)) * random.gamma(20, 1 / 20, (1000, 40))
    )
    counts[:60] = 0
    counts[:60, :4] = random.integers(2, 4, (60, 4))
    counts[np.arange(60), random.integers(4, 40, 60)] = 1
    assert len(ordomics.discover(counts, normalize="none")) == 0


@pytest.mark.parametrize(("n_genes", "seed"), [(120, 0), (120, 2), (400, 1), (2000, 1)])
@pytest.mark.many_cases
def test_modules_among_few_samples_are_not_cut_down_to_blocks(n_genes, seed):
    random = np.random.default_rng(seed)
    values = random.normal(8, 1, (n_genes, 16))
    values[:15, :6] += 5
    values[15:30] += 2.5 * random.normal(size=16)
    found = ordomics.discover(values)
    assert [each.kind for each in found] == ["module"] * 2
    assert sorted(sorted(members(each))[:15] for each in found) == [[*range(15)], [*range(15, 30)]]


def test_every_gene_of_an_axis_follows_its_eigengene(shared_data):
    table, _ = labelled(shared_data, "breast_vdx")
    found = ordomics.discover(table)
    axes, membership = [each for each in found if each.kind == "axis"], found.membership()
    assert len(axes) > 3
    for each in axes:
        own = membership[f"B{each.id}"]
        assert (own[list(each.rising)] > 0).all()
        assert (own[list(each.falling)] < 0).all()
