"""Which modules are reported: those that are stable, and each set of genes once."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ordomics.arrays import Singles
from ordomics.biclusters.discover.blocks import (
    MIN_BLOCK_CONDITIONS,
    BlockSearch,
    aligned_members,
    centred,
)
from ordomics.biclusters.discover.modules import (
    EXACT,
    LOCAL,
    MIN_GENES,
    Module,
    batches,
    gather,
    jaccard,
)
from ordomics.biclusters.discover.neighbourhoods import GeneSpace
from ordomics.biclusters.discover.significance import (
    MIN_SHARE_TESTED,
)
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.engine.executor import Executor

N_FOLDS = 5
MIN_STABILITY = 0.3
_ROUNDS = 3
_ALIKE = 1 / 3
_ALIKE_BLOCKS = 0.5
_MAX_COVERED = 0.5


def with_stability(
    profiles: Singles, modules: list[Module], executor: Executor, *, mirror: bool
) -> list[Module]:
    """Measure how well each module is found again when some samples are left out."""
    if not modules:
        return []
    executor.progress.start("Leaving out samples to measure stability")
    n_conditions = profiles.shape[1]
    # Neighbouring columns are often replicates, so the folds take turns along the file.
    folds = [np.arange(fold, n_conditions, N_FOLDS) for fold in range(min(N_FOLDS, n_conditions))]
    again = partial(_found_again, profiles, modules, mirror=mirror)
    scores = [each.stability for each in gather(again, folds, executor)]
    means = np.reshape(scores, (len(folds), -1)).mean(axis=0)
    return [m._replace(stability=float(mean)) for m, mean in zip(modules, means, strict=True)]


def outdoes(profiles: Singles, noisy: Module, exact: Module) -> bool:
    """Whether the exact block is only the part of the noisy one that noise has spared."""
    if _is_new(profiles, exact, [noisy]):
        return False
    places = unit_rows(centred(ranks_within(profiles, noisy).astype(np.float32)))
    fits = np.minimum(places @ unit_rows(places.sum(axis=0, keepdims=True))[0], 0.9999)
    evidence = -(len(noisy.conditions) - 2) / 2 * np.log1p(-(fits**2))
    is_surer = np.quantile(evidence, 0.25) > math.lgamma(len(exact.conditions) + 1) * 0.8
    return bool(is_surer) or 2 * len(exact.genes) < len(noisy.genes)


def ranks_within(profiles: Singles, module: Module) -> np.ndarray:
    """Members x conditions: the rank of each cell in its gene, with those that fall turned over."""
    return aligned_members(profiles, module).argsort(axis=1).argsort(axis=1)


def _found_again(
    profiles: Singles, modules: Sequence[Module], left_out: np.ndarray, *, mirror: bool
) -> list[Module]:
    """Seek each module without some samples, and give the Jaccard index as its stability."""
    kept = np.setdiff1d(np.arange(profiles.shape[1]), left_out)
    values, again = profiles.take(kept, axis=1), {}
    for part in np.array_split(values, values.size // 2**20 + 1):
        part[:] = centred(part)
    for kind in {module.view for module in modules}:
        own = {index: module for index, module in enumerate(modules) if module.view == kind}
        if kind == EXACT:
            for index, block in own.items():
                steps = np.diff(profiles[:, block.conditions[np.isin(block.conditions, kept)]])
                follows = (steps > 0).all(axis=1) | (mirror & (steps < 0).all(axis=1))
                again[index] = block._replace(genes=np.flatnonzero(follows))
            continue
        if kind == LOCAL:
            refine = BlockSearch(values, mirror=mirror).refine
            seeds = [
                m._replace(conditions=np.flatnonzero(np.isin(kept, m.conditions)))
                for m in own.values()
            ]
            found = [module for batch in batches(seeds) for module in refine(batch, _ROUNDS)]
        else:
            found = _from_leads(GeneSpace(values, kind, mirror=mirror), list(own.values()))
        for index, module in zip(own, found, strict=True):
            is_lost = kind == LOCAL and len(module.conditions) < MIN_BLOCK_CONDITIONS
            again[index] = module._replace(genes=module.genes[:0]) if is_lost else module
    return [
        module._replace(stability=jaccard({*module.genes.tolist()}, {*again[index].genes.tolist()}))
        for index, module in enumerate(modules)
    ]


def _from_leads(view: GeneSpace, modules: Sequence[Module]) -> list[Module]:
    seeds = [view.around(each.genes[view.lead(each)], len(each.genes)) for each in modules]
    return [module for batch in batches(seeds) for module in view.refine(batch, _ROUNDS)]


def precedence(module: Module) -> tuple[float, ...]:
    """A block says more than the same genes over all conditions do, so blocks go first."""
    return (0, module.log_p) if module.is_block else (1, -module.sharpness)


def distinct(profiles: Singles, modules: Sequence[Module]) -> list[Module]:
    """Keep each set of genes once, and return blocks first, then the sharpest and most stable.

    A tight module inside a broad one has a low Jaccard index with it, so both stay.
    """
    kept: list[tuple[Module, set[int]]] = []
    blocks: list[Module] = []
    for module in sorted(modules, key=lambda m: precedence(m._replace(sharpness=_merit(m)))):
        genes = set(module.genes.tolist())
        limit = _ALIKE_BLOCKS if module.is_block else _ALIKE
        if all(jaccard(genes, other) < limit for _, other in kept) and _is_new(
            profiles, module, blocks
        ):
            kept.append((module, genes))
            blocks += [module] * module.is_block
    return sorted((module for module, _ in kept), key=lambda m: (not m.is_block, -_merit(m)))


def _is_new(profiles: Singles, module: Module, blocks: Sequence[Module]) -> bool:
    """Parts of known blocks, padded with noise, must not pass for another module."""
    is_covered = np.zeros((len(module.genes), len(module.conditions)), bool)
    for block in blocks:
        if (genes := np.isin(module.genes, block.genes)).any():
            is_covered |= np.outer(genes, np.isin(module.conditions, block.conditions))
    peers = [block.genes for block in blocks if len(block.genes) * _ALIKE < len(module.genes)]
    n_known = np.isin(module.genes, np.concatenate([[], *peers])).sum()
    if not module.is_block and n_known >= MIN_SHARE_TESTED * len(module.genes):
        return False
    # A module over all conditions rests on those in which its profile departs from its mean.
    weights = None if module.is_block else np.square(aligned_members(profiles, module).sum(axis=0))
    # Two or three genes have no evidence to spare.
    limit = _MAX_COVERED if len(module.genes) >= MIN_GENES else _MAX_COVERED / 2
    return bool(np.average(is_covered.mean(axis=0), weights=weights) <= limit)


def _merit(module: Module) -> float:
    return module.sharpness * module.stability
