"""Parts of a matrix that are small enough to copy."""

from collections.abc import Iterator

from ordomics.prepare.arrays import Floats

_BLOCK_CELLS = 2**16
_EXCERPT_CELLS = 2**20
_EXCERPT_ROWS = 500


def row_blocks(values: Floats) -> Iterator[Floats]:
    step = max(1, _BLOCK_CELLS // values.shape[1])
    return (values[start : start + step] for start in range(0, len(values), step))


def excerpt(values: Floats) -> Floats:
    """Evenly spaced rows: enough to judge what kind of numbers these are."""
    step = min(values.size // _EXCERPT_CELLS, len(values) // _EXCERPT_ROWS)
    return values[:: max(1, step)]
