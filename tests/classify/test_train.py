import json
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.reference import class_left_out, own_split, shared_cohorts
from ordomics.classify.model import SampleClassifier
from ordomics.classify.scorer import Classifier, make_classifier
from ordomics.demo import LEUKAEMIA, LEUKAEMIA_LABELS
from ordomics.learn.folds import CrossValidator
from ordomics.learn.recipe import Model, Recipe
from ordomics.progress import Progress
from tests.classify.cohorts import cohort
from tests.cli.running import run
from tests.notes import notes_of, summary_of

MODELS = get_args(Model)
QUIET = {"report": False}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return ordomics.train(*cohort(0, (12, 12, 12)), model=request.param, folds=0, **QUIET)


def calls(model, table, **options):
    return ordomics.predict(model, table, **QUIET | options).to_frame().set_index("sample")


def test_new_samples_are_called_and_scored(model):
    table, labels = cohort(1, (8, 8, 8))
    result = ordomics.predict(model, table, labels=labels, **QUIET)
    assert result.metrics["balanced_accuracy"] == 1
    assert "top_variable" not in model.run["options"] | result.run["options"]
    assert result.metrics["share_rejected"] < 0.2
    assert result.metrics["intervals"]["accuracy"][0] < 0.9


def test_a_sample_alone_with_its_genes_in_any_order_gets_the_same_call(model):
    table, _ = cohort(2, (3, 3, 3), effect=0.8)
    table.iloc[::17, 0] = np.nan
    alone = [calls(model, table[[name]].sample(frac=1, random_state=0)) for name in table]
    pd.testing.assert_frame_equal(pd.concat(alone), calls(model, table), rtol=1e-9)


def test_a_foreign_class_is_not_accepted_but_has_a_best_label(model):
    found = calls(model, cohort(3, (0, 0, 0, 20))[0])
    assert (found["status"] != "accepted").mean() >= 0.9
    assert set(found["call"][found["status"] != "accepted"]) == {""}
    assert set(found["best_label"]) <= {"class0", "class1", "class2"}


@pytest.mark.parametrize("change", [np.exp2, lambda table: table - 8, lambda table: 30 * table])
def test_another_scale_is_unknown_unless_order_rules_answer(model, change):
    table, labels = cohort(4, (4, 4, 4))
    found, kind = calls(model, change(table)), model.run["options"]["model"]
    if kind == "order":
        pd.testing.assert_frame_equal(found, calls(model, table))
    elif kind == "auto":
        assert found["best_label"].tolist() == labels.tolist()
        assert found["remark"].str.contains("only the order rules").all()
    else:
        assert set(found["status"]) == {"unknown"}


def test_missing_genes_are_counted_and_too_many_are_refused(model):
    table, _ = cohort(5, (2, 2, 2))
    summary = summary_of(ordomics.predict(model, table.drop(["g1", "g200"]), **QUIET))
    assert {"2", "240"} <= set(summary.split())
    with pytest.raises(ordomics.InputError, match="`id_map`"):
        ordomics.predict(model, table[::3])
    table.iloc[np.arange(240) % 3 > 0, 0] = np.nan
    assert calls(model, table)["status"].iloc[0] == "unknown"


