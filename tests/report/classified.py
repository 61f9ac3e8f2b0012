"""Made-up models and calls for the classification report's tests."""

import numpy as np

from ordomics.results.calls import Calls, Curve, Driver, ModelSummary, Rule, SampleMap, Sweep
from ordomics.results.records import RunRecord
from tests.report.examples import run_record


def made_up_model(classes, n_samples, n_rules):
    random = np.random.default_rng(0)
    members = np.arange(n_samples) % len(classes)
    points = random.normal(size=(n_samples, 2)) + 2 * members[:, None]
    names = [f"trained {index}" for index in range(n_samples)]
    return ModelSummary(
        classes=classes,
        class_sizes=tuple(np.bincount(members).tolist()),
        description="A made-up network.",
        sample_map=SampleMap(names, [classes[each] for each in members], points, [0.4, 0.2]),
        drivers=[
            Driver(f"g{rank}", "", classes[0], 1 / rank, random.normal(size=len(classes)).tolist())
            for rank in range(1, 21)
        ],
        curves=[Curve("network", [0.3, 0.1, 0.01], [0.3, 0.2, 0.25], "error goal")],
        sweep=Sweep([2, 3, 4], [30, 20, 12.5], [0.2, 0.1, 0.15], 3, (4, 13)),
        rules=[
            Rule(
                [f"low{index}", f"high{index}"],
                ["ESR1", "GATA3"] if index == 0 else ["", ""],
                classes[index % len(classes)],
                (np.eye(len(classes))[index % len(classes)] * 0.8 + 0.1).tolist(),
            )
            for index in range(n_rules)
        ],
    )


def made_up_metrics(calls, truth):
    classes = list(dict.fromkeys([*calls.classes, *filter(None, truth)]))
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    for true, best in zip(truth, calls.best_labels, strict=True):
        if true:
            confusion[classes.index(true), classes.index(best)] += 1
    scores = {"sensitivity": 0.75, "specificity": None}
    scores["intervals"] = {"sensitivity": [0.5, 0.9], "specificity": None}
    return {
        "n_samples": int(confusion.sum()),
        "classes": classes,
        "balanced_accuracy": 0.9996,
        "accuracy": 0.8,
        "auc": None,
        "accuracy_accepted": None,
        "share_rejected": 0.25,
        "share_uncertain": 0.2,
        "share_unknown": 0.05,
        "intervals": {"balanced_accuracy": [0.7, 1.0], "accuracy": [0.6, 0.9]},
        "per_class": {
            name: scores | {"n": int(row.sum())}
            for name, row in zip(classes, confusion, strict=True)
        },
        "confusion": confusion.tolist(),
        "chance": 1 / len(classes),
        "permutations": {"n": 2, "p": 1 / 3, "scores": [0.4, 0.55]},
    }


def prediction(classes=("A", "B", "C"), n_samples=30, n_rules=7):
    """The fields of `Evidence`, with every part filled."""
    random = np.random.default_rng(1)
    probabilities = random.dirichlet(np.full(len(classes), 0.2), n_samples)
    novelty = random.uniform(0, 1.2, n_samples)
    statuses = np.where(probabilities.max(axis=1) > 0.9, "accepted", "uncertain")
    calls = Calls(
        samples=tuple(f"s{index}" for index in range(n_samples)),
        classes=classes,
        probabilities=probabilities,
        statuses=tuple(np.where(novelty > 1, "unknown", statuses).tolist()),
        novelty=novelty,
        remarks=tuple("Far from every class." if each > 1 else "" for each in novelty),
    )
    drawn = (probabilities.cumsum(axis=1) > random.random((n_samples, 1))).argmax(axis=1)
    truth = [classes[index] for index in drawn]
    return {
        "model": made_up_model(classes, max(n_samples, len(classes)), n_rules),
        "calls": calls,
        "truth": truth,
        "metrics": made_up_metrics(calls, truth),
        "points": random.normal(size=(n_samples, 2)) + 2 * drawn[:, None],
        "firings": random.integers(-1, 2, (n_samples, n_rules), dtype=np.int8),
    }


def classification_run(command="predict", kind=RunRecord, **changes):
    said = {"options": {"threshold": 0.9}, "summary": ["It <b>went</b> well."]}
    return run_record(kind, command=command, **said | changes)
