import re

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import silhouette_score

import ordomics
from ordomics.learn.folds import make_folds
from ordomics.sensor.recognition.array_tables import discriminants, ellipse, held_out_scores
from tests.sensor.test_recognition import COLUMNS, responses, trained

TABLE = responses(0, each=4)


@pytest.fixture(scope="module")
def result():
    return ordomics.train_sensor(TABLE, folds=2)


def read(result, name):
    return pd.read_csv(result.folder / f"{name}.tsv", sep="\t")


def test_the_components_are_those_of_the_responses_as_given(result):
    pca = PCA().fit(TABLE[COLUMNS])
    shares = pca.explained_variance_ratio_
    np.testing.assert_allclose(read(result, "scree")["share"][:11], shares[:11])
    np.testing.assert_allclose(result.model.summary.sample_map.variance_shares, shares[:2])
    scores, loadings = (read(result, name).filter(like="PC") for name in ("pca_scores", "loadings"))
    np.testing.assert_allclose(scores, pca.transform(TABLE[COLUMNS])[:, :10], atol=1e-8)
    np.testing.assert_allclose(loadings, pca.components_[:10].T, atol=1e-8)


def test_the_discriminants_are_fishers():
    random, y = np.random.default_rng(0), np.arange(6000) % 3
    X = (random.normal(size=(3, 4))[y] + random.normal(size=(6000, 4))) @ np.tri(4)
    axes, shares = discriminants(X, y)
    lda = LinearDiscriminantAnalysis().fit(X, y)
    np.testing.assert_allclose(shares, lda.explained_variance_ratio_, atol=0.01)
    assert np.abs(np.corrcoef((X @ axes).T, lda.transform(X).T).diagonal(2)).min() > 0.99


def test_noise_parts_on_its_own_discriminants_but_not_when_held_out():
    X, y = np.random.default_rng(0).normal(size=(30, 100)), np.arange(30) % 3
    scores = X @ discriminants(X, y)[0]
    assert silhouette_score(scores, y) > 0.4
    assert silhouette_score(held_out_scores(X, y, scores, make_folds(y, None, 5, 0)), y) < 0.1


def test_held_out_scores_are_no_copy_where_features_are_few():
    y = np.arange(30) % 6
    X = np.random.default_rng(0).normal(size=(30, 3)) + np.eye(6, 3)[y]
    scores = (X - X.mean(axis=0)) @ discriminants(X, y)[0]
    assert np.abs(held_out_scores(X, y, scores, make_folds(y, None, 5, 0)) - scores).mean() > 0.02


def test_spots_that_all_labels_chose_get_no_held_out_plot():
    assert "lda-held-out" not in trained(TABLE, folds=2, max_spots=1).figures()


@pytest.mark.parametrize(("baseline", "given"), [(1, None), (0, None), (100, 100)])
def test_the_spot_that_moves_most_from_no_response_is_the_sensitive_one(baseline, given):
    changes = np.abs(np.random.default_rng(0).normal(0, 0.03, (8, 4)))
    changes[:4, 0], changes[4:, 1] = changes[:4, 0] + 0.6, changes[4:, 1] + 0.6
    table = pd.DataFrame(np.abs(baseline - changes), columns=[*"wxyz"]).assign(label=[*"aaaabbbb"])
    found = read(trained(table.add_prefix("run", axis=0), baseline=given), "sensitive_spots")
    assert found.query("sensitive == 'yes'")["spot"].tolist() == ["w", "x"]


@pytest.mark.slow
def test_the_dyes_that_a_tea_quenches_most_are_its_sensitive_ones(shared_data):
    table = pd.read_csv(shared_data / "sensor" / "tables" / "tea_fluorescence.csv", index_col=0)
    scores = read(trained(table), "sensitive_spots").query("label == 'Grey'").set_index("spot")
    medians = table.query("label == 'Grey'").select_dtypes("number").median()
    assert scores["score"].corr(1 - medians) > 0.8


def test_the_users_result_comes_before_the_papers_methods_and_nothing_is_a_gas(result):
    page = (result.folder / "report.html").read_text("utf-8")
    assert page.index('id="calls"') < page.index('id="sensitive"') < page.index('id="comparison"')
    assert not re.search(
        r"\bgas(es)?\b", result.run["methods"] + page[page.index("<h1") :].split("<script")[0]
    )


def test_an_ellipse_holds_95_in_100():
    points = np.random.default_rng(0).normal(size=(5000, 2)) @ [[3, 2], [0, 1]] + 7
    x, y, major, minor, angle = ellipse(points)
    turned = (points @ [1, 1j] - complex(x, y)) * np.exp(-1j * np.radians(angle))
    inside = np.hypot(turned.real / major, turned.imag / minor) < 1
    assert inside.mean() == pytest.approx(0.95, abs=0.01)


def test_the_tree_is_wards(result):
    nodes = read(result, "dendrogram")
    assert nodes["sample"][:12].tolist() == TABLE.index.tolist()
    merges = nodes[["left", "right", "height", "size"]][12:]
    np.testing.assert_allclose(merges, linkage(TABLE[COLUMNS], "ward"))


def test_each_figure_shows_its_table(result):
    drawn = ordomics.load_result(result.folder).figures()
    assert drawn.keys() >= {"pca", "lda", "lda-held-out", "scree", "loadings", "dendrogram"}
    assert drawn["lda"].data[1].x == pytest.approx(read(result, "lda_scores")["LD1"][4:8], rel=1e-4)
    outputs = read(result, "network_outputs").query("method == 'BP on all spots'")
    assert drawn["outputs-all"].data[1].y == pytest.approx(outputs["output"].tolist(), rel=1e-4)
    is_right = outputs["output"] > outputs["other_output"]
    assert is_right.mean() == result.metrics["methods"][1]["accuracy"]


def test_the_saved_model_heads_the_table_of_methods(result):
    methods = read(result, "methods")
    assert methods["method"][0] == "the saved model: nearest neighbour (responses: as given)"
    scored = [result.metrics, *result.metrics["methods"]]
    assert methods["accuracy"].tolist() == pytest.approx([each["accuracy"] for each in scored])
    assert methods["method"][0] in (result.folder / "report.html").read_text(encoding="utf-8")


def test_the_papers_network_is_drawn_against_the_numbers_of_the_gases():
    result = trained(responses(0, "ab", 4), preset="paper", folds=2)
    outputs = read(result, "network_outputs").query("method == 'BP on all spots'")
    assert outputs["expected"].tolist() == [1] * 4 + [2] * 4
    np.testing.assert_allclose((outputs["output"] - outputs["expected"]).abs(), outputs["error"])
    assert list(read(result, "lda_scores")) == ["sample", "label", "LD1", "rest_PC1"]


def test_one_sensor_and_leave_one_out():
    table = pd.DataFrame({"co": [9.1, 8.2, 8.7, 1.2, 2.1, 1.4], "label": [*"aaabbb"]})
    result = trained(table.add_prefix("run", axis=0), folds=6)
    assert (result.metrics["folds"], result.metrics["accuracy"]) == (6, 1)
    assert read(result, "scree")["share"].tolist() == [1, 0, 1]
    assert len(result.figures()["lda-held-out"].data) == 4
