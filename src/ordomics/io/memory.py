"""The reader of DataFrames, arrays and AnnData, in memory or from h5ad. It copies the values."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.annotations import (
    SUMMARY_ROWS,
    annotations_from,
    assign_columns,
    count_annotation_rows,
    row_notes,
)
from ordomics.io.cells import EITHER_WAY, cell_text, column_texts, is_missing, no_number, parse_cell
from ordomics.io.files import Kind, check_shape, check_size, decoding
from ordomics.io.matrix import Annotations, picked_annotations
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.table import Preview, Table

_BLOCK_CELLS = 2**20
_EXACT_IN_FLOAT32 = 2**24


class Shaped(Protocol):
    """A DataFrame, an AnnData or a sparse matrix, whose libraries are slow to import."""

    @property
    def shape(self) -> tuple[int, ...]: ...


@dataclass(eq=False)
class MemoryReader:
    """Reads cells of any type from a DataFrame or an array, under the same rules as a file's."""

    origin: str
    cells: Any
    rows: Sequence[str]
    columns: Sequence[str]
    n_annotation_rows: int = 0
    """How many of the first rows hold no measurements, if genes are in rows."""
    row_annotations: Annotations = field(default_factory=dict)
    column_annotations: Annotations = field(default_factory=dict)
    notes: Sequence[str] = ()
    format: str = ""
    samples_in_rows: bool = False
    """Whether the format has one sample a row, whatever the options say."""

    def preview(self) -> Preview:
        own = self.row_annotations if self.samples_in_rows else self.column_annotations
        return Preview(self.columns, self.rows, [*own, *self.rows[: self.n_annotation_rows]])

    def read(self, options: ReadOptions, annotation_names: Collection[str]) -> Table:
        options = replace(options, samples_in_rows=options.samples_in_rows or self.samples_in_rows)
        roles = assign_columns(dict(enumerate(self.columns)), options, annotation_names)
        n_above = 0 if options.samples_in_rows else self.n_annotation_rows
        aside = {i: name for i, name in enumerate(self.rows) if i < n_above or name in SUMMARY_ROWS}
        kept = [position for position in range(len(self.rows)) if position not in aside]
        beside = annotations_from(
            (self.columns[position], self._texts(np.s_[:, position]))
            for position in roles.annotations
        )
        above = annotations_from((name, self._texts(position)) for position, name in aside.items())
        rows, columns = [self.rows[i] for i in kept], [self.columns[i] for i in roles.values]
        return Table(
            self.origin,
            self._values(kept, roles.values, options.decimal),
            rows,
            columns,
            options.samples_in_rows,
            [*self.notes, *roles.notes, *row_notes(list(aside.values()))],
            picked_annotations({**beside, **self.row_annotations}, kept),
            picked_annotations({**above, **self.column_annotations}, roles.values),
            self.format,
        )

    def _texts(self, index: Any) -> Sequence[str]:
        """The cells of one row or column."""
        if isinstance(self.cells, np.ndarray):
            return ["" if is_missing(text) else text for text in map(cell_text, self.cells[index])]
        return column_texts(self.cells.iloc[index])

    def _values(
        self, rows: list[int], columns: list[int], decimal: str | None
    ) -> NDArray[np.float64]:
        cells = self.cells
        if isinstance(cells, np.ndarray):
            is_whole = cells.shape == (len(rows), len(columns))
            picked = cells if is_whole else cells[np.ix_(rows, columns)]
            return self._to_floats(picked, rows, columns, decimal)
        frame = cells.iloc[:, columns]  # Picking rows too, pandas 2 would widen sparse float32.
        if len(set(frame.dtypes)) == 1 and isinstance(frame.dtypes.iloc[0], np.dtype):
            return self._to_floats(frame.iloc[rows].to_numpy(), rows, columns, decimal)
        # Each column goes alone, since a common type would widen float32 in binary.
        values = np.empty((len(rows), len(columns)))
        for position, (_, series) in enumerate(frame.items()):
            picked = _series_cells(series)[rows, None]
            values[:, [position]] = self._to_floats(picked, rows, [columns[position]], decimal)
        return values

    def _to_floats(
        self, cells: NDArray[Any], rows: list[int], columns: list[int], decimal: str | None
    ) -> NDArray[np.float64]:
        if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:
            return _widen(cells)
        if cells.dtype.kind in "iuf":
            return np.array(cells, np.float64, order="C")
        values = np.empty(cells.shape)
        for (row, column), cell in np.ndenumerate(cells):
            value = _to_float(cell, decimal)
            if value is None:
                raise InputError(
                    f"{self.origin}, row {quoted(self.rows[rows[row]])}, column "
                    f"{quoted(self.columns[columns[column]])}: {no_number(str(cell))} "
                    "Ids belong in a DataFrame's index."
                )
            values[row, column] = value
        return values


def object_reader(data: Any) -> MemoryReader:
    """An array's rows and columns are named by their positions, from 0, as pandas names them."""
    if hasattr(data, "obs_names") and hasattr(data, "var_names"):
        return _anndata_reader(data, "The AnnData")
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return frame_reader(data, "The DataFrame")
    cells = _dense(data, "The array")
    rows, columns = (_names(range(length)) for length in cells.shape)
    return MemoryReader("The array", cells, rows, columns)


def frame_reader(frame: Any, origin: str) -> MemoryReader:
    check_shape(origin, *frame.shape)
    rows = _names(frame.index)
    return MemoryReader(origin, frame, rows, _names(frame.columns), count_annotation_rows(rows))


def _anndata_reader(data: Any, origin: str) -> MemoryReader:
    if data.X is None:
        raise InputError(f"{origin} has no X. Set X to the layer that holds the measurements.")
    rows, columns = _names(data.obs_names), _names(data.var_names)
    check_shape(origin, len(rows), len(columns))
    return MemoryReader(
        origin,
        _dense(_in_memory(data.X), origin),
        rows,
        columns,
        row_annotations=_annotations(data.obs),
        column_annotations=_annotations(data.var),
        notes=_layer_notes(data),
        samples_in_rows=True,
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


def h5ad_reader(path: Path, origin: str) -> MemoryReader:
    """HDF5 holds plain arrays, so reading AnnData's files runs no code."""
    try:
        import anndata  # type: ignore[import-untyped]
        import h5py  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError(
            f"{origin} is an HDF5 file such as h5ad, which needs the package anndata. "
            'In a clone of ordomics: pip install ".[h5ad]"'
        ) from error
    # anndata warns of old layouts, which it reads, and of repeated names, which get a note.
    with decoding(origin, Kind.H5AD), warnings.catch_warnings(action="ignore"):
        with h5py.File(path) as file:
            _check_parts(file, origin)
            _check_limits(file, origin)
        data = anndata.read_h5ad(path, backed="r")
        with closing(data.file):
            return replace(_anndata_reader(data, origin), format="h5ad")


def _check_parts(file: Any, origin: str) -> None:
    if "obs" not in file or "var" not in file:
        raise InputError(
            f"{origin} is an HDF5 file, but no h5ad: it holds {listed(list(file)) or 'nothing'}. "
            "Convert it to h5ad, with scanpy for instance."
        )
    if "X" not in file:
        raise InputError(f"{origin} has no X. Set X to the layer that holds the measurements.")


def _check_limits(file: Any, origin: str) -> None:
    stored = file["X"]
    sparse_shape = stored.attrs.get("shape", stored.attrs.get("h5sparse_shape"))
    check_shape(origin, *map(int, stored.shape if sparse_shape is None else sparse_shape))
    sizes: list[int] = []
    file.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
    check_size(origin, sum(sizes))
