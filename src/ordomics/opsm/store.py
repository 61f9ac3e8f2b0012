"""The tables of a result: ``biclusters.parquet``, ``biclusters.tsv`` and ``counts.tsv``.

``biclusters.parquet`` is a folder of parts with every bicluster, and ``biclusters.tsv`` has the
best ones for a spreadsheet. `write_table` writes both from a table that is complete in memory.
`OrderWriter` writes them from the stream of an exact search, which may be larger than memory.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.arrays import Floats
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import name_lists, number_array, text_array
from ordomics.io.tsv import list_cell, write_tsv
from ordomics.opsm.kernels.found import Followers, Found, Ints, join_found, offsets
from ordomics.opsm.kernels.ranks import Indices
from ordomics.opsm.null.scorer import Scorer
from ordomics.opsm.parallel.deadline import check_time
from ordomics.opsm.parallel.executor import Executor
from ordomics.report.mining import MAX_SHOWN
from ordomics.results.bicluster import Bicluster
from ordomics.results.folder import StagingFolder

BICLUSTERS = "biclusters.parquet"
LEADING = "biclusters.tsv"
COUNTS = "counts.tsv"
GENES = "genes.tsv"
GENE_COLUMNS = ("bicluster", "gene", "symbol", "direction", "exact", "fit")

RANKING_KEYS = ["log10_p", "n_cols", "n_rows", "id"]
"""The columns that `best_first` takes."""

MAX_LEADING = 10_000
"""The most biclusters in ``biclusters.tsv``."""
_MAX_NAMES_AT_ONCE = 2_000_000
_FIELDS = [field.name for field in fields(Bicluster)]


def write_table(folder: Path, table: pa.Table) -> list[Bicluster]:
    """Write a complete, ranked table of biclusters, and return the first ones for the report.

    The table needs ``id`` (1, 2, ... from the best), ``n_rows``, ``n_cols``, ``log10_p``,
    ``columns``, ``rows`` and ``mirrored``, and may have any other columns of numbers, text or
    lists. Both files get them all, but the spreadsheet leaves out ``log10_p_uniform``. Those that
    are fields of `Bicluster` are read back into it.
    """
    (folder / BICLUSTERS).mkdir(exist_ok=True)
    _write_part(path := folder / BICLUSTERS / _part_name(0), table)
    # Plain text, as it is read back, becomes Python strings faster than Arrow's dictionaries do.
    best = read_part(path).slice(0, MAX_LEADING).to_pylist()
    _write_spreadsheet(folder / LEADING, table.column_names, best)
    return [_as_bicluster(each) for each in best[:MAX_SHOWN]]


class _Scored(NamedTuple):
    found: Found
    ids: Indices
    log10_p: Floats

    def best(self, count: int) -> "_Scored":
        picks = best_first(self.log10_p, self.found.n_cols, self.found.n_rows, self.ids, count)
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


def best_first(log10_p: Floats, n_cols: Ints, n_rows: Ints, ids: Indices, count: int) -> Indices:
    """The positions of the best: lowest ``log10_p``, then most columns, most rows, lowest id."""
    picks = np.arange(len(ids))
    if len(ids) > count:
        picks = np.flatnonzero(log10_p <= np.partition(log10_p, count)[count])
    ranking = np.lexsort((ids[picks], -n_rows[picks], -n_cols[picks], log10_p[picks]))
    return picks[ranking[:count]]


_Lists = dict[str, tuple[int, Any, Ints]]
"""For each list of names: its axis, the positions end to end, and the lists' lengths."""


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
                yield folder / _part_name(part), first_id, found
                first_id += found.size

        def write_part(task: tuple[Path, int, Found]) -> tuple[int, _Scored]:
            path, first_id, found = task
            scored = self._scored(found, first_id)
            if not path.exists():  # A resumed run has some already.
                unfinished = staging.scratch / path.name
                _write_part(unfinished, self._table(scored))
                unfinished.replace(path)
                # Only a new part checks the time, so that every resumed run gets further.
                if first_id + found.size <= size:
                    check_time()
            return found.size, scored.best(MAX_LEADING)

        folder.mkdir(exist_ok=True)
        executor.progress.start("Writing")
        parts = executor.map(write_part, numbered())
        n_written, best = next(parts)
        for n_more, more in parts:
            executor.progress.advance(n_written / size)
            n_written, best = n_more, best.joined(more).best(MAX_LEADING)

        records = self._records(best)
        shown = list(islice(records, MAX_SHOWN))
        names = [*self._by_length, *self._lists(best.between(0, 0))]
        _write_spreadsheet(staging.files / LEADING, names, chain(shown, records))
        return [_as_bicluster(each) for each in shown]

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