def test_the_file_holds_the_whole_model():
    table, labels = cohort(6, effect=0.5)
    fitted = SampleClassifier().fit(table.to_numpy().T, (labels == "class1").to_numpy(int))
    result, new = ordomics.train(table, labels, folds=0, **QUIET), cohort(7, effect=0.5)[0]
    found = calls(result.model_path, new)[["p_class0", "p_class1"]]
    np.testing.assert_allclose(found, fitted.assess(new.to_numpy().T).probabilities, rtol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_noise_scores_chance(name):
    table, labels = cohort(0, (40, 40), 600, effect=0)
    X, y = table.to_numpy().T, (labels == "class1").to_numpy(int)
    validator = CrossValidator(X, y, None, 0, 1, Progress())
    found = validator.cross_validate(SampleClassifier(Recipe(name)), validator.folds(2), "")
    assert (found.probabilities.argmax(axis=1) == y).mean() < 0.62
    assert ((found.probabilities.max(axis=1) > 0.9) & (found.novelty <= 1)).mean() < 0.15


def test_a_held_out_sample_shapes_no_other_call_of_its_fold():
    table, labels = cohort(8, effect=0.4)
    X, y = table.to_numpy().T.copy(), (labels == "class1").to_numpy(int)
    validator = CrossValidator(X, y, None, 0, 1, Progress())
    folds = validator.folds(2)
    before, (changed, *others) = (
        validator.cross_validate(SampleClassifier(), folds, ""),
        folds[0][1],
    )
    X[changed], y[changed] = X[changed] ** 3, 1 - y[changed]
    after = validator.cross_validate(SampleClassifier(), folds, "")
    np.testing.assert_array_equal(after.probabilities[others], before.probabilities[others])
    np.testing.assert_array_equal(after.novelty[others], before.novelty[others])


def test_threads_change_nothing():
    one, two = (ordomics.train(*cohort(10), folds=2, threads=n, **QUIET) for n in (1, 2))
    assert one.metrics == two.metrics
    assert one.model_path.read_bytes() == two.model_path.read_bytes()


def test_permutations_tell_signal_from_noise_on_any_number_of_threads():
    options = {"model": "pnn", "permutations": 9, "folds": 2} | QUIET
    one, two = (ordomics.train(*cohort(10), threads=n, **options) for n in (1, 2))
    assert one.metrics == two.metrics
    assert one.metrics["permutations"]["p"] == 0.1
    assert np.mean(one.metrics["permutations"]["scores"]) < 0.65


def test_small_single_and_absent_labels():
    table, labels = cohort(11, (3, 9))
    labels.iloc[-1] = None
    result = ordomics.train(table, labels, **QUIET)
    assert (result.metrics["folds"], result.metrics["n_samples"]) == (3, 11)
    assert "1" in notes_of(result)["unlabelled_left_out"].split()
    for sizes, message in [((2, 9), "at least 3"), ((9,), "one class")]:
        with pytest.raises(ordomics.InputError, match=message):
            ordomics.train(*cohort(0, sizes))


def test_counts_are_called_alike_at_any_depth():
    def counts(seed, depth):
        table, labels = cohort(seed)
        random = np.random.default_rng(seed)
        table[:] = random.poisson(2 ** (table - 3) * depth * random.uniform(0.5, 2, 30))
        return table, labels

    table, labels = counts(1, 4)
    found = calls(ordomics.train(*counts(0, 1), model="bp", folds=0, **QUIET), table)
    assert (found["call"] == labels).mean() > 0.9


def test_the_command_line_with_one_sample_a_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("known", 0), ("new", 1)):
        table, labels = cohort(seed, n_genes=30)
        codes = labels.map({"class0": "01", "class1": "1"})
        table.T.assign(kind=codes, site=np.arange(30) % 3).to_csv(f"{name}.csv")
    flags = ["--preset", "paper", "--hidden", "2:4", "--epochs", 20, "--groups", "site"]
    assert run("train", "known.csv", "--label-column", "kind", *flags, "-o", "m").exit_code == 0
    trained = ordomics.load_result("m")
    assert trained.model.genes == tuple(table.index)
    assert trained.model.summary.sweep.sizes == [2, 3, 4]
    errors = trained.model.summary.sweep.errors
    assert trained.plot("sweep").data[0].y == pytest.approx(errors, rel=1e-3)
    assert trained.model.summary.sweep.chosen == 2 + np.argmin(errors)
    done = run("predict", "m/model.ordomics", "new.csv", "-o", "p")
    assert done.exit_code == 0
    columns = pd.read_csv("p/predictions.tsv", sep="\t").columns.tolist()
    assert columns[:7] == ["sample", "status", "call", "best_label", "confidence", "p_01", "p_1"]
    assert json.loads(Path("p/metrics.json").read_text())["accuracy"] > 0.9
    assert "<table" in ordomics.load_result("p")._repr_html_()


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 1},
        {"hidden": "9:2"},
        {"model": "pnn", "epochs": 5},
        {"model": "som", "preset": "paper"},
        {"threshold": 90},
        {"momentum": 2},
    ],
)
def test_wrong_usage(options):
    with pytest.raises(ordomics.OptionError):
        ordomics.train(*cohort(0, (4, 4)), **options)


