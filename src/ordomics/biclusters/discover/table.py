"""From modules of profiles to the table of biclusters, by the names of rows and columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.biclusters.discover.blocks import aligned_members, centred
from ordomics.biclusters.discover.modules import Module
from ordomics.biclusters.discover.orders import exact_core
from ordomics.biclusters.null.profiles import Profiles, unit_rows
from ordomics.biclusters.null.scorer import log_uniform_bound
from ordomics.engine.kernels.found import empty_found
from ordomics.engine.kernels.ranks import Indices
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import name_lists, number_array, text_array


class Described(NamedTuple):
    """A module in terms of the matrix."""

    genes: Indices
    """Rows, the best fitting first."""
    fits: Floats
    """Each one's correlation with the members' mean, after turning over those that fall."""
    falls: NDArray[np.bool_]
    is_exact: NDArray[np.bool_]
    conditions: Indices
    core: Indices
    log_p: float
    stability: float


def describe(values: Floats, profiles: Profiles, module: Module, *, mirror: bool) -> Described:
    """Add the rows that the members stood for, put the conditions in order, and find the core."""
    if module.signs.sum() < 0:
        module = module._replace(signs=-module.signs)
    is_measured = ~np.isnan(profiles.values[np.ix_(module.genes, module.conditions)])
    module = module._replace(conditions=module.conditions[is_measured.sum(axis=0) >= 2])
    members = aligned_members(profiles.values, module)
    shape = unit_rows(members.sum(axis=0, keepdims=True))[0]

    # Another probe of a member's gene joins if it fits as well as the worst member does.
    own = profiles.rows[module.genes]
    others = np.setdiff1d(np.flatnonzero(np.isin(profiles.of_row, module.genes)), own)
    cells = profiles.scale.centred(values[np.ix_(others, module.conditions)])
    correlations = np.append(members @ shape * module.signs, unit_rows(centred(cells)) @ shape)
    signs = np.append(module.signs, np.where(mirror & (correlations[len(own) :] < 0), -1, 1))
    fits = (correlations * signs).astype(np.float64).round(5)
    kept = np.flatnonzero(fits >= max(fits[: len(own)].min() - 1e-4, 1e-4))
    genes = np.append(own, others)
    kept = kept[np.lexsort((genes[kept], -fits[kept]))]
    genes, signs, fits = genes[kept], signs[kept], fits[kept]

    conditions = module.conditions[np.argsort(shape, kind="stable")]
    rising = values[np.ix_(genes, conditions)] * signs[:, None]
    return with_core(module, genes, signs, fits, own, conditions, conditions.copy(), rising)


def with_core(
    module: Module,
    genes: Indices,
    signs: np.ndarray,
    fits: Floats,
    own: Indices,
    conditions: Indices,
    candidates: Indices,
    rising: Floats,
) -> Described:
    """Find the exact core among the ``candidates``, a part of the ordered ``conditions``.

    ``rising`` is genes x candidates, with the genes that fall turned over.
    """
    # Copies would share their whole order, and so tell nothing about the module.
    places = exact_core(rising[np.isin(genes, own)], np.arange(len(candidates)))
    core = candidates[places]
    conditions[np.isin(conditions, core)] = core
    lower, upper = rising[:, places[:-1]], rising[:, places[1:]]
    is_exact = np.all(upper > lower, axis=1)
    # A gene that follows the core the other way round is no member.
    kept = np.flatnonzero(is_exact | ~np.all(upper < lower, axis=1))
    lists = (genes[kept], fits[kept], signs[kept] < 0, is_exact[kept])
    return Described(*lists, conditions, core, module.log_p, module.stability)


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
    log10_p = np.array([each.log_p for each in found]) / np.log(10)
    table = {
        "id": numbers(range(1, len(found) + 1), np.int64),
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
        "log10_p": numbers(np.ceil(100 * log10_p) / 100, np.float64),
        "log10_p_uniform": numbers(np.minimum(log_uniform / np.log(10), 0), np.float64),
        "stability": numbers([round(each.stability, 3) for each in found], np.float64),
    }
    return pa.Table.from_arrays(list(table.values()), names=list(table))
