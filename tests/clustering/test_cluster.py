from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import ordomics
from benchmarks.false_clusters import KINDS, simulate
from ordomics import InputError, LimitError, OptionError
from ordomics.clustering.cluster import _adjusted_rand, summary
from ordomics.clustering.tree import (
    adjusted_p,
    close_alternatives,
    distance_sums,
    grow_tree,
    mean_silhouettes,
    principal_scores,
)
from tests.cli.running import run
from tests.notes import summary_of

LABELS = ["a"] * 12 + ["b"] * 8 + ["c"] * 6


def noise(n_samples=26):
    values = np.random.default_rng(0).normal(size=(60, n_samples))
    return pd.DataFrame(values).add_prefix("s").rename("g{}".format)


def planted():
    centres = dict(zip("abc", np.random.default_rng(1).normal(0, 3, (3, 60)), strict=True))
    return noise() + np.transpose([centres[label] for label in LABELS])


@pytest.fixture(scope="module")
def result():
    return ordomics.cluster(planted(), labels=LABELS, report=False)


def test_planted_groups_are_found_and_numbered_by_size(result):
    table = result.to_frame()
    assert table.cluster.tolist() == [1] * 12 + [2] * 8 + [3] * 6
    assert table.groupby("unit").cluster.nunique().max() == 1
    assert (table.unit == (table.unit_row - 1) * 5 + table.unit_col).all()
    assert (result.run["structure"], result.run["adjusted_rand"]) == ("clear", 1)


def test_labels_change_nothing_and_unlabelled_samples_are_not_scored(result):
    other = ordomics.cluster(planted(), labels=["x"] * 12 + [None] * 8 + ["y"] * 6, report=False)
    assert other.to_frame().drop(columns="label").equals(result.to_frame().drop(columns="label"))
    assert "18 samples" in summary_of(other)


def test_noise_is_one_cluster_and_one_label_is_no_agreement():
    found = ordomics.cluster(noise(), labels=["a"] * 26, report=False)
    assert (found.run["n_clusters"], found.run["adjusted_rand"]) == (1, None)
    assert "No clear structure" in repr(found)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.many_cases
def test_unequal_noise_is_no_structure(kind):
    found = ordomics.cluster(simulate(kind, 24, seed=0), report=False)
    assert (found.run["n_clusters"], found.run["structure"]) == (1, "none")
    assert found.run["outliers"] == (["0"] if kind == "outlier" else [])


@pytest.mark.parametrize("n_genes", [8, 60])
@pytest.mark.many_cases
def test_an_outlier_is_named_and_is_no_group(n_genes):
    values = noise()[:n_genes]
    values["s3"] += 20
    found = ordomics.cluster(values, report=False)
    assert (found.run["structure"], found.run["outliers"]) == ("none", ["s3"])
    assert "1 outlier" in summary_of(found)


def test_groups_show_through_unequal_depth_and_an_outlier():
    counts = simulate("depth", 24, seed=0)
    counts[:150, 14:] *= 3
    counts[:, 0] = np.random.default_rng(0).permutation(counts[:, 0])
    found = ordomics.cluster(counts, report=False)
    assert found.to_frame().cluster.tolist()[1:] == [1] * 13 + [2] * 10
    assert found.run["outliers"] == ["0"]


@pytest.mark.parametrize("sizes", [(8, 4), (3, 3), (10, 2)])
@pytest.mark.many_cases
def test_clear_groups_are_found_among_few_samples(sizes):
    values = noise(sum(sizes))
    values.iloc[:30, sizes[0] :] += 5
    found = ordomics.cluster(values, report=False)
    assert found.to_frame().cluster.tolist() == [1] * sizes[0] + [2] * sizes[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [("golub", 0.5), ("breast_vdx", 0.3), ("breast_nki", 0.5), ("breast_expo", 0.3)],
)
def test_real_cohorts_keep_their_structure(shared_data, name, least):
    path = shared_data / "labelled" / name
    found = ordomics.cluster(f"{path}.tsv.gz", labels=f"{path}.labels.tsv", report=False)
    assert found.run["adjusted_rand"] > least


@pytest.mark.parametrize("seed", range(5))
def test_silhouettes_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    points, clusters = random.normal(size=(70, 3)), np.r_[1, 2, 3, 4, random.integers(1, 4, 66)]
    distances, widths = cdist(points, points), silhouette_samples(points, clusters)
    capped = []
    for row, own, width in zip(distances, clusters, widths, strict=True):
        _, near = min((row[clusters == each].mean(), each) for each in {1, 2, 3, 4} - {own})
        capped.append(min(width, widths[clusters == near].mean()))
    members = np.eye(4)[clusters - 1]
    found = mean_silhouettes(distance_sums(points, members), members)
    assert found == pytest.approx((widths.mean(), np.mean(capped)))


