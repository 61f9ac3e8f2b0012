"""Which columns and rows of a table hold no measurements. Every format's reader asks here."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple
from unicodedata import normalize

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.headings import is_tools_statistic, names_sample, names_subject
from ordomics.io.matrix import Annotations
from ordomics.io.measures import pick_samples
from ordomics.io.names import is_id_heading, listed, quoted, series_of, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.tsv import unescape
from ordomics.notes import Note
from ordomics.options import option

_GENE_ANNOTATION = re.compile(
    r"(gene|transcript|externalgene|hgnc|mgi)?(name|symbol|description|length|biotype)"
    r"|(entrez|ensembl)?(gene|transcript)?id|entrez(gene)?|ensembl|transcriptid\(s\)"
    r"|gene(type|chr|start|end|strand)|(start|end)position|(percentagegene)?gccontent"
    r"|eff(ective)?length|chr|chrom|chromosome(name)?|seqnames?|strand|gweight|gorder"
)
_POSITIONS = ("start", "end", "stop", "width")
# These may well be samples, but for the column that gives them away.
_BESIDE = {
    **dict.fromkeys(["chr", "chrom", "chromosome", "seqname", "seqnames"], _POSITIONS),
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

DECOY_HEADING = re.compile(
    r"(.*[ _.:])?(reverse|(is)?decoy|(is)?contaminant|only.identified.by.site)", re.IGNORECASE
)
"""The columns in which proteomics programs mark the rows that are none of the sample's proteins."""

END_MARKER = "!series_matrix_table_end"
"""The line that ends GEO's tables. It often outlives the descriptions above them."""


class Contents(NamedTuple):
    """What a table's columns hold, by their positions."""

    origin: str
    id_heading: str
    numbers: Floats
    """Some of the rows, with NaN for each cell that is no number."""
    text: Set[int]
    empty: Set[int]


class ColumnRoles(NamedTuple):
    """The positions of the columns of measurements, and of those that are kept as text."""

    values: list[int]
    annotations: list[int]
    notes: list[Note]
    empty: Set[int] = frozenset()
    """The columns that would hold measurements, if they held anything."""


def assign_columns(
    headings: Mapping[int, str],
    options: ReadOptions,
    annotation_names: Collection[str] = (),
    declared: Set[int] = frozenset(),
    contents: Contents | None = None,
) -> ColumnRoles:
    """Decide which columns are measurements. `headings` are by position, without the ids'.

    The format makes annotations of the positions in `declared`, and the caller of any columns that
    have one of `annotation_names`, in any case. A format that declares its samples has no
    `contents` to judge.

    >>> assign_columns({1: "symbol", 2: "wt", 3: "Site"}, ReadOptions(), ["site"])[:2]
    ([2], [1, 3])
    """
    ignored, ignore_notes = _matching(headings, options, "ignore_columns")
    chosen, choice_notes = _matching(headings, options, "columns")
    if options.columns and choice_notes:
        raise InputError(f"{choice_notes[0]} The table has {listed(list(headings.values()))}.")
    described = _described(headings, options, annotation_names) | declared
    unwanted = [*ignored, headings.keys() - set().union(*chosen)] if chosen else ignored
    aside = described.union(*unwanted)
    kept = described.union(*(found for found in unwanted if len(found) <= _MAX_IGNORED_TO_KEEP))
    values = {position: name for position, name in headings.items() if position not in aside}
    empty: Set[int] = frozenset()
    if contents:
        text = _text_columns(values, contents, options)
        # With one sample a row, an empty column is a feature that is missing.
        if len(contents.numbers) > 1 and not options.samples_in_rows:
            empty = contents.empty & values.keys()
        values = {p: name for p, name in values.items() if p not in text and p not in empty}
        if len(values) > 1 and not (chosen or _has_sample_rows(headings, contents, options)):
            picked = pick_samples(values, contents.numbers, contents.origin)
            others = values.keys() - picked
            kept |= others if len(others) <= _MAX_IGNORED_TO_KEEP else set()
            values = {position: values[position] for position in picked}
        kept |= text | (contents.text - values.keys()).difference(*ignored)
    aside = headings.keys() - values.keys() - empty
    notes = [
        Note(code, f"{what}: {listed(names)}.")
        for code, what, positions in (
            ("columns_set_aside", "Columns set aside as no measurements", aside),
            ("empty_columns", "Empty columns were left out", empty),
        )
        if (names := [headings[position] for position in sorted(positions)])
    ]
    annotations = [position for position in headings if position in kept]
    return ColumnRoles(list(values), annotations, [*notes, *ignore_notes], empty)


