"""The p-value of an exact order: how often noise would give any order so many followers."""

import functools
import math

import numpy as np

from ordomics.arrays import Floats
from ordomics.biclusters.null.noise import N_SURROGATES, NoiseModel, pooled_draws
from ordomics.biclusters.null.profiles import Profiles, make_profiles
from ordomics.biclusters.null.ties import restore_ties
from ordomics.biclusters.settings import Steps
from ordomics.engine.kernels.chance import LANES, Mixture, log_chances, log_tails
from ordomics.engine.kernels.found import (
    Followers,
    Found,
    Ints,
    empty_found,
    offsets,
    orders_found,
    shapes_of,
)
from ordomics.engine.kernels.ranks import Indices, panel_of, rank_rows
from ordomics.engine.kernels.simd import aligned_empty

# No model is exact, and among thousands of genes a small error would pass for a finding. So the
# expected count is taken to be uncertain, as a gamma variable of this shape: by about 22%.
_SHAPE = 20
# Samples that are copies of each other must still differ in single precision.
_RIDGE = 1e-5
_MAX_SURROGATE_CELLS = 2_000_000
# The time for the chance of an order grows with the cube of its length.
_MAX_SCORED_COLUMNS = 400


def log_count_tails(counts: np.ndarray, log_expected: Floats) -> Floats:
    """Bound the log of the chance of at least these counts, by a negative binomial tail."""
    steps = np.arange(1, counts.max(initial=0) + 1)
    log_binomials = np.append(0, np.log((steps + _SHAPE - 1) / steps).cumsum())
    log_odds = log_expected - math.log(_SHAPE)
    odds = np.exp(log_odds)
    log_first = log_binomials[counts] + counts * log_odds - (counts + _SHAPE) * np.log1p(odds)
    # The terms fall ever faster, so a geometric series bounds their sum.
    fall = 1 - (counts + _SHAPE) / (counts + 1) * odds / (1 + odds)
    return np.minimum(np.where(fall > 0, log_first - np.log(np.maximum(fall, 1e-300)), 0), 0)


class OrderBound:
    """Turns the chance that one gene follows an order into a bound over all genes and orders."""

    def __init__(self, n_rows: int, n_cols: int, *, mirror: bool) -> None:
        self.n_rows, self.n_cols, self._mirror = n_rows, n_cols, mirror
        self._log_factorials = log_factorials(n_cols)

    def log_uniform_chance(self, n_cols: Ints) -> Floats:
        """The chance if all conditions are alike and unrelated."""
        return self._mirror * math.log(2) - self._log_factorials[n_cols]

    def log_orders(self, n_cols: Ints) -> Floats:
        """The correction for the search: each length has an equal share, split among its orders."""
        log_orders = self._log_factorials[self.n_cols] - self._log_factorials[self.n_cols - n_cols]
        return log_orders + math.log(max(self.n_cols - 1, 1))

    def at_chance(self, found: Found, log_chance: Floats) -> Floats:
        """The log of the bound, from a negative binomial tail. It may exceed 0."""
        counts = np.minimum(found.n_rows, self.n_rows)
        log_expected = log_chance + math.log(max(self.n_rows, 1))
        return self.log_orders(found.n_cols) + log_count_tails(counts, log_expected)


