"""Terms with their genes, and how such sets are read from a GMT file, a table or a dictionary."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ordomics.enrichment.query import gene_names
from ordomics.enrichment.term_table import is_term_table, read_term_table, without_weights
from ordomics.errors import InputError
from ordomics.io.cells import cell_text
from ordomics.io.files import split_lines
from ordomics.io.matrix import Source
from ordomics.io.names import id_parts, join_ids, listed, quoted, tell_apart
from ordomics.io.side_table import frame_table, is_keyed, read_side_file
from ordomics.io.text_table import Row
from ordomics.notes import Note
from ordomics.options import option

_SHARED = -1
_NAMESPACE = "gene_set"


class GeneNames:
    """The genes of an annotation file, to be found by id, then symbol, then synonym.

    A name that several genes share matches none.
    """

    def __init__(self) -> None:
        self.symbols: list[str] = []
        self._tiers: list[dict[str, int]] = [{} for _ in range(6)]

    def add(
        self, symbols: Sequence[str], ids: Iterable[str] = (), synonyms: Iterable[str] = ()
    ) -> int:
        """Add a gene, which is shown by its first symbol, and return its number."""
        by_id, by_symbol, by_id_folded, by_symbol_folded, by_synonym, by_synonym_folded = (
            self._tiers
        )
        gene = len(self.symbols)
        self.symbols.append(symbols[0])
        for names, exact, folded in (
            (ids, by_id, by_id_folded),
            (symbols, by_symbol, by_symbol_folded),
            (synonyms, by_synonym, by_synonym_folded),
        ):
            for name in filter(None, names):
                for tier, key in ((exact, name), (folded, name.casefold())):
                    if tier.setdefault(key, gene) != gene:
                        tier[key] = _SHARED
        return gene

    def add_all(self, names: Iterable[str]) -> dict[str, int]:
        """Add a gene for each distinct name, and return their numbers."""
        return {name: self.add([name]) for name in dict.fromkeys(names)}

    def joined(self, names: Iterable[str]) -> dict[str, str]:
        """For each name that is not found as it is written, the id or symbol that it is."""
        unknown = [name for name in names if self._look_up(name, any_case=True) is None]
        parts = ((name, part) for name in unknown for part in reversed(id_parts(name)))
        in_any_case = {name: part for name, part in parts if self.find(part) is not None}
        return in_any_case | join_ids(unknown, self._tiers[0] | self._tiers[1])

    def find(self, name: str, *, any_case: bool = True) -> int | None:
        """Case counts first, since flies have genes that differ in nothing else."""
        gene = self._look_up(name, any_case)
        return None if gene == _SHARED else gene

    def is_shared(self, name: str) -> bool:
        return self._look_up(name, any_case=True) == _SHARED

    def _look_up(self, name: str, any_case: bool) -> int | None:
        folded = name.casefold() if any_case else ""
        for tier, key in zip(self._tiers, (name, name, folded, folded, name, folded), strict=True):
            if key in tier:
                return tier[key]
        return None


@dataclass(frozen=True, eq=False)
class GeneSets:
    """Terms and their genes. The lists have one item for each term."""

    ids: list[str]
    names: list[str]
    namespaces: list[str]
    parents: list[list[int]]
    members: sparse.csr_array
    """Genes x terms. A gene of a term is in the terms above it too."""
    genes: GeneNames
    releases: dict[str, str]
    notes: list[Note]
    min_match: float
    """The share of genes that match when the ids and the organism are right."""
    roots: list[int] = field(default_factory=list)
    """The terms that say no more of a gene than that it has an annotation."""
    transcripts: Set[int] = frozenset()
    """The entries that are RNA sequences, of which one gene can have hundreds."""


def indicators(rows: list[int], columns: list[int], shape: tuple[int, int]) -> sparse.csr_array:
    cells = np.array(rows, np.int32), np.array(columns, np.int32)
    return sparse.csr_array((np.ones(len(rows), bool), cells), shape=shape)


class _GeneSet(NamedTuple):
    id: str
    name: str
    genes: Sequence[str]


def read_gene_sets(data: Any, wanted: Set[str]) -> tuple[GeneSets, list[Source]]:
    """``wanted`` holds the user's genes in lower case, which show a table's column of genes."""
    origin = option("gene_sets")
    if is_keyed(data):
        sets = [
            _GeneSet(cell_text(key), cell_text(key), gene_names(genes))
            for key, genes in data.items()
        ]
        return _indexed(sets, origin, []), []
    if not isinstance(data, str | PathLike):
        table = frame_table(data, origin)
        return _table_sets([Row(0, table.headings), *table.rows], wanted, origin), []
    file = read_side_file(Path(data).expanduser(), set())
    rows = file.rows(_tab_rows)
    if is_term_table(rows):
        return _table_sets(file.rows(), wanted, file.origin), [file.source]
    return _gmt_sets(rows, file.origin), [file.source]


def _tab_rows(text: str, origin: str) -> list[Row]:
    """GMT has no quoting, and its descriptions hold stray quotation marks."""
    lines = enumerate(split_lines(text), 1)
    rows = (Row(n, [cell.strip().strip('"') for cell in line.split("\t")]) for n, line in lines)
    return [row for row in rows if any(row.cells)]


def _table_sets(rows: list[Row], wanted: Set[str], origin: str) -> GeneSets:
    table = read_term_table(rows, wanted, origin)
    sets = [_GeneSet(term, table.names[term], genes) for term, genes in table.genes.items()]
    return _indexed(sets, origin, [table.note])


def _gmt_sets(rows: list[Row], origin: str) -> GeneSets:
    """Each line has a set's name, a description and its genes."""
    rows = [row for row in rows if not row.is_comment]
    sets, n_described = [], 0
    members = without_weights([list(filter(None, row.cells[2:])) for row in rows])
    for row, genes in zip(rows, members, strict=True):
        if len(row.cells) < 2:
            raise InputError(
                f"{origin}, {row.place}: {quoted(row.cells[0])} is no gene set, which has a name, "
                f"a description and genes, between tabs. Give {option('gene_sets')} a GMT file."
            )
        term, description = row.cells[:2]
        is_described = description.lower() not in ("", "na") and "://" not in description
        sets.append(_GeneSet(term, description if is_described else term.partition("%")[0], genes))
        n_described += is_described and description != term
    found = _indexed(sets, origin, [])
    n_like_genes = sum(found.genes.find(name, any_case=False) is not None for name in found.names)
    if 3 * min(n_like_genes, n_described) > len(sets):
        raise InputError(
            f"{origin} has genes in its second column, such as {listed(found.names[:3])}, where "
            "GMT has a description. Insert a column there, or each set would lose a gene."
        )
    return found


def _indexed(sets: Sequence[_GeneSet], origin: str, notes: list[Note]) -> GeneSets:
    # R pads the shorter sets with NA.
    pairs = [(gene, term) for term, each in enumerate(sets) for gene in each.genes if gene != "NA"]
    if not pairs:
        raise InputError(
            f"{origin} holds no gene in any set. Give {option('gene_sets')} a GMT file, or a "
            "table of terms and genes."
        )
    genes = GeneNames()
    number_of = genes.add_all(gene for gene, _ in pairs)
    rows, columns = [number_of[gene] for gene, _ in pairs], [term for _, term in pairs]
    return GeneSets(
        ids=list(tell_apart([each.id for each in sets])),
        names=[each.name for each in sets],
        namespaces=[_NAMESPACE] * len(sets),
        parents=[[] for _ in sets],
        members=indicators(rows, columns, (len(number_of), len(sets))),
        genes=genes,
        releases={},
        notes=notes,
        min_match=0.05,
    )
