"""From thousands of genes to a few components."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

from ordomics.arrays import Floats, Ints, class_moments
from ordomics.results.archive import Key, Shape
from ordomics.results.calls import SampleMap


def in_turns(scores: Floats) -> np.ndarray:
    """The genes, best first. Classes take turns, so that an easy one does not get them all."""
    turns = np.argsort(-scores, axis=1, kind="stable").T.ravel()
    return turns[np.sort(np.unique(turns, return_index=True)[1])]


def marker_scores(X: Floats, y: np.ndarray) -> Floats:
    """Classes x genes: each class's distance from the others, in spreads within classes.

    A little is added to each spread, so that genes that hardly vary do not win by chance.
    """
    means, spreads = class_moments(X, y)
    varying = spreads[spreads > 0]
    floor = 0.2 * np.median(varying) if varying.size else 1.0
    others = (means.sum(axis=0) - means) / (len(means) - 1)
    return (means - others) / (spreads + floor)


class Reducer(TransformerMixin, BaseEstimator):
    """Keeps the ``genes`` best markers (0: all), standardises them, and takes their components."""

    kept_: Annotated[Ints, Key("features"), Shape("kept")]
    means_: Annotated[Floats, Shape("kept")]
    spreads_: Annotated[Floats, Shape("kept")]
    axes_: Annotated[Floats, Shape("components", "kept")]
    shares_: Annotated[Floats, Key("variance_shares"), Shape("components")]

    def __init__(self, genes: int = 200, components: int = 10, standardise: bool = True) -> None:
        self.genes = genes
        self.components = components
        self.standardise = standardise

    def choose(self, X: Floats, y: np.ndarray, among: np.ndarray | None = None) -> Self:
        """The first step of `fit`, which is all that `standardised` needs."""
        ranking = in_turns(np.abs(marker_scores(X, y)))
        self.ranking_ = ranking if among is None else ranking[np.isin(ranking, among)]
        self.kept_ = self.ranking_[: self.genes or None]
        cells = X[:, self.kept_]
        self.means_, spreads = cells.mean(axis=0), cells.std(axis=0)
        is_scaled = self.standardise & (spreads > 1e-12 * np.abs(self.means_))
        self.spreads_ = np.where(is_scaled, spreads, 1.0)
        return self

    def fit(self, X: Floats, y: np.ndarray, among: np.ndarray | None = None) -> Self:
        cells = self.choose(X, y, among).standardised(X)
        size = min(self.components, len(X) - 1, len(self.kept_))
        solver = "full" if min(cells.shape) <= 500 else "randomized"
        with np.errstate(invalid="ignore"):  # Constant genes have no variance to share out.
            pca = PCA(size, svd_solver=solver, random_state=0).fit(cells)
        self.axes_, self.shares_ = pca.components_, np.nan_to_num(pca.explained_variance_ratio_)
        return self

    def standardised(self, X: Floats) -> Floats:
        return (X[:, self.kept_] - self.means_) / self.spreads_

    def transform(self, X: Floats) -> Floats:
        return self.standardised(X) @ self.axes_.T

    def map_points(self, X: Floats) -> Floats:
        """The first two components; the second is 0 if there is only one."""
        return np.pad(self.transform(X), ((0, 0), (0, 1)))[:, :2]

    def sample_map(self, X: Floats, samples: Sequence[str], labels: Sequence[str]) -> SampleMap:
        shares = [*self.shares_.tolist(), 0.0]
        return SampleMap(list(samples), list(labels), self.map_points(X), shares[:2])
