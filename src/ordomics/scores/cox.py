"""Cox's proportional hazards model, with Efron's method for tied times, as in R's coxph.

A cohort has hundreds of biclusters, and all share one ordering of the times. statsmodels would
sort and loop over the times for each, so the tests compare with it instead.
"""

import numpy as np

from ordomics.arrays import Floats, Ints
from ordomics.study.columns import combined

_MAX_STEPS = 40
_TOLERANCE = 1e-9
_MAX_COEFFICIENT = 15
"""Past this, the events are ordered perfectly, and the estimate is on its way to infinity."""


class Cox:
    """The risk sets of some subjects, to which any columns can then be fitted."""

    def __init__(self, times: Floats, events: Floats, strata: Ints | None = None) -> None:
        """Subjects are compared only within their ``strata``."""
        strata = np.zeros(len(times), np.int64) if strata is None else strata
        keys = combined(strata, times)
        self._order = np.argsort(keys, kind="stable")
        keys, strata, self._events = keys[self._order], strata[self._order], events[self._order]
        self._deaths = np.flatnonzero(self._events)
        when, where = keys[self._deaths], strata[self._deaths]
        self._at_risk = np.searchsorted(keys, when), np.searchsorted(strata, where, "right")
        self._first, self._last = (np.searchsorted(when, when, side) for side in ("left", "right"))
        # For Efron, the k-th of d tied events has lost k / d of each from its risk set.
        self._gone = (np.arange(len(when)) - self._first) / (self._last - self._first)
        self._witnessed = np.searchsorted(where, strata), np.searchsorted(when, keys, "right")

    def fit(self, X: Floats, start: Floats | None = None) -> tuple[Floats, Floats]:
        """The coefficients of the columns, and their standard errors. These may be infinite."""
        X = X[self._order] - X.mean(axis=0)
        beta = np.zeros(X.shape[1]) if start is None else start
        likelihood, gradient, information = self._derivatives(X, beta)
        for _ in range(_MAX_STEPS):
            step = np.linalg.lstsq(information, gradient, 1e-13)[0]
            while not (new := self._derivatives(X, beta + step))[0] >= likelihood - _TOLERANCE:
                step = step / 2
            gain, beta = new[0] - likelihood, beta + step
            likelihood, gradient, information = new
            if gain < _TOLERANCE:
                break
        variances = np.linalg.pinv(information, 1e-13, hermitian=True).diagonal()
        is_finite = (variances > 0) & (np.abs(beta) * X.std(axis=0) < _MAX_COEFFICIENT)
        return beta, np.sqrt(np.where(is_finite, variances, np.inf))

    def _derivatives(self, X: Floats, beta: Floats) -> tuple[float, Floats, Floats]:
        """The log partial likelihood, its gradient and the information."""
        scores = X @ beta
        scores = np.maximum(scores - scores.max(), -300)
        weighted = np.exp(scores)[:, None] * np.column_stack([np.ones(len(X)), X])
        tied = _sums_from(weighted[self._deaths])
        sums = np.subtract(*_sums_from(weighted)[np.array(self._at_risk)])
        sums -= self._gone[:, None] * (tied[self._first] - tied[self._last])
        totals = np.maximum(sums[:, 0], 1e-150)
        means = sums[:, 1:] / totals[:, None]
        hazards = -np.subtract(*np.append(0, np.cumsum(1 / totals))[np.array(self._witnessed)])
        lost = np.append(0, np.cumsum(self._gone / totals))
        hazards[self._deaths] -= lost[self._last] - lost[self._first]
        expected = weighted[:, 0] * hazards
        likelihood = scores[self._deaths].sum() - np.log(totals).sum()
        return likelihood, (self._events - expected) @ X, (X.T * expected) @ X - means.T @ means


def _sums_from(rows: Floats) -> Floats:
    """The sum of each row and those below it, and last a row of zeros."""
    return np.vstack([np.cumsum(rows[::-1], axis=0)[::-1], np.zeros(rows.shape[1])])
