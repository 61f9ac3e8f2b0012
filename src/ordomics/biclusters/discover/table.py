"""The table of biclusters, by the names of rows and columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ordomics.biclusters.discover.samples import Described
from ordomics.biclusters.null.scorer import log_uniform_bound
from ordomics.engine.kernels.found import empty_found
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import name_lists, number_array, text_array


def as_table(matrix: Matrix, found: Sequence[Described], *, mirror: bool) -> pa.Table:
    """The table of ``biclusters.parquet``, with ids in the sequence given."""
    rows, columns = text_array(matrix.rows), text_array(matrix.columns)

    def names(axis: pa.Array, lists: Sequence[Indices]) -> pa.Array:
        picks = np.concatenate([np.empty(0, np.int32), *lists], dtype=np.int32)
        return name_lists(axis, picks, [len(each) for each in lists])

    def members(*, exact: bool, falling: bool) -> pa.Array:
        masks = ((each.is_exact == exact) & (each.falls | (not falling)) for each in found)
        return names(rows, [np.sort(e.genes[mask]) for e, mask in zip(found, masks, strict=True)])

    def numbers(values: Sequence[float] | np.ndarray, dtype: type) -> pa.Array:
        return number_array(np.array(values, dtype))

    n_exact = np.array([each.is_exact.sum() for each in found], np.int32)
    # Only the sizes are needed. The kernels could not number the columns of 50,000 cells.
    lengths = np.array([len(each.core) for each in found], np.int32)
    cores = empty_found(len(found))._replace(n_rows=n_exact, n_cols=lengths)
    log_uniform = log_uniform_bound(cores, matrix.shape, mirror=mirror)
    # Further digits would depend on the surrogates, and on how a processor rounds.
    log10_p = np.array([min(each.module.log_p, 0) for each in found]) / np.log(10)
    table = {
        "id": numbers(range(1, len(found) + 1), np.int64),
        "kind": text_array([each.module.kind for each in found]),
        "n_genes": numbers([len(each.genes) for each in found], np.int64),
        "n_rows": numbers(n_exact, np.int64),
        "n_cols": numbers(cores.n_cols, np.int64),
        "genes": names(rows, [each.genes for each in found]),
        "conditions": names(columns, [each.conditions for each in found]),
        "columns": names(columns, [each.core for each in found]),
        "rows": members(exact=True, falling=False),
        "mirrored": members(exact=True, falling=True),
        "near": members(exact=False, falling=False),
        "near_mirrored": members(exact=False, falling=True),
        "log10_p": numbers(np.ceil(100 * log10_p) / 100 + 0.0, np.float64),
        "log10_p_uniform": numbers(np.minimum(log_uniform / np.log(10), 0), np.float64),
        "stability": numbers([round(each.module.stability, 3) for each in found], np.float64),
    }
    return pa.Table.from_arrays(list(table.values()), names=list(table))
