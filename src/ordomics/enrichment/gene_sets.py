"""Terms with their genes, from Gene Ontology annotations or from a GMT file."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordomics.enrichment.gene_names import GeneNames
from ordomics.enrichment.ontology import Ontology
from ordomics.errors import InputError
from ordomics.io.names import listed, quoted, tell_apart

_GAF_COLUMNS = 15
_GAF_DATE = re.compile(
    r"^!\s*(?:date-generated|generated|date|submission date):\s*([\d/-]+)", re.IGNORECASE | re.M
)
_COMPACT_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_GMT_NAMESPACE = "gene_set"


@dataclass(frozen=True, eq=False)
class GeneSets:
    ids: list[str]
    names: list[str]
    namespaces: list[str]
    parents: list[list[int]]
    members: sparse.csr_array
    """Genes x terms. A gene of a term is in the terms above it too."""
    genes: GeneNames
    releases: dict[str, str]
    notes: list[str]
    least_match: float
    """The share of genes that match when the ids and the organism are right."""


def indicators(rows: list[int], columns: list[int], shape: tuple[int, int]) -> sparse.csr_array:
    cells = np.array(rows, np.int32), np.array(columns, np.int32)
    return sparse.csr_array((np.ones(len(rows), bool), cells), shape=shape)


class _Annotations(NamedTuple):
    genes: GeneNames
    pairs: set[tuple[int, str]]
    dropped: Counter[str]


def go_sets(ontology: Ontology, gaf: str, origin: str) -> GeneSets:
    genes, pairs, dropped = _parse_gaf(gaf, origin)
    known = [(gene, ontology.number_of[term]) for gene, term in pairs if term in ontology.number_of]
    lost = [term for _, term in pairs if term not in ontology.number_of]
    if len(lost) >= len(known):
        raise InputError(
            f"{origin}: only {len(known):,} of its annotations are to terms of the ontology, "
            f"unlike {listed(sorted(set(lost))) or 'the rest'}. Give the whole ontology, such as "
            "go-basic.obo, of about the same date."
        )
    dropped["to obsolete terms"] = sum(term in ontology.obsolete for term in lost)
    dropped["to terms that the ontology lacks"] = len(lost) - dropped["to obsolete terms"]
    shape = len(genes.symbols), len(ontology.ids)
    direct = indicators([gene for gene, _ in known], [term for _, term in known], shape)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
    date = _GAF_DATE.search(gaf, 0, 20_000)
    return GeneSets(
        ontology.ids,
        ontology.names,
        ontology.namespaces,
        ontology.parents,
        _propagated(direct, ontology.parents),
        genes,
        releases={
            "ontology": ontology.release,
            "annotations": _COMPACT_DATE.sub(r"\1-\2-\3", date[1]) if date else "",
        },
        notes=[f"Annotations left out: {reasons}."] if reasons else [],
        least_match=0.3,
    )


def _parse_gaf(text: str, origin: str) -> _Annotations:
    found = _Annotations(GeneNames(), set(), Counter())
    gene_of: dict[tuple[str, str, str], int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(("!", '"!')) or not line.strip():
            continue
        cells = line.split("\t", _GAF_COLUMNS)
        if len(cells) < _GAF_COLUMNS or ":" not in cells[4]:
            raise InputError(
                f"{origin}, line {number}: {quoted(line.strip())} is no GAF row, which has at "
                f"least {_GAF_COLUMNS} columns between tabs and a term in the fifth. Give "
                "--annotations a whole GAF file, as Gene Ontology publishes it."
            )
        database, own_id, symbol, qualifier, term, _, evidence = cells[:7]
        if cells[11].endswith("complex"):
            found.dropped["of protein complexes"] += 1
            continue
        if (gene := gene_of.get(key := (own_id, symbol, cells[10]))) is None:
            ids, synonyms = [own_id, f"{database}:{own_id}"], cells[10].split("|")
            gene = gene_of[key] = found.genes.add(symbol or own_id, ids, synonyms)
        if "NOT" in qualifier.upper().split("|"):
            found.dropped["marked NOT"] += 1
        elif evidence == "ND":
            found.dropped["marked ND (no data)"] += 1
        else:
            found.pairs.add((gene, term))
    if not found.pairs:
        raise InputError(f"{origin} holds no annotation. Give --annotations a GAF file.")
    return found


def _propagated(direct: sparse.csr_array, parents: list[list[int]]) -> sparse.csr_array:
    """Each term's ancestors are found first: there are far fewer terms than annotations."""
    size = len(parents)
    children = [term for term, above in enumerate(parents) for _ in above]
    step = indicators(children, [parent for above in parents for parent in above], (size, size))
    used = np.unique(direct.indices).tolist()
    ancestors = reached = indicators(used, used, (size, size))
    while reached.nnz:
        reached = (reached @ step) > ancestors
        ancestors = ancestors + reached
    return direct @ ancestors


def gmt_sets(text: str, origin: str) -> GeneSets:
    """Each line has a set's name, a description and its genes."""
    ids: list[str] = []
    genes, names, rows, columns, n_described = GeneNames(), [], [], [], 0
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if not any(cells) or line.startswith("#"):
            continue
        if len(cells) < 2:
            raise InputError(
                f"{origin}, line {number}: {quoted(line.strip())} is no gene set, which has a "
                "name, a description and genes, between tabs. Give --gene-sets a GMT file."
            )
        members = [genes.add(gene) for gene in cells[2:] if gene not in ("", "NA")]  # R pads so.
        rows += members
        columns += [len(ids)] * len(members)
        is_described = cells[1].lower() not in ("", "na") and "://" not in cells[1]
        names.append(cells[1] if is_described else cells[0].partition("%")[0])
        n_described += is_described and cells[1] != cells[0]
        ids.append(cells[0])
    if not rows:
        raise InputError(f"{origin} holds no gene in any set. Give --gene-sets a GMT file.")
    n_like_genes = sum(genes.find(name, any_case=False) is not None for name in names)
    if 3 * min(n_like_genes, n_described) > len(names):
        raise InputError(
            f"{origin} has genes in its second column, such as {listed(names[:3])}, where GMT has "
            "a description. Insert a column there, or each set would lose a gene."
        )
    members = indicators(rows, columns, (len(genes.symbols), len(ids)))
    namespaces = [_GMT_NAMESPACE] * len(ids)
    parents: list[list[int]] = [[] for _ in ids]
    return GeneSets(
        list(tell_apart(ids)), names, namespaces, parents, members, genes, {}, [], least_match=0.05
    )
