"""The reasons to answer "unknown": a sample lacks its class's markers, or its genes' levels."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from ordomics.arrays import Floats, Ints, column_means, finite_or_nan
from ordomics.learn.folds import Fold
from ordomics.learn.recipe import THRESHOLD
from ordomics.learn.reduction import class_means, class_moments
from ordomics.results.archive import Key, Shape

_MARKERS = 30
_BEST_MARKERS = 8
_USUAL_SHARE, _USUAL_SHARE_OF_FEW = 0.85, 0.95
_MIN_SPREAD = 0.17
"""However alike the held-out samples are, a difference this small is no sign of another class."""

_EXTREME_SHARE = 0.15
_MIN_EXTREMES, _MAX_EXTREMES = 40, 300
_MAX_SAMPLES = 60
_CHANCE_DEVIATIONS = 3.1
_MARGIN = 0.03

MIN_GENES_TO_RANK = 10
"""Fewer genes have too few orders to tell a sample from its shuffles."""

_MAX_AXES = 20
_RIDGE = 0.5
"""What is added to each gene's variance, as a share of the mean variance."""
_SHUFFLES = 500
_MIN_HELD_OUT = 8
_CHANCE = 0.005
_MAX_CHANCE = 0.2
"""If more controls than this fit as well as a class's typical sample, no limit can part the two."""
_MAX_COSTS = (0.5, 0.15, 0.15)
"""The share of a class's held-out samples that each limit may refuse."""


