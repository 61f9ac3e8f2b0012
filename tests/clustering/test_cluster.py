from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage

import ordomics
from ordomics import InputError, LimitError, OptionError
from ordomics.clustering.cluster import summary
from ordomics.clustering.tree import adjusted_p, grow_tree
from tests.cli.running import run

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
    assert "labels of 18 samples" in other.run["summary"][-1]


def test_noise_is_one_cluster_and_one_label_is_no_agreement():
    found = ordomics.cluster(noise(), labels=["a"] * 26, report=False)
    assert (found.run["n_clusters"], found.run["adjusted_rand"]) == (1, None)
    assert "No clear structure" in repr(found)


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
        (noise(5), {}, InputError, "at least 6 samples"),
        (noise(2001), {}, LimitError, "at most 2,000"),
        (np.full((9, 9), 0.5), {}, InputError, "fewer than two genes"),
        (noise(), {"clusters": 1}, OptionError, "at least 2"),
        (noise(), {"clusters": 31}, OptionError, "at most 30"),
        (noise(), {"clusters": 26}, InputError, "more samples"),
        (np.tile(noise(2), 5), {"clusters": 3}, InputError, "only 2 units"),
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
    assert "about as well" not in " ".join(result.run["summary"])
    close = replace(record.chosen, n_clusters=5, silhouette=record.chosen.silhouette - 0.005)
    lines = summary(replace(record, cuts=[record.chosen, close]), is_asked=False)
    assert "Other numbers of clusters fit about as well: 5." in lines