def test_components_cuts_and_agreement_equal_scipys_and_scikit_learns():
    random = np.random.default_rng(0)
    values, labels = random.normal(size=(70, 12)), random.choice(list("abc"), 70).tolist()
    scores, shares = principal_scores(values)
    pca, tree = PCA(10, svd_solver="full"), grow_tree(scores)
    np.testing.assert_allclose(scores, pca.fit_transform(values), atol=1e-9)
    np.testing.assert_allclose(shares, pca.explained_variance_ratio_)
    np.testing.assert_allclose(tree.weights, ordomics.SelfOrganizingMap().fit(scores).weights_)
    for count in (2, 5, 10):
        clusters = tree.cut(count)
        assert adjusted_rand_score(clusters, fcluster(tree.merges, count, "maxclust")) == 1
        assert _adjusted_rand(labels, clusters) == adjusted_rand_score(labels, clusters)


def test_clusters_forced_on_noise_are_called_unsupported():
    found = ordomics.cluster(noise(), clusters=12, report=False)
    assert found.to_frame().cluster.nunique() == 12
    assert "no clear evidence" in found._repr_html_()


def test_the_tree_is_wards_where_each_sample_has_its_own_unit():
    scores = np.array([[0, 0], [0, 5], [7, 0], [9, 6.0]])
    tree = grow_tree(scores)
    assert tree.n_occupied == 4
    np.testing.assert_allclose(tree.merges, linkage(scores, "ward"))


def test_tied_merges_still_give_the_number_asked_for():
    tree = grow_tree(np.array([[0, 0], [0, 1], [2, 0], [2, 1.0]]))
    assert [tree.cut(count).max() for count in (1, 2, 3)] == [1, 2, 3]


def test_trying_many_cuts_keeps_the_error_rate():
    rows = np.random.default_rng(0).normal(size=(100, 9))
    least = [adjusted_p(rows[k], np.delete(rows, k, axis=0)).min() for k in range(100)]
    assert sorted(least) == pytest.approx(np.arange(1, 101) / 100)


def test_a_saved_result_opens_and_plots(result, tmp_path):
    loaded = ordomics.load_result(result.save(tmp_path / "out", report=False))
    assert loaded.to_frame().equals(result.to_frame())
    for plot in ("plot", "plot_u_matrix", "plot_pca", "plot_dendrogram", "plot_silhouettes"):
        assert getattr(loaded, plot)() == getattr(result, plot)()
    (loaded.folder / "clustering.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        ordomics.load_result(loaded.folder).to_frame()


def test_the_command_takes_labels_from_a_column(result, tmp_path):
    planted().T.assign(kind=LABELS).to_csv(tmp_path / "in.csv", index_label="sample")
    outcome = run("cluster", tmp_path / "in.csv", "--label-column", "kind", "-o", tmp_path / "out")
    assert "26 samples in 3 clusters" in outcome.output
    written = pd.read_csv(tmp_path / "out" / "clusters.tsv", sep="\t")
    assert written.to_dict() == result.to_frame().to_dict()


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        (noise(5), {}, InputError, " 6 .* 5"),
        (noise(2001), {}, LimitError, "2,000.*2,001"),
        (np.full((9, 9), 0.5), {}, InputError, "fewer than two genes"),
        (noise(), {"clusters": 1}, OptionError, "`clusters`.* 2.* 1"),
        (noise(), {"clusters": 31}, OptionError, "`clusters`.* 30.* 31"),
        (noise(), {"clusters": 26}, InputError, "more samples"),
        (np.tile(noise(2), 5), {"clusters": 3}, InputError, "2 units.*`clusters=3`"),
    ],
)
def test_limits(data, options, error, message):
    with pytest.raises(error, match=message):
        ordomics.cluster(data, **options)


def test_missing_values_are_mentioned_only_where_there_are_some(result):
    assert "missing" not in result.run["methods"].lower()
    gappy = planted()
    gappy.iloc[0, 0] = np.nan
    methods = ordomics.cluster(gappy, report=False).run["methods"]
    assert "missing value was set to its gene's mean in the samples." in methods


def test_a_close_call_between_numbers_of_clusters_is_told(result):
    record = result._found
    assert close_alternatives(record.cuts, record.chosen) == []
    close = replace(record.chosen, n_clusters=5, silhouette=record.chosen.silhouette - 0.005)
    other = replace(record, cuts=[record.chosen, close])
    assert close_alternatives(other.cuts, other.chosen) == [5]
    [added] = set(summary(other, is_asked=False)) - set(summary(record, is_asked=False))
    assert added.endswith(" 5.")
