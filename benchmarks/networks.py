"""BPClassifier beside scikit-learn's MLPClassifier: accuracy, and time to one training error."""

import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from math import inf
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, print_header, print_row
from ordomics.classify.networks.bp import BPClassifier
from ordomics.classify.networks.pnn import PNNClassifier

RAW_SETS = ("golub", "alon", "singh")
SETS = (*RAW_SETS, "khan", "breast_vdx", "breast_nki", "breast_expo")
SEEDS = range(3)
GOAL = 0.005
MAX_EPOCHS = 512
PEER_SOLVERS = (("lbfgs", 0.001), ("adam", 0.01), ("adam", 0.1), ("sgd", 0.3))


def read_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    values = pd.read_csv(DATA / "labelled" / f"{name}.tsv.gz", sep="\t", index_col=0).to_numpy().T
    labels = pd.read_csv(DATA / "labelled" / f"{name}.labels.tsv", sep="\t")["label"]
    values = np.log2(np.maximum(values, 10)) if name in RAW_SETS else values
    return values, np.unique(labels, return_inverse=True)[1]


def reduction() -> Pipeline:
    steps = SimpleImputer(), SelectKBest(k=200), StandardScaler(), PCA(10, svd_solver="full")
    return make_pipeline(*steps)


def contenders() -> dict[str, list[BaseEstimator]]:
    peer = partial(MLPClassifier, (12,), activation="tanh", solver="lbfgs")
    return {
        "BP": [BPClassifier(random_state=seed) for seed in SEEDS],
        "PNN": [PNNClassifier()],
        **{
            f"MLP, alpha {alpha}": [peer(alpha=alpha, random_state=seed) for seed in SEEDS]
            for alpha in (0.0001, 1, 10)
        },
    }


def accuracies(X: np.ndarray, y: np.ndarray) -> list[float]:
    scores = []
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(X, y):
        reduce = reduction()
        known, new = reduce.fit_transform(X[train], y[train]), reduce.transform(X[test])
        calls = [
            [model.fit(known, y[train]).predict(new) for model in models]
            for models in contenders().values()
        ]
        score = partial(balanced_accuracy_score, y[test])
        scores.append([np.mean([score(call) for call in seeds]) for seeds in calls])
    return np.mean(scores, axis=0).tolist()


def our_network(trainer: str, seed: int, epochs: int) -> BaseEstimator:
    settings = {"goal": 0, "min_gradient": 0, "weight_decay": 0, "class_weight": None}
    return BPClassifier(trainer=trainer, epochs=epochs, random_state=seed, **settings)


def peer_network(solver: str, rate: float, seed: int, epochs: int) -> BaseEstimator:
    settings = {"activation": "tanh", "alpha": 0, "tol": 0, "n_iter_no_change": MAX_EPOCHS}
    return MLPClassifier(
        (12,),
        solver=solver,
        learning_rate_init=rate,
        max_iter=epochs,
        random_state=seed,
        **settings,
    )


def time_to_goal(build: Callable[[int], BaseEstimator], X: np.ndarray, y: np.ndarray) -> float:
    """Processor time of a fit with just enough epochs: nobody pays for watching the error."""

    def reaches(epochs: int) -> bool:
        shares = build(epochs).fit(X, y).predict_proba(X)
        return np.mean((shares - np.eye(shares.shape[1])[y]) ** 2) <= GOAL

    too_few, enough = 0, 1
    while not reaches(enough):
        too_few, enough = enough, enough * 2
        if enough > MAX_EPOCHS:
            return inf
    while enough - too_few > max(1, enough // 20):
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if reaches(middle) else (middle, enough)
    fit = partial(build(enough).fit, X, y)
    return min(timeit.repeat(fit, timer=time.process_time, repeat=7, number=1))


def race(name: str, X: np.ndarray, y: np.ndarray) -> float | None:
    """How many times faster we are, where both reach the goal."""

    def median_time(network: Callable[[int, int], BaseEstimator]) -> float:
        return float(np.median([time_to_goal(partial(network, seed), X, y) for seed in SEEDS]))

    ours = median_time(partial(our_network, "auto"))
    # With many inputs, one epoch of Levenberg-Marquardt takes longer than the others' whole fits.
    lm = median_time(partial(our_network, "lm")) if X.shape[1] <= 10 else None
    theirs, (solver, rate) = min(
        (median_time(partial(peer_network, *each)), each) for each in PEER_SOLVERS
    )
    best = solver if solver == "lbfgs" else f"{solver}, rate {rate}"
    times = (
        {inf: "never", None: "not run"}.get(each) or f"{each * 1000:.1f} ms"
        for each in (ours, lm, theirs)
    )
    if inf in (ours, theirs):
        print_row([name, *times, "", ""])
        return None
    print_row([name, *times, best, f"{theirs / ours:.1f}x"])
    return theirs / ours


def compare_accuracy(sets: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    print_header("Balanced accuracy", *contenders())
    table = {name: accuracies(*each) for name, each in sets.items()}
    table["Mean"] = np.mean(list(table.values()), axis=0).tolist()
    for name, scores in table.items():
        print_row([name, *(f"{score:.3f}" for score in scores)])


def compare_speed(sets: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    print_header(f"Time to an error of {GOAL}", "auto", "lm", "MLP", "Its solver", "MLP / auto")
    ratios = [race(name, reduction().fit_transform(X, y), y) for name, (X, y) in sets.items()]
    print_row(["Geometric mean", "", "", "", "", f"{geometric_mean(filter(None, ratios)):.1f}x"])
    drift = pd.read_csv(DATA / "sensor" / "tables" / "uci_drift_8of10_batches.csv.gz")[::4]
    X = StandardScaler().fit_transform(drift.filter(regex=r"^s\d"))
    race("Gas drift, 1,675 x 128", X, np.unique(drift["label"], return_inverse=True)[1])


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    sets = {name: read_set(name) for name in SETS}
    with threadpool_limits(1):
        compare_speed(sets)
        compare_accuracy(sets)


if __name__ == "__main__":
    main()
