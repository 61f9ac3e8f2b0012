"""Whether a sample still has its genes' usual levels.

Some genes are higher than others in every sample, on any platform. Noise, ratios and values that
were centred per gene keep about half of those orders, and negated values keep none.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.stats import rankdata

from ordomics.arrays import Floats, Ints, column_means, finite_or_nan
from ordomics.learn.reduction import class_means
from ordomics.results.archive import Shape

_EXTREME_SHARE = 0.15
_MIN_GENES, _MAX_GENES = 40, 300
_MAX_SAMPLES = 60
_CHANCE_DEVIATIONS = 3.1
_MARGIN = 0.03


class StableOrders(NamedTuple):
    """Each of the ``low`` genes is usually below each of the ``high`` ones."""

    low: Annotated[Ints, Shape(None)]
    high: Annotated[Ints, Shape(None)]

    @classmethod
    def among(cls, X: Floats, genes: np.ndarray, *, few: bool) -> Self:
        """``few`` suits a model that reads few genes otherwise."""
        cells = X[:: -(-len(X) // _MAX_SAMPLES), genes]
        n_present = np.maximum(np.isfinite(cells).sum(axis=1, keepdims=True), 1)
        heights = column_means(rankdata(cells, axis=1, nan_policy="omit") / n_present)
        ascending = genes[np.argsort(np.nan_to_num(heights, nan=0.5), kind="stable")]
        count = np.clip(
            int(_EXTREME_SHARE * len(genes)), _MIN_GENES, _MIN_GENES if few else _MAX_GENES
        )
        count = max(min(count, len(genes) // 3), 1)
        return cls(ascending[:count], ascending[-count:])

    def shares_kept(self, X: Floats) -> Floats:
        """For each sample. Ties and missing genes abstain, and if all do, the share is half."""
        return self._shares(X[:, self.low], X[:, self.high])

    def chance_ceiling(self) -> float:
        """The share that random numbers pass once in 1,000 times, as in Mann-Whitney's test."""
        count = len(self.low)
        return min(0.5 + _CHANCE_DEVIATIONS * np.sqrt((2 * count + 1) / 12) / count, 1)

    def shares_if_centred(self, X: Floats, y: np.ndarray, are_raw: bool) -> Floats:
        """What these samples would keep if each gene were centred, overall or within its class."""
        cells = X[:, np.concatenate(self)]
        forms = centred_in_class(cells, 0 * y, are_raw) + centred_in_class(cells, y, are_raw)
        return self._shares(*np.hsplit(np.vstack(forms), 2))

    @staticmethod
    def _shares(lows: Floats, highs: Floats) -> Floats:
        shares = np.full(len(lows), 0.5)
        for sample, (low, high) in enumerate(zip(lows, highs, strict=True)):
            low, high = np.sort(low[np.isfinite(low)]), high[np.isfinite(high)]
            n_kept = low.searchsorted(high).sum()
            if n_cast := n_kept + (len(low) - low.searchsorted(high, "right")).sum():
                shares[sample] = n_kept / n_cast
        return shares


class LevelLimits(NamedTuple):
    """The shares of its stable orders that a sample must keep."""

    on_scale: float
    """Nearly all held-out samples kept more than this."""
    off_scale: float
    """This lies clear of all that chance and centring gave."""

    @classmethod
    def fit(cls, orders: StableOrders, held_out: Floats, centred: Floats) -> Self:
        """From the shares that held-out samples kept, and that centred samples would keep."""
        ceiling = max(orders.chance_ceiling(), np.quantile(centred, 0.995))
        off_scale = float(ceiling + max(np.median(held_out) - ceiling, 0) / 3)
        return cls(min(off_scale, float(np.quantile(held_out, 0.02)) - _MARGIN), off_scale)


class Levels(NamedTuple):
    """For each sample, what has become of its genes' levels."""

    are_clear: np.ndarray
    are_lost: np.ndarray
    are_reversed: np.ndarray
    """Reversed levels are lost too."""


def centred_in_class(cells: Floats, y: np.ndarray, are_raw: bool) -> list[Floats]:
    """The values, and the logs of raw ones, less their gene's mean in the sample's class."""
    cells = finite_or_nan(cells)
    forms = [cells, np.log1p(np.maximum(cells, 0))] if are_raw else [cells]
    forms = [np.nan_to_num(form - column_means(form)) for form in forms]
    return [form - class_means(form, y)[y] for form in forms]


def judge_levels(
    X: Floats, is_off_scale: np.ndarray, orders: StableOrders | None, limits: LevelLimits | None
) -> Levels:
    """A model without stable orders can say nothing."""
    if orders is None or limits is None:
        return Levels(*np.zeros((3, len(X)), bool))
    shares = orders.shares_kept(X)
    are_lost = shares < np.where(is_off_scale, limits.off_scale, limits.on_scale)
    return Levels(shares > limits.off_scale, are_lost, are_lost & (1 - shares >= limits.off_scale))
