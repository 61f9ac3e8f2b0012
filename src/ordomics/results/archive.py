"""The ``.ordomics`` files: a zip of ``model.json`` and ``.npy`` arrays. Reading one runs no code.

A stored class declares its fields as annotated attributes, and one writer and one reader do the
rest. A field's key is its name without a final underscore, unless it has a `Key`. An array needs a
`Shape`. The classes of a union tell themselves apart by their ``_kind``, and a class may have a
method ``_checks`` for what types and shapes cannot say.
"""

import inspect
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    NamedTuple,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec
import numpy as np

from ordomics.arrays import Flags, Floats, Ints
from ordomics.errors import InputError, LimitError
from ordomics.io.files import reading
from ordomics.results.legacy import format1, format2
from ordomics.version import __version__

FORMAT = 3
MAX_BYTES = 4 * 2**30

Record = TypeVar("Record")
Checks = dict[str, Any]
"""For each key, whether its value is valid."""

_JSON = "model.json"
_DTYPE_KINDS = {Floats: "f", Ints: "i", Flags: "b"}
# Wrong content gives rise to these, whether in the zip, in the JSON or in a model's arithmetic.
_MALFORMED = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, MemoryError, RuntimeError),
    *(TypeError, ValueError, zipfile.BadZipFile, zlib.error),
)


class Key(str):
    """A field's key in the file, where that is not its name."""


class Shape:
    """The lengths of an array's axes, or of a list. None allows any length.

    A name stands for one length throughout the file, but a name that first appears in an item of a
    list is that item's own. An array's numbers must be finite unless it may have ``gaps``.
    """

    def __init__(self, *lengths: int | str | None, gaps: bool = False) -> None:
        self.lengths, self.gaps = lengths, gaps


class _Field(NamedTuple):
    name: str
    key: str
    kind: Any
    shape: Shape | None


@cache
def _fields(kind: Any) -> list[_Field]:
    """Only a stored class has any."""
    if not isinstance(kind, type) or is_typeddict(kind):
        return []
    found = []
    for name, hint in get_type_hints(kind, include_extras=True).items():
        own, *marks = get_args(hint) if get_origin(hint) is Annotated else [hint]
        key = next((each for each in marks if isinstance(each, Key)), name.rstrip("_"))
        shape = next((each for each in marks if isinstance(each, Shape)), None)
        if not name.startswith("_"):
            found.append(_Field(name, key, own, shape))
    return found


@cache
def _parameters(kind: Any) -> list[str]:
    return list(inspect.signature(kind).parameters)


