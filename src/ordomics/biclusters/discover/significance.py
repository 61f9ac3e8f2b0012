"""The p-value of a module: the chance that noise has so many genes so close to any template.

A template is one member's own profile or, for a block, an order of its conditions. There are only
so many of those, so the bound holds however the module was found.
"""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtri

from ordomics.arrays import Floats, Singles
from ordomics.biclusters.discover.blocks import aligned_members, as_templates, local_correlations
from ordomics.biclusters.discover.modules import EXACT, LOCAL, MIN_GENES, Module, batches, gather
from ordomics.biclusters.discover.neighbourhoods import GeneSpace
from ordomics.biclusters.null.noise import N_SURROGATES, NoiseModel
from ordomics.biclusters.null.profiles import unit_rows
from ordomics.biclusters.null.scorer import log_count_tails
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.ranks import Indices

LOG_ALPHA = -1.31 * math.log(10)
"""The log of 0.05, rounded down to the digits that a result shows."""
MIN_SHARE_TESTED = 0.3
"""A p-value rests on at least this share of the members."""
LOG_N_TESTS = math.log(5)
"""The level is shared by two views, two kinds of template for a block, and exact orders."""

_TAIL = 40
_MAX_EXCESS = 0.015
_TAIL_ALLOWANCE = 1.2
_BULK_FACTOR = 10
_BULK_SHARE = 0.2


class Null(NamedTuple):
    """The profiles of noise that a module must stand out against, as in `Surrogates`."""

    dealt: Singles
    drawn: Singles
    dealt_from: Indices
    """The gene whose values each of the dealt has, or -1."""
    least_stretch: float = 0.0
    """Of the drawn. It is 1 where they have the real genes' own reach, which must not be shrunk."""

    def without(self, module: Module, dealt: Singles) -> Singles:
        """Drop the members' likenesses from a line. A module must not be its own noise."""
        is_other = np.ones(max(self.dealt_from.max(), module.genes.max()) + 2, bool)
        is_other[module.genes] = False
        return dealt[is_other[self.dealt_from]]


class Tests:
    """Tests any modules of one matrix, each in the way that suits it."""

    def __init__(
        self,
        profiles: Singles,
        views: Sequence[GeneSpace],
        noise: NoiseModel,
        seed: int,
        executor: Executor,
    ) -> None:
        self._profiles, self._views, self._noise = profiles, views, noise
        self._seed, self._executor = seed, executor
        self._ceilings = correlation_ceilings(profiles)
        genes, drawn = noise.draws(seed, N_SURROGATES)
        # Spikes meet in one sample by chance, so a gene with one counts against its own module too.
        has_spike = np.square(unit_rows(profiles)).max(axis=1) > 0.25
        self.null = Null(*noise.dealt(genes, drawn), np.where(has_spike[genes], -1, genes))
        self.whole = [WholeTest(view, self.null, self._ceilings) for view in views]

    def tested(self, modules: Sequence[Module], uneven: Null | None = None) -> list[Module]:
        """Give each module its p, against the usual noise or this."""
        null, found = uneven or self.null, list(modules)
        test: Callable[[Sequence[Module]], list[Module]]
        for view in sorted({each.view for each in modules}):
            if view == EXACT:
                test = OrderTest(self._profiles.shape, null, mirror=self._views[0].mirror)
            elif view == LOCAL:
                test = BlockTest(self._profiles, null, self._ceilings, self._noise.covariance)
            else:
                test = (
                    WholeTest(self._views[view], null, self._ceilings)
                    if uneven
                    else self.whole[view]
                )
            own = {index: each for index, each in enumerate(modules) if each.view == view}
            done = gather(test, batches(list(own.values())), self._executor)
            for index, module in zip(own, done, strict=True):
                found[index] = found[index]._replace(log_p=module.log_p)
        return found

    def beyond_donors(self, modules: Sequence[Module]) -> list[Module]:
        """Keep those that are more than a chance crowd of the genes that differ between donors.

        The genes of a module that passes are no such noise, so the others are then tested again.
        """
        self._executor.progress.start("Testing modules against uneven noise")
        passes, noise = np.zeros(len(modules), bool), self._noise
        is_free = is_fitted = np.ones(len(self._profiles), bool)
        while waiting := list(compress(modules, ~passes)):
            # Where modules hold most of the genes, too few are left to stand for noise.
            if 1 / 4 <= is_free.mean() < is_fitted.mean():
                noise, is_fitted = NoiseModel(self._profiles[is_free]), is_free
            places = np.where(is_fitted, is_fitted.cumsum() - 1, -1)
            new = [_has_own_axis(each, noise, places[each.genes]) for each in waiting]
            if not any(new):
                null = self.null._replace(drawn=noise.uneven_draws(self._seed)[1], least_stretch=1)
                new = [each.log_p <= LOG_ALPHA for each in self.tested(waiting, null)]
            if not any(new):
                break
            passes[~passes], is_free = new, is_free.copy()
            is_free[np.concatenate([each.genes for each in compress(waiting, new)])] = False
        return list(compress(modules, passes))


