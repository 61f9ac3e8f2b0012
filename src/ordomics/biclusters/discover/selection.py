"""Which modules are reported: those that are stable, and each finding once."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import compress

import numpy as np

from ordomics.arrays import Singles, centred
from ordomics.biclusters.discover.blocks import (
    MIN_BLOCK_CONDITIONS,
    BlockSearch,
    aligned_members,
)
from ordomics.biclusters.discover.modules import (
    EXACT,
    LOCAL,
    MIN_GENES,
    Module,
    batches,
    coherence,
    gather,
    jaccard,
    merit,
    n_shared,
)
from ordomics.biclusters.discover.neighbourhoods import CORE, GeneSpace
from ordomics.biclusters.discover.samples import SampleSpace, thinned
from ordomics.biclusters.discover.significance import MIN_SHARE_TESTED
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.engine.executor import Executor
from ordomics.scores.switches import upper_group

N_FOLDS = 5
_ALIKE = MIN_STABILITY = 1 / 3
"""Two lists with this Jaccard index are one finding, so a module with it was found again."""
_ROUNDS = 3
_ALIKE_BLOCKS = 0.5
_MAX_COVERED = 0.5
_SAME_EIGENGENE, _SAME_CORE = 0.95, 0.9
_SAME_CELLS = 0.8
_ONE_CAUSE = 0.8
"""Of what a part's genes share, the other genes of the whole explain so much."""
_OWN_CAUSE = 0.5
"""The genes of an operon still correlate so well once the whole is accounted for."""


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
            found = _sought_again(GeneSpace(values, kind, mirror=mirror), list(own.values()))
        for index, module in zip(own, found, strict=True):
            is_lost = kind == LOCAL and len(module.conditions) < MIN_BLOCK_CONDITIONS
            again[index] = module.emptied() if is_lost else module
    return [
        module._replace(stability=jaccard({*module.genes.tolist()}, {*again[index].genes.tolist()}))
        for index, module in enumerate(modules)
    ]


def _sought_again(view: GeneSpace, modules: Sequence[Module]) -> list[Module]:
    """A module with an edge is sought from its central gene, and a graded one from its core."""
    sharp = [each for each in modules if not each.is_graded]
    cores = [view.module(m.genes[:CORE], m.signs[:CORE]) for m in modules if m.is_graded]
    starts = (
        view.around([m.genes[view.lead(m)] for m in batch], [len(m.genes) for m in batch])
        for batch in batches(sharp)
    )
    refined = (module for batch in starts for module in view.refine(batch, _ROUNDS))
    graded = (module for batch in batches(cores) for module in view.graded(view.recentred(batch)))
    return [next(graded if each.is_graded else refined) for each in modules]


def precedence(module: Module) -> tuple[float, ...]:
    """A block says more than the same genes over all conditions do, so blocks go first."""
    return (0, module.log_p) if module.is_block else (1, -module.sharpness)


def without_false_blocks(profiles: Singles, modules: Sequence[Module]) -> list[Module]:
    """Drop each block that is only where a more significant module happens to agree best.

    The genes of a real block make a module too, but they do not agree in the other conditions.
    """
    wholes = [(each, set(each.genes.tolist())) for each in modules if not each.is_block]

    def is_false(block: Module) -> bool:
        genes = set(block.genes.tolist())
        others = np.setdiff1d(np.arange(profiles.shape[1]), block.conditions)
        # Outside a narrow block, its genes may agree in the blocks that overlap it.
        limit = 0.15 if len(others) <= len(block.conditions) else 0.5
        return any(
            coherence(aligned_members(profiles, whole._replace(conditions=others))) > limit
            for whole, own in wholes
            if whole.log_p < block.log_p and jaccard(genes, own) >= _ALIKE
        )

    return [each for each in modules if not (each.is_block and is_false(each))]


def distinct(profiles: Singles, modules: Sequence[Module]) -> list[Module]:
    """Keep each set of genes once. Blocks go first, then the sharpest and most stable modules.

    A tight module inside a broad one has a low Jaccard index with it, so both stay.
    """
    kept: list[tuple[Module, set[int]]] = []
    blocks: list[Module] = []
    for module in sorted(modules, key=lambda m: precedence(m._replace(sharpness=merit(m)))):
        genes = set(module.genes.tolist())
        limit = _ALIKE_BLOCKS if module.is_block else _ALIKE
        if all(jaccard(genes, other) < limit for _, other in kept) and _is_new(
            profiles, module, blocks
        ):
            kept.append((module, genes))
            blocks += [module] * module.is_block
    return [module for module, _ in kept]


