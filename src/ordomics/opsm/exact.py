"""The exact searches, from a matrix's values to results in compact form."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import LimitError
from ordomics.opsm.anchors import whole_cast
from ordomics.opsm.group_search import GroupSearch, top_groups
from ordomics.opsm.kernels.followers import Followers
from ordomics.opsm.kernels.found import Found
from ordomics.opsm.kernels.order_walk import KINDS, Rules
from ordomics.opsm.kernels.ranks import rank_rows
from ordomics.opsm.null.model import NullModel
from ordomics.opsm.order_search import choose_search
from ordomics.opsm.runner import Runner
from ordomics.opsm.settings import Groups, Steps, Thresholds
from ordomics.opsm.units import Outcome, Search, Unit
from ordomics.progress import Progress

MOST_COLUMNS = 4096

Take = Callable[[Unit, Found], None]


class _Counted:
    """A group search whose threads also count the rows that follow each order."""

    def __init__(self, search: Search, followers: Followers) -> None:
        self._search, self._followers = search, followers

    def units(self) -> list[Unit]:
        return self._search.units()

    def run(self, unit: Unit) -> Outcome:
        found, rest = self._search.run(unit)
        return Outcome(self._followers.counted(found), rest)


def check_width(n_cols: int) -> None:
    if n_cols > MOST_COLUMNS:
        raise LimitError(
            f"the matrix has {n_cols:,} columns, and mining takes at most {MOST_COLUMNS:,}. "
            "If its genes are in columns, add --samples-in-rows."
        )


class Miner:
    def __init__(
        self, values: NDArray[np.float64], steps: Steps, runner: Runner, gene: int | None = None
    ) -> None:
        """With ``gene``, only results that hold that row are found."""
        if steps.missing == "zero":
            values = np.where(np.isnan(values), 0.0, values)
        self.values, self._mirror, self._runner = values, steps.mirror, runner
        self._ranks = rank_rows(
            values, min_gap=steps.min_gap, break_ties=steps.ties == "break", mirror=steps.mirror
        )
        self._cast = whole_cast(self._ranks, mirror=steps.mirror, lead=gene)

    @functools.cached_property
    def followers(self) -> Followers:
        return Followers(self._ranks, mirror=self._mirror)

    def mine(self, wanted: Thresholds, take: Take, *, keep_orders: bool) -> None:
        longest = int(self._ranks.longest().max(initial=0))
        if wanted.min_cols > longest or wanted.min_rows > len(self.values):
            return
        rules = Rules(
            KINDS[wanted.kind],
            wanted.min_rows,
            wanted.min_cols,
            max_cols=min(wanted.max_cols or longest, longest),
            anchored=False,
            one_way=False,
            keep_orders=keep_orders,
        )
        self._runner.progress.start("Searching")
        self._runner.search(choose_search(self._cast, rules), take)

    def deep(self, wanted: Groups, take: Take) -> None:
        if wanted.top is not None:
            best = top_groups(self._cast, self._runner, size=wanted.rows, top=wanted.top)
            take(Unit((), ()), self.followers.counted(best))
        elif wanted.min_cols is not None and wanted.min_cols <= self._ranks.n_cols:
            cast = self._cast.reaching(wanted.min_cols)
            search = GroupSearch(cast, size=wanted.rows, min_cols=wanted.min_cols)
            self._runner.progress.start("Searching")
            self._runner.search(_Counted(search, self.followers), take)


@functools.cache
def load_kernels() -> None:
    """Use every kernel once, so that compiling is paid in one go and is no part of a search."""
    miner = Miner(np.arange(4.0).reshape(2, 2), Steps(), Runner(1, Progress()))

    def take(unit: Unit, found: Found) -> None:
        miner.followers.members(found)
        NullModel(miner.values, mirror=False).log_bound(found)

    miner.mine(Thresholds(2, 2), take, keep_orders=True)
    miner.deep(Groups(min_cols=2), take)
