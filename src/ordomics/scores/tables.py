"""The tables that have a column for each bicluster: scores, eigengenes and membership."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.io.matrix import Matrix
from ordomics.io.parquet import number_array, text_array
from ordomics.io.tsv import read_tsv, write_tsv
from ordomics.results.bicluster import Bicluster
from ordomics.scores.eigengenes import Eigengenes
from ordomics.scores.ranks import sample_scores

if TYPE_CHECKING:
    import pandas as pd

SCORES = "scores.tsv"
EIGENGENES = "eigengenes.tsv"
MEMBERSHIP = "membership.parquet"


def write_sample_tables(
    folder: Path,
    matrix: Matrix,
    biclusters: Sequence[Bicluster],
    signs: np.ndarray,
    own: Eigengenes,
) -> None:
    """Write all three tables. ``own`` are the eigengenes of these biclusters."""
    names = _names(biclusters)
    for file, values in ((SCORES, sample_scores(matrix.data, signs)), (EIGENGENES, own.levels)):
        rows = ([name, *row.tolist()] for name, row in zip(matrix.columns, values, strict=True))
        write_tsv(folder / file, ["sample", *names], rows)
    columns = map(number_array, own.correlations.T)
    table = pa.Table.from_arrays([text_array(matrix.rows), *columns], ["gene", *names])
    pq.write_table(table, folder / MEMBERSHIP, use_dictionary=False, write_statistics=False)


def by_bicluster(
    values: np.ndarray, heading: str, index: Sequence[str], biclusters: Sequence[Bicluster]
) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(values, pd.Index(index, name=heading), _names(biclusters))


def read_sample_table(path: Path) -> pd.DataFrame:
    """Read the scores or the eigengenes."""
    import pandas as pd

    samples, values = [], []
    for row in read_tsv(path):
        samples.append(row.pop("sample"))
        values.append(np.array([float(cell or "nan") for cell in row.values()]))
    return pd.DataFrame(np.array(values), pd.Index(samples, name="sample"), list(row))


def read_membership(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        return file.read().to_pandas().set_index("gene")


def _names(biclusters: Sequence[Bicluster]) -> list[str]:
    return [f"B{each.id}" for each in biclusters]
