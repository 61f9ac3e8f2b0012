"""Kohonen's self-organising map, and a classifier that labels its units."""

from math import inf
from numbers import Integral, Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ordomics.arrays import Floats
from ordomics.classify.networks import kohonen
from ordomics.classify.networks.kohonen import EPOCHS, MAX_UNITS, RADIUS, Units
from ordomics.errors import OptionError
from ordomics.results.archive import Shape


class SelfOrganizingMap(TransformerMixin, BaseEstimator):
    """A self-organising map: a hexagonal sheet of units, bent to pass through the samples.

    It starts flat on the first two principal components and learns by batch updates, so it draws
    no random numbers. Units are numbered row by row from 0.

    Parameters
    ----------
    shape : (int, int), optional
        The map's rows and columns, for at most 2,500 units. By default it has about
        5 sqrt(samples) units, in a near square.
    epochs : int
        The number of passes over the samples.
    radius : (float, float)
        The neighbourhood's radius in the first and the last epoch, in steps between units. A
        sample's pull is a Gaussian whose standard deviation is half the radius.

    Attributes
    ----------
    n_features_in_ : int
        The number of features.
    shape_ : ndarray of shape (2,)
        The map's rows and columns.
    positions_ : ndarray of shape (units, 2)
        Each unit's x and y on the sheet. Neighbours are 1 apart.
    weights_ : ndarray of shape (units, features)
        Each unit's place among the samples.
    hits_ : ndarray of shape (units,)
        The number of training samples that are nearest to each unit.
    u_matrix_ : ndarray of shape (units,)
        Each unit's mean distance to its neighbours.
    quantization_error_ : float
        The mean distance from a training sample to its unit.

    Examples
    --------
    >>> som = SelfOrganizingMap(shape=(1, 2)).fit([[0], [1], [8], [9]])
    >>> som.hits_.tolist()
    [2, 2]
    >>> som.predict([[2], [7]]).tolist()
    [0, 1]
    """

    weights_: Annotated[Floats, Shape("units", "components")]

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        epochs: int = EPOCHS,
        radius: tuple[float, float] = RADIUS,
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.radius = radius

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training samples, with no missing values.
        y : None
            It is ignored.

        Returns
        -------
        self
            The fitted map.
        """
        _check_settings(self.shape, self.epochs, self.radius)
        samples = validate_data(self, X, dtype=np.float64)
        shape = kohonen.default_shape(len(samples)) if self.shape is None else self.shape
        self.shape_, self.positions_ = np.array(shape), kohonen.hexagonal_positions(*shape)
        axes = _principal_axes(samples)
        self.weights_ = kohonen.train_map(samples, self.positions_, axes, self.epochs, self.radius)
        distances = cdist(samples, self.weights_)
        self.hits_ = np.bincount(distances.argmin(axis=1), minlength=len(self.weights_))
        self.quantization_error_ = float(distances.min(axis=1).mean())
        self.u_matrix_ = kohonen.u_matrix(self.weights_, self.positions_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Give each sample's distance to each unit."""
        check_is_fitted(self)
        # Unlike a matrix product, cdist rounds a sample's distances alike in every batch.
        return cdist(validate_data(self, X, dtype=np.float64, reset=False), self.weights_)

    def predict(self, X: ArrayLike) -> Units:
        """Give each sample's nearest unit."""
        return np.asarray(self.transform(X)).argmin(axis=1)


class SOMClassifier(ClassifierMixin, BaseEstimator):
    """A self-organising map that is trained without the labels, and whose units then vote.

    A sample belongs to the units by a Gaussian of its distance to them. A unit's vote is the share
    of each class that belongs to it, so a rare class counts as much as a common one.

    Parameters
    ----------
    shape : (int, int), optional
        The map's rows and columns, for at most 2,500 units. By default it has about
        5 sqrt(samples) units, in a near square.
    epochs : int
        The number of passes over the samples.
    radius : (float, float)
        The neighbourhood's radius in the first and the last epoch, in steps between units. A
        sample's pull is a Gaussian whose standard deviation is half the radius.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of the columns of `predict_proba`.
    n_features_in_ : int
        The number of features.
    map_ : SelfOrganizingMap
        The fitted map.
    spread_ : float
        The Gaussian's standard deviation, which is half the map's quantisation error.
    votes_ : ndarray of shape (units, classes)
        Each unit's vote. Each row adds up to 1.

    Examples
    --------
    >>> network = SOMClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> network.predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    _kind = "som"
    map_: SelfOrganizingMap
    votes_: Annotated[Floats, Shape("units", "classes")]
    spread_: float

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        epochs: int = EPOCHS,
        radius: tuple[float, float] = RADIUS,
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.radius = radius

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the map, and count its units' votes.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training samples, with no missing values.
        y : array-like of shape (samples,)
            Their labels.

        Returns
        -------
        self
            The fitted network.
        """
        samples, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        self.classes_ = classes
        self.map_ = SelfOrganizingMap(**self.get_params()).fit(samples)
        self.spread_ = self.map_.quantization_error_ / 2 or 1.0
        membership = self._membership(samples)
        shares = np.column_stack([membership[codes == k].mean(axis=0) for k in range(len(classes))])
        # Every class gets a hundredth of a sample, so no vote is 0 and an empty unit abstains.
        shares += 0.01 / len(samples)
        self.votes_ = shares / shares.sum(axis=1, keepdims=True)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give each class's share of the votes, as if all were equally common. No share is 0."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, reset=False)
        return np.einsum("su,uc->sc", self._membership(samples), self.votes_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give each sample's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _membership(self, samples: Floats) -> Floats:
        distances = np.asarray(self.map_.transform(samples))
        return softmax(-0.5 * (distances / self.spread_) ** 2, axis=1)


def _check_settings(shape: Any, epochs: Any, radius: Any) -> None:
    if shape is not None and not (_is_pair(shape, Integral) and shape[0] * shape[1] <= MAX_UNITS):
        raise OptionError(
            f"shape must be rows and columns, for 1 to {MAX_UNITS:,} units, not {shape!r}."
        )
    if not _is_positive(epochs, Integral):
        raise OptionError(f"epochs must be a whole number of at least 1, not {epochs!r}.")
    if not (_is_pair(radius, Real) and radius[0] >= radius[1]):
        raise OptionError(
            f"radius must be a first and a last radius, above 0 and not growing, not {radius!r}."
        )


def _is_positive(value: Any, kind: Any) -> bool:
    return isinstance(value, kind) and 0 < value < inf


def _is_pair(pair: Any, kind: type) -> bool:
    is_sequence = isinstance(pair, tuple | list | np.ndarray)
    return is_sequence and len(pair) == 2 and all(_is_positive(each, kind) for each in pair)


def _principal_axes(samples: Floats) -> Floats:
    if not np.ptp(samples, axis=0).any():
        return np.zeros((1, samples.shape[1]))
    pca = PCA(min(2, *samples.shape), random_state=0).fit(samples - samples.mean(axis=0))
    return np.sqrt(pca.explained_variance_)[:, None] * pca.components_
