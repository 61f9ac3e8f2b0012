"""What tells the biclusters of `discover` apart at a glance: name, parent, samples and weight."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ordomics.arrays import Floats, Ints
from ordomics.biclusters.store import as_biclusters
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import name_lists, number_array, text_array
from ordomics.results.bicluster import Bicluster
from ordomics.scores.eigengenes import Eigengenes
from ordomics.scores.ranks import member_signs
from ordomics.scores.switches import upper_group

_GENES_IN_NAME = 3
_MIN_NESTED = 0.8


def with_overview(
    table: pa.Table, matrix: Matrix, parents: Ints | None = None
) -> tuple[pa.Table, Eigengenes]:
    """Add ``name``, ``parent``, ``on`` and ``variance_explained`` to the ranked table.

    Without ``parents``, they are found by the genes that the biclusters share. The eigengenes
    behind the last two columns are returned too.
    """
    found = as_biclusters(table.drop_columns("conditions"))
    signs = member_signs(matrix.rows, found)
    eigengenes = Eigengenes.of(matrix.data, signs)
    on = [_on(each, own) for each, own in zip(found, eigengenes.levels.T, strict=True)]
    picks = np.concatenate([np.empty(0, np.int32), *on], dtype=np.int32)
    columns = {
        "name": text_array(_names(matrix, found)),
        "parent": _ids_or_null(_parents(found, signs) if parents is None else parents),
        "on": name_lists(text_array(matrix.columns), picks, [len(each) for each in on]),
        "variance_explained": number_array(eigengenes.variance_explained.round(5)),
    }
    for heading, column in columns.items():
        table = table.append_column(heading, column)
    return table, eigengenes


def _names(matrix: Matrix, found: Sequence[Bicluster]) -> list[str]:
    """The best fitting of the rising genes, so that those named are high where it is on.

    The probes of one gene name it once.
    """
    pairs = zip(matrix.rows, matrix.symbols, strict=True)
    gene_of = {row: symbol or matrix.original_ids.get(row) or row for row, symbol in pairs}
    distinct = (dict.fromkeys(gene_of[row] for row in each.rising) for each in found)
    return [", ".join(list(genes)[:_GENES_IN_NAME]) for genes in distinct]


def _parents(found: Sequence[Bicluster], signs: np.ndarray) -> Ints:
    """The id of each one's smallest larger holder, the better of two alike, or 0."""
    members = np.abs(signs[signs.any(axis=1)]).astype(np.float32)
    shared = (members.T @ members).astype(np.int64)
    sizes = shared.diagonal()
    may_hold = np.array([each.kind != "outlier" for each in found], bool)
    parents = np.zeros(len(found), np.int64)
    for child, size in enumerate(sizes):
        holders = np.flatnonzero(may_hold & (sizes > size) & (shared[child] / size >= _MIN_NESTED))
        if len(holders):
            parents[child] = found[holders[sizes[holders].argmin()]].id
    return parents


def _ids_or_null(ids: Ints) -> pa.Array:
    buffers = [number_array(each).buffers()[1] for each in (ids > 0, ids)]
    return pa.Array.from_buffers(pa.int64(), len(ids), buffers)


def _on(bicluster: Bicluster, eigengene: Floats) -> Ints:
    """Where the rising genes are high, or an outlier's one sample."""
    if bicluster.kind == "outlier" and not np.isnan(eigengene).all():
        return np.array([np.nanargmax(np.abs(eigengene - np.nanmedian(eigengene)))])
    # One gene of a test between groups says no more than its order does.
    return np.flatnonzero(upper_group(eigengene) if len(bicluster.genes) > 1 else [])
