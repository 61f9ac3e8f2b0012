"""Row and column names: what they mean, and how repeats are told apart."""

import re
from collections import Counter
from collections.abc import Sequence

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
_NAMES_SHOWN = 10
_CHARACTERS_SHOWN = 60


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
