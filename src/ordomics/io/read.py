"""The one way in for a matrix, from a file or from memory."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from ordomics.errors import InputError
from ordomics.io.delimited import read_delimited
from ordomics.io.limits import check_size
from ordomics.io.matrix import Matrix, Source
from ordomics.io.memory import read_anndata, read_array, read_frame
from ordomics.io.options import ReadOptions


class Shaped(Protocol):
    """A DataFrame, an AnnData or a sparse matrix, whose libraries are slow to import."""

    @property
    def shape(self) -> tuple[int, ...]: ...


MatrixLike: TypeAlias = str | PathLike[str] | Matrix | Shaped | ArrayLike


def read_matrix(
    data: MatrixLike,
    *,
    samples_in_rows: bool = False,
    encoding: str | None = None,
    ignore_columns: Iterable[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
) -> Matrix:
    """Read a table of measurements as a matrix with genes in rows.

    Args:
        data: The path of a TSV or CSV file, plain or gzipped; a DataFrame; a 2-D array, nested
            list or sparse matrix; an AnnData; or a Matrix, which is returned as it is.
        samples_in_rows: The table has one sample a row. An AnnData always has.
        encoding: The file's text encoding, where the detected one is wrong.
        ignore_columns: Names or globs of columns that hold no measurements.
        decimal: The decimal mark, "." or ",", where numbers such as 1,234 leave it in doubt.
        header: Whether the file has a header, where its first line looks like values.
        ids: Whether the file's first column holds ids, where it looks like values.

    Raises:
        InputError: The table is faulty or ambiguous. The message names the place and remedy.
        LimitError: The table is too large.
        OptionError: `encoding` or `decimal` is not valid.

    >>> matrix = read_matrix([[1.5, None, 3], [4, 5, 6]], samples_in_rows=True)
    >>> matrix.shape, matrix.columns
    ((3, 2), ('0', '1'))
    """
    if isinstance(data, Matrix):
        return data
    globs = (ignore_columns,) if isinstance(ignore_columns, str) else tuple(ignore_columns)
    options = ReadOptions(samples_in_rows, encoding, globs, decimal, header, ids)
    if isinstance(data, str | PathLike):
        return _read_file(Path(data).expanduser(), options)
    return _read_object(data, options)


def _read_object(data: Any, options: ReadOptions) -> Matrix:
    if hasattr(data, "obs_names") and hasattr(data, "var_names"):
        return read_anndata(data, options).to_matrix()
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return read_frame(data, options).to_matrix()
    return read_array(data, options).to_matrix()


def _read_file(path: Path, options: ReadOptions) -> Matrix:
    with reading(path):
        return read_delimited(path, options).to_matrix(source_of(path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that a file can be read. Failures to read it become an InputError."""
    try:
        _check_file(path)
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error


def source_of(path: Path) -> Source:
    with path.open("rb") as file:
        return Source(str(path), hashlib.file_digest(file, "sha256").hexdigest())


def _check_file(path: Path) -> None:
    check_size(str(path), path.stat().st_size)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the TSV or CSV file that holds the table.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the table to a file, and name that.")
