"""Which columns of numbers are samples. A heading only raises a doubt, and the values settle it.

"GC" is also a kind of cell, and "median" a nerve. A failed library is unlike the other samples too,
so the values count only against a column whose heading sets it apart.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from fnmatch import fnmatchcase
from functools import cached_property
from glob import escape

import numpy as np

from ordomics.arrays import Floats, finite_or_nan, row_medians
from ordomics.errors import InputError
from ordomics.io.headings import Heading
from ordomics.io.names import listed, series_of
from ordomics.options import option

_MIN_ROWS = 20
"""Fewer rows show no correlation, and may be whole numbers or add up by chance."""
_MIN_AGREEMENT = 0.5
_UNRELATED = 0.6
"""Gene length reaches about this share of the samples' correlation with each other."""
_NEAR_AGREEMENT = 0.15
_QUIET = 0.3
"""A mean or a median lies this much nearer to the samples' centre than they do themselves."""
_OTHER_SCALE = 4
_FAR_OTHER_SCALE = 30
_MAX_GLOBS = 12
_ANY_DIGIT = dict.fromkeys(map(ord, "0123456789"), "\0")


class _Samples:
    """The columns that are taken for samples, and whether another column is like them."""

    def __init__(self, numbers: Floats, positions: Collection[int]) -> None:
        self._all, self._own = numbers, numbers[:, list(positions)]

    @cached_property
    def _ranks(self) -> Floats:
        return _standard_ranks(self._own)

    @cached_property
    def _forms(self) -> set[str]:
        return set(_forms_of(self._own)) - {""}

    @cached_property
    def _sizes(self) -> Floats:
        return _sizes(self._own)

    @cached_property
    def _summaries(self) -> list[Floats]:
        variances = [self._own.var(axis=1, ddof=ddof) for ddof in (0, 1)]
        others = [summary(self._own, axis=1) for summary in (np.sum, np.mean, np.min, np.max)]
        return [*others, *variances, *np.sqrt(variances)]

    @cached_property
    def _centre(self) -> Floats:
        return _unit(self._ranks.sum(axis=1, keepdims=True))

    @cached_property
    def agreement(self) -> float:
        """The usual correlation of a sample with all the others, or 0 if it is too low to tell."""
        others = self._ranks.sum(axis=1, keepdims=True) - self._ranks
        usual = float(np.median((self._ranks * _unit(others)).sum(axis=0)))
        return usual if usual >= _MIN_AGREEMENT and len(others) >= _MIN_ROWS else 0

    @property
    def are_blank(self) -> bool:
        """A table that is sorted upwards starts with nothing but zeros."""
        return len(self._own) >= _MIN_ROWS and not self._forms

    def _correlation(self, position: int) -> float:
        return float((_standard_ranks(self._all[:, [position]]) * self._centre).sum())

    def are_unrelated_to(self, position: int) -> bool:
        return self._correlation(position) < _UNRELATED * self.agreement > 0

    def differ_in_form(self, position: int) -> bool:
        (form,) = _forms_of(self._all[:, [position]])
        return bool(form and self._forms) and form not in self._forms

    def differ_in_scale(self, position: int, factor: float) -> bool:
        (size,) = _sizes(self._all[:, [position]])
        return bool(size * factor < self._sizes.min() or size > factor * self._sizes.max())

    def are_like(self, position: int, factor: float = _OTHER_SCALE) -> bool | None:
        """None if the values cannot tell. Scale says little where the column follows the others."""
        factor = _FAR_OTHER_SCALE if self.agreement else factor
        if self.differ_in_form(position) or self.differ_in_scale(position, factor):
            return False
        if not self.agreement:
            return None
        unseen = self._all[(self._own == 0).all(axis=1), position]
        if self.are_unrelated_to(position) or (len(unseen) >= _MIN_ROWS and unseen.all()):
            return False
        return self._correlation(position) >= self.agreement - _NEAR_AGREEMENT or None

    def centre_on(self, position: int) -> bool:
        if len(self._own) < _MIN_ROWS or self._own.shape[1] < 2:
            return False
        usual = np.median((self._ranks * self._centre).sum(axis=0))
        return bool(1 - self._correlation(position) < _QUIET * (1 - usual))

    def are_summed_up_by(self, position: int, *, is_expected: bool = False) -> bool:
        """Whether the column is each row's sum, mean, extreme or spread.

        Or it is a weighted mean of some samples. Where a heading ``is_expected`` to name a summary,
        the median and a rounded mean count too, which a real sample can be by chance.
        """
        if self._own.shape[1] < 2:
            return False
        is_full = np.isfinite(self._summaries[0] + self._all[:, position])
        if len(set(column := self._all[is_full, position])) < 2:
            return False
        summaries = [summary[is_full] for summary in self._summaries]
        rounding = 0.006 if np.median(np.abs(column)) > 0.5 else 0
        if len(rows := self._own[is_full]) >= max(_MIN_ROWS, 2 * rows.shape[1]):
            weights, _, rank, _ = np.linalg.lstsq(rows, column, rcond=None)
            n_up, n_down = ((sign * weights > weights.max() / 100).sum() for sign in (1, -1))
            is_mean = rank == len(weights) and not n_down and (n_up > 1 or is_expected)
            summaries += [rows @ weights] * bool(is_mean) + [np.median(rows, axis=1)] * is_expected
            rounding = 0.51 if is_expected and not (column % 1).any() else rounding
        return any(np.allclose(column, each, rtol=1e-3, atol=rounding) for each in summaries)


