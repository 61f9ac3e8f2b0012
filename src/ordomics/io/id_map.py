"""The table that says which gene each probe measures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ordomics.errors import InputError
from ordomics.io.cells import MISSING
from ordomics.io.matrix import Source
from ordomics.io.memory import Shaped
from ordomics.io.names import listed, quoted
from ordomics.io.side_table import frame_table, is_keyed, keyed_table, read_side_file
from ordomics.io.text import split_lines
from ordomics.io.text_table import Row, TextTable, below_header, split_rows

IdMapLike: TypeAlias = str | PathLike[str] | Shaped | Mapping[Any, Any]

_PROBE_HEADING = re.compile(r"id|idref|probe(set)?(id|name)?")
_GENE_HEADINGS = (
    re.compile(r"(gene|hgnc|mgi)?symbols?"),
    re.compile(r"(external)?genenames?|genes?"),
    re.compile(r"(entrez|ensembl)?geneid|entrez(id|gene)?|orf"),
)
"""In order of preference."""
_NO_GENE = {*MISSING, "-", "--", "---"}
# GEO and Affymetrix describe the table above it. A header may start with # too, but has tabs.
_REMARK = re.compile(r"[!^]|#(?![^=]*\t\S)")


class IdMap(NamedTuple):
    origin: str
    genes: dict[str, set[str]]
    """For each probe, all the genes that it is given."""
    source: Source | None
    notes: list[str]


def read_id_map(data: IdMapLike, probes: Set[str]) -> IdMap:
    """`probes` are the matrix's ids, which pick the sheet of a workbook."""
    source, notes = None, []
    if isinstance(data, str | PathLike):
        file = read_side_file(Path(data).expanduser(), probes)
        table = _find_table(file.rows(_split_without_remarks), file.origin)
        source, notes = file.source, file.notes
    elif is_keyed(data):
        table = keyed_table(data, ["probe", "gene"], "The id map")
    else:
        table = frame_table(data, "The id map")
    probe, gene = _choose_columns(table)
    if len(table.headings) > 2:
        notes.append(
            f"The id map was read from its columns {quoted(table.headings[probe])} and "
            f"{quoted(table.headings[gene])}."
        )
    genes = _genes_by_probe((row.cells[probe], row.cells[gene]) for row in table.rows)
    return IdMap(table.origin, genes, source, notes)


def _split_without_remarks(text: str, origin: str) -> list[Row]:
    text, end, _ = text.partition("!platform_table_end")
    if "!platform_table_begin" in text and not end:
        raise InputError(
            f"{origin} is cut short: it has no line !platform_table_end. Download it again."
        )
    lines = ("\n" if _REMARK.match(line) else line for line in split_lines(text))
    return split_rows("".join(lines), origin)


def _find_table(rows: list[Row], origin: str) -> TextTable:
    used = sorted({position for row in rows for position, cell in enumerate(row.cells) if cell})
    if len(used) == 2:  # A header or a title does no harm here, as it names no probe.
        if rows[0].cell(used[1]).lower().startswith("probe"):
            used.reverse()
        pairs = [Row(row.place, [row.cell(position) for position in used]) for row in rows]
        return TextTable(origin, ["probe", "gene"], pairs)
    for position, row in enumerate(rows):
        if len(row.filled) > 1 and _gene_columns(row.cells):
            return below_header(rows, position, origin)
    raise _no_gene_column(origin, rows[0].cells if rows else [])


def _choose_columns(table: TextTable) -> tuple[int, int]:
    """Never by which column matches: that would turn a matrix of genes back into probes."""
    headings = table.headings
    if len(headings) == 2:
        return 0, 1
    probe = next(iter(_columns_headed(_PROBE_HEADING, headings)), _first_column(table))
    genes = [position for position in _gene_columns(headings) if position != probe]
    if not genes:
        raise _no_gene_column(table.origin, headings)
    return probe, genes[0]


def _first_column(table: TextTable) -> int:
    """R and pandas write row numbers, or else row names, in a first column with no heading."""
    return next(
        (
            position
            for position, heading in enumerate(table.headings)
            if heading or any(row.cells[position].strip("0123456789") for row in table.rows)
        ),
        0,
    )


def _gene_columns(headings: list[str]) -> list[int]:
    return [position for form in _GENE_HEADINGS for position in _columns_headed(form, headings)]


def _columns_headed(form: re.Pattern[str], headings: list[str]) -> list[int]:
    keys = (re.sub(r"[\s_.#]", "", heading.lower()) for heading in headings)
    return [position for position, key in enumerate(keys) if form.fullmatch(key)]


def _no_gene_column(origin: str, cells: list[str]) -> InputError:
    return InputError(
        f"{origin} is no id map: it has neither two columns nor one headed 'Gene Symbol' beside "
        f"the probes. It starts with {listed(cells) or 'nothing'}. Give --id-map a table of "
        "probe ids, then gene ids."
    )


def _genes_by_probe(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    genes: dict[str, set[str]] = {}
    for probe, cell in pairs:
        if probe:
            genes.setdefault(probe, set()).update({*map(str.strip, cell.split("///"))} - _NO_GENE)
    return genes
