"""The default model, in which each class scores a weighted sum of the genes."""

from typing import Annotated, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from ordomics.arrays import Floats, class_means, class_moments
from ordomics.results.archive import Shape

_RIDGE = 0.3
"""The penalty, as a share of the samples' mean squared length."""
_MIN_VARIANCE = 0.05
"""Few samples can be fitted almost exactly, so this is added to the scatter of the fit."""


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


class RidgeDiscriminant(LinearScores):
    """Linear discriminant analysis of a `WeightedRidge`'s fit (Hastie's optimal scoring).

    Among few features, the regression alone would never call a class that lies between two
    others. Among many none does, and the second step only costs small classes, so it is left out.
    """

    def fit(self, X: Floats, y: np.ndarray, *, one_unit: bool) -> Self:
        self.ridge = WeightedRidge().fit(X, y, one_unit=one_unit)
        self._axes, self._midpoints = np.eye(y.max() + 1), np.zeros(y.max() + 1)
        if not one_unit:
            fitted = self.ridge.scores(X)
            means = class_means(fitted, y)
            residuals = fitted - means[y]
            scatter = balanced_shares(y) * residuals.T @ residuals
            scatter += _MIN_VARIANCE / len(means) * np.eye(len(means))
            self._axes = np.linalg.solve(scatter, means.T).T
            self._midpoints = (self._axes * means).sum(axis=1) / 2
        self.weights_ = self._axes @ self.ridge.weights_
        self.take_off(np.zeros(y.max() + 1))
        return self

    def take_off(self, bias: Floats) -> None:
        """``bias`` is the regression's mean score of each class in new samples."""
        self.offsets_ = self._axes @ (self.ridge.offsets_ - bias) - self._midpoints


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
