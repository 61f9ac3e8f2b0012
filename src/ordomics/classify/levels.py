"""Whether a whole file is like the training file, on another scale, centred or negated."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from scipy.optimize import nnls
from scipy.stats import rankdata

from ordomics.arrays import Floats, Ints, column_means, finite_or_nan, row_medians
from ordomics.results.archive import Key, Shape

FileKind = Literal["usual", "other_scale", "no_levels", "other_reference", "negated"]
"""With "other_reference" it lacks levels that were faint anyway, as those of ratios are."""

_MAX_GENES = 1000
"""More would only take longer."""
_SHUFFLES = 1000
_MIN_SAMPLES = 10
"""Fewer do not show their own scatter, so a few odd ones would pass for a file of noise."""


class Levels(NamedTuple):
    """Some genes are high in any sample, and others low. That holds on every platform.

    So a file's mean ranks are those of some mix of the classes. In noise and in values that were
    centred per gene they are flat, and in negated values they are upside down.
    """

    genes: Annotated[Ints, Key("features"), Shape("ranked")]
    mean_ranks: Annotated[Floats, Shape("classes", "ranked")]
    variance: float
    """Of a new sample's ranks about those of its class."""
    worst_variance: float
    """The same in the class that has the least of a profile."""
    n_samples: int
    is_centred: bool

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray, genes: np.ndarray) -> Self:
        genes = genes[:: -(-len(genes) // _MAX_GENES)]
        ranks = _ranks(X[:, genes])
        means = np.array([column_means(ranks[y == label]) for label in range(y.max() + 1)])
        means = np.where(np.isnan(means), column_means(ranks), means)
        sizes, squares = np.bincount(y), np.nan_to_num(column_means((ranks - means[y]).T ** 2))
        # A new sample lies further from a mean than those that made it.
        variances = np.bincount(y, squares) / sizes * (sizes + 1) / np.maximum(sizes - 1, 1)
        variance, worst = float(variances @ sizes / len(y)), float(variances.max())
        return cls(genes, means, variance, worst, len(y), _is_centred(X[:, genes]))

    def judge(self, X: Floats, *, is_off_scale: bool) -> FileKind:
        """The nearest of those three wins. A file on scale is usual unless that is plainly false.

        One on another scale must show its levels, and cannot if training had hardly any.
        """
        ranks = column_means(samples := _ranks(X[:, self.genes]))
        if not (is_present := ~np.isnan(ranks)).any():
            return "usual"  # Each sample is refused for its gaps.
        ranks, classes = ranks[is_present], self.mean_ranks[:, is_present]
        usual, negated = _misfit(classes, ranks), _misfit(classes, -ranks)
        flat, has_levels = float(np.mean(ranks**2)), _misfit(classes, 0 * ranks) > self.variance
        # Twice the squared error that chance puts into the two sets of means.
        chance = 2 * self.variance * (1 / len(X) + 1 / self.n_samples)
        # Faint levels may not show centring, as where the ratios of one class are all near 0.
        is_centred = not self.is_centred and _is_centred(X[:, self.genes[is_present]])
        if negated + chance < min(usual, flat) and not is_centred:
            return "negated"
        if is_off_scale:
            return "other_scale" if has_levels and usual < flat and not is_centred else "no_levels"
        if is_centred or min(flat, negated) + chance < usual:
            return "no_levels" if has_levels else "other_reference"
        if has_levels or len(X) < _MIN_SAMPLES:
            return "usual"
        return self._judge_samples(samples[:, is_present], classes)

    def _judge_samples(self, ranks: Floats, classes: Floats) -> FileKind:
        """Where a mix of the classes is flat too, real samples still each fit some class."""

        def misfits(cells: Floats) -> Floats:
            return np.min([(np.nan_to_num(cells - each) ** 2).mean(1) for each in classes], axis=0)

        random, own = np.random.default_rng(0), misfits(ranks)
        gains = own - misfits(-ranks)
        if gains.mean() > 3 * gains.std() / np.sqrt(len(own)):
            return "negated"
        shuffled = misfits(random.permuted(random.choice(ranks, _SHUFFLES), axis=1)).mean()
        # New samples fit less well than those that chose the genes, so a third of their gain does.
        is_noise = shuffled - own.mean() < (shuffled - self.variance) / 3
        is_sure = own.mean() - self.worst_variance > 3 * own.std() / np.sqrt(len(own))
        return "no_levels" if is_noise and is_sure else "usual"


def _misfit(classes: Floats, ranks: Floats) -> float:
    """The mean squared distance from the nearest mix of the classes."""
    # The heavy last equation makes the shares add up to 1.
    heavy = 1e3 * np.sqrt(len(ranks))
    design = np.vstack((classes.T, np.full(len(classes), heavy)))
    return float(nnls(design, np.append(ranks, heavy))[1] ** 2 / len(ranks))


def _is_centred(cells: Floats) -> bool:
    """Whether nearly every gene's mean or median is 0, to a fiftieth of its standard error."""
    cells = finite_or_nan(cells)
    means = column_means(cells)
    errors = np.sqrt(column_means((cells - means) ** 2) / len(cells))
    are_zero = np.minimum(np.abs(means), np.abs(row_medians(cells.T))) < errors / 50
    return bool(np.sum(are_zero & (cells < 0).any(axis=0)) > 0.9 * np.sum(errors > 0))


def _ranks(cells: Floats) -> Floats:
    """Within each sample, with a mean of 0 and a spread of 1."""
    ranks = rankdata(finite_or_nan(cells), axis=1, nan_policy="omit")
    ranks -= column_means(ranks.T)[:, None]
    return ranks / np.sqrt(np.maximum(column_means(ranks.T**2), 1e-12))[:, None]
