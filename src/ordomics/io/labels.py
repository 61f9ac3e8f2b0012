"""The class of each sample of a matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from ordomics.errors import InputError, OptionError
from ordomics.io.cls import is_cls, parse_cls
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.names import listed, quoted
from ordomics.io.samples import (
    SamplesLike,
    SampleTable,
    annotation_table,
    join_by_name,
    join_by_position,
    join_file,
)
from ordomics.io.side_table import frame_table, is_keyed, keyed_table, read_side_file
from ordomics.io.spelling import column_texts

LabelsLike: TypeAlias = SamplesLike | Mapping[Any, Any] | Sequence[Any]

_LABEL = "label"
_SYNONYMS = {"labels", "class", "group", "condition", "phenotype", "diagnosis"}
_IN_MEMORY = "The table of labels"


@dataclass(frozen=True)
class Labels:
    values: tuple[str, ...]
    """One for each column of the matrix. Empty for a sample with no label."""
    annotations: Annotations
    """The other columns of the table that held the labels, in the same order."""
    source: Source | None
    """The file of labels, if there was one besides the matrix."""
    notes: tuple[str, ...]


def read_labels(
    matrix: Matrix,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
) -> Labels:
    """Give each sample of a matrix its label.

    Args:
        matrix: Its columns are the samples.
        labels: A table with the columns `sample` and `label` (a path or a DataFrame), a Series or
            a mapping, all joined by name; or a CLS file or a sequence, in the matrix's order.
        label_column: The column of `labels` to use in place of `label`. Without `labels`, one of
            the matrix's sample annotations.

    Raises:
        InputError: The labels are faulty or ambiguous, or do not fit the samples.
        OptionError: Neither option is given, and the matrix has no annotation named `label`.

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
            f"{quoted(labels)} is a sample annotation, not a file. Name it with --label-column "
            "(label_column in Python), in place of --labels."
        )
    if labels is None:
        table, heading = _from_annotations(matrix, label_column)
    else:
        table = _read_table(labels, matrix.columns)
        heading = _usual_heading(table) if label_column is None else label_column
    values = table.classes(heading)
    if not any(values):
        raise InputError(
            f"{table.origin} gives no sample a label under {quoted(heading)}. Fill the column in."
        )
    notes = list(table.notes)
    if label_column is None and heading != _LABEL:
        notes.append(f"The labels are those under {quoted(heading)}.")
    if unlabelled := [
        name for name, value in zip(matrix.columns, values, strict=True) if not value
    ]:
        notes.append(f"Samples with no label: {listed(unlabelled)}.")
    return Labels(values, table.annotations(but=heading), table.source, tuple(notes))


def _from_annotations(matrix: Matrix, heading: str | None) -> tuple[SampleTable, str]:
    if heading is None and _LABEL not in matrix.sample_annotations:
        known = listed(list(matrix.sample_annotations))
        raise OptionError(
            "The samples' labels are needed. Name a file of them with --labels, or a sample "
            "annotation with --label-column." + (f" The matrix has {known}." if known else "")
        )
    heading = _LABEL if heading is None else heading
    return annotation_table(matrix, heading, "--labels"), heading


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
    if not (isinstance(file.content, str) and is_cls(file.content)):
        return join_file(file, samples)
    columns, notes = parse_cls(file.content, file.origin)
    return replace(
        join_by_position(columns, samples, file.origin),
        source=replace(file.source, format="CLS"),
        notes=(*file.notes, "A CLS file names no samples, so it was joined by position.", *notes),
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
    headings = list(table.annotations())
    if any(heading.casefold() == _LABEL for heading in table.headings):
        return _LABEL
    if len(headings) == 1 and headings[0].casefold() in _SYNONYMS:
        return headings[0]
    raise InputError(
        f"{table.origin} has no column headed 'label'. Beside the samples' names it has "
        f"{listed(headings) or 'nothing'}. Head the labels with 'label', or name their column "
        "with --label-column."
    )
