"""Each gas's sensitive spots, by their scores on its first principal component."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ordomics.arrays import Floats
from ordomics.errors import OptionError
from ordomics.options import whole_number
from ordomics.sensor.responses import magnitudes, spot_names


class SensitiveSpots(SelectorMixin, BaseEstimator):
    """Finds the spots that respond to each class. Samples are in rows.

    ``transform`` keeps the spots that are sensitive to any class. It never looks at a sample's
    label: to mask a sample with its own class's spots would give the answer away.

    Args:
        channels: The columns of one spot. "auto" is 3 for a DataFrame whose columns end in _R, _G
            and _B, and otherwise 1.

    Attributes:
        scores_: Classes x spots: the first principal component scores.
        templates_: Classes x spots: whether the score is positive.

    >>> X = [[9, 1, 0], [8, 0, 1], [0, 1, -7], [1, 0, -9]]
    >>> SensitiveSpots().fit(X, ["a", "a", "b", "b"]).templates_.astype(int).tolist()
    [[1, 0, 0], [0, 0, 1]]
    """

    def __init__(self, channels: int | Literal["auto"] = "auto") -> None:
        self.channels = channels

    def fit(self, X: Any, y: Any) -> Self:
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
        """The mask of the columns of the class at this position in ``classes_``."""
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