def _has_own_axis(module: Module, noise: NoiseModel, places: Indices) -> bool:
    """The model has only some of the genes, and must know most of the members to tell."""
    is_known = places >= 0
    return is_known.mean() > 0.5 and noise.has_own_axis(places[is_known], module.signs[is_known])


class WholeTest:
    """Tests modules over all conditions, in one view."""

    def __init__(self, view: GeneSpace, null: Null, ceilings: Singles) -> None:
        self._view, self._ceilings, self._null = view, ceilings, null
        self._noise = [view.embed(null.dealt), view.embed(null.drawn)]

    def __call__(self, modules: Sequence[Module], named: int | None = None) -> list[Module]:
        """``named`` is a member that the user chose beforehand, so no search chose its template."""
        points = self._view.points
        leads = [
            self._view.lead(each) if named is None else each.genes.tolist().index(named)
            for each in modules
        ]
        templates = np.array(
            [points[m.genes[lead]] * m.signs[lead] for m, lead in zip(modules, leads, strict=True)]
        )
        real, *noise = (templates @ rows.T for rows in (points, *self._noise))
        np.minimum(np.maximum(real, -self._ceilings, out=real), self._ceilings, out=real)
        log_templates = LOG_N_TESTS + (math.log(len(points)) if named is None else 0)
        return [
            module._replace(log_p=log_templates + log_crowding(module, lead, self._null, lines))
            for module, lead, *lines in zip(modules, leads, real, *noise, strict=True)
        ]


class BlockTest:
    """Tests local blocks."""

    def __init__(
        self, profiles: Singles, null: Null, ceilings: Singles, covariance: Floats
    ) -> None:
        self._ceilings = ceilings
        self._profiles, self._null, self._covariance = profiles, null, covariance

    def __call__(self, modules: Sequence[Module]) -> list[Module]:
        n_genes, n_conditions = self._profiles.shape
        leads, shapes = [], []
        for module in modules:
            members, width = aligned_members(self._profiles, module), len(module.conditions)
            leads.append(int(np.argmax(members @ members.sum(axis=0))))
            places = members.sum(axis=0).argsort().argsort()
            shapes += [members[leads[-1]], ndtri((places + 0.625) / (width + 0.25))]
        conditions = [module.conditions for module in modules for _ in range(2)]
        templates = as_templates(shapes, conditions, n_conditions)
        lines = [
            local_correlations(rows, *templates)
            for rows in (self._profiles, self._null.dealt, self._null.drawn)
        ]
        lines[0] = np.clip(lines[0], -self._ceilings, self._ceilings)
        tested = []
        for index, (module, lead) in enumerate(zip(modules, leads, strict=True)):
            width = len(module.conditions)
            log_orders = gammaln(n_conditions + 1) - gammaln(n_conditions - width + 1)
            log_genes = log_orders - gammaln(width + 1) + math.log(n_genes)
            covariance = self._covariance[np.ix_(module.conditions, module.conditions)]
            by_gene, by_order = (
                log_tries
                + log_crowding(
                    module,
                    member,
                    self._null,
                    [each[at] for each in lines],
                    elongation=_elongation(covariance, templates[0][at, module.conditions]),
                )
                for at, member, log_tries in (
                    (2 * index, lead, log_genes),
                    (2 * index + 1, None, log_orders),
                )
            )
            log_p = min(by_gene, by_order) + math.log(n_conditions) + LOG_N_TESTS
            tested.append(module._replace(log_p=float(log_p)))
        return tested


