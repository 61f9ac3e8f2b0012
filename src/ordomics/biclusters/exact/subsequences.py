"""All common subsequences of two sequences, through the matching matrix of Xue et al."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import OptionError

Item = TypeVar("Item", bound=Hashable)


def matching_matrix(first: Iterable[Item], second: Iterable[Item]) -> NDArray[np.bool_]:
    """Mark where the items of two sequences are equal.

    One match can follow another in a common subsequence when it lies below it and to its right.

    Parameters
    ----------
    first, second : iterable
        Two sequences of hashable items, such as the column orders of two genes. Items may repeat.

    Returns
    -------
    ndarray of bool
        Cell (i, j) says whether ``first[i]`` equals ``second[j]``.

    Examples
    --------
    >>> matching_matrix("ABC", "CAB").astype(int)
    array([[0, 1, 0],
           [0, 0, 1],
           [1, 0, 0]])
    """
    codes: dict[Item, int] = {}
    down, across = (
        np.array([codes.setdefault(item, len(codes)) for item in sequence], np.int64)
        for sequence in (first, second)
    )
    return down[:, None] == across


class _Matches:
    """The matching matrix, with the length of the longest chain from each cell on."""

    def __init__(self, first: Sequence[Item], second: Sequence[Item]) -> None:
        matrix = matching_matrix(first, second)
        self._first = first
        self._columns = [np.flatnonzero(row).tolist() for row in matrix]
        self.longest = np.zeros((len(first) + 1, len(second) + 1), np.int32)
        for row in reversed(range(len(first))):
            below = self.longest[row + 1]
            chains = np.maximum(below[:-1], (below[1:] + 1) * matrix[row])
            self.longest[row, :-1] = np.maximum.accumulate(chains[::-1])[::-1]

    def following(self, row: int, column: int) -> Iterator[tuple[int, int]]:
        """From this cell on, the first match of each item. Later ones would only repeat it."""
        seen = set()
        for lower in range(row, len(self._first)):
            columns, item = self._columns[lower], self._first[lower]
            if item not in seen and columns and columns[-1] >= column:
                seen.add(item)
                yield lower, columns[bisect_left(columns, column)]


def _check_length(min_length: int) -> None:
    if min_length < 1:
        raise OptionError(f"min_length must be at least 1, not {min_length}.")


def common_subsequences(
    first: Iterable[Item], second: Iterable[Item], *, min_length: int = 1
) -> Iterator[tuple[Item, ...]]:
    """List each distinct common subsequence of two sequences, once and lazily.

    No time is spent on branches that are too short.

    Parameters
    ----------
    first, second : iterable
        Two sequences of hashable items, such as the column orders of two genes. Items may repeat.
    min_length : int
        The least number of items in a subsequence.

    Returns
    -------
    iterator of tuple
        The subsequences, depth first, in the order of `first`.

    Raises
    ------
    OptionError
        `min_length` is below 1.

    Examples
    --------
    >>> ["".join(found) for found in common_subsequences("ABCD", "DABC", min_length=2)]
    ['AB', 'ABC', 'AC', 'BC']
    """
    _check_length(min_length)
    items = list(first)
    return _walk(items, _Matches(items, list(second)), min_length)


def _walk(items: list[Item], matches: _Matches, min_length: int) -> Iterator[tuple[Item, ...]]:
    path: list[Item] = []
    branches = [matches.following(0, 0)]
    while branches:
        del path[len(branches) - 1 :]
        for row, column in branches[-1]:
            if len(path) + 1 + matches.longest[row + 1, column + 1] >= min_length:
                path.append(items[row])
                if len(path) >= min_length:
                    yield tuple(path)
                branches.append(matches.following(row + 1, column + 1))
                break
        else:
            branches.pop()


def count_common_subsequences(
    first: Iterable[Item], second: Iterable[Item], *, min_length: int = 1
) -> int:
    """Count the distinct common subsequences of two sequences, without listing them.

    Parameters
    ----------
    first, second : iterable
        Two sequences of hashable items, such as the column orders of two genes. Items may repeat.
    min_length : int
        The least number of items in a subsequence.

    Returns
    -------
    int
        The exact number that `common_subsequences` would give.

    Raises
    ------
    OptionError
        `min_length` is below 1.

    Examples
    --------
    >>> count_common_subsequences("ABCDEF", "FABCDE")
    32
    >>> count_common_subsequences(range(100), range(100)) == 2**100 - 1
    True
    """
    _check_length(min_length)
    down, across = list(first), list(second)
    matches = _Matches(down, across)
    cells = [(-1, -1), *np.argwhere(matching_matrix(down, across)).tolist()]
    # Each match has a count of the ways to go on by at least 0, 1, ..., min_length more items.
    ways: dict[tuple[int, int], list[int]] = {}
    for row, column in reversed(cells):
        onward = [ways[cell] for cell in matches.following(row + 1, column + 1)]
        totals = [sum(each[more] for each in onward) for more in range(min_length)]
        ways[row, column] = [1 + totals[0], *totals]
    return ways[-1, -1][min_length]
