"""Which columns of a table hold measurements. Every format's reader asks here."""

from collections.abc import Collection, Mapping, Sequence, Set
from fnmatch import fnmatchcase
from typing import NamedTuple
from unicodedata import normalize

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.evidence import pick_samples
from ordomics.io.formats import fixed_annotations, formats_with
from ordomics.io.headings import (
    SUMMARY_ROWS,
    describes_genes,
    is_id_heading,
    key_of,
    names_sample,
    names_subject,
)
from ordomics.io.names import listed, quoted, series_of
from ordomics.io.options import ReadOptions
from ordomics.notes import Note
from ordomics.options import option

# As text, thousands of unwanted samples would take far more memory than the matrix.
_MAX_IGNORED_TO_KEEP = 100
_SUMMARIES = ("total", "sum", "mean", "average", "median", "sd", "stdev", "variance")


class Contents(NamedTuple):
    """What a table's columns hold, by their positions."""

    origin: str
    id_heading: str
    numbers: Floats
    """Some of the rows, with NaN for each cell that is no number."""
    text: Set[int]
    """The columns of words, as against those of numbers with a word such as "n.d." in them."""
    worded: Set[int]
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

    >>> assign_columns({1: "symbol", 2: "wt", 3: "Site"}, ReadOptions(), ["site"], {1})[:2]
    ([2], [1, 3])
    """
    ignored, ignore_notes = _matching(headings, options, "ignore_columns")
    chosen, choice_notes = _matching(headings, options, "columns")
    if options.columns and choice_notes:
        raise InputError(f"{choice_notes[0]} The table has {listed(list(headings.values()))}.")
    is_judged = bool(contents and not chosen and not _has_sample_rows(headings, contents, options))
    named, usual = _named_annotations(headings, options, contents)
    # Values can outweigh a usual name only if they are numbers, and are judged.
    named |= usual & (contents.worded | contents.empty) if contents and is_judged else usual
    asked = {name.casefold() for name in annotation_names}
    # A glob that matches nothing but annotations asks for them.
    described = named.difference(*(each for each in chosen if each <= named)) | declared
    described |= {position for position, name in headings.items() if name.casefold() in asked}
    unwanted = [*ignored, headings.keys() - set().union(*chosen)] if chosen else ignored
    aside = described.union(*unwanted)
    values = {position: name for position, name in headings.items() if position not in aside}
    empty: Set[int] = frozenset()
    if contents:
        worded = _text_columns(values, contents, options)
        # With one sample a row, an empty column is a feature that is missing.
        if len(contents.numbers) > 1 and not options.samples_in_rows:
            empty = contents.empty & values.keys()
        values = {p: name for p, name in values.items() if p not in worded and p not in empty}
        if is_judged:
            picked = pick_samples(values, contents.numbers, contents.origin, usual)
            unwanted = [*unwanted, values.keys() - picked]
            values = {position: values[position] for position in picked}
        described |= worded | (contents.text - values.keys()).difference(*ignored)
    kept = described.union(*(found for found in unwanted if len(found) <= _MAX_IGNORED_TO_KEEP))
    aside = headings.keys() - values.keys() - empty
    notes = [
        Note(code, f"{what}: {listed(names)}.")
        for code, what, positions in (
            ("columns_set_aside", "Columns set aside as no measurements", aside),
            ("empty_columns", "Empty columns were left out", empty),
        )
        if (names := [headings[position] for position in sorted(positions)])
    ]
    if is_judged and (doubted := [name for name in values.values() if name.lower() in _SUMMARIES]):
        text = f"Columns that are named like statistics were read as samples: {listed(doubted)}."
        notes.append(Note("possible_statistics", text))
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


def _matches(name: str, glob: str) -> bool:
    # A name such as "mass [g]" does not match itself as a glob.
    name, glob = normalize("NFC", name), normalize("NFC", glob)
    return name == glob or fnmatchcase(name, glob)


def _named_annotations(
    headings: Mapping[int, str], options: ReadOptions, contents: Contents | None
) -> tuple[set[int], set[int]]:
    """The columns that are surely annotations, and those that only have the usual names of some."""
    if options.samples_in_rows:
        return {p for p, name in headings.items() if _is_label(name) or name in SUMMARY_ROWS}, set()
    if contents is None:
        return set(), set()
    formats = formats_with(map(key_of, [contents.id_heading, *headings.values()]))
    doubted = {key for each in formats for key in each.doubted.split()}
    usual = {p for p, name in headings.items() if describes_genes(name) or key_of(name) in doubted}
    # R and pandas add ".1" to a heading that is repeated.
    ids, may_count = contents.id_heading, not _names_samples(contents.id_heading, [])
    repeats = {
        position
        for position, name in headings.items()
        if name == ids or (may_count and name.rstrip("0123456789") in (f"{ids}.", f"{ids}..."))
    }
    return fixed_annotations(headings, formats) | (repeats if ids else set()), usual


def _is_label(name: str) -> bool:
    return name.lower() == "label" or name.lower().startswith("meta_")


def _text_columns(columns: Mapping[int, str], contents: Contents, options: ReadOptions) -> set[int]:
    """A column of words that is named like the columns of numbers is a faulty sample."""
    if not (text := contents.text & columns.keys()):
        return set()
    without_numbers = text | contents.empty
    series = {series_of(name) for p, name in columns.items() if p not in without_numbers}
    series.discard(series_of("column1"))  # Without a header, the names say nothing.
    found = {p for p in text if series_of(columns[p]) not in series}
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
    is_open = id_heading.casefold() in ("", "id") or not is_id_heading(id_heading)
    has_labels = is_open and any(map(_is_label, names))
    return names_sample(id_heading) or names_subject(id_heading) or has_labels
