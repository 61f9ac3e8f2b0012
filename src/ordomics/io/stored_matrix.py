"""The copy of the matrix that a result folder keeps, so that it stands on its own."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.io.arrow import number_array, text_array
from ordomics.io.matrix import Matrix

_KEY = b"ordomics"
_ANNOTATIONS = ("gene_annotations", "sample_annotations")
_LABELS = ("original_ids", *_ANNOTATIONS)


def write_stored_matrix(path: Path, matrix: Matrix) -> None:
    id_name = "gene"
    while id_name in matrix.columns:
        id_name += "_"
    table = pa.Table.from_arrays(
        [text_array(matrix.rows), *map(number_array, matrix.values.T)],
        names=[id_name, *matrix.columns],
        metadata={_KEY: json.dumps({name: dict(getattr(matrix, name)) for name in _LABELS})},
    )
    pq.write_table(table, path, use_dictionary=False, write_statistics=False)


def read_stored_matrix(path: Path) -> Matrix:
    with pq.ParquetFile(path) as file:
        table = file.read()
    ids, *columns = table.columns
    labels = json.loads(table.schema.metadata[_KEY])
    for name in _ANNOTATIONS:
        labels[name] = {heading: tuple(texts) for heading, texts in labels[name].items()}
    return Matrix(
        np.column_stack([column.to_numpy() for column in columns]),
        tuple(ids.to_pylist()),
        tuple(table.column_names[1:]),
        **labels,
    )
