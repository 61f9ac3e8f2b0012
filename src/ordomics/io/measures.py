"""Which columns of numbers are the samples, in a table that holds several kinds of measurement.

Headings and numbers are both asked, because neither is enough: GC is also a kind of cell, and a
failed library is unlike the other samples too. Scale counts only against a column whose
heading sets it apart.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from glob import escape
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, finite_or_nan, row_medians
from ordomics.errors import InputError
from ordomics.io.headings import split_words, statistic_in
from ordomics.io.names import listed, series_of
from ordomics.options import option


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


# The patterns see a heading as lower-case words: "log2FoldChange" is "log 2 fold change".
_MEASURE = _any_of(
    "(?:read ?|raw ?|norm ?)?counts?|(?:num)?reads|umis?|[ct]pm|[fr]pkm|rpm|tmm|vst|rlog|log 2"
    "|intensit(?:y|ies)|lfq|i ?baq|abundances?|quantity|area|height|signal|beta|ratio"
    "|raw|norm|normali[sz]ed|corrected|scaled"
)
_PROPERTY = _any_of(
    "gc|length|len|size|width|start|end|stop|position|exons?|mz(?:med|min|max)?|mass|mw|weight"
    "|rt(?:med|min|max)?|ri|ccs|mobility|charge|score|rank|ids?|index|number|npeaks|cluster|module"
    "|ratio|fc|vs|stat|statistic|p|q|pep|sd|std|se|sem|cv|rsd|var|error|err|ci"
    "|(?<![0-9] )(?:bp|kb|k ?da|ppm|pct|percent)"  # After a number, these are a sample's dose.
)
_AGGREGATE = _any_of("sum|total|(?<![0-9] )min|max|minimum|maximum")
_NUMBERED = re.compile(r"([0-9]|\b[a-e])$")
_FILE_NAME = re.compile(r".*[/\\](?=[^/\\]+\.[bs]am$)|\.(raw|mzx?ml)\b", re.IGNORECASE)

_MIN_ROWS = 20
"""Fewer rows show no correlation, and may be whole numbers or add up by chance."""
_MIN_AGREEMENT = 0.5
_OTHER_SCALE = 4
_FAR_OTHER_SCALE = 30
_MAX_GLOBS = 12


class _Heading(NamedTuple):
    """A heading in parts. "wt1 Peak area" has the measure "area" and the stem "wt 1 peak"."""

    name: str
    words: str
    measure: str
    stem: str

    @classmethod
    def parse(cls, name: str) -> "_Heading":
        words = split_words(_FILE_NAME.sub("", name.replace("%", " pct ")))
        stem = " ".join(_MEASURE.sub("", words).split())
        return cls(name, words, " ".join(_MEASURE.findall(words)), stem)

    @property
    def statistic(self) -> str:
        return statistic_in(self.words)

    @property
    def is_numbered(self) -> bool:
        """Replicates and patients are numbered, as in "GC_2" and "RT_b"; properties are not."""
        return _NUMBERED.search(self.stem) is not None

    @property
    def may_be_property(self) -> bool:
        return not self.is_numbered and _PROPERTY.search(self.words) is not None


class _Samples:
    """The columns that are taken for samples, and whether another column is like them."""

    def __init__(self, numbers: Floats, positions: Sequence[int]) -> None:
        self._all, self._own = numbers, numbers[:, positions]
        self.are_many = len(numbers) >= _MIN_ROWS

    @cached_property
    def _forms(self) -> set[str]:
        return set(_forms_of(self._own)) - {""}

    @cached_property
    def _ranks(self) -> Floats:
        return _standard_ranks(self._own)

    @cached_property
    def _agreement(self) -> float:
        """The usual correlation of a sample with all the others."""
        others = self._ranks.sum(axis=1, keepdims=True) - self._ranks
        return float(np.median((self._ranks * _unit(others)).sum(axis=0)))

    @property
    def agree(self) -> bool:
        return self.are_many and self._agreement >= _MIN_AGREEMENT

    def is_followed_by(self, position: int) -> bool:
        consensus = _unit(self._ranks.sum(axis=1, keepdims=True))
        correlation = (_standard_ranks(self._all[:, [position]]) * consensus).sum()
        return self.agree and bool(correlation >= 0.6 * self._agreement)

    def differ_in_form(self, position: int) -> bool:
        (form,) = _forms_of(self._all[:, [position]])
        return bool(form and self._forms) and form not in self._forms

    def differ_in_scale(self, position: int, factor: float) -> bool:
        (size,), sizes = _sizes(self._all[:, [position]]), _sizes(self._own)
        return bool(size * factor < sizes.min() or size > factor * sizes.max())

    def are_unlike(self, position: int, factor: float) -> bool:
        """Whether the numbers bear out a heading that is unlike the samples' headings."""
        if self.agree:
            return not self.is_followed_by(position)
        return self.differ_in_form(position) or self.differ_in_scale(position, factor)

    def are_summed_up_by(self, position: int) -> bool:
        """Whether the column is each row's sum, mean, extreme or spread."""
        is_full = ~np.isnan(self._own).any(axis=1) & ~np.isnan(self._all[:, position])
        rows, column = self._own[is_full], self._all[is_full, position]
        if rows.shape[1] < 2 or len(set(column)) < 2:
            return False
        variances = [rows.var(axis=1, ddof=ddof) for ddof in (0, 1)]
        summaries = [summary(rows, axis=1) for summary in (np.sum, np.mean, np.min, np.max)]
        rounding = 0.006 if np.median(np.abs(column)) > 0.5 else 0
        return any(
            np.allclose(column, summary, rtol=1e-3, atol=rounding)
            for summary in (*summaries, *variances, *np.sqrt(variances))
        )


