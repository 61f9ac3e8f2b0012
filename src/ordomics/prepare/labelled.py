"""A matrix together with its samples' labels, for training, prediction and clustering."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordomics.errors import InputError
from ordomics.io.cells import cell_text, is_value
from ordomics.io.classes import find_heading
from ordomics.io.headings import is_id_heading
from ordomics.io.id_map import merge_repeats, read_id_map
from ordomics.io.labels import Labels, LabelsLike, read_labels
from ordomics.io.matrix import Annotations, Matrix, Source
from ordomics.io.names import join_ids, listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike, OpenTable, load_matrix, open_table
from ordomics.io.table import Preview, ambiguous_ids
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.bookkeeping import without_bookkeeping
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import prepare

# These are never features: as numbers, they follow the classes in a table that is sorted by class.
_ID_HEADINGS = ["sample", "sample_id", "sample id", "sampleid", "id"]
_LABEL = "label"


class Samples(NamedTuple):
    """Samples with their labels, and the files and notes for the record of a run."""

    matrix: Matrix
    labels: Labels | None
    sources: list[Source | None]
    notes: list[Note]

    @property
    def annotations(self) -> Annotations:
        """Those of the matrix, and the other columns of the table of labels."""
        own = self.labels.annotations if self.labels else {}
        return {**self.matrix.sample_annotations, **own}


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
    targets: Collection[str] = (),
) -> Samples:
    """Read once, merge repeated genes, average replicates and join the labels.

    The values are not normalised here, because a model must normalise each sample alone.

    With ``need_labels`` the samples are for training, and ids, doses and the like are no features.
    ``groups`` and ``targets`` name columns to set aside. So does ``usual_label``, which also gives
    the labels if the table has it and no others are named.
    ``features`` are the genes of a model that was trained
    with one sample a row: the table is read in the orientation in which more of them are features,
    and with genes in rows its usual label is "label".
    """
    own_label = label_column if labels is None else None
    if isinstance(data, Matrix):
        matrix = load_matrix(data, reading)
    else:
        with open_table(data, reading) as table:
            preview = table.reader.preview()
            if (
                reading.samples_in_rows
                or _has_label_column(preview, own_label)
                or _has_feature_columns(preview, features, usual_label, reading)
            ):
                aside = [name for name in (label_column, groups, usual_label, *targets) if name]
                sought = [name for name in (own_label or usual_label, groups, *targets) if name]
                matrix = _read_sample_rows(table, preview, reading, aside, sought)
            else:
                matrix = table.read(reading)
        if features is not None and not matrix.samples_in_rows:
            usual_label = _LABEL
    if (
        labels is None
        and not label_column
        and any(column_of(matrix.sample_annotations, usual_label))
    ):
        label_column = usual_label
    unscaled = replace(preparation, normalize="none", uses_annotations=True)
    matrix, sources = prepare(merge_repeats(matrix), unscaled)
    found = None
    if need_labels or labels is not None or label_column is not None:
        found = read_labels(matrix, labels=labels, label_column=label_column)
        if need_labels and matrix.samples_in_rows:
            matrix = without_bookkeeping(matrix, found.values, kept=reading.columns)
    return Samples(
        matrix,
        found,
        [matrix.source, *matrix.other_sources, *sources, found.source if found else None],
        [*matrix.notes, *(found.notes if found else ())],
    )


def with_genes_of(known: Samples, target: MatrixLike, reading: ReadOptions) -> Samples:
    """Only the genes that another matrix has too. Its ids may need the same id map, or none."""
    matrix, rows = known.matrix, list[int]()
    for id_map in [None] if reading.id_map is None else [None, reading.id_map]:
        options = ReadOptions(id_map=id_map)
        other = read_samples(target, options, Preparation(), features=matrix.rows)
        names = {*other.matrix.rows, *join_ids(matrix.rows, other.matrix.rows)}
        if rows := [row for row, name in enumerate(matrix.rows) if name in names]:
            break
    if not rows:
        raise InputError(
            f"the matrix of {option('genes_of')} has none of the training genes. Its ids are like "
            f"{listed(other.matrix.rows)}, and theirs like {listed(matrix.rows)}. Translate them "
            f"with {option('id_map')}."
        )
    text = f"Of {len(matrix.rows):,} genes, the {len(rows):,} that the other matrix has were kept."
    note = Note("shared_genes", text)
    return known._replace(
        matrix=matrix.with_rows(rows),
        sources=[*known.sources, other.matrix.source],
        notes=[*known.notes, note],
    )


def column_of(annotations: Annotations, heading: str | None) -> tuple[str, ...]:
    """The cells under a heading, whose case matters only if it must. Empty if there is none."""
    if heading is None:
        return ()
    alike = (cells for name, cells in annotations.items() if name.casefold() == heading.casefold())
    return annotations.get(heading) or next(alike, ())


def named_column(annotations: Annotations, name: str) -> tuple[str, ...]:
    """The column that an option names. Empty if there is none."""
    return annotations.get(find_heading(annotations, name) or "", ())


def _is_among(names: Iterable[str | None], headings: Iterable[str]) -> bool:
    """Whether any of the names is one of the headings, in any case."""
    return not {name.casefold() for name in names if name}.isdisjoint(map(str.casefold, headings))


def _has_label_column(preview: Preview, label: str | None) -> bool:
    """A column of labels means one sample a row, unless the samples have that annotation anyway."""
    if label is None or _is_among([label], preview.sample_annotations):
        return False
    # With a mistyped name, the usual heading lets the message list what the table has.
    return _is_among([label, _LABEL], preview.columns)


def _has_feature_columns(
    preview: Preview, features: Collection[str] | None, label: str | None, reading: ReadOptions
) -> bool:
    """Whether a model's features head the columns, rather than name the rows."""
    if features is None:
        return False
    known = set(features)
    if reading.id_map is not None:
        id_map = read_id_map(reading.id_map, {*preview.columns, *preview.rows})
        known = {probe for probe, genes in id_map.genes.items() if not known.isdisjoint(genes)}
    n_columns, n_rows = (
        len(known.intersection(names)) + len(join_ids(names, known))
        for names in (preview.columns, preview.rows)
    )
    if n_columns or n_rows:
        return n_columns >= n_rows
    return _has_label_column(preview, label)


