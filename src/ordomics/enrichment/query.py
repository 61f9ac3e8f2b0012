"""The genes to test: those of a mining result, or lists of genes in memory or in a file."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set, Sized, ValuesView
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ordomics.biclusters.result import MATRIX, Biclusters
from ordomics.errors import InputError
from ordomics.io.cells import cell_text, is_missing, is_number, is_running
from ordomics.io.files import source_of, split_lines
from ordomics.io.headings import NO_HEADING, is_id_heading
from ordomics.io.matrix import Matrix, Source
from ordomics.io.names import listed, plain_id, quoted
from ordomics.io.side_table import is_keyed, read_side_file
from ordomics.io.text_table import Row, below_header, find_header, split_rows
from ordomics.notes import Note
from ordomics.options import option
from ordomics.results.bicluster import Bicluster
from ordomics.results.finding import Direction
from ordomics.results.folder import RUN_FILE
from ordomics.results.result import load_result

_HEADS_GENES = re.compile(r"x|.*\s(genes?|names?)", re.IGNORECASE)  # R heads a vector with "x".
_HEADS_OTHER_IDS = re.compile(r"sample|patient|subject|cluster|time|index|row$", re.IGNORECASE)

Column = Sequence[str]


class Genes(NamedTuple):
    """Gene names, with the file that held them and the notes on reading it."""

    names: Sequence[str]
    sources: Sequence[Source] = ()
    notes: Sequence[Note] = ()


class QueryList(NamedTuple):
    """The genes of one direction of a bicluster. A plain list counts as a rising bicluster."""

    bicluster: int
    direction: Direction
    names: Sequence[str]


@dataclass
class Query:
    """The gene lists to test. Those of a mining result come with its biclusters and matrix."""

    lists: list[QueryList]
    sources: Sequence[Source]
    description: str
    biclusters: list[Bicluster] = field(default_factory=list)
    matrix: Matrix | None = None
    notes: Sequence[Note] = ()
    list_names: Sequence[str] = ()
    """The keys of a dictionary of lists."""

    @property
    def names(self) -> list[str]:
        """The genes of all the lists."""
        return [name for each in self.lists for name in each.names]

    @property
    def symbols(self) -> dict[str, str]:
        """The matrix's symbol for each of its rows."""
        return dict(zip(self.matrix.rows, self.matrix.symbols, strict=True)) if self.matrix else {}


def read_query(data: Any, top: int) -> Query:
    """Read what `enrich` was given. Of a mining result, the best ``top`` biclusters are taken."""
    if isinstance(data, str | PathLike) and Path(data).expanduser().is_dir():
        folder, data = data, load_result(data)
        if not isinstance(data, Biclusters):
            raise InputError(f"{folder} holds no biclusters. Give a result of discover or mine.")
    if isinstance(data, Biclusters):
        return _from_result(data, top)
    if isinstance(data, Iterator | ValuesView):
        data = list(data)
    if isinstance(data, Bicluster):
        data = [data]
    if is_keyed(data) and not all(_is_name(each) for _, each in data.items()):
        return _from_lists(
            [each for _, each in data.items()], [cell_text(k) for k, _ in data.items()]
        )
    if isinstance(data, list | tuple | Set) and data:
        if all(isinstance(each, Bicluster) for each in data):
            return _from_biclusters(
                sorted(data, key=lambda each: each.id) if isinstance(data, Set) else data
            )
        if not any(map(_is_name, data)):
            return _from_lists(list(data), [])
    names, sources, notes = read_genes(data)
    return Query([QueryList(1, "rising", names)], sources, "One gene list was tested.", notes=notes)


def read_genes(data: Any) -> Genes:
    """Gene names from a file, a collection, or the rows of a matrix, DataFrame or AnnData."""
    if isinstance(data, str | PathLike):
        return read_gene_list(Path(data).expanduser())
    if isinstance(data, Biclusters):
        data = data.matrix
    if hasattr(data, "var_names"):
        data = data.var_names
    elif isinstance(data, Matrix):
        data = [data.original_ids.get(row, row) for row in data.rows]
    elif isinstance(data, Bicluster):
        data = data.genes
    elif hasattr(data, "columns"):
        data = data.index
    if not (names := gene_names(data)):
        raise InputError("the gene list is empty. Give a path, or the genes' names in a list.")
    return Genes(names)


def gene_names(genes: Any) -> list[str]:
    """The names in a collection, without its missing values."""
    import pandas as pd

    items = [genes] if _is_name(genes) else list(genes)
    if odd := [each for each in items if not pd.api.types.is_scalar(each)]:
        raise InputError(
            f"a gene list holds a {type(odd[0]).__name__} where a gene's name should be. Give "
            "names, lists of names, or biclusters, and do not mix them."
        )
    names = [
        each.decode() if isinstance(each, bytes) else cell_text(each)
        for each in items
        if not pd.isna(each)
    ]
    return list(filter(None, sorted(names) if isinstance(genes, set | frozenset) else names))


def _is_name(item: object) -> bool:
    return isinstance(item, str | bytes) or not isinstance(item, Iterable)


def _from_lists(collections: Sequence[Any], list_names: list[str]) -> Query:
    """An empty list is not tested, but keeps its number."""
    lists = [
        QueryList(number, "rising", read_genes(each).names)
        for number, each in enumerate(collections, 1)
        if not (isinstance(each, Sized) and len(each) == 0)
    ]
    if not lists:
        raise InputError("every gene list is empty.")
    return Query(lists, [], f"{len(lists):,} gene lists were tested.", list_names=list_names)


