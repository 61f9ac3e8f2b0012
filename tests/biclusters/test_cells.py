import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import ordomics
from benchmarks.cells import recoveries, simulated_cells
from ordomics.biclusters.discover.cells import Cells, _log_coincidence, _Residuals
from ordomics.errors import LimitError
from ordomics.io.memory import MemoryReader
from ordomics.prepare.counts import is_single_cell, judge_counts


def check_cores(result):
    frame = result.matrix.to_frame()
    assert len(result) > 0
    for each in result:
        assert [name for name in each.conditions if name in each.columns] == list(each.columns)
        steps = frame.loc[list(each.genes), list(each.columns)].diff(axis=1).iloc[:, 1:]
        steps.loc[list(each.falling)] *= -1
        assert set(steps.index[(steps > 0).all(axis=1)]) == set(each.rows)


@pytest.mark.slow
def test_many_cells_stay_sparse_and_show_a_rare_type(tmp_path, monkeypatch):
    counts, modules, is_on = simulated_cells(600, 4200, (0.2, 0.015))
    with monkeypatch.context() as patch:
        patch.delattr(ordomics.Matrix, "values")
        result = ordomics.discover(counts, out=tmp_path / "out")
        scores = result.scores()
        result.plot()
    assert min(recoveries(result, modules)) >= 0.9
    assert sparse.issparse(result.matrix.data)
    for module, cells in zip(modules, is_on, strict=True):
        best = max(
            result, key=lambda each: len(module & set(each.genes)) / len(module | set(each.genes))
        )
        assert cells[np.array(best.conditions[-cells.sum() :], int)].mean() > 0.8
        assert cells[np.argsort(-scores[f"B{best.id}"].to_numpy())[: cells.sum()]].mean() > 0.8
    check_cores(result)


def test_the_form_of_the_counts_does_not_matter():
    counts, modules, _ = simulated_cells(400, 200, (0.3,))
    result = ordomics.discover(counts)
    assert list(ordomics.discover(counts.toarray())) == list(result)
    assert recoveries(ordomics.discover(result.matrix.data), modules)[0] >= 0.9


def test_the_seed_draws_the_pools():
    matrix = ordomics.discover(simulated_cells(200, 600, ())[0]).matrix
    first, again, other = (Cells(matrix, None, None, seed).pool_of for seed in (0, 0, 2**40 + 1))
    assert_array_equal(first, again)
    assert adjusted_rand_score(first, other) < 0.9


def test_cells_that_were_scaled_by_gene():
    counts, modules, _ = simulated_cells(600, 700, (0.2, 0.05))
    logs = np.log1p(1e4 * counts.toarray() / counts.sum(axis=0))
    scaled = (logs - logs.mean(axis=1)[:, None]) / logs.std(axis=1).clip(1e-9)[:, None]
    assert min(recoveries(ordomics.discover(scaled), modules)) >= 0.9


@pytest.mark.parametrize(("n_cells", "spread"), [(300, 1), (700, 0.6)])
@pytest.mark.many_cases
def test_uneven_depth_makes_no_module(n_cells, spread):
    assert not len(ordomics.discover(simulated_cells(1000, n_cells, (), depth_spread=spread)[0]))


@pytest.mark.slow
def test_a_wide_dense_matrix_is_pooled():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 2100))
    values[:20] += np.outer([1] * 15 + [-1] * 5, random.normal(size=2100))
    values[random.random(values.shape) < 0.02] = np.nan
    result = ordomics.discover(values)
    assert set(result.get(1).genes) == set(map(str, range(20)))
    assert set(result.get(1).falling) == set(map(str, range(15, 20)))
    assert "pooled_columns" in result.run["note_codes"]
    check_cores(result)


def test_blood_cells(shared_data):
    result = ordomics.discover(shared_data / "matrices" / "pbmc_umi_914x283.tsv")
    for markers in ("PPBP PF4 GNG11", "GNLY GZMB PRF1", "CD79A CD79B MS4A1", "LST1 AIF1 FCN1"):
        assert any(
            set(markers.split()) <= set(each.rising) for each in result if len(each.rising) < 60
        )
    assert len(result) < 20


