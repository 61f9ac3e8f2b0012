"""The reader of DataFrames, AnnData and arrays, dense or sparse. It copies the values."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import Floats, Sparse, is_sparse
from ordomics.errors import InputError
from ordomics.io.cells import (
    EITHER_WAY,
    cell_text,
    column_texts,
    holds_text,
    is_missing,
    is_running,
    no_number,
    parse_cell,
    rough_numbers,
)
from ordomics.io.checks import refuse_shifted_ids
from ordomics.io.columns import ColumnRoles, Contents, assign_columns
from ordomics.io.files import Kind, decoding
from ordomics.io.headings import SUMMARY_ROWS, count_annotation_rows
from ordomics.io.limits import check_shape
from ordomics.io.matrix import Annotations, picked_annotations
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.table import Preview, Table, annotations_from, row_notes
from ordomics.notes import Note
from ordomics.options import option

_BLOCK_CELLS = 2**20
_ROWS_TO_JUDGE_BY = 1000
_EXACT_IN_FLOAT32 = 2**24


class Unloaded(NamedTuple):
    """Values that are loaded only once their shape has been checked."""

    load: Callable[[], Any]
    n_stored: int | None
    """The number of cells that are not zero, if the values are sparse."""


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
    notes: Sequence[Note] = ()
    format: str = ""
    samples_in_rows: bool = False
    """Whether the format has one sample a row, whatever the options say."""

    @property
    def _id_heading(self) -> str:
        return str(self.cells.index.name or "") if hasattr(self.cells, "iloc") else ""

    def preview(self) -> Preview:
        own = self.row_annotations if self.samples_in_rows else self.column_annotations
        return Preview(self.columns, self.rows, [*own, *self.rows[: self.n_annotation_rows]])

    def check_shape(self, *, keep_sparse: bool) -> None:
        """Refuse values past a limit. A caller that fills in the zeros needs room for them."""
        if isinstance(self.cells, Unloaded):
            n_stored = self.cells.n_stored if keep_sparse else None
            check_shape(self.origin, len(self.rows), len(self.columns), n_stored)

    def count_samples(self, options: ReadOptions) -> int:
        options, roles, aside = self._layout(options, ())
        return len(self.rows) - len(aside) if options.samples_in_rows else len(roles.values)

    def _layout(
        self, options: ReadOptions, annotation_names: Collection[str]
    ) -> tuple[ReadOptions, ColumnRoles, dict[int, str]]:
        """The options that apply, the columns' roles, and the rows that hold no measurements."""
        options = replace(options, samples_in_rows=options.samples_in_rows or self.samples_in_rows)
        n_above = 0 if options.samples_in_rows else self.n_annotation_rows
        aside = {i: name for i, name in enumerate(self.rows) if i < n_above or name in SUMMARY_ROWS}
        contents = self._contents(aside, options) if hasattr(self.cells, "iloc") else None
        headings = dict(enumerate(self.columns))
        roles = assign_columns(headings, options, annotation_names, contents=contents)
        return options, roles, aside

    def _contents(self, aside: Collection[int], options: ReadOptions) -> Contents | None:
        """What a DataFrame's columns hold. An array has no headings, and only samples."""
        frame = (
            self.cells.iloc[np.delete(np.arange(len(self.rows)), list(aside))]
            if aside
            else self.cells
        )
        if frame.empty:
            return None
        first = frame.iloc[:_ROWS_TO_JUDGE_BY]
        is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
        numbers, text, empty = np.full(first.shape, np.nan), set(), set()
        numbers[:, is_numeric] = first.loc[:, is_numeric].to_numpy(float, na_value=np.nan)
        for position in np.flatnonzero(np.isnan(numbers).all(axis=0)).tolist():
            cells = column_texts(frame.iloc[:, position])
            values, has_words = rough_numbers([cells[: len(first)]], options.decimal)
            numbers[:, position] = values[0]
            if all(map(is_missing, cells)):
                empty.add(position)
            elif (has_words.any() or np.isnan(values).all()) and holds_text(cells):
                text.add(position)
        if not options.samples_in_rows and is_running(self.rows):
            text.discard(0)  # These are the ids, and the message on its cells says where they go.
        # pandas numbers the columns of a frame that was made from an array.
        if is_running(list(self.columns)) and is_numeric.all():
            return None
        worded = {p for p in np.flatnonzero(~is_numeric).tolist() if np.isnan(numbers[:, p]).any()}
        return Contents(self.origin, self._id_heading, numbers, text, worded, empty)

    def read(self, options: ReadOptions, annotation_names: Collection[str]) -> Table:
        options, roles, aside = self._layout(options, annotation_names)
        if isinstance(self.cells, Unloaded):
            self.cells = self.cells.load()
        if is_sparse(self.cells):
            self.cells = _sparse_floats(self.cells, self.origin)
        kept = [position for position in range(len(self.rows)) if position not in aside]
        beside = annotations_from(
            (self.columns[position], self._texts(np.s_[:, position]))
            for position in roles.annotations
        )
        above = annotations_from((name, self._texts(position)) for position, name in aside.items())
        rows, columns = [self.rows[i] for i in kept], [self.columns[i] for i in roles.values]
        table = Table(
            self.origin,
            self._values(kept, roles.values, options.decimal),
            rows,
            columns,
            options.samples_in_rows,
            [*self.notes, *roles.notes, *row_notes(list(aside.values()))],
            picked_annotations({**beside, **self.row_annotations}, kept),
            picked_annotations({**above, **self.column_annotations}, roles.values),
            self.format,
            id_heading=self._id_heading,
        )
        if roles.values and not options.samples_in_rows:
            refuse_shifted_ids(table, self._id_heading, roles)
        return table

    def _texts(self, index: Any) -> Sequence[str]:
        """The cells of one row or column."""
        if hasattr(self.cells, "iloc"):
            return column_texts(self.cells.iloc[index])
        if is_sparse(self.cells):
            line = self.cells[[index]] if isinstance(index, int) else self.cells[:, [index[1]]]
            cells = line.toarray().ravel()
        else:
            cells = self.cells[index]
        return ["" if is_missing(text) else text for text in map(cell_text, cells)]

    def _values(self, rows: list[int], columns: list[int], decimal: str | None) -> Floats | Sparse:
        cells = self.cells
        if is_sparse(cells):
            cells = cells if len(rows) == cells.shape[0] else cells[rows]
            return cells if len(columns) == cells.shape[1] else cells[:, columns]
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