class OrderScorer(OrderBound):
    """Scores orders against a model of noise. In ``found``, ``n_rows`` counts profiles."""

    def __init__(self, profiles: Profiles, model: NoiseModel, *, mirror: bool) -> None:
        super().__init__(*profiles.values.shape, mirror=mirror)
        self._profiles, self._model, mixture = profiles.values, model, _mixture(model)
        self._mixtures = [mixture, mixture._replace(means=-mixture.means)][: 1 + mirror]
        # The surrogates must show an error of the model sooner than the genes do.
        wanted = max(N_SURROGATES, 2 * self.n_rows)
        self._n_surrogates = min(wanted, _MAX_SURROGATE_CELLS // self.n_cols)

    def log_bound(self, found: Found) -> Floats:
        """The log of a bound on the chance that noise has any order as unlikely as each.

        A value above 0 says only that there is no evidence.
        """
        log_bound = self.at_chance(found, log_chance := self._log_gaussian_chance(found))
        if len(hopeful := np.flatnonzero(log_bound < 0)):
            tested = found.take(hopeful)
            log_bound[hopeful] = self.at_chance(tested, self._checked(tested, log_chance[hopeful]))
        return log_bound

    def log_chance(self, found: Found) -> Floats:
        """The log of the chance that one gene of noise follows each order."""
        return self._checked(found, self._log_gaussian_chance(found))

    def _log_gaussian_chance(self, found: Found) -> Floats:
        stretch = _stretches(int(found.n_cols.max(initial=2)))[found.n_cols]
        ways = [stretch * log_chances(mixture, found) for mixture in self._mixtures]
        fitted = functools.reduce(np.logaddexp, ways)
        return np.clip(fitted, self.log_uniform_chance(found.n_cols), 0)

    def _checked(self, found: Found, log_chance: Floats) -> Floats:
        """Where clearly more surrogates follow an order than its chance says, their share counts.

        Their luck alone must not decide, since a p-value multiplies its error over all the rows.
        """
        counts = np.max([kind.counted(found).n_rows for kind in self._surrogates], axis=0)
        expected = self._n_surrogates * np.exp(log_chance)
        shares = np.minimum((counts + 2 * np.sqrt(counts)) / self._n_surrogates, 1)
        is_refuted = counts > 1 + expected + 3 * np.sqrt(expected)
        return np.log(shares, where=is_refuted, out=log_chance.copy())

    @functools.cached_property
    def _surrogates(self) -> list[Followers]:
        kinds = (
            *self._model.surrogates(0, self._n_surrogates),
            pooled_draws(self._profiles, self._model, self._n_surrogates),
        )
        return [
            Followers(panel_of(kind, mirror=self._mirror), mirror=self._mirror) for kind in kinds
        ]


def _mixture(model: NoiseModel) -> Mixture:
    """Quiet genes follow the samples' levels most often, so the lanes are finest among them."""
    by_noise, n_cols = np.argsort(model.noise, kind="stable"), len(model.levels)
    edges = np.linspace(0, 1, LANES + 1) ** 2
    mixture = Mixture(
        aligned_empty((n_cols, LANES), np.float32),
        aligned_empty((n_cols, n_cols, LANES), np.float32),
        np.diff(edges),
    )
    places = edges * len(by_noise)
    for lane in range(LANES):
        genes = by_noise[math.floor(places[lane]) : math.ceil(places[lane + 1])]
        strata = model.stratum[genes]
        shares = np.bincount(strata, minlength=len(model.means)) / len(genes)
        variances = shares @ model.variances
        unit = max(variances.sum() / n_cols, 1e-12)
        covariance = model.axes * (variances / unit).astype(np.float32) @ model.axes.T
        covariance[np.diag_indices(n_cols)] += _RIDGE * max(covariance.diagonal().max(), 1)
        mixture.covariances[:, :, lane] = covariance
        means = model.levels * np.mean(1 / model.noise[genes]) + shares @ model.means
        mixture.means[:, lane] = means / math.sqrt(unit)
    return mixture


@functools.cache
def _stretches(longest: int) -> Floats:
    """For each length, the factor on the log of a chance that makes it 1/k! in plain noise.

    Matching moments overrates the chance of long orders. A factor on the chance itself would mend
    that too, but would make an order that related samples often give look rare.
    """
    identity = np.eye(longest, dtype=np.float32)[:, :, None].repeat(LANES, axis=2)
    plain = Mixture(np.zeros((longest, LANES), np.float32), identity, np.full(LANES, 1 / LANES))
    prefixes = orders_found([range(length) for length in range(2, longest + 1)])
    return np.append([1, 1], -log_factorials(longest)[2:] / log_chances(plain, prefixes))


class Scorer:
    """Gives the orders that an exact search finds in a matrix their two p-values."""

    def __init__(self, values: Floats, genes: Indices, steps: Steps) -> None:
        """``values`` still have their missing cells, and ``genes`` is from `gene_numbers`."""
        evidence, self.n_disguised = restore_ties(values)
        self.profiles = make_profiles(evidence, genes)
        rows = self.profiles.rows
        self._shape, self._mirror = (len(values), values.shape[1]), steps.mirror
        self._bound = OrderBound(len(rows), values.shape[1], mirror=steps.mirror)
        # Repeated rows, broken or disguised ties and filled cells add followers that do not count.
        is_invented = steps.ties == "break" or steps.missing == "zero" or self.n_disguised
        self._distinct_followers = None
        if len(rows) and (is_invented or len(rows) < len(values)):
            ranks = rank_rows(evidence[rows], min_gap=steps.min_gap, mirror=steps.mirror)
            self._distinct_followers = Followers(ranks, mirror=steps.mirror)

    def log10_p(self, found: Found) -> Floats:
        # The model never gives less than the uniform chance, which is far quicker.
        shapes, shape_of = _distinct_shapes(found)
        lowest = self._bound.at_chance(shapes, self._bound.log_uniform_chance(shapes.n_cols))
        log10_p, hopeful = np.zeros(found.size), np.flatnonzero((lowest < 0)[shape_of])
        if len(hopeful):
            tested = _thinned(found.take(hopeful))
            if self._distinct_followers:
                n_rows = np.minimum(self._distinct_followers.counted(tested).n_rows, tested.n_rows)
                tested = tested._replace(n_rows=n_rows)
            log10_p[hopeful] = _capped_log10(self.orders.log_bound(tested))
        return log10_p

    def log10_p_uniform(self, found: Found) -> Floats:
        return _capped_log10(log_uniform_bound(found, self._shape, mirror=self._mirror))

    @functools.cached_property
    def orders(self) -> OrderScorer:
        return OrderScorer(self.profiles, NoiseModel(self.profiles.values), mirror=self._mirror)


def _distinct_shapes(found: Found) -> tuple[Found, Indices]:
    """Each pair of ``n_rows`` and ``n_cols`` once, without orders, and every result's pair."""
    n_rows, n_cols, _ = shapes_of(found)
    places = np.empty((n_rows.max(initial=0) + 1, n_cols.max(initial=0) + 1), np.intp)
    places[n_rows, n_cols] = np.arange(len(n_rows))
    shapes = empty_found()._replace(n_rows=n_rows.astype(np.int32), n_cols=n_cols.astype(np.int32))
    return shapes, places[found.n_rows, found.n_cols]


def _thinned(found: Found) -> Found:
    """Keep ``_MAX_SCORED_COLUMNS`` evenly spread columns of each order that has more.

    Its rows follow that part too, so the part's p-value holds for the whole.
    """
    if found.n_cols.max(initial=0) <= _MAX_SCORED_COLUMNS:
        return found
    n_cols = np.minimum(found.n_cols, _MAX_SCORED_COLUMNS)
    order = np.repeat(np.arange(found.size), n_cols)
    places = (np.arange(len(order)) - offsets(n_cols)[order]) * found.n_cols[order] // n_cols[order]
    return found._replace(
        n_cols=n_cols, columns=found.columns[offsets(found.n_cols)[order] + places]
    )


def load_scoring_kernels() -> None:
    """Use the kernels that list an order's rows and give its p-values, so that they compile."""
    followers = Followers(rank_rows(np.arange(4.0).reshape(2, 2)), mirror=False)
    followers.members(found := followers.counted(orders_found([[0, 1]])))
    _stretches(2)
    log_uniform_bound(found, (2, 2), mirror=False)


def _capped_log10(log_bound: Floats) -> Floats:
    return np.minimum(log_bound / math.log(10), 0.0)


def log_factorials(most: int) -> Floats:
    return np.array([math.lgamma(count + 1) for count in range(most + 1)])


def log_uniform_bound(found: Found, shape: tuple[int, int], *, mirror: bool) -> Floats:
    """The number of orders of k columns, times the binomial tail at 1/k! (2/k! with mirror)."""
    all_rows, all_cols = shape
    log_factorial = log_factorials(all_cols)
    (rows, cols, *_), shape_of = _distinct_shapes(found)
    log_orders = log_factorial[all_cols] - log_factorial[all_cols - cols]
    log_tail = log_tails(rows, all_rows, mirror * math.log(2) - log_factorial[cols])
    return (log_orders + log_tail)[shape_of]
