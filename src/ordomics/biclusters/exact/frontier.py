"""`mine` with ``top``: the best orders of each length, beside those of noise, and their summary."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ordomics.arrays import Floats
from ordomics.biclusters.exact.best_orders import BestOrders
from ordomics.biclusters.exact.miner import Miner
from ordomics.biclusters.null.noise import noises_like
from ordomics.biclusters.null.scorer import Scorer
from ordomics.biclusters.settings import Best, Steps
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import Found
from ordomics.options import option
from ordomics.results.frontier import FRONTIER, Length

_NOISE_EFFORT = 1 / 8


def with_noise(
    frontier: Sequence[Length],
    values: Floats,
    gene_row: int | None,
    query: Best,
    steps: Steps,
    executor: Executor,
) -> list[Length]:
    """Add the most that the same search finds in matrices of independent genes like these."""
    executor.progress.notice("Searching noise, for comparison.")
    query = replace(query, top=1, effort=_NOISE_EFFORT * query.effort)
    joined = {each.n_cols: each._replace(noise_proven=True) for each in frontier}
    for noise in noises_like(values):
        if gene_row is not None:
            noise[gene_row] = values[gene_row]
        for found in BestOrders(Miner(noise, steps, gene_row).subset, query, executor).search()[1]:
            # A length that a search leaves out is proven to have no bicluster.
            own = joined.get(found.n_cols, Length(found.n_cols, 0, True, 0, noise_proven=True))
            joined[found.n_cols] = own._replace(
                noise_rows=max(own.noise_rows, found.n_rows),
                noise_proven=own.noise_proven and found.proven,
            )
    return sorted(each for each in joined.values() if each.upper_bound or each.noise_rows)


def with_p_values(frontier: Sequence[Length], best: Found, scorer: Scorer) -> list[Length]:
    """Add for each length the smallest p-value among the orders that have the most rows."""
    most_rows = {each.n_cols: each.n_rows for each in frontier}
    tops = best.take(np.flatnonzero(best.n_rows == [most_rows[n] for n in best.n_cols.tolist()]))
    log10_p = scorer.log10_p(tops)
    return [
        each._replace(log10_p=float(log10_p[tops.n_cols == each.n_cols].min(initial=0)))
        for each in frontier
    ]


def proof_columns(frontier: Sequence[Length]) -> dict[str, np.ndarray]:
    """The columns that each bicluster takes from its length, indexed by that length."""
    size = max((each.n_cols for each in frontier), default=0) + 1
    proven, upper_bound = np.zeros(size, bool), np.zeros(size, np.int64)
    for each in frontier:
        proven[each.n_cols], upper_bound[each.n_cols] = each.proven, each.upper_bound
    return {"proven": proven, "upper_bound": upper_bound}


def summary(frontier: Sequence[Length], query: Best) -> list[str]:
    """Say at which lengths the result is significant, and how far it is proven."""
    return [*_significance(frontier), *_proofs(frontier, query)]


def _significance(frontier: Sequence[Length]) -> list[str]:
    significant = [each.n_cols for each in frontier if each.is_significant]
    where = f"Only for {_ranges(significant)} conditions" if significant else "At no length"
    lines = [f"{where} is the order with the most genes significant (p at most 0.05)."]
    if any(each.n_rows > each.noise_rows and not each.is_significant for each in frontier):
        lines.append(
            f"{'Elsewhere its' if significant else 'Its'} lead over noise is no evidence: p also "
            "allows for luck among all orders, and for error in the model of noise."
        )
    return lines if any(each.n_rows for each in frontier) else []


def _proofs(frontier: Sequence[Length], query: Best) -> list[str]:
    unproven = [each.n_cols for each in frontier if not each.proven]
    proven = [each.n_cols for each in frontier if each.proven and each.n_rows]
    if not unproven:
        best = "order" if query.top == 1 else f"{query.top:,} orders"
        return [f"Each length is proven: no other beats its best {best}."] if proven else []
    return [
        *([f"Proven best for {_ranges(proven)} conditions."] if proven else []),
        f"Not proven for {_ranges(unproven)} conditions: there these are the best orders that were "
        f"found, and {FRONTIER} has the most genes that any could have. "
        f"{option('effort', float(f'{10 * query.effort:g}'))} works up to ten times as long.",
    ]


def methods(frontier: Sequence[Length], query: Best) -> str:
    """Begin the sentence for a paper's methods."""
    unproven = [each.n_cols for each in frontier if not each.proven]
    caveat = f"for {_ranges(unproven)} conditions not " if unproven else ""
    best = (
        "order with the most genes was"
        if query.top == 1
        else f"{query.top:,} orders with the most genes were"
    )
    lengths = f"from {query.min_cols}" + (f" to {query.max_cols}" if query.max_cols else " on")
    return (
        f"For each number of conditions {lengths}, the {best} sought by branch and bound "
        f"({caveat}proven optimal)"
    )


def _ranges(numbers: Iterable[int]) -> str:
    """Name rising numbers briefly.

    >>> _ranges([2, 3, 4, 7, 9, 10])
    '2 to 4, 7 and 9 to 10'
    """
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    *others, last = [str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]
    return f"{', '.join(others)} and {last}" if others else last
