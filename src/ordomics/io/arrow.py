"""Arrow arrays made from buffers: ``pyarrow.array`` would import pandas, a third of a second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray


def number_array(numbers: NDArray[Any]) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def _offsets(lengths: ArrayLike) -> NDArray[np.int32]:
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64))).astype(np.int32)


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = pa.py_buffer(_offsets([len(text) for text in encoded]))
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, offsets, pa.py_buffer(b"".join(encoded))]
    )


def name_lists(names: pa.Array, picks: NDArray[Any], lengths: ArrayLike) -> pa.Array:
    """Lists of ``lengths`` names, whose positions in ``names`` lie end to end in ``picks``."""
    used = names if len(picks) else names[:0]
    picked = pa.DictionaryArray.from_arrays(number_array(picks), used, safe=False)
    return pa.ListArray.from_arrays(number_array(_offsets(lengths)), picked)
