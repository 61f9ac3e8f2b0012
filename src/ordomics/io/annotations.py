"""Which columns and rows of a table hold no measurements. Every format's reader asks here."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple

from ordomics.io.matrix import Annotations
from ordomics.io.names import listed, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.tsv import unescape
from ordomics.options import option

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
# Fewer words are missing than among numbers: "None" is a treatment, and "nan" a fly's gene.
_NO_TEXT = frozenset({"NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "NULL"})
# As text, thousands of unwanted samples would take far more memory than the matrix.
_MAX_IGNORED_TO_KEEP = 100

SUMMARY_ROWS = frozenset(
    {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}
    | {"no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"}
    | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
    | {"EWEIGHT", "EORDER", "Total", "TOTAL", "total", "Grand Total"}
)
"""Rows that HTSeq, STAR, Cluster and spreadsheets add to a table."""

END_MARKER = "!series_matrix_table_end"
"""The line that ends GEO's tables. It often outlives the descriptions above them."""


class ColumnRoles(NamedTuple):
    """The positions of the columns of measurements, and of those that are kept as text."""

    values: list[int]
    annotations: list[int]
    notes: list[str]


def assign_columns(
    headings: Mapping[int, str],
    options: ReadOptions,
    annotation_names: Collection[str] = (),
    declared: Set[int] = frozenset(),
) -> ColumnRoles:
    """Decide which columns are measurements. `headings` are by position, without the ids'.

    The format makes annotations of the positions in `declared`, and the caller of any columns that
    have one of `annotation_names`, in any case.

    >>> assign_columns({1: "symbol", 2: "wt", 3: "Site"}, ReadOptions(), ["site"])[:2]
    ([2], [1, 3])
    """
    names = list(headings.values())
    matches = {glob: {n for n in names if _matches(n, glob)} for glob in options.ignore_columns}
    asked = {name.casefold() for name in annotation_names}
    named = {name for name in names if name.casefold() in asked}
    named.update(*(found for found in matches.values() if len(found) <= _MAX_IGNORED_TO_KEEP))
    ignored = named.union(*matches.values())
    usual = _sample_annotations(names) if options.samples_in_rows else _gene_annotations(names)
    if options.columns:
        usual = {n for n in names if not any(_matches(n, glob) for glob in options.columns)}
    aside = {
        position: name
        for position, name in headings.items()
        if position in declared or name in ignored or name in usual
    }
    notes = []
    if aside:
        notes.append(f"Columns set aside as no measurements: {listed(list(aside.values()))}.")
    if unused := [glob for glob, found in matches.items() if not found]:
        notes.append(f"{option('ignore_columns')} matched no column of values: {listed(unused)}.")
    return ColumnRoles(
        [position for position in headings if position not in aside],
        [position for position, name in aside.items() if name in named or name not in ignored],
        notes,
    )


def count_annotation_rows(ids: Iterable[str]) -> int:
    """How many rows right below the header describe the samples, where genes are in rows."""
    return len(list(takewhile(_SAMPLE_ANNOTATION.fullmatch, ids)))


def annotations_from(named_cells: Iterable[tuple[str, Sequence[str]]]) -> Annotations:
    """Cells that were set aside as annotations, with repeated headings told apart."""
    pairs = list(named_cells)
    return {
        name: tuple(map(_annotation, cells))
        for name, (_, cells) in zip(tell_apart([name for name, _ in pairs]), pairs, strict=True)
    }


def row_notes(set_aside: Sequence[str]) -> list[str]:
    return [f"Rows set aside as no measurements: {listed(set_aside)}."] if set_aside else []


def _annotation(cell: str) -> str:
    text = cell.strip().replace("\xa0", " ")  # A pasted label is no class of its own.
    return "" if text in _NO_TEXT else unescape(text)


def _matches(name: str, glob: str) -> bool:
    # A name such as "mass [g]" does not match itself as a glob.
    return name == glob or fnmatchcase(name, glob)


def _sample_annotations(names: Sequence[str]) -> set[str]:
    described = {name for name in names if re.fullmatch("(?is)meta_.*|label", name)}
    return described | SUMMARY_ROWS.intersection(names)


def _gene_annotations(names: Sequence[str]) -> set[str]:
    keys = {name: re.sub("[ _.-]", "", name.lower()) for name in names}
    implied = {other for key in keys.values() for other in _BESIDE.get(key, ())}
    return {
        name
        for name, key in keys.items()
        if key in implied or _GENE_ANNOTATION.fullmatch(key) or _STATISTIC.fullmatch(key)
    }
