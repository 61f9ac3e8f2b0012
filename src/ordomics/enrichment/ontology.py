"""An ontology's terms, from an OBO file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ordomics.errors import InputError
from ordomics.io.names import quoted
from ordomics.options import option

# Regulation and has_part do not carry an annotation up to their target.
_CLAUSE = re.compile(
    r"\n(\[|(?:id|name|namespace|alt_id|is_a|is_obsolete|replaced_by):|relationship: +part_of\b)"
    r" *([^\n]*)"
)
_ESCAPE = re.compile(r"\\(.)")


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
    obsolete: dict[str, list[str]] = field(default_factory=dict)
    """Each obsolete id, with those that replace it."""

    def current(self, term: str) -> set[int]:
        """The term's number, or those of its replacements, which may be obsolete in turn."""
        seen, waiting = {term}, [term]
        while waiting:
            if (each := waiting.pop()) not in self.number_of:
                new = set(self.obsolete.get(each, ())) - seen
                seen |= new
                waiting += new
        return {self.number_of[each] for each in seen if each in self.number_of}

    def roots(self) -> list[int]:
        """The terms that stand for a whole namespace: named after it, or above all its others."""
        tops = [term for term, above in enumerate(self.parents) if not above]
        n_tops, n_terms = Counter(self.namespaces[term] for term in tops), Counter(self.namespaces)
        return [
            term
            for term in tops
            if self.names[term] == (namespace := self.namespaces[term])
            or n_tops[namespace] == 1 < n_terms[namespace]
        ]


def parse_obo(text: str, origin: str) -> Ontology:
    text = "\n" + text
    header = text.partition("\n[")[0]
    ontology = Ontology(_header_value(header, "data-version").removeprefix("releases/"))
    default_namespace, parent_ids = _header_value(header, "default-namespace"), []
    for stanza in _term_stanzas(text):
        ids = [_first_word(each) for each in stanza.get("id:", []) + stanza.get("alt_id:", [])]
        if "id:" not in stanza or not all(ids):
            raise InputError(f"{origin} has a term without an id. Download the ontology again.")
        if _first_word(stanza.get("is_obsolete:", [""])[0]) == "true":
            replacements = list(map(_first_word, stanza.get("replaced_by:", [])))
            ontology.obsolete |= dict.fromkeys(ids, replacements)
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
