"""The readers of DataFrames, arrays and AnnData. They always copy the values."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.alignment import picked_annotations
from ordomics.io.annotations import SUMMARY_ROWS, column_notes, columns_to_set_aside, row_notes
from ordomics.io.cells import EITHER_WAY, parse_cell
from ordomics.io.limits import check_shape
from ordomics.io.matrix import Annotations
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.numbers import no_number
from ordomics.io.options import ReadOptions
from ordomics.io.spelling import cell_text, column_texts
from ordomics.io.table import Table

_BLOCK_CELLS = 2**20
_EXACT_IN_FLOAT32 = 2**24


class Shaped(Protocol):
    """A DataFrame, an AnnData or a sparse matrix, whose libraries are slow to import."""

    @property
    def shape(self) -> tuple[int, ...]: ...


def read_frame(frame: Any, options: ReadOptions, origin: str) -> Table:
    check_shape(origin, *frame.shape)
    rows, columns = _names(frame.index), _names(frame.columns)
    kept_rows, kept_columns, notes = _measurements(rows, columns, options)
    aside = sorted(set(range(len(columns))).difference(kept_columns))
    annotations = picked_annotations(_annotations(frame.iloc[:, aside]), kept_rows)
    rows, columns = [rows[i] for i in kept_rows], [columns[i] for i in kept_columns]
    frame = frame.iloc[:, kept_columns]  # Picking rows too, pandas 2 would widen sparse float32.
    if len(set(frame.dtypes)) == 1 and isinstance(frame.dtypes.iloc[0], np.dtype):
        values = _to_floats(frame.iloc[kept_rows].to_numpy(), rows, columns, options, origin)
    else:  # A common type would widen float32 in binary.
        values = np.empty((len(rows), len(columns)))
        for position, (_, series) in enumerate(frame.items()):
            cells = _series_cells(series)[kept_rows, None]
            values[:, [position]] = _to_floats(cells, rows, [columns[position]], options, origin)
    return Table(origin, values, rows, columns, options.samples_in_rows, notes, annotations)


def read_array(data: Any, options: ReadOptions) -> Table:
    """Rows and columns are named by their positions, from 0, as pandas names them."""
    cells = _dense(data, "The array")
    rows, columns = (_names(range(length)) for length in cells.shape)
    return keep_measurements(Table("The array", cells, rows, columns, False, []), options)


def read_anndata(data: Any, options: ReadOptions, origin: str) -> Table:
    if data.X is None:
        raise InputError(f"{origin} has no X. Set X to the layer that holds the measurements.")
    rows, columns = _names(data.obs_names), _names(data.var_names)
    check_shape(origin, len(rows), len(columns))
    cells = _dense(_in_memory(data.X), origin)
    annotations = _annotations(data.obs), _annotations(data.var)
    table = Table(origin, cells, rows, columns, True, _layer_notes(data), *annotations)
    return keep_measurements(table, replace(options, samples_in_rows=True))


def keep_measurements(table: Table, options: ReadOptions) -> Table:
    """A table of any cells as one of numbers, without the rows and columns to set aside."""
    kept_rows, kept_columns, notes = _measurements(table.rows, table.columns, options)
    cells = table.values
    if cells.shape != (len(kept_rows), len(kept_columns)):
        cells = cells[np.ix_(kept_rows, kept_columns)]
    rows, columns = [table.rows[i] for i in kept_rows], [table.columns[i] for i in kept_columns]
    return Table(
        table.origin,
        _to_floats(cells, rows, columns, options, table.origin),
        rows,
        columns,
        options.samples_in_rows,
        [*table.notes, *notes],
        picked_annotations(table.row_annotations, kept_rows),
        picked_annotations(table.column_annotations, kept_columns),
    )


def _in_memory(stored: Any) -> Any:
    if not hasattr(stored, "to_memory"):
        return stored
    sparse = stored.to_memory()
    sparse.check_format()  # SciPy would follow a damaged file's indices out of bounds.
    return sparse


def _layer_notes(data: Any) -> list[str]:
    others = [*filter(None, data.layers), *([] if data.raw is None else ["raw"])]
    return [f"The values are those of X, not of {listed(others)}."] if others else []


def _annotations(frame: Any) -> Annotations:
    texts = (column_texts(series) for _, series in frame.items())
    return dict(zip(tell_apart(_names(frame.columns)), texts, strict=True))


def _measurements(
    rows: Sequence[str], columns: Sequence[str], options: ReadOptions
) -> tuple[list[int], list[int], list[str]]:
    """The positions of the rows and columns to keep, and notes on the others."""
    aside = columns_to_set_aside(columns, options)
    return (
        [position for position, name in enumerate(rows) if name not in SUMMARY_ROWS],
        [position for position, name in enumerate(columns) if name not in aside],
        column_notes(columns, options) + row_notes([name for name in rows if name in SUMMARY_ROWS]),
    )


def _names(labels: Iterable[Any]) -> list[str]:
    """A MultiIndex gives tuples, whose parts are joined."""
    parts = (label if isinstance(label, tuple) else (label,) for label in labels)
    return ["_".join(map(cell_text, label)) for label in parts]


def _dense(data: Any, origin: str) -> NDArray[Any]:
    if not hasattr(data, "shape"):
        data = _object_array(data)
    if len(data.shape) != 2:
        raise InputError(
            f"{origin} must have two dimensions, with rows of one length, but its shape is "
            f"{data.shape}. Give a path, a DataFrame, an AnnData or a 2-D array."
        )
    check_shape(origin, *data.shape)
    if hasattr(data, "toarray"):
        return np.asarray(data.toarray())
    if isinstance(data, np.ma.MaskedArray):
        fillable: Any = data if data.dtype.kind == "f" else data.astype(object)
        return np.asarray(fillable.filled(np.nan))
    return np.asarray(data)


def _object_array(rows: Any) -> NDArray[Any]:
    """Each cell keeps its type. Given whole rows, NumPy would widen float32 and drop masks."""
    if isinstance(rows, Sequence):
        rows = [list(row) if getattr(row, "ndim", 0) == 1 else row for row in rows]
    return np.array(rows, dtype=object)


def _series_cells(series: Any) -> NDArray[Any]:
    """A column's cells, with NaN for each of pandas' kinds of missing value."""
    dtype = series.dtype
    stored = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    if dtype.kind in "iuf":
        return series.to_numpy(stored if dtype.kind == "f" else np.float64, na_value=np.nan)
    return np.where(series.isna(), np.nan, series.to_numpy(object))


def _to_floats(
    cells: NDArray[Any],
    rows: Sequence[str],
    columns: Sequence[str],
    options: ReadOptions,
    origin: str,
) -> NDArray[np.float64]:
    if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:
        return _widen(cells)
    if cells.dtype.kind in "iuf":
        return np.array(cells, np.float64, order="C")
    values = np.empty(cells.shape)
    for (row, column), cell in np.ndenumerate(cells):
        value = _to_float(cell, options.decimal)
        if value is None:
            raise InputError(
                f"{origin}, row {quoted(rows[row])}, column {quoted(columns[column])}: "
                f"{no_number(str(cell))} Ids belong in a DataFrame's index."
            )
        values[row, column] = value
    return values


def _to_float(cell: object, decimal: str | None) -> float | None:
    if isinstance(cell, bool | np.timedelta64):  # Both count as Real.
        return None
    if isinstance(cell, np.float32 | np.float16):
        return float(str(cell))
    if isinstance(cell, Real | Decimal):
        return float(cell)
    if cell is np.ma.masked:
        return np.nan
    text = str(cell).strip()  # None and pandas' NA spell themselves as missing values.
    if decimal is None and "," in text and EITHER_WAY.fullmatch(text):
        return None
    return parse_cell(text, decimal or ".")


def _widen(cells: NDArray[Any]) -> NDArray[np.float64]:
    """Go through the shortest decimal, so that 0.1 in float32 becomes 0.1, not 0.10000000149."""
    if cells.dtype.itemsize < 4:
        return cells.astype(str).astype(np.float64)
    import pyarrow as pa

    values = np.array(cells, np.float64, order="C")
    flat = values.reshape(-1)
    for start in range(0, flat.size, _BLOCK_CELLS):
        block = flat[start : start + _BLOCK_CELLS]
        inexact = (block != np.rint(block)) | (np.abs(block) > _EXACT_IN_FLOAT32)
        decimals = pa.array(block[inexact].astype(np.float32)).cast(pa.string())
        block[inexact] = decimals.cast(pa.float64()).to_numpy()
    return values
