"""Nothing in a table of noise may give the class away."""

import numpy as np
import pandas as pd
import pytest

import ordomics
from ordomics.learn.folds import CrossValidator, make_folds
from ordomics.learn.grouping import joined, near_copies
from ordomics.progress import Progress
from tests.classify.cohorts import cohort
from tests.notes import notes_of

PNN = {"model": "pnn", "report": False}


def tripled(noise):
    table, labels = cohort(9, effect=0)
    copies = pd.concat([table.add_suffix(suffix) for suffix in "abc"], axis=1)
    copies += np.random.default_rng(0).normal(0, noise, copies.shape)
    return copies, pd.DataFrame({"sample": copies.columns, "label": [*labels] * 3}), [*table] * 3


def test_near_copies_stay_in_one_fold():
    table, sheet, _ = tripled(0.25)
    result = ordomics.train(table, sheet, **PNN)
    assert result.metrics["balanced_accuracy"] < 0.7
    assert np.ptp(result.metrics["intervals"]["accuracy"]) > 0.27
    assert "'s9_0a ~ s9_0b'" in notes_of(result)["related_samples"]


def test_a_patient_stays_in_one_fold_though_its_samples_are_no_copies():
    table, sheet, patients = tripled(0.7)
    assert ordomics.train(table, sheet, **PNN).metrics["balanced_accuracy"] > 0.8
    for heading, groups in [("Patient ID", None), ("donor", None), ("x", "x")]:
        result = ordomics.train(table, sheet.assign(**{heading: patients}), groups=groups, **PNN)
        assert result.metrics["balanced_accuracy"] < 0.7
        assert f"each {heading} kept on one side" in result.run["methods"]


def test_a_class_of_one_patient_cannot_be_evaluated_but_yes_and_no_are_no_patients():
    table, labels = cohort(0, (5, 5))
    sheet = labels.to_frame("label").assign(patient=[*"ABCDEFFFFF"])
    with pytest.raises(ordomics.InputError, match="share their 'patient'"):
        ordomics.train(table, sheet, **PNN)
    answers = sheet.assign(patient=["no"] * 5 + ["yes"] * 5)
    assert ordomics.train(table, answers, **PNN).run["notes"] == []


@pytest.mark.parametrize("n_features", [1, 3, 20, 500])
def test_independent_samples_are_no_copies(n_features):
    X, y = np.random.default_rng(0).standard_t(4, (90, n_features)), np.arange(90) % 3
    assert near_copies(X, y).tolist() == list(range(90))
    X[7] = X[1]
    assert np.flatnonzero(near_copies(X, y) != np.arange(90)).tolist() == [7]


@pytest.mark.parametrize("strengths", [[1, 2], [1, 2, 4], [1, 2, 3, 4, 5], [1, 1, 1, 9]])
def test_the_replicates_of_a_gas_at_several_strengths_are_no_copies(strengths):
    random, y = np.random.default_rng(0), np.repeat(np.arange(4), 3 * len(strengths))
    X = random.normal(size=(4, 108))[y] * np.tile(np.repeat(strengths, 3), 4)[:, None]
    X += random.normal(0, 0.1, X.shape)
    assert near_copies(X, y).tolist() == list(range(len(y)))


@pytest.mark.parametrize(("name", "pairs"), [("idlh", []), ("pel", [("class20_1", "class20_4")])])
def test_only_the_identical_pair_of_the_real_gases_is_joined(shared_data, name, pairs):
    table = pd.read_csv(shared_data / "sensor/tables" / f"suslick_tic_{name}.csv", index_col=0)
    firsts = table.index[near_copies(table.iloc[:, 1:].to_numpy(), table["label"].to_numpy())]
    assert [(a, b) for a, b in zip(firsts, table.index, strict=True) if a != b] == pairs


def test_groupings_join_through_shared_samples():
    assert joined(np.array([5, 5, 1, 2, 3]), np.array([0, 1, 1, 2, 3])).tolist() == [0, 0, 0, 1, 2]


def test_single_samples_are_shuffled_beside_a_patient_with_both_labels():
    y, groups = np.arange(20) % 2, np.maximum(np.arange(20) - 1, 0)
    validator = CrossValidator(np.zeros((20, 1)), y, groups, 0, 1, Progress())
    shuffled = validator._shuffled(np.random.default_rng(0))
    assert (shuffled[:2].sum(), shuffled.sum()) == (1, 10)
    assert (shuffled != y).sum() > 4


def test_as_many_folds_as_samples_leave_one_out():
    result = ordomics.train(*cohort(0, (3, 5)), folds=99, **PNN)
    assert (result.metrics["folds"], result.run["notes"]) == (8, [])
    folds = make_folds(np.arange(8) % 2, np.arange(8) // 2, 8, 0)
    assert [held.tolist() for _, held in folds] == [[0, 1], [2, 3], [4, 5], [6, 7]]


RANDOM = np.random.default_rng(0)
CLASS = np.arange(40) // 20
NOISE = pd.DataFrame(RANDOM.normal(size=(40, 6))).add_prefix("f").add_prefix("s", axis=0)
NOISE["label"] = np.array(["a", "b"])[CLASS]


@pytest.mark.parametrize(
    ("heading", "cells", "kind"),
    [
        ("PatientID", RANDOM.permutation(1000)[:40], "an id"),
        ("Nummer", np.arange(101, 141), "an id"),
        ("Nummer", RANDOM.permutation(20).tolist() + list(range(200, 220)), "an id"),
        ("stamp", np.cumsum(RANDOM.integers(1, 90, 40)), "an id"),
        ("x", np.where(np.arange(40) == 3, np.nan, CLASS * 2.5), "a code of the label"),
        ("class_num", np.where(np.arange(40) == 3, 1, CLASS), "a code of the label"),
        ("Dose (mg)", RANDOM.random(40) + CLASS, "a dose"),
        ("h2s_ppm", RANDOM.integers(0, 3, 40) * 0.5 + CLASS, "a dose"),
        ("n", np.arange(40) % 20 + 1, "a replicate number"),
        ("bio_rep", np.arange(40) % 3, "a replicate number"),
    ],
)
def test_bookkeeping_is_no_feature_unless_it_is_named(heading, cells, kind):
    table = NOISE.assign(**{heading: cells})
    result = ordomics.train(table, label_column="label", folds=0, **PNN)
    assert result.model.genes == tuple(NOISE)[:-1]
    assert f"{heading!r} ({kind})" in notes_of(result)["leaking_columns"]
    kept = ordomics.train(table, label_column="label", columns=["*", heading], folds=0, **PNN)
    assert heading in kept.model.genes


def test_measurements_that_resemble_bookkeeping_stay():
    table = NOISE.assign(
        age=RANDOM.integers(40, 60, 40),
        smoker=(RANDOM.random(40) < 0.2 + 0.6 * CLASS).astype(int),
        glucose_concentration=RANDOM.random(40),
        ID1=RANDOM.poisson(500, 40),
        rep=RANDOM.poisson(500, 40),
        lipid=RANDOM.poisson(500, 40),
    )
    for each in (table, NOISE.rank().assign(label=NOISE["label"])):
        model = ordomics.train(each, label_column="label", folds=0, **PNN).model
        assert set(model.genes) == set(each) - {"label"}


def test_sensor_train_sets_ids_aside_and_keeps_a_numbered_patient_whole():
    table = NOISE.assign(patient=np.arange(40) // 2)
    result = ordomics.train_sensor(table, folds=2, report=False)
    assert "patient" not in result.model.genes
    assert "each patient kept on one side" in result.run["methods"]
