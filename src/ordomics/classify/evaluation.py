"""Cross-validation, in which no model sees the samples that it is judged on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score

from ordomics.arrays import Floats
from ordomics.classify.decisions import Assessment
from ordomics.classify.folds import Fold, make_folds
from ordomics.errors import InputError
from ordomics.progress import Progress, map_on_threads

Result = TypeVar("Result")


@dataclass
class Trial:
    """Labelled samples in rows. ``y`` and ``groups`` are numbered from 0."""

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
                "more --folds or finer --groups, or train without evaluating with --folds 0."
            )
        return folds

    def cross_validate(self, model: Any, folds: list[Fold], task: str) -> Assessment:
        """Each sample's assessment by a copy of ``model`` that was fitted without it."""
        parts = self.map(task, lambda fold: self._held_out(model, self.y, fold), folds)
        back = np.argsort(np.concatenate([held for _, held in folds]))
        return Assessment(*(np.concatenate(each)[back] for each in zip(*parts, strict=True)))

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

        return self.map("Shuffling the labels", score, list(range(count)))

    def _usable_folds(self, y: np.ndarray, count: int) -> list[Fold]:
        """None at all unless each can be split again, as a model does to its own samples."""
        folds = make_folds(y, self.groups, count, self.seed)
        return folds if all(np.bincount(y[train]).min() >= 2 for train, _ in folds) else []

    def _held_out(self, model: Any, y: np.ndarray, fold: Fold, **options: bool) -> Assessment:
        train, held = fold
        groups = None if self.groups is None else self.groups[train]
        return clone(model).fit(self.X[train], y[train], groups, **options).assess(self.X[held])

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

    def map(self, task: str, work: Callable[[Any], Result], items: list[Any]) -> list[Result]:
        self.progress.start(task)
        return map_on_threads(work, items, self.threads, self.progress)
