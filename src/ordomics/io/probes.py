"""A matrix of probes as a matrix of genes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError
from ordomics.io.alignment import shared_annotations
from ordomics.io.id_map import IdMap, IdMapLike, read_id_map
from ordomics.io.matrix import Matrix
from ordomics.io.names import date_like, listed

_LEAST_SHARE_MATCHED = 0.1
_EXAMPLES = 5


def probes_to_genes(matrix: Matrix, data: IdMapLike) -> Matrix:
    """One row for each gene, in the order of their first probes."""
    probes = [matrix.original_ids.get(row, row) for row in matrix.rows]
    id_map = read_id_map(data, set(probes))
    _check_overlap(probes, id_map)
    members = _rows_by_gene(probes, id_map)
    groups = members.values()
    names = tuple(" /// ".join(probes[row] for row in group) for group in groups)
    return replace(
        matrix,
        values=_upper_medians(matrix.values, groups),
        rows=tuple(members),
        notes=(*matrix.notes, *id_map.notes, *_notes(probes, id_map, members)),
        original_ids={},
        gene_annotations={**shared_annotations(matrix.gene_annotations, groups), "probes": names},
        other_sources=(*matrix.other_sources, *filter(None, [id_map.source])),
    )


def merge_repeats(matrix: Matrix) -> Matrix:
    """One row for each id. Repeats are told apart only by position, which another file changes."""
    members: dict[str, list[int]] = {}
    for row, name in enumerate(matrix.rows):
        members.setdefault(matrix.original_ids.get(name) or name, []).append(row)
    if len(members) == len(matrix.rows):
        return matrix
    return replace(
        matrix,
        values=_upper_medians(matrix.values, members.values()),
        rows=tuple(members),
        notes=(*matrix.notes, "Rows of one id were then merged, by their median in each sample."),
        original_ids={},
        gene_annotations=shared_annotations(matrix.gene_annotations, members.values()),
    )


def _check_overlap(probes: Sequence[str], id_map: IdMap) -> None:
    """A map may cover a few chosen genes, and a matrix a few probes, so the smaller side counts."""
    ids = set(probes)
    n_matched = len(ids.intersection(id_map.genes))
    if n_matched and n_matched >= _LEAST_SHARE_MATCHED * min(len(ids), len(id_map.genes)):
        return
    unmatched = [probe for probe in probes if probe not in id_map.genes]
    unused = [probe for probe in id_map.genes if probe not in ids]
    raise InputError(
        f"{id_map.origin} lists {n_matched:,} of the matrix's {len(ids):,} ids as probes. The "
        f"matrix has {listed(unmatched[:_EXAMPLES])}; the map has "
        f"{listed(unused[:_EXAMPLES]) or 'none'}. Check that --id-map is for this platform and "
        "has the probes first, and that the matrix does not have gene ids already."
    )


def _rows_by_gene(probes: Sequence[str], id_map: IdMap) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for row, probe in enumerate(probes):
        if len(genes := id_map.genes.get(probe, ())) == 1:
            members.setdefault(next(iter(genes)), []).append(row)
    if not members:
        raise InputError(
            f"{id_map.origin} gives none of the matrix's probes exactly one gene. "
            "Check its column of genes."
        )
    return members


def _upper_medians(
    values: NDArray[np.float64], groups: Collection[list[int]]
) -> NDArray[np.float64]:
    """Always a measured value, so that counts stay whole, and logs may be taken before or after."""
    medians = values[[group[0] for group in groups]]
    columns = np.arange(values.shape[1])
    for row, group in enumerate(groups):
        if len(group) > 1:
            ordered = np.sort(values[group], axis=0)  # Missing cells come last.
            medians[row] = ordered[(~np.isnan(ordered)).sum(axis=0) // 2, columns]
    return medians


def _notes(probes: Sequence[str], id_map: IdMap, members: dict[str, list[int]]) -> list[str]:
    sizes = [len(group) for group in members.values()]
    notes = [f"The id map turned {sum(sizes):,} of {len(probes):,} rows into {len(sizes):,} genes."]
    if n_merged := sum(size > 1 for size in sizes):
        notes.append(
            f"Genes with several probes ({n_merged:,}) have, in each sample, the median of them: "
            "the higher of the middle two for an even number, without missing cells."
        )
    genes = id_map.genes
    left_out = {
        "that the id map does not list": [probe for probe in probes if probe not in genes],
        "with no gene": [probe for probe in probes if genes.get(probe) == set()],
        "with several genes": [probe for probe in probes if len(genes.get(probe, ())) > 1],
    }
    notes += [
        f"Probes {reason} were left out: {listed(names)}."
        for reason, names in left_out.items()
        if names
    ]
    if dates := date_like(list(members)):
        notes.append(f"Genes in the id map look like dates, and may merge genes: {listed(dates)}.")
    return notes
