"""How large errors are along the calibrated range, and the intervals that follow."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import stats
from scipy.optimize import minimize

from ordomics.arrays import Floats
from ordomics.results.archive import Checks, Shape
from ordomics.sensor.concentration.levels import Range

COVERAGE = 0.95

_MAX_KNOTS = 6
_SAMPLES_PER_KNOT = 12
_STIFFNESS = 0.5
_SMALLEST = 1e-9


@dataclass(frozen=True, eq=False)
class Scatter:
    """A size at each position in the range, which is log-linear between the knots."""

    knots: Annotated[Floats, Shape("knots")]
    sizes: Annotated[Floats, Shape("knots")]

    @classmethod
    def fit(cls, positions: Floats, sizes: Floats, n_independent: float) -> Self:
        """The mean of the sizes, by a gamma regression that bends only as far as the data ask."""
        count = int(np.clip(n_independent // _SAMPLES_PER_KNOT, 2, _MAX_KNOTS))
        knots, mean = np.linspace(0, 1, count), max(sizes.mean(), _SMALLEST)
        basis = np.column_stack([np.interp(positions, knots, each) for each in np.eye(count)])
        steps = np.diff(np.eye(count), axis=0)
        penalty = _STIFFNESS * steps.T @ steps
        shares = np.maximum(sizes / mean, 1e-3)

        def loss(logs: Floats) -> tuple[float, Floats]:
            fitted = basis @ logs
            ratios = shares * np.exp(-fitted)
            value = (ratios + fitted).sum() + logs @ penalty @ logs / 2
            return value, basis.T @ (1 - ratios) + penalty @ logs

        found = minimize(loss, np.zeros(count), jac=True, bounds=[(-9, 9)] * count)
        return cls(knots, mean * np.exp(found.x))

    def at(self, positions: Floats) -> Floats:
        return np.exp(np.interp(positions, self.knots, np.log(self.sizes)))

    def times(self, factor: float) -> "Scatter":
        return Scatter(self.knots, np.maximum(self.sizes * factor, _SMALLEST))

    def _checks(self) -> Checks:
        return {"sizes": self.sizes.min() > 0}


def half_widths(positions: Floats, errors: Floats, units: np.ndarray, span: Range) -> Scatter:
    """Half the 95% interval, from the errors of samples that were held out in ``units``.

    The errors' own quantile allows for long tails, and Student's t for having seen few of them.
    """
    n_independent = independent_count(errors, units)
    usual = Scatter.fit(positions, np.abs(errors), n_independent)
    ratios = np.abs(errors) / usual.at(positions)
    # A batch's error of gain shows as shared only once the errors are on one scale.
    n_independent = min(n_independent, independent_count(np.sign(errors) * ratios, units))
    normal = stats.norm.ppf((1 + COVERAGE) / 2)
    seen = max(np.quantile(ratios, COVERAGE), normal * np.sqrt(np.mean(ratios**2)))
    student = stats.t.ppf((1 + COVERAGE) / 2, max(n_independent - len(usual.knots), 2))
    # An error does not shrink as the level rises. Where it seems to, the range's end cut it off.
    stretch = span.stretch(usual.knots)
    rising = Scatter(usual.knots, np.maximum.accumulate(usual.sizes * stretch) / stretch)
    return rising.times(seen * student / normal)


def independent_count(errors: Floats, units: np.ndarray) -> float:
    """How many independent errors these are worth, since those of one batch or level go together.

    This is Satterthwaite's count for a variance with parts between and within the units.
    """
    units = np.unique(units, return_inverse=True)[1]
    sizes, sums, squares = (np.bincount(units, each) for each in (None, errors, errors**2))
    n_pairs = (sizes * (sizes - 1)).sum()
    if not (n_pairs and squares.any()):
        return len(errors)
    shared = np.clip((sums**2 - squares).sum() / n_pairs / np.mean(errors**2), 0, 1)
    return float(len(errors) / (1 + n_pairs / len(errors) * shared**2))
