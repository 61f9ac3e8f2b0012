"""The ``.ordomics`` files: a zip of ``model.json`` and ``.npy`` arrays. Reading one runs no code.

Where the JSON has an array, it gives the name of the zip's member that holds it. The keys are
described in `ordomics.learn.model_file` and in `Evidence`.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ordomics.errors import InputError, LimitError
from ordomics.io.files import reading
from ordomics.results.legacy import format1
from ordomics.version import __version__

FORMAT = 2
MAX_BYTES = 4 * 2**30

Data = dict[str, Any]
"""What is written: the types of JSON, and NumPy arrays."""

_JSON = "model.json"
_DTYPE_KINDS = {float: "f", int: "i", bool: "b"}
# Wrong content gives rise to these, whether in the zip, in the JSON or in a model's arithmetic.
_MALFORMED = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, MemoryError, RuntimeError),
    *(TypeError, ValueError, zipfile.BadZipFile, zlib.error),
)


class Fields:
    """One JSON object of a file. Each getter checks the type, and names the key that is wrong."""

    def __init__(self, data: Any, arrays: dict[str, np.ndarray], place: str = "") -> None:
        if not isinstance(data, dict):
            raise ValueError(f"{place.rstrip('/') or _JSON} is no JSON object")
        self.data, self._arrays, self._place = data, arrays, place

    def __contains__(self, key: str) -> bool:
        """An optional key may be absent or null."""
        return self.data.get(key) is not None

    def get(self, key: str, kind: type) -> Any:
        """A text, a whole number, a flag, or a finite number."""
        value: Any = self.data.get(key)
        self.check(key, _is(value, kind) and (kind is not float or math.isfinite(value)))
        return value

    def choice(self, key: str, choices: Collection[Any]) -> Any:
        self.check(key, self.data.get(key) in list(choices))
        return self.data[key]

    def items(self, key: str, kind: type, length: int | None = None) -> list[Any]:
        values = self.get(key, list)
        self.check(key, length in (None, len(values)) and all(_is(each, kind) for each in values))
        return values

    def array(
        self, key: str, *shape: int | None, kind: type = float, gaps: bool = False
    ) -> np.ndarray:
        """None in ``shape`` allows any length. Numbers must be finite unless ``gaps`` is set."""
        self.check(key, self.get(key, str) in self._arrays)
        array = self._arrays[self.data[key]]
        self.check(key, array.dtype.kind == _DTYPE_KINDS[kind] and array.ndim == len(shape))
        self.check(key, all(n in (None, has) for n, has in zip(shape, array.shape, strict=True)))
        self.check(key, gaps or bool(np.isfinite(array).all()))
        return array

    def part(self, key: str) -> "Fields":
        return Fields(self.get(key, dict), self._arrays, f"{self._place}{key}/")

    def parts(self, key: str, length: int | None = None) -> list["Fields"]:
        values = enumerate(self.items(key, dict, length))
        return [Fields(each, self._arrays, f"{self._place}{key}/{n}/") for n, each in values]

    def check(self, key: str, is_valid: bool) -> None:
        if not is_valid:
            raise ValueError(f"{self._place}{key} is missing or wrong")


def _is(value: Any, kind: type) -> bool:
    return type(value) is kind or (kind is float and type(value) is int)


def write_archive(path: Path, data: Data) -> None:
    members: dict[str, bytes] = {}

    def as_json(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            members[name := f"{place[1:]}.npy"] = buffer.getvalue()
            return name
        if isinstance(value, dict):
            return {key: as_json(each, f"{place}/{key}") for key, each in value.items()}
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return [as_json(each, f"{place}/{n}") for n, each in enumerate(value)]
        return value

    content = {"format": FORMAT, "version": __version__} | as_json(data, "")
    text = json.dumps(content, default=np.generic.item)
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in ({_JSON: text.encode()} | members).items():
            # A bare ZipInfo has a fixed date, so that one model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)


@contextmanager
def open_archive(path: Path) -> Iterator[Fields]:
    """The content in the current format. A failure to make sense of it becomes an InputError."""
    with reading(path), _blaming(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise LimitError(
                f"{path} unpacks to over {MAX_BYTES // 2**30} GiB, the limit for a model."
            )
        content = Fields(json.loads(archive.read(_JSON)), {})
        number, version = content.get("format", int), content.get("version", str)
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name: _read_array(archive, name) for name in names if number <= FORMAT}
    if number > FORMAT:
        raise InputError(
            f"{path} has format {number}, from the newer ordomics {version}, and this version "
            f"reads up to format {FORMAT}. Upgrade ordomics."
        )
    with _blaming(path):
        yield Fields(format1.migrate(content.data) if number == 1 else content.data, arrays)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _MALFORMED as error:
        raise InputError(
            f"{path} is damaged, or is not the ordomics file that is needed ({error}). Give the "
            "model.ordomics that train wrote, or train again."
        ) from error
