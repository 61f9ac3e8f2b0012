"""The members of biclusters, in the forms that other programs read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ordomics.io.tsv import read_tsv
from ordomics.opsm.store import GENE_COLUMNS
from ordomics.results.bicluster import Bicluster

if TYPE_CHECKING:
    import pandas as pd

GMT = "biclusters.gmt"

_SEPARATORS = re.compile(r"[\t\r\n]+")


def write_gmt(path: Path, biclusters: Iterable[Bicluster], names: Mapping[str, str]) -> None:
    """Write the rising and the mirrored genes as sets, under the ``names`` that some may have.

    GMT has no quoting, and GSEA would take a byte-order mark for part of the first set's name.
    """
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for each in biclusters:
            for direction, genes in (("rising", each.rising), ("mirrored", each.falling)):
                members = dict.fromkeys(_SEPARATORS.sub(" ", names.get(g) or g) for g in genes)
                title = f"B{each.id}_{direction}", f"The {direction} genes of bicluster {each.id}"
                if members:
                    print(*title, *members, sep="\t", file=file)


def read_genes_table(path: Path) -> pd.DataFrame:
    """Read ``genes.tsv``, in which a gene may be called 007 or NA."""
    import pandas as pd

    rows = list(read_tsv(path))
    table = pd.DataFrame(rows, columns=list(rows[0] if rows else GENE_COLUMNS))
    for heading in {"fit", "q"}.intersection(table):
        table[heading] = [float(row[heading] or "nan") for row in rows]
    return table.astype({"bicluster": "int64"}).assign(exact=table["exact"] == "True")


def genes_table(biclusters: Iterable[Bicluster], symbols: Mapping[str, str]) -> pd.DataFrame:
    """The same table for a result that stored none, and so has no fits."""
    import pandas as pd

    rows = []
    for each in biclusters:
        falling, exact = set(each.falling), set(each.rows)
        for gene in each.genes:
            direction = "mirrored" if gene in falling else "rising"
            rows.append((each.id, gene, symbols[gene], direction, gene in exact, float("nan")))
    return pd.DataFrame(rows, columns=list(GENE_COLUMNS))