def object_reader(data: Any, layer: str | None) -> MemoryReader:
    """An array's rows and columns are named by their positions, from 0, as pandas names them."""
    if is_anndata(data):
        return anndata_reader(data, layer, "The AnnData")
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return frame_reader(data, "The DataFrame")
    if hasattr(data, "iloc"):
        return _series_reader(data)
    cells = _as_array(data, "The array")
    rows, columns = (_names(range(length)) for length in cells.shape)
    if is_sparse(cells):
        return MemoryReader("The array", Unloaded(lambda: cells, cells.nnz), rows, columns)
    return MemoryReader("The array", cells, rows, columns)


def is_anndata(data: object) -> bool:
    return hasattr(data, "obs_names") and hasattr(data, "var_names")


def frame_reader(frame: Any, origin: str) -> MemoryReader:
    check_shape(origin, *frame.shape)
    rows = _names(frame.index)
    return MemoryReader(origin, frame, rows, _names(frame.columns), count_annotation_rows(rows))


def _series_reader(series: Any) -> MemoryReader:
    """A Series is one sample. If it was a table's row, it may hold a label among its numbers."""
    frame = series.to_frame("sample" if series.name is None else series.name).T.infer_objects()
    return replace(frame_reader(frame, "The Series"), samples_in_rows=True)


