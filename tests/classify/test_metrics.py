import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest, norm
from sklearn import metrics

from ordomics.learn.confidence import Assessment, decide, fit_inverse_temperature, to_probabilities
from ordomics.learn.metrics import _share, score_calls, score_diagnosis
from ordomics.learn.recipe import Diagnosis
from ordomics.results.calls import Evidence


def simulated(seed, size=60, signal=1.5):
    random = np.random.default_rng(seed)
    y = np.arange(size) % 4 % 3
    scores = random.normal(size=(size, 3)) + signal * np.eye(3)[y]
    found = Assessment(
        to_probabilities(scores, signal), random.random(size) * 1.2, np.full(size, "")
    )
    return decide(found, list(map(str, range(size))), "abc", 0.7), np.array([*"abc"])[y], scores, y


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_scikit_learns_and_scipys(seed):
    calls, truth, *_ = simulated(seed)
    found, best = score_calls(calls, truth.tolist()), np.array(calls.best_labels)
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, best))
    auc = metrics.roc_auc_score(truth, calls.probabilities, multi_class="ovr")
    assert found["auc"] == pytest.approx(auc)
    assert found["confusion"] == metrics.confusion_matrix(truth, best).tolist()
    wilson = binomtest(int((best == truth).sum()), 60).proportion_ci(method="wilson")
    assert found["intervals"]["accuracy"] == pytest.approx(list(wilson))
    is_accepted = (calls.confidences > 0.7) & (calls.novelty <= 1)
    assert found["accuracy_accepted"] == pytest.approx((best == truth)[is_accepted].mean())
    wilson = binomtest((best == truth)[is_accepted].sum(), is_accepted.sum())
    interval = found["intervals"]["accuracy_accepted"]
    assert interval == pytest.approx(list(wilson.proportion_ci(method="wilson")))
    assert found["share_rejected"] == pytest.approx(1 - is_accepted.mean())


@pytest.mark.parametrize("n_runs", [40, pytest.param(150, marks=pytest.mark.slow)])
def test_intervals_cover_the_truth(n_runs):
    whole = score_calls(*simulated(0, 40_000)[:2])
    runs = [score_calls(*simulated(seed, 32)[:2])["intervals"] for seed in range(n_runs)]
    for name in ("balanced_accuracy", "auc"):
        assert np.mean([each[name][0] <= whole[name] <= each[name][1] for each in runs]) > 0.91


def test_a_class_that_the_model_lacks_counts_as_wrong_and_no_label_as_nothing():
    calls = simulated(0, 4)[0]
    found = score_calls(calls, [calls.best_labels[0], "z", "z", ""])
    assert (found["n_samples"], found["balanced_accuracy"]) == (3, 0.5)
    assert found["chance"] == pytest.approx(1 / 6)


def test_temperature_scaling_finds_the_true_temperature():
    _, _, scores, y = simulated(0, 20_000)
    assert fit_inverse_temperature(scores, y, len(y)) == pytest.approx(1.5, rel=0.05)


@pytest.mark.parametrize("sizes", [[30] * 3, [30] * 5, [200, 10, 10, 10, 10, 10]])
def test_intervals_cover_the_truth_with_a_few_batches_that_differ(sizes):
    random, batches = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    truth = expit(random.normal(1.4, 1, 100_000)).mean()
    chances = expit(random.normal(1.4, 1, (1000, len(sizes))))[:, batches]
    intervals = [_share(hits, batches)[1] for hits in random.random(chances.shape) < chances]
    assert np.mean([low <= truth <= high for low, high in intervals]) > 0.93


def diagnosed(scores, is_ill, **options):
    """The scores of the class "ill"."""
    probabilities = to_probabilities(np.column_stack((scores, 0 * scores)))
    found = Assessment(probabilities, 0 * scores, np.full(len(scores), ""))
    calls = decide(found, list(map(str, range(len(scores)))), ["ill", "well"], 0.9)
    truth = np.where(is_ill, "ill", "well").tolist()
    evidence = Evidence(None, calls, truth, score_calls(calls, truth))
    score_diagnosis(evidence, Diagnosis(**options), None)
    return evidence.metrics["per_class"]["ill"]


def test_the_scores_of_a_diagnostic_test_are_those_of_the_textbook():
    scores, is_ill = np.append(np.arange(39) - 30.5, np.arange(10) * 2 - 1), np.arange(49) >= 39
    found = diagnosed(scores, is_ill, specificity=0.9, prevalence=0.02)
    assert found["sensitivity_at_specificity"] == 0.7  # The cut-off is the 36th of 39, at 4.5.
    assert found["ppv"] == pytest.approx(0.02 * 0.9 / (0.02 * 0.9 + 0.98 * 8 / 39))
    assert found["npv"] == pytest.approx(0.98 * 31 / 39 / (0.98 * 31 / 39 + 0.02 * 0.1))
    assert diagnosed(scores, is_ill, specificity=0.99)["sensitivity_at_specificity"] is None


@pytest.mark.parametrize("size", [25, 100])
def test_their_intervals_cover_the_truth(size):
    random, is_ill, covers = np.random.default_rng(0), np.arange(2 * size) < size, []
    hits = norm.cdf(1.25)
    truth = {
        "sensitivity_at_specificity": norm.cdf(2.5 - norm.ppf(0.95)),
        "ppv": 0.05 * hits / (0.05 * hits + 0.95 * (1 - hits)),
        "npv": 0.95 * hits / (0.95 * hits + 0.05 * (1 - hits)),
    }
    for _ in range(150):
        found = diagnosed(random.normal(2.5 * is_ill - 1.25), is_ill, prevalence=0.05)["intervals"]
        covers.append([found[key][0] <= value <= found[key][1] for key, value in truth.items()])
    assert np.mean(covers, axis=0).min() > 0.9
