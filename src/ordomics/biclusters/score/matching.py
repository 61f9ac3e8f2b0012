"""Finding the genes of a result's biclusters in another matrix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordomics.errors import InputError
from ordomics.io.id_map import merge_repeats, probes_to_genes, read_id_map
from ordomics.io.matrix import Matrix
from ordomics.io.names import join_ids, listed
from ordomics.io.options import IdMapLike
from ordomics.options import option
from ordomics.results.bicluster import Bicluster


class Match(NamedTuple):
    """The new matrix with one row for each gene, and where the members are in it."""

    matrix: Matrix
    row_of: dict[str, int]
    """By its name in the result, the row of each member that was found."""
    by: str
    """What was matched, in words."""

    def signs(self, biclusters: Sequence[Bicluster]) -> np.ndarray:
        """Genes x biclusters, as `member_signs` has them. The probes of one gene take a vote."""
        votes = np.zeros((len(self.matrix.rows), len(biclusters)), np.int32)
        for column, each in zip(votes.T, biclusters, strict=True):
            for sign, genes in ((1, each.rising), (-1, each.falling)):
                np.add.at(column, [self.row_of[g] for g in genes if g in self.row_of], sign)
        return np.sign(votes).astype(np.int8)


class _Naming(NamedTuple):
    by: str
    members: Mapping[str, str]
    rows: Sequence[str]

    @property
    def n_found(self) -> int:
        rows = set(self.rows)
        return sum(name in rows for name in self.members.values())


def match_genes(
    old: Matrix, biclusters: Sequence[Bicluster], new: Matrix, id_map: IdMapLike | None
) -> Match:
    """Match by id, or by symbol if that finds more. The map may be for either matrix, or both."""
    members = dict.fromkeys(gene for each in biclusters for gene in each.genes)
    if id_map is None and set(new.rows) == set(old.rows) and new.original_ids == old.original_ids:
        return Match(new, {name: row for row, name in enumerate(new.rows) if name in members}, "id")
    translated: dict[str, str] = {}
    if id_map is not None:
        new, translated = _apply_map(old, new, id_map)
    naming = max(_namings(old, list(members), translated, new), key=lambda each: each.n_found)
    if not naming.n_found:
        raise InputError(
            f"the matrix has none of the biclusters' genes. They are named like "
            f"{listed(list(members)[:3])}, and its rows like {listed(new.rows[:3])}. Give "
            f"{option('id_map')} a table from one kind of id to the other or, if those are "
            f"samples, give {option('samples_in_rows', True)}."
        )
    merged = merge_repeats(replace(new, original_ids=dict(zip(new.rows, naming.rows, strict=True))))
    position = {name: row for row, name in enumerate(dict.fromkeys(naming.rows))}
    row_of = {gene: position[name] for gene, name in naming.members.items() if name in position}
    return Match(merged, row_of, naming.by)


def _ids(matrix: Matrix) -> list[str]:
    return [matrix.original_ids.get(row) or row for row in matrix.rows]


def _apply_map(old: Matrix, new: Matrix, id_map: IdMapLike) -> tuple[Matrix, dict[str, str]]:
    """The new matrix in genes, and the gene of each of the result's probes."""
    ours, theirs = set(_ids(old)), set(_ids(new))
    found = read_id_map(id_map, ours | theirs)
    genes = {p: min(found.genes[p]) for p in ours if len(found.genes.get(p, ())) == 1}
    n_probes = len(theirs.intersection(found.genes))
    named, wanted = theirs.union(new.symbols), set(genes.values())
    if n_probes >= len(named & wanted) + len(join_ids(wanted, named)):
        return probes_to_genes(new, id_map), genes
    sources = (*new.other_sources, *filter(None, [found.source]))
    return replace(new, other_sources=sources, notes=(*new.notes, *found.notes)), genes


def _namings(
    old: Matrix, members: Sequence[str], translated: Mapping[str, str], new: Matrix
) -> Iterator[_Naming]:
    """The ways to name both sides, with the most trusted first."""
    ids, rows = {gene: old.original_ids.get(gene) or gene for gene in members}, _ids(new)
    mapped = {gene: translated[name] for gene, name in ids.items() if name in translated}
    for by, names in (("id", ids), ("id, through the id map", mapped)):
        respelt = join_ids(names.values(), rows)
        yield _Naming(by, {gene: respelt.get(name, name) for gene, name in names.items()}, rows)
    symbols = dict(zip(old.rows, old.symbols, strict=True))
    names = {gene: (mapped.get(gene) or symbols[gene] or ids[gene]).upper() for gene in members}
    rows = [(symbol or name).upper() for symbol, name in zip(new.symbols, rows, strict=True)]
    respelt = join_ids(names.values(), rows)
    yield _Naming("symbol", {gene: respelt.get(name, name) for gene, name in names.items()}, rows)