def _read_sample_rows(
    table: OpenTable, preview: Preview, reading: ReadOptions, aside: list[str], sought: list[str]
) -> Matrix:
    """The first column may hold one that is ``sought``, or measurements, in place of names."""
    reading = replace(reading, samples_in_rows=True)
    aside, heading = [*aside, _LABEL, *_ID_HEADINGS], preview.first_heading
    if reading.ids is not None or not _is_among(sought, preview.columns):
        return table.read(reading, aside)
    is_sought = _is_among(sought, [heading])
    holds_numbers = 2 * sum(map(is_value, preview.rows)) > len(preview.rows)
    if not is_sought and (is_id_heading(heading) or not holds_numbers):
        return table.read(reading, aside)
    matrix = table.read(replace(reading, ids=False), aside)
    if not is_sought and _could_be_ids(first := matrix.values[0]):
        raise ambiguous_ids(str(table.path), heading, list(map(cell_text, first)))
    return _with_names(matrix)


def _could_be_ids(values: np.ndarray) -> bool:
    return len(set(values)) == len(values) > 1 and bool((values == np.rint(values)).all())


def _with_names(matrix: Matrix) -> Matrix:
    for heading in _ID_HEADINGS:
        names = column_of(matrix.sample_annotations, heading)
        if len(set(names) - {""}) == len(matrix.columns):
            note = Note("sample_names", f"The samples' names are those under {quoted(heading)}.")
            return replace(matrix, columns=names, notes=(*matrix.notes, note))
    return matrix