def pick_samples(headings: Mapping[int, str], numbers: Floats, origin: str) -> list[int]:
    """The positions of the samples, or an InputError if several groups of columns could be them.

    ``numbers`` holds some of the table's rows, with a column for each position.

    >>> numbers = np.array([[181.07, 5021, 4873], [205.09, 90, 120]])
    >>> pick_samples({0: "row m/z", 1: "wt Peak area", 2: "ko Peak area"}, numbers, "The table")
    [1, 2]
    """
    parsed = {position: _Heading.parse(name) for position, name in headings.items()}
    with np.errstate(all="ignore"):  # Numbers near the largest float overflow, and then differ.
        numbers = finite_or_nan(numbers)
        columns = _without_statistics(parsed, origin)
        columns = _without_properties(columns, numbers)
        if groups := _measures(columns) or _two_forms(columns, numbers):
            if len(groups) > 1:
                raise _several_kinds(origin, groups, headings)
            return _with_like_columns(groups[0], columns, numbers)
        return _without_outliers(columns, numbers)


def _without_statistics(columns: dict[int, _Heading], origin: str) -> dict[int, _Heading]:
    """A table of nothing but one statistic, such as fold changes, is a matrix of it."""
    groups = defaultdict(list)
    for position, heading in columns.items():
        groups[heading.statistic].append(position)
    others = groups.pop("", [])
    families = [group for group in groups.values() if len(group) > 1]
    if families and sum(not columns[p].may_be_property for p in others) < 2:
        if len(families) > 1:
            raise _several_kinds(origin, families, {p: h.name for p, h in columns.items()})
        others = sorted(others + families[0])
    return {position: columns[position] for position in others} or columns


def _without_properties(columns: dict[int, _Heading], numbers: Floats) -> dict[int, _Heading]:
    """Words such as "GC", "SD" and "Total" also name samples, so the numbers must agree."""
    doubted = {p for p, h in columns.items() if h.may_be_property or _AGGREGATE.search(h.words)}
    series = {series_of(heading.name) for p, heading in columns.items() if p not in doubted}
    doubted = {position for position in doubted if series_of(columns[position].name) not in series}
    plain = {p: heading for p, heading in columns.items() if p not in doubted}
    if not (plain and doubted):
        return columns
    # Of several measures, the commonest is the one to compare with.
    [(measure, n_alike)] = Counter(h.measure for h in plain.values()).most_common(1)
    alike = {p: heading for p, heading in plain.items() if heading.measure == measure}
    samples = _Samples(numbers, _without_outliers(alike, numbers))

    def is_property(position: int) -> bool:
        heading = columns[position]
        if samples.are_summed_up_by(position):
            return True
        if not heading.may_be_property:
            return False
        if measure and n_alike > 1:
            return heading.measure != measure
        return (
            samples.are_unlike(position, _OTHER_SCALE)
            or samples.differ_in_form(position)
            or _is_spread_of_some(position, heading, plain, numbers)
        )

    return {p: heading for p, heading in columns.items() if p in plain or not is_property(p)}


def _is_spread_of_some(
    position: int, heading: _Heading, plain: Mapping[int, _Heading], numbers: Floats
) -> bool:
    """Whether "wt_sd" sums up "wt_1" and "wt_2", or is far smaller than "wt"."""
    stem = set(_PROPERTY.sub("", heading.words).split())
    members = [p for p, other in plain.items() if stem and stem <= set(other.words.split())]
    if not members:
        return False
    group = _Samples(numbers, members)
    if len(members) == 1:
        return group.differ_in_scale(position, _OTHER_SCALE)
    return group.are_summed_up_by(position)


def _measures(columns: Mapping[int, _Heading]) -> list[list[int]]:
    """The groups of columns that give one named measure for several samples."""
    groups = defaultdict(list)
    for position, heading in columns.items():
        if heading.stem or not heading.measure:  # A measure's name alone heads its total.
            groups[heading.measure].append(position)
    unnamed = groups.pop("", [])
    named = [group for group in groups.values() if len(group) > 1]
    # "P1_norm" beside "P1" may well be normal tissue, so that is left to the numbers.
    stems = {columns[p].stem for group in named for p in group if columns[p].measure != "norm"}
    twins = [position for position in unnamed if columns[position].stem in stems]
    if len(twins) > 1:
        return sorted([twins, *named])
    return [] if set(groups) == {"norm"} else named


