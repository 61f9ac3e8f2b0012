"""A linear model on all genes, which catches signal that is spread too thinly to select."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from ordomics.arrays import Floats


class AllGenesModel(BaseEstimator):
    """Ridge logistic regression with classes weighted alike."""

    def fit(self, X: Floats, y: np.ndarray) -> Self:
        means, spreads = X.mean(axis=0), X.std(axis=0)
        spreads = spreads + (0.2 * np.median(spreads) or 1.0)
        cells = (X - means) / spreads
        # The solution lies in the span of the samples, which are far fewer than the genes.
        squares, axes = np.linalg.eigh(cells @ cells.T)
        is_kept = squares >= 1e-9 * max(squares[-1], 1e-9)
        is_kept[-1] = True
        lengths, axes = np.sqrt(np.maximum(squares[is_kept], 1e-18)), axes[:, is_kept]
        model = LogisticRegression(C=100 / X.shape[1], class_weight="balanced", max_iter=2000)
        model.fit(axes * lengths, y)
        weights, offsets = model.coef_ @ (axes / lengths).T @ cells / spreads, model.intercept_
        if len(weights) == 1:
            weights, offsets = np.vstack((-weights, weights)) / 2, np.append(-offsets, offsets) / 2
        self.weights_, self.offsets_ = weights, offsets - weights @ means
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return softmax(X @ self.weights_.T + self.offsets_, axis=1)
