"""The reader of Parquet, with ids in pandas' index or in the first column."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.files import Kind, decoding
from ordomics.io.limits import check_shape, check_size
from ordomics.io.memory import keep_measurements, read_frame
from ordomics.io.names import is_id_heading, listed, quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.spelling import column_texts
from ordomics.io.table import Table

_CELLS_TO_JUDGE_BY = 200


def read_parquet(path: Path, options: ReadOptions, origin: str) -> Table:
    import pyarrow.parquet as pq

    with (
        decoding(origin, Kind.PARQUET),
        pq.ParquetFile(path, page_checksum_verification=True) as file,
    ):
        _check_limits(file.metadata, origin)
        if b"ordomics" in (file.schema_arrow.metadata or {}):
            return replace(_read_own_matrix(path, options, origin), format="Parquet")
        frame = file.read().to_pandas()
    notes = []
    if _first_column_holds_ids(frame, options, origin):
        notes.append(f"Ids are the first column, {quoted(str(frame.columns[0]))}.")
        frame = frame.iloc[:, 1:].set_axis(list(column_texts(frame.iloc[:, 0])))
    table = read_frame(frame, options, origin)
    return replace(table, notes=[*notes, *table.notes], format="Parquet")


def _check_limits(metadata: Any, origin: str) -> None:
    check_shape(origin, metadata.num_rows, metadata.num_columns - 1)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_size(origin, sum(group.total_byte_size for group in groups))


def _first_column_holds_ids(frame: Any, options: ReadOptions, origin: str) -> bool:
    index = frame.index
    if frame.empty or any(index.names) or index.dtype.kind not in "iu":
        return False
    if options.ids is not None:
        return options.ids
    heading, cells = str(frame.columns[0]), column_texts(frame.iloc[:_CELLS_TO_JUDGE_BY, 0])
    numbers = list(filter(is_number, cells))
    if is_id_heading(heading) or 2 * len(numbers) < sum(map(bool, cells)):
        return True
    if numbers and all(map(str.isdecimal, numbers)) and list(index) == list(range(len(index))):
        raise InputError(
            f"{origin}: the first column, {quoted(heading)}, holds whole numbers "
            f"({listed(numbers[:3])}), which may be ids or measurements. "
            "Give --ids if they are ids, or --no-ids if the rows have none."
        )
    return False


def _read_own_matrix(path: Path, options: ReadOptions, origin: str) -> Table:
    from ordomics.io.stored_matrix import read_stored_matrix

    matrix = read_stored_matrix(path)
    # Repeated ids are given back only if they will get the same marks as in the result.
    originals = [matrix.original_ids.get(row, row) for row in matrix.rows]
    rows = originals if tell_apart(originals) == matrix.rows else matrix.rows
    annotations = matrix.gene_annotations, matrix.sample_annotations
    table = Table(origin, matrix.values, rows, matrix.columns, False, [], *annotations)
    return keep_measurements(table, options)
