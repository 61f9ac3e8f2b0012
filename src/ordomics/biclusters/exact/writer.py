"""Writes the tables of an exact search from its stream of orders, which may exceed memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ordomics.arrays import Floats
from ordomics.biclusters.null.scorer import Scorer
from ordomics.biclusters.store import (
    BICLUSTERS,
    LEADING,
    MAX_LEADING,
    as_bicluster,
    best_first,
    best_unranked,
    part_name,
    write_part,
    write_spreadsheet,
)
from ordomics.engine.deadline import check_time
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import Followers, Found, Ints, join_found, offsets
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import name_lists, number_array, text_array
from ordomics.report.mining import MAX_SHOWN
from ordomics.results.bicluster import Bicluster
from ordomics.results.folder import StagingFolder

_MAX_NAMES_AT_ONCE = 2_000_000
_Lists = dict[str, tuple[int, Any, Ints]]
"""For each list of names: its axis, the positions end to end, and the lists' lengths."""


class _Scored(NamedTuple):
    found: Found
    ids: Indices
    log10_p: Floats

    def best(self, pick: Callable[..., Indices] = best_unranked) -> "_Scored":
        picks = pick(self.log10_p, self.found.n_cols, self.found.n_rows, self.ids, MAX_LEADING)
        return _Scored(self.found.take(picks), self.ids[picks], self.log10_p[picks])

    def joined(self, other: "_Scored") -> "_Scored":
        found = join_found([self.found, other.found])
        return _Scored(
            found, np.append(self.ids, other.ids), np.append(self.log10_p, other.log10_p)
        )

    def between(self, first: int, last: int) -> "_Scored":
        return _Scored(
            self.found.between(first, last), self.ids[first:last], self.log10_p[first:last]
        )


class OrderWriter:
    """Turns orders into biclusters: it finds their rows, scores them and spells out their names."""

    def __init__(
        self,
        matrix: Matrix,
        followers: Followers,
        scorer: Scorer,
        by_length: Mapping[str, np.ndarray],
    ) -> None:
        """``by_length`` has further columns, whose values are indexed by an order's length."""
        self._followers, self._scorer, self._by_length = followers, scorer, by_length
        self._names = [np.array(names, object) for names in (matrix.rows, matrix.columns)]
        self._texts = [text_array(names) for names in (matrix.rows, matrix.columns)]

    def write(
        self, staging: StagingFolder, batches: Iterable[Found], size: int, executor: Executor
    ) -> list[Bicluster]:
        """Write ``size`` orders, and return the best biclusters for the report.

        Each batch becomes one part. There must be one at least, so that the columns are known.
        """
        folder = staging.files / BICLUSTERS

        def numbered() -> Iterator[tuple[Path, int, Found]]:
            first_id = 1
            for part, found in enumerate(batches):
                yield folder / part_name(part), first_id, found
                first_id += found.size

        def write_batch(task: tuple[Path, int, Found]) -> tuple[int, _Scored]:
            path, first_id, found = task
            scored = self._scored(found, first_id)
            if not path.exists():  # A resumed run has some already.
                unfinished = staging.scratch / path.name
                write_part(unfinished, self._table(scored))
                unfinished.replace(path)
                # Only a new part checks the time, so that every resumed run gets further.
                if first_id + found.size <= size:
                    check_time()
            return found.size, scored.best()

        folder.mkdir(exist_ok=True)
        executor.progress.start("Writing")
        parts = executor.map(write_batch, numbered())
        n_written, best = next(parts)
        for n_more, more in parts:
            executor.progress.advance(n_written / size)
            n_written, best = n_more, best.joined(more).best()

        records = self._records(best.best(best_first))
        shown = list(islice(records, MAX_SHOWN))
        names = [*self._by_length, *self._lists(best.between(0, 0))]
        write_spreadsheet(staging.files / LEADING, names, chain(shown, records))
        return [as_bicluster(each) for each in shown]

    def _scored(self, found: Found, first_id: int) -> _Scored:
        return _Scored(found, first_id + np.arange(found.size), self._scorer.log10_p(found))

    def _records(self, scored: _Scored) -> Iterator[dict[str, Any]]:
        """Spell out a few biclusters at a time, since one may have thousands of rows."""
        step = _MAX_NAMES_AT_ONCE // int(scored.found.n_rows.max(initial=1)) + 1
        for first in range(0, scored.found.size, step):
            part = scored.between(first, first + step)
            columns: dict[str, Iterable[Any]] = {
                "id": part.ids.tolist(),
                "n_rows": part.found.n_rows.tolist(),
                "n_cols": part.found.n_cols.tolist(),
                "log10_p": part.log10_p.tolist(),
                **{name: at[part.found.n_cols].tolist() for name, at in self._by_length.items()},
            }
            for name, (axis, picks, lengths) in self._lists(part).items():
                columns[name] = _split(self._names[axis][picks].tolist(), lengths)
            for cells in zip(*columns.values(), strict=True):
                yield dict(zip(columns, cells, strict=True))

    def _lists(self, scored: _Scored) -> _Lists:
        found, members = scored.found, self._followers.members(scored.found)
        lists: _Lists = {
            "columns": (1, members.columns, found.n_cols),
            "rows": (0, members.rows, found.n_rows),
            "mirrored": (0, members.mirrored, members.n_mirrored),
        }
        if group_size := found.groups.shape[1]:
            lists["group"] = (0, members.groups, np.full(found.size, group_size, np.int32))
        return lists

    def _table(self, scored: _Scored) -> pa.Table:
        found = scored.found
        lists = {
            name: name_lists(self._texts[axis], picks, lengths)
            for name, (axis, picks, lengths) in self._lists(scored).items()
        }
        columns = {
            "id": number_array(scored.ids),
            "n_rows": number_array(found.n_rows.astype(np.int64)),
            "n_cols": number_array(found.n_cols.astype(np.int64)),
            **lists,
            "log10_p": number_array(scored.log10_p),
            "log10_p_uniform": number_array(self._scorer.log10_p_uniform(found)),
            **{name: number_array(at[found.n_cols]) for name, at in self._by_length.items()},
        }
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))


def _split(names: list[str], lengths: Ints) -> Iterator[list[str]]:
    edges = offsets(lengths).tolist()
    return (names[start:end] for start, end in pairwise(edges))
