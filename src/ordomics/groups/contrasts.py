"""The difference between two groups in each gene, and its moderated t-test."""

from collections.abc import Iterator, Sequence

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.groups.absence import Absences, q_beside_absences
from ordomics.groups.linear_model import GroupTest
from ordomics.io.classes import spelt_as
from ordomics.io.names import listed, quoted
from ordomics.options import option
from ordomics.results.contrasts import Contrast
from ordomics.stats import SMALLEST_P


def chosen_pairs(names: Sequence[str], asked: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
    """The numbers of each group and its reference. By default, each is set against the first."""
    pairs = []
    for pair in asked:
        group, reference = (spelt_as(name, names) for name in pair)
        if group not in names or reference not in names or group == reference:
            raise InputError(
                f"{option('contrast')} needs two different groups of {listed(names)}, not "
                f"{quoted(pair[0])} and {quoted(pair[1])}."
            )
        pairs.append((names.index(group), names.index(reference)))
    return list(dict.fromkeys(pairs)) or [(group, 0) for group in range(1, len(names))]


def fold_p(changes: Floats, errors: Floats, df: Floats, min_fold: float) -> Floats:
    """The p of a change of more than ``min_fold`` (McCarthy and Smyth 2009, limma's treat)."""
    from scipy.special import stdtr

    least, sizes = np.log2(min_fold), np.abs(changes)
    p = stdtr(df, (least - sizes) / errors)
    return np.clip(p + (stdtr(df, (-least - sizes) / errors) if least else p), SMALLEST_P, 1)


def beyond_fold(test: GroupTest, min_fold: float) -> Floats:
    """The p that some two groups differ by more than ``min_fold``, by Bonferroni's bound."""
    pairs = np.triu_indices(test.means.shape[1], 1)
    changes, errors = test.difference(*pairs)
    genes, best = np.arange(len(changes)), ((abs(changes) - np.log2(min_fold)) / errors).argmax(1)
    p = fold_p(changes[genes, best], errors[genes, best], test.df, min_fold)
    return np.minimum(p * len(pairs[0]), 1)


def contrasts_of(
    test: GroupTest,
    absences: Absences,
    names: Sequence[str],
    pairs: Sequence[tuple[int, int]],
    min_fold: float,
) -> Iterator[Contrast]:
    """A gene that both groups lack has no line."""
    for group, reference in pairs:
        changes, errors = test.difference(group, reference)
        p = fold_p(changes, errors, test.df, min_fold)
        n_absent = absences.is_absent[:, [group, reference]].sum(axis=1)
        p = np.maximum(p, absences.chance * n_absent)
        rows = np.flatnonzero(n_absent < 2)
        rows = rows[np.argsort(p[rows], kind="stable")]
        is_on_off = n_absent[rows] > 0
        numbers = (changes[rows], errors[rows], p[rows], q_beside_absences(p[rows], is_on_off))
        yield Contrast(f"{names[group]} vs {names[reference]}", rows, *numbers, is_on_off)
