"""The chance that a row of noise follows an order, and the p-value that comes of it."""

import math
from copy import copy
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats
from ordomics.opsm.kernels.chance import STRATA, Chains, log_chances, log_tails, normal_masses
from ordomics.opsm.kernels.found import Found
from ordomics.opsm.null.fit import Fit, column_spreads, fit_levels, informative_rows, on_best_scale
from ordomics.opsm.null.replicates import replicate_groups
from ordomics.opsm.null.surrogate import Surrogate, needs_surrogate
from ordomics.opsm.null.uniform import log_factorials

# Quiet rows follow the columns' levels most often, so the strata are finest among them.
_EDGES = np.linspace(0, 1, STRATA + 1) ** 2
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2
_ROWS_FOR_SPREADS = 150
_CELLS_PER_COLUMN = 6
_ROUGH_CELLS = 24

# The fit is never exact, and among thousands of rows a small error would pass for a finding.
# So its effect on the log of the chance is taken to be larger by this share, and each step to be
# likelier by this factor.
_EFFECT_ALLOWANCE = 1.15
_STEP_ALLOWANCE = 1.05


class _Variables(NamedTuple):
    """Normal variables that are compared with each other."""

    levels: Floats
    spreads: Floats
    """Variables x strata."""

    def n_cells(self) -> int:
        """Enough to keep apart the variables that hardly overlap."""
        n_apart = min(len(self.levels), 2 * np.ptp(self.levels) / self.spreads.min())
        return int(np.clip(_CELLS_PER_COLUMN * n_apart, 64, 512))

    def masses(self, n_cells: int) -> Floats:
        """On a grid whose cells hold equal shares of all the variables together."""
        n_points = max(8, 4 * n_cells // len(self.levels))
        scores = np.array([NormalDist().inv_cdf((n + 0.5) / n_points) for n in range(n_points)])
        points = self.levels[:, None] + self.spreads * scores[:, None, None]
        lines = np.quantile(points.reshape(-1, STRATA), np.arange(1, n_cells) / n_cells, axis=0)
        return normal_masses(self.levels, self.spreads, lines)


def _variables(fit: Fit) -> _Variables:
    """Columns' spreads are taken anew among quiet and loud rows: in counts they differ."""
    n_rows = len(fit.spreads)
    by_spread = fit.residuals[np.argsort(fit.spreads, kind="stable")]
    n_bands = int(np.clip(n_rows // _ROWS_FOR_SPREADS, 1, 6))
    bands = np.array([column_spreads(band) for band in np.array_split(by_spread, n_bands)])
    widths = bands[(_MIDDLES * n_bands).astype(int)].T
    return _Variables(fit.levels, widths * np.quantile(fit.spreads, _MIDDLES))


class NullModel:
    """Noise in which each row and column has its own level and spread, and replicates agree."""

    def __init__(self, values: Floats, *, mirror: bool) -> None:
        self.n_rows, self.n_cols = values.shape
        self._mirror = mirror
        self._log_factorials = log_factorials(self.n_cols)
        self._surrogate = Surrogate(values, mirror=mirror) if needs_surrogate(values) else None
        cells = on_best_scale(informative_rows(values))
        fit = fit_levels(cells)
        groups = replicate_groups(fit.residuals)
        self.replicates = [group for group in groups if len(group) > 1]
        self._variables = _variables(fit)
        self._group = np.empty(self.n_cols, np.int64)
        for number, group in enumerate(groups):
            self._group[group] = number
        self._lay_grid(self._variables.n_cells())

    def rough(self) -> "NullModel":
        """A quicker, cruder model. It can rank orders of one length."""
        model = copy(self)
        model._surrogate = None
        model._lay_grid(_ROUGH_CELLS)
        return model

    def log_chance(self, found: Found) -> Floats:
        """That one row follows each order. It is never put below 1/k!, the same for all orders."""
        uniform = self._mirror * math.log(2) - self._log_factorials[found.n_cols]
        fitted = np.logaddexp.reduce([log_chances(chains, found) for chains in self._chains])
        effect = _EFFECT_ALLOWANCE * np.fmax(fitted - uniform, 0)
        chance = uniform + effect + (found.n_cols - 1) * math.log(_STEP_ALLOWANCE)
        if self._surrogate:
            chance = np.maximum(chance, self._surrogate.log_chance(found))
        return np.minimum(chance, 0)

    def log_orders(self, n_cols: np.ndarray) -> Floats:
        """The correction for the search: each length has an equal share, split among its orders."""
        log_orders = self._log_factorials[self.n_cols] - self._log_factorials[self.n_cols - n_cols]
        return log_orders + math.log(max(self.n_cols - 1, 1))

    def log_bound(self, found: Found, log_chance: Floats | None = None) -> Floats:
        """On the chance that noise has any bicluster as unlikely as each. It may exceed 0."""
        log_chance = self.log_chance(found) if log_chance is None else log_chance
        return self.log_orders(found.n_cols) + log_tails(found.n_rows, self.n_rows, log_chance)

    def _lay_grid(self, n_cells: int) -> None:
        masses = self._variables.masses(n_cells)
        ways = [masses, masses[:, ::-1].copy()] if self._mirror else [masses]
        self._chains = [Chains(way, self._group, np.diff(_EDGES)) for way in ways]