def anndata_reader(data: Any, layer: str | None, origin: str) -> MemoryReader:
    parts = {name: data.layers[name] for name in filter(None, data.layers)}
    parts |= {} if data.X is None else {"X": data.X}
    parts |= {} if data.raw is None else {"raw": data.raw.X}
    name, notes = choose_layer(list(parts), layer, origin)
    var = data.raw.var if name == "raw" and data.raw is not None else data.var
    return annotated_reader(origin, parts[name], data.obs, var, notes)


def choose_layer(names: Sequence[str], layer: str | None, origin: str) -> tuple[str, list[Note]]:
    """The part of an AnnData to read, and a note on the others."""
    name = "X" if layer is None else layer
    others = [other for other in names if other != name]
    if name not in names:
        remedy = f"Give {option('layer')} one of {listed(others)}." if others else "It is empty."
        raise InputError(
            f"{origin} has no {'X' if name == 'X' else f'layer {quoted(name)}'}. {remedy}"
        )
    shown = "X" if name == "X" else quoted(name)
    text = f"The values are those of {shown}, not of {listed(others)} (see {option('layer')})."
    note = Note("layer_chosen", text)
    return name, [note] if others else []


def annotated_reader(
    origin: str, stored: Any, obs: Any, var: Any, notes: Sequence[Note]
) -> MemoryReader:
    """``stored`` has a row for each of ``obs``, and may still lie in an h5ad file."""
    if tuple(stored.shape) != (len(obs), len(var)):
        raise InputError(f"{origin} is damaged: its values do not match its obs and var.")

    def load() -> Any:
        with decoding(origin, Kind.HDF5):
            if not hasattr(stored, "to_memory"):
                return stored if is_sparse(stored) else np.asarray(stored)
            sparse = stored.to_memory()
            sparse.check_format()  # SciPy would follow a damaged file's indices out of bounds.
            return sparse

    is_backed = hasattr(stored, "to_memory")
    n_stored = len(stored.group["data"]) if is_backed else getattr(stored, "nnz", None)
    return MemoryReader(
        origin,
        Unloaded(load, n_stored),
        _names(obs.index),
        _names(var.index),
        row_annotations=_annotations(obs),
        column_annotations=_annotations(var),
        notes=notes,
        samples_in_rows=True,
    )


def _annotations(frame: Any) -> Annotations:
    texts = (column_texts(series) for _, series in frame.items())
    return dict(zip(tell_apart(_names(frame.columns)), texts, strict=True))


def _names(labels: Iterable[Any]) -> list[str]:
    """A MultiIndex gives tuples, whose parts are joined."""
    parts = (label if isinstance(label, tuple) else (label,) for label in labels)
    return ["_".join(map(cell_text, label)) for label in parts]


def _as_array(data: Any, origin: str) -> Any:
    if not hasattr(data, "shape"):
        data = _object_array(data)
    if len(data.shape) != 2:
        raise InputError(
            f"{origin} must have two dimensions, with rows of one length, but its shape is "
            f"{data.shape}. Give a path, a DataFrame, an AnnData or a 2-D array."
        )
    n_rows, n_columns = data.shape
    check_shape(origin, n_rows, n_columns, data.nnz if is_sparse(data) else None)
    if is_sparse(data):
        return data
    if isinstance(data, np.ma.MaskedArray):
        fillable: Any = data if data.dtype.kind == "f" else data.astype(object)
        return np.asarray(fillable.filled(np.nan))
    return np.asarray(data)


def _sparse_floats(cells: Any, origin: str) -> Sparse:
    from scipy import sparse

    if cells.dtype.kind not in "iuf":
        raise InputError(f"{origin} holds {cells.dtype} values, which are no measurements.")
    own = sparse.csr_array(cells, copy=True)
    own.data = _widen(own.data) if own.dtype == np.float32 else own.data.astype(float, copy=False)
    own.sum_duplicates()
    own.eliminate_zeros()
    return own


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
