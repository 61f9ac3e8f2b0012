"""What modules explain. That chooses the graded programmes and the axes, and ranks them all."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from ordomics.arrays import Floats, Singles
from ordomics.biclusters.discover.modules import MIN_GENES, Module, batches, merit
from ordomics.biclusters.discover.neighbourhoods import CORE, GeneSpace
from ordomics.biclusters.null.noise import principal_axes
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.engine.kernels.rankings import highest
from ordomics.engine.kernels.ranks import Indices

_MIN_GAIN = 2.0
"""A programme must newly explain as much as two whole genes, or it only repeats others."""
_MAIN_SHARE = 0.01
"""A main programme newly explains this share of all the genes."""
_MAX_KEPT = 2**21
"""The correlations that are remembered from one choice to the next. This bounds the memory."""


def gene_weights(profiles: Singles) -> Singles:
    """Each gene counts by its variance. The cap keeps a few wild genes from deciding."""
    variances = np.nansum(np.square(profiles), axis=1)
    return np.minimum(variances / np.quantile(variances, 0.75), 1).astype(np.float32)


def by_gain(
    view: GeneSpace, modules: Sequence[Module], weights: Singles, bonus: Floats | None = None
) -> Iterator[tuple[int, float]]:
    """Yield the position of each module, and what it explains beyond those before it, most first.

    A gene is explained by its best squared correlation with any module so far. ``bonus``
    multiplies the gains for the choice.
    """
    bonus = np.ones(len(modules)) if bonus is None else bonus
    best = np.full(len(weights), view.chance**2, np.float32)
    # Gains only fall, so an earlier one is a bound, and only the leader needs to be renewed.
    bounds = np.full(len(modules), np.inf)
    # Of a module's line, only the genes that it explains better than the best so far are kept.
    kept: dict[int, tuple[Indices, Singles]] = {}
    while len(bounds) and bounds[top := int(bounds.argmax())] >= 0:
        if top not in kept:
            if sum(len(genes) for genes, _ in kept.values()) > _MAX_KEPT:
                kept.clear()
            waiting = np.argsort(-bounds, kind="stable")[: np.count_nonzero(bounds >= 0)]
            batch = batches([index for index in waiting.tolist() if index not in kept])[0]
            lines = view.correlations([modules[index] for index in batch])
            for index, line in zip(batch, np.square(lines, out=lines), strict=True):
                kept[index] = (genes := np.flatnonzero(line > best), line[genes])
        genes, squares = kept.pop(top)
        excess = squares - best[genes]
        genes, squares = genes[is_raised := excess > 0], squares[is_raised]
        gain = float(excess[is_raised] @ weights[genes])
        bounds[top] = gain * bonus[top]
        if bounds.argmax() == top:
            yield top, gain
            bounds[top], best[genes] = -1, squares
        else:
            kept[top] = genes, squares


def ranked(
    plain: GeneSpace, whitened: GeneSpace, weights: Singles, found: Sequence[Module]
) -> list[Module]:
    """The main programmes come first, by what each adds to the variance that is explained.

    The others follow by what they explain once the leading axes are damped, which favours the
    specific ones, and by their edge. Outliers come last.
    """
    modules, least = [each for each in found if each.kind == "module"], _MAIN_SHARE * weights.sum()
    gains = by_gain(plain, modules, weights)
    # The first is always a module, so that no list opens on an axis.
    ranking = dict([*islice(gains, 1), *takewhile(lambda pair: pair[1] >= least, gains)])
    modules += [each for each in found if each.kind in ("block", "axis")]
    bonus = np.array([1 + max(merit(each), 0) for each in modules])
    ranking |= dict(by_gain(whitened, modules, weights, bonus))
    return [*(modules[index] for index in ranking), *(m for m in found if m.kind == "outlier")]


def programmes(view: GeneSpace, cores: Sequence[Module], weights: Singles) -> list[Module]:
    """The graded lists of those cores that add most to what is explained, the best first."""
    chosen = []
    for index, gain in by_gain(view, cores, weights):
        if gain < _MIN_GAIN:
            break
        chosen.append(cores[index])
    return [each for batch in batches(chosen) for each in view.graded(view.recentred(batch))]


def with_own_genes(view: GeneSpace, modules: Sequence[Module]) -> list[Module]:
    """Leave out the graded lists most of whose genes follow another module more closely."""
    # A gene can go only to a module that lists it.
    closeness = np.full((len(view.points), len(modules)), -1, np.float32)
    lines = (line for batch in batches(modules) for line in view.correlations(batch))
    for column, module, line in zip(closeness.T, modules, lines, strict=True):
        column[module.genes] = np.abs(line[module.genes])
    owners, alive = closeness.argmax(axis=1), [n for n, m in enumerate(modules) if m.is_graded]
    while alive:
        shares = [np.mean(owners[modules[index].genes] == index) for index in alive]
        if min(shares) >= 0.5:
            break
        closeness[:, weakest := alive.pop(int(np.argmin(shares)))] = -2
        orphans = np.flatnonzero(owners == weakest)
        owners[orphans] = closeness[orphans].argmax(axis=1)
    return [
        module for index, module in enumerate(modules) if not module.is_graded or index in alive
    ]


def factors(view: GeneSpace, weights: Singles) -> list[Module]:
    """For each main direction of the samples, the genes that load half as much as its core.

    The directions are the principal components that exceed the first one of the same rows
    shuffled (Horn's parallel analysis), turned by varimax so that each has genes of its own.
    """
    weighted = view.points * np.sqrt(weights)[:, None]
    rows = weighted.copy()
    # A sample's own level and noise are no direction that genes share.
    for _ in range(2):
        rows -= rows.mean(axis=0)
        rows = unit_rows(rows.T).T
        rows -= rows.mean(axis=1, keepdims=True)
    eigenvalues, axes = principal_axes(rows)
    shuffled = principal_axes(np.random.default_rng(0).permuted(rows, axis=1))[0]
    # Replicates raise many components alike, and so raise the bar.
    bar = shuffled[0] * max(np.quantile(eigenvalues, 0.75) / np.quantile(shuffled, 0.75), 1)
    if not (count := np.count_nonzero(eigenvalues > bar)):
        return []
    directions = varimax(weighted @ axes[:, :count]).T @ axes[:, :count].T
    found = []
    for line in directions @ view.points.T:
        line *= np.sign((line**3).sum())
        # Each end has its own core, since a class may be marked only by what it lacks.
        is_leading = np.zeros(len(line), bool)
        for sign in (1, -1)[: 1 + view.mirror]:
            loadings = sign * line * np.sqrt(weights)
            [core] = highest(loadings[None], min(CORE, len(line) // 2))
            [fits] = view.correlations([view.module(core, np.ones(len(core), np.float32))])
            is_leading |= (loadings > loadings[core].mean() / 2) & (fits > view.chance)
        genes = np.flatnonzero(is_leading)
        genes = genes[np.argsort(-np.abs(line[genes]), kind="stable")[: len(line) // 2]]
        axis = view.module(genes, line[genes])
        # Two ends that are not each other's opposite would make no one profile, so they part.
        ends = [view.module(end, line[end]) for end in (genes[axis.signs == s] for s in (1, -1))]
        one, other = unit_rows(view.centres(ends))
        # The far end also follows alone, in case a module marks only the near one.
        for part in [axis, ends[1]] if one @ other > view.chance else ends:
            found += _settled(view, part)
    return found


def _settled(view: GeneSpace, axis: Module) -> list[Module]:
    """The axis without the genes that do not follow its own mean, if enough are left."""
    while len(axis.genes) >= MIN_GENES:
        follows = view.correlations([axis])[0, axis.genes] * axis.signs > view.chance / 2
        if follows.all():
            return [axis._replace(is_graded=True, kind="axis")]
        axis = axis._replace(genes=axis.genes[follows], signs=axis.signs[follows])
    return []


def varimax(loadings: Singles, rounds: int = 100) -> Singles:
    """The rotation of genes x factors that makes each factor's squared loadings vary most."""
    rotation, before = np.eye(loadings.shape[1], dtype=np.float32), 0.0
    for _ in range(rounds):
        squares = np.square(rotated := loadings @ rotation)
        left, sizes, right = np.linalg.svd(loadings.T @ (rotated * (squares - squares.mean(0))))
        rotation = left @ right
        if sizes.sum() <= before * (1 + 1e-5):
            break
        before = sizes.sum()
    return rotation
