"""Seeds for wide biclusters: the best pairs of rows, grown a row at a time."""

import math

import numpy as np

from ordomics.opsm.anchors import Anchors
from ordomics.opsm.discovery.space import Space
from ordomics.opsm.kernels.found import Found, join_found, orders_found
from ordomics.opsm.kernels.graphs import LANES
from ordomics.opsm.kernels.growth import grow_groups
from ordomics.opsm.kernels.ranks import Indices, gene_rows
from ordomics.opsm.runner import Runner
from ordomics.opsm.units import Unit

# In vector operations.
_SCREEN_BUDGET = 30_000_000_000
_GROWTH_BUDGET = 1_000_000_000
_MOST_PAIRS = 2000
_PAIRS_PER_GENE = 8
_GROUP_SIZE = 6
_PAIRS_AT_ONCE = 20


def pair_seeds(space: Space, runner: Runner, random: np.random.Generator) -> Found:
    runner.progress.start("Screening pairs of rows")
    pairs = _best_pairs(space, runner, random)
    runner.progress.start("Growing groups of rows")
    return _grown(space, pairs, runner)


def gene_seeds(space: Space, gene: int, runner: Runner) -> Found:
    """Orders that ``gene`` follows."""
    row, screen = gene * space.stride, Anchors(space.ranks, mirror=space.mirror).screen
    lengths = screen.lengths(np.array([row]), range(space.ranks.n_rows))[0]
    lengths[row : row + space.stride] = 0
    partners = np.argsort(-lengths, kind="stable")[: min(200, np.count_nonzero(lengths))]
    return _grown(space, np.column_stack((np.full_like(partners, row), partners)), runner)


def _best_pairs(space: Space, runner: Runner, random: np.random.Generator) -> Indices:
    """Pairs of rows, best first. Each gene brings only a few, so that no bicluster has them all."""
    genes = random.permutation(space.n_genes)
    work_per_pair = Anchors(space.ranks, mirror=space.mirror).screen.work_per_pair
    genes = genes[: math.isqrt(int(2 * _SCREEN_BUDGET / work_per_pair / space.stride))]
    rows = gene_rows(genes, mirror=space.mirror)
    anchors = Anchors(space.ranks.take(rows), mirror=space.mirror)
    per_gene = int(np.clip(2 * _MOST_PAIRS // len(genes), 1, _PAIRS_PER_GENE))

    def screen(block: Unit) -> Indices:
        lengths = anchors.later_lengths(range(block.start[0], block.stop[0]))
        own, first, picks = np.arange(len(lengths)), block.start[0] * space.stride, []
        for _ in range(per_gene):
            best = lengths.argmax(axis=1)
            picks.append((lengths[own, best], first + own * space.stride, first + best))
            lengths[own, best] = 0
        return np.concatenate(picks, axis=1)

    blocks, parts = anchors.blocks(), []
    for block, part in zip(blocks, runner.map(screen, blocks), strict=True):
        parts.append(part)
        runner.progress.advance(block.share)
    lengths, *pair = np.concatenate(parts, axis=1)
    best = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 2)]
    return rows[np.column_stack(pair)[best]]


def _grown(space: Space, pairs: Indices, runner: Runner) -> Found:
    ranks = space.ranks
    # A pair shares about a quarter of all steps, and each further row halves them.
    work_per_pair = ranks.n_cols**2 / 2 * (ranks.n_rows / LANES + 1)
    pairs = pairs[: int(np.clip(_GROWTH_BUDGET // work_per_pair, 20, _MOST_PAIRS))]
    batches = [pairs[n : n + _PAIRS_AT_ONCE] for n in range(0, len(pairs), _PAIRS_AT_ONCE)]

    def grow(batch: Indices) -> Found:
        found = grow_groups(ranks, space.followers.panel, batch, _GROUP_SIZE)
        return space.followers.counted(found.take(np.flatnonzero(found.n_cols > 2)))

    parts = [orders_found([])]
    for part in runner.map(grow, batches):
        parts.append(part)
        runner.progress.advance(1 / len(batches))
    return join_found(parts)