def pick_samples(
    names: Mapping[int, str], numbers: Floats, origin: str, usual: Set[int] = frozenset()
) -> list[int]:
    """The positions of the samples, or an InputError with the choices if the values cannot tell.

    ``numbers`` holds some of the table's rows, with a column for each position. The columns with
    the ``usual`` headings of annotations are samples only if their values plainly say so.

    >>> numbers = np.array([[181.07, 5021, 4873], [205.09, 90, 120]])
    >>> pick_samples({0: "row m/z", 1: "wt Peak area", 2: "ko Peak area"}, numbers, "The table")
    [1, 2]
    """
    with np.errstate(all="ignore"):  # Numbers near the largest float overflow, and then differ.
        return _Judge(names, finite_or_nan(numbers), origin, usual).samples()


class _Judge:
    """Finds the columns that are surely samples, and then compares each of the others with them."""

    def __init__(
        self, names: Mapping[int, str], numbers: Floats, origin: str, usual: Set[int]
    ) -> None:
        self._names, self._numbers, self._origin, self._usual = names, numbers, origin, usual
        self._series = {p: p if p in usual else series_of(name) for p, name in names.items()}

    @cached_property
    def _headings(self) -> dict[int, Heading]:
        return {position: Heading.of(name) for position, name in self._names.items()}

    def samples(self) -> list[int]:
        if len(set(self._series.values())) == 1 or not (trusted := self._trusted()):
            return [position for position in self._names if position not in self._usual]
        core, measure = self._core(trusted)
        samples, verdicts = _Samples(self._numbers, core), dict[int, bool | None]()
        # A failed library is a sample if its replicates are.
        kept, plain = {self._series[position] for position in core}, set(trusted)
        for p in self._names:
            if self._series[p] not in kept:
                judge = self._is_odd_sample if p in plain else self._is_doubted_sample
                verdicts[p] = judge(p, samples, trusted, measure)
                kept |= {self._series[p]} if verdicts[p] else set()
        found = [p for p in self._names if self._series[p] in kept]
        if unclear := [p for p in verdicts if verdicts[p] is None and self._series[p] not in kept]:
            shown = listed([self._names[p] for p in unclear])
            raise self._question(
                f"has columns that are named like statistics, but whose values could be samples': "
                f"{shown}. Say which columns are the samples.",
                {"With them": sorted(found + unclear), "Without them": found},
            )
        return found

    def _trusted(self) -> list[int]:
        """The columns whose headings raise no doubt, or else a table's one family of statistics."""
        families, headings = defaultdict(list), self._headings
        uses = Counter(word for e in headings.values() for word in e.properties | e.aggregates)
        common = {word for word, count in uses.items() if 2 * count > len(headings) > 1}
        for position, heading in headings.items():
            doubts = heading.aggregates | (set() if heading.is_numbered else heading.properties)
            if position not in self._usual and (heading.statistic or doubts <= common):
                families[heading.statistic].append(position)
        plain = families.pop("", [])
        groups = [group for group in families.values() if len(group) > 1]
        if len(plain) < 2 and groups:
            plain = plain + self._only(groups)
        series = {self._series[position] for position in plain}
        return [p for p in self._names if self._series[p] in series]

    def _core(self, trusted: list[int]) -> tuple[list[int], str]:
        """The columns to compare with, and the measure that they name, if they differ by that."""
        if groups := self._measures(trusted) or self._two_forms(trusted):
            group = self._only(groups)
            # A measure's word may be only a part of some samples' names, as in "high intensity 1".
            if 2 * len(group) >= sum(not self._headings[p].measure for p in trusted):
                return group, self._headings[group[0]].measure
        if len(self._numbers) < _MIN_ROWS:
            return trusted, ""
        sizes = Counter(self._series[position] for position in trusted)
        core = [p for p in trusted if sizes[self._series[p]] > 1 or self._headings[p].is_numbered]
        if 2 * len(core) <= len(trusted):
            forms = dict(zip(trusted, _forms_of(self._numbers[:, trusted]), strict=True))
            [(usual, _)] = Counter(forms.values()).most_common(1)
            core = sorted({*core, *(p for p in trusted if forms[p] == usual)})
        return core if len(core) > 2 else trusted, ""

    def _measures(self, trusted: list[int]) -> list[list[int]]:
        """The groups of columns that give one named measure for several samples."""
        headings, groups = self._headings, defaultdict(list)
        for position in trusted:
            if headings[position].stem or not headings[position].measure:
                groups[headings[position].measure].append(position)
        unnamed = groups.pop("", [])
        named = [group for group in groups.values() if len(group) > 1]
        # "P1_norm" beside "P1" may well be normal tissue, so that is left to the numbers.
        stems = {headings[p].stem for own in named for p in own if headings[p].measure != "norm"}
        if len(twins := [p for p in unnamed if headings[p].stem in stems]) > 1:
            return sorted([twins, *named])
        return [] if set(groups) == {"norm"} else named

    def _two_forms(self, trusted: list[int]) -> list[list[int]]:
        """The same samples twice, as whole numbers and as fractions, under no known measure."""
        numbers, names = self._numbers, self._names
        is_whole = np.array(_forms_of(numbers[:, trusted])) == "whole"
        whole, others = (np.array(trusted)[mask].tolist() for mask in (is_whole, ~is_whole))
        if len(numbers) < _MIN_ROWS or not len(whole) == len(others) > 1:
            return []
        pairs = [(names[a], names[b]) for a, b in zip(whole, others, strict=True)]
        likeness = (_standard_ranks(numbers[:, whole]) * _standard_ranks(numbers[:, others])).sum(0)
        are_twins = all(a in b or b in a for a, b in pairs) or likeness.min() > 1 - 1e-6
        return sorted([whole, others]) if are_twins else []

    def _is_doubted_sample(
        self, position: int, samples: _Samples, plain: list[int], measure: str
    ) -> bool | None:
        """The verdict on a column whose heading names a statistic or a property."""
        heading = self._headings[position]
        # "wt_sd" may sum up "wt_1" and "wt_2".
        members = [p for p in plain if self._headings[p].stem[: len(heading.stem)] == heading.stem]
        own = _Samples(self._numbers, members)
        is_lone = not heading.is_numbered
        if any(each.are_summed_up_by(position, is_expected=is_lone) for each in (own, samples)):
            return False
        if is_lone and position not in self._usual and samples.are_blank:
            return None
        if not (heading.statistic or heading.properties or position in self._usual):
            return True
        if heading.stem and len(members) == 1 and own.differ_in_scale(position, _OTHER_SCALE):
            return False
        is_like = samples.are_like(position)
        if heading.statistic and is_like is not False:
            if is_lone and own.centre_on(position):
                return False
            if (heading.stem and members) or (is_lone and samples.centre_on(position)):
                is_like = None
        if is_like is not None:
            return is_like
        if position in self._usual or (measure and heading.measure != measure):
            return False
        return None if heading.statistic and is_lone else True

    def _is_odd_sample(
        self, position: int, samples: _Samples, plain: list[int], measure: str
    ) -> bool:
        """The verdict on a column that is only named unlike the others."""
        heading, column = self._headings[position], self._numbers[:, position]
        if samples.are_summed_up_by(position) or (measure and heading.measure and not heading.stem):
            return False
        if measure and heading.is_numbered and heading.measure in ("", measure):
            return not samples.differ_in_scale(position, _FAR_OTHER_SCALE**2)
        if measure:
            return samples.are_like(position, _FAR_OTHER_SCALE) is not False
        # A blank or a failed library has few values, and so may be whole by chance.
        if 2 * (np.abs(column) > 0).sum() < len(column) or not samples.differ_in_form(position):
            return True
        if samples.agreement:
            return not samples.are_unrelated_to(position)
        forms = _forms_of(self._numbers[:, plain])
        is_rare = 5 * forms.count(forms[plain.index(position)]) <= len(forms)
        return not (is_rare and "whole" in forms)

    def _only(self, groups: list[list[int]]) -> list[int]:
        if len(groups) == 1:
            return groups[0]
        names_repeat = len(set(self._names.values())) < len(self._names)
        raise self._question(
            "holds several kinds of measurement, where a matrix has one for each sample. "
            + ("Give the columns names that differ, and choose" if names_repeat else "Choose")
            + " one group of columns.",
            {listed([self._names[p] for p in group], 3): group for group in groups},
        )

    def _question(self, problem: str, choices: Mapping[str, list[int]]) -> InputError:
        others = {name for position, name in self._names.items() if position not in self._usual}
        lines = [
            f"\n  {label}: give {columns_option([self._names[p] for p in group], others)}"
            for label, group in choices.items()
        ]
        return InputError(f"{self._origin} {problem}{''.join(lines)}")


