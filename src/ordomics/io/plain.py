"""Regular text parsed at C speed. Anything else gives None, and takes the careful way."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.io.cells import MISSING

_NULLS = sorted({form for word in MISSING for form in (word, word.lower(), word.upper())})
_WRAPPED = re.compile(r'(?:(?:"[^"\n]*+"|[^"\n]*+)\n)*+')


class PlainRows(NamedTuple):
    texts: dict[int, list[str]]
    """By position, the cells of each column that holds no values."""
    values: NDArray[np.float64]


def parse_plain_cells(lines: str, decimal: str) -> NDArray[np.float64] | None:
    """The values of text with one cell a line."""
    table = _read(f"{lines}\n", "\x01", decimal, {0: "float64"})
    return None if table is None else _to_numpy(table).ravel()


def parse_plain_rows(
    text: str, delimiter: str, decimal: str | None, width: int, value_positions: Sequence[int]
) -> PlainRows | None:
    """The rows of text in which quotes, if any, do no more than wrap whole cells of text."""
    types = dict.fromkeys(range(width), "string") | dict.fromkeys(value_positions, "float64")
    table = _read(text, delimiter, decimal or ".", types)
    if table is None:
        return None
    joined = {p: _joined(table.column(p)) for p, kind in types.items() if kind == "string"}
    has_points = decimal is None and "." in text
    if has_points and text.count(".") > sum(cells.count(".") for cells in joined.values()):
        return None  # The file's first point, which the careful way has to judge.
    if any('"' in cells and not _WRAPPED.fullmatch(cells) for cells in joined.values()):
        return None
    texts = {position: _split(cells) for position, cells in joined.items()}
    return PlainRows(texts, _to_numpy(table.select(value_positions)))


def _joined(column: Any) -> str:
    """A column's cells, each before a line end. One string is far cheaper than one for each."""
    array = column.chunk(0)
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, np.int32, len(array) + 1)[1:]
    return np.insert(np.frombuffer(data, np.uint8, ends[-1]), ends, ord("\n")).tobytes().decode()


def _split(joined: str) -> list[str]:
    return list(map(str.strip, joined[:-1].replace('"', "").split("\n")))


def _read(text: str, delimiter: str, decimal: str, types: dict[int, str]) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    data = text.encode()
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            # Threads gain little, and lose much where the cores are busy.
            csv.ReadOptions(
                column_names=list(map(str, types)), block_size=len(data), use_threads=False
            ),
            csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={str(position): name for position, name in types.items()},
                null_values=_NULLS,
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.combine_chunks()


def _to_numpy(table: Any) -> NDArray[np.float64]:
    """By way of a tensor: Arrow's other conversions import pandas, which is slower than a file."""
    (batch,) = table.to_batches()
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=True))
