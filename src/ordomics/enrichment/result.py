"""The result of `enrich`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.errors import InputError, OptionError
from ordomics.io.parquet import list_array, number_array, text_array
from ordomics.io.tsv import list_cell, write_tsv
from ordomics.results.bicluster import Bicluster
from ordomics.results.finding import Direction, Finding
from ordomics.results.records import EnrichmentRecord
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

TABLE = "enrichment.tsv"
SHORT_TABLE = "enrichment_distinct.tsv"
EXACT_TABLE = "enrichment.parquet"

_FIELDS = [each.name for each in fields(Finding)]


def _column(kind: object, cells: list[Any]) -> pa.Array:
    if kind in (int, float):
        return number_array(np.array(cells, np.int64 if kind is int else np.float64))
    if kind == tuple[str, ...]:
        return list_array(text_array(list(chain.from_iterable(cells))), list(map(len, cells)))
    return text_array(cells)


def write_findings(folder: Path, findings: Sequence[Finding]) -> None:
    """Write the table exactly as Parquet, and as text with and without the folded terms."""
    records = [vars(each) for each in findings]
    columns = [_column(e.type, [record[e.name] for record in records]) for e in fields(Finding)]
    pq.write_table(pa.Table.from_arrays(columns, _FIELDS), folder / EXACT_TABLE)
    rows = [
        [
            list_cell(cell, EXACT_TABLE) if isinstance(cell, tuple) else cell
            for cell in each.values()
        ]
        for each in records
    ]
    write_tsv(folder / TABLE, _FIELDS, rows)
    distinct = (row for row, each in zip(rows, findings, strict=True) if not each.folded_into)
    write_tsv(folder / SHORT_TABLE, _FIELDS, distinct)


class Enrichment(Result):
    """The result of `enrich`: the enriched terms of each gene list.

    Iterating gives each term as a `Finding`, by list and then by p.

    Attributes
    ----------
    folder : Path
        The result folder, which holds ``enrichment.tsv`` and ``enrichment.parquet``.
    run : dict
        The content of ``run.json``. It has the ``summary``, the ``methods``, the ``releases`` of
        the files, and the numbers of lists and terms tested, ``n_lists`` and ``n_terms``.

    Examples
    --------
    >>> import ordomics, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gmt = pathlib.Path(folder, "sets.gmt")
    ...     _ = gmt.write_text("\\t".join(["S1", "Vowels", *"AEIOU"]))
    ...     result = ordomics.enrich([*"AEI"], gene_sets=gmt, background=[*"ABCDEFGHIOU"], fdr=0.1)
    >>> result.to_frame()[["name", "hits", "term_size"]]
         name  hits  term_size
    0  Vowels     3          5
    >>> figure = result.plot()
    """

    record: EnrichmentRecord

    def __len__(self) -> int:
        return self.record.n_findings

    def __iter__(self) -> Iterator[Finding]:
        for record in self._table.to_pylist():
            yield Finding(
                **record | {key: tuple(record.get(key, ())) for key in ("genes", "symbols")}
            )

    def __repr__(self) -> str:
        return f"<Enrichment: {len(self):,} terms in {self.record.n_lists:,} gene lists>"

    def _repr_html_(self) -> str:
        from ordomics.report.enrichment import summary_html

        return summary_html(list(self), self.record)

    def to_frame(self) -> pd.DataFrame:
        """The table of ``enrichment.tsv``: one row for each enriched term of each list."""
        return self._table.to_pandas()

    def plot(
        self, bicluster: Bicluster | int | str | None = None, direction: Direction | None = None
    ) -> go.Figure:
        """Draw a dot plot of one gene list's best terms.

        Parameters
        ----------
        bicluster : Bicluster, int or str, optional
            A bicluster or its id, or a plain list's number or name. By default, the first that
            has a term in that direction.
        direction : {'rising', 'mirrored'}, optional
            Which of the bicluster's genes. By default the rising ones, unless only the mirrored
            have a term.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from ordomics.report.enrichment import dot_figure

        if direction not in (None, "rising", "mirrored"):
            raise OptionError(f"direction must be 'rising' or 'mirrored', not {direction!r}.")
        key = bicluster.id if isinstance(bicluster, Bicluster) else bicluster
        fitting = [
            each
            for each in self
            if key in (None, each.bicluster, each.list_name) and direction in (None, each.direction)
        ]
        if not fitting:
            raise InputError("that gene list has no enriched term to plot.")
        first = fitting[0].bicluster, fitting[0].direction
        own = [each for each in fitting if (each.bicluster, each.direction) == first]
        return dot_figure(own, plain_lists=not self.record.n_biclusters)

    def plot_overview(self) -> go.Figure:
        """Draw the gene lists against their best terms, coloured by q."""
        from ordomics.report.enrichment import overview_figure

        return overview_figure(list(self), plain_lists=not self.record.n_biclusters)

    def figures(self, ids: Iterable[int] | None = None) -> dict[str, go.Figure]:
        """The overview and each bicluster's dot plot, by the names of their files.

        Parameters
        ----------
        ids : iterable of int, optional
            Draw only the dot plots of these biclusters, or of the gene lists with these numbers.

        Returns
        -------
        dict of str to plotly.graph_objects.Figure

        Raises
        ------
        InputError
            One of `ids` has no enriched term.
        """
        from ordomics.report.enrichment import dot_figure

        of_bicluster: dict[int, list[Finding]] = {}
        for each in self:
            if each.hits:
                of_bicluster.setdefault(each.bicluster, []).append(each)
        plain = not self.record.n_biclusters
        noun = "list" if plain else "bicluster"
        drawn = {"terms-overview": self.plot_overview()} if ids is None and of_bicluster else {}
        for id_ in of_bicluster if ids is None else ids:
            if id_ not in of_bicluster:
                raise InputError(f"{noun} {id_} has no enriched term to draw.")
            drawn[f"{noun}-{id_}-terms"] = dot_figure(of_bicluster[id_], plain_lists=plain)
        return drawn

    @cached_property
    def _table(self) -> pa.Table:
        with pq.ParquetFile(self._file(EXACT_TABLE)) as file:
            return file.read()
