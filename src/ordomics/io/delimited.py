"""The reader of all delimited text. It streams, so that it holds little more than the numbers."""

import codecs
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice, takewhile, tee
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ordomics.errors import InputError, LimitError
from ordomics.io.cells import (
    MIN_VARIED_WORDS,
    SEPARATOR,
    CellError,
    NumberParser,
    holds_text,
    is_missing,
    is_number,
    parse_plain_rows,
    rough_numbers,
)
from ordomics.io.checks import refuse_shifted_ids
from ordomics.io.columns import Contents, assign_columns
from ordomics.io.files import (
    encoding_notes,
    is_gzipped,
    open_text,
    read_blocks,
    refuse_web_page,
    split_lines,
)
from ordomics.io.formats import Format, find_outline, fixed_annotations
from ordomics.io.headings import SUMMARY_ROWS, describes_genes
from ordomics.io.limits import check_shape
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.outline import Outline, with_ids
from ordomics.io.specifications import GEO_END
from ordomics.io.table import Preview, Table, annotations_from, row_notes
from ordomics.io.text_table import Record, read_records
from ordomics.io.tsv import unescape
from ordomics.io.workbook import matrix_sheet
from ordomics.notes import Note
from ordomics.options import option

_CELLS_BEFORE_MEASURING = 2**24
_ROWS_TO_JUDGE_BY = 1000
_MANY_COLUMNS = 50
_MAX_LOOKAHEAD = 2**28
_SPOILED_ID = re.compile(r"[0-9]([.,][0-9]+)?e\+[0-9]+|#N/A|#[A-Z/0]+[!?]")

# Arrow pays for each column of each block, so that wider tables are faster cell by cell.
_MAX_ARROW_COLUMNS = 1000


@contextmanager
def open_delimited(path: Path, options: ReadOptions) -> Iterator["DelimitedReader"]:
    with open_text(path, options.encoding) as text:
        blocks = read_blocks(text, path)
        yield DelimitedReader(blocks, options, str(path), encoding_notes(text), text.encoding)


