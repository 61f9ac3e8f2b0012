"""From profiles to distinct, significant modules: seed, refine, test, weigh and select."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ordomics.biclusters.discover.blocks import BlockSearch
from ordomics.biclusters.discover.modules import (
    LOCAL,
    MIN_GENES,
    PLAIN,
    WHITENED,
    Module,
    batches,
    gather,
    unlike,
)
from ordomics.biclusters.discover.neighbourhoods import SEED_COUNTS, GeneSpace
from ordomics.biclusters.discover.orders import (
    MAX_GROUP,
    MAX_SEEDED_CONDITIONS,
    OrderSearch,
    unlike_orders,
)
from ordomics.biclusters.discover.selection import (
    MIN_STABILITY,
    distinct,
    outdoes,
    precedence,
    ranks_within,
    with_stability,
)
from ordomics.biclusters.discover.significance import (
    LOG_ALPHA,
    LOG_N_TESTS,
    BlockTest,
    WholeTest,
    correlation_ceilings,
)
from ordomics.biclusters.null.noise import NoiseModel
from ordomics.biclusters.null.profiles import Profiles, unit_rows
from ordomics.biclusters.null.scorer import OrderScorer
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import orders_found
from ordomics.engine.kernels.ranks import Indices

MIN_PROFILES = 2 * MIN_GENES
"""With fewer genes, there is no background for a module to stand out from."""

_MAX_CANDIDATES = 300
_MAX_ORDER_SEEDS = 40
_MAX_WHOLE_SEEDS = 48
_SAME = 0.7
_MAX_BLOCK_SHARE = 0.75
_MIN_EXACT = 0.9


class Discovery:
    """One search of one matrix. Only the surrogates depend on the seed."""

    def __init__(self, profiles: Profiles, executor: Executor, seed: int, *, mirror: bool) -> None:
        self._values, self._executor, self._mirror = profiles.values, executor, mirror
        executor.progress.start("Fitting the model of noise")
        self._noise = NoiseModel(profiles.values)
        self._surrogates = self._noise.surrogates(seed)
        self._profiles, self._ceilings = profiles, correlation_ceilings(profiles.values)

    @cached_property
    def _scorer(self) -> OrderScorer:
        return OrderScorer(self._profiles, self._noise, mirror=self._mirror)

    def run(
        self,
        count: int,
        gene: int | None = None,
        *,
        local: bool = True,
        retest: Callable[[Module], Module] | None = None,
    ) -> list[Module]:
        """Return up to ``count`` modules. With ``gene``, its own is first.

        Without ``local``, only modules over all conditions are sought. ``retest`` may change a
        module's p on other evidence, before the module can crowd out another.
        """
        whole, starts = self._whole_modules(PLAIN, gene)
        whole += self._whole_modules(WHITENED, gene)[0]
        blocks = self._blocks(starts) if local else []
        tested = whole + blocks if retest is None else self._executor.map(retest, whole + blocks)
        found = [m for m in tested if m.log_p <= LOG_ALPHA]
        found = [m for m in found if gene is None or gene in m.genes]
        found = unlike(sorted(found, key=precedence), _SAME, 2 * count + _MAX_CANDIDATES)
        found = with_stability(self._values, found, self._executor, mirror=self._mirror)
        found = [m for m in found if m.stability >= MIN_STABILITY]
        found = distinct(self._values, found)[:count]
        return found if gene is None else sorted(found, key=lambda m: -self._closeness(gene, m))

    def _closeness(self, gene: int, module: Module) -> float:
        """The gene's mean correlation with the members, over all conditions."""
        points = unit_rows(self._values[module.genes]) * module.signs[:, None]
        return float(
            np.delete(points @ points[module.genes == gene][0], module.genes == gene).mean()
        )

    def _whole_modules(self, kind: int, gene: int | None) -> tuple[list[Module], list[Module]]:
        """Return the tested modules of a view, and some neighbourhoods to seed blocks."""
        executor, name = self._executor, " after whitening" * (kind == WHITENED)
        executor.progress.start(f"Finding each gene's neighbours{name}")
        view = GeneSpace(self._values, kind, mirror=self._mirror)
        seeds = view.seeds(executor)
        own = [] if gene is None else [view.around(gene, size) for size in SEED_COUNTS]
        executor.progress.start(f"Refining modules{name}")
        modules = gather(view.refine, batches(seeds + own), executor)
        modules = [m for m in modules if len(m.genes) >= MIN_GENES]
        modules.sort(key=lambda m: (gene is not None and gene not in m.genes, -m.sharpness))
        modules = unlike(modules, _SAME, _MAX_CANDIDATES)
        executor.progress.start(f"Testing modules{name}")
        test = WholeTest(view, self._surrogates, self._ceilings)
        modules = gather(test, batches(modules), executor)
        if gene is not None and not any(gene in m.genes and m.log_p <= LOG_ALPHA for m in modules):
            # The gene is in no module of its own, so its closest correlates are the answer.
            correlations = (view.points @ view.points[gene])[None]
            correlations[0, gene] = 0
            [near] = view.cut(correlations, np.array([3 * MIN_GENES]))
            genes, signs = np.append(gene, near.genes), np.append(np.float32(1), near.signs)
            modules += test([near._replace(genes=genes, signs=signs, sharpness=0.0)], named=gene)
        middling = [seed for seed in seeds if len(seed.genes) > MIN_GENES]
        return modules, own + seeds[: _MAX_WHOLE_SEEDS // 2] + middling[: _MAX_WHOLE_SEEDS // 2]

    def _blocks(self, seeds: list[Module]) -> list[Module]:
        executor, levels = self._executor, self._noise.levels
        search = BlockSearch(self._values, mirror=self._mirror)
        orders, exact = None, []
        if self._values.shape[1] <= MAX_SEEDED_CONDITIONS:
            orders = OrderSearch(self._values, mirror=self._mirror)
            exact = self._exact_blocks(orders)
        executor.progress.start("Refining local blocks")
        blocks = gather(search.refine, batches(exact + search.seeds(levels) + seeds), executor)
        blocks = [block for block in blocks if search.is_viable(block)]
        executor.progress.start("Testing local blocks")
        widest = _MAX_BLOCK_SHARE * len(levels)
        blocks = [
            b
            for b in blocks
            if len(b.conditions) <= widest and search.is_local(b, levels) and search.is_ordered(b)
        ]
        blocks = list({(*sorted(b.genes), -1, *b.conditions): b for b in blocks}.values())
        blocks = gather(
            BlockTest(self._values, self._surrogates, self._ceilings, self._noise.covariance),
            batches(blocks),
            executor,
        )
        if orders is None:
            return blocks
        blocks = [self._if_exact(orders, block) for block in blocks]
        blocks = [block for block in blocks if block.log_p <= LOG_ALPHA]
        # A few genes cannot tell by their values which conditions belong, but their order can.
        tall = [block for block in blocks if len(block.genes) > MAX_GROUP and block.view == LOCAL]
        exact = [
            block
            for block in exact
            if block.log_p <= LOG_ALPHA
            and search.is_local(block, levels)
            and not any(outdoes(self._values, other, block) for other in tall)
        ]
        return blocks + exact

    def _exact_blocks(self, orders: OrderSearch) -> list[Module]:
        executor = self._executor
        executor.progress.start("Screening pairs of genes for shared orders")
        wide = orders.wide_orders(np.nanvar(self._values, axis=1), executor)
        wide = wide.take(np.argsort(self._scorer.log_bound(wide), kind="stable"))
        executor.progress.start("Searching for orders that many genes follow")
        tall = orders.tall_orders(self._surrogates.dealt, executor)
        chosen = unlike_orders(wide.orders(), _MAX_ORDER_SEEDS) + tall
        return [self._exact_block(orders, orders.shortened(np.array(order))) for order in chosen]

    def _if_exact(self, orders: OrderSearch, block: Module) -> Module:
        """Where nearly all members follow the block's order exactly, that order defines it."""
        places = ranks_within(self._values, block).mean(axis=0)
        order = block.conditions[np.argsort(places, kind="stable")]
        if np.isin(block.genes, orders.module(order).genes).mean() < _MIN_EXACT:
            return block
        exact = self._exact_block(orders, order)
        return exact._replace(sharpness=block.sharpness, log_p=min(exact.log_p, block.log_p))

    def _exact_block(self, orders: OrderSearch, order: Indices) -> Module:
        order = orders.closed(order)
        found = orders.followers.counted(orders_found([order.tolist()]))
        log_p = float(self._scorer.log_bound(found)[0]) + LOG_N_TESTS
        return orders.module(order, with_near=True)._replace(log_p=log_p)
