"""One bicluster, by the names of its rows and columns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bicluster:
    """An order of columns (conditions) with all the rows (genes) that follow it.

    Attributes
    ----------
    id : int
        Its number in the result, from 1.
    columns : tuple of str
        The columns, in rising order.
    rows : tuple of str
        Every row that follows the order exactly, in the matrix's order.
    mirrored : tuple of str
        The part of `rows` that falls.
    log10_p : float
        The logarithm of its p-value, corrected for the search. 0 means no evidence.
    group : tuple of str
        From `deep`: the part of `rows` whose longest shared order this is.
    near : tuple of str
        From `discover`: other rows, which follow the order but for a few cells.
    near_mirrored : tuple of str
        The part of `near` that falls.

    Examples
    --------
    >>> import ordomics
    >>> [found] = ordomics.mine([[1, 3, 2], [9, 4, 6]], min_rows=2, min_cols=3, mirror=True)
    >>> found.columns, found.rows, found.mirrored
    (('0', '2', '1'), ('0', '1'), ('1',))
    """

    id: int
    columns: tuple[str, ...]
    rows: tuple[str, ...]
    mirrored: tuple[str, ...]
    log10_p: float
    group: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    near_mirrored: tuple[str, ...] = ()
