"""The columns and rows of a table that hold no measurements."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ordomics.io.names import listed
from ordomics.io.options import ReadOptions

_GENE_ANNOTATION = re.compile(
    r"(gene|transcript)?(name|symbol|description|length|biotype)|(entrez)?(gene)?id|genetype"
    r"|effectivelength|chr|chrom|chromosome|strand|gweight|gorder"
)
_CHROMOSOME = {"chr", "chrom", "chromosome"}
_POSITION = {"start", "end", "stop", "width"}

SUMMARY_ROWS = frozenset(
    {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}
    | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
    | {"EWEIGHT", "EORDER", "Total", "TOTAL", "total", "Grand Total"}
)
"""Rows that HTSeq, STAR, Cluster and spreadsheets add to a table."""


def columns_to_set_aside(names: Sequence[str], options: ReadOptions) -> set[str]:
    ignored = {name for name in names for glob in options.ignore_columns if _matches(name, glob)}
    if options.samples_in_rows:
        return ignored | {name for name in names if name.startswith("meta_") or name == "label"}
    return ignored | _gene_annotations(names)


def column_notes(names: Sequence[str], options: ReadOptions) -> list[str]:
    aside = columns_to_set_aside(names, options)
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


def _matches(name: str, glob: str) -> bool:
    # A name such as "mass [g]" does not match itself as a glob.
    return name == glob or fnmatchcase(name, glob)


def _gene_annotations(names: Sequence[str]) -> set[str]:
    keys = {name: re.sub("[ _.]", "", name.lower()) for name in names}
    # Without a chromosome, "start" and "end" may well be the samples of a time course.
    positions = _POSITION if _CHROMOSOME.intersection(keys.values()) else set()
    return {
        name for name, key in keys.items() if key in positions or _GENE_ANNOTATION.fullmatch(key)
    }
