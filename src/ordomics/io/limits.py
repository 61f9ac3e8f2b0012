"""The largest inputs that are read."""

import os

from ordomics.errors import LimitError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 2_000_000_000
MAX_BYTES = 32 * 2**30

_BYTES_PER_CELL = 8
_REMEDY = "Keep only the genes and samples that you need."


def check_shape(origin: str, n_rows: int, n_columns: int, n_stored: int | None = None) -> None:
    """Refuse a table past a limit. The shape may be that of the part read so far.

    Of a table that stays sparse, only the ``n_stored`` cells that are not zero count.
    """
    n_cells = n_rows * n_columns if n_stored is None else n_stored
    for count, limit, unit in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_cells, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise LimitError(f"{origin} has more than {limit:,} {unit}, the limit. {_REMEDY}")
    if n_cells * _BYTES_PER_CELL > _installed_memory():
        raise LimitError(
            f"{origin} needs at least {n_cells * _BYTES_PER_CELL / 1e9:.1f} GB of memory, "
            f"more than this computer has. {_REMEDY}"
        )


def check_size(origin: str, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise LimitError(
            f"{origin} holds more than {MAX_BYTES / 2**30:g} GiB unpacked, the limit. {_REMEDY}"
        )


def _installed_memory() -> float:
    if not hasattr(os, "sysconf"):  # Windows refuses the allocation itself.
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
