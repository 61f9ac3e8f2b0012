"""A fitted ensemble's account of itself."""

from typing import Any

import numpy as np

from ordomics.arrays import Floats
from ordomics.classify.decisions import Names
from ordomics.classify.ensemble import Ensemble
from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier
from ordomics.classify.order_rules import OrderRuleClassifier
from ordomics.classify.reduction import Reducer, class_means
from ordomics.results.calls import Curve, Driver, Insight, Rule, SampleMap, Sweep

_MOST_DRIVERS = 30
_MOST_SAMPLES_PROBED = 200


def explain_ensemble(
    ensemble: Ensemble, X: Floats, y: np.ndarray, names: Names, sweep: Sweep | None
) -> Insight:
    scaled, network = ensemble.scaler_.transform(X), ensemble.network_
    drivers = []
    if network is not None:
        weights = _sensitivities(network, ensemble.reducer_, scaled, y)
        drivers = top_drivers(weights, ensemble.reducer_, scaled, y, names)
    return Insight(
        tuple(names.classes),
        tuple(np.bincount(y).tolist()),
        _describe(ensemble),
        sample_map(ensemble.reducer_, scaled, y, names),
        drivers,
        [curve_of("BP network", network)] if isinstance(network, BPClassifier) else [],
        sweep,
        _rules(ensemble.rules_, names) if ensemble.rules_ is not None else [],
    )


def sample_map(reducer: Reducer, scaled: Floats, y: np.ndarray, names: Names) -> SampleMap:
    labels, shares = [names.classes[label] for label in y], [*reducer.shares_.tolist(), 0.0]
    return SampleMap(list(names.samples), labels, reducer.map_points(scaled), shares[:2])


def curve_of(name: str, network: BPClassifier) -> Curve:
    return Curve(name, network.loss_curve_, network.validation_curve_, network.stop_reason_)


def top_drivers(
    weights: Floats, reducer: Reducer, scaled: Floats, y: np.ndarray, names: Names
) -> list[Driver]:
    """``weights`` has one for each gene that the reducer keeps."""
    means = class_means(reducer.standardised(scaled), y)
    return [
        Driver(
            names.genes[reducer.kept_[at]],
            names.symbols[reducer.kept_[at]],
            names.classes[int(means[:, at].argmax())],
            float(weights[at] / (weights.max() or 1)),
            means[:, at].tolist(),
        )
        for at in np.argsort(-weights, kind="stable")[:_MOST_DRIVERS]
    ]


def _sensitivities(network: Any, reducer: Reducer, scaled: Floats, y: np.ndarray) -> Floats:
    """How much each gene's deviation adds to its sample's own class, by the network's slopes."""
    picks = np.arange(0, len(y), len(y) // _MOST_SAMPLES_PROBED + 1)
    cells, own = reducer.standardised(scaled[picks]), (np.arange(len(picks)), y[picks])
    # Slopes are taken halfway to the mean: at the samples themselves the outputs are saturated.
    scores, slopes = cells @ reducer.axes_.T / 2, []
    for step in np.eye(scores.shape[1]):
        above, below = (network.predict_proba(scores + side * step)[own] for side in (1, -1))
        slopes.append(above - below)
    return np.abs((np.transpose(slopes) @ reducer.axes_ * cells).mean(axis=0))


def _rules(model: OrderRuleClassifier, names: Names) -> list[Rule]:
    return [
        Rule(
            [names.genes[gene] for gene in genes if gene >= 0],
            [names.symbols[gene] for gene in genes if gene >= 0],
            names.classes[label],
            followed.tolist(),
        )
        for genes, label, followed in zip(
            model.rules_, model.rule_classes_, model.followed_.T, strict=True
        )
    ]


def _describe(ensemble: Ensemble) -> str:
    network, reducer, parts = ensemble.network_, ensemble.reducer_, []
    if network is not None:
        kind = "a self-organising map"
        if isinstance(network, BPClassifier):
            kind = f"a back-propagation network of {network.hidden} hidden units"
        elif isinstance(network, PNNClassifier):
            kind = f"a probabilistic neural network of spread {network.spread_:.3g}"
        inputs = f"{len(reducer.axes_)} principal components of {len(reducer.kept_):,} genes"
        parts.append(f"{kind} on {inputs}")
    if ensemble.linear_ is not None:
        parts.append("ridge logistic regression on all genes (at half weight)")
    if ensemble.rules_ is not None:
        parts.append(f"the vote of {len(ensemble.rules_.rules_)} rules on the order of genes")
    scaling = ""
    if network is not None:  # The text also serves predictions, whose samples are not known yet.
        scaling = ensemble.scaler_.describe("training samples", may_have_gaps=True) + " "
    if len(parts) == 1:
        return f"{scaling}The model is {parts[0]}."
    return f"{scaling}The model is the mean of {', '.join(parts[:-1])} and {parts[-1]}."
