"""GEO's series matrix: lines that describe the series and its samples, then a marked table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.annotations import END_MARKER, annotations_from
from ordomics.io.body import Body
from ordomics.io.dialects.dialect import BETWEEN, LEFT, Dialect, find_signature, lines_from
from ordomics.io.layout import Line, Outline, margin_of, read_lines
from ordomics.io.matrix import Annotations
from ordomics.io.table import Table
from ordomics.io.text import split_lines

_DESCRIPTION = re.compile(rf"{LEFT}!(Series|Sample)_\w+{BETWEEN}")
_TAG = re.compile(rf"{LEFT}!(?P<tag>[Ss](eries|ample)_\w+)")
_HEADER = re.compile(rf"{LEFT}ID_REF{BETWEEN}")
_SOFT = re.compile(r"\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE) = ")
_BEGIN = "series_matrix_table_begin"
_ACCESSION = "Sample_geo_accession"
_KEPT = re.compile(r"Sample_(?P<field>title|source_name|characteristics)(_(?P<channel>ch\d))?")
_MOST_DESCRIPTIONS = 100_000


class _Field(NamedTuple):
    name: str
    channel: str
    line: int = 0
    """Tells apart the characteristics that have no key."""


def recognise(texts: list[str], blocks: Iterator[str], origin: str) -> Dialect | None:
    """The descriptions may outlast the first block: further ones are then added to `texts`."""
    if texts and _SOFT.match(texts[0]):
        raise InputError(
            f"{origin} is in GEO's SOFT format. Download the series matrix file from the same "
            "series' page, and give that."
        )
    found = find_signature(_DESCRIPTION, texts)
    if found is None:
        return None
    is_marked = False
    for index, text in enumerate(_extending(texts, blocks)):
        if _HEADER.match(text) or (is_marked and not re.fullmatch(LEFT, text)):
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
        if len(texts) > _MOST_DESCRIPTIONS:
            return


class _SeriesMatrix(Dialect):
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

    def finish(self, table: Table, body: Body) -> Table:
        if self._is_marked and not body.has_ended:
            raise InputError(
                f"{table.origin} is cut short: the line {END_MARKER} does not follow its "
                f"{len(table.rows):,} rows. Download it again, or put that line back."
            )
        if not table.rows:
            raise _no_values(table.origin)
        annotations = _annotations(self._descriptions, self._positions(table.columns))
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
) -> Iterator[tuple[str, Line]]:
    """The lines worth keeping, by tag. One that a submitter's line break has split is joined."""
    tags = [(index, tag) for index, text in enumerate(texts) if (tag := _tag(text))]
    ends = [index for index, _ in tags[1:]] + [len(texts)]
    for (index, tag), end in zip(tags, ends, strict=False):
        if tag == _ACCESSION or _KEPT.fullmatch(tag):
            text = " ".join(part.rstrip("\r\n") for part in texts[index:end])
            yield tag, _split(text, index + 1, delimiter, origin)


def _split(text: str, number: int, delimiter: str, origin: str) -> Line:
    if delimiter != "\t":
        return next(read_lines([text], number, delimiter, origin))
    # GEO quotes each cell, but leaves the quotes within it as they are.
    cells = map(str.strip, text.split(delimiter))
    return Line(number, [_unquoted(cell).strip() for cell in cells])


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell


def _annotations(descriptions: list[tuple[str, Line]], positions: list[int | None]) -> Annotations:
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
