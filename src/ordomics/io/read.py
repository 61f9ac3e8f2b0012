"""The one way in for a matrix, from a file or from memory."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from ordomics.errors import OptionError
from ordomics.io.delimited import open_delimited
from ordomics.io.files import Kind, kind_of, reading, source_of, unpacked
from ordomics.io.id_map import IdMapLike, probes_to_genes
from ordomics.io.matrix import Matrix
from ordomics.io.memory import Shaped, h5ad_reader, object_reader
from ordomics.io.options import ReadOptions
from ordomics.io.table import Reader
from ordomics.io.workbook import WorksheetReader
from ordomics.options import option, with_shared_options

MatrixLike: TypeAlias = str | PathLike[str] | Matrix | Shaped | ArrayLike


@with_shared_options
def read_matrix(
    data: MatrixLike,
    *,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
) -> Matrix:
    """Read a table of measurements as a matrix with genes in rows.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        A text table, a workbook, a Parquet or an h5ad file, plain or gzipped; a DataFrame with the
        ids in its index; a 2-D array, nested list or sparse matrix; or an AnnData. To a Matrix,
        only `id_map` applies.

    Returns
    -------
    Matrix
        The values with their names and annotations. Its `notes` say what was set aside.

    Raises
    ------
    InputError
        The table is faulty or ambiguous. The message names the place and the remedy.
    LimitError
        The table is too large.
    OptionError
        `sheet`, `encoding` or `decimal` is not valid.

    Examples
    --------
    >>> matrix = read_matrix([[1.5, None, 3], [4, 5, 6]], samples_in_rows=True)
    >>> matrix.shape, matrix.columns
    ((3, 2), ('0', '1'))
    """
    reading = ReadOptions(
        samples_in_rows, sheet, id_map, encoding, ignore_columns, decimal, header, ids
    )
    return load_matrix(data, reading)


def load_matrix(data: MatrixLike, options: ReadOptions) -> Matrix:
    """`read_matrix`, for the functions that have gathered its options."""
    if isinstance(data, Matrix):
        return _with_gene_ids(data, options)
    with open_table(data, options) as table:
        return table.read(options)


class OpenTable(NamedTuple):
    """A table whose header is known and whose values have not been parsed yet."""

    reader: Reader
    path: Path | None = None

    def read(self, options: ReadOptions, annotation_names: Collection[str] = ()) -> Matrix:
        """`options` may differ from those it was opened with in `samples_in_rows` and `ids`."""
        table = self.reader.read(options, annotation_names)
        source = source_of(self.path) if self.path else None
        return _with_gene_ids(table.to_matrix(source), options)


@contextmanager
def open_table(data: MatrixLike, options: ReadOptions) -> Iterator[OpenTable]:
    """Pick the reader by the data's type or by the file's first bytes."""
    if not isinstance(data, str | PathLike):
        yield OpenTable(object_reader(data))
        return
    path = Path(data).expanduser()
    with reading(path):
        kind = kind_of(path)
        if options.sheet is not None and kind is not Kind.WORKBOOK:
            raise OptionError(
                f"{option('sheet')} is for workbooks, but {path} is {kind.value}. Leave it out."
            )
        if kind is Kind.TEXT:
            with open_delimited(path, options) as reader:
                yield OpenTable(reader, path)
        else:
            with unpacked(path) as plain:
                yield OpenTable(_binary_reader(kind, plain, options, str(path)), path)


def _binary_reader(kind: Kind, path: Path, options: ReadOptions, origin: str) -> Reader:
    if kind is Kind.WORKBOOK:
        return WorksheetReader(path, options, origin)
    if kind is Kind.H5AD:
        return h5ad_reader(path, origin)
    from ordomics.io.parquet import parquet_reader  # Only Parquet files pay for this import.

    return parquet_reader(path, origin)


def _with_gene_ids(matrix: Matrix, options: ReadOptions) -> Matrix:
    return matrix if options.id_map is None else probes_to_genes(matrix, options.id_map)
