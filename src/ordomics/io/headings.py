"""What the heading of a column says about it. Every reader and every command asks here.

A heading is seen as lower-case words: "PatientID" is "patient id", and "log2FC" is "log 2 fc".
The lists spell a phrase without its spaces, so that "P.Value", "pvalue" and "p value" are one.
"""

import re
from collections.abc import Iterable
from itertools import product, takewhile
from typing import NamedTuple
from unicodedata import normalize

NO_HEADING = ("", "Unnamed: 0", "...1", "X")
"""An empty heading, and what pandas, readr and R make of it."""

_WORD = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?|[A-Z]?[^\W\d_A-Z]+|[0-9]+")
_WRAPPING = re.compile(r"^(meta|(sample )?characteristics?|factor value) | ch 1$")
_MOLAR = re.compile(r"(?<![A-Za-z])[mµμunp]M\b")
_FILE_NAME = re.compile(r"(?i)^.*[/\\](?=[^/\\]+\.\w+$)|\.(raw|mzx?ml)\b")
_ID_HEADING = re.compile(
    r"(genes?|probes?|probeset|samples?|features?|transcript|protein|mirna|otu|y?orf|locus|tag|"
    r"ensembl|entrez|ncbi|hgnc|hugo|target|tracking|patient|subject|row|index|time|accession|"
    r"identifier|uniq|[gu]?ids?|ref|names?|symbols?)+"
)
_PUNCTUATION = dict.fromkeys(map(ord, " \t\n\xa0_.#/-"))
_LONGEST_PHRASE = 4


def phrases(*parts: str) -> frozenset[str]:
    """Each choice of one word from every part. A "-" stands for none.

    >>> sorted(phrases("p q", "val", "- ue"))
    ['pval', 'pvalue', 'qval', 'qvalue']
    """
    choices = product(*map(str.split, parts))
    return frozenset("".join(choice).replace("-", "") for choice in choices)


_IDS = "id no nr num number code name barcode uuid identifier"


def _numbered(nouns: str) -> frozenset[str]:
    return phrases(nouns, "- s") | phrases(nouns, "- s", _IDS, "- s")


_SUBJECTS = "patient subject donor individual participant person volunteer animal mouse rat litter"
_SUBJECT = _numbered(f"{_SUBJECTS} pair cellline")
# A case may be the opposite of a control, and a sample a kind of tissue, unless they are numbered.
_SUBJECT_ID = phrases(f"{_SUBJECTS} pair cellline case submitter subj usubj pt pat", _IDS)
_SAMPLE = _numbered("sample")
_LIBRARY = _numbered("sample specimen library") | {"origident"}
_BATCH = _numbered("plate run lane flowcell chip slide")
_REPLICATE = _numbered("rep repl replicate repeat repetition trial")
_PLACES = "case record row run injection acquisition serial well vial block site center centre"
_NUMBERING = _numbered(_PLACES) | phrases(_PLACES, "index order") | {"index", "unnamed0"}
_CLUSTER = _numbered("cluster leiden louvain")
_CODE_ENDINGS = _CLUSTER | {"id", "mrn", "barcode"}
_ID_ENDINGS = phrases("id symbol", "- s")
_KIND = _CLUSTER | _numbered("type subtype celltype stage grade histology tissue")
_LABEL = _numbered("label class group target outcome diagnosis") | {"y"}
_ROW_NUMBER = phrases("- s row", "no nr num number") | {"n°", "nº", "№"}

_DOSE = phrases("dose dosage dilution")
_CONCENTRATION = phrases("conc concn concentration concentrations")
_AMOUNT = (
    phrases("ppm ppb ppt", "- v")
    | phrases("amount spike spiked nominal level mol mmol μmol umol nmol pmol")
    | phrases("m μ u n p", "g", "- per", "- m d μ u k", "l g m3")
)

