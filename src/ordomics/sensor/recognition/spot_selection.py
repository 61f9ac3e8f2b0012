"""The fewest spots that tell the gases apart."""

import numpy as np
from scipy.spatial.distance import cdist

from ordomics.arrays import Floats

_RIGHT, _CLEARLY_RIGHT = 0.99, 0.85
_MIN_GAIN = 0.002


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
