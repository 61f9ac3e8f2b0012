"""The reader of TSV and CSV. It streams, so that it holds little more than the numbers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from ordomics.errors import InputError
from ordomics.io.annotations import row_notes
from ordomics.io.body import Body
from ordomics.io.layout import Layout, find_layout
from ordomics.io.limits import check_shape, check_size
from ordomics.io.options import ReadOptions
from ordomics.io.records import find_delimiter, read_records
from ordomics.io.table import Table
from ordomics.io.text import encoding_notes, open_text, read_blocks, split_lines
from ordomics.io.tsv import unescape

_HEAD_LINES = 200
_CELLS_BEFORE_MEASURING = 2**24


def read_delimited(path: Path, options: ReadOptions) -> Table:
    with open_text(path, options.encoding) as text:
        measure = partial(_measure, path, text.encoding)
        table = read_text_blocks(read_blocks(text, path), options, str(path), measure)
        return replace(table, notes=[*encoding_notes(text), *table.notes], encoding=text.encoding)


def read_text_blocks(
    blocks: Iterable[str],
    options: ReadOptions,
    origin: str,
    measure: Callable[[Layout], None] | None = None,
) -> Table:
    """Read runs of whole lines, of which the first must be long enough to show the layout.

    `measure` is called once the table proves large, so that it can be refused early.
    """
    blocks = iter(blocks)
    head = next(blocks, "")
    delimiter, layout = _examine(head, options, origin)
    body = Body(origin, layout, delimiter, options.decimal)
    n_columns = len(layout.value_positions)
    for block in chain([head], blocks):
        body.add(block)
        check_shape(origin, len(body.ids), n_columns)
        if measure and len(body.ids) * n_columns > _CELLS_BEFORE_MEASURING:
            measure(layout)
            measure = None
    notes = [*layout.notes, *row_notes(body.set_aside)]
    columns = [unescape(layout.headings[position]) for position in layout.value_positions]
    return Table(origin, body.values(), body.ids, columns, options.samples_in_rows, notes)


def refuse_web_page(head: str, origin: str) -> None:
    if head.lstrip()[:20].lower().startswith(("<!doctype", "<html", "<?xml", "<head")):
        raise InputError(
            f"{origin} is a web page or XML, not a table. "
            "Download the data file itself (the 'raw' link), or save the table as TSV or CSV."
        )


def _examine(head: str, options: ReadOptions, origin: str) -> tuple[str, Layout]:
    """The delimiter and the layout that the file's first lines show."""
    refuse_web_page(head, origin)
    lines = split_lines(head)
    delimiter = find_delimiter(lines[:_HEAD_LINES])
    records = list(islice(read_records(lines, 1, delimiter, origin), _HEAD_LINES))
    if not records:
        raise InputError(f"{origin} is empty. Check that it was saved or downloaded in full.")
    return delimiter, find_layout(records, options, origin)


def _measure(path: Path, encoding: str, layout: Layout) -> None:
    """Count a large file's lines, to refuse it before it has filled the memory."""
    n_rows, n_characters = 1 - layout.first_line, 0
    with open_text(path, encoding) as text:
        for block in read_blocks(text, path):
            n_rows += block.count("\n") or block.count("\r")
            n_characters += len(block)
            check_size(str(path), n_characters)
            check_shape(str(path), n_rows, len(layout.value_positions))