class OrderTest:
    """Counts the noise that follows an exact block's order. It can only weaken the block's p."""

    def __init__(self, shape: tuple[int, ...], null: Null, *, mirror: bool) -> None:
        self._shape, self._drawn, self._mirror = shape, null.drawn, mirror

    def __call__(self, modules: Sequence[Module]) -> list[Module]:
        (n_genes, n_conditions), tested = self._shape, []
        for module in modules:
            steps = np.diff(self._drawn[:, module.conditions])
            count = ((steps > 0).all(axis=1) | (self._mirror & (steps < 0).all(axis=1))).sum()
            # A few followers may be the draws' own luck.
            if (expected := (count - 2 * math.sqrt(count)) * n_genes / len(steps)) > 0:
                [tail] = log_count_tails(np.array([len(module.genes)]), np.log([expected]))
                log_orders = math.log(math.perm(n_conditions, len(module.conditions)))
                module = module._replace(log_p=LOG_N_TESTS + log_orders + float(tail))
            tested.append(module)
        return tested


def correlation_ceilings(profiles: Singles) -> Singles:
    """The highest correlation that each gene can vouch for, given how coarse its values are.

    Whole numbers can agree perfectly by chance, which is no stronger evidence than their rounding.
    """
    ceilings = np.ones(len(profiles), np.float32)
    for first in range(0, len(profiles), 1000):
        block = profiles[first : first + 1000]
        gaps = np.diff(np.sort(block, axis=1))
        steps = np.where((gaps == 0).any(axis=1), gaps.min(axis=1, where=gaps > 0, initial=1e9), 0)
        ceilings[first : first + 1000] = 1 / np.sqrt(1 + steps**2 / 6 / np.nanvar(block, axis=1))
    return ceilings


def log_crowding(
    module: Module,
    lead: int | None,
    null: Null,
    lines: Sequence[Singles],
    elongation: float = 1.0,
) -> float:
    """The log of the chance that so many genes of noise lie this close to one given template.

    ``lines`` correlate the real, the dealt and the drawn with the template. The member at
    ``lead`` is the template itself, and does not count.
    """
    real, noise = lines[0], [null.without(module, lines[1]), lines[2]]
    is_counted = np.arange(len(module.genes)) != lead
    closeness = (real[module.genes] * module.signs)[is_counted]
    is_rising = module.signs[is_counted] == (1 if lead is None else module.signs[lead])
    turn = 1 if lead is None else module.signs[lead]
    # A block's own genes may be a large share of all, and would hide how narrow the rest lie.
    is_block = module.is_block and 4 * len(module.genes) <= len(real)
    bulk, n_members = (np.delete(real, module.genes), 0) if is_block else (real, len(module.genes))
    sizes = [np.sort(np.abs(each)) for each in noise]
    stretches = _stretches(bulk, sizes, n_members)
    stretches[1] = max(stretches[1], null.least_stretch)
    # A tight handful must not lend its significance to a crowd of others.
    best, least = 0.0, max(MIN_GENES - 1, int(MIN_SHARE_TESTED * len(closeness)))
    # Markers of a class mostly go one way. Counting one way alone halves what chance gives.
    for members, is_one_way in ((closeness[is_rising], True), (closeness, False)):
        if len(members) >= least:
            members = np.sort(members)[::-1]
            slopes = _slopes(members)
            pools = [np.sort(turn * each) for each in noise] if is_one_way else sizes
            log_shares = [
                _log_shares(slopes / s, p, elongation)
                for s, p in zip(stretches, pools, strict=True)
            ]
            log_shares.append(_log_excess(members, *pools))
            counts = np.arange(1, len(members) + 1)
            log_tails = log_count_tails(counts, np.max(log_shares, 0) + math.log(len(real)))
            # The level is shared among all counts, in proportion to 1 / count, and both tests.
            log_bounds = log_tails + np.log(2 * counts * max(math.log(len(real) / 2), 1))
            best = min(best, log_bounds[least - 1 :].min())
    return float(best)


