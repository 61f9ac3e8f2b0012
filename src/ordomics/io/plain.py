"""Regular text parsed at C speed. Anything else gives None, and takes the careful way."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordomics.io.cells import MISSING

_NULLS = sorted({form for word in MISSING for form in (word, word.lower(), word.upper())})


def parse_plain_cells(lines: str, decimal: str) -> NDArray[np.float64] | None:
    """The values of text with one cell a line."""
    table = _read(f"{lines}\n", "\x01", decimal, 1, {0: "float64"})
    return None if table is None else _to_numpy(table.column(0))


def parse_plain_rows(
    text: str, delimiter: str, decimal: str, width: int, value_positions: Sequence[int]
) -> tuple[list[str], NDArray[np.float64]] | None:
    """The first cell and the values of each line, in text that holds no quotes."""
    types = {0: "string"} | dict.fromkeys(value_positions, "float64")
    table = _read(text, delimiter, decimal, width, types)
    if table is None:
        return None
    ids, *columns = table.columns
    return ids.to_pylist(), np.array([_to_numpy(column) for column in columns]).T


def _read(text: str, delimiter: str, decimal: str, width: int, types: dict[int, str]) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    data = text.encode()
    try:
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                column_names=list(map(str, range(width))), block_size=len(data), use_threads=False
            ),
            csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={str(position): name for position, name in types.items()},
                include_columns=list(map(str, types)),
                null_values=_NULLS,
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _to_numpy(column: Any) -> NDArray[np.float64]:
    """Arrow's own conversion imports pandas, which takes longer than reading most files."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    (validity, data), length = array.buffers(), len(array)
    values = np.frombuffer(data, np.float64, length)
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), count=length, bitorder="little")
    return np.where(present, values, np.nan)