def _two_forms(columns: Mapping[int, _Heading], numbers: Floats) -> list[list[int]]:
    """The same samples twice, as whole numbers and as fractions, under no known measure's name."""
    positions = np.array(list(columns))
    is_whole = np.array([form == "whole" for form in _forms_of(numbers[:, positions])])
    whole, others = positions[is_whole].tolist(), positions[~is_whole].tolist()
    if len(numbers) < _MIN_ROWS or not len(whole) == len(others) > 1:
        return []
    names = [(columns[a].name, columns[b].name) for a, b in zip(whole, others, strict=True)]
    likeness = (_standard_ranks(numbers[:, whole]) * _standard_ranks(numbers[:, others])).sum(0)
    are_twins = all(a in b or b in a for a, b in names) or likeness.min() > 1 - 1e-6
    return sorted([whole, others]) if are_twins else []


def _with_like_columns(
    group: list[int], columns: Mapping[int, _Heading], numbers: Floats
) -> list[int]:
    """A measure's word may be only a part of some samples' names, as in "high intensity 1"."""
    samples, members = _Samples(numbers, group), set(group)
    measure = columns[group[0]].measure
    if 2 * len(group) < sum(not heading.measure for heading in columns.values()):
        return _without_outliers(columns, numbers)

    def is_sample(position: int, heading: _Heading) -> bool:
        if heading.measure and not heading.stem:
            return False
        if heading.measure in ("", measure) and heading.is_numbered:
            return not samples.differ_in_scale(position, _FAR_OTHER_SCALE**2)
        is_far = samples.differ_in_scale(position, _FAR_OTHER_SCALE)
        return not (is_far or samples.are_unlike(position, _FAR_OTHER_SCALE))

    return [p for p, heading in columns.items() if p in members or is_sample(p, heading)]


def _without_outliers(columns: Mapping[int, _Heading], numbers: Floats) -> list[int]:
    """Where the heading tells nothing, the numbers must be of another form and unrelated too."""
    if len(numbers) < _MIN_ROWS:
        return list(columns)
    series = {position: series_of(heading.name) for position, heading in columns.items()}
    sizes = Counter(series.values())
    lone = {p for p, name in series.items() if sizes[name] == 1 and not columns[p].is_numbered}
    forms = dict(zip(columns, _forms_of(numbers[:, list(columns)]), strict=True))
    [(usual, _)] = Counter(forms.values()).most_common(1)
    in_series = [position for position in columns if position not in lone]
    core = in_series if len(in_series) > len(lone) else [p for p in columns if forms[p] == usual]
    if len(core) < 3:
        return list(columns)
    samples, suspects = _Samples(numbers, core), lone.difference(core)

    def is_outlier(position: int) -> bool:
        if samples.are_summed_up_by(position):
            return True
        column = numbers[:, position]
        # A blank or a failed library has few values, and so may be whole by chance.
        if 2 * (np.abs(column) > 0).sum() < len(column) or not samples.differ_in_form(position):
            return False
        if samples.agree:
            return not samples.is_followed_by(position)
        return "whole" in (usual, forms[position]) and len(core) >= 4 * len(suspects)

    return [p for p in columns if p not in suspects or not is_outlier(p)]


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


def _several_kinds(origin: str, groups: list[list[int]], headings: Mapping[int, str]) -> InputError:
    choices = []
    for group in groups:
        names = [headings[position] for position in group]
        globs = _globs_for(names, set(headings.values()).difference(names))
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        choices.append(f"\n  {listed(names[:3])}{more}: give {option('columns', globs)}")
    names_repeat = len(set(headings.values())) < len(headings)
    return InputError(
        f"{origin} holds several kinds of measurement, where a matrix has one for each sample. "
        + ("Give the columns names that differ, and choose" if names_repeat else "Choose")
        + f" one group of columns.{''.join(choices)}"
    )


def _globs_for(names: list[str], others: set[str]) -> list[str]:
    """The shortest way to match these names and none of the others.

    >>> _globs_for(["a TPM", "b TPM"], {"a"}), _globs_for(["wt-1", "ko-2"], {"wt-1 TPM"})
    (['* TPM'], ['*-[0-9]'])
    """
    for globs in _candidate_globs(names):
        if not any(fnmatchcase(other, glob) for glob in globs for other in others):
            return globs
    return names


def _candidate_globs(names: list[str]) -> Iterator[list[str]]:
    for forms in (names, [re.sub("[0-9]", "\0", name) for name in names]):
        start = os.path.commonprefix(forms)  # noqa: RUF071
        end = os.path.commonprefix([form[len(start) :][::-1] for form in forms])[::-1]  # noqa: RUF071
        yield [f"{escape(start)}*{escape(end)}".replace("\0", "[0-9]")]
    shapes = list(dict.fromkeys(re.sub("[0-9]", "[0-9]", escape(name)) for name in names))
    if len(shapes) <= _MAX_GLOBS:
        yield shapes
