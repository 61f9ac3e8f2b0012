"""The one way in for a matrix, from a file or from memory."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from ordomics.errors import OptionError
from ordomics.io.delimited import read_delimited
from ordomics.io.files import Kind, kind_of, reading, source_of, unpacked
from ordomics.io.h5ad import read_h5ad
from ordomics.io.id_map import IdMapLike
from ordomics.io.matrix import Matrix
from ordomics.io.memory import Shaped, read_anndata, read_array, read_frame
from ordomics.io.options import ReadOptions
from ordomics.io.parquet import read_parquet
from ordomics.io.probes import probes_to_genes
from ordomics.io.table import Table
from ordomics.io.worksheet import read_worksheet

MatrixLike: TypeAlias = str | PathLike[str] | Matrix | Shaped | ArrayLike

_BINARY_READERS = {Kind.WORKBOOK: read_worksheet, Kind.PARQUET: read_parquet, Kind.H5AD: read_h5ad}


def read_matrix(
    data: MatrixLike,
    *,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    id_map: IdMapLike | None = None,
) -> Matrix:
    """Read a table of measurements as a matrix with genes in rows.

    Args:
        data: The path of a text table, a workbook, a Parquet or an h5ad file, plain or gzipped; a
            DataFrame; a 2-D array, nested list or sparse matrix; an AnnData; or a Matrix, to
            which only `id_map` applies.
        samples_in_rows: The table has one sample a row. An AnnData always has.
        sheet: The name of the workbook's sheet, where several hold a table.
        encoding: The file's text encoding, where the detected one is wrong.
        ignore_columns: Names or globs of columns that hold no measurements.
        decimal: The decimal mark, "." or ",", where numbers such as 1,234 leave it in doubt.
        header: Whether the file has a header, where its first line looks like values.
        ids: Whether the file's first column holds ids, where it looks like values.
        id_map: Probe ids and their gene ids: the path of a table, a DataFrame or a mapping.

    Raises:
        InputError: The table is faulty or ambiguous. The message names the place and remedy.
        LimitError: The table is too large.
        OptionError: `sheet`, `encoding` or `decimal` is not valid.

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
    if isinstance(data, str | PathLike):
        path = Path(data).expanduser()
        with reading(path):
            matrix = _read_file(path, options).to_matrix(source_of(path))
    else:
        matrix = data if isinstance(data, Matrix) else _read_object(data, options).to_matrix()
    return matrix if options.id_map is None else probes_to_genes(matrix, options.id_map)


def _read_object(data: Any, options: ReadOptions) -> Table:
    if hasattr(data, "obs_names") and hasattr(data, "var_names"):
        return read_anndata(data, options, "The AnnData")
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return read_frame(data, options, "The DataFrame")
    return read_array(data, options)


def _read_file(path: Path, options: ReadOptions) -> Table:
    kind = kind_of(path)
    if options.sheet is not None and kind is not Kind.WORKBOOK:
        raise OptionError(f"--sheet is for workbooks, but {path} is {kind.value}. Leave it out.")
    if kind is Kind.TEXT:
        return read_delimited(path, options)
    with unpacked(path) as plain:
        return _BINARY_READERS[kind](plain, options, str(path))