def test_every_classifier_is_a_choice_of_model():
    for kind in get_args(Classifier):
        assert type(make_classifier(Recipe(kind._kind), 0)) is kind
    assert len(MODELS) == len(["auto", "order", *get_args(Classifier)])


def test_the_demo_gives_the_reference_result():
    """The reference holds the calls of Golub's 38 training samples, to show any change."""
    result = ordomics.train(LEUKAEMIA, LEUKAEMIA_LABELS, **QUIET)
    found = result.to_frame()
    expected = pd.read_csv(Path(__file__).with_name("leukaemia_calls.tsv"), sep="\t")
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=0.005)
    assert result.metrics["confusion"] == [[25, 2], [0, 11]]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("khan", 20), ("golub", 32)])
def test_the_authors_own_splits(shared_data, name, least):
    assert np.trace(own_split(shared_data, name).metrics["confusion"]) >= least


@pytest.mark.slow
def test_a_khan_class_left_out(shared_data):
    refused, accepted = class_left_out(shared_data, "khan", quarter=0)
    assert min(refused, accepted) >= 0.85


@pytest.mark.slow
def test_from_affymetrix_to_agilent(shared_data):
    sets = shared_cohorts(shared_data)
    trained, (table, labels) = ordomics.train(*sets["vdx"], folds=0, **QUIET), sets["nki"]
    assert ordomics.predict(trained, table, labels=labels, **QUIET).metrics["share_rejected"] == 1
    metrics = ordomics.predict(trained, table, labels=labels, trust_centred=True, **QUIET).metrics
    assert metrics["share_rejected"] <= 0.5
    assert metrics["accuracy_accepted"] >= 0.85


def test_the_column_of_labels_is_no_feature_even_beside_a_table_of_them():
    table, labels = cohort(0, n_genes=30, effect=0)
    sheet = (labels == "class1").astype(int).rename("status").to_frame()
    options = {"samples_in_rows": True, "label_column": "status", "folds": 0}
    assert (
        "status" not in ordomics.train(table.T.join(sheet), sheet, **options, **QUIET).model.genes
    )


def test_repeated_ids_may_come_in_any_order():
    table, labels = cohort(0, n_genes=50)
    table.index = [f"g{number % 25}" for number in range(50)]
    model = ordomics.train(table, labels, folds=0, **QUIET)
    pd.testing.assert_frame_equal(calls(model, table[::-1]), calls(model, table))


def test_a_model_from_samples_in_rows_also_takes_genes_in_rows():
    table, labels = cohort(0, n_genes=60)
    table.iloc[25:] = np.nan
    model = ordomics.train(table.T.assign(kind=labels), label_column="kind", folds=0, **QUIET)
    pd.testing.assert_frame_equal(calls(model, table), calls(model, table.T))
    assert (calls(model, table)["status"] != "unknown").mean() > 0.8


def test_a_stated_layout_holds_where_the_names_fit_both():
    table, labels = cohort(0, n_genes=10)
    rows = table.T.to_numpy()
    model = ordomics.train(rows, list(labels), samples_in_rows=True, model="pnn", folds=0, **QUIET)
    pd.testing.assert_frame_equal(calls(model, rows.T, samples_in_rows=False), calls(model, rows))


def test_random_numbers_are_unknown(model):
    table, _ = cohort(1, (70, 70, 60))
    table[:] = np.random.default_rng(0).normal(size=table.shape)
    table.iloc[:, 0] = 0
    is_unknown = calls(model, table)["status"] == "unknown"
    assert is_unknown.iloc[0]
    assert is_unknown.mean() > 0.9


@pytest.mark.parametrize("name", ["train", "train_sensor"])
def test_genes_cannot_be_picked_outside_the_folds(name):
    with pytest.raises(TypeError, match=f"{name}.*top_variable"):
        getattr(ordomics, name)(np.eye(6), list("aaabbb"), top_variable=3)


