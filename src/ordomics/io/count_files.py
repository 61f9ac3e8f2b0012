"""A folder with one file of counts for each sample, joined by id."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.delimited import open_delimited
from ordomics.io.files import open_text, read_blocks, reading, split_lines
from ordomics.io.formats import FORMATS, STRANDS, formats_with
from ordomics.io.headings import Heading, key_of, phrases
from ordomics.io.limits import check_shape
from ordomics.io.memory import MemoryReader
from ordomics.io.names import listed, quoted, series_of, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table
from ordomics.io.text_table import HEAD_LINES, Row, split_rows
from ordomics.notes import Note
from ordomics.options import option

_ONE_STRAND = 0.8
"""A stranded library has at least this share of its reads on one strand, and others have half."""
_ENDINGS = sorted(phrases("_", "count counts htseq htseqcount featurecounts raw gene"))
_OTHER_FILES = phrases(
    ".", "bam bai sam cram fq fastq bw log out err summary json html pdf png zip"
)
_SCALED = phrases("fpkm rpkm tpm cpm normalized normalised normcounts")


def joined_counts(folder: Path, options: ReadOptions) -> tuple[MemoryReader, list[Path]]:
    """The reader of the joined counts, and the files that hold them."""
    files, ending, passed = _count_files(folder)
    first = _read(files[0], options)
    check_shape(str(folder), len(first.rows), len(files))
    row_of = {name: row for row, name in enumerate(tell_apart(first.rows))}
    values = np.empty((len(first.columns), len(row_of), len(files)))
    for column, path in enumerate(files):
        table = _read(path, options) if column else first
        ids = tell_apart(table.rows)
        if (odd := row_of.keys() ^ set(ids)) or len(table.columns) != len(first.columns):
            raise InputError(
                f"{path} and {files[0]} differ in their "
                f"{f'ids, such as {listed(sorted(odd)[:3])}' if odd else 'columns'}. Check that "
                "neither is cut short, and that both were counted alike, with one annotation."
            )
        values[:, [row_of[name] for name in ids], column] = table.values.T
    # A gene's name is the same in each file, but its TPM is one sample's.
    own, last = first.row_annotations, table.row_annotations
    shared = {name: own[name] for name in own if sorted(own[name]) == sorted(last.get(name, ()))}
    chosen = _strand(values) if len(values) > 1 else 0
    names = _sample_names(folder, files, ending)
    text = (
        f"The samples' files ({len(files):,}) were joined by id, such as {quoted(files[0].name)} "
        f"for {quoted(names[0])}."
    )
    if options.columns or any(each.measures and each.name == first.format for each in FORMATS):
        text += f" The values are those of {quoted(first.columns[chosen])}."
    notes = [Note("files_joined", text), *(e for e in first.notes if e.code == "rows_set_aside")]
    if passed:
        text = f"These were passed over: {listed([path.name for path in passed])}."
        notes.append(Note("files_skipped", text))
    reader = MemoryReader(
        str(folder),
        values[chosen],
        first.rows,
        names,
        row_annotations=shared,
        notes=notes,
        format=f"{first.format} files",
    )
    return reader, files


def _count_files(folder: Path) -> tuple[list[Path], str, list[Path]]:
    """The files, the ending that their program gives them, and what was passed over."""
    # A folder with run.json is a result of ours.
    inner = [
        e for e in sorted(folder.glob("[!.]*")) if e.is_dir() and not (e / "run.json").exists()
    ]
    paths = [path for each in (folder, *inner) for path in sorted(each.glob("[!.]*"))]
    # A file that was unpacked beside its gzip is the same sample.
    paths = [e for e in paths if e.is_file() and not (e.suffix == ".gz" and _plain(e).exists())]
    endings = (ending for each in FORMATS for ending in each.files)
    named = {end: [path for path in paths if _plain(path).name.endswith(end)] for end in endings}
    ending = max(named, key=lambda each: len(named[each]))
    if files := named[ending]:
        passed = [each for each in inner if files[0].parent != folder]
    else:
        passed = [path for path in paths if _plain(path).suffix.lower() not in _OTHER_FILES]
        files, ending = [path for path in passed if _has_counts(path, passed)], ""
        counted = [e for e in files if _SCALED.isdisjoint(Heading.of(e.name).measure.split())]
        files = counted or files
    if len(files) < 2 and not ending:
        raise InputError(
            f"{folder} is a folder, with no 10x matrix and no file of counts for each sample. "
            "Name the file that holds the table."
        )
    used = {*files, *(path.parent for path in files)}
    passed, series = [e for e in passed if e not in used], {series_of(e.name) for e in used}
    for path in passed:
        # Reading it again raises the error of a damaged file.
        is_alike = path.is_file() and path.suffixes[-2:] == files[0].suffixes[-2:]
        is_empty = is_alike and not _first_rows(path) and not path.stat().st_size
        if is_empty or series_of(path.name) in series:
            raise InputError(
                f"{path} is named like the samples, but is empty or holds no counts, as after a "
                "run that failed. Count it again, or move it out."
            )
    return files, ending, passed


def _plain(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz"))


def _first_rows(path: Path, encoding: str | None = None) -> list[Row]:
    with reading(path), open_text(path, encoding) as text:
        lines = split_lines(next(read_blocks(text, path), ""))[:HEAD_LINES]
    rows = split_rows("".join(lines), str(path))
    return [row for row in rows if row.cells[1:] and row.filled and not row.is_comment]


def _has_counts(path: Path, among: list[Path]) -> bool:
    """A sample sheet may end in numbers too, but it lists the files' names."""
    try:
        rows = _first_rows(path)[1:]
    except InputError:  # The caller names what is passed over.
        return False
    starts = tuple(
        cell for row in rows[:1] for cell in row.filled if cell[1:] and not is_number(cell)
    )
    is_sheet = any(other.name.startswith(starts) for other in among if other != path)
    return not is_sheet and 2 * sum(is_number(row.filled[-1]) for row in rows) > len(rows)


