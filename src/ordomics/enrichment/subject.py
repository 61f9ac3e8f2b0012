"""What is to be enriched: a mining result or plain gene lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from ordomics.enrichment.gene_list import Genes, read_gene_list
from ordomics.errors import InputError
from ordomics.io.files import source_of
from ordomics.io.matrix import Matrix, Source
from ordomics.io.spelling import cell_text
from ordomics.opsm.result import MATRIX, Biclusters
from ordomics.results.bicluster import Bicluster
from ordomics.results.finding import Direction
from ordomics.results.folder import RUN_FILE
from ordomics.results.result import load_result

Named = tuple[int, Direction, Sequence[str]]
"""A gene list with its bicluster's id."""


@dataclass
class Subject:
    lists: list[Named]
    sources: Sequence[Source]
    description: str
    biclusters: list[Bicluster] = field(default_factory=list)
    matrix: Matrix | None = None
    notes: Sequence[str] = ()


def read_subject(data: Any, top: int) -> Subject:
    if isinstance(data, str | PathLike) and Path(data).expanduser().is_dir():
        folder, data = data, load_result(data)
        if not isinstance(data, Biclusters):
            raise InputError(f"{folder} holds no biclusters. Give a result of discover or mine.")
    if isinstance(data, Biclusters):
        return _from_result(data, top)
    if isinstance(data, list | tuple) and data and not any(map(_is_name, data)):
        lists: list[Named] = [
            (number, "rising", read_genes(each).names) for number, each in enumerate(data, 1)
        ]
        return Subject(lists, [], f"{len(lists):,} gene lists were tested.")
    names, sources, notes = read_genes(data)
    return Subject([(1, "rising", names)], sources, "One gene list was tested.", notes=notes)


def read_genes(data: Any) -> Genes:
    """From a file, from names, or from the rows of a matrix, DataFrame or AnnData."""
    if isinstance(data, str | PathLike):
        return read_gene_list(Path(data).expanduser())
    if hasattr(data, "var_names"):
        data = data.var_names
    elif isinstance(data, Matrix):
        data = [data.original_ids.get(row, row) for row in data.rows]
    elif isinstance(data, Bicluster):
        data = data.rows
    elif hasattr(data, "columns"):
        data = data.index
    names = [cell_text(name) for name in data] if isinstance(data, Iterable) else []
    if not any(names):
        raise InputError("the gene list is empty. Give a path, or the genes' names in a list.")
    names = sorted(names) if isinstance(data, set | frozenset) else names
    return Genes([name for name in names if name])


def _is_name(item: object) -> bool:
    return isinstance(item, str) or not isinstance(item, Iterable)


def _from_result(result: Biclusters, top: int) -> Subject:
    biclusters = result.best(top)
    lists: list[Named] = []
    for each in biclusters:
        falling = {*each.mirrored, *each.near_mirrored}
        members = each.rows + each.near
        lists.append((each.id, "rising", [name for name in members if name not in falling]))
        lists.append((each.id, "mirrored", [name for name in members if name in falling]))
    tested = f"All {len(result):,} biclusters were tested"
    if len(biclusters) < len(result):
        tested = f"The best {len(biclusters):,} of {len(result):,} biclusters were tested (--top)"
    return Subject(
        [each for each in lists if each[2]],
        [source_of(result.folder / name) for name in (RUN_FILE, MATRIX)],
        f"{tested}, their rising and mirrored genes apart, each with their near genes.",
        biclusters,
        result.matrix,
    )
