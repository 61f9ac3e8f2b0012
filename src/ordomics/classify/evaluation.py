"""Cross-validation, in which no model sees the samples that it is judged on.

Folds are stratified, keep groups whole, and leave every class in every training part.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from ordomics.arrays import Floats
from ordomics.classify.calibration import Assessment
from ordomics.errors import InputError
from ordomics.options import option
from ordomics.progress import Progress, map_on_threads

Outcome = TypeVar("Outcome")
Fold = tuple[np.ndarray, np.ndarray]
"""The positions to train on, and those held out."""

INNER_FOLDS = 5


class TrainingSet(NamedTuple):
    """Labelled samples in rows, with their names. ``y`` and ``groups`` are numbered from 0."""

    X: Floats
    y: np.ndarray
    groups: np.ndarray | None
    genes: Sequence[str]
    symbols: Sequence[str]
    samples: Sequence[str]
    classes: Sequence[str]

    @property
    def labels(self) -> list[str]:
        return [self.classes[number] for number in self.y]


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
        if not (folds := self._usable_folds(self.y, count)):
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
            while not (folds := self._usable_folds(y, n_folds)):
                y = self._shuffled(random)
            best = np.empty_like(y)
            for fold in folds:
                found = self._held_out(model, y, fold, calibrate=False)
                best[fold[1]] = found.probabilities.argmax(axis=1)
            return float(balanced_accuracy_score(y, best))

        return self._map("Shuffling the labels", score, list(range(count)))

    def _usable_folds(self, y: np.ndarray, count: int) -> list[Fold]:
        """There are no folds unless each can be split again, as a model does to its own samples."""
        folds = make_folds(y, self.groups, count, self.seed)
        return folds if all(np.bincount(y[train]).min() >= 2 for train, _ in folds) else []

    def _held_out(
        self, model: Any, y: np.ndarray, fold: Fold, calibrate: bool = True
    ) -> Assessment:
        train, held = fold
        groups = None if self.groups is None else self.groups[train]
        fitted = clone(model).fit(self.X[train], y[train], groups, calibrate=calibrate)
        return fitted.assess(self.X[held])

    def _shuffled(self, random: np.random.Generator) -> np.ndarray:
        """Groups of one class (patients) swap labels. Mixed ones (batches) shuffle theirs."""
        if self.groups is None:
            return random.permutation(self.y)
        of_group = np.zeros(self.groups.max() + 1, np.int64)
        of_group[self.groups] = self.y
        if (of_group[self.groups] == self.y).all():
            return random.permutation(of_group)[self.groups]
        y = self.y.copy()
        y[np.argsort(self.groups, kind="stable")] = y[
            np.lexsort((random.random(len(y)), self.groups))
        ]
        return y

    def _map(self, task: str, work: Callable[[Any], Outcome], items: list[Any]) -> list[Outcome]:
        self.progress.start(task)
        return map_on_threads(work, items, self.threads, self.progress)


def make_folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[Fold]:
    """Up to ``count`` folds, or none if some training part would lack a class."""
    max_folds = int(np.bincount(y).min()) if groups is None else len(np.unique(groups))
    count = min(count, max_folds, int(np.bincount(y).max()))
    if count < 2:
        return []
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = kind(count, shuffle=True, random_state=seed % 2**32)
        folds = [fold for fold in splitter.split(y, y, groups) if len(fold[1])]
    return folds if all(set(y[train]) == set(y) for train, _ in folds) else []


def inner_folds(y: np.ndarray, groups: np.ndarray | None, seed: int) -> list[Fold]:
    """The folds that calibrate a model. Where groups are too few to hold out, samples are."""
    return make_folds(y, groups, INNER_FOLDS, seed) or make_folds(y, None, INNER_FOLDS, seed)
