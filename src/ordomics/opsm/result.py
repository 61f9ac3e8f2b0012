"""A mining result, read from its folder as it is needed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import read_stored_matrix
from ordomics.opsm.store import as_biclusters, best_first, stored_parts
from ordomics.opsm.tables import read_counts
from ordomics.options import whole_number
from ordomics.report.mining import MAX_SHOWN, summary_html, write_mining_report
from ordomics.results.bicluster import Bicluster
from ordomics.results.result import Result
from ordomics.results.run import Folder

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

BICLUSTERS = "biclusters.parquet"
LEADING = "biclusters.tsv"
COUNTS = "counts.tsv"
MATRIX = "matrix.parquet"


class Biclusters(Result):
    """A mining result. It lives in a folder, so it may be larger than memory.

    ``len`` counts the biclusters, and iterating gives each as a `Bicluster`, by rising id.
    """

    def __len__(self) -> int:
        return self.run["n_biclusters"]

    def __iter__(self) -> Iterator[Bicluster]:
        for part in self._parts:
            yield from as_biclusters(_read_part(part))

    def __repr__(self) -> str:
        return f"<Biclusters: {len(self):,} from {self.run['command']}>"

    def _repr_html_(self) -> str:
        return summary_html(leading=self._leading(10), record=self.run)

    @cached_property
    def matrix(self) -> Matrix:
        """The values that were mined."""
        return read_stored_matrix(self._file(MATRIX))

    @cached_property
    def counts(self) -> dict[tuple[int, int], int]:
        """The number of biclusters by (rows, columns)."""
        return read_counts(self._file(COUNTS))

    def to_frame(self) -> pd.DataFrame:
        """Every bicluster, as in ``biclusters.parquet``; after ``count=True``, ``counts.tsv``."""
        import pandas as pd

        if self._is_count:
            return pd.read_csv(self._file(COUNTS), sep="\t", dtype="int64")
        return pa.concat_tables(map(_read_part, self._parts)).to_pandas()

    def best(self, count: int = 10) -> list[Bicluster]:
        """Those with the lowest ``log10_p``, best first."""
        keys = ["log10_p", "n_cols", "n_rows", "id"]
        table = pa.concat_tables(_read_part(part, keys) for part in self._parts)
        log10_p, n_cols, n_rows, ids = (table[key].to_numpy() for key in keys)
        picks = best_first(log10_p, n_cols, n_rows, ids, whole_number("count", count, 0))
        return self._with_ids(ids[picks])

    def get(self, bicluster_id: int) -> Bicluster:
        if not 1 <= bicluster_id <= len(self):
            raise KeyError(f"there is no bicluster {bicluster_id}: ids run from 1 to {len(self)}")
        return self._with_ids(np.array([bicluster_id]))[0]

    def plot(self, bicluster: Bicluster | int | None = None, **options: Any) -> go.Figure:
        """Line charts and a heat map of a bicluster, or of the one with this id, or of the best.

        ``options`` are ``scale`` ("linear", "log" or "z") and ``max_rows``.
        """
        from ordomics.report.figures import bicluster_figure

        if bicluster is None:
            if not len(self):
                raise InputError("the result has no bicluster to plot.")
            bicluster = self.best(1)[0]
        elif not isinstance(bicluster, Bicluster):
            bicluster = self.get(bicluster)
        return bicluster_figure(self.matrix, bicluster, **options)

    def plot_counts(self) -> go.Figure:
        """The number of biclusters by rows and columns."""
        from ordomics.report.figures import counts_figure

        return counts_figure(self.counts)

    def write_report(self, path: Folder) -> None:
        leading = self._leading(MAX_SHOWN)
        write_mining_report(
            path, matrix=self.matrix, leading=leading, counts=self.counts, record=self.run
        )

    @property
    def _is_count(self) -> bool:
        return self.run["options"].get("count", False)

    @property
    def _parts(self) -> list[Path]:
        if self._is_count:
            raise InputError("the biclusters were only counted. Mine again without --count.")
        return stored_parts(self._file(BICLUSTERS))

    @cached_property
    def _last_ids(self) -> np.ndarray:
        return np.cumsum([pq.read_metadata(part).num_rows for part in self._parts])

    def _leading(self, count: int) -> list[Bicluster]:
        return [] if self._is_count else self.best(count)

    def _with_ids(self, ids: np.ndarray) -> list[Bicluster]:
        part_of = np.searchsorted(self._last_ids, ids)
        parts = self._parts
        by_id: dict[int, Bicluster] = {}
        for part in np.unique(part_of):
            table = _read_part(parts[part])
            lines = ids[part_of == part] - (self._last_ids[part] - len(table) + 1)
            by_id |= {each.id: each for each in as_biclusters(table.take(lines))}
        return [by_id[number] for number in ids.tolist()]

    def check_whole(self) -> None:
        self._file(MATRIX)
        try:
            sizes = [sum(self.counts.values())]
            if not self._is_count:
                sizes.append(self._last_ids.max(initial=0))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.folder} is damaged ({error}). Copy it again.") from error
        if set(sizes) != {len(self)}:
            raise InputError(
                f"{self.folder} does not hold its {len(self):,} biclusters: files are missing, "
                "cut short or were added. Copy it again."
            )


def _read_part(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns)