def test_exact_searches_refuse_many_cells_before_loading(monkeypatch):
    monkeypatch.delattr(MemoryReader, "read")
    with pytest.raises(LimitError, match="discover"):
        ordomics.mine(sparse.csr_array((10, 5000)), min_rows=2, min_cols=2)


def test_cells_are_scaled_to_the_median_total():
    counts = simulated_cells(300, 60, ())[0].toarray().astype(float)
    counts[:, 0] = 0
    totals = counts.sum(axis=0)
    matrix = ordomics.inspect(counts, normalize="auto").matrix
    assert_allclose(matrix.values, np.log1p(counts / totals.clip(1) * np.median(totals[1:])))
    assert "cells_normalized" in [note.code for note in matrix.notes]


def test_bulk_counts_with_many_zeros_are_counts_but_no_cells():
    random = np.random.default_rng(0)
    bulk = random.poisson(random.lognormal(0, 5, (3000, 1)).clip(0, 1e5), (3000, 250)) * 1.0
    assert_array_equal([is_single_cell(bulk), (bulk == 0).mean() > 0.4], [False, True])
    microbes = np.rint(random.lognormal(4, 1.5, (100, 8))) * (random.random((100, 8)) < 0.6)
    assert judge_counts(microbes).is_counts


def test_residuals_are_those_of_least_squares():
    random = np.random.default_rng(0)
    values, depths = random.poisson(0.5, (20, 50)).astype(np.float32), random.normal(size=50)
    residuals = _Residuals.of(sparse.csr_array(values), depths, None)
    fitted = [np.polyval(np.polyfit(depths, row, 3), depths) for row in values]
    expected = (values - fitted) * residuals.cell_weights
    assert_allclose(residuals.rows(np.arange(20)), expected, atol=1e-4)
    assert_allclose(residuals.times(np.eye(50, dtype=np.float32)), expected, atol=1e-4)
    assert_allclose(residuals.transposed_times(np.eye(20, dtype=np.float32)), expected.T, atol=1e-4)


def test_coincidence_bounds_the_chance_of_rare_genes():
    random = np.random.default_rng(0)
    seen = random.random((500, 4, 200)) < np.linspace(0.005, 0.06, 200)
    log_p = np.array([_log_coincidence(rows - rows.mean(axis=1, keepdims=True)) for rows in seen])
    assert (log_p < np.log(0.05)).mean() <= 0.05


def naive_log_coincidence(rows):
    strata, log_ratio = np.arange(rows.shape[1]) * 5 // rows.shape[1], 0
    for gene in range(1, len(rows)):
        is_high, before = rows[gene] > 0, rows[:gene].sum(axis=0, dtype=float)
        rates = np.array([is_high[strata == each].mean() for each in strata])
        z, logs = before / before.std(), []
        top = np.maximum(z - 2, 0)
        for tilt in np.clip([0.15 * z, 0.5 * z, 1.5 * z, 0.6 * top, 2 * top], -6, 6):
            odds = rates / (1 - rates) * np.exp(tilt)
            chances = np.where(is_high, odds, 1) / (1 + odds)
            logs.append(np.log(chances / np.where(is_high, rates, 1 - rates)).sum())
        log_ratio += np.log(np.exp(logs).mean())
    return -log_ratio


@pytest.mark.parametrize("n_marked", [0, 8, 100])
def test_coincidence_is_a_product_of_likelihood_ratios(n_marked):
    counts = np.random.default_rng(0).poisson(
        0.2 + 1.5 * (np.arange(303) % 101 < n_marked / 3), (9, 303)
    )
    rows = (counts - counts.mean(axis=1, keepdims=True)).astype(np.float32)
    assert _log_coincidence(rows) == pytest.approx(naive_log_coincidence(rows), abs=1e-3)
