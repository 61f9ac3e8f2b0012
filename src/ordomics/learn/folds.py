"""Cross-validation, in which no model sees the samples that it is judged on.

Folds are stratified, keep groups whole, and leave every class in every training part.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ordomics.arrays import Floats, class_means
from ordomics.errors import InputError
from ordomics.learn.confidence import Assessment
from ordomics.options import option
from ordomics.progress import Progress, map_on_threads

Outcome = TypeVar("Outcome")
Fold = tuple[np.ndarray, np.ndarray]
"""The positions to train on, and those held out."""
Purpose = Literal["labels", "calls", "files"]
"""A fit serves the best labels of `assess`, its whole calls, or files on any scale as well."""

INNER_FOLDS = 5

_FEW_SAMPLES = 50
_ENOUGH_HELD_OUT = 150
_ENOUGH_OF_A_CLASS = 3
_MAX_BYTES_IN_FOLDS = 400_000_000
"""Folds run side by side while that many matrices take no more. Each needs about three copies."""


class TrainingSet(NamedTuple):
    """Labelled samples in rows, with their names. ``y`` and ``groups`` are numbered from 0."""

    X: Floats
    y: np.ndarray
    groups: np.ndarray | None
    genes: Sequence[str]
    symbols: Sequence[str]
    samples: Sequence[str]
    classes: Sequence[str]
    noun: str = "feature"
    """What one of the ``genes`` is called."""

    @property
    def labels(self) -> list[str]:
        return [self.classes[number] for number in self.y]

    def with_genes(self, columns: np.ndarray | slice) -> "TrainingSet":
        genes, symbols = (np.array(each, object)[columns] for each in (self.genes, self.symbols))
        return self._replace(X=self.X[:, columns], genes=tuple(genes), symbols=tuple(symbols))


@dataclass
class CrossValidator:
    """Splits labelled samples into folds, and tests models on them.

    ``X`` has samples in rows. ``y`` and ``groups`` are numbered from 0.
    """

    X: Floats
    y: np.ndarray
    groups: np.ndarray | None
    seed: int
    threads: int
    progress: Progress

    def folds(self, count: int) -> list[Fold]:
        if not (folds := usable_folds(self.y, self.groups, count, self.seed)):
            raise InputError(
                "the samples cannot be split so that every fold trains on two samples of each "
                "class: a class is too small for so few folds, or lies in too few groups. Use "
                f"more {option('folds')} or finer {option('groups')}, or train without evaluating "
                f"with {option('folds', 0)}."
            )
        return folds

    def cross_validate(self, model: Any, folds: list[Fold], task: str) -> Assessment:
        """Each sample's assessment by a copy of ``model`` that was fitted without it."""
        return Assessment(*self.out_of_fold(task, partial(self._held_out, model, self.y), folds))

    def out_of_fold(
        self, task: str, test: Callable[[Fold], Sequence[np.ndarray]], folds: list[Fold]
    ) -> list[np.ndarray]:
        """Join the arrays that ``test`` gives for each fold's held-out samples, in sample order."""
        parts = self._map(task, test, folds)
        back = np.argsort(np.concatenate([held for _, held in folds]))
        return [np.concatenate(each)[back] for each in zip(*parts, strict=True)]

    def permuted_scores(self, model: Any, n_folds: int, count: int) -> list[float]:
        """The balanced accuracy of the whole procedure, on shuffled labels."""

        def score(number: int) -> float:
            random = np.random.default_rng([self.seed, number])
            y = self._shuffled(random)
            while not (folds := usable_folds(y, self.groups, n_folds, self.seed)):
                y = self._shuffled(random)
            best = np.empty_like(y)
            for fold in folds:
                found = self._held_out(model, y, fold, "labels")
                best[fold[1]] = found.probabilities.argmax(axis=1)
            return float(class_means(best == y, y).mean())

        return self._map("Shuffling the labels", score, list(range(count)))

    def _held_out(
        self, model: Any, y: np.ndarray, fold: Fold, purpose: Purpose = "calls"
    ) -> Assessment:
        from sklearn.base import clone

        train, held = fold
        groups = None if self.groups is None else self.groups[train]
        return clone(model).fit(self.X[train], y[train], groups, purpose).assess(self.X[held])

    def _shuffled(self, random: np.random.Generator) -> np.ndarray:
        """Groups of one class (patients) swap labels. Mixed ones (batches) shuffle theirs."""
        if self.groups is None:
            return random.permutation(self.y)
        of_group = np.zeros(self.groups.max() + 1, np.int64)
        of_group[self.groups] = self.y
        is_pure = np.bincount(self.groups, of_group[self.groups] != self.y) == 0
        of_group[is_pure] = random.permutation(of_group[is_pure])
        y = self.y.copy()
        y[np.argsort(self.groups, kind="stable")] = y[
            np.lexsort((random.random(len(y)), self.groups))
        ]
        return np.where(is_pure[self.groups], of_group[self.groups], y)

    def _map(self, task: str, work: Callable[[Any], Outcome], items: list[Any]) -> list[Outcome]:
        self.progress.start(task)
        threads = min(self.threads, max(_MAX_BYTES_IN_FOLDS // self.X.nbytes, 1))
        return map_on_threads(work, items, threads, self.progress)


def make_folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[Fold]:
    """Up to ``count`` folds, or none if some training part would lack a class.

    With a ``count`` as large as the number of samples or groups, each is left out in turn.
    """
    # Calibrations share this module, and need not wait for scikit-learn.
    from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

    units = np.arange(len(y)) if groups is None else groups
    if count >= (n_units := len(np.unique(units))):
        count, splitter = n_units, LeaveOneGroupOut()
    else:
        sizes = np.bincount(y)
        count = min(count, int(sizes.min() if groups is None else sizes.max()))
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        splitter = kind(max(count, 2), shuffle=True, random_state=seed % 2**32)
    if count < 2:
        return []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter")
        folds = [fold for fold in splitter.split(y, y, units) if len(fold[1])]
    return folds if all(set(y[train]) == set(y) for train, _ in folds) else []


def usable_folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[Fold]:
    """There are no folds unless each can be split again, as a model does to its own samples."""
    folds = make_folds(y, groups, count, seed)
    return folds if all(np.bincount(y[train]).min() >= 2 for train, _ in folds) else []


def inner_folds(y: np.ndarray, groups: np.ndarray | None, seed: int) -> list[Fold]:
    """The folds that tune a model. Where groups are too few to hold out, samples are."""
    return make_folds(y, groups, INNER_FOLDS, seed) or make_folds(y, None, INNER_FOLDS, seed)


def tuning_folds(
    y: np.ndarray, groups: np.ndarray | None, seed: int, *, finely: bool
) -> list[Fold]:
    """Inner folds, but only until they hold out enough samples, since each costs a fit.

    ``finely`` takes less from few samples at a time, so that the models stay like the whole one.
    """
    folds, count = inner_folds(y, groups, seed), min(2 * INNER_FOLDS, len(y))
    if finely and len(y) <= _FEW_SAMPLES and groups is not None:
        folds = make_folds(y, groups, count, seed) or folds
    elif finely and len(y) <= _FEW_SAMPLES:
        # They are dealt out like cards, so a class may be smaller than the number of folds.
        dealt = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
        hands = (np.sort(dealt[first::count]) for first in range(count))
        folds = [(np.delete(np.arange(len(y)), hand), hand) for hand in hands]
    held = np.zeros(y.max() + 1, np.int64)
    for n_used, (_, rows) in enumerate(folds, 1):
        held += np.bincount(y[rows], minlength=len(held))
        if held.sum() >= _ENOUGH_HELD_OUT and held.min() >= _ENOUGH_OF_A_CLASS:
            return folds[:n_used]
    return folds
