"""What a model reads, by name: genes, rules and a formula. ``data`` has only its panel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ordomics.arrays import Floats, class_means
from ordomics.classify.scorer import ClassScorer
from ordomics.io.tsv import write_tsv
from ordomics.learn.folds import TrainingSet
from ordomics.learn.reduction import Reducer
from ordomics.report.classification.wording import order_text
from ordomics.results.calls import Driver, Formula, Rule

GENES = "genes.tsv"
RULES = "rules.tsv"
COEFFICIENTS = "coefficients.tsv"

_MAX_SAMPLES_PROBED = 200


def driving_genes(
    scorer: ClassScorer, scaled: Floats, data: TrainingSet, count: int
) -> list[Driver]:
    """The ``count`` most important genes, best first."""
    importances = _importances(scorer, scaled, data.y)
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


def named_rules(scorer: ClassScorer, data: TrainingSet) -> list[Rule]:
    if (model := scorer.rules_) is None:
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


def formula_of(
    scorer: ClassScorer, inverse_temperature: float, scaled: Floats, data: TrainingSet
) -> Formula | None:
    """Only a linear panel has one."""
    linear, scaler = scorer.linear_, scorer.scaler_
    if linear is None or isinstance(scorer.panel_, slice):
        return None
    weights, centres = inverse_temperature * linear.weights_.T, scaler.means_
    intercepts = inverse_temperature * linear.scores(centres)
    counts, references = np.full(len(centres), np.nan), scaler.references_
    if references is not None and scaler.is_counts_:
        counts[references] = scaler.raw_means_[references]
    elif references is not None:
        weights[references] -= weights.sum(axis=0) / len(references)  # That takes off their mean.
    spreads = scaled.std(axis=0)
    scales = np.where(spreads > 1e-12 * np.abs(centres), spreads, 1)
    return Formula(
        genes=list(data.genes),
        symbols=list(data.symbols),
        reference_counts=counts,
        log_offset=scaler.offset_,
        zero_is_missing=scaler.zero_is_gap_,
        if_missing=centres + scaler.gap_shifts_,
        centres=centres,
        scales=scales,
        weights=weights * scales[:, None],
        intercepts=intercepts,
    )


def write_formula(folder: Path, formula: Formula, classes: Sequence[str]) -> None:
    """Columns for steps that the model does not take are left out."""
    steps: dict[str, Any] = {"gene": formula.genes, "symbol": formula.symbols}
    if formula.zero_is_missing:
        steps["zero_is_missing"] = ["yes"] * len(formula.genes)
    if not np.isnan(formula.reference_counts).all():
        steps["reference_count"] = formula.reference_counts
    if formula.log_offset:
        steps["log2_offset"] = [formula.log_offset] * len(formula.genes)
    steps |= {"if_missing": formula.if_missing, "centre": formula.centres, "scale": formula.scales}
    lines = [*zip(*steps.values(), *formula.weights.T, strict=True)]
    lines.append(("(intercept)", *[""] * (len(steps) - 1), *formula.intercepts))
    write_tsv(folder / COEFFICIENTS, [*steps, *(f"weight_{name}" for name in classes)], lines)


def write_genes_and_rules(
    folder: Path, scorer: ClassScorer, data: TrainingSet, n_chosen: Mapping[str, int] | None
) -> None:
    """``n_chosen`` has the number of folds in which each gene of a panel was chosen."""
    scaled, genes = scorer.scaler_.transform(data.X), scorer.gene_sets()[-1]
    importances, highest = (
        _importances(scorer, scaled, data.y),
        class_means(scaled, data.y).argmax(0),
    )
    readers = {
        "linear": set(genes.tolist() if scorer.linear_ else ()),
        "network": set(() if scorer.classifier_ is None else scorer.reducer_.kept_.tolist()),
        "rules": set(() if scorer.rules_ is None else scorer.rules_.genes().tolist()),
    }
    lines = (
        [
            data.genes[gene],
            data.symbols[gene],
            float(importances[gene]),
            data.classes[highest[gene]],
            ", ".join(name for name, own in readers.items() if gene in own) or "scaling",
            *([n_chosen[data.genes[gene]]] if n_chosen else []),
        ]
        for gene in genes[np.argsort(-importances[genes], kind="stable")].tolist()
    )
    header = ["gene", "symbol", "importance", "higher_in", "read_by"]
    write_tsv(folder / GENES, header + ["folds_chosen"] * bool(n_chosen), lines)
    header = ["rule", "order", "symbols", "label", *(f"followed_{name}" for name in data.classes)]
    rules: Any = (
        [n, " < ".join(own.genes), order_text(own) * any(own.symbols), own.label, *own.followed]
        for n, own in enumerate(named_rules(scorer, data), 1)
    )
    write_tsv(folder / RULES, header, rules)


def _importances(scorer: ClassScorer, scaled: Floats, y: np.ndarray) -> Floats:
    """How much each gene adds to its sample's own class; at most 1."""
    found = np.zeros(scaled.shape[1])
    if scorer.linear_ is not None:
        means = class_means(scaled, y)
        found = np.abs((scorer.linear_.weights_ * (means - means.mean(axis=0))).sum(axis=0))
    elif scorer.classifier_ is not None:
        reducer = scorer.reducer_
        found[reducer.kept_] = _sensitivities(scorer.classifier_, reducer, scaled, y)
    elif (rules := scorer.rules_) is not None:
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