def _elongation(covariance: Floats, template: Singles) -> float:
    """The variance of noise along a template, over that along a typical direction across it."""
    basis = np.array([template, np.full(len(template), len(template) ** -0.5)])
    across = covariance - basis.T @ (basis @ covariance)
    across -= (across @ basis.T) @ basis
    typical = np.square(across).sum() / max(np.trace(across), 1e-30)
    return max(float(template @ covariance @ template / max(typical, 1e-30)), 1.0)


def _slopes(correlations: np.ndarray) -> Floats:
    """The part of a gene along the template, over the part across it."""
    sizes = np.minimum(np.maximum(correlations, 0, dtype=np.float64), 1 - 1e-6)
    return sizes / np.sqrt(1 - sizes**2)


def _stretches(real: Singles, noises: Sequence[Singles], n_members: int) -> Floats:
    """How much further along the template the bulk of the genes lies than each noise does.

    This mends the model along the one direction that matters, where the members themselves have
    widened it. The rank is taken early, to allow for its sampling error. ``noises`` ascend.
    """
    n_genes = len(real)
    rank = max(_BULK_FACTOR * n_members, _BULK_SHARE * n_genes)
    share = min(rank, (n_genes + n_members) / 2) / n_genes
    early = max(share - 1.5 * math.sqrt(share * (1 - share) / n_genes), 0)
    place = -1 - int(early * (n_genes - 1))
    usual = [noise[-1 - int(share * (len(noise) - 1))] for noise in noises]
    slopes = np.maximum(_slopes(np.array([np.partition(np.abs(real), place)[place], *usual])), 1e-3)
    return slopes[0] / slopes[1:]


def _log_excess(members: Singles, dealt: Singles, drawn: Singles) -> Floats:
    """The log share of noise that passes each member by spikes and ties. No stretch mends that."""
    n_dealt, n_drawn = (len(noise) - noise.searchsorted(members - 1e-3) for noise in (dealt, drawn))
    # A larger share is no rare coincidence. It comes of a large module's own values.
    excess = np.minimum(
        (n_dealt - 2 * n_drawn * len(dealt) / len(drawn) - 1) / len(dealt), _MAX_EXCESS
    )
    return np.log(excess, where=excess > 0, out=np.full(len(members), -np.inf))


def _log_shares(slopes: Floats, noise: Singles, elongation: float) -> Floats:
    """The log share of ascending noise beyond these falling slopes, extrapolated past its end."""
    # On this scale, the tail of a correlation between normal values is exponential.
    tail, marks = (np.log1p(s**2 / elongation) for s in (_slopes(noise[-_TAIL - 1 :]), slopes))
    # Noise counts if it comes within rounding of a mark.
    squares, start = elongation * np.expm1(marks * (1 - 1e-3)), tail[0]
    least = min(slopes[-1] / math.hypot(1, slopes[-1]), noise[-_TAIL - 1]) - 1e-5
    bars = np.maximum(np.sqrt(squares / (1 + squares)), least).astype(np.float32)
    n_beyond = len(noise) - noise.searchsorted(bars)
    # Where noise bunches, as spikes in one sample do, its tail is not taken to end there.
    decay = max(tail[1:].sum() / _TAIL - start, start / math.log(len(noise) / _TAIL), 1e-6)
    decay *= _TAIL_ALLOWANCE
    fitted = math.log(_TAIL) - np.maximum(marks - start, 0) / decay
    seen = np.where(n_beyond, np.log(np.maximum(n_beyond, 1)), -np.inf)
    return (np.maximum(fitted, seen) - math.log(len(noise))) * (slopes > 0)
