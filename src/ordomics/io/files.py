"""Input files: their kind, and their content as bytes or as a stream of text."""

import codecs
import gzip
import hashlib
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

from ordomics.errors import InputError, LimitError, OrdomicsError
from ordomics.io.limits import check_size
from ordomics.io.matrix import Source
from ordomics.notes import Note
from ordomics.options import option

MAX_LINE_LENGTH = 32 * 2**20

# Left to choose among all encodings, the library garbles short names such as "10µM".
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_SAMPLE_BYTES = 32 * 2**20
_FIRST_BLOCK_LENGTH = 2**18
_FIRST_BLOCK_LINES = 16
_BLOCK_LENGTH = 2**22
_LINES_IN_A_CELL = 100
_GZIP_MAGIC = b"\x1f\x8b"


class Kind(Enum):
    """The kinds of file that their first bytes tell apart, as messages name them."""

    TEXT = "text"
    WORKBOOK = "a workbook"
    PARQUET = "a Parquet file"
    HDF5 = "an HDF5 file"
    MATRIX_MARKET = "a Matrix Market file"


_SIGNATURES = {
    b"PK\x03\x04": Kind.WORKBOOK,
    b"\xd0\xcf\x11\xe0": Kind.WORKBOOK,
    b"PAR1\x15": Kind.PARQUET,  # PAR1 is also a gene, so the next byte counts too.
    b"\x89HDF\r\n\x1a\n": Kind.HDF5,
    b"%%MatrixMarket": Kind.MATRIX_MARKET,
}
_BLOCK_BYTES = 2**22


_WATCHERS: ContextVar[tuple[Callable[[Path], None], ...]] = ContextVar("watchers", default=())


@contextmanager
def watching_inputs(watcher: Callable[[Path], None]) -> Iterator[None]:
    """Within this context, ``watcher`` is told of each input file, and may refuse it."""
    token = _WATCHERS.set((*_WATCHERS.get(), watcher))
    try:
        yield
    finally:
        _WATCHERS.reset(token)


def announce_input(path: Path) -> None:
    """Tell the watchers of a file that is read."""
    for watcher in _WATCHERS.get():
        watcher(path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that a file can be read. Failures to read it become an InputError."""
    try:
        _check_file(path)
        announce_input(path)
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path} is a gzip file that is damaged or cut short. Download or copy it again."
        ) from error
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions, and "
            "close the file in any program that has it open."
        ) from error


@contextmanager
def decoding(origin: str, kind: Kind) -> Iterator[None]:
    """The libraries for binary formats raise errors of any type on a damaged file."""
    try:
        yield
    except (OrdomicsError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except (PermissionError, BlockingIOError):  # The file is locked, and may well be whole.
        raise
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        detail = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(
            f"{origin} is a {'' if kind is Kind.MATRIX_MARKET else 'binary '}file that starts like "
            f"{kind.value}, but is damaged, cut short or something else ({detail}). "
            "Download or save it again."
        ) from error


def source_of(path: Path) -> Source:
    announce_input(path)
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
    path.stat()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file that holds the table.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the table to a file, and name that.")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """Open a file for reading. Failures to decode it become an InputError."""
    try:
        with open_bytes(path) as file:
            stream = io.BufferedReader(file, _SAMPLE_BYTES)
            encoding = encoding or _encoding_of(stream.peek(), path)
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield text
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text throughout ({error}). "
            f"To mend that, {_encoding_remedy()}"
        ) from error


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    """The file's content, without gzip if it has that."""
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC


def read_blocks(text: io.TextIOWrapper, path: Path) -> Iterator[str]:
    """The text in runs of whole lines. The first is short, but enough to show the layout."""
    check_size(str(path), path.stat().st_size)
    block = text.read(_FIRST_BLOCK_LENGTH).removeprefix("\ufeff")
    block += "".join(_read_line(text, path) for _ in range(_FIRST_BLOCK_LINES))
    n_characters = 0
    while block:
        n_characters += len(block)
        check_size(str(path), n_characters)
        if "\0" in block:
            raise _not_text(path)
        yield block + _rest_of_quoted_cell(block, text, path)
        block = text.read(_BLOCK_LENGTH) + _read_line(text, path)


def split_lines(block: str) -> list[str]:
    """The lines with their ends, which may be part of a quoted cell."""
    return io.StringIO(block, newline="").readlines()


def encoding_notes(text: io.TextIOWrapper) -> list[Note]:
    name = codecs.lookup(text.encoding).name
    if name.startswith("utf"):
        return []
    sentence = f"The file was read as {name} text. If names look wrong, {_encoding_remedy()}"
    return [Note("guessed_encoding", sentence)]


def _read_line(text: io.TextIOWrapper, path: Path) -> str:
    line = text.readline(MAX_LINE_LENGTH)
    if "\0" in line:
        raise _not_text(path)
    if len(line) == MAX_LINE_LENGTH:
        raise LimitError(
            f"{path} has a line of {len(line):,} characters or more, the limit. "
            "Check that it is a table with one row a line."
        )
    return line


def _rest_of_quoted_cell(block: str, text: io.TextIOWrapper, path: Path) -> str:
    """The lines up to the closing quote, if the block ends within a cell of several lines."""
    rest = ""
    if '"' in block and block.count('"') % 2:
        for _ in range(_LINES_IN_A_CELL):
            line = _read_line(text, path)
            rest += line
            if line.count('"') % 2:
                break
    return rest


def _encoding_of(sample: bytes, path: Path) -> str:
    if sample.isascii():  # There is nothing to judge by, and other letters may follow.
        return "utf-8"
    if b"\0" not in sample and _is_utf8(sample):  # Other text is hardly ever so by chance.
        return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    verdict = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    if verdict["encoding"] is None:
        raise _not_text(path)
    return verdict["encoding"]


def _is_utf8(sample: bytes) -> bool:
    blocks = (sample[at : at + _BLOCK_BYTES] for at in range(0, len(sample), _BLOCK_BYTES))
    try:
        return all(codecs.iterdecode(blocks, "utf-8"))
    except UnicodeDecodeError:
        return False


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is a binary file (an image or an archive, say), or text in an unusual "
        f"encoding. If it is text, {_encoding_remedy()}"
    )


def _encoding_remedy() -> str:
    return f"save it as UTF-8 or, for a matrix, name its encoding with {option('encoding')}."


def refuse_web_page(head: str, origin: str) -> None:
    if head.lstrip()[:20].lower().startswith(("<!doctype", "<html", "<?xml", "<head", "<!--")):
        raise InputError(
            f"{origin} is a web page or XML, not a table. "
            "Download the data file itself (the 'raw' link), or save the table as TSV or CSV."
        )
