"""The labelled matrix that every analysis takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ordomics.io.symbols import find_symbols

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Source:
    """The file that a matrix came from."""

    path: str
    sha256: str
    format: str = ""
    """In words, such as "GCT 1.3" or "tab-separated text"."""
    encoding: str | None = None


Annotations = Mapping[str, tuple[str, ...]]
"""By heading, a text for each row or for each column. An empty text is a missing one."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """Genes in rows and conditions in columns. Names are unique; a missing cell is NaN."""

    values: NDArray[np.float64]
    rows: tuple[str, ...] = field(repr=False)
    columns: tuple[str, ...] = field(repr=False)
    source: Source | None = None
    notes: tuple[str, ...] = ()
    """Sentences on what was renamed, set aside or changed, for the summary and the report."""
    original_ids: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For each row that was renamed to tell it from another, the id that it came with."""
    gene_annotations: Annotations = field(default_factory=dict, repr=False)
    sample_annotations: Annotations = field(default_factory=dict, repr=False)
    samples_in_rows: bool = False
    """Whether the table was stored with one sample a row."""
    other_sources: tuple[Source, ...] = ()
    """The files that shaped it besides `source`, such as an id map."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """For each row, the gene symbol that an annotation adds to its id, or an empty text."""
        return find_symbols(self.rows, self.gene_annotations)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.values, index=list(self.rows), columns=list(self.columns))
