"""The one way in for a matrix, from a file or from memory."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from ordomics.errors import OptionError
from ordomics.io.checks import checked
from ordomics.io.count_files import joined_counts
from ordomics.io.delimited import WorksheetReader, open_delimited
from ordomics.io.files import Kind, kind_of, reading, source_of, unpacked
from ordomics.io.id_map import probes_to_genes
from ordomics.io.matrix import Matrix, Source
from ordomics.io.memory import MemoryReader, is_anndata, object_reader
from ordomics.io.options import IdMapLike, ReadOptions, Shaped
from ordomics.io.single_cell import matrix_file_in, open_hdf5, tenx_reader
from ordomics.io.table import Reader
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
    layer: str | None = None,
    columns: Sequence[str] = (),
) -> Matrix:
    """Read a table of measurements as a matrix with genes in rows.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        A text table, a workbook, a Parquet or an HDF5 file (h5ad or Cell Ranger's), plain or
        gzipped; a 10x folder, or one with a count file for each sample; a DataFrame with the ids
        in its index; a 2-D array, nested list or sparse matrix; or an AnnData.
        Sparse values stay sparse. To a Matrix, only `id_map` applies.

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
        `sheet`, `layer`, `encoding` or `decimal` is not valid.

    Examples
    --------
    >>> matrix = read_matrix([[1.5, None, 3], [4, 5, 6]], samples_in_rows=True)
    >>> matrix.shape, matrix.columns
    ((3, 2), ('0', '1'))
    """
    reading = ReadOptions.among(locals())
    return load_matrix(data, reading, keep_sparse=True)


def load_matrix(
    data: MatrixLike,
    options: ReadOptions,
    *,
    keep_sparse: bool = False,
    check_samples: Callable[[int], None] | None = None,
    annotation_names: Collection[str] = (),
) -> Matrix:
    """`read_matrix`, for the functions that have gathered its options.

    Unless the caller will ``keep_sparse`` values so, they must fit in memory with their zeros.
    ``check_samples`` gets the number of samples before loading, where the format declares it.
    """
    if isinstance(data, Matrix):
        _refuse_layer(options, "the data is a Matrix")
        return _with_gene_ids(data, options)
    with open_table(data, options, keep_sparse=keep_sparse) as table:
        if check_samples and isinstance(table.reader, MemoryReader):
            check_samples(table.reader.count_samples(options))
        return table.read(options, annotation_names)


class OpenTable(NamedTuple):
    """A table whose header is known and whose values have not been parsed yet."""

    reader: Reader
    path: Path | None = None
    side_files: Sequence[Path] = ()

    def read(self, options: ReadOptions, annotation_names: Collection[str] = ()) -> Matrix:
        """`options` may differ from those it was opened with in `samples_in_rows` and `ids`."""
        if is_folder := self.path is not None and self.path.is_dir():
            options = replace(options, columns=())  # They have chosen among each file's columns.
        table = checked(self.reader.read(options, annotation_names), options, annotation_names)
        others = tuple(map(source_of, self.side_files))
        if is_folder:
            digests = " ".join(each.sha256 for each in others).encode()
            source: Source | None = Source(str(self.path), hashlib.sha256(digests).hexdigest())
        else:
            source = source_of(self.path) if self.path else None
        return _with_gene_ids(replace(table.to_matrix(source), other_sources=others), options)


@contextmanager
def open_table(
    data: MatrixLike, options: ReadOptions, *, keep_sparse: bool = False
) -> Iterator[OpenTable]:
    with _open_any(data, options) as table:
        if isinstance(table.reader, MemoryReader):
            table.reader.check_shape(keep_sparse=keep_sparse)
        yield table


@contextmanager
def _open_any(data: MatrixLike, options: ReadOptions) -> Iterator[OpenTable]:
    """Pick the reader by the data's type or by the file's first bytes."""
    if not isinstance(data, str | PathLike):
        if not is_anndata(data):
            _refuse_layer(options, "the data is no AnnData")
        yield OpenTable(object_reader(data, options.layer))
        return
    path = Path(data).expanduser()
    path = matrix_file_in(path) or path
    if path.is_dir():
        _refuse_layer(options, f"{path} is a folder")
        joined, files = joined_counts(path, options)
        yield OpenTable(joined, path, files)
        return
    with reading(path):
        kind = kind_of(path)
        if options.sheet is not None and kind is not Kind.WORKBOOK:
            raise OptionError(
                f"{option('sheet')} is for workbooks, but {path} is {kind.value}. Leave it out."
            )
        if kind is not Kind.HDF5:
            _refuse_layer(options, f"{path} is {kind.value}")
        if kind is Kind.TEXT:
            with open_delimited(path, options) as reader:
                yield OpenTable(reader, path)
        elif kind is Kind.HDF5:
            with unpacked(path) as plain, open_hdf5(plain, options.layer, str(path)) as stored:
                yield OpenTable(stored, path)
        elif kind is Kind.MATRIX_MARKET:
            tenx, side_files = tenx_reader(path, options.encoding)
            yield OpenTable(tenx, path, side_files)
        else:
            with unpacked(path) as plain:
                yield OpenTable(_binary_reader(kind, plain, options, str(path)), path)


def _refuse_layer(options: ReadOptions, reason: str) -> None:
    if options.layer is not None:
        raise OptionError(f"{option('layer')} is for h5ad and AnnData, but {reason}. Leave it out.")


def _binary_reader(kind: Kind, path: Path, options: ReadOptions, origin: str) -> Reader:
    if kind is Kind.WORKBOOK:
        return WorksheetReader(path, options, origin)
    from ordomics.io.parquet import parquet_reader  # Only Parquet files pay for this import.

    return parquet_reader(path, origin)


def _with_gene_ids(matrix: Matrix, options: ReadOptions) -> Matrix:
    return matrix if options.id_map is None else probes_to_genes(matrix, options.id_map)
