"""`inspect`: what was read from a matrix, and what was set aside."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ordomics.arrays import Floats, Sparse, excerpt, row_blocks
from ordomics.errors import InputError, OptionError
from ordomics.io.files import watching_inputs
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike, load_matrix
from ordomics.io.samples import SamplesLike
from ordomics.io.tsv import write_tsv
from ordomics.options import option, with_shared_options
from ordomics.prepare.counts import are_logged_counts, has_dropouts, has_pseudocount, judge_counts
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.prepare.steps import MAX_LOG_VALUE, log_offset, prepare
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study

_OTHER_FORMATS = {".csv", ".gct", ".gz", ".h5ad", ".parquet", ".xls", ".xlsx"}


@dataclass(frozen=True)
class Inspection:
    """A matrix with its main figures, from `inspect`. Printing it gives what the command prints.

    Attributes
    ----------
    matrix : Matrix
        What was read, with its notes.
    n_missing, n_infinite : int
        The numbers of missing and of infinite cells.
    n_tied : int
        The number of cells that equal another of their gene.
    lowest, highest : float
        The range of the finite cells.
    looks_like : str
        A guess at the kind of values, such as "raw counts".
    inputs : tuple of Path
        The files that were read.

    Examples
    --------
    >>> inspect([[0.5, -1.5, 2], [-1, 1.5, 0]]).looks_like
    'log ratios or standardised values'
    """

    matrix: Matrix
    n_missing: int
    n_infinite: int
    n_tied: int
    lowest: float
    highest: float
    looks_like: str
    inputs: tuple[Path, ...] = ()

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
        columns = [f"  {quoted(heading)}: {reading}" for heading, reading in self.readings.items()]
        heading = ["How the samples' columns are taken:"] * bool(columns)
        return "\n".join([*facts, *heading, *columns, *matrix.notes])

    @property
    def readings(self) -> dict[str, str]:
        """For each annotation of the samples, how `discover` and `score` would take it."""
        if not self.matrix.sample_annotations:
            return {}
        return Study(
            self.matrix, StudyOptions(), are_cells=has_dropouts(self.matrix.data)
        ).describe()

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the matrix as TSV.

        Parameters
        ----------
        path : path
            The file to write.
        force : bool
            Replace an existing file, but never one that was read.
        """
        target, matrix = Path(path).expanduser(), self.matrix
        if target.suffix.lower() in _OTHER_FORMATS:
            raise OptionError(
                f"The matrix is saved as TSV, so {target.name} would mislead. End it in .tsv."
            )
        if target.exists() and any(each.exists() and target.samefile(each) for each in self.inputs):
            raise InputError(f"{target} is the file that was read. Save it under another name.")
        if target.exists() and not force:
            raise InputError(
                f"{target} exists. Give {option('force', True)} to replace it, or another name."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        values = (row for block in row_blocks(matrix.data) for row in block.tolist())
        rows = ([name, *row] for name, row in zip(matrix.rows, values, strict=True))
        with TemporaryDirectory(dir=target.parent, prefix=".ordomics-") as folder:
            write_tsv(Path(folder) / target.name, ["gene", *matrix.columns], rows)
            (Path(folder) / target.name).replace(target)

    def _share(self, n_cells: int) -> str:
        return f"{n_cells:,} ({n_cells / math.prod(self.matrix.shape):.1%})"


@with_shared_options
def inspect(
    data: MatrixLike,
    *,
    normalize: Normalize = "none",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    top_variable: int | None = None,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    layer: str | None = None,
    columns: Sequence[str] = (),
) -> Inspection:
    """Read a matrix and describe it. Nothing is normalised unless that is asked for.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        Anything that `read_matrix` reads.

    Returns
    -------
    Inspection
        The matrix, its counts of missing and tied cells, its range and its kind of values.

    Raises
    ------
    InputError
        The table is faulty or ambiguous. The message names the place and the remedy.
    OptionError
        An option is not valid.

    Examples
    --------
    >>> found = inspect([[1.5, 1.5, None], [4, -5, 6]])
    >>> found.n_missing, found.n_tied, found.lowest
    (1, 2, -5.0)
    """
    preparation = Preparation(normalize, samples, average_by, top_variable, uses_annotations=True)
    reading = ReadOptions.among(locals())
    paths: list[Path] = []
    with watching_inputs(paths.append):
        matrix = prepare(load_matrix(data, reading, keep_sparse=True), preparation).matrix
    paths += [Path(each.path) for each in (matrix.source, *matrix.other_sources) if each]
    inputs = tuple(dict.fromkeys(path.resolve() for path in paths))
    n_missing = n_infinite = n_tied = 0
    lowest, highest = np.inf, -np.inf
    for block in row_blocks(matrix.data):
        ascending = np.sort(block, axis=1)
        is_equal = np.pad(ascending[:, 1:] == ascending[:, :-1], ((0, 0), (1, 1)))
        n_tied += int((is_equal[:, 1:] | is_equal[:, :-1]).sum())
        n_missing += int(np.isnan(block).sum())
        n_infinite += int(np.isinf(block).sum())
        finite = block[np.isfinite(block)]
        lowest, highest = finite.min(initial=lowest), finite.max(initial=highest)
    kind = _kind_of_values(matrix.data)
    return Inspection(
        matrix, n_missing, n_infinite, n_tied, float(lowest), float(highest), kind, inputs
    )


def _kind_of_values(values: Floats | Sparse) -> str:
    if has_pseudocount(values):
        return "raw counts with 1 added"
    if judge_counts(values).is_counts:
        return "raw counts"
    if are_logged_counts(values):
        return "log2(count + 1) of raw counts"
    cells = excerpt(values)
    if log_offset(cells) is not None:
        return "intensities or abundances on a linear scale"
    cells = cells[np.isfinite(cells)]
    if not cells.size or np.quantile(np.abs(cells), 0.999) > MAX_LOG_VALUE:
        return "measurements on some other scale"
    if (cells == np.rint(cells)).all():
        return "small whole numbers"
    if (cells < 0).mean() > 0.2:
        return "log ratios or standardised values"
    return "logs, or other small values"
