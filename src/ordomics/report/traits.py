"""Which traits the biclusters follow, as a heat map and in words."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ordomics.arrays import Floats, Ints
from ordomics.report import style
from ordomics.report.page import counted, p_text
from ordomics.report.style import Spec, plotly_text
from ordomics.results.bicluster import Bicluster
from ordomics.results.traits import MAX_Q, ScoredSamples, TraitTest
from ordomics.stats import SMALLEST_P
from ordomics.study.columns import Trait

_MAX_BICLUSTERS, _MAX_NAMED_BICLUSTERS = 100, 70
_MAX_ROWS = 40
_MAX_OTHERS_NAMED = 4
_MAX_NAME = 28
_CLEAR_SHARE_OF_LOG_P = 0.25
_ROW_HEIGHT = 18


def traits_panel(tests: Sequence[TraitTest], names: Mapping[int, str] | None = None) -> Spec:
    """Draw a column for each bicluster, and a row for each number or class."""
    names = {number: name for number, name in (names or {}).items() if name}
    all_ids = sorted({test.bicluster for test in tests})
    ids = all_ids[: _MAX_NAMED_BICLUSTERS if names else _MAX_BICLUSTERS]
    drawn = [test for test in tests if test.bicluster <= ids[-1]]
    rows, n_rows = _rows(drawn)
    cells = {(test.trait, test.level, test.bicluster): test for test in drawn}
    grid = [[cells.get((*row, number)) for number in ids] for row in rows]
    labels = [f"{trait}: {level}" if level else trait for trait, level in rows]
    found = [
        (x, y)
        for y, row in enumerate(grid)
        for x, test in enumerate(row)
        if test and test.q <= MAX_Q
    ]
    heat = {
        "type": "heatmap",
        "z": [[test and test.effect for test in row] for row in grid],
        "text": [[_hover(test, names) if test else "" for test in row] for row in grid],
        "meta": ids,
        "hoverinfo": "text",
        "hoverongaps": False,
        "colorscale": style.DIVERGING,
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorbar": style.COLOUR_BAR
        | {"len": 110, "x": 1, "ypad": 0, "tickvals": [-1, 0, 1], "tickfont": {"size": 10}}
        | {"title": {"text": "Rank correlation", "side": "right", "font": {"size": 11}}},
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [x for x, _ in found],
        "y": [y for _, y in found],
        "marker": {"size": 5, "color": style.BLACK, "line": {"width": 0.7, "color": "white"}},
        "hoverinfo": "skip",
    }
    notes = [f"Bicluster (● q ≤ {MAX_Q})"]
    if len(ids) < len(all_ids):
        notes.append(f"The first {len(ids)} of {counted(len(all_ids), 'bicluster')}")
    if len(rows) < n_rows:
        notes.append(f"The closest {len(rows)} of {n_rows:,} classes and numbers")
    left = 20 + max(map(style.text_width, labels))
    height = _ROW_HEIGHT * len(rows)
    ticks = [f"{style.shortened(names.get(n, ''), _MAX_NAME)}  {n}".lstrip() for n in ids]
    below = max(map(style.text_width, ticks)) * 5 // 6 if names else 0
    bottom = max(36 + below + 16 * len(notes), 120 - height)
    # A line parts each trait from the next.
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"width": 1}}
    bare = {"showline": False, "ticks": "", "ticklabelstandoff": 3, "fixedrange": True}
    layout = {
        "template": style.TEMPLATE,
        "width": left + max(min(28 * len(ids), 760), (12 if names else 11) * len(ids), 120) + 80,
        "height": 10 + height + bottom,
        "margin": {"l": left, "r": 80, "t": 10, "b": bottom},
        "showlegend": False,
        "shapes": [
            rule | {"y0": y - 0.5, "y1": y - 0.5}
            for y in range(1, len(rows))
            if rows[y][0] != rows[y - 1][0]
        ],
        "xaxis": bare
        | {"title": {"text": "<br>".join(notes)}, "range": [-0.5, len(ids) - 0.5]}
        | {"tickvals": list(range(len(ids))), "ticktext": list(map(plotly_text, ticks))}
        | {"tickangle": 0 if len(ids) <= 45 and not names else -90, "tickfont": {"size": 10}},
        "yaxis": bare
        | {"range": [len(rows) - 0.5, -0.5], "tickvals": list(range(len(rows)))}
        | {"ticktext": list(map(plotly_text, labels))},
    }
    return {"data": [heat, dots], "layout": layout}


def _rows(tests: Sequence[TraitTest]) -> tuple[list[tuple[str, str]], int]:
    """The traits take turns, so that one with many classes cannot crowd out a batch."""
    turns: dict[tuple[str, str], int] = {}
    taken: Counter[str] = Counter()
    for test in _closest_first(tests):
        if (test.trait, test.level) not in turns:
            turns[test.trait, test.level] = taken[test.trait]
            taken[test.trait] += 1
    kept = set(sorted(turns, key=turns.__getitem__)[:_MAX_ROWS])
    rows = list(dict.fromkeys((test.trait, test.level) for test in tests))
    traits = list(dict.fromkeys(trait for trait, _ in rows))
    return sorted(filter(kept.__contains__, rows), key=lambda row: traits.index(row[0])), len(rows)


def _closest_first(tests: Iterable[TraitTest]) -> list[TraitTest]:
    return sorted(tests, key=lambda test: (test.p, -abs(test.effect)))


def _hover(test: TraitTest, names: Mapping[int, str]) -> str:
    name = f": {plotly_text(names[test.bicluster])}<br>" if test.bicluster in names else ", "
    return (
        f"Bicluster {test.bicluster}{name}{plotly_text(test.trait)}<br>{plotly_text(_told(test))}"
    )


def _told(test: TraitTest) -> str:
    """Effects are rounded towards zero, so that none looks stronger than it is.

    >>> _told(TraitTest(1, "centre", "Oslo", -0.899, 1e-4, 0.01))
    'lower in Oslo (AUC 0.94, q 0.01)'
    """
    size = (1 + abs(test.effect)) / 2 if test.level else abs(test.effect)
    evidence = f"{math.floor(round(size * 100, 6)) / 100:.2f}, q {p_text(test.q)}"
    if test.level:
        return f"{'higher' if test.effect > 0 else 'lower'} in {test.level} (AUC {evidence})"
    way, sign = ("higher", "") if test.effect >= 0 else ("lower", "\N{MINUS SIGN}")
    return f"{way} where that is high (Spearman {sign}{evidence})"


def followed(tests: Sequence[TraitTest]) -> dict[int, list[TraitTest]]:
    """By bicluster, a test of each trait that it follows, from the trait with the smallest p.

    A large class gets the smallest p from a modest effect, so a clear, larger effect replaces it.

    >>> tests = [TraitTest(1, "type", "NK", 0.8, 1e-90, 0), TraitTest(1, "type", "B", 1, 1e-40, 0)]
    >>> followed(tests)[1][0].level
    'B'
    """
    found: dict[int, dict[str, list[TraitTest]]] = {test.bicluster: {} for test in tests}
    for test in _closest_first(test for test in tests if test.q <= MAX_Q):
        found[test.bicluster].setdefault(test.trait, []).append(test)
    return {number: list(map(_largest_effect, each.values())) for number, each in found.items()}


def _largest_effect(tests: Sequence[TraitTest]) -> TraitTest:
    first = tests[0]
    limit = max(first.p, SMALLEST_P) ** _CLEAR_SHARE_OF_LOG_P
    clear = (each for each in tests if each.p <= limit and bool(each.level) == bool(first.level))
    return max(clear, key=lambda test: abs(test.effect))


def followed_briefly(test: TraitTest) -> str:
    """A finding, for a line of a table.

    >>> followed_briefly(TraitTest(1, "centre", "Oslo", -0.9, 1e-4, 0.01))
    '↓ centre: Oslo'
    """
    return f"{'↑' if test.effect > 0 else '↓'} {test.trait}{test.level and f': {test.level}'}"


def followed_text(findings: Sequence[TraitTest]) -> str:
    if not findings:
        return f"It follows none of the traits at q ≤ {MAX_Q}."
    first, *others = findings
    text = f"It follows “{first.trait}” most: it is {_told(first)}."
    named = [f"“{each.trait}”, {_told(each)}" for each in others[:_MAX_OTHERS_NAMED]]
    if len(others) > len(named):
        named.append(f"and {len(others) - len(named)} more in traits.tsv")
    return f"{text} It also follows {'; '.join(named)}." if named else text


class ClosestTraits:
    """Ranks the traits for the figures of each bicluster."""

    def __init__(self, samples: ScoredSamples) -> None:
        self._traits = samples.traits
        self._best: dict[tuple[int, str, bool], tuple[float, float]] = {}
        for test in _closest_first(samples.tests):
            self._best.setdefault((test.bicluster, test.trait, bool(test.level)), (test.p, test.q))

    def of(self, bicluster: Bicluster) -> list[Trait]:
        """The groups lead. A heading that is read both as classes and as a number comes once."""
        closest: dict[str, Trait] = {}
        for trait in sorted(self._traits, key=lambda trait: self._p_and_q(bicluster, trait)):
            closest.setdefault(trait.heading, trait)
        return list(closest.values())

    def classes(self, bicluster: Bicluster) -> list[Trait]:
        """The closest trait that has classes, and then the others that the bicluster follows."""
        traits = [each for each in self._traits if each.levels and bicluster.kind != "outlier"]
        traits.sort(key=lambda trait: self._p_and_q(bicluster, trait))
        return traits[:1] + [t for t in traits[1:] if self._p_and_q(bicluster, t)[1] <= MAX_Q]

    def _p_and_q(self, bicluster: Bicluster, trait: Trait) -> tuple[float, float]:
        if trait.heading == bicluster.group_by:
            return -1 - bool(trait.levels), 0
        return self._best.get((bicluster.id, trait.heading, bool(trait.levels)), (1, 1))


def standing_out(trait: Trait, eigengene: Floats, size: int) -> Ints:
    """Of more classes than a figure has room for, those in which the eigengene stands out most."""
    n_levels = len(trait.levels)
    if n_levels <= size or not (is_known := np.isfinite(trait.values + eigengene)).any():
        return np.arange(min(n_levels, size))
    classes, known = trait.values[is_known].astype(np.intp), eigengene[is_known]
    excess = np.bincount(classes, known - known.mean(), n_levels)
    strength = excess**2 / np.maximum(np.bincount(classes, minlength=n_levels), 1)
    return np.sort(np.argsort(-strength, kind="stable")[:size])
