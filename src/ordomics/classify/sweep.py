"""The paper's search over the sizes of the hidden layer."""

import numpy as np

from ordomics.arrays import Floats
from ordomics.classify.ensemble import make_network
from ordomics.classify.folds import Fold
from ordomics.classify.networks.bp import rule_of_thumb
from ordomics.classify.recipe import Recipe
from ordomics.classify.reduction import Reducer
from ordomics.classify.scaling import SampleScaler
from ordomics.prepare.settings import Normalize
from ordomics.results.calls import Sweep


def sweep_hidden_sizes(
    X: Floats, y: np.ndarray, folds: list[Fold], recipe: Recipe, normalize: Normalize, seed: int
) -> Sweep:
    """The size with the least error on held-out samples is chosen."""
    sizes, targets = recipe.hidden, np.eye(y.max() + 1)[y]
    epochs, errors = np.zeros((2, len(sizes)))
    for train, held in folds:
        scaled = SampleScaler(recipe.log, normalize).fit(X[train]).transform(X)
        reducer = Reducer(**recipe.given("genes", "components")).fit(scaled[train], y[train])
        scores = reducer.transform(scaled)
        for index, size in enumerate(sizes):
            network = make_network(recipe, size, seed).fit(scores[train], y[train])
            epochs[index] += network.n_iter_ / len(folds)
            errors[index] += ((network.outputs(scores[held]) - targets[held]) ** 2).sum()
    errors /= targets.size
    usual = rule_of_thumb(scores.shape[1], targets.shape[1])
    return Sweep(sizes, epochs.tolist(), errors.tolist(), sizes[errors.argmin()], usual)
