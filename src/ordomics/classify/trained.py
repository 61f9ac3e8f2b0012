"""What a model file holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.results.calls import Insight


@dataclass(frozen=True, eq=False)
class Trained:
    command: str
    estimator: Any
    genes: tuple[str, ...]
    """The estimator's columns."""
    insight: Insight
    threshold: float
    label_column: str | None
    """The column that held the labels, if the training table had one sample a row."""
    photo_settings: dict[str, Any] = field(default_factory=dict)
    """How the training responses were read from photos, where that is known."""

    def align(self, matrix: Matrix, most_missing: float) -> tuple[Floats, list[str]]:
        """Samples x the model's genes, with NaN for those that the matrix lacks; and notes."""
        row_of = {name: row for row, name in enumerate(matrix.rows)}
        rows = np.array([row_of.get(gene, -1) for gene in self.genes])
        needed = self.estimator.needed_genes()
        absent = [self.genes[gene] for gene in needed if rows[gene] < 0]
        lacks = (
            f"lacks {(rows < 0).sum():,} of the model's {len(rows):,} features, and "
            f"{len(absent):,} of the {len(needed):,} that it rests on"
        )
        if len(absent) > most_missing * len(needed) or len(absent) == len(needed):
            raise InputError(
                f"the matrix {lacks}, such as {listed(absent)}. Its own ids are like "
                f"{listed(matrix.rows)}. Translate them with --id-map, check --samples-in-rows, "
                "or train on the genes that both have. --max-missing sets the limit."
            )
        cells = np.where((rows >= 0)[:, None], matrix.values[rows], np.nan)
        note = (
            f"The matrix {lacks}."
            if (rows < 0).any()
            else "None of the model's features is missing."
        )
        return np.ascontiguousarray(cells.T), [note]
