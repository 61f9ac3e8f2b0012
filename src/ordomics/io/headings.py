"""What the heading of a column says about it. Every reader and every command asks here.

The patterns see a heading as lower-case words: "PatientID" is "patient id", and "log2FC" is
"log 2 fc".
"""

import re
from unicodedata import normalize

_WORD = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?|[A-Z]?[^\W\d_A-Z]+|[0-9]+")
_WRAPPING = re.compile(r"^(meta|(sample )?characteristics?|factor value) | ch 1$")
_ID = "(id|no|nr|num|number|code|name|barcode|uuid|identifier)"
_NUMBER = f"s?( ?{_ID}s?)?"

_SUBJECTS = (
    "(patient|subject|donor|individual|participant|person|volunteer|animal|mouse|rat|litter|pair"
    "|cell ?line)"
)
# A case may be the opposite of a control, and a sample a kind of tissue, unless they are numbered.
_SUBJECT = re.compile(
    rf"{_SUBJECTS}{_NUMBER}|(.* )?({_SUBJECTS}|case|submitter|u?subj|pt|pat) ?{_ID}"
)
_SAMPLE = re.compile(rf"sample{_NUMBER}")
_LIBRARY = re.compile(rf"(sample|specimen|library){_NUMBER}|orig ident")
_BATCH = re.compile(rf".*\bbatch\b.*|(.* )?(plate|run|lane|flow ?cell|chip|slide){_NUMBER}")
_REPLICATE = re.compile(rf"(.* )?(rep|repl|replicate|repeat|repetition|trial){_NUMBER}")
_NUMBERING = re.compile(
    r"(.* )?(id|mrn|barcode)|index|unnamed 0"
    r"|(case|record|row|run|injection|acquisition|serial|well|vial|block|site|cent(er|re))"
    rf"({_NUMBER}| ?(index|order))"
)
_KIND = re.compile(
    rf"(.* )?((sub|cell)?type|cluster|leiden|louvain|stage|grade|histology|tissue){_NUMBER}"
)
_CLUSTER = re.compile(rf"(.* )?(cluster|leiden|louvain){_NUMBER}")
_LABEL = re.compile(rf"(label|class|group|target|outcome|diagnosis){_NUMBER}|label .*|.* label|y")

_DOSE = re.compile(r"\b(dose|dosage|dilution)\b")
_CONCENTRATION = re.compile(r"\bconc(entrations?|n)?\b")
_LEVEL = re.compile(r"\b(conc|concentration|ppm|ppb)\b|^level$")
_AMOUNT = re.compile(
    r"\b(conc\w*|pp[mbt]v?|amount|spiked?|nominal|level|[mμunp]?mol)\b"
    r"|\b[mμunp]g (per )?[mdμuk]? ?([lg]|m 3)\b"
)
_MOLAR = re.compile(r"(?<![A-Za-z])[mµμunp]M\b")

_STATISTIC = re.compile(
    r"\b(?:[pq] ?val(?:ue)?s?|p ?adj(?:ust(?:ed)?)?|adj p|fdr|fold ?change"
    r"|log ?(?:2 |10 )?(?:fc|fold)|lfc(?: ?se)?|(?:base ?)?mean|average|avg|median|variance"
    r"|st ?dev|std ?err|deviation|dispersion|conf|confidence|probability|retention|m z|coverage"
    r"|[zt] ?score|peptides|peptide counts?|psms|ms ms)\b"
)
_TOOLS_STATISTIC = re.compile(
    r"basemean|log2foldchange|lfcse|log2?fc|logcpm|aveexpr|(adj|detection)?[pq]val(ue)?|padj|fdr"
    r"|grandtotal"
)

_TIME = {"time", "t", "days", "weeks", "months", "years", "mo", "yrs", "futime", "followup", "fu"}
_EVENT = {"event", "e", "status", "fustat", "ind", "indicator", "censor", "censored", "cnsr"}
_DEATH = {"os", "overall", "survival", "surv", "vital", "death", "dead", "died", "deceased"}
_ENDPOINTS = _DEATH | {
    *("relapse", "recurrence", "progression", "metastasis", "disease", "distant", "specific"),
    *("dfs", "pfs", "rfs", "dmfs", "mfs", "dss", "efs", "dfi", "pfi", "bcr", "free"),
}
_FILLERS = {"to", "in", "of", "last", "follow", "up", "contact", "free"}


