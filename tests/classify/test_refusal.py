"""Which samples and files get no call, and how many ordinary ones that costs."""

import re

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.reference import labelled, negative_controls
from ordomics.classify.levels import _misfit
from ordomics.classify.model import SampleClassifier
from ordomics.learn.recipe import Recipe
from ordomics.learn.refusal import Check, CheckLimits, ClassDistance, Covariance
from tests.classify.cohorts import calls, centred, cohort
from tests.notes import notes_of

QUIET = {"report": False}
UNSCORED = {"folds": 0, "report": False}


@pytest.fixture(scope="module")
def model():
    return ordomics.train(*cohort(0, (20, 20, 20)), **UNSCORED)


@pytest.mark.parametrize(("n_held_out", "n_checks"), [(8, 1), (30, 2), (150, 1), (150, 4)])
def test_the_checks_together_refuse_one_ordinary_sample_in_20(n_held_out, n_checks):
    random, shares = np.random.default_rng(0), []

    def checks(count):
        return [Check(str(n), random.lognormal(n, 0.2 + 0.1 * n, count)) for n in range(n_checks)]

    for _ in range(400):
        found = CheckLimits.fit([checks(n_held_out)]).assess(np.ones((100, 1)), checks(100))
        assert ((found.remarks != "") == (found.novelty > 1)).all()
        shares.append((found.novelty > 1).mean())
    assert 0.04 < np.mean(shares) < 0.07


def test_a_harmless_value_is_never_refused():
    limits = CheckLimits.fit([[Check("odd", np.linspace(0, 0.1, 50), harmless=0.3)]])
    found = limits.assess(np.ones((2, 1)), [Check("odd", np.array([0.29, 0.31]))])
    assert found.remarks.tolist() == ["", "odd"]


@pytest.mark.parametrize("n_samples", [5, 40])
def test_the_distance_is_that_of_mahalanobis(n_samples):
    residuals, new = np.split(np.random.default_rng(0).normal(size=(n_samples + 9, 12)), [-9])
    scatter = residuals.T @ residuals / n_samples
    inverse = np.linalg.inv(scatter + 0.5 * np.trace(scatter) / 12 * np.eye(12))
    found = Covariance.fit(residuals, 50, shrinkage=0.5).distances(new)
    np.testing.assert_allclose(found**2, [x @ inverse @ x for x in new])


def test_a_wide_class_and_a_tight_one_are_measured_alike():
    y = np.arange(800) % 2
    X = np.random.default_rng(0).normal(100 * y[:, None], 1 + 9 * y[:, None], (800, 10))
    found = ClassDistance.fit(X[:400], y[:400]).of(X[400:], y[400:])
    assert found[::2].mean() == pytest.approx(found[1::2].mean(), rel=0.1)


def test_the_misfit_of_a_file_is_that_of_the_best_mix():
    *classes, ranks = np.random.default_rng(0).normal(size=(3, 20))
    mixes = np.linspace(*classes, 2001)
    expected = ((mixes - ranks) ** 2).mean(axis=1).min()
    assert _misfit(np.array(classes), ranks) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("panel", [None, 10])
