"""The text formats that declare their own outline: GEO, GCT, featureCounts, PCL and CDT."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.annotations import END_MARKER, annotations_from
from ordomics.io.files import check_shape, split_lines
from ordomics.io.matrix import Annotations
from ordomics.io.names import is_id_heading, quoted
from ordomics.io.outline import Dialect, Outline, is_running, lines_from, margin_of, title_notes
from ordomics.io.table import Table
from ordomics.io.text_table import HEAD_LINES, Row, read_rows
from ordomics.notes import Note

# A spreadsheet may put these before the first word of a line, and between two words.
_LEFT = r'[\s,;|"]*'
_BETWEEN = r'[ "]*(?P<delimiter>[\t,;|])[\s,;|"]*'
_CHARACTERS_TO_JUDGE_BY = 2000

_DESCRIPTION = re.compile(rf"{_LEFT}!(Series|Sample)_\w+{_BETWEEN}")
_TAG = re.compile(rf"{_LEFT}!(?P<tag>[Ss](eries|ample)_\w+)")
_GEO_HEADER = re.compile(rf"{_LEFT}ID_REF{_BETWEEN}")
_SOFT = re.compile(r"\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE) = ")
_BEGIN = "series_matrix_table_begin"
_ACCESSION = "Sample_geo_accession"
_KEPT = re.compile(r"Sample_(?P<field>title|source_name|characteristics)(_(?P<channel>ch\d))?")
_MAX_DESCRIPTIONS = 100_000

_GCT_VERSION = re.compile(rf"{_LEFT}#(?P<version>1\.[23]){_LEFT}$")
_TWO_NUMBERS = re.compile(rf"{_LEFT}[0-9]+{_BETWEEN}[0-9]")
_COUNT = re.compile("[0-9]{1,15}")
_ID_HEADINGS = ("name", "id")  # Versions 1.2 and 1.3 head their ids so.
_NO_ANNOTATION = "-666"  # The Connectivity Map's tools write this for an empty cell.

_FEATURECOUNTS_HEADER = re.compile(
    f"{_LEFT}Geneid{_BETWEEN}Chr{_LEFT}Start{_LEFT}End{_LEFT}Strand{_LEFT}Length"
)
_EXTRA_ATTRIBUTES = re.compile(r'--extraAttributes[\s"=]+([\w,.-]+)')
_ALIGNMENT = re.compile(
    r"(.*[/\\])?(?P<sample>[^/\\]+?)([._]?Aligned(\.sortedByCoord)?\.out|[._]sorted)?\.[bs]am"
)

_WEIGHTED = re.compile(rf'(?!# ).*?[^\s,;|"]{_BETWEEN}GWEIGHT[ "]*(?P=delimiter)')
_UNWEIGHTED = re.compile(rf'{_LEFT}GID{_BETWEEN}\w+[\s,;|"]+NAME[ "]*(?P=delimiter)')
_NODE = re.compile("GENE[0-9]+X")
_ANNOTATION_ROWS = ("AID", "EWEIGHT", "EORDER")


def recognise(texts: list[str], blocks: Iterator[str], origin: str) -> Dialect | None:
    """The format that the first lines declare, if any. GEO's may take more `blocks` to `texts`."""
    return (
        _recognise_geo(texts, blocks, origin)
        or _recognise_gct(texts, origin)
        or _recognise_featurecounts(texts, origin)
        or _recognise_cluster(texts, origin)
    )


def _find_signature(
    signature: re.Pattern[str], texts: Sequence[str]
) -> tuple[int, re.Match[str]] | None:
    """The index of the first line that starts with the signature, and the match."""
    for index, text in enumerate(texts[:HEAD_LINES]):
        if match := signature.match(text, 0, _CHARACTERS_TO_JUDGE_BY):
            return index, match
    return None


class _Field(NamedTuple):
    name: str
    channel: str
    line: int = 0
    """Tells apart the characteristics that have no key."""


def _recognise_geo(texts: list[str], blocks: Iterator[str], origin: str) -> Dialect | None:
    """The descriptions may outlast the first block: further ones are then added to `texts`."""
    if texts and _SOFT.match(texts[0]):
        raise InputError(
            f"{origin} is in GEO's SOFT format. Download the series matrix file from the same "
            "series' page, and give that."
        )
    found = _find_signature(_DESCRIPTION, texts)
    if found is None:
        return None
    is_marked = False
    for index, text in enumerate(_extending(texts, blocks)):
        if _GEO_HEADER.match(text) or (is_marked and not re.fullmatch(_LEFT, text)):
            return _SeriesMatrix(texts, index, found[1]["delimiter"], is_marked, origin)
        is_marked = is_marked or _tag(text) == _BEGIN
    raise InputError(
        f"{origin} is a GEO series matrix that ends before its table. Download it again."
    )


