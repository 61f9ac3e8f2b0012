"""The study: what each column of the samples means. Every command asks here."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Ints
from ordomics.errors import InputError
from ordomics.io.classes import find_heading
from ordomics.io.headings import names_batch, names_code, names_library, names_subject
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, quoted
from ordomics.io.samples import required_heading
from ordomics.notes import Note
from ordomics.options import option
from ordomics.study.columns import MAX_CODES, Column, Trait, is_nested, read_columns
from ordomics.study.covariates import Covariate
from ordomics.study.options import NONE, SLOPE, StudyOptions
from ordomics.study.outcome import Endpoint, endpoints, read_outcome
from ordomics.study.relatives import exact_copies

MIN_SUBJECTS = 3
"""Fewer hardly show how subjects differ, so they are a block where they can be."""

SUBJECT, _BATCH = "a subject", "a batch"
_ANSWERS = {"yes", "no", "y", "n", "true", "false"}


class Allowance(NamedTuple):
    """What a comparison must allow for."""

    subject: Column | None
    """The samples with one value here, and one value of what is compared, count as one."""
    covariates: list[Covariate]

    @property
    def subject_is_block(self) -> bool:
        """Whether the subjects are too few to be a sample of others."""
        return self.subject is not None and not is_many(self.subject)


def subject_columns(columns: Iterable[Column], *, are_cells: bool) -> list[Column]:
    """The subjects by their headings, from the one with the fewest values."""
    found = [
        column
        for column in columns
        if names_subject(column.heading) or (are_cells and names_library(column.heading))
        # A column may also say whether the sample is from a patient.
        if column.has_repeats and not {level.casefold() for level in column.levels} <= _ANSWERS
    ]
    return sorted(found, key=lambda column: column.own_codes.max())


def leading_subjects(subjects: Sequence[Column], compared: Ints) -> list[Column]:
    """Those that lie within no other, from the one that a comparison must take as its unit.

    A column within the compared classes comes first, or its effects would pass for theirs.
    """
    is_known = compared >= 0

    def rank(subject: Column) -> tuple[bool, int]:
        is_between = is_nested(subject.own_codes[is_known], compared[is_known])
        return not is_between, subject.own_codes.max() * (1 if is_between else -1)

    outer = [
        each
        for at, each in enumerate(subjects)
        if not any(is_many(e) and is_nested(each.own_codes, e.own_codes) for e in subjects[:at])
    ]
    return sorted(outer, key=rank)


def is_many(subject: Column) -> bool:
    return bool(subject.own_codes.max() + 1 >= MIN_SUBJECTS)


def batch_columns(columns: Iterable[Column]) -> list[Column]:
    return [
        column
        for column in columns
        if names_batch(column.heading) and any(trait.levels for trait in column.traits)
    ]


class Study:
    """The columns of a matrix's samples, and the part that each plays.

    Attributes
    ----------
    subjects
        The columns whose samples are not independent, from the coarsest.
    covariates
        The columns that tests allow for.
    """

    def __init__(self, matrix: Matrix, options: StudyOptions, *, are_cells: bool = False) -> None:
        self._matrix, self.options, self.are_cells = matrix, options, are_cells
        self.columns = read_columns(matrix.sample_annotations)
        if options.subject is None:
            self.subjects = subject_columns(self.columns.values(), are_cells=are_cells)
        else:
            named = [] if options.subject == NONE else [self.column(options.subject)]
            self.subjects = [column for column in named if column.has_repeats]
        self.covariates = [self._covariate(name) for name in options.block_by if name != NONE]
        taken = {e.heading for e in self.covariates} | {e.heading for e in self.subjects}
        for column in [] if NONE in options.block_by else batch_columns(self.columns.values()):
            if column.heading not in taken:
                self.covariates.append(Covariate(column.heading, column.codes.astype(float)))
        self._endpoints = endpoints(list(self.columns.values()))
        self.outcome, self._outcome_doubt = self._read_outcome()

    def column(self, name: str) -> Column:
        return self.columns[required_heading(self._matrix, name, "samples")]

    def check_numbers(self) -> None:
        """Ask before a column is tested whose numbers can be read in two ways."""
        for column in self.columns.values():
            if column.doubt:
                raise InputError(column.doubt)

    @cached_property
    def firsts(self) -> Ints:
        """For each sample, the first of which it is an exact copy, or itself."""
        return exact_copies(self._matrix.data)

    @property
    def is_original(self) -> Flags:
        return self.firsts == np.arange(len(self.firsts))

    @property
    def traits(self) -> list[Trait]:
        """Subjects are the units of tests, and a censored time is no number."""
        plain = (each for name, each in self.columns.items() if self.role(name) in ("", _BATCH))
        return [trait for column in plain for trait in column.traits]

    def subject_codes(self, subject: Column | None) -> Ints:
        """A sample without a subject is its own. A cell without one has -1, and is left out."""
        if subject is None:
            return np.arange(self._matrix.shape[1])
        return subject.codes if self.are_cells else subject.own_codes

    def allowance(self, heading: str, *, within: str = "") -> Allowance:
        """What to allow for when samples are compared by this column, ``within`` another's."""
        covariates = [each for each in self.covariates if each.heading != heading]
        if within in self.columns:
            covariates.append(
                Covariate(within, self.columns[within].codes.astype(float), is_named=True)
            )
        compared = self.columns[heading].codes
        is_known = compared >= 0
        # Seurat's orig.ident is often only another name for the condition.
        subjects = [
            each
            for each in self.subjects
            if each.heading != heading
            and not (
                self.subjects[1:]
                and names_library(each.heading)
                and is_nested(compared[is_known], each.own_codes[is_known])
                and is_nested(each.own_codes[is_known], compared[is_known])
            )
        ]
        if not (subjects := leading_subjects(subjects, compared)):
            return Allowance(None, covariates)
        first, *others = subjects
        is_between = is_nested(first.own_codes[is_known], compared[is_known])
        blocks = [each for each in others if not is_nested(each.own_codes, first.own_codes)]
        is_block = not (is_between or is_many(first))
        covariates += [
            Covariate(e.heading, e.codes.astype(float)) for e in [first] * is_block + blocks
        ]
        # The cells of one subject are never replicates.
        return Allowance(None if is_block and not self.are_cells else first, covariates)

    def role(self, heading: str) -> str:
        """The part that a column plays besides, or in place of, that of a trait."""
        for time, event in self._endpoints:
            if heading in (time.heading, event.heading):
                return "a survival time" if heading == time.heading else "a survival event"
        if self.columns[heading] in self.subjects:
            return SUBJECT
        is_allowed_for = any(each.heading == heading for each in self.covariates)
        return _BATCH if is_allowed_for else ""

    def describe(self) -> dict[str, str]:
        """How each column was taken."""
        return {
            heading: column.doubt
            or f"{self.role(heading) or ('a trait' if column.traits else 'not tested')}: "
            f"{column.reading}"
            for heading, column in self.columns.items()
        }

    def notes(self, group_by: str = "") -> list[Note]:
        """What the tests of traits and survival take from the columns, and what they leave."""
        notes = [*self.copy_notes(), *self.covariate_notes(self.covariates)]
        notes += map(self.subject_note, self.subjects)
        if self.are_cells and self.traits and not (self.subjects or self.options.subject):
            notes.append(independent_cells_note())
        if self._outcome_doubt:
            notes.append(Note("survival_unread", f"Survival was not tested. {self._outcome_doubt}"))
        return [*notes, *self._untested_notes(group_by)]

    def subject_note(self, subject: Column) -> Note:
        name, unit = quoted(subject.heading), "cells" if self.are_cells else "samples"
        if not is_many(subject):
            text = (
                f"{name} has only two values, so tests allow for it as a block. What they find "
                "holds for these two, and may not for others."
            )
            return Note("few_subjects", text)
        text = (
            f"Tests take the {len(subject.levels):,} values of {name} as independent, and not the "
            f"{unit} ({option('subject', NONE)} takes the {unit})."
        )
        return Note("subjects", text)

    def copy_notes(self) -> list[Note]:
        names = self._matrix.columns
        pairs = [f"{names[a]} = {names[b]}" for b, a in enumerate(self.firsts) if a != b]
        text = f"Samples with all the same values count once in tests: {listed(pairs)}."
        return [Note("copied_samples", text)] if pairs else []

    def covariate_notes(self, covariates: Sequence[Covariate]) -> list[Note]:
        notes = []
        if found := [each.heading for each in covariates if not each.is_named]:
            text = f"Tests allow for {listed(found)} ({option('block_by', NONE)} leaves that out)."
            notes.append(Note("batches", text))
        for each in (each for each in covariates if each.is_named):
            column = self.columns[each.heading]
            if n_missing := int(np.isnan(each.values).sum()):
                text = f"Tests leave out the {n_missing:,} samples with no {quoted(each.heading)}."
                notes.append(Note("missing_covariate", text))
            may_be_amount = column.holds_numbers and not names_code(each.heading)
            if may_be_amount and not each.is_slope and len(column.levels) > MAX_CODES:
                text = (
                    f"Each of the {len(column.levels):,} numbers under {quoted(each.heading)} is a "
                    f"class. For one slope, give {option('block_by', each.heading + SLOPE)}."
                )
                notes.append(Note("numbers_as_classes", text))
        return notes

    def _untested_notes(self, group_by: str) -> list[Note]:
        tested = {trait.heading for trait in self.traits}
        if self.outcome:
            tested.update([self.outcome.event_heading, *self.outcome.time_heading.split(" or ")])
            tested.add(self.outcome.time_heading)
        tested.update(each.heading for each in self.subjects)
        untested = [
            f"{quoted(heading)} ({self.role(heading) or column.reading})"
            for heading, column in self.columns.items()
            if heading not in tested
        ]
        has_other = self.outcome and any(time.heading not in tested for time, _ in self._endpoints)
        other = f" For another survival time, give {option('survival')}." if has_other else ""
        text = f"Columns that were not tested: {', '.join(untested)}.{other}"
        notes = [Note("untested_columns", text)] if untested else []
        for column in self.columns.values():
            # The groups are classes, so a word among them is not missing.
            if column.heading in tested - {group_by} and (words := column.stray_words):
                text = (
                    f"Among the numbers of {quoted(column.heading)}, {listed(words)} are missing."
                )
                notes.append(Note("words_among_numbers", text))
        return notes

    def _covariate(self, name: str) -> Covariate:
        """Repeated whole numbers are classes, unless a slope is asked for."""
        is_asked = name.endswith(SLOPE) and not find_heading(self._matrix.sample_annotations, name)
        column = self.column(name.removesuffix(SLOPE) if is_asked else name)
        are_codes = names_code(column.heading) or (column.are_whole and column.is_repeated)
        if not is_asked and (are_codes or not column.holds_numbers):
            classes = np.where(column.codes < 0, np.nan, column.codes)
            if len(column.levels) == len(column.codes) or not column.levels:
                raise InputError(
                    f"no two samples share a value under {quoted(column.heading)}, so nothing "
                    f"would be left to test. Give {option('block_by')} a pairing or a batch."
                )
            return Covariate(column.heading, classes, is_named=True)
        if column.doubt or not column.holds_numbers:
            reason = f"{quoted(column.heading)} has {column.reading}, which gives no slope."
            raise InputError(column.doubt or f"{reason} Leave out {quoted(SLOPE)}.")
        return Covariate(column.heading, column.numbers, is_slope=True, is_named=True)

    def _read_outcome(self) -> tuple[Endpoint | None, str]:
        """The first endpoint that can be read, or else why the first cannot."""
        if self.options.survival:
            time, event = map(self.column, self.options.survival)
            self._endpoints.insert(0, (time, event))
            return read_outcome(time, event), ""
        doubts = []
        for time, event in self._endpoints:
            others = [each for each, own in self._endpoints if own is event and each is not time]
            try:
                return read_outcome(time, event, others), ""
            except InputError as error:
                doubts.append(str(error))
        return None, "".join(doubts[:1])


def independent_cells_note() -> Note:
    text = (
        "No column names the cells' donors or samples, so tests take the cells as independent. "
        f"Their p says nothing about other donors. Name that column with {option('subject')}."
    )
    return Note("independent_cells", text)
