"""``biclusters.parquet``: written in parts as results stream by, and read back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.arrays import Floats
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import name_lists, number_array, text_array
from ordomics.opsm.kernels.followers import Followers
from ordomics.opsm.kernels.found import Found, Ints, join_found, offsets
from ordomics.opsm.kernels.ranks import Indices
from ordomics.opsm.null.scorer import Scorer
from ordomics.opsm.parallel.runner import Runner
from ordomics.results.bicluster import Bicluster

MOST_LEADING = 10_000
_MOST_LEADING_NAMES = 2_000_000


class Scored(NamedTuple):
    found: Found
    ids: Indices
    log10_p: Floats

    def best(self, count: int) -> "Scored":
        picks = best_first(self.log10_p, self.found.n_cols, self.found.n_rows, self.ids, count)
        return Scored(self.found.take(picks), self.ids[picks], self.log10_p[picks])

    def joined(self, other: "Scored") -> "Scored":
        found = join_found([self.found, other.found])
        return Scored(found, np.append(self.ids, other.ids), np.append(self.log10_p, other.log10_p))

    def between(self, first: int, last: int) -> "Scored":
        return Scored(
            self.found.between(first, last), self.ids[first:last], self.log10_p[first:last]
        )


def best_first(log10_p: Floats, n_cols: Ints, n_rows: Ints, ids: Indices, count: int) -> Indices:
    """The positions of the best: lowest ``log10_p``, then most columns, most rows, lowest id."""
    picks = np.arange(len(ids))
    if len(ids) > count:
        picks = np.flatnonzero(log10_p <= np.partition(log10_p, count)[count])
    ranking = np.lexsort((ids[picks], -n_rows[picks], -n_cols[picks], log10_p[picks]))
    return picks[ranking[:count]]


Lists = dict[str, tuple[int, Any, Ints]]
"""For each list of names: its axis, the positions end to end, and the lists' lengths."""


class Store:
    def __init__(
        self,
        matrix: Matrix,
        followers: Followers,
        scorer: Scorer,
        near: Mapping[str, Sequence[Indices]],
    ) -> None:
        """``near`` has further lists of rows, each with an item for every id."""
        self._followers, self._scorer, self._near = followers, scorer, near
        self._names = [np.array(names, object) for names in (matrix.rows, matrix.columns)]
        self._texts = [text_array(names) for names in (matrix.rows, matrix.columns)]

    def write(
        self, folder: Path, scratch: Path, batches: Iterable[Found], size: int, runner: Runner
    ) -> Scored:
        """Write one part for each batch, of which there is at least one. Returns the leading."""

        def numbered() -> Iterator[tuple[Path, int, Found]]:
            first_id = 1
            for part, found in enumerate(batches):
                yield folder / f"part-{part:06d}.parquet", first_id, found
                first_id += found.size

        def write_part(task: tuple[Path, int, Found]) -> tuple[int, Scored]:
            path, first_id, found = task
            scored = Scored(found, first_id + np.arange(found.size), self._scorer.log10_p(found))
            if not path.exists():  # A resumed run has some already.
                unfinished = scratch / path.name
                _write_table(unfinished, self._table(scored))
                unfinished.replace(path)
            return found.size, scored.best(MOST_LEADING)

        folder.mkdir(exist_ok=True)
        runner.progress.start("Writing")
        parts = runner.map(write_part, numbered())
        n_written, leading = next(parts)
        for n_more, best in parts:
            runner.progress.advance(n_written / size)
            n_written, leading = n_more, leading.joined(best).best(MOST_LEADING)
        return leading

    def spell_out(self, scored: Scored) -> Iterator[Bicluster]:
        """A few at a time, since one bicluster may have thousands of rows."""
        step = _MOST_LEADING_NAMES // int(scored.found.n_rows.max(initial=1)) + 1
        for first in range(0, scored.found.size, step):
            part = scored.between(first, first + step)
            lists = {
                name: _split(self._names[axis][picks].tolist(), lengths)
                for name, (axis, picks, lengths) in self._lists(part).items()
            }
            numbers = zip(part.ids.tolist(), part.log10_p.tolist(), strict=True)
            for number, log10_p in numbers:
                yield Bicluster(
                    id=number, log10_p=log10_p, **{name: next(each) for name, each in lists.items()}
                )

    def list_names(self, scored: Scored) -> list[str]:
        return list(self._lists(scored.between(0, 0)))

    def _lists(self, scored: Scored) -> Lists:
        found, members = scored.found, self._followers.members(scored.found)
        lists: Lists = {
            "columns": (1, members.columns, found.n_cols),
            "rows": (0, members.rows, found.n_rows),
            "mirrored": (0, members.mirrored, members.n_mirrored),
        }
        if group_size := found.groups.shape[1]:
            lists["group"] = (0, members.groups, np.full(found.size, group_size, np.int32))
        for name, by_id in self._near.items():
            rows = [by_id[number - 1] for number in scored.ids]
            picks = np.concatenate([np.empty(0, np.int32), *rows], dtype=np.int32)
            lists[name] = (0, picks, np.array(list(map(len, rows)), np.int32))
        return lists

    def _table(self, scored: Scored) -> pa.Table:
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
        }
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))


def _split(names: list[str], lengths: Ints) -> Iterator[tuple[str, ...]]:
    edges = offsets(lengths).tolist()
    return (tuple(names[start:end]) for start, end in pairwise(edges))


def _write_table(path: Path, table: pa.Table) -> None:
    pq.write_table(
        table,
        path,
        use_dictionary=[f"{f.name}.list.element" for f in table.schema if pa.types.is_list(f.type)],
        dictionary_pagesize_limit=2**30,
        write_statistics=["id", "n_rows", "n_cols", "log10_p"],
        write_batch_size=2**15,
        # Without Arrow's own schema, readers see plain lists of text and not dictionaries.
        store_schema=False,
    )


def stored_parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("part-*.parquet"))


def as_biclusters(table: pa.Table | pa.RecordBatch) -> list[Bicluster]:
    names = [field.name for field in fields(Bicluster) if field.name in table.schema.names]
    records: list[dict[str, Any]] = table.select(names).to_pylist()
    for record in records:
        record.update({name: tuple(v) for name, v in record.items() if isinstance(v, list)})
    return [Bicluster(**record) for record in records]
