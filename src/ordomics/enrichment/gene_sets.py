"""Terms with their genes: from an ontology (OBO) and its annotations (GAF), or from a GMT file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordomics.errors import InputError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.side_table import read_side_file
from ordomics.options import option

_SHARED = -1

_GAF_COLUMNS = 15
_GAF_DATE = re.compile(
    r"^!\s*(?:date-generated|generated|date|submission date):\s*([\d/-]+)", re.IGNORECASE | re.M
)
_COMPACT_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_GMT_NAMESPACE = "gene_set"

# Regulation and has_part do not carry an annotation up to their target.
_CLAUSE = re.compile(
    r"\n(\[|(?:id|name|namespace|alt_id|is_a|is_obsolete):|relationship: +part_of\b) *([^\n]*)"
)
_ESCAPE = re.compile(r"\\(.)")


class GeneNames:
    """The genes of an annotation file, to be found by id, then symbol, then synonym.

    A name that several genes share matches none.
    """

    def __init__(self) -> None:
        self.symbols: list[str] = []
        self._tiers: list[dict[str, int]] = [{} for _ in range(6)]

    def add(self, symbol: str, ids: Iterable[str] = (), synonyms: Iterable[str] = ()) -> int:
        """Returns the gene's number. Entries of one symbol, such as isoforms, are one gene."""
        by_id, by_symbol, by_id_folded, by_symbol_folded, by_synonym, by_synonym_folded = (
            self._tiers
        )
        gene = by_symbol.setdefault(symbol, len(self.symbols))
        if gene == len(self.symbols):
            self.symbols.append(symbol)
        for names, exact, folded in (
            (ids, by_id, by_id_folded),
            ([symbol], by_symbol, by_symbol_folded),
            (synonyms, by_synonym, by_synonym_folded),
        ):
            for name in filter(None, names):
                for tier, key in ((exact, name), (folded, name.casefold())):
                    if tier.setdefault(key, gene) != gene:
                        tier[key] = _SHARED
        return gene

    def find(self, name: str, *, any_case: bool = True) -> int | None:
        """Case counts first, since flies have genes that differ in nothing else."""
        folded = name.casefold() if any_case else ""
        for tier, key in zip(self._tiers, (name, name, folded, folded, name, folded), strict=True):
            if key in tier:
                return None if tier[key] == _SHARED else tier[key]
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
    notes: list[str]
    min_match: float
    """The share of genes that match when the ids and the organism are right."""


@dataclass
class Ontology:
    """An OBO file's terms, and the edges along which annotations propagate.

    Terms are numbered in the order of the file. Obsolete ones get no number.
    """

    release: str
    ids: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)
    parents: list[list[int]] = field(default_factory=list)
    number_of: dict[str, int] = field(default_factory=dict)
    """The number of each id, alternative ids included."""
    obsolete: set[str] = field(default_factory=set)


def read_go(ontology: Path, annotations: Path) -> tuple[GeneSets, list[Source]]:
    """The terms of an OBO file, with the genes that a GAF file gives them or their descendants."""
    (obo, obo_source), (gaf, gaf_source) = _read_text(ontology), _read_text(annotations)
    return _go_sets(_parse_obo(obo, str(ontology)), gaf, str(annotations)), [obo_source, gaf_source]


def read_gmt(path: Path) -> tuple[GeneSets, list[Source]]:
    """The gene sets of a GMT file."""
    text, source = _read_text(path)
    return _gmt_sets(text, str(path)), [source]


def _read_text(path: Path) -> tuple[str, Source]:
    file = read_side_file(path, set())
    if not isinstance(file.content, str):
        raise InputError(f"{path} is a workbook. Save it as text, with tabs between the columns.")
    return file.content.replace("\r\n", "\n").replace("\r", "\n"), file.source


def indicators(rows: list[int], columns: list[int], shape: tuple[int, int]) -> sparse.csr_array:
    cells = np.array(rows, np.int32), np.array(columns, np.int32)
    return sparse.csr_array((np.ones(len(rows), bool), cells), shape=shape)