def _forms_of(numbers: Floats) -> list[str]:
    """Each column's sort of number, which no change of depth alters. Zeros tell nothing."""
    n_values = (np.abs(numbers) > 0).sum(axis=0)
    n_fractions = (np.abs(numbers - np.rint(numbers)) > 0).sum(axis=0)
    is_signed = 10 * (numbers < 0).sum(axis=0) > n_values
    conditions = [n_values == 0, is_signed, 2 * n_fractions > n_values]
    return np.select(conditions, ["", "signed", "fractional"], "whole").tolist()


def _sizes(numbers: Floats) -> Floats:
    return row_medians(np.where(numbers == 0, np.nan, np.abs(numbers)).T)


def _standard_ranks(numbers: Floats) -> Floats:
    """Each column's ranks, centred and of length one. A missing cell has the middle rank."""
    ranks = np.zeros(numbers.shape)
    for column, ranked in zip(numbers.T, ranks.T, strict=True):
        is_present = ~np.isnan(column)
        cells = column[is_present]
        ascending = np.sort(cells)
        below, up_to = ascending.searchsorted(cells), ascending.searchsorted(cells, "right")
        ranked[is_present] = below + up_to - len(cells)
    return _unit(ranks)


def _unit(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > 0, lengths, 1)


def columns_option(names: Sequence[str], among: Collection[str]) -> str:
    """The shortest option that picks these columns and none of the others.

    >>> columns_option(["wt-1", "ko-2"], ["wt-1", "ko-2", "wt-1 TPM"])
    "`columns=['*-[0-9]']`"
    """
    others = set(among).difference(names)
    for globs in _candidate_globs(names):
        if not any(fnmatchcase(other, glob) for glob in globs for other in others):
            return option("columns", globs)
    if len(names) > max(_MAX_GLOBS, len(others)):
        return f"{option('columns', ['*'])} {option('ignore_columns', sorted(others))}"
    return option("columns", list(names))


def _candidate_globs(names: Sequence[str]) -> Iterator[list[str]]:
    for forms in (names, [name.translate(_ANY_DIGIT) for name in names]):
        start = os.path.commonprefix(forms)  # noqa: RUF071
        end = os.path.commonprefix([form[len(start) :][::-1] for form in forms])[::-1]  # noqa: RUF071
        yield [f"{escape(start)}*{escape(end)}".replace("\0", "[0-9]")]
    shapes = dict.fromkeys(escape(name).translate(_ANY_DIGIT) for name in names)
    if len(shapes) <= _MAX_GLOBS:
        yield [shape.replace("\0", "[0-9]") for shape in shapes]
