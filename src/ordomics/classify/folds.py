"""Stratified folds that keep groups whole, and every class in every training part."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

Fold = tuple[np.ndarray, np.ndarray]
"""The positions to train on, and those held out."""

INNER_FOLDS = 5


def most_folds(y: np.ndarray, groups: np.ndarray | None) -> int:
    return int(np.bincount(y).min()) if groups is None else len(np.unique(groups))


def make_folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[Fold]:
    """Up to ``count`` folds. None at all if some training part would lack a class."""
    count = min(count, most_folds(y, groups), int(np.bincount(y).max()))
    if count < 2:
        return []
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = kind(count, shuffle=True, random_state=seed % 2**32)
        folds = [fold for fold in splitter.split(y, y, groups) if len(fold[1])]
    return folds if all(set(y[train]) == set(y) for train, _ in folds) else []


def inner_folds(y: np.ndarray, groups: np.ndarray | None, seed: int) -> list[Fold]:
    """For calibrating. Where groups are too few to hold out, samples are."""
    return make_folds(y, groups, INNER_FOLDS, seed) or make_folds(y, None, INNER_FOLDS, seed)
