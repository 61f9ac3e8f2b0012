"""The shape of an array, and its corners as users give them."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.errors import OptionError
from ordomics.options import option

Corners = Sequence[Sequence[float]] | Sequence[str] | np.ndarray

_MAX_SIDE = 200
_NUMBER = r"-?\d+(?:\.\d*)?"


class Grid(NamedTuple):
    """The rows and columns of an array of spots."""

    rows: int
    cols: int

    def __str__(self) -> str:
        return f"{self.rows}x{self.cols}"

    @property
    def size(self) -> int:
        return self.rows * self.cols

    @property
    def nodes(self) -> NDArray[np.int64]:
        """The (column, row) of each spot, from 0, row by row."""
        return np.indices(self).reshape(2, -1)[::-1].T

    @property
    def corner_spots(self) -> list[int]:
        """The indices of the four corner spots, clockwise from the top left."""
        return [0, self.cols - 1, self.size - 1, self.size - self.cols]

    @property
    def spot_names(self) -> list[str]:
        return [f"s{number:02}" for number in range(1, self.size + 1)]

    @property
    def well_names(self) -> list[str]:
        """A1, A2 and so on, row by row. After Z, the rows are AA, AB and so on."""
        rows = [first + last for first in ("", *ascii_uppercase) for last in ascii_uppercase]
        return [f"{row}{col + 1}" for row in rows[: self.rows] for col in range(self.cols)]


def parse_grid(grid: Any) -> Grid:
    """Read a grid from text or from a pair of numbers.

    >>> parse_grid("8x12"), parse_grid((6, 6))
    (Grid(rows=8, cols=12), Grid(rows=6, cols=6))
    """
    text = "x".join(map(str, grid)) if isinstance(grid, tuple | list) else str(grid)
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX*\u00d7]\s*(\d{1,9})\s*", text)
    if not found:
        raise OptionError(f"{option('grid')} must be rows x columns, such as 6x6, not {grid!r}.")
    shape = Grid(int(found[1]), int(found[2]))
    if shape.size < 2 or max(shape) > _MAX_SIDE:
        raise OptionError(
            f"{option('grid')} must have 2 spots or more, and at most {_MAX_SIDE} a side, "
            f"not {shape}."
        )
    return shape


def parse_corners(corners: Corners | None, name: str) -> Floats | None:
    """Read four (x, y) pairs, four texts ``X,Y``, or one text with them all.

    ``name`` is the option or column that held them, for the message.
    """
    if corners is None:
        return None
    text = " ".join(map(str, np.ravel(np.array(corners, dtype=object))))
    numbers = re.split(r"[\s,;]+", text.strip())
    if len(numbers) != 8 or not all(re.fullmatch(_NUMBER, each) for each in numbers):
        raise OptionError(
            f"{name} must be four points X,Y: the centres of the top left, top right, bottom "
            f"right and bottom left spots, not {text!r}."
        )
    return np.array(numbers, float).reshape(4, 2)


def parse_spots(spots: str | Sequence[int] | None, grid: Grid, name: str) -> list[int]:
    """The indices of spots that are given by their numbers.

    >>> parse_spots("1, 6", Grid(2, 3), "references"), parse_spots([2], Grid(2, 3), "references")
    ([0, 5], [1])
    """
    if spots is None:
        return []
    numbers = re.findall(r"[^\s,;]+", " ".join(map(str, np.ravel(spots))))
    if not all(re.fullmatch(r"\d{1,9}", each) and 0 < int(each) <= grid.size for each in numbers):
        raise OptionError(f"{name} must be numbers of spots, from 1 to {grid.size}, not {spots!r}.")
    return [int(each) - 1 for each in numbers]
