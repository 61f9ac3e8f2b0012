"""Annotations that follow their rows or columns, as these are picked or merged."""

from collections.abc import Collection, Sequence

from ordomics.io.matrix import Annotations


def picked_annotations(annotations: Annotations, positions: Sequence[int]) -> Annotations:
    return {
        heading: tuple(texts[position] for position in positions)
        for heading, texts in annotations.items()
    }


def shared_annotations(annotations: Annotations, groups: Collection[Sequence[int]]) -> Annotations:
    """For each group of positions, the text on which its members agree, or else an empty one."""
    merged = {
        heading: tuple(_shared(texts, group) for group in groups)
        for heading, texts in annotations.items()
    }
    return {heading: texts for heading, texts in merged.items() if any(texts)}


def _shared(texts: Sequence[str], group: Sequence[int]) -> str:
    first = texts[group[0]]
    return first if all(texts[position] == first for position in group) else ""
