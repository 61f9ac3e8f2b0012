"""Accuracy and speed of ``train``: ``uv run python -m benchmarks.classification``.

Name parts (accuracy, small, panel, ordinary, splits, cohorts, unknown, controls, shuffled,
classes, pairs) to run only those. With ``--auto``, the other models are left out.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, ordomics, print_header, print_row, require, seconds, typical
from benchmarks.reference import (
    COHORTS,
    LABELLED,
    MANY_CLASSES,
    RAW,
    class_left_out,
    labelled,
    negative_controls,
    own_split,
    shared_cohorts,
)
from ordomics import predict, train
from ordomics.classify.model import SampleClassifier
from ordomics.classify.rule_search import RuleSearch
from ordomics.engine.kernels.contrasts import best_partners
from ordomics.learn.folds import CrossValidator
from ordomics.learn.recipe import Recipe
from ordomics.progress import Progress

SETS = [*LABELLED, "su", "yeoh", "pomeroy"]
MODELS = {"auto": {}}
if "--auto" not in sys.argv:
    MODELS |= {name: {"model": name} for name in ("bp", "pnn", "som", "order")}
    MODELS |= {"paper": {"preset": "paper"}}
LOGISTIC = {"logistic regression": None}


@cache
def arrays(name: str) -> tuple[np.ndarray, np.ndarray]:
    table, labels = labelled(DATA, name)
    return table.to_numpy(float).T.copy(), np.unique(labels["label"], return_inverse=True)[1]


def mean_score(name: str, y: np.ndarray, splits: Iterable, recipe: dict | None) -> float:
    """Without a recipe, that of the peer."""
    X, scores = arrays(name)[0], []
    if recipe is None and name in RAW:
        X = np.log2(np.maximum(X, 10))
    for kept, held in splits:
        if recipe is None:
            steps = SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=2000)
            best = make_pipeline(*steps).fit(X[kept], y[kept]).predict(X[held])
        else:
            model = SampleClassifier(Recipe(**recipe)).fit(X[kept], y[kept], purpose="labels")
            best = model.assess(X[held]).probabilities.argmax(axis=1)
        scores.append(balanced_accuracy_score(y[held], best))
    return float(np.mean(scores))


def folds(y: np.ndarray, repeats: int = 3) -> Iterable:
    warnings.filterwarnings("ignore", "The least populated class")
    return RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(y, y)


def subsamples(y: np.ndarray) -> Iterable:
    """30 to 50 samples with 6 to 8 of one class, and all the others to test on."""
    random, sizes = np.random.default_rng(2), np.bincount(y)
    for _ in range(10):
        total, few = min(random.integers(30, 51), int(0.72 * len(y))), random.integers(6, 9)
        small = random.choice(np.flatnonzero(sizes >= few + 2))
        others = np.where(np.arange(len(sizes)) == small, 0, sizes)
        counts = np.minimum((total - few) * others / others.sum(), 0.75 * sizes).round().clip(3)
        counts[small] = few
        drawn = [random.permutation(np.flatnonzero(y == k))[: int(n)] for k, n in enumerate(counts)]
        kept = np.sort(np.concatenate(drawn))
        yield kept, np.setdiff1d(np.arange(len(y)), kept)


def compare(recipes: dict, split: Callable) -> None:
    print_header("Model", *SETS, "Mean")
    for title, recipe in recipes.items():
        scores = [mean_score(s, arrays(s)[1], split(arrays(s)[1]), recipe) for s in SETS]
        print_row([title, *(f"{x:.3f}" for x in (*scores, np.mean(scores)))])


def accuracy() -> None:
    compare(MODELS | LOGISTIC, folds)


def small() -> None:
    compare({"auto": {}} | LOGISTIC, subsamples)


def panel() -> None:
    compare({f"auto, {size} genes": {"panel": size} for size in (20, 10)}, folds)


def ordinary() -> None:
    sets = [*SETS, "shipp", "alzheimer"]
    print_header("Unknown in `train`'s folds", *sets, "Mean")
    for title, size in (("All features", None), ("A panel of 10", 10)):
        shares = []
        for X, y in map(arrays, sets):
            validator = CrossValidator(X, y, None, 0, 2, Progress())
            model = SampleClassifier(Recipe(panel=size))
            found = validator.cross_validate(model, validator.folds(5), "")
            shares.append(np.mean(~(found.novelty <= 1)))
        print_row([title, *(f"{x:.0%}" for x in shares), f"{np.mean(shares):.1%}"])


def splits() -> None:
    print_header("Authors' split", "Right by `best_label`", "Accepted", "Right of those")
    for name in ("khan", "golub"):
        calls = own_split(DATA, name).to_frame()
        is_right, is_accepted = calls["best_label"] == calls["label"], calls["call"] != ""
        counts = [is_accepted.sum(), (is_right & is_accepted).sum()]
        print_row([name, f"{is_right.sum()} of {len(calls)}", *counts])


def cohorts() -> None:
    sets = shared_cohorts(DATA)
    print_header("Model", *(f"{a} to {b}" for a, b in COHORTS), "Mean", "Accepted, right")
    for name in ("auto", "order", "bp"):
        models = {a: train(*sets[a], folds=0, report=False, model=name) for a in sets}
        found = [
            predict(models[a], sets[b][0], labels=sets[b][1], trust_centred=True, report=False)
            for a, b in COHORTS
        ]
        scores = [each.metrics["balanced_accuracy"] for each in found]
        calls = pd.concat([each.to_frame() for each in found])
        accepted = calls[calls["status"] == "accepted"]
        shares = len(accepted) / len(calls), (accepted["call"] == accepted["label"]).mean()
        cells = (f"{x:.3f}" for x in (*scores, np.mean(scores)))
        print_row([name, *cells, "{:.0%}, {:.0%}".format(*shares)])


def unknown() -> None:
    print_header(
        "Set", "Left-out class not accepted", "Known accepted", "Mean", "Of all 4 quarters"
    )
    for name in MANY_CLASSES:
        shares = np.array([class_left_out(DATA, name, quarter) for quarter in range(4)])
        means = f"{shares[3].mean():.3f}", f"{shares.mean():.3f}"
        print_row([name, *(f"{x:.0%}" for x in shares[3]), *means])


def controls() -> None:
    recipes = {"auto": {}, "auto, 10 genes": {"panel": 10}, "order": {"model": "order"}}
    print_header("Accepted", *SETS)
    for title, recipe in recipes.items():
        counts = {}
        for name in SETS:
            table, labels = labelled(DATA, name)
            is_new = labels.groupby("label").cumcount() % 3 == 2
            known, new = labels["label"][~is_new], labels["label"][is_new]
            model = train(table[known.index], known, folds=0, report=False, **recipe)
            samples = negative_controls(table[new.index], new, name in RAW)
            for kind, cells in (samples | {"real": table[new.index]}).items():
                statuses = predict(model, cells, report=False).to_frame()["status"]
                counts.setdefault(kind, []).append(f"{sum(statuses == 'accepted')}/{len(statuses)}")
        for kind, cells in counts.items():
            print_row([f"{title}: {kind}", *cells])


def shuffled() -> None:
    shuffles = [np.random.default_rng(seed).permutation(arrays("alon")[1]) for seed in range(20)]
    print_header("Model", "alon, mean of 20 shuffles")
    for name, recipe in MODELS.items():
        score = np.mean([mean_score("alon", y, folds(y, 1), recipe) for y in shuffles])
        print_row([name, f"{score:.3f}"])


def classes() -> None:
    """Simulated: each of 30 classes raises 50 genes of its own."""
    random, y = np.random.default_rng(0), np.arange(1000) % 30
    values = random.normal(8, 1.5, (20_000, 1)) + random.normal(0, 0.7, (20_000, 1000))
    values += np.arange(20_000)[:, None] // 50 == y
    table = pd.DataFrame(values.round(3)).add_prefix("s").add_prefix("g", axis=0)
    with tempfile.TemporaryDirectory() as name:
        matrix, labels = Path(name, "matrix.parquet"), Path(name, "labels.csv")
        table.to_parquet(matrix)
        pd.DataFrame({"sample": table.columns, "label": y}).to_csv(labels, index=False)
        usage, _ = ordomics("train", matrix, "--labels", labels, out=Path(name, "out"))
    print_header("20,000 x 1,000 in 30 classes", "Whole command", "Processor time", "Memory")
    times = f"{usage.seconds:.0f} s", f"{usage.processor_seconds:.0f} s"
    print_row(["Five folds", *times, f"{usage.megabytes:,.0f} MB"])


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
    parts = (
        accuracy,
        small,
        panel,
        ordinary,
        splits,
        cohorts,
        unknown,
        controls,
        shuffled,
        classes,
        pairs,
    )
    by_name = {part.__name__: part for part in parts}
    with threadpool_limits(1):
        for chosen in [name for name in sys.argv[1:] if name != "--auto"] or by_name:
            by_name[chosen]()
