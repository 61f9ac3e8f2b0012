"""`discover` as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, BiclusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from ordomics.biclusters.discover.discover import discover
from ordomics.prepare.settings import Normalize


class OPSMBiclustering(BiclusterMixin, BaseEstimator):
    """Significant, distinct order-preserving biclusters, as `discover` finds them.

    The rows of ``X`` follow orders of its columns, so genes go in rows. NaN is a missing cell.

    Parameters
    ----------
    top : int, optional
        The most biclusters to report. Their number is otherwise decided by the data.
    mirror : bool
        A row that follows the reversed order counts too.
    normalize : {'auto', 'none', 'counts'}
        With 'auto', raw counts are normalised for library size and other values are left as they
        are. 'counts' normalises any matrix, and 'none' takes the numbers as given.
    threads : int, optional
        All cores by default. The result does not depend on it.
    random_state : int, RandomState or None
        The seed of the search.

    Attributes
    ----------
    rows_ : ndarray of bool, biclusters x rows
        Whether the row is one of the bicluster's `genes`.
    columns_ : ndarray of bool, biclusters x columns
        Whether the column is one of its `conditions`.
    near_ : ndarray of bool, biclusters x rows
        The part of `rows_` that is outside the exact core, and follows the order up to noise.
    mirrored_ : ndarray of bool, biclusters x rows
        The part of `rows_` that falls.
    orders_ : list of ndarray
        For each bicluster, the positions of its conditions, from lowest to highest.
    log10_p_ : ndarray
        The logarithm of each bicluster's p-value. The best bicluster comes first.
    stability_ : ndarray
        From 0 to 1: how well each is found again when some of the columns are left out.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> X[:15, :10] = np.sort(X[:15, :10])
    >>> OPSMBiclustering().fit(X).get_shape(0)
    (15, 10)
    """

    def __init__(
        self,
        *,
        top: int | None = None,
        mirror: bool = True,
        normalize: Normalize = "auto",
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.top = top
        self.mirror = mirror
        self.normalize = normalize
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the biclusters of ``X``, which is genes x conditions. ``y`` is ignored."""
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        found = list(
            discover(
                X,
                top=self.top,
                mirror=self.mirror,
                normalize=self.normalize,
                threads=self.threads,
                seed=seed,
            )
        )
        n_rows, n_cols = X.shape
        self.rows_ = _indicators([each.genes for each in found], n_rows)
        self.near_ = _indicators([each.near for each in found], n_rows)
        self.mirrored_ = _indicators([each.falling for each in found], n_rows)
        self.columns_ = _indicators([each.conditions for each in found], n_cols)
        self.orders_ = [np.array(each.conditions, np.int64) for each in found]
        self.log10_p_ = np.array([each.log10_p for each in found])
        self.stability_ = np.array([each.stability for each in found], np.float64)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _indicators(lists: Sequence[Sequence[str]], size: int) -> NDArray[np.bool_]:
    """An array's rows and columns are named by their positions."""
    indicators = np.zeros((len(lists), size), bool)
    for line, names in zip(indicators, lists, strict=True):
        line[np.array(names, np.int64)] = True
    return indicators