def _from_biclusters(given: Sequence[Bicluster]) -> Query:
    biclusters = list(dict.fromkeys(given))
    # mypy does not see an InitVar as an attribute.
    matrices = list({id(each.matrix): each.matrix for each in given}.values())  # type: ignore[attr-defined]
    axes = {None if each is None else (each.rows, each.columns) for each in matrices}
    if len(axes) > 1 or len({each.id for each in biclusters}) < len(biclusters):
        raise InputError("the biclusters come from different results. Test each result's apart.")
    tested = f"{len(biclusters):,} biclusters were tested, their"
    if len(biclusters) == 1:
        tested = f"Bicluster {biclusters[0].id} was tested, its"
    description = f"{tested} rising and mirrored genes apart."
    return Query(_by_direction(biclusters), [], description, biclusters, matrices[0])


def _from_result(result: Biclusters, top: int) -> Query:
    biclusters = result.best(top)
    tested = f"All {len(result):,} biclusters were tested"
    if len(biclusters) < len(result):
        tested = (
            f"The best {len(biclusters):,} of {len(result):,} biclusters were tested "
            f"({option('top')})"
        )
    return Query(
        _by_direction(biclusters),
        [source_of(result.folder / name) for name in (RUN_FILE, MATRIX)],
        f"{tested}, their rising and mirrored genes apart.",
        biclusters,
        result.matrix,
    )


def _by_direction(biclusters: Sequence[Bicluster]) -> list[QueryList]:
    lists: list[QueryList] = []
    for each in biclusters:
        lists.append(QueryList(each.id, "rising", each.rising))
        lists.append(QueryList(each.id, "mirrored", each.falling))
    return [each for each in lists if each.names]


def read_gene_list(path: Path) -> Genes:
    """Read a file with one gene a line, all on one line, or a column of genes in a table."""
    file = read_side_file(path, set())
    rows = [row for row in file.rows(_split) if any(row.cells)]
    position = _header_position(rows)
    body = [row for row in rows[0 if position is None else position + 1 :] if not _is_remark(row)]
    if not body:
        raise InputError(f"{file.origin} lists no gene. Put one gene on each line.")
    notes = list(file.notes)
    if position is None:
        names = _without_header(body, file.origin)
    else:
        _, headings, body = below_header([rows[position], *body], 0, file.origin)
        heading, names = _gene_column(headings, columns_of(body), file.origin)
        if len(headings) > 1:
            text = f"{path.name}: the genes are those under {quoted(heading)}."
            notes.append(Note("gene_column", text))
    return Genes([plain_id(name) for name in names if name], [file.source], notes)


def _split(text: str, origin: str) -> list[Row]:
    """Where most lines hold one name, a comma or a space is part of a name, as in ARG5,6."""
    rows = split_rows(text, origin)
    are_split = [len(row.cells) > 1 for row in rows if not _is_remark(row)]
    if 2 * sum(are_split) > len(are_split):
        return rows
    lines = (line.strip().rstrip(",;") + "\n" for line in split_lines(text))
    return split_rows("".join(lines), origin, delimiter="\t")


def _is_remark(row: Row) -> bool:
    # MSigDB describes a set after ">", and Excel names its delimiter after "sep=".
    return row.cells[0].startswith(("#", ">", "sep=", "```"))


def heads_genes(cell: str) -> bool:
    is_heading = is_id_heading(cell) or bool(_HEADS_GENES.fullmatch(cell))
    return is_heading and cell not in NO_HEADING and not _HEADS_OTHER_IDS.match(cell)


def _header_position(rows: list[Row]) -> int | None:
    def heads(row: Row) -> bool:
        return any(map(heads_genes, row.cells))

    def is_remark(row: Row) -> bool:
        return _is_remark(row) or (len(row.filled) == 1 and " " in row.filled[0])

    position = find_header(rows, heads, is_remark=is_remark)
    return position if rows and heads(rows[position]) else None


def columns_of(rows: list[Row]) -> list[Column]:
    width = max(len(row.cells) for row in rows)
    return [[row.cell(position) for row in rows] for position in range(width)]


def _gene_column(headings: list[str], columns: list[Column], origin: str) -> tuple[str, Column]:
    for heading, column in zip(headings, columns, strict=True):
        if heads_genes(heading) and any(column) and not are_row_numbers(column):
            return heading, column
    raise _unclear(headings, origin)


def _without_header(rows: list[Row], origin: str) -> Column:
    """The first column, if the others can only describe it."""
    if len(rows) == 1:
        return rows[0].cells
    first, second = rows[:2]
    # R and pandas leave the row names without a heading.
    lacks_corner = first.cells[0] in NO_HEADING or len(first.cells) == len(second.cells) - 1
    if lacks_corner and second.cells[0] and any(map(is_number, second.cells)):
        rows = rows[1:]
    columns = [column for column in columns_of(rows) if any(column)]
    genes, *others = columns[1:] if columns[1:] and are_row_numbers(columns[0]) else columns
    if 2 * sum(map(is_number, genes)) > len(genes):
        # The numbers are Entrez ids, if no column beside them could be.
        is_clear = not others or (_are_whole(genes) and all(map(_are_scores, others)))
    else:
        is_clear = not others or any(is_number(cell) for column in others for cell in column)
    if not is_clear:
        raise _unclear(first.filled, origin)
    return genes


def are_row_numbers(column: Column) -> bool:
    return len(column) > 1 and is_running(column)


def _are_whole(column: Column) -> bool:
    return all(plain_id(cell).isdecimal() for cell in column if is_number(cell))


def _are_scores(column: Column) -> bool:
    are_whole = all(cell.isdecimal() for cell in column if is_number(cell))
    return not are_whole and all(is_number(cell) or is_missing(cell) for cell in column)


def _unclear(cells: list[str], origin: str) -> InputError:
    return InputError(
        f"{origin} is no clear list of genes: it starts with {listed(cells)}. Put one gene on "
        "each line, or head the genes' column with 'gene'."
    )
