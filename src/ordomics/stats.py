"""Two-sided rank tests that hold for few samples, small classes and ties, and their q-values.

SciPy's exact tests ignore ties, and work their distribution out again for every test. Here one
distribution serves the thousands of tests that share it.
"""

from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Ints

SMALLEST_P = 1e-300
"""Not far below this, floating point turns a p-value into zero."""

MAX_EXACT_SAMPLES = 50
MAX_EXACT_CLASS = 25
MAX_ENUMERATED_SAMPLES = 8
MAX_PERMUTED_SAMPLES = 30

_PERMUTATIONS = 199_999
_MIN_UNTIED = 20


class Ranking(NamedTuple):
    """Values in terms of their order."""

    leads: Ints
    """For each value, how many lie below it less how many lie above: its centred, doubled rank."""
    ties: Ints
    """How often each distinct value occurs, from the lowest up."""

    @property
    def pattern(self) -> tuple[int, ...]:
        """All that a null distribution depends on."""
        return tuple(np.sort(self.leads).tolist())

    @property
    def share_untied(self) -> float:
        return 1 - self.ties.max() / len(self.leads)


def ranked(values: Floats) -> Ranking:
    _, level_of, ties = np.unique(values, return_inverse=True, return_counts=True)
    return Ranking((2 * np.cumsum(ties) - ties - len(values))[level_of], ties)


def rank_sum_tests(scores: Ranking, classes: Ints, tested: Ints) -> tuple[Floats, Floats]:
    """The rank-biserial correlation and the p-value of each ``tested`` class against the rest.

    >>> rank_sum_tests(ranked(np.arange(6.0)), np.array([0, 0, 0, 1, 1, 1]), np.array([1]))
    (array([1.]), array([0.1]))
    """
    from scipy.special import ndtr

    n = len(classes)
    sizes = np.bincount(classes)[tested]
    sums = np.bincount(classes, scores.leads)[tested].astype(np.int64)
    smaller, distances, n_pairs = np.minimum(sizes, n - sizes), np.abs(sums), sizes * (n - sizes)
    if n <= MAX_EXACT_SAMPLES:
        return sums / n_pairs, _tied_tails(scores.pattern)[smaller, distances]
    variances = n_pairs * _sum_of_squares(scores, smaller) / (n * (n - 1))
    p = 2 * ndtr(-np.maximum(distances - 1, 0) / np.sqrt(variances))
    for size in np.unique(smaller[smaller <= MAX_EXACT_CLASS]).tolist():
        own = smaller == size
        p[own] = 2 * _untied_tail(size, n - size)[(n_pairs[own] - distances[own] + 1) // 2]
    return sums / n_pairs, p.clip(SMALLEST_P, 1)


def spearman_test(scores: Ranking, trait: Ranking) -> tuple[float, float]:
    """Spearman's correlation and its p-value.

    >>> spearman_test(ranked(np.arange(5.0)), ranked(-np.arange(5.0))) == (-1, 2 / 120)
    True
    """
    from scipy.special import gammaln, stdtr

    n = len(trait.leads)
    ours, theirs = scores.leads.astype(np.float64), trait.leads.astype(np.float64)
    product = ours @ theirs
    rho = float(product / np.sqrt((ours @ ours) * (theirs @ theirs)))
    if n <= MAX_PERMUTED_SAMPLES:
        null = _permuted_products(scores.pattern, trait.pattern)
        n_as_far = len(null) - int(np.searchsorted(null, abs(product)))
        is_drawn = n > MAX_ENUMERATED_SAMPLES
        return rho, (n_as_far + is_drawn) / (len(null) + is_drawn)
    r_squared = product**2 / (_sum_of_squares(scores, n * trait.share_untied) * (theirs @ theirs))
    p = 2 * stdtr(n - 2, -np.sqrt(r_squared * (n - 2) / np.maximum(1 - r_squared, 1e-15)))
    # No outcome is rarer than one arrangement of the trait, whatever Student's t says.
    rarest = np.exp(gammaln(trait.ties + 1).sum() - gammaln(n + 1))
    return rho, float(max(p, rarest, SMALLEST_P))


def _sum_of_squares(scores: Ranking, n_apart: Ints | float) -> Floats:
    """That of the leads, for a trait that sets ``n_apart`` samples apart from the rest.

    Where both are mostly tied, a few samples decide the test and its tails are far from normal.
    Taking the scores as untied then keeps p on the safe side.
    """
    n = float(len(scores.leads))
    tied = (scores.ties.astype(np.float64) ** 3).sum()
    return (n**3 - np.where(n_apart * scores.share_untied < _MIN_UNTIED, n, tied)) / 3


@lru_cache(maxsize=32)
def _tied_tails(leads: tuple[int, ...]) -> Floats:
    """By size and distance, the share of subsets whose leads sum to at least so far from 0."""
    reach = sum(lead for lead in leads if lead > 0)
    ways = np.zeros((len(leads) // 2 + 1, 2 * reach + 1))
    ways[0, reach] = 1
    for lead in leads:
        ways[1:] += np.roll(ways[:-1], lead, axis=1)
    by_distance = ways[:, reach:].copy()
    by_distance[:, 1:] += ways[:, :reach][:, ::-1]
    tails = np.cumsum(by_distance[:, ::-1], axis=1)[:, ::-1]
    return tails / tails[:, :1]


@lru_cache(maxsize=2 * MAX_EXACT_CLASS)
def _untied_tail(size: int, n_others: int) -> Floats:
    """The distribution function of Mann and Whitney's U to its middle, by Gaussian binomials."""
    length = size * n_others // 2 + 2
    chances = np.zeros(length)
    chances[0] = 1
    for step in range(1, size + 1):
        shift = n_others + step
        chances[shift:] -= chances[: max(length - shift, 0)]
        strided = np.pad(chances, (0, -length % step)).reshape(-1, step)
        chances = strided.cumsum(axis=0).ravel()[:length] * (step / shift)
    return chances.cumsum()


@lru_cache(maxsize=16)
def _permuted_products(ours: tuple[int, ...], theirs: tuple[int, ...]) -> Floats:
    return np.sort(np.abs(_arrangements(theirs) @ np.array(ours, np.float32))).astype(np.float64)


@lru_cache(maxsize=1)
def _arrangements(leads: tuple[int, ...]) -> NDArray[np.float32]:
    """Single precision holds these small whole numbers, and their products, exactly."""
    if len(leads) <= MAX_ENUMERATED_SAMPLES:
        return np.array(list(permutations(leads)), np.float32)
    copies = np.tile(np.array(leads, np.float32), (_PERMUTATIONS, 1))
    return np.random.default_rng(0).permuted(copies, axis=1)


def q_values(p: Floats, n_tests: int | None = None) -> Floats:
    """Benjamini and Hochberg's. Importing SciPy's takes longer than testing 15,000 genes does.

    With ``n_tests``, ``p`` holds only the lowest values of so many. A result is then exact if it is
    below all those that were left out.
    """
    falling, q = np.argsort(-p), np.empty(len(p))
    q[falling] = np.minimum.accumulate(p[falling] * (n_tests or len(p)) / np.arange(len(p), 0, -1))
    return np.minimum(q, 1)


def shortened(number: float) -> float:
    """Six digits are all that a table needs."""
    return float(f"{number:.6g}")
