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
    return None if table is None else _to_numpy(table.column(0))


def parse_plain_rows(
    text: str, delimiter: str, decimal: str | None, width: int, value_positions: Sequence[int]
) -> PlainRows | None:
    """The rows of text in which quotes, if any, do no more than wrap whole cells of text."""
    types = dict.fromkeys(range(width), "string") | dict.fromkeys(value_positions, "float64")
    table = _read(text, delimiter, decimal or ".", types)
    if table is None:
        return None
    columns = table.columns
    joined = {p: _joined(columns[p]) for p, kind in types.items() if kind == "string"}
    if decimal is None and "." in text:
        if text.count(".") > sum(cells.count(".") for cells in joined.values()):
            return None  # The file's first point, which the careful way has to judge.
    if any('"' in cells and not _WRAPPED.fullmatch(cells) for cells in joined.values()):
        return None
    texts = {position: _split(cells) for position, cells in joined.items()}
    values = np.array([_to_numpy(columns[position]) for position in value_positions])
    return PlainRows(texts, np.ascontiguousarray(values.T))


def _joined(column: Any) -> str:
    """A column's cells, each before a line end. One string is far cheaper than one for each."""
    array = _whole(column)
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
        return csv.read_csv(
            pa.BufferReader(data),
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


def _to_numpy(column: Any) -> NDArray[np.float64]:
    """Arrow's own conversion imports pandas, which takes longer than reading most files."""
    array = _whole(column)
    (validity, data), length = array.buffers(), len(array)
    values = np.frombuffer(data, np.float64, length)
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), count=length, bitorder="little")
    return np.where(present, values, np.nan)


def _whole(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
