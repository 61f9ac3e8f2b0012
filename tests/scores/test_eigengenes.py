import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import ordomics
from ordomics.biclusters.null.profiles import make_profiles
from ordomics.prepare.scale import search_scale
from ordomics.scores import eigengenes as module
from ordomics.scores.eigengenes import eigengenes, membership
from ordomics.scores.limits import common_limit

TISSUES = pd.DataFrame({"sample": map(str, range(60)), "tissue": ["normal"] * 30 + ["tumour"] * 30})


def standardised(table):
    return (table - table.mean()) / table.std()


@pytest.mark.parametrize("as_held", [np.array, sparse.csr_array])
@pytest.mark.parametrize("seed", range(6))
def test_eigengenes_and_membership_match_their_definitions(seed, as_held, monkeypatch):
    monkeypatch.setattr(module, "_CELLS_AT_ONCE", 200)
    rng = np.random.default_rng(seed)
    values = rng.poisson(2, (40, 25)) * 1.0 if seed % 2 else rng.normal(size=(40, 25))
    values[0], values[1] = 3, 0
    signs = rng.integers(-1, 2, (40, 4))
    signs[4:, 0], signs[:4, 0], signs[:, 1] = 0, 1, 0
    if seed > 1:
        values[2:][rng.random((38, 25)) < 0.1], values[2:4, 0] = np.nan, np.nan
    genes = pd.DataFrame(search_scale(values).centred(values).T.astype(float))
    genes[[0, 1]] = np.nan
    members = (standardised(genes) * np.where(own, own, np.nan) for own in signs.T)
    expected = standardised(pd.concat([each.mean(axis=1) for each in members], axis=1))
    assert_allclose(levels := eigengenes(as_held(values), signs), expected, atol=1e-4)

    r = pd.concat([genes, expected], axis=1).corr().to_numpy()[:40, 40:]
    squares = np.square(genes).sum().to_numpy()
    found = membership(as_held(values), levels)
    assert_allclose(found.correlations, r, atol=1e-4)
    assert_allclose(
        found.variance_explained, squares @ np.nan_to_num(r**2) / sum(squares), atol=1e-4
    )


@pytest.mark.parametrize("is_counts", [True, False])
def test_the_scale_is_that_of_the_search(is_counts):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(300, 12)) + rng.normal(6, 2, (300, 1))
    values = np.exp(logs).round() if is_counts else logs
    values[:20], values[20:40] = 0, values[40]
    assert search_scale(values) == make_profiles(values, np.arange(300)).scale


def tissues(seed):
    """Three modules that have nothing to do with the tissue."""
    rng = np.random.default_rng(seed)
    values = rng.normal(8, 1.5, (600, 1)) + rng.normal(0, 0.5, (600, 60))
    # Each module takes the same levels in both tissues, so that luck cannot make it follow them.
    values[:60] += np.tile(rng.normal(size=(3, 30)), 2).repeat(20, axis=0)
    return values


@pytest.fixture(scope="module")
def found():
    values = tissues(0)
    values[-150:, 30:] += 3
    return ordomics.discover(values, samples=TISSUES)


def test_only_the_genes_that_rise_follow_the_tissue(found):
    [follower] = found.traits().query("q <= 0.05")["bicluster"]
    assert len(found) >= 4
    assert min(map(int, found.get(follower).genes)) >= 450


@pytest.mark.parametrize("as_gaps", [True, False])
def test_detection_limits_make_no_trait(found, as_gaps):
    values, limits = tissues(1), np.repeat([5.5, 7.2], 30)
    values = np.where(values < limits, np.nan if as_gaps else limits, values)
    assert common_limit(values) == pytest.approx(7.2, abs=0.1)
    assert ordomics.score(found, values, samples=TISSUES).traits()["q"].min() > 0.05


def test_other_gaps_are_no_limit():
    rng = np.random.default_rng(0)
    at_random, by_platform, single = tissues(0), tissues(0), tissues(0)
    at_random[rng.random((600, 60)) < np.linspace(0, 0.4, 60)] = np.nan
    by_platform[rng.random(600) < 0.3, 30:] = np.nan
    single[single.mean(axis=1).argmin(), 0] = np.nan
    ratios = rng.normal(size=(600, 60)) + np.repeat([-0.3, 0.3], 30)
    ratios[:200, 30:] = np.nan
    counts = rng.poisson(np.geomspace(0.2, 5, 60), (600, 60)) * 1.0
    for values in (at_random, by_platform, single, ratios, counts):
        assert common_limit(values) is None


def test_a_failed_sample_does_not_set_the_limit():
    values = tissues(0)
    values[values < np.append(10, np.full(59, 6))] = np.nan
    assert common_limit(values) == pytest.approx(6, abs=0.3)


def test_the_files_hold_what_the_methods_give(found):
    levels = pd.read_csv(found.folder / "eigengenes.tsv", sep="\t", index_col="sample")
    assert_allclose(found.eigengenes(), levels)
    table = pd.read_parquet(found.folder / "membership.parquet")
    assert list(table) == ["gene", *levels]
    assert tuple(table["gene"]) == found.matrix.rows
    r = np.corrcoef(found.matrix.values, levels.T)[:600, 600:]
    assert_allclose(found.membership(), r, atol=1e-4)


def test_an_exact_result_has_eigengenes():
    found = ordomics.mine([[1.5, 2.5, 3.5], [4, 6, 8], [9, 8, 7]], min_rows=2, min_cols=3)
    assert_allclose(found.eigengenes()["B1"], [-1, 0, 1])
    assert_allclose(found.membership()["B1"], [1, 1, -1])
