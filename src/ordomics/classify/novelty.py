"""Whether a sample that lies nearest to one class is of that class at all."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from ordomics.arrays import Floats, Ints
from ordomics.learn.recipe import THRESHOLD
from ordomics.learn.reduction import class_moments
from ordomics.results.archive import Key, Shape

_MARKERS = 30
_BEST_MARKERS = 8
_USUAL_SHARE, _USUAL_SHARE_OF_FEW = 0.85, 0.95
_MIN_SPREAD = 0.17
"""However alike the held-out samples are, a difference this small is no sign of another class."""


class Markers(NamedTuple):
    """Classes x the genes that are highest in that class, with their levels there and elsewhere."""

    genes: Annotated[Ints, Key("features"), Shape("classes", "markers")]
    on: Annotated[Floats, Shape("classes", "markers")]
    off: Annotated[Floats, Shape("classes", "markers")]

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray) -> Self:
        means, within = class_moments(X, y)
        second, first = np.sort(means, axis=0)[-2:]
        units = within + (np.median(within) or within.max() or 1.0)
        leads = (means - np.where(means == first, second, first)) / units
        count = min(_MARKERS, max(X.shape[1] // len(means), 1))
        genes = np.argsort(-leads, axis=1, kind="stable")[:, :count]
        others = (means.sum(axis=0) - means) / (len(means) - 1)
        return cls(genes, *(np.take_along_axis(each, genes, 1) for each in (means, others)))

    def presence(self, X: Floats) -> Floats:
        """Samples x classes: the share of a class's markers that are on. The best count most."""
        rises = np.where(self.on == self.off, np.inf, self.on - self.off)
        shares = np.clip((X[:, self.genes] - self.off) / rises, 0, 1)
        return (shares.mean(axis=2) + shares[..., :_BEST_MARKERS].mean(axis=2)) / 2


class UsualSupport(NamedTuple):
    """How strongly held-out samples show their own class, by its markers and its linear score.

    A probability only compares the classes, so it can be high where all are poorly supported.
    The classes are pooled: by its own standard, a small or motley class would take in anything.
    """

    means: Annotated[Floats, Shape("measures")]
    gains: Annotated[Floats, Shape("measures")]

    @classmethod
    def fit(cls, support: Floats, n_markers: int = _MARKERS) -> Self:
        """``support`` is samples x measures. A panel's few markers say less, so are asked less."""
        share = _USUAL_SHARE if n_markers >= _BEST_MARKERS else _USUAL_SHARE_OF_FEW
        size, n_measures = support.shape
        gains = 1 / np.maximum(support.std(axis=0), _MIN_SPREAD)
        spread = max((support @ gains).std(), np.sqrt(n_measures))
        limit = spread * stdtrit(max(size - 1, 1), share) * np.sqrt(1 + 1 / size)
        return cls(support.mean(axis=0), gains / limit)

    def novelty(self, support: Floats, probabilities: Floats) -> tuple[Floats, np.ndarray]:
        """Each sample's novelty, and its weakest measure. ``support`` has all the classes.

        A sample that shares the usual markers between two classes is uncertain, and not new.
        """
        rows, (second, best) = np.arange(len(support)), probabilities.argsort(axis=1).T[-2:]
        shortfalls = (self.means - support[rows, best]) * self.gains
        has_markers = support[rows, best, 0] + support[rows, second, 0] >= self.means[0]
        is_between = has_markers & (probabilities.max(axis=1) <= THRESHOLD)
        # A typical sample gets two thirds, about as it does by distance.
        novelty = (2 + shortfalls.sum(axis=1)) / 3
        return np.where(is_between, 0, novelty), shortfalls.argmax(axis=1)
