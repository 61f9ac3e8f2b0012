"""Finds the row that ``--gene`` means."""

from difflib import get_close_matches

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted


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
