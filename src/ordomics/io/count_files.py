"""A folder with one file of counts for each sample, joined by id."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.delimited import open_delimited
from ordomics.io.files import open_text, read_blocks, reading, split_lines
from ordomics.io.formats import FORMATS, STRANDS, formats_with
from ordomics.io.headings import key_of, phrases
from ordomics.io.limits import check_shape
from ordomics.io.memory import MemoryReader
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table, row_notes
from ordomics.io.text_table import HEAD_LINES, Row, split_rows
from ordomics.notes import Note
from ordomics.options import option

_ONE_STRAND = 0.8
"""A stranded library has at least this share of its reads on one strand, and others have half."""
_ENDINGS = sorted(phrases("_", "count counts htseq htseqcount featurecounts raw gene"))


def joined_counts(folder: Path, options: ReadOptions) -> tuple[MemoryReader, list[Path]]:
    """The reader of the joined counts, and the files that hold them."""
    files, ending, notes = _count_files(folder)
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
    chosen = _strand(values) if len(values) > 1 else 0
    names = _sample_names(folder, files, ending)
    text = (
        f"{len(files):,} files were joined by id, such as {quoted(files[0].name)} as the sample "
        f"{quoted(names[0])}. The values are those of {quoted(first.columns[chosen])}."
    )
    reader = MemoryReader(
        str(folder),
        values[chosen],
        first.rows,
        names,
        row_annotations=first.row_annotations,
        notes=[Note("files_joined", text), *notes, *row_notes(list(first.column_annotations))],
        format=f"{first.format} files",
    )
    return reader, files


def _count_files(folder: Path) -> tuple[list[Path], str, list[Note]]:
    """Logs and sample sheets lie among them, and each sample may have a folder of its own."""
    paths = sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")])
    # A file that was unpacked beside its gzip is the same sample.
    paths = [e for e in paths if e.is_file() and not (e.suffix == ".gz" and _plain(e).exists())]
    for ending in (ending for each in FORMATS for ending in each.files):
        if files := [path for path in paths if _plain(path).name.endswith(ending)]:
            return files, ending, []
    kinds = defaultdict(list)
    for path in paths:
        kinds[len(path.parts), _plain(path).suffix].append(path)
    for _, kind in sorted(kinds.items(), key=lambda each: (each[0][0], -_size(each[1]))):
        with suppress(InputError):  # They may be alignments, say.
            if not kind[1:] or not _has_counts(max(kind, key=lambda path: _size([path]))):
                continue
            break
    else:
        raise InputError(
            f"{folder} is a folder, with no 10x matrix and no file of counts for each sample. "
            "Name the file that holds the table."
        )
    files = [path for path in kind if not _size([path]) or _has_counts(path)]
    ending = os.path.commonprefix([_plain(path).name[::-1] for path in files])[::-1]  # noqa: RUF071
    skipped = [path.name for path in kind if path not in files]
    note = Note("files_skipped", f"Files that hold no counts were skipped: {listed(skipped)}.")
    return files, ending[ending.find(".") :] if "." in ending else "", [note] * bool(skipped)


def _plain(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz"))


def _size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def _first_rows(path: Path, encoding: str | None = None) -> list[Row]:
    with reading(path), open_text(path, encoding) as text:
        lines = split_lines(next(read_blocks(text, path), ""))[:HEAD_LINES]
    return [
        row for row in split_rows("".join(lines), str(path)) if row.filled and not row.is_comment
    ]


def _has_counts(path: Path) -> bool:
    rows = _first_rows(path)[1:]
    n_counts = sum(len(row.cells) > 1 and is_number(row.filled[-1]) for row in rows)
    return 2 * n_counts > len(rows)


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
    names = [_plain(path).name.removesuffix(ending).rstrip("._-") for path in files]
    while more := next((e for e in _ENDINGS if all(n.lower().endswith(e) for n in names)), ""):
        names = [name[: -len(more)].rstrip("._-") for name in names]
    if all(names) and len(set(names)) == len(names):
        return names
    return [
        path.name if path.parent == folder and files[1:] else path.parent.name for path in files
    ]
