"""Parquet: users' tables, and the copy of the matrix that a result folder keeps."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike, NDArray

from ordomics.arrays import Sparse, is_sparse
from ordomics.io.cells import column_texts, is_number, table_to_numpy
from ordomics.io.files import Kind, decoding
from ordomics.io.headings import is_id_heading
from ordomics.io.limits import check_shape, check_size
from ordomics.io.matrix import Matrix
from ordomics.io.memory import MemoryReader, frame_reader
from ordomics.io.names import quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.table import Preview, Reader, Table, ambiguous_ids
from ordomics.notes import Note

_CELLS_TO_JUDGE_BY = 200

_KEY = b"ordomics"
_ANNOTATIONS = ("gene_annotations", "sample_annotations")
_LABELS = ("original_ids", *_ANNOTATIONS)


def parquet_reader(path: Path, origin: str) -> Reader:
    with (
        decoding(origin, Kind.PARQUET),
        pq.ParquetFile(path, page_checksum_verification=True) as file,
    ):
        _check_limits(file.metadata, origin)
        if _KEY in (file.schema_arrow.metadata or {}):
            return _stored_matrix_reader(path, origin)
        frame = file.read().to_pandas()
    if frame.empty or any(frame.index.names) or frame.index.dtype.kind not in "iu":
        return replace(frame_reader(frame, origin), format="Parquet")
    return _UnindexedReader(frame, origin)


class _UnindexedReader:
    """Reads a table whose index only numbers its rows, so that its first column may hold ids."""

    def __init__(self, frame: Any, origin: str) -> None:
        self._frame, self._origin = frame, origin
        self._heading = str(frame.columns[0])
        self._is_numbered = np.array_equal(frame.index, np.arange(len(frame)))

    def preview(self) -> Preview:
        preview = self._with_ids().preview()
        columns = [self._heading, *preview.columns]
        # An index of other numbers names the rows, unless the first column does.
        heading = self._heading if self._is_numbered or self._has_ids() else ""
        return preview._replace(columns=columns, first_heading=heading)

    def read(self, options: ReadOptions, annotation_names: Collection[str]) -> Table:
        has_ids = self._has_ids() if options.ids is None else options.ids
        reader = self._with_ids() if has_ids else frame_reader(self._frame, self._origin)
        return replace(reader.read(options, annotation_names), format="Parquet")

    def _with_ids(self) -> MemoryReader:
        frame = self._frame.iloc[:, 1:].set_axis(list(column_texts(self._frame.iloc[:, 0])))
        note = Note("id_column", f"Ids are the first column, {quoted(self._heading)}.")
        return replace(frame_reader(frame, self._origin), notes=[note])

    def _has_ids(self) -> bool:
        cells = column_texts(self._frame.iloc[:_CELLS_TO_JUDGE_BY, 0])
        numbers = list(filter(is_number, cells))
        if is_id_heading(self._heading) or 2 * len(numbers) < sum(map(bool, cells)):
            return True
        if numbers and all(map(str.isdecimal, numbers)) and self._is_numbered:
            raise ambiguous_ids(self._origin, self._heading, numbers)
        return False


def _check_limits(metadata: Any, origin: str) -> None:
    check_shape(origin, metadata.num_rows, metadata.num_columns - 1)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_size(origin, sum(group.total_byte_size for group in groups))


def _stored_matrix_reader(path: Path, origin: str) -> MemoryReader:
    """The matrix declares its annotations, so a first gene named "time" stays a gene."""
    matrix = read_stored_matrix(path)
    # Repeated ids are given back only if they will get the same marks as in the result.
    originals = [matrix.original_ids.get(row, row) for row in matrix.rows]
    return MemoryReader(
        origin,
        matrix.data,
        originals if tell_apart(originals) == matrix.rows else matrix.rows,
        matrix.columns,
        row_annotations=matrix.gene_annotations,
        column_annotations=matrix.sample_annotations,
        format="Parquet",
    )


def write_stored_matrix(path: Path, matrix: Matrix) -> None:
    """A dense matrix has a column for each sample. A sparse one lists the cells that are not 0."""
    labels: dict[str, Any] = {name: dict(getattr(matrix, name)) for name in _LABELS}
    if is_sparse(matrix.data):
        labels["samples"] = matrix.columns
        names, arrays = ["gene", "positions", "values"], _sparse_lists(matrix.data)
    else:
        id_name = "gene"
        while id_name in matrix.columns:
            id_name += "_"
        names, arrays = [id_name, *matrix.columns], list(map(number_array, matrix.values.T))
    table = pa.Table.from_arrays(
        [text_array(matrix.rows), *arrays], names=names, metadata={_KEY: json.dumps(labels)}
    )
    pq.write_table(table, path, use_dictionary=is_sparse(matrix.data), write_statistics=False)


def _sparse_lists(values: Sparse) -> list[pa.Array]:
    offsets = number_array(values.indptr.astype(np.int64))
    parts = (values.indices.astype(np.int32, copy=False), values.data)
    return [pa.LargeListArray.from_arrays(offsets, number_array(part)) for part in parts]


def _from_sparse_lists(positions: Any, values: Any, n_samples: int) -> Sparse:
    from scipy import sparse

    positions, values = positions.combine_chunks(), values.combine_chunks()
    offsets = positions.offsets.to_numpy().astype(np.int32)
    parts = (np.array(values.values), np.array(positions.values), offsets)
    matrix = sparse.csr_array(parts, shape=(len(values), n_samples))
    matrix.check_format()  # SciPy would follow a damaged file's indices out of bounds.
    return matrix


def read_stored_matrix(path: Path) -> Matrix:
    with pq.ParquetFile(path) as file:
        table = file.read()
    ids, *columns = table.columns
    labels = json.loads(table.schema.metadata[_KEY])
    for name in _ANNOTATIONS:
        labels[name] = {heading: tuple(texts) for heading, texts in labels[name].items()}
    if (samples := labels.pop("samples", None)) is not None:
        data = _from_sparse_lists(columns[0], columns[1], len(samples))
    else:
        samples = table.column_names[1:]
        data = table_to_numpy(table.remove_column(0).combine_chunks())
    return Matrix(data, tuple(ids.to_pylist()), tuple(samples), **labels)


def number_array(numbers: NDArray[Any]) -> pa.Array:
    """Arrays are made from buffers, as ``pyarrow.array`` would spend 0.3 s importing pandas."""
    packed = np.packbits(numbers, bitorder="little") if numbers.dtype == bool else numbers
    buffer = pa.py_buffer(np.ascontiguousarray(packed))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def _offsets(lengths: ArrayLike) -> NDArray[np.int32]:
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64))).astype(np.int32)


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = pa.py_buffer(_offsets([len(text) for text in encoded]))
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, offsets, pa.py_buffer(b"".join(encoded))]
    )


def list_array(items: pa.Array, lengths: ArrayLike) -> pa.Array:
    return pa.ListArray.from_arrays(number_array(_offsets(lengths)), items)


def name_lists(names: pa.Array, picks: NDArray[Any], lengths: ArrayLike) -> pa.Array:
    """Lists of ``lengths`` names, whose positions in ``names`` lie end to end in ``picks``."""
    used = names if len(picks) else names[:0]
    picked = pa.DictionaryArray.from_arrays(number_array(picks), used, safe=False)
    return list_array(picked, lengths)
