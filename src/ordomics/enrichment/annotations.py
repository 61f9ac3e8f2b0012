"""The genes of an ontology's terms, from a GAF file or a plain table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from ordomics.enrichment.gene_sets import GeneNames, GeneSets, indicators
from ordomics.enrichment.ontology import Ontology, parse_obo
from ordomics.enrichment.term_table import read_annotation_table
from ordomics.errors import InputError
from ordomics.io.matrix import Source
from ordomics.io.names import listed, quoted
from ordomics.io.side_table import SideFile, read_side_file
from ordomics.notes import Note
from ordomics.options import option

_GAF_COLUMNS = 15
_BLOCK_LENGTH = 2**16
_GAF_DATE = re.compile(
    r"^!\s*(?:date-generated|generated|date|submission date):\s*([\d/-]+)", re.IGNORECASE | re.M
)
_COMPACT_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_GAF_START = re.compile(
    r'^"?!\s*gaf-version|^(?:[^\t\n]*\t){4}\w+:\w+(?:\t[^\t\n]*){7}\t"?\w*axon:', re.M
)

# An id of these databases names a product, of which one gene can have several.
_PRODUCT_DATABASES = ("uniprot", "pr:", "refseq", "rnacentral")
_DIGITS = re.compile(r"\d")
_MIN_DIGITS_OF_LOCUS_TAG = 4

_Loci = dict[str, set[str]]
"""For each system of naming loci, the names that it has for one gene."""


@dataclass
class _Entry:
    """One annotated object of a GAF file."""

    database: str
    id: str
    symbols: list[str]
    synonyms: set[str] = field(default_factory=set)
    terms: set[str] = field(default_factory=set)


@dataclass
class _Annotations:
    genes: GeneNames = field(default_factory=GeneNames)
    pairs: set[tuple[int, str]] = field(default_factory=set)
    dropped: Counter[str] = field(default_factory=Counter)
    transcripts: set[int] = field(default_factory=set)
    date: str = ""
    notes: list[Note] = field(default_factory=list)


def read_go(ontology: Path, annotations: Path, wanted: Set[str]) -> tuple[GeneSets, list[Source]]:
    """The terms of an OBO file, with the genes that are annotated to them or their descendants.

    ``wanted`` holds the user's genes in lower case, which show a table's column of genes.
    """
    obo, file = read_side_file(ontology, set()), read_side_file(annotations, set())
    terms = parse_obo(_text(obo), obo.origin)
    if _GAF_START.search(text := _text(file), 0, 100_000):
        found = _parse_gaf(text, file.origin)
    else:
        table = read_annotation_table(file.rows(), wanted, terms.ids[0], file.origin)
        found = _Annotations(notes=[table.note])
        number_of = found.genes.add_all(gene for each in table.genes.values() for gene in each)
        found.pairs = {
            (number_of[gene], term) for term, each in table.genes.items() for gene in each
        }
        found.dropped = table.dropped
    return _go_sets(terms, found, file.origin), [obo.source, file.source]


def _text(file: SideFile) -> str:
    if isinstance(file.content, str):
        text = file.content
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return "\n".join("\t".join(row.cells) for row in file.content)


def _go_sets(ontology: Ontology, found: _Annotations, origin: str) -> GeneSets:
    uses = Counter(term for _, term in found.pairs)
    current = {term: ontology.current(term) for term in uses}
    lost = sorted(term for term in uses if not current[term])
    n_lost = sum(uses[term] for term in lost)
    if 2 * n_lost >= len(found.pairs):
        raise InputError(
            f"{origin}: only {len(found.pairs) - n_lost:,} of its annotations are to terms of the "
            f"ontology, unlike {listed(lost) or 'the rest'}. Give the whole ontology, such as "
            "go-basic.obo, of about the same date."
        )
    dropped = found.dropped
    dropped["to obsolete terms"] = sum(uses[term] for term in lost if term in ontology.obsolete)
    dropped["to terms that the ontology lacks"] = n_lost - dropped["to obsolete terms"]
    notes = list(found.notes)
    if reasons := ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count):
        notes.append(Note("annotations_left_out", f"Annotations left out: {reasons}."))
    if moved := sum(
        uses[term] for term in uses if current[term] and term not in ontology.number_of
    ):
        text = f"Annotations moved from obsolete terms to their replacements: {moved:,}."
        notes.append(Note("obsolete_terms", text))
    known = [(gene, number) for gene, term in found.pairs for number in current[term]]
    shape = len(found.genes.symbols), len(ontology.ids)
    direct = indicators([gene for gene, _ in known], [term for _, term in known], shape)
    return GeneSets(
        ontology.ids,
        ontology.names,
        ontology.namespaces,
        ontology.parents,
        _propagated(direct, ontology.parents),
        found.genes,
        releases={"ontology": ontology.release, "annotations": found.date},
        notes=notes,
        min_match=0.3,
        roots=ontology.roots(),
        transcripts=found.transcripts,
    )


def _parse_gaf(text: str, origin: str) -> _Annotations:
    date = _GAF_DATE.search(text, 0, 20_000)
    found = _Annotations(date=_COMPACT_DATE.sub(r"\1-\2-\3", date[1]) if date else "")
    for entries in _by_gene(_read_entries(text, origin, found.dropped)):
        gene = found.genes.add(
            [symbol for each in entries for symbol in each.symbols],
            [name for each in entries for name in (each.id, f"{each.database}:{each.id}")],
            [synonym for each in entries for synonym in each.synonyms],
        )
        found.pairs.update((gene, term) for each in entries for term in each.terms)
        if all(each.database.lower() == "rnacentral" for each in entries):
            found.transcripts.add(gene)
    if not found.pairs:
        raise InputError(f"{origin} holds no annotation. Give {option('annotations')} a GAF file.")
    return found


def _lines(text: str) -> Iterator[str]:
    """A list of all lines would take more memory than the text itself."""
    start = 0
    while (end := text.find("\n", start + _BLOCK_LENGTH)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")


def _read_entries(text: str, origin: str, dropped: Counter[str]) -> list[_Entry]:
    entries: dict[tuple[str, ...], _Entry] = {}
    entry_of: dict[tuple[str, ...], _Entry] = {}
    for number, line in enumerate(_lines(text), 1):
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
            dropped["of protein complexes"] += 1
            continue
        if (entry := entry_of.get(names := (database, own_id, symbol, cells[10]))) is None:
            # Identical proteins of several genes have one accession, and each its own symbol.
            key = database, own_id, symbol if _names_products(database) else ""
            entry = entry_of[names] = entries.setdefault(key, _Entry(database, own_id, []))
            entry.symbols.append(symbol or own_id)
            entry.synonyms.update(cells[10].split("|"))
        if "NOT" in qualifier.upper().split("|"):
            dropped["marked NOT"] += 1
        elif evidence == "ND":
            dropped["marked ND (no data)"] += 1
        else:
            entry.terms.add(term)
    return list(entries.values())


def _names_products(database: str) -> bool:
    return f"{database.lower()}:".startswith(_PRODUCT_DATABASES)


def _by_gene(entries: Sequence[_Entry]) -> Iterator[list[_Entry]]:
    """Entries of one symbol, such as isoforms, are one gene unless they name different loci."""
    namesakes = defaultdict(list)
    for entry in entries:
        namesakes[entry.symbols[0]].append(entry)
    tag_shapes = _locus_tag_shapes(entries) if len(namesakes) < len(entries) else set()
    for group in namesakes.values():
        if len(group) == 1:
            yield group
            continue
        genes: list[tuple[_Loci, list[_Entry]]] = []
        located = [(_loci(entry, tag_shapes), entry) for entry in group]
        # An entry that says less can only be placed once the loci are known.
        for loci, entry in sorted(located, key=lambda each: -len(each[0])):
            fitting = [
                (known, members)
                for known, members in genes
                if all(known[system] & loci[system] for system in known.keys() & loci.keys())
            ]
            if len(fitting) == 1:
                known, members = fitting[0]
                known |= loci
                members.append(entry)
            else:
                genes.append((loci, [entry]))
        yield from (members for _, members in genes)


def _loci(entry: _Entry, tag_shapes: Set[str]) -> _Loci:
    loci = {} if _names_products(entry.database) else {entry.database: {entry.id}}
    for shape, name in _numbered_names(entry):
        if shape in tag_shapes:
            loci.setdefault(shape, set()).add(name)
    return loci


def _locus_tag_shapes(entries: Sequence[_Entry]) -> set[str]:
    """Locus tags, such as At4g35090 or b1732, are the numbered names that most entries have."""
    uses = Counter(shape for each in entries for shape in dict(_numbered_names(each)))
    return {shape for shape, count in uses.items() if 2 * count > len(entries)}


def _numbered_names(entry: _Entry) -> Iterator[tuple[str, str]]:
    """The shape of each such name, in which every digit is 0, and the name in lower case."""
    own_id = [] if _names_products(entry.database) else [entry.id]
    for name in map(str.casefold, (*own_id, *entry.synonyms)):
        shape, n_digits = _DIGITS.subn("0", name)
        if n_digits >= _MIN_DIGITS_OF_LOCUS_TAG and "." not in name:  # A point numbers an isoform.
            yield shape, name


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
