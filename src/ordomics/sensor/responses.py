"""A table of responses as the recognisers see it. Samples are in rows."""

import re
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ordomics.arrays import Floats, column_means, finite_or_nan

View = Literal["as given", "magnitudes", "logs", "standard logs", "pattern"]

_CHANNEL = re.compile(r"(.+)_([RGB])")


def spot_names(features: Sequence[str]) -> list[str]:
    """The spots, if the features are R, G and B of each in turn. Otherwise nothing."""
    spots = [found[1] for name in features[::3] if (found := _CHANNEL.fullmatch(str(name)))]
    return spots if [f"{spot}_{c}" for spot in spots for c in "RGB"] == list(features) else []


def magnitudes(X: Floats, channels: int) -> Floats:
    """Each spot's Euclidean length over its channels."""
    return np.linalg.norm(X.reshape(len(X), -1, channels), axis=2)


class Viewer(TransformerMixin, BaseEstimator):
    """Fills missing cells with their training means, and then gives one view of the responses.

    Colour differences share a scale, and scaling each would magnify the spots that show only
    noise, so they are best "as given". Other sensors differ by orders of magnitude, which "logs"
    even out. "pattern" takes out each sample's strength, which is its concentration.
    """

    def __init__(self, view: View = "as given", channels: int = 1) -> None:
        self.view = view
        self.channels = channels

    def fit(self, X: Floats, y: object = None) -> Self:
        means = column_means(finite_or_nan(X))
        self.is_measured_, self.fill_ = ~np.isnan(means), np.nan_to_num(means)
        typical = np.median(np.abs(self._filled(X)), axis=0)
        self.units_ = np.where(typical > 0, typical, 1.0)
        self.is_positive_ = (self._filled(X) > 0).all(axis=0)
        self.centre_, self.spread_ = np.zeros(1), np.ones(1)
        if self.view in ("standard logs", "pattern"):
            cells = self.transform(X)
            self.centre_, self.spread_ = cells.mean(axis=0), cells.std(axis=0)
            self.spread_[self.spread_ < 1e-12] = 1
        return self

    def transform(self, X: Floats) -> Floats:
        cells = self._filled(X)
        if self.view == "magnitudes":
            cells = magnitudes(cells, self.channels)
        elif self.view in ("logs", "standard logs"):
            # asinh is a log that takes any sign. It bends low only where values never near zero.
            cells = np.arcsinh(cells / self.units_ * np.where(self.is_positive_, 1000, 1))
        elif self.view == "pattern":
            cells = np.sign(cells) * np.sqrt(np.abs(cells / self.units_))
            cells /= np.maximum(np.linalg.norm(cells, axis=1, keepdims=True), 1e-300)
        return (cells - self.centre_) / self.spread_

    def _filled(self, X: Floats) -> Floats:
        # A feature that training never saw would only put a new sample far from every class.
        return np.where(np.isfinite(X) & self.is_measured_, X, self.fill_)
