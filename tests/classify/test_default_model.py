"""What the default model adds: fair borders, and the tables of what it reads."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

import ordomics
from ordomics.classify import linear
from ordomics.classify.linear import WeightedRidge, balanced_shares, gene_gains
from ordomics.classify.model import SampleClassifier
from ordomics.learn.recipe import Recipe
from tests.classify.cohorts import calls, centred, cohort
from tests.cli.running import run

QUIET = {"report": False}
UNSCORED = {"folds": 0, "report": False}


@pytest.fixture(scope="module")
def model():
    return ordomics.train(*cohort(0, (20, 20, 20)), **UNSCORED)


def test_a_small_class_is_recalled_as_well_as_a_large_one():
    trained = ordomics.train(*cohort(0, (45, 7), 1500, effect=0.5), **UNSCORED)
    table, labels = cohort(1, (100, 100), 1500, effect=0.5)
    scores = ordomics.predict(trained, table, labels=labels, **QUIET).metrics["per_class"]
    assert min(each["sensitivity"] for each in scores.values()) > 0.8


def test_constant_genes_give_no_confidence():
    table, labels = cohort(0, (3, 3), 60)
    trained = ordomics.train(table * 0 + 1.5, labels, **UNSCORED)
    assert calls(trained, table * 0 + 1.5)["confidence"].max() < 0.6


def test_the_ridge_regression_is_that_of_the_library():
    random, y = np.random.default_rng(0), np.arange(20) % 7 % 3
    X, shares = random.normal(5, 1, (20, 30)), balanced_shares(y)
    cells = (X - shares @ X) * gene_gains(X, y, one_unit=True)
    plain = Ridge(0.3 * shares @ (cells**2).sum(axis=1)).fit(cells, np.eye(3)[y], 20 * shares)
    found = WeightedRidge().fit(X, y, one_unit=True).scores(X)
    np.testing.assert_allclose(found + 1 / 3, plain.predict(cells), atol=1e-5)


def test_a_few_features_may_each_have_their_own_unit():
    X, y = cohort(0, (30, 30), 6, effect=0)[0].to_numpy().T.copy(), np.arange(60) % 2
    X[:, 0] += y
    one, other = (
        SampleClassifier(Recipe(log="no")).fit(each, y).assess(each).probabilities
        for each in (X, X * [1e-6, 1, 1, 10, 1, 1])
    )
    np.testing.assert_allclose(one, other, atol=1e-3)


def test_a_class_between_two_others_is_called():
    y = np.arange(90) % 3
    X = np.random.default_rng(0).normal(4 * y[:, None], 1, (90, 3))
    found = SampleClassifier().fit(X[:45], y[:45]).assess(X[45:])
    assert (found.probabilities.argmax(axis=1) == y[45:]).all()


def test_the_discriminant_is_that_of_the_library(monkeypatch):
    monkeypatch.setattr(linear, "_MIN_VARIANCE", 1e-5)
    random, y = np.random.default_rng(0), np.arange(60) % 3
    X = random.normal(size=(60, 4)) + random.normal(size=(3, 4))[y]
    fitted = linear.RidgeDiscriminant().fit(X, y, one_unit=False)
    cells = fitted.ridge.scores(X)[:, :2]
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(cells, y).predict_proba(cells)
    np.testing.assert_allclose(softmax(fitted.scores(X), axis=1), expected, atol=1e-3)


def test_a_setting_of_the_network_puts_it_in_the_place_of_the_linear_model(model):
    assert set(pd.read_csv(model.folder / "genes.tsv", sep="\t")["read_by"]) == {
        "linear",
        "linear, rules",
    }
    trained = ordomics.train(*cohort(0, (26, 26)), genes=10, rules=3, **UNSCORED)
    genes, new = pd.read_csv(trained.folder / "genes.tsv", sep="\t"), cohort(1)[0]
    chosen = genes["gene"][genes["read_by"].str.contains("network")]
    assert (len(chosen), len(trained.model.summary.rules)) == (10, 3)
    with pytest.raises(ordomics.InputError, match="lacks 230 of the model's 240 features, such"):
        calls(trained, new.loc[chosen])
    with pytest.raises(ordomics.InputError, match="10 of the 10 that it rests on most"):
        calls(trained, new.drop(chosen))


@pytest.mark.parametrize(("heading", "noun"), [("Gene ID", "gene"), ("protein", "feature")])
def test_rows_are_genes_only_if_their_heading_says_so(heading, noun, tmp_path):
    table, labels = cohort(0, n_genes=60)
    table.rename_axis(heading).to_csv(tmp_path / "m.csv")
    trained = ordomics.train(tmp_path / "m.csv", labels, panel=4, folds=2, **QUIET)
    text = " ".join([*trained.run["summary"], trained.run["methods"]]).replace("genes.tsv", "")
    assert set(re.findall("gene|feature", text.lower())) == {noun}


def test_the_tables_list_every_gene_and_rule(model):
    genes, rules = (pd.read_csv(model.folder / f"{n}.tsv", sep="\t") for n in ("genes", "rules"))
    assert sorted(genes["gene"]) == sorted(model.model.genes)
    first = genes.iloc[0]
    assert (first["importance"], first["higher_in"]) == (1, f"class{int(first['gene'][1:]) // 25}")
    in_rules = set(genes["gene"][genes["read_by"].str.contains("rules")])
    assert set(rules["order"].str.split(" < ").explode()) == in_rules
    assert rules["label"].tolist() == [rule.label for rule in model.model.summary.rules]


def test_the_command_line_trains_on_the_genes_of_a_target_by_its_ids_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (known, labels), target = cohort(0), cohort(1)[0][::3].rename({"g3": "other"})
    known.to_csv("known.csv")
    labels.rename("label").rename_axis("sample").to_csv("labels.csv")
    centred(target).to_csv("target.csv")
    (target.T * 0 + 1.5).rename_axis("sample").to_csv("turned.csv")
    flags = ["known.csv", "--labels", "labels.csv", "--model", "order", "--folds", 0]
    for name in ("target", "turned"):
        assert "the 79 that" in run("train", *flags, "--genes-of", f"{name}.csv", "-o", name).stdout
    one, other = (tmp_path / name / "model.ordomics" for name in ("target", "turned"))
    assert one.read_bytes() == other.read_bytes()
    assert "--trust-centred" in run("predict", one, "target.csv", "-o", "p").stdout
    assert run("predict", one, "target.csv", "--trust-centred", "-o", "q").exit_code == 0
    doubted, trusted = (ordomics.load_result(name).to_frame() for name in "pq")
    assert set(doubted["status"]) == {"unknown"}
    is_right = trusted["call"] == cohort(1)[1].to_numpy()
    assert is_right.sum() == (trusted["status"] == "accepted").sum() >= 10
    with pytest.raises(ordomics.InputError, match="none of the training genes"):
        ordomics.train(known, labels, genes_of=target.add_prefix("x", axis=0))
