"""The self-organising map beside MiniSom. Run ``python -m benchmarks.som``."""

from functools import partial
from time import process_time
from timeit import timeit

import numpy as np
from minisom import MiniSom
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import DATA, print_header, print_row, typical
from ordomics import SelfOrganizingMap, SOMClassifier, read_matrix
from ordomics.io.labels import read_labels

SETS = ("golub", "alon", "khan", "singh", "breast_vdx", "breast_nki", "breast_expo")
RAW = ("golub", "alon", "singh")
SEEDS = range(3)
STEPS = [round(50 * 2 ** (half / 2)) for half in range(17)]
BATCH_EPOCHS = (1, 2, 3, 4, 6, 8, 11, 16)


def cpu_seconds(call):
    """A fit takes milliseconds, so on the wall clock one pause would swamp it."""
    return timeit(call, timer=process_time, number=1)


def load(name):
    matrix = read_matrix(DATA / "labelled" / f"{name}.tsv.gz")
    labels = read_labels(matrix, labels=DATA / "labelled" / f"{name}.labels.tsv").values
    values = matrix.values.T
    return np.log2(np.maximum(values, 10)) if name in RAW else values, np.array(labels)


def reducer():
    steps = SimpleImputer(), VarianceThreshold(), SelectKBest(k=200), StandardScaler()
    return make_pipeline(*steps, PCA(10, svd_solver="full"))


def train_peer(scores, shape, n_steps, seed, is_batch=False):
    """The same sheet and start, and a Gaussian that shrinks from 1.5 to 0.5 as ours does."""
    peer = MiniSom(*shape, scores.shape[1], sigma=1.5, topology="hexagonal", random_seed=seed)
    peer.pca_weights_init(scores)
    if is_batch:
        peer.train_batch_offline(scores, n_steps)
    else:
        peer.train(scores, n_steps, random_order=True)
    return peer


def peer_calls(peer, scores, labels, new_scores):
    """The majority of the nearest occupied unit, with classes weighted equally."""
    weights = peer.get_weights().reshape(-1, scores.shape[1])
    classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    votes = np.zeros((len(weights), len(classes)))
    np.add.at(votes, (cdist(scores, weights).argmin(axis=1), codes), 1 / sizes[codes])
    occupied = votes.any(axis=1)
    return classes[votes[occupied].argmax(axis=1)][cdist(new_scores, weights[occupied]).argmin(1)]


def accuracies(values, labels):
    rows = []
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    for seed, (train, test) in enumerate(folds.split(values, labels)):
        reduction = reducer()
        scores = reduction.fit_transform(values[train], labels[train])
        new_scores = reduction.transform(values[test])
        ours = SOMClassifier().fit(scores, labels[train])
        peer = train_peer(scores, ours.map_.shape_, 1000, seed)
        calls = ours.predict(new_scores), peer_calls(peer, scores, labels[train], new_scores)
        rows.append([balanced_accuracy_score(labels[test], each) for each in calls])
    return np.mean(rows, axis=0)


def peer_to_reach(goal, scores, shape, is_batch):
    """Seconds and error at the fewest steps that reach the goal. Infinite seconds if none do."""
    for n_steps in BATCH_EPOCHS if is_batch else STEPS:
        runs = [partial(train_peer, scores, shape, n_steps, seed, is_batch) for seed in SEEDS]
        error = np.mean([run().quantization_error(scores) for run in runs])
        if error <= goal:
            return np.median([cpu_seconds(run) for run in runs]), error
    return np.inf, error


def race(scores):
    """Our error and seconds, and those of the faster of MiniSom's online and batch training."""
    ours = SelfOrganizingMap().fit(scores)
    goal = ours.quantization_error_
    peer_time, error = min(peer_to_reach(goal, scores, ours.shape_, each) for each in (False, True))
    own_time = typical(lambda: cpu_seconds(lambda: SelfOrganizingMap().fit(scores)), 9)
    return goal, own_time, error, peer_time


def compare_with_peer():
    print_header(
        "Set", "Accuracy", "MiniSom's", "Error", "MiniSom's", "ms", "MiniSom's", "Times as fast"
    )
    scored = []
    for name in SETS:
        values, labels = load(name)
        scored.append(accuracies(values, labels))
        error, own_time, peer_error, peer_time = race(reducer().fit_transform(values, labels))
        figures = [f"{each:.3f}" for each in (*scored[-1], error, peer_error)]
        times = [f"{1000 * each:.1f}" for each in (own_time, peer_time)]
        print_row([name, *figures, *times, f"{peer_time / own_time:.1f}"])
    print_row(["Mean", *(f"{each:.3f}" for each in np.mean(scored, axis=0)), *[""] * 5])


if __name__ == "__main__":
    compare_with_peer()
