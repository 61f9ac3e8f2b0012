"""The formats that have a specification or a fixed header, and how a file shows which it has."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io import specifications as spec
from ordomics.io.files import split_lines
from ordomics.io.headings import count_annotation_rows, key_of
from ordomics.io.options import ReadOptions
from ordomics.io.outline import (
    Outline,
    checked_header,
    lacks_id_heading,
    margin_of,
    numbered_headings,
    table_start,
    title_notes,
    trimmed,
)
from ordomics.io.table import Table
from ordomics.io.text_table import HEAD_LINES, Row, find_delimiter, first_word, read_rows, words_of
from ordomics.notes import Note

_DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_MAX_DESCRIPTIONS = 100_000
_LINES_OF_A_FORMAT = 20


class Format(NamedTuple):
    """Headings are spelt as by `key_of`, with spaces between them."""

    name: str = ""
    header: str = ""
    """The headings that together tell the format. A bar parts other spellings of one."""
    annotations: str = ""
    """Globs of the columns that hold no measurements."""
    doubted: str = ""
    """Its other columns, whose headings could also be samples'."""
    corner: str = ""
    """The heading of the first column, if that holds the ids."""
    marks: tuple[str, ...] = ()
    """A line above the header starts with one of these, if the header does not tell."""
    anchor: tuple[str, int] = ("", 0)
    """The header is so many lines below one that starts so."""
    rows: tuple[str, ...] = ()
    """The rows that hold no measurements."""
    declares_samples: bool = False
    samples_in_rows: bool = False
    files: tuple[str, ...] = ()
    """How a file's name ends, if the program writes one for each sample."""
    measures: str = ""
    """That sample's columns, with the counts first."""
    of_transcripts: bool = False
    lay_out: Callable[[Outline], Outline] | None = None
    finish: Callable[[Table, Outline], Table] | None = None

    @property
    def fixes_ids(self) -> bool:
        return bool(self.corner or self.lay_out)


_GCT = Format(declares_samples=True, lay_out=spec.gct_outline, finish=spec.gct_table)
_CLUSTER = Format(annotations="gorder", declares_samples=True, lay_out=spec.cluster_outline)
_STAR_HEADER = ["gene", "unstranded", "stranded_first", "stranded_second"]
STRANDS = "unstranded strandedfirst strandedsecond"

# fmt: off
FORMATS = (
    Format("GEO series matrix", corner="idref", marks=("!Series_", "!Sample_"),
           anchor=(spec.GEO_BEGIN, 1), declares_samples=True, lay_out=spec.geo_outline,
           finish=spec.geo_table),
    _GCT._replace(name="GCT 1.2", marks=("#1.2",), anchor=("#1.2", 2)),
    _GCT._replace(name="GCT 1.3", marks=("#1.3",), anchor=("#1.3", 2)),
    _CLUSTER._replace(name="PCL", header="gweight"),
    _CLUSTER._replace(name="CDT", header="gid name", corner="gid"),
    Format("featureCounts", "chr start end strand length", "chr start end strand length",
           corner="geneid", lay_out=spec.featurecounts_outline, finish=spec.featurecounts_table),
    Format("Olink NPX", "assay", "plateid qc*", corner="assay", marks=("NPX data", "NPX Data"),
           samples_in_rows=True,
           rows=("Uniprot ID", "OlinkID", "Unit", "LOD", "Max LOD", "Plate LOD", "Normalization",
                 "Missing Data freq.", "Assay warning")),
    Format("MaxQuant", "proteinids majorityproteinids",
           "peptideids modpeptideids evidenceids msmsids *siteids *sitepositions bestmsms peptide* "
           "uniquepeptides* razor+uniquepeptides* ibaqpeptides *sequencecoverage* sequencelength* "
           "molweight* msmscount* numberofproteins intensity ibaq reporterintensitycount*",
           "score"),
    Format("DIA-NN", "proteingroup genes", "genes proteinids proteinnames nsequences "
           "nproteotypicsequences proteotypic precursorcharge precursormz"),
    Format("FragPipe", "referenceintensity", "referenceintensity numberpsm maxpepprob"),
    Format("Cufflinks", "trackingid", "*conflo *confhi *countvariance *uncertaintyvar "
           "*dispersionvar classcode nearestrefid tssid", "coverage"),
    Format("DESeq2", "basemean", "basemean", "stat"),
    Format("edgeR", "logcpm", "logcpm", "f lr"),
    Format("limma", "aveexpr", "aveexpr", "t b f"),
    Format("", "chr|chrom|chromosome|seqname|seqnames start|end", "", "start end stop width"),
    Format("", "grandtotal", "grandtotal"),
    Format("STAR", STRANDS, files=("ReadsPerGene.out.tab", "star_gene_counts.tsv"),
           measures=f"{STRANDS} tpmunstranded fpkmunstranded fpkmuqunstranded"),
    Format("RSEM", "expectedcount tpm", files=("genes.results", "isoforms.results"),
           measures="expectedcount tpm fpkm"),
    Format("Salmon", "numreads tpm", files=("quant.genes.sf", "quant.sf"),
           measures="numreads tpm", of_transcripts=True),
    Format("kallisto", "estcounts tpm", files=("abundance.tsv",),
           measures="estcounts tpm", of_transcripts=True),
)
# fmt: on
_CORNERS = {each.corner for each in FORMATS if each.corner}


