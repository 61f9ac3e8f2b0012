"""Features from a table of responses: their scaling, each gas's sensitive spots, and the fewest."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ordomics.arrays import Flags, Floats, column_means, finite_or_nan
from ordomics.errors import OptionError
from ordomics.options import whole_number
from ordomics.results.archive import Key, Shape

# Model files hold these words.
Scaling = Literal[
    "as given", "magnitudes", "logs", "standard logs", "pattern", "log ratios", "roots"
]

_CHANNEL = re.compile(r"(.+)_([RGB])")

_RIGHT, _CLEARLY_RIGHT = 0.99, 0.85
_MIN_GAIN = 0.002


def spot_names(features: Sequence[str]) -> list[str]:
    """The spots, if the features are R, G and B of each in turn. Otherwise nothing."""
    spots = [found[1] for name in features[::3] if (found := _CHANNEL.fullmatch(str(name)))]
    return spots if [f"{spot}_{c}" for spot in spots for c in "RGB"] == list(features) else []


def magnitudes(X: Floats, channels: int) -> Floats:
    """Each spot's Euclidean length over its channels."""
    return np.linalg.norm(X.reshape(len(X), -1, channels), axis=2)


def keep_their_signs(X: Floats) -> bool:
    """Whether nearly all cells have their column's usual sign, as resistances or currents do."""
    n_above, n_below = (X > 0).sum(axis=0), (X < 0).sum(axis=0)
    n_cells = np.isfinite(X).sum(axis=0)[n_above + n_below > 0].sum()
    return bool(np.maximum(n_above, n_below).sum() > 0.98 * n_cells)


class ResponseScaler(TransformerMixin, BaseEstimator):
    """Fills missing cells with their training means, and then scales the responses in one way.

    Colour differences share a scale, and scaling each would magnify the spots that show only
    noise, so they are best "as given". Other sensors differ by orders of magnitude, which "logs"
    even out. "pattern" takes out each sample's strength, which is its concentration. "log ratios"
    do that for readings that keep their signs, by the median, which a failing sensor cannot move.
    "roots" damp large changes, which scatter most, and would drown the rest among a few spots.
    """

    kind: Scaling
    channels: int
    is_measured_: Annotated[Flags, Key("measured"), Shape("columns")]
    fill_: Annotated[Floats, Shape("columns")]
    units_: Annotated[Floats, Shape("columns")]
    is_positive_: Annotated[Flags, Key("positive"), Shape("columns")]
    centre_: Annotated[Floats, Key("centres"), Shape(None)]
    spread_: Annotated[Floats, Key("spreads"), Shape(None)]

    def __init__(self, kind: Scaling = "as given", channels: int = 1) -> None:
        self.kind = kind
        self.channels = channels

    def fit(self, X: Floats, y: object = None) -> Self:
        means = column_means(finite_or_nan(X))
        self.is_measured_, self.fill_ = ~np.isnan(means), np.nan_to_num(means)
        typical = np.median(np.abs(self.filled(X)), axis=0)
        self.units_ = np.where(typical > 0, typical, 1.0)
        self.is_positive_ = self.filled(X).min(axis=0) > 0
        self.centre_, self.spread_ = np.zeros(1), np.ones(1)
        if self.kind in ("standard logs", "pattern", "log ratios"):
            cells = self.transform(X)
            self.centre_, self.spread_ = cells.mean(axis=0), cells.std(axis=0)
            self.spread_[self.spread_ < 1e-12] = 1
        return self

    def transform(self, X: Floats) -> Floats:
        cells = self.filled(X)
        if self.kind == "magnitudes":
            cells = magnitudes(cells, self.channels)
        elif self.kind in ("logs", "standard logs"):
            # asinh is a log that takes any sign. It bends low only where values never near zero.
            cells = np.arcsinh(cells / self.units_ * np.where(self.is_positive_, 1000, 1))
        elif self.kind == "roots":
            cells = cells / np.sqrt(np.abs(cells) + 4 * np.median(self.units_[self.is_measured_]))
        elif self.kind == "pattern":
            cells = np.sign(cells) * np.sqrt(np.abs(cells / self.units_))
            cells /= np.maximum(np.linalg.norm(cells, axis=1, keepdims=True), 1e-300)
        elif self.kind == "log ratios":
            cells = np.arcsinh(cells * np.sign(self.fill_) / self.units_ * 100)
            if (is_read := self.fill_ != 0).any():
                cells -= np.median(cells[:, is_read], axis=1, keepdims=True) * is_read
        return (cells - self.centre_) / self.spread_

    def filled(self, X: Floats) -> Floats:
        # A feature that training never saw would only put a new sample far from every class.
        return np.where(np.isfinite(X) & self.is_measured_, X, self.fill_)


