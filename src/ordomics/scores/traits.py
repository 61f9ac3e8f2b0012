"""Which of the samples' annotations each bicluster follows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ordomics.arrays import Floats
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.results.traits import MAX_Q, TraitTest
from ordomics.scores.adjusted import MIN_CLASS, adjusted_tests
from ordomics.stats import Ranking, q_values, rank_sum_tests, ranked, shortened, spearman_test
from ordomics.study.columns import Trait
from ordomics.study.covariates import are_known
from ordomics.study.study import Allowance, Study

if TYPE_CHECKING:
    import pandas as pd

_MIN_SAMPLES = 4
_MAX_TRAITS_NAMED = 8

_Test = tuple[str, float, float]
"""A class, or an empty text for a number, with its effect and its p."""


def associate(
    ids: Sequence[int], scores: Floats, study: Study, group_by: str = ""
) -> tuple[list[TraitTest], list[Note]]:
    """Test each column of ``scores`` against every trait, and say which could not be tested.

    Genes that were chosen for following ``group_by`` are tested within its groups.
    """
    found, notes = [], []
    for trait in (each for each in study.traits if each.heading != group_by and len(ids)):
        allowance = _allowance(study, trait.heading, group_by)
        if allowance.subject or allowance.covariates:
            tests, own = _adjusted(scores, trait, study, allowance)
            notes += [(trait.heading, note) for note in own]
        else:
            is_used = study.is_original
            tests = [list(_tests(each[is_used], trait, trait.values[is_used])) for each in scores.T]
        found += [(n, trait.heading, *t) for n, own in zip(ids, tests, strict=True) for t in own]
    # A column that is read both as a number and as classes may have a test in one way only.
    tested = {test[1] for test in found}
    kept = [note for name, note in notes if note.code == "confounded_trait" or name not in tested]
    found.sort(key=lambda test: test[0])
    corrected = q_values(np.array([test[-1] for test in found])).tolist()
    return [
        TraitTest(number, heading, level, round(effect, 4) + 0.0, shortened(p), shortened(q))
        for (number, heading, level, effect, p), q in zip(found, corrected, strict=True)
    ], list(dict.fromkeys(kept))


def _allowance(study: Study, heading: str, group_by: str) -> Allowance:
    subject, covariates = study.allowance(heading, within=group_by)
    if study.role(heading):  # A batch is shown as a trait, though a finer batch would explain it.
        covariates = [each for each in covariates if each.is_named]
    return Allowance(subject, covariates)


def _adjusted(
    scores: Floats, trait: Trait, study: Study, allowance: Allowance
) -> tuple[list[list[_Test]], list[Note]]:
    subjects, covariates = study.subject_codes(allowance.subject), allowance.covariates
    is_used = study.is_original & (subjects >= 0) & ~np.isnan(trait.values)
    is_used &= are_known(covariates, len(subjects))
    by_gaps: dict[bytes, list[int]] = {}
    for place, column in enumerate(scores.T):
        by_gaps.setdefault(np.isnan(column).tobytes(), []).append(place)
    tests: list[list[_Test]] = [[] for _ in scores.T]
    confounded, n_tried = dict[str, None](), 0
    for places in by_gaps.values():
        samples = np.flatnonzero(is_used & ~np.isnan(scores[:, places[0]]))
        if len(samples) < _MIN_SAMPLES:
            continue
        n_tried += 1
        for level, effects, p, is_confounded in adjusted_tests(
            scores[:, places],
            trait,
            samples,
            subjects,
            covariates,
            subject_is_block=allowance.subject_is_block,
        ):
            confounded |= {level: None} if is_confounded else {}
            if effects is not None and p is not None:
                for place, effect, own in zip(places, effects.tolist(), p.tolist(), strict=True):
                    tests[place] += [(level, effect, own)] * (own == own)
    name, notes = quoted(trait.heading), []
    if confounded:
        what = f"{listed(list(confounded))} of {name}" if any(tests) else name
        others = " and ".join(dict.fromkeys(quoted(each.heading) for each in covariates))
        text = f"{what} cannot be told from {others}, and was not tested."
        notes.append(Note("confounded_trait", text))
    elif n_tried and not any(tests):
        units = f"values of {quoted(allowance.subject.heading)}" if allowance.subject else "samples"
        notes.append(Note("too_few_subjects", f"There are too few {units} to test {name}."))
    return tests, notes


def _tests(column: Floats, trait: Trait, values: Floats) -> Iterator[_Test]:
    is_known = ~(np.isnan(column) | np.isnan(values))
    scores, values = ranked(column[is_known]), values[is_known]
    if len(values) < _MIN_SAMPLES or len(scores.ties) < 2:
        return
    if trait.levels:
        yield from _class_tests(scores, values.astype(np.int64), trait.levels)
    elif len((numbers := ranked(values)).ties) > 1:
        yield "", *spearman_test(scores, numbers)


def _class_tests(scores: Ranking, classes: np.ndarray, levels: Sequence[str]) -> Iterator[_Test]:
    sizes = np.bincount(classes)
    tested = np.flatnonzero(np.minimum(sizes, len(classes) - sizes) >= MIN_CLASS)
    if np.count_nonzero(sizes) == 2:  # The second test would be the first, turned round.
        tested = tested[1:]
    effects, p = rank_sum_tests(scores, classes, tested)
    names = [levels[each] for each in tested.tolist()]
    return zip(names, effects.tolist(), p.tolist(), strict=True)


def methods(study: Study, group_by: str) -> str:
    """How the traits were tested, for a paper."""
    allowed = [
        *(e.heading for e in study.covariates),
        *(e.heading for e in study.subjects),
        group_by,
    ]
    how = (
        "by two-sided Wilcoxon rank-sum tests and by Spearman's correlation, with exact or "
        "permutation p-values for few samples"
    )
    if any(allowed):
        how = (
            f"by t-tests in a linear model that allowed for {listed([*filter(None, allowed)])}, on "
            "normal scores unless the samples were few"
        )
    if study.subjects:
        how += (
            ". The samples of one subject and one value were averaged, and where a subject had "
            "several values, the variance was Bell and McCaffrey's cluster-robust one"
        )
    return (
        "Eigengenes were tested against each class of the samples' annotations, versus the rest, "
        f"and against each number, {how}. Benjamini and Hochberg's correction was applied over all "
        "of these tests."
    )


def summary(tests: Sequence[TraitTest]) -> str:
    """How many biclusters follow each trait."""
    pairs = dict.fromkeys((test.trait, test.bicluster) for test in tests if test.q <= MAX_Q)
    counts = Counter(trait for trait, _ in pairs)
    named = [f"{n:,} for {quoted(trait)}" for trait, n in counts.most_common(_MAX_TRAITS_NAMED)]
    more = "; traits.tsv has more" * (len(counts) > len(named))
    return f"Biclusters that follow a trait, with q up to {MAX_Q}: {', '.join(named) or 0}{more}."


def traits_frame(tests: Sequence[TraitTest]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(tests, columns=TraitTest._fields)
