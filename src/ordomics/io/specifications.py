"""What GEO, GCT, Cluster and featureCounts specify beyond a row of `ordomics.io.formats`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.cells import is_running
from ordomics.io.headings import is_id_heading
from ordomics.io.limits import check_shape
from ordomics.io.matrix import Annotations
from ordomics.io.names import quoted
from ordomics.io.outline import Outline, title_notes
from ordomics.io.table import Table, annotations_from
from ordomics.io.text_table import Row, first_word, read_rows, words_of
from ordomics.notes import Note

GEO_BEGIN, GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
_ACCESSION = "geo_accession"
_GEO_FIELDS = ("title", "source_name", "characteristics")
_GCT_IDS = ("name", "id")  # Versions 1.2 and 1.3 head their ids so.
_NO_ANNOTATION = "-666"  # The Connectivity Map's tools write this for an empty cell.
_ALIGNERS = ("Aligned.sortedByCoord.out", "Aligned.out", ".sorted", "_sorted")


def geo_outline(outline: Outline) -> Outline:
    if GEO_END in outline.headings or (outline.rows and GEO_END in outline.rows[0].cells):
        raise InputError(
            f"{outline.origin} is a GEO series matrix with an empty table, as is usual for "
            "sequencing. The values are in GEO's supplementary files: download them from the "
            "series' page."
        )
    return outline


def geo_table(table: Table, outline: Outline) -> Table:
    """A sample is described under its accession, or else above its own column."""
    if not table.has_end_marker and GEO_BEGIN in map(first_word, outline.above):
        raise InputError(
            f"{table.origin} is cut short: the line {GEO_END} does not follow its "
            f"{len(table.rows):,} rows. Download it again, or put that line back."
        )
    lines = list(_sample_descriptions(outline))
    accessions = next((line.cells for name, _, line in lines if name == _ACCESSION), [])
    places = {name: position for position, name in enumerate(accessions) if name}
    is_unique = len(set(table.columns)) == len(table.columns)
    if is_unique and len(places) in (0, sum(map(bool, outline.headings))):
        places = {name: position for position, name in enumerate(outline.headings)} | places
    annotations = _geo_annotations(lines, [places.get(sample) for sample in table.columns])
    return replace(table, column_annotations={**table.column_annotations, **annotations})


def _sample_descriptions(outline: Outline) -> Iterator[tuple[str, str, Row]]:
    """Each line's field and channel. One that a submitter's line break has split is joined."""
    tags = {n: tag for n, text in enumerate(outline.above) if (tag := first_word(text))[:1] == "!"}
    for (start, tag), end in zip(tags.items(), [*tags, len(outline.above)][1:], strict=True):
        name, _, channel = tag.removeprefix("!Sample_").replace("_ch", " ch").partition(" ")
        if name not in (_ACCESSION, *_GEO_FIELDS):
            continue
        text = " ".join(part.rstrip("\r\n") for part in outline.above[start:end])
        if outline.delimiter == "\t":  # GEO quotes each cell, but not the quotes within it.
            line = Row(start + 1, [_unquoted(cell.strip()).strip() for cell in text.split("\t")])
        else:
            line = next(read_rows([text], start + 1, outline.delimiter, outline.origin))
        yield name, channel or "ch1", line


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell


def _geo_annotations(lines: list[tuple[str, str, Row]], places: list[int | None]) -> Annotations:
    """Each cell goes by its own key: where a sample lacks one, GEO moves its others up a line."""
    fields: dict[tuple[str, str, int], list[str]] = defaultdict(lambda: [""] * len(places))
    for name, channel, line in lines:
        for sample, position in enumerate(places):
            if name == _ACCESSION or position is None or not (text := line.cell(position)):
                continue
            key, colon, value = map(str.strip, text.partition(":"))
            if name == "characteristics" and key and colon:
                texts, text = fields[key, channel, 0], value
            else:
                texts = fields[name.replace("_", " "), channel, line.number]
            texts[sample] = f"{texts[sample]}; {text}" if texts[sample] else text
    first = {name for name, channel, _ in fields if channel == "ch1"}
    return annotations_from(
        (f"{name} ({channel})" if channel != "ch1" and name in first else name, texts)
        for (name, channel, _), texts in fields.items()
    )


class _GctSize(NamedTuple):
    place: str
    rows: int
    columns: int
    annotation_columns: int = 0
    annotation_rows: int = 0

    @classmethod
    def of(cls, outline: Outline) -> "_GctSize":
        number = max(n for n, text in enumerate(outline.above) if first_word(text))
        words = " ".join(words_of(outline.above[number])).split()
        place, is_old = f"{outline.origin}, line {number + 1}", outline.format.endswith("1.2")
        are_counts = all(word.isascii() and word.isdecimal() and not word[15:] for word in words)
        if are_counts and len(words) in ((2,) if is_old else (2, 4)):
            return cls(place, *map(int, words), *[1] * is_old)
        further = "" if is_old else ", then of annotation columns and rows"
        raise InputError(
            f"{place}: a {outline.format} file gives its numbers of rows and columns "
            f"here{further}, not {quoted(' '.join(words))}. Correct the line."
        )

    def error(self, mismatch: str) -> InputError:
        return InputError(
            f"{self.place}: the file declares {mismatch}. Check that it is not cut short; if you "
            "edited it, correct this line."
        )


def gct_outline(outline: Outline) -> Outline:
    """GCT knows its columns by position, so a moved one would give the rows wrong names."""
    size, headings, margin = _GctSize.of(outline), outline.headings, outline.margin
    check_shape(outline.origin, size.rows, size.columns)
    first, *others = headings[margin:] or [""]
    moved = [heading for heading in others if heading.casefold() in _GCT_IDS]
    if moved and not is_id_heading(first):
        raise InputError(
            f"{outline.origin}, line {len(outline.above) + 1}: a GCT file has its ids in the first "
            f"column, but that is {quoted(first)}, and {quoted(moved[0])} comes later. Move the "
            "ids to the front or, if they are there, head them 'id'."
        )
    named = [p for p in range(margin + 1, len(headings)) if headings[p]]
    if len(named) != size.annotation_columns + size.columns:
        raise size.error(
            f"{size.columns:,} columns of values and {size.annotation_columns:,} of annotations, "
            f"but the header names {len(named):,} after the ids"
        )
    above = read_rows(outline.above, 1, outline.delimiter, outline.origin)
    outline = outline._replace(
        annotation_positions=set(named[: size.annotation_columns]),
        n_annotation_rows=size.annotation_rows,
        notes=title_notes(list(above)[:-2]),
    )
    # GTEx numbers the rows under "id", and has the genes' ids under "Name".
    is_numbered = is_running(outline.column(margin)[size.annotation_rows :])
    if is_numbered and size.annotation_columns and others[0] == "Name":
        return outline.with_ids_at(margin + 1, "numbers the rows")
    return outline


def gct_table(table: Table, outline: Outline) -> Table:
    size = _GctSize.of(outline)
    n_summaries = max(len(table.column_annotations) - size.annotation_rows, 0)
    if size.rows not in (len(table.rows), len(table.rows) + n_summaries):
        raise size.error(f"{size.rows:,} rows of values, but has {len(table.rows):,}")
    rows, columns = (
        {name: tuple("" if e == _NO_ANNOTATION else e for e in own[name]) for name in own}
        for own in (table.row_annotations, table.column_annotations)
    )
    return replace(table, row_annotations=rows, column_annotations=columns)


def featurecounts_outline(outline: Outline) -> Outline:
    """The command, above the header, names the further columns that were asked for."""
    words = " ".join(outline.above).replace('"', " ").replace("=", " ").split()
    asked = words[words.index("--extraAttributes") + 1 :] if "--extraAttributes" in words else []
    extra = "".join(asked[:1]).split(",")
    positions = {p for p, name in enumerate(outline.headings) if name and name in extra}
    return outline._replace(annotation_positions=positions, notes=[])


def featurecounts_table(table: Table, outline: Outline) -> Table:
    paths = list(table.columns)
    names = list(map(_sample_name, paths))
    if names == paths or len(set(names)) < len(set(paths)):
        return table
    text = f"Samples are named after their alignment files, such as {quoted(names[0])}."
    return replace(
        table,
        columns=names,
        notes=[*table.notes, Note("sample_names", text)],
        column_annotations={**table.column_annotations, "file": tuple(paths)},
    )


def _sample_name(path: str) -> str:
    """A file's name, without its folder and the aligner's ending.

    >>> _sample_name("mapped/wt_1Aligned.sortedByCoord.out.bam"), _sample_name("wt/ko")
    ('wt_1', 'wt/ko')
    """
    if not path.endswith((".bam", ".sam")):
        return path
    name = PureWindowsPath(path).stem
    ending = next(filter(name.endswith, _ALIGNERS), None)
    return (ending and name.removesuffix(ending).rstrip("._")) or name


def cluster_outline(outline: Outline) -> Outline:
    """In PCL and CDT, the columns up to GWEIGHT and the rows up to EWEIGHT are annotations.

    A CDT file may put the tree's node names first, in a column GID and a row AID.
    """
    keys, margin, rows = [name.upper() for name in outline.headings], outline.margin, outline.rows
    last = next((keys.index(name) for name in ("GWEIGHT", "NAME") if name in keys), margin)
    named = [p for p in range(margin + 1, last + 1) if keys[p]]
    ids = [row.cell(margin) for row in rows]
    has_tree = keys[margin] == "GID" and len(named) > 1
    if has_tree and keys[named[0]] == "NAME":  # Then GID may well be the gene's id.
        has_tree = any(name.startswith("GENE") and name.endswith("X") for name in ids)
    above = ids[: ids.index("EWEIGHT")] if "EWEIGHT" in ids else []

    def describes_samples(row: Row) -> bool:
        """A gene has a weight, which keeps it a gene even if a sort has moved it to the top."""
        is_named = row.cell(margin) in (*above, "AID", "EWEIGHT", "EORDER")
        return is_named and (not row.cell(last) or _is_tree_row(row.filled))

    return outline._replace(
        format="CDT" if has_tree or _is_tree_row(rows[0].filled) else "PCL",
        id_position=named[0] if has_tree else margin,
        annotation_positions={margin, *named},
        n_annotation_rows=len(list(takewhile(describes_samples, rows))),
    )


def _is_tree_row(cells: Sequence[str]) -> bool:
    """AID is also the name of a gene."""
    return "AID" in cells[:1] and cells[-1].startswith("ARRY")