class _Annotations(NamedTuple):
    genes: GeneNames
    pairs: set[tuple[int, str]]
    dropped: Counter[str]


def _go_sets(ontology: Ontology, gaf: str, origin: str) -> GeneSets:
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
        min_match=0.3,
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
                f"{option('annotations')} a whole GAF file, as Gene Ontology publishes it."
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
        raise InputError(f"{origin} holds no annotation. Give {option('annotations')} a GAF file.")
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


def _gmt_sets(text: str, origin: str) -> GeneSets:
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
                f"name, a description and genes, between tabs. Give {option('gene_sets')} a GMT "
                "file."
            )
        # R pads the shorter sets with NA.
        members = [genes.add(gene) for gene in cells[2:] if gene not in ("", "NA")]
        rows += members
        columns += [len(ids)] * len(members)
        is_described = cells[1].lower() not in ("", "na") and "://" not in cells[1]
        names.append(cells[1] if is_described else cells[0].partition("%")[0])
        n_described += is_described and cells[1] != cells[0]
        ids.append(cells[0])
    if not rows:
        raise InputError(
            f"{origin} holds no gene in any set. Give {option('gene_sets')} a GMT file."
        )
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
        list(tell_apart(ids)), names, namespaces, parents, members, genes, {}, [], min_match=0.05
    )


def _parse_obo(text: str, origin: str) -> Ontology:
    text = "\n" + text
    header = text.partition("\n[")[0]
    ontology = Ontology(_header_value(header, "data-version").removeprefix("releases/"))
    default_namespace, parent_ids = _header_value(header, "default-namespace"), []
    for stanza in _term_stanzas(text):
        ids = [_first_word(each) for each in stanza.get("id:", []) + stanza.get("alt_id:", [])]
        if "id:" not in stanza or not all(ids):
            raise InputError(f"{origin} has a term without an id. Download the ontology again.")
        if _first_word(stanza.get("is_obsolete:", [""])[0]) == "true":
            ontology.obsolete.update(ids)
            continue
        ontology.number_of |= dict.fromkeys(ids, len(ontology.ids))
        ontology.ids.append(ids[0])
        name = stanza.get("name:", ids)[0].strip()
        ontology.names.append(_ESCAPE.sub(r"\1", name) if "\\" in name else name)
        ontology.namespaces.append(_first_word(stanza.get("namespace:", [default_namespace])[0]))
        parent_ids.append(stanza.get("is_a:", []) + stanza.get("relationship:", []))
    if not ontology.ids:
        raise InputError(
            f"{origin} is no ontology: it has no [Term]. Give {option('ontology')} an OBO file, "
            "such as go-basic.obo."
        )
    ontology.parents = [_numbers(each, ontology, origin) for each in parent_ids]
    return ontology


def _term_stanzas(text: str) -> Iterator[dict[str, list[str]]]:
    stanza: dict[str, list[str]] = {}
    is_term = False
    for tag, value in [*_CLAUSE.findall(text), ("[", "")]:
        if tag == "[":
            if is_term:
                yield stanza
            stanza, is_term = {}, value.startswith("Term]")
        else:
            stanza.setdefault(tag[: len("relationship:")], []).append(value)


def _numbers(parents: list[str], ontology: Ontology, origin: str) -> list[int]:
    numbers = []
    for parent in map(_first_word, parents):
        if parent in ontology.number_of:
            numbers.append(ontology.number_of[parent])
        elif parent not in ontology.obsolete and _prefix(parent) in (_prefix(ontology.ids[0]), ""):
            raise InputError(
                f"{origin} names the parent term {quoted(parent)} but does not define it, so it "
                "is cut short. Download it again."
            )
    return numbers


def _prefix(term: str) -> str:
    return term.rpartition(":")[0]


def _first_word(value: str) -> str:
    return value.partition(" ")[0].strip()


def _header_value(header: str, tag: str) -> str:
    found = re.search(rf"^{tag}: *(\S+)", header, re.MULTILINE)
    return found[1] if found else ""
