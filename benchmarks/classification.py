"""Accuracy and speed of ``train``: ``uv run python -m benchmarks.classification``.

Name parts (accuracy, splits, cohorts, unknown, shuffled, speed, pairs) to run only those.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, ordomics, print_header, print_row, require, seconds, typical
from benchmarks.reference import (
    COHORTS,
    LABELLED,
    khan_left_out,
    labelled,
    own_split,
    shared_cohorts,
)
from ordomics import predict, train
from ordomics.classify.model import SampleClassifier
from ordomics.classify.recipe import Recipe
from ordomics.classify.rule_search import RuleSearch
from ordomics.opsm.kernels.contrasts import best_partners

MODELS = {name: {"model": name} for name in ("auto", "bp", "pnn", "som", "order")}
VARIANTS = {
    "order, up to 3 genes": {"model": "order", "rule_length": 3},
    "paper": {"preset": "paper"},
}


@cache
def arrays(name: str) -> tuple[np.ndarray, np.ndarray]:
    table, labels = labelled(DATA, name)
    return table.to_numpy(float).T.copy(), np.unique(labels["label"], return_inverse=True)[1]


def cross_validated(X: np.ndarray, y: np.ndarray, recipe: dict, seed: int, repeats: int) -> float:
    scores = []
    splitter = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=seed)
    for kept, held in splitter.split(X, y):
        model = SampleClassifier(Recipe(**recipe), seed=seed).fit(X[kept], y[kept], calibrate=False)
        scores.append(balanced_accuracy_score(y[held], model.assess(X[held])[0].argmax(axis=1)))
    return float(np.mean(scores))


def accuracy() -> None:
    print_header("Model", *LABELLED, "Mean", "Mean of 3 seeds")
    for name, recipe in (MODELS | VARIANTS).items():
        scores = np.array(
            [[cross_validated(*arrays(s), recipe, seed, 3) for s in LABELLED] for seed in range(3)]
        )
        print_row([name, *(f"{x:.3f}" for x in (*scores[0], scores[0].mean(), scores.mean()))])


def splits() -> None:
    print_header("Authors' split", "Right by `best_label`", "Accepted", "Right of those")
    for name in ("khan", "golub"):
        calls = own_split(DATA, name).to_frame()
        is_right, is_accepted = calls["best_label"] == calls["label"], calls["call"] != ""
        counts = [is_accepted.sum(), (is_right & is_accepted).sum()]
        print_row([name, f"{is_right.sum()} of {len(calls)}", *counts])


def cohorts() -> None:
    sets = shared_cohorts(DATA)
    print_header(
        "Model", *(f"{a} to {b}" for a, b in COHORTS), "Mean", "vdx to nki: accepted, right"
    )
    for name in ("order", "order, up to 3 genes", "auto", "bp"):
        models = {
            a: train(*sets[a], folds=0, report=False, **(MODELS | VARIANTS)[name]) for a in sets
        }
        found = [
            predict(models[a], sets[b][0], labels=sets[b][1], report=False).metrics
            for a, b in COHORTS
        ]
        scores = [each["balanced_accuracy"] for each in found]
        accepted = f"{1 - found[0]['share_rejected']:.0%}, {found[0]['accuracy_accepted'] or 0:.0%}"
        print_row([name, *(f"{x:.3f}" for x in (*scores, np.mean(scores))), accepted])


def unknown() -> None:
    print_header("Model", "Left-out class not accepted", "Known accepted", "Five foreign samples")
    for name, recipe in MODELS.items():
        refused, accepted, foreign = khan_left_out(DATA, **recipe)
        print_row([name, f"{refused:.0%}", f"{accepted:.0%}", ", ".join(foreign)])


def shuffled() -> None:
    X, y = arrays("alon")
    shuffles = [np.random.default_rng(seed).permutation(y) for seed in range(20)]
    print_header("Model", "alon, mean of 20 shuffles")
    for name, recipe in MODELS.items():
        print_row([name, f"{np.mean([cross_validated(X, s, recipe, 0, 1) for s in shuffles]):.3f}"])


def speed() -> None:
    print_header("`train` with defaults", "Whole command")
    with tempfile.TemporaryDirectory() as folder:
        for name in LABELLED:
            files = DATA / "labelled" / f"{name}.tsv.gz", DATA / "labelled" / f"{name}.labels.tsv"
            usage, _ = ordomics("train", files[0], "--labels", files[1], out=Path(folder))
            print_row([name, f"{usage.seconds:.1f} s"])


def pairs() -> None:
    X, y = np.random.default_rng(0).normal(size=(200, 20_000)), np.arange(200) // 100
    anchors = np.arange(0, 20_000, 40)
    ranks = X.argsort(axis=1).argsort(axis=1).astype(np.int16)
    gaps = []

    def with_numpy() -> None:
        for gene in anchors:
            later, own = ranks[:, gene + 1 :], ranks[:, [gene]]
            votes = (later > own).view(np.int8) - (later < own).view(np.int8)  # Ties abstain.
            counts = votes.reshape(2, 100, -1).sum(axis=1, dtype=np.int16)
            gaps.append(np.abs(counts[0] - counts[1]).max())

    contrasts = RuleSearch(X, y).contrasts
    contrasts.lift[:] = 0
    peer = typical(lambda: seconds(with_numpy)) * 40
    found = best_partners(contrasts, anchors).strength[0] // contrasts.weights[0]
    require(np.array_equal(found, gaps[: len(anchors)]), "best pairs")
    ours = typical(lambda: seconds(lambda: best_partners(contrasts, np.arange(20_000))))
    print_header("All pairs of 20,000 genes x 200 samples", "ordomics", "NumPy", "Ratio")
    print_row(["One thread, simulated", f"{ours:.2f} s", f"{peer:.1f} s", f"{peer / ours:.1f}x"])


if __name__ == "__main__":
    parts = {p.__name__: p for p in (accuracy, splits, cohorts, unknown, shuffled, speed, pairs)}
    with threadpool_limits(1):
        for chosen in sys.argv[1:] or parts:
            parts[chosen]()
