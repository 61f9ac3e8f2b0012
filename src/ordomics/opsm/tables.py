"""The tables of a mining result that are meant for a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ordomics.io.tsv import list_cell, write_tsv
from ordomics.results.bicluster import Bicluster


def write_biclusters(path: Path, biclusters: Iterable[Bicluster], lists: Sequence[str]) -> None:
    """``lists`` names the lists of names to write."""
    rows = (
        [each.id, len(each.rows), len(each.columns), each.log10_p]
        + [list_cell(getattr(each, name), "biclusters.parquet") for name in lists]
        for each in biclusters
    )
    write_tsv(path, ["id", "n_rows", "n_cols", "log10_p", *lists], rows)


def write_counts(path: Path, counts: Mapping[tuple[int, int], int]) -> None:
    rows = ((*shape, count) for shape, count in sorted(counts.items()))
    write_tsv(path, ["n_rows", "n_cols", "count"], rows)


def read_counts(path: Path) -> dict[tuple[int, int], int]:
    with path.open(encoding="utf-8", newline="") as file:
        lines = csv.DictReader(file, delimiter="\t")
        return {(int(line["n_rows"]), int(line["n_cols"])): int(line["count"]) for line in lines}
