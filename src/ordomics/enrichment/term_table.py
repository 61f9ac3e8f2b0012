"""Tables that pair terms with genes. Their columns are told by content, so any order will do."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from ordomics.enrichment.query import Column, are_row_numbers, columns_of, heads_genes
from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.headings import is_id_heading
from ordomics.io.names import id_parts, listed, plain_id, quoted
from ordomics.io.text_table import Row
from ordomics.notes import Note
from ordomics.options import option

_BLANK = frozenset(("", "NA", "N/A", "#N/A", "NaN", "NULL", "-", "---"))
_WEIGHT = re.compile(r",[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$")
# A short number after a word belongs to the name, as in ARG5,6 and PIP1;2.
_GENE = re.compile(r"(?:[^;,|]*[^;,|\d\s][^;,|]*(?:[;,]\d\d?[A-Z]?(?![^;,|]))*|[^;,|]+)")
_TERM_ID = r"[A-Za-z][\w:.-]*\d"
_TERM_LIST = re.compile(rf"{_TERM_ID}(?: *[,;|] *{_TERM_ID})+[,;|]?|[^\s,;|]+(?:; ?[^\s,;|]+)+;?")
_NEGATION = re.compile(r"NOT(?:[| ]\w+)?")


class TermTable(NamedTuple):
    """Each term's genes and name, with a note on how the table was understood."""

    genes: dict[str, list[str]]
    names: dict[str, str]
    note: Note
    dropped: Counter[str]


def is_term_table(rows: list[Row]) -> bool:
    """Whether rows split at tabs are such a table. In GMT each line is a new set, of any length."""
    rows = [row for row in rows if row.filled[1:] and not row.is_comment]
    if not any(any(row.cells[3:]) for row in rows):
        return True
    first, *others = rows
    widths = Counter(len(row.cells) for row in others)
    if not others or max(widths.values()) < 0.9 * len(others):
        return False
    headings = set(filter(is_id_heading, first.filled))
    has_header = bool(headings) and all(headings.isdisjoint(row.cells) for row in others)
    return has_header or 2 * len({row.cells[0] for row in rows}) <= len(rows)


def without_weights(sets: list[list[str]]) -> list[list[str]]:
    """Enrichr writes a member as ``TP53,1.0``. Where few members end so, that is their name."""
    weights = [_WEIGHT.search(gene) for genes in sets for gene in genes if "," in gene]
    if 2 * sum(map(bool, weights)) > sum(map(len, sets)):
        return [[_WEIGHT.sub("", gene) for gene in genes] for genes in sets]
    decimal = re.compile(r",[+-]?\d+\.\d+$")
    return [[decimal.sub("", gene) for gene in genes] for genes in sets] if weights else sets


def read_term_table(rows: list[Row], wanted: Set[str], origin: str) -> TermTable:
    """Gene sets from a column of genes, one of terms, and perhaps one of the terms' names."""
    rows = _table_rows(rows, origin)
    columns = columns_of(rows) if rows else []
    gene = _gene_position(columns, wanted, origin)
    if _starts_with_header(rows, gene, wanted):
        rows, columns = rows[1:], [column[1:] for column in columns]
    term, name = _term_positions(columns, gene, origin)
    genes, names = defaultdict[str, list[str]](list), dict[str, str]()
    for row in rows:
        cell = row.cell(term)
        terms = re.split(r" *[,;|] *", cell) if _TERM_LIST.fullmatch(cell) else [cell]
        for each in terms:
            if each not in _BLANK:
                genes[each] += _genes_in(row.cell(gene))
                is_named = len(terms) == 1 and row.cell(name) not in _BLANK
                names[each] = row.cell(name) if is_named else names.get(each, each)
    note = Note(
        "term_table_columns",
        f"{_gene_note(columns, gene, origin)}, and the terms in column {term + 1}.",
    )
    return TermTable(genes, names, note, Counter())


def read_annotation_table(
    rows: list[Row], wanted: Set[str], example: str, origin: str
) -> TermTable:
    """Each row gives its gene every term on it that has an id like ``example``."""
    term_id = re.compile(rf"\b{re.escape(example.rpartition(':')[0])}:\w+")
    annotated = [
        (row, terms)
        for row in rows
        if not row.cells[0].startswith(("#", "!"))
        and (terms := term_id.findall(" ".join(row.cells)))
    ]
    if not annotated:
        raise InputError(
            f"{origin} holds no annotation to a term such as {quoted(example)}. Give "
            f"{option('annotations')} a GAF file, or a table of genes and their terms."
        )
    columns = [
        [term_id.sub("", cell).strip(" ,;|") if ":" in cell else cell for cell in column]
        for column in columns_of([row for row, _ in annotated])
    ]
    gene = _gene_position(columns, wanted, origin)
    genes, dropped = defaultdict[str, list[str]](list), Counter[str]()
    for (row, terms), cell in zip(annotated, columns[gene], strict=True):
        others = row.cells[:gene] + row.cells[gene + 1 :]
        if any(map(_NEGATION.fullmatch, others)):
            dropped["marked NOT"] += 1
        elif "ND" in others:
            dropped["marked ND (no data)"] += 1
        else:
            for term in terms:
                genes[term] += _genes_in(cell)
    note = Note("term_table_columns", f"{_gene_note(columns, gene, origin)}.")
    return TermTable(genes, {}, note, dropped)


