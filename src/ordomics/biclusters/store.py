"""The tables of a result: ``biclusters.parquet``, ``biclusters.tsv``, counts and members.

``biclusters.parquet`` is a folder of parts with every bicluster, and ``biclusters.tsv`` has the
best ones for a spreadsheet. `write_table` writes both from a table that is complete in memory.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.arrays import Floats
from ordomics.engine.kernels.found import Ints
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.io.tsv import list_cell, read_tsv, write_tsv
from ordomics.report.mining import MAX_SHOWN
from ordomics.results.bicluster import GENE_COLUMNS, Bicluster

if TYPE_CHECKING:
    import pandas as pd

BICLUSTERS = "biclusters.parquet"
LEADING = "biclusters.tsv"
COUNTS = "counts.tsv"
GMT = "biclusters.gmt"

RANKING_KEYS = ["log10_p", "n_cols", "n_rows", "id"]
"""The columns that `best_first` takes."""

MAX_LEADING = 10_000
"""The most biclusters in ``biclusters.tsv``."""
_FIELDS = [field.name for field in fields(Bicluster)]
_SEPARATORS = re.compile(r"[\t\r\n]+")


def write_table(folder: Path, table: pa.Table) -> list[Bicluster]:
    """Write a complete, ranked table of biclusters, and return the first ones for the report.

    The table needs ``id`` (1, 2, ... from the best), ``n_rows``, ``n_cols``, ``log10_p``,
    ``columns``, ``rows`` and ``mirrored``, and may have any other columns of numbers, text or
    lists. Both files get them all, but the spreadsheet leaves out ``log10_p_uniform``. Those that
    are fields of `Bicluster` are read back into it.
    """
    (folder / BICLUSTERS).mkdir(exist_ok=True)
    write_part(path := folder / BICLUSTERS / part_name(0), table)
    # Plain text, as it is read back, becomes Python strings faster than Arrow's dictionaries do.
    best = read_part(path).slice(0, MAX_LEADING).to_pylist()
    write_spreadsheet(folder / LEADING, table.column_names, best)
    return [as_bicluster(each) for each in best[:MAX_SHOWN]]


def best_first(log10_p: Floats, n_cols: Ints, n_rows: Ints, ids: Indices, count: int) -> Indices:
    """The positions of the best: lowest ``log10_p``, then most columns, most rows, lowest id."""
    picks = best_unranked(log10_p, n_cols, n_rows, ids, count)
    return picks[np.lexsort((ids[picks], -n_rows[picks], -n_cols[picks], log10_p[picks]))]


def best_unranked(log10_p: Floats, n_cols: Ints, n_rows: Ints, ids: Indices, count: int) -> Indices:
    """The positions of `best_first`, in no order. This is far quicker."""
    ahead, tied = np.empty(0, np.intp), np.arange(len(ids))
    # Nearly all may tie at a p-value of 1, so each key in turn thins out the tie for last place.
    for key in (log10_p, -n_cols, -n_rows, ids):
        if (room := count - len(ahead)) < len(tied):
            values = key[tied]
            last = np.partition(values, room)[room]
            ahead, tied = np.append(ahead, tied[values < last]), tied[values == last]
    return np.append(ahead, tied)[:count]


def part_name(number: int) -> str:
    return f"part-{number:06d}.parquet"


def write_part(path: Path, table: pa.Table) -> None:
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


def write_spreadsheet(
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


def read_after(folder: Path, count: int) -> list[Bicluster]:
    """Read the biclusters that follow the first ``count``."""
    parts = map(read_part, stored_parts(folder / BICLUSTERS))
    return as_biclusters(pa.concat_tables(parts).slice(count))


def as_biclusters(table: pa.Table, matrix: Matrix | None = None) -> list[Bicluster]:
    """Make a `Bicluster` of each line of a part."""
    names = [name for name in _FIELDS if name in table.column_names]
    return [as_bicluster(record, matrix) for record in table.select(names).to_pylist()]


def as_bicluster(record: Mapping[str, Any], matrix: Matrix | None = None) -> Bicluster:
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


def write_gmt(path: Path, biclusters: Iterable[Bicluster], names: Mapping[str, str]) -> None:
    """Write the rising and the mirrored genes as sets, under the ``names`` that some may have.

    GMT has no quoting, and GSEA would take a byte-order mark for part of the first set's name.
    """
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for each in biclusters:
            for direction, genes in (("rising", each.rising), ("mirrored", each.falling)):
                members = dict.fromkeys(_SEPARATORS.sub(" ", names.get(g) or g) for g in genes)
                title = f"B{each.id}_{direction}", f"The {direction} genes of bicluster {each.id}"
                if members:
                    print(*title, *members, sep="\t", file=file)


def read_genes_table(path: Path) -> pd.DataFrame:
    """Read ``genes.tsv``, in which a gene may be called 007 or NA."""
    import pandas as pd

    rows = list(read_tsv(path))
    table = pd.DataFrame(rows, columns=list(rows[0] if rows else GENE_COLUMNS))
    for heading in {"fit", "q"}.intersection(table):
        table[heading] = [float(row[heading] or "nan") for row in rows]
    return table.astype({"bicluster": "int64"}).assign(exact=table["exact"] == "True")


def genes_table(biclusters: Iterable[Bicluster], symbols: Mapping[str, str]) -> pd.DataFrame:
    """The same table for a result that stored none, and so has no fits."""
    import pandas as pd

    rows = []
    for each in biclusters:
        falling, exact = set(each.falling), set(each.rows)
        for gene in each.genes:
            direction = "mirrored" if gene in falling else "rising"
            rows.append((each.id, gene, symbols[gene], direction, gene in exact, float("nan")))
    return pd.DataFrame(rows, columns=list(GENE_COLUMNS))
