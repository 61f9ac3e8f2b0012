"""PNNClassifier against its definition, written out."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from ordomics.classify.networks import pnn
from ordomics.classify.networks.pnn import PNNClassifier

X, Y = make_blobs([14, 9, 5], n_features=3, cluster_std=4, random_state=0)


def naive_probabilities(samples, labels, query, spread, priors):
    # The shift keeps narrow kernels from underflowing, and cancels in the shares.
    squares = ((samples - query) ** 2).sum(axis=1)
    kernels = 0.5 ** ((squares - squares.min()) / spread**2)
    scores = np.array([kernels[labels == code].mean() for code in range(3)]) * priors
    return scores / scores.sum()


each_weighting = pytest.mark.parametrize(
    ("class_weight", "priors"),
    [("balanced", [1, 1, 1]), (None, [14, 9, 5]), ({2: 10}, [14, 9, 50])],
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(pnn, "BLOCK_CELLS", 100)


@each_weighting
def test_probabilities(class_weight, priors):
    found = PNNClassifier(3, class_weight=class_weight).fit(X, Y).predict_proba(X + 1)
    expected = [naive_probabilities(X, Y, query, 3, priors) for query in X + 1]
    np.testing.assert_allclose(found, expected)


@each_weighting
def test_the_spread_is_the_best_by_leave_one_out(class_weight, priors):
    def loss(spread):
        total = 0
        for out, label in enumerate(Y):
            rest = np.arange(len(Y)) != out
            shares = naive_probabilities(X[rest], Y[rest], X[out], spread, priors)
            total += sum((shares - np.eye(3)[label]) ** 2) * priors[label] / sum(label == Y)
        return total

    best = min(np.sqrt(X.var(axis=0).sum()) * pnn.RELATIVE_SPREADS, key=loss)
    assert PNNClassifier(class_weight=class_weight).fit(X, Y).spread_ == pytest.approx(best)


@pytest.mark.parametrize("spread", [0.1, 1e-200])
def test_kernels_that_underflow_leave_the_nearest_neighbour(spread):
    far = X * 50
    network = PNNClassifier(spread).fit(X, Y)
    nearest = [Y[((query - X) ** 2).sum(axis=1).argmin()] for query in far]
    np.testing.assert_array_equal(network.predict(far), nearest)
    assert np.isfinite(network.predict_log_proba(far)).all()


def test_classes_of_one_sample():
    network = PNNClassifier().fit([[0], [5], [9]], ["a", "b", "c"])
    assert network.predict([[1], [6], [20]]).tolist() == ["a", "b", "c"]
