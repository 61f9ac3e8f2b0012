"""The p-value of a module: the chance that noise has so many genes so close to any template.

A template is one member's own profile or, for a block, an order of its conditions. There are only
so many of those, so the bound holds however the module was found.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, ndtri

from ordomics.arrays import Floats, Singles
from ordomics.biclusters.discover.blocks import aligned_members, as_templates, local_correlations
from ordomics.biclusters.discover.modules import MIN_GENES, Module
from ordomics.biclusters.discover.neighbourhoods import GeneSpace
from ordomics.biclusters.null.noise import Surrogates
from ordomics.biclusters.null.scorer import log_count_tails

LOG_ALPHA = -1.31 * math.log(10)
"""The log of 0.05, rounded down to the digits that a result shows."""
MIN_SHARE_TESTED = 0.3
"""A p-value rests on at least this share of the members."""
LOG_N_TESTS = math.log(5)
"""The level is shared by two views, two kinds of template for a block, and exact orders."""

_TAIL = 40
_MAX_EXCESS = 0.015
_TAIL_ALLOWANCE = 1.2
_SHOULDER_FACTOR = 10
_SHOULDER_SHARE = 0.2


class WholeTest:
    """Tests modules over all conditions, in one view."""

    def __init__(self, view: GeneSpace, surrogates: Surrogates, ceilings: Singles) -> None:
        self._ceilings = ceilings
        self._view, self._noise = view, [view.embed(kind) for kind in surrogates]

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
        real = np.clip(real, -self._ceilings, self._ceilings)
        log_templates = LOG_N_TESTS + (math.log(len(points)) if named is None else 0)
        return [
            module._replace(log_p=log_templates + log_crowding(module, lead, *lines))
            for module, lead, *lines in zip(modules, leads, real, *noise, strict=True)
        ]


class BlockTest:
    """Tests local blocks."""

    def __init__(
        self, profiles: Singles, surrogates: Surrogates, ceilings: Singles, covariance: Floats
    ) -> None:
        self._ceilings = ceilings
        self._profiles, self._surrogates, self._covariance = profiles, surrogates, covariance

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
            local_correlations(rows, *templates) for rows in (self._profiles, *self._surrogates)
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
                    *(each[at] for each in lines),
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
    module: Module, lead: int | None, real: Singles, *noise: Singles, elongation: float = 1.0
) -> float:
    """The log of the chance that so many genes of noise lie this close to one given template.

    ``real`` and each of ``noise`` hold correlations with the template. The member at ``lead`` is
    the template itself, and does not count.
    """
    is_counted = np.arange(len(module.genes)) != lead
    closeness = (real[module.genes] * module.signs)[is_counted]
    is_rising = module.signs[is_counted] == (1 if lead is None else module.signs[lead])
    turn = 1 if lead is None else module.signs[lead]
    # A block's own genes may be a large share of all, and would hide how narrow the rest lie.
    is_block = module.is_block and 4 * len(module.genes) <= len(real)
    bulk, n_members = (np.delete(real, module.genes), 0) if is_block else (real, len(module.genes))
    stretches = [_stretch(bulk, each, n_members) for each in noise]
    # A tight handful must not lend its significance to a crowd of others.
    best, least = 0.0, max(MIN_GENES - 1, int(MIN_SHARE_TESTED * len(closeness)))
    # Markers of a class mostly go one way. Counting one way alone halves what chance gives.
    for members, pools in (
        (closeness[is_rising], [turn * each for each in noise]),
        (closeness, [np.abs(each) for each in noise]),
    ):
        if len(members) >= least:
            slopes = _slopes(np.sort(members)[::-1])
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
    sizes = np.clip(correlations.astype(np.float64), 0, 1 - 1e-6)
    return sizes / np.sqrt(1 - sizes**2)


def _stretch(real: Singles, noise: Singles, n_members: int) -> float:
    """How much further along the template the bulk of the genes lies than the surrogates do.

    This mends the model along the one direction that matters, where the members themselves have
    widened it. The rank is taken early, to allow for its sampling error.
    """
    n_genes = len(real)
    rank = max(_SHOULDER_FACTOR * n_members, _SHOULDER_SHARE * n_genes)
    share = min(rank, (n_genes + n_members) / 2) / n_genes
    early = max(share - 1.5 * math.sqrt(share * (1 - share) / n_genes), 0)
    shoulders = [
        np.partition(np.abs(values), place := len(values) - 1 - int(part * (len(values) - 1)))[
            place
        ]
        for values, part in ((real, early), (noise, share))
    ]
    own, usual = np.maximum(_slopes(np.array(shoulders)), 1e-3)
    return float(own / usual)


def _log_excess(members: Singles, dealt: Singles, drawn: Singles) -> Floats:
    """The log share of noise that passes each member by spikes and ties. No stretch mends that."""
    marks = np.sort(members)[::-1] - 1e-3
    tails = [np.sort(noise[noise >= marks[-1]]) for noise in (dealt, drawn)]
    n_dealt, n_drawn = (len(tail) - np.searchsorted(tail, marks) for tail in tails)
    # A larger share is no rare coincidence. It comes of a large module's own values.
    excess = np.minimum((n_dealt - 2 * n_drawn - 1) / len(dealt), _MAX_EXCESS)
    return np.log(excess, where=excess > 0, out=np.full(len(marks), -np.inf))


def _log_shares(slopes: Floats, noise: Singles, elongation: float) -> Floats:
    """The log share of noise beyond each of these falling slopes, extrapolated past its end."""
    edge = np.partition(noise, -_TAIL - 1)[-_TAIL - 1]
    least = min(slopes[-1] / math.hypot(1, slopes[-1]), edge) - 1e-5
    # On this scale, the tail of a correlation between normal values is exponential.
    tail = np.log1p(_slopes(np.sort(noise[noise >= least])) ** 2 / elongation)
    marks, start = np.log1p(slopes**2 / elongation), tail[-_TAIL - 1]
    n_beyond = len(tail) - np.searchsorted(tail, marks * (1 - 1e-3))
    # Where noise bunches, as spikes in one sample do, its tail is not taken to end there.
    decay = max(tail[-_TAIL:].mean() - start, start / math.log(len(noise) / _TAIL), 1e-6)
    decay *= _TAIL_ALLOWANCE
    fitted = math.log(_TAIL) - np.maximum(marks - start, 0) / decay
    seen = np.log(n_beyond, where=n_beyond > 0, out=np.full(len(marks), -np.inf))
    return np.where(slopes > 0, np.maximum(fitted, seen) - math.log(len(noise)), 0)
