"""Thresholds that finish, for the user of a search that is too large.

A `Beam` finds some shapes that biclusters really have, with about as many rows as their length
allows. Searches for those are the cheapest that find anything. They are counted, and then loosened
while they stay cheap. All of that is bounded by work, so a busy machine gives the same advice.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ordomics.biclusters.exact.anchors import PairScan
from ordomics.biclusters.exact.beam import NARROW, Beam
from ordomics.biclusters.exact.forecast import count_within
from ordomics.biclusters.exact.miner import MAX_SCAN_WORK, Miner
from ordomics.biclusters.settings import Groups, Query
from ordomics.engine.executor import Executor
from ordomics.errors import OutOfTimeError
from ordomics.options import option

# Work is in vector operations, as in a forecast.
_BEAM_WORK = 1e9
_TRIAL_WORK = 1e9
_LOOSENING_WORK = 5e8
_LAST_TRIAL_WORK = 3e10

_TOP = 10
_FEW_ROWS = 5
_LOOSENINGS = 3

Shape = tuple[int, int]
"""The least rows and columns."""


def advise(miner: Miner, query: Query, max_results: float, threads: int) -> str:
    """Tell the user of a search that is too large what to ask for instead."""
    if isinstance(query, Groups) and query.top is not None:
        return f"Lower {option('top' if query.top > max_results else 'rows')}."
    found: dict[str, None] = {}
    with suppress(OutOfTimeError):
        for advice in _Adviser(miner, query, max_results, threads).advice():
            found[advice] = None
    remedies = [f"These finish: {'; '.join(found)}."] if found else []
    if isinstance(query, Groups):
        top = option("top", int(min(_TOP, max_results)))
        remedies.append(f"{top} in place of {option('min_cols')} keeps only the longest.")
    elif count := int(min(_TOP, max_results / max(miner.longest - 1, 1))):
        remedies.append(f"{option('top', count)} alone gives the best of each length.")
    others = [option("top_variable")]
    if not miner.subset.has_required_gene:
        others.append(option("gene"))
    if max_results < math.inf and not isinstance(query, Groups):
        others.append(option("count", True))
    return " ".join([*remedies, f"{' or '.join(others)} can help too."])


class _Adviser:
    """Finds other thresholds by trial. Each that it names was counted, and has results."""

    def __init__(self, miner: Miner, query: Query, max_results: float, threads: int) -> None:
        self._miner, self._query = miner, query
        self._max_results, self._threads = max_results, threads
        self._min_rows = query.rows if isinstance(query, Groups) else query.min_rows
        self._min_cols = query.min_cols or 2
        self._max_cols = min(getattr(query, "max_cols", None) or miner.longest, miner.longest)
        executor, self._best_pair = Executor(threads), miner.best_pair
        if (
            self._best_pair is None
            and (scan := PairScan(miner.subset)).cost().work <= MAX_SCAN_WORK
        ):
            self._best_pair = scan.statistics(executor).best_pair
        longest = miner.longest if self._best_pair is None else int(self._best_pair.max())
        max_cols = max(min(self._max_cols, longest), 2)
        beam = Beam(miner.subset, executor, size=NARROW.width)
        beam.explore(NARROW, max_cols, self._best_pair, _BEAM_WORK)
        self._most_rows = {n: beam.most_rows(n) for n in range(2, max_cols + 1)}

    def advice(self) -> Iterator[str]:
        """Name thresholds with few rows and many columns, and thresholds with many rows."""
        if long := self._first_to_finish(self._long_shapes(), by_rows=False):
            yield long
        if not isinstance(self._query, Groups):
            if tall := self._first_to_finish(self._tall_shapes(), by_rows=True):
                yield tall
            elif not long and self._most_rows[2]:
                yield from filter(None, [self._trial((self._most_rows[2], 2), _LAST_TRIAL_WORK)])

    def _long_shapes(self) -> Iterator[Shape]:
        # One pair of rows can share millions of orders at any length, where three share few.
        if self._min_rows == 1:
            yield 1, self._max_cols
        # The groups of `deep` multiply with their size, so it may need smaller ones.
        least = max(self._min_rows, 2)
        for rows in [
            *range(least, max(least, _FEW_ROWS) + 1),
            *range(min(least - 1, _FEW_ROWS), 1, -1),
        ]:
            if lengths := [n for n, most in self._most_rows.items() if most >= rows]:
                yield rows, max(lengths)

    def _tall_shapes(self) -> Iterator[Shape]:
        """The length that was asked for, and then ever shorter ones, which cost less."""
        length = min(self._min_cols, max(self._most_rows))
        while length >= 2:
            if self._most_rows[length]:
                yield self._most_rows[length], length
            length = min(length - 1, 3 * length // 4 + 1)

    def _first_to_finish(self, shapes: Iterable[Shape], *, by_rows: bool) -> str:
        for rows, cols in shapes:
            if advice := self._trial((rows, cols), _TRIAL_WORK):
                for _ in range(_LOOSENINGS):
                    counted = rows, cols
                    if by_rows:
                        rows = max(4 * rows // 5, min(rows, self._min_rows))
                    else:
                        cols = max(9 * cols // 10, min(cols, self._min_cols))
                    if (rows, cols) == counted:
                        break
                    if not (looser := self._trial((rows, cols), _LOOSENING_WORK)):
                        break
                    advice = looser
                return advice
        return ""

    def _trial(self, shape: Shape, max_work: float) -> str:
        """Count one search. Give its options, or "" if it is too large or finds nothing."""
        (rows, cols), subset = shape, self._miner.subset
        if isinstance(self._query, Groups):
            query: Query = replace(self._query, rows=rows, min_cols=cols)
        else:
            query = replace(self._query, min_rows=rows, min_cols=cols)
        if rows > 1 and self._best_pair is not None:
            subset = subset.among(self._best_pair >= cols)
        tally = count_within(self._miner, query, subset, self._threads, max_work, self._max_results)
        return f"{query.as_options()} (biclusters: {tally.size:,})" if tally and tally.size else ""
