"""The columns and rows of a table that hold no measurements."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from math import inf

from ordomics.io.matrix import Annotations
from ordomics.io.names import listed, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.tsv import unescape

_GENE_ANNOTATION = re.compile(
    r"(gene|transcript|externalgene|hgnc|mgi)?(name|symbol|description|length|biotype)"
    r"|(entrez|ensembl)?(gene|transcript)?id|entrez(gene)?|ensembl|transcriptid\(s\)"
    r"|gene(type|chr|start|end|strand)|(start|end)position|(percentagegene)?gccontent"
    r"|eff(ective)?length|chr|chrom|chromosome(name)?|strand|gweight|gorder"
)
_STATISTIC = re.compile(
    r"basemean|log2foldchange|lfcse|log2?fc|logcpm|aveexpr|(adj|detection)?[pq]val(ue)?|padj|fdr"
    r"|grandtotal"
)
# These may well be samples, but for the column that gives them away.
_BESIDE = {
    **dict.fromkeys(["chr", "chrom", "chromosome"], ("start", "end", "stop", "width")),
    "basemean": ("stat",),
    "logcpm": ("f", "lr"),
    "aveexpr": ("t", "b", "f"),
}
_SAMPLE_ANNOTATION = re.compile(
    r"label|class|group|condition|treatment|batch|tissue|sex|genotype|phenotype|subtype|meta_.*"
    r"|time(point)?|dose|replicate|gene(_id)?",
    re.IGNORECASE,
)
# Fewer than for a number: "None" is a treatment, and "nan" a gene of the fly.
_NO_TEXT = frozenset({"NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "NULL"})

SUMMARY_ROWS = frozenset(
    {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}
    | {"no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"}
    | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
    | {"EWEIGHT", "EORDER", "Total", "TOTAL", "total", "Grand Total"}
)
"""Rows that HTSeq, STAR, Cluster and spreadsheets add to a table."""

END_MARKER = "!series_matrix_table_end"
"""The line that ends GEO's tables. It often outlives the descriptions above them."""


def describes_samples(row_name: str) -> bool:
    """Whether a row of this name, right below the header, is an annotation."""
    return _SAMPLE_ANNOTATION.fullmatch(row_name) is not None


def ignored_columns(names: Collection[str], options: ReadOptions, most: float = inf) -> set[str]:
    """Those of the globs that match no more than `most` names."""
    matches = ({name for name in names if _matches(name, glob)} for glob in options.ignore_columns)
    return {name for matched in matches if len(matched) <= most for name in matched}


def annotations_from(named_cells: Iterable[tuple[str, Sequence[str]]]) -> Annotations:
    """Cells of delimited text as annotations, with repeated headings told apart."""
    pairs = list(named_cells)
    return {
        name: tuple(map(_annotation, cells))
        for name, (_, cells) in zip(tell_apart([name for name, _ in pairs]), pairs, strict=True)
    }


def columns_to_set_aside(names: Sequence[str], options: ReadOptions) -> set[str]:
    ignored = ignored_columns(names, options)
    if options.samples_in_rows:
        described = {name for name in names if re.fullmatch("(?is)meta_.*|label", name)}
        return ignored | described | SUMMARY_ROWS.intersection(names)
    return ignored | _gene_annotations(names)


def column_notes(
    names: Sequence[str], options: ReadOptions, declared: Iterable[str] = ()
) -> list[str]:
    """`declared` are the columns that the file's format makes annotations."""
    aside = columns_to_set_aside(names, options).union(declared)
    unused = [
        glob for glob in options.ignore_columns if not any(_matches(name, glob) for name in names)
    ]
    notes = []
    if aside:
        in_order = [name for name in names if name in aside]
        notes.append(f"Columns set aside as no measurements: {listed(in_order)}.")
    if unused:
        notes.append(f"--ignore-column matched no column of values: {listed(unused)}.")
    return notes


def row_notes(set_aside: Sequence[str]) -> list[str]:
    return [f"Rows set aside as no measurements: {listed(set_aside)}."] if set_aside else []


def _annotation(cell: str) -> str:
    text = cell.strip().replace("\xa0", " ")  # Or a pasted label would be a class of its own.
    return "" if text in _NO_TEXT else unescape(text)


def _matches(name: str, glob: str) -> bool:
    # A name such as "mass [g]" does not match itself as a glob.
    return name == glob or fnmatchcase(name, glob)


def _gene_annotations(names: Sequence[str]) -> set[str]:
    keys = {name: re.sub("[ _.-]", "", name.lower()) for name in names}
    implied = {other for key in keys.values() for other in _BESIDE.get(key, ())}
    return {
        name
        for name, key in keys.items()
        if key in implied or _GENE_ANNOTATION.fullmatch(key) or _STATISTIC.fullmatch(key)
    }