def _table_rows(rows: list[Row], origin: str) -> list[Row]:
    """The rows without titles and remarks. R's header, which lacks its first cell, is shifted."""
    rows = [row for row in rows if row.filled[1:] and not row.is_comment]
    if rows[1:] and all(len(row.cells) == len(rows[0].cells) + 1 for row in rows[1:]):
        rows[0] = rows[0]._replace(cells=["", *rows[0].cells])
    width = max(len(rows[0].cells), median_high(len(row.cells) for row in rows)) if rows else 0
    if long := next((row for row in rows if any(row.cells[width:])), None):
        raise InputError(
            f"{origin}, {long.place} has more cells than the table's {width} columns. Put any "
            "cell that holds the delimiter in quotes."
        )
    return rows


def _genes_in(cell: str) -> list[str]:
    names = (name.strip() for name in _GENE.findall(cell.replace("///", "|")))
    return [plain_id(name) for name in names if name not in _BLANK]


def _gene_position(columns: Sequence[Column], wanted: Set[str], origin: str) -> int:
    """The column that holds most of the user's genes."""
    n_wanted = [
        0
        if are_row_numbers(column[1:]) and not heads_genes(column[0]) and len(columns) > 2
        else len(wanted & {key for cell in set(column) for key in _keys_in(cell)})
        for column in columns
    ]
    if not any(n_wanted):
        raise InputError(
            f"{origin} has no column with any of your genes, which are named like "
            f"{listed(sorted(wanted)[:3])}. Its last row is "
            f"{listed([column[-1] for column in columns]) or 'empty'}. Give a table with a term "
            f"and a gene on each line, check the organism, or translate with {option('id_map')}."
        )
    return n_wanted.index(max(n_wanted))


def _keys_in(cell: str) -> list[str]:
    return [part.casefold() for gene in _genes_in(cell) for part in id_parts(gene)]


def _starts_with_header(rows: list[Row], gene: int, wanted: Set[str]) -> bool:
    first, *others = rows
    heading = first.cell(gene)
    if not others or not wanted.isdisjoint([heading.casefold(), *_keys_in(heading)]):
        return False
    is_unlike = set(first.filled).isdisjoint(cell for row in others for cell in row.cells)
    return heads_genes(heading) or (is_unlike and not re.search(r"\d", heading.lstrip("VX")[1:]))


def _term_positions(columns: Sequence[Column], gene: int, origin: str) -> tuple[int, int]:
    """The columns of the terms and of their names, which may be the same."""
    n_values = [len(set(column)) for column in columns]

    def determines(one: int, other: int) -> bool:
        return len(set(zip(columns[one], columns[other], strict=True))) == n_values[one]

    def groups_genes(position: int) -> bool:
        """Scores, row numbers and the genes' other names do not."""
        cells = [cell for cell in columns[position] if cell not in _BLANK]
        if position == gene or not cells:
            return False
        if all(map(is_number, set(cells))):
            return all(map(str.isdecimal, cells)) and 2 * len(set(cells)) <= len(cells)
        return is_listed or not (
            determines(gene, position) and 2 * n_values[position] > n_values[gene]
        )

    is_listed = median_high(len(_genes_in(cell)) for cell in columns[gene][:100]) > 1
    candidates = list(filter(groups_genes, range(len(columns))))
    if not candidates:
        raise InputError(
            f"{origin} has genes in column {gene + 1}, but no column of terms that group them. "
            f"Give {option('gene_sets')} a GMT file, or a table of terms and genes."
        )
    term = candidates[0]
    for other in candidates[1:]:
        # A collection or a species may stand before the sets that it holds.
        if n_values[other] > n_values[term] and determines(other, term):
            term = other
    # Ids and names go together, though a name may be shared or be spelled in two ways.
    twins = [
        each
        for each in candidates
        if determines(term, each) and 2 * n_values[each] > n_values[term]
    ]
    twins.sort(key=lambda each: (_is_prose(columns[each]), -n_values[each]))
    return twins[0], twins[1] if twins[1:] else twins[0]


def _is_prose(column: Column) -> bool:
    return any(cell.split()[1:] for cell in set(column))


def _gene_note(columns: Sequence[Column], gene: int, origin: str) -> str:
    example = quoted(columns[gene][-1])
    return f"{Path(origin).name}: the genes are in column {gene + 1}, such as {example}"