def _extending(texts: list[str], blocks: Iterator[str]) -> Iterator[str]:
    yield from texts
    for block in blocks:
        more = split_lines(block)
        texts += more
        yield from more
        if len(texts) > _MAX_DESCRIPTIONS:
            return


class _SeriesMatrix(Dialect):
    """GEO's series matrix: lines that describe the series and its samples, then a marked table."""

    name = "GEO series matrix"

    def __init__(
        self, texts: Sequence[str], start: int, delimiter: str, is_marked: bool, origin: str
    ) -> None:
        header = next(lines_from(start, texts, delimiter, origin), None)
        if header is None or END_MARKER in header.cells:
            raise _no_values(origin)
        margin = margin_of([header])
        self.delimiter = delimiter
        self.outline = Outline(header.number + 1, header.cells, margin, margin)
        self._is_marked = is_marked
        self._descriptions = list(_sample_descriptions(texts[:start], delimiter, origin))

    def finish(self, table: Table, has_end_marker: bool) -> Table:
        if self._is_marked and not has_end_marker:
            raise InputError(
                f"{table.origin} is cut short: the line {END_MARKER} does not follow its "
                f"{len(table.rows):,} rows. Download it again, or put that line back."
            )
        if not table.rows:
            raise _no_values(table.origin)
        annotations = _geo_annotations(self._descriptions, self._positions(table.columns))
        return replace(table, column_annotations={**table.column_annotations, **annotations})

    def _positions(self, samples: Sequence[str]) -> list[int | None]:
        """Where each sample is described: under its accession, or else above its own column."""
        accessions = next((line.cells for tag, line in self._descriptions if tag == _ACCESSION), [])
        headings = self.outline.headings
        places = {name: position for position, name in enumerate(accessions) if name}
        if not places or len(places) == sum(map(bool, headings)):
            is_unique = len(set(samples)) == len(samples)
            places = {name: p for p, name in enumerate(headings) if is_unique} | places
        return [places.get(sample) for sample in samples]


def _no_values(origin: str) -> InputError:
    return InputError(
        f"{origin} is a GEO series matrix with an empty table, as is usual for sequencing. "
        "The values are in GEO's supplementary files: download them from the series' page."
    )


def _tag(text: str) -> str | None:
    match = _TAG.match(text)
    return match["tag"] if match else None


def _sample_descriptions(
    texts: Sequence[str], delimiter: str, origin: str
) -> Iterator[tuple[str, Row]]:
    """The lines worth keeping, by tag. One that a submitter's line break has split is joined."""
    tags = [(index, tag) for index, text in enumerate(texts) if (tag := _tag(text))]
    ends = [index for index, _ in tags[1:]] + [len(texts)]
    for (index, tag), end in zip(tags, ends, strict=False):
        if tag == _ACCESSION or _KEPT.fullmatch(tag):
            text = " ".join(part.rstrip("\r\n") for part in texts[index:end])
            yield tag, _description_row(text, index + 1, delimiter, origin)


def _description_row(text: str, number: int, delimiter: str, origin: str) -> Row:
    if delimiter != "\t":
        return next(read_rows([text], number, delimiter, origin))
    # GEO quotes each cell, but leaves the quotes within it as they are.
    cells = map(str.strip, text.split(delimiter))
    return Row(number, [_unquoted(cell).strip() for cell in cells])


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell


def _geo_annotations(
    descriptions: list[tuple[str, Row]], positions: list[int | None]
) -> Annotations:
    """Each cell goes by its own key: where a sample lacks one, GEO moves its others up a line."""
    fields: dict[_Field, list[str]] = defaultdict(lambda: [""] * len(positions))
    for tag, line in descriptions:
        kept = _KEPT.fullmatch(tag)
        for sample, position in enumerate(positions):
            if kept and position is not None and line.cell(position):
                field, text = _field(kept, line.number, line.cell(position))
                earlier = fields[field][sample]
                fields[field][sample] = f"{earlier}; {text}" if earlier else text
    first = {field.name for field in fields if field.channel == "ch1"}
    return annotations_from(
        (f"{name} ({channel})" if channel != "ch1" and name in first else name, texts)
        for (name, channel, _), texts in fields.items()
    )


def _field(kept: re.Match[str], line: int, cell: str) -> tuple[_Field, str]:
    name, channel = kept["field"].replace("_", " "), kept["channel"] or "ch1"
    if name != "characteristics":
        return _Field(name, channel), cell
    key, colon, value = map(str.strip, cell.partition(":"))
    return (_Field(key, channel), value) if key and colon else (_Field(name, channel, line), cell)


