"""The class of each sample of a matrix, from a table, an annotation or a CLS file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ordomics.errors import InputError, OptionError
from ordomics.io.cells import column_texts
from ordomics.io.classes import slip_notes, tidied
from ordomics.io.files import split_lines
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.samples import (
    SamplesLike,
    SampleTable,
    annotation_table,
    join_by_name,
    join_by_position,
    join_file,
    required_heading,
)
from ordomics.io.side_table import frame_table, is_keyed, keyed_table, read_side_file
from ordomics.notes import Note
from ordomics.options import option

LabelsLike: TypeAlias = SamplesLike | Mapping[Any, Any] | Sequence[Any]

_LABEL = "label"
_SYNONYMS = {"labels", "class", "group", "condition", "phenotype", "diagnosis"}
_IN_MEMORY = "The table of labels"

_CLS_START = re.compile(r"\s*([0-9]+[ \t]+[0-9]+[ \t]+1|#numeric)[ \t]*([\r\n]|\Z)")


@dataclass(frozen=True)
class Labels:
    """The class of each sample of a matrix, as `read_labels` returns it.

    Attributes
    ----------
    values : tuple of str
        One label for each column of the matrix. It is empty for a sample with no label.
    annotations : mapping of str to tuple of str
        The other columns of the table that held the labels, in the same order.
    source : Source or None
        The file of labels, if there was one besides the matrix.
    notes : tuple of str
        Sentences on how the labels were found and joined.
    """

    values: tuple[str, ...]
    annotations: Annotations
    source: Source | None
    notes: tuple[Note, ...]


def read_labels(
    matrix: Matrix,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
) -> Labels:
    """Give each sample of a matrix its label.

    Parameters
    ----------
    matrix : Matrix
        Its columns are the samples.
    labels : path, DataFrame, Series, mapping or sequence, optional
        A table with the columns ``sample`` and ``label``, a Series or a mapping, which are joined
        by name; or a CLS file or a sequence, in the matrix's order.
    label_column : str, optional
        The column of `labels` to use in place of ``label``. Without `labels`, it names one of the
        matrix's sample annotations.

    Returns
    -------
    Labels
        The labels in the matrix's order, with the table's other columns.

    Raises
    ------
    InputError
        The labels are faulty or ambiguous, or do not fit the samples.
    OptionError
        Neither option is given, and the matrix has no annotation named ``label``.

    Examples
    --------
    >>> from ordomics import read_matrix
    >>> read_labels(read_matrix([[1, 2, 3]]), labels={2: "01", 1: None, 0: "None"}).values
    ('None', '', '01')
    """
    if (
        isinstance(labels, str)
        and labels in matrix.sample_annotations
        and not Path(labels).exists()
    ):
        raise InputError(
            f"{quoted(labels)} is a sample annotation, not a file. Name it with "
            f"{option('label_column')}, in place of {option('labels')}."
        )
    if labels is None:
        table, heading = _from_annotations(matrix, label_column)
    else:
        table = _read_table(labels, matrix.columns)
        heading = _usual_heading(table) if label_column is None else label_column
    values, slips = tidied(table.column(heading))
    annotations, respelt = table.annotations(but=heading)
    if not any(values):
        raise InputError(
            f"{table.origin} gives no sample a label under {quoted(heading)}. Fill the column in."
        )
    notes = [*table.notes, *slip_notes(heading, slips), *respelt]
    if label_column is None and heading != _LABEL:
        notes.append(Note("label_column", f"The labels are those under {quoted(heading)}."))
    if unlabelled := [
        name for name, value in zip(matrix.columns, values, strict=True) if not value
    ]:
        notes.append(Note("unlabelled_samples", f"Samples with no label: {listed(unlabelled)}."))
    return Labels(values, annotations, table.source, tuple(notes))


def _from_annotations(matrix: Matrix, heading: str | None) -> tuple[SampleTable, str]:
    if heading is None and _LABEL not in matrix.sample_annotations:
        known = listed(list(matrix.sample_annotations))
        raise OptionError(
            f"The samples' labels are needed. Name a file of them with {option('labels')}, or a "
            f"sample annotation with {option('label_column')}."
            + (f" The matrix has {known}." if known else "")
        )
    heading = required_heading(matrix, _LABEL if heading is None else heading, "labels")
    return annotation_table(matrix), heading


def _read_table(labels: Any, samples: Sequence[str]) -> SampleTable:
    if isinstance(labels, str | PathLike):
        return _read_file(Path(labels).expanduser(), samples)
    if is_keyed(labels):
        return join_by_name(keyed_table(labels, ["sample", _LABEL], _IN_MEMORY), samples)
    if hasattr(labels, "columns"):
        return join_by_name(frame_table(labels, _IN_MEMORY), samples)
    return join_by_position({_LABEL: _sequence_texts(labels)}, samples, "The list of labels")


def _read_file(path: Path, samples: Sequence[str]) -> SampleTable:
    file = read_side_file(path, set(samples))
    if not (isinstance(file.content, str) and _is_cls(file.content)):
        return join_file(file, samples)
    columns, notes = _parse_cls(file.content, file.origin)
    text = "A CLS file names no samples, so it was joined by position."
    return replace(
        join_by_position(columns, samples, file.origin),
        source=replace(file.source, format="CLS"),
        notes=(*file.notes, Note("joined_by_position", text), *notes),
    )


def _sequence_texts(labels: Any) -> tuple[str, ...]:
    import pandas as pd

    if isinstance(labels, Iterable) and not isinstance(labels, Set):
        cells = list(labels)
        if all(map(pd.api.types.is_scalar, cells)):
            return column_texts(pd.Series(cells, dtype=object))
    raise InputError(
        "The labels must be a path, a DataFrame, a Series, a mapping or a sequence with one label "
        f"for each sample. This {type(labels).__name__} is none of them."
    )


def _usual_heading(table: SampleTable) -> str:
    """The column headed "label", or else the only other one, if its heading means as much."""
    headings = list(table.annotations()[0])
    if any(heading.casefold() == _LABEL for heading in table.headings):
        return _LABEL
    if len(headings) == 1 and headings[0].casefold() in _SYNONYMS:
        return headings[0]
    raise InputError(
        f"{table.origin} has no column headed 'label'. Beside the samples' names it has "
        f"{listed(headings) or 'nothing'}. Head the labels with 'label', or name their column "
        f"with {option('label_column')}."
    )


class _Classes(NamedTuple):
    """The content of a CLS file, in which GSEA and GenePattern list labels by position."""

    columns: dict[str, list[str]]
    """The classes under "label", or each of several numeric profiles under its name."""
    notes: list[Note]


def _is_cls(text: str) -> bool:
    return _CLS_START.match(text) is not None


def _parse_cls(text: str, origin: str) -> _Classes:
    first, *lines = filter(None, map(str.strip, split_lines(text)))
    if first == "#numeric":
        return _parse_profiles(lines, origin)
    if len(lines) < 2 or not lines[0].startswith("#"):
        raise InputError(
            f"{origin} starts like a CLS file, but lacks its line of class names ('# ALL AML') or "
            "the line of labels below that. Check that it is complete."
        )
    names = _fields(lines[0][1:])
    labels = [label for line in lines[1:] for label in _fields(line)]
    n_samples, n_classes, _ = first.split()
    if [n_samples.lstrip("0"), n_classes.lstrip("0")] != [str(len(labels)), str(len(set(names)))]:
        raise InputError(
            f"{origin} announces {n_samples} samples of {n_classes} classes, but has "
            f"{len(labels):,} labels and names {len(set(names)):,} classes. Check that it is "
            "complete, and that no name holds a space."
        )
    return _name_classes(labels, names, origin)


def _fields(line: str) -> list[str]:
    fields = line.split("\t" if "\t" in line.strip() else None)
    return [field.strip() for field in fields if field.strip()]


def _name_classes(labels: list[str], names: list[str], origin: str) -> _Classes:
    used = list(dict.fromkeys(labels))
    if set(used) <= set(names):
        return _Classes({"label": labels}, [])
    # GenePattern gives the first name to 0, and GSEA gives it to the label that comes first.
    numbers = list(map(str, range(len(names) + 1)))
    if len(used) <= len(names) and used in (numbers[: len(used)], numbers[1:]):
        meaning = dict(zip(used, names, strict=False))
        key = ", ".join(f"{number} is {quoted(name)}" for number, name in meaning.items())
        note = Note("class_numbers", f"In {origin}, {key}.")
        return _Classes({"label": [meaning[label] for label in labels]}, [note])
    raise InputError(
        f"{origin} names the classes {listed(names)}, but its labels are {listed(used)}, in "
        "that order, so it is in doubt which label is which class. "
        "Write the classes' names in the line of labels."
    )


def _parse_profiles(lines: list[str], origin: str) -> _Classes:
    if not (lines and lines[0].startswith("#")):
        raise InputError(
            f"{origin} is a numeric CLS file, but has no '#name' line below '#numeric'. "
            "Put one above each line of numbers."
        )
    names: list[str] = []
    profiles: list[list[str]] = []
    for line in lines:
        if line.startswith("#"):
            names.append(line[1:].strip())
            profiles.append([])
        else:
            profiles[-1] += line.split()
    text = f"{origin} is a numeric CLS file. Each distinct number in it is a class of its own."
    note = Note("numeric_labels", text)
    headings = tell_apart(names) if len(names) > 1 else ("label",)
    return _Classes(dict(zip(headings, profiles, strict=True)), [note])