def test_genes_that_were_empty_in_training_do_not_move_a_new_sample_off_scale():
    (table, labels), (new, _) = cohort(0, n_genes=60), cohort(1, n_genes=60)
    table.iloc[50:], new.iloc[50:] = np.nan, 500
    model = ordomics.train(table, labels, model="pnn", folds=0, **QUIET)
    pd.testing.assert_frame_equal(calls(model, new), calls(model, new[:50]))


@pytest.mark.parametrize("kind", ["auto", "order", "pnn"])
def test_the_shorter_fit_of_a_fold_calls_as_the_whole_one_does(kind):
    table, labels = cohort(0, (8, 8), 60)
    X, y = table.to_numpy().T, np.unique(labels, return_inverse=True)[1]
    whole, calls, labelled = (
        SampleClassifier(Recipe(kind)).fit(X[2:], y[2:], None, purpose).assess(X)
        for purpose in ("files", "calls", "labels")
    )
    np.testing.assert_equal(calls, whole)
    np.testing.assert_equal(labelled.probabilities.argmax(1), whole.probabilities.argmax(1))


def test_shuffles_of_unequal_groups_train_on_two_samples_of_each_class():
    class Fussy(SampleClassifier):
        def fit(self, X, y, groups, purpose):
            assert np.bincount(y).min() >= 2
            return super().fit(X, y, groups, purpose)

    groups = np.repeat(np.arange(6), [1, 1, 3, 3, 3, 3])
    y = np.array([0, 0, 0, 0, 1, 1])[groups]
    validator = CrossValidator(cohort(0, (7, 7), 5)[0].to_numpy().T, y, groups, 0, 1, Progress())
    assert validator.folds(6)
    assert len(validator.permuted_scores(Fussy(Recipe("pnn")), 6, 12)) == 12


def test_a_model_remembers_samples_in_rows_and_still_takes_annotated_genes_in_rows():
    table, labels = cohort(0, n_genes=30)
    coded = table.T.assign(Label=(labels == "class1").astype(int))
    model = ordomics.train(coded, labels, samples_in_rows=True, model="pnn", folds=0, **QUIET)
    assert model.model.genes == tuple(table.index)
    pd.testing.assert_frame_equal(calls(model, table.T), calls(model, table.assign(symbol="x")))


def test_an_anndata_keeps_its_own_names_beside_a_column_of_ids():
    anndata, (table, labels) = pytest.importorskip("anndata"), cohort(0, n_genes=30)
    data = anndata.AnnData(table.T, pd.DataFrame({"sample": range(30)}, table.columns))
    model = ordomics.train(data, labels, model="pnn", folds=0, **QUIET)
    assert calls(model, data, labels=labels).index.tolist() == list(table)


def test_other_ids_are_blamed_and_not_the_column_of_labels(tmp_path):
    table, labels = cohort(0, n_genes=30)
    rows = table.T.assign(kind=labels)
    model = ordomics.train(rows, label_column="kind", model="pnn", folds=0, **QUIET)
    rows.rename(columns=str.upper).to_csv(tmp_path / "new.csv")
    with pytest.raises(ordomics.InputError, match="own ids are like 'G0'"):
        calls(model, tmp_path / "new.csv")


def test_a_series_is_one_sample():
    (table, labels), (new, _) = cohort(0, n_genes=30), cohort(1, n_genes=30)
    rows = table.T.assign(label=labels)
    for known in ({"data": table, "labels": labels}, {"data": rows, "label_column": "label"}):
        model = ordomics.train(**known, model="pnn", folds=0, **QUIET)
        expected = calls(model, new[["s1_3"]])
        pd.testing.assert_frame_equal(calls(model, new["s1_3"]), expected)
        assert calls(model, new["s1_3"].rename(None)).index.tolist() == ["sample"]
        row = new.T.assign(label="class0").loc["s1_3"]
        pd.testing.assert_frame_equal(calls(model, row).drop(columns="label"), expected)


@pytest.mark.parametrize("size", [6, 60])
def test_continuous_labels_are_named_as_such(size):
    ages = np.random.default_rng(0).normal(60, 9, 2 * size).round(1)
    with pytest.raises(ordomics.InputError, match="continuous numbers"):
        ordomics.train(cohort(0, (size, size))[0], ages)
