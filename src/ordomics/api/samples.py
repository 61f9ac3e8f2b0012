"""Reads a matrix together with its samples' labels."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ordomics.api.job import take_settings
from ordomics.errors import InputError, OptionError
from ordomics.io.labels import Labels, LabelsLike, read_labels
from ordomics.io.matrix import Matrix, Source
from ordomics.io.probes import merge_repeats
from ordomics.io.read import MatrixLike, read_matrix
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.prepare.steps import prepare


class Samples(NamedTuple):
    matrix: Matrix
    labels: Labels | None
    normalize: Normalize
    """Not yet applied: a model must normalise each sample alone."""
    sources: list[Source | None]
    notes: list[str]


def read_samples(
    data: MatrixLike,
    options: dict[str, Any],
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    groups: str | None = None,
    need_labels: bool = False,
    usual_label: str | None = None,
) -> Samples:
    """``options`` are those of reading and preparing.

    ``groups`` names a column to set aside. So does ``usual_label``, which also gives the labels if
    the table has it and no others are named.
    """
    if "top_variable" in options:
        # Genes that were picked on all the samples would carry held-out ones into every fold.
        raise OptionError(
            "a model picks its own genes, inside each fold. Leave top_variable out; train takes "
            "genes, the number to pick."
        )
    options = dict(options)
    preparation = take_settings(options, Preparation)
    own_label = label_column if labels is None else None
    aside = [name for name in (label_column, groups, usual_label) if name]
    matrix = _read(data, options, own_label, aside, own_label or usual_label)
    if (
        labels is None
        and not label_column
        and any(matrix.sample_annotations.get(usual_label or "", ()))
    ):
        label_column = usual_label
    matrix, sources = prepare(merge_repeats(matrix), replace(preparation, normalize="none"))
    found = None
    if need_labels or labels is not None or label_column is not None:
        found = read_labels(matrix, labels=labels, label_column=label_column)
    return Samples(
        matrix,
        found,
        preparation.normalize,
        [matrix.source, *matrix.other_sources, *sources, found.source if found else None],
        [*matrix.notes, *(found.notes if found else ())],
    )


def _read(
    data: MatrixLike,
    options: dict[str, Any],
    label: str | None,
    aside: list[str],
    sought: str | None,
) -> Matrix:
    """A label column means one sample a row, unless the format has annotations of its own."""
    if not options.get("samples_in_rows"):
        try:
            matrix = read_matrix(data, **options)
        except InputError as error:
            if label is None or isinstance(error.__cause__, OSError):
                raise
        else:
            if label is None or matrix.sample_annotations:
                return matrix
    ignored = options.get("ignore_columns", ())
    ignored = [ignored] if isinstance(ignored, str) else list(ignored)
    options = options | {"samples_in_rows": True, "ignore_columns": ignored + aside}
    matrix = _read_rows(data, options, sought)
    # That one of our own names matched no column is nothing to tell.
    notes = [note for note in matrix.notes if ignored or not note.startswith("--ignore-column")]
    return replace(matrix, notes=tuple(notes))


def _read_rows(data: MatrixLike, options: dict[str, Any], label: str | None) -> Matrix:
    """A table that starts with its labels has no names of samples."""
    try:
        matrix = read_matrix(data, **options)
    except InputError:
        if unnamed := _read_unnamed(data, options, label):
            return unnamed
        raise
    if label in matrix.sample_annotations:
        return matrix
    return _read_unnamed(data, options, label) or matrix


def _read_unnamed(data: MatrixLike, options: dict[str, Any], label: str | None) -> Matrix | None:
    options = options | {"ids": False}
    with suppress(InputError):
        if label and label in (matrix := read_matrix(data, **options)).sample_annotations:
            return matrix
    return None