class _GctSize(NamedTuple):
    rows: int
    columns: int
    annotation_columns: int = 0
    annotation_rows: int = 0


def _recognise_gct(texts: Sequence[str], origin: str) -> Dialect | None:
    found = _find_signature(_GCT_VERSION, texts)
    return None if found is None else _Gct(texts, found[0], found[1]["version"], origin)


class _Gct(Dialect):
    """GCT 1.2 and 1.3: a version, the table's size, then the table with its annotations."""

    def __init__(self, texts: Sequence[str], start: int, version: str, origin: str) -> None:
        self.name = f"GCT {version}"
        numbers = _find_signature(_TWO_NUMBERS, texts[start + 1 : start + 3])
        self.delimiter = numbers[1]["delimiter"] if numbers else "\t"
        lines = lines_from(start + 1, texts, self.delimiter, origin)
        sizes, header, first_row = (next(lines, None) for _ in range(3))
        if sizes is None or header is None or first_row is None:
            raise InputError(
                f"{origin} is a GCT file that ends before its first row. "
                "Check that it was saved or downloaded in full."
            )
        self._place = f"{origin}, line {sizes.number}"
        self._size = _declared_size(sizes, version, self._place)
        check_shape(origin, self._size.rows, self._size.columns)
        margin = margin_of([header, first_row])
        _check_ids_come_first(header, margin, origin)
        id_position, annotations = margin, self._annotation_positions(header, margin)
        notes = title_notes(read_rows(texts[:start], 1, self.delimiter, origin))
        # GTEx numbers the rows under "id", and has the genes' ids under "Name".
        ids = [row.cell(margin) for row in (first_row, *lines)][self._size.annotation_rows :]
        if margin + 1 in annotations and header.cell(margin + 1) == "Name" and is_running(ids):
            id_position += 1
            notes.append(Note("id_column", "The first column numbers the rows; ids are 'Name'."))
        self.outline = Outline(
            first_row.number,
            header.cells,
            margin,
            id_position,
            annotations - {id_position},
            self._size.annotation_rows,
            notes,
        )

    def _annotation_positions(self, header: Row, id_position: int) -> set[int]:
        named = [p for p in range(id_position + 1, len(header.cells)) if header.cells[p]]
        n_annotations, n_samples = self._size.annotation_columns, self._size.columns
        if len(named) != n_annotations + n_samples:
            raise InputError(
                f"{self._place}: the file declares {n_samples:,} columns of values and "
                f"{n_annotations:,} of annotations, but the header names {len(named):,} after "
                "the ids. Check that it is not cut short; if you edited it, correct this line."
            )
        return set(named[:n_annotations])

    def finish(self, table: Table, has_end_marker: bool) -> Table:
        n_summaries = max(len(table.column_annotations) - self._size.annotation_rows, 0)
        if self._size.rows not in (len(table.rows), len(table.rows) + n_summaries):
            raise InputError(
                f"{self._place}: the file declares {self._size.rows:,} rows of values, but has "
                f"{len(table.rows):,}. Check that it is not cut short; if you edited it, correct "
                "this line."
            )
        return replace(
            table,
            row_annotations=_without_placeholders(table.row_annotations),
            column_annotations=_without_placeholders(table.column_annotations),
        )


def _check_ids_come_first(header: Row, margin: int, origin: str) -> None:
    """GCT knows its columns by position, so a moved one would give the rows wrong names."""
    first, *others = header.cells[margin:]
    moved = [heading for heading in others if heading.casefold() in _ID_HEADINGS]
    if moved and first.casefold() not in _ID_HEADINGS and not is_id_heading(first):
        raise InputError(
            f"{origin}, line {header.number}: a GCT file has its ids in the first column, but "
            f"that is {quoted(first)}, and {quoted(moved[0])} comes later. Move the ids to the "
            "front or, if they are there, head them 'id'."
        )


def _declared_size(line: Row, version: str, place: str) -> _GctSize:
    words = " ".join(line.filled).split()
    if all(map(_COUNT.fullmatch, words)):
        if version == "1.2" and len(words) == 2:
            return _GctSize(int(words[0]), int(words[1]), annotation_columns=1)
        if version == "1.3" and len(words) in (2, 4):
            return _GctSize(*map(int, words))
    further = ", then of annotation columns and rows" if version == "1.3" else ""
    raise InputError(
        f"{place}: a GCT {version} file gives its numbers of rows and columns here{further}, "
        f"not {quoted(' '.join(words))}. Correct the line."
    )


def _without_placeholders(annotations: Annotations) -> Annotations:
    return {
        name: tuple("" if text == _NO_ANNOTATION else text for text in texts)
        for name, texts in annotations.items()
    }