def without_repeats(modules: Sequence[Module], samples: SampleSpace) -> list[Module]:
    """Merge each module into a larger one that holds its core, unless it says more than that."""
    is_same = _same_in_samples(modules, samples)
    kept: list[int] = []
    genes = [set(each.genes.tolist()) for each in modules]
    for index in sorted(range(len(modules)), key=lambda index: -len(genes[index])):
        part, core, outdone = modules[index], modules[index].genes[:CORE].tolist(), []
        for other in kept:
            whole = modules[other]
            if part.is_block or whole.is_block or part.kind != whole.kind:
                continue
            if 2 * len(genes[other].intersection(core)) < len(core):
                continue
            if not _repeats(part, whole, is_same(index, other), samples):
                continue
            # Of two lists for one finding, the sharper stays unless it is only a handful.
            is_firmer = part.stability > whole.stability if whole.is_graded else True
            if not (merit(part) > merit(whole) and is_firmer and len(part.genes) >= CORE):
                break
            outdone.append(other)
        else:
            kept = [*(other for other in kept if other not in outdone), index]
    return [modules[index] for index in sorted(kept)]


def _same_in_samples(modules: Sequence[Module], samples: SampleSpace) -> Callable[[int, int], bool]:
    """Tells whether two of them have one eigengene, or are on in the same single cells.

    There the noise of counting keeps the eigengenes of one cell type from agreeing.
    """
    levels = samples.eigengenes(modules).T
    points = unit_rows(levels.astype(np.float32))

    @cache
    def switched(index: int) -> set[int]:
        """The smaller group, since either module may be upside down."""
        is_on = upper_group(levels[index])
        return set(np.flatnonzero(is_on if is_on.mean() < 0.5 else ~is_on).tolist())

    def is_same(one: int, other: int) -> bool:
        if abs(points[one] @ points[other]) > _SAME_EIGENGENE:
            return True
        if not (samples.has_dropouts and switched(one)):
            return False
        return jaccard(switched(one), switched(other)) > _SAME_CELLS

    return is_same


def _repeats(part: Module, whole: Module, is_same: bool, samples: SampleSpace) -> bool:
    """With one cause, the correlation between two sets is the geometric mean of those within."""
    inner = samples.aligned(part, thinned(np.arange(len(part.genes))))
    outer = samples.aligned(whole, thinned(np.flatnonzero(~np.isin(whole.genes, part.genes))))
    if (around := coherence(outer)) <= 0:
        return True
    within, explained = coherence(inner), float(inner.mean(0) @ outer.mean(0)) ** 2 / around
    if within - explained > _OWN_CAUSE * (1 - explained) and len(part.genes) < CORE:
        return False
    return is_same or explained > _ONE_CAUSE * within


def rests_on_one_sample(members: Singles) -> bool:
    """Whether one sample, with no replicate beside it, makes these aligned members agree."""
    levels = members.sum(axis=0)
    levels *= np.sign(levels[odd := np.abs(levels).argmax()])
    others = np.delete(levels, odd)
    if levels[odd] ** 2 < others @ others or 2 * others.max() > levels[odd]:
        return False
    # Among a few samples, one often lies far out though the members agree in the others too.
    return coherence(unit_rows(centred(np.delete(members, odd, 1)))) < 0.75 * coherence(members)


def unmarked(
    view: GeneSpace, axes: Sequence[Module], found: Sequence[Module], samples: SampleSpace
) -> list[Module]:
    """The axes for which no module, and no axis before them, stands already."""
    every, known = [*found, *axes], list(range(len(found)))
    is_same, points = _same_in_samples(every, samples), unit_rows(view.centres(every))
    sizes = np.array([len(each.genes) for each in found])
    for index, axis in enumerate(axes, len(found)):
        last = every[known[-1]]
        is_end_of_last = last.kind == "axis" and np.isin(axis.genes, last.genes).mean() > 1 / 2
        if is_end_of_last or rests_on_one_sample(view.members(axis)):
            continue
        held = n_shared([every[n] for n in known], core := axis.genes[:CORE]) / len(core)
        # An axis that is only a module with some outer genes adds little, even if they differ.
        is_padded = (held >= 3 / 4) & [len(every[n].genes) < len(axis.genes) for n in known]
        limits = np.where(is_padded, _SAME_CORE, _SAME_EIGENGENE)
        is_marked = (np.abs(points[known] @ points[index]) > limits).any()
        is_marked |= any(is_same(index, n) for n in compress(known, held >= 1 / 2))
        # A rotation can also join two small modules into one factor.
        parts = [each.genes for each in compress(found, 2 * n_shared(found, axis.genes) > sizes)]
        is_joined = np.isin(axis.genes, np.concatenate([[], *parts])).mean() > 0.5
        if not (is_joined or is_marked):
            known.append(index)
    return [every[index] for index in known[len(found) :]]


def own_first(
    view: GeneSpace, gene: int, candidates: Sequence[Module], ranked: Sequence[Module]
) -> list[Module]:
    """Put before the ranked modules the candidate that the gene follows most closely."""
    closeness = np.abs(view.correlations(candidates)[:, gene])
    # A block and a module of the same genes differ only by rounding. Blocks come first.
    own = candidates[int(np.argmax(closeness >= closeness.max() - 1e-5))]
    genes = set(own.genes.tolist())
    return [own, *(each for each in ranked if jaccard(genes, set(each.genes.tolist())) < _ALIKE)]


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
