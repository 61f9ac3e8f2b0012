"""Samples that the data show to be related: copies, and those of an unnamed subject."""

from collections.abc import Callable, Iterable, Sequence
from math import comb

import numpy as np

from ordomics.arrays import Floats, Ints, Sparse, excerpt, is_sparse
from ordomics.io.headings import names_kind
from ordomics.io.names import quoted
from ordomics.study.columns import Column, combined, is_nested
from ordomics.study.covariates import unit_means

MIN_UNIQUE = 20
"""Samples that agree in so many values do not do so by chance."""

_MAX_RATIO = 2 / 3
"""Copies are at most this far apart, as a share of the way to the next sample of their class."""
_IDENTICAL = 1e-5
_MAX_SAMPLES, _MAX_GENES = 600, 2000
_SHUFFLES = 300
_CHANCE = 0.01


def exact_copies(values: Floats | Sparse) -> Ints:
    """For each sample, the first with all the same values, or itself."""
    firsts = np.arange(values.shape[1])
    if is_sparse(values):  # Nearly empty cells are alike by chance.
        return firsts
    seen: dict[bytes, int] = {}
    for sample, cells in enumerate(excerpt(values).T):
        first = seen.setdefault(cells.tobytes(), sample)
        if first != sample and np.array_equal(values[:, first], values[:, sample], equal_nan=True):
            known = cells[np.abs(cells) > 0]
            # The controls of a table of ratios are all 1.
            if len(known) >= MIN_UNIQUE and known.min() < known.max():
                firsts[sample] = first
    return firsts


def copies_in_class(cells: Floats, chance: float) -> np.ndarray:
    """For each sample, in rows, the first of its near copies.

    In d dimensions, a neighbour is r times as far as the next with a chance of r ** d.
    So the replicates of a dilution series, which lies along a line, are no copies.
    """
    # Every command imports this module, and only training needs these.
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform
    from sklearn.metrics import euclidean_distances

    if len(cells) < 3:
        return np.arange(len(cells))
    distances = squareform(euclidean_distances(cells - cells.mean(axis=0)), checks=False)
    tree, is_unique = linkage(distances, "single"), cells.shape[1] >= MIN_UNIQUE
    suspects = _tight_branches(tree, _MAX_RATIO, is_unique)
    squares = distances[squareform(suspects[:, None] != suspects, checks=False)] ** 2
    # Squared distances in d dimensions have a relative variance of 2 / d. A few may agree by luck.
    variance = np.var(squares / (squares.mean() or 1))
    dimensions = min(
        2 / max(variance, 1e-9), cells.shape[1], max(comb(len(set(suspects)), 2) - 1, 1)
    )
    ratio = np.clip(chance ** (1 / dimensions), _IDENTICAL, _MAX_RATIO)
    return _tight_branches(tree, ratio, is_unique)


def _tight_branches(tree: Floats, ratio: float, is_unique: bool) -> np.ndarray:
    """For each sample, the first of the largest branch around it that is tight by this ratio.

    A branch with most of the class is its bulk beside some outliers, unless its samples are
    identical in so many features that ``is_unique`` rules out chance.
    """
    size = len(tree) + 1
    firsts, members = np.arange(size), {leaf: [leaf] for leaf in range(size)}
    for node, (left, right, gap, _) in enumerate(tree, size):
        for branch in (int(left), int(right)):
            own, height = members[branch], tree[branch - size, 2] if branch >= size else 0
            is_few = 2 * len(own) <= size or (is_unique and height < _IDENTICAL * gap)
            if height < ratio * gap and is_few:
                firsts[own] = min(own)
        members[node] = members.pop(int(left)) + members.pop(int(right))
    return firsts


def hidden_subject(
    columns: Iterable[Column], classes: Ints, units: Ints, profiles: Callable[[Ints], Floats]
) -> str | None:
    """Say which column splits each class into a few sets of samples that resemble each other.

    ``units`` are the sets that are kept whole anyway. ``profiles`` gives some samples, in rows, on
    a scale on which they can be compared.
    """
    # One sample stands for each unit, or a unit's own samples would pass for resemblance.
    samples = np.sort(np.unique(combined(units, classes), return_index=True)[1])
    whole, classes = list(columns), classes[samples]
    codes = [each.own_codes[samples] for each in whole]
    for column, own in zip(whole, codes, strict=True):
        if not column.is_repeated or names_kind(column.heading) or not splits_classes(own, classes):
            continue
        if _only_combines(own, classes, codes):
            continue
        few = _some_of_each(own)
        if _are_alike(profiles(samples[few]), combined(own[few]), combined(classes[few])):
            return column.heading
    return None


def hidden_subject_text(heading: str, classes: str) -> str:
    return (
        f"samples that share their {quoted(heading)} resemble each other, and each "
        f"{quoted(heading)} lies in one of the {classes}. They may not be independent, and what "
        f"sets them apart would then pass for a difference between the {classes}."
    )


def splits_classes(own: Ints, classes: Ints) -> bool:
    """Whether each class has two values or more, most of them shared, and no value two classes."""
    _, firsts, sizes = np.unique(own, return_index=True, return_counts=True)
    n_values = np.unique(classes[firsts], return_counts=True)[1]
    return is_nested(own, classes) and n_values.min() > 1 and 2 * sizes[sizes > 1].sum() > len(own)


def _only_combines(own: Ints, classes: Ints, others: Sequence[Ints]) -> bool:
    """Whether it is the class together with factors that are crossed with that, such as a time."""
    crossed = [
        each
        for each in others
        if is_nested(own, each)
        and 2 * len(np.unique(combined(each, classes))) > 3 * len(np.unique(each))
    ]
    return is_nested(combined(classes, *crossed), own)


def _some_of_each(own: Ints) -> Ints:
    """The positions of a few samples of each value, or of evenly spaced values."""
    own = combined(own)
    order, sizes = np.argsort(own, kind="stable"), np.bincount(own)
    ranks = np.arange(len(own)) - np.repeat(sizes.cumsum() - sizes, sizes)
    few = order[ranks < max(2, _MAX_SAMPLES // len(sizes))]
    return few[own[few] % -(-len(few) // _MAX_SAMPLES) == 0]


def _are_alike(cells: Floats, own: Ints, classes: Ints) -> bool:
    """A permutation test within the classes. In a tiny study, the closest grouping passes."""
    cells = np.nan_to_num(cells[:, :: -(-cells.shape[1] // _MAX_GENES)].astype(np.float64))
    cells -= unit_means(cells, classes)[classes]
    cells /= np.maximum(cells.std(axis=0), 1e-9)
    likeness, by_class = cells @ cells.T, np.argsort(classes, kind="stable")
    left, right = np.nonzero(np.triu(own[:, None] == own, 1))
    random, shuffled, null = np.random.default_rng(0), np.empty_like(own), []
    for _ in range(_SHUFFLES):
        shuffled[by_class] = np.lexsort((random.random(len(own)), classes))
        null.append(likeness[shuffled[left], shuffled[right]].sum())
    limit = np.quantile(null, 1 - _CHANCE)
    return bool(likeness[left, right].sum() >= limit - 1e-9 * abs(limit) > np.min(null))