def _recognise_featurecounts(texts: Sequence[str], origin: str) -> Dialect | None:
    found = _find_signature(_FEATURECOUNTS_HEADER, texts)
    if found is None:
        return None
    return _FeatureCounts(texts, found[0], found[1]["delimiter"], origin)


class _FeatureCounts(Dialect):
    """The table of featureCounts, whose samples are headed by the paths of their alignments."""

    name = "featureCounts"
    declares_samples = False

    def __init__(self, texts: Sequence[str], start: int, delimiter: str, origin: str) -> None:
        header = next(lines_from(start, texts, delimiter, origin))
        # The command, above the header, names the further columns that were asked for.
        asked = _EXTRA_ATTRIBUTES.search("".join(texts[:start]))
        extra = asked[1].split(",") if asked else []
        annotations = {p for p, name in enumerate(header.cells) if name and name in extra}
        margin = margin_of([header])
        self.delimiter = delimiter
        self.outline = Outline(header.number + 1, header.cells, margin, margin, annotations)

    def finish(self, table: Table, has_end_marker: bool) -> Table:
        paths = list(table.columns)
        names = list(map(_sample_name, paths))
        if names == paths or len(set(names)) < len(set(paths)):
            return table
        text = f"Samples are named after their alignment files, such as {quoted(names[0])}."
        note = Note("sample_names", text)
        return replace(
            table,
            columns=names,
            notes=[*table.notes, note],
            column_annotations={**table.column_annotations, "file": tuple(paths)},
        )


def _sample_name(path: str) -> str:
    """A file's name, without its folder and the aligner's ending.

    >>> _sample_name("mapped/wt_1Aligned.sortedByCoord.out.bam"), _sample_name("wt/ko")
    ('wt_1', 'wt/ko')
    """
    match = _ALIGNMENT.fullmatch(path) if path.endswith((".bam", ".sam")) else None
    return match["sample"] if match else path


def _recognise_cluster(texts: Sequence[str], origin: str) -> Dialect | None:
    # The pattern is slow on a line that lacks the word.
    weighted = [text if "GWEIGHT" in text else "" for text in texts]
    found = _find_signature(_WEIGHTED, weighted) or _find_signature(_UNWEIGHTED, texts)
    if found is None:
        return None
    start, delimiter = found[0], found[1]["delimiter"]
    header, *rows = lines_from(start, texts, delimiter, origin)
    last = next((name for name in ("GWEIGHT", "NAME") if name in header.cells), None)
    if last is None or not rows:
        return None
    notes = title_notes(read_rows(texts[:start], 1, delimiter, origin))
    return _Cluster(delimiter, header, rows, header.cells.index(last), notes)


class _Cluster(Dialect):
    """PCL and CDT, the input and output of Cluster and TreeView.

    The columns up to GWEIGHT and the rows up to EWEIGHT are annotations. A CDT file may put the
    tree's node names first, in a column GID and a row AID.
    """

    def __init__(
        self, delimiter: str, header: Row, rows: list[Row], last: int, notes: list[Note]
    ) -> None:
        """`last` is the position of the last column that is known to be an annotation."""
        margin = margin_of([header, *rows])
        named = [p for p in range(margin + 1, last + 1) if header.cells[p]]
        has_tree = header.cells[margin] == "GID" and len(named) > 1
        if has_tree and header.cells[named[0]] == "NAME":  # Then GID may well be the gene's id.
            has_tree = any(_NODE.fullmatch(row.cell(margin)) for row in rows)
        id_position = named[0] if has_tree else margin
        n_above = _count_annotation_rows(rows, margin, last)
        self.name = "CDT" if has_tree or _is_tree_row(rows[0], margin) else "PCL"
        self.delimiter = delimiter
        annotations = {margin, *named} - {id_position}
        self.outline = Outline(
            rows[0].number, header.cells, margin, id_position, annotations, n_above, notes
        )


def _count_annotation_rows(rows: list[Row], margin: int, weight_position: int) -> int:
    """A gene has a weight, which keeps it a gene even if a sort has moved it above EWEIGHT."""
    names = [row.cell(margin) for row in rows]
    end = names.index("EWEIGHT") if "EWEIGHT" in names else 0

    def is_annotation(index: int) -> bool:
        row = rows[index]
        if index < end or names[index] in _ANNOTATION_ROWS:
            return not row.cell(weight_position) or _is_tree_row(row, margin)
        return False

    return len(list(takewhile(is_annotation, range(len(rows)))))


def _is_tree_row(row: Row, margin: int) -> bool:
    """AID is also the name of a gene."""
    return row.cell(margin) == "AID" and row.filled[-1].startswith("ARRY")
