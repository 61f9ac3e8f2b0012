"""Linear scores: of the genes, and of the scores of a model's members."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from ordomics.arrays import Floats
from ordomics.learn.reduction import class_moments
from ordomics.results.archive import Shape

_RIDGE = 0.3
"""The penalty, as a share of the samples' mean squared length."""
_MIN_CORRELATION = 0.05
_MIN_SPREAD = 0.01
"""A member whose scores hardly differ has learned nothing, and must not be magnified."""


class LinearScores(BaseEstimator):
    """A score for each class that is a weighted sum of the features. Subclasses fit the weights."""

    _kind = "linear"
    weights_: Annotated[Floats, Shape("classes", None)]
    offsets_: Annotated[Floats, Shape("classes")]

    def scores(self, X: Floats) -> Floats:
        return X @ self.weights_.T + self.offsets_


class WeightedRidge(LinearScores):
    """Ridge regression of the classes on all genes, each scaled by how far it parts them.

    No gene is dropped, so signal that is spread too thinly to select still counts.
    """

    def fit(self, X: Floats, y: np.ndarray, *, one_unit: bool) -> Self:
        """With ``one_unit`` the genes' spreads compare, and those that hardly vary count less."""
        gains, shares = gene_gains(X, y, one_unit=one_unit), balanced_shares(y)
        centre, cells = shares @ X, np.empty(X.shape, np.float32)
        roots = np.sqrt(len(y) * shares)[:, None]  # Given weights, Ridge would copy the cells.
        for row, own, root in zip(cells, X, roots, strict=True):
            row[:] = (own - centre) * gains * root
        size = float(np.einsum("ij,ij->i", cells, cells).mean()) or 1.0
        targets = roots * (np.eye(y.max() + 1)[y] - 1 / (y.max() + 1))
        ridge = Ridge(_RIDGE * size, fit_intercept=False, copy_X=False)
        self.weights_ = ridge.fit(cells, targets).coef_ * gains
        self.offsets_ = -self.weights_ @ centre
        return self


class Combination(LinearScores):
    """Joins the members' scores, side by side, as their scores of held-out samples advise.

    A model puts new samples of a small class nearer to the other classes than those that it was
    fitted to. Only held-out scores show by how much, so they place the borders.
    """

    def fit(self, members: Sequence[Floats], priors: Sequence[float], y: np.ndarray) -> Self:
        """A member's weight is its prior times its squared correlation with the classes."""
        shares, n_classes, blocks = balanced_shares(y), y.max() + 1, []
        even = np.eye(n_classes) - 1 / n_classes
        for scores, prior in zip(members, priors, strict=True):
            cells = (scores - shares @ scores) @ even
            spread = np.sqrt(shares @ (cells**2).mean(axis=1) + _MIN_SPREAD**2)
            correlation = shares @ cells[np.arange(len(y)), y] / spread / np.sqrt(n_classes - 1)
            blocks.append(prior * max(correlation, _MIN_CORRELATION) ** 2 / spread * even)
        self.weights_ = np.hstack(blocks) / sum(priors)
        self.offsets_ = -self.weights_ @ (shares @ np.hstack(members))
        return self

    def joined(self, members: dict[str, Floats]) -> Floats:
        return self.scores(np.hstack(list(members.values())))


def balanced_shares(y: np.ndarray) -> Floats:
    """Weights of the samples that add up to 1, alike for every class."""
    sizes = np.bincount(y)
    return 1 / sizes[y] / len(sizes)


def gene_gains(X: Floats, y: np.ndarray, *, one_unit: bool) -> Floats:
    """Factors that standardise each gene, and weight it by its spread between the classes."""
    means, within = class_moments(X, y)
    shares = np.bincount(y) / len(y)
    between = np.sqrt(shares @ (means - shares @ means) ** 2)
    total = np.hypot(between, within)
    varies = total > 1e-12 * np.abs(means).max(axis=0)
    floor = np.median(total[varies]) if one_unit and varies.any() else total
    return np.divide(
        between, (within + floor) * (total + floor), np.zeros_like(total), where=varies
    )
