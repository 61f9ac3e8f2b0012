"""Which rows of the matrix a bicluster's figures draw, and in what role."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.results.bicluster import Bicluster

Positions = NDArray[np.intp]

MOST_ROWS_DRAWN = 100
_MOST_CELLS_DRAWN = 20_000
_FEWEST_PER_ROLE = 5
_FEWEST_OTHERS, _MOST_OTHERS = 8, 20


class Block(NamedTuple):
    """The rows that have one role, such as "mirrored", in the matrix's order."""

    role: str
    rows: Positions
    drawn: Positions


class Excerpt(NamedTuple):
    """A bicluster by position in the matrix, with some rows from outside it for comparison."""

    columns: Positions
    blocks: list[Block]
    others: Positions


class Excerpts:
    """Takes excerpts from one matrix.

    Every sample is the start of one fixed shuffle of the rows. So no row is chosen for its looks,
    and biclusters that overlap draw the same cells, which a page then stores once.
    """

    def __init__(self, matrix: Matrix) -> None:
        n_rows, n_cols = matrix.shape
        self._row_at = dict(zip(matrix.rows, range(n_rows), strict=True))
        self._column_at = dict(zip(matrix.columns, range(n_cols), strict=True))
        self._lots = _scramble(np.arange(1, n_rows + 1, dtype=np.uint64))
        self._shuffled = np.argsort(self._lots)

    def of(self, bicluster: Bicluster, max_rows: int | None = None) -> Excerpt:
        columns = _positions(bicluster.columns, self._column_at, "column")
        if max_rows is None:
            max_rows = min(MOST_ROWS_DRAWN, _MOST_CELLS_DRAWN // len(columns))
        roles = _names_by_role(bicluster)
        quotas = _quotas({role: len(names) for role, names in roles.items()}, max_rows)
        blocks = []
        for role, names in roles.items():
            rows = _positions(names, self._row_at, "row")
            blocks.append(Block(role, rows, self._sample(rows, quotas[role])))
        return Excerpt(columns, blocks, self._others(blocks))

    def _sample(self, rows: Positions, size: int) -> Positions:
        if len(rows) <= size:
            return rows
        return np.sort(rows[self._lots[rows].argpartition(size)[:size]])

    def _others(self, blocks: Sequence[Block]) -> Positions:
        outside = np.ones(len(self._lots), dtype=bool)
        for block in blocks:
            outside[block.rows] = False
        size = min(max(sum(len(block.drawn) for block in blocks), _FEWEST_OTHERS), _MOST_OTHERS)
        candidates = self._shuffled[: size + sum(len(block.rows) for block in blocks)]
        return np.sort(candidates[outside[candidates]][:size])


def _scramble(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's mixing: unlike NumPy's generators, the same in every version, and no import."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


def _positions(names: Sequence[str], position_of: Mapping[str, int], axis: str) -> Positions:
    try:
        return np.fromiter(map(position_of.__getitem__, names), np.intp, len(names))
    except KeyError as error:
        raise InputError(
            f"The bicluster's {axis} {error} is not in the matrix. Give the matrix that was mined."
        ) from None


def _names_by_role(bicluster: Bicluster) -> dict[str, Sequence[str]]:
    """Each row once, under the keys of ``look.ROLES``. Empty roles are left out."""
    group_rising = _without(bicluster.group, bicluster.mirrored)
    roles = {
        "group": group_rising,
        "group_mirrored": _without(bicluster.group, group_rising),
        "rising": _without(bicluster.rows, bicluster.mirrored + bicluster.group),
        "mirrored": _without(bicluster.mirrored, bicluster.group),
        "near": _without(bicluster.near, bicluster.near_mirrored),
        "near_mirrored": bicluster.near_mirrored,
    }
    return {role: names for role, names in roles.items() if names}


def _without(names: Sequence[str], unwanted: Sequence[str]) -> Sequence[str]:
    return list(filterfalse(set(unwanted).__contains__, names)) if names and unwanted else names


def _quotas(sizes: Mapping[str, int], max_rows: int) -> dict[str, int]:
    """Shares in proportion to size, but no role vanishes, and a group is drawn whole if it fits."""
    total = sum(sizes.values())
    return {
        role: max(
            max_rows if role.startswith("group") else max_rows * size // total, _FEWEST_PER_ROLE
        )
        for role, size in sizes.items()
    }