_MEASURE = (
    phrases("- read raw norm", "count counts")
    | phrases("reads numreads umi umis cpm tpm fpkm rpkm rpm tmm vst rlog log2 intensity")
    | phrases("intensities lfq ibaq abundance abundances quantity area height signal beta ratio")
    | phrases("raw norm normalised normalized corrected scaled imputed")
    | phrases("- unique razor total maxlfq", "intensity spectralcount")
)
_STATISTIC = (
    phrases("p q", "val vals value values")
    | phrases("log log2 log10", "fc fold foldchange")
    | phrases("padj padjust padjusted adjp fdr foldchange lfc lfcse mean average avg median")
    | phrases("variance stdev stderr deviation dispersion conf confidence probability retention")
    | phrases("conf", "lo hi")
    | phrases("coverage zscore tscore peptides peptidecount peptidecounts psms msms sequences")
)
_PROPERTY = (
    phrases("mz rt", "- med min max")
    | phrases("gc length len size width start end stop position exon exons mass mw weight ri ccs")
    | phrases("mobility charge score rank id ids index number npeaks cluster module ratio fc vs")
    | phrases("stat statistic p q pep sd std se sem cv rsd var error err ci")
)
_UNIT = phrases("bp kb kda ppm pct percent")
_AGGREGATE = phrases("sum total combined min max minimum maximum")
_TERMS = _MEASURE | _STATISTIC | _PROPERTY | _UNIT | _AGGREGATE
_GENE_ANNOTATION = (
    phrases("- gene transcript externalgene hgnc mgi", "name symbol description length biotype")
    | phrases("- entrez ensembl", "- gene transcript", "id")
    | phrases("gene", "s type chr start end strand")
    | phrases("entrez entrezgene ensembl transcriptid(s) startposition endposition gccontent")
    | phrases("percentagegenegccontent efflength effectivelength chr chrom chromosome strand")
    | phrases("chromosomename seqname seqnames gweight gorder")
    | phrases("- adj detection", "p q", "val value")
    | phrases("log2foldchange lfcse logfc log2fc padj fdr")
)
_SAMPLE_ANNOTATION = phrases(
    "label class group condition treatment batch tissue sex genotype phenotype subtype time "
    "timepoint dose replicate gene gene_id"
)

SUMMARY_ROWS = (
    phrases("- __", "no_feature ambiguous too_low_aQual not_aligned alignment_not_unique")
    | phrases("N_", "unmapped multimapping noFeature ambiguous")
    | {"EWEIGHT", "EORDER", "Total", "TOTAL", "total", "Grand Total"}
)
"""Rows that HTSeq, STAR, Cluster and spreadsheets add to a table."""
_GENES = phrases("gene probe probeset", "- s id") | phrases(
    "idref ensembl entrez hugo hgnc orf yorf"
)
_DECOY = phrases("- is", "decoy contaminant") | {"reverse", "onlyidentifiedbysite"}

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


def key_of(heading: str) -> str:
    """Without case, spaces and the marks that stand for spaces."""
    return heading.lower().translate(_PUNCTUATION)


def _words(heading: str) -> str:
    """Without what `sensor read`, ArrayExpress and GEO's tools put around a heading."""
    return _WRAPPING.sub("", split_words(heading))


def _is(heading: str, known: frozenset[str]) -> bool:
    return _words(heading).replace(" ", "") in known


def _ends(heading: str, known: frozenset[str]) -> bool:
    words = _words(heading).split()
    return any("".join(words[start:]) in known for start in range(len(words)))


def _has(heading: str, known: frozenset[str]) -> bool:
    return not known.isdisjoint(_joined(_words(heading).split(), known))


def _joined(words: list[str], known: frozenset[str]) -> list[str]:
    """The words, with each known phrase as one."""
    joined, start = [], 0
    while start < len(words):
        end = min(start + _LONGEST_PHRASE, len(words))
        while end > start + 1 and "".join(words[start:end]) not in known:
            end -= 1
        joined.append("".join(words[start:end]))
        start = end
    return joined


