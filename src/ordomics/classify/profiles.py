"""Whether a sample's genes rank as in some class, for a model whose stable orders are too faint.

A panel has few genes, and ratios have hardly any levels. But each class still has a profile of
ranks, which noise lacks and which centring takes away.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.stats import rankdata

from ordomics.arrays import Floats, Ints, column_means, finite_or_nan
from ordomics.classify.levels import centred_in_class
from ordomics.learn.folds import Fold
from ordomics.learn.reduction import class_means
from ordomics.results.archive import Key, Shape

MIN_GENES = 10
"""Fewer genes have too few orders to tell a sample from its shuffles."""

_MAX_AXES = 20
_RIDGE = 0.5
"""What is added to each gene's variance, as a share of the mean variance."""
_SHUFFLES = 500
_MIN_HELD_OUT = 8
_CHANCE = 0.005
_MAX_CHANCE = 0.2
"""If more junk than this fits as well as a class's typical sample, no limit can part the two."""
_MAX_COSTS = (0.5, 0.15, 0.15)
"""The share of a class's held-out samples that each limit may refuse."""


class RankProfiles(NamedTuple):
    """Each class's mean ranks of some genes, and how its samples vary around them."""

    genes: Annotated[Ints, Key("features"), Shape("ranked")]
    means: Annotated[Floats, Shape("classes", "ranked")]
    axes: Annotated[Floats, Shape(None, "ranked")]
    """Scaled so that taking off a deviation's squares along them leaves Mahalanobis' distance."""
    limits: Annotated[Floats, Shape("classes", 3, gaps=True)]
    """Classes x the `distances`. NaN is no limit."""

    @classmethod
    def fit(
        cls,
        X: Floats,
        y: np.ndarray,
        genes: np.ndarray,
        folds: list[tuple[Fold, np.ndarray]],
        are_raw: bool,
    ) -> Self:
        """Each fold comes with the genes chosen without it, since chosen genes flatter a fit."""
        forms, junk, usual, chances = _forms(X[:, genes], y, are_raw), [], [], []
        for (train, held), own in folds:
            part = cls._of(forms[0, train], y[train], genes)
            junk.append(part._junk(forms[:, held]))
            own_forms = _forms(X[:, own], y, are_raw)
            fair = cls._of(own_forms[0, train], y[train], own)
            distances = fair.distances(own_forms[0, held])
            chances.append(fair._chances(own_forms, distances))
            # How near noise comes differs much from one choice of genes to another.
            usual.append(np.column_stack((part._nearest(forms[0, held]), distances[:, 1:])))
        held_y, limits = y[np.concatenate([held for (_, held), _ in folds])], []
        for label in range(y.max() + 1):
            # A small class goes by all samples, since its own few could switch a limit off.
            is_used = (held_y == label) | ((held_y == label).sum() < _MIN_HELD_OUT)
            of_class = [np.vstack(each)[is_used].T for each in (usual, chances)]
            limits.append(list(map(_limit, zip(*junk, strict=True), *of_class, _MAX_COSTS)))
        return cls._of(forms[0], y, genes)._replace(limits=np.array(limits))

    def eased(self, noise: Floats, calls: np.ndarray) -> Self:
        """Most noise is refused anyway, with a call of -1. Limits need only stop the rest."""
        limits, distances = self.limits.copy(), self._nearest(_ranks(noise[:, self.genes]))
        n_allowed = int(_CHANCE * len(noise) / len(limits))
        for label, own in enumerate(limits):
            passing = np.sort(distances[calls == label])
            own[0] = np.maximum(own[0], passing[n_allowed]) if len(passing) > n_allowed else np.nan
        return self._replace(limits=limits)

    def are_lacking(self, X: Floats, best: np.ndarray) -> np.ndarray:
        """For each sample, whether noise or a centred or negated one could fit as well."""
        return np.any(self.distances(_ranks(X[:, self.genes])) > self.limits[best], axis=1)

    def distances(self, ranks: Floats) -> Floats:
        """From the nearest profile: as it is, less that from a flat one, and less the negated's."""
        own, negated = self._nearest(ranks), self._nearest(-ranks)
        return np.column_stack((own, own - self._squares(ranks), own - negated))

    @classmethod
    def _of(cls, ranks: Floats, y: np.ndarray, genes: np.ndarray) -> Self:
        means = class_means(np.nan_to_num(ranks), y)
        _, lengths, axes = np.linalg.svd(np.nan_to_num(ranks - means[y]), full_matrices=False)
        squares = lengths**2
        floor = (_RIDGE * squares.sum() + squares[_MAX_AXES:].sum()) / len(genes) or 1.0
        axes *= np.sqrt(squares / (squares + floor))[:, None]
        return cls(genes, means, axes[:_MAX_AXES], np.empty(0))

    def _chances(self, forms: Floats, distances: Floats) -> Floats:
        """For each of the ``distances``, the share of the junk that fits as well."""
        pairs = zip(self._junk(forms), distances.T, strict=True)
        return np.column_stack([(junk <= real[:, None]).mean(axis=1) for junk, real in pairs])

    def _junk(self, forms: Floats) -> tuple[Floats, Floats, Floats]:
        """Each of the `distances` for its kind of junk: shuffled, centred or negated samples."""
        centred, negated = self.distances(np.concatenate(forms[1:])), self.distances(-forms[0])
        return self._nearest(shuffled(forms[0], _SHUFFLES)), centred[:, 1], negated[:, 2]

    def _nearest(self, ranks: Floats) -> Floats:
        return np.min([self._squares(ranks - mean) for mean in self.means], axis=0)

    def _squares(self, deviations: Floats) -> Floats:
        """For each gene that a sample has."""
        cells, n_present = np.nan_to_num(deviations), np.isfinite(deviations).sum(axis=1)
        squares = (cells**2).sum(axis=1) - ((cells @ self.axes.T) ** 2).sum(axis=1)
        return squares / np.maximum(n_present, 1)


def _limit(junk: tuple[Floats, ...], usual: Floats, chances: Floats, cost: float) -> float:
    """For one class and one distance. ``junk`` has an array for each fold."""
    if np.median(chances) > _MAX_CHANCE:
        return np.nan
    return float(max(np.quantile(np.concatenate(junk), _CHANCE), np.quantile(usual, 1 - cost)))


def shuffled(cells: Floats, count: int) -> Floats:
    """Noise with the values of these samples, in a random order of the genes."""
    random = np.random.default_rng(0)
    return random.permuted(random.choice(cells, count), axis=1)


def _forms(cells: Floats, y: np.ndarray, are_raw: bool) -> Floats:
    """The samples' ranks as they are, and then if they were centred in each way."""
    return np.array([_ranks(form) for form in (cells, *centred_in_class(cells, y, are_raw))])


def _ranks(cells: Floats) -> Floats:
    """Within each sample, with a mean of 0 and a spread of 1."""
    ranks = rankdata(finite_or_nan(cells), axis=1, nan_policy="omit")
    ranks -= column_means(ranks.T)[:, None]
    return ranks / np.sqrt(np.maximum(column_means(ranks.T**2), 1e-12))[:, None]
