"""What a model reads, by name: its genes and its rules. ``data`` has the genes of its panel."""

from pathlib import Path
from typing import Any

import numpy as np

from ordomics.arrays import Floats
from ordomics.classify.ensemble import Ensemble
from ordomics.io.tsv import write_tsv
from ordomics.learn.folds import TrainingSet
from ordomics.learn.reduction import Reducer, class_means
from ordomics.report.classification.wording import order_text
from ordomics.results.calls import Driver, Rule

GENES = "genes.tsv"
RULES = "rules.tsv"

_MAX_SAMPLES_PROBED = 200


def driving_genes(
    ensemble: Ensemble, scaled: Floats, data: TrainingSet, count: int
) -> list[Driver]:
    """The ``count`` most important genes, best first."""
    importances = _importances(ensemble, scaled, data.y)
    genes = np.argsort(-importances, kind="stable")[:count]
    genes = genes[importances[genes] > 0]
    cells = scaled[:, genes] - scaled[:, genes].mean(axis=0)
    means = class_means(cells / np.maximum(cells.std(axis=0), 1e-300), data.y)
    return [
        Driver(
            data.genes[gene],
            data.symbols[gene],
            data.classes[int(own.argmax())],
            float(importances[gene]),
            own.tolist(),
        )
        for gene, own in zip(genes, means.T, strict=True)
    ]


def named_rules(ensemble: Ensemble, data: TrainingSet) -> list[Rule]:
    if (model := ensemble.rules_) is None:
        return []
    return [
        Rule(
            [data.genes[gene] for gene in genes if gene >= 0],
            [data.symbols[gene] for gene in genes if gene >= 0],
            data.classes[label],
            followed.tolist(),
        )
        for genes, label, followed in zip(
            model.rules_, model.rule_classes_, model.followed_.T, strict=True
        )
    ]


def write_genes_and_rules(folder: Path, ensemble: Ensemble, data: TrainingSet) -> None:
    scaled, genes = ensemble.scaler_.transform(data.X), ensemble.gene_sets()[-1]
    importances, highest = (
        _importances(ensemble, scaled, data.y),
        class_means(scaled, data.y).argmax(0),
    )
    readers = {
        "linear": set(genes.tolist() if ensemble.linear_ else ()),
        "network": set(() if ensemble.classifier_ is None else ensemble.reducer_.kept_.tolist()),
        "rules": set(() if ensemble.rules_ is None else ensemble.rules_.genes().tolist()),
    }
    lines = (
        [
            data.genes[gene],
            data.symbols[gene],
            float(importances[gene]),
            data.classes[highest[gene]],
            ", ".join(name for name, own in readers.items() if gene in own) or "scaling",
        ]
        for gene in genes[np.argsort(-importances[genes], kind="stable")].tolist()
    )
    write_tsv(folder / GENES, ["gene", "symbol", "importance", "higher_in", "read_by"], lines)
    write_tsv(
        folder / RULES,
        ["rule", "order", "symbols", "label", *(f"followed_{name}" for name in data.classes)],
        (
            [number, " < ".join(rule.genes), _symbol_order(rule), rule.label, *rule.followed]
            for number, rule in enumerate(named_rules(ensemble, data), 1)
        ),
    )


def _symbol_order(rule: Rule) -> str:
    return order_text(rule) if any(rule.symbols) else ""


def _importances(ensemble: Ensemble, scaled: Floats, y: np.ndarray) -> Floats:
    """How much each gene adds to its sample's own class in the leading member; at most 1."""
    found = np.zeros(scaled.shape[1])
    if ensemble.linear_ is not None:
        means = class_means(scaled, y)
        found = np.abs((ensemble.linear_.weights_ * (means - means.mean(axis=0))).sum(axis=0))
    elif ensemble.classifier_ is not None:
        reducer = ensemble.reducer_
        found[reducer.kept_] = _sensitivities(ensemble.classifier_, reducer, scaled, y)
    elif (rules := ensemble.rules_) is not None:
        for genes, contrast in zip(rules.rules_, np.ptp(rules.followed_, axis=0), strict=True):
            found[genes[genes >= 0]] = contrast
    return found / (found.max() or 1)


def _sensitivities(model: Any, reducer: Reducer, scaled: Floats, y: np.ndarray) -> Floats:
    picks = np.arange(0, len(y), len(y) // _MAX_SAMPLES_PROBED + 1)
    cells, own = reducer.standardised(scaled[picks]), (np.arange(len(picks)), y[picks])
    # Slopes are taken halfway to the mean: at the samples themselves the outputs are saturated.
    scores, slopes = cells @ reducer.axes_.T / 2, []
    for step in np.eye(scores.shape[1]):
        above, below = (model.predict_proba(scores + side * step)[own] for side in (1, -1))
        slopes.append(above - below)
    return np.abs((np.transpose(slopes) @ reducer.axes_ * cells).mean(axis=0))
