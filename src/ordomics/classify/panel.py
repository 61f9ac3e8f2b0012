"""Chooses the few genes that a model may read."""

import numpy as np

from ordomics.arrays import Floats
from ordomics.classify.linear import balanced_shares
from ordomics.classify.reduction import in_turns, marker_scores

_MIN_CANDIDATES = 2000
_RIDGE = 1.5
"""The penalty, as a share of a typical candidate's sum of squares."""


def forward_selection(X: Floats, y: np.ndarray, count: int, *, one_unit: bool) -> np.ndarray:
    """Each next gene is the one that most lowers the loss of a ridge regression of the classes.

    So a gene that only repeats the chosen ones loses to one that tells other classes apart. With
    ``one_unit`` the genes' spreads compare, and those that hardly vary count less.
    """
    candidates = in_turns(np.abs(marker_scores(X, y)))[: max(_MIN_CANDIDATES, count)]
    cells, shares, spreads = X[:, candidates], balanced_shares(y), X.std(axis=0)
    units = spreads[candidates] + one_unit * np.median(spreads)
    roots = np.sqrt(shares)[:, None]
    cells = roots * (cells - shares @ cells) / np.where(units > 0, units, 1)
    residuals = roots * (np.eye(y.max() + 1)[y] - 1 / (y.max() + 1))
    penalty = _RIDGE * np.median((cells**2).sum(axis=0)) or 1.0
    unexplained, chosen = cells.copy(), list[int]()
    for _ in range(min(count, len(candidates))):
        sizes = penalty + (cells * unexplained).sum(axis=0)
        gains = ((cells.T @ residuals) ** 2).sum(axis=1) / sizes
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        step = unexplained[:, best] / sizes[best]
        residuals -= np.outer(step, cells[:, best] @ residuals)
        unexplained -= np.outer(step, cells[:, best] @ unexplained)
    return candidates[chosen]
