import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ordomics
from ordomics.errors import InputError
from ordomics.scores.ranks import sample_scores
from tests import naive


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_their_definition(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 12), random.choice([1, 7, 300])
    values = random.choice([0, 0, 0, 1, 2.5, -1, np.nan, np.inf], shape)
    signs = random.integers(-1, 2, (len(values), 3))
    expected = [
        [naive.sample_score(sample, own) for own in signs.T.tolist()] for sample in values.T
    ]
    assert_allclose(scores := sample_scores(values, signs), expected, atol=1e-5)
    assert_array_equal(sample_scores(sparse.csr_array(values), signs), scores)
    assert_array_equal(sample_scores(np.exp(values[:, :1]), signs), scores[:1])


def test_cells_with_none_of_the_genes_get_one_score_at_any_depth():
    counts = np.random.default_rng(0).poisson(np.geomspace(0.05, 2, 30), (200, 30)).astype(float)
    counts[:4, 1:], counts[:4, 0] = 0, 1
    signs = np.zeros((200, 1), np.int8)
    signs[:4, 0] = 1, 1, 1, -1
    scores = sample_scores(sparse.csr_array(counts), signs)[:, 0]
    assert set(scores[1:]) == {-0.5}
    assert scores[0] > 0


@pytest.fixture(scope="module")
def result():
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 24))
    values[:20] += np.outer([1] * 15 + [-1] * 5, np.linspace(-8, 8, 24))
    frame = pd.DataFrame(values, [f"E{n}" for n in range(200)], [f"s{n}" for n in range(24)])
    return ordomics.discover(frame.assign(symbol=[f"G{n}" for n in range(200)]))


def cells(obs_names, var_names):
    obs, var = pd.DataFrame(index=obs_names), pd.DataFrame(index=var_names)
    return anndata.AnnData(np.zeros((len(obs), len(var))), obs, var)


def test_scores_are_written_and_follow_the_module(result):
    scores = result.scores()
    written = pd.read_csv(result.folder / "scores.tsv", sep="\t", index_col="sample")
    pd.testing.assert_frame_equal(scores, written)
    assert np.corrcoef(scores["B1"], range(24))[0, 1] > 0.9


@pytest.mark.parametrize("prefix", ["E", "G"])
def test_annotate_matches_by_name(result, tmp_path, prefix):
    data = cells(["s5", "new", "s0"], [f"{prefix}{n}" for n in (17, 150, 999, 3)])
    data.obs["ordomics_B77"], data.obs["ordomics_B77_on"], data.obs["mine"] = 1, "on", 2
    result.annotate(data)
    data.write_h5ad(tmp_path / "a.h5ad")
    data = anndata.read_h5ad(tmp_path / "a.h5ad")
    expected = result.eigengenes().reindex(data.obs_names)
    assert list(data.obs) == ["mine", *("ordomics_" + expected.columns)]
    assert_array_equal(data.obs["ordomics_B1"], expected["B1"])
    assert_array_equal(data.obsm["X_ordomics"], expected)
    assert list(data.varm["ordomics"]["B1"]) == [-1, 0, 0, 1]
    kme = result.membership()["B1"].reindex(["E17", "E150", "E999", "E3"])
    assert_array_equal(data.varm["ordomics_membership"]["B1"], kme)
    assert data.uns["ordomics"]["biclusters"].loc["B1", "name"] == result.get(1).name
    assert list(data.var["ordomics"] == "B1") == [True, False, False, True]
    assert data.uns["ordomics"]["params"]["mirror"]
    assert data.uns["ordomics"]["biclusters"].loc["B1", "n_genes"] == 20


def test_annotate_marks_the_cells_in_which_a_switch_is_on(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 40))
    values[:20, :10] += 6
    ordomics.discover(values).annotate(data := cells(["3", "new", "30"], ["0"]))
    data.write_h5ad(tmp_path / "a.h5ad")
    assert list(anndata.read_h5ad(tmp_path / "a.h5ad").obs["ordomics_B1_on"].cat.codes) == [
        1,
        -1,
        0,
    ]


def test_annotate_refuses_other_data(result):
    for data, axis in ((cells(["x"], ["E1"]), "obs_names"), (cells(["s1"], ["x"]), "var_names")):
        with pytest.raises(InputError, match=axis):
            result.annotate(data)
        assert not data.obsm


def test_an_empty_result_has_no_scores(tmp_path):
    result = ordomics.discover(np.random.default_rng(0).normal(size=(30, 6)))
    result.annotate(data := cells(["0", "1"], ["0"]))
    data.write_h5ad(tmp_path / "a.h5ad")
    assert (result.scores().shape, data.obsm["X_ordomics"].shape) == ((6, 0), (2, 0))
