"""Which samples must stay in one fold: a named group's, a patient's, and near copies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io.matrix import Annotations, picked_annotations
from ordomics.io.names import listed, quoted
from ordomics.learn.folds import TrainingSet, usable_folds
from ordomics.learn.recipe import EvaluationOptions
from ordomics.learn.scaling import SampleScaler
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.counts import has_dropouts
from ordomics.prepare.labelled import Samples, named_column
from ordomics.study.columns import Column, is_nested, read_columns
from ordomics.study.options import NONE
from ordomics.study.relatives import (
    copies_in_class,
    hidden_subject,
    hidden_subject_text,
    splits_classes,
)
from ordomics.study.study import batch_columns, leading_subjects, subject_columns

_MAX_FEATURES = 2000
_CHANCE = 0.01


class FoldGroups(NamedTuple):
    """A number for each sample's group, or None if each stands alone."""

    groups: np.ndarray | None
    kinds: list[str]
    """What the groups are made of, such as "patient"."""
    notes: list[Note]


def group_samples(
    known: Samples, kept: np.ndarray, data: TrainingSet, options: EvaluationOptions, seed: int
) -> FoldGroups:
    """``data`` has the samples of ``known`` at the positions ``kept``."""
    annotations = picked_annotations(known.annotations, kept.tolist())
    labels = tuple(data.labels)
    columns = [each for each in read_columns(annotations).values() if each.cells != labels]
    found, kinds, notes, subjects = None, [], [], []
    if options.groups != NONE:
        subjects = subject_columns(columns, are_cells=has_dropouts(known.matrix.data))
        # Columns that cross each other would join all samples into one group.
        subjects = leading_subjects(subjects, data.y)[:1]
    if options.groups not in (None, NONE):
        found, kinds = named_groups(annotations, options.groups, data.samples), [options.groups]
    for kind, groups, fact in _related_samples(subjects, data):
        before = np.arange(len(data.y)) if found is None else found
        if (groups := joined(before, groups)).max() == before.max():
            continue
        if not options.folds or usable_folds(data.y, groups, options.folds, seed):
            found, kinds = groups, [*kinds, kind]
            notes.append(Note("related_samples", f"{fact} They were kept in one fold."))
        elif options.groups is not None:
            text = (
                f"{fact} No folds keep them whole with {option('groups', options.groups)}, so they "
                "were split, which flatters the scores."
            )
            notes.append(Note("related_samples_split", text))
        else:
            raise InputError(
                f"the samples cannot be split fairly. {fact} They must stay in one fold, and then "
                f"some fold trains on under two samples of a class. Use more {option('folds')}, "
                f"name other {option('groups')} or {option('groups', NONE)}, or train without "
                f"evaluating with {option('folds', 0)}."
            )
    if options.groups is None and options.folds:
        _ask_about_subjects(columns, data, np.arange(len(data.y)) if found is None else found)
    return FoldGroups(found, kinds, notes)


def _ask_about_subjects(columns: Sequence[Column], data: TrainingSet, units: np.ndarray) -> None:
    """A model that tells batches apart would seem to tell the classes apart."""

    def profiles(samples: np.ndarray) -> Floats:
        return SampleScaler().fit_transform(
            data.X[samples][:, :: -(-data.X.shape[1] // _MAX_FEATURES)]
        )

    independent = f"To take the samples as independent, give {option('groups', NONE)}."
    if heading := hidden_subject(columns, data.y, units, profiles):
        raise InputError(
            f"{hidden_subject_text(heading, 'classes')} To test the model on each in turn as a new "
            f"one, give {option('groups', heading)}. {independent}"
        )
    for batch in batch_columns(columns):
        if is_nested(batch.own_codes, data.y) and not splits_classes(batch.own_codes, data.y):
            raise InputError(
                f"no {quoted(batch.heading)} holds two classes, and some class has only one, so no "
                f"score could tell that class from its {quoted(batch.heading)}. {independent}"
            )


def named_groups(columns: Annotations, heading: str, samples: Sequence[str]) -> np.ndarray:
    cells = named_column(columns, heading)
    if not cells:
        raise InputError(
            f"{option('groups')} names {quoted(heading)}, which is no column of the labels or the "
            f"matrix. They have {listed(list(columns)) or 'no other'}."
        )
    if blank := [name for name, cell in zip(samples, cells, strict=True) if not cell.strip()]:
        raise InputError(f"these samples have no {quoted(heading)}: {listed(blank)}. Fill it in.")
    return Column(heading, cells).own_codes


def _related_samples(
    subjects: Sequence[Column], data: TrainingSet
) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each kind of relation that the user need not name, its groups, and a sentence on it."""
    for each in subjects:
        yield each.heading, each.own_codes, f"Some samples share their {quoted(each.heading)}."
    copies = near_copies(data.X, data.y)
    pairs = [f"{data.samples[a]} ~ {data.samples[b]}" for b, a in enumerate(copies) if a != b]
    yield "set of near copies", copies, f"Some samples are near copies: {listed(pairs)}."


def joined(*groupings: np.ndarray) -> np.ndarray:
    """The smallest groups that keep every group of each grouping whole."""
    firsts = [np.unique(each, return_index=True, return_inverse=True)[1:] for each in groupings]
    size, links = len(groupings[0]), np.concatenate([first[own] for first, own in firsts])
    edges = np.ones(len(links)), (np.tile(np.arange(size), len(groupings)), links)
    return connected_components(coo_array(edges, shape=(size, size)), directed=False)[1]


def near_copies(X: Floats, y: np.ndarray) -> np.ndarray:
    """For each sample, the first of its near copies, or itself. ``X`` has samples in rows."""
    cells = SampleScaler().fit_transform(X[:, :: -(-X.shape[1] // _MAX_FEATURES)])
    spreads = cells.std(axis=0)
    cells = (cells - cells.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    groups = np.arange(len(y))
    for label in np.unique(y):
        own = np.flatnonzero(y == label)
        groups[own] = own[copies_in_class(cells[own], _CHANCE / len(y))]
    return groups
