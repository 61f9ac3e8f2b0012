"""Finds short orders of genes that one class follows and the others do not."""

import numpy as np

from ordomics.arrays import Floats, class_means
from ordomics.engine.kernels.contrasts import BARRED, MAX_ROWS, Contrasts, Partners, best_partners
from ordomics.engine.kernels.growth import tally_insertions
from ordomics.engine.kernels.ranks import ABSENT, UNREACHABLE, make_panel, rank_rows
from ordomics.errors import LimitError

MAX_GENES = UNREACHABLE - 1

_UNIT = 2**24  # Scores are whole numbers, so that they do not depend on the order of sums.
# Of pairs with about equal votes, the one whose genes swing further in rank wins.
_SWING_WEIGHT = 0.02


class RuleSearch:
    """A greedy search for rules that share no gene. ``y`` numbers the classes from 0."""

    def __init__(self, X: Floats, y: np.ndarray) -> None:
        if len(X) > MAX_ROWS:
            raise LimitError(f"order rules take at most {MAX_ROWS:,} samples, not {len(X):,}.")
        self._genes = _genes_to_search(X)
        by_class = np.argsort(y, kind="stable")
        self._ranks = ranks = rank_rows(X[np.ix_(by_class, self._genes)])
        self._y = y[by_class]
        sizes = np.bincount(y)
        n_classes = len(sizes)
        # Each class is set against the mean of the others. With two, one contrast serves both.
        self._signs = (n_classes * np.eye(n_classes) - 1) / (n_classes - 1)
        signs = self._signs[: 1 if n_classes == 2 else None]
        is_present = ranks.rank != ABSENT
        heights = ranks.above * is_present
        seen = class_means(is_present, self._y)
        shares = heights / np.maximum(ranks.n_present, 1)[:, None]
        means = class_means(shares, self._y) / np.maximum(seen, 1e-9)
        swings = _UNIT * signs @ means * seen.min(axis=0)
        weights = np.rint(_UNIT / (n_classes - 1) / sizes).astype(np.int32)
        # A missing cell counts as lowest. Its lift cancels those votes exactly, so it abstains.
        n_missing = np.rint((1 - seen) * sizes[:, None])
        cancelling = np.rint((n_classes - 1) * signs) * weights @ n_missing
        self.contrasts = Contrasts(
            heights,
            np.ascontiguousarray(heights.T),
            np.cumsum(sizes),
            weights,
            (np.rint(_SWING_WEIGHT * swings) + cancelling).astype(np.int32),
            np.where(is_present.any(axis=0), 0, BARRED).astype(np.int32),
        )

    def rules(self, count: int, length: int) -> list[tuple[int, list[int]]]:
        """``count`` for each class, or for the first of two: each with its class, and rising."""
        best, found = best_partners(self.contrasts, np.arange(len(self._genes))), []
        for label in list(range(len(best.strength))) * count:
            if pair := self._best_free_pair(best, label):
                found.append(self._take(label, pair, length))
        return found

    def _best_free_pair(self, best: Partners, contrast: int) -> list[int]:
        strengths, is_taken = best.strength[contrast], self.contrasts.fitness == BARRED
        while True:
            strengths[is_taken[: len(strengths)]] = 0
            anchor = int(strengths.argmax())
            partner = int(best.column[contrast, anchor])
            if not strengths[anchor]:
                return []
            if not is_taken[partner]:
                return [anchor, partner] if best.rises[contrast, anchor] else [partner, anchor]
            # The partner is in another rule. Look again, for all anchors that may soon lead.
            stale = np.sort(np.argsort(-strengths, kind="stable")[:32])
            for whole, part in zip(best, best_partners(self.contrasts, stale), strict=True):
                whole[:, stale] = part

    def _take(self, label: int, order: list[int], length: int) -> tuple[int, list[int]]:
        self.contrasts.fitness[order] = BARRED
        while len(order) < length and (longer := self._lengthened(label, order)):
            order = longer
            self.contrasts.fitness[order] = BARRED
        return label, self._genes[order].tolist()

    def _lengthened(self, label: int, order: list[int]) -> list[int]:
        """With the free gene that most widens the gap between the classes. Empty if none does."""
        ranks, gaps, gap_now = self._ranks, np.zeros(1), 0.0
        for other, sign in enumerate(self._signs[label]):
            own = ranks.take(np.flatnonzero(self._y == other))
            tallies = tally_insertions(own, make_panel(own), np.array([order], np.int16))[0]
            gaps = gaps + sign * tallies / own.n_rows
            gap_now += sign * (own.rank[:, order[1:]] >= own.above[:, order[:-1]]).all(1).mean()
        gaps = np.where(self.contrasts.fitness == BARRED, -1, gaps)
        gap, gene = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
        return [*order[:gap], gene, *order[gap:]] if gaps[gap, gene] > gap_now + 1e-9 else []


def _genes_to_search(X: Floats) -> np.ndarray:
    """All, as far as ranks of 16 bits go; past that, those most often above a sample's lowest."""
    if X.shape[1] <= MAX_GENES:
        return np.arange(X.shape[1])
    n_detected = (np.fmin.reduce(X, axis=1, keepdims=True) < X).sum(axis=0)
    return np.sort(np.argsort(-n_detected, kind="stable")[:MAX_GENES])