def split_words(heading: str) -> str:
    return " ".join(_WORD.findall(normalize("NFKC", heading))).lower()


def _words(heading: str) -> str:
    """Without what `sensor read`, ArrayExpress and GEO's tools put around a heading."""
    return _WRAPPING.sub("", split_words(heading))


def names_subject(heading: str) -> bool:
    """Whether samples with one value here are from one person, animal or line.

    >>> [names_subject(each) for each in ("bcr_patient_barcode", "CellLine", "patient age")]
    [True, True, False]
    """
    return _SUBJECT.fullmatch(_words(heading)) is not None


def names_sample(heading: str) -> bool:
    return _SAMPLE.fullmatch(_words(heading)) is not None


def names_library(heading: str) -> bool:
    """Whether single cells with one value here are from one sample."""
    return _LIBRARY.fullmatch(_words(heading)) is not None


def names_batch(heading: str) -> bool:
    return _BATCH.fullmatch(_words(heading)) is not None


def names_replicate(heading: str) -> bool:
    return _REPLICATE.fullmatch(_words(heading)) is not None


def names_code(heading: str) -> bool:
    """Whether whole numbers under it would be names, and no quantity."""
    patterns = (_SUBJECT, _LIBRARY, _BATCH, _REPLICATE, _NUMBERING, _CLUSTER)
    return any(pattern.fullmatch(_words(heading)) for pattern in patterns)


def names_kind(heading: str) -> bool:
    """Whether its classes are kinds of sample, such as subtypes, and not where samples are from."""
    return _KIND.fullmatch(_words(heading)) is not None


def names_label(heading: str) -> bool:
    return _LABEL.fullmatch(_words(heading)) is not None


def names_dose(heading: str) -> bool:
    return _DOSE.search(_words(heading)) is not None


def names_concentration(heading: str) -> bool:
    return _CONCENTRATION.search(_words(heading)) is not None


def names_level(heading: str) -> bool:
    """Whether a few repeated values under it would be levels that the experimenter set."""
    return _LEVEL.search(_words(heading)) is not None


def names_amount(heading: str) -> bool:
    """Whether it names a dose or a concentration, or has the unit of one."""
    return names_dose(heading) or bool(_AMOUNT.search(_words(heading)) or _MOLAR.search(heading))


def statistic_in(words: str) -> str:
    """Those of the `split_words` of a heading that name a statistic. A sample may have them too."""
    return " ".join(_STATISTIC.findall(words))


def is_tools_statistic(heading: str) -> bool:
    """Whether the whole heading is one that DESeq2, edgeR, limma or a pivot table writes."""
    return _TOOLS_STATISTIC.fullmatch(split_words(heading).replace(" ", "")) is not None


def timed_endpoint(heading: str) -> str | None:
    """What the column is the time to. Death, or no named event, gives an empty text.

    >>> [timed_endpoint(each) for each in ("OS_MONTHS", "time to fall", "PFS", "smoking years")]
    ['', 'fall', 'pfs', None]
    """
    words = set(_words(heading).split())
    if "to" in words and words & _TIME:
        return _endpoint(words - _TIME - _EVENT)
    return _endpoint(words - _TIME) if words and words <= _TIME | _ENDPOINTS | _FILLERS else None


def names_time_of_death(heading: str) -> bool:
    """GDC has it for the dead, and the last follow-up in another column."""
    return _words(heading).endswith("to death")


def event_endpoint(heading: str) -> str | None:
    """The same for a column that may say who had the event, such as "OS_STATUS" or "relapse"."""
    words = set(_words(heading).split())
    return _endpoint(words - _EVENT) if words and not words & _TIME else None


def _endpoint(words: set[str]) -> str:
    return " ".join(sorted(words - _DEATH - _FILLERS))


def is_bare_status(heading: str) -> bool:
    """A time course has a time and a status too."""
    return _words(heading) == "status"


def leaves_event_open(heading: str) -> bool:
    """Whether some write 1 or "yes" under it for an event, and others for none."""
    words = set(_words(heading).split())
    says_spared = words & {"survival", "survived", "alive", "living", "free"}
    return bool(words & {"censor", "censored", "cnsr"} or (says_spared and not words & _EVENT))