def _read(path: Path, options: ReadOptions) -> Table:
    """One sample's counts, or STAR's three columns of them."""
    top = next(iter(_first_rows(path, options.encoding)), Row(0, ["", "x"]))
    header = not is_number(top.filled[-1]) if options.header is None else options.header
    own = replace(options, header=header, ids=True, ignore_columns=(), samples_in_rows=False)
    with reading(path), open_delimited(path, own) as reader:
        headings = {key_of(name): name for name in reader.preview().columns}
        measures = next((e.measures for e in formats_with(headings) if e.measures), "")
        keys = measures.split()[: 3 if measures.startswith(STRANDS) else 1]
        chosen = options.columns or [headings[key] for key in keys]
        table = reader.read(replace(own, columns=chosen), ())
    if len(table.columns) > (1 if options.columns else max(len(keys), 1)):
        raise InputError(
            f"{path} has several columns of values, {listed(table.columns)}, where each file of a "
            f"folder is one sample. Choose one with {option('columns')}, or move the file out. If "
            "it is the whole matrix, name it in place of the folder."
        )
    return table


def _strand(values: np.ndarray) -> int:
    """STAR counts the reads of both strands, and of each. The first suits any library."""
    totals = np.nansum(values[1:], axis=1)
    is_own = (totals > _ONE_STRAND * totals.sum(axis=0)).all(axis=1)
    return 1 + int(is_own.argmax()) if is_own.any() else 0


def _sample_names(folder: Path, files: list[Path], ending: str) -> list[str]:
    """The files' names without what they all end in, or else those of their folders."""
    names = [_plain(path).name.removesuffix(ending or _plain(path).suffix) for path in files]
    shared = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    names = [name.removesuffix("".join(shared.partition(".")[1:])).rstrip("._-") for name in names]
    while more := next((e for e in _ENDINGS if all(n.lower().endswith(e) for n in names)), ""):
        names = [name[: -len(more)].rstrip("._-") for name in names]
    if all(names) and len(set(names)) == len(names):
        return names
    return [
        path.name if path.parent == folder and files[1:] else path.parent.name for path in files
    ]
