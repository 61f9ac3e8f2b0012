"""What the list of a report says of each bicluster: what it follows, and where it is on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ordomics.report.drawn_matrix import DrawnMatrix, Positions
from ordomics.report.page import counted
from ordomics.report.traits import followed_briefly
from ordomics.results.bicluster import Bicluster
from ordomics.results.traits import TraitTest
from ordomics.study.columns import Trait

_MIN_JACCARD = 0.7
_MAX_CLASSES = 6
_COST_OF_A_CLASS = 0.02
_MAX_SAMPLES_NAMED = 3


def story_of(
    drawn: DrawnMatrix, bicluster: Bicluster, traits: Sequence[Trait], findings: Sequence[TraitTest]
) -> dict[str, Any]:
    """The texts of a named bicluster. ``findings`` are its tests of the traits that it follows."""
    brief, whole = _where(drawn, bicluster, traits, findings)
    return {
        "name": bicluster.name,
        "kind": bicluster.kind,
        "parent": bicluster.parent,
        "variance": bicluster.variance_explained or 0,
        "varianceText": variance_text(bicluster.variance_explained),
        "brief": brief,
        "where": whole,
    }


def variance_text(share: float | None) -> str:
    """A percentage, rounded down.

    >>> variance_text(0.1239), variance_text(0.0004), variance_text(None)
    ('12.3%', '<0.1%', '')
    """
    if share is None:
        return ""
    return f"{math.floor(round(share * 1000, 6)) / 10:.1f}%" if share >= 0.001 else "<0.1%"


def _where(
    drawn: DrawnMatrix, bicluster: Bicluster, traits: Sequence[Trait], findings: Sequence[TraitTest]
) -> tuple[str, str]:
    on, n_samples = bicluster.on, drawn.matrix.shape[1]
    if bicluster.kind == "outlier":
        return f"only in {', '.join(on)}", f"It rests on one sample: {', '.join(on)}."
    follows = f"{followed_briefly(findings[0])} · " if findings else ""
    if not on:
        return (
            f"{follows}graded",
            "It is graded: the samples do not fall into two groups, on and off.",
        )
    brief, whole = f"on in {len(on):,}", f"It is on in {len(on):,} of {n_samples:,} samples"
    # Of many traits, one that it does not follow could fit by chance.
    followed = {test.trait for test in findings}
    columns = drawn.columns(on)
    fits = [(*_fit(each, columns), each) for each in traits if each.heading in followed]
    merit, levels, trait = max(fits, key=lambda fit: fit[0], default=(0, [], None))
    if trait is None or not merit:
        few = f": {', '.join(on)}" if len(on) <= _MAX_SAMPLES_NAMED else ""
        return follows + brief, f"{whole}{few}."
    is_member = np.isin(trait.values, levels)
    n_shared, names = int(is_member[columns].sum()), [trait.levels[level] for level in levels]
    others = f", and {counted(len(on) - n_shared, 'other')}" if len(on) > n_shared else ""
    share = f"{n_shared:,} of the {is_member.sum():,}"
    if trait.heading == findings[0].trait:
        follows = ""
    return (
        f"{follows}{brief} ({trait.heading}: {', '.join(names)})",
        f"{whole}: {share} whose “{trait.heading}” is {_either(names)}{others}.",
    )


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _fit(trait: Trait, on: Positions) -> tuple[float, list[int]]:
    """The classes in which most samples are on, and how well they match. A poor match is 0."""
    if not trait.levels:
        return 0, []
    sizes, hits = (
        np.bincount(each[~np.isnan(each)].astype(np.intp), minlength=len(trait.levels))
        for each in (trait.values, trait.values[on])
    )
    levels = np.flatnonzero(2 * hits > sizes)
    jaccard = hits[levels].sum() / (len(on) + (sizes - hits)[levels].sum())
    if jaccard < _MIN_JACCARD or len(levels) > _MAX_CLASSES:
        return 0, []
    return jaccard - _COST_OF_A_CLASS * len(levels), levels.tolist()


def outliers_by_sample(biclusters: Sequence[Bicluster]) -> dict[str, list[Bicluster]]:
    """The sample with the most genes that stand out comes first."""
    found: dict[str, list[Bicluster]] = {}
    for each in biclusters:
        if each.kind == "outlier":
            found.setdefault(", ".join(each.on), []).append(each)
    return dict(sorted(found.items(), key=lambda item: -sum(len(b.genes) for b in item[1])))
