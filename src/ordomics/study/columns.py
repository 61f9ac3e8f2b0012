"""Each column of the samples as what it is: numbers, classes, both or neither."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Ints
from ordomics.io.cells import EITHER_WAY
from ordomics.io.classes import tidied
from ordomics.io.headings import names_code, names_subject
from ordomics.io.matrix import Annotations
from ordomics.io.names import listed, quoted
from ordomics.study.numbers import doubt_text, read_numbers, shown_marks

MAX_CODES = 12
"""So many repeated whole numbers may be classes as well as a quantity."""

_WHOLE_FLOAT = re.compile(r"^(\d+)[.,]0$")


class Trait(NamedTuple):
    """An annotation, read as a number or as classes."""

    heading: str
    values: Floats
    """For each sample, its number or its position in `levels`. A missing one is NaN."""
    levels: tuple[str, ...] = ()


class Column:
    """One annotation. ``table_marks`` are the decimal marks that the other columns show.

    >>> [each.levels for each in Column("x", ["1", "2", "10"] * 2).traits]
    [(), ('1', '2', '10')]
    >>> [each.levels for each in Column("batch", ["1", "2", "10"] * 2).traits]
    [('1', '2', '10')]
    >>> Column("name", list("abcdef")).traits, Column("organism", ["mouse"] * 6).traits
    ([], [])
    """

    def __init__(
        self, heading: str, cells: Sequence[str], table_marks: Set[str] = frozenset()
    ) -> None:
        self.heading, self.cells = heading, tidied(cells)[0]
        if names_subject(heading):  # Controls may have no patient's number.
            self.cells = tuple("" if e.casefold() in ("-", "none") else e for e in self.cells)
        self.numbers, self._units, self._doubtful = read_numbers(self.cells, table_marks)
        self._uses = Counter(filter(None, self.cells))
        number_of = dict(zip(self.cells, np.nan_to_num(self.numbers, nan=np.inf), strict=True))
        self.levels = tuple(sorted(self._uses, key=lambda text: (number_of[text], text)))
        self._words = [text for text in self.levels if number_of[text] == np.inf]

    @cached_property
    def codes(self) -> Ints:
        """Each sample's position in `levels`, or -1."""
        position = {level: number for number, level in enumerate(self.levels)}
        return np.array([position.get(cell, -1) for cell in self.cells], np.int64)

    @property
    def own_codes(self) -> Ints:
        """The same, but each sample without a value has a number of its own."""
        is_blank = self.codes < 0
        return np.where(is_blank, len(self.levels) + is_blank.cumsum() - 1, self.codes)

    @property
    def has_repeats(self) -> bool:
        return 1 < len(self.levels) < self._uses.total()

    @property
    def is_repeated(self) -> bool:
        """Whether most samples share their value with another."""
        shared = sum(count for count in self._uses.values() if count > 1)
        return len(self.levels) > 1 and 2 * shared > self._uses.total()

    @property
    def are_whole(self) -> bool:
        return bool((np.nan_to_num(self.numbers) % 1 == 0).all())

    @cached_property
    def holds_numbers(self) -> bool:
        """Among many numbers, a word such as "refused" is a missing one."""
        known = self.numbers[~np.isnan(self.numbers)]
        are_most = 2 * len(known) > self._uses.total() and len(np.unique(known)) > len(self._words)
        return are_most and len(self._units) < 2

    @property
    def doubt(self) -> str:
        """Why the numbers cannot be read, if they cannot."""
        if self._doubtful is None or not self.holds_numbers:
            return ""
        return doubt_text(self.cells[self._doubtful], self.heading)

    @cached_property
    def traits(self) -> list[Trait]:
        """The ways to test it. A few repeated whole numbers may be doses or batches."""
        is_number = (
            self.holds_numbers
            and len(self.levels) - len(self._words) > 2
            and not (self.are_whole and names_code(self.heading))
        )
        traits = [Trait(self.heading, self.numbers)] if is_number and not self.doubt else []
        may_be_codes = (self.are_whole or bool(self._units)) and len(self.levels) <= MAX_CODES
        if self.is_repeated and (may_be_codes or not is_number):
            # A program may have written the class 1 as 1.0.
            levels = tuple(_WHOLE_FLOAT.sub(r"\1", level) for level in self.levels)
            traits.append(Trait(self.heading, np.where(self.codes < 0, np.nan, self.codes), levels))
        return traits

    @property
    def reading(self) -> str:
        """How it was taken, in words."""
        ways = [self._describe(trait) for trait in self.traits]
        if not ways:
            ways = ["empty" if not self.levels else "one value"]
        if not self.traits and len(self.levels) > 1:
            has_units = len(self._units) > 1 and not self._words
            ways = [f"numbers in {listed(self._units)}" if has_units else "names or free text"]
        n_missing = len(self.cells) - self._uses.total()
        return ", and ".join(ways) + f"; {n_missing:,} missing" * (0 < n_missing < len(self.cells))

    @property
    def stray_words(self) -> list[str]:
        """The words that count as missing where the column is tested as a number."""
        return self._words if any(not trait.levels for trait in self.traits) else []

    def _describe(self, trait: Trait) -> str:
        if trait.levels:
            return f"{len(trait.levels):,} classes ({listed(trait.levels)})"
        unit = "".join(f" in {quoted(each)}" for each in self._units)
        words = f" (not {listed(self._words)})" if self._words else ""
        low, high = np.nanmin(trait.values), np.nanmax(trait.values)
        return f"numbers{unit} from {low:.6g} to {high:.6g}{words}"


def read_columns(annotations: Annotations) -> dict[str, Column]:
    needs_marks = any(EITHER_WAY.match(cell) for each in annotations.values() for cell in set(each))
    marks = shown_marks(annotations.values()) if needs_marks else set()
    return {heading: Column(heading, cells, marks) for heading, cells in annotations.items()}


def combined(*codes: np.ndarray) -> Ints:
    """A number for each combination of the codes, in their order."""
    joint = np.zeros(len(codes[0]), np.int64)
    for each in codes:
        own = np.unique(each, return_inverse=True)[1]
        joint = np.unique(joint * (own.max(initial=0) + 1) + own, return_inverse=True)[1]
    return joint


def is_nested(inner: Ints, outer: Ints) -> bool:
    """Whether all samples with one ``inner`` code have one ``outer`` code."""
    return len(np.unique(combined(inner, outer))) == len(np.unique(inner))
