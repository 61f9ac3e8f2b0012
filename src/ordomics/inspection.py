"""`inspect`: what was read from a matrix, and what was set aside."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ordomics.arrays import excerpt, row_blocks
from ordomics.errors import InputError, OptionError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.io.read import MatrixLike, read_matrix
from ordomics.io.tsv import write_tsv
from ordomics.prepare.counts import judge_counts
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import prepare
from ordomics.prepare.variable import HIGHEST_LOG, log_offset
from ordomics.results.run import take_settings

_OTHER_FORMATS = {".csv", ".gct", ".gz", ".h5ad", ".parquet", ".xls", ".xlsx"}


@dataclass(frozen=True)
class Inspection:
    """A matrix with its vital figures. Printing it gives what the command prints."""

    matrix: Matrix
    n_missing: int
    n_infinite: int
    n_tied: int
    """Cells that equal another in their row."""
    lowest: float
    highest: float
    """Of the finite cells, as is ``lowest``."""
    looks_like: str

    def __repr__(self) -> str:
        matrix, source = self.matrix, self.matrix.source
        lines = {
            "File": source and source.path,
            "Format": source and source.format,
            "Encoding": source and source.encoding,
            "Shape": "{:,} genes x {:,} samples".format(*matrix.shape),
            "Stored with": "samples in rows" if matrix.samples_in_rows else "genes in rows",
            "Genes": listed(matrix.rows),
            "Samples": listed(matrix.columns),
            "Gene annotations": listed(list(matrix.gene_annotations)),
            "Sample annotations": listed(list(matrix.sample_annotations)),
            "Missing cells": self._share(self.n_missing),
            "Infinite cells": self.n_infinite and self._share(self.n_infinite),
            "Tied cells": f"{self._share(self.n_tied)} equal another cell of their gene",
            "Range": f"{self.lowest:.10g} to {self.highest:.10g}",
            "Looks like": self.looks_like,
        }
        facts = [f"{name + ':':<20}{text}" for name, text in lines.items() if text]
        return "\n".join([*facts, *matrix.notes])

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the matrix as TSV. ``force`` replaces a file, but never the one that was read."""
        target, matrix = Path(path).expanduser(), self.matrix
        if target.suffix.lower() in _OTHER_FORMATS:
            raise OptionError(f"--save writes TSV, so {target.name} would mislead. End it in .tsv.")
        if target.exists() and matrix.source and target.samefile(matrix.source.path):
            raise InputError(f"{target} is the file that was read. Give --save another name.")
        if target.exists() and not force:
            raise InputError(f"{target} exists. Add --force to replace it, or choose another name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        rows = ([name, *row.tolist()] for name, row in zip(matrix.rows, matrix.values, strict=True))
        with TemporaryDirectory(dir=target.parent, prefix=".ordomics-") as folder:
            write_tsv(Path(folder) / target.name, ["gene", *matrix.columns], rows)
            (Path(folder) / target.name).replace(target)

    def _share(self, n_cells: int) -> str:
        return f"{n_cells:,} ({n_cells / self.matrix.values.size:.1%})"


def inspect(data: MatrixLike, **options: Any) -> Inspection:
    """Read a matrix and describe it.

    ``options`` are those of `read_matrix`, and ``normalize``, ``samples`` and ``average_by`` as
    for `mine`. Nothing is normalised unless that is asked for.

    >>> found = inspect([[1.5, 1.5, None], [4, -5, 6]])
    >>> found.n_missing, found.n_tied, found.lowest
    (1, 2, -5.0)
    """
    options.setdefault("normalize", "none")
    preparation = take_settings(options, Preparation)
    matrix = prepare(read_matrix(data, **options), preparation).matrix
    n_missing = n_infinite = n_tied = 0
    lowest, highest = np.inf, -np.inf
    for block in row_blocks(matrix.values):
        ascending = np.sort(block, axis=1)
        is_equal = np.pad(ascending[:, 1:] == ascending[:, :-1], ((0, 0), (1, 1)))
        n_tied += int((is_equal[:, 1:] | is_equal[:, :-1]).sum())
        n_missing += int(np.isnan(block).sum())
        n_infinite += int(np.isinf(block).sum())
        finite = block[np.isfinite(block)]
        lowest, highest = finite.min(initial=lowest), finite.max(initial=highest)
    kind = _kind_of_values(matrix.values)
    return Inspection(matrix, n_missing, n_infinite, n_tied, float(lowest), float(highest), kind)


def _kind_of_values(values: np.ndarray) -> str:
    if judge_counts(values).is_counts:
        return "raw counts"
    cells = excerpt(values)
    if log_offset(cells) is not None:
        return "intensities or abundances on a linear scale"
    cells = cells[np.isfinite(cells)]
    if not cells.size or np.quantile(np.abs(cells), 0.999) > HIGHEST_LOG:
        return "measurements on some other scale"
    if (cells == np.rint(cells)).all():
        return "small whole numbers"
    if (cells < 0).mean() > 0.2:
        return "log ratios or standardised values"
    return "logs, or other small values"
