"""Row and column names: what they mean, and how repeats are told apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

from ordomics.notes import Note

_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-. /]+{_MONTH}([-. /]\d+)?|{_MONTH}[- /]\d\d|\d\d?月\d\d?日"
    r"|(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?/\d\d?/\d\d)( [\d:]+)?",
    re.IGNORECASE,
)
_DATE_AMONG_LINES = re.compile(rf"\n(?=[\dadfjmnos])(?:{_DATE.pattern})\n", re.IGNORECASE)
_COUNTER = re.compile("[0-9]+|(?<![A-Za-z])[A-Za-z](?![A-Za-z])")
# Other databases number a gene's neighbours after a point, as in Y74C9A.2.
_VERSIONED = re.compile(r"((?:ENS[A-Z]+|[NX][MRP]_)[0-9]+)\.[0-9]+(?:_[0-9]+)?")
_CHARACTERS_SHOWN = 255  # Methods quote names, so only what is too long for a name is cut.


def series_of(name: str) -> str:
    """What names share that differ only in their numbers or single letters, as samples' do.

    >>> series_of("GSM11") == series_of("GSM120"), series_of("wt_a") == series_of("wt_b")
    (True, True)
    """
    return _COUNTER.sub("0", name)


def tell_apart(names: Sequence[str]) -> tuple[str, ...]:
    """Number the later uses of each name.

    >>> tell_apart(["a", "a", "a#2", "a"])
    ('a', 'a#3', 'a#2', 'a#4')
    """
    taken = set(names)
    if len(taken) == len(names):
        return tuple(names)
    uses: Counter[str] = Counter()
    unique = []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}#{uses[name]}" in taken:
            uses[name] += 1
        unique.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return tuple(unique)


def respell(
    names: Iterable[str], known: Iterable[str], *, any_case: bool = False
) -> dict[str, str]:
    """For each name that a program has changed on its way, the one among ``known`` that it is.

    Programs change the Unicode form, add ".0" to a number, and apply R's ``make.names``. A name
    that could be either of two is left alone. Samples' names may be typed in ``any_case``, whereas
    case tells a mouse's gene from a person's.

    >>> respell(["wt.a", "7157.0", "X1h", "ko.a"], ["wt-a", "7157", "1h", "ko-a", "ko a"])
    {'7157.0': '7157', 'wt.a': 'wt-a', 'X1h': '1h'}
    """
    ours, theirs = dict.fromkeys(names), dict.fromkeys(known)
    left = [name for name in ours if name and name not in theirs]
    right = [name for name in theirs if name and name not in ours] if left else []
    found: dict[str, str] = {}
    # R has changed only one side, so "wt-a" is not "wt a".
    forms = [(_plain, _plain), (_plain, _as_in_r), (_as_in_r, _plain)]
    for our_form, their_form in forms + [(_as_typed, _as_typed)] * any_case:
        others = _by_unique_form(right, their_form)
        pairs = _by_unique_form(left, our_form).items() if others else ()
        found |= {name: others[form] for form, name in pairs if form in others}
        taken = set(found.values())
        left, right = [n for n in left if n not in found], [n for n in right if n not in taken]
    return found


def id_parts(name: str) -> list[str]:
    """The ids that a gene's id consists of, each without its version.

    >>> id_parts("ENSG00000141510.17_6"), id_parts("TP53|7157"), id_parts("Y74C9A.2")
    (['ENSG00000141510'], ['TP53', '7157'], ['Y74C9A.2'])
    """
    if "." not in name and "|" not in name:
        return [name]
    parts = (part for part in name.split("|") if part not in ("", "?", "-"))
    return [found[1] if (found := _VERSIONED.fullmatch(part)) else part for part in parts]


def join_ids(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each gene that is not among ``known`` as it is written, the one there that it is.

    >>> join_ids(["ENSG01.7", "7157", "ACTB|60", "A|1"], ["ENSG01.9", "TP53|7157", "ACTB", "B|1"])
    {'ENSG01.7': 'ENSG01.9', '7157': 'TP53|7157', 'ACTB|60': 'ACTB'}
    """
    ours, theirs = dict.fromkeys(names), dict.fromkeys(known)
    left = [name for name in ours if name not in theirs]
    # Two ids of several parts may share one by chance, as a transcript's do with its sisters.
    wholes: dict[str, list[str]] = {}
    parts: dict[str, list[str]] = {}
    for other in theirs if left else ():
        if (own := id_parts(other)) != [other]:
            wholes.setdefault("|".join(own), []).append(other)
            for part in dict.fromkeys(own):
                parts.setdefault(part, []).append(other)
    found = {}
    for name in left:
        whole = "|".join(own := id_parts(name))
        tried = [[key] if key in theirs else wholes.get(key) for key in (whole, *own)]
        shared = parts.get(whole, [])
        if matches := next(filter(None, tried), shared if len(shared) == 1 else None):
            found[name] = matches[0]
    return found | respell((name for name in ours if name not in found), theirs)


def respelling_notes(respelt: dict[str, str]) -> list[Note]:
    pairs = [pair for pair in respelt.items() if len({normalize("NFC", name) for name in pair}) > 1]
    if not pairs:
        return []
    text = (
        f"Names that were spelt in two ways were joined ({len(pairs):,}), such as "
        f"{quoted(pairs[0][0])} to {quoted(pairs[0][1])}."
    )
    return [Note("names_respelt", text)]


def _by_unique_form(names: list[str], form_of: Callable[[str], str]) -> dict[str, str]:
    forms = list(map(form_of, names))
    uses = Counter(forms)
    return {form: name for form, name in zip(forms, names, strict=True) if uses[form] == 1}


def plain_id(name: str) -> str:
    """pandas saves the id 7157 as 7157.0 if its column has a gap."""
    return name[:-2] if name.endswith((".0", ",0")) and name[:-2].lstrip("-").isdecimal() else name


def _plain(name: str) -> str:
    return normalize("NFC", plain_id(name))


def _as_typed(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def _as_in_r(name: str) -> str:
    if name.isascii() and name.isalnum() and name[0].isalpha():  # Most names need no more.
        return name
    name = _plain(name)
    is_valid_start = re.match(r"[^\W\d_]|\.(?![0-9])", name)
    return ("" if is_valid_start else "X") + re.sub(r"[^\w.]", ".", name)


def date_like(names: Sequence[str]) -> list[str]:
    """The names that a spreadsheet seems to have turned into dates, as SEPT2 into 2-Sep."""
    if not _DATE_AMONG_LINES.search("\n" + "\n".join(names) + "\n"):  # One search is faster.
        return []
    return list(filter(_DATE.fullmatch, names))


def quoted(text: str) -> str:
    """Users' text for a message: short, and with control characters spelled out."""
    return repr(text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "...")


def listed(names: Sequence[str], at_most: int = 10) -> str:
    shown = ", ".join(map(quoted, names[:at_most]))
    more = len(names) - at_most
    return f"{shown} and {more:,} more" if more > 0 else shown