def test_ordinary_samples_are_seldom_unknown_even_one_at_a_time(panel):
    table, new = cohort(0, (40, 40), effect=1)[0], cohort(1, (100, 100), effect=1)[0]
    fitted = SampleClassifier(Recipe(panel=panel)).fit(table.to_numpy().T, np.arange(80) // 40)
    assert 0 < (fitted.assess(new.to_numpy().T).novelty > 1).mean() < 0.12
    assert {fitted.judge_file(each[None]) for each in new.to_numpy().T} == {"usual"}


def test_each_sample_has_its_own_reason_and_the_counts_add_up(model):
    table = cohort(3, (1, 1, 1, 1))[0].set_axis(["a", "b", "c", "foreign"], axis=1)
    table = table.assign(
        scaled=lambda t: 30 * t["a"], gappy=lambda t: t["a"].where(np.arange(240) % 2 == 0)
    )
    confidences = calls(model, table)["confidence"][:2]
    sure, unsure = table.columns[confidences.argsort()[::-1]]
    result = ordomics.predict(model, table, threshold=confidences.mean(), **QUIET)
    found = result.to_frame().set_index("sample")
    assert found["status"][[sure, unsure]].tolist() == ["accepted", "uncertain"]
    assert set(found["status"][["foreign", "scaled", "gappy"]]) == {"unknown"}
    assert found["remark"][[sure, unsure, "scaled", "gappy"]].is_unique
    assert np.isnan(found["novelty"]["gappy"])
    lines = re.findall(r"(\d+) of the (\d+) (\w+):", "\n".join(result.run["summary"]))
    for status, total in found["status"].value_counts().items():
        listed = sum(int(n) for n, of, own in lines if (own, int(of)) == (status, total))
        assert listed == total * (status != "accepted")


@pytest.mark.parametrize(
    "recipe", [{}, {"model": "order"}, {"model": "pnn"}, {"panel": 10}], ids=str
)
def test_files_of_noise_and_of_negated_and_centred_values_get_no_call(recipe):
    model = ordomics.train(*cohort(0, (20, 20, 20)), **recipe, **UNSCORED)
    for kind, table in negative_controls(*cohort(1, (10, 10, 10)), is_raw=False).items():
        found = (result := ordomics.predict(model, table, **QUIET)).to_frame()
        assert set(found["status"]) == {"unknown"}
        assert found["novelty"].isna().all()
        code = "negated_file" if kind == "negated" else "centred_file"
        assert code in notes_of(result)


@pytest.mark.slow
def test_no_negative_control_is_accepted_by_a_model_of_golub(shared_data):
    table, labels = labelled(shared_data, "golub")
    known, new = (labels["label"][labels["split"] == part] for part in ("train", "test"))
    trained = ordomics.train(table[known.index], known, **UNSCORED)
    for cells in negative_controls(table[new.index], new, is_raw=True).values():
        assert "accepted" not in set(calls(trained, cells)["status"])


def test_another_platform_is_accepted_and_a_centred_cohort_only_on_trust(model):
    table, labels = cohort(2, (10, 10, 10))
    shifts = np.random.default_rng(0).normal(0, 0.4, (len(table), 1))
    assert (calls(model, 100 * (table + shifts))["call"] == labels.to_numpy()).mean() > 0.8
    doubted, trusted = (calls(model, centred(table), trust_centred=each) for each in (False, True))
    assert doubted["best_label"].tolist() == trusted["best_label"].tolist() == labels.tolist()
    assert set(doubted["status"]) == {"unknown"}
    assert (trusted["status"] == "accepted").mean() > 0.8
    assert "accepted" not in set(calls(model, -table, trust_centred=True)["status"])


def test_a_model_of_centred_samples_takes_them_but_no_noise():
    known, labels = cohort(0, (30, 30))
    trained, new = ordomics.train(centred(known), labels, **UNSCORED), centred(cohort(1)[0])
    assert (calls(trained, new)["status"] == "accepted").mean() > 0.8
    noise = negative_controls(new, labels[:30].set_axis(new.columns), is_raw=False)["noise"]
    assert (calls(trained, noise)["status"] == "accepted").sum() <= 1


def n_accepted(model, table):
    return (calls(model, table)["status"] == "accepted").sum()


def test_a_model_of_ratios_tells_them_from_centred_and_negated_ones():
    def ratios(seed, sizes):
        """The reference is like the first class, so its ratios are all small."""
        table, labels = cohort(seed, sizes, effect=0)
        table.iloc[:40, sizes[0] :] += 1
        return table.sub(0.85 * np.random.default_rng(99).normal(0, 1, 240) + 8, axis=0), labels

    trained, (new, labels) = ordomics.train(*ratios(0, (40, 40)), **UNSCORED), ratios(1, (100, 100))
    for cells in negative_controls(new, labels, is_raw=False).values():
        assert n_accepted(trained, cells) == 0
    assert n_accepted(trained, new) > 170
    assert n_accepted(trained, centred(new)) == 0
    assert (calls(trained, centred(new), trust_centred=True)["status"] == "accepted").sum() > 50


def test_a_class_that_is_itself_like_noise_is_still_accepted():
    def flat(seed):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(1000, 40))).add_prefix("s")
        table.iloc[:30, 20:] += 2
        return table

    trained = ordomics.train(flat(0), ["a"] * 20 + ["b"] * 20, **UNSCORED)
    assert n_accepted(trained, flat(1).iloc[:, :20]) >= 10


@pytest.mark.slow
@pytest.mark.parametrize("panel", [None, 10])
def test_no_negative_control_is_accepted_by_a_model_of_real_ratios(shared_data, panel):
    table, labels = labelled(shared_data, "breast_nki")
    known, new = labels["label"][::2], labels["label"][1::2]
    trained = ordomics.train(table[known.index], known, panel=panel, **UNSCORED)
    for cells in negative_controls(table[new.index], new, is_raw=False).values():
        assert n_accepted(trained, cells) == 0
    assert n_accepted(trained, table[new.index]) > len(new) / 2


@pytest.mark.slow
@pytest.mark.parametrize("panel", [3, 5, 7])
def test_a_small_panel_calls_another_laboratorys_samples_but_not_their_negation(shared_data, panel):
    table, labels = labelled(shared_data, "golub")
    known, new = (labels["label"][labels["split"] == part] for part in ("train", "test"))
    trained = ordomics.train(table[known.index], known, panel=panel, **UNSCORED)
    for part in (new, new[new == "AML"], new[new == "ALL"]):
        assert (calls(trained, table[part.index])["status"] == "unknown").mean() < 0.5
    assert n_accepted(trained, -table[new.index]) == 0
    logs = calls(trained, np.log2(table[new.index].clip(lower=1)))
    assert logs["remark"].str.contains("file").all()


@pytest.mark.parametrize("recipe", [{"panel": 3}, {"model": "order", "panel": 2}, {"panel": 12}])
@pytest.mark.parametrize("is_centred", [False, True])
def test_a_file_of_one_class_is_an_ordinary_file(recipe, is_centred):
    table, labels = cohort(0, (60, 60))
    table = centred(table) if is_centred else table
    trained = ordomics.train(table.iloc[:, ::2], labels[::2], **recipe, **UNSCORED)
    for part in (table.iloc[:, 1:60:2], table.iloc[:, 61::2]):
        assert (calls(trained, part)["status"] == "unknown").mean() < 0.3
