"""What the tree walks share: where they start and stop, and where their results go."""

from typing import NamedTuple

import numpy as np

from ordomics.opsm.kernels.found import Found, empty_found
from ordomics.opsm.kernels.jit import inlined
from ordomics.opsm.kernels.ranks import Indices, Shorts


class Span(NamedTuple):
    """The walk from the node ``start`` on, until that path's item at a level reaches ``stop``."""

    start: Indices
    stop: Indices


RESULTS, CELLS, WORK = range(3)


class Output(NamedTuple):
    """Room for one unit's results, and its budget."""

    room: Found
    used: Indices
    """Indexed by ``RESULTS``, ``CELLS`` and ``WORK``."""
    budget: int

    def is_half_spent(self) -> bool:
        """Whether a new walk had better wait for a new output."""
        limits = (len(self.room.n_cols), len(self.room.columns), 2 * self.budget)
        return any(2 * used >= limit for used, limit in zip(self.used, limits, strict=True))

    def found(self) -> Found:
        size, room = self.used[RESULTS], self.room
        columns = room.columns[: self.used[CELLS]]
        return Found(room.n_rows[:size], room.n_cols[:size], columns, room.groups[:size])


def make_output(budget: int, size: int, n_cols: int, group_size: int = 0) -> Output:
    room = empty_found(size, 16 * size + 2 * n_cols, group_size)
    return Output(room, np.zeros(3, np.int64), budget)


@inlined
def is_spent(output: Output, longest: int) -> bool:
    """Whether the budget is used up, or the room for one more order of ``longest`` columns."""
    return (
        (output.used[WORK] >= output.budget)
        | (output.used[RESULTS] == len(output.room.n_cols))
        | (output.used[CELLS] + longest > len(output.room.columns))
    )


@inlined
def append_shape(output: Output, n_rows: int, n_cols: int) -> None:
    index = np.uint64(output.used[RESULTS])
    output.room.n_rows[index] = n_rows
    output.room.n_cols[index] = n_cols
    output.used[RESULTS] += 1


@inlined
def append_order(output: Output, order: Shorts, n_cols: int) -> None:
    first = output.used[CELLS]
    for position in range(n_cols):
        output.room.columns[np.uint64(first + position)] = order[position]
    output.used[CELLS] += n_cols