def formats_with(keys: Iterable[str]) -> list[Format]:
    """The formats whose header is among these. A table may hold the results of several."""
    keys = set(keys)
    return [
        each
        for each in FORMATS
        if each.header and all(not keys.isdisjoint(one.split("|")) for one in each.header.split())
    ]


def fixed_annotations(headings: Mapping[int, str], formats: list[Format]) -> set[int]:
    globs = [glob for each in formats for glob in each.annotations.split()]
    keys = {position: key_of(name) for position, name in headings.items()} if globs else {}
    return {p for p, key in keys.items() if any(fnmatchcase(key, glob) for glob in globs)}


def find_outline(
    texts: list[str], blocks: Iterator[str], options: ReadOptions, origin: str
) -> tuple[Outline, Format]:
    """Judge by the first lines. Where those end too soon, `texts` gets more from the `blocks`."""
    known, skipped = _marked(texts, blocks, origin)
    # A fixed header shows the delimiter best: featureCounts parts a gene's exons by semicolons.
    fixed = [e for e in texts[:HEAD_LINES] if key_of(first_word(e)) in _CORNERS][:1]
    fixed = [text for text in fixed if _headed(words_of(text)).fixes_ids]
    judged = texts[skipped : skipped + (_LINES_OF_A_FORMAT if known.marks else HEAD_LINES)]
    delimiter = find_delimiter(fixed or judged, holds_numbers=not fixed)
    lines = list(islice(read_rows(texts[skipped:], skipped + 1, delimiter, origin), HEAD_LINES))
    if not lines:
        raise InputError(f"{origin} is empty. Check that it was saved or downloaded in full.")
    start, name, notes = 0 if known.marks else table_start(lines, options), known.name, []
    if not known.marks and options.header is not False:
        known = _headed(lines[start].filled)
    is_star = lines[start].filled[:1] == ["N_unmapped"] and len(lines[start].filled) == 4
    if is_star and not options.header:
        headings = [""] * margin_of(lines[start:]) + _STAR_HEADER
        body, known = lines[start:], _headed(_STAR_HEADER)
    elif options.header is False and not known.marks:
        headings, body = numbered_headings(lines[start:]), lines[start:]
    else:
        if options.header is None and not known.fixes_ids:
            start = checked_header(lines, start, origin)
        headings, body = lines[start].cells, lines[start + 1 :]
        may_be_short = body and not known.fixes_ids and options.ids is not False
        if may_be_short and lacks_id_heading(lines[start], body, origin):
            headings, name = ["", *headings], "R's write.table"
            text = "The header is one name short, as R writes it: the ids have no heading."
            notes.append(Note("short_header", text))
    if not body and spec.GEO_END not in headings:
        raise InputError(
            f"{origin} has no rows of values below line {lines[start].number}. "
            "Check that it is not cut short."
        )
    name = name or known.name or f"{_DELIMITER_NAMES[delimiter]}-separated text"
    above, margin = texts[: lines[start].number - 1], margin_of([Row(0, headings), *body])
    outline = Outline(origin, name, delimiter, above, trimmed(headings), body, margin, margin)
    outline = outline._replace(notes=[*title_notes(lines[:start]), *notes])
    if known.lay_out:
        return known.lay_out(outline), known
    n_above = count_annotation_rows(row.cell(margin) for row in body)
    return outline._replace(n_annotation_rows=n_above), known


def _headed(headings: list[str]) -> Format:
    keys = list(map(key_of, headings))
    fitting = (each for each in formats_with(keys) if each.corner in ("", keys[0]))
    return next((each for each in fitting if not each.marks), Format())


def _marked(texts: list[str], blocks: Iterator[str], origin: str) -> tuple[Format, int]:
    """The format that a line above the header names, if any, and the index of that header."""
    if texts and texts[0].startswith("^") and texts[0].partition(" = ")[0].isupper():
        raise InputError(
            f"{origin} is in GEO's SOFT format. Download the series matrix file from the same "
            "series' page, and give that."
        )
    words = list(map(first_word, texts[:HEAD_LINES]))
    known = next((e for e in FORMATS for mark in e.marks if _is_among(mark, words)), None)
    if known is None:
        return Format(), 0
    countdown = -1
    for index, text in enumerate(texts):  # It grows meanwhile: GEO's descriptions can be long.
        if len(texts) - HEAD_LINES < index < _MAX_DESCRIPTIONS:
            texts += split_lines(next(blocks, ""))
        if word := first_word(text):
            countdown = known.anchor[1] if word == known.anchor[0] else countdown - 1
            if countdown == 0 or (known.corner and key_of(word) == known.corner):
                return known, index
    raise InputError(
        f"{origin} ends before its table, in the format {known.name}. Download it again."
    )


def _is_among(mark: str, words: list[str]) -> bool:
    return any(word.startswith(mark) for word in words) if mark[-1] == "_" else mark in words
