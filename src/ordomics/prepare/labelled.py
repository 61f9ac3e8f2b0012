"""Reads a matrix together with its samples' labels."""

import glob
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ordomics.errors import InputError, OptionError, OrdomicsError
from ordomics.io.labels import Labels, LabelsLike, read_labels
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.probes import merge_repeats
from ordomics.io.read import MatrixLike, read_matrix
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.prepare.steps import prepare

# Never features: as numbers, they follow the classes in any table that is sorted by class.
_ID_HEADINGS = ["sample", "sample_id", "sample id", "sampleid", "id"]
_UNMATCHED = "--ignore-column matched no column of values"


class Samples(NamedTuple):
    matrix: Matrix
    labels: Labels | None
    normalize: Normalize
    """Not yet applied: a model must normalise each sample alone."""
    sources: list[Source | None]
    notes: list[str]


def read_samples(
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    groups: str | None = None,
    need_labels: bool = False,
    usual_label: str | None = None,
    features: Collection[str] | None = None,
) -> Samples:
    """Read, merge repeated genes, average replicates and join the labels.

    ``groups`` names a column to set aside. So does ``usual_label``, which also gives the labels if
    the table has it and no others are named. ``features`` are the genes of a model that was trained
    with one sample a row: the table is read in the orientation in which more of them are features,
    and with genes in rows its usual label is "label".
    """
    if features is not None and not reading.samples_in_rows:
        in_rows = replace(reading, samples_in_rows=True)
        across, down = (
            _features(data, each, preparation, label_column, usual_label)
            for each in (in_rows, reading)
        )
        if not down or len(across & set(features)) >= max(len(down & set(features)), 1):
            reading = in_rows
        else:
            usual_label = "label"
    if preparation.top_variable is not None:
        # Genes that were picked on all the samples would carry held-out ones into every fold.
        raise OptionError(
            "a model picks its own genes, inside each fold. Leave top_variable out; train takes "
            "genes, the number to pick."
        )
    options = vars(reading)
    own_label = label_column if labels is None else None
    aside = [name for name in (label_column, groups, usual_label) if name]
    sought = [name for name in (own_label or usual_label, groups) if name]
    matrix = _read(data, options, own_label, aside, sought)
    if (
        labels is None
        and not label_column
        and any(column_of(matrix.sample_annotations, usual_label))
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


def _features(
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    groups: str | None,
    usual_label: str | None,
) -> set[str]:
    with suppress(OrdomicsError):
        samples = read_samples(data, reading, preparation, groups=groups, usual_label=usual_label)
        return set(samples.matrix.rows)
    return set()


def column_of(annotations: Annotations, heading: str | None) -> tuple[str, ...]:
    """The cells under a heading, whose case matters only if it must. Empty if there is none."""
    if heading is None:
        return ()
    alike = (cells for name, cells in annotations.items() if name.casefold() == heading.casefold())
    return annotations.get(heading) or next(alike, ())


def _read(
    data: MatrixLike,
    options: dict[str, Any],
    label: str | None,
    aside: list[str],
    sought: list[str],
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
    own = [_in_any_case(name) for name in dict.fromkeys([*aside, "label", *_ID_HEADINGS])]
    options = options | {"samples_in_rows": True, "ignore_columns": ignored + own}
    matrix = _read_rows(data, options, sought)
    # That one of our own names matched no column is nothing to tell.
    told = "".join(note for note in matrix.notes if note.startswith(_UNMATCHED))
    notes = [note for note in matrix.notes if not note.startswith(_UNMATCHED)]
    if unmatched := [each for each in ignored if quoted(each) in told]:
        notes.append(f"{_UNMATCHED}: {listed(unmatched)}.")
    return replace(matrix, notes=tuple(notes))


def _in_any_case(name: str) -> str:
    """
    >>> _in_any_case("Day*")
    '[dD][aA][yY][*]'
    """
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else glob.escape(c) for c in name)


def _read_rows(data: MatrixLike, options: dict[str, Any], sought: list[str]) -> Matrix:
    """The first column may hold one that is ``sought``, or measurements, in place of names."""
    try:
        matrix = read_matrix(data, **options)
    except InputError:
        unnamed = _read_unnamed(data, options, sought)
        if unnamed is None or _could_be_ids(unnamed.values[0]):
            raise
        return unnamed
    absent = [name for name in sought if not column_of(matrix.sample_annotations, name)]
    return _read_unnamed(data, options, absent) or matrix


def _read_unnamed(data: MatrixLike, options: dict[str, Any], sought: list[str]) -> Matrix | None:
    if sought and not options.get("ids"):
        options = options | {"ids": False}
        with suppress(InputError):
            matrix = read_matrix(data, **options)
            if any(column_of(matrix.sample_annotations, name) for name in sought):
                return _with_names(matrix)
    return None


def _could_be_ids(values: np.ndarray) -> bool:
    return len(set(values)) == len(values) > 1 and bool((values == np.rint(values)).all())


def _with_names(matrix: Matrix) -> Matrix:
    for heading in _ID_HEADINGS:
        names = column_of(matrix.sample_annotations, heading)
        if len(set(names) - {""}) == len(matrix.columns):
            note = f"The samples' names are those under {quoted(heading)}."
            return replace(matrix, columns=names, notes=(*matrix.notes, note))
    return matrix


def split_options(options: dict[str, Any]) -> tuple[ReadOptions, Preparation]:
    preparing = {name: options[name] for name in vars(Preparation()) if name in options}
    reading = {name: value for name, value in options.items() if name not in preparing}
    return ReadOptions(**reading), Preparation(**preparing)
