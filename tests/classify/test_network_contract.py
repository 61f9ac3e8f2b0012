"""What BPClassifier and PNNClassifier both promise."""

import json
import re

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier
from ordomics.errors import InputError, OptionError

X, CODES = make_blobs([20, 12, 6], n_features=4, cluster_std=3, random_state=0)
LABELS = np.array(["a", "b", "c"], dtype=object)[CODES]
each_network = pytest.mark.parametrize(
    "network", [BPClassifier(), BPClassifier(output="coded"), PNNClassifier()], ids=repr
)


@parametrize_with_checks([BPClassifier(), PNNClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_network
def test_plain_public_attributes_are_enough_to_predict(network):
    network.fit(X, LABELS)
    restored = type(network)()
    for name in vars(network).keys() - network.get_params().keys():
        value = getattr(network, name)
        assert re.fullmatch("[a-z_]*[a-z]_", name)
        assert not name.startswith("_")
        if isinstance(value, np.ndarray):
            assert value.dtype.kind in "fiU"
            setattr(restored, name, value.copy())
        else:
            setattr(restored, name, json.loads(json.dumps(value, allow_nan=False)))
    np.testing.assert_array_equal(restored.predict_proba(X), network.predict_proba(X))


@each_network
def test_a_sample_alone_is_called_as_in_a_batch(network):
    network.fit(X, LABELS)
    alone = np.vstack([network.predict_proba([sample]) for sample in X])
    np.testing.assert_allclose(alone, network.predict_proba(X), atol=1e-12, rtol=0)


@each_network
def test_constant_inputs_give_the_classes_no_false_confidence(network):
    network.fit(np.ones((6, 2)), [0, 0, 0, 0, 1, 1])
    np.testing.assert_allclose(network.predict_proba([[1, 1], [9, 9]]), 0.5, atol=0.01)


@each_network
def test_one_class_is_refused(network):
    with pytest.raises(InputError, match="one class"):
        network.fit(X, ["a"] * len(X))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (BPClassifier, "hidden", 0),
        (BPClassifier, "hidden", 2.5),
        (BPClassifier, "trainer", "adam"),
        (BPClassifier, "epochs", 0),
        (BPClassifier, "goal", -1),
        (BPClassifier, "min_gradient", np.nan),
        (BPClassifier, "learning_rate", 0),
        (BPClassifier, "momentum", 1),
        (BPClassifier, "validation_fraction", 1),
        (BPClassifier, "max_fail", 0),
        (BPClassifier, "weight_decay", np.inf),
        (BPClassifier, "class_weight", "even"),
        (BPClassifier, "init", None),
        (BPClassifier, "output", "softmax"),
        (BPClassifier, "random_state", -1),
        (PNNClassifier, "spread", 0),
        (PNNClassifier, "spread", "wide"),
        (PNNClassifier, "class_weight", {"a": -1}),
        (PNNClassifier, "class_weight", {"A": 2}),
    ],
)
def test_a_bad_parameter_is_named(kind, name, value):
    with pytest.raises(OptionError, match=name):
        kind(**{name: value}).fit(X, LABELS)
