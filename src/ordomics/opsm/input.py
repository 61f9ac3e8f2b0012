"""The matrix of a mining run, read and prepared."""

import hashlib
import json
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix, Source
from ordomics.io.names import listed, quoted
from ordomics.io.read import MatrixLike, read_matrix
from ordomics.opsm.search.miner import check_width
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import prepare
from ordomics.results.run import take_settings


class MiningInput(NamedTuple):
    matrix: Matrix
    gene: int | None
    options: dict[str, Any]
    sources: list[Source | None]
    preparing: tuple[str, ...]
    """The notes on what was done after reading."""

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps([self.matrix.rows, self.matrix.columns]).encode())
        digest.update(np.ascontiguousarray(self.matrix.values).data)
        return digest.hexdigest()


def read_prepared(data: MatrixLike, gene: str | None, options: dict[str, Any]) -> MiningInput:
    """``options`` are those of preparing the matrix and of reading it."""
    preparation = take_settings(options, Preparation)
    read = read_matrix(data, **options)
    name = None if gene is None else find_gene(read, gene)
    matrix, sources = prepare(read, preparation, keep=[] if name is None else [name])
    check_width(matrix.shape[1])
    return MiningInput(
        matrix,
        None if name is None else matrix.rows.index(name),
        {"gene": name} | vars(preparation) | options,
        [read.source, *read.other_sources, *sources],
        matrix.notes[len(read.notes) :],
    )


def find_gene(matrix: Matrix, gene: object) -> str:
    """The row of this name or, failing that, the one row with this id or symbol in any case."""
    name = str(gene).strip()
    if name in matrix.rows:
        return name
    pairs = zip(matrix.rows, matrix.symbols, strict=True)
    alike = [row for row, symbol in pairs if name.casefold() in (row.casefold(), symbol.casefold())]
    if name and len(alike) == 1:
        return alike[0]
    if name and alike:
        raise InputError(f"{quoted(name)} is several rows. Give --gene one of {listed(alike)}.")
    examples = get_close_matches(name, matrix.rows) or matrix.rows[:3]
    raise InputError(
        f"the matrix has no gene {quoted(name)}. Give --gene one of its ids, such as "
        f"{listed(examples)}."
    )