def write_archive(path: Path, record: Any) -> None:
    members: dict[str, bytes] = {}

    def as_json(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            members[name := f"{place[1:]}.npy"] = buffer.getvalue()
            return name
        if fields := _fields(value.__class__):
            tag = {"kind": value._kind} if hasattr(value, "_kind") else {}
            value = tag | {each.key: getattr(value, each.name) for each in fields}
        if isinstance(value, dict):
            return {key: as_json(each, f"{place}/{key}") for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [as_json(each, f"{place}/{n}") for n, each in enumerate(value)]
        return value

    content = {"format": FORMAT, "version": __version__} | as_json(record, "")
    text = json.dumps(content, default=np.generic.item)
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in ({_JSON: text.encode()} | members).items():
            # A bare ZipInfo has a fixed date, so that one model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True)
class Archive:
    """The content of a file, in the current format."""

    path: Path
    content: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def read(self, kind: type[Record], classes: Mapping[Any, type] | None = None) -> Record:
        """``classes`` has the class to read for each field that is declared as a protocol."""
        with _blaming(self.path):
            return _Reader(self.arrays, classes or {}).record(kind, self.content, "")


def open_archive(path: Path) -> Archive:
    with reading(path), _blaming(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise LimitError(
                f"{path} unpacks to over {MAX_BYTES // 2**30} GiB, the limit for a model."
            )
        content = json.loads(archive.read(_JSON))
        number, version = content["format"], content["version"]
        _require(type(number) is int and number >= 1, "/format")
        _require(isinstance(version, str), "/version")
        if number > FORMAT:
            raise InputError(
                f"{path} has format {number}, from the newer ordomics {version}, and this version "
                f"reads up to format {FORMAT}. Upgrade ordomics."
            )
        arrays = {
            name: np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        for migrate in (format1.migrate, format2.migrate)[number - 1 :]:
            content = migrate(content, arrays)
        return Archive(path, content, arrays)


@dataclass(frozen=True)
class _Reader:
    """Builds the declared classes, and never one that the file names. ``place`` is for errors."""

    arrays: dict[str, np.ndarray]
    classes: Mapping[Any, type]
    lengths: dict[str, int] = field(default_factory=dict)

    def record(self, kind: Any, data: Any, place: str) -> Any:
        _require(isinstance(data, dict), place)
        values = {
            name: self._value(self.classes.get(own, own), shape, data.get(key), f"{place}/{key}")
            for name, key, own, shape in _fields(kind)
        }
        # An estimator takes its settings as arguments, and what it has learned as attributes.
        arguments = [name for name in _parameters(kind) if name in values]
        record = kind(**{name: values.pop(name) for name in arguments})
        for name, value in values.items():
            setattr(record, name, value)
        for key, is_valid in getattr(record, "_checks", dict)().items():
            _require(is_valid, f"{place}/{key}")
        return record

    def _value(self, kind: Any, shape: Shape | None, data: Any, place: str) -> Any:
        if get_origin(kind) in (Union, UnionType):
            if data is None and NoneType in get_args(kind):
                return None
            kind = _chosen([each for each in get_args(kind) if each is not NoneType], data, place)
        if kind in _DTYPE_KINDS:
            assert shape is not None
            return self._array(_DTYPE_KINDS[kind], shape, data, place)
        if _fields(kind):
            return self.record(kind, data, place)
        if get_origin(kind) in (list, dict) and _fields(item := get_args(kind)[-1]):
            value = self._records(get_origin(kind), item, data, place)
        else:
            value = _plain(kind, data, place)
        if shape is not None:
            _require(self._fits(shape, (len(value),)), place)
        return value

    def _records(self, container: Any, kind: Any, data: Any, place: str) -> Any:
        _require(isinstance(data, container), place)
        found = {
            key: replace(self, lengths=dict(self.lengths)).record(kind, each, f"{place}/{key}")
            for key, each in (data.items() if container is dict else enumerate(data))
        }
        return found if container is dict else list(found.values())

    def _array(self, dtype_kind: str, shape: Shape, data: Any, place: str) -> np.ndarray:
        # A migration may give an array itself, where the file gives its name.
        array: Any = self.arrays.get(data) if isinstance(data, str) else data
        _require(isinstance(array, np.ndarray) and array.dtype.kind == dtype_kind, place)
        _require(self._fits(shape, array.shape) and (shape.gaps or np.isfinite(array).all()), place)
        return array

    def _fits(self, shape: Shape, found: tuple[int, ...]) -> bool:
        return len(found) == len(shape.lengths) and all(
            (self.lengths.setdefault(wanted, has) if isinstance(wanted, str) else wanted)
            in (None, has)
            for wanted, has in zip(shape.lengths, found, strict=True)
        )


def _chosen(kinds: list[Any], data: Any, place: str) -> Any:
    """The member of a union that the data says it is."""
    if len(kinds) > 1:
        kinds = [
            each for each in kinds if isinstance(data, dict) and each._kind == data.get("kind")
        ]
        _require(kinds, f"{place}/kind")
    return kinds[0]


def _plain(kind: Any, data: Any, place: str) -> Any:
    """Texts, numbers and flags, and containers of them."""
    try:
        value = msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{place[1:]} is missing or wrong: {error}") from None
    _require(kind is not float or math.isfinite(value), place)
    return value


def _require(is_valid: Any, place: str) -> None:
    if not is_valid:
        raise ValueError(f"{place[1:]} is missing or wrong")


def damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not the ordomics file that is needed ({cause}). Give the "
        "model.ordomics that train wrote, or train again."
    )


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _MALFORMED as error:
        raise damaged(path, str(error)) from error
