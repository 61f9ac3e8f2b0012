"""Panels: how their genes are chosen, and their formula."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ordomics
from ordomics.classify.linear import balanced_shares
from ordomics.classify.model import SampleClassifier
from ordomics.classify.panel import _RIDGE, forward_selection
from ordomics.learn.folds import make_folds
from ordomics.learn.recipe import Recipe
from tests.classify.cohorts import calls, cohort

QUIET = {"report": False}
UNSCORED = {"folds": 0, "report": False}


def test_forward_selection_adds_the_gene_that_most_lowers_the_loss():
    random, y = np.random.default_rng(0), np.arange(24) % 5 % 3
    X, shares = random.normal(size=(24, 15)) + random.normal(size=(3, 15))[y], balanced_shares(y)
    roots = np.sqrt(shares)[:, None]
    cells, targets = roots * (X - shares @ X) / X.std(axis=0), roots * (np.eye(3)[y] - 1 / 3)
    penalty, chosen = _RIDGE * np.median((cells**2).sum(axis=0)), []

    def loss(gene):
        own = cells[:, [*chosen, gene]]
        fit = Ridge(penalty, fit_intercept=False).fit(own, targets)
        return ((fit.predict(own) - targets) ** 2).sum() + penalty * (fit.coef_**2).sum()

    for _ in range(5):
        chosen.append(min(set(range(15)) - set(chosen), key=loss))
    assert forward_selection(X, y, 5, one_unit=False).tolist() == chosen


@pytest.mark.parametrize(("name", "size"), [("auto", 10), ("auto", 1), ("order", 7), ("pnn", 4)])
@pytest.mark.many_cases
def test_a_panel_is_all_that_the_model_reads(name, size):
    (known, labels), (new, truth) = cohort(0, (26, 26)), cohort(1)
    trained = ordomics.train(known, labels, model=name, panel=size, **UNSCORED)
    genes = pd.read_csv(trained.folder / "genes.tsv", sep="\t")["gene"].tolist()
    assert set(genes) <= set(trained.model.genes)
    assert 0 < len(genes) <= len(trained.model.genes) <= size
    found = calls(trained, new.loc[genes])
    pd.testing.assert_frame_equal(found, calls(trained, new))
    assert (found["best_label"] == truth.to_numpy()).mean() > 0.85
    fitted = SampleClassifier(Recipe(name, panel=size))
    fitted.fit(known.to_numpy().T, (labels == "class1").to_numpy(int))
    np.testing.assert_allclose(found["p_class1"], fitted.assess(new.to_numpy().T)[0][:, 1], 1e-5)


@pytest.mark.parametrize("size", [4, 10])
def test_a_panel_of_markers_that_all_rise_gets_reference_genes(size):
    def counts(seed, depth):
        (table, labels), random = cohort(seed, (26, 26), effect=0), np.random.default_rng(seed)
        table.iloc[:30, 26:] += 2
        table[:] = random.poisson(2 ** (table - 3) * depth * random.lognormal(0, 0.7, 52))
        return table, labels

    trained, (table, labels) = ordomics.train(*counts(0, 1), panel=size, **UNSCORED), counts(1, 3)
    assert sum(int(gene[1:]) >= 30 for gene in trained.model.genes) >= max(size // 5, 1)
    assert (calls(trained, table)["best_label"] == labels.to_numpy()).mean() > 0.85


def test_a_panel_is_chosen_inside_the_folds_and_set_beside_other_sizes():
    result = ordomics.train(*cohort(0, (20, 20), 1500, effect=0), model="pnn", panel=8, folds=2)
    panels = result.metrics["panels"]
    assert [each["n_genes"] for each in panels] == [2, 4, 8, 16, 1500]
    assert panels[2]["balanced_accuracy"] == result.metrics["balanced_accuracy"] < 0.7
    table, y = cohort(0, (20, 20), 1500, effect=0)[0], np.arange(40) // 20
    folds = [
        ordomics.train(table.iloc[:, rows], y[rows], model="pnn", panel=8, **UNSCORED).model.genes
        for rows, _ in make_folds(y, None, 2, 0)
    ]
    genes = pd.read_csv(result.folder / "genes.tsv", sep="\t", index_col="gene")
    assert genes["folds_chosen"].to_dict() == {g: sum(g in f for f in folds) for g in genes.index}
    assert result.plot("panels").layout.xaxis.ticktext[2] == "8 (saved)"
    assert "Accuracy against panel size" in (result.folder / "report.html").read_text("utf-8")


def as_in_a_spreadsheet(path, table):
    """The steps that the manual gives, with nothing but ``coefficients.tsv``."""
    formula = pd.read_csv(path, sep="\t", index_col="gene")
    intercepts = formula.filter(like="weight_").loc["(intercept)"]
    formula, found = formula.drop("(intercept)"), []
    for _, values in table.loc[formula.index].items():
        if "reference_count" in formula:
            references = formula["reference_count"].dropna()
            values = values * references.sum() / values[references.index].sum()
        if "log2_offset" in formula:
            values = np.log2(values.clip(lower=0) + formula["log2_offset"])
        z = (values.fillna(formula["if_missing"]) - formula["centre"]) / formula["scale"]
        odds = np.exp(intercepts + z @ formula.filter(like="weight_"))
        found.append(odds / odds.sum())
    return pd.DataFrame(found).rename(columns=lambda name: name.replace("weight_", "p_"))


def measured_as(kind, seed):
    (table, labels), random = cohort(seed, (20, 20, 20), effect=1.5), np.random.default_rng(seed)
    table += random.normal(0, 0.5, 60)
    if kind == "counts":
        table[:] = random.poisson(2 ** (table - 3))
    return {
        "intensities": 2**table,
        "gaps": table.where(table > 7.5),
        "few features": table[::10],
    }.get(kind, table), labels


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("logs", 10),
        ("logs", 999),
        ("intensities", 5),
        ("counts", 10),
        ("gaps", 10),
        ("few features", 3),
    ],
)
def test_the_table_of_coefficients_is_the_whole_model(kind, size):
    trained, new = (
        ordomics.train(*measured_as(kind, 0), panel=size, **UNSCORED),
        measured_as(kind, 1)[0],
    )
    expected = as_in_a_spreadsheet(trained.folder / "coefficients.tsv", new)
    pd.testing.assert_frame_equal(calls(trained, new)[expected.columns], expected, atol=1e-6)
    assert new.loc[list(trained.model.genes)].isna().any(axis=None) == (kind == "gaps")
