"""From a matrix and its study to the units that a test between groups may take as independent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Ints, dense
from ordomics.errors import InputError, OrdomicsError
from ordomics.groups.design import Design, check_size, checked, make_strata, natural_order
from ordomics.groups.scale import are_given_counts
from ordomics.io.headings import names_code
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.options import option
from ordomics.prepare.counts import has_dropouts, judge_counts
from ordomics.prepare.samples import merged_samples, with_value
from ordomics.prepare.settings import Normalize
from ordomics.study.columns import Column, combined, is_nested
from ordomics.study.covariates import split_units
from ordomics.study.options import NONE, SLOPE, StudyOptions
from ordomics.study.relatives import hidden_subject, hidden_subject_text, splits_classes
from ordomics.study.study import SUBJECT, Study, independent_cells_note, is_many

_MAX_UNITS_FOR_HINT = 48


class Experiment(NamedTuple):
    """A matrix with a column for each unit, and what is known of those."""

    matrix: Matrix
    design: Design
    is_summed: bool
    options: StudyOptions
    """The study's options, as far as they still apply to the units."""


def read_experiment(
    matrix: Matrix,
    group_by: str,
    options: StudyOptions,
    normalize: Normalize,
    listed_order: Sequence[str] = (),
) -> Experiment:
    """``listed_order`` has the groups as the sample sheet lists them."""
    study, matrix = _usable_samples(matrix, group_by, options)
    compared = study.column(group_by)
    in_order = dict.fromkeys([*listed_order, *compared.cells])
    names = natural_order([name for name in in_order if name in compared.levels])
    design, units = _design(study, compared, names)
    subject = study.columns.get(design.subject or "")
    if options.subject is None:
        _ask_about_subjects(matrix, study, compared, subject)

    notes = study.covariate_notes(
        [e for e in design.covariates if study.role(e.heading) != SUBJECT]
    )
    blocks = {each.heading for each in design.covariates}
    notes += [
        study.subject_note(each)
        for each in study.subjects
        if each is subject or (each.heading in blocks and not is_many(each))
    ]
    if study.are_cells and subject is None and options.subject is None:
        notes.append(independent_cells_note())
    matrix, is_summed = matrix.with_notes(*notes), False
    if subject is not None and len(design.groups) < len(units):
        is_summed = are_given_counts(matrix.data, normalize) or judge_counts(matrix.data).is_counts
        if study.are_cells and not is_summed:
            raise InputError(
                f"the cells of each {quoted(subject.heading)} must be summed, which needs their "
                f"raw counts. Name those with {option('layer')}, such as 'counts' or 'raw'. To "
                f"compare the means of these values instead, give {option('average_by')} a column "
                "that names each sample."
            )
        matrix = _merged(matrix, study, units, design, summed=is_summed)
    return Experiment(matrix, design, is_summed, _for_units(options, matrix, design))


def _usable_samples(matrix: Matrix, group_by: str, options: StudyOptions) -> tuple[Study, Matrix]:
    """Leave out the samples that lack a value which the test needs, and the copies of others."""
    are_cells = has_dropouts(matrix.data)
    study = Study(matrix, options, are_cells=are_cells)
    compared = study.column(group_by)
    subject, covariates = study.allowance(compared.heading)
    needs = {compared.heading: compared.codes >= 0}
    needs |= {each.heading: ~np.isnan(each.values) for each in covariates if each.is_named}
    needs |= {subject.heading: study.subject_codes(subject) >= 0} if subject else {}
    whole, is_kept = matrix, np.ones(matrix.shape[1], bool)
    for heading, has_value in needs.items():
        matrix, is_kept = with_value(matrix, heading, has_value[is_kept]), is_kept & has_value
    if matrix is not whole:
        study = Study(matrix, options, are_cells=are_cells)
    if study.is_original.all():
        return study, matrix
    cells = study.column(group_by).cells
    for copy, first in enumerate(study.firsts):
        if cells[copy] != cells[first]:
            raise InputError(
                f"{quoted(matrix.columns[first])} and {quoted(matrix.columns[copy])} have all the "
                f"same values, but are in the groups {quoted(cells[first])} and "
                f"{quoted(cells[copy])}. Empty the group of the one that is wrong."
            )
    originals = np.flatnonzero(study.is_original).tolist()
    matrix = matrix.with_columns(originals).with_notes(*study.copy_notes())
    return Study(matrix, options, are_cells=are_cells), matrix