class DelimitedReader:
    """Reads runs of whole lines, of which the first must be long enough to show the outline.

    With an `encoding`, the lines are those of the file at `origin`.
    """

    def __init__(
        self,
        blocks: Iterator[str],
        options: ReadOptions,
        origin: str,
        notes: list[Note],
        encoding: str | None = None,
    ) -> None:
        head = next(blocks, "")
        refuse_web_page(head, origin)
        self._head = split_lines(head)
        self._outline, self._format = find_outline(self._head, blocks, options, origin)
        self._blocks, self._origin, self._notes, self._encoding = blocks, origin, notes, encoding
        self._is_all_seen = False

    def preview(self) -> Preview:
        outline = self._outline
        ids = [unescape(row.cell(outline.margin)) for row in outline.rows]
        columns = list(map(unescape, outline.headings[outline.margin :]))
        first_heading = columns[0] if columns and not self._format.fixes_ids else ""
        return Preview(columns, ids, ids[: outline.n_annotation_rows], first_heading)

    def read(self, options: ReadOptions, annotation_names: Collection[str]) -> Table:
        outline, known = self._outline, self._format
        options = replace(options, samples_in_rows=options.samples_in_rows or known.samples_in_rows)
        if not known.fixes_ids:
            outline = with_ids(outline, options)
        if options.samples_in_rows and not known.lay_out:
            outline = outline._replace(n_annotation_rows=0)
        # People add a column of symbols even to a format that declares its samples.
        added = set(outline.other_positions()) - outline.annotation_positions
        is_sure = known.declares_samples and not any(
            describes_genes(outline.headings[position]) for position in added
        )
        contents = None if is_sure else self._contents(outline, options)
        body = _Body(outline, known, options, annotation_names, contents)
        n_columns, is_measured = len(body.roles.values), False
        for block in chain(["".join(self._head)], self._blocks):
            body.add(block)
            check_shape(self._origin, len(body.ids), n_columns)
            if not is_measured and body.next_line * n_columns > _CELLS_BEFORE_MEASURING:
                self._check_length(outline.rows[0].number, n_columns)
                is_measured = True
        skipped = row_notes([name for name, _ in body.set_aside] + body.comments)
        headings = body.names(body.roles.annotations)
        table = Table(
            self._origin,
            body.values(),
            body.ids,
            body.names(body.roles.values),
            options.samples_in_rows,
            [*self._notes, *outline.notes, *body.roles.notes, *skipped],
            annotations_from(zip(headings, body.annotations, strict=True)),
            annotations_from(body.set_aside),
            outline.format,
            self._encoding and codecs.lookup(self._encoding).name,
            body.has_ended,
            outline.id_heading,
        )
        if not options.samples_in_rows:
            refuse_shifted_ids(table, outline.id_heading, body.roles)
        return known.finish(table, outline) if known.finish else table

    def _contents(self, outline: Outline, options: ReadOptions) -> Contents | None:
        """What the columns hold in the first rows, and further down where those do not show it."""
        start = outline.rows[0].number
        below = self._cells(self._head[start - 1 :], start, outline)
        below = islice(below, outline.n_annotation_rows, None)
        n_rows = _ROWS_TO_JUDGE_BY // (5 if len(outline.headings) > _MANY_COLUMNS else 1)
        if not (rows := list(islice(below, n_rows))):
            return None
        numbers, has_words = rough_numbers(rows, options.decimal)
        has_numbers = np.count_nonzero(~np.isnan(numbers), axis=0)
        named = [position for position in outline.other_positions() if outline.headings[position]]
        cells = {p: [row[p] for row in rows] for p in named if has_words[p] or not has_numbers[p]}
        unseen = {p: set(cells[p]) for p in cells if not has_numbers[p]}
        unseen = {p: seen for p, seen in unseen.items() if not _shows_its_kind(seen)}
        for row in chain(below, self._look_ahead(outline)) if unseen else ():
            for position in [p for p, seen in unseen.items() if row[p] not in seen]:
                cells[position].append(row[position])
                unseen[position].add(row[position])
                if _shows_its_kind(unseen[position]):
                    del unseen[position]
            if not unseen:
                break
        empty = {p for p in unseen if self._is_all_seen and all(map(is_missing, cells[p]))}
        text = {position for position in cells if holds_text(cells[position])}
        worded = text | {position for position in cells if has_words[position]}
        return Contents(self._origin, outline.id_heading, numbers, text, worded, empty)

    def _look_ahead(self, outline: Outline) -> Iterator[list[str]]:
        """The rows after the first block. Their text is kept, to be parsed later."""
        self._blocks, ahead = tee(self._blocks)
        n_lines, length = len(self._head), 0
        for block in ahead:
            lines = split_lines(block)
            yield from self._cells(lines, n_lines + 1, outline)
            n_lines, length = n_lines + len(lines), length + len(block)
            if length > _MAX_LOOKAHEAD:
                return
        self._is_all_seen = True

    def _cells(self, lines: list[str], start: int, outline: Outline) -> Iterator[list[str]]:
        """The cells of the genes' rows, one for each heading."""
        width = max(len(outline.headings), outline.margin + 1)
        aside = SUMMARY_ROWS.union(self._format.rows)
        for _, text in read_records(lines, start, outline.delimiter, self._origin):
            cells = text.split(SEPARATOR)[:width]
            cells += [""] * (width - len(cells))
            is_comment = text.startswith("#") and _is_comment(text)
            if not is_comment and cells[outline.margin].strip() not in aside:
                yield cells

    def _check_length(self, first_line: int, n_columns: int) -> None:
        """Count a large file's lines, to refuse it before it has filled the memory."""
        if self._encoding is None:
            return
        path, n_rows = Path(self._origin), 1 - first_line
        if not is_gzipped(path):
            with suppress(LimitError):  # A cell takes a byte at least, so the size may settle it.
                check_shape(self._origin, path.stat().st_size // n_columns, n_columns)
                return
        with open_text(path, self._encoding) as text:
            for block in read_blocks(text, path):
                n_rows += block.count("\n") or block.count("\r")
                check_shape(self._origin, n_rows, n_columns)


class WorksheetReader(DelimitedReader):
    """Reads a sheet as text, so that the same rules hold."""

    def __init__(self, path: Path, options: ReadOptions, origin: str) -> None:
        sheet = self._sheet = matrix_sheet(path, origin, options.sheet, options.decimal)
        super().__init__(sheet.blocks, options, sheet.origin, sheet.notes)

    def read(self, options: ReadOptions, annotation_names: Collection[str]) -> Table:
        table = super().read(replace(options, decimal=self._sheet.decimal), annotation_names)
        spoiled = list(dict.fromkeys(filter(_SPOILED_ID.fullmatch, [*table.rows, *table.columns])))
        text = (
            "Names are errors or numbers, as when a spreadsheet changes 2310009E13 into 2.31E+19: "
            f"{listed(spoiled)}."
        )
        notes = [*table.notes, *[Note("spoiled_ids", text)] * bool(spoiled)]
        return replace(table, notes=notes, format=self._sheet.format)


def _shows_its_kind(cells: set[str]) -> bool:
    """A sample may start with nothing but empty cells, or with a word such as "n.d."."""
    return sum(not is_missing(cell) for cell in cells) >= MIN_VARIED_WORDS or any(
        map(is_number, cells)
    )


class _Body:
    """The rows below the header, gathered a block at a time."""

    def __init__(
        self,
        outline: Outline,
        known: Format,
        options: ReadOptions,
        annotation_names: Collection[str],
        contents: Contents | None,
    ) -> None:
        origin, headings = outline.origin, outline.headings
        others = outline.other_positions()
        names = {p: unescape(headings[p]) for p in others if headings[p]}
        declared = set(outline.annotation_positions)
        declared |= fixed_annotations(names, [known] * known.samples_in_rows)
        self.roles = assign_columns(names, options, annotation_names, declared, contents)
        if not self.roles.values and self.roles.empty:
            raise InputError(
                f"{origin} holds no measurements: its columns of values are empty. "
                "Check that it is the right table."
            )
        if not self.roles.values:
            raise InputError(
                f"{origin} has no column of values, only {listed([h for h in headings if h])}. "
                "A matrix has ids, then a column for each sample, with tabs, commas or semicolons "
                "between them; a test's statistics are no samples. Check the file, and "
                f"{option('ignore_columns')}."
            )
        self.ids: list[str] = []
        self.annotations: list[list[str]] = [[] for _ in self.roles.annotations]
        self.set_aside: list[tuple[str, list[str]]] = []
        """The rows that hold no measurements: a name, and a cell for each column of values."""
        self.comments: list[str] = []
        self.has_ended = False
        self.next_line = 1
        self._origin = origin
        self._outline = outline
        self._headings = headings
        self._blank = [*range(outline.margin), *(p for p in others if p not in names)]
        # Programs leave out the empty annotations at a row's end, but a value must be there.
        self._min_width = max(outline.id_position or 0, *self.roles.values, *self.roles.empty) + 1
        self._delimiter, self._aside = outline.delimiter, SUMMARY_ROWS.union(known.rows)
        self._parser = NumberParser(options.decimal, outline.delimiter)
        self._values = bytearray()  # It grows in place, where joining arrays would need it twice.
        # Where the values follow all the other cells, a row needs only a few splits.
        n_others = len(headings) - len(self.roles.values)
        self._n_leading = n_others if self.roles.values[0] == n_others and not self._blank else 0

    def names(self, positions: Iterable[int]) -> list[str]:
        return [unescape(self._headings[position]) for position in positions]

    def values(self) -> NDArray[np.float64]:
        shape = len(self.ids), len(self.roles.values)
        return np.frombuffer(self._values).reshape(shape)

    def add(self, block: str) -> None:
        """Take the file's next lines. What lies above the first row is skipped."""
        if (n_above := self._outline.rows[0].number - self.next_line) > 0:
            above = split_lines(block)[:n_above]
            block = block[sum(map(len, above)) :]
            self.next_line += len(above)
        if not block or self._add_plain(block):
            return
        lines = split_lines(block)
        records = read_records(lines, self.next_line, self._delimiter, self._origin)
        if rows := list(self._rows(records)):
            self._values += self._parse(rows).data
        self.next_line += len(lines)

    def _add_plain(self, block: str) -> bool:
        """The short cut for a block in which every line is an ordinary row."""
        outline, decimal = self._outline, self._parser.decimal
        if self.has_ended or len(self.set_aside) < outline.n_annotation_rows:
            return False
        if outline.id_position is None or self._delimiter in (" ", decimal):
            return False
        if len(self._headings) > _MAX_ARROW_COLUMNS:
            return False
        rows = parse_plain_rows(
            block, self._delimiter, decimal, len(self._headings), self.roles.values
        )
        if rows is None or not self._are_ordinary(rows.texts, outline.id_position):
            return False
        self.ids += rows.texts[outline.id_position]
        for texts, position in zip(self.annotations, self.roles.annotations, strict=True):
            texts += rows.texts[position]
        self._values += rows.values.data
        self.next_line += len(rows.values)
        return True

    def _are_ordinary(self, texts: dict[int, list[str]], id_position: int) -> bool:
        """Whether each row is a gene's, with an id that needs no further work."""
        if any(any(texts[position]) for position in self._blank):
            return False
        for position in {self._outline.margin, id_position}:
            names = texts[position]
            joined = SEPARATOR + SEPARATOR.join(names)
            if any(mark in joined and SEPARATOR + mark in joined for mark in "#'!"):
                return False
            if not all(names) or not self._aside.isdisjoint(names):
                return False
        return True

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """Note each row's id and annotations, and yield its measurements."""
        outline = self._outline
        for number, text in records:
            if text.startswith("#") and _is_comment(text):
                self.comments.append(text.partition(SEPARATOR)[0])
                continue
            if self._is_end(number, text):
                continue
            cells, values = self._split(number, text)
            position = outline.id_position
            name = f"row{len(self.ids) + 1}" if position is None else cells[position].strip()
            first = cells[outline.margin].strip()
            if not (name or first or values.strip(f"{SEPARATOR} ")):
                continue  # Only a remark stands in this row.
            if first in self._aside or len(self.set_aside) < outline.n_annotation_rows:
                self.set_aside.append((first, values.split(SEPARATOR)))
            elif name in self._aside:
                self.set_aside.append((name, values.split(SEPARATOR)))
            else:
                self.ids.append(unescape(name))
                for texts, place in zip(self.annotations, self.roles.annotations, strict=True):
                    texts.append(cells[place])
                yield number, values

    def _is_end(self, number: int, text: str) -> bool:
        if self.has_ended:
            raise InputError(
                f"{self._origin}, line {number}: a row follows {GEO_END}, which ends the "
                "table. Keep one table in a file."
            )
        self.has_ended = text.strip(f"{SEPARATOR} ") == GEO_END
        return self.has_ended

    def _split(self, number: int, text: str) -> tuple[list[str], str]:
        """A row's cells, at least up to the last that is no value, and its values in one string."""
        if self._n_leading and text.count(SEPARATOR) == len(self._headings) - 1:
            cells = text.split(SEPARATOR, self._n_leading)
            return cells, cells[-1]
        cells = text.split(SEPARATOR)
        self._check_row(number, cells)
        cells += [""] * (len(self._headings) - len(cells))
        return cells, SEPARATOR.join([cells[position] for position in self.roles.values])

    def _check_row(self, number: int, cells: list[str]) -> None:
        width = len(self._headings)
        if len(cells) < self._min_width:
            raise InputError(
                f"{self._origin}, line {number}: the row {quoted(cells[0])} ends after "
                f"{len(cells)} of the table's {width} columns. Check that the file is not cut "
                "short; write NA for a missing value, and start a remark with '# '."
            )
        for position in chain(self._blank, range(width, len(cells))):
            if position < len(cells) and cells[position].strip():
                raise InputError(
                    f"{self._origin}, line {number}, column {position + 1}: "
                    f"{quoted(cells[position])} stands in a column with no name. Check that the "
                    "header names every column, starting with the ids (R leaves that name out), "
                    "and that any cell that holds the delimiter is in quotes."
                )

    def _parse(self, rows: list[Record]) -> NDArray[np.float64]:
        try:
            return self._parser.parse(SEPARATOR.join([cells for _, cells in rows]))
        except CellError as error:
            row, column = divmod(error.index, len(self.roles.values))
            number, position = rows[row][0], self.roles.values[column]
            raise InputError(
                f"{self._origin}, line {number}, column {position + 1} "
                f"({quoted(self._headings[position])}): {error}{self._further_headers(number)}"
            ) from None

    def _further_headers(self, number: int) -> str:
        """A remedy for a faulty line that lies above all the numbers."""
        rows, values = self._outline.rows[self._outline.n_annotation_rows :], self.roles.values
        above = list(takewhile(lambda row: not any(is_number(row.cell(p)) for p in values), rows))
        if len(above) == len(rows) or number not in (row.number for row in above):
            return ""
        return (
            f" The rows {listed([row.filled[0] for row in above if row.filled])} hold no number, "
            "and may be further headers. Keep only the header with the names that you want."
        )


def _is_comment(record: str) -> bool:
    """Ids may start with # too, so a comment is one cell, or starts with "# " and has no number."""
    _, *others = record.split(SEPARATOR)
    return not others or (record.startswith("# ") and not any(map(is_number, others)))
