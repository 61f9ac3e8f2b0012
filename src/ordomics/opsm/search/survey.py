"""One pass of the screen over all pairs, which tells what each gene can take part in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordomics.opsm.kernels.ranks import Indices, Shorts
from ordomics.opsm.parallel.runner import Runner
from ordomics.opsm.search.anchors import LEAD_UNIT, Anchors, Cast
from ordomics.opsm.search.units import Cost, Outcome, Search, Unit


class Findings(NamedTuple):
    best_pair: Shorts
    """For each gene, a bound on the longest order that it shares with another."""
    n_partners: Indices
    """For each anchor that has enough of them, and otherwise 0."""
    closeness: Shorts
    """The length that each anchor shares with enough partners, and otherwise 0."""


class Survey(Search):
    """A unit's findings start at its first gene. Partners count only given ``min_cols``."""

    result_type = Findings

    def __init__(self, cast: Cast, min_rows: int = 2, min_cols: int | None = None) -> None:
        self._anchors = Anchors(cast.ranks.take(cast.rows), mirror=cast.mirror)
        self._is_led, self._n_needed, self._min_cols = cast.is_led, min_rows - 1, min_cols

    def units(self) -> list[Unit]:
        return [LEAD_UNIT] if self._is_led else self._anchors.blocks()

    def run(self, unit: Unit, hint: Any = None) -> Outcome:
        lengths = self._anchors.later_lengths(range(unit.start[0], unit.stop[0]))
        own_best, n_anchors = lengths.max(axis=1), len(lengths)
        best = lengths.max(axis=0).reshape(-1, self._anchors.stride).max(axis=1)
        best[:n_anchors] = np.maximum(best[:n_anchors], own_best)
        found = Findings(best, np.zeros(n_anchors, np.int64), np.zeros(n_anchors, np.int16))
        for anchor in np.flatnonzero(own_best >= (self._min_cols or np.inf)):
            passed = lengths[anchor][lengths[anchor] >= self._min_cols]
            if len(passed) >= self._n_needed:
                found.n_partners[anchor] = len(passed)
                found.closeness[anchor] = np.partition(passed, -self._n_needed)[-self._n_needed]
        return Outcome(found, [])

    def cost(self, care: int = 1) -> Cost:
        n_anchors = 1 if self._is_led else self._anchors.n_genes / 2
        return Cost(n_anchors * self._anchors.ranks.n_rows * self._anchors.screen.work_per_pair)

    def findings(self, runner: Runner) -> Findings:
        size = self._anchors.n_genes
        whole = Findings(np.zeros(size, np.int16), np.zeros(size, int), np.zeros(size, np.int16))

        def take(unit: Unit, found: Findings) -> None:
            anchors, later = slice(unit.start[0], unit.stop[0]), whole.best_pair[unit.start[0] :]
            np.maximum(later, found.best_pair, out=later)
            whole.n_partners[anchors], whole.closeness[anchors] = found.n_partners, found.closeness

        runner.progress.start("Screening pairs of rows")
        runner.search(self, take)
        return whole


def promise_of(findings: Findings) -> NDArray[np.float64]:
    """A guess at each anchor's share of the results.

    An even sample would miss the few anchors with very many partners, or with very close ones.
    """
    _, n_partners, closeness = findings
    doublings = np.maximum(closeness - closeness.max(initial=0), -100).astype(np.float64)
    guesses = n_partners, (n_partners > 0) * 2**doublings
    return np.sum([guess / max(guess.sum(), 1) for guess in guesses], axis=0)
