"""Which of the samples' annotations each bicluster follows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ordomics.arrays import Floats
from ordomics.io.cells import parse_cell
from ordomics.io.matrix import Annotations, Matrix
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.results.bicluster import Bicluster
from ordomics.results.traits import MAX_Q, TRAITS, ScoredSamples, Trait, TraitTest, read_trait_tests
from ordomics.scores.eigengenes import eigengenes
from ordomics.scores.ranks import member_signs
from ordomics.stats import Ranking, q_values, rank_sum_tests, ranked, spearman_test

if TYPE_CHECKING:
    import pandas as pd

METHODS = (
    "Eigengenes were tested against each class of the samples' annotations, versus the rest, "
    "by two-sided Wilcoxon rank-sum tests, and against each number by Spearman's correlation, with "
    "exact or permutation p-values for few samples. Benjamini and Hochberg's correction was "
    "applied over all of these tests."
)

_MAX_CODES = 12
_MIN_CLASS = 2
_MIN_SAMPLES = 4
_MAX_TRAITS_NAMED = 8
_CODE_HEADING = re.compile(
    r"(.*[^a-z])?(id|barcode|batch|plate|lane|chip|slide|run|site|cent(er|re)|cluster|leiden"
    r"|louvain|sample|patient|subject|donor|individual|animal|mouse|pair|block|rep(licate)?)s?"
    r"[^a-z]*(id|no|number)?\.?",
    re.IGNORECASE,
)


def read_traits(heading: str, texts: Sequence[str]) -> list[Trait]:
    """The ways to test an annotation. A few repeated whole numbers may be doses or batches.

    >>> [each.levels for each in read_traits("x", ["1", "2", "10"] * 2)]
    [(), ('1', '2', '10')]
    >>> [each.levels for each in read_traits("batch", ["1", "2", "10"] * 2)]
    [('1', '2', '10')]
    >>> read_traits("name", list("abcdef")), read_traits("organism", ["mouse"] * 6)
    ([], [])
    """
    # A program may have written some cells of the class 1 as 1.0.
    texts = [re.sub(r"^(\d+)[.,]0$", r"\1", text) for text in texts]
    numbers = max((_numbers(texts, mark) for mark in ".,"), key=len)
    uses = Counter(filter(None, texts))
    are_whole = all(number.is_integer() for number in numbers.values())
    # Among many numbers, a word such as "unknown" is a missing one.
    is_number = (
        len(set(numbers.values())) > max(2, len(uses) - len(numbers))
        and 2 * sum(uses[text] for text in numbers) > uses.total()
        and not (are_whole and _CODE_HEADING.fullmatch(heading))
    )
    is_repeated = 2 * sum(count for count in uses.values() if count >= _MIN_CLASS) > uses.total()
    traits = []
    if is_number:
        traits.append(Trait(heading, np.array([numbers.get(text, np.nan) for text in texts])))
    may_be_codes = are_whole and len(uses) <= _MAX_CODES
    if len(uses) > 1 and is_repeated and (may_be_codes or not is_number):
        levels = tuple(sorted(uses, key=lambda text: (numbers.get(text, np.inf), text)))
        position = {level: float(number) for number, level in enumerate(levels)}
        traits.append(Trait(heading, np.array([position.get(t, np.nan) for t in texts]), levels))
    return traits


def _numbers(texts: Sequence[str], mark: str) -> dict[str, float]:
    parsed = ((text, parse_cell(text, mark)) for text in set(texts))
    return {text: number for text, number in parsed if number is not None and number == number}


def spelling_notes(annotations: Annotations) -> list[Note]:
    """Classes that differ only in case may be a slip, but may be genotypes such as AA and Aa."""
    notes = []
    for heading, texts in annotations.items():
        uses = Counter(text.casefold() for text in set(texts))
        if alike := sorted(text for text in set(texts) if uses[text.casefold()] > 1):
            sentence = (
                f"Values under {quoted(heading)} differ only in case, and count as different "
                f"classes: {listed(alike)}."
            )
            notes.append(Note("classes_differ_in_case", sentence))
    return notes


def without_groups(annotations: Annotations, group_by: str) -> tuple[Annotations, list[Note]]:
    """Leave out what the groups decide, since the genes were chosen for following them."""
    if group_by not in annotations:
        return annotations, []
    groups = annotations[group_by]
    decided = [
        heading
        for heading, texts in annotations.items()
        if len(set(zip(groups, texts, strict=True))) == len(set(groups))
    ]
    others = [name for name in decided if name != group_by and len(set(annotations[name])) > 1]
    note = Note(
        "traits_of_groups",
        "Annotations that never vary within a group cannot be told from the groups, and were not "
        f"tested as traits: {listed(others)}.",
    )
    kept = {heading: texts for heading, texts in annotations.items() if heading not in decided}
    return kept, [note] if others else []


def traits_of(
    biclusters: Sequence[Bicluster], levels: Floats, annotations: Annotations
) -> list[TraitTest]:
    """Test all but the outliers, which tell of one sample and not of its class."""
    tested = [place for place, each in enumerate(biclusters) if each.kind != "outlier"]
    return associate([biclusters[place].id for place in tested], levels[:, tested], annotations)


def associate(ids: Sequence[int], scores: Floats, annotations: Annotations) -> list[TraitTest]:
    """Test each column of ``scores`` against every usable annotation, bicluster by bicluster."""
    found = [
        (number, trait.heading, *test)
        for heading, texts in annotations.items()
        for trait in read_traits(heading, texts)
        for number, column in zip(ids, scores.T, strict=True)
        for test in _tests(column, trait)
    ]
    found.sort(key=lambda test: test[0])
    corrected = q_values(np.array([test[-1] for test in found])).tolist()
    return [
        TraitTest(number, heading, level, round(effect, 4) + 0.0, shortened(p), shortened(q))
        for (number, heading, level, effect, p), q in zip(found, corrected, strict=True)
    ]


def shortened(p: float) -> float:
    return float(f"{p:.6g}")


def _tests(column: Floats, trait: Trait) -> Iterator[tuple[str, float, float]]:
    is_known = ~(np.isnan(column) | np.isnan(trait.values))
    scores, values = ranked(column[is_known]), trait.values[is_known]
    if len(values) < _MIN_SAMPLES or len(scores.ties) < 2:
        return
    if trait.levels:
        yield from _class_tests(scores, values.astype(np.int64), trait.levels)
    elif len((numbers := ranked(values)).ties) > 1:
        yield "", *spearman_test(scores, numbers)


def _class_tests(
    scores: Ranking, classes: np.ndarray, levels: Sequence[str]
) -> Iterator[tuple[str, float, float]]:
    sizes = np.bincount(classes)
    tested = np.flatnonzero(np.minimum(sizes, len(classes) - sizes) >= _MIN_CLASS)
    if np.count_nonzero(sizes) == 2:  # The second test would be the first, turned round.
        tested = tested[1:]
    effects, p = rank_sum_tests(scores, classes, tested)
    names = [levels[each] for each in tested.tolist()]
    return zip(names, effects.tolist(), p.tolist(), strict=True)


def describe_samples(
    matrix: Matrix, biclusters: Sequence[Bicluster], folder: Path
) -> ScoredSamples:
    """What the figures of these biclusters show of the samples, with the tests in ``folder``."""
    scores = eigengenes(matrix.data, member_signs(matrix.rows, biclusters))
    annotations = matrix.sample_annotations.items()
    return ScoredSamples(
        {each.id: column for each, column in zip(biclusters, scores.T, strict=True)},
        [trait for heading, texts in annotations for trait in read_traits(heading, texts)],
        read_trait_tests(folder / TRAITS) if (folder / TRAITS).exists() else [],
    )


def summary(tests: Sequence[TraitTest]) -> list[str]:
    """How many biclusters follow each trait."""
    if not tests:
        return []
    pairs = dict.fromkeys((test.trait, test.bicluster) for test in tests if test.q <= MAX_Q)
    counts = Counter(trait for trait, _ in pairs)
    named = [f"{n:,} for {quoted(trait)}" for trait, n in counts.most_common(_MAX_TRAITS_NAMED)]
    more = "; traits.tsv has more" * (len(counts) > len(named))
    return [f"Biclusters that follow a trait, with q up to {MAX_Q}: {', '.join(named) or 0}{more}."]


def traits_frame(tests: Sequence[TraitTest]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(tests, columns=TraitTest._fields)
