"""Row and column names: what they mean, and how repeats are told apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

from ordomics.notes import Note

NO_HEADING = ("", "Unnamed: 0", "...1", "X")
"""An empty heading, and what pandas, readr and R make of it."""

_ID_HEADING = re.compile(
    r"(genes?|probes?|probeset|samples?|features?|transcript|protein|mirna|otu|y?orf|locus|tag|"
    r"ensembl|entrez|ncbi|hgnc|hugo|target|tracking|patient|subject|row|index|time|accession|"
    r"identifier|uniq|[gu]?ids?|ref|names?|symbols?)+"
)
# Any heading that ends in the word "id", and what pandas and readr call a column with none.
_OTHER_ID_HEADING = re.compile(r"([\s_.-](?i:id|symbol)|[a-z]I[Dd])s?$|^(Unnamed: 0|\.\.\.1)$")
_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-. /]+{_MONTH}([-. /]\d+)?|{_MONTH}[- /]\d\d|\d\d?月\d\d?日"
    r"|(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?/\d\d?/\d\d)( [\d:]+)?",
    re.IGNORECASE,
)
_DATE_AMONG_LINES = re.compile(rf"\n(?=[\dadfjmnos])(?:{_DATE.pattern})\n", re.IGNORECASE)
_COUNTER = re.compile("[0-9]+|(?<![A-Za-z])[A-Za-z](?![A-Za-z])")
_WHOLE_FLOAT = re.compile(r"(?<=[0-9])[.,]0$")
_NAMES_SHOWN = 10
_CHARACTERS_SHOWN = 255  # Methods quote names, so only what is too long for a name is cut.


def is_id_heading(heading: str) -> bool:
    """Whether a header cell is what people put above ids: nothing, `gene`, `Probe Set ID`."""
    letters = re.sub(r"[\s_.#/-]", "", heading.lower())
    return not heading or bool(_ID_HEADING.fullmatch(letters) or _OTHER_ID_HEADING.search(heading))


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


def _plain(name: str) -> str:
    whole = _WHOLE_FLOAT.sub("", name)
    return whole if whole.removeprefix("-").isdecimal() else normalize("NFC", name)


def _as_typed(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def _as_in_r(name: str) -> str:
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


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, names[:_NAMES_SHOWN]))
    more = len(names) - _NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown
