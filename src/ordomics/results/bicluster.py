"""One bicluster, by the names of its rows and columns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bicluster:
    """An order of columns with all the rows that follow it."""

    id: int
    columns: tuple[str, ...]
    """In rising order."""
    rows: tuple[str, ...]
    """Every row that follows the order exactly, in the matrix's order."""
    mirrored: tuple[str, ...]
    """The part of ``rows`` that falls."""
    log10_p: float
    group: tuple[str, ...] = ()
    """From ``deep``: the part of ``rows`` whose longest shared order this is."""
    near: tuple[str, ...] = ()
    """From ``discover``: other rows, which follow the order but for a few cells."""
    near_mirrored: tuple[str, ...] = ()
    """The part of ``near`` that falls."""
