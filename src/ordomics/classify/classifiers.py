"""The classifiers that ``train`` can fit on principal components, and how each is stored.

To add one, give it an entry in `CLASSIFIERS`, its name in `recipe.Model`, and a word in the
docstring of `train`. Any estimator with ``fit`` and ``predict_proba`` will do. Scaling, gene
selection, calibration, cross-validation and the report need no change.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier
from ordomics.classify.networks.som import SelfOrganizingMap, SOMClassifier
from ordomics.learn.recipe import Recipe
from ordomics.results.archive import Data, Fields


class ClassifierKind(NamedTuple):
    """All that the pipeline must know about one kind of classifier."""

    make: Callable[[Recipe, int], Any]
    """Gives an unfitted estimator, from the recipe and the seed."""
    describe: Callable[[Any], str]
    """Names a fitted one for the methods text."""
    to_data: Callable[[Any], Data]
    """Gives the numbers that prediction needs, under the keys of the model file."""
    from_data: Callable[[Fields, int], Any]
    """Restores an estimator from them, given the number of classes."""


def make_bp(recipe: Recipe, seed: int) -> BPClassifier:
    size: dict[str, Any] = {"hidden": recipe.hidden[0]} if recipe.hidden else {}
    return BPClassifier(**size, **recipe.network_settings(), random_state=seed % 2**32)


def bp_to_data(network: BPClassifier) -> Data:
    return {
        "input_centres": network.input_centre_,
        "input_gains": network.input_gain_,
        "hidden_weights": network.hidden_weights_,
        "output_weights": network.output_weights_,
    }


def bp_from_data(data: Fields, n_classes: int) -> BPClassifier:
    centres = data.array("input_centres", None)
    hidden = data.array("hidden_weights", len(centres) + 1, None)
    output = data.array("output_weights", hidden.shape[1] + 1, None)
    network = BPClassifier(hidden.shape[1], output="coded" if output.shape[1] == 1 else "sigmoid")
    network.classes_, network.n_features_in_ = np.arange(n_classes), len(centres)
    network.input_centre_, network.input_gain_ = centres, data.array("input_gains", len(centres))
    network.hidden_weights_, network.output_weights_ = hidden, output
    return network


def _pnn_to_data(network: PNNClassifier) -> Data:
    return {
        "samples": network.samples_,
        "class_sizes": network.class_counts_,
        "class_weights": network.class_weights_,
        "spread": network.spread_,
    }


def _pnn_from_data(data: Fields, n_classes: int) -> PNNClassifier:
    network, samples = PNNClassifier(), data.array("samples", None, None)
    sizes = data.array("class_sizes", n_classes, kind=int)
    data.check("class_sizes", sizes.min() > 0 and sum(sizes.tolist()) == len(samples))
    network.classes_, network.n_features_in_ = np.arange(n_classes), samples.shape[1]
    network.samples_, network.class_counts_ = samples, sizes
    network.class_weights_ = data.array("class_weights", n_classes)
    network.spread_ = data.get("spread", float)
    return network


def _som_to_data(network: SOMClassifier) -> Data:
    return {"units": network.map_.weights_, "votes": network.votes_, "spread": network.spread_}


def _som_from_data(data: Fields, n_classes: int) -> SOMClassifier:
    network, units = SOMClassifier(), data.array("units", None, None)
    network.classes_, network.n_features_in_ = np.arange(n_classes), units.shape[1]
    network.map_ = SelfOrganizingMap()
    network.map_.weights_, network.map_.n_features_in_ = units, units.shape[1]
    network.votes_ = data.array("votes", len(units), n_classes)
    network.spread_ = data.get("spread", float)
    return network


# A key is both a choice of `model` and the "kind" of the classifier in a model file.
CLASSIFIERS = {
    "bp": ClassifierKind(
        make_bp,
        lambda network: f"a back-propagation network of {network.hidden} hidden units",
        bp_to_data,
        bp_from_data,
    ),
    "pnn": ClassifierKind(
        lambda recipe, seed: PNNClassifier(**recipe.given("spread")),
        lambda network: f"a probabilistic neural network of spread {network.spread_:.3g}",
        _pnn_to_data,
        _pnn_from_data,
    ),
    "som": ClassifierKind(
        lambda recipe, seed: SOMClassifier(),
        lambda network: "a self-organising map",
        _som_to_data,
        _som_from_data,
    ),
}