def _part_name(number: int) -> str:
    return f"part-{number:06d}.parquet"


def _write_part(path: Path, table: pa.Table) -> None:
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


def _write_spreadsheet(
    path: Path, names: Sequence[str], records: Iterable[Mapping[str, Any]]
) -> None:
    """The numbers that rank a bicluster come first, and then the other ``names``."""

    def cell(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        is_text = not value or isinstance(value[0], str)
        return list_cell(value if is_text else list(map(str, value)), BICLUSTERS)

    header = ["id", "n_rows", "n_cols", "log10_p"]
    header += [name for name in names if name not in (*header, "log10_p_uniform")]
    write_tsv(path, header, ([cell(each[name]) for name in header] for each in records))


def stored_parts(folder: Path) -> list[Path]:
    """List the parts of ``biclusters.parquet`` by rising id."""
    return sorted(folder.glob("part-*.parquet"))


def read_part(path: Path, columns: list[str] | None = None) -> pa.Table:
    """Read one part, or these columns of it."""
    with pq.ParquetFile(path) as file:
        return file.read(columns)


def read_members(folder: Path) -> list[Bicluster]:
    """Read a result's biclusters without their ``conditions``, which may be 50,000 cells each."""
    tables = map(read_part, stored_parts(folder / BICLUSTERS))
    return [
        each
        for table in tables
        for each in as_biclusters(
            table.select([n for n in table.column_names if n != "conditions"])
        )
    ]


def migrate_discovered(table: pa.Table) -> pa.Table:
    """Give a table that `discover` stored in format 1 the columns of format 2."""
    found = as_biclusters(table)
    genes = pa.array([each.genes for each in found], pa.list_(pa.string()))
    n_genes = pa.array([len(each.genes) for each in found], pa.int64())
    return (
        table.add_column(1, "n_genes", n_genes)
        .add_column(4, "genes", genes)
        .add_column(5, "conditions", table["columns"])
        .append_column("stability", pa.nulls(len(table), pa.float64()))
    )


def as_biclusters(table: pa.Table, matrix: Matrix | None = None) -> list[Bicluster]:
    """Make a `Bicluster` of each line of a part."""
    names = [name for name in _FIELDS if name in table.column_names]
    return [_as_bicluster(record, matrix) for record in table.select(names).to_pylist()]


def _as_bicluster(record: Mapping[str, Any], matrix: Matrix | None = None) -> Bicluster:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in record.items()
        if name in _FIELDS
    }
    return Bicluster(**values, matrix=matrix)


def write_counts(path: Path, counts: Mapping[tuple[int, int], int]) -> None:
    """Write the number of biclusters of each (rows, columns)."""
    rows = ((*shape, count) for shape, count in sorted(counts.items()))
    write_tsv(path, ["n_rows", "n_cols", "count"], rows)


def read_counts(path: Path) -> dict[tuple[int, int], int]:
    """Read what `write_counts` wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        lines = csv.DictReader(file, delimiter="\t")
        return {(int(line["n_rows"]), int(line["n_cols"])): int(line["count"]) for line in lines}
