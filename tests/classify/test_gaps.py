"""Missing values: when they are evidence, and when a feature has too many."""

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.reference import labelled
from tests.classify.cohorts import calls, cohort

UNSCORED = {"folds": 0, "report": False}
MARKERS = [f"g{number}" for number in range(10)]


def on_off(seed, n_genes=240):
    """Nothing differs, except that the second class lacks ten features."""
    table, labels = cohort(seed, (20, 20), n_genes, effect=0)
    table.iloc[:10, 20:] = np.nan
    return table, labels


@pytest.mark.parametrize("panel", [None, 10, 3])
def test_features_that_a_class_lacks_are_its_best_markers(panel):
    trained, (new, labels) = ordomics.train(*on_off(0), panel=panel, **UNSCORED), on_off(1)
    found = calls(trained, new)
    assert found["best_label"].tolist() == labels.tolist()
    assert (found["status"] == "unknown").mean() < 0.2
    leading = pd.read_csv(trained.folder / "genes.tsv", sep="\t")[: 2 if panel else 10]
    assert set(leading["gene"]) <= set(MARKERS)
    assert set(leading["higher_in"]) == {"class0"}
    failed = np.full((1, len(trained.model.genes)), np.nan)
    assert np.isnan(trained.model.pipeline.assess(failed).novelty).all()


def test_zeros_are_the_empty_cells_that_training_had():
    trained, new = ordomics.train(*on_off(0), panel=10, **UNSCORED), on_off(1)[0]
    pd.testing.assert_frame_equal(calls(trained, new.fillna(0)), calls(trained, new))


def test_a_row_that_a_file_lacks_is_no_evidence():
    trained, new = ordomics.train(*on_off(0), **UNSCORED), on_off(1)[0].iloc[:, :20]
    assert set(calls(trained, new.drop(MARKERS[:7]))["best_label"]) == {"class0"}
    new.loc[MARKERS[:7]] = np.nan
    assert set(calls(trained, new)["best_label"]) == {"class1"}


def test_in_a_small_table_a_test_that_only_cases_had_gives_nothing_away():
    result = ordomics.train(*on_off(0, n_genes=20), report=False)
    assert "too low to detect" not in result.run["methods"]
    assert result.metrics["share_unknown"] >= 0.5


def test_gaps_in_low_features_are_low_values_and_random_ones_are_not():
    table, labels = cohort(0, (20, 20))
    is_kept = np.random.default_rng(0).random(table.shape) > 0.1
    low, random = (
        ordomics.train(table.where(each), labels, **UNSCORED).model.pipeline.scorer_.scaler_
        for each in (table > 7, is_kept)
    )
    has_gaps = (table <= 7).any(axis=1).to_numpy()[low.measured()]
    assert ((low.gap_shifts_[low.measured()] < 0) == has_gaps).all()
    assert not random.gap_shifts_.any()


@pytest.mark.parametrize("name", ["auto", "order", "pnn"])
def test_rarely_measured_features_are_never_chosen(name):
    table, labels = cohort(0, (20, 20), effect=0)
    table.iloc[:25, 20:] += 2
    table.iloc[-10:] = np.nan
    table.iloc[-10:, [0, 1, 39]] = [20, 20.1, 0]
    trained = ordomics.train(table, labels, model=name, panel=10, **UNSCORED)
    assert set(trained.model.genes).isdisjoint(table.index[-10:])
    assert (calls(trained, table)["status"] == "unknown").mean() < 0.15


@pytest.mark.slow
def test_a_panel_of_spinal_fluid_proteins_calls_its_samples(shared_data):
    table, labels = labelled(shared_data, "alzheimer")
    known, new = labels["label"][::2], labels["label"][1::2]
    trained = ordomics.train(table[known.index], known, panel=10, **UNSCORED)
    scores = ordomics.predict(trained, table[new.index], labels=new, report=False).metrics
    assert scores["share_unknown"] < 0.15
    assert scores["balanced_accuracy"] > 0.75
