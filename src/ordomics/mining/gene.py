"""Finds the row that ``--gene`` means."""

from difflib import get_close_matches

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted


def find_gene(matrix: Matrix, gene: object) -> str:
    """The row of this name or, failing that, the one row whose name differs only in case."""
    name = str(gene).strip()
    if name in matrix.rows:
        return name
    alike = [row for row in matrix.rows if row.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    examples = alike or get_close_matches(name, matrix.rows) or matrix.rows[:3]
    raise InputError(
        f"the matrix has no gene {quoted(name)}. Give --gene one of its ids, such as "
        f"{listed(examples)}."
    )
