"""A column of a side table as text: which cells are missing, and which spell one class."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from unicodedata import normalize

from ordomics.io.cells import MISSING
from ordomics.io.matrix import Annotations
from ordomics.io.names import listed, plain_id, quoted
from ordomics.notes import Note

# "None" and "NULL" name real treatments and genotypes, "Na" is sodium, and "ND" a normal diet.
_BLANKS = {*MISSING, "na", "nan", "n/a", "?", "."} - {"None", "NULL"}
_PLACEHOLDER = re.compile(
    r"\[(not .*|unknown|discrepancy|pending)\]|unknown|missing|n\. ?[ad]\.|#[\w/]+[!?]|-{2,3}"
    r"|not[ _](available|applicable|reported|evaluated|assessed|recorded|determined|known)",
    re.IGNORECASE,
)
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")


def tidied(cells: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The cells with one spelling for each class and none for what is missing, and the slips.

    >>> tidied(["wt", "WT.", " wt", "[Not Available]", "AA", "Aa"])
    (('wt', 'wt', 'wt', '', 'AA', 'Aa'), ['WT.'])
    """
    uses = Counter(cells)
    plain = {cell: normalize("NFC", " ".join(cell.split())) for cell, _ in uses.most_common()}
    has_plus = not {"++", "+-", "-+"}.isdisjoint(plain.values())
    usual: dict[str, str] = {"": ""}
    spelt = {
        cell: usual.setdefault(_key(text, has_plus=has_plus), text) for cell, text in plain.items()
    }
    # Ids that differ only in case may well be two.
    if len(usual) - 1 > max(2, 0.9 * len(cells)):
        spelt = {cell: text and plain[cell] for cell, text in spelt.items()}
    slips = [plain[cell] for cell, text in spelt.items() if text and text != plain[cell]]
    return tuple(map(spelt.__getitem__, cells)), slips


def _key(text: str, *, has_plus: bool) -> str:
    """What all spellings of one class share."""
    if text in _BLANKS or (_PLACEHOLDER.fullmatch(text) and not (has_plus and text == "--")):
        return ""
    key = plain_id(normalize("NFKC", text).removesuffix(".") or text)
    # Case tells the genotype Aa from AA.
    return key if _GENOTYPE.fullmatch(key.casefold()) else key.casefold()


def spelt_as(name: str, known: Sequence[str]) -> str:
    """The class among ``known`` that an option names, or else the name itself."""
    # Of two spellings that are equally common, the first is kept.
    return name if name in known else tidied([*known, *known, name])[0][-1]


def tidied_annotations(annotations: Annotations) -> tuple[Annotations, list[Note]]:
    columns = {heading: tidied(cells) for heading, cells in annotations.items()}
    notes = [note for name, (_, slips) in columns.items() for note in slip_notes(name, slips)]
    return {heading: cells for heading, (cells, _) in columns.items()}, notes


def slip_notes(heading: str, slips: list[str]) -> list[Note]:
    text = (
        f"Under {quoted(heading)}, these differ from a commoner value only in case or "
        f"punctuation, and were taken for it: {listed(slips)}."
    )
    return [Note("classes_respelt", text)] if slips else []


def find_heading(annotations: Collection[str], name: str) -> str | None:
    """The heading that an option names, whose case matters only if it must.

    `sensor read` has put ``meta_`` before a sheet's own.
    """
    if name in annotations:
        return name
    by_key = {normalize("NFKC", heading).casefold(): heading for heading in annotations}
    key = normalize("NFKC", name).casefold()
    return by_key.get(key) or by_key.get(f"meta_{key}")
