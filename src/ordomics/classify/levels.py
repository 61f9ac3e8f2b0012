"""Whether a whole file is like the training file, on another scale, centred or negated."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from scipy.optimize import nnls
from scipy.stats import rankdata

from ordomics.arrays import Floats, Ints, column_means, finite_or_nan, row_medians
from ordomics.results.archive import Key, Shape

FileKind = Literal["usual", "other_scale", "no_levels", "other_reference", "negated"]
"""With "other_reference" it lacks levels that were faint anyway, as those of ratios are."""

_MAX_GENES, _SHUFFLES = 1000, 1000
_MIN_SIZE = 10
"""With fewer genes or samples, a batch or a few odd samples would pass for a file of noise."""


class Levels(NamedTuple):
    """Some genes are high in any sample, and others low. That holds on every platform.

    So a file's mean ranks are those of some mix of the classes. In noise and in values that were
    centred per gene they are flat, and in negated values they are upside down.
    """

    genes: Annotated[Ints, Key("features"), Shape("ranked")]
    mean_ranks: Annotated[Floats, Shape("classes", "ranked")]
    variances: Annotated[Floats, Shape("classes")]
    """Of a new sample's ranks about those of its class."""
    n_samples: int
    is_centred: bool
    share_negative: float
    """Of the values of the class that has most of those."""
    are_ratios: bool

    @classmethod
    def fit(cls, X: Floats, y: np.ndarray, genes: np.ndarray, *, are_raw: bool) -> Self:
        cells = X[:, (genes := genes[:: -(-len(genes) // _MAX_GENES)])]
        ranks, sizes = _ranks(cells), np.bincount(y)
        means = np.array([column_means(ranks[y == label]) for label in range(len(sizes))])
        means = np.where(np.isnan(means), column_means(ranks), means)
        squares = np.bincount(y, np.nan_to_num(column_means((ranks - means[y]).T ** 2)))
        # A new sample lies further from a mean than those that made it.
        variances = squares / sizes * (sizes + 1) / np.maximum(sizes - 1, 1)
        negative = float(np.max(np.bincount(y, (cells < 0).mean(axis=1)) / sizes))
        are_ratios = negative > 0.25 and not are_raw
        return cls(genes, means, variances, len(y), _is_centred(cells), negative, are_ratios)

    def judge(self, X: Floats, *, is_off_scale: bool) -> FileKind:
        """The nearest of those three wins. A file on scale is usual unless that is plainly false.

        One on another scale must show its levels, and cannot if training had hardly any.
        """
        if not (is_present := np.isfinite(X[:, self.genes]).any(axis=0)).any():
            return "usual"  # Each sample is refused for its gaps.
        cells, classes = X[:, self.genes[is_present]], self.mean_ranks[:, is_present]
        ranks, variance = column_means(samples := _ranks(cells)), max(self.variances.mean(), 0.05)
        usual, negated = _misfit(classes, ranks), _misfit(classes, -ranks)
        flat, has_levels = float(np.mean(ranks**2)), _misfit(classes, 0 * ranks) > variance
        # Twice the squared error that chance puts into the two sets of means.
        chance = 2 * variance * (1 / len(X) + 1 / self.n_samples)
        is_centred = not self.is_centred and _is_centred(cells)
        if not (has_levels or self.are_ratios):
            # A few markers that take turns have no order to lose, but they do have their sign.
            excess = (cells < 0).mean() - self.share_negative - 1 / np.sqrt(cells.size)
            if excess > 0.2:
                is_negated = (cells < 0).mean() > 0.75 or negated + chance < min(usual, flat)
                return "negated" if is_negated else "no_levels"
            chance = np.inf
        if negated + chance < min(usual, flat) and not is_centred:
            return "negated"
        if is_off_scale:
            return "other_scale" if has_levels and usual < flat and not is_centred else "no_levels"
        if is_centred or min(flat, negated) + chance < usual:
            return "other_reference" if self.are_ratios and not has_levels else "no_levels"
        if has_levels or min(cells.shape) < _MIN_SIZE:
            return "usual"
        return "no_levels" if self._is_noise(samples, classes) else "usual"

    def _is_noise(self, ranks: Floats, classes: Floats) -> bool:
        """Where a mix of the classes is flat too, real samples still each fit some class."""

        def misfits(cells: Floats) -> Floats:
            return np.min([(np.nan_to_num(cells - each) ** 2).mean(1) for each in classes], axis=0)

        random, own = np.random.default_rng(0), misfits(ranks)
        shuffled = misfits(random.permuted(random.choice(ranks, _SHUFFLES), axis=1)).mean()
        # New samples fit less well than those that chose the genes, so a third of their gain does.
        is_flat = shuffled - own.mean() < (shuffled - self.variances.mean()) / 3
        return is_flat and own.mean() - self.variances.max() > 3 * own.std() / np.sqrt(len(own))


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