class SensitiveSpots(SelectorMixin, BaseEstimator):
    """Finds the spots that respond to each class. Samples are in rows.

    ``transform`` keeps the spots that are sensitive to any class. It never looks at a sample's
    label: to mask a sample with its own class's spots would give the answer away.

    Parameters
    ----------
    channels : int or 'auto'
        The number of columns of one spot. 'auto' is 3 for a DataFrame whose columns end in _R, _G
        and _B, and otherwise 1.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    scores_ : ndarray of shape (n_classes, n_spots)
        Each spot's score on the first principal component of the class's samples.
    templates_ : ndarray of shape (n_classes, n_spots)
        Whether the spot is sensitive to the class, which it is if its score is positive.

    Examples
    --------
    >>> X = [[9, 1, 0], [8, 0, 1], [0, 1, -7], [1, 0, -9]]
    >>> SensitiveSpots().fit(X, ["a", "a", "b", "b"]).templates_.astype(int).tolist()
    [[1, 0, 0], [0, 0, 1]]
    """

    def __init__(self, channels: int | Literal["auto"] = "auto") -> None:
        self.channels = channels

    def fit(self, X: Any, y: Any) -> Self:
        """Score the spots for each class in `y`, and return the estimator."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        has_colours = spot_names(list(getattr(self, "feature_names_in_", ())))
        channels = (3 if has_colours else 1) if self.channels == "auto" else self.channels
        self.channels_ = whole_number("channels", channels, 1)
        if X.shape[1] % self.channels_:
            raise OptionError(f"{X.shape[1]} columns are no whole spots of channels={channels}.")
        self.classes_, sizes = np.unique(y), magnitudes(X, self.channels_)
        self.scores_ = np.array([_first_scores(sizes[y == name].T) for name in self.classes_])
        # Where all spots respond alike, none stands out, so all are kept.
        self.templates_ = (self.scores_ > 0) | (self.scores_ <= 0).all(axis=1, keepdims=True)
        return self

    def columns_of(self, position: int) -> np.ndarray:
        """The mask of the columns of the class at this position in ``classes_``.

        >>> SensitiveSpots(2).fit([[9, 8, 0, 1], [1, 0, 7, 9]], ["a", "b"]).columns_of(1).tolist()
        [False, False, True, True]
        """
        return self.templates_[position].repeat(self.channels_)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.templates_.any(axis=0).repeat(self.channels_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _first_scores(table: Floats) -> Floats:
    """Spots are the observations, and one class's samples the standardised variables."""
    spreads = table.std(axis=0)
    cells = (table - table.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    loadings = np.linalg.svd(cells, full_matrices=False)[2][0]
    return cells @ loadings * (1 if loadings.sum() >= 0 else -1)


def choose_spots(
    X: Floats, y: np.ndarray, groups: np.ndarray | None, spot_of: np.ndarray, max_spots: int
) -> list[int]:
    """Add the spot that most lowers the confusion of the samples, until 99% are named right.

    A sample is confused as far as another gas's nearest sample is as near as its own gas's.
    Unlike a count of errors, that tells a wide margin from a lucky one. The choice also ends
    when no spot helps.
    """
    is_own, is_apart = y[:, None] == y, ~np.eye(len(y), dtype=bool)
    if groups is not None and (is_own & (groups[:, None] != groups)).any(axis=1).all():
        is_apart = groups[:, None] != groups
    not_own, not_other = (np.where(each & is_apart, 0, np.inf) for each in (is_own, ~is_own))
    weights = 1 / np.bincount(y)[y] / (y.max() + 1)

    def with_spot(squares: Floats, spot: int) -> Floats:
        cells = X[:, spot_of == spot]
        return squares + cdist(cells, cells, "sqeuclidean")

    def confusions(squares: Floats) -> Floats:
        # The largest distance stands in where a sample has no neighbour of the kind.
        nearest = ((squares + m).min(axis=1, initial=squares.max()) for m in (not_own, not_other))
        own, other = (each**2 + 1e-300 for each in nearest)
        return own / (own + other)

    chosen: list[int] = []
    left = np.unique(spot_of[np.ptp(X, axis=0) > 0]).tolist() or [0]
    squares, least = np.zeros(is_own.shape), np.inf
    while left and len(chosen) < max_spots:
        lowest, spot = min((weights @ confusions(with_spot(squares, spot)), spot) for spot in left)
        if lowest > least - _MIN_GAIN:
            break
        squares, least = with_spot(squares, spot), lowest
        chosen.append(spot)
        left.remove(spot)
        # A few replicates may all be named right by luck, but then narrowly.
        found = confusions(squares)
        if weights @ (found < 0.5) >= _RIGHT and weights @ (found < 0.1) >= _CLEARLY_RIGHT:
            break
    return chosen
