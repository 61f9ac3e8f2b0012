"""The reader of all delimited text. It streams, so that it holds little more than the numbers."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ordomics.errors import InputError, LimitError
from ordomics.io.annotations import annotations_from, row_notes
from ordomics.io.body import Body
from ordomics.io.dialects import cluster, featurecounts, gct, geo
from ordomics.io.dialects.dialect import Dialect
from ordomics.io.dialects.ordinary import Ordinary
from ordomics.io.layout import Layout, assign_columns
from ordomics.io.limits import check_shape
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table
from ordomics.io.text import encoding_notes, is_gzipped, open_text, read_blocks, split_lines

_CELLS_BEFORE_MEASURING = 2**24


def read_delimited(path: Path, options: ReadOptions) -> Table:
    with open_text(path, options.encoding) as text:
        measure = partial(_measure, path, text.encoding)
        table = read_text_blocks(read_blocks(text, path), options, str(path), measure)
        notes = [*encoding_notes(text), *table.notes]
        return replace(table, notes=notes, encoding=codecs.lookup(text.encoding).name)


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
    head, dialect = _examine(blocks, options, origin)
    layout = assign_columns(dialect.outline, options, origin)
    body = Body(origin, layout, dialect.delimiter, options.decimal)
    n_columns = len(layout.value_positions)
    for block in chain([head], blocks):
        body.add(block)
        check_shape(origin, len(body.ids), n_columns)
        if measure and body.next_line * n_columns > _CELLS_BEFORE_MEASURING:
            measure(layout)
            measure = None
    return dialect.finish(_table(body, layout, dialect.name, options, origin), body)


def refuse_web_page(head: str, origin: str) -> None:
    if head.lstrip()[:20].lower().startswith(("<!doctype", "<html", "<?xml", "<head", "<!--")):
        raise InputError(
            f"{origin} is a web page or XML, not a table. "
            "Download the data file itself (the 'raw' link), or save the table as TSV or CSV."
        )


def _examine(blocks: Iterator[str], options: ReadOptions, origin: str) -> tuple[str, Dialect]:
    """The text that it took to recognise the format, and the format."""
    head = next(blocks, "")
    refuse_web_page(head, origin)
    texts = split_lines(head)
    dialect = (
        geo.recognise(texts, blocks, origin)
        or gct.recognise(texts, origin)
        or featurecounts.recognise(texts, origin)
        or cluster.recognise(texts, origin)
        or Ordinary(texts, options, origin)
    )
    return "".join(texts), dialect


def _table(body: Body, layout: Layout, name: str, options: ReadOptions, origin: str) -> Table:
    headings = layout.names(layout.annotation_positions)
    return Table(
        origin,
        body.values(),
        body.ids,
        layout.names(layout.value_positions),
        options.samples_in_rows,
        [*layout.notes, *row_notes([row for row, _ in body.set_aside] + body.comments)],
        annotations_from(zip(headings, body.annotations, strict=True)),
        annotations_from(body.set_aside),
        format=name,
    )


def _measure(path: Path, encoding: str, layout: Layout) -> None:
    """Count a large file's lines, to refuse it before it has filled the memory."""
    n_rows, n_columns = 1 - layout.first_line, len(layout.value_positions)
    if not is_gzipped(path):
        with suppress(LimitError):  # A cell takes a byte at least, so the size may settle it.
            check_shape(str(path), path.stat().st_size // n_columns, n_columns)
            return
    with open_text(path, encoding) as text:
        for block in read_blocks(text, path):
            n_rows += block.count("\n") or block.count("\r")
            check_shape(str(path), n_rows, n_columns)
