"""A text file, plain or gzipped, as a stream of text."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ordomics.errors import InputError, LimitError
from ordomics.io import limits

# Left to choose among all encodings, the library garbles short names such as "10µM".
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_SAMPLE_BYTES = 32 * 2**20
_FIRST_BLOCK_LENGTH = 2**18
_FIRST_BLOCK_LINES = 16
_BLOCK_LENGTH = 2**22
_LINES_IN_A_CELL = 100
_GZIP_MAGIC = b"\x1f\x8b"
_REMEDY = "save it as UTF-8 or, for a matrix, name its encoding with --encoding."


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
            f"{path} is not {encoding} text throughout ({error}). To mend that, {_REMEDY}"
        ) from error


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    """The file's content, without gzip if it has that."""
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC


def read_blocks(text: io.TextIOWrapper, path: Path) -> Iterator[str]:
    """The text in runs of whole lines. The first is short, but enough to show the layout."""
    block = text.read(_FIRST_BLOCK_LENGTH).removeprefix("\ufeff")
    block += "".join(_read_line(text, path) for _ in range(_FIRST_BLOCK_LINES))
    n_characters = 0
    while block:
        n_characters += len(block)
        limits.check_size(str(path), n_characters)
        if "\0" in block:
            raise _not_text(path)
        yield block + _rest_of_quoted_cell(block, text, path)
        block = text.read(_BLOCK_LENGTH) + _read_line(text, path)


def split_lines(block: str) -> list[str]:
    """The lines with their ends, which may be part of a quoted cell."""
    return io.StringIO(block, newline="").readlines()


def encoding_notes(text: io.TextIOWrapper) -> list[str]:
    name = codecs.lookup(text.encoding).name
    if name.startswith("utf"):
        return []
    return [f"The file was read as {name} text. If names look wrong, {_REMEDY}"]


def _read_line(text: io.TextIOWrapper, path: Path) -> str:
    line = text.readline(limits.MAX_LINE_LENGTH)
    if "\0" in line:
        raise _not_text(path)
    if len(line) == limits.MAX_LINE_LENGTH:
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
    import chardet

    verdict = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    if verdict["encoding"] is None:
        raise _not_text(path)
    return verdict["encoding"]


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is a binary file (an image or an archive, say), or text in an unusual "
        f"encoding. If it is text, {_REMEDY}"
    )
