"""One run of `mine` or `deep`, from reading the matrix to publishing the result."""

import math
import shutil
from dataclasses import asdict, replace

from ordomics.biclusters.exact import frontier
from ordomics.biclusters.exact.advice import advise
from ordomics.biclusters.exact.best_orders import BestOrders
from ordomics.biclusters.exact.forecast import check_forecast
from ordomics.biclusters.exact.miner import Miner, Spool, Tally, TooLargeError
from ordomics.biclusters.exact.writer import OrderWriter
from ordomics.biclusters.null.profiles import gene_numbers
from ordomics.biclusters.null.scorer import Scorer, load_scoring_kernels
from ordomics.biclusters.pipeline import (
    begin_search,
    describe_biclusters,
    evidence_notes,
    publish_biclusters,
    purpose_of,
    read_prepared,
    search_methods,
)
from ordomics.biclusters.result import Biclusters
from ordomics.biclusters.settings import (
    Best,
    Groups,
    Query,
    SearchLimits,
    Steps,
    Thresholds,
)
from ordomics.engine.deadline import overtime, time_limit
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.found import empty_found
from ordomics.engine.kernels.jit import Compilation
from ordomics.engine.units import Unit
from ordomics.errors import LimitError
from ordomics.io.options import ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.notes import Note
from ordomics.prepare.settings import Preparation
from ordomics.results.bicluster import Bicluster
from ordomics.results.frontier import FRONTIER, Length, write_frontier
from ordomics.results.records import MiningRecord
from ordomics.results.run import Run

_SIGNIFICANCE = (
    "log10 p bounds the chance that independent genes would give any bicluster this striking: -3 "
    "means at most 1 in 1,000, and 0 means no evidence. It allows for the search over all orders, "
    "for each gene's and each condition's own level and spread, and for conditions that are "
    "related, as in replicates, batches and time courses. Only genes that follow the order exactly "
    "count, and ties and missing values never do. Identical rows and the probes of one gene count "
    "once."
)


def answer(
    run: Run,
    executor: Executor,
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    gene: str | None,
    query: Query | Best,
    steps: Steps,
    limits: SearchLimits,
    *,
    stored: bool,
) -> Biclusters:
    """Read, search, write and publish. `mine` and `deep` differ only in their query."""
    settings = asdict(query) | asdict(steps)
    if isinstance(query, Thresholds):
        settings["count"] = not stored
    with run.stage("read"):
        matrix, gene_row, sources, prepared = read_prepared(
            data, reading, preparation, gene, exact=True
        )
    purpose = purpose_of(run, matrix, gene_row, settings)
    if (finished := begin_search(run, purpose)) is not None:
        return finished

    leading: list[Bicluster] = []
    notes: list[Note] = []
    lengths: list[Length] = []
    later = load_scoring_kernels if stored and run.threads > 1 else None
    with time_limit(limits.max_hours), (run.staging.scratch / "orders").open("w+b") as file:
        tally = Spool(file, limits.max_results) if stored else Tally()
        with run.stage("search"), Compilation(run.progress, later) as compilation:
            miner = Miner(matrix.values, steps, gene_row)
            if isinstance(query, Best):
                best, lengths = BestOrders(miner.subset, query, executor).search(limits.max_results)
                tally.take(Unit((), ()), best)
            else:
                _search_within_limits(run, executor, miner, query, limits, tally)
        run.seconds["compile"] = round(compilation.seconds, 4)
        run.seconds["search"] = round(run.seconds["search"] - compilation.seconds, 4)
        if isinstance(query, Best):
            with run.stage("noise"), Compilation(run.progress):
                lengths = frontier.with_noise(
                    lengths, matrix.values, gene_row, query, steps, executor
                )
        if isinstance(tally, Spool):
            with run.stage("write"), overtime():
                scorer = Scorer(matrix.values, gene_numbers(matrix), steps)
                if isinstance(query, Best):
                    lengths = frontier.with_p_values(lengths, best, scorer)
                    write_frontier(run.files / FRONTIER, lengths)
                empty = empty_found(group_size=query.rows if isinstance(query, Groups) else 0)
                batches = tally.batches() if tally.size else [empty]
                by_length = frontier.proof_columns(lengths) if isinstance(query, Best) else {}
                writer = OrderWriter(matrix, miner.followers, scorer, by_length)
                leading = writer.write(run.staging, batches, tally.size, executor)
            notes = evidence_notes(scorer.profiles, scorer.n_disguised)

    # The result keeps the values that were searched, in which missing cells may have been filled.
    matrix, counts = replace(matrix, data=miner.values), tally.counts
    if isinstance(query, Best):
        sought, summary = frontier.methods(lengths, query), frontier.summary(lengths, query)
    else:
        sought, summary = f"{_describe_query(query, tally.size)} were found by exact search", []
    methods = [*prepared, search_methods(sought, matrix, gene_row, steps)]
    gene = None if gene_row is None else matrix.rows[gene_row]
    options = settings | asdict(limits) | {"gene": gene} | vars(preparation) | reading.given()
    record = MiningRecord(
        **run.describe(options, sources),
        **describe_biclusters(matrix, counts, methods, notes),
        significance=_SIGNIFICANCE,
        summary=summary,
        purpose=purpose,
        units_resumed=executor.n_resumed,
    )
    return publish_biclusters(run, record, matrix, counts, leading)


def _search_within_limits(
    run: Run, executor: Executor, miner: Miner, query: Query, limits: SearchLimits, tally: Tally
) -> None:
    """Fill the tally, or raise a LimitError that names stricter thresholds."""
    stored = isinstance(tally, Spool)
    limits = limits if stored else replace(limits, max_results=math.inf)
    admission = run.staging.scratch / "admitted"  # It exists once the forecast was passed.
    was_admitted = admission.exists()
    with overtime():
        plan = miner.plan_with_scan(query, executor, stored=stored)
    free_bytes = shutil.disk_usage(run.folder).free
    try:
        with overtime():
            forecast = check_forecast(
                miner, plan, executor, limits, free_bytes, stored=stored, was_admitted=was_admitted
            )
        admission.touch()
        is_top = isinstance(query, Groups) and query.top is not None
        run.progress.notice(f"Forecast: {forecast}{', or longer' if is_top else ''}.")
        miner.run(plan, executor, tally.take)
    except TooLargeError as error:
        # A first attempt that is refused leaves nothing behind. A resumed one keeps its work.
        run.staging.is_resumable = was_admitted
        run.progress.start("Looking for thresholds that finish")
        with overtime():
            advice = advise(miner, query, limits.max_results, run.threads)
        raise LimitError(f"{error} {advice}") from None


def _describe_query(query: Query, n_found: int) -> str:
    """Say what was sought, as the subject of a sentence for the methods."""
    if isinstance(query, Groups):
        groups = f"groups of {query.rows} genes"
        if query.top is not None:
            return f"The {n_found} {groups} with the longest orders of conditions"
        return f"All {groups} that share an order of at least {query.min_cols} conditions"
    columns = f"at least {query.min_cols}"
    if query.max_cols is not None:
        columns = f"{query.min_cols} to {query.max_cols}"
    kind = "" if query.kind == "all" else f"{query.kind} "
    return (
        f"All {kind}order-preserving biclusters of at least {query.min_rows} genes and "
        f"{columns} conditions"
    )