def _matching(
    headings: Mapping[int, str], options: ReadOptions, keyword: str
) -> tuple[list[set[int]], list[Note]]:
    """The columns that each of an option's globs matches, and a note on those that match none."""
    globs = getattr(options, keyword)
    found = [{p for p, name in headings.items() if _matches(name, glob)} for glob in globs]
    unused = [glob for glob, positions in zip(globs, found, strict=True) if not positions]
    note = Note(
        "unmatched_pattern", f"{option(keyword)} matched no column of values: {listed(unused)}."
    )
    return found, [note] if unused else []


def _described(
    headings: Mapping[int, str], options: ReadOptions, annotation_names: Collection[str]
) -> set[int]:
    """The columns that are annotations by their names, unless the user gave those in full."""
    names = list(headings.values())
    usual = _sample_annotations(names) if options.samples_in_rows else _gene_annotations(names)
    usual.difference_update(options.columns)
    asked = {name.casefold() for name in annotation_names}
    return {p for p, name in headings.items() if name in usual or name.casefold() in asked}


def _text_columns(columns: Mapping[int, str], contents: Contents, options: ReadOptions) -> set[int]:
    """A column of words that is named like the columns of numbers is a faulty sample."""
    if not (text := contents.text & columns.keys()):
        return set()
    without_numbers = text | contents.empty
    series = {series_of(name) for p, name in columns.items() if p not in without_numbers}
    found = {position for position in text if series_of(columns[position]) not in series}
    has_features = len(columns.keys() - without_numbers) > 1
    if found and has_features and not (options.samples_in_rows or options.columns):
        names = [columns[position] for position in sorted(found)]
        if _names_samples(contents.id_heading, names):
            raise InputError(
                f"{contents.origin} seems to have one sample a row, as {quoted(names[0])} holds "
                f"text. If so, give {option('samples_in_rows', True)}; if its rows are genes, give "
                f"{option('ignore_columns', names)}."
            )
    return found


def _has_sample_rows(headings: Mapping[int, str], contents: Contents, options: ReadOptions) -> bool:
    """The features of such a table may well differ in kind."""
    return options.samples_in_rows or _names_samples(contents.id_heading, list(headings.values()))


def _names_samples(id_heading: str, names: Sequence[str]) -> bool:
    has_labels = bool(_sample_annotations(names) - SUMMARY_ROWS)
    is_open = id_heading.casefold() in ("", "id") or not is_id_heading(id_heading)
    return names_sample(id_heading) or names_subject(id_heading) or (has_labels and is_open)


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


def row_notes(set_aside: Sequence[str]) -> list[Note]:
    text = f"Rows set aside as no measurements: {listed(set_aside)}."
    return [Note("rows_set_aside", text)] if set_aside else []


def _annotation(cell: str) -> str:
    # A label that was pasted, or typed on another system, is no class of its own.
    text = normalize("NFC", cell.strip().replace("\xa0", " "))
    return "" if text in _NO_TEXT else unescape(text)


def _matches(name: str, glob: str) -> bool:
    # A name such as "mass [g]" does not match itself as a glob.
    name, glob = normalize("NFC", name), normalize("NFC", glob)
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
        if key in implied or _GENE_ANNOTATION.fullmatch(key) or is_tools_statistic(name)
    }