class Markers(NamedTuple):
    """Classes x the genes that are highest in that class, with their levels there and elsewhere."""

    genes: Annotated[Ints, Key("features"), Shape("classes", "markers")]
    on: Annotated[Floats, Shape("classes", "markers")]
    off: Annotated[Floats, Shape("classes", "markers")]

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray) -> Self:
        means, within = class_moments(X, y)
        second, first = np.sort(means, axis=0)[-2:]
        units = within + (np.median(within) or within.max() or 1.0)
        leads = (means - np.where(means == first, second, first)) / units
        count = min(_MARKERS, max(X.shape[1] // len(means), 1))
        genes = np.argsort(-leads, axis=1, kind="stable")[:, :count]
        others = (means.sum(axis=0) - means) / (len(means) - 1)
        return cls(genes, *(np.take_along_axis(each, genes, 1) for each in (means, others)))

    def presence(self, X: Floats) -> Floats:
        """Samples x classes: the share of a class's markers that are on. The best count most."""
        rises = np.where(self.on == self.off, np.inf, self.on - self.off)
        shares = np.clip((X[:, self.genes] - self.off) / rises, 0, 1)
        return (shares.mean(axis=2) + shares[..., :_BEST_MARKERS].mean(axis=2)) / 2


class UsualSupport(NamedTuple):
    """How strongly held-out samples show their own class, by its markers and its linear score.

    A probability only compares the classes, so it can be high where all are poorly supported.
    The classes are pooled: by its own standard, a small or motley class would take in anything.
    """

    means: Annotated[Floats, Shape("measures")]
    gains: Annotated[Floats, Shape("measures")]

    @classmethod
    def fit(cls, support: Floats, n_markers: int = _MARKERS) -> Self:
        """``support`` is samples x measures. A panel's few markers say less, so are asked less."""
        share = _USUAL_SHARE if n_markers >= _BEST_MARKERS else _USUAL_SHARE_OF_FEW
        size, n_measures = support.shape
        gains = 1 / np.maximum(support.std(axis=0), _MIN_SPREAD)
        spread = max((support @ gains).std(), np.sqrt(n_measures))
        limit = spread * stdtrit(max(size - 1, 1), share) * np.sqrt(1 + 1 / size)
        return cls(support.mean(axis=0), gains / limit)

    def novelty(self, support: Floats, probabilities: Floats) -> tuple[Floats, np.ndarray]:
        """Each sample's novelty, and its weakest measure. ``support`` has all the classes.

        A sample that shares the usual markers between two classes is uncertain, and not new.
        """
        rows, (second, best) = np.arange(len(support)), probabilities.argsort(axis=1).T[-2:]
        shortfalls = (self.means - support[rows, best]) * self.gains
        has_markers = support[rows, best, 0] + support[rows, second, 0] >= self.means[0]
        is_between = has_markers & (probabilities.max(axis=1) <= THRESHOLD)
        # A typical sample gets two thirds, about as it does by distance.
        novelty = (2 + shortfalls.sum(axis=1)) / 3
        return np.where(is_between, 0, novelty), shortfalls.argmax(axis=1)


class StableOrders(NamedTuple):
    """Each of the ``low`` genes is usually below each of the ``high`` ones.

    That holds on any platform. Noise, ratios and values that were centred per gene keep about half
    of these orders, and negated values keep none.
    """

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
            int(_EXTREME_SHARE * len(genes)), _MIN_EXTREMES, _MIN_EXTREMES if few else _MAX_EXTREMES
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


def assess_levels(
    X: Floats, is_off_scale: np.ndarray, orders: StableOrders | None, limits: LevelLimits | None
) -> Levels:
    """A model without stable orders can say nothing."""
    if orders is None or limits is None:
        return Levels(*np.zeros((3, len(X)), bool))
    shares = orders.shares_kept(X)
    are_lost = shares < np.where(is_off_scale, limits.off_scale, limits.on_scale)
    return Levels(shares > limits.off_scale, are_lost, are_lost & (1 - shares >= limits.off_scale))


class RankProfiles(NamedTuple):
    """Each class's mean ranks of some genes, and how its samples vary around them.

    They serve where the stable orders are too faint: a panel has few genes, and ratios have hardly
    any levels. Noise lacks these profiles, and centring takes them away.
    """

    genes: Annotated[Ints, Key("features"), Shape("ranked")]
    means: Annotated[Floats, Shape("classes", "ranked")]
    axes: Annotated[Floats, Shape(None, "ranked")]
    """Scaled so that taking off a deviation's squares along them leaves Mahalanobis' distance."""
    limits: Annotated[Floats, Shape("classes", 3, gaps=True)]
    """Classes x the `distances`. NaN is no limit."""

    @classmethod
    def fit(
        cls,
        X: Floats,
        y: np.ndarray,
        genes: np.ndarray,
        folds: list[tuple[Fold, np.ndarray]],
        are_raw: bool,
    ) -> Self:
        """Each fold comes with the genes chosen without it, since chosen genes flatter a fit."""
        forms, controls, usual, chances = _forms(X[:, genes], y, are_raw), [], [], []
        for (train, held), own in folds:
            part = cls._of(forms[0, train], y[train], genes)
            controls.append(part._controls(forms[:, held]))
            own_forms = _forms(X[:, own], y, are_raw)
            fair = cls._of(own_forms[0, train], y[train], own)
            distances = fair.distances(own_forms[0, held])
            chances.append(fair._chances(own_forms, distances))
            # How near noise comes differs much from one choice of genes to another.
            usual.append(np.column_stack((part._nearest(forms[0, held]), distances[:, 1:])))
        held_y, limits = y[np.concatenate([held for (_, held), _ in folds])], []
        for label in range(y.max() + 1):
            # A small class goes by all samples, since its own few could switch a limit off.
            is_used = (held_y == label) | ((held_y == label).sum() < _MIN_HELD_OUT)
            of_class = [np.vstack(each)[is_used].T for each in (usual, chances)]
            limits.append(list(map(_limit, zip(*controls, strict=True), *of_class, _MAX_COSTS)))
        return cls._of(forms[0], y, genes)._replace(limits=np.array(limits))

    def relaxed(self, noise: Floats, calls: np.ndarray) -> Self:
        """Most noise is refused anyway, with a call of -1. Limits need only stop the rest."""
        limits, distances = self.limits.copy(), self._nearest(_ranks(noise[:, self.genes]))
        n_allowed = int(_CHANCE * len(noise) / len(limits))
        for label, own in enumerate(limits):
            passing = np.sort(distances[calls == label])
            own[0] = np.maximum(own[0], passing[n_allowed]) if len(passing) > n_allowed else np.nan
        return self._replace(limits=limits)

    def are_lacking(self, X: Floats, best: np.ndarray) -> np.ndarray:
        """For each sample, whether noise or a centred or negated one could fit as well."""
        return np.any(self.distances(_ranks(X[:, self.genes])) > self.limits[best], axis=1)

    def distances(self, ranks: Floats) -> Floats:
        """From the nearest profile: as it is, less that from a flat one, and less the negated's."""
        own, negated = self._nearest(ranks), self._nearest(-ranks)
        return np.column_stack((own, own - self._squares(ranks), own - negated))

    @classmethod
    def _of(cls, ranks: Floats, y: np.ndarray, genes: np.ndarray) -> Self:
        means = class_means(np.nan_to_num(ranks), y)
        _, lengths, axes = np.linalg.svd(np.nan_to_num(ranks - means[y]), full_matrices=False)
        squares = lengths**2
        floor = (_RIDGE * squares.sum() + squares[_MAX_AXES:].sum()) / len(genes) or 1.0
        axes *= np.sqrt(squares / (squares + floor))[:, None]
        return cls(genes, means, axes[:_MAX_AXES], np.empty(0))

    def _chances(self, forms: Floats, distances: Floats) -> Floats:
        """For each of the ``distances``, the share of the negative controls that fit as well."""
        pairs = zip(self._controls(forms), distances.T, strict=True)
        return np.column_stack(
            [(controls <= real[:, None]).mean(axis=1) for controls, real in pairs]
        )

    def _controls(self, forms: Floats) -> tuple[Floats, Floats, Floats]:
        """Each of the `distances` for its negative controls: shuffled, centred or negated ones."""
        centred, negated = self.distances(np.concatenate(forms[1:])), self.distances(-forms[0])
        return self._nearest(shuffled(forms[0], _SHUFFLES)), centred[:, 1], negated[:, 2]

    def _nearest(self, ranks: Floats) -> Floats:
        return np.min([self._squares(ranks - mean) for mean in self.means], axis=0)

    def _squares(self, deviations: Floats) -> Floats:
        """For each gene that a sample has."""
        cells, n_present = np.nan_to_num(deviations), np.isfinite(deviations).sum(axis=1)
        squares = (cells**2).sum(axis=1) - ((cells @ self.axes.T) ** 2).sum(axis=1)
        return squares / np.maximum(n_present, 1)


def _limit(controls: tuple[Floats, ...], usual: Floats, chances: Floats, cost: float) -> float:
    """For one class and one distance. ``controls`` has an array for each fold."""
    if np.median(chances) > _MAX_CHANCE:
        return np.nan
    return float(max(np.quantile(np.concatenate(controls), _CHANCE), np.quantile(usual, 1 - cost)))


def shuffled(cells: Floats, count: int) -> Floats:
    """Noise with the values of these samples, in a random order of the genes."""
    random = np.random.default_rng(0)
    return random.permuted(random.choice(cells, count), axis=1)


def _forms(cells: Floats, y: np.ndarray, are_raw: bool) -> Floats:
    """The samples' ranks as they are, and then if they were centred in each way."""
    return np.array([_ranks(form) for form in (cells, *centred_in_class(cells, y, are_raw))])


def _ranks(cells: Floats) -> Floats:
    """Within each sample, with a mean of 0 and a spread of 1."""
    ranks = rankdata(finite_or_nan(cells), axis=1, nan_policy="omit")
    ranks -= column_means(ranks.T)[:, None]
    return ranks / np.sqrt(np.maximum(column_means(ranks.T**2), 1e-12))[:, None]
