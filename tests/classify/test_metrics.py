import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn import metrics

from ordomics.learn.confidence import Assessment, decide, fit_inverse_temperature, to_probabilities
from ordomics.learn.metrics import _share, score_calls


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