class Heading(NamedTuple):
    """The heading of a column of numbers, in parts. "wt1 Peak area" has the measure "area"."""

    stem: tuple[str, ...]
    """The words that are none of the others."""
    measure: str
    statistic: str
    properties: frozenset[str] = frozenset()
    """The words that may name a property of a gene or a compound, as "GC" does."""
    aggregates: frozenset[str] = frozenset()

    @classmethod
    def of(cls, heading: str) -> "Heading":
        words = _joined(
            split_words(_FILE_NAME.sub("", heading).replace("%", " pct ")).split(), _TERMS
        )
        if _TERMS.isdisjoint(words):
            return cls(tuple(words), "", "")
        # After a number, a unit is a sample's dose or time.
        counted = zip(words, ["", *words], strict=False)
        free = {word for word, before in counted if not before.isdecimal()}
        return cls(
            tuple(word for word in words if word not in _TERMS),
            " ".join(word for word in words if word in _MEASURE),
            " ".join(word for word in words if word in _STATISTIC),
            _PROPERTY.intersection(words) | _UNIT & free,
            _AGGREGATE & (free | set(words) - {"min"}),
        )

    @property
    def is_numbered(self) -> bool:
        """Replicates and patients are numbered, as in "GC_2" and "RT_b"; properties are not."""
        return bool(self.stem) and (self.stem[-1].isdecimal() or self.stem[-1] in {*"abcde"})


def is_id_heading(heading: str) -> bool:
    """Whether a header cell is what people put above ids: nothing, `gene`, `Probe Set ID`."""
    if heading in NO_HEADING:
        return heading != "X"
    return bool(_ID_HEADING.fullmatch(key_of(heading))) or _ends(heading, _ID_ENDINGS)


def names_genes(heading: str) -> bool:
    """Whether the ids under it are of genes, or of the probes that measure them."""
    return _has(heading, _GENES)


def marks_decoys(heading: str) -> bool:
    """Whether proteomics programs mark under it the rows that are none of the sample's proteins."""
    return _ends(heading, _DECOY)


def names_row_number(heading: str) -> bool:
    return heading == "#" or key_of(heading) in _ROW_NUMBER


def describes_genes(heading: str) -> bool:
    """Whether it is the whole of a heading that databases and programs give an annotation."""
    return key_of(heading) in _GENE_ANNOTATION


def count_annotation_rows(ids: Iterable[str]) -> int:
    """How many rows right below the header describe the samples, where genes are in rows."""
    names = map(str.lower, ids)
    return len(list(takewhile(lambda e: e in _SAMPLE_ANNOTATION or e.startswith("meta_"), names)))


def names_subject(heading: str) -> bool:
    """Whether samples with one value here are from one person, animal or line.

    >>> [names_subject(each) for each in ("bcr_patient_barcode", "CellLine", "patient age")]
    [True, True, False]
    """
    return _is(heading, _SUBJECT) or _ends(heading, _SUBJECT_ID)


def names_sample(heading: str) -> bool:
    return _is(heading, _SAMPLE)


def names_library(heading: str) -> bool:
    """Whether single cells with one value here are from one sample."""
    return _is(heading, _LIBRARY)


def names_batch(heading: str) -> bool:
    return _has(heading, phrases("batch")) or _ends(heading, _BATCH)


def names_replicate(heading: str) -> bool:
    return _ends(heading, _REPLICATE)


def names_code(heading: str) -> bool:
    """Whether whole numbers under it would be names, and no quantity."""
    tests = (names_subject, names_library, names_batch, names_replicate)
    is_named = _is(heading, _NUMBERING) or _ends(heading, _CODE_ENDINGS)
    return is_named or any(test(heading) for test in tests)


def names_kind(heading: str) -> bool:
    """Whether its classes are kinds of sample, such as subtypes, and not where samples are from."""
    return _ends(heading, _KIND)


def names_label(heading: str) -> bool:
    words = _words(heading).split()
    return _is(heading, _LABEL) or "label" in words[:1] + words[-1:]


def names_dose(heading: str) -> bool:
    return _has(heading, _DOSE)


def names_dilution(heading: str) -> bool:
    is_named = _has(heading, phrases("dilution dil diln")) or _is(heading, phrases("df"))
    return is_named and not _has(heading, _CONCENTRATION | {"volume", "buffer"})


def names_concentration(heading: str) -> bool:
    return _has(heading, _CONCENTRATION)


def names_level(heading: str) -> bool:
    """Whether a few repeated values under it would be levels that the experimenter set."""
    return _has(heading, _CONCENTRATION | {"ppm", "ppb"}) or _words(heading) == "level"


def names_amount(heading: str) -> bool:
    """Whether it names a dose or a concentration, or has the unit of one."""
    is_named = " conc" in f" {_words(heading)}" or names_dose(heading)
    return is_named or _has(heading, _AMOUNT) or bool(_MOLAR.search(heading))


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