def _design(study: Study, compared: Column, names: tuple[str, ...]) -> tuple[Design, Ints]:
    """The design, and each sample's unit. The units come in the matrix's order."""
    check_size(len(names), compared.heading)
    subject, covariates = study.allowance(compared.heading)
    named = [each for each in study.covariates if each.is_named]
    # Batches that split the groups between them are subjects if they are anything.
    covariates = [e for e in named if e.heading == compared.heading] + [
        each
        for each in covariates
        if each.is_named or not splits_classes(each.codes, compared.codes)
    ]
    position = {name: number for number, name in enumerate(names)}
    groups, subjects = np.array([position[e] for e in compared.cells]), study.subject_codes(subject)
    units, covariates = split_units(combined(subjects, groups), covariates, np.arange(len(groups)))
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    units, firsts = np.argsort(np.argsort(firsts))[units], np.sort(firsts)
    blocks, strata = make_strata(groups, subjects, units, covariates)
    heading, is_paired = subject.heading if subject else None, not is_nested(subjects, groups)
    design = Design(
        groups[firsts], blocks, strata, names, compared.heading, heading, is_paired, covariates
    )
    return checked(design, np.ones(len(firsts), bool)), units


def _ask_about_subjects(
    matrix: Matrix, study: Study, compared: Column, subject: Column | None
) -> None:
    def profiles(samples: Ints) -> Floats:
        """Ranks within a sample are the same at any depth."""
        from scipy.stats import rankdata

        return rankdata(dense(matrix.data[:, samples]).T, axis=1, nan_policy="omit")

    others = (column for column in study.columns.values() if column not in (compared, subject))
    if heading := hidden_subject(others, compared.codes, study.subject_codes(subject), profiles):
        raise InputError(
            f"{hidden_subject_text(heading, 'groups')} To take each as one unit, give "
            f"{option('subject', heading)}. To go on as it is, give "
            f"{option('subject', subject.heading if subject else NONE)}."
        )


def _merged(matrix: Matrix, study: Study, units: Ints, design: Design, *, summed: bool) -> Matrix:
    """A unit is named after its subject, and after what else tells it from the subject's others."""
    members = np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])
    subject, *others = (
        study.column(heading)
        for heading in (
            design.subject or "",
            design.group_by,
            *(e.heading for e in design.covariates),
        )
    )
    parts = [
        e for e in others if is_nested(units, e.codes) and not is_nested(subject.own_codes, e.codes)
    ]
    names = [
        " ".join([subject.cells[first] or matrix.columns[first], *(e.cells[first] for e in parts)])
        for first, *_ in members
    ]
    lists = dict(zip(tell_apart(names), (each.tolist() for each in members), strict=True))
    by = " and ".join(quoted(each.heading) for each in (subject, *parts))
    return merged_samples(matrix, lists, by, summed=summed)


def _for_units(options: StudyOptions, matrix: Matrix, design: Design) -> StudyOptions:
    """A column that varied within the units is gone."""
    whole = {name.casefold() for name, cells in matrix.sample_annotations.items() if all(cells)}
    blocks = [e for e in options.block_by if e == NONE or e.removesuffix(SLOPE).casefold() in whole]
    return replace(options, subject=design.subject or options.subject, block_by=tuple(blocks))


def grouping_hint(study: Study) -> list[str]:
    """Point a small experiment to `group_by`, if it could compare the classes of a column."""
    likely = []
    for heading, column in study.columns.items():
        sizes = np.bincount(column.codes[column.codes >= 0])
        if study.role(heading) or names_code(heading) or (sizes > 1).sum() < 2:
            continue
        units = combined(study.subject_codes(study.allowance(heading).subject), column.codes)
        if (
            not all(column.cells)
            or not 2 * len(sizes) - 1 <= units.max() + 1 <= _MAX_UNITS_FOR_HINT
        ):
            continue
        try:
            _design(study, column, column.levels)
        except OrdomicsError:
            continue
        likely.append(heading)
    # A column whose classes lie within another's may name donors, and comes after it.
    likely.sort(key=lambda heading: len(study.columns[heading].levels))
    if not likely or study.outcome:
        return []
    others = f" (or {listed(likely[1:])})" if likely[1:] else ""
    return [
        "These samples look like replicates of a few groups. To find the genes that differ "
        f"between the groups, give {option('group_by', likely[0])}{others}."
    ]
