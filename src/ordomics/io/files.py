"""Input files: whether they can be read, and which kind their first bytes show."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

from ordomics.errors import InputError, OrdomicsError
from ordomics.io.limits import check_size
from ordomics.io.matrix import Source
from ordomics.io.text import is_gzipped, open_bytes


class Kind(Enum):
    TEXT = "text"
    WORKBOOK = "a workbook"
    PARQUET = "a Parquet file"
    H5AD = "an h5ad file"


_SIGNATURES = {
    b"PK\x03\x04": Kind.WORKBOOK,
    b"\xd0\xcf\x11\xe0": Kind.WORKBOOK,
    b"PAR1\x15": Kind.PARQUET,  # With the first header's tag, as PAR1 is also a gene.
    b"\x89HDF\r\n\x1a\n": Kind.H5AD,
}
_BLOCK_BYTES = 2**22


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that a file can be read. Failures to read it become an InputError."""
    try:
        _check_file(path)
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path} is a gzip file that is damaged or cut short. Download or copy it again."
        ) from error
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error


@contextmanager
def decoding(origin: str, kind: Kind) -> Iterator[None]:
    """The libraries for binary formats raise errors of any type on a damaged file."""
    try:
        yield
    except (OrdomicsError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        detail = str(error).partition("\n")[0]
        raise InputError(
            f"{origin} is a binary file that starts like {kind.value}, but is damaged, cut short "
            f"or something else ({detail}). Download or save it again."
        ) from error


def source_of(path: Path) -> Source:
    with path.open("rb") as file:
        return Source(str(path), hashlib.file_digest(file, "sha256").hexdigest())


def kind_of(path: Path) -> Kind:
    with open_bytes(path) as file:
        start = file.read(max(map(len, _SIGNATURES)))
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), Kind.TEXT)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file, or a temporary copy without gzip: binary formats cannot be streamed."""
    if not is_gzipped(path):
        yield path
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "unpacked")
        with gzip.open(path) as packed, copy.open("wb") as file:
            while block := packed.read(_BLOCK_BYTES):
                file.write(block)
                check_size(str(path), file.tell())
        yield copy


def _check_file(path: Path) -> None:
    check_size(str(path), path.stat().st_size)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file that holds the table.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the table to a file, and name that.")
