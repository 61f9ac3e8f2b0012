"""The result of `enrich`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.errors import InputError
from ordomics.io.tsv import list_cell, write_tsv
from ordomics.results.finding import Direction, Finding
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

TABLE = "enrichment.tsv"
EXACT_TABLE = "enrichment.parquet"

_TYPES: dict[object, pa.DataType] = {
    int: pa.int64(),
    float: pa.float64(),
    tuple[str, ...]: pa.list_(pa.string()),
}
_SCHEMA = pa.schema([(each.name, _TYPES.get(each.type, pa.string())) for each in fields(Finding)])


def write_findings(folder: Path, findings: Sequence[Finding]) -> None:
    records = [vars(each) for each in findings]
    pq.write_table(pa.Table.from_pylist(records, _SCHEMA), folder / EXACT_TABLE)
    rows = ((each | {"genes": list_cell(each["genes"], EXACT_TABLE)}).values() for each in records)
    write_tsv(folder / TABLE, _SCHEMA.names, map(list, rows))


class Enrichment(Result):
    """The enriched terms. Iterating gives each as a `Finding`, by list and then by p."""

    def __len__(self) -> int:
        return self.run["n_findings"]

    def __iter__(self) -> Iterator[Finding]:
        for record in self._table.to_pylist():
            yield Finding(**record | {"genes": tuple(record["genes"])})

    def __repr__(self) -> str:
        return f"<Enrichment: {len(self):,} terms in {self.run['n_lists']:,} gene lists>"

    def _repr_html_(self) -> str:
        from ordomics.report.enrichment import summary_html

        return summary_html(list(self), self.run)

    def to_frame(self) -> pd.DataFrame:
        return self._table.to_pandas()

    def plot(self, bicluster: int | None = None, direction: Direction = "rising") -> go.Figure:
        """A dot plot of one list's terms: by default those of the first list that has any."""
        from ordomics.report.enrichment import dot_figure

        findings = list(self)
        if bicluster is None and findings:
            bicluster, direction = findings[0].bicluster, findings[0].direction
        own = [
            each for each in findings if (each.bicluster, each.direction) == (bicluster, direction)
        ]
        if not own:
            raise InputError("that gene list has no enriched term to plot.")
        return dot_figure(own, plain_lists=not self.run["n_biclusters"])

    def plot_overview(self) -> go.Figure:
        """Biclusters by terms."""
        from ordomics.report.enrichment import overview_figure

        return overview_figure(list(self), plain_lists=not self.run["n_biclusters"])

    @cached_property
    def _table(self) -> pa.Table:
        with pq.ParquetFile(self._file(EXACT_TABLE)) as file:
            return file.read()
