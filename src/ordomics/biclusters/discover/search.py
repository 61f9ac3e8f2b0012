"""From profiles to distinct, significant modules: seed, refine, test, select and rank."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice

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
from ordomics.biclusters.discover.neighbourhoods import CORE, SEED_COUNTS, GeneSpace
from ordomics.biclusters.discover.orders import (
    MAX_GROUP,
    MAX_SEEDED_CONDITIONS,
    OrderSearch,
    exact_core,
    unlike_orders,
)
from ordomics.biclusters.discover.programmes import (
    factors,
    gene_weights,
    programmes,
    ranked,
    with_own_genes,
)
from ordomics.biclusters.discover.samples import SampleSpace
from ordomics.biclusters.discover.selection import (
    MIN_STABILITY,
    distinct,
    outdoes,
    own_first,
    precedence,
    ranks_within,
    rests_on_one_sample,
    unmarked,
    with_stability,
    without_false_blocks,
    without_repeats,
)
from ordomics.biclusters.discover.significance import LOG_ALPHA, LOG_N_TESTS, Tests
from ordomics.biclusters.null.noise import NoiseModel
from ordomics.biclusters.null.scorer import OrderScorer, load_scoring_kernels
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import orders_found
from ordomics.engine.kernels.rankings import make_offers, take_offers

MIN_PROFILES = 2 * MIN_GENES
"""With fewer genes, there is no background for a module to stand out from."""

_MAX_ORDER_SEEDS = 40
_MAX_WHOLE_SEEDS = 48
_SAME = 0.7
_MAX_BLOCK_SHARE = 0.75
_MIN_EXACT = 0.9
_WAVE = 200
"""Further seeds are tried, so many at a time, while most of them lead to a module."""


class Discovery:
    """One search of one matrix. Only the surrogates depend on the seed."""

    def __init__(
        self, samples: SampleSpace, executor: Executor, seed: int, *, mirror: bool
    ) -> None:
        self._samples, profiles = samples, samples.profiles
        self._values, self._executor, self._mirror = profiles.values, executor, mirror
        executor.progress.start("Fitting the model of noise")
        self._noise = NoiseModel(profiles.values)
        self._profiles, self._weights = profiles, gene_weights(profiles.values)
        self._views = [GeneSpace(self._values, kind, mirror=mirror) for kind in (PLAIN, WHITENED)]
        self._tests = Tests(self._values, self._views, self._noise, seed, executor)

    @cached_property
    def _scorer(self) -> OrderScorer:
        return OrderScorer(self._profiles, self._noise, mirror=self._mirror)

    def run(self, gene: int | None = None) -> list[Module]:
        """Return all that is significant and distinct, the most important first.

        With ``gene``, return those that hold it, with its own module first.
        """
        executor, samples, (plain, whitened) = self._executor, self._samples, self._views
        tested, starts = self._whole_modules(plain, gene)
        tested += self._whole_modules(whitened, gene)[0]
        tested += [] if samples.has_dropouts else self._blocks(starts)
        tested = [each for each in tested if gene is None or gene in each.genes]
        tested = list(executor.map(samples.retest, tested))
        found = sorted((each for each in tested if each.log_p <= LOG_ALPHA), key=precedence)
        found = without_false_blocks(self._values, found)
        sharp, graded = (unlike([m for m in found if m.is_graded == b], _SAME) for b in (0, 1))
        found = (
            sharp + graded if samples.has_dropouts else self._tests.beyond_donors(sharp + graded)
        )
        found = with_stability(self._values, found, executor, mirror=self._mirror)
        stable = [self._with_kind(each) for each in found if each.stability >= MIN_STABILITY]
        if not stable:
            return []
        found = without_repeats(with_own_genes(plain, distinct(self._values, stable)), samples)
        if gene is not None:
            return own_first(whitened, gene, stable, ranked(plain, whitened, self._weights, found))
        # Independent genes give no axis, even in batches, since it needs a module beside it.
        if any(each.kind == "module" for each in found):
            found += self._axes(found)
        return ranked(plain, whitened, self._weights, found)

    def _with_kind(self, module: Module) -> Module:
        if module.is_block:
            return module._replace(kind="block")
        is_outlier = rests_on_one_sample(
            self._samples.aligned(module, np.arange(len(module.genes)))
        )
        return module._replace(kind="outlier" if is_outlier else "module")

    def _axes(self, found: Sequence[Module]) -> list[Module]:
        """The main directions of the samples that no module marks, each with its honest p."""
        plain, weights = self._views[PLAIN], self._weights.copy()
        for block in (each for each in found if each.is_block):
            weights[block.genes] = 0
        axes = list(filter(self._samples.bears_out, factors(plain, weights)))
        axes = unmarked(plain, axes, found, self._samples)
        axes = list(map(self._samples.retest, self._tests.tested(axes)))
        return with_stability(self._values, axes, self._executor, mirror=self._mirror)

    def _whole_modules(
        self, view: GeneSpace, gene: int | None
    ) -> tuple[list[Module], list[Module]]:
        """Return the tested modules of a view, and some neighbourhoods to seed blocks."""
        executor, name = self._executor, " after whitening" * (view.kind == WHITENED)
        executor.progress.start(f"Finding each gene's neighbours{name}")
        neighbours = view.neighbours(executor)
        supply = {size: view.seeds(neighbours, size) for size in SEED_COUNTS}
        seeds = [seed for size, n in SEED_COUNTS.items() for seed in islice(supply[size], n)]
        own = [] if gene is None else view.around([gene] * len(SEED_COUNTS), list(SEED_COUNTS))

        def tested(modules: Sequence[Module], known: Sequence[Module] = ()) -> list[Module]:
            modules = [m for m in modules if len(m.genes) >= MIN_GENES]
            modules = [m for m in modules if gene is None or gene in m.genes]
            modules = [
                m for m in modules if not (m.is_graded and rests_on_one_sample(view.members(m)))
            ]
            modules = unlike([*known, *sorted(modules, key=precedence)], _SAME)[len(known) :]
            executor.progress.start(f"Testing modules{name}")
            return self._tests.tested(modules)

        modules: list[Module] = []
        wave, is_found = seeds + own, np.zeros(len(view.points), bool)
        while wave:
            executor.progress.start(f"Refining modules{name}")
            modules += (new := tested(gather(view.refine, batches(wave), executor), modules))
            for each in new:
                is_found[each.genes] |= each.log_p <= LOG_ALPHA
            is_rich = np.mean([is_found[seed.genes[0]] for seed in wave]) > 0.5
            fresh = (seed for seed in supply[MIN_GENES] if not is_found[seed.genes].any())
            wave = list(islice(fresh, _WAVE if is_rich else 0))

        executor.progress.start(f"Choosing programmes{name}")
        if gene is None:
            modules += tested(programmes(view, list(view.seeds(neighbours, CORE)), self._weights))
        else:
            # The user chose this template beforehand, so its p owes nothing to a search.
            [near] = view.graded(view.around([gene], [CORE]))
            if len(near.genes) >= MIN_GENES and gene in near.genes:
                [near] = self._tests.whole[view.kind]([near], named=gene)
                # Any gene has neighbours, and those may well be markers that would pass alone.
                modules += [near] * (near.log_p <= LOG_ALPHA)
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
        blocks = self._tests.tested(blocks)
        if orders is None:
            return blocks
        blocks = [self._if_exact(orders, block) for block in blocks]
        blocks = [block for block in blocks if block.log_p <= LOG_ALPHA]
        # A few genes cannot tell by their values which conditions belong, but their order can.
        tall = [block for block in blocks if len(block.genes) > MAX_GROUP and block.view == LOCAL]
        exact = [
            block
            for block in exact
            if search.is_local(block, levels)
            and not any(outdoes(self._values, other, block) for other in tall)
        ]
        # The p of an order needs surrogates of its own, so it is found last.
        exact = [self._with_order_p(orders, block) for block in exact]
        return blocks + [block for block in exact if block.log_p <= LOG_ALPHA]

    def _exact_blocks(self, orders: OrderSearch) -> list[Module]:
        executor = self._executor
        executor.progress.start("Screening pairs of genes for shared orders")
        wide = orders.wide_orders(np.nanvar(self._values, axis=1), executor)
        if wide.size:
            wide = wide.take(np.argsort(self._scorer.log_bound(wide), kind="stable"))
        executor.progress.start("Searching for orders that many genes follow")
        tall = orders.tall_orders(self._tests.null.dealt, executor)
        chosen = unlike_orders(wide.orders(), _MAX_ORDER_SEEDS) + tall
        return [orders.block(orders.shortened(np.array(order))) for order in chosen]

    def _if_exact(self, orders: OrderSearch, block: Module) -> Module:
        """Where nearly all members follow the block's order exactly, that order defines it."""
        places = ranks_within(self._values, block).mean(axis=0)
        order = block.conditions[np.argsort(places, kind="stable")]
        if np.isin(block.genes, orders.module(order).genes).mean() < _MIN_EXACT:
            return block
        exact = self._with_order_p(orders, orders.block(order))
        return exact._replace(sharpness=block.sharpness, log_p=min(exact.log_p, block.log_p))

    def _with_order_p(self, orders: OrderSearch, block: Module) -> Module:
        found = orders.followers.counted(orders_found([block.conditions.tolist()]))
        return block._replace(log_p=float(self._scorer.log_bound(found)[0]) + LOG_N_TESTS)


@cache
def load_discovery_kernels() -> None:
    """Use each kernel of discovery once, so that compiling is no part of a search."""
    values = np.arange(6.0).reshape(2, 3)
    exact_core(values, np.arange(3))
    OrderSearch(values, mirror=False).closed(np.arange(2))
    view = GeneSpace(np.eye(2 * MIN_GENES, dtype=np.float32), PLAIN, mirror=False)
    view.refine(view.around([0], [MIN_GENES]))
    best = np.zeros((len(view.points), 1), np.int64)
    take_offers(make_offers(view.points, (0, 0), best[:, 0], mirror=False), best)
    load_scoring_kernels()
